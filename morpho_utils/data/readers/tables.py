"""Read any table with a row per visit or per person, by its headers or as a YAML file says."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

import pandas as pd

from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.manifest import Column, Description, Table
from morpho_utils.data.names import (
    BRAIN,
    CLOCKS,
    FALLBACKS,
    ROLES,
    SPELLINGS,
    STRUCTURES,
    TEXT_DETAILS,
    plain,
    role_of,
    standard_name,
)
from morpho_utils.data.readers import cells, wide
from morpho_utils.errors import MorphoError, suggest

UNITS = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "cm3": 1e3, "litres": 1e6}
LABELS = {
    "sex": {
        **{"F": "F", "M": "M", "Female": "F", "Male": "M", "Woman": "F", "Man": "M"},
        **dict.fromkeys(("O", "Other", "U", "Unknown", "X", "Intersex", "Non-binary"), ""),
        "Prefer not to say": "",
    },
    "diagnosis": {
        **{stage: stage for stage in ("CN", "MCI", "Dementia")},
        **dict.fromkeys(("NL", "HC", "Control", "Normal", "Healthy", "SMC"), "CN"),
        **dict.fromkeys(("EMCI", "LMCI"), "MCI"),
        **dict.fromkeys(("AD", "DEM", "Demented"), "Dementia"),
    },
    "qc": {"Pass": "Pass", "Partial": "Partial", "Fail": "Fail", "Hippocampus Only": "Fail"},
}
# Headers that say what their codes mean.
FLAGS = {
    "male": {"1": "M", "0": "F", "True": "M", "False": "F", "Yes": "M", "No": "F"},
    "female": {"1": "F", "0": "M", "True": "F", "False": "M", "Yes": "F", "No": "M"},
}
IDS = ("subject", "scan", "visit")
TEXT = (*IDS, "site", "group", *TEXT_DETAILS)
# Numbers that are not measurements: identifiers, clocks, and the outcome under another name.
# As features they would let a model read the answer. A YAML file can name one to use it.
NOT_MEASURED = re.compile(
    r"unnamed.*|_.*|x|index|r?id|imageuid|.*[ _.]id|id[ _.].*"
    r"|(visit|days?|months?|years?|time|age)([ _.].*)?"
    r"|(group|label|class|outcome|status|event|s?dx)([ _.].*)?|diagnos.*|conver.*|dement.*"
    r"|(.*[ _.])?(deaths?|dead|died|deceased|alive|vital.?status)([ _.].*)?"
    r"|cdr|cdglobal|cdr.?global|dem|agedem"
    r"|redcap.*|.*___\w+|.*[ _.]complete|.*(withdr[ae]w|dropout).*|.*euler.*|asf",
    re.I,
)


def read_table(
    sheet: pd.DataFrame, source: str, spec: Table, ledger: Ledger, study: Description
) -> pd.DataFrame:
    """Give a sheet's columns their standard names and types, and name those that are not used.

    Numeric columns with no other role become measurements, until `roles` has seen their values.
    """
    plan = plan_columns(sheet, spec, study)
    if "subject" not in plan and "scan" not in plan:
        raise MorphoError(
            f"no column identifies the person (found {some(sheet.columns)}). "
            "Call that column `subject`, or name it under `columns` in a YAML file."
        )
    if visits := wide_visits(sheet, plan, spec):
        ledger.notes.append(f"{source}: a wide table, with the visits {some(list(visits), 20)}.")
        sheet = wide.lengthen(sheet, visits, str(plan["subject"].source))
        plan = plan_columns(sheet, spec, study)
    for column in plan.values():
        if column.source and column.source not in sheet:
            raise MorphoError(
                f"it has no column {column.source!r}. {suggest(column.source, sheet)}"
            )
    asked = [*spec.columns, *_literal(spec.features)]
    ledger.asked_for |= {plain(standard_name(name)) for name in asked}
    ledger.asked_for |= {plain(h) for h in sheet if _among(h, set(spec.features) - {"*"})}

    rows = {"_source": pd.Series(source, sheet.index), "_row": sheet.index.get_level_values(0)}
    unmatched = pd.Series(False, sheet.index)
    for name, column in list(plan.items()):
        text = sheet[column.source] if column.source else pd.Series(None, sheet.index, "str", name)
        text = _without_codes(text, name, column, spec, ledger)
        if column.pattern:
            found = _extract(cells.as_text(text), column.pattern)
            unmatched |= text.notna() & found.isna()
            text = found
        try:
            rows[name] = _convert(text, name, column, study)
        except MorphoError as error:
            if not _is_spare(name, plan) or name in spec.columns:
                raise
            ledger.notes.append(f"{source}: {plan.pop(name).source} is not used, as {error}")

    ledger.notes.append(f"{source}: {_account(sheet, plan, spec)}")
    table = pd.DataFrame(rows).reset_index(drop=True)
    table = ledger.drop(
        table, unmatched.reset_index(drop=True), "does not match the stated pattern"
    )
    return ledger.drop(table, table["subject" if "subject" in plan else "scan"].isna(), "no ID")


def _is_spare(name: str, plan: dict[str, Column]) -> bool:
    """Whether a column only bears out another, so that the table can do without it."""
    if name == "birth_date":
        return "age" in plan
    return name in ("days", "weeks", "months") and ("date" in plan or "years" in plan)


def wide_visits(
    sheet: pd.DataFrame, plan: dict[str, Column], spec: Table
) -> dict[str, dict[str, str]]:
    """A table is wide if people have one row each, unless a YAML file picks a visit's column."""
    subject = plan["subject"].source if "subject" in plan else None
    if subject is None or "visit" in plan:
        return {}
    visits = wide.columns_by_visit([header for header in sheet if not _among(header, spec.ignore)])
    picked = {*spec.features, *(column.source or name for name, column in spec.columns.items())}
    if not visits or any(picked & set(columns.values()) for columns in visits.values()):
        return {}
    return {} if sheet.drop_duplicates()[subject].dropna().duplicated().any() else visits


def _account(sheet: pd.DataFrame, plan: dict[str, Column], spec: Table) -> str:
    """Say what each column was read as, or why it was not."""
    regional = [name for name in plan if name in STRUCTURES or BRAIN.match(name)]

    def shown(name: str) -> str:
        header = plan[name].source
        return name if header in (name, None) else f"{name} (from {header})"

    read = [shown(name) for name in plan if name not in regional or len(regional) == 1]
    if len(regional) > 1:
        renamed = [name for name in regional if shown(name) != name]
        such = f", renamed as in {shown(renamed[0])}" if renamed else ""
        read.append(f"{len(regional)} brain measurements{such}")
    unused: dict[str, list[str]] = {}
    for header in sheet.columns.difference([c.source for c in plan.values()], sort=False):
        if not _wanted(header, spec):
            reason = "not asked for"
        elif sheet[header].isna().all():
            reason = "empty"
        elif NOT_MEASURED.fullmatch(header):
            reason = "named like an ID, a clock, the outcome or bookkeeping"
        else:
            reason = "not numbers"
        unused.setdefault(reason, []).append(header)
    passed = "".join(f" Not used: {some(names, 40)} ({why})." for why, names in unused.items())
    return f"{len(sheet):,} rows, with {', '.join(read)}.{passed}"


def _among(header: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(header.casefold(), pattern.casefold()) for pattern in patterns)


def _wanted(header: str, spec: Table) -> bool:
    return _among(header, spec.features) and not _among(header, spec.ignore)


def _listed(name: str, names: list[str]) -> str | None:
    """The spelling under which a YAML file lists a column, if it does."""
    return next((n for n in map(standard_name, names) if plain(n) == plain(name)), None)


def plan_columns(sheet: pd.DataFrame, spec: Table, study: Description) -> dict[str, Column]:
    """Decide which header feeds each standard name."""
    headers = {plain(header): header for header in sheet} | {header: header for header in sheet}
    stems = {s for columns in wide.columns_by_visit(list(sheet)).values() for s in columns}

    def find(name: str) -> str:
        if name not in headers and plain(name) not in headers and name not in stems:
            raise MorphoError(f"it has no column {name!r}. {suggest(name, sheet.columns)}")
        return headers.get(name) or headers.get(plain(name), name)

    asked = [*map(find, _literal(spec.features)), *study.features]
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
    names = {h: standard_name(h) for h in sheet if h not in taken and h not in ignored}
    unclaimed = [h for h in names if not _listed(h, [*asked, *study.covariates])]
    names |= _stand_ins(unclaimed, {*stated, *names.values()}, "year" in headers)
    found: dict[str, str] = {}
    for header, name in names.items():
        listed = _listed(name, study.covariates) or _listed(name, asked)
        usable = name in ROLES or listed or (_wanted(header, spec) and _is_usable(sheet[header]))
        if name in stated or not usable:
            continue
        name = _listed(name, study.covariates) or name
        if name in found and not sheet[header].equals(sheet[found[name]]):
            raise MorphoError(
                f"both {found[name]!r} and {header!r} could be the column {name!r}. "
                "Remove one, or choose under `columns` in a YAML file."
            )
        found[name] = header
    return {
        name: Column.model_validate({"from": header, "labels": FLAGS.get(plain(header), {})})
        for name, header in found.items()
    } | stated


def _stand_ins(headers: list[str], named: set[str], calendar: bool) -> dict[str, str]:
    """Fill the roles that no column is named for. Beside a `year`, a `month` is no clock."""
    spelt = {plain(header): header for header in headers}
    if calendar:
        spelt = {k: header for k, header in spelt.items() if k not in ("day", "week", "month")}
    found = {}
    for role in (role for role in ROLES if role not in named):
        options = [spelt[k] for k in FALLBACKS.get(role, "").split() if k in spelt]
        if role in CLOCKS:
            options += [header for header in spelt.values() if role_of(header) == role]
        if role == "subject" and not options and "totalintracranial" in spelt:
            options = [header for header in headers if header == "Unnamed: 1"]  # older SynthSeg
        if role == "subject" and {"id", "rid"} <= set(spelt):
            found[spelt["rid"]] = role  # either could be the person: they must agree
        if role == "scan" and "subject" in named and "id" in spelt:
            options = [spelt["id"]]
        if options:
            found[options[0]] = role
    return found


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


def _without_codes(
    text: pd.Series, name: str, column: Column, spec: Table, ledger: Ledger
) -> pd.Series:
    """Blank the codes for "not measured". A whole table's codes spare IDs and possible times."""
    if column.missing and name not in ("subject", "scan"):
        text = text.mask(cells.is_code(text, column.missing))
    if not spec.missing or name in IDS:
        return text
    coded = cells.is_code(text, spec.missing)
    if name in ("age", "death_age", "years"):
        possible = coded & pd.to_numeric(text, errors="coerce").between(0, 110)
        if possible.any():
            ledger.notes.append(
                f"In {text.name}, {some(text[possible].unique())} was kept, as it could be true. "
                "If it is a code, list it under that column's own `missing`."
            )
        coded &= ~possible
    return text.mask(coded)


def _convert(text: pd.Series, name: str, column: Column, study: Description) -> pd.Series:
    known = LABELS.get(name, {})
    if name == "diagnosis" and study.stages:
        known = {label: stage for label, stage in known.items() if stage in study.stages}
        known |= {stage: stage for stage in study.stages}
    is_spelt = name in (*ROLES, *TEXT, "field_strength") and name not in CLOCKS[1:]
    if is_spelt or column.labels or column.default is not None:
        text = cells.as_text(text)
    if column.labels:
        text = cells.labels(text, known | column.labels)
    if column.default is not None:
        text = text.fillna(column.default)
    if known:
        return cells.labels(text, known)
    if name in (*IDS, "site", "group"):
        text = cells.without_point_zero(text)
    if name in TEXT or (_listed(name, study.covariates) and not cells.mostly_numbers(text)):
        return cells.words(cells.as_text(text))
    if name in ("date", "death_date", "birth_date"):
        dates = cells.dates(text, study.dates)
        if name == "birth_date":  # a year written as 48 is 1948
            short = ~text.str.contains(r"\d{4}") & (dates > pd.Timestamp.now())
            dates = dates.mask(short, dates - pd.DateOffset(years=100))
        return dates
    if name == "field_strength":
        return cells.tesla(text)
    is_age = name in ("age", "death_age")
    values = cells.numbers(text.str.removesuffix("+") if is_age else text)
    if (unit := column.unit or name) in UNITS:
        values = values * UNITS[unit]
    if is_age:
        cells.refuse(text, (values < 0) | (values > 120), "is not an age in years (0 to 120).")
    return values
