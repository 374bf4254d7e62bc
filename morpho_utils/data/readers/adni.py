"""Join ADNI's tables into one row per visit.

Written from ADNI's published dictionaries; it has not been tried on a real download.
"""

import re

import pandas as pd

from morpho_utils.data.ledger import ORIGIN, Ledger, some
from morpho_utils.data.manifest import QC
from morpho_utils.data.names import BACKGROUND
from morpho_utils.data.readers.adni_tables import CSF, KINDS, Download
from morpho_utils.data.readers.assemble import apply_qc
from morpho_utils.data.readers.clocks import DAYS_PER_YEAR
from morpho_utils.data.readers.join import filled_from, pool, without_copies
from morpho_utils.data.readers.sheets import naming
from morpho_utils.errors import MorphoError

CREDIT = (
    "Data were obtained from the Alzheimer's Disease Neuroimaging Initiative "
    "([ADNI](https://adni.loni.usc.edu)), whose data use agreement sets the acknowledgement that "
    "a publication must carry."
)
KEY = ["subject", "visit"]
SHARED = [*ORIGIN, *KEY, "date", "phase", "site"]
SCREENING = ["sc", "scmri", "v01", "v02", "4_sc"]
BASELINE = ["bl", "m0", "m00", "v03", "4_bl"]
SAME_VISIT_DAYS, NEAR_DAYS, LABEL_DAYS = 21, 92, 183
SCANS = "FreeSurfer measurements"
DATED = re.compile(
    r"(?P<table>.*?)(_\d\d_\d\d_\d\d)?(_(?P<date>\d\d[a-z]{3}\d{4}))?( \(\d+\))?\.\w+"
)


def read_adni(downloads: list[Download], qc: QC, ledger: Ledger) -> pd.DataFrame:
    """Start from the visits with a diagnosis, then attach every other table to them."""
    tables: dict[str, list[pd.DataFrame]] = {kind: [] for kind in KINDS}
    read = []
    for download in _one_assay(_newest(downloads, ledger), ledger):
        with naming(download.source):
            read.append((download, download.read()))
    withdrawn = pd.concat([rows["subject"][rows.pop("_withdrawn")] for _, rows in read]).dropna()
    for download, rows in read:
        ledger.notes.append(f"{download.source}: {len(rows):,} rows, read as {download.kind}.")
        rows = ledger.drop(rows, rows["subject"].isin(withdrawn), "withdrawn by ADNI")
        tables[str(download.kind)].append(ledger.drop(rows, rows["subject"].isna(), "no ID"))
    facts = [*tables.pop("demographics"), *tables.pop("APOE genotypes")]
    if not any(tables.values()) or not any("sex" in t for t in (*tables["ADNIMERGE"], *facts)):
        found = some([f"{download.source} ({download.kind})" for download in downloads])
        raise MorphoError(
            f"{found}: expected ADNIMERGE, with its DX, AGE and PTGENDER columns, or else DXSUM "
            "together with PTDEMOG. Put the tables in one folder and give that folder."
        )
    if tables[SCANS]:
        tables[SCANS] = [apply_qc(pd.concat(tables[SCANS], ignore_index=True).copy(), qc, ledger)]

    visits = None
    for kind, group in tables.items():
        for rows in group:
            visits = _attach(rows, visits, kind, ledger)
    assert visits is not None
    visits = visits.reset_index().drop(columns="visit")
    lasting = visits.columns.intersection(["sex", "PTEDUCAT", "APOE4", *BACKGROUND])
    visits = visits.fillna(dict(visits.groupby("subject")[lasting].transform("first").items()))
    for rows in facts:
        visits = _add_facts(visits, rows, ledger)
    clash = visits.duplicated(["subject", "date"]) & visits["date"].notna()
    return _with_age(ledger.drop(visits, clash, "same date as another of the person's visits"))


def _newest(downloads: list[Download], ledger: Ledger) -> list[Download]:
    """Of several dated copies of a table, keep the last downloaded."""
    names = pd.Series([download.source.lower() for download in downloads]).str.extract(DATED)
    names["date"] = pd.to_datetime(names["date"], format="%d%b%Y", errors="coerce")
    names = names.sort_values("date", ascending=False, kind="stable")
    older = names["table"].duplicated() & names["table"].notna()
    for position in names.index[older]:
        ledger.notes.append(f"{downloads[position].source}: not used, as there is a newer copy.")
        del ledger.hashes[downloads[position].source]
    return [downloads[position] for position in names.index[~older]]


def _one_assay(downloads: list[Download], ledger: Ledger) -> list[Download]:
    """Assays differ in scale, so keep Elecsys's tables, or else the first other."""
    assays = [download.source for download in downloads if download.kind == CSF]
    kept = [source for source in assays if "ELECSYS" in source.upper()] or assays[:1]
    for source in (source for source in assays if source not in kept):
        ledger.notes.append(f"{source}: not used, as assays are never merged.")
        del ledger.hashes[source]
    return [d for d in downloads if d.kind != CSF or d.source in kept]


def _attach(
    rows: pd.DataFrame, visits: pd.DataFrame | None, kind: str, ledger: Ledger
) -> pd.DataFrame:
    """Add one table's rows to `visits`, filling gaps and opening new visits where need be."""
    defines_visits = kind in ("ADNIMERGE", "diagnoses")
    rows = ledger.drop(rows, rows["visit"] == "f", "failed screening")
    rows = ledger.drop(rows, rows["visit"] == "nv", "belongs to no visit (nv)")
    rows = ledger.drop(rows, rows.drop(columns=SHARED).isna().all(axis="columns"), "no value")
    rows = without_copies(rows, ledger)
    screening = rows["visit"].isin(SCREENING)
    people = pd.Index([] if visits is None else visits.index.get_level_values("subject"))
    if defines_visits:
        pool([rows], [*KEY, "date"])  # refuses two accounts of one visit that disagree
        enrolled = rows["subject"].isin(rows["subject"][~screening]) | rows["subject"].isin(people)
        rows = ledger.drop(rows, ~enrolled, "screened, but never seen at baseline")
    elif visits is not None:
        rows = ledger.drop(rows, ~rows["subject"].isin(people), "unmatched ID: no diagnosis row")

    screening = screening[rows.index]
    rows = rows.assign(visit=_match_visits(rows, screening, visits))
    rows = ledger.drop(rows, rows["visit"].isna(), "neither a date nor a usual visit code")
    rows = _best_first(rows, screening, kind)
    if defines_visits:  # one label on two dates is two visits
        again = rows.duplicated(KEY) & ~screening[rows.index] & rows["date"].notna()
        rows["visit"] = rows["visit"].mask(again, rows["date"].astype("str"))
    what = "scan" if kind == SCANS else "row"
    rows = ledger.drop(rows, rows.duplicated(KEY), f"another {what} was chosen for this visit")
    rows = rows.drop(columns=["_unaccelerated", "_run", "_image"], errors="ignore").set_index(KEY)
    if visits is None:
        return rows

    index = visits.index.append(rows.index.difference(visits.index))
    visits, rows = visits.reindex(index), rows.reindex(index)
    if kind == SCANS:  # head size and scanner must be those of the scan whose regions are used
        of_scan = visits.columns.intersection(rows.columns).difference(SHARED)
        visits = visits.assign(**filled_from(rows[of_scan], visits[of_scan]))
    return filled_from(visits, rows).copy()


def _match_visits(
    rows: pd.DataFrame, screening: pd.Series, visits: pd.DataFrame | None
) -> pd.Series:
    """Name each row's visit: by its label where the dates bear that out, else by the nearest date.

    Codes such as `init`, `y1` and `v11` count from entry to a phase, so only their dates are used.
    """
    label = rows["visit"].mask(screening | rows["visit"].isin(BASELINE), "bl")
    label = label.where(label.str.fullmatch(r"bl|m\d+"))
    own = rows["date"].astype("str")
    if visits is None:
        return label.fillna(own)
    dates = visits["date"].dropna()
    labelled = dates.reindex(pd.MultiIndex.from_arrays([rows["subject"], label]))
    label = label.mask((rows["date"] - labelled.to_numpy()).dt.days.abs() > LABEL_DAYS)

    dated = rows[["subject", "date"]].dropna().sort_values("date")
    known = dates.reset_index().sort_values("date").astype(dated.dtypes)

    def nearest(days: int) -> pd.Series:
        within = pd.Timedelta(days=days)
        found = pd.merge_asof(
            dated, known, on="date", by="subject", direction="nearest", tolerance=within
        )
        return found["visit"].set_axis(dated.index).reindex(rows.index)

    return nearest(SAME_VISIT_DAYS).fillna(label).fillna(nearest(NEAR_DAYS)).fillna(own)


def _best_first(rows: pd.DataFrame, screening: pd.Series, kind: str) -> pd.DataFrame:
    """Order the rows so that the first of each visit is the one to keep."""
    merit = pd.DataFrame({"baseline": ~screening[rows.index]})
    if kind == SCANS:
        # A change of version or scanner looks like atrophy, so stay with the person's usual one.
        series = [rows[name] for name in ("subject", "_source", "field_strength")]
        merit.insert(0, "usual", rows["visit"].groupby(series, dropna=False).transform("nunique"))
        merit.insert(1, "qc", rows["qc"].map({"Pass": 3, "Partial": 1, "Fail": 0}).fillna(2))
        merit = merit.join(rows[["_unaccelerated", "_run", "_image"]])
    return rows.loc[merit.sort_values(list(merit), ascending=False, kind="stable").index]


def _add_facts(visits: pd.DataFrame, rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Fill in what holds for a person at every visit, from the earliest row that states it."""
    rows = ledger.drop(rows, ~rows["subject"].isin(visits["subject"]), "unmatched ID: no visit")
    facts = rows.sort_values("date", kind="stable").groupby("subject").first()
    facts = facts.drop(columns=[*ORIGIN, "visit", "date", "phase"]).reindex(visits["subject"])
    return filled_from(visits, facts.set_axis(visits.index))


def _with_age(visits: pd.DataFrame) -> pd.DataFrame:
    """ADNIMERGE repeats the age at baseline on every row; PTDEMOG gives the month of birth."""
    person = visits["subject"]
    age = pd.Series(float("nan"), visits.index)
    if "_baseline_age" in visits:
        dates = visits["date"].where(visits["_baseline_age"].notna())
        elapsed = (dates - dates.groupby(person).transform("min")).dt.days / DAYS_PER_YEAR
        age = visits["_baseline_age"] + visits["years"].fillna(elapsed)
    if "_birth" in visits:
        by_birth = (visits["date"] - visits["_birth"]).dt.days / DAYS_PER_YEAR
        age = age.mask(age.groupby(person).transform("count") == 0, by_birth)
    return visits.drop(columns=["_baseline_age", "_birth"], errors="ignore").copy().assign(age=age)
