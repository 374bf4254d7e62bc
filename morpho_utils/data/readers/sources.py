"""Find out what a file or folder holds, and send each piece to its reader."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.manifest import Description, Table
from morpho_utils.data.readers import adni
from morpho_utils.data.readers.adni_tables import Download
from morpho_utils.data.readers.assemble import assemble
from morpho_utils.data.readers.freesurfer import read_subjects, subject_folders
from morpho_utils.data.readers.join import UNMATCHED_PERSON, join
from morpho_utils.data.readers.scan_tables import (
    Z_SCORES,
    as_scan_table,
    nomis_scores,
    read_nomis_inputs,
    read_scan_tables,
)
from morpho_utils.data.readers.sheets import SUFFIXES, NoHeader, naming, read_sheet
from morpho_utils.data.readers.tables import read_table
from morpho_utils.errors import MorphoError

MAX_FILES = 500
# Hidden files, Excel's lock files and ADNI's dictionaries.
NOT_DATA = re.compile(r"^[.~]|_DICT|DATADIC", re.I)


def read_cohort(description: Description, base: Path) -> Cohort:
    """Read the files that a description names, with its paths taken from the folder `base`."""
    if description.path is None and not description.tables:
        raise MorphoError("The YAML file names no data. Add `path:` or `tables:`.")
    ledger = Ledger()
    passed_over: list[str] = []
    try:
        return _read(description, base, ledger, passed_over)
    except MorphoError as error:
        if passed_over:
            raise MorphoError(f"{error} Not used: {passed_over[0]}") from None
        raise
    except OSError as error:
        name = Path(error.filename or base).name
        raise MorphoError(f"{name} cannot be read ({error.strerror}).") from None


def _read(description: Description, base: Path, ledger: Ledger, passed_over: list[str]) -> Cohort:
    root = None if description.path is None else (base / Path(description.path).expanduser())
    if root and not root.exists():
        raise MorphoError(f"`path: {description.path}` does not exist beside the YAML file.")
    root = root and root.resolve()
    scores = nomis_scores(root) if root else None
    described = {(base / spec.file).resolve() for spec in description.tables}
    files = [path for path in _files(root, scores) if path.resolve() not in described]
    sheets = _read_sheets(files, files == [root], ledger, passed_over)

    downloads = [Download(source, sheet, description.dates) for source, sheet in sheets.items()]
    if not description.tables and any(download.kind for download in downloads):
        return _read_adni(downloads, description, ledger)

    parts = _read_described(description, base, ledger)
    scan_tables = []
    for source, sheet in sheets.items():
        if scan_table := as_scan_table(source, sheet):
            scan_tables.append(scan_table)
            continue
        with naming(source):
            parts.append(read_table(sheet, source, Table(file=source), ledger, description.dates))
    scans = read_scan_tables(scan_tables, description.atlas, ledger)
    if scores:
        scans += read_nomis_inputs(scores, bool(parts), ledger)
    elif not scans and root and root.is_dir() and (folders := _subjects(root)):
        scans = [read_subjects(folders, description.atlas, ledger)]
    if not parts and not scans:
        inside = [path.name for path in root.iterdir()] if root else []
        raise MorphoError(
            f"Found no table, FreeSurfer subject or NOMIS output in {root and root.name} (it holds "
            f"{some(sorted(inside)) or 'nothing'}). Give the folder that directly contains them."
        )

    cohort = assemble(_joined([*parts, *scans], description, ledger), description, ledger)
    if scores and cohort.normalised != (scores.name == Z_SCORES):
        held = "z-scores" if cohort.normalised else "millimetres"
        raise MorphoError(f"{scores.name} holds {held}. Restore the folders that NOMIS wrote.")
    return replace(cohort, software=cohort.software or "FreeSurfer") if scans else cohort


def _files(root: Path | None, scores: Path | None) -> list[Path]:
    if root is None or root.is_file():
        return [root] if root else []
    found = [*(root.parent if root == scores else root).iterdir()]
    if scores:
        found += scores.glob("?h.aparc*")
    files = sorted(
        path
        for path in found
        if path.suffix.lower() in SUFFIXES and not NOT_DATA.search(path.name) and path.is_file()
    )
    if len(files) > MAX_FILES:
        raise MorphoError(
            f"{root.name} holds {len(files):,} tables, and the limit is {MAX_FILES}. "
            "Put the ones that you need in a folder of their own."
        )
    return files


def _subjects(root: Path) -> list[Path]:
    """Look in the folder itself, then one level down, where `subjects/` often is."""
    inner = (subject_folders(child) for child in sorted(root.iterdir()) if child.is_dir())
    return subject_folders(root) or [folder for folders in inner for folder in folders]


def _read_sheets(
    files: list[Path], alone: bool, ledger: Ledger, passed_over: list[str]
) -> dict[str, pd.DataFrame]:
    sheets = {}
    for path in files:
        try:
            with naming(path.name):
                sheets[path.name] = read_sheet(path)
        except NoHeader as error:
            if alone:
                raise
            passed_over.append(str(error))
            ledger.notes.append(f"{path.name}: not used, as no column identifies the person.")
        else:
            ledger.record(path.name, path)
    return sheets


def _read_adni(downloads: list[Download], description: Description, ledger: Ledger) -> Cohort:
    for other in (download.source for download in downloads if not download.kind):
        ledger.notes.append(f"{other}: not used, as it is not an ADNI table that Morpho reads.")
        del ledger.hashes[other]
    rows = adni.read_adni([d for d in downloads if d.kind], description.qc, ledger)
    # The QC rule has been applied to the scans. A visit keeps its diagnosis without one.
    settled = description.model_copy(update={"qc": "keep-all", "software": "FreeSurfer"})
    rows = _kept(_without_named([rows], description, ledger)[0], description, ledger)
    return replace(assemble(rows, settled, ledger), credit=adni.CREDIT)


def _read_described(description: Description, base: Path, ledger: Ledger) -> list[pd.DataFrame]:
    parts = []
    names = [Path(spec.file).name for spec in description.tables]
    for spec in description.tables:
        path = base / Path(spec.file).expanduser()
        source = path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}"
        with naming(source):
            sheet = read_sheet(path, [c.source for c in spec.columns.values() if c.source])
            parts.append(read_table(sheet, source, spec, ledger, description.dates))
        ledger.record(source, path)
    required = [p for p, spec in zip(parts, description.tables, strict=True) if spec.required]
    if not required:
        return parts
    ids = pd.concat([_ids(part) for part in required])
    return [ledger.drop(part, ~_ids(part).isin(ids), UNMATCHED_PERSON) for part in parts]


def _ids(part: pd.DataFrame) -> pd.Series:
    return part["subject" if "subject" in part else "scan"]


def _without_named(
    parts: list[pd.DataFrame], description: Description, ledger: Ledger
) -> list[pd.DataFrame]:
    for person, reason in description.leave_out.items():
        if not any((_ids(part) == person).any() for part in parts):
            raise MorphoError(f"`leave_out` names {person!r}, but no row has that ID.")
        parts = [ledger.drop(part, _ids(part) == person, reason) for part in parts]
    return parts


def _kept(rows: pd.DataFrame, description: Description, ledger: Ledger) -> pd.DataFrame:
    for name, wanted in description.keep.items():
        if name not in rows:
            raise MorphoError(f"`keep` names the column {name!r}, which no table has.")
        rows = ledger.drop(rows, ~rows[name].isin(wanted), f"{name} is not {' or '.join(wanted)}")
    return rows


def _joined(parts: list[pd.DataFrame], description: Description, ledger: Ledger) -> pd.DataFrame:
    return _kept(join(_without_named(parts, description, ledger), ledger), description, ledger)
