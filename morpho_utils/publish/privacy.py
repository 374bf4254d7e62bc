"""What may leave a private run: aggregates of at least five people, and text that stays text."""

from pathlib import Path

import pandas as pd

SMALLEST = 5
# Every other column of whole numbers is taken for a count, so a new one is protected by default.
SETTINGS = {
    *("cluster", "dimension", "dimensions", "epoch", "length", "min_samples", "n_clusters"),
    *("n_components", "n_neighbors", "order", "rank", "seed", "visit", "year"),
}
PERSONAL = {"subject", "date"}


def rounded_count(n: float) -> str:
    """Write a count so that subtracting two of them cannot reveal a small one."""
    return f"fewer than {SMALLEST}" if n < SMALLEST else f"{SMALLEST * round(n / SMALLEST):,}"


def _counts(table: pd.DataFrame) -> list[str]:
    if personal := PERSONAL & set(table.columns):
        raise ValueError(f"An output marked for sharing has the column {personal.pop()!r}.")
    return [name for name in table.select_dtypes("integer") if name not in SETTINGS]


def vet_chart_data(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows that rest on a count below five, and round the other counts."""
    counts = _counts(table)
    table = table[(table[counts] >= SMALLEST).all(axis="columns")]
    return table.assign(**(SMALLEST * (table[counts] / SMALLEST).round()).astype(int))


def vet_table(table: pd.DataFrame) -> pd.DataFrame:
    """Round counts, and blank the statistics of every row that has a count below five."""
    counts = _counts(table)
    small = (table[counts] < SMALLEST).any(axis="columns")
    hidden = {name: table[name].mask(small) for name in table.select_dtypes("floating")}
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
