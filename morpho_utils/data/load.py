"""`load_cohort`: from a name in the manifest, or a path, to a `Cohort`."""

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd

from morpho_utils.data.assemble import assemble
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.download import cache_folder, fetch
from morpho_utils.data.join import UNMATCHED_PERSON, join
from morpho_utils.data.ledger import Ledger
from morpho_utils.data.manifest import (
    QC,
    Atlas,
    Description,
    Table,
    describe,
    entries,
    read_description,
)
from morpho_utils.data.sheets import naming, read_sheet
from morpho_utils.data.tables import read_table
from morpho_utils.errors import MorphoError, suggest


def load_cohort(
    name_or_path: str | Path, *, qc: QC | None = None, atlas: Atlas | None = None
) -> Cohort:
    """Load a cohort by its name in the manifest, or from your own files."""
    if isinstance(name_or_path, str) and name_or_path in entries():
        return _load_named(name_or_path)
    path = Path(name_or_path).expanduser()
    if not path.exists():
        raise MorphoError(
            f"{str(name_or_path)!r} is neither a file, a folder nor the name of a cohort. "
            + suggest(str(name_or_path), entries())
        )
    if path.suffix.lower() in (".yaml", ".yml"):
        description = read_description(path)
    else:
        description = describe({"tables": [{"file": path.name}]})
    return _read(description, path.parent)


def _load_named(name: str) -> Cohort:
    entry = entries()[name]
    if entry.kind == "simulated":
        from morpho_utils.data.simulate import simulate

        return simulate(name)
    fetch(name)
    cohort = _read(entry, cache_folder())
    cohort = replace(
        cohort,
        name=name,
        kind="open",
        credit=entry.credit,
        defaults=dict(entry.defaults),
        notes=(*entry.notes, *cohort.notes),
    )
    return _date_dementia(cohort) if name == "paquid" else cohort


def _date_dementia(cohort: Cohort) -> Cohort:
    """PAQUID says who was ever demented and from what age. Both would give away the future."""
    table = cohort.table.drop(columns=["dem", "agedem"])
    demented = (cohort.table["dem"] == 1) & (table["age"] >= cohort.table["agedem"])
    table.loc[demented, "diagnosis"] = "Dementia"
    return replace(cohort, table=table, features=[n for n in cohort.features if n in table])


def _read(description: Description, folder: Path) -> Cohort:
    ledger = Ledger()
    parts = [_read_described(spec, folder, description, ledger) for spec in description.tables]
    required = [p["subject"] for p, s in zip(parts, description.tables, strict=True) if s.required]
    for person, reason in description.leave_out.items():
        parts = [ledger.drop(part, part["subject"] == person, reason) for part in parts]
    if required:
        scanned = pd.concat(required)
        parts = [ledger.drop(p, ~p["subject"].isin(scanned), UNMATCHED_PERSON) for p in parts]
    rows = join(parts, ledger)
    for name, wanted in description.keep.items():
        rows = ledger.drop(rows, ~rows[name].isin(wanted), f"{name} is not {' or '.join(wanted)}")
    return assemble(rows, description, ledger)


def _read_described(
    spec: Table, folder: Path, description: Description, ledger: Ledger
) -> pd.DataFrame:
    path = folder / spec.file
    with naming(spec.file):
        sheet = read_sheet(path, [c.source for c in spec.columns.values() if c.source])
        ledger.hashes[spec.file] = hashlib.sha256(path.read_bytes()).hexdigest()
        return read_table(sheet, spec.file, spec, ledger, description.dates)
