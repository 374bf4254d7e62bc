"""Turn a file into tidy sheets: a header, and rows of cells indexed by their row numbers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.names import FALLBACKS, plain, standard_name
from morpho_utils.data.readers import cells
from morpho_utils.data.readers.formats import read_grids
from morpho_utils.errors import MorphoError, suggest

BLANKS = ["", "na", "n/a", "nan", "<na>", "nat", "null", "none", ".", "-"]
EXCEL_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!"]
# The first cell of an aparcstats2table or asegstats2table file.
CORNER = re.compile(r"(?P<side>[lr]h)\.(?P<atlas>\S+)\.(?P<measure>\w+)|measure[:.]\w+", re.I)
ANY_HEADER = "*"


class NoHeader(MorphoError):
    """A file with no column that identifies people. In a folder, such a file is passed over."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the file's name in front of any error raised while it is being read."""
    try:
        yield
    except MorphoError as error:
        raise type(error)(f"{source}: {error}") from None


def source_name(file: str, tab: str | None) -> str:
    """What messages call one sheet of a file."""
    return f"{file} [{tab}]" if tab else file


def read_sheets(
    path: Path,
    ledger: Ledger,
    id_headers: Iterable[str] = (),
    wanted: str | None = None,
    skip: Iterable[str | None] = (),
) -> dict[str, pd.DataFrame]:
    """Read a file's sheets by name, with text stripped and blanks missing. A lone sheet is "".

    The header is the first row that names an ID column (a usual name or one of `id_headers`).
    That one rule finds the separator and steps over titles. A sheet that has no such row is named
    in the ledger. Give `wanted` to read one sheet only, or `skip` to leave some unread.
    """
    verbatim = set(id_headers)
    ids = {*FALLBACKS["subject"].split(), "totalintracranial", *map(plain, verbatim)}

    def is_header(row: Sequence[str]) -> bool:
        filled = [cell.strip() for cell in row if cell.strip()]
        if ANY_HEADER in verbatim:
            return len(filled) > 2
        return len(filled) > 1 and any(
            plain(cell) in ids
            or standard_name(cell) in ("subject", "scan")
            or CORNER.fullmatch(cell)
            for cell in filled
        )

    notes: list[str] = []
    try:
        grids = read_grids(path, is_header, verbatim, notes)
    except MorphoError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        cause = error.strerror if isinstance(error, OSError) else None
        raise MorphoError(f"it cannot be read ({cause or error}). Save or copy it again.") from None
    ledger.notes += [f"{path.name}: {note}" for note in notes]
    if wanted is not None and wanted not in grids:
        raise MorphoError(f"it has no sheet {wanted!r}. {suggest(wanted, grids)}")
    if wanted and (others := [tab for tab in grids if tab != wanted]):
        ledger.notes.append(f"{source_name(path.name, wanted)}: other sheets are {some(others)}.")
    chosen = {tab: grids[tab] for tab in ([wanted] if wanted else grids) if tab not in skip}
    tables = {tab: grid for tab, grid in chosen.items() if not isinstance(grid, str)}
    if chosen and not tables:
        if not any(chosen.values()):
            raise MorphoError("the file is empty. Expected a header and one row per visit.")
        raise NoHeader(
            f"no column identifies the person (it begins {max(chosen.values())[:80]!r}). "
            "Call that column `subject`, or name it under `columns` in a YAML file."
        )
    tables = {tab: grid for tab, grid in tables.items() if len(grid)} or tables
    for tab in (tab for tab in chosen if tab not in tables):
        ledger.notes.append(
            f"{source_name(path.name, tab)}: not used, as it has no rows under a column that "
            "identifies the person. To read it, call that column `subject`, or give its `sheet` "
            "and `columns` in a YAML file."
        )
    named = {tab if len(grids) > 1 else "": grid for tab, grid in tables.items()}
    return {tab: _tidy(grid, source_name(path.name, tab), ledger) for tab, grid in named.items()}


def read_sheet(
    path: Path, ledger: Ledger, id_headers: Iterable[str] = (), wanted: str | None = None
) -> pd.DataFrame:
    """Read the one sheet of data in a file, or the one that is `wanted`."""
    sheet, *others = (found := read_sheets(path, ledger, id_headers, wanted)).values()
    if others:
        raise MorphoError(f"it has several sheets of data ({some(list(found))}). Give a `sheet`.")
    return sheet


def _tidy(grid: pd.DataFrame, source: str, ledger: Ledger) -> pd.DataFrame:
    columns: dict[str, pd.Series] = {}
    filled, errors = np.zeros(len(grid), dtype=bool), []
    for position, (header, column) in enumerate(_without_headers(grid, source, ledger), start=1):
        name = " ".join(header.replace("\ufeff", "").split()) or f"Unnamed: {position}"
        if column.dtype != float:
            text = compute.utf8_trim_whitespace(pa.array(cells.as_text(column), pa.large_string()))
            lower = compute.ascii_lower(text)
            failed = np.flatnonzero(compute.is_in(lower, pa.array(EXCEL_ERRORS)))
            errors += [f"row {row} of {name}" for row in grid.index[failed]]
            blank = compute.is_in(lower, pa.array(BLANKS + EXCEL_ERRORS))
            column = pd.Series(compute.if_else(blank, None, text), grid.index, dtype="str")
        if not filled.all():
            filled |= column.notna().to_numpy()
        if name in columns and not column.equals(columns[name]):
            raise MorphoError(f"two different columns are called {name!r}. Rename or remove one.")
        columns[name] = column
    if not filled.any():
        raise MorphoError("it has a header but no rows. Expected one row per visit.")
    if errors:
        ledger.notes.append(f"{source}: Excel errors were read as missing, in {some(errors)}.")
    sheet = pd.DataFrame(columns, copy=False)
    return sheet if filled.all() else sheet[filled]


def _without_headers(
    grid: pd.DataFrame, source: str, ledger: Ledger
) -> Iterable[tuple[str, pd.Series]]:
    """Blank the rows that repeat the header, as in tables written one after another."""
    if len(grid) and grid.dtypes.iloc[0] == "str" and grid.iloc[:, 0].eq(grid.columns[0]).any():
        again = grid.iloc[:, 0].isin([grid.columns[0]]) & grid.iloc[:, 1].isin(grid.columns[1:])
        for number, row in grid[again & grid.iloc[:, 1].ne("")].iterrows():
            if list(row) != list(grid.columns):
                raise MorphoError(f"row {number} is a second, different header. Split the file.")
            ledger.left_out.append((source, number, "", "repeats the header"))
            grid.loc[number] = ""
    return grid.items()
