"""The file format of saved maps: arrays and one JSON document in an `.npz`, with no pickle."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.errors import MorphoError
from morpho_utils.saved_map import schema, version_1

FORMAT, VERSION = "morpho-map", 2
MAX_BYTES = 4 * 2**30
_TAGS = {kind: tag for tag, (kind, _) in schema.PARTS.items()}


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
    if tag := _TAGS.get(type(value)):
        state = schema.declared(vars(value), schema.PARTS[tag][1])
        return {"part": tag, "state": {name: _encode(one, arrays) for name, one in state.items()}}
    raise TypeError(f"A map cannot hold a {type(value).__name__}.")


def _decode(node: Any, arrays: Any) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if "part" in node:  # no code of the part runs on the way
        kind, declared = schema.PARTS[node["part"]]
        part: Any = object.__new__(kind)
        vars(part).update(_read_state(node["state"], declared, arrays))
        return part
    ((kind, content),) = node.items()
    if kind == "array":
        return arrays[content]
    content = _decode(content, arrays)
    makers = {"tuple": tuple, "dict": dict, "table": pd.DataFrame}
    return np.array(content, dtype=object) if kind == "objects" else makers[kind](content)


def _read_state(nodes: dict[str, Any], declared: schema.State, arrays: Any) -> dict[str, Any]:
    return schema.declared({name: _decode(node, arrays) for name, node in nodes.items()}, declared)


def write(path: Path, parts: dict[str, Any]) -> None:
    """Save the parts that `schema.MAP` declares."""
    arrays: dict[str, Any] = {}
    schema.declared(parts["about"], schema.ABOUT)
    nodes = {name: _encode(one, arrays) for name, one in schema.declared(parts, schema.MAP).items()}
    document = {"format": FORMAT, "version": VERSION, "map": nodes}
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), dtype=np.uint8)
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read(path: Path) -> dict[str, Any]:
    """Load the parts that this or any earlier version of `write` saved."""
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
            if document["version"] == 1:
                document = version_1.migrate(document)
            parts = _read_state(document["map"], schema.MAP, arrays)
            return parts | {"about": schema.declared(parts["about"], schema.ABOUT)}
    except MorphoError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise MorphoError(
            f"{path.name} is truncated, damaged or not a saved map. Copy map.npz again from the "
            "folder of the run that made it."
        ) from None
    except (KeyError, ValueError, TypeError, AttributeError):
        raise MorphoError(
            f"{path.name} is not a Morpho map. Use the map.npz in the folder of a run."
        ) from None
