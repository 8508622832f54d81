"""What is particular to reaching ROS over Zenoh. Tests that cite a report keep its right value."""

import asyncio
import json
import struct

import pytest
from support.actions import SUCCEEDED
from support.model import LATCHED, SENSOR, QoS
from support.probe_values import STRING, TF, TRIGGER, TWIST, image, transform
from support.rmw_zenoh import attachment
from support.zenoh_peer import Peer, eventually

pytestmark = pytest.mark.links("rmw_zenoh")
both = pytest.mark.links("zenoh")
bridged = pytest.mark.links("ros2dds")

FIBONACCI = "example_interfaces/action/Fibonacci"
LATCHED_QOS = ":1:,1:,:,:,,"


def string_key(bot, name):
    return f"0/{name}/std_msgs::msg::dds_::String_/{bot.types.hash(STRING)}"


def topics(client):
    return {topic["name"] for topic in client.call("list_topics", max_bytes=0)["topics"]}


def read(client, topic, **options):
    return client.call("get_topic_snapshot", topic=topic, **{"timeout": 30, **options})


def say(client, topic="/in"):
    return client.call("publish_message", topic=topic, message={"data": "hi"})


def talk(peer, key, size, node="peer"):
    """Makes the peer a node whose latched publisher shows an attachment layout."""

    def answer(query):
        query.reply(key, b"\0\1\0\0\1\0\0\0\0", attachment=attachment(size, 1, 1, bytes(16)))

    peer.serve(f"{key}/@adv/pub/{peer.zid}/1/_", answer)
    peer.endpoint("MP", key, node, LATCHED_QOS)


def test_the_first_graph_is_complete_and_then_follows_the_robot(make_robot, start_rosgate):
    bot = make_robot()
    client = start_rosgate(*bot.flags)
    names = {f"/t{i}" for i in range(1500)}
    with Peer(bot.front.port) as peer:
        start, end = f"@ros2_lv/0/{peer.zid}/0", string_key(bot, "x").split("/", 2)[2]
        peer.token(*(f"{start}/{i}/MP/%/%/n/%t{i}/{end}/::,1:,:,:,," for i in range(1500)))
        assert topics(client) == names
        assert client.call("list_nodes")["nodes"] == ["/n"]
    eventually(lambda: topics(client) == set())


def test_malformed_tokens_are_left_out(make_robot, start_rosgate):
    bot = make_robot()
    with Peer(bot.front.port) as peer:
        start, end = f"@ros2_lv/0/{peer.zid}/0/1", string_key(bot, "x").split("/", 2)[2]
        peer.token(
            f"{start}/MP/%/%/n/%good/{end}/::,1:,:,:,,/surplus",
            f"{start}/MP/%/%/n/%a b/{end}/::,1:,:,:,,",
            f'{start}/MP/%/%/n/%quoted/a"::msg::dds_::B_/TypeHashNotSupported/::,1:,:,:,,',
            f"{start}/MP/%/%/n/%{'x' * 300}/{end}/::,1:,:,:,,",
            f"{start}/XX",
            "@ros2_lv/abc",
        )
        assert topics(start_rosgate(*bot.flags)) == {"/good"}


def test_domains(make_robot, start_rosgate):
    bot = make_robot(domain=7)
    bot.node("/seven", bare=True).publisher("/a", STRING)
    early = start_rosgate(*bot.flags)
    assert topics(early) == {"/a"}
    with Peer(bot.front.port) as peer:
        peer.endpoint("MP", string_key(bot, "b"))
        assert topics(early) == {"/a"}
        error = start_rosgate(*bot.flags).call("list_topics")["error"]
        assert "domain 0, domain 7" in error and "--domain" in error
        assert topics(start_rosgate(*bot.flags, "--domain", 0)) == {"/b"}
        absent = start_rosgate(*bot.flags, "--domain", 3)
        result = absent.call("publish_message", topic="/b", msg_type=STRING, message={})
        assert result.is_error and "domain 0, domain 7" in result["error"]


def test_our_endpoints_are_announced_and_hidden(make_robot, start_rosgate):
    """ros2/rmw_zenoh#580: without tokens, data flows but nothing is listed."""
    bot = make_robot(lazy=True)
    node = bot.node("/n")
    out = node.publisher("/out", STRING)
    node.subscriber("/in", STRING)
    client = start_rosgate(*bot.flags, "--history", "0")
    running = client.start("get_topic_snapshot", topic="/out", timeout=30)
    out.wait_subscribed()
    assert say(client)["published"]

    def kinds():
        return sorted(token.split("/")[5] for token in bot.front.tokens)

    eventually(lambda: kinds() == ["MP", "MS", "NN"])
    assert client.call("list_nodes")["nodes"] == ["/n"]
    out.publish({"data": "x"})
    assert running.result()["messages"] == [{"data": "x"}]
    eventually(lambda: kinds() == ["MP", "NN"])


def test_lyrical_sends_images_on_a_key_of_their_own(make_robot, start_rosgate):
    bot = make_robot(distro="lyrical")
    bot.node("/n").publisher("/image", "sensor_msgs/msg/Image", image(4, 3), hz=20)
    assert read(start_rosgate(*bot.flags), "/image")["messages"][0]["width"] == 4


@both
def test_history_comes_from_every_publisher_once(rosgate):
    """eclipse-zenoh/zenoh-plugin-ros2dds#333: only one half of /tf_static came."""
    for _ in range(3):
        result = read(rosgate, "/tf_static", count=2)
        frames = [message["transforms"][0]["child_frame_id"] for message in result["messages"]]
        assert sorted(frames) == ["camera", "laser"] and result["latched"]
    entries = read(rosgate, "/history", count=4, timeout=1)["messages"]
    assert entries == [{"data": f"entry {i}"} for i in (2, 3, 4)]


@both
def test_history_never_counts_towards_a_rate(rosgate):
    """An idle route of a bridge replays it as if it were live."""
    stats = rosgate.call("get_topic_stats", topics=["/history", "/tf_static"], duration=1)
    counts = {topic["topic"]: (topic["count"], topic["latched"]) for topic in stats["topics"]}
    assert counts == {"/history": (0, 3), "/tf_static": (0, 2)}


@both
def test_a_latched_value_is_never_an_older_one(make_robot, start_rosgate):
    bot = make_robot()
    out = bot.node("/n").publisher("/map", STRING, qos=LATCHED)
    client = start_rosgate(*bot.flags)
    for version in "abc":
        out.publish({"data": version})
        assert read(client, "/map")["messages"] == [{"data": version}]
        out.wait_subscribed(False)


@both
def test_a_robot_that_starts_later_is_heard(make_robot, start_rosgate):
    bot = make_robot()
    client = start_rosgate(*bot.flags)
    assert topics(client) == set()
    running = client.start("get_topic_snapshot", topic="/late", count=2, timeout=30)
    eventually(lambda: client.call("get_connection_status")["active_subscriptions"])
    bot.node("/a").publisher("/late", TF, transform("a", "b", 0, 0), qos=LATCHED)
    running.wait_progress()
    bot.node("/b").publisher("/late", TF, transform("b", "c", 0, 0), qos=LATCHED)
    messages = running.result()["messages"]
    assert [message["transforms"][0]["child_frame_id"] for message in messages] == ["b", "c"]


def test_a_publisher_without_token_or_attachment_is_heard(make_robot, start_rosgate):
    bot = make_robot()
    bot.node("/n")
    client = start_rosgate(*bot.flags)
    with Peer(bot.front.port) as peer:
        running = client.start("get_topic_snapshot", topic="/mcu", msg_type=STRING, timeout=30)
        peer.wait_subscribed(string_key(bot, "mcu"))
        peer.session.put(string_key(bot, "mcu"), bot.encode(STRING, {"data": "x"}))
        assert running.result()["messages"] == [{"data": "x"}]


@pytest.mark.parametrize("attachment", [b"", b"\xff" * 9, b"\xff" * 33, b"\xff" * 77])
def test_a_foreign_attachment_does_not_end_the_reader(make_robot, start_rosgate, attachment):
    """youtalk/conduit-support#4: a listed publisher that is not ROS aborted every viewer."""
    bot = make_robot()
    bot.node("/n")
    key = string_key(bot, "phone")
    with Peer(bot.front.port) as peer:
        peer.endpoint("MP", key)
        running = start_rosgate(*bot.flags).start("get_topic_snapshot", topic="/phone", timeout=30)
        peer.wait_subscribed(key)
        peer.session.put(key, bot.encode(STRING, {"data": "x"}), attachment=attachment)
        assert running.result()["messages"] == [{"data": "x"}]


@pytest.mark.parametrize("size", [33, 77])
@pytest.mark.parametrize("evidence", ["log", "live"])
def test_the_layout_is_learnt_before_anything_is_sent(make_robot, start_rosgate, size, evidence):
    """ros2/rmw_zenoh#637, #479 and #686: a wrong or missing attachment, or a bare request."""
    bot = make_robot(attachment=size, admin=False)
    bot.define("acme/msg/Cell", "float32 volts")
    node = bot.node("/n")
    node.subscriber("/in", "acme/msg/Cell")
    node.service("/go", TRIGGER, lambda _: {"success": True})
    if evidence == "log":
        node.log("info", "started")
    else:
        node.publisher("/beat", STRING, {}, hz=50)
    client = start_rosgate(*bot.flags)
    for volts in (1, 2):
        assert client.call("publish_message", topic="/in", message={"volts": volts})["published"]
    assert client.call("call_service", service="/go")["values"]["success"]
    assert bot.wait_received("/in", 2) == [{"volts": 1}, {"volts": 2}]
    assert {len(write["attachment"]) for write in bot.front.writes} == {size}
    at = 0 if size == 33 else 16
    puts = [write["attachment"] for write in bot.front.writes if write["key"].startswith("0/in/")]
    assert [struct.unpack_from("<q", put, at)[0] for put in puts] == [1, 2]


def test_with_no_evidence_nothing_is_sent_unless_configured(make_robot, start_rosgate):
    bot = make_robot(attachment=77)
    bot.define("acme/msg/Cell", "float32 volts")
    node = bot.node("/n")
    node.subscriber("/in", STRING)
    node.subscriber("/cell", "acme/msg/Cell")
    node.service("/go", TRIGGER, lambda _: {})
    client = start_rosgate(*bot.flags)
    for result in [say(client), say(client, "/cell"), client.call("call_service", service="/go")]:
        assert result.is_error and "`attachment" in result["error"]
    assert bot.front.writes == []
    assert say(start_rosgate(config={"zenoh": bot.url, "attachment": "labelled"}))["published"]
    bot.wait_received("/in")


def test_evidence_beats_the_setting(make_robot, start_rosgate):
    bot = make_robot()  # Silent, but its Zenoh version settles it.
    bot.node("/n").subscriber("/in", STRING)
    assert say(start_rosgate(config={"zenoh": bot.url, "attachment": "labelled"}))["published"]
    bot.wait_received("/in")


def test_a_silent_node_is_taken_to_be_like_the_others(make_robot, start_rosgate):
    bot = make_robot(attachment=77)
    bot.node("/n").subscriber("/in", STRING)
    with Peer(bot.front.port) as peer:
        talk(peer, string_key(bot, "state"), 77)
        assert say(start_rosgate(*bot.flags))["published"]
    bot.wait_received("/in")


def test_each_node_gets_its_own_layout_on_a_mixed_network(make_robot, start_rosgate):
    """esol-community/rmw_zenoh_pico#3: one node alone needs the labelled layout."""
    bot = make_robot()
    node = bot.node("/new")
    node.subscriber("/in", STRING)
    node.subscriber("/shared", STRING)
    client = start_rosgate(*bot.flags)
    with Peer(bot.front.port) as peer:
        talk(peer, string_key(bot, "state"), 77, "old")
        heard = {name: peer.listen(string_key(bot, name)) for name in ("mcu", "shared")}
        for name in heard:
            peer.endpoint("MS", string_key(bot, name), "old")
        refused = say(client, "/shared")
        assert refused.is_error and "/old" in refused["error"] and "/new" in refused["error"]
        assert say(client)["published"] and say(client, "/mcu")["published"]
        eventually(lambda: heard["mcu"])
        assert len(heard["mcu"][0].attachment) == 77 and heard["shared"] == []
    bot.wait_received("/in")


@both
def test_humble_uses_its_own_variants_and_names_the_flag(make_robot, start_rosgate):
    bot = make_robot(distro="humble")
    bot.define("acme/msg/Cell", "float32 volts")
    fields = "field_of_view", "min_range", "max_range", "range"
    layout = "std_msgs/Header header\nuint8 radiation_type\n"
    bot.define("sensor_msgs/msg/Range", layout + "\n".join(f"float32 {name}" for name in fields))
    node = bot.node("/n")
    node.log("info", "started")
    node.publisher("/range", "sensor_msgs/msg/Range", {"range": 2}, qos=LATCHED)
    node.subscriber("/cell", "acme/msg/Cell")
    node.subscriber("/in", STRING)
    client = start_rosgate(*bot.flags)
    (message,) = read(client, "/range")["messages"]
    assert message["range"] == 2 and "variance" not in message
    assert "--types" in client.call("publish_message", topic="/cell", message={})["error"]
    assert say(client)["published"]
    bot.wait_received("/in")


@both
def test_the_robots_definition_beats_a_built_in_one(make_robot, start_rosgate):
    bot = make_robot()
    bot.define("std_msgs/msg/Int32", "int16 other\nint16 data")
    bot.node("/told").publisher("/a", "std_msgs/msg/Int32", {"data": 5}, qos=LATCHED)
    bot.node("/mute", bare=True).publisher("/b", "std_msgs/msg/Int32", {"data": 5}, qos=LATCHED)
    client = start_rosgate(*bot.flags)
    assert read(client, "/b")["messages"][0]["_undecoded"]
    assert read(client, "/a")["messages"] == [{"other": 0, "data": 5}]


def test_a_description_that_does_not_match_its_hash_is_not_used(make_robot, start_rosgate):
    bot = make_robot()
    bot.define("acme/msg/Cell", "float32 volts")
    node = bot.node("/n", bare=True)
    node.publisher("/cell", "acme/msg/Cell", {"volts": 1}, qos=LATCHED)
    fields = [{"name": "volts", "type": {"type_id": 6}}]
    lie = {"type_description": {"type_name": "acme/msg/Cell", "fields": fields}}
    service = "type_description_interfaces/srv/GetTypeDescription"
    answer = {"successful": True, "type_description": lie}
    node.service("/n/get_type_description", service, lambda _: answer)
    assert read(start_rosgate(*bot.flags), "/cell")["messages"][0]["_undecoded"]
    assert bot.front.writes


def test_custom_services_and_actions_are_learnt(rosgate):
    """ros2/rmw_zenoh#704: a goal is a query with an attachment."""
    found = rosgate.call("call_service", service="/lookup", args={"key": "k"})
    assert found["values"]["code"] == -(2**63)
    result = rosgate.call("send_action_goal", action_name="/travel")
    assert result["success"] and result["values"]["arrived"]
    assert result["last_feedback"]["remaining"] == 0.5


def test_with_two_servers_the_one_that_has_the_goal_is_believed(make_robot, start_rosgate):
    """ZettaScaleLabs/hiroz#354 too: a cancel with the wrong hash never arrives."""

    async def run(goal):
        while not goal.cancel_requested:
            await asyncio.sleep(0.01)
        return 5, {}

    bot = make_robot()
    bot.node("/idle").action("/go", FIBONACCI, run, accept=lambda _: False)
    bot.node("/busy").action("/go", FIBONACCI, run)
    client = start_rosgate(*bot.flags)
    sent = client.call("send_action_goal", action_name="/go", wait_for_result=False)
    assert not client.call(
        "cancel_action_goal", action_name="/go", goal_id=sent["goal_id"]
    ).is_error
    ended = client.call("get_action_status", goal_id=sent["goal_id"], timeout=30)
    assert ended["status_text"] == "canceled"


def test_a_result_is_awaited_for_longer_than_zenohs_default(make_robot, start_rosgate):
    """ros2/rmw_zenoh#173: queries end after 10 s unless told otherwise."""

    async def run(_):
        await asyncio.sleep(10.5)
        return SUCCEEDED, {"sequence": [7]}

    bot = make_robot()
    bot.node("/n").action("/go", FIBONACCI, run)
    result = start_rosgate(*bot.flags).call("send_action_goal", action_name="/go")
    assert result["success"] and result["values"] == {"sequence": [7]}


@both
def test_a_server_that_goes_away_ends_the_call(standin, rosgate):
    calling = rosgate.start("call_service", service="/never", timeout=60)
    going = rosgate.start("send_action_goal", action_name="/fibonacci", goal={"order": 500})
    standin.wait_event("never_called")
    going.wait_progress()
    standin.find_node("/robot").remove()
    assert "went away" in calling.result()["error"]
    assert going.result().is_error and not going.result().get("success")


@both
def test_large_messages_arrive_whole_and_in_order(make_robot, start_rosgate):
    """ros2/rmw_zenoh#696: congestion control drops large messages without a word."""
    bot = make_robot()
    bot.node("/n").subscriber("/in", STRING, qos=QoS(depth=10))
    client = start_rosgate(*bot.flags)
    sizes = [3_000_000, 1, 3_000_000, 2]
    for size in sizes:
        assert client.call("publish_message", topic="/in", message={"data": "x" * size})[
            "published"
        ]
    assert [len(message["data"]) for message in bot.wait_received("/in", 4)] == sizes


@both
def test_a_loss_ends_waiting_calls_and_the_next_one_reconnects(standin, rosgate):
    calling = rosgate.start("call_service", service="/never", timeout=60)
    reading = rosgate.start("get_topic_snapshot", topic="/cmd_vel", timeout=60)
    standin.wait_event("never_called")
    eventually(lambda: rosgate.call("get_connection_status")["active_subscriptions"])
    standin.stop()
    assert calling.result()["connection_lost"] and reading.result()["connection_lost"]
    assert rosgate.call("list_topics").is_error
    standin.start()
    assert "/chatter" in topics(rosgate)
    assert len(standin.find("never_called")) == 1


@bridged
def test_a_bridges_namespace_is_no_part_of_the_names(make_robot, start_rosgate):
    bot = make_robot(namespace="/bot1", probe=True)
    client = start_rosgate(*bot.flags)
    assert "/chatter" in topics(client) and "/robot" in client.call("list_nodes")["nodes"]
    assert read(client, "/tame")["messages"][0]["pad_b"] == 2
    assert say(client, "/latched_in")["published"]
    bot.wait_received("/latched_in")


@bridged
def test_a_namespace_picks_one_of_several_bridges(make_robot, start_rosgate):
    first = make_robot(namespace="/a")
    second = make_robot(namespace="/b", connect=first.url)
    for bot, name in [(first, "/one"), (second, "/two")]:
        bot.node(name, bare=True).subscriber("/in", STRING)
    eventually(lambda: topics(start_rosgate(*first.flags)) == {"/a/in", "/b/in"})
    client = start_rosgate(config={"zenoh": first.url, "namespace": "/b"})
    assert topics(client) == {"/in"} and client.call("list_nodes")["nodes"] == ["/two"]
    assert say(client)["published"]
    assert second.wait_received("/in") and first.received("/in") == []


@bridged
def test_a_bridged_subscriber_never_gets_another_type(make_robot, start_rosgate):
    bot = make_robot()
    bot.node("/base").subscriber("/in", TWIST)
    bot.node("/other").publisher("/in", STRING)
    client = start_rosgate(*bot.flags)
    result = client.call("publish_message", topic="/in", msg_type=STRING, message={})
    assert result.is_error and TWIST in result["error"] and bot.front.writes == []


@bridged
def test_a_silent_bridged_service_points_to_cyclone(rosgate):
    """Only Fast DDS is recognised beforehand; other vendors' nodes may not answer either."""
    rosgate.call("list_topics")
    assert "Cyclone DDS" in rosgate.call("call_service", service="/never", timeout=0.5)["error"]


@bridged
def test_a_bridged_request_is_cdr(rosgate, standin):
    """eclipse-zenoh/zenoh#1363: the bridge refuses JSON."""
    added = rosgate.call("call_service", service="/add_two_ints", args={"a": 1, "b": 2})
    assert added["values"] == {"sum": 3}
    assert standin.front.writes[-1]["payload"] == b"\0\1\0\0" + struct.pack("<qq", 1, 2)


@bridged
def test_a_fast_dds_node_gets_no_request_to_misread(make_robot, start_rosgate):
    """eclipse-zenoh/zenoh-plugin-ros2dds#492: it takes Cyclone's header for the first fields."""
    bot = make_robot(probe=True, namespace="/bot1")
    bot.front.fast_dds.add("/robot")
    bot.node("/cyclone").service("/fine", TRIGGER, lambda _: {"success": True})
    client = start_rosgate(*bot.flags)
    for result in [
        client.call("call_service", service="/trigger"),
        client.call("send_action_goal", action_name="/fibonacci", goal={"order": 3}),
        client.call("set_parameters", node="/robot", parameters={"retries": 1}),
    ]:
        assert "nothing was sent" in result["error"] and "Fast DDS" in result["error"]
    assert not bot.calls and not bot.front.writes
    assert client.call("call_service", service="/fine")["values"]["success"]
    assert client.call("publish_message", topic="/latched_in", message={"data": "x"})["published"]


@bridged
def test_a_bridged_service_is_checked_against_its_dds_hash(make_robot, start_rosgate):
    bot = make_robot(namespace="/bot1")
    bot.define("std_srvs/srv/SetBool", "bool data\nfloat64 speed\n---\nbool success")
    node = bot.node("/n")
    node.service("/changed", "std_srvs/srv/SetBool", lambda _: {})
    node.service("/plain", TRIGGER, lambda _: {"success": True})
    client = start_rosgate(*bot.flags)
    assert "--types" in client.call("call_service", service="/changed")["error"]
    assert bot.front.writes == []
    assert client.call("call_service", service="/plain")["values"]["success"]


@both
def test_a_read_takes_the_publishers_type_and_a_write_the_subscribers(make_robot, start_rosgate):
    bot = make_robot()
    bot.node("/talker").publisher("/in", TF, transform("a", "b", 0, 0), qos=LATCHED)
    bot.node("/listener").subscriber("/in", STRING)
    client = start_rosgate(*bot.flags)
    path = "transforms[0].child_frame_id"
    assert read(client, "/in", fields=[path])["messages"] == [{path: "b"}]
    assert say(client)["type"] == STRING
    assert bot.wait_received("/in") == [{"data": "hi"}]


def test_a_subscriber_without_a_token_gets_the_robots_layout(make_robot, start_rosgate):
    bot = make_robot()
    bot.node("/quiet")
    with Peer(bot.front.port) as peer:
        heard = peer.listen(string_key(bot, "mcu"))
        client = start_rosgate(*bot.flags)
        result = client.call("publish_message", topic="/mcu", msg_type=STRING, message={})
        assert result["published"] and result["subscribers"] == 0
        eventually(lambda: heard)
        assert len(heard[0].attachment) == 33


def test_a_call_does_not_fail_with_an_attempt_that_began_before_it(standin, rosgate):
    standin.freeze()
    rosgate.start("list_nodes")
    eventually(lambda: standin.proxy.accepted)
    later = rosgate.start("list_topics")
    assert rosgate.call("call_service", service="/trigger", timeout=0.1).is_error
    standin.proxy.cut()
    assert later.result()["topics"]


def test_a_frozen_router_holds_no_call(standin, rosgate):
    assert rosgate.call("call_service", service="/trigger")["success"]
    standin.freeze()
    large = {"data": "x" * 12_000_000}  # More than the sockets hold, so the library blocks.
    stuck = rosgate.start("publish_message", topic="/latched_in", message=large)
    for _ in range(3):
        assert rosgate.call("call_service", service="/trigger", timeout=0.1)["timed_out"]
        assert not rosgate.call("get_topic_snapshot", topic="/chatter", timeout=0.1).get("messages")
    assert not stuck.done
    rosgate.close()


def test_a_node_that_does_not_spin_leaves_time_to_read(make_robot, start_rosgate):
    bot = make_robot()
    bot.define("acme/msg/Cell", "float32 volts")
    node = bot.node("/n", bare=True)
    node.publisher("/cell", "acme/msg/Cell", {}, qos=LATCHED)
    service = "type_description_interfaces/srv/GetTypeDescription"
    node.service("/n/get_type_description", service, lambda _: None)
    (message,) = read(start_rosgate(*bot.flags), "/cell", timeout=3)["messages"]
    assert message["_undecoded"] and "did not answer" in message["_reason"]


def test_a_listed_server_that_takes_no_requests_is_no_success(make_robot, start_rosgate):
    """ros2/rmw_zenoh#642: ROS clients never reach a queryable that is not complete."""
    bot, asked = make_robot(), []
    key = f"0/go/std_srvs::srv::dds_::Trigger_/{bot.types.hash(TRIGGER)}"
    with Peer(bot.front.port) as peer:
        talk(peer, string_key(bot, "state"), 33)
        peer.serve(key, asked.append, complete=False)
        peer.endpoint("SS", key)
        result = start_rosgate(*bot.flags).call("call_service", service="/go", timeout=60)
    assert "without an answer" in result["error"] and asked == []


def test_blocked_history_does_not_block_live_messages(make_robot, start_rosgate):
    """ros2/rmw_zenoh#753: access rules can keep a query from a publisher's cache."""
    bot, held = make_robot(), []
    key = string_key(bot, "map")
    with Peer(bot.front.port) as peer:
        cache = peer.session.declare_queryable(f"{key}/@adv/pub/{peer.zid}/1/_", held.append)
        peer.endpoint("MP", key, qos=LATCHED_QOS)
        running = start_rosgate(*bot.flags).start("get_topic_snapshot", topic="/map", timeout=30)
        peer.wait_subscribed(key)
        peer.session.put(key, bot.encode(STRING, {"data": "live"}))
        result = running.result()
        cache.undeclare()
    assert result["messages"] == [{"data": "live"}] and not result.get("latched")


@bridged
def test_a_bridge_and_rmw_zenoh_are_never_mixed(make_robot, start_rosgate):
    """ros2/rmw_zenoh#552: the two share a router but not a graph."""
    bot = make_robot(namespace="/bot1")
    bot.node("/n", bare=True).publisher("/bridged", STRING)
    with Peer(bot.front.port) as peer:
        peer.endpoint("MP", string_key(bot, "native"))
        error = start_rosgate(*bot.flags).call("list_topics")["error"]
        assert "zenoh-bridge-ros2dds, domain 0" in error
        assert topics(start_rosgate(*bot.flags, "--domain", 0)) == {"/native"}
        assert topics(start_rosgate(config={"zenoh": bot.url, "namespace": "/bot1"})) == {
            "/bridged"
        }


def test_a_short_timeout_never_settles_for_weaker_evidence(make_robot, start_rosgate):
    bot, held, asked = make_robot(), [], []
    bot.node("/new").subscriber("/in", STRING)
    client = start_rosgate(*bot.flags)
    assert say(client)["published"]
    state = string_key(bot, "state")
    key = f"0/go/std_srvs::srv::dds_::Trigger_/{bot.types.hash(TRIGGER)}"
    with Peer(bot.front.port) as peer:
        slow = peer.session.declare_queryable(f"{state}/@adv/pub/{peer.zid}/1/_", held.append)
        peer.endpoint("MP", state, "old", LATCHED_QOS)
        peer.serve(key, asked.append, complete=True)
        peer.endpoint("SS", key, "old")
        assert client.call("call_service", service="/go", timeout=0.3)["timed_out"]
        slow.undeclare()
    assert asked == []


@pytest.mark.links("rmw_zenoh")
def test_reads_of_one_topic_declare_one_token_again_and_again(make_robot, start_rosgate):
    """Zenoh 1.7.2 keeps the key of every token that it has seen, in the robot's router too."""
    bot = make_robot(lazy=True)
    out = bot.node("/n").publisher("/t", "std_msgs/msg/String")
    rosgate = start_rosgate(*bot.flags)

    def ours():
        return {token for token in set(bot.front.tokens) if "/MS/" in token and "/%t/" in token}

    seen = set()
    for _ in range(3):
        reading = rosgate.start("get_topic_snapshot", topic="/t", timeout=20)
        eventually(ours)
        seen |= ours()
        out.wait_subscribed()
        out.publish({"data": "x"})
        assert reading.result()["received"] == 1
        eventually(lambda: not ours())
    assert len(seen) == 1


def test_a_burst_is_counted_exactly_though_few_of_it_are_read(make_robot, start_rosgate):
    bot = make_robot()
    key, numbers = string_key(bot, "burst"), [n for n in range(1, 103) if n not in (50, 70)]
    payloads = [bot.encode(STRING, {"data": "x" * (200_000 if n == 9 else n)}) for n in numbers]
    with Peer(bot.front.port) as peer:
        peer.endpoint("MP", key)
        client = start_rosgate(*bot.flags)
        assert topics(client) == {"/burst"}
        running = client.start("get_topic_stats", topics=["/burst"], duration=3)
        peer.wait_subscribed(key)
        for number, payload in zip(numbers, payloads, strict=True):
            peer.session.put(key, payload, attachment=attachment(33, number, 1, bytes(16)))
        burst = running.result()["topics"][0]
    assert (burst["count"], burst["lost"]) == (100, 2)
    assert burst["mean_bytes"] == pytest.approx(sum(map(len, payloads)) / 100, abs=0.5)


def test_what_we_send_has_our_own_timestamp(make_robot, start_rosgate):
    bot = make_robot()
    client = start_rosgate(*bot.flags)
    with Peer(bot.front.port) as peer:
        heard = peer.listen("demo/x")
        assert not client.call("zenoh_put", key="demo/x", value="1").is_error
        eventually(lambda: heard)
    assert str(heard[0].timestamp.get_id()) == client.call("zenoh_info")["session_zid"]


def shown_qos(client, topic):
    described = client.call("describe", name=topic)
    ends = described["publishers"] + described["subscribers"]
    return {end["node"]: end.get("qos", {}).get("reliability") for end in ends}


@bridged
def test_each_end_behind_a_bridge_has_its_own_qos(make_robot, start_rosgate):
    """A route's token has the QoS of its first node alone."""
    bot = make_robot(namespace="/bot1")
    for topic, order in [("/a", ["/lax", "/picky"]), ("/b", ["/picky", "/lax"])]:
        bot.node(f"/source{topic}", bare=True).publisher(topic, STRING, qos=SENSOR)
        for name in order:
            node = bot.node(topic + name, bare=True)
            node.subscriber(topic, STRING, qos=SENSOR if name == "/lax" else QoS())
    client = start_rosgate(*bot.flags)
    for topic in "/a", "/b":
        assert shown_qos(client, topic) == {
            f"/source{topic}": "best_effort",
            f"{topic}/lax": "best_effort",
            f"{topic}/picky": "reliable",
        }
    findings = client.call("diagnose", duration=0.3)["findings"]
    blamed = json.dumps([finding for finding in findings if finding["check"] == "qos"])
    assert "/a/picky" in blamed and "/b/picky" in blamed and "/lax" not in blamed


@bridged
def test_nodes_of_one_process_that_differ_have_no_known_qos(make_robot, start_rosgate):
    bot = make_robot()
    lax, picky = bot.node("/lax", bare=True), bot.node("/picky", bare=True)
    bot.front.composed[picky] = lax
    for node, qos in (lax, SENSOR), (picky, QoS()):
        node.subscriber("/mixed", STRING, qos=qos)
        node.subscriber("/alike", STRING, qos=SENSOR)
    client = start_rosgate(*bot.flags)
    assert shown_qos(client, "/mixed") == {"/lax": None, "/picky": None}
    assert shown_qos(client, "/alike") == {"/lax": "best_effort", "/picky": "best_effort"}
