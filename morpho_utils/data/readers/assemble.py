"""The rules that every cohort passes, whatever its format: time, age, quality and units."""

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import COLUMNS, STAGES, Cohort
from morpho_utils.data.ledger import ORIGIN, Ledger, some
from morpho_utils.data.manifest import QC, Description
from morpho_utils.data.names import (
    DETAILS,
    HOLES,
    ROLES,
    STRUCTURES,
    in_standard_order,
    plain,
    standard_name,
)
from morpho_utils.data.readers import clocks, deaths, roles
from morpho_utils.data.regions import (
    CORTICAL,
    DESIKAN,
    DESTRIEUX,
    DKT,
    cortical_names,
    thickness_features,
)
from morpho_utils.errors import MorphoError


def assemble(
    rows: pd.DataFrame, description: Description, ledger: Ledger, *, check_clocks: bool = True
) -> Cohort:
    """Turn joined rows into a restricted `Cohort`, with every decision in the ledger."""
    sources = some(list(ledger.hashes))
    for name in ("age", "sex"):
        if name not in rows and not (name == "age" and {"birth_date", "date"} <= set(rows)):
            raise MorphoError(
                f"{sources}: there is no {name!r} column. Add one, or name it under `columns` in "
                "a YAML file, which `morpho data check --write study.yaml` drafts."
            )
    _check_ids(rows)
    rows = _with_holes(rows)
    covariates = roles.find_covariates(rows, description.covariates, ledger)
    rows = roles.with_lasting_facts(deaths.on_every_row(rows), covariates, ledger)
    rows = deaths.as_ages(clocks.with_years_and_age(rows, ledger, check=check_clocks), ledger)
    # The measurements are nearly all of a table, so they are copied once, when the rest is settled.
    names = rows.columns.difference([*ORIGIN, *ROLES, *DETAILS, *covariates], sort=False)
    unsorted, rows = rows, apply_qc(rows.drop(columns=names), description.qc, ledger)
    if rows.empty:
        reasons = some(ledger.excluded["reason"].unique())
        raise MorphoError(f"{sources}: every row was left out ({reasons}).")
    rows = rows.sort_values(["subject", "years"])
    measured = _gather(unsorted, rows.index, in_standard_order(names))
    rows = rows.reset_index(drop=True)
    rows["years"] -= rows.groupby("subject")["years"].transform("first")

    table = _visits(rows, description.stages or list(STAGES))
    if unknown := table["subject"][table["sex"].isna()].nunique():
        ledger.notes.append(f"Sex is not known as F or M for {unknown:,} of the people.")

    for name in description.features:
        if plain(standard_name(name)) not in map(plain, measured):
            raise MorphoError(f"`features` names {name!r}, which is no table's measurement.")
        ledger.asked_for.add(plain(standard_name(name)))
    if "eTIV" in measured and 500 < measured["eTIV"].median() < 3000:
        ledger.notes.append("eTIV is in cm³, and was converted to mm³.")
        measured["eTIV"] *= 1000
    normalised = _holds_z_scores(measured, sources)
    if normalised:
        ledger.notes.append("The thicknesses are z-scores, and will not be normalised again.")
    else:
        measured = _without_placeholders(measured, names, ledger)
    if len(empty := names[measured.isna().all()[names]]):
        ledger.notes.append(f"Empty, so not used: {some(empty)}.")
    measured = roles.without_impostors(measured.drop(columns=empty), table, ledger)
    if measured.columns.empty:
        raise MorphoError(
            f"{sources}: there are no measurements. Expected numeric columns; if they are in "
            "other files, give the folder that holds them all."
            + (f" {ledger.notes[-1]}" if ledger.set_aside else "")
        )
    if measured.shape[1] < len(names):  # dropping splits the block, which slows every later step
        measured = _gather(measured, measured.index, list(measured))

    atlas = _atlas(list(measured), description.atlas, sources)
    if atlas and description.atlas not in (None, atlas):
        ledger.notes.append(f"There are no {description.atlas} regions, so {atlas}'s are used.")

    details = [name for name in DETAILS if name in rows and rows[name].notna().any()]
    return Cohort(
        name="your cohort",
        kind="restricted",
        table=pd.concat([table, measured], axis="columns"),
        features=list(measured),
        details=rows[list(dict.fromkeys([*details, *covariates]))],
        covariates=covariates,
        atlas=atlas,
        software=description.software,
        normalised=normalised,
        excluded=ledger.excluded,
        notes=tuple(ledger.notes),
        hashes=ledger.hashes,
    )


def _gather(rows: pd.DataFrame, index: pd.Index, names: list[str]) -> pd.DataFrame:
    """Copy these rows and columns into one block of floats, where `loc` would copy twice."""
    positions = rows.index.get_indexer(index)
    block = np.empty((len(names), len(index)))
    for column, name in zip(block, names, strict=True):
        column[:] = rows[name].to_numpy(float)[positions]
    return pd.DataFrame(block.T, columns=names, copy=False)


def _visits(rows: pd.DataFrame, stages: list[str]) -> pd.DataFrame:
    table = rows.reindex(columns=COLUMNS).astype({"site": "str", "sex": "str"})
    if others := sorted(set(table["diagnosis"].dropna().unique()) - set(stages)):
        raise MorphoError(f"`stages` lacks {some(others)}, which the tables hold.")
    table["diagnosis"] = table["diagnosis"].astype(pd.CategoricalDtype(stages, ordered=True))
    site = table["site"]
    if site.hasnans:
        site = site.groupby(table["subject"]).ffill().groupby(table["subject"]).bfill()
    return table.assign(site=site.groupby(site.str.lower()).transform("first").fillna("unknown"))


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
    if len(parts := rows.columns.intersection(HOLES)):
        rows = rows.drop(columns=parts).copy()
    return rows.assign(surface_holes=holes)


def _holds_z_scores(measured: pd.DataFrame, sources: str) -> bool:
    """Tell millimetres (about 2.5) from z-scores (about 0, often negative) and from other units."""
    sample = measured.iloc[:: 1 + len(measured) // 2000]  # a few thousand scans settle it
    values = sample[thickness_features(measured)].stack().dropna()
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


def _without_placeholders(measured: pd.DataFrame, names: pd.Index, ledger: Ledger) -> pd.DataFrame:
    """FreeSurfer writes 0 for a region that it could not measure, and people write -999."""
    regional = [m[0] for m in map(CORTICAL.fullmatch, names) if m and m["region"] in DESIKAN]
    impossible = measured <= 0
    mended = [
        name
        for name in [*regional, *names.intersection(STRUCTURES)]
        # A column that is often negative, in many ways, was centred by its owner: leave it alone.
        if impossible[name].any() and measured[name][measured[name] < 0].nunique() <= 2
    ]
    if not mended:
        return measured
    impossible &= measured.columns.isin(mended)
    ledger.notes.append(
        f"{impossible.sum().sum():,} sizes of zero or less were read as missing, in {some(mended)}."
    )
    return measured.mask(impossible)


def _atlas(features: list[str], stated: str | None, sources: str) -> str | None:
    """Name the parcellation from its regions, and refuse half a brain."""
    atlas = "Destrieux" if any(map(DESTRIEUX.fullmatch, features)) else None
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
