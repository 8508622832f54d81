"""The chart of get_topic_stats."""

import io
import math

import numpy as np
import PIL.Image
import pytest

BLUE, ORANGE, GREEN = (0x25, 0x63, 0xEB), (0xEA, 0x58, 0x0C), (0x16, 0xA3, 0x4A)
pytestmark = pytest.mark.links("rmw_zenoh")


@pytest.fixture
def chart(make_robot, start_rosgate):
    def chart(message):
        bot = make_robot()
        bot.node("/source").publisher("/v", "geometry_msgs/msg/Vector3", message, 40)
        client = start_rosgate(*bot.flags)
        assert client.call("get_topic_snapshot", topic="/v", timeout=30)["received"]
        result = client.call("get_topic_stats", topics="/v", fields="x,y,z", duration=1, plot=True)
        (image,) = result.images
        assert len(image.data) <= 700_000
        return np.asarray(PIL.Image.open(io.BytesIO(image.data)).convert("RGB")).astype(int)

    return chart


def line(pixels, colour):
    """The rows and columns of a series, to the right of its legend."""
    return np.nonzero(np.abs(pixels[:, 450:] - colour).max(2) < 12)


def test_a_small_series_is_not_flattened_by_a_large_one(chart):
    pixels = chart(lambda n: {"x": n / 1000, "y": -1e6 * n, "z": math.nan})
    small, large = line(pixels, BLUE), line(pixels, ORANGE)
    assert np.ptp(small[0]) > 30 and np.ptp(large[0]) > 30 and small[0].max() < large[0].min()
    assert np.corrcoef(*small)[0, 1] < -0.8 and np.corrcoef(*large)[0, 1] > 0.8  # rows go down
    assert not line(pixels, GREEN)[0].size


def test_constants_and_extremes_are_drawn(chart):
    pixels = chart(lambda n: {"x": 0, "y": 1e-320 * (n % 2), "z": 1.7e308 * (-1) ** n})
    rows, columns = line(pixels, ORANGE)
    assert np.ptp(rows) < 8 and np.ptp(columns) > 100
