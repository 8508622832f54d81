"""Beams outside a scan's own range_min and range_max are no readings, to any tool."""

import io
import math

import PIL.Image
import pytest

SCAN = "sensor_msgs/msg/LaserScan"
LIMITS = {"range_min": 0.12, "range_max": 3.5}


@pytest.fixture
def scanning(make_robot, start_rosgate):
    """Gives a client of a robot whose /scan repeats one message."""

    def start(ranges, **limits):
        bot = make_robot()
        scan = {"angle_increment": 0.1, "ranges": ranges, **limits}
        bot.node("/lidar").publisher("/scan", SCAN, scan, hz=20)
        return start_rosgate(*bot.flags)

    return start


def wait(rosgate, condition, timeout=20):
    return rosgate.call("wait_for_message", topic="/scan", condition=condition, timeout=timeout)


def test_conditions_statistics_and_the_summary_agree(scanning):
    rosgate = scanning([0.0, 2.0, 0.05, 1.0, 65.0, math.inf], **LIMITS)
    seen = wait(rosgate, "min(ranges) > 0 or max(ranges) > 0 or mean(ranges) > 0")
    assert seen["values"] == {"min(ranges)": 1.0, "max(ranges)": 2.0, "mean(ranges)": 1.5}
    summary = rosgate.call("get_topic_snapshot", topic="/scan")["summary"]
    assert (summary["nearest"]["range"], summary["valid"], summary["out_of_range"]) == (1.0, 2, 3)

    missed = wait(rosgate, "min(ranges) < 0.5 or ranges < 0.5 or ranges[0] < 0.5", timeout=1)
    assert not missed["matched"] and missed["checked"] > 0
    assert missed["last_values"]["ranges[0]"] is None
    assert missed["last_values"]["ranges"]["out_of_range"] == 3

    stats = rosgate.call("get_topic_stats", topics=["/scan"], fields=["ranges"], duration=1)
    ranges = stats["topics"][0]["fields"]["ranges"]
    assert (ranges["min"], ranges["max"], ranges["mean"]) == (1.0, 2.0, 1.5)
    assert ranges["out_of_range"] == 3 * ranges["not_finite"] > 0
    assert [item["count"] > 0 for item in ranges["items"]] == [0, 1, 0, 1, 0, 0]


def test_too_close_is_still_an_obstacle(scanning):
    rosgate = scanning([0.0, -math.inf, 2.0], **LIMITS)
    assert wait(rosgate, "min(ranges) < 0.5")["matched"]
    stats = rosgate.call("get_topic_stats", topics=["/scan"], fields=["ranges"], duration=1)
    ranges = stats["topics"][0]["fields"]["ranges"]
    assert ranges["min"] == 2.0 and ranges["minus_infinity"] == ranges["count"]


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_a_scan_with_no_reading_proves_neither_an_obstacle_nor_a_clear_way(scanning):
    rosgate = scanning([0.0] * 360, **LIMITS)
    assert wait(rosgate, "len(ranges) == 360")["matched"]
    missed = wait(rosgate, "min(ranges) < 0.5 or not min(ranges) < 0.5", timeout=1)
    assert not missed["matched"] and missed["last_values"] == {"min(ranges)": None}


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_the_plot_leaves_those_beams_out(scanning):
    # The mean of the readings is 2 in both, so the two charts have the same axis of values.
    def axis(ranges):
        result = scanning(ranges, **LIMITS).call(
            "get_topic_stats", topics=["/scan"], fields=["ranges"], duration=1, plot=True
        )
        picture = PIL.Image.open(io.BytesIO(result.images[0].data)).convert("L")
        return picture.crop((0, 40, 88, 380)).tobytes()

    assert axis([2.0, 0.0] * 10) == axis([2.0] * 20) != axis([1.0] * 20)
