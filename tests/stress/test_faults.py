"""The link is cut, frozen and restored at any point of the traffic of every kind of call."""

import contextlib
import itertools
import random
import signal
import socket
import subprocess
import threading
import time

import pytest
from load import furnish, sent_twice, velocity
from support.base import ZERO
from support.client import BINARY, REPO
from support.proxy import Proxy
from support.zenoh_peer import eventually

LOOKUP = 5  # Seconds for each step of a tool that has no time-out.
TIMEOUT = 1


def calls(n, link):
    """Rows of a tool, its arguments, and the seconds that it may take."""
    wait = {"timeout": TIMEOUT}
    yield "get_topic_snapshot", {"topic": "/tame", "count": 3, **wait}, TIMEOUT
    yield "get_topic_snapshot", {"topic": "/silent", **wait}, TIMEOUT
    yield "wait_for_message", {"topic": "/scan", "condition": "len(ranges) > 1", **wait}, TIMEOUT
    yield "get_camera_image", {"topic": "/camera", **wait}, TIMEOUT
    yield "view_scene", wait, TIMEOUT
    yield "get_tf_tree", wait, TIMEOUT
    yield "lookup_transform", {"target_frame": "odom", "source_frame": "laser", **wait}, TIMEOUT
    yield "call_service", {"service": "/add", "args": {"a": n}, **wait}, TIMEOUT
    yield "call_service", {"service": "/never", **wait}, TIMEOUT
    yield "send_action_goal", {"action_name": "/count", "goal": {"order": n}, **wait}, TIMEOUT
    yield "get_action_status", {"action_name": "/count", **wait}, TIMEOUT
    yield "cancel_action_goal", {"action_name": "/count", "goal_id": "ab" * 16}, LOOKUP
    yield "publish_message", velocity(n), 2 * LOOKUP
    yield "publish_message", {"topic": "/words", "message": {"data": str(n)}}, 2 * LOOKUP
    yield "get_topic_stats", {"topics": ["/odom"], "duration": 0.2}, LOOKUP + 0.2
    yield "get_logs", {"duration": 0.2}, LOOKUP + 0.2
    yield "get_parameters", {"node": "/robot"}, LOOKUP
    for tool in ("describe", "list_topics", "list_nodes", "list_services", "list_actions"):
        yield tool, {}, LOOKUP
    if n % 5 == 1:  # These take several steps of that length, which makes a frozen round slow.
        yield "set_parameters", {"node": "/robot", "parameters": {"gain": 1.5}}, 4 * LOOKUP
        yield "diagnose", {"duration": 0.5}, 6 * LOOKUP + 0.5
    if n % 5 == 0:  # It ends the writes beside it, so most rounds go without.
        yield "stop_robot", {}, 2 * LOOKUP
    if "rosbridge" not in link:
        yield "zenoh_get", {"selector": "demo/**", "timeout_ms": 1000 * TIMEOUT}, TIMEOUT
        yield "zenoh_put", {"key": "demo/a", "value": "b"}, LOOKUP
        yield "zenoh_subscribe", {"key": "**", "duration_secs": 1, "max_samples": 3}, LOOKUP + 1
        yield "zenoh_info", {}, LOOKUP


class Tripwire(Proxy):
    """Brings a fault about just before it would pass on a chosen piece of traffic."""

    def __init__(self, target):
        self.pieces = itertools.count()
        self.trip = None
        self.tripping = threading.Lock()
        super().__init__(target)

    def arm(self, piece, fault):
        with self.tripping:
            self.pieces, self.trip = itertools.count(), (piece, fault)

    def restart(self):
        self.stop()
        self.start()

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while source.recv(1, socket.MSG_PEEK):
                with self.tripping:
                    piece = next(self.pieces)
                    if self.trip and piece == self.trip[0]:
                        self.trip[1]()
                data = source.recv(1 << 18)
                self._flowing.wait()
                sink.sendall(data)
        super()._pump(source, sink)


class Rounds:
    def __init__(self, bot, wire, client):
        self.bot, self.wire, self.client = bot, wire, client
        self.number = 0
        self.overruns = {}  # The worst for each tool.

    def all_calls(self):
        self.number += 1
        rows, begun = list(calls(self.number, self.bot.link)), []
        for index, (tool, arguments, _) in enumerate(rows):
            begun.append(time.monotonic())
            self.client.post(index, tool, arguments)
        for _ in rows:
            reply = self.client.next_reply()
            tool, _, seconds = rows[reply.number]
            assert "result" in reply.message, reply.message
            overrun = reply.time - begun[reply.number] - seconds
            self.overruns[tool] = max(overrun, self.overruns.get(tool, overrun))
            if overrun > 0.2:
                print(
                    f"round {self.number}: {tool} {overrun:.2f} s late: {reply.result.text[:300]}"
                )

    def recover(self):
        """The very next call works, and the robot comes to rest."""
        answer = self.client.call("call_service", service="/add", args={"a": -self.number})
        assert answer.get("values") == {"sum": -self.number}, f"round {self.number}: {answer.text}"
        eventually(lambda: self.bot.received("/cmd_vel")[-1:] in ([], [ZERO]))

    def run(self, count):
        wire, chance = self.wire, random.Random(1)
        wire.arm(-1, None)
        self.all_calls()
        pieces = next(wire.pieces)
        for index in range(count):
            fault, repair = [
                (wire.stop, wire.start),
                (wire.freeze, wire.thaw),
                (wire.restart, wire.start),
                (wire.freeze, wire.restart),
            ][index % 4]
            if chance.random() < 0.3:
                wire.restart()  # So that the fault can meet a connection being made.
            wire.arm(int(pieces * chance.random() ** 2), fault)
            self.all_calls()
            wire.arm(-1, None)
            repair()
            time.sleep(0.1)  # A call that sets out before the cut is seen is lost with it.
            self.recover()
        assert not sent_twice(self.bot)


@pytest.fixture
def rounds(make_robot, robots, start_client):
    def make(**options):
        bot = furnish(make_robot())
        wire = robots.enter_context(contextlib.closing(Tripwire(bot.front.port)))
        address = bot.url.replace(str(bot.port), str(wire.port))
        client = start_client(bot.flags[0], address, config={"velocity_hold": 0.2}, **options)
        return Rounds(bot, wire, client)

    return make


def test_faults(rounds, full, measured):
    test, count = rounds(), 100 if full else 4
    test.run(count)
    tool, overrun = max(test.overruns.items(), key=lambda item: item[1])
    usage = test.client.usage()
    measured(
        f"{count} faults; the latest call, {tool}, ended {overrun * 1000:.0f} ms after its "
        f"time-out; {usage.mib:.0f} MiB, {usage.threads} threads, {usage.descriptors} descriptors"
    )
    assert overrun < (0.2 if full else 10), test.overruns


@pytest.mark.links("rosbridge-2.7")
def test_no_data_races_in_faults(rounds, full):
    rounds(binary=REPO / "build/tsan" / BINARY.name).run(24 if full else 3)


def start_router(port):
    command = [BINARY, "sim", "--listen", f"tcp/127.0.0.1:{port}"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with process.stdout:
        return process, process.stdout.readline().decode().strip()


def test_faults_of_the_routers_own_process(start_client, full, measured):
    """The demo robot is a real Zenoh router, so it can be killed and stopped as a process."""
    goal = {"pose": {"header": {"frame_id": "map"}, "pose": {"position": {"x": 4.0}}}}
    rows = [
        ("get_topic_snapshot", {"topic": "/battery_pack", "count": 2}),
        ("get_camera_image", {"topic": "/camera/image_raw"}),
        ("lookup_transform", {"target_frame": "map", "source_frame": "laser"}),
        ("call_service", {"service": "/reset_odometry"}),
        ("send_action_goal", {"action_name": "/navigate_to_pose", "goal": goal}),
        ("view_scene", {}),
    ]
    router, endpoint = start_router(0)
    client, chance, worst = start_client("--zenoh", endpoint), random.Random(2), -TIMEOUT
    count = 100 if full else 3
    try:
        for index in range(count):
            begun = time.monotonic()
            for number, (tool, arguments) in enumerate(rows):
                client.post(number, tool, {**arguments, "timeout": TIMEOUT})
            time.sleep(0.3 * chance.random() ** 4)
            router.send_signal(signal.SIGSTOP if index % 3 else signal.SIGKILL)
            worst = max(worst, *(client.next_reply().time - begun - TIMEOUT for _ in rows))
            if index % 3 == 1:
                router.send_signal(signal.SIGCONT)
            else:
                router.kill()
                router.wait()
                router, _ = start_router(endpoint.rsplit(":", 1)[1])
            answer = client.call("call_service", service="/reset_odometry")
            assert answer["success"], f"round {index}: {answer.text}"
        client.call("stop_robot")
    finally:
        router.kill()
        router.wait()
    measured(f"{count} faults; the latest call ended {worst * 1000:.0f} ms after its time-out")
    assert worst < (0.2 if full else 10)
