"""Read a column of text as numbers, dates or labels, or say which cell prevents it."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from morpho_utils.data.ledger import some
from morpho_utils.data.manifest import UNDECIDED, DateOrder
from morpho_utils.errors import MorphoError

NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"
NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
UNAMBIGUOUS_DATES = ("%Y %m %d", "%Y%m%d", *NAMED_MONTHS)
DATE_ORDERS = {"day-first": ("%d %m %Y", "%d %m %y"), "month-first": ("%m %d %Y", "%m %d %y")}
RELABEL = (
    "Correct it, or say what it means under `labels` (or list your own diagnoses under `stages`) "
    "in a YAML file, which `morpho data check --write study.yaml` drafts."
)


def refuse(text: pd.Series, bad: pd.Series | np.ndarray, problem: str) -> None:
    """Stop at the first bad cell of a column, if it has one."""
    if bad.any():
        others = f" ({bad.sum():,} such cells)" if bad.sum() > 1 else ""
        value = str(text[bad].iloc[0])[:60]
        row = text.index[bad.argmax()]  # with its visit or its file, if the sheet was put together
        row = f"{row[0]} ({row[1]})" if isinstance(row, tuple) else row
        raise MorphoError(f"row {row}, column {text.name!r}{others}: {value!r} {problem}")


def _each_once(column: pd.Series, read: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Apply `read` to the distinct values only, since dates and labels repeat many times."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return read(pd.Series(distinct, name=column.name)).take(codes).set_axis(column.index)


def as_text(column: pd.Series) -> pd.Series:
    """Write out a typed column. Whole numbers get no `.0`, so that IDs match across formats."""
    if column.dtype.kind in "fM":
        return _each_once(column, lambda values: values.astype("str").str.removesuffix(".0"))
    return column if column.dtype == "str" else column.astype("str")


def without_point_zero(text: pd.Series) -> pd.Series:
    """Undo a program's saving of whole-number labels as floats: site `140.0` is site `140`."""
    filled = text.dropna()
    if filled.str.endswith(".0").all() and filled.str.fullmatch(r"\d+\.0").all():
        return text.str.removesuffix(".0")
    return text


def words(text: pd.Series) -> pd.Series:
    """Give one spelling to labels that look alike, as with a no-break space."""

    def tidy(label: str) -> str:
        return " ".join(unicodedata.normalize("NFC", label).replace("\u200b", "").split())

    odd = text.str.contains(r"[^ -~]|  ")
    return text.mask(odd, text[odd].map(tidy)) if odd.any() else text


def is_code(column: pd.Series, codes: list[str]) -> pd.Series:
    """Which cells hold one of these codes. Numbers compare as numbers: -9 is -9.00."""
    values = pd.to_numeric(pd.Series(codes), errors="coerce").dropna()
    return column.isin(codes) | pd.to_numeric(column, errors="coerce").isin(values)


def _plain_floats(text: pa.Array) -> np.ndarray | None:
    """Convert a column that needs no cleaning, which is the slow part. Most need none."""
    with suppress(pa.ArrowInvalid):
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if (np.abs(values) < 1e100).sum() == len(text) - text.null_count:
            return values
    return None


def numbers(text: pd.Series) -> pd.Series:
    """Read floats. A value beyond an assay's range, such as `>1700`, is set to that limit."""
    if text.dtype == float:
        huge = np.abs(text.to_numpy()) >= 1e100
        refuse(text, huge, "is not a plain number. Leave missing values blank.")
        return text
    if (values := _plain_floats(pa.array(text.array))) is not None:
        return pd.Series(values, text.index, name=text.name)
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
    unit = r"(?i)\s*T(esla.*)?$"
    return numbers(_each_once(text, lambda values: values.str.replace(unit, "", regex=True)))


def mostly_numbers(text: pd.Series) -> bool:
    """Whether a column was meant to hold numbers, even if some are badly written."""
    if text.dtype == float:
        return not np.isnan(text.to_numpy()).all()
    filled = pa.array(text.array).drop_null()[:1000]
    if _plain_floats(filled) is not None:
        return len(filled) > 0
    grouped = "-?\\d+([.,' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]\\d{3})*([.,]\\d+)?"
    number = f"[<>= \N{MINUS SIGN}]*({NUMBER}|{grouped}) ?%?"
    return bool(2 * pd.Series(filled, dtype="str").str.fullmatch(number).sum() >= len(filled))


def dates(text: pd.Series, order: DateOrder | None = None) -> pd.Series:
    """Read dates in any usual spelling. Day and month are never guessed."""
    codes, distinct = pd.factorize(text, use_na_sentinel=False)
    day = pd.Series(distinct).str.replace(r"[T ]\d{1,2}:\d\d.*$", "", regex=True)
    day = day.str.replace(r"[-/., ]+", " ", regex=True)

    def read(formats: tuple[str, ...], found: pd.Series) -> pd.Series:
        for spelling in formats:
            parsed = pd.to_datetime(day[found.isna()], format=spelling, errors="coerce")
            found = found.fillna(parsed[parsed.dt.year.between(1800, 2100)])
        return found

    clear = read(UNAMBIGUOUS_DATES, pd.Series(pd.NaT, day.index, dtype="datetime64[us]"))
    readings = [read(DATE_ORDERS[name], clear) for name in ([order] if order else DATE_ORDERS)]
    readings = [reading.take(codes).set_axis(text.index) for reading in readings]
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


def labels(text: pd.Series, meanings: Mapping[str, str], advice: str = RELABEL) -> pd.Series:
    """Translate labels, ignoring case. A blank meaning makes the cell missing."""

    def key(label: str) -> str:
        return re.sub(r"(?<=\d)\.0+$|(?<=\.\d)0+$", "", " ".join(label.casefold().split()))

    known = {key(label): meaning for label, meaning in meanings.items()}
    meant = {label: known.get(key(label)) for label in text.dropna().unique()}
    found = _each_once(text, lambda values: values.map(meant).astype("str"))
    refuse(
        text,
        text.notna() & found.isna(),
        f"is not a known label ({some(list(meanings), 12)}). {advice}",
    )
    refuse(text, found == UNDECIDED, f"still means {UNDECIDED!r} in the YAML file. Fill it in.")
    return found.mask(found == "")
