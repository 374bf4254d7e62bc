"""Read any table with a row per visit or per person, by its headers or as a YAML file says."""

import re
from fnmatch import fnmatchcase

import pandas as pd

from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.manifest import Column, DateOrder, Table
from morpho_utils.data.names import ROLES, SPELLINGS, STRUCTURES, TEXT_DETAILS, plain, standard_name
from morpho_utils.data.readers import cells
from morpho_utils.errors import MorphoError, suggest

UNITS = {"days": 1 / 365.25, "months": 1 / 12, "cm3": 1e3, "litres": 1e6}
LABELS = {
    "sex": {"F": "F", "M": "M", "Female": "F", "Male": "M", "Woman": "F", "Man": "M"},
    "diagnosis": {
        **{stage: stage for stage in ("CN", "MCI", "Dementia")},
        **dict.fromkeys(("NL", "HC", "Control", "Normal", "Healthy", "SMC"), "CN"),
        **dict.fromkeys(("EMCI", "LMCI"), "MCI"),
        **dict.fromkeys(("AD", "DEM", "Demented"), "Dementia"),
    },
    "qc": {"Pass": "Pass", "Partial": "Partial", "Fail": "Fail", "Hippocampus Only": "Fail"},
}
TEXT = ("subject", "scan", "visit", "site", *TEXT_DETAILS)
BRAIN = re.compile(r"[lr]h_|Left-|Right-|.*(Vol|hypointensities)")  # counted in notes, not listed
# Numbers that are not measurements: identifiers, clocks, and the outcome under another name.
# As features they would let a model read the answer. Listing one under `columns` brings it in.
NOT_MEASURED = re.compile(
    r"unnamed.*|_.*|x|index|r?id|imageuid|.*[ _.]id|id[ _.].*"
    r"|(visit|days?|months?|years?|time|age)([ _.].*)?"
    r"|(group|label|class|outcome|status|event|dx)([ _.].*)?|diagnos.*|conver.*|dement.*"
    r"|(.*[ _.])?(deaths?|dead|died|deceased|alive|vital.?status)([ _.].*)?"
    r"|cdr|cdglobal|cdr.?global",
    re.I,
)


def read_table(
    sheet: pd.DataFrame, source: str, spec: Table, ledger: Ledger, order: DateOrder | None = None
) -> pd.DataFrame:
    """Give a sheet's columns their standard names and types.

    Numeric columns with no other role become measurements. Other text is named and passed over.
    """
    if spec.missing:
        sheet = sheet.mask(sheet.isin([*spec.missing, *(f"{code}.0" for code in spec.missing)]))
    plan = _plan(sheet, spec)
    rows = {"_source": pd.Series(source, sheet.index), "_row": sheet.index.to_series()}
    unmatched = pd.Series(False, sheet.index)
    for name, column in plan.items():
        text = sheet[column.source] if column.source else pd.Series(None, sheet.index, "str", name)
        if column.pattern:
            found = _extract(text, column.pattern)
            unmatched |= text.notna() & found.isna()
            text = found
        rows[name] = _convert(text, name, column, order)

    used = {column.source for column in plan.values()}
    unused = [h for h in sheet if h not in used and _wanted(h, spec) and sheet[h].notna().any()]
    regional = [name for name in plan if name in STRUCTURES or BRAIN.match(name)]
    read = [name for name in plan if name not in regional]
    read += [f"{len(regional)} brain measurements"] if len(regional) > 1 else regional
    passed_over = f" Not used: {some(unused, 40)}." if unused else ""
    ledger.notes.append(f"{source}: {len(sheet):,} rows, with {some(read, 40)}.{passed_over}")
    table = ledger.drop(pd.DataFrame(rows), unmatched, "does not match the stated pattern")
    return ledger.drop(table, table["subject" if "subject" in plan else "scan"].isna(), "no ID")


def _wanted(header: str, spec: Table) -> bool:
    def among(patterns: list[str]) -> bool:
        return any(fnmatchcase(header.casefold(), pattern.casefold()) for pattern in patterns)

    return among(spec.features) and not among(spec.ignore)


def _plan(sheet: pd.DataFrame, spec: Table) -> dict[str, Column]:
    """Decide which header feeds each standard name."""
    headers = {plain(header): header for header in sheet} | {header: header for header in sheet}

    def find(name: str) -> str:
        if name not in headers and plain(name) not in headers:
            raise MorphoError(f"it has no column {name!r}. {suggest(name, sheet.columns)}")
        return headers.get(name) or headers[plain(name)]

    for name in _literal(spec.features):
        find(name)
    ignored = set(map(find, _literal(spec.ignore)))
    stated = {
        standard_name(name): column.model_copy(
            update={"source": find(column.source or name)}
            if column.source or (column.default is None)
            else {}
        )
        for name, column in spec.columns.items()
    }
    taken = {column.source for column in stated.values()}
    named = {*stated, *map(standard_name, sheet)}
    has_subject = "subject" in named
    found: dict[str, str] = {}
    for header in sheet:
        name = standard_name(header)
        if header in taken or name in stated or header in ignored:
            continue
        if plain(header) in ("id", "rid") and not has_subject:
            name = "subject"
        elif plain(header) == "id" and "scan" not in named:
            name = "scan"
        if name not in ROLES and not (_wanted(header, spec) and _is_usable(sheet[header])):
            continue
        if name in found and not sheet[header].equals(sheet[found[name]]):
            raise MorphoError(
                f"both {found[name]!r} and {header!r} could be the column {name!r}. "
                "Remove one, or choose under `columns` in a YAML file."
            )
        found[name] = header
    plan = {name: Column.model_validate({"from": h}) for name, h in found.items()} | stated
    if "subject" not in plan and "scan" not in plan:
        raise MorphoError(
            f"no column identifies the person (found {some(sheet.columns)}). "
            "Call that column `subject`, or name it under `columns` in a YAML file."
        )
    return plan


def _literal(patterns: list[str]) -> list[str]:
    return [pattern for pattern in patterns if "*" not in pattern]


def _is_usable(text: pd.Series) -> bool:
    known = plain(standard_name(text.name)) in SPELLINGS
    return known or (not NOT_MEASURED.fullmatch(text.name) and cells.mostly_numbers(text))


def _extract(text: pd.Series, pattern: str) -> pd.Series:
    try:
        return text.str.extract(pattern)[0].rename(text.name)
    except (re.error, ValueError) as error:
        raise MorphoError(
            f"the pattern {pattern!r} cannot be used ({error}). Expected a regular expression "
            "with brackets around the part to keep."
        ) from None


def _convert(text: pd.Series, name: str, column: Column, order: DateOrder | None) -> pd.Series:
    if column.labels:
        text = cells.labels(text, LABELS.get(name, {}) | column.labels)
    if column.default is not None:
        text = text.fillna(column.default)
    if name in LABELS:
        return cells.labels(text, LABELS[name])
    if name in TEXT:
        return text
    if name in ("date", "death_date"):
        return cells.dates(text, order)
    if name == "field_strength":
        return cells.tesla(text)
    values = cells.numbers(text) * UNITS.get(column.unit or "", 1)
    if name in ("age", "death_age"):
        cells.refuse(text, (values < 0) | (values > 120), "is not an age in years (0 to 120).")
    return values
