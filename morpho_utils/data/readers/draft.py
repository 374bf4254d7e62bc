"""Draft the YAML file that describes a user's tables, for them to correct."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from morpho_utils.data.ledger import Ledger
from morpho_utils.data.manifest import UNDECIDED, Description, Table
from morpho_utils.data.names import ROLES, plain
from morpho_utils.data.readers import cells, wide
from morpho_utils.data.readers.adni_tables import Download
from morpho_utils.data.readers.scan_tables import as_scan_table
from morpho_utils.data.readers.sheets import ANY_HEADER, NoHeader, naming, read_sheets
from morpho_utils.data.readers.sources import read_cohort, table_files
from morpho_utils.data.readers.tables import LABELS, plan_columns, wide_visits
from morpho_utils.errors import MorphoError

MISSING_CODES = (-9999, -999, -99, -9, 999, 9999)
MAX_LABELS = 20
# Headers that may play a role which no column was recognised for.
GUESSES = {
    "subject": r"patient|subj|partic|person|\b(id|no|nr|code)\b",
    "age": r"\bage\b",
    "sex": "sex|gender",
    "diagnosis": "diagnos|status|stage|^cdr$",
    "date": "date|seen",
}
PREFACE = f"""\
# A draft: check each line, and replace every "{UNDECIDED}". A label of "" means missing.
# If your diagnoses are not CN, MCI and Dementia, list them from unimpaired to worst:
# stages: [Control, Prodromal, Manifest]
"""


def write_draft(path: Path, out: Path) -> None:
    """Describe a file or folder in the new YAML file `out`, with the roles and codes found."""
    if not path.exists() or path.suffix.lower() in (".yaml", ".yml"):
        raise MorphoError(f"--write describes a table or a folder, which {path.name!r} is not.")
    path = path.resolve()

    def relative(file: Path) -> str:
        return Path(os.path.relpath(file, out.resolve().parent)).as_posix()

    tables, adni = [], False
    for file in table_files(path, Ledger()):
        for tab, sheet in _sheets(file, alone=file == path).items():
            adni = adni or bool(Download(file.name, sheet).kind)
            if not as_scan_table(file.name, sheet):
                where = {"file": relative(file), **({"sheet": tab} if tab else {})}
                with naming(file.name):
                    tables.append(where | _describe(sheet))
    content: dict[str, Any] = {"path": relative(path), "tables": [] if adni else tables}
    ledger = Ledger()
    with suppress(MorphoError):  # the draft is needed most when the files cannot yet be read
        read_cohort(Description(path=str(path)), path, ledger)
    text = PREFACE + "# dates: day-first\n"
    if ledger.set_aside:
        names = yaml.safe_dump(ledger.set_aside, default_flow_style=True, width=float("inf"))
        text += f"# Set aside. To adjust for some, keep them in this line:\n# covariates: {names}"
    text += yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    try:
        with out.open("x", encoding="utf-8") as draft:
            draft.write(text)
    except OSError as error:
        raise MorphoError(
            f"{out.name} was not written ({error.strerror}). Give a new name."
        ) from None


def _sheets(file: Path, alone: bool) -> dict[str, pd.DataFrame]:
    with naming(file.name):
        try:
            found = read_sheets(file, Ledger())
        except NoHeader:
            if not alone and file.suffix.lower() == ".txt":
                return {}
            found = {}
        with suppress(NoHeader):
            others = (
                read_sheets(file, Ledger(), [ANY_HEADER], skip=found) if "" not in found else {}
            )
            found |= {tab: s for tab, s in others.items() if alone or _guess(s, "subject")}
    return found


def _guess(sheet: pd.DataFrame, role: str) -> str | None:
    return next((h for h in sheet if re.search(GUESSES[role], h.replace("_", " "), re.I)), None)


def _describe(sheet: pd.DataFrame) -> dict[str, Any]:
    plan = plan_columns(sheet, Table(file=""), Description())
    if visits := wide_visits(sheet, plan, Table(file="")):
        sheet = wide.lengthen(sheet, visits, str(plan["subject"].source)).drop(columns="visit")
        plan = plan_columns(sheet, Table(file=""), Description())
    columns: dict[str, Any] = {name: c.source for name, c in plan.items() if name in ROLES}
    spare = sheet.drop(columns=[column.source for column in plan.values()])
    for role in (role for role in GUESSES if role not in columns):
        header = _guess(spare, role)
        if role == "subject" and "scan" not in columns:
            columns[role] = header or _guess(sheet, role) or UNDECIDED
        elif header and role != "subject":
            columns[role] = header
    for role in (role for role in LABELS if role in columns):
        known = {
            plain(k): v for k, v in (LABELS[role] | getattr(plan.get(role), "labels", {})).items()
        }
        found = sorted(cells.as_text(sheet[columns[role]]).dropna().unique())[:MAX_LABELS]
        labels = {label: known.get(plain(label), UNDECIDED) for label in found}
        columns[role] = {"from": columns[role], "labels": labels}
    measured = sheet[[c.source for name, c in plan.items() if name not in ROLES]]
    values = measured.apply(pd.to_numeric, errors="coerce")
    for header, column in values.items():
        usual = column.mask(column.isin(MISSING_CODES))
        codes = [c for c in MISSING_CODES if (column == c).any() and abs(c) > 3 * usual.abs().max()]
        if codes or ((column == -9).any() and usual.min() >= 0):
            columns[header] = {"missing": codes or [-9]}
    return {"columns": columns}
