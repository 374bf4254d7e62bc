"""Join what several files say about the same scans, visits and people."""

import pandas as pd

from morpho_utils.data.ledger import ORIGIN, Ledger, some
from morpho_utils.errors import MorphoError

VISIT_KEYS = ("visit", "date", "years", "scan", "age")
UNMATCHED_SCAN = "unmatched ID: the scan is not in the visit sheet"
UNMATCHED_PERSON = "unmatched ID: the person has no scan"


def join(parts: list[pd.DataFrame], ledger: Ledger) -> pd.DataFrame:
    """Make one table with a row per visit.

    A part has a row per scan (it has no `subject`), per visit, or per person. Parts of the same
    sort are pooled, so it does not matter whether they add people or add columns.
    """
    parts = [without_copies(part, ledger) for part in parts]
    scans = [part for part in parts if "subject" not in part]
    visits = [part for part in parts if "subject" in part and _is_per_visit(part)]
    people = [part for part in parts if "subject" in part and not _is_per_visit(part)]
    if not visits and not people:
        raise MorphoError(
            "Found scans, but no sheet that says whose they are. Put a table such as visits.csv "
            "beside them, with the columns scan, subject, age and sex, and date and diagnosis if "
            f"you have them, and give the folder. The scans are {some(scans[0]['scan'], 3)}."
        )
    if not visits:
        rows, people = pool(people, ["subject"]), []
    elif len(visits) == 1:
        rows = visits[0].reset_index(drop=True)
    else:
        key = next((k for k in VISIT_KEYS if all(k in part for part in visits)), None)
        if key is None:
            raise MorphoError(
                f"The visits in {_sources(visits)} cannot be matched. "
                "Give each of these files a `visit` or `date` column."
            )
        visits = [ledger.drop(part, part[key].isna(), f"no {key}") for part in visits]
        rows = pool(visits, ["subject", key])
        ledger.notes.append(
            f"Files were matched on subject and {key}: their {sum(map(len, visits)):,} rows "
            f"describe {len(rows):,} visits."
        )
    if scans:
        rows = _add_scans(rows, pool(scans, ["scan"]), ledger)
    return _add_people(rows, pool(people, ["subject"]), ledger) if people else rows


def pool(parts: list[pd.DataFrame], key: list[str]) -> pd.DataFrame:
    """Merge the rows that share a key, refusing any that contradict each other."""
    rows = pd.concat(parts, ignore_index=True).copy()
    shared = rows.duplicated(key, keep=False)
    if not shared.any():
        return rows
    groups = rows.groupby(key, sort=False, dropna=False).ngroup()
    merged = rows.groupby(groups).first()
    for name in rows.columns.difference([*key, *ORIGIN], sort=False):
        values, kept = rows[name], merged[name].take(groups).set_axis(rows.index)
        if values.dtype == float:  # the same value may be rounded differently in two files
            differs = (values - kept).abs() > 1e-5 * kept.abs()
        else:
            differs = values.notna() & (values != kept)
        if differs.any():
            second = rows.loc[differs.idxmax()]
            first = rows[(groups == groups[second.name]) & values.notna()].iloc[0]
            who = ", ".join(f"{k} {second[k]}" for k in key if k != "years")
            raise MorphoError(
                f"{_place(first)} and {_place(second)} describe the same visit ({who}) but "
                f"disagree on {name!r}: {first[name]} and {second[name]}. Correct or remove one; "
                "if they are different visits, give each its own `date` or `years`."
            )
    return merged


def _place(row: pd.Series) -> str:
    return f"{row['_source']}, row {row['_row']:.0f}" if pd.notna(row["_row"]) else row["_source"]


def _sources(parts: list[pd.DataFrame]) -> str:
    return some(pd.concat([part["_source"] for part in parts]).unique())


def without_copies(part: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Leave out rows that repeat an earlier one in every column."""
    prints = pd.util.hash_pandas_object(part.drop(columns=ORIGIN), index=False)
    return ledger.drop(part, prints.duplicated(), "exact copy of another row")


def _is_per_visit(part: pd.DataFrame) -> bool:
    timed = any(key in part for key in VISIT_KEYS if key != "age")
    return timed or ("age" in part and part["subject"].duplicated().any())


def _add_scans(rows: pd.DataFrame, scans: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Find each scan's visit: by the `scan` column, as `subject_visit`, or by the subject alone."""
    guesses = [rows["scan"]] if "scan" in rows else []
    if "visit" in rows:
        guesses.append(rows["subject"] + "_" + rows["visit"])
    guesses.append(rows["subject"])
    guesses = [guess.str.replace(r"\.long\..*", "", regex=True) for guess in guesses]
    names = max(guesses, key=lambda guess: scans["scan"].isin(guess).sum())
    found = names.isin(scans["scan"])
    if not found.any():
        raise MorphoError(
            f"No scan ({some(scans['scan'], 3)}) is named in {_sources([rows])} "
            f"({some(guesses[0].dropna(), 3)}). Add a `scan` column with exactly these names."
        )
    if (twice := found & names.duplicated()).any():
        raise MorphoError(
            f"{_place(rows[twice].iloc[0])}: the scan {names[twice].iloc[0]!r} fits more than one "
            "visit. Add a `scan` column that names each scan once."
        )
    rows = rows.assign(scan=names.where(found))
    rows = ledger.drop(rows, ~rows["subject"].isin(rows["subject"][found]), UNMATCHED_PERSON)
    scans = ledger.drop(scans, ~scans["scan"].isin(names), UNMATCHED_SCAN)
    scanned = rows["scan"].notna()
    return pd.concat([pool([rows[scanned], scans], ["scan"]), rows[~scanned]], ignore_index=True)


def _add_people(rows: pd.DataFrame, people: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Repeat a person's facts at each visit, except those that hold only for the first."""
    people = ledger.drop(
        people, ~people["subject"].isin(rows["subject"]), "unmatched ID: the person has no visit"
    )
    rows = rows.sort_values([k for k in ("date", "years", "age") if k in rows][:1], kind="stable")
    facts = people.drop(columns=ORIGIN).set_index("subject").reindex(rows["subject"])
    facts = facts.set_axis(rows.index)
    later = rows["subject"].duplicated()
    for name in facts.columns.intersection(["age", "diagnosis"]):
        facts[name] = facts[name].mask(later)
        if later.any() and name not in rows:
            ledger.notes.append(f"The {name} is given once per person: taken as the first visit's.")
    both = rows.columns.intersection(facts.columns)
    rows = rows.fillna({name: facts[name] for name in both})
    return pd.concat([rows, facts.drop(columns=both)], axis="columns")
