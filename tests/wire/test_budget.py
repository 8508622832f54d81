"""No result passes its budget, and each says what it left out."""

import base64

import numpy as np
import pytest
from support.model import LATCHED
from support.probe_values import STRING
from support.zenoh_peer import TOKEN_QOS, eventually

BUDGET = 32000
LINKS = pytest.mark.links("rosbridge-2.7", "rmw_zenoh")


def fitted(rosgate, tool, budget=BUDGET, **arguments):
    result = rosgate.call(tool, **arguments)
    assert not result.is_error and len(result.text.encode()) <= budget
    return result, {entry["path"]: entry for entry in result["omitted"]}


def huge_frame():
    size = {"width": 3840, "height": 2160, "step": 3 * 3840}
    return {**size, "encoding": "rgb8", "data": bytes(range(256)) * (3840 * 2160 * 3 // 256)}


def huge_map():
    cells = np.zeros(4000 * 4000, "int8")
    cells[-4_000_000:] = 100
    cells[0] = -1
    return {"info": {"width": 4000, "height": 4000, "resolution": 0.05}, "data": cells}


def huge_cloud():
    fields = [{"name": n, "offset": 4 * i, "datatype": 7, "count": 1} for i, n in enumerate("xyz")]
    data = np.arange(3_000_000, dtype="float32").tobytes()
    return {"height": 1, "width": 1_000_000, "fields": fields, "point_step": 12, "data": data}


@LINKS
@pytest.mark.parametrize(
    ("type_name", "build", "summary"),
    [
        ("sensor_msgs/msg/Image", huge_frame, {"width": 3840}),
        ("nav_msgs/msg/OccupancyGrid", huge_map, {"occupied": 4_000_000, "unknown": 1}),
        ("sensor_msgs/msg/PointCloud2", huge_cloud, {"valid": 1_000_000, "z": [2, 2_999_999]}),
    ],
)
def test_a_huge_message_fits(link, make_robot, start_rosgate, type_name, build, summary):
    bot = make_robot(**({"max_message_size": 10**8} if link != "rmw_zenoh" else {}))
    message = build()
    bot.node("/big").publisher("/big", type_name, message, qos=LATCHED)
    rosgate = start_rosgate(*bot.flags)
    result, cuts = fitted(rosgate, "get_topic_snapshot", topic="/big", timeout=60)
    assert result["timed_out"] is False and summary.items() <= result["summary"].items()
    cut, data = cuts["messages[0].data"], result["messages"][0]["data"]
    assert cut["length"] == len(message["data"]) and "fields" in cut["rest"]
    if build is huge_map:
        assert (cut["min"], cut["max"], cut["mean"]) == (-1, 100, 25)
    else:
        data = base64.b64decode(data, validate=True)
    assert list(data) == list(message["data"][: cut["shown"]]) and cut["shown"] > BUDGET // 3


@LINKS
def test_arrays_are_cut_before_messages(rosgate):
    whole = rosgate.call("get_topic_snapshot", topic="/scan", timeout=20)
    assert "omitted" not in whole and len(whole.text) < 14000
    ranges = whole["messages"][0]["ranges"]
    finite = [r for r in ranges if r is not None]
    read = {"topic": "/scan", "timeout": 20}

    result, cuts = fitted(rosgate, "get_topic_snapshot", count=5, **read)
    assert len(result["messages"]) == len(cuts) == 5
    for i, message in enumerate(result["messages"]):
        cut = cuts[f"messages[{i}].ranges"]
        assert message["ranges"] == ranges[: cut["shown"]]
        assert (cut["length"], cut["min"], cut["max"]) == (1080, min(finite), max(finite))
        assert cut["mean"] == pytest.approx(sum(finite) / len(finite), abs=1e-4)

    result, cuts = fitted(rosgate, "get_topic_snapshot", 3000, count=8, max_bytes=3000, **read)
    assert (result["received"], result["timed_out"]) == (8, False)
    assert (cuts["messages"]["length"], cuts["messages"]["shown"]) == (8, len(result["messages"]))

    for path in "ranges[1:]", "ranges[*]":
        some = {"fields": [path], "max_bytes": 1000, **read}
        _, cuts = fitted(rosgate, "get_topic_snapshot", 1000, **some)
        assert cuts[f"messages[0].{path}"]["length"] == 1080 - (path == "ranges[1:]")


@LINKS
def test_no_budget_cuts_nothing(robot, start_rosgate):
    rosgate = start_rosgate(*robot.flags, "--max-output", "0")
    result = rosgate.call("get_topic_snapshot", topic="/camera/image_raw", timeout=20)
    assert "omitted" not in result
    assert len(base64.b64decode(result["messages"][0]["data"])) == 640 * 480 * 3


@LINKS
def test_a_graph_of_5000_topics_fits(link, make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/many", bare=True)
    typed = f"std_msgs::msg::dds_::String_/{bot.types.hash(STRING)}/{TOKEN_QOS}"
    for i in range(5000):
        if link == "rmw_zenoh":  # A token is all that a graph needs, and far cheaper to declare.
            end = f"@ros2_lv/0/{bot.front.zid}/1/{i + 2}/MP/%/%/many"
            bot.front.declare_token(node, f"{end}/%cell_{i:04}%state/{typed}")
        else:
            node.publisher(f"/cell_{i:04}/state", STRING)
    rosgate = start_rosgate(*bot.flags)
    eventually(lambda: rosgate.call("list_topics", match="cell_4999").get("topics"))
    result, cuts = fitted(rosgate, "list_topics", match="cell_")
    assert (cuts["topics"]["length"], cuts["topics"]["shown"]) == (5000, len(result["topics"]))
    assert "match" in cuts["topics"]["rest"] and len(result.text) > 0.9 * BUDGET
    assert result["topics"][1] == {"name": "/cell_0001/state", "type": "std_msgs/msg/String"}
    for tool, arguments in ("describe", {}), ("describe", {"name": "/many"}):
        assert fitted(rosgate, tool, **arguments)[1]
    assert len(rosgate.call("diagnose", duration=0.1).text) <= BUDGET
