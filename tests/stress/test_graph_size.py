"""Ten times the graph costs about ten times the CPU."""

from support.probe_values import STRING
from support.zenoh_peer import eventually

CALLS = [
    ("list_topics", {}),
    ("list_nodes", {}),
    ("list_services", {}),
    ("describe", {}),
    ("describe", {"name": "/n7/t3"}),
    ("describe", {"name": "/n7/node"}),
    ("get_topic_snapshot", {"topic": "/n7/t3x", "timeout": 0.3}),
    ("diagnose", {"duration": 0.5}),
    ("stop_robot", {}),
]


def costs(bot, start_client, nodes):
    """Seconds of CPU for a fresh process to connect, and then for each call."""
    for n in range(len(bot.nodes), nodes):
        node = bot.node(f"/n{n}/node", bare=True)
        for t in range(10):
            node.publisher(f"t{t}", STRING)
        node.subscriber(f"/n{n // 2}/t0", STRING)
        node.subscriber("unfed", STRING)
        node.service("go", "std_srvs/srv/Trigger", lambda _: {})
    client = start_client(*bot.flags)
    eventually(lambda: not client.call("list_actions").is_error)
    spent = [client.cpu_seconds()]
    for tool, arguments in CALLS:
        before = client.cpu_seconds()
        result = client.call(tool, **arguments)
        spent.append(client.cpu_seconds() - before)
        assert not result.is_error and len(result.text.encode()) <= 32000, result.text
    assert f"/n{nodes - 1}/t9" in client.call("list_topics", max_bytes=0).text
    client.close()
    return spent


def test_graph_size(make_robot, start_client, full, measured):
    bot, nodes = make_robot(), 50 if full else 15
    small, large = costs(bot, start_client, nodes), costs(bot, start_client, 10 * nodes)
    connecting, calls = large[0] / small[0], sum(large[1:]) / sum(small[1:])
    measured(
        f"{100 * nodes:,} topics cost {large[0] * 1000:.0f} ms to connect and "
        f"{sum(large[1:]) * 1000:.0f} ms in calls, {connecting:.1f} and {calls:.1f} times a tenth"
    )
    # Connecting is only shown. However a session asks, Zenoh files each token that it receives in
    # a tree of keys, and compares it with every sibling on its way down.
    assert calls < (15 if full else 40), list(zip(CALLS, small[1:], large[1:], strict=True))
