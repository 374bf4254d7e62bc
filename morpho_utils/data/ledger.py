"""The account of one reading: what was decided, what was left out, and the hash of each input."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

ORIGIN = ["_source", "_row"]  # every row carries its file and its row number in these columns


@dataclass
class Ledger:
    """Passed to every reader, so that no row can be dropped uncounted."""

    notes: list[str] = field(default_factory=list)
    hashes: dict[str, str] = field(default_factory=dict)
    left_out: list[tuple[str, int | None, str, str]] = field(default_factory=list)
    asked_for: set[str] = field(default_factory=set)  # known to be measurements: never set aside
    set_aside: list[str] = field(default_factory=list)

    def drop(self, rows: pd.DataFrame, unwanted: pd.Series, reason: str) -> pd.DataFrame:
        """Return `rows` without the unwanted ones, recording each of those with the reason."""
        if not unwanted.any():
            return rows
        gone = rows.reindex(columns=[*ORIGIN, "subject", "scan"])[unwanted]
        for source, row, subject, scan in gone.itertuples(index=False):
            label = next((name for name in (scan, subject) if pd.notna(name)), "")
            self.left_out.append((source, row, label, reason))
        return rows[~unwanted]

    def record(self, source: str, path: Path) -> None:
        """Keep the hash of an input."""
        with path.open("rb") as file:
            self.hashes[source] = hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def excluded(self) -> pd.DataFrame:
        """The rows left out so far."""
        table = pd.DataFrame(self.left_out, columns=["source", "row", "id", "reason"])
        return table.astype({"source": "str", "row": "Int64", "id": "str", "reason": "str"})


def place(row: pd.Series) -> str:
    """Say where a row came from."""
    return f"{row['_source']}, row {row['_row']:.0f}" if pd.notna(row["_row"]) else row["_source"]


def some(names: object, limit: int = 6) -> str:
    """List the first few names for a message."""
    listed = [str(name)[:60] for name in pd.Index(names)]
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
