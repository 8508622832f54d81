"""The real router or bridge is killed, stopped and restarted among every kind of call."""

import signal
import threading

import pytest
from faults import GRACE, Rounds
from load import Client
from support.client import run
from support.zenoh_peer import eventually

from .rig import START_TIME, listening

CARRIERS = {"rmw_zenoh": "router", "ros2dds": "bridge"}
BUSY_TIME = 1  # Seconds in which a round's calls make their traffic.


class Carrier:
    """The process that rosgate is connected to, with nothing in between."""

    def __init__(self, rig):
        self.rig = rig
        self.name = CARRIERS.get(rig.setup.link, "rosbridge")
        self.command = self.process.command
        self.timer = None

    @property
    def process(self):
        return self.rig.processes[self.name]

    def stop(self):
        assert self.process.popen.poll() is None, f"died by itself: {self.process.tail}"
        self.rig.processes.pop(self.name).close()

    def start(self):
        if self.name not in self.rig.processes:
            self.rig.spawn(self.name, *self.command)

    def freeze(self):
        self.process.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.popen.send_signal(signal.SIGCONT)

    def restart(self):
        self.stop()
        self.start()

    def arm(self, share, fault):
        self.timer = threading.Timer(BUSY_TIME * share**2, fault)
        self.timer.start()

    def disarm(self):
        self.timer.join()

    def wait_working(self):
        """Nodes need time to find a new process, so another rosgate tries until they have."""

        def answers(*words):
            return run(*self.rig.flags, "call", *words).returncode == 0

        eventually(lambda: self.rig.dead() or listening(self.rig.port), START_TIME)
        assert not self.rig.dead(), "\n".join(self.rig.dead())
        for node in "/robot", "/furnished":
            eventually(lambda n=node: answers("get_parameters", f"node={n}"), START_TIME)
        eventually(lambda: answers("get_action_status", "action_name=/count"), START_TIME)


@pytest.mark.links("rosbridge", "zenoh")
@pytest.mark.timeout(0)  # Each of its waits has a limit.
def test_faults(ros, request, tmp_path, record_property):
    if ros.setup.new_router:
        pytest.skip("this router is no process of its own")
    count, config = request.config.getoption("--faults"), tmp_path / "config.yaml"
    config.write_text("velocity_hold: 0.2")
    carrier = Carrier(ros)
    with ros.extra("furnished"), Client(*ros.flags, "--config", config) as client:
        rounds = Rounds(ros.setup.link, ros.log, client)
        carrier.wait_working()
        rounds.all_calls()
        try:
            rounds.run(carrier, count)
        finally:
            record_property("measured", f"{rounds.number - 1} faults; {rounds.summary()}")
            ros.bring_witness()
    assert max(rounds.overruns.values()) < (GRACE if count >= 100 else 10), rounds.overruns
