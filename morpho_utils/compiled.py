"""Have numba compile UMAP once per environment, and say why the first run waits."""

import hashlib
import logging
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

from morpho_utils.cache import folder, versions


def _marker() -> Path:
    spec = find_spec("umap")
    installed = Path(str(spec and spec.origin))
    key = repr((installed, installed.stat().st_mtime_ns, versions())).encode()
    return folder() / f"compiled-{hashlib.sha256(key).hexdigest()[:16]}"


def _tiny_fits() -> None:
    import numpy as np

    from morpho_utils.methods.umap_map import UMAPMap

    for n_rows in (4200, 200):  # umap-learn has separate code for small tables
        UMAPMap(n_epochs=20).fit(np.random.default_rng(0).normal(size=(n_rows, 3)))


@cache
def compile_umap() -> None:
    """Run tiny fits if this environment needs it. Other processes wait, then reuse its work."""
    if _marker().exists():
        return
    logging.getLogger("morpho").info(
        "Preparing UMAP. In a new environment numba is compiling it, which takes a minute or so."
    )
    with FileLock(_marker().with_suffix(".lock")):
        if not _marker().exists():
            # umap compiles as it is imported, and reaches pynndescent last: have that ready.
            ahead = [sys.executable, "-P", "-c", "import pynndescent"]
            with subprocess.Popen(ahead, stderr=subprocess.DEVNULL):
                _tiny_fits()
            _marker().touch()


def compile_everything() -> None:
    """Also compile what is otherwise left until it is first used, such as `UMAP.transform`."""
    compile_umap()

    import numpy as np
    import umap

    from morpho_utils.methods.clusters import SameSizeKMeans

    rows = np.random.default_rng(0).normal(size=(300, 10))
    SameSizeKMeans().fit(umap.UMAP(n_epochs=20).fit(rows).transform(rows + 1))
