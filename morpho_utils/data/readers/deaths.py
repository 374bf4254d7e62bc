"""Read when people died, from a `death_age` or a `death_date` on any of their rows."""

import pandas as pd

from morpho_utils.data.ledger import Ledger, some
from morpho_utils.errors import MorphoError

COLUMNS = ["death_age", "death_date"]


def _refuse(rows: pd.DataFrame, problem: str) -> None:
    if len(rows):
        people = some(rows["subject"].unique(), 3)
        raise MorphoError(f"{some(rows['_source'].unique())}: for {people}, {problem}")


def on_every_row(rows: pd.DataFrame) -> pd.DataFrame:
    """Repeat a death on all its person's rows, so that it outlasts any that is left out."""
    people = rows.groupby("subject")
    for name in rows.columns.intersection(COLUMNS):
        twice = people[name].transform("nunique") > 1
        _refuse(rows[twice], f"column {name!r} has more than one value. Correct it.")
        rows = rows.assign(**{name: people[name].transform("first")})
    return rows


def as_ages(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Turn dates of death into ages, and refuse a visit that comes after a death."""
    if rows.filter(COLUMNS).isna().all(axis=None):
        return rows
    age = rows.get("death_age", pd.Series(float("nan"), rows.index))
    late = rows["age"] >= age + 1  # an age at death is often in whole years
    if "death_date" in rows:
        left = (rows["death_date"] - rows.get("date", pd.NaT)).dt.days / 365.25
        from_date = (rows["age"] + left).groupby(rows["subject"]).transform("max")
        _refuse(
            rows[rows["death_date"].notna() & from_date.isna() & age.isna()],
            "there is a `death_date` but no visit has a `date`. Add one, or give `death_age`.",
        )
        _refuse(
            rows[(from_date - age).abs() > 1.5],
            "`death_age` and `death_date` disagree by over a year. Correct one.",
        )
        age, late = from_date.fillna(age), late | (left < 0)
    _refuse(
        rows[late],
        "a visit comes after the death. Correct it, and leave the death blank for the living.",
    )
    rows = rows.assign(death_age=age)
    n_dead = rows["subject"][rows["death_age"].notna()].nunique()
    ledger.notes.append(f"{n_dead:,} people have died. A blank death means alive when last seen.")
    return rows
