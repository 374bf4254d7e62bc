"""Put new people on a saved map, or on one that is first fitted to a named cohort."""

from typing import NamedTuple

import pandas as pd

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.load import load_cohort
from morpho_utils.data.manifest import entries
from morpho_utils.data.selection import first_visits
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.readings import not_placed, read_people
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.methods.staged_risk import StagedHazardModel
from morpho_utils.methods.umap_map import Embedding, UMAPMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.saved_map import SavedMap, load_map
from morpho_utils.studies import forecast, paths, progression


@cached
def default_map(
    cohort: Cohort,
    embedding: Embedding,
    *,
    horizon_years: float | str = "auto",
    random_state: int = 0,
) -> SavedMap:
    """Fit a map on one scan per person and, where follow-up allows, a survival model on it."""
    question = forecast.ask(cohort, horizon_years=horizon_years)
    steps = VisitMap(paths.norms_for(cohort, question.features), embedding)
    fitted = forecast.fit_map(steps, question.visits, random_state=random_state)
    placed = forecast.place(fitted, question.visits)
    model = StagedHazardModel(**question.hazard_model().get_params())
    colour = "diagnosis" if placed["diagnosis"].nunique() > 1 else "age"
    return SavedMap.freeze(
        "person_report",
        [cohort],
        **fitted.parts(),
        template=first_visits(placed)[["x", "y", colour]],
        risk=model.fit(placed, question.landmarks) if question.answerable else None,
        meaning=question.meaning if question.answerable else "",
    )


def open_map(
    name_or_path: str, *, horizon_years: float | str = "auto", random_state: int = 0
) -> tuple[SavedMap, str]:
    """Open a saved map, or fit one on a cohort of the manifest. Also gives the file, if any."""
    if name_or_path not in entries():
        return load_map(name_or_path), name_or_path
    cohort = load_cohort(name_or_path)
    question = forecast.ask(
        cohort, horizon_years=horizon_years, random_state=random_state, gappy=True
    )
    model = progression.model_for(question)
    if isinstance(model, ProgressionModel) or question.visits["diagnosis"].nunique() > 1:
        return progression.freeze(model, question), ""
    umap = UMAPMap(random_state=random_state)  # healthy people seen once show no disease
    return default_map(cohort, umap, horizon_years=horizon_years, random_state=random_state), ""


def adapt(saved: SavedMap, controls: Cohort, cohort: Cohort) -> SavedMap:
    """Adapt a map to the scanners of some controls, which must be among the cohort's."""
    if not cohort.normalised and set(controls.table["site"]).isdisjoint(cohort.table["site"]):
        raise MorphoError("The controls share no site with the cohort. Give both the same `site`.")
    return saved.adapt(controls)


class Readings(NamedTuple):
    """What goes on the pages: each person's readings and z-scores, and who has no page."""

    people: pd.DataFrame
    z: pd.DataFrame
    unplaced: pd.DataFrame


def read(saved: SavedMap, cohort: Cohort, positions: pd.DataFrame) -> Readings:
    """Put each person's place and movement into words, and score their latest scan for age."""
    people = read_people(positions, cohort, saved.compass)
    return Readings(people, saved.z_for_age(cohort), not_placed(cohort, saved.select(cohort)))


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort, with the default map's features and scale."""
    try:
        people = open_map("simulated")[0].z_for_age(cohort)
    except MorphoError as lack:
        raise MorphoError(f"Not on the default map; give your own with `-p map`. {lack}") from None
    return f"{len(people):,} people can go on the default map, which is simulated."
