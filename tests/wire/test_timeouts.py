"""A time-out covers connecting and looking up, not only the wait for data."""

import time

import pytest

TIMEOUT = 0.5
LOOKUP = 5  # What a step would take that kept to a limit of its own.
CALLS = {
    "get_topic_snapshot": {"topic": "/scan"},
    "get_camera_image": {"topic": "/camera"},
    "get_tf_tree": {},
    "lookup_transform": {"target_frame": "map", "source_frame": "base_link"},
    "view_scene": {},
    "get_action_status": {"action_name": "/go"},
    "call_service": {"service": "/reset"},
}


@pytest.mark.links("rosbridge-2.7", "rmw_zenoh")
def test_a_frozen_link_holds_no_call_for_a_whole_look_up(make_robot, start_rosgate):
    bot = make_robot()
    bot.freeze()
    client = start_rosgate(*bot.flags)
    began = time.monotonic()
    calls = [client.start(tool, timeout=TIMEOUT, **more) for tool, more in CALLS.items()]
    assert all(call.result().is_error for call in calls)
    assert time.monotonic() - began < LOOKUP
