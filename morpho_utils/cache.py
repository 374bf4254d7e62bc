"""Remember slow steps by their content: data, parameters, our code and the libraries' versions."""

import hashlib
import logging
import os
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache, lru_cache, wraps
from importlib.metadata import version
from inspect import isfunction, ismethod
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import platformdirs

from morpho_utils.paths import PACKAGE

LIMIT = "2G"
LIBRARIES = (
    *("altair", "numba", "numpy", "opentsne", "pandas", "scikit-learn", "scipy"),
    *("statsmodels", "umap-learn", "vl-convert-python"),
)

P = ParamSpec("P")
T = TypeVar("T")


def home() -> Path:
    """Say where the cache is."""
    return Path(os.environ.get("MORPHO_CACHE") or platformdirs.user_cache_dir("morpho"))


def folder() -> Path:
    """Make the cache's folder, for its owner alone: it may hold restricted data."""
    steps = home() / "steps"
    steps.mkdir(mode=0o700, parents=True, exist_ok=True)
    steps.chmod(0o700)  # one that was copied, as a workshop kit's is, arrives open to all
    (steps / ".gitignore").write_text("*\n", encoding="utf-8")
    return steps


@cache
def versions() -> dict[str, str]:
    """List the versions of everything that a result can depend on."""
    python = ".".join(map(str, sys.version_info[:2]))
    return {"python": python} | {name: version(name) for name in ("morpho", *LIBRARIES)}


@cache
def code_digest() -> str:
    """Hash every file of the package."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*"), key=Path.as_posix):  # one order on every platform
        if path.is_file() and not {"__pycache__", "_source"} & set(path.relative_to(PACKAGE).parts):
            digest.update(path.read_bytes())
    return digest.hexdigest()


@lru_cache(maxsize=1)
def _trim_once_in(minute: float) -> None:
    trim()  # so that the limit also holds in JupyterLab and in scripts, where no run ends


def _call(function: Callable[..., T], args: tuple, kwargs: dict, key: str) -> T:
    _trim_once_in(time.time() // 60)
    return function(*args, **kwargs)


def _damaged(_: str) -> None:
    logging.getLogger("morpho").info("A remembered step was damaged, and is being done again.")


class _Unseen(Exception):
    """The user's own estimator, whose code may change while the key does not."""


def _is_pinned(kind: type) -> bool:
    """Say whether a class is ours or an installed library's, and so covered by the key."""
    if kind.__module__ == "__main__":  # in a kernel, its file is the launcher's
        return False
    file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or "/")
    return file.is_relative_to(PACKAGE) or bool({"site-packages", "dist-packages"} & {*file.parts})


def _content(value: Any) -> Any:
    """Reduce a value to what it holds. A table's pickle also shows how pandas laid it out."""
    import numpy as np

    pd = sys.modules.get("pandas")  # a process that only draws charts need not load it
    if pd and isinstance(value, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(value)
        rows = pd.util.hash_pandas_object(frame).to_numpy()
        return type(value).__name__, [(str(k), repr(t)) for k, t in frame.dtypes.items()], rows
    if isinstance(value, np.ndarray):
        if value.dtype != object:
            return np.ascontiguousarray(value)
        items = value.tolist()  # joblib would hash a column of labels one by one
        return ("text", repr(items)) if set(map(type, items)) == {str} else items
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    if isinstance(value, dict):
        return [(name, _content(item)) for name, item in value.items()]
    if ismethod(value):
        return value.__name__, _content(value.__self__)
    if (hasattr(value, "get_params") or is_dataclass(value)) and not isinstance(value, type):
        if not _is_pinned(type(value)):
            raise _Unseen
        return type(value), _content(dict(sorted(vars(value).items())))
    if getattr(value, "__module__", None) == "__main__":
        raise TypeError(f"{value!r} is defined in the notebook, so the cache cannot see its code.")
    if isfunction(value) and value.__module__.startswith("morpho_utils."):
        return value.__module__, value.__qualname__  # a decorated one cannot be pickled by name
    return value


def cached(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a function of the package or of a library, so that a repeated call is read from disk.

    A call that involves an estimator of your own is run afresh each time.

    Examples
    --------
    >>> cached(sorted)([2, 1])
    [1, 2]
    """

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        import joblib

        try:
            content = _content([function, args, kwargs])
        except _Unseen:
            return function(*args, **kwargs)
        key = joblib.hash((content, code_digest(), versions()), "sha1")
        remembered = joblib.Memory(folder(), verbose=0).cache(
            _call, ignore=["function", "args", "kwargs"]
        )
        remembered.warn = _damaged  # joblib's own warning prints the arguments, and so people's IDs
        return remembered(function, args, kwargs, key)

    return call


def _fit(estimator: Any, *data: Any, **options: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator).fit(*data, **options)


def fit(estimator: T, *data: Any, **options: Any) -> T:
    """Return a fitted copy of an estimator, from the cache where it was fitted before."""
    return cached(_fit)(estimator, *data, **options)


def trim() -> None:
    """Forget the steps used longest ago, until the cache is within its limit."""
    import joblib

    joblib.Memory(folder(), verbose=0).reduce_size(bytes_limit=LIMIT)


def clear() -> None:
    """Forget every step."""
    shutil.rmtree(folder())
