"""Turn a CSV, TSV, Excel or Parquet file into a table of text, indexed by its row numbers."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet
from pyarrow import csv as arrow_csv

from morpho_utils.data.ledger import some
from morpho_utils.data.names import plain, standard_name
from morpho_utils.errors import MorphoError

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".table", ".xlsx", ".parquet")
MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 60_000_000
TITLE_ROWS = 30

BLANKS = ["", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", ".", "-"]
# The first cell of an aparcstats2table or asegstats2table file.
CORNER = re.compile(r"(?P<side>[lr]h)\.(?P<atlas>\S+)\.(?P<measure>\w+)|measure[:.]\w+", re.I)


class NoHeader(MorphoError):
    """A file with no column that identifies people. In a folder, such a file is passed over."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the file's name in front of any error raised while it is being read."""
    try:
        yield
    except MorphoError as error:
        raise type(error)(f"{source}: {error}") from None


def read_sheet(path: Path, id_headers: Iterable[str] = ()) -> pd.DataFrame:
    """Read every cell as stripped text, with blanks missing and decimal commas made points.

    The header is the first row that names an ID column (a usual name or one of `id_headers`).
    That one rule finds the separator and steps over titles.
    """
    ids = {"id", "rid", *map(plain, id_headers)}
    suffix = path.suffix.lower()
    try:
        _within(path.stat().st_size, MAX_BYTES, "bytes")
        if suffix == ".xlsx":
            cells = _read_excel(path, ids)
        elif suffix == ".parquet" or path.name == "paquid.rda":
            cells = _read_typed(path)
        else:
            cells = _read_text(path.read_text(encoding="utf-8-sig"), ids)
    except UnicodeDecodeError:
        raise MorphoError("this is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx.") from None
    except (OSError, BadZipFile, KeyError, SyntaxError, csv.Error, pa.ArrowException) as error:
        cause = error.strerror if isinstance(error, OSError) else None
        raise MorphoError(f"it cannot be read ({cause or error}). Save or copy it again.") from None
    return _tidy(cells)


def _within(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise MorphoError(
            f"it has {size:,} {unit}, and the limit is {limit:,}. "
            "Keep only the people and columns that you need."
        )


def _check_shape(rows: int, columns: int) -> None:
    _within(rows, MAX_ROWS, "rows")
    _within(columns, MAX_COLUMNS, "columns")
    _within(rows * columns, MAX_CELLS, "cells")


def _is_header(cells: Sequence[str], ids: set[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return len(filled) > 1 and any(
        plain(cell) in ids or standard_name(cell) in ("subject", "scan") or CORNER.fullmatch(cell)
        for cell in filled
    )


def _no_header(first_rows: Iterable[str]) -> MorphoError:
    first = next((row.strip() for row in first_rows if row.strip()), None)
    if first is None:
        return MorphoError("the file is empty. Expected a header and one row per visit.")
    return NoHeader(
        f"no column identifies the person (the file begins {first[:80]!r}). "
        "Call that column `subject`, or name it under `columns` in a YAML file."
    )


def _read_text(text: str, ids: set[str]) -> pd.DataFrame:
    lines = list(islice(io.StringIO(text), TITLE_ROWS))
    candidates = (
        (number, separator, next(csv.reader([line], delimiter=separator), []))
        for separators in ("\t;,|", " ")
        for number, line in enumerate(lines, start=1)
        for separator in separators
    )
    found = next((found for found in candidates if _is_header(found[2], ids)), None)
    if found is None:
        raise _no_header(lines)
    start, separator, header = found
    _check_shape(text.count("\n") - start, len(header))

    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    names = [str(position) for position in range(len(header))]
    cells = arrow_csv.read_csv(
        io.BytesIO(f"{text}\n".encode()),
        arrow_csv.ReadOptions(column_names=names, skip_rows=start, use_threads=False),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).to_pandas()
    for row in ragged:
        if row.text.strip(f' \t"{separator}'):
            raise MorphoError(
                f"row {row.number} has {row.actual_columns} cells, but the header has "
                f"{len(header)}. Complete or remove the row, which begins {row.text[:40]!r}."
            )
    numbers = pd.RangeIndex(start + 1, start + 1 + len(cells) + len(ragged))
    cells.index = numbers.difference([row.number for row in ragged])
    if re.search(r'"\s*-?\d+,\d+\s*"' if separator == "," else r"\d,\d", text):
        cells = _decimal_points(cells, separator)
    return cells.set_axis(header, axis="columns")


def _decimal_points(cells: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Read commas as decimal marks, unless they might group thousands."""

    def anywhere(pattern: str) -> bool:
        return any(cells[name].str.fullmatch(rf"\s*-?{pattern}\s*").any() for name in cells)

    certain = separator == ";" or anywhere(r"(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)")
    if not certain or anywhere(r"\d+\.\d+"):
        return cells
    number = r"^(\s*[<>-]?\d+),(\d+(?:[eE][-+]?\d+)?\s*)$"
    return cells.apply(lambda column: column.str.replace(number, r"\1.\2", regex=True))


def _read_excel(path: Path, ids: set[str]) -> pd.DataFrame:
    with ZipFile(path) as archive:
        _within(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes unpacked")
    tabs = pd.read_excel(path, None, engine="openpyxl", header=None, dtype=str, na_filter=False)
    found = {}
    for name, cells in tabs.items():
        cells.index += 1
        top = cells.head(TITLE_ROWS).iterrows()
        start = next((number for number, row in top if _is_header(list(row), ids)), None)
        if start is not None:
            found[name] = cells.iloc[start:].set_axis(list(cells.loc[start]), axis="columns")
    if len(found) > 1:
        raise MorphoError(f"it has several sheets of data ({some(list(found))}). Save each apart.")
    if not found:
        raise _no_header(", ".join(row) for tab in tabs.values() for row in tab.head().to_numpy())
    [cells] = found.values()
    _check_shape(*cells.shape)
    return cells


def _read_typed(path: Path) -> pd.DataFrame:
    if path.suffix.lower() == ".rda":
        import rdata

        table = next(iter(rdata.read_rda(path).values()))
    else:
        shape = parquet.read_metadata(path)
        _check_shape(shape.num_rows, shape.num_columns)
        table = pd.read_parquet(path)
        table = table.reset_index(drop=not any(table.index.names))
    text = table.apply(_as_text) if table.size else table.astype("str")
    return text.rename(columns=str).set_axis(range(1, len(table) + 1))


def _as_text(column: pd.Series) -> pd.Series:
    """Write out a typed column, spelling each distinct float only once."""
    if column.dtype != float:
        return column.astype("str")
    codes, distinct = pd.factorize(column)
    text = distinct.astype("str").array.take(codes, allow_fill=True)
    return pd.Series(text, column.index, name=column.name)


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    filled, blanks = np.zeros(len(cells), dtype=bool), pa.array(BLANKS)
    for position, (header, column) in enumerate(cells.items(), start=1):
        text = compute.utf8_trim_whitespace(pa.array(column, pa.large_string()))
        text = compute.if_else(compute.is_in(compute.ascii_lower(text), blanks), None, text)
        column = pd.Series(text, cells.index, dtype="str")
        filled |= column.notna().to_numpy()
        name = header.strip() or f"Unnamed: {position}"
        if name in columns and not column.equals(columns[name]):
            raise MorphoError(f"two different columns are called {name!r}. Rename or remove one.")
        columns[name] = column
    if not filled.any():
        raise MorphoError("it has a header but no rows. Expected one row per visit.")
    sheet = pd.DataFrame(columns, copy=False)
    return sheet if filled.all() else sheet[filled]
