"""`diagnose robot="*"` on demo robots behind three routers in a chain. rosgate knows the first."""

from __future__ import annotations

import contextlib
import json

from support.client import BINARY

from .clients import Process, Stdio
from .costs import cpu_seconds
from .report import Run, duration, kilobytes, mebibytes, row, table

ROUTERS = 3


def start_routers(stack: contextlib.ExitStack, robots: int) -> list[str]:
    endpoints: list[str] = []
    for i in range(ROUTERS):
        first, end = robots * i // ROUTERS, robots * (i + 1) // ROUTERS
        flags = ["--listen", "tcp/127.0.0.1:0", "--domain", first, "--robots", end - first]
        link = ["--zenoh", endpoints[-1]] if endpoints else []
        sim = stack.enter_context(Process(BINARY, "sim", *flags, *link, quiet=True))
        endpoints.append(sim.line().decode().strip())
    return endpoints


def fleet(run: Run) -> None:
    columns = "Robots", "Call", "Time", "CPU", "Peak memory", "Reply", "With findings"
    table("A fleet's health check", *columns)
    config = run.folder / "fleet.yaml"
    for count in (10, 100):
        with contextlib.ExitStack() as stack:
            endpoint = start_routers(stack, count)[0]
            robots = {f"rover{i}": {"zenoh": endpoint, "domain": i} for i in range(count)}
            config.write_text(json.dumps({"robots": robots}))
            with Stdio(BINARY, "--config", config).greet() as waiter:
                for _ in range(20):  # The last robot's data shows that the routers have met.
                    odometry = waiter.call("wait_for_message", robot=[*robots][-1], topic="/odom")
                    if not odometry.failed and not odometry.json["timed_out"]:
                        break
            server = stack.enter_context(Stdio(BINARY, "--config", config)).greet()
            for which in ("first", "second"):
                before = cpu_seconds(server.child.pid)
                reply = server.call("diagnose", robot="*", max_bytes=0)
                cpu = cpu_seconds(server.child.pid) - before
                results = reply.json["robots"]
                assert len(results) == count
                ill = sum(bool(result["findings"]) for result in results)
                sizes = mebibytes(server.memory("VmHWM")), kilobytes(reply.size)
                row(count, which, duration(reply.seconds), duration(cpu), *sizes, ill)
