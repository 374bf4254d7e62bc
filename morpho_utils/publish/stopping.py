"""Stop on Ctrl-C without tearing a kernel's event loop apart, in whichever thread it runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import Popen

requested = threading.Event()
_kernels: dict[int, list[Popen]] = {}  # by the thread that waits for them


def request(*_: object) -> None:
    """Handle a signal. Running kernels are ended, and their runs then clear up and stop."""
    requested.set()
    if not _kernels:
        raise KeyboardInterrupt
    for processes in list(_kernels.values()):
        for process in processes:
            process.kill()


def check() -> None:
    """Stop here, if that was asked for."""
    if requested.is_set():
        raise KeyboardInterrupt


@contextmanager
def deferred() -> Iterator[Callable[[Popen], None]]:
    """Put off stopping until the block ends. It is given a way to name the process to end."""
    check()
    processes: list[Popen] = []

    def watch(process: Popen) -> None:
        processes.append(process)
        if requested.is_set():
            process.kill()

    _kernels[threading.get_ident()] = processes
    try:
        yield watch
    finally:
        del _kernels[threading.get_ident()]
        check()
