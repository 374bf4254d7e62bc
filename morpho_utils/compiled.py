"""Have numba compile UMAP once per environment, and say why the first run waits."""

import hashlib
import logging
import subprocess
import sys
import warnings
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock
from threadpoolctl import ThreadpoolController

from morpho_utils.cache import versions


def _marker() -> Path:
    spec = find_spec("umap")
    installed = Path(str(spec and spec.origin))
    key = repr((installed, installed.stat().st_mtime_ns, versions())).encode()
    home = platformdirs.user_cache_path("morpho", ensure_exists=True)
    return home / f"compiled-{hashlib.sha256(key).hexdigest()[:16]}"


def is_compiled() -> bool:
    """Say whether this environment has been through `fit_umap` before."""
    return _marker().exists()


_thread_pools = cache(ThreadpoolController)  # finding them takes as long as a small fit


def _fit_umap(X: Any, **options: Any) -> Any:
    import umap

    # The number of BLAS threads changes the last digits of the start, and UMAP magnifies those.
    with warnings.catch_warnings(), _thread_pools().limit(limits=1, user_api="blas"):
        # We bring our own neighbours and never call UMAP.transform on these maps.
        warnings.filterwarnings("ignore", message=r"precomputed_knn\[2\]")
        return umap.UMAP(**options).fit_transform(X)


def _tiny_fits() -> None:
    import numpy as np

    from morpho_utils.methods.neighbors import find_neighbors

    for n_rows in (4200, 200):  # umap-learn has separate code for small tables
        X = np.random.default_rng(0).normal(size=(n_rows, 3)).astype(np.float32)
        _fit_umap(
            X,
            precomputed_knn=tuple(find_neighbors(X, n_neighbors=15)),
            init="pca",
            n_epochs=20,
            compatibility_layout=False,
            random_state=0,
        )


@cache
def compile_umap() -> None:
    """Run tiny fits if this environment needs it. Other processes wait, then reuse its work."""
    if is_compiled():
        return
    logging.getLogger("morpho").info(
        "First UMAP in this environment: numba is compiling it. This takes a minute or so, once."
    )
    with FileLock(_marker().with_suffix(".lock")):
        if not is_compiled():
            # umap compiles as it is imported, and reaches pynndescent last: have that ready.
            ahead = [sys.executable, "-P", "-c", "import pynndescent"]
            with subprocess.Popen(ahead, stderr=subprocess.DEVNULL):
                _tiny_fits()
            _marker().touch()


def fit_umap(X: Any, **options: Any) -> Any:
    """Return `umap.UMAP(**options).fit_transform(X)`, compiling first where needed."""
    compile_umap()
    return _fit_umap(X, **options)
