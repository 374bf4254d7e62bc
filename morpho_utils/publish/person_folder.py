"""Write the private folder of `morpho person`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from morpho_utils.cache import versions
from morpho_utils.errors import MorphoError
from morpho_utils.publish import folders, privacy

NAME = "morpho person"


def write_person(
    out: Path, page: str, tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]
) -> Path:
    """Write a page and its tables, and give the page's path. Only the same scan's is replaced."""
    files = ["report.html", "results.json", ".gitignore", *(f"tables/{t}.csv" for t in tables)]
    record = {"notebook": NAME, **provenance, "private": True, "shareable": False}
    record |= {"versions": versions(), "files": files}
    with folders.writing_to(out), folders.staging_in(out.resolve()) as staging:
        earlier = (folders.earlier_run(out, NAME) or {}).get("provenance", {})
        if earlier and earlier.get("inputs") != provenance["inputs"]:
            raise MorphoError(f"{out} holds the page of another scan. Give --out another folder.")
        staging.mkdir()
        (staging / "report.html").write_text(page, encoding="utf-8")
        for name, table in tables.items():
            privacy.write_csv(table, staging / "tables" / f"{name}.csv")
        summary = json.dumps({"results": {}, "provenance": record}, indent=2)
        (staging / "results.json").write_text(summary + "\n", encoding="utf-8")
        privacy.make_private(staging)
        folders.put_in_place(staging, out, earlier.get("files", []), private=True)
    return out / "report.html"
