"""get_topic_stats."""

import io
import math
import statistics

import PIL.Image
import pytest

LINKS = pytest.mark.links("rosbridge-2.7", "rmw_zenoh")


def test_several_topics_share_one_window(link, make_robot, start_rosgate):
    bot = make_robot()
    node = bot.node("/base")

    def late(_):
        return {"header": {"stamp": {"sec": int(bot.now()) - 30}}}

    node.publisher("/fast", "geometry_msgs/msg/PointStamped", late, hz=40)
    node.publisher("/quiet", "std_msgs/msg/String")
    rosgate = start_rosgate(*bot.flags)
    rosgate.call("get_topic_snapshot", topic="/fast", timeout=20)
    result = rosgate.call("get_topic_stats", topics=["/fast", "quiet", "/fast/"], duration=1.5)
    fast, quiet = result["topics"]
    # A loaded machine sends late, so the figures are held to each other and to wide limits.
    assert 5 < fast["rate_hz"] < 80 and fast["count"] > 5 and result["duration_s"] == 1.5
    assert fast["bytes_per_s"] == pytest.approx(fast["rate_hz"] * fast["mean_bytes"], rel=0.02)
    assert fast["longest_gap_ms"] >= 990 / fast["rate_hz"] and fast["jitter_ms"] >= 0
    assert 30_000 <= fast["delay_ms"] < 33_000
    assert fast["lost"] == (0 if link == "rmw_zenoh" else None)
    assert (quiet["count"], quiet["rate_hz"]) == (0, 0) and "silent" in quiet["hint"]


def test_field_statistics_are_exact(make_robot, start_rosgate):
    bot = make_robot()
    joints = bot.node("/arm").publisher("/joints", "sensor_msgs/msg/JointState")
    bot.node("/talker").publisher("/chatter", "std_msgs/msg/String", {}, hz=10)
    running = start_rosgate(*bot.flags).start(
        "get_topic_stats",
        topics=["/joints", "/chatter"],
        fields=["position", "effort[0]"],
        duration=2,
        plot=True,
    )
    joints.wait_subscribed()
    values = [1.0, 2.0, 4.0, 9.0]
    for x in values:
        joints.publish({"position": [x, -x], "effort": [math.nan if x == 2 else 0.5]})
    result = running.result()
    arm, chatter = result["topics"]
    position, effort = arm["fields"]["position"], arm["fields"]["effort[0]"]
    assert (position["count"], position["min"], position["max"], position["mean"]) == (8, -9, 9, 0)
    deviation = pytest.approx(statistics.stdev(values))
    first = {"count": 4, "min": 1, "max": 9, "mean": 4, "stddev": deviation, "last": 9}
    assert position["items"][0] == first
    assert (effort["count"], effort["not_finite"], effort["stddev"]) == (3, 1, 0)
    assert arm["count"] == 4 and arm["rate_hz"] < 10, "a burst is no rate"
    assert "fields" not in chatter
    assert PIL.Image.open(io.BytesIO(result.images[0].data)).format == "PNG"


@LINKS
def test_a_field_that_fits_no_topic_is_an_error(rosgate):
    def stats(field):
        return rosgate.call("get_topic_stats", topics="/cmd_vel", fields=field, duration=60)

    assert "Did you mean angular?" in stats("angluar.z")["error"]
    assert "need numbers" in stats("angular")["error"]
    assert (
        "1 to 32" in rosgate.call("get_topic_stats", topics=[f"t{i}" for i in range(33)])["error"]
    )
