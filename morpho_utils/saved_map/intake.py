"""Bring new people to a map: choose their visits, convert them, or refuse them with the reason."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import diagnosis_at
from morpho_utils.errors import MorphoError
from morpho_utils.methods import scales

if TYPE_CHECKING:
    from morpho_utils.saved_map.frozen import SavedMap


def origin(cohort: Cohort) -> dict[str, str | None]:
    """Say what measured a cohort. Simulated regions have the same scale under either atlas."""
    return {
        "software": cohort.software,
        "atlas": None if cohort.kind == "simulated" else cohort.atlas,
    }


def in_map_units(saved: SavedMap, visits: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """Write z-scores as measurements, where the map has the norms to do it."""
    if cohort.normalised == saved.about["normalised"]:
        return visits
    if cohort.normalised and saved.about["healthy_scale"]:
        return scales.as_measured(visits, saved.prepare[-1])
    if cohort.normalised:
        raise MorphoError("The cohort holds z-scores, and this map reads raw measurements.")
    raise MorphoError("The cohort holds raw measurements, and this map reads z-scores.")


def in_map_stages(saved: SavedMap, cohort: Cohort) -> pd.DataFrame:
    """Give each row's `subject`, `years` and `diagnosis`, ordered by the map's stages."""
    stages, diagnosis = saved.about["stages"], cohort.table["diagnosis"]
    if others := set(diagnosis.dropna()) - set(stages):
        raise MorphoError(
            f"The map's stages are {', '.join(stages)}, and the cohort has {others.pop()!r}. "
            "Translate its diagnoses with `labels` in a YAML file, or leave them out."
        )
    return cohort.table[["subject", "years"]].assign(diagnosis=diagnosis.cat.set_categories(stages))


def placeable(saved: SavedMap, cohort: Cohort) -> pd.DataFrame:
    """Give the visits that can be placed, with every feature and the diagnosis so far."""
    staged = in_map_stages(saved, cohort)
    if not saved.fills_gaps:
        scales.check_regions(saved.features, cohort.features)
    flow = saved.select(cohort)
    if flow.visits.empty:
        raise MorphoError(
            f"No visit of {cohort.name} can be placed. This rule left out the last of them: "
            f"“{flow.lost().iloc[-1]}”. The map reads {len(saved.features)} measurements."
        )
    columns = list(dict.fromkeys([*flow.visits, *saved.features]))
    visits = flow.visits.reindex(columns=columns).copy()  # in one piece, or pandas warns
    if "MMSE" in cohort.table:
        visits["last_MMSE"] = cohort.table.groupby("subject")["MMSE"].ffill()
    visits["diagnosis"] = diagnosis_at(staged, carry_years=np.inf)
    return in_map_units(saved, visits, cohort)


def admitted(saved: SavedMap, cohort: Cohort) -> pd.DataFrame:
    """Give the placeable visits, unless they are on a scale that the map has not been taught."""
    visits = placeable(saved, cohort)
    remedy = "Adapt the map to healthy controls from the same scanner: `-p controls PATH`."
    if cohort.normalised and not saved.about["normalised"]:
        if scales.Z_SITE not in saved.about["adapted"]:
            raise MorphoError(f"The cohort holds z-scores from other norms than ours. {remedy}")
        return visits
    scales.check_units(visits, saved.about["medians"])
    for site in visits["site"].unique():
        expected = saved.about["adapted"].get(site, saved.about)
        for what, theirs in origin(cohort).items():
            if theirs and (ours := expected[what]) and theirs != ours:
                raise MorphoError(f"The cohort's {what} is {theirs}, the map's {ours}. {remedy}")
    scales.check_scale(saved.sites, visits, remedy)
    return visits
