"""What may leave a private run: aggregates of at least five people, and text that stays text."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SMALLEST = 5
# Every other column of whole numbers is taken for a count, so a new one is protected by default.
SETTINGS = {
    *("cluster", "dimension", "dimensions", "epoch", "length", "min_samples", "n_clusters"),
    *("n_components", "n_neighbors", "order", "rank", "seed", "visit", "year"),
}
AXES = {"start", "end", "years", "x", "y"}  # round numbers that are no proportions
PERSONAL = {"subject", "date"}


def rounded_count(n: float) -> str:
    """Write a count so that subtracting two of them cannot reveal a small one."""
    return f"fewer than {SMALLEST}" if n < SMALLEST else f"{SMALLEST * round(n / SMALLEST):,}"


def is_small_share(value: Any, people: Any) -> Any:
    """Say where a proportion of people is exactly that of one to four, or of all but so few."""
    count = np.minimum(value, 1 - value) * people
    return (np.abs(count - np.round(count)) < 1e-6) & (count > 0.5) & (count < SMALLEST - 0.5)


def _is_small(table: pd.DataFrame, counts: list[str]) -> pd.Series:
    small = (table[counts] < SMALLEST).any(axis="columns")
    for name in table.select_dtypes("floating") if "people" in counts else ():
        small |= is_small_share(table[name], table["people"]) & (name not in AXES)
    return small


def _counts(table: pd.DataFrame) -> list[str]:
    if personal := PERSONAL & set(table.columns):
        raise ValueError(f"An output marked for sharing has the column {personal.pop()!r}.")
    return [name for name in table.select_dtypes("integer") if name not in SETTINGS]


def vet_chart_data(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that rest on a count below five, and round the other counts."""
    counts = _counts(table)
    table = table[~_is_small(table, counts)]
    return table.assign(**(SMALLEST * (table[counts] / SMALLEST).round()).astype(int))


def vet_table(table: pd.DataFrame) -> pd.DataFrame:
    """Round counts, and blank the statistics of every row that has a count below five."""
    counts = _counts(table)
    small = _is_small(table, counts)
    # With all its digits, a mean would give away the exact count behind it.
    hidden = {
        name: table[name].mask(small).round(3 if name == "p" else 2)
        for name in table.select_dtypes("floating")
    }
    return table.assign(**hidden, **{name: table[name].map(rounded_count) for name in counts})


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
    (folder / ".gitignore").write_text("*\n")
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
