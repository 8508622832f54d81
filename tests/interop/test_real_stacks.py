"""diagnose on real Nav2 and ros2_control. `--keep-recordings` renews tests/data/stacks/."""

import contextlib
import json
import lzma
import re
from io import BytesIO
from pathlib import Path

import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from support.client import REPO

from . import sourced
from .setups import FAST_DDS, ZENOH
from .stack_cases import CASES
from .stacks import PACKAGES, Stack

UNREAD = re.compile(
    "costmap|introspection|statistics|_state$(?<!battery_state)(?<!monitor_state)|bond|plan$|particle|behavior_tree_log|parameter_events"
)
PATH = re.compile(rb"(?<![\w/])/(?:work|tmp|opt|home|root|usr|var)/[\w./+-]*")


def without_paths(data):
    """Keeps every length, so that CDR stays valid."""
    return PATH.sub(lambda path: b"x" * len(path[0]), data)


def keep(recording, name):
    """Copies what diagnose reads, with bare layouts and without this computer's paths."""
    [source] = Path(recording).glob("*.mcap")
    reader, copy, channels = make_reader(BytesIO(source.read_bytes())), BytesIO(), {}
    writer = Writer(copy, compression=CompressionType.NONE)
    writer.start("ros2", "")
    summary = reader.get_summary()
    for channel in summary.channels.values():
        if UNREAD.search(channel.topic) or not channel.schema_id:
            continue
        schema = summary.schemas[channel.schema_id]
        layout = re.sub(rb"\s*\n", b"\n", re.sub(rb"#.*", b"", schema.data))
        schema_id = writer.register_schema(schema.name, schema.encoding, layout)
        channels[channel.id] = writer.register_channel(
            channel.topic, channel.message_encoding, schema_id, channel.metadata
        )
    for _, channel, m in reader.iter_messages():
        if channel.id in channels:
            writer.add_message(
                channels[channel.id], m.log_time, without_paths(m.data), m.publish_time, m.sequence
            )
    for a in reader.iter_attachments():
        writer.add_attachment(
            a.create_time, a.log_time, a.name, a.media_type, without_paths(a.data)
        )
    writer.finish()
    (REPO / "tests/data/stacks" / f"{name}.mcap.xz").write_bytes(lzma.compress(copy.getvalue()))


@pytest.mark.parametrize("rmw", [ZENOH, FAST_DDS])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_first_finding_is_the_cause(case, rmw, own_stack, tmp_path, request):
    needed = [*PACKAGES[case.name.split("_")[0]], rmw, "rosbridge_server"]
    if missing := [package for package in needed if not sourced.version(package)]:
        pytest.skip(f"needs {', '.join(missing)}")
    with contextlib.closing(Stack(rmw, tmp_path)) as stack:
        stack.start_link()
        case.start(stack)
        results = {link: stack.call("diagnose", link, focus=case.focus) for link in stack.links}
        (tmp_path / "results.json").write_text(json.dumps(results))
        if rmw == ZENOH and request.config.getoption("keep_recordings"):
            keep(stack.call("record", duration=3)["path"], case.name)
    missed = {link: result for link, result in results.items() if not case.is_met_by(result)}
    request.node.user_properties.append(("measured", f"missed on {list(missed) or 'no link'}"))
    assert not missed
