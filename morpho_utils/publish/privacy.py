"""What may leave a private run: aggregates of at least five people, and text that stays text."""

import re
from collections.abc import Mapping
from pathlib import Path
from string import Formatter
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.charts.theme import SMALLEST
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.publish.pages import plain

# Every other column of whole numbers is taken for a count, so a new one is protected by default.
SETTINGS = {
    *("cluster", "dimension", "dimensions", "epoch", "length", "min_samples", "n_clusters"),
    *("n_components", "n_neighbors", "order", "rank", "seed"),
}
TIMES = {"visit", "year"}  # no counts, but the latest of them may be one person's
AXES = {"start", "end", "years", "x", "y", "x2", "y2", "height"}  # round, and no proportions
PERSONAL = {"subject", "date"}
WITHHELD_VALUE = "(private)"
_BLANK = re.compile(r"\{(?P<name>\w+)[^{}]*\}")
_FEW_PEOPLE = re.compile(rf"; [0-{SMALLEST - 1}] people\)")


def rounded_count(n: float) -> str:
    """Write a count so that subtracting two of them cannot reveal a small one."""
    return f"fewer than {SMALLEST}" if n < SMALLEST else f"{SMALLEST * round(n / SMALLEST):,}"


def is_small_share(value: Any, people: Any) -> Any:
    """Say where a proportion of people is exactly that of one to four, or of all but so few."""
    count = np.minimum(value, 1 - value) * people
    return (np.abs(count - np.round(count)) < 1e-6) & (count > 0.5) & (count < SMALLEST - 0.5)


def is_too_few(estimate: Estimate) -> bool:
    """Say whether an estimate rests on under five people, or is a share that so few make."""
    fewest = estimate.people if estimate.fewest is None else estimate.fewest
    return bool(fewest < SMALLEST or is_small_share(estimate.value, estimate.people))


class Wording(Formatter):
    """Fill the blanks of a sentence, so that no sentence needs a rule of its own.

    Text is escaped. A whole number with no format is a count, which a shareable run rounds.
    """

    def __init__(self, shareable: bool) -> None:
        self.shareable = shareable

    def format_field(self, value: Any, format_spec: str) -> str:
        """Write one value."""
        if isinstance(value, str):
            return plain(value)
        if format_spec or not isinstance(value, int | np.integer):
            return format(value, format_spec)
        if not self.shareable:
            return f"{value:,}"
        rounded = rounded_count(int(value))
        return rounded if value < SMALLEST else f"about {rounded}"

    def fill(self, text: str, values: Mapping[str, Any]) -> str | None:
        """Give the sentence, or None if it holds an estimate that may not be shared."""
        used = []

        def write(blank: re.Match) -> str:
            if blank["name"] not in values:
                return blank[0]
            used.append(values[blank["name"]])
            return self.vformat(blank[0], (), values)

        text = _BLANK.sub(write, text)
        estimates = (value for value in used if isinstance(value, Estimate))
        hidden = _FEW_PEOPLE.search(text) or any(map(is_too_few, estimates))
        return None if self.shareable and hidden else text


def _is_small(table: pd.DataFrame, counts: list[str]) -> pd.Series:
    small = (table[counts] < SMALLEST).any(axis="columns")
    for name in table.select_dtypes("floating") if "people" in counts else ():
        small |= is_small_share(table[name], table["people"]) & (name not in AXES)
    return small


def _counts(table: pd.DataFrame) -> list[str]:
    if personal := PERSONAL & set(table.columns):
        raise ValueError(f"An output marked for sharing has the column {personal.pop()!r}.")
    return [name for name in table.select_dtypes("integer") if name not in SETTINGS | TIMES]


def vet_chart_data(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that rest on a count below five, and round the other counts."""
    counts = _counts(table)
    table = table[~_is_small(table, counts)]
    return table.assign(**(SMALLEST * (table[counts] / SMALLEST).round()).astype(int))


def vet_table(table: pd.DataFrame, decimals: int = 2) -> pd.DataFrame:
    """Round counts, and blank the statistics of every row that has a count below five.

    Blank rows that can no longer be told apart become one, since their number says something too.
    """
    table = table.reset_index(drop=True)
    counts = _counts(table)
    small = _is_small(table, counts)
    # With all its digits, a mean would give away the exact count behind it.
    hidden = {
        name: table[name].mask(small).round(max(decimals, 3) if name == "p" else decimals)
        for name in table.select_dtypes("floating")
    }
    hidden |= {name: table[name].astype("Int64").mask(small) for name in TIMES & set(table)}
    table = table.assign(**hidden, **{name: table[name].map(rounded_count) for name in counts})
    return table[~(small & table.duplicated())]


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV file in which no text can run as a spreadsheet formula.

    Text that starts like a formula gets a leading apostrophe.
    """

    def as_text(value: object) -> object:
        risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if risky else value

    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = table[name].astype(object).map(as_text)
    path.parent.mkdir(parents=True, exist_ok=True)
    safe.rename(columns=as_text).to_csv(path, index=False)


def make_private(folder: Path) -> None:
    """Have a folder ignore itself in git, and close it and its files to all but their owner."""
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
