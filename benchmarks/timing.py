"""Time an analysis, and parts of it, within one process."""

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter

ROWS: list[dict] = []


@contextmanager
def part(name: str) -> Iterator[dict]:
    """Record the time of a block and the peak memory by its end. Yield a place for its quality.

    A measure of quality that is slow to compute can be a function, to be called off the clock.
    """
    quality: dict = {}
    start = perf_counter()
    yield quality
    seconds, peak = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak_mb = peak >> (20 if sys.platform == "darwin" else 10)
    ROWS.append(
        {"name": name, "seconds": round(seconds, 2), "peak_mb": peak_mb, "quality": quality}
    )
