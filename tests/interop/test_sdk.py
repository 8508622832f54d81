"""An independent rmw_zenoh participant behind a newer router. This needs no ROS."""

import sys

import pytest
from support.zenoh_peer import eventually

from .rig import SCRIPTS


@pytest.fixture
def sdk(router):
    with router.running("sdk", sys.executable, "-E", SCRIPTS / "sdk_node.py"):
        yield router


def connect(start_rosgate, sdk, *flags):
    client = start_rosgate(*sdk.flags, *flags)
    eventually(lambda: "/sdk/add" in client.call("list_services")["services"])
    return client


def test_it_is_listed_read_written_to_and_called(sdk, start_rosgate):
    client = connect(start_rosgate, sdk)
    assert client.call("list_nodes")["nodes"] == ["/adder", "/bms", "/listener", "/talker"]
    heard = client.call("get_topic_snapshot", topic="/sdk/out", timeout=20)
    assert heard["messages"] == [{"data": "héllo"}]
    assert client.call("publish_message", topic="/sdk/in", message={"data": "✓"})["published"]
    assert sdk.log.wait_received("/sdk/in") == [{"data": "✓"}]
    added = client.call("call_service", service="/sdk/add", args={"a": 2**53, "b": 1})
    assert added["values"] == {"sum": 2**53 + 1}


def test_its_own_type_is_read_only_with_a_definition(sdk, start_rosgate, tmp_path):
    def cell(*flags):
        client = connect(start_rosgate, sdk, *flags)
        return client.call("get_topic_snapshot", topic="/sdk/cell", timeout=20)["messages"][0]

    assert "--types" in cell()["_reason"]
    (tmp_path / "acme/msg").mkdir(parents=True)
    (tmp_path / "acme/msg/Cell.msg").write_text("float32 volts\nstring name\n")
    assert cell("--types", tmp_path) == {"volts": 3.5, "name": "a"}
