"""Work out when each visit was and how old the person was, checking one clock against another."""

from itertools import combinations

import numpy as np
import pandas as pd

from morpho_utils.data.ledger import Ledger, place, some
from morpho_utils.data.names import CLOCKS
from morpho_utils.data.readers.join import pool
from morpho_utils.data.readers.wide import years_in_label
from morpho_utils.errors import MorphoError

DAYS_PER_YEAR = 365.25
# How many years a clock may be out. Weeks and months are often those of the study's plan.
SLACK = {"date": 0.05, "days": 0.05, "weeks": 0.5, "months": 0.5}
OLDEST_STATED_AGE = 89  # older people are often all given this age, for their privacy
PLACEHOLDERS = pd.to_datetime(["1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"])


def with_years_and_age(rows: pd.DataFrame, ledger: Ledger, *, check: bool = True) -> pd.DataFrame:
    """Give each visit one row, with its `years` from the finest clock and its `age`.

    If `check` is true, a row whose clocks disagree is refused.
    """
    rows = _dated_by_visit(rows)
    person = pd.Series(pd.factorize(rows["subject"])[0], rows.index)
    by_birth = pd.Series(np.nan, rows.index)
    if "birth_date" in rows and "date" in rows:
        born = rows["birth_date"].groupby(person).transform("first")
        by_birth = (rows["date"] - born).dt.days / DAYS_PER_YEAR
    stated = rows.get("age", pd.Series(np.nan, rows.index))
    clocks = _clocks(rows, person, stated, ledger)

    name = next(iter(clocks), "age")
    time = clocks.get(name, stated)
    for coarser in list(clocks.values())[1:]:
        offset = (time - coarser).groupby(person).transform("median")
        offset = offset.mask(time.groupby(person).transform("count") == 0, 0)
        time = time.fillna(coarser + offset)
    alone = ~person.duplicated(keep=False)
    time = time.mask(alone, 0.0)
    if not alone.all():
        ledger.notes.append(f"Time since the first visit comes from the {name!r} column.")
    if not clocks and time.isna().any():
        ledger.notes.append("Some visits have no age or time. To keep them, add `date` or `years`.")
    elapsed = time - time.groupby(person).transform("min")
    if elapsed.max() > 80:
        last = rows.loc[elapsed.idxmax()]
        raise MorphoError(
            f"{place(last)}: the visits of {last['subject']} "
            f"span {elapsed.max():,.0f} years. Check {name!r} for a stand-in such as 1900-01-01; "
            "for days or months, state the `unit` in a YAML file."
        )
    age = _moved_on(stated, elapsed, person, ledger)
    if check:
        exact = age.where(stated < OLDEST_STATED_AGE)
        slack = {name: SLACK.get(name) or _slack(clock) for name, clock in clocks.items()}
        _check(rows, clocks | {"age": exact}, slack | {"age": _slack(stated)}, person)
        wrong = ((exact - by_birth).abs() > 1.1) | (by_birth < 0) | (by_birth > 120)
        _refuse(rows, wrong, "the date of birth does not fit the visit's date and age.")

    age = age.fillna(by_birth)
    at_baseline = (age - elapsed).groupby(person).transform("median")
    # An enrolment form has an age but often no date.
    at_baseline = at_baseline.fillna(age.groupby(person).transform("first"))
    rows = rows.assign(years=time, age=age, _expected_age=at_baseline + elapsed)
    rows = ledger.drop(rows, rows["years"].isna(), f"no {name}")
    ledger.drop(rows, rows.duplicated(["subject", "years"]), "merged with a row of the same visit")
    rows = pool([rows], ["subject", "years"])
    rows["age"] = rows["age"].fillna(rows.pop("_expected_age"))
    return ledger.drop(rows, rows["age"].isna(), "no age: it is blank, or the ID is unmatched")


def _dated_by_visit(rows: pd.DataFrame) -> pd.DataFrame:
    """Give an undated row the time of its visit, where the visit has only one."""
    if "visit" not in rows:
        return rows
    visits = rows.groupby(["subject", "visit"])
    for name in rows.columns.intersection([*CLOCKS, "age"]):
        only = visits[name].transform("first").where(visits[name].transform("nunique") == 1)
        rows = rows.assign(**{name: rows[name].fillna(only)})
    return rows


def _clocks(
    rows: pd.DataFrame, person: pd.Series, age: pd.Series, ledger: Ledger
) -> dict[str, pd.Series]:
    """Every clock but age, in years, finest first. The last resort is a label such as `m12`."""
    clocks = {name: rows[name] for name in CLOCKS if name in rows and rows[name].notna().any()}
    for name in [name for name in clocks if name != "date"]:
        people = clocks[name].groupby(person)
        spare = name != "years" or "date" in clocks
        if spare and people.count().max() > 1 and people.nunique().max() == 1:
            ledger.notes.append(f"The {name} never change between visits, so they were not used.")
            del clocks[name]
    if "date" in clocks:
        date = clocks["date"]
        clocks["date"] = (date - date.groupby(person).transform("min")).dt.days / DAYS_PER_YEAR
        others = clocks["date"].mask(date.isin(PLACEHOLDERS)).groupby(person).transform("min")
        stand_in = date.isin(PLACEHOLDERS) & (others > 15)
        _refuse(rows, stand_in, "the date looks like a program's stand-in for a blank.")
    if not clocks and "visit" in rows and age.groupby(person).nunique().max() <= 1:
        planned = rows["visit"].map(years_in_label, na_action="ignore").astype(float)
        if (planned > 0).any():
            clocks["visit"] = planned
    return clocks


def _slack(years: pd.Series) -> float:
    """How far out ages or years may be, going by how they were rounded."""
    return 1.0 if (years.dropna() % 0.5 == 0).mean() > 0.5 else 0.45


def _moved_on(age: pd.Series, elapsed: pd.Series, person: pd.Series, ledger: Ledger) -> pd.Series:
    """Turn a baseline age on every row into the age at each visit."""
    aged = elapsed.where(age.notna()).groupby(person)
    long_followed = aged.transform("max") - aged.transform("min") > _slack(age) + 0.05
    people = age.groupby(person)
    if long_followed.any() and (people.transform("nunique")[long_followed] == 1).all():
        ledger.notes.append("Age never changes between visits, so it was taken as age at baseline.")
        return people.transform("first") + elapsed
    return age


def _check(
    rows: pd.DataFrame, clocks: dict[str, pd.Series], slack: dict[str, float], person: pd.Series
) -> None:
    for one, other in combinations(clocks, 2):
        gap = clocks[one] - clocks[other]
        people = gap.groupby(person)
        spread = people.transform("max") - people.transform("min")
        if (wrong := spread > slack[one] + slack[other] + 0.05).any():
            # Blame the row furthest from the person's others; of two, the later in the file.
            worst = (gap - people.transform("median")).abs()[wrong].round(6)[::-1].idxmax()
            _refuse(
                rows,
                pd.Series(rows.index == worst, rows.index),
                f"{one!r} and {other!r} disagree by {spread[worst]:.1f} years on the time since "
                f"the other visits. People affected: {some(rows['subject'][wrong].unique(), 3)}.",
            )


def _refuse(rows: pd.DataFrame, wrong: pd.Series, problem: str) -> None:
    if wrong.any():
        row = rows[wrong].iloc[0]
        raise MorphoError(
            f"{place(row)}: for {row['subject']}, {problem} Correct the cell or leave it blank, "
            "or `ignore` the column in a YAML file."
        )
