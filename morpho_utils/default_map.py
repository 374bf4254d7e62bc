"""The map that `person_report` fits when it is given a cohort's name."""

from morpho_utils.data import selection
from morpho_utils.data.cohort import Cohort
from morpho_utils.evaluation import follow_up
from morpho_utils.evaluation.forecast import fit_space
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.staged_risk import StagedHazardModel
from morpho_utils.methods.umap_map import UMAPMap
from morpho_utils.saved_map import SavedMap


def default_map(cohort: Cohort, *, horizon_years: float = 3, random_state: int = 0) -> SavedMap:
    """Fit UMAP on one scan per person and, where follow-up allows, a survival model on it."""
    features = selection.map_features(cohort)
    flow = selection.usable(cohort, features)
    norms = NormativeScores(features, precomputed=cohort.normalised)
    space = fit_space(flow.visits, norms, UMAPMap(random_state=random_state))
    placed = space.place(flow.visits)

    end = cohort.defaults.get("end_stage", "Dementia")
    outcomes = follow_up.landmarks(cohort, flow, end_stage=end, horizon_years=horizon_years)
    model = StagedHazardModel(horizon_years=horizon_years, end_stage=end)
    risk = model.fit(placed, outcomes) if follow_up.can_forecast(outcomes) else None
    colour = "diagnosis" if placed["diagnosis"].nunique() > 1 else "age"
    return SavedMap.freeze(
        "person_report",
        [cohort],
        features=features,
        sites=space.sites,
        prepare=[space.norms],
        embedding=space.umap,
        template=selection.first_visits(placed)[["x", "y", colour]],
        risk=risk,
        meaning=follow_up.meaning(end, horizon_years, deaths=outcomes["died"].any())
        if risk
        else "",
    )
