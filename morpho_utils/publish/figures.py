"""Name a run's figures, and write each as SVG beside the Vega-Lite file that it is drawn from."""

import json
import re
from collections.abc import Collection
from itertools import count
from pathlib import Path

from morpho_utils.cache import cached

_FILLER = {"a", "an", "and", "are", "as", "at", "by", "for", "in", "is", "its", "of", "on", "s"}
_FILLER |= {"that", "the", "their", "to", "with"}


def file_name(alt: str, taken: Collection[str]) -> str:
    """Name a figure after the first words of its alternative text, less any blanks.

    Examples
    --------
    >>> file_name("The share of {who} on each ../path.", taken=["share-each-path"])
    'share-each-path-2'
    """
    words = re.findall(r"[a-z0-9]{1,20}", re.sub(r"\{.*?\}", "", alt).lower())
    stem = "-".join([word for word in words if word not in _FILLER][:5]) or "figure"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _draw(spec: str) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])


def svg(spec: dict) -> str:
    """Draw a chart. Its marks carry no hidden labels, which would spell out each row and its ID."""
    unlabelled = spec | {"config": spec.get("config", {}) | {"aria": False}}
    return cached(_draw)(json.dumps(unlabelled, sort_keys=True))


def _rasterise(drawing: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(drawing)


def png(spec: dict) -> bytes:
    """Draw a chart's still image, for readers without JavaScript."""
    return cached(_rasterise)(svg(spec))


def paths(folder: Path, name: str) -> tuple[Path, Path]:
    """Give the places of a figure's Vega-Lite file and SVG in a run's folder."""
    return folder / "figures" / f"{name}.vl.json", folder / "figures" / f"{name}.svg"


def write_spec(folder: Path, name: str, spec: dict) -> None:
    """Write a figure's Vega-Lite file, which holds its data."""
    source, _ = paths(folder, name)
    source.parent.mkdir(exist_ok=True)
    source.write_text(json.dumps(spec), encoding="utf-8")


def write_svgs(folder: Path, names: Collection[str]) -> None:
    """Draw each of these figures from its Vega-Lite file."""
    for name in names:
        source, drawing = paths(folder, name)
        drawing.write_text(svg(json.loads(source.read_bytes())), encoding="utf-8")


def remove_earlier(folder: Path) -> None:
    """Remove the figures that the folder's `results.json` lists, and none that the user added."""
    if (folder / "results.json").exists():
        earlier = json.loads((folder / "results.json").read_bytes())
        for name in earlier["provenance"].get("figures", []):
            for path in paths(folder, Path(name).name):
                path.unlink(missing_ok=True)
