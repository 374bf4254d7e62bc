"""Read a column of text as numbers, dates or labels, or say which cell prevents it."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

from morpho_utils.data.ledger import some
from morpho_utils.data.manifest import DateOrder
from morpho_utils.errors import MorphoError

NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?"
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
UNAMBIGUOUS_DATES = ("%Y %m %d", "%Y%m%d", *NAMED_MONTHS)
DATE_ORDERS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}


def refuse(text: pd.Series, bad: pd.Series, problem: str) -> None:
    """Stop at the first bad cell of a column, if it has one."""
    if bad.any():
        others = f" ({bad.sum():,} such cells)" if bad.sum() > 1 else ""
        value = str(text[bad].iloc[0])[:60]
        raise MorphoError(f"row {bad.idxmax()}, column {text.name!r}{others}: {value!r} {problem}")


def numbers(text: pd.Series) -> pd.Series:
    """Read floats. A value beyond an assay's range, such as `>1700`, is set to that limit."""
    with suppress(ValueError):  # most columns need no cleaning, which is the slow part
        values = text.astype("float64[pyarrow]").astype(float)
        if (values.abs() < 1e100).sum() == text.count():
            return values
    digits = text.str.lstrip("<>= ").str.replace("\N{MINUS SIGN}", "-")
    refuse(
        text,
        text.notna() & ~digits.str.fullmatch(NUMBER),
        "is not a plain number. Remove units and thousands separators, use one decimal mark "
        "throughout, and leave missing values blank.",
    )
    return digits.astype("float64[pyarrow]").astype(float)


def tesla(text: pd.Series) -> pd.Series:
    """Read field strengths written as `3`, `1.5T` or `3 Tesla MRI`."""
    return numbers(text.str.replace(r"(?i)\s*T(esla.*)?$", "", regex=True))


def mostly_numbers(text: pd.Series) -> bool:
    """Whether a column was meant to hold numbers, even if some are badly written."""
    filled = text.dropna().head(1000)
    grouped = "-?\\d+([.,' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]\\d{3})*([.,]\\d+)?"
    numeric = filled.str.fullmatch(f"[<>= \N{MINUS SIGN}]*({NUMBER}|{grouped}) ?%?")
    return bool(2 * numeric.sum() >= len(filled) > 0)


def dates(text: pd.Series, order: DateOrder | None = None) -> pd.Series:
    """Read dates in any usual spelling. Day and month are never guessed."""
    day = text.str.replace(r"[T ]\d{1,2}:\d\d.*$", "", regex=True)
    day = day.str.replace(r"[-/., ]+", " ", regex=True)

    def read(formats: tuple[str, ...], found: pd.Series) -> pd.Series:
        for spelling in formats:
            parsed = pd.to_datetime(day[found.isna()], format=spelling, errors="coerce")
            found = found.fillna(parsed[parsed.dt.year.between(1900, 2100)])
        return found

    clear = read(UNAMBIGUOUS_DATES, pd.Series(pd.NaT, text.index, dtype="datetime64[us]"))
    readings = [read(DATE_ORDERS[name], clear) for name in ([order] if order else DATE_ORDERS)]
    readings.sort(key=pd.Series.count, reverse=True)
    best, other = readings[0], readings[-1]
    serial = best.isna() & text.str.fullmatch(r"\d{5}(\.\d+)?")
    refuse(text, serial, "is a spreadsheet's day number. Format the column as YYYY-MM-DD.")
    refuse(
        text,
        text.notna() & best.isna(),
        "is not a date, or has day and month in another order than the rest. Write YYYY-MM-DD.",
    )
    if other.count() == best.count():
        refuse(
            text,
            best.notna() & (best != other),
            "could be day-first or month-first. Write dates as YYYY-MM-DD, or put "
            "`dates: day-first` or `dates: month-first` in a YAML file.",
        )
    return best


def labels(text: pd.Series, meanings: Mapping[str, str]) -> pd.Series:
    """Translate labels, ignoring case. A blank meaning makes the cell missing."""

    def key(label: str) -> str:
        return label.casefold().removesuffix(".0")

    known = {key(label): meaning for label, meaning in meanings.items()}
    found = text.map({label: known.get(key(label)) for label in text.dropna().unique()})
    refuse(
        text,
        text.notna() & found.isna(),
        f"is not a known label ({some(list(meanings), 12)}). Correct it, or say what it means "
        "under `labels` in a YAML file.",
    )
    return found.mask(found == "").astype("str")
