"""Read a FreeSurfer or FastSurfer subjects folder, without FreeSurfer."""

import csv
import hashlib
import re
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
SYNTHSEG = "synthseg.vol.csv"
HEAD_SIZE = re.compile(r"# Measure EstimatedTotalIntraCranialVol,.*, (\S+), \S+")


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


def scan_name(folder: Path) -> str:
    """A run's name. BIDS derivatives may keep it as `sub-01/ses-02`, or the other way round."""
    if folder.name.startswith("ses-"):
        return f"{folder.parent.name}_{folder.name}"
    if folder.parent.name.startswith("ses-") and "_ses-" not in folder.name:
        return f"{folder.name}_{folder.parent.name}"
    return folder.name


def _fastsurfer_templates(folders: list[Path], listings: list[set[str]]) -> dict[str, list[str]]:
    """Each person's template and its visits: as FastSurfer lists them, or else by their names."""
    mapped = [
        f.name for f, files in zip(folders, listings, strict=True) if ".mapped." in str(files)
    ]
    templates = {}
    for folder, files in zip(folders, listings, strict=True):
        if (listed := folder / "base-tps.fastsurfer").is_file():
            templates[folder.name] = listed.read_text(errors="replace").split()
        elif not files:
            starts = tuple(folder.name + joint for joint in "_-.")
            if visits := [name for name in mapped if name.startswith(starts)]:
                templates[folder.name] = visits
    return templates


def read_subjects(folders: list[Path], atlas: Atlas | None, ledger: Ledger) -> pd.DataFrame:
    """One row per scan, with regional thickness, volume and area, and all of `aseg.stats`."""
    listings = [{path.name for path in folder.glob("stats/*")} for folder in folders]
    coverage = {name: sum(bool(_stem(name, files)) for files in listings) for name in PARCELLATIONS}
    if not any(coverage.values()):
        raise MorphoError(
            f"No subject folder ({some([folder.name for folder in folders], 3)}) has both "
            "stats/lh.aparc.stats and stats/rh.aparc.stats, or their DKT versions. Let recon-all "
            "finish. FastSurfer's --seg_only measures no thickness: run its surface pipeline."
        )
    chosen = atlas if atlas and coverage[atlas] else max(coverage, key=lambda name: coverage[name])
    segmented = any("aseg.stats" in files for files in listings)
    if not segmented:
        ledger.notes.append(f"There is no aseg.stats: volumes come from {SYNTHSEG}, if it exists.")

    digest = hashlib.sha256()
    scans = []
    for folder, files in zip(folders, listings, strict=True):
        stem = _stem(chosen, files) or PARCELLATIONS[chosen][0]
        scan: dict[str, object] = {"_source": folder.name, "_row": None, "scan": scan_name(folder)}
        volumes = ["aseg.stats"] if segmented else files & {SYNTHSEG}
        for name in (f"lh.{stem}.stats", f"rh.{stem}.stats", *volumes):
            try:
                with (folder / "stats" / name).open("rb") as file:
                    content = file.read(MAX_STATS_BYTES)
                values = _read_stats(name, content.decode(errors="replace"))
                scan = values | scan if name == SYNTHSEG else scan | values
                digest.update(folder.name.encode() + content)
            except (OSError, ValueError, LookupError):
                scan["_fault"] = f"{name} is {'damaged' if name in files else 'missing'}"
                break
        scans.append(scan)
    ledger.hashes["stats files"] = digest.hexdigest()
    ledger.notes.append(f"{len(folders):,} FreeSurfer folders, read with the {chosen} atlas.")

    templates = _fastsurfer_templates(folders, listings)
    rows = pd.DataFrame(scans)
    rows = ledger.drop(rows, rows["scan"].isin(templates), "a longitudinal template, not a scan")
    faults = rows.pop("_fault") if "_fault" in rows else pd.Series()
    if faults.notna().any():
        if faults.notna().all():
            raise MorphoError(f"No subject is finished: in {folders[0].name}, {faults.iloc[0]}.")
        ledger.notes.append(f"Unfinished, so skipped: {some(rows['scan'][faults.notna()])}.")
        for fault in faults.dropna().unique():
            rows = ledger.drop(rows, faults[rows.index] == fault, f"unfinished: {fault}")
    rows = one_stream(rows, ledger)
    followed = [visit for visits in templates.values() for visit in visits]
    return rows.assign(stream=rows["stream"].mask(rows["scan"].isin(followed), "longitudinal"))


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
    if name == SYNTHSEG:
        names, volumes = (row[1:] for row in csv.reader(text.strip().splitlines()))
        return {standard_name(n): float(v) for n, v in zip(names, volumes, strict=True)}
    comments, _, body = text.partition("# ColHeaders")
    header, *rows = (line.split() for line in body.splitlines() if line.strip())
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    values: dict[str, object] = {}
    if name == "aseg.stats":
        promised = re.search(r"# NRows (\d+)", comments)
        if promised and int(promised[1]) != len(rows):
            raise ValueError(name)
        for structure, volume in zip(columns["StructName"], columns["Volume_mm3"], strict=True):
            values[standard_name(structure)] = float(volume)
        # Count from the end: FreeSurfer 6 leaves a comma out of one of these lines.
        for measure, value in re.findall(r"# Measure [^,]*, ([\w-]+).*, (\S+), \S+", comments):
            if "-to-" not in measure:
                values[standard_name(measure)] = float(value)
        return values
    if "insula" not in columns["StructName"]:  # the last row
        raise ValueError(name)
    for column, measure in CORTICAL_COLUMNS.items():
        for region, value in zip(columns["StructName"], columns[column], strict=True):
            values[f"{name[:2]}_{region}_{measure}"] = float(value)
    if head := HEAD_SIZE.search(comments):
        values["eTIV"] = float(head[1])
    if ".mapped." in name:
        values["version"] = "FastSurfer"
    elif found := VERSION.search(comments):
        release = found["release"] or REVISIONS.get(found["revision"], "before 7")
        values["version"] = f"FreeSurfer {release}"
    return values
