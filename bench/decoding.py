"""CDR to JSON, inside one process each: rosgate's reader, rosbags and Foxglove's."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore
from support.cdr import Sample
from support.client import BUILD, REPO
from support.interfaces import Message, Types, installed

from . import inputs
from .clients import Process
from .report import Measure, Run, duration, number, race, row, table

STORE = get_typestore(Stores.ROS2_JAZZY)
# What rosbags keeps beside a message's fields, and should not be made to write.
EXTRAS = {name: ["__msgtype__", *(c[0] for c in d[0])] for name, d in STORE.fielddefs.items()}
TYPES = Types(installed("jazzy"))
COUNT = 50  # Different messages, so that no branch predictor or cache learns one.
KINDS: dict[str, tuple[str, Callable[[inputs.Random], Message]]] = {
    "odometry": ("nav_msgs/msg/Odometry", inputs.odometry),
    "12 joints": ("sensor_msgs/msg/JointState", inputs.joint_states),
    "1080 beams": ("sensor_msgs/msg/LaserScan", inputs.scan),
    "10 transforms": ("tf2_msgs/msg/TFMessage", inputs.transforms),
    "20 markers": ("visualization_msgs/msg/MarkerArray", inputs.markers),
}


def rosbags_text(kind: str, payload: bytes) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.tolist()
        members = vars(value)
        for extra in EXTRAS[value.__msgtype__]:
            members.pop(extra, None)
        return members

    return json.dumps(STORE.deserialize_cdr(payload, kind), default=plain)


def time_rosbags(kind: str, payloads: list[bytes]) -> float:
    start = time.perf_counter()
    for payload in payloads:
        rosbags_text(kind, payload)
    return (time.perf_counter() - start) / len(payloads)


def agree(ours: Any, theirs: Any) -> bool:
    """rosbags shows a float32 with a double's digits, and bytes as a list."""
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(agree(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, list):
        return all(agree(a, b) for a, b in zip(ours, theirs, strict=True))
    if isinstance(ours, float):
        return theirs in (ours, float(np.float32(ours)))
    return bool(ours == theirs or (ours, theirs) == ("", []))


def decoding(run: Run) -> None:
    rng = np.random.default_rng(run.seed)
    file, output = run.folder / "messages", run.folder / "output"
    node = Path(sys.executable).with_name("node"), REPO / "bench/foxglove.cjs"
    modules = {"NODE_PATH": str(REPO / ".deps/bench/foxglove/node_modules")}
    table("CDR to JSON", "Message", "rosgate", "rosbags", "Foxglove")
    with Process(BUILD / "decode") as ours, Process(*node, env=modules) as foxglove:
        for title, (kind, make) in KINDS.items():
            payloads = [Sample(TYPES, kind, make(rng)).cdr for _ in range(COUNT)]
            file.write_bytes(b"".join(payloads))
            definition = run.folder / kind.replace("/", "-")
            definition.write_text(STORE.generate_msgdef(kind, ros_version=2)[0])
            runners: dict[str, Measure] = {
                "rosgate": partial(ours.ask, kind, file, COUNT, output),
                "rosbags": partial(time_rosbags, kind, payloads),
                "Foxglove": partial(foxglove.ask, definition, file, COUNT),
            }
            times = race(runners, 0.5, turns=5)
            assert agree(
                json.loads(output.read_text()), json.loads(rosbags_text(kind, payloads[-1]))
            )
            own = times.pop("rosgate")
            others = (f"{duration(t)} ({number(t / own)}x)" for t in times.values())
            row(title, duration(own), *others)
            for name, factor in [("rosbags", 20), ("Foxglove", 2)]:
                run.beats(f"CDR to JSON, {title}", own, {name: times[name]}, factor)
        one_field(run, ours)


def one_field(run: Run, ours: Process) -> None:
    rng, kind = np.random.default_rng(run.seed), "sensor_msgs/msg/PointCloud2"
    output = run.folder / "output"
    runners: dict[str, Measure] = {}
    for name, points in [("6 MB", 300_000), ("6 KB", 300)]:
        file = run.folder / name
        file.write_bytes(Sample(TYPES, kind, inputs.cloud(rng, points)).cdr)
        runners[name] = partial(ours.ask, kind, file, 1, output, "is_dense")
    times = race(runners)
    assert output.read_text() == "true"
    run.nears("The last field of a 6 MB cloud", times["6 MB"], "of 6 KB", times["6 KB"], 2)
