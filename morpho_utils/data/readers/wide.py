"""Tables with a row per person and a column per visit, and the time that a visit's label tells."""

import re
from collections import defaultdict

import pandas as pd

from morpho_utils.data.names import CLOCKS, is_recognised, plain, role_of
from morpho_utils.data.readers import cells

BASELINE = "bl|base|baseline"
# The words for a unit of time in a visit's label, and how many of each make a year.
PER_YEAR = {"months?|mo|m": 12, "years?|yrs?|y": 1, "weeks?|wks?": 52.18, "days?": 365.25}
UNIT = "|".join(PER_YEAR)
TIMED = rf"{BASELINE}|(?:{UNIT})_?\d+|\d+_?(?:{UNIT})"
LABEL = rf"{TIMED}|(?:visit|wave|time|ses|tp|fu|v|t|w)[-_]?\d+|fu|follow_?up"
HEADERS = (
    re.compile(rf"(?P<stem>.+?)[-_. ]+(?P<visit>{LABEL}|\d+)", re.I),
    re.compile(rf"(?P<visit>{LABEL})[-_. ]+(?P<stem>.+)", re.I),
    re.compile(r"(?P<stem>.*[a-z])(?P<visit>\d)", re.I),
)
LASTING = ("subject", "sex", "site", "group", "birth_date", "PTEDUCAT", "APOE4")


def years_in_label(label: str) -> float | None:
    """The planned time of a visit called, say, `bl`, `m06`, `ses-M012` or `year_1_arm_1`."""
    label = re.sub(r"^ses-|_arm_\d+$", "", label.lower().replace(" ", "_"))
    if not re.fullmatch(TIMED, label):
        return None
    for words, count in PER_YEAR.items():
        if re.fullmatch(words, label.strip("_0123456789")):
            return int(re.sub(r"\D", "", label)) / count
    return 0.0


def columns_by_visit(headers: list[str]) -> dict[str, dict[str, str]]:
    """For each visit of a wide table, earliest first, the header of each thing measured.

    It is empty for any other table. `item_1`, `signal_T2` and `walk_10m` are not taken for visits:
    such a label must also be on a column that Morpho knows, and a bare number on a clock.
    """
    split: dict[str, tuple[str, str]] = {}
    for header in (header for header in headers if not is_recognised(header)):
        if found := next(filter(None, (form.fullmatch(header) for form in HEADERS)), None):
            split[header] = found["stem"], found["visit"].lower()
    bare = {role_of(header).lower(): header for header in headers if header not in split}
    labels = defaultdict(set)
    for stem, label in split.values():
        labels[role_of(stem).lower()].add(label)

    def is_visit(stem: str, label: str) -> bool:
        name = role_of(stem)
        if len(labels[name.lower()]) == 1 and (
            name.lower() not in bare or years_in_label(label) == 0
        ):
            return False
        if label.isdigit():
            return name in (*CLOCKS, "age")
        if is_recognised(name):
            return True
        has_baseline = 0 in map(years_in_label, labels[name.lower()])
        return years_in_label(label) is not None and (has_baseline or label[0].isalpha())

    def order(label: str) -> tuple[float, int]:
        number = int(re.sub(r"\D", "", label) or 99)
        time = years_in_label(label)
        return (float("inf") if time is None else time, number)

    ordered = sorted({label for stem, label in split.values() if is_visit(stem, label)}, key=order)
    visits: dict[str, dict[str, str]] = {label: {} for label in ordered}
    stems: dict[str, str] = {}
    for header, (stem, label) in split.items():
        if label in visits:
            name = role_of(stem).lower()
            visits[label][stems.setdefault(name, bare.get(name, stem))] = header
    if visits and years_in_label(ordered[0]) != 0:  # beside MMSE_m12, a bare MMSE is the baseline
        also_bare = any(stem in headers for stem in visits[ordered[0]])
        if also_bare or years_in_label(ordered[0]):
            return {"bl": {}, **visits}
    return visits


def lengthen(sheet: pd.DataFrame, visits: dict[str, dict[str, str]], subject: str) -> pd.DataFrame:
    """Give each visit a row, indexed by the file's row number and the visit's label."""
    repeated = {header for columns in visits.values() for header in columns.values()}
    stems = {stem for columns in visits.values() for stem in columns}
    once = [header for header in sheet if header not in repeated]
    lasting = [
        header
        for header in once
        if header not in stems
        and (header == subject or role_of(header) in LASTING or not is_recognised(role_of(header)))
    ]
    sheet = sheet.apply(cells.as_text)
    parts: dict[str, pd.DataFrame] = {}
    for label, columns in visits.items():
        own = sheet[list(columns.values())].set_axis(list(columns), axis="columns")
        if parts:
            parts[label] = own.dropna(how="all").join(sheet[lasting])
        else:
            parts[label] = own.combine_first(sheet[once])
    long = pd.concat(parts).swaplevel().astype("str")
    if not any(plain(header) == "visit" for header in long):
        long = long.copy().assign(visit=long.index.get_level_values(1))
    return long
