"""A flood of small samples, a 4K camera and a client that stops reading, all at once."""

import contextlib
import itertools
import subprocess
import time

import pytest
from load import MIB
from support import probe_values as probe
from support.base import ZERO, Base, twist
from support.client import BUILD, PATIENCE
from support.proxy import HOST

IMAGE, NUMBER = "sensor_msgs/msg/Image", "std_msgs/msg/Int32"
UNREAD_MAX = 16 * MIB


@contextlib.contextmanager
def flood(bot, publisher, message, hz, file):
    """Publishes from a process of its own, for the length of the block."""
    file.write_bytes(message)
    arguments = [f"tcp/{HOST}:{bot.front.port}", bot.front.key(publisher), file, hz, 4 * PATIENCE]
    command = [BUILD / "flood", *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        yield
    assert process.returncode == 0


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_flood(link, make_robot, robots, start_client, full, measured, tmp_path):
    """Over rosbridge, the flood is what a bridge written in Python can send."""
    base = Base(bot := make_robot())
    seconds = 10 if full else 2
    for topic, name, message, hz in [
        ("/flood", NUMBER, {"data": 1}, 500_000),
        ("/camera", IMAGE, probe.image(3840, 2160), 30),
    ]:
        payload = bot.encode(name, message)
        if link == "rmw_zenoh":
            publisher = base.node.publisher(topic, name)
            robots.enter_context(flood(bot, publisher, payload, hz, tmp_path / topic[1:]))
        else:
            base.node.publisher(topic, name, payload, hz=hz / 10)
    address = bot.url.replace(str(bot.port), str(bot.front.port))  # The relay would be too slow.
    client = start_client(bot.flags[0], address, config={"velocity_hold": 60})

    alone = client.call("get_topic_stats", topics=["/flood"], duration=seconds)["topics"][0]
    assert client.call("publish_message", topic=base.topic, message=twist(0.1))["published"]
    moving = base.wait_command(twist(0.1))

    listing = len(str(client.request("tools/list")))
    client.reading.clear()
    numbers, never = itertools.count(), {"timeout": 2 * seconds, "before": 100}
    readers = [
        ("get_topic_stats", {"topics": ["/flood", "/camera"], "duration": 2 * seconds}),
        ("wait_for_message", {"topic": "/flood", "condition": "data < 0", **never}),
        *[("wait_for_message", {"topic": "/camera", "condition": "width < 1", **never})] * 4,
        *[("get_topic_snapshot", {"topic": "/camera", "count": 100, "timeout": 2 * seconds})] * 4,
        *[("get_camera_image", {"topic": "/camera", "max_size": 4096, "timeout": 3 * seconds})] * 8,
    ]
    for tool, arguments in readers:
        client.post(next(numbers), tool, arguments)
    for number in range(2 * UNREAD_MAX // listing):
        client.send({"jsonrpc": "2.0", "id": f"#{-1 - number}", "method": "tools/list"})
    time.sleep(seconds)  # Requests are read in order, so a stop sent at once would time those too.
    asked = time.monotonic()
    client.post(next(numbers), "stop_robot", {})
    stopped = base.wait_command(ZERO, after=moving)["time"] - asked

    client.reading.set()
    results, refusals = {}, 0
    while len(results) <= len(readers):
        reply = client.next_reply()
        refusals += "error" in reply.message
        if reply.number >= 0:
            results[reply.number] = reply.result
    peak = client.usage().peak_mib
    dropped = sum(result.get("dropped", 0) for result in results.values())
    pictures = sum(len(result.images) for result in results.values())
    measured(
        f"{alone['rate_hz']:,.0f} samples/s with {alone['lost']} lost; with the camera, a peak of "
        f"{peak:.0f} MiB, {dropped} dropped, {pictures} pictures, a zero in {stopped * 1000:.0f} ms"
    )
    assert refusals, "the client's backlog never reached its limit"
    assert peak < 256
    assert "zeroed" in results[len(readers)]
    for result in results.values():
        assert not (result.get("dropped") and "silent" in result.text), result.text
    if full:  # A loaded machine may carry no whole frame in the short form's time.
        assert dropped and pictures
