"""Which notebooks a cohort can support, judged with the selection rules that they use."""

from collections.abc import Callable

import pandas as pd

from morpho_utils.data import selection
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.regions import thickness_features
from morpho_utils.errors import MorphoError


def supported_notebooks(cohort: Cohort) -> pd.DataFrame:
    """One row per notebook: whether the cohort has what it needs, and why or why not."""
    verdicts = []
    for notebook, check in NEEDS.items():
        try:
            verdicts.append((notebook, "yes", check(cohort)))
        except MorphoError as lack:
            verdicts.append((notebook, "no", str(lack)))
    return pd.DataFrame(verdicts, columns=["notebook", "supported", "because"])


def _regions(cohort: Cohort) -> list[str]:
    regions = thickness_features(cohort.features)
    if len(regions) < 10:
        raise MorphoError(f"Needs at least 10 regional thicknesses; found {len(regions)}.")
    return regions


def _outcomes(cohort: Cohort, features: list[str], *, over_time: bool = False) -> str:
    if cohort.table["diagnosis"].nunique() < 2:
        raise MorphoError("Needs people with different diagnoses.")
    start, end = selection.choose_stages(cohort)
    min_age = cohort.defaults.get("min_age", 0)
    groups = selection.trajectories(cohort, features, start, end, min_age=min_age)
    yes, no = groups.converter.sum(), (~groups.converter).sum()
    if groups.longitudinal:
        return f"{yes:,} people go from {start} to {end}, and {no:,} do not."
    if over_time:
        raise MorphoError("Needs repeated visits with a diagnosis at each.")
    return f"{yes:,} patients and {no:,} controls; too little follow-up for trajectories."


def _stages(cohort: Cohort) -> str:
    features = selection.map_features(cohort, "all")
    people = cohort.table.groupby("diagnosis")["subject"].nunique()
    if (people >= selection.MIN_PER_GROUP).sum() < 2:
        raise MorphoError(f"Needs two diagnoses with {selection.MIN_PER_GROUP} people each.")
    return f"{len(features)} usable measurements and {len(people)} diagnoses."


NEEDS: dict[str, Callable[[Cohort], str]] = {
    "nomis_reference_embedding": lambda cohort: _outcomes(cohort, _regions(cohort)),
    "adni_space_embedding": lambda cohort: _outcomes(cohort, selection.map_features(cohort)),
    "lle_template": _stages,
    "ehr_manifold_comparison": _stages,
    "does_it_predict": lambda c: _outcomes(c, selection.map_features(c), over_time=True),
    "person_report": lambda cohort: f"{len(_regions(cohort))} regional thicknesses.",
}
