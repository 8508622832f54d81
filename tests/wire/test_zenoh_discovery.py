"""The graph is a list and a stream of changes, from two sessions. Together they miss nothing."""

import contextlib
import json
import random
import subprocess
import threading

import pytest
import zenoh
from support.client import BINARY
from support.proxy import HOST, reserve_port
from support.zenoh_peer import TOKEN_QOS, Peer, eventually

STRING = "std_msgs::msg::dds_::String_/TypeHashNotSupported"


@pytest.fixture
def network():
    with contextlib.ExitStack() as stack:
        yield stack


def start_hop(network, mode="router", connect=None, **settings):
    """A router or a peer of the tests' Zenoh release. Gives its port."""
    with reserve_port() as holder:
        port = holder.getsockname()[1]
        config = {
            "mode": mode,
            "listen": {"endpoints": [f"tcp/{HOST}:{port}"]},
            "connect": {"endpoints": [f"tcp/{HOST}:{connect}"] if connect else []},
            "scouting": {"multicast": {"enabled": False}, "delay": 0},
            "transport": {"shared_memory": {"enabled": False}},
            **settings,
        }
        network.enter_context(zenoh.open(zenoh.Config.from_json5(json.dumps(config))))
    return port


def start_own_router(network):
    """A router of the release that rosgate links, with a demo robot in another domain."""
    command = [BINARY, "sim", "--listen", f"tcp/{HOST}:0", "--domain", "7"]
    sim = network.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    network.callback(sim.terminate)
    return int(sim.stdout.readline().rpartition(b":")[2])


def declare(peer, name):
    key = f"@ros2_lv/0/{peer.zid}/0/1/MP/%/%/n/%{name}/{STRING}/{TOKEN_QOS}"
    return peer.session.liveliness().declare_token(key)


def start_node(network, port, *names):
    peer = network.enter_context(Peer(port))
    tokens = {name: declare(peer, name) for name in names}
    peer.token(f"@ros2_lv/0/{peer.zid}/0/0/NN/%/%/n")
    return peer, tokens


def connect(start_rosgate, port, **options):
    return start_rosgate("--zenoh", f"tcp/{HOST}:{port}", "--domain", "0", **options)


def topics(client):
    return {topic["name"][1:] for topic in client.call("list_topics", max_bytes=0)["topics"]}


def check_following(client, peer, tokens):
    assert topics(client) == {"a", "b"}
    tokens["c"] = declare(peer, "c")
    tokens["a"].undeclare()
    eventually(lambda: topics(client) == {"b", "c"})
    peer.session.close()
    eventually(lambda: not topics(client))
    eventually(lambda: not client.call("list_nodes")["nodes"])


@pytest.mark.parametrize("way", [None, "router", "peer"])
@pytest.mark.parametrize("start_router", [start_hop, start_own_router])
def test_what_was_listed_is_seen_to_end(network, start_rosgate, start_router, way):
    port = start_router(network)
    peer, tokens = start_node(network, port, "a", "b")
    if way:
        port = start_hop(network, way, port)
        with Peer(port) as witness:
            eventually(lambda: len(list(witness.session.liveliness().get("@ros2_lv/0/**"))) == 3)
    check_following(connect(start_rosgate, port), peer, tokens)


@pytest.mark.parametrize("start_router", [start_hop, start_own_router])
def test_changes_while_connecting_are_not_lost(network, start_rosgate, start_router):
    port, chance, connected = start_router(network), random.Random(1), threading.Event()
    peer, tokens = start_node(network, port, *(f"old{i}" for i in range(300)))

    def churn():
        while not connected.wait(0.0005):
            tokens.pop(chance.choice(list(tokens))).undeclare()
            name = f"new{chance.getrandbits(48)}"
            tokens[name] = declare(peer, name)

    changing = threading.Thread(target=churn)
    changing.start()
    try:
        clients = [connect(start_rosgate, port) for _ in range(3)]
        assert all(topics(client) for client in clients)
    finally:
        connected.set()
        changing.join()
    eventually(lambda: all(topics(client) == set(tokens) for client in clients))


def test_a_bridge_that_was_listed_is_seen_to_end(network, start_rosgate):
    """Its own token begins each of its others. One that stayed would count as a second system."""
    port = start_hop(network)
    bridge = network.enter_context(Peer(port))
    own = f"@/{bridge.zid}/@ros2_lv"
    route = bridge.session.liveliness().declare_token(f"{own}/MP/a/std_msgs§msg§String/:::")
    bridge.token(own)
    client = start_rosgate("--zenoh", f"tcp/{HOST}:{port}")
    _ = start_node(network, port, "b")
    assert "several ROS 2 systems" in client.call("list_topics").text
    route.undeclare()
    bridge.session.close()
    eventually(lambda: not client.call("list_topics").is_error)
    assert topics(client) == {"b"}


def test_a_configured_id_is_used_by_one_session(network, start_rosgate, tmp_path):
    port = start_hop(network)
    peer, tokens = start_node(network, port, "a", "b")
    (file := tmp_path / "zenoh.json5").write_text('{id: "abc123"}')
    client = connect(start_rosgate, port, config={"zenoh_config": str(file)})
    check_following(client, peer, tokens)


@pytest.mark.parametrize("attempt", range(4))
def test_a_routers_last_free_session_is_enough(network, start_rosgate, attempt):
    limits = {"unicast": {"max_sessions": 2}, "shared_memory": {"enabled": False}}
    port = start_hop(network, transport=limits)
    peer, tokens = start_node(network, port, "a", "b")
    client = connect(start_rosgate, port)
    reading = client.start("zenoh_subscribe", key="demo/x", max_samples=1, duration_secs=30)
    peer.wait_subscribed("demo/x")
    peer.session.put("demo/x", "1")
    assert reading.result()["count"] == 1
    assert client.call("zenoh_put", key="demo/y", value="x" * 100_000)["ok"]
    check_following(client, peer, tokens)


def start_guarded_router(network, denied):
    rule = {"id": "r", "permission": "deny", "messages": [denied], "key_exprs": ["@ros2_lv/**"]}
    rules = {
        "enabled": True,
        "default_permission": "allow",
        "rules": [{**rule, "flows": ["ingress"]}],
        "subjects": [{"id": "all"}],
        "policies": [{"rules": ["r"], "subjects": ["all"]}],
    }
    return start_hop(network, access_control=rules)


def test_rules_that_deny_the_list_leave_the_graph_whole(network, start_rosgate):
    port = start_guarded_router(network, "liveliness_query")
    peer, tokens = start_node(network, port, "a", "b")
    check_following(connect(start_rosgate, port), peer, tokens)


def test_rules_that_deny_the_changes_give_no_graph_that_would_go_stale(network, start_rosgate):
    port = start_guarded_router(network, "declare_liveliness_subscriber")
    _ = start_node(network, port, "a", "b")
    assert not topics(connect(start_rosgate, port))
