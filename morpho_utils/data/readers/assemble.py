"""The rules that every cohort passes, whatever its format: time, age, quality and units."""

import pandas as pd

from morpho_utils.data.cohort import COLUMNS, DIAGNOSIS, Cohort
from morpho_utils.data.ledger import ORIGIN, Ledger, some
from morpho_utils.data.manifest import QC, Description
from morpho_utils.data.names import DETAILS, HOLES, ROLES, STRUCTURES, in_standard_order
from morpho_utils.data.readers import deaths
from morpho_utils.data.readers.join import pool
from morpho_utils.data.regions import CORTICAL, DESIKAN, DKT, cortical_names, thickness_features
from morpho_utils.errors import MorphoError

DAYS_PER_YEAR = 365.25


def assemble(rows: pd.DataFrame, description: Description, ledger: Ledger) -> Cohort:
    """Turn joined rows into a restricted `Cohort`, with every decision in the ledger."""
    sources = some(list(ledger.hashes))
    for name in ("age", "sex"):
        if name not in rows:
            raise MorphoError(
                f"{sources}: there is no {name!r} column. Add one, or name it under `columns` in "
                "a YAML file."
            )
    _check_ids(rows)
    rows = _with_holes(rows)
    rows = deaths.on_every_row(rows)
    rows = deaths.as_ages(_with_sex_and_age(_with_years(rows, ledger), ledger), ledger)
    rows = apply_qc(rows, description.qc, ledger)
    if rows.empty:
        reasons = some(ledger.excluded["reason"].unique())
        raise MorphoError(f"{sources}: every row was left out ({reasons}).")
    rows = rows.sort_values(["subject", "years"]).reset_index(drop=True)
    rows["years"] -= rows.groupby("subject")["years"].transform("first")

    measured = rows.drop(columns=[*ORIGIN, *ROLES, *DETAILS], errors="ignore").astype(float).copy()
    normalised = _holds_z_scores(measured, sources)
    if normalised:
        ledger.notes.append("The thicknesses are z-scores, and will not be normalised again.")
    else:
        measured = _without_placeholders(measured, ledger)
    if len(empty := measured.columns[measured.isna().all()]):
        ledger.notes.append(f"Empty, so not used: {some(empty)}.")
    measured = measured[in_standard_order(measured.columns.difference(empty))]
    if measured.columns.empty:
        raise MorphoError(
            f"{sources}: there are no measurements. Expected numeric columns; if they are in "
            "other files, give the folder that holds them all."
        )

    atlas = _atlas(list(measured), description.atlas, sources)
    if atlas and description.atlas not in (None, atlas):
        ledger.notes.append(f"There are no {description.atlas} regions, so {atlas}'s are used.")

    table = rows.reindex(columns=COLUMNS).astype({"site": "str", "diagnosis": DIAGNOSIS})
    site = table.groupby("subject")["site"].ffill().groupby(table["subject"]).bfill()
    table["site"] = site.groupby(site.str.lower()).transform("first").fillna("unknown")
    return Cohort(
        name="your cohort",
        kind="restricted",
        table=pd.concat([table, measured], axis="columns").copy(),
        features=list(measured),
        details=rows[[name for name in DETAILS if name in rows and rows[name].notna().any()]],
        atlas=atlas,
        software=description.software,
        normalised=normalised,
        excluded=ledger.excluded,
        notes=tuple(ledger.notes),
        hashes=ledger.hashes,
    )


def apply_qc(rows: pd.DataFrame, rule: QC, ledger: Ledger) -> pd.DataFrame:
    """Leave out the rows whose `qc` rating the rule rejects."""
    if "qc" not in rows or rule == "keep-all":
        return rows
    rows = ledger.drop(rows, rows["qc"] == "Fail", "failed quality control")
    if rule == "pass-only":
        rows = ledger.drop(rows, rows["qc"] != "Pass", "not rated Pass in quality control")
    return rows


def _check_ids(rows: pd.DataFrame) -> None:
    people = rows[["_source", "subject"]].drop_duplicates("subject")
    # Scans taken for people would put one person on both sides of a split.
    ids = people["subject"]
    owner = ids.str.replace(r"^.*\.long\.|_ses-.*$", "", regex=True)
    owner = owner[owner != ids]
    if (twice := owner.duplicated()).any():
        alike = people.loc[owner.index[owner == owner[twice].iloc[0]]]
        raise MorphoError(
            f"{some(alike['_source'].unique())}: {some(alike['subject'], 2)} look like scans of "
            "one person. Put these names in a `scan` column and the person's ID in `subject`."
        )
    folded = ids.str.lower()
    if (twice := folded.duplicated()).any():
        alike = people[folded == folded[twice].iloc[0]]
        raise MorphoError(
            f"{some(alike['_source'].unique())}: the IDs {some(alike['subject'])} differ only in "
            "letter case. Spell one person's ID one way, or give two people distinct IDs."
        )


def _with_holes(rows: pd.DataFrame) -> pd.DataFrame:
    """Express image quality as holes in both surfaces. Each hole lowers the Euler number by 2."""
    given = rows.reindex(columns=["surface_holes", *HOLES])
    holes = given["surface_holes"].fillna(given["lhSurfaceHoles"] + given["rhSurfaceHoles"])
    holes = holes.fillna((4 - given["lh_euler"] - given["rh_euler"]) / 2)
    return rows.drop(columns=list(HOLES), errors="ignore").copy().assign(surface_holes=holes)


def _with_years(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Take time from the most complete of dates and years, or failing both from age."""
    clocks = [name for name in ("date", "years") if name in rows and rows[name].notna().any()]
    clock = max(clocks, key=lambda name: rows[name].count(), default="age")
    time = rows[clock]
    if clock == "date":
        time = (time - time.groupby(rows["subject"]).transform("min")).dt.days / DAYS_PER_YEAR
    alone = ~rows["subject"].duplicated(keep=False)
    rows = rows.assign(years=time.mask(alone, 0.0))
    rows = ledger.drop(rows, rows["years"].isna(), f"no {clock}")
    if not alone.all():
        ledger.notes.append(f"Time since the first visit comes from the {clock!r} column.")
    span = rows.groupby("subject")["years"].agg(["min", "max"]).diff(axis="columns")["max"]
    if (span > 80).any():
        raise MorphoError(
            f"{some(rows['_source'].unique())}: the visits of {span.idxmax()} span "
            f"{span.max():,.0f} years. Check {clock!r}; for days or months, state the `unit` in "
            "a YAML file."
        )
    merged = pool([rows], ["subject", "years"])
    ledger.drop(rows, rows.duplicated(["subject", "years"]), "merged with a row of the same visit")
    return merged


def _with_sex_and_age(rows: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """Fill gaps from the person's other visits. A baseline age on every row is moved on."""
    people = rows.groupby("subject")
    if (mixed := people["sex"].nunique() > 1).any():
        raise MorphoError(
            f"{some(rows['_source'].unique())}: column 'sex' changes between the visits of "
            f"{some(mixed.index[mixed])}. Correct it, or check that the ID is not shared."
        )
    elapsed = rows["years"] - people["years"].transform("min")
    age = rows["age"]
    aged = elapsed[age.notna()].groupby(rows["subject"])
    long_followed = (aged.transform("max") - aged.transform("min")).reindex(rows.index) > 1.05
    if long_followed.any() and (people["age"].transform("nunique")[long_followed] == 1).all():
        ledger.notes.append("Age never changes between visits, so it was taken as age at baseline.")
        age = people["age"].transform("first") + elapsed
    at_baseline = (age - elapsed).groupby(rows["subject"]).transform("median")
    rows = rows.assign(age=age.fillna(at_baseline + elapsed), sex=people["sex"].transform("first"))
    rows = ledger.drop(rows, rows["age"].isna(), "no age: it is blank, or the ID is unmatched")
    return ledger.drop(rows, rows["sex"].isna(), "no sex")


def _holds_z_scores(measured: pd.DataFrame, sources: str) -> bool:
    """Tell millimetres (about 2.5) from z-scores (about 0, often negative) and from other units."""
    values = measured[thickness_features(measured)].stack().dropna()
    if values.median() > 10:
        raise MorphoError(
            f"{sources}: the thickness columns hold values near {values.median():,.0f}, but "
            "cortex is 1 to 5 mm thick. Are they areas or volumes? Export thickness in mm."
        )
    fractional = values[values % 1 != 0]  # whole numbers may be codes for "missing"
    if (fractional < 0).mean() > 0.02:
        return True
    # No brain is under 0.7 mm throughout, and no region is in everyone. In centimetres all are.
    sizes = values[values > 0]
    for thickest in (sizes.groupby(level=level).max() for level in (0, 1)):
        if (thickest < 0.7).mean() > 0.05:
            raise MorphoError(
                f"{sources}: some thicknesses are near {thickest[thickest < 0.7].median():.2g} and "
                "none is negative, so they look like centimetres or metres. Give thickness in mm."
            )
    return bool((fractional < 0.3).mean() > 0.05)


def _without_placeholders(measured: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """FreeSurfer writes 0 for a region that it could not measure, and people write -999."""
    regional = [m[0] for m in map(CORTICAL.fullmatch, measured) if m and m["region"] in DESIKAN]
    sizes = measured[[*regional, *measured.columns.intersection(STRUCTURES)]]
    # A column that is often negative, in many ways, was centred by its owner: leave it alone.
    sizes = sizes.loc[:, sizes[sizes < 0].nunique() <= 2]
    impossible = (sizes <= 0).reindex(columns=measured.columns, fill_value=False)
    if count := impossible.sum().sum():
        names = some(measured.columns[impossible.any()])
        ledger.notes.append(f"{count:,} sizes of zero or less were read as missing, in {names}.")
    return measured.mask(impossible)


def _atlas(features: list[str], stated: str | None, sources: str) -> str | None:
    """Name the parcellation from its regions, and refuse half a brain."""
    atlas = None
    for measure in ("area", "volume", "thickness"):
        present = set(features) & set(cortical_names(DESIKAN, measure))
        sides = {name[:2] for name in present}
        if len(sides) == 1 and len(present) >= len(DKT):
            lacking = "right (rh)" if sides == {"lh"} else "left (lh)"
            raise MorphoError(
                f"{sources}: the {lacking} hemisphere's {measure} is missing. Put both "
                "hemispheres in one table, or both files in one folder and give that folder."
            )
        if present - set(cortical_names(DKT, measure)):
            atlas = "Desikan"
        elif present:
            atlas = "DKT" if len(present) == 2 * len(DKT) else stated
    return atlas
