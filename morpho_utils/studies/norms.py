"""Harmonised z-scores and centiles for every visit, with a check of them in held-out controls."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.base import clone

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import is_unimpaired
from morpho_utils.data.ledger import some
from morpho_utils.data.selection import first_visits
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import calibration
from morpho_utils.methods.centiles import CentileModel
from morpho_utils.studies import measurements

MIN_CONTROLS = 20
CENTILES = (2.5, 10, 50, 90, 97.5)
FOREIGN = "_from_reference"
TOO_FAR = 3  # SDs, for the median person on the median measurement
SHOWN_FIRST = (
    "Left-Hippocampus",
    "Hippocampus",
    "lh_entorhinal_thickness",
    "nWBV",
    "lh_precuneus_thickness",
)


@dataclass(frozen=True)
class NormData:
    """Who is scored, and who defines normal.

    Attributes
    ----------
    visits : DataFrame
        The cohort's usable visits, on its own index.
    controls : DataFrame
        The first of those for each of its controls.
    outside : DataFrame
        One row for each healthy person of the reference. It is empty without one.
    who : str
        Who counts as a control, for prose.
    """

    cohort: Cohort
    features: list[str]
    covariates: list[str]
    visits: pd.DataFrame
    controls: pd.DataFrame
    outside: pd.DataFrame
    flow: pd.DataFrame
    reference_flow: pd.DataFrame | None
    who: str


def _controls(first: pd.DataFrame, group: str, *, assume: bool) -> tuple[pd.Series, str]:
    """Flag the controls among first visits. With no labels at all, `assume` that everyone is."""
    groups = measurements.groups_of(first)
    stages = list(first["diagnosis"].cat.categories)
    if group != "auto":
        named = measurements.listed(group, [*groups, *stages], "group or stage")
        column = "group" if set(named) <= set(groups) else "diagnosis"
        return first[column].astype(str).isin(named), f"those labelled {' or '.join(named)}"
    if first["diagnosis"].notna().any():
        return is_unimpaired(first), f"those who were {stages[0]} at their first usable visit"
    if named := measurements.likely_controls(groups):
        return first["group"].isin(named), f"those labelled {' or '.join(named)}"
    if len(groups) > 1 and assume:
        raise MorphoError(
            f"It is not clear which of the groups ({some(groups)}) are the controls. Name them: "
            "`-p control_group NAME`."
        )
    who = "everyone, since nobody has a diagnosis" if assume else "nobody, as none is labelled so"
    return pd.Series(assume, first.index), who


def _outside(reference: Cohort, cohort: Cohort, names: list[str]) -> tuple[pd.DataFrame, ...]:
    """Take one row for each healthy person of a reference, and give the flow that led there."""
    flow = measurements.measured(reference, names)
    flow.keep("First visit", ~flow.visits["subject"].duplicated())
    flow.keep("Healthy", _controls(flow.visits, "auto", assume=True)[0])
    if len(names) >= 3:  # fewer values can be the same by chance
        ours, theirs = (
            pd.util.hash_pandas_object(one.table[names].dropna(thresh=3), index=False)
            for one in (cohort, reference)
        )
        twins = reference.table["subject"][theirs.index[theirs.isin(ours)]]
        flow.keep("Not also in the cohort", ~flow.visits["subject"].isin(twins))
    # Two studies may give different scanners the same name.
    site = "reference: " + flow.visits["site"].astype(str)
    return flow.visits.assign(site=site, **{FOREIGN: 1.0}), flow.table


def choose_people(
    cohort: Cohort,
    reference: Cohort | None = None,
    *,
    features: str = "auto",
    control_group: str = "auto",
) -> NormData:
    """Choose the measurements, the visits to score and the healthy people to learn from."""
    names = measurements.choose(cohort, features)
    if reference is not None:
        lacking = [name for name in names if name not in reference.features]
        names = [name for name in names if name not in lacking]
        if not names or (lacking and features not in ("auto", "all")):
            raise MorphoError(
                f"The reference ({reference.name}) lacks {some(lacking)}. Choose another, or use "
                "the cohort's own controls with `-p reference none`."
            )
    flow = measurements.measured(cohort, names)
    visits, covariates = flow.visits, measurements.covariates(cohort, names)
    first = first_visits(visits)
    is_control, who = _controls(first, control_group, assume=reference is None)
    controls, outside, their_flow = first[is_control], first.iloc[:0], None
    if reference is not None:
        outside, their_flow = _outside(reference, cohort, names)
        visits, controls = (rows.assign(**{FOREIGN: 0.0}) for rows in (visits, controls))
        _check_scales(cohort, reference, len(controls))
        if len(controls) >= calibration.FEWEST:  # enough to learn what all its sites share
            covariates = [*covariates, FOREIGN]
    if len(controls) + len(outside) < MIN_CONTROLS:
        raise MorphoError(
            f"Norms need at least {MIN_CONTROLS} healthy people, and there are "
            f"{len(controls) + len(outside)}: the controls are {who}. Name others with "
            "`-p control_group NAME`, or give a reference, such as `-p reference ixi-freesurfer`."
        )
    return NormData(
        cohort, names, covariates, visits, controls, outside, flow.table, their_flow, who
    )


def _check_scales(cohort: Cohort, reference: Cohort, n_controls: int) -> None:
    if cohort.normalised != reference.normalised:
        raise MorphoError(
            "One of the cohort and the reference holds z-scores, and the other measurements. Use "
            "the cohort's own controls with `-p reference none`."
        )
    for ours, theirs in ((cohort.software, reference.software), (cohort.atlas, reference.atlas)):
        if ours and theirs and ours != theirs and n_controls < calibration.FEWEST:
            raise MorphoError(
                f"The cohort was measured with {ours} and the reference with {theirs}. Bridging "
                f"them takes at least {calibration.FEWEST} of the cohort's own controls, and it "
                f"has {n_controls}. Choose a reference that was measured in the same way."
            )


class Scores(NamedTuple):
    """The `z` of each usable visit, the `fold` that held it out if any, and the model of all."""

    z: pd.DataFrame
    fold: pd.Series
    model: CentileModel


@cached
def cross_fit(
    data: NormData, model: CentileModel, *, n_splits: int = 10, random_state: int = 0
) -> Scores:
    """Score every visit by a model that never saw its person.

    Controls are dealt into folds site by site, so that a small site keeps most of its own.
    """
    visits, controls = data.visits, data.controls
    dealt = controls.sample(frac=1, random_state=random_state).sort_values("site", kind="stable")
    fold = visits["subject"].map(pd.Series(np.arange(len(dealt)) % n_splits, dealt["subject"]))

    def fit(own: pd.DataFrame) -> CentileModel:
        parts = [part for part in (own, data.outside) if len(part)]
        return clone(model).fit(pd.concat(parts, ignore_index=True))

    whole = fit(controls)
    z = pd.DataFrame(whole.transform(visits), visits.index, data.features)
    for number, held in visits.groupby(fold):
        z.loc[held.index] = fit(controls[fold[controls.index] != number]).transform(held)
    if not z.notna().any(axis=None):
        raise MorphoError(
            "No visit has an age within or near those of the healthy people. Check that `age` is "
            "in years, or choose a reference of the same ages."
        )
    if len(controls) < calibration.FEWEST and (far := z.median().abs().median()) > TOO_FAR:
        raise MorphoError(
            f"The typical person is {far:.0f} SDs from the reference, which suggests other units "
            "or software. Add controls from the same scanner, or choose another reference."
        )
    return Scores(z, fold, whole)


def takeaway(data: NormData, values: pd.DataFrame) -> pd.DataFrame:
    """Give a row for every visit of the cohort, blank where there is no score."""
    return data.cohort.table[["subject", "years"]].join(values.round(4))


def centiles(z: pd.DataFrame) -> pd.DataFrame:
    """Turn z-scores into centiles, from 0 to 100."""
    return pd.DataFrame(100 * norm.cdf(z), z.index, z.columns)


def notes(data: NormData, scores: Scores) -> pd.DataFrame:
    """Say how each visit of the cohort was scored, or why it was not."""
    visits, model = data.visits, scores.model
    blank = scores.z.isna().all(axis="columns")
    how = np.select(
        [blank, scores.fold.notna()],
        ["Not scored: no age, or no healthy people to compare with", "Scored: held-out control"],
        "Scored: not a control",
    )
    said = pd.DataFrame({"how": how}, visits.index)
    said["controls at the site"] = visits["site"].map(data.controls["site"].value_counts())
    said["covariate missing"] = model.terms_.transform(visits).isna().any(axis="columns")
    table = data.cohort.visits.filter(
        ["subject", "years", "age", "sex", "site", "diagnosis", "group"]
    )
    table = table.join(said).fillna({"how": "Not scored: not measured, or failed quality control"})
    table["controls at the site"] = table["controls at the site"].fillna(0).astype(int)
    return table.assign(**{"covariate missing": table["covariate missing"].eq(True)})


def account(visit_notes: pd.DataFrame) -> pd.DataFrame:
    """Count what became of every visit. A person can be in several rows."""
    both = pd.concat([visit_notes.assign(how="All visits"), visit_notes])
    counts = both.groupby("how")["subject"].agg(people="nunique", visits="size")
    return counts.reset_index(names="step")


def cautions(visit_notes: pd.DataFrame) -> dict[str, int]:
    """Count the scored people whose scores something unknown has pulled towards zero."""
    scored = visit_notes[visit_notes["how"].str.startswith("Scored")]
    n_controls = scored["controls at the site"]
    flags = {
        "no_controls": n_controls == 0,
        "few_controls": n_controls.between(1, calibration.FEWEST - 1),
        "no_covariate": scored["covariate missing"],
    }
    return {name: scored["subject"][flag].nunique() for name, flag in flags.items()}


def adjusted_for(model: CentileModel) -> str:
    """Name what the scores take into account, for prose."""
    age, site = (
        ["age"] if model.ages_ is not None else [],
        ["site"] if len(model.sites_) > 1 else [],
    )
    return measurements.in_words([*age, *(n for n in model.terms_.used_ if n != FOREIGN), *site])


def held_out(data: NormData, scores: Scores) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the controls' z-scores at their first visit, and those visits."""
    z = scores.z.loc[data.controls.index].dropna(how="all")
    if len(z) < calibration.FEWEST:
        raise MorphoError(
            f"It needs {calibration.FEWEST} of the cohort's own controls, and there are {len(z)}. "
            "So nothing here shows that the reference suits these scanners."
        )
    return z, data.controls.loc[z.index]


def _labels(visits: pd.DataFrame) -> pd.Series:
    """Label visits by diagnosis, or else by group."""
    if visits["diagnosis"].notna().any():
        stages = [stage for stage in visits["diagnosis"].cat.categories if stage != "Unknown"]
        return visits["diagnosis"].cat.set_categories([*stages, "Unknown"]).fillna("Unknown")
    return visits.reindex(columns=["group"])["group"].astype("str").fillna("Unknown")


def to_draw(data: NormData, scores: Scores, wanted: str = "auto") -> list[str]:
    """Choose the measurements whose curves are drawn: by name, or three familiar or first ones."""
    scored = list(scores.z.columns[scores.z.notna().any() & scores.model.scored_])
    if wanted != "auto":
        return measurements.listed(wanted, scored, "scored feature")
    return list(dict.fromkeys([*(name for name in SHOWN_FIRST if name in scored), *scored]))[:3]


def curves(data: NormData, scores: Scores, feature: str) -> pd.DataFrame:
    """Give a measurement's `value` at each `centile` and `age`, for average covariates and site.

    The ages stop short of the four youngest and four oldest healthy people.
    """
    if scores.model.ages_ is None:
        raise MorphoError("It needs healthy people of different ages.")
    known = [part["age"][part[feature].notna()] for part in (data.controls, data.outside)]
    ages = np.sort(pd.concat(known).dropna().to_numpy(float))
    grid = np.linspace(np.ceil(ages[4]), np.floor(ages[-5]), 60)
    age, centile = (part.ravel() for part in np.meshgrid(grid, CENTILES))
    value = scores.model.value_at(feature, age, norm.ppf(centile / 100))
    labels = [f"{one:g}" for one in centile]
    return pd.DataFrame({"age": age, "centile": labels, "value": value, "people": len(ages)})


def on_curves(data: NormData, scores: Scores, feature: str) -> pd.DataFrame:
    """Give each person's first score as the `value` that has the same centile on the curves."""
    z = scores.z[feature].dropna()
    first = first_visits(data.visits.loc[z.index])
    value = scores.model.value_at(feature, first["age"].to_numpy(), z[first.index].to_numpy())
    return first[["age"]].assign(value=value, group=_labels(first))


def patients(data: NormData, scores: Scores) -> tuple[pd.Series, int]:
    """Give the mean z-scores at the first visit of those with a label other than a control's."""
    first = first_visits(data.visits).drop(index=data.controls.index)
    z = scores.z.loc[first.index[_labels(first) != "Unknown"]].dropna(how="all")
    return z.mean()[z.count() >= calibration.FEWEST], len(z)


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort, with its own controls as the reference."""
    data = choose_people(cohort)
    fitted = CentileModel(data.features, covariates=data.covariates).fit(data.controls)
    return (
        f"{fitted.scored_.sum()} measurements can be scored against {len(data.controls):,} "
        f"controls, allowing for {adjusted_for(fitted)}."
    )
