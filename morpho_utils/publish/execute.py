"""Execute a notebook with papermill, and put its results in place only once all went well."""

import base64
import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from morpho_utils import cache
from morpho_utils.errors import MorphoError
from morpho_utils.publish import pages, renderings
from morpho_utils.publish.parameters import check_parameters

Progress = Callable[[str], None]


class _ThisPython(AsyncKernelManager):
    """Start the kernel in this environment, whichever kernels the user has registered."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        if sys.platform != "win32":  # a TCP port would show outputs to every user of the machine
            self._sockets = tempfile.TemporaryDirectory()
            self.transport, self.ip = "ipc", str(Path(self._sockets.name, "kernel"))


class _Watcher:
    """Report each section and message as it comes, and draw still images meanwhile."""

    def __init__(self, progress: Progress, painter: ThreadPoolExecutor) -> None:
        self.progress, self.painter = progress, painter
        self.started, self.section = time.monotonic(), "the opening"
        self.images: dict[tuple[int, int], Future[bytes]] = {}

    def write(self, text: str) -> None:
        for line in filter(str.strip, text.splitlines()):
            self.progress(f"{time.monotonic() - self.started:4.0f} s  {line}")

    def flush(self) -> None:
        pass

    def before(self, cell: Any, cell_index: int) -> None:
        if "report" in cell.metadata:
            self.section = cell.metadata["report"]
            self.write(self.section)

    def after(self, cell: Any, cell_index: int, execute_reply: Any) -> None:
        for number, output in enumerate(cell.outputs):
            if spec := output.get("data", {}).get(pages.MIME):
                spec = json.loads(json.dumps(spec))
                self.images[cell_index, number] = self.painter.submit(pages.png, spec)


def execute(
    notebook: Any, parameters: Mapping[str, Any], environment: Mapping[str, str], progress: Progress
) -> Any:
    """Run a notebook in a fresh kernel, and return it with its outputs and still images."""
    with ThreadPoolExecutor(1) as painter:
        watcher = _Watcher(progress, painter)

        class Kernel(_ThisPython):
            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                # Waiting threads must sleep, or runs that share a machine starve each other.
                quiet = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
                await super().start_kernel(
                    **options, env=quiet | dict(os.environ) | {**environment}
                )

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
                kernel_manager_class=Kernel,
                extra_arguments=["--IPKernelApp.log_level=ERROR"],
                on_cell_start=watcher.before,
                on_cell_executed=watcher.after,
            )
        except papermill.PapermillExecutionError as error:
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
        for (cell, number), image in watcher.images.items():
            data = executed.cells[cell].outputs[number].data
            data["image/png"] = base64.b64encode(image.result()).decode()
    executed.metadata.pop("papermill", None)
    for number, cell in enumerate(executed.cells):
        cell.id = f"cell-{number}"
        for key in ("papermill", "execution"):
            cell.metadata.pop(key, None)
    return executed


def _keep_shareable(notebook: Any, parameters: Mapping[str, Any]) -> None:
    """Apply the allow-list: drop each output that `Run` did not mark, and the paths."""
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if pages.facts(output).get("share")]
        if "injected-parameters" in renderings.tags(cell):
            cell.source = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())


def read_results(folder: Path) -> dict[str, Any]:
    """Read a run's `results.json`."""
    return dict(json.loads((folder / "results.json").read_text(encoding="utf-8")))


def _earlier_files(out: Path, name: str) -> list[Path]:
    """List what an earlier run of this notebook left in `out`, and refuse any other content."""
    if not out.exists() or out.is_dir() and not any(out.iterdir()):
        return []
    try:
        provenance = read_results(out)["provenance"]
        notebook, files = provenance["notebook"], [out / file for file in provenance["files"]]
    except (OSError, ValueError, KeyError, TypeError):
        raise MorphoError(
            f"{out} exists and is not the folder of an earlier run. Give --out a new or empty one."
        ) from None
    if notebook != name:
        raise MorphoError(f"{out} holds the results of {notebook}. Give --out another folder.")
    return [file for file in files if file.resolve().is_relative_to(out.resolve())]


def _put_in_place(staging: Path, out: Path, earlier: list[Path], private: bool) -> None:
    """Replace an earlier run's files, and leave whatever else the user keeps there."""
    out.mkdir(exist_ok=True)
    if private:
        out.chmod(0o700)
    new = sorted((p for p in staging.rglob("*") if p.is_file()), key=lambda p: p.suffix == ".json")
    for path in new:
        target = out / path.relative_to(staging)
        target.parent.mkdir(0o700 if private else 0o777, exist_ok=True)
        path.replace(target)
    for path in set(earlier) - {out / path.relative_to(staging) for path in new}:
        path.unlink(missing_ok=True)


def run_notebook(
    name: str,
    parameters: Mapping[str, Any],
    out: Path,
    *,
    lesson: bool = False,
    shareable: bool = False,
    progress: Progress = print,
) -> dict[str, Any]:
    """Run a notebook into the folder `out`, and return the content of its `results.json`.

    Parameters
    ----------
    lesson : bool
        Also run the cells that only teach.
    shareable : bool
        Keep aggregates only.
    """
    parameters = check_parameters(name, parameters)
    earlier = _earlier_files(out, name)
    notebook = renderings.lesson(name) if lesson else renderings.analysis(name)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=f".{out.name}-", dir=out.parent))
    try:
        environment = {"MORPHO_OUT": str(staging), "MORPHO_SHAREABLE": str(int(shareable))}
        executed = execute(notebook, parameters, environment, progress)
        summary = read_results(staging)
        provenance = summary["provenance"]
        if shareable:
            _keep_shareable(executed, provenance["parameters"])
        (staging / "notebook.ipynb").write_text(nbformat.v4.writes(executed), encoding="utf-8")
        page = pages.report(executed, renderings.title(executed), summary)
        (staging / "report.html").write_text(page, encoding="utf-8")
        written = sorted(path for path in staging.rglob("*") if path.is_file())
        provenance["files"] = [path.relative_to(staging).as_posix() for path in written]
        (staging / "results.json").write_text(json.dumps(summary, indent=2), encoding="utf-8")
        for path in written if provenance["private"] else []:
            path.chmod(0o600)
        _put_in_place(staging, out, [path.resolve() for path in earlier], provenance["private"])
    finally:
        shutil.rmtree(staging)
        cache.trim()
    return summary
