"""Find out what a file or folder holds, and send each piece to its reader."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.manifest import Description, Table
from morpho_utils.data.names import plain
from morpho_utils.data.readers import adni, bids
from morpho_utils.data.readers.adni_tables import Download
from morpho_utils.data.readers.assemble import assemble
from morpho_utils.data.readers.formats import SUFFIXES
from morpho_utils.data.readers.freesurfer import read_subjects
from morpho_utils.data.readers.join import UNMATCHED_PERSON, ids, join
from morpho_utils.data.readers.scan_tables import (
    RAW_SCORES,
    Z_SCORES,
    as_scan_table,
    nomis_scores,
    read_nomis_inputs,
    read_scan_tables,
)
from morpho_utils.data.readers.sheets import NoHeader, naming, read_sheet, read_sheets, source_name
from morpho_utils.data.readers.tables import read_table
from morpho_utils.errors import MorphoError

MAX_FILES = 500
# Hidden files, Excel's lock files and ADNI's dictionaries.
NOT_DATA = re.compile(r"^[.~]|_DICT|DATADIC", re.I)


def read_cohort(description: Description, base: Path, ledger: Ledger | None = None) -> Cohort:
    """Read the files that a description names, with its paths taken from the folder `base`."""
    if description.path is None and not description.tables:
        raise MorphoError("The YAML file names no data. Add `path:` or `tables:`.")
    ledger = ledger or Ledger()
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
    described: dict[Path, list[str | None]] = {}
    for spec in description.tables:
        described.setdefault((base / spec.file).resolve(), []).append(spec.sheet)
    sheets: dict[str, pd.DataFrame] = {}
    for path in table_files(root, ledger) if root else []:
        if None not in (skip := described.get(path.resolve(), [])):
            try:
                sheets |= _read_file(path, skip, ledger)
            except NoHeader as error:
                if path == root and not skip:
                    raise
                passed_over.append(str(error))
                ledger.notes.append(f"Not used: {error}")
    if root and root.is_dir():
        sheets |= bids.read_sessions(root, ledger)

    if not description.tables and any(Download(*named).kind for named in sheets.items()):
        return _read_adni(sheets, description, ledger)

    parts = _read_described(description, base, ledger)
    scan_tables = []
    for source in list(sheets):
        if scan_table := as_scan_table(source, sheets[source]):
            scan_tables.append(scan_table)
            continue
        with naming(source):
            spec = Table(file=source)
            parts.append(read_table(sheets.pop(source), source, spec, ledger, description))
    pa.default_memory_pool().release_unused()  # or Arrow keeps what the sheets took
    scans = read_scan_tables(scan_tables, description.atlas, ledger)
    if scores:
        scans += read_nomis_inputs(scores, bool(parts), ledger)
    elif not scans and root and root.is_dir() and (folders := bids.find_scans(root)):
        scans = [read_subjects(folders, description.atlas, ledger)]
    if not parts and not scans:
        inside = [path.name for path in root.iterdir()] if root else []
        raise MorphoError(
            f"Found no table, FreeSurfer subject or NOMIS output in {root and root.name} (it holds "
            f"{some(sorted(inside)) or 'nothing'}). Give the folder that directly contains them."
        )

    ledger.asked_for |= {plain(name) for part in scans for name in part}
    rows = join(_without_named([*parts, *scans], description, ledger), ledger)
    cohort = assemble(_kept(rows, description, ledger), description, ledger)
    if scores and cohort.normalised != (scores.name == Z_SCORES):
        held = "z-scores" if cohort.normalised else "millimetres"
        raise MorphoError(f"{scores.name} holds {held}. Restore the folders that NOMIS wrote.")
    return replace(cohort, software=cohort.software or "FreeSurfer") if scans else cohort


def table_files(root: Path, ledger: Ledger) -> list[Path]:
    """The tables to read in a folder. The other files are named in the ledger."""
    if root.is_file():
        return [root]
    scores = nomis_scores(root)
    found = [*(root.parent if root == scores else root).iterdir(), *root.glob("phenotype/*")]
    if scores:
        wanted = list(scores.glob("?h.aparc*"))
        if scores.name == RAW_SCORES:
            wanted += scores.glob("aseg.csv")
        found += wanted
        if others := sorted(
            p.name for p in scores.iterdir() if p not in wanted and p.stem != "csv"
        ):
            ledger.notes.append(f"Not used, as Morpho has no use for them: {some(others, 40)}.")
    found = [p for p in found if p.is_file() and not p.match(bids.SESSIONS)]
    files = sorted(p for p in found if p.suffix.lower() in SUFFIXES and not NOT_DATA.search(p.name))
    others = sorted(p.name for p in set(found) - set(files) if not p.match("[.~]*"))
    if others := [name for name in others if not name.endswith((".yaml", ".yml"))]:
        ledger.notes.append(f"Not used, as they are not tables of people: {some(others, 40)}.")
    if len(files) > MAX_FILES:
        raise MorphoError(
            f"{root.name} holds {len(files):,} tables, and the limit is {MAX_FILES}. "
            "Put the ones that you need in a folder of their own."
        )
    return files


def _read_file(path: Path, skip: list[str | None], ledger: Ledger) -> dict[str, pd.DataFrame]:
    nested = path.parent.name == "phenotype" or path.match(f"{RAW_SCORES}/aseg.csv")
    name = f"{path.parent.name}/{path.name}" if nested else path.name
    with naming(name):
        tabs = read_sheets(path, ledger, skip=skip)
    sheets = {source_name(name, tab): sheet for tab, sheet in tabs.items()}
    for source in sheets:
        ledger.record(source, path)
    return sheets


def _read_adni(sheets: dict[str, pd.DataFrame], description: Description, ledger: Ledger) -> Cohort:
    downloads = [Download(source, sheet, description.dates) for source, sheet in sheets.items()]
    for other in (download.source for download in downloads if not download.kind):
        ledger.notes.append(f"{other}: not used, as it is not an ADNI table that Morpho reads.")
        del ledger.hashes[other]
    rows = adni.read_adni([d for d in downloads if d.kind], description.qc, ledger)
    ledger.asked_for |= set(map(plain, rows))
    # The QC rule has been applied to the scans. A visit keeps its diagnosis without one.
    settled = description.model_copy(update={"qc": "keep-all", "software": "FreeSurfer"})
    rows = _kept(_without_named([rows], description, ledger)[0], description, ledger)
    return replace(assemble(rows, settled, ledger, check_clocks=False), credit=adni.CREDIT)


def _read_described(description: Description, base: Path, ledger: Ledger) -> list[pd.DataFrame]:
    parts = []
    names = [Path(spec.file).name for spec in description.tables]
    for spec in description.tables:
        path = base / Path(spec.file).expanduser()
        source = path.name if names.count(path.name) == 1 else f"{path.parent.name}/{path.name}"
        source = source_name(path.name if spec.sheet else source, spec.sheet)
        with naming(source):
            headers = [column.source for column in spec.columns.values() if column.source]
            sheet = read_sheet(path, ledger, headers, spec.sheet)
            parts.append(read_table(sheet, source, spec, ledger, description))
        ledger.record(source, path)
    required = [p for p, spec in zip(parts, description.tables, strict=True) if spec.required]
    if not required:
        return parts
    wanted = pd.concat([ids(part) for part in required])
    return [ledger.drop(part, ~ids(part).isin(wanted), UNMATCHED_PERSON) for part in parts]


def _without_named(
    parts: list[pd.DataFrame], description: Description, ledger: Ledger
) -> list[pd.DataFrame]:
    for person, reason in description.leave_out.items():
        if not any((ids(part) == person).any() for part in parts):
            raise MorphoError(f"`leave_out` names {person!r}, but no row has that ID.")
        parts = [ledger.drop(part, ids(part) == person, reason) for part in parts]
    return parts


def _kept(rows: pd.DataFrame, description: Description, ledger: Ledger) -> pd.DataFrame:
    for name, wanted in description.keep.items():
        if name not in rows:
            raise MorphoError(f"`keep` names the column {name!r}, which no table has.")
        rows = ledger.drop(rows, ~rows[name].isin(wanted), f"{name} is not {' or '.join(wanted)}")
    return rows
