"""Look for subgroups of people in a way that can also answer that there are none."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from morpho_utils.data.diagnoses import diagnosis_at
from morpho_utils.data.regions import thickness_features
from morpho_utils.errors import MorphoError, suggest
from morpho_utils.evaluation.movement import line_fits

MIN_PEOPLE = 50
MIN_EVIDENCE = 10  # a fall in BIC that is conventionally called very strong
MIN_STABILITY = 0.75  # the conventional floor for a cluster's mean Jaccard index
N_COMPONENTS = 5
N_RESAMPLES = 20


@dataclass(frozen=True)
class Subgroups:
    """The best division of the people, and whether it deserves belief.

    Attributes
    ----------
    labels : Series
        Each person's subgroup, numbered from 1 by size, on the index of the rows that were used.
    profile : DataFrame
        The mean of each adjusted measurement (rows) in each subgroup (columns), in SDs.
    evidence : float
        How much lower BIC is than with everyone in one group.
    stability : float
        The least stable subgroup's mean Jaccard overlap with its match, over resamples of people.
        It is not measured where the evidence already falls short.
    """

    labels: pd.Series
    profile: pd.DataFrame
    evidence: float
    stability: float

    @property
    def found(self) -> bool:
        """Whether the subgroups both beat one group and survive resampling."""
        return self.evidence > MIN_EVIDENCE and self.stability >= MIN_STABILITY

    def summary(self) -> dict[str, float | str]:
        """One row for a table."""
        return {
            "people": len(self.labels),
            "n_clusters": self.labels.nunique(),
            "evidence": self.evidence,
            "stability": self.stability,
            "verdict": "subgroups" if self.found else "none",
        }


def anatomy(features: Sequence[str]) -> list[str]:
    """Pick regional thicknesses and subcortical volumes, with head size if there are any."""
    deep = [name for name in features if name.startswith(("Left-", "Right-"))]
    regional = thickness_features(features) + deep
    return [*regional, "eTIV"] if regional and "eTIV" in features else regional


def index_visits(visits: pd.DataFrame, stage: str, columns: Sequence[str]) -> pd.DataFrame:
    """Take each person's first visit at a stage, and the columns that can be clustered there.

    A column is dropped if it is often missing or if many people share one value, since either
    would make a cluster by itself. A person's visit counts only if it has all the rest.
    """
    at_stage = visits[diagnosis_at(visits, carry_years=0) == stage]
    if "qc" in visits:  # failed scans are outliers, and outliers make clusters too
        at_stage = at_stage[~at_stage["qc"].isin(["Fail"])]
    numeric = at_stage[list(columns)].select_dtypes("number").drop(columns="age", errors="ignore")
    measured = numeric.notna().groupby(at_stage["subject"]).any().mean()
    usable = [
        name
        for name in numeric
        if measured[name] >= 0.75 and numeric[name].value_counts(normalize=True).max() < 0.15
    ]
    complete = at_stage.dropna(subset=usable)
    return complete.drop_duplicates("subject")[["subject", "years", "age", "sex", *usable]]


def choose_outcome(features: Sequence[str], outcome: str = "auto") -> str | None:
    """Check the name of the score to follow. "auto" is ADAS13, else MMSE, else there is none."""
    if outcome == "auto":
        named = {name.upper(): name for name in features}
        return named.get("ADAS13") or named.get("MMSE")
    if outcome not in features:
        raise MorphoError(f"The outcome {outcome!r} is not a feature. {suggest(outcome, features)}")
    return outcome


def later_slopes(visits: pd.DataFrame, index: pd.DataFrame, outcome: str) -> pd.Series:
    """Give the yearly change of `outcome` after each index visit, which itself is not used.

    It is missing for a person whose later measurements span less than five months.
    """
    start = visits["subject"].map(index.set_index("subject")["years"])
    later = visits.loc[visits["years"] > start, ["subject", "years", outcome]].dropna()
    people = later.groupby("subject")["years"]
    slopes = line_fits(later, outcome)["slope"].groupby(later["subject"]).first()
    slopes = slopes.where(people.max() - people.min() >= 5 / 12)
    return index["subject"].map(slopes).astype(float).rename(f"{outcome} per year")


def _adjusted(index: pd.DataFrame) -> pd.DataFrame:
    """Normal scores, so that skew makes no cluster, less what age, sex and head size explain."""
    measured = index.drop(columns=["subject", "years", "age", "sex", "eTIV"], errors="ignore")
    scores = stats.norm.ppf(measured.rank() / (len(index) + 1))
    known = index.filter(["age", "eTIV"]).assign(male=index["sex"].isin(["M"])).astype(float)
    design = np.c_[np.ones(len(index)), (known - known.mean()).fillna(0)]
    residuals = scores - design @ np.linalg.lstsq(design, scores)[0]
    return pd.DataFrame(stats.zscore(residuals), index.index, measured.columns)


def _mixture(points: np.ndarray, n_groups: int, random_state: int) -> GaussianMixture:
    return GaussianMixture(
        n_groups,
        covariance_type="tied",
        n_init=5,
        tol=1e-5,
        max_iter=2000,
        random_state=random_state,
    ).fit(points)


def _stability(points: np.ndarray, best: GaussianMixture, random_state: int) -> float:
    """Refit on resamples of people, and give the least stable group's mean Jaccard overlap."""
    rng, labels, overlaps = np.random.default_rng(random_state), best.predict(points), []
    for _ in range(N_RESAMPLES):
        drawn = points[rng.integers(len(points), size=len(points))]
        again = _mixture(drawn, best.n_components, random_state).predict(points)
        both = stats.contingency.crosstab(labels, again).count
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        overlaps.append((both / either).max(axis=1))
    return float(np.mean(overlaps, axis=0).min())


def can_be_divided(index: pd.DataFrame) -> bool:
    """Say whether `index_visits` gave the 50 people and three measurements that a search needs."""
    measured = set(index) - {"subject", "years", "age", "sex", "eTIV"}
    return len(index) >= MIN_PEOPLE and len(measured) >= 3


def find_subgroups(index: pd.DataFrame, *, max_groups: int = 4, random_state: int = 0) -> Subgroups:
    """Fit Gaussian mixtures to the leading components of `index_visits`, and choose by BIC.

    The groups share one covariance, so a long cloud, such as a gradient of severity, is one group.
    Stability follows Hennig 2007, doi:10.1016/j.csda.2006.11.025.
    """
    if not can_be_divided(index):
        raise MorphoError(
            f"A search for subgroups needs {MIN_PEOPLE} people with three continuous measurements; "
            f"there are {len(index)} people. Choose another stage, or add people or measurements."
        )
    adjusted = _adjusted(index)
    n_components = min(N_COMPONENTS, np.linalg.matrix_rank(adjusted))
    points = PCA(n_components, whiten=True, svd_solver="full").fit_transform(adjusted)
    single, *mixtures = (_mixture(points, k, random_state) for k in range(1, max_groups + 1))
    best = min(mixtures, key=lambda mixture: mixture.bic(points))
    labels = best.predict(points)
    by_size = np.argsort(np.argsort(-np.bincount(labels), kind="stable")) + 1
    named = pd.Series(by_size[labels], index.index, name="subgroup")
    evidence = float(single.bic(points) - best.bic(points))
    return Subgroups(
        labels=named,
        profile=adjusted.groupby(named).mean().T,
        evidence=evidence,
        stability=_stability(points, best, random_state) if evidence > MIN_EVIDENCE else np.nan,
    )
