"""Put new people on a saved map, or on one that is first fitted to a named cohort."""

from dataclasses import replace

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.load import load_cohort
from morpho_utils.data.manifest import entries
from morpho_utils.data.regions import DESIKAN, DKT, cortical_names
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.growth import Growth, for_age, on_latest_scanner, reach, unit_of
from morpho_utils.evaluation.readings import (
    Staging,
    not_placed,
    read_people,
    read_stages,
    unitless_axes,
)
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.methods.umap_map import Embedding, UMAPMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.saved_map import SavedMap, load_map
from morpho_utils.saved_map.doubt import scanner_spread
from morpho_utils.studies import forecast, paths, progression
from morpho_utils.studies.courses import axis_titles
from morpho_utils.studies.sheet import FACTS, Fan, Readings, Sources

FIRST = (
    *("Left-Hippocampus", "Right-Hippocampus", "Hippocampus", "nWBV"),
    *("lh_entorhinal_thickness", "rh_entorhinal_thickness"),
    *("lh_middletemporal_thickness", "rh_middletemporal_thickness", "MMSE"),
)
YEARS_AHEAD = (0, 1, 2, 3)
OWN_NORMS = "the map's healthy people"
OTHER_ATLAS = "The map uses another atlas, so scanners not adapted to it count as unknown."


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
    return forecast.freeze("person_report", question, fitted, placed)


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
    return saved.adapt(_with_blanks(saved, controls))


def _with_blanks(saved: SavedMap, cohort: Cohort) -> Cohort:
    """Give a DKT cohort empty columns for the map's regions that its atlas does not have."""
    absent = cortical_names(set(DESIKAN) - set(DKT)) if cohort.atlas == "DKT" else []
    if not (lacking := [name for name in saved.features if name in absent]):
        return cohort
    table = cohort.table.reindex(columns=[*cohort.table, *lacking]).copy()
    return replace(cohort, table=table, features=[*cohort.features, *lacking])


def across_atlases(saved: SavedMap, cohort: Cohort) -> Cohort:
    """Let a cohort onto a map of the other atlas, at the price of wider intervals.

    Regions that its atlas lacks become gaps. Unless the map was adapted to them in that atlas, its
    scanners count as unknown, which lets a region be off by more than the atlases usually differ.
    """
    if cohort.normalised or cohort.atlas not in ("Desikan", "DKT"):
        return cohort
    whole, sites = _with_blanks(saved, cohort), cohort.table["site"]
    ours = {site: saved.about["adapted"].get(site, saved.about)["atlas"] for site in set(sites)}
    unstated = cohort.atlas if whole is cohort else "Desikan"
    foreign = sites.isin([s for s, atlas in ours.items() if (atlas or unstated) != cohort.atlas])
    if not foreign.any():
        return whole
    table = whole.table.assign(site=sites.mask(foreign, sites + f" ({cohort.atlas})"))
    return replace(whole, table=table, atlas=None, notes=(*cohort.notes, OTHER_ATLAS))


def _shown(saved: SavedMap) -> list[str]:
    """Choose four measurements to draw: those that clinicians look at first, then the map's own."""
    norms = saved.sites.for_age_
    sd = dict(zip(saved.sites.features, norms.sd_, strict=True)) if norms else {}
    names = dict.fromkeys([*(name for name in FIRST if name in saved.features), *saved.features])
    return [name for name in names if name != "eTIV" and np.isfinite(sd.get(name, 1))][:4]


def _for_age(
    saved: SavedMap, visits: pd.DataFrame, positions: pd.DataFrame
) -> tuple[pd.DataFrame, list[Growth]]:
    """Score people against the map's own healthy people, if it had enough."""
    latest = positions.drop_duplicates("subject", keep="last")
    if (norms := saved.sites.for_age_) is None:
        return pd.DataFrame(index=pd.Index(latest["subject"])), []
    youngest, oldest = saved.about["ages"] if norms.ages_ is None else norms.ages_
    scanner = latest[["new_scanner"]].to_numpy() * np.hypot(*scanner_spread(saved.sites))
    z, growth = for_age(
        saved.sites, visits, _shown(saved), extra_sd=scanner, span=(youngest, oldest)
    )
    return z, [
        one._replace(curves=one.curves.clip(max=30)) if one.feature == "MMSE" else one
        for one in growth
    ]


def _fan(saved: SavedMap, cohort: Cohort, visits: pd.DataFrame) -> Fan:
    feature = _shown(saved)[0]
    ahead = saved.forecast(cohort, YEARS_AHEAD)
    ahead = ahead.loc[ahead["feature"] == feature, ["value", "low", "high"]].to_numpy()
    values = on_latest_scanner(saved.sites, visits)[feature].to_numpy()
    bands = ahead.reshape(-1, len(YEARS_AHEAD), 3)
    return Fan(feature, unit_of(feature), values, np.array(YEARS_AHEAD), bands)


def read(saved: SavedMap, cohort: Cohort, positions: pd.DataFrame) -> Readings:
    """Put each person's place and movement into words, and score their latest scan for age."""
    people, visits = read_people(positions, cohort, saved.compass), saved.measured(cohort)
    (youngest, oldest), norms = saved.about["ages"], saved.sites.for_age_
    if "stage" in positions and norms and norms.ages_ is not None:
        youngest = max(youngest, norms.ages_[0])  # the fit may have left the young out
    people["age_known"] = people["age"].between(*reach((youngest, oldest)))
    model, axes, fan = saved.embedding, unitless_axes(saved.template, saved.about["stages"]), None
    if "stage" in positions:
        followed = isinstance(model, ProgressionModel)
        staging = Staging(saved.about["typical"], followed, followed and model.declines_)
        people = people.join(read_stages(positions, staging))
        axes = staging.axes(axis_titles(model))
        fan = _fan(saved, cohort, visits) if followed else None
    z, growth = _for_age(saved, visits, positions)
    if cohort.normalised:
        growth = [one._replace(unit="") for one in growth]
        fan = fan and fan._replace(unit="")
    sources = Sources(
        cohort.kind,
        "the map's simulated healthy people" if "simulated" in saved.kinds else OWN_NORMS,
        [saved.about["credit"], cohort.credit if cohort.kind == "open" else ""],
        [OTHER_ATLAS] if OTHER_ATLAS in cohort.notes else [],
        (youngest, oldest),
    )
    unplaced = not_placed(cohort, saved.select(cohort))
    return Readings(people, z, unplaced, visits.filter(FACTS), growth, sources, axes, fan)


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort, with the default map's features and scale.

    Those are learnt from first visits, so a map of first visits stands in, and is far quicker.
    """
    home = load_cohort("simulated")
    question = forecast.ask(home.take(~home.table["subject"].duplicated()), gappy=True)
    saved = progression.freeze(progression.model_for(question), question)
    try:
        people = saved.z_for_age(across_atlases(saved, cohort))
    except MorphoError as lack:
        raise MorphoError(f"Not on the default map; give your own with `-p map`. {lack}") from None
    return f"{len(people):,} people can go on the default map, which is simulated."
