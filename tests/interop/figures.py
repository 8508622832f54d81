"""Words for what a test measured over its rounds."""

import statistics
from collections.abc import Sequence


def milliseconds(seconds: Sequence[float]) -> str:
    median, worst = statistics.median(seconds) * 1e3, max(seconds) * 1e3
    return f"{median:.0f} / {worst:.0f} ms (median / worst of {len(seconds)})"
