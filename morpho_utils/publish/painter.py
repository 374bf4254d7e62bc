"""Draw charts' still images into the cache from another process, while a notebook runs on.

A thread would not do: vl-convert holds Python's lock as it draws, and the kernel would wait.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from morpho_utils.publish import pages


@contextmanager
def painter() -> Iterator[Callable[[dict], object]]:
    """Yield a function that queues a chart, and on leaving wait until all are drawn.

    Whatever that process fails at, `pages.png` meets again and reports.
    """
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    )

    def send(line: str) -> None:
        assert process.stdin is not None
        process.stdin.write(f"{line}\n".encode())
        process.stdin.flush()

    try:
        with ThreadPoolExecutor(1) as courier:  # a full pipe must not hold up the notebook either
            yield lambda spec: courier.submit(send, json.dumps(spec))
    finally:
        process.communicate()


if __name__ == "__main__":
    pages.scripts()
    for line in sys.stdin:
        pages.png(json.loads(line))
