"""Which notebooks a cohort can support, judged with the selection rules that they use."""

from collections.abc import Callable

import pandas as pd

from morpho_utils.data import selection
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.regions import thickness_features
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up
from morpho_utils.evaluation.template_validation import template_data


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


def _outcomes(cohort: Cohort, features: list[str]) -> str:
    if cohort.table["diagnosis"].nunique() < 2:
        raise MorphoError("Needs people with different diagnoses.")
    start, end = selection.choose_stages(cohort)
    min_age = cohort.defaults.get("min_age", 0)
    groups = selection.trajectories(cohort, features, start, end, min_age=min_age)
    yes, no = groups.converter.sum(), (~groups.converter).sum()
    if groups.longitudinal:
        return f"{yes:,} people go from {start} to {end}, and {no:,} do not."
    return f"{yes:,} patients and {no:,} controls; too little follow-up for trajectories."


def _stages(cohort: Cohort) -> str:
    features = selection.map_features(cohort, "all")
    people = cohort.table.groupby("diagnosis")["subject"].nunique()
    if (people >= selection.MIN_PER_GROUP).sum() < 2:
        raise MorphoError(f"Needs two diagnoses with {selection.MIN_PER_GROUP} people each.")
    return f"{len(features)} usable measurements and {len(people)} diagnoses."


def _template(cohort: Cohort) -> str:
    data = template_data(
        cohort,
        end_stage=cohort.defaults.get("end_stage", "Dementia"),
        min_age=cohort.defaults.get("min_age", 0),
    )
    return f"{len(data.features)} brain measurements, if screening keeps some."


def _forecast(cohort: Cohort) -> str:
    flow = selection.usable(cohort, selection.map_features(cohort))
    end, years = selection.choose_stages(cohort)[1], cohort.defaults.get("horizon_years", 3)
    outcomes = follow_up.landmarks(cohort, flow, end_stage=end, horizon_years=years)
    cases, controls = follow_up.count_people(outcomes)
    found = (
        f"{cases:,} people reach {end} within {years:g} years of a visit, and {controls:,} do not."
    )
    if not follow_up.can_forecast(outcomes):
        raise MorphoError(f"A forecast needs {follow_up.MIN_EVENTS} of each: {found}")
    return found


NEEDS: dict[str, Callable[[Cohort], str]] = {
    "nomis_reference_embedding": lambda cohort: _outcomes(cohort, _regions(cohort)),
    "adni_space_embedding": lambda cohort: _outcomes(cohort, selection.map_features(cohort)),
    "lle_template": _template,
    "ehr_manifold_comparison": _stages,
    "does_it_predict": _forecast,
    "person_report": lambda _: "With a saved map that reads features which this cohort has.",
}
