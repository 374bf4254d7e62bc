"""The code behind the Morpho book. Importing it loads no scientific library."""

import warnings
from importlib import import_module
from typing import Any

from morpho_utils.errors import MorphoError

# pooch and umap import tqdm, which in a notebook asks for widgets that we never draw.
warnings.filterwarnings("ignore", message="IProgress not found")

_HOMES = {
    "Cohort": "data.cohort",
    "load_cohort": "data.load",
    "load_map": "saved_map",
}
__all__ = ["MorphoError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
