"""Join what several files say about the same scans, visits and people."""

import pandas as pd

from morpho_utils.data.ledger import ORIGIN, Ledger, place, some
from morpho_utils.data.names import CLOCKS
from morpho_utils.errors import MorphoError

VISIT_KEYS = ("visit", *CLOCKS, "scan", "age")
UNMATCHED_SCAN = "unmatched ID: the scan is not in the visit sheet"
UNMATCHED_PERSON = "unmatched ID: the person has no scan"


def join(parts: list[pd.DataFrame], ledger: Ledger) -> pd.DataFrame:
    """Make one table with a row per visit.

    A part has a row per scan (it has no `subject`), per visit, or per person. Parts of the same
    sort are pooled, so it does not matter whether they add people or add columns.
    """
    parts = _keyed_by_scan([without_copies(part, ledger) for part in parts])
    _check_spellings(parts)
    scans = [part for part in parts if "subject" not in part]
    visits = [part for part in parts if "subject" in part and _is_per_visit(part)]
    people = [part for part in parts if "subject" in part and not _is_per_visit(part)]
    if not visits and not people:
        raise MorphoError(
            "Found scans, but no sheet that says whose they are. Put a table such as visits.csv "
            "beside them, with the columns scan, subject, age and sex, and date and diagnosis if "
            f"you have them, and give the folder. The scans are {some(scans[0]['scan'], 3)}."
        )
    if scans and not visits:
        visits = _sessions(scans, people)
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
    if people:
        rows = _add_people(rows, pool(people, ["subject"]), ledger)
    return rows.copy() if len(parts) > 1 else rows  # in one block, to which columns can be added


def ids(part: pd.DataFrame) -> pd.Series:
    """Whom, or else which scan, each row is about."""
    return part["subject" if "subject" in part else "scan"]


def _scan_names(rows: pd.DataFrame) -> list[pd.Series]:
    """What each row's scan may be called, besides its subject."""
    names = [rows["scan"]] if "scan" in rows else []
    if "visit" in rows and "subject" in rows:
        names += [rows["subject"] + joint + rows["visit"] for joint in ("_", "_ses-")]
    return names


def _keyed_by_scan(parts: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Programs head a column of scans `subject`. Tell such a table by the names that it holds."""
    keyed = []
    for part in parts:
        if "subject" in part and part.columns.intersection([*VISIT_KEYS, "sex"]).empty:
            scans = {name for other in parts for names in _scan_names(other) for name in names}
            people = {name for other in parts if "sex" in other for name in ids(other)}
            if part["subject"].isin(scans - people).any():
                part = part.rename(columns={"subject": "scan"})
        keyed.append(part)
    return keyed


def _check_spellings(parts: list[pd.DataFrame]) -> None:
    """Refuse `sub-8` in one table and `sub-08` in another. In one table they are two people."""
    if len(parts) == 1:
        return
    found = pd.concat(
        part[["_source"]].assign(id=ids(part), part=n).drop_duplicates("id")
        for n, part in enumerate(parts)
    ).reset_index(drop=True)
    found["key"] = found["id"].str.lower().str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)
    together = found.groupby(["key", "part"])["id"].transform("size")
    spellings = found.groupby("key")["id"].transform("nunique")
    if (split := spellings > together.groupby(found["key"]).transform("max")).any():
        alike = found[found["key"] == found["key"][split].iloc[0]].drop_duplicates("id")
        raise MorphoError(
            f"{some(alike['_source'].unique())}: the IDs {some(alike['id'])} differ only in letter "
            "case or leading zeros. Spell one person's ID one way, or give two people distinct IDs."
        )


def _sessions(scans: list[pd.DataFrame], people: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """With no sheet of visits, take them from scans that are named as `sub-01_ses-02`."""
    rows = pd.concat([part[[*ORIGIN, "scan"]] for part in scans], ignore_index=True)
    rows = rows.join(rows["scan"].str.extract(r"^(?P<subject>.+?)_(?P<visit>ses-[^_]+)"))
    rows = rows[rows["subject"].isin(pd.concat(map(ids, people)))].drop_duplicates("scan")
    return [rows.sort_values("scan")] if len(rows) else []


def pool(parts: list[pd.DataFrame], key: list[str]) -> pd.DataFrame:
    """Merge the rows that share a key, refusing any that contradict each other."""
    rows = pd.concat(parts, ignore_index=True)
    rows = rows.copy() if len(parts) > 1 else rows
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
                f"{place(first)} and {place(second)} describe the same visit ({who}) but "
                f"disagree on {name!r}: {first[name]} and {second[name]}. Correct or remove one; "
                "if they are different visits, give each its own `date` or `years`."
            )
    return merged


def _sources(parts: list[pd.DataFrame]) -> str:
    return some(pd.concat([part["_source"] for part in parts]).unique())


def without_copies(part: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Leave out rows that repeat an earlier one in every column."""
    alike = part.filter(["subject", *VISIT_KEYS]).duplicated(keep=False)
    if not alike.any():
        return part
    prints = pd.util.hash_pandas_object(part[alike].drop(columns=ORIGIN), index=False)
    copies = prints.duplicated().reindex(part.index, fill_value=False)
    return ledger.drop(part, copies, "exact copy of another row")


def _is_per_visit(part: pd.DataFrame) -> bool:
    timed = any(key in part for key in VISIT_KEYS if key != "age")
    return timed or ("age" in part and part["subject"].duplicated().any())


def _add_scans(rows: pd.DataFrame, scans: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Find each scan's visit: by the `scan` column, as `subject_visit`, or by the subject alone."""
    guesses = [*_scan_names(rows), rows["subject"]]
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
            f"{place(rows[twice].iloc[0])}: the scan {names[twice].iloc[0]!r} fits more than one "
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
    if "visit" in rows:  # for want of a clock, ses-2 comes before ses-10
        number = rows["visit"].str.extract(r"(\d+)")[0].astype(float).fillna(0)
        rows = rows.loc[number.sort_values(kind="stable").index]
    rows = rows.sort_values([k for k in (*CLOCKS, "age") if k in rows][:1], kind="stable")
    facts = people.drop(columns=ORIGIN).set_index("subject").reindex(rows["subject"])
    facts = facts.set_axis(rows.index)
    later = rows["subject"].duplicated()
    for name in facts.columns.intersection(["age", "diagnosis"]):
        facts[name] = facts[name].mask(later)
        if later.any() and name not in rows:
            ledger.notes.append(f"The {name} is given once per person: taken as the first visit's.")
    return filled_from(rows, facts)


def filled_from(rows: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Fill blanks from another table of the same rows, and add the columns that only it has."""
    both = rows.columns.intersection(other.columns)
    rows = rows.fillna({name: other[name] for name in both})
    return pd.concat([rows, other.drop(columns=both)], axis="columns")
