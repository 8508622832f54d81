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
from faults import GRACE, TIMEOUT, Rounds, calls, lateness
from load import furnish
from support.base import ZERO, Base, start_driving
from support.client import BINARY, REPO, watchdogs
from support.proxy import Proxy
from support.zenoh_peer import eventually


class Tripwire(Proxy):
    """Brings a fault about just before it would pass on a chosen piece of traffic."""

    def __init__(self, target):
        self.pieces = itertools.count()
        self.usual = 0  # The pieces of a run without faults.
        self.trip = None
        self.tripped = 0.0
        self.tripping = threading.Lock()
        super().__init__(target)

    def gauge(self):
        self.usual = next(self.pieces)

    def arm(self, share, fault):
        with self.tripping:
            self.pieces, self.trip = itertools.count(), (int(self.usual * share), fault)

    def disarm(self):
        with self.tripping:
            self.trip = None

    def restart(self):
        self.stop()
        self.start()

    def wait_working(self):
        time.sleep(0.1)  # A call that sets out before the cut is seen is lost with it.

    def _pump(self, source, sink, wire):
        with contextlib.suppress(OSError):
            while source.recv(1, socket.MSG_PEEK):
                with self.tripping:
                    piece = next(self.pieces)
                    if self.trip and piece == self.trip[0]:
                        self.tripped = time.monotonic()
                        self.trip[1]()
                data = source.recv(1 << 18)
                self._flowing.wait()
                sink.sendall(data)
        super()._pump(source, sink, wire)


@pytest.fixture
def connect(robots, start_client):
    def make(bot, **options):
        wire = robots.enter_context(contextlib.closing(Tripwire(bot.front.port)))
        address = bot.url.replace(str(bot.port), str(wire.port))
        return wire, start_client(bot.flags[0], address, config={"velocity_hold": 0.2}, **options)

    return make


@pytest.fixture
def run_rounds(make_robot, connect):
    def run(count, **options):
        bot = furnish(make_robot())
        wire, client = connect(bot, **options)
        rounds = Rounds(bot.link, bot, client)
        rounds.all_calls()
        wire.gauge()
        rounds.run(wire, count)
        return rounds

    return run


def test_faults(run_rounds, full, measured):
    count = 100 if full else 4
    rounds = run_rounds(count)
    measured(f"{count} faults; {rounds.summary()}")
    assert max(rounds.overruns.values()) < (GRACE if full else 10), rounds.overruns


@pytest.mark.links("rosbridge-2.7")
def test_no_data_races_in_faults(run_rounds, full):
    run_rounds(24 if full else 3, binary=REPO / "build/tsan" / BINARY.name)


@pytest.mark.links("rosbridge-2.7")
@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_no_data_races_in_faults_of_rosgate_itself(make_robot, start_client, end):
    base = Base(make_robot())
    tsan = REPO / "build/tsan" / BINARY.name
    client = start_client(*base.bot.flags, config={"max_round_trip": 5}, binary=tsan)
    client.call("send_action_goal", action_name="/go", wait_for_result=False)
    _, moving = start_driving(client, base)
    base.bot.stop()
    client.signal(end)
    base.bot.start()
    base.wait_command(ZERO, after=moving)
    base.bot.wait_event("goal_canceled")
    client.signal(signal.SIGCONT)


def test_faults_that_freeze_each_step_of_a_call_cost_one_wait(make_robot, connect, full, measured):
    """Each call is a new process's first, and so takes all the steps that it has."""
    if not full:
        pytest.skip("waits out every call's limit; make stress runs it")
    bot, worst = furnish(make_robot()), {}
    stop = [row for row in calls(0, bot.link) if row[0] == "stop_robot"]
    for tool, arguments, seconds in [*calls(1, bot.link), *stop]:
        gauged, client = connect(bot)
        client.call(tool, **arguments)
        gauged.gauge()
        client.close()
        steps = min(gauged.usual, 24)
        pairs, begun = [connect(bot) for _ in range(steps)], []
        for step, (wire, client) in enumerate(pairs):
            wire.usual = gauged.usual
            wire.arm(step / steps, wire.freeze)
            begun.append(time.monotonic())
            client.post(0, tool, arguments)
            time.sleep(0.05)  # The stand-in's own delays would count as the link's.
        for start, (wire, client) in zip(begun, pairs, strict=True):
            ended = client.next_reply().time
            overrun = lateness(seconds, start, wire.tripped, ended)
            worst[tool] = max(overrun, worst.get(tool, overrun))
        for wire, client in pairs:
            wire.disarm()
            wire.thaw()
            client.close()
    tool = max(worst, key=worst.get)
    measured(f"the latest call, {tool}, ended {worst[tool] * 1000:.0f} ms after its limit")
    # A second wait would add seconds. Two dozen processes that end at once add more than GRACE.
    assert worst[tool] < 1, worst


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
        client.close()  # Without its router, a watchdog would keep trying for a minute.
        eventually(lambda: not watchdogs(client.process.pid))
    finally:
        router.kill()
        router.wait()
    measured(f"{count} faults; the latest call ended {worst * 1000:.0f} ms after its time-out")
    assert worst < (GRACE if full else 10)
