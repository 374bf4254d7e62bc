"""Stop on Ctrl-C without tearing a kernel's event loop apart, in whichever thread it runs."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

requested = threading.Event()
_deferring: set[int] = set()


def request(*_: object) -> None:
    """Handle a signal. Running kernels notice it, and their runs then clear up and stop."""
    requested.set()
    if not _deferring:
        raise KeyboardInterrupt


def check() -> None:
    """Stop here, if that was asked for."""
    if requested.is_set():
        raise KeyboardInterrupt


@contextmanager
def deferred() -> Iterator[None]:
    """Let a block that watches `requested` end by itself, and stop after it."""
    check()
    _deferring.add(threading.get_ident())
    try:
        yield
    finally:
        _deferring.discard(threading.get_ident())
        check()
