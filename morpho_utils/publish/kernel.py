"""Execute a notebook with papermill, in a fresh kernel, reporting progress as it goes."""

import base64
import errno
import os
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import DeadKernelError

from morpho_utils.errors import MorphoError
from morpho_utils.publish import figures, pages, stopping
from morpho_utils.publish.execute import Progress


def _kernel_manager(environment: Mapping[str, str], sockets: Path, watch: Callable) -> type:
    """Make a manager that starts this environment's Python, whichever kernels are registered."""
    # Waiting threads must sleep, or runs that share a machine starve each other.
    # Apple's BLAS is beyond threadpoolctl's reach, and reads its limit only as it loads.
    threads = {"OMP_WAIT_POLICY": "passive", "VECLIB_MAXIMUM_THREADS": "1"}
    variables = {**threads, **os.environ, **environment}

    class Manager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
            if (
                sys.platform != "win32"
            ):  # a TCP port would show outputs to the machine's other users
                self.transport, self.ip = "ipc", str(sockets / "kernel")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env=variables)
            watch(self.provisioner.process)  # type: ignore[union-attr]

    return Manager


def _charts(cell: Any) -> list[Any]:
    return [one.data for one in cell.get("outputs", []) if pages.MIME in one.get("data", {})]


class _Watcher:
    """Report each section and message as it comes, and draw charts while the kernel is busy."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.started, self.section = time.monotonic(), "the opening"
        self.undrawn: list[Any] = []

    def write(self, text: str) -> None:
        for line in filter(str.strip, text.splitlines()):
            self.progress(f"{time.monotonic() - self.started:4.0f} s  {line}")

    def flush(self) -> None:
        pass

    def before(self, cell: Any, cell_index: int) -> None:
        if "report" in cell.metadata:
            self.section = cell.metadata["report"]
            self.write(self.section)

    def after(self, cell: Any, **_: Any) -> None:
        self.undrawn += _charts(cell)

    def meanwhile(self, cell: Any, **_: Any) -> None:
        if "from morpho_utils.publish import" in cell.source:
            pages.scripts()  # bundling them for the report takes as long as an analysis's imports
        self.draw()

    def draw(self) -> None:
        while self.undrawn:
            chart = self.undrawn.pop(0)
            chart["image/png"] = base64.b64encode(figures.png(chart[pages.MIME])).decode()


def execute(
    notebook: Any, parameters: Mapping[str, Any], environment: Mapping[str, str], progress: Progress
) -> Any:
    """Run a notebook in a fresh kernel, and return it with its outputs and still images."""
    # A socket's path may have about 100 characters, which a cluster's TMPDIR can use up alone.
    short = None if sys.platform == "win32" else "/tmp"
    with stopping.deferred() as watch, tempfile.TemporaryDirectory(dir=short) as sockets:
        watcher = _Watcher(progress)
        try:
            executed = papermill.execute_notebook(
                notebook,
                None,
                parameters=dict(parameters),
                kernel_name="python3",
                language="python",
                progress_bar=False,
                stdout_file=watcher,
                stderr_file=watcher,
                kernel_manager_class=_kernel_manager(environment, Path(sockets), watch),
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
                shutdown_kernel="immediate",
                on_cell_start=watcher.before,
                on_cell_complete=watcher.meanwhile,  # despite its name, once a cell has been sent
                on_cell_executed=watcher.after,
            )
        except papermill.PapermillExecutionError as error:
            if error.evalue.startswith(f"[Errno {errno.ENOSPC}]"):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)) from None
            known = error.ename in ("MorphoError", "DataUnavailable")
            line = next(line for line in [*error.source.splitlines(), "?"] if line.strip())
            raise MorphoError(
                f"{'' if known else error.ename + ': '}{error.evalue}\n"
                f"(Stopped at cell {error.cell_index + 1}, in “{watcher.section}”: {line})"
            ) from None
        except DeadKernelError as error:
            raise MorphoError(
                f"The kernel died in “{watcher.section}”. It may have run out of memory."
            ) from error
        finally:
            if not (loop := ensure_event_loop()).is_running():
                loop.close()  # Jupyter leaves one open in every thread that ran a kernel
    watcher.draw()
    executed.metadata.pop("papermill", None)
    for number, cell in enumerate(executed.cells):
        cell.id = f"cell-{number}"
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
    return executed
