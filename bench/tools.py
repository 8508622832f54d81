"""Every tool through stdio, HTTP and `rosgate call` on each link, beside floor and peers."""

from __future__ import annotations

import contextlib
import struct
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from support.client import BINARY, Json
from support.http_client import HttpServer
from support.rmw_zenoh import attachment
from support.zenoh_front import open_client

from . import inputs, robots
from .clients import Http, Process, Reply, Shell, Stdio, connected_peers
from .report import Measure, Run, duration, number, race, row, table
from .robots import Robot

Client = Stdio | Http | Shell
WAYS = ("stdio", "HTTP", "call")
FIBONACCI = {"action_name": "/fibonacci", "action_type": "example_interfaces/action/Fibonacci"}


@dataclass
class Case:
    title: str  # The tool's name, then any remark after a comma.
    expected: str  # In every good reply.
    arguments: Json = field(default_factory=dict)
    ros_mcp: tuple[str, Json] | None = None  # The same call in ros-mcp's terms.
    prepare: Callable[[], Json] = dict  # Gives more arguments, off the clock.
    most: int = 300  # Runs. One is enough where a listening window sets the time.

    @property
    def tool(self) -> str:
        return self.title.split(",")[0]

    def time(self, client: Client) -> float:
        return self.check(client.call(self.tool, **self.arguments, **self.prepare()))

    def check(self, reply: Reply) -> float:
        assert not reply.failed and self.expected in reply.text, f"{self.title}: {reply.text[:500]}"
        return reply.seconds

    def for_peer(self, peer: Stdio) -> Measure | None:
        if peer.is_ros_mcp:
            theirs = self.ros_mcp
            return (lambda: self.check(peer.call(theirs[0], **theirs[1]))) if theirs else None
        known = self.tool in peer.tools and self.arguments.keys() <= peer.tools[self.tool]
        return partial(self.time, peer) if known and self.prepare is dict else None


def read(title: str, topic: str, kind: str, expected: str) -> Case:
    once = "subscribe_once", {"topic": topic, "msg_type": kind}
    return Case(f"get_topic_snapshot, {title}", expected, {"topic": topic}, once)


def small_cases(rng: inputs.Random, helper: Stdio) -> Iterator[Case]:
    def start_goal(order: int) -> Json:
        sent = helper.call("send_action_goal", **FIBONACCI, goal={"order": order}, timeout=0.01)
        return {"goal_id": sent.json["goal_id"]}

    yield Case("get_connection_status", "connected")
    yield Case("list_topics", "/scan", ros_mcp=("get_topics", {}))
    yield Case("list_nodes", "", ros_mcp=("get_nodes", {}))
    yield Case("list_services", "/trigger", ros_mcp=("get_services", {}))
    yield Case("list_actions", "/travel", ros_mcp=("get_actions", {}))
    yield Case("describe", "/scan")
    details = "get_topic_details", {"topic": "/scan"}
    yield Case("describe, a topic", "LaserScan", {"name": "/scan"}, details)
    a, b = rng.integers(1 << 40, size=2).tolist()
    adder = {"service_name": "/add_two_ints", "service_type": "example_interfaces/srv/AddTwoInts"}
    theirs = "call_service", {**adder, "request": {"a": a, "b": b}}
    ours = {"service": "/add_two_ints", "args": {"a": a, "b": b}}
    yield Case("call_service", str(a + b), ours, theirs)
    yield Case("get_parameters", "R-001", {"node": "/robot", "names": ["serial"]})
    retries = {"retries": int(rng.integers(1000))}
    yield Case("set_parameters", "retries", {"node": "/robot", "parameters": retries}, most=30)
    yield read("latched", "/robot_description", "std_msgs/msg/String", "laser_joint")
    yield read("scan at 20 Hz", "/scan", "sensor_msgs/msg/LaserScan", "ranges")
    near = {"topic": "/scan", "condition": "min(ranges) < 5", "fields": ["header"]}
    yield Case("wait_for_message, scan at 20 Hz", "laser", near)
    yield Case("get_camera_image, VGA at 5 Hz", "640", {"topic": "/camera/image_raw"})
    yield Case(
        "get_topic_stats, for 0.2 s", "/scan", {"topics": ["/scan"], "duration": 0.2}, most=1
    )
    yield Case("get_logs, for 0.1 s", "", {"duration": 0.1}, most=1)
    yield Case("get_tf_tree, for 0.3 s", "base_link", {"timeout": 0.3}, most=1)
    frames = {"target_frame": "odom", "source_frame": "laser"}
    yield Case("lookup_transform, TF at 10 Hz", "1.45", frames)
    yield Case("view_scene", "nearest_obstacle")
    yield Case("diagnose, for 0.5 s", "findings", {"duration": 0.5}, most=1)
    goal = {**FIBONACCI, "goal": {"order": 1}}
    yield Case("send_action_goal", "sequence", goal, ("send_action_goal", goal), most=15)
    action = {"action_name": "/fibonacci"}
    yield Case("get_action_status", "succeeded", action, most=15)
    yield Case("cancel_action_goal", "", action, prepare=partial(start_goal, 10), most=6)
    twist = {"topic": "/cmd_vel", "msg_type": "geometry_msgs/msg/Twist"}
    message = {"linear": {"x": float(rng.uniform(0, 0.1))}}
    once = "publish_once", {**twist, "msg": message}
    yield Case("publish_message", "true", {**twist, "message": message}, once, most=30)
    yield Case("stop_robot, never at rest", "zeroed", most=1)


def raw_zenoh_cases(rng: inputs.Random) -> Iterator[Case]:
    yield Case("zenoh_info", "session_zid")
    yield Case("zenoh_list_keys, for 1 s", "scan", {"duration_secs": 1}, most=1)
    yield Case("zenoh_subscribe, scan at 20 Hz", "scan", {"key": "**/scan/**", "max_samples": 1})
    yield Case("zenoh_get", "replies", {"selector": "bench/**"})
    yield Case("zenoh_put", "bench", {"key": "bench/note", "value": rng.bytes(50).hex()})


def large_cases(rng: inputs.Random) -> Iterator[Case]:
    yield Case("list_topics, of 500", "sensor_0", ros_mcp=("get_topics", {}))
    yield Case("list_nodes, of 50", "driver", ros_mcp=("get_nodes", {}))
    yield Case("list_services, of 50", "reset", ros_mcp=("get_services", {}))
    yield Case("describe, 500 topics", "/cloud")
    yield Case("diagnose, 500 topics for 0.2 s", "findings", {"duration": 0.2}, most=1)
    yield Case("get_parameters, of 500", "joint_1", {"node": "/large"})
    yield Case("call_service, 500 poses", "poses", {"service": "/get_plan"})
    yield Case("get_topic_snapshot, 5,000 poses", "poses", {"topic": "/plan", "max_bytes": 32000})
    yield Case("get_topic_snapshot, 6 MB cloud", "300000", {"topic": "/cloud", "max_bytes": 32000})
    far = {"topic": "/plan", "condition": "max(poses[*].pose.position.x) > 0", "fields": ["header"]}
    yield Case("wait_for_message, 5,000 poses", "map", far)
    yield Case("get_camera_image, 1080p", "1920", {"topic": "/full_hd", "max_size": 1024})
    frames = {"target_frame": "link_199", "source_frame": "link_150"}
    yield Case("lookup_transform, 200 frames", "chain", frames)
    yield Case("get_tf_tree, 200 frames for 0.3 s", "link_199", {"timeout": 0.3}, most=1)
    plan = {"topic": "/plan_in", "msg_type": "nav_msgs/msg/Path", "message": inputs.path(rng, 200)}
    yield Case("publish_message, 200 poses", "true", plan, most=9)


def rosbridge_floor(floor: Process, case: Case) -> Measure | None:
    service = f"/rosapi/{case.tool[5:]}" if case.tool.startswith("list_") else None
    if service := case.arguments.get("service", service):
        service = service.replace("/actions", "/action_servers")
        return robots.bare_call(floor, service, case.arguments.get("args", {}))
    if case.tool == "get_topic_snapshot" and case.ros_mcp:
        return robots.bare_read(floor, case.arguments["topic"])
    if case.title == "publish_message":  # A bare publish has no answer, so this is the rest.
        about = {"topic": case.arguments["topic"]}
        asks = [
            robots.bare_call(floor, f"/rosapi/{r}", about) for r in ("subscribers", "publishers")
        ]
        return lambda: sum(ask() for ask in asks)
    return None


def zenoh_floor(floor: Process, case: Case, robot: Robot) -> Measure | None:
    if case.title == "call_service":
        request = struct.pack("<4sqq", b"\0\1\0\0", *case.arguments["args"].values()).hex()
        # A node aborts on an attachment that is not in its own layout, so copy that of a sample.
        with open_client(robot.url) as session:
            seen = session.declare_subscriber(robot.key("/chatter")).recv().attachment
        attached = attachment(len(seen), 1, time.time(), bytes(16)).hex() if seen else ""
        return partial(floor.ask, "get", robot.key("/add_two_ints"), request, attached)
    topic = case.arguments.get("topic")
    if not topic or case.tool == "publish_message":
        return None
    if "Hz" in case.title:
        return partial(floor.ask, "next", robot.key(topic))
    cached = robot.link == "rmw_zenoh"
    return partial(floor.ask, "get", f"{robot.key(topic)}/@adv/**") if cached else None


def measure(
    run: Run, robot: Robot, title: str, cases: Callable[[Stdio], list[Case]]
) -> dict[str, dict[str, float]]:
    """Prints one table, and gives its times by case and by runner."""
    found = {}
    bridged = robot.link == "rosbridge"
    with contextlib.ExitStack() as stack:
        peers = stack.enter_context(connected_peers(run, robot.url)) if bridged else {}
        stdio, helper = (stack.enter_context(Stdio(BINARY, *robot.flags)).greet() for _ in "12")
        http = Http(stack.enter_context(HttpServer(*robot.flags)))
        clients: list[Client] = [stdio, http, Shell(robot.flags)]
        floor = stack.enter_context(robot.floor())
        table(title, "Tool", *WAYS, "floor", *peers)
        for case in (case for case in cases(helper) if run.match in case.title):
            runners: dict[str, Measure | None] = {
                **{way: partial(case.time, c) for way, c in zip(WAYS, clients, strict=True)},
                "floor": rosbridge_floor(floor, case)
                if bridged
                else zenoh_floor(floor, case, robot),
                **{name: case.for_peer(peer) for name, peer in peers.items()},
            }
            with run.attempt(f"{case.title}, over {robot.link}"):
                times = found[case.title] = time_case(case, runners)
                row(case.title, *(cell(name, times, runners) for name in runners))
    return found


def time_case(case: Case, runners: dict[str, Measure | None]) -> dict[str, float]:
    """A peer that fails is left out."""
    working = {name: runner for name, runner in runners.items() if runner}
    for name in working.keys() - {*WAYS, "floor"}:
        try:
            working[name]()
        except AssertionError as error:
            print(f"{name}: {error!r}", file=sys.stderr)
            del working[name]
    if case.most == 1:
        return {name: runner() for name, runner in working.items()}
    judged = case.title in ("call_service", "list_topics")
    return race(working, 1.5, 600, 20) if judged else race(working, 0.15, case.most)


def cell(name: str, times: dict[str, float], runners: dict[str, Measure | None]) -> str:
    if name not in times:
        return "failed" if runners[name] else ""
    ratio = "" if name in WAYS else f" ({number(times[name] / times['stdio'])}x)"
    return duration(times[name]) + ratio


def judge(run: Run, times: dict[str, dict[str, dict[str, float]]]) -> None:
    for title, link, factor in [
        ("get_connection_status", "rosbridge", 20),
        ("publish_message", "rmw_zenoh", 100),
        ("publish_message", "rosbridge", 30),
        ("call_service", "rmw_zenoh", 5),
        ("list_topics", "rmw_zenoh", 20),
    ]:
        if title in times[link] and title in times["rosbridge"]:
            peers = {
                k: v for k, v in times["rosbridge"][title].items() if k not in (*WAYS, "floor")
            }
            run.beats(f"`{title}`, {link}", times[link][title]["stdio"], peers, factor)
    for title, link in [
        ("call_service", "rmw_zenoh"),
        ("call_service", "rosbridge"),
        ("list_topics", "rosbridge"),
    ]:
        if found := times[link].get(title):
            run.nears(f"`{title}`, {link}", found["stdio"], "floor", found["floor"], 1.2)


def small(run: Run) -> None:
    def cases(link: str, helper: Stdio) -> list[Case]:
        rng = np.random.default_rng(run.seed)
        found = [*small_cases(rng, helper), *raw_zenoh_cases(rng)]
        assert {case.tool for case in found} == helper.tools.keys(), "a tool has no case"
        return [c for c in found if link != "rosbridge" or not c.tool.startswith("zenoh_")]

    times = {}
    for link in robots.STANDINS:
        with robots.probe(run, link) as robot:
            title = f"Tools over {link}, {'real robot' if link in run.given else 'stand-in'}"
            times[link] = measure(run, robot, title, partial(cases, link))
    judge(run, times)


def large(run: Run) -> None:
    cases = list(large_cases(np.random.default_rng(run.seed)))
    for link in robots.STANDINS:
        with robots.standin(run, link, "large") as robot:
            measure(run, robot, f"Large inputs over {link}, stand-in", lambda _: cases)
