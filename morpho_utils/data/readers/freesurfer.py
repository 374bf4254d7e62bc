"""Read a FreeSurfer or FastSurfer subjects folder, without FreeSurfer."""

import hashlib
import re
from functools import cache
from pathlib import Path

import pandas as pd

from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.manifest import Atlas
from morpho_utils.data.names import standard_name
from morpho_utils.errors import MorphoError

MAX_SCANS = 100_000
MAX_STATS_BYTES = 1_000_000
PARCELLATIONS = {
    "Desikan": ("aparc",),
    "DKT": ("aparc.DKTatlas", "aparc.DKTatlas40", "aparc.DKTatlas.mapped"),
}
CORTICAL_COLUMNS = {"ThickAvg": "thickness", "GrayVol": "volume", "SurfArea": "area"}
# Before version 7, stats files name only the revision of the program that wrote them.
REVISIONS = {"1.72": "5", "1.79": "6"}
VERSION = re.compile(r"# cvs_version (?:\$Id: \S+ (?P<revision>[\d.]+)|\D*(?P<release>\d\.\d))")
SIGNS_OF_A_RUN = ("stats/*.stats", "mri/orig", "scripts/recon-all.log")
TEMPLATES = ("fsaverage", "lh.EC_average", "rh.EC_average")

_standard_name = cache(standard_name)


def subject_folders(root: Path) -> list[Path]:
    """The folders that `recon-all` made or began in `root`, or `root` if it is one itself."""

    def is_subject(folder: Path) -> bool:
        return any(any(folder.glob(sign)) for sign in SIGNS_OF_A_RUN)

    if (root / "stats" / "aseg.stats").is_file():
        return [root]
    children = sorted(child for child in root.iterdir() if not child.name.startswith(TEMPLATES))
    if len(children) > MAX_SCANS:
        raise MorphoError(
            f"{root.name} has {len(children):,} entries, and the limit is {MAX_SCANS:,}. "
            "Make tables with aparcstats2table and asegstats2table instead."
        )
    return [child for child in children if is_subject(child)]


def read_subjects(folders: list[Path], atlas: Atlas | None, ledger: Ledger) -> pd.DataFrame:
    """One row per scan, with regional thickness, volume and area, and all of `aseg.stats`."""
    listings = [{path.name for path in folder.glob("stats/*.stats")} for folder in folders]
    coverage = {name: sum(bool(_stem(name, files)) for files in listings) for name in PARCELLATIONS}
    if not any(coverage.values()):
        raise MorphoError(
            f"No subject folder ({some([folder.name for folder in folders], 3)}) has both "
            "stats/lh.aparc.stats and stats/rh.aparc.stats, or their DKT versions. Let recon-all "
            "finish. FastSurfer's --seg_only measures no thickness: run its surface pipeline."
        )
    chosen = atlas if atlas and coverage[atlas] else max(coverage, key=lambda name: coverage[name])
    volumes = ["aseg.stats"] if any("aseg.stats" in files for files in listings) else []

    digest = hashlib.sha256()
    scans = []
    for folder, files in zip(folders, listings, strict=True):
        stem = _stem(chosen, files) or PARCELLATIONS[chosen][0]
        scan: dict[str, object] = {"_source": folder.name, "_row": None, "scan": folder.name}
        for name in (f"lh.{stem}.stats", f"rh.{stem}.stats", *volumes):
            try:
                with (folder / "stats" / name).open("rb") as file:
                    content = file.read(MAX_STATS_BYTES)
                scan |= _read_stats(name, content.decode(errors="replace"))
                digest.update(folder.name.encode() + content)
            except (OSError, ValueError, LookupError):
                scan["_fault"] = f"{name} is {'damaged' if name in files else 'missing'}"
                break
        scans.append(scan)
    ledger.hashes["stats files"] = digest.hexdigest()
    ledger.notes.append(f"{len(folders):,} FreeSurfer folders, read with the {chosen} atlas.")

    rows = pd.DataFrame(scans)
    if "_fault" in rows:
        faults = rows.pop("_fault")
        if faults.notna().all():
            raise MorphoError(f"No subject is finished: in {folders[0].name}, {faults[0]}.")
        ledger.notes.append(f"Unfinished, so skipped: {some(rows['scan'][faults.notna()])}.")
        for fault in faults.dropna().unique():
            rows = ledger.drop(rows, faults[rows.index] == fault, f"unfinished: {fault}")
    return one_stream(rows, ledger)


def one_stream(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Count each scan once. `<scan>.long.<base>` replaces `<scan>`, and `<base>` is no scan."""
    runs = rows["scan"].str.extract(r"^(?P<scan>.+?)\.long\.(?P<base>.+)$")
    long = runs["scan"].notna()
    scan = runs["scan"].fillna(rows["scan"])
    rows = rows.copy().assign(stream=long.map({True: "longitudinal", False: "cross-sectional"}))
    # The longitudinal stream fixes no holes, so only the cross-sectional run can count them.
    for name in rows.columns.intersection(["surface_holes", "lhSurfaceHoles", "rhSurfaceHoles"]):
        rows[name] = rows[name].mask(long).groupby(scan).transform("first")
    replaced = ~long & scan.isin(runs["scan"])
    rows = ledger.drop(rows, replaced, "replaced by its longitudinal run")
    rows = ledger.drop(rows, rows["scan"].isin(runs["base"]), "a longitudinal template, not a scan")
    return rows.assign(scan=scan)


def _stem(atlas: str, files: set[str]) -> str | None:
    both = (s for s in PARCELLATIONS[atlas] if {f"lh.{s}.stats", f"rh.{s}.stats"} <= files)
    return next(both, None)


def _read_stats(name: str, text: str) -> dict[str, object]:
    """Read one stats file, raising ValueError or LookupError if it is cut short."""
    comments, _, body = text.partition("# ColHeaders")
    header, *rows = (line.split() for line in body.splitlines() if line.strip())
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    values: dict[str, object] = {}
    if name == "aseg.stats":
        promised = re.search(r"# NRows (\d+)", comments)
        if promised and int(promised[1]) != len(rows):
            raise ValueError(name)
        for structure, volume in zip(columns["StructName"], columns["Volume_mm3"], strict=True):
            values[_standard_name(structure)] = float(volume)
        # Count from the end: FreeSurfer 6 leaves a comma out of one of these lines.
        for measure, value in re.findall(r"# Measure [^,]*, ([\w-]+).*, (\S+), \S+", comments):
            if "-to-" not in measure:
                values[_standard_name(measure)] = float(value)
        return values
    if "insula" not in columns["StructName"]:  # the last row
        raise ValueError(name)
    for column, measure in CORTICAL_COLUMNS.items():
        for region, value in zip(columns["StructName"], columns[column], strict=True):
            values[f"{name[:2]}_{region}_{measure}"] = float(value)
    if ".mapped." in name:
        values["version"] = "FastSurfer"
    elif found := VERSION.search(comments):
        release = found["release"] or REVISIONS.get(found["revision"], "before 7")
        values["version"] = f"FreeSurfer {release}"
    return values
