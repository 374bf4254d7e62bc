"""Open each file format with its library, and hand back the cells as they were saved."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet
from pyarrow import csv as arrow_csv

from morpho_utils.data.ledger import some
from morpho_utils.data.names import DETAILS, ROLES, is_recognised, role_of, standard_name
from morpho_utils.data.readers import cells
from morpho_utils.errors import MorphoError

MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 60_000_000
TITLE_ROWS = 30
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
STATISTICAL = {".sav": "sav", ".zsav": "sav", ".dta": "dta", ".sas7bdat": "sas7bdat"}
STATISTICAL |= {".xpt": "xport"}
R_DATA = (".rds", ".rda", ".rdata")
TEXT = (".csv", ".tsv", ".txt", ".dat", ".table")
SUFFIXES = (*TEXT, ".xlsx", ".xls", ".parquet", *STATISTICAL, *R_DATA)
NUMERALS, DECIMAL = re.compile(r"[-\d. NAe]*"), re.compile(r" *-?\d+\.\d+ *")
NO_NUMBER = ["", "NA"]
NO_ANSWER = re.compile(r"missing|refus|unknown|n.t know|not (done|app|ass|ava|known)", re.I)

IsHeader = Callable[[Sequence[str]], bool]
Grids = dict[str, pd.DataFrame | str]  # by sheet: its table, or its first line if it has no header


def read_grids(path: Path, is_header: IsHeader, verbatim: set[str], notes: list[str]) -> Grids:
    """Read every sheet of a file, indexed by row number. The one sheet of a CSV is called "".

    Columns hold text, or floats where nothing is lost. Those in `verbatim` keep their spelling.
    """
    suffix = path.suffix.lower()
    _within(path.stat().st_size, MAX_BYTES, "bytes")
    if suffix in (".xlsx", ".xls"):
        tabs = _xlsx_rows(path) if suffix == ".xlsx" else _xls_rows(path)
        return {name: _under_header(rows, is_header) for name, rows in tabs}
    if suffix in R_DATA:
        return {name: _typed(table) for name, table in _read_r(path).items()}
    if suffix in STATISTICAL:
        return {"": _typed(_read_labelled(path, notes))}
    if suffix == ".parquet":
        with parquet.ParquetFile(path) as file:
            _check_shape(file.metadata.num_rows, file.metadata.num_columns)
            return {"": _typed(_as_frame(file.read(use_threads=False)))}
    return {"": _read_text(path, is_header, verbatim)}


def _as_frame(table: pa.Table) -> pd.DataFrame:
    """Free each of Arrow's columns as it is converted, so that the table is never held twice."""
    frame = table.to_pandas(split_blocks=True, self_destruct=True, use_threads=False)
    pa.default_memory_pool().release_unused()
    return frame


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


def _read_text(path: Path, is_header: IsHeader, verbatim: set[str]) -> pd.DataFrame | str:
    import chardet

    content = path.read_bytes()
    encoding = chardet.detect(content, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    n_lines = content.count(b"\n")
    del content
    if encoding is None:
        raise MorphoError("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV.")
    with path.open(encoding=encoding) as file:
        lines = list(islice(file, 2 * TITLE_ROWS))
    candidates = (
        (number, separator, next(csv.reader([line], delimiter=separator), []))
        for separators in ("\t;,|", " ")
        for number, line in enumerate(lines[:TITLE_ROWS], start=1)
        for separator in separators
        if separator != " " or not re.search("[\t;,|]", line)
    )
    found = next((found for found in candidates if is_header(found[2])), None)
    if found is None:
        return next((line.strip() for line in lines if line.strip()), "")
    start, separator, header = found
    _check_shape(n_lines - start, len(header))
    top = [row for row in csv.reader(lines[start:], delimiter=separator) if row]
    if len(lines) == start:
        return pd.DataFrame(columns=header)
    if top and all(len(row) == len(header) + 1 for row in top):
        if not any(row[-1].strip() for row in top):
            header = [*header, ""]
        elif separator in "\t " or lines[start].startswith('"'):
            header = ["", *header]  # R's write.table gives its row names no header

    options = arrow_csv.ReadOptions(
        column_names=[str(position) for position in range(len(header))],
        skip_rows=start,
        encoding="utf8" if encoding == "ascii" else encoding,
        use_threads=False,  # with threads, a faulty row has no number
        block_size=1 << 22,
    )
    decimals = _decimal_columns(header, top, verbatim)
    return _parse(path, options, separator, decimals).set_axis(header, axis="columns")


def _decimal_columns(header: list[str], top: list[list[str]], verbatim: set[str]) -> set[str]:
    """Number the columns that can be parsed straight to floats, going by their first rows."""
    decimal, whole = set(), set()
    for position, (name, *values) in enumerate(zip(header, *filter(any, top), strict=False)):
        if name in verbatim or role_of(name) in (*ROLES, *DETAILS):
            continue
        if not NUMERALS.fullmatch(" ".join(values)):
            continue
        if any(map(DECIMAL.fullmatch, values)):
            decimal.add(str(position))
        elif is_recognised(name):
            whole.add(str(position))
    # Only in a file that has decimal points do whole numbers and blanks hide no decimal commas.
    return decimal | whole if decimal else set()


def _parse(
    path: Path, options: arrow_csv.ReadOptions, separator: str, decimals: set[str]
) -> pd.DataFrame:
    ragged: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    parsing = arrow_csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=set_aside,
    )

    def read(floats: set[str]) -> pa.Table:
        ragged.clear()
        types = {n: pa.float64() if n in floats else pa.string() for n in options.column_names}
        converting = arrow_csv.ConvertOptions(column_types=types, null_values=NO_NUMBER)
        return arrow_csv.read_csv(path, options, parsing, converting)

    try:
        table = read(decimals)
    except pa.ArrowInvalid:  # a column with text among its numbers is judged later, cell by cell
        table = read(set())
        for name in decimals:
            text = table[name]
            given = compute.if_else(compute.is_in(text, pa.array(NO_NUMBER)), None, text)
            with suppress(pa.ArrowInvalid):
                table = table.set_column(int(name), name, given.cast(pa.float64()))
    grid = _as_frame(table)
    for row in ragged:
        if row.text.strip(f' \t"{separator}'):
            raise MorphoError(
                f"row {row.number} has {row.actual_columns} cells, but the header has "
                f"{grid.shape[1]}. Complete or remove the row, which begins {row.text[:40]!r}."
            )
    first = options.skip_rows + 1
    numbers = pd.RangeIndex(first, first + len(grid) + len(ragged))
    grid.index = numbers.difference([row.number for row in ragged])
    return grid if decimals else _decimal_points(grid, separator)


def _decimal_points(grid: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Read commas as decimal marks, unless they might group thousands."""

    def anywhere(pattern: str) -> bool:
        distinct = (grid[name].drop_duplicates() for name in grid)
        return any(text.str.fullmatch(rf"\s*-?{pattern}\s*").any() for text in distinct)

    if anywhere(r"\d+\.\d+"):
        return grid
    if separator != ";" and not anywhere(r"(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+)"):
        return grid
    number = r"^(\s*[<>-]?\d+),(\d+(?:[eE][-+]?\d+)?\s*)$"
    return grid.apply(lambda column: column.str.replace(number, r"\1.\2", regex=True))


def _xlsx_rows(path: Path) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    """Go row by row: as a rectangle, one stray cell can make a sheet take gigabytes."""
    import openpyxl

    with ZipFile(path) as archive:
        _within(sum(part.file_size for part in archive.infolist()), MAX_BYTES, "bytes unpacked")
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        for tab in workbook.worksheets:
            tab.reset_dimensions()
            yield tab.title, tab.iter_rows(values_only=True)


def _xls_rows(path: Path) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    import xlrd

    book = xlrd.open_workbook(path, logfile=io.StringIO())

    def shown(cell: xlrd.sheet.Cell) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, book.datemode)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return f"{cell.value:.15g}" if cell.ctype == xlrd.XL_CELL_NUMBER else cell.value

    for tab in book.sheets():
        yield tab.name, (list(map(shown, row)) for row in tab.get_rows())


def _under_header(rows: Iterator[Sequence[Any]], is_header: IsHeader) -> pd.DataFrame | str:
    from openpyxl.utils import get_column_letter

    header: list[str] = []
    first, body = "", {}
    for number, values in enumerate(rows, start=1):
        row = ["" if value is None else str(value).strip() for value in values]
        while row and not row[-1]:
            row.pop()
        if len(row) > MAX_COLUMNS:
            raise MorphoError(
                f"cell {get_column_letter(len(row))}{number} is filled, and the limit is "
                f"{MAX_COLUMNS:,} columns. Delete it, or keep only the columns that you need."
            )
        if header and row:
            header += [""] * (len(row) - len(header))
            body[number] = row
            _check_shape(len(body), len(header))
        elif not header:
            first = first or ", ".join(row)
            if number > TITLE_ROWS:
                break
            header = row if is_header(row) else []
    if not header:
        return first
    padded = [row + [""] * (len(header) - len(row)) for row in body.values()]
    return pd.DataFrame(padded, index=list(body), columns=header, dtype="str")


def _read_r(path: Path) -> dict[str, pd.DataFrame]:
    import rdata

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(days, unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    with warnings.catch_warnings():  # a tibble is read as the data frame that it also is
        warnings.filterwarnings("ignore", "Missing constructor|Unknown encoding")
        found = read(path, constructor_dict=classes)
    named = found if isinstance(found, dict) else {"": found}
    tables = {str(k): v.rename_axis(None) for k, v in named.items() if isinstance(v, pd.DataFrame)}
    if not tables:
        raise MorphoError("it holds no data frame. Save one with saveRDS().")
    return tables


def _read_labelled(path: Path, notes: list[str]) -> pd.DataFrame:
    """Read SPSS, Stata or SAS. Categories become their labels, and declared codes are missing."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{STATISTICAL[path.suffix.lower()]}")
    shape = read(path, metadataonly=True)[1]
    _check_shape(shape.number_rows or 0, shape.number_columns)
    table, about = read(path)
    for header, labels in about.variable_value_labels.items():
        name, column = standard_name(header), table[header]
        codes = [c for c in column.dropna().unique() if NO_ANSWER.search(labels.get(c, ""))]
        if codes and name != "subject":
            notes.append(f"in {header}, {some(codes)} is labelled as no answer, so is missing.")
            table[header] = column = column.mask(column.isin(codes))
        is_category = not is_recognised(name) and column.dropna().isin(list(labels)).all()
        if is_category or name in ("sex", "diagnosis", "site", "group", "visit", "qc"):
            table[header] = column.map(labels).astype("str").fillna(cells.as_text(column))
    return table


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
    _check_shape(*table.shape)
    for header in [header for header, kind in table.dtypes.items() if kind.kind in "iu"]:
        if is_recognised(header) and role_of(header) not in (*ROLES, *DETAILS):
            table[header] = table[header].astype(float)
    return table.set_axis(range(1, len(table) + 1))
