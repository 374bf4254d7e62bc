"""What to know about a cohort before any model. Each check returns a tidy table."""

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import some
from morpho_utils.data.names import STRUCTURES
from morpho_utils.data.regions import CORTICAL, thickness_features

UNDIAGNOSED = "Unknown"
TABLE_ONE = {  # feature: its label, and what to multiply it by
    "PTEDUCAT": ("Education, years", 1),
    "MMSE": ("MMSE", 1),
    "CDRSB": ("CDR sum of boxes", 1),
    "ADAS13": ("ADAS-Cog 13", 1),
    "Left-Hippocampus": ("Left hippocampus, cm³", 1e-3),
    "eTIV": ("Head size (eTIV), cm³", 1e-3),
}
# Scores are held to their scale. Sizes are held to what a human adult can have.
RANGES = {
    **dict.fromkeys(("MMSE", "MOCA", "FAQ"), (0.0, 30.0)),
    **dict.fromkeys(("Left-Hippocampus", "Right-Hippocampus"), (800.0, 7500.0)),
    **{"CDRSB": (0, 18), "ADAS11": (0, 70), "ADAS13": (0, 85), "APOE4": (0, 2)},
    **{"PTEDUCAT": (0, 30), "age": (0, 110), "eTIV": (8e5, 2.5e6)},
}
BATTERIES = ("Ecog", "RAVLT", "mPACC", "ADAS")
THICKNESS_MM = (0.3, 7.0)
MISSING_CODES = (-9999, -999, -99)
OUTLIER_SPREADS = 6
GROWN_AT = 12  # before this age, a small brain is no fault


def overview(cohort: Cohort) -> pd.DataFrame:
    """What was read, in a few lines."""
    table, regions = cohort.table, thickness_features(cohort.features)
    scale = "z-scores" if cohort.normalised else "mm"
    thickness = ", ".join(filter(None, [f"{len(regions)} regions", cohort.atlas, scale]))
    facts = {
        "People": f"{cohort.n_people:,}",
        "Visits": f"{len(table):,}",
        "Visits with a diagnosis": f"{table['diagnosis'].count():,}",
        "Sites": f"{table['site'].nunique():,}",
        "Measurements": f"{len(cohort.features):,}",
        **({"Covariates": some(cohort.covariates, 20)} if cohort.covariates else {}),
        "Cortical thickness": thickness if regions else "none",
        "Measured by": cohort.software or "not stated",
        "Rows left out": f"{len(cohort.excluded):,}",
    }
    return pd.DataFrame({"item": list(facts), "value": list(facts.values())})


def _labelled(diagnosis: pd.Series) -> pd.Series:
    return diagnosis.cat.add_categories(UNDIAGNOSED).fillna(UNDIAGNOSED)


def _first_diagnosis(cohort: Cohort) -> pd.Series:
    return _labelled(cohort.table.groupby("subject")["diagnosis"].transform("first"))


def characteristics(cohort: Cohort) -> pd.DataFrame:
    """Describe people by their first diagnosis, and all together, from their first values.

    A trait, such as being a woman, has only the number of `people` who have it. A measurement has
    the number of people measured, and its `mean` and `sd`.
    """
    shown = [name for name in TABLE_ONE if name in cohort.features]
    visits = cohort.table[["subject", "years", "age", "sex", "diagnosis", *shown]]
    groups = list(visits.groupby(_first_diagnosis(cohort)))
    found = []
    for group, rows in [*groups, ("All", visits)] if len(groups) > 1 else groups:
        first, last = rows.groupby("subject").first(), rows.groupby("subject").last()
        traits = {
            "People": first["age"].notna(),
            "Women": first["sex"] == "F",
            "Worse at last diagnosis": last["diagnosis"] > first["diagnosis"],
            "Better at last diagnosis": last["diagnosis"] < first["diagnosis"],
        }
        measures = {
            "Age at first visit": first["age"],
            "Visits per person": rows.groupby("subject").size(),
            "Follow-up, years": last["years"],
            **{TABLE_ONE[name][0]: first[name] * TABLE_ONE[name][1] for name in shown},
        }
        found += [(group, name, yes.sum(), np.nan, np.nan) for name, yes in traits.items()]
        found += [(group, name, x.count(), x.mean(), x.std()) for name, x in measures.items()]
    return pd.DataFrame(found, columns=["group", "characteristic", "people", "mean", "sd"])


def table_one(cohort: Cohort) -> pd.DataFrame:
    """Lay `characteristics` out as a paper would: count (share) or mean (SD), and visits."""
    table: dict[str, dict[str, str]] = {}
    visits = _first_diagnosis(cohort).value_counts().to_dict() | {"All": len(cohort.table)}
    for group, rows in characteristics(cohort).groupby("group", sort=False):
        size = rows["people"].iloc[0]
        table[group] = {"People": f"{size:,}", "Visits": f"{visits[group]:,}"}
        for _, name, people, mean, sd in rows.iloc[1:].itertuples(index=False):
            trait = f"{people:,} ({people / size:.0%})" if people else "-"
            measure = f"{mean:,.1f} ({sd:,.1f})".removesuffix(" (nan)")
            table[group][name] = trait if np.isnan(mean) else measure
    return pd.DataFrame(table).rename_axis("By first diagnosis").reset_index()


def timeline(cohort: Cohort, *, max_people: int = 120) -> pd.DataFrame:
    """Visits of people spaced evenly through the cohort, by first diagnosis and follow-up.

    People are numbered in that order under `person`; no ID is given.
    """
    visits = cohort.table[["subject", "years"]].assign(
        diagnosis=_labelled(cohort.table["diagnosis"]), group=_first_diagnosis(cohort)
    )
    people = visits.drop_duplicates("subject", keep="last").sort_values(["group", "years"])
    spaced = np.linspace(0, len(people) - 1, min(max_people, len(people))).round()
    numbers = {name: n for n, name in enumerate(people["subject"].iloc[spaced.astype(int)], 1)}
    visits = visits[visits["subject"].isin(numbers)]
    return visits.assign(person=visits["subject"].map(numbers))[["person", "years", "diagnosis"]]


def follow_up(cohort: Cohort) -> pd.DataFrame:
    """How many people of each first diagnosis were followed for at least each whole year."""
    last = cohort.table.groupby([_first_diagnosis(cohort), "subject"])["years"].max()
    counts = [
        (group, year, int((years >= year).sum()))
        for group, years in last.groupby(level=0)
        for year in range(int(last.max()) + 1)
    ]
    return pd.DataFrame(counts, columns=["diagnosis", "year", "people"])


def _family(feature: str) -> str:
    if found := CORTICAL.fullmatch(feature):
        return f"Cortical {found['measure']}"
    if battery := next((name for name in BATTERIES if feature.startswith(name)), None):
        return f"{battery} scores"
    is_segment = feature.startswith(("Left-", "Right-")) or feature in STRUCTURES
    return "Subcortical volumes" if is_segment and feature != "eTIV" else feature


def missingness(cohort: Cohort) -> pd.DataFrame:
    """The share of values missing, by the visit's diagnosis. Regions and batteries are pooled."""
    diagnosis = _labelled(cohort.table["diagnosis"])
    shares = cohort.table[cohort.features].isna().groupby(diagnosis).mean()
    pooled = shares.T.groupby(_family, sort=False).mean().rename_axis("measurement")
    tidy = pooled.stack().rename("missing").reset_index()
    people = cohort.table["subject"].groupby(diagnosis).nunique()
    return tidy.assign(people=people[tidy["diagnosis"]].to_numpy())


def exclusions(cohort: Cohort) -> pd.DataFrame:
    """`cohort.excluded` counted by reason, with the first few files and IDs."""
    counts = [
        (reason, len(rows), some(rows["source"].unique(), 2), some(rows["id"].unique(), 3))
        for reason, rows in cohort.excluded.groupby("reason")
    ]
    table = pd.DataFrame(counts, columns=["reason", "rows", "from", "IDs"])
    return table.sort_values("rows", ascending=False, kind="stable", ignore_index=True)


def mixtures(cohort: Cohort) -> pd.DataFrame:
    """Differences in method that can pass for differences in brains."""
    methods = cohort.details.filter(["version", "stream", "field_strength"])
    if cohort.atlas == "Desikan" and (regions := thickness_features(cohort.features)):
        measured = cohort.table[regions].notna()
        extra = measured.filter(regex="bankssts|pole").any(axis="columns")
        methods["atlas"] = extra.map({True: "Desikan", False: "DKT"})[measured.any(axis="columns")]
    found = []
    for name, values in methods.items():
        if len(counts := values.value_counts()) > 1:
            changed = (values.groupby(cohort.table["subject"]).nunique() > 1).sum()
            listed = "; ".join(f"{value} ({count:,})" for value, count in counts.items())
            found.append((name.replace("_", " "), listed, changed))
    return pd.DataFrame(found, columns=["mixed", "values (visits)", "people who change"])


def suspect_values(cohort: Cohort) -> pd.DataFrame:
    """Values that cannot be right, outliers among brain measurements, and scans given twice.

    An outlier lies more than six robust standard deviations from the median. Sizes are compared
    as logarithms, or else every large ventricle would be one. Nothing is removed.
    """
    values = cohort.table[["age", *cohort.features]]
    regions = thickness_features(cohort.features)
    limits = RANGES | dict.fromkeys(regions, (-15, 15) if cohort.normalised else THICKNESS_MM)
    low, high = pd.DataFrame(limits).reindex(columns=values.columns).to_numpy()
    small = values < low
    small.loc[values["age"] < GROWN_AT, values.columns.intersection(STRUCTURES)] = False
    implausible = small | (values > high) | values.isin(MISSING_CODES)

    sizes = values[[n for n in cohort.features if CORTICAL.fullmatch(n) or n in STRUCTURES]]
    sizes = sizes if cohort.normalised else np.log(sizes.where(sizes > 0))
    distance = (sizes - sizes.median()).abs()
    spread = (1.4826 * distance.median()).where(sizes.count() >= 30)
    outlier = (distance > OUTLIER_SPREADS * spread.where(spread > 0)) & ~implausible[sizes.columns]

    found = []
    for problem, flags in (("implausible", implausible), ("outlier", outlier)):
        rows, columns = np.nonzero(flags.to_numpy(bool))
        flagged = {"measurement": flags.columns[columns], "problem": problem}
        flagged["value"] = values[flags.columns].to_numpy()[rows, columns]
        found.append(pd.DataFrame(flagged, index=rows))
    if len(regions) >= 10:
        scans = values[regions].dropna(thresh=10)
        copies = scans.index[pd.util.hash_pandas_object(scans, index=False).duplicated(keep=False)]
        same = {"measurement": "every thickness", "problem": "same as another scan"}
        found.append(pd.DataFrame(same, index=copies))
    table = pd.concat(found).join(cohort.table[["subject", "years"]])
    return table[["problem", "subject", "years", "measurement", "value"]].reset_index(drop=True)
