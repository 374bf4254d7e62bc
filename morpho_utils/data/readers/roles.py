"""Keep covariates, and columns that only look like measurements, apart from the measurements."""

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import COLUMNS
from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.names import DETAILS, ROLES, is_recognised, plain, standard_name
from morpho_utils.errors import MorphoError, suggest

MIN_REPEATS = 3  # fewer repeated values than this can be equal by chance
MIN_EVIDENCE = 10
MAX_CODES = 6


def find_covariates(rows: pd.DataFrame, wanted: list[str], ledger: Ledger) -> list[str]:
    """The columns that a YAML file names as covariates."""
    columns = {plain(name): name for name in rows if not name.startswith("_")}
    found = []
    for name in map(standard_name, wanted):
        if name in (*COLUMNS, "date") or (name in ROLES and name not in DETAILS):
            ledger.notes.append(f"{name} has a role of its own, so it is not also a covariate.")
        elif plain(name) in columns and rows[columns[plain(name)]].notna().any():
            found.append(columns[plain(name)])
        else:
            raise MorphoError(
                f"`covariates` names {name!r}, but no table has values under that name. "
                + suggest(name, columns.values())
            )
    return list(dict.fromkeys(found))


def with_lasting_facts(rows: pd.DataFrame, covariates: list[str], ledger: Ledger) -> pd.DataFrame:
    """Repeat a person's sex, group and unchanging covariates on all their rows."""
    people = rows.groupby("subject")
    for name in rows.columns.intersection(["sex", "group", *covariates]):
        values = rows[name]
        if name != "sex" and values.dtype != float:  # one category, whatever its letter case
            values = values.astype("str")
            values = values.groupby(values.str.casefold()).transform("first")
        own = values.groupby(people.ngroup())
        changes = own.transform("nunique") > 1
        who = some(rows["subject"][changes].unique())
        if who and name == "sex":
            raise MorphoError(
                f"{some(rows['_source'].unique())}: column 'sex' changes between the visits of "
                f"{who}. Correct it, or check that the ID is not shared."
            )
        if who and name == "group":
            ledger.notes.append(f"The group changes for {who}, so their first is used.")
            earliest = rows.sort_values(list(rows.filter(["date", "days", "years", "age"]))).index
            values = values[earliest].groupby(rows["subject"]).transform("first")
        rows = rows.assign(**{name: values.where(changes, own.transform("first"))})
    return rows


def without_impostors(measured: pd.DataFrame, visits: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Set aside each unrecognised column that behaves like a fact, a clock or the diagnosis."""
    person, years = pd.factorize(visits["subject"])[0], visits["years"].to_numpy()
    stage = visits["diagnosis"].cat.codes.where(visits["diagnosis"].notna())
    outcomes = [stage, *(stage.groupby(person).transform(how) for how in ("last", "max"))]
    found: dict[str, list[str]] = {}
    unknown = [n for n in measured if not is_recognised(n) and plain(n) not in ledger.asked_for]
    for name in unknown:
        if reason := _fault(measured[name].to_numpy(), person, years, outcomes):
            found.setdefault(reason, []).append(name)
            ledger.set_aside.append(name)
    kept = [name for name in unknown if name not in ledger.set_aside]
    if kept and visits["subject"].is_unique:
        ledger.notes.append(
            f"Taken for measurements: {some(kept, 40)}. With one visit each, they cannot be told "
            "from background facts: list those under `covariates` or `ignore` in a YAML file."
        )
    for reason, names in found.items():
        ledger.notes.append(
            f"Set aside, as each {reason}: {some(names, len(names))}. To use one, list it under "
            "`covariates` or `features` in a YAML file."
        )
    return measured.drop(columns=ledger.set_aside)


def _fault(
    values: np.ndarray, person: np.ndarray, years: np.ndarray, outcomes: list[pd.Series]
) -> str | None:
    given, n_rows = ~np.isnan(values), np.bincount(person)
    values, person, years = values[given], person[given], years[given]
    repeat = np.diff(person, prepend=-1) == 0  # rows are in order of person and time
    n_visits = n_rows[person[~repeat]]
    change, wait = np.diff(values)[repeat[1:]], np.diff(years)[repeat[1:]]
    # Given once, it is as unchanging as when it is copied down, if people had visits to spare.
    repeated = len(change) >= MIN_REPEATS and person[repeat].min() < person[repeat].max()
    given_once = (n_visits > 1).sum() >= max(MIN_REPEATS, len(n_visits) / 2)
    if (repeated or given_once) and not change.any():
        return "never changes within a person"
    if len(change) >= MIN_EVIDENCE:
        rate = np.median(change / wait)
        if rate and (np.abs(change / rate - wait) < 0.02 + 0.02 * wait).mean() > 0.9:
            return "only counts time"
    codes, distinct = pd.factorize(values)
    if len(distinct) <= MAX_CODES:
        for outcome in outcomes:
            stage = outcome.to_numpy()[given]
            known = ~np.isnan(stage)
            counts = np.zeros((len(distinct), int(stage[known].max(initial=0)) + 1))
            np.add.at(counts, (codes[known], stage[known].astype(int)), 1)
            if _determines(counts) or _determines(counts.T):
                return "only recodes the diagnosis"
    return None


def _determines(counts: np.ndarray) -> bool:
    """Whether knowing the row removes nearly every error in guessing the column."""
    total = counts.sum()
    blind, informed = total - counts.sum(axis=0).max(), total - counts.max(axis=1).sum()
    return bool(total >= 2 * MIN_EVIDENCE and blind >= MIN_REPEATS and informed <= 0.05 * blind)
