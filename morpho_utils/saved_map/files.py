"""The file format of saved maps: arrays and one JSON document in an `.npz`, with no pickle."""

import json
import zipfile
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from morpho_utils.errors import MorphoError

FORMAT, VERSION = "morpho-map", 1
MAX_BYTES = 4 * 2**30
_METHODS = "morpho_utils.methods."

T = TypeVar("T")


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype == object:
            return {"objects": _encode(value.tolist(), arrays)}
        name = f"array_{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, pd.DataFrame):
        return {"table": _encode({name: value[name].to_numpy() for name in value}, arrays)}
    if isinstance(value, BaseEstimator) and type(value).__module__.startswith(_METHODS):
        name = f"{type(value).__module__.removeprefix(_METHODS)}.{type(value).__name__}"
        return {"estimator": [name, _encode(vars(value), arrays)]}
    raise TypeError(f"A map cannot hold a {type(value).__name__}.")


def _decode(node: Any, arrays: Any) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return arrays[content]
    content = _decode(content, arrays)
    if kind == "estimator":
        # Only our own estimators are rebuilt, and none of their code runs on the way.
        module, name = content[0].split(".")
        cls = getattr(import_module(_METHODS + module), name)
        if not (issubclass(cls, BaseEstimator) and cls.__module__.startswith(_METHODS)):
            raise TypeError(name)
        estimator = object.__new__(cls)
        vars(estimator).update(content[1])
        return estimator
    makers = {"tuple": tuple, "dict": dict, "table": pd.DataFrame}
    return np.array(content, dtype=object) if kind == "objects" else makers[kind](content)


def write(path: Path, parts: dict[str, Any]) -> None:
    """Save named parts: numbers, text, arrays, tables, our estimators and containers of these."""
    arrays: dict[str, Any] = {}
    document = {"format": FORMAT, "version": VERSION, "parts": _encode(parts, arrays)}
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), dtype=np.uint8)
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path, make: Callable[..., T]) -> T:
    """Load what `write` saved, and pass the parts to `make` by name."""
    if not path.is_file():
        raise MorphoError(f"There is no file {path}. A saved map is the map.npz in a run's folder.")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            assert arrays.zip is not None
            if sum(member.file_size for member in arrays.zip.infolist()) > MAX_BYTES:
                raise MorphoError(f"{path.name} unpacks to over 4 GB, the limit for a saved map.")
            document = json.loads(arrays["document"].tobytes())
            if document["format"] != FORMAT:
                raise KeyError("format")
            if document["version"] > VERSION:
                raise MorphoError(
                    f"{path.name} has format version {document['version']}, from a newer Morpho; "
                    f"this one reads up to version {VERSION}. Upgrade Morpho to open it."
                )
            return make(**_decode(document["parts"], arrays))
    except MorphoError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise MorphoError(
            f"{path.name} is truncated, damaged or not a saved map. Copy map.npz again from the "
            "folder of the run that made it."
        ) from None
    except (KeyError, ValueError, TypeError, AttributeError, ImportError):
        raise MorphoError(
            f"{path.name} is not a Morpho map. Use the map.npz in the folder of a run."
        ) from None
