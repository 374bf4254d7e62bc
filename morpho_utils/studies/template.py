"""Seo 2019: an LLE map of unimpaired people and patients, on which visits become paths."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.base import clone

from morpho_utils import cache
from morpho_utils.cache import cached
from morpho_utils.data import selection
from morpho_utils.data.brain_features import brain_features, is_volume
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import MIN_PER_GROUP, choose_stages, is_unimpaired, or_worse
from morpho_utils.data.regions import thickness_features
from morpho_utils.data.st_codes import seo_features
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics, progression, shape, slopes
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.calibrated_svm import CalibratedSVM
from morpho_utils.methods.lle import LLEMap
from morpho_utils.methods.neighbors import RangeCheck
from morpho_utils.methods.screening import ICCScreen, ScaledFeatures
from morpho_utils.methods.umap_map import PCAMap
from morpho_utils.saved_map import SavedMap


@dataclass(frozen=True)
class TemplateData:
    """What the template is made from.

    Attributes
    ----------
    scans : DataFrame
        Every usable scan, in order of person and time, with `visit` (from 1), `case` (at the end
        stage or worse) and `role`. For people who start unimpaired or as a case, it is "first",
        then "later" at visits where they are one or the other, and "between" at the rest.
        Everyone else's is "outside". `group` is "Patient" or "Control", by the first scan.
    features : list of str
    flow : DataFrame
    has_head_size : bool
        False without `eTIV`, or for z-scores: then only `icv="none"` makes sense.
    """

    scans: pd.DataFrame
    features: list[str]
    flow: pd.DataFrame
    has_head_size: bool
    cohort: Cohort
    start: str
    end: str

    @property
    def first(self) -> pd.DataFrame:
        """The scans that make the template."""
        return self.scans[self.scans["role"] == "first"]

    @property
    def reached(self) -> str:
        """What the patients have, for prose."""
        return or_worse(self.cohort, self.end)

    def revisited(self, at_least: int = MIN_PER_GROUP) -> bool:
        """Say whether this many of each group have a later visit, as the paper's test needs."""
        later = self.scans[self.scans["role"] == "later"]
        return (
            min(later["subject"][later["case"] == c].nunique() for c in (True, False)) >= at_least
        )

    def divide(self, icv: str) -> str:
        """Say what can be divided by head size, of what was asked."""
        return icv if self.has_head_size else "none"


def choose_scans(
    cohort: Cohort,
    *,
    end_stage: str = "auto",
    min_age: float | str = "auto",
    features: str = "auto",
) -> TemplateData:
    """Choose brain measurements, and the scans that passed quality control (Seo 2019, 2.1).

    `features` is "auto", or names separated by commas.
    """
    start, end = choose_stages(cohort, end=end_stage)
    if features == "auto":
        measured = cohort.table[brain_features(cohort.features)].dropna(how="all")
        names = list(measured.columns[(measured.notna().mean() >= 0.5) & (measured.nunique() > 1)])
        if len(names) < 2:
            raise MorphoError(
                "The template needs at least two brain measurements under FreeSurfer's names, such "
                f"as Left-Hippocampus or lh_entorhinal_thickness; {cohort.name} has {len(names)}. "
                "To use other columns, name them: `-p features first,second,third`."
            )
    else:
        names = selection.map_features(cohort, features)
    for name in {"visit", "case", "role"} & set(names):
        raise MorphoError(f"A feature cannot be called {name!r} here. Rename that column.")
    flow = selection.usable(cohort, names, min_age=selection.setting(cohort, "min_age", min_age, 0))
    if "qc" in flow.visits:
        flow.keep("Not only a partial pass", ~flow.visits["qc"].isin(["Partial"]))
    sized = flow.visits.reindex(columns=["eTIV"])["eTIV"].notna()
    has_head_size = bool(sized.mean() >= 0.5) and not cohort.normalised
    if has_head_size:
        flow.keep("With an intracranial volume", sized)
    scans = flow.visits.reset_index(drop=True).copy()
    visit, case = scans.groupby("subject").cumcount() + 1, scans["diagnosis"] >= end
    labelled = case | is_unimpaired(scans)
    member = labelled.groupby(scans["subject"]).transform("first")
    role = np.select([~member, visit == 1, labelled], ["outside", "first", "later"], "between")
    n_cases, n_controls = (int((side & (role == "first")).sum()) for side in (case, ~case))
    if min(n_cases, n_controls) < MIN_PER_GROUP:
        raise MorphoError(
            f"The template needs at least {MIN_PER_GROUP} people with "
            f"{or_worse(cohort, end)} and {MIN_PER_GROUP} unimpaired at "
            f"their first usable scan; {cohort.name} has {n_cases} and {n_controls}. Add people, "
            "or change end_stage or min_age (`morpho data check` counts the diagnoses)."
        )
    scans = scans.assign(visit=visit, case=case, role=role)
    scans["group"] = np.where(
        case.groupby(scans["subject"]).transform("first"), "Patient", "Control"
    )
    parts = {
        "Of these, in the template": member,
        "Of these, only placed (neither unimpaired nor a patient at first)": ~member,
    }
    counted = selection.with_parts(flow.table, scans, parts)
    return TemplateData(scans, names, counted, has_head_size, cohort, start, end)


@cached
def head_size_bias(data: TemplateData) -> pd.DataFrame:
    """Correlate head size with the mean z-score of each kind of feature, divided by it and not."""
    if not data.has_head_size:
        raise MorphoError("The cohort has no head sizes, or is adjusted for them already.")
    names, first = data.features, data.first
    kinds = {"Volumes": list(filter(is_volume, names)), "Thicknesses": thickness_features(names)}
    found = {
        f"{kind}, {label}": metrics.correlation(
            first["eTIV"], ScaledFeatures(columns, icv=choice).fit_transform(first).mean(axis=1)
        )
        for kind, columns in kinds.items()
        for label, choice in (("as measured", "none"), ("divided by ICV", "all"))
        if columns
    }
    if not found:
        raise MorphoError("None of the features is a known volume or thickness.")
    return metrics.estimates_table(found)


class Screened(NamedTuple):
    """The first scans' z-scores, each feature's `icc`, `kept` and `in_paper`, and the kept ones."""

    z: pd.DataFrame
    features: pd.DataFrame
    scaler: ScaledFeatures
    X: np.ndarray

    def shares_kept(self) -> dict[str, Estimate]:
        """Give the share kept: of all features, of the paper's 59, and of the others."""
        kept, theirs = self.features["kept"], self.features["in_paper"]
        parts = {"features": kept, "paper_features": kept[theirs], "other_features": kept[~theirs]}
        return {
            f"share_{name}_kept": Estimate.point(part.mean(), len(self.z))
            for name, part in parts.items()
            if len(part)
        }


def screen(data: TemplateData, icv: str, screening: ICCScreen) -> Screened:
    """Scale the first scans, and keep the features that differ between the two groups."""
    first, divide = data.first, data.divide(icv)
    z = ScaledFeatures(data.features, icv=divide).fit_transform(first)
    fitted = clone(screening).fit(z, first["case"])
    listed = pd.DataFrame({"icc": fitted.icc_, "kept": fitted.support_}, data.features)
    listed["in_paper"] = listed.index.isin(seo_features())
    scaler = ScaledFeatures(list(listed.index[fitted.support_]), icv=divide).fit(first)
    return Screened(
        pd.DataFrame(z, first.index, data.features), listed, scaler, scaler.transform(first)
    )


def fit(data: TemplateData, screened: Screened, lle: LLEMap) -> LLEMap:
    """Fit the map on the first scans, with the patients to the right."""
    return cache.fit(lle, screened.X, data.first["case"], groups=data.first["subject"])


def by_neighbors(data: TemplateData, screened: Screened, lle: LLEMap) -> dict[int, np.ndarray]:
    """Lay the first scans out with several numbers of neighbours."""
    return {
        k: fit(data, screened, clone(lle).set_params(n_neighbors=k)).embedding_
        for k in sorted({4, 6, 10, 16, 30, 60, 100, lle.n_neighbors})
        if k < len(screened.X)
    }


def _points(layout: np.ndarray, visits: pd.DataFrame, panel: str) -> pd.DataFrame:
    return visits[["subject", "group"]].assign(x=layout[:, 0], y=layout[:, 1], panel=panel)


@cached
def question_shape(
    data: TemplateData, screened: Screened, fitted: LLEMap
) -> tuple[pd.DataFrame, dict[str, Estimate]]:
    """Fit LLE afresh to later visits, and to a straight line plus noise.

    Returns the maps, stacked by `panel`; and how much each bends, or agrees with the first.
    """
    first, scans = data.first, data.scans
    maps, found = [_points(fitted.embedding_, first, "Visit 1")], {}
    before = pd.DataFrame(fitted.embedding_, index=first["subject"])
    for visit in (2, 3):
        again = scans[(scans["visit"] == visit) & (scans["role"] != "outside")]
        if len(again) >= 20:
            layout = clone(fitted).fit(screened.scaler.transform(again), again["case"]).embedding_
            agreement = shape.procrustes_agreement(before.loc[again["subject"]].to_numpy(), layout)
            found[f"procrustes_visit{visit}"] = agreement
            maps.append(_points(layout, again, f"Visit {visit}"))
    straight = shape.one_gradient(screened.X, random_state=fitted.random_state)
    null = clone(fitted).fit(straight, first["case"])
    maps.append(_points(null.embedding_, first, "A straight line plus noise"))
    linear = PCAMap().fit(screened.X, first["case"])
    for name, one in (("lle", fitted), ("one_gradient", null), ("pca", linear)):
        found[f"bend_{name}"] = Estimate.point(shape.bend(one.embedding_), len(first))
    return pd.concat(maps), found


def judge_shape(shapes: dict[str, Estimate]) -> str:
    """Read `question_shape`. A map counts as a V where a parabola explains over half its height."""
    if shapes["bend_lle"].value <= 0.5:
        return "So this map has no clear V."
    if shapes["bend_one_gradient"].value > 0.5:
        return "So this map has a V, but LLE also draws one where there is none."
    return "So this map has a V, which LLE does not draw from a straight line."


@cached
def count_dimensions(X: np.ndarray, lle: LLEMap) -> dict[str, Estimate]:
    """Count the dimensions that hold 90% of the variance, overall and within neighbourhoods."""
    noise = np.random.default_rng(lle.random_state).normal(size=X.shape)
    found = {}
    for suffix, rows in (("", X), ("_noise", noise)):
        found[f"dimensions_pca{suffix}"] = Estimate.point(float(shape.dimensions(rows)), len(X))
        found[f"dimensions_lle{suffix}"] = shape.local_dimensions(rows, n_neighbors=lle.n_neighbors)
    return found


def calibration(probability: pd.Series, case: pd.Series) -> pd.DataFrame:
    """Set the share of patients beside the mean probability, in five bands of probability."""
    rows = []
    for _, band in case.groupby(np.minimum(probability // 0.2, 4)):
        test = binomtest(band.sum(), len(band))
        rows.append(
            (probability[band.index].mean(), test.statistic, *test.proportion_ci(), len(band))
        )
    return pd.DataFrame(
        rows, columns=["mean probability", "share of patients", "low", "high", "people"]
    )


@cached
def place(
    data: TemplateData,
    screened: Screened,
    fitted: LLEMap,
    svm: CalibratedSVM,
    held_out: pd.DataFrame,
) -> pd.DataFrame:
    """Place every scan, and give it a `probability` from the SVM and one `blended` from neighbours.

    People in the template get the probability of the fold that held them out.
    """
    scans, first = data.scans, data.first
    rows, who = screened.scaler.transform(scans), scans["subject"]
    values = np.column_stack([fitted.embedding_, held_out["full"][first.index]])
    x, y, blended = fitted.interpolate(rows, values, groups=who).T
    placed = scans[["subject", "visit", "years", "diagnosis", *data.cohort.covariates]]
    placed = placed.assign(x=x, y=y, blended=blended)
    placed["probability"] = cache.fit(svm, screened.X, first["case"]).predict_proba(rows)[:, 1]
    placed.loc[held_out.index, "probability"] = held_out["full"]
    limits = RangeCheck().fit(screened.X, groups=first["subject"])
    return placed.assign(out_of_range=limits.predict(rows, groups=who))


def read_paths(data: TemplateData, placed: pd.DataFrame, fitted: LLEMap) -> pd.DataFrame:
    """Give each person the paper's four readings, and any `outcome`."""
    readings = progression.readings(placed, fitted.embedding_[:, 0])
    outcomes = progression.outcomes(placed, data.cohort, data.start, data.end)
    return readings.assign(outcome=readings["subject"].map(outcomes))


def examples(readings: pd.DataFrame) -> dict[str, list[str]]:
    """Choose people to show, from slow to fast: converters, stable people, and anyone at all."""
    return {
        "Converter": progression.examples(readings[readings["outcome"] == "Converter"], 6),
        "Stable": progression.examples(readings[readings["outcome"] == "Stable"], 4),
        "Anyone": progression.examples(readings, 4),
    }


@cached
def compare_slopes(
    data: TemplateData, placed: pd.DataFrame, readings: pd.DataFrame
) -> tuple[pd.DataFrame, Estimate]:
    """Compare converters' yearly move to the right with stable people's, in a mixed model."""
    known = readings.dropna(subset="outcome").set_index("subject")
    counts = known.dropna(subset="rate")["outcome"].value_counts()
    if len(counts) < 2 or counts.min() < MIN_PER_GROUP:
        raise MorphoError(
            f"It needs {MIN_PER_GROUP} converters and {MIN_PER_GROUP} stable people who were "
            "scanned over six months or more."
        )
    scans = placed[placed["subject"].isin(known.index)]
    scans = scans.assign(converter=scans["subject"].map(known["outcome"]) == "Converter")
    return slopes.slope_model(scans, "converter", covariates=data.cohort.covariates)


def freeze(
    data: TemplateData, screened: Screened, fitted: LLEMap, svm: CalibratedSVM, dots: pd.DataFrame
) -> SavedMap:
    """Bundle the template and its classifier, for placing new people."""
    return cached(SavedMap.freeze)(
        "lle_template",
        [data.cohort],
        ages=data.scans["age"],
        features=list(screened.scaler.features),
        prepare=[screened.scaler],
        embedding=fitted,
        template=dots[["x", "y", "probability"]],
        classifier=cache.fit(svm, screened.X, data.first["case"]),
        meaning=f"resemblance to people with {data.reached} rather than to unimpaired people",
    )


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort."""
    data = choose_scans(cohort)
    kept = screen(data, "volumes", ICCScreen()).scaler.features
    return f"Screening keeps {len(kept)} of {len(data.features)} brain measurements."
