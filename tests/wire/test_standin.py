"""The stand-in's options and faults really happen, so that tests which rely on them can fail."""

import json
import ssl
import time

import pytest
import zenoh
from support.client import PATIENCE
from support.model import LATCHED
from support.probe_values import STRING, TRIGGER, image
from support.zenoh_front import open_client
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

IMAGE = "sensor_msgs/msg/Image"
EMPTY = b"\0\1\0\0\0"
ADD = json.dumps({"op": "call_service", "service": "/add_two_ints", "args": [2, 3]})


def dial(robot, **options):
    return connect(robot.url, proxy=None, close_timeout=0, **options)


def total(socket, timeout=PATIENCE):
    return json.loads(socket.recv(timeout))["values"]["sum"]


@pytest.mark.links("rosbridge-2.7")
def test_a_frozen_link_delivers_when_it_thaws(standin):
    with dial(standin) as socket:
        standin.freeze()
        socket.send(ADD)
        with pytest.raises(TimeoutError):
            total(socket, 0.1)
        assert not standin.calls
        standin.thaw()
        assert total(socket) == 5


@pytest.mark.links("rosbridge-2.7")
def test_a_stopped_link_drops_and_refuses_until_it_starts(standin):
    with dial(standin) as socket:
        standin.stop()
        with pytest.raises(ConnectionClosed):
            socket.recv(PATIENCE)
    with pytest.raises(ConnectionRefusedError), dial(standin):
        pass
    standin.start()
    with dial(standin) as socket:
        socket.send(ADD)
        assert total(socket) == 5


@pytest.mark.links("rosbridge-2.7")
def test_tls_needs_the_robots_certificate(make_robot):
    robot = make_robot(probe=True, tls=True)
    with pytest.raises(ssl.SSLCertVerificationError), dial(robot):
        pass
    with dial(robot, ssl=ssl.create_default_context(cafile=robot.front.ca_file)) as socket:
        socket.send(ADD)
        assert total(socket) == 5


@pytest.mark.links("rosbridge-2.1")
@pytest.mark.parametrize("private", [False, True])
def test_private_goals_cannot_be_cancelled_from_elsewhere(make_robot, private):
    robot = make_robot(probe=True, private_goals=private)
    goal = {"id": "g", "action": "/fibonacci", "action_type": "example_interfaces/Fibonacci"}
    with dial(robot) as first, dial(robot) as second:
        first.send(json.dumps({"op": "send_action_goal", "args": {"order": 500}, **goal}))
        robot.wait_event("goal_started")
        second.send(json.dumps({"op": "cancel_action_goal", **goal}))
        second.send(ADD)
        assert total(second) == 5
    assert any(call["service"].endswith("/cancel_goal") for call in robot.calls) != private


@pytest.mark.links("rosbridge-2.7")
def test_a_death_fails_the_test(make_robot):
    robot = make_robot()
    with dial(robot) as socket:
        socket.send('{"op":"call_service","service":"/rosapi/action_type","timeout":0.01}')
        socket.recv(PATIENCE)
    with pytest.raises(AssertionError, match="/rosapi: action_type"):
        robot.close()


@pytest.mark.links("zenoh")
def test_a_large_message_arrives_whole(make_robot):
    robot = make_robot()
    publisher = robot.node("/camera").publisher("/image", IMAGE)
    payload = robot.encode(IMAGE, image(3840, 2160))
    with open_client(robot.url) as session:
        subscriber = session.declare_subscriber("**")
        publisher.wait_subscribed()
        publisher.publish(payload)
        assert subscriber.recv().payload.to_bytes() == payload


@pytest.mark.links("rmw_zenoh")
@pytest.mark.parametrize(
    ("options", "suffix"), [({"lazy": True, "domain": 7}, ""), ({"distro": "lyrical"}, "/_buf_cpu")]
)
def test_some_publishers_wait_for_a_token(make_robot, options, suffix):
    robot = make_robot(**options)
    publisher = robot.node("/camera").publisher("/image", IMAGE, image(4, 3), hz=100)
    key = robot.front.key(publisher)
    domain, _, typed = key.split("/", 2)
    with open_client(robot.url) as session:
        subscriber = session.declare_subscriber(f"{key}/**")
        time.sleep(0.1)
        assert subscriber.try_recv() is None
        token = f"@ros2_lv/{domain}/1/0/1/MS/%/%/viewer/%image/{typed}/::,:,:,:,,/backends:cpu:"
        with session.liveliness().declare_token(token):
            assert str(subscriber.recv().key_expr) == key + suffix


@pytest.mark.links("rmw_zenoh")
def test_humble_has_no_hashes_or_descriptions(make_robot):
    with open_client(make_robot(probe=True, distro="humble").url) as session:
        tokens = " ".join(str(r.ok.key_expr) for r in session.liveliness().get("@ros2_lv/**"))
    assert "TypeHashNotSupported" in tokens
    assert "RIHS01" not in tokens and "get_type_description" not in tokens


@pytest.mark.links("ros2dds")
def test_the_bridge_fills_its_cache_once_a_subscriber_matches(make_robot):
    robot = make_robot(namespace="/bot1")
    robot.node("/map_server").publisher("/name", STRING, {"data": "lab"}, qos=LATCHED)
    with open_client(robot.url) as session:
        history = "bot1/name/@adv/**?_anyke"
        assert not list(session.get(history))
        with session.declare_subscriber("bot1/name") as subscriber:
            assert robot.decode(STRING, subscriber.recv().payload.to_bytes()) == {"data": "lab"}
        assert len(list(session.get(history))) == 1


@pytest.mark.links("ros2dds")
def test_the_bridges_services_are_not_complete(make_robot):
    robot = make_robot()
    robot.node("/base").service("/reset", TRIGGER, lambda _: {"success": True})
    with open_client(robot.url) as session:
        assert not list(session.get("reset", payload=EMPTY, target=zenoh.QueryTarget.ALL_COMPLETE))
        assert len(list(session.get("reset", payload=EMPTY))) == 1


@pytest.mark.links("rmw_zenoh")
def test_joined_robots_keep_their_own_layouts(make_robot):
    first = make_robot()
    second = make_robot(connect=first.url, attachment=77)
    second.node("/old").publisher("/old", STRING, {}, hz=100)
    first.node("/new").publisher("/new", STRING, {}, hz=100)
    with open_client(first.url) as session:
        assert len(session.declare_subscriber("0/old/**").recv().attachment) == 77
        assert len(session.declare_subscriber("0/new/**").recv().attachment) == 33
