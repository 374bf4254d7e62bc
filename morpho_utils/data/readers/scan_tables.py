"""Tables with a row per scan: from `aparcstats2table`, `asegstats2table` and NOMIS."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from morpho_utils.data.ledger import Ledger
from morpho_utils.data.manifest import Atlas, Description, Table
from morpho_utils.data.names import plain, standard_name
from morpho_utils.data.readers import cells
from morpho_utils.data.readers.freesurfer import PARCELLATIONS, one_stream
from morpho_utils.data.readers.sheets import CORNER, naming, read_sheet
from morpho_utils.data.readers.tables import read_table
from morpho_utils.data.regions import DESIKAN

Z_SCORES, RAW_SCORES = "normative_z_scores", "raw_scores"
NOMIS_FILE = re.compile(r"(?P<side>[lr]h)\.(?P<atlas>.+)\.\w+", re.I)
NOMIS_MEASURES = {"thickavg": "thickness", "grayvol": "volume", "surfarea": "area"}
ATLASES = {plain(stem): atlas for atlas, stems in PARCELLATIONS.items() for stem in stems}
# Ratios, and a whole-brain volume that each hemisphere's file repeats.
REDUNDANT = ["*to?eTIV", "Brain*Seg*Vol*Not*Vent*"]


@dataclass
class ScanTable:
    """A sheet whose headers are in FreeSurfer's long form, with the scan's name under `scan`.

    `atlas` is "Desikan", "DKT", "aseg" for volumes, another atlas's name, or None if unusable.
    """

    source: str
    sheet: pd.DataFrame
    atlas: str | None
    features: str = "*"


def as_scan_table(source: str, sheet: pd.DataFrame) -> ScanTable | None:
    """Recognise FreeSurfer's tables by their first cell, and NOMIS's by name and columns."""
    sheet = sheet.drop(columns="Unnamed: 1", errors="ignore")
    corners = [found for found in map(CORNER.fullmatch, sheet) if found]
    if corners and not any(standard_name(header) == "subject" for header in sheet):
        corner, first = corners[0], corners[0].string
        for other in (sheet[found.string] for found in corners[1:]):  # tables pasted side by side
            with naming(source):
                problem = f"is not the scan under {first!r}. Line the rows up."
                cells.refuse(other, other != sheet[first], problem)
        if sheet[first].str.contains(r"insula|Hippocampus").any():  # made with --transpose
            sheet = sheet.set_index(first).T.rename_axis(first).reset_index()
            sheet.index += 2
        sheet = sheet.rename(columns={first: "scan"})
        if not corner["side"]:
            return ScanTable(source, sheet, "aseg" if plain(first) == "measurevolume" else None)
        side, measure = corner["side"].lower(), corner["measure"].lower()
        bare = (*DESIKAN, "MeanThickness", "WhiteSurfArea")  # as --parcid-only writes them
        sheet = sheet.rename(columns={region: f"{side}_{region}_{measure}" for region in bare})
        return ScanTable(source, sheet, ATLASES.get(plain(corner["atlas"]), corner["atlas"]))
    named = NOMIS_FILE.fullmatch(source)
    if named and any(header.lower().endswith(tuple(NOMIS_MEASURES)) for header in sheet):
        names = {
            f"{region}_{suffix}": f"{named['side'].lower()}_{region}_{measure}"
            for region in DESIKAN
            for suffix, measure in NOMIS_MEASURES.items()
        }
        sheet = sheet.rename(columns=str.lower).rename(columns=names | {"id": "scan"})
        return ScanTable(source, sheet, ATLASES.get(plain(named["atlas"])), "?h_*")
    if source == f"{RAW_SCORES}/aseg.csv":
        return ScanTable(source, sheet.rename(columns={"id": "scan"}), "aseg")
    return None


def read_scan_tables(
    tables: list[ScanTable], atlas: Atlas | None, ledger: Ledger
) -> list[pd.DataFrame]:
    """Read the tables of one atlas, Desikan's unless asked otherwise, and the volumes."""
    present = {table.atlas for table in tables}
    preferred = (atlas, *PARCELLATIONS, *sorted(name for name in present - {"aseg"} if name))
    chosen = next((name for name in preferred if name and name in present), "aseg")
    parts: list[pd.DataFrame] = []
    for table in tables:
        if table.atlas not in (chosen, "aseg"):
            ledger.notes.append(f"{table.source}: not used, as it is of another atlas or measure.")
            continue
        with naming(table.source):
            spec = Table(file=table.source, features=[table.features], ignore=REDUNDANT)
            rows = read_table(table.sheet, table.source, spec, ledger, Description())
        rows["scan"] = (
            rows["scan"].str.replace(r"/+$", "", regex=True).str.replace(r".*/", "", regex=True)
        )
        parts.append(one_stream(rows, ledger).drop(columns="stream" if parts else []))
    return parts


def nomis_scores(root: Path) -> Path | None:
    """The folder of a NOMIS run to read: the z-scores, or failing those the raw scores."""
    folders = (
        [root] if root.name in (Z_SCORES, RAW_SCORES) else [root / Z_SCORES, root / RAW_SCORES]
    )
    return next((folder for folder in folders if folder.is_dir()), None)


def read_nomis_inputs(scores: Path, own_sheet: bool, ledger: Ledger) -> list[pd.DataFrame]:
    """Read the record that NOMIS keeps of its inputs. It can stand in for a visit sheet."""
    path = scores.parent / RAW_SCORES / "csv.csv"
    if not path.is_file():
        ledger.notes.append("Without raw_scores/csv.csv, it is unknown whether NOMIS removed age.")
        return []
    with naming(path.name):
        sheet = read_sheet(path, ledger).rename(columns=standard_name)
        ledger.record(path.name, path)
        if scores.name == Z_SCORES and "age" in sheet:
            ledger.notes.append(
                "NOMIS was given age, so these z-scores have no ageing axis. To follow "
                "Lamontagne-Caron et al., run it again with sex but without age."
            )
        logged = sheet.pop("surface_holes") if "surface_holes" in sheet else None
        wanted = ["eTIV"] if scores.name == RAW_SCORES and "eTIV" in sheet else []
        spec = Table(file=path.name, features=wanted)
        rows = read_table(sheet, path.name, spec, ledger, Description())
        if logged is not None:
            rows["surface_holes"] = rows["_row"].map(np.exp(cells.numbers(logged)).round())
    if own_sheet:
        rows = rows.drop(columns=["age", "sex"], errors="ignore")
        return [one_stream(rows.rename(columns={"subject": "scan"}), ledger).drop(columns="stream")]
    return [rows]
