"""Bring a cohort onto the scale of a map, or refuse it with the reason."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.errors import MorphoError
from morpho_utils.methods.normative import NormativeScores, SiteOffsets

MIN_CONTROLS = 3
Z_SITE = "z-scores"  # z-scores from other norms are adapted as if from another scanner
_PHYSICAL = r"(thickness$|volume$|area$|^Left|^Right|eTIV)"


def check_regions(needed: Sequence[str], given: Sequence[str]) -> None:
    """Refuse a cohort that lacks any of a map's features."""
    if missing := [name for name in needed if name not in given]:
        raise MorphoError(
            f"The map reads {len(needed)} features, and the cohort is missing {len(missing)} of "
            f"them (first: {', '.join(missing[:3])}). Add those regions or columns, or fit a map "
            "on the ones that you have."
        )


def check_units(visits: pd.DataFrame, medians: dict[str, float]) -> None:
    """Refuse brain measurements that are typically three times larger or smaller than a map's."""
    theirs = pd.Series(medians, dtype=float).loc[lambda median: median > 0]
    ratios = visits.reindex(columns=theirs.index).median() / theirs
    kinds = ratios.index.astype(str).str.extract(_PHYSICAL, expand=False)
    for ratio in ratios.groupby(kinds).median().dropna():
        if not 1 / 3 < ratio < 3:
            raise MorphoError(
                f"Some of the cohort's measurements are typically {ratio:.3g} times the map's, so "
                "they are in other units. Give thickness in mm, areas in mm² and volumes in mm³."
            )


def medians_of(cohort: Cohort, features: Sequence[str]) -> dict[str, float]:
    """Give the typical value of each feature and of head size, for `check_units`."""
    names = [name for name in dict.fromkeys([*features, "eTIV"]) if name in cohort.features]
    return {} if cohort.normalised else cohort.table[names].median().to_dict()


def check_scale(sites: SiteOffsets, visits: pd.DataFrame, remedy: str) -> None:
    """Refuse scans of which most are, in most features, far from any healthy value."""
    if sites.for_age_ is None or visits.empty:
        return
    z = pd.DataFrame(sites.for_age_.z_scores(sites.transform(visits)), columns=list(sites.features))
    cortex = z.filter(regex="_thickness$")
    if cortex.shape[1] < 10:
        return
    # Disease can thin one person's whole cortex that far. It cannot thicken it.
    few_and_thin = visits["subject"].nunique() < 5 and cortex.median(axis=None) < 0
    limit = 6 if few_and_thin else 3
    if cortex.abs().median(axis="columns").median() > limit:
        raise MorphoError(
            "The cohort's thicknesses are on another scale than the map's, as those from other "
            f"software are: most lie over 3 SD from the healthy value. {remedy}"
        )


def as_measured(z: pd.DataFrame, norms: NormativeScores) -> pd.DataFrame:
    """Write z-scores from other norms in these norms' units, so that controls can correct them.

    NOMIS's, for one, have their zero at age 55 and spread more widely than ours.
    """
    values = z[list(norms.features)] * np.nan_to_num(norms.sd_, posinf=0) + norms.expected(z)
    return pd.concat([z.drop(columns=values.columns).assign(site=Z_SITE), values], axis="columns")


def adapt_to_cohort(
    sites: SiteOffsets,
    norms: NormativeScores,
    reference: Cohort,
    cohort: Cohort,
    controls: pd.DataFrame,
) -> SiteOffsets:
    """Teach a reference's site offsets the scanners of a cohort, from that cohort's controls."""
    if cohort.normalised and reference.normalised:
        return sites
    if cohort.normalised:
        if len(controls) < MIN_CONTROLS:
            raise MorphoError(
                "The cohort holds z-scores from other norms than the reference's, and only healthy "
                "controls can relate the two. Add some (such as CN), or give the millimetres."
            )
        return sites.adapt(as_measured(controls, norms))
    if reference.normalised:
        raise MorphoError(
            "The reference holds z-scores and the cohort raw measurements, so they cannot be "
            "compared. Give both in the same form."
        )
    check_units(cohort.table, medians_of(reference, sites.features))
    differ = len({reference.software, cohort.software} - {None}) > 1
    known = set() if differ else set(sites.offsets_) - {"unknown"}
    new = set(cohort.table["site"]) - known
    if controls["site"].isin(new).sum() >= MIN_CONTROLS:
        return sites.adapt(controls, sites=new)
    remedy = "Add healthy controls (such as CN) to the cohort, or choose another reference."
    if differ:
        raise MorphoError(
            f"The cohort was measured with {cohort.software} and the reference with "
            f"{reference.software}, whose scales differ. {remedy}"
        )
    check_scale(sites, cohort.table, remedy)
    return sites
