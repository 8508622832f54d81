"""Runs fuzz targets from their seeds, and prints one line for each."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from seeds import TARGETS
from support.client import REPO, environment

BUILD = REPO / "build/fuzz"
# A small input that takes this long or this much memory is a fault too.
CAPS = ["-max_len=8192", "-timeout=30", "-malloc_limit_mb=256", "-rss_limit_mb=2048"]
# An SQLite file is several pages, and a chunk may unpack to 256 MiB.
WIDER_CAPS = {"bags": ["-max_len=40000", "-malloc_limit_mb=1024"]}
SHORT_RUNS = {"pictures": 300}  # A scene takes far longer than a parse.


def run(name: str, seconds: int | None) -> bool:
    """Fuzzes for `seconds` and keeps what was found, or with None for a fixed, seeded count."""
    corpus = BUILD / ("corpus" if seconds else "short") / name
    if not seconds:
        shutil.rmtree(corpus, ignore_errors=True)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[name]()):
        (corpus / f"seed{number}").write_bytes(seed)
    short = ["-seed=1", f"-runs={SHORT_RUNS.get(name, 10000)}"]
    extent = [f"-max_total_time={seconds}"] if seconds else short
    flags = [
        *CAPS,
        *WIDER_CAPS.get(name, []),
        *extent,
        "-print_final_stats=1",
        f"-artifact_prefix={BUILD}/{name}-",
    ]
    started = time.monotonic()
    done = subprocess.run(
        [str(BUILD / f"fuzz_{name}"), *flags, str(corpus)],
        cwd=REPO,
        env=environment(),
        stderr=subprocess.PIPE,
    )
    log = done.stderr.decode(errors="replace")
    if done.returncode:
        report = re.sub(r"(?m)^(#\d+\t|\tNEW_FUNC).*\n", "", log)
        print(f"{name}: FAILED\n{report}", flush=True)
        return False
    runs = int(re.findall(r"number_of_executed_units: (\d+)", log)[-1])
    edges = re.findall(r"cov: (\d+)", log)[-1]
    print(f"{name}: {runs:,} inputs, {edges} edges, {time.monotonic() - started:.0f} s", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, help="for each target; without it, the short form")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    given = parser.parse_args()
    with ThreadPoolExecutor(given.jobs) as pool:
        passed = list(pool.map(lambda name: run(name, given.seconds), given.targets))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
