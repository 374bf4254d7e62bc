"""Scores with 95% intervals from resampling people, never visits.

One rule serves every cross-validated score, and keeps data without signal at chance. An AUC
compares only rows of one fold: a fold with more cases was scored by a model that saw fewer, so
pooling pulls the AUC below a half. And the interval is `widened`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from morpho_utils.data.weights import person_weights
from morpho_utils.errors import MorphoError

Statistic = Callable[[np.ndarray], np.ndarray]
FEW = 20
WIDEN = 2**0.5


@dataclass(frozen=True)
class Estimate:
    """A value, its 95% interval and the number of people behind it.

    Examples
    --------
    >>> f"{Estimate(0.8, 0.671, 0.93, 55)}"
    '0.80 (95% interval 0.67 to 0.93; 55 people)'
    """

    value: float
    low: float
    high: float
    people: int
    # For a share, the people on its rarer side. A shareable run hides a share that they make.
    fewest: int | None = field(default=None, repr=False, compare=False, kw_only=True)

    @classmethod
    def point(cls, value: float, people: int) -> "Estimate":
        """Make an estimate of a descriptive figure, which has no interval."""
        return cls(float(value), np.nan, np.nan, people)

    def row(self) -> dict[str, Any]:
        """Give the `value`, `low`, `high` and `people`, as a row of a table."""
        return {"value": self.value, "low": self.low, "high": self.high, "people": self.people}

    def side(self, above: str, below: str, neither: str) -> str:
        """Choose words by where the interval lies from zero."""
        if self.low > 0:
            return above
        return below if self.high < 0 else neither

    @property
    def verdict(self) -> str:
        """The verb for a difference between two scores, of which the higher is better."""
        return self.side("beats", "loses to", "cannot be told apart from")

    def __format__(self, spec: str) -> str:
        value, low, high = (format(x, spec or "z.2f") for x in (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high}; {self.people:,} people)"


def estimates_table(estimates: dict[str, Estimate], *, name: str = "model") -> pd.DataFrame:
    """Lay estimates out as rows of `name`, `value`, `low`, `high` and `people`.

    Shares also have their `fewest`, which a run reads and never shows.
    """
    table = pd.DataFrame([{name: label, **one.row()} for label, one in estimates.items()])
    if all(one.fewest is None for one in estimates.values()):
        return table
    return table.assign(fewest=[one.fewest or one.people for one in estimates.values()])


@lru_cache(maxsize=2)  # one score after another is usually about the same people
def _times_drawn(n_people: int, n_resamples: int, random_state: int) -> np.ndarray:
    """Count how often each person is drawn in each resample, (n_resamples, n_people)."""
    rng, times = np.random.default_rng(random_state), np.empty((n_resamples, n_people), np.uint8)
    for row in times:
        row[:] = np.bincount(rng.integers(n_people, size=n_people), minlength=n_people)
    return times


def resample(
    statistic: Statistic, groups: ArrayLike, *, n_resamples: int = 1000, random_state: int = 0
) -> np.ndarray:
    """Give a statistic of the data, followed by its value in each draw of people with replacement.

    Parameters
    ----------
    statistic : callable
        Takes row weights, (n_draws, n_rows), and returns one value per draw. A row's weight is
        the number of times that its person was drawn, so all draws are computed at once. Someone
        with far more rows than others is weighted down: see `person_weights`.
    groups : array of shape (n_rows,)
        The person of each row.
    """
    person, people = pd.factorize(np.asarray(groups))
    if (person < 0).any():
        raise MorphoError("Some rows have no person in `groups`. Give each an ID, or drop them.")
    fair = person_weights(person)
    n_people, block = len(people), max(1, 100_000 // len(person))
    times = _times_drawn(n_people, n_resamples, random_state)
    with np.errstate(invalid="ignore", divide="ignore"):  # a draw may lack a class: it is skipped
        value = statistic(fair[None])
        draws = [
            statistic(times[start : start + block].take(person, axis=1) * fair)
            for start in range(0, n_resamples, block)
        ]
    return np.concatenate([value, *draws])


def percentile_interval(resampled: np.ndarray, groups: ArrayLike) -> Estimate:
    """Turn the values of `resample`, or any function of several such, into an estimate."""
    value, draws = float(resampled[0]), resampled[1:][np.isfinite(resampled[1:])]
    low, high = np.quantile(draws, [0.025, 0.975]) if len(draws) else (np.nan, np.nan)
    return Estimate(value, float(low), float(high), len(pd.unique(np.asarray(groups))))


def bootstrap(statistic: Statistic, groups: ArrayLike, **options: int) -> Estimate:
    """Give a statistic a percentile interval. The arguments are those of `resample`."""
    return percentile_interval(resample(statistic, groups, **options), groups)


def widened(plain: Estimate, limits: Sequence[float] = (0, 1)) -> Estimate:
    """Widen the interval of a cross-validated score by √2, within the score's limits.

    Resampling finished scores misses that each pair of people meets twice, once with either as the
    teacher. That doubles the variance when there is nothing to learn. Where there is much to
    learn, the wider interval is cautious.
    """
    ends = plain.value + WIDEN * (np.array([plain.low, plain.high]) - plain.value)
    low, high = np.clip(ends, limits[0], limits[1]).tolist()
    return replace(plain, low=low, high=high)


def _checked(y: ArrayLike, score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    labels, scores = pd.Series(np.asarray(y)), np.atleast_2d(np.asarray(score, dtype=float))
    if scores.shape[1] != len(labels):
        raise MorphoError(f"There are {len(labels):,} outcomes and {scores.shape[1]:,} scores.")
    if not (valid := labels.isin([0, 1, False, True])).all():
        raise MorphoError(f"An outcome must be true or false, not {labels[~valid].tolist()[0]!r}.")
    if missing := np.isnan(scores).any(axis=0).sum():
        raise MorphoError(
            f"{missing:,} of the {len(labels):,} scores are missing (NaN), as a withheld risk is. "
            "Leave those rows out, and report how many there were."
        )
    return labels.to_numpy(bool), scores


def auc_statistic(y: ArrayLike, score: ArrayLike, folds: ArrayLike | None = None) -> Statistic:
    """Make the weighted area under the ROC curve, for `bootstrap`. Ties count half.

    `score` and `folds` are (n_rows,), or (n_repeats, n_rows) to average over repeated
    cross-validation. With `folds`, a case is compared only with the controls of its own.
    """
    y, scores = _checked(y, score)
    parts = np.zeros(len(y)) if folds is None else np.asarray(folds)
    scores, parts = np.broadcast_arrays(scores, parts)
    plans = []
    for one, part in zip(scores, parts, strict=True):
        for fold in np.unique(part):
            cases, controls = (np.flatnonzero(side & (part == fold)) for side in (y, ~y))
            ranked = controls[np.argsort(one[controls])]
            ties = (np.searchsorted(one[ranked], one[cases], side=s) for s in ("left", "right"))
            plans.append((cases, ranked, *ties))

    def statistic(weights: np.ndarray) -> np.ndarray:
        wins, pairs = np.zeros((2, len(weights)))
        for cases, ranked, below, not_above in plans:
            of_cases, running = weights[:, cases], np.zeros((len(weights), len(ranked) + 1))
            np.cumsum(weights[:, ranked], axis=1, out=running[:, 1:])
            wins += (of_cases * (running[:, below] + running[:, not_above])).sum(axis=1) / 2
            pairs += of_cases.sum(axis=1) * running[:, -1]
        return wins / pairs

    return statistic


def _people(groups: ArrayLike | None, rows: ArrayLike) -> ArrayLike:
    return np.arange(len(np.asarray(rows))) if groups is None else groups


def auc(
    y: ArrayLike,
    score: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    folds: ArrayLike | None = None,
) -> Estimate:
    """Estimate the area under the ROC curve. Without `groups`, each row is a person.

    For cross-validated scores, give each row's fold as `folds`. Rows are then compared only within
    a fold, and the interval is widened by √2 for the luck of training. A missing score is an error.

    Resampling a handful of people cannot show how others might differ. With under twenty in a
    group, the interval also covers every AUC within 1.96 standard errors of the one found.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8]).value
    0.875
    """
    people = np.asarray(_people(groups, y))
    found = bootstrap(auc_statistic(y, score, folds), people)
    found, case = found if folds is None else widened(found), np.asarray(y, dtype=bool)
    sizes = len(set(people[case])), len(set(people[~case]))
    if not 0 < min(sizes) < FEW:
        return found
    areas = np.linspace(0, 1, 1001)
    errors = auc_standard_error(areas, *sizes)
    plausible = np.r_[areas[np.abs(areas - found.value) <= 1.96 * errors], found.low, found.high]
    return replace(found, low=float(plausible.min()), high=float(plausible.max()))


def auc_difference(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    folds: ArrayLike | None = None,
) -> Estimate:
    """Estimate AUC(first) - AUC(second), on the same draws of people. The rest is as in `auc`."""
    one, other = auc_statistic(y, first, folds), auc_statistic(y, second, folds)
    found = bootstrap(lambda weights: one(weights) - other(weights), _people(groups, y))
    return found if folds is None else widened(found, (-1, 1))


def mean(values: ArrayLike, *, groups: ArrayLike | None = None) -> Estimate:
    """Estimate a mean or a proportion."""
    x, people = np.asarray(values, dtype=float), np.asarray(_people(groups, values))
    found = bootstrap(lambda weights: weights @ x / weights.sum(axis=1), people)
    if set(np.unique(x)) != {0, 1}:
        return found
    return replace(found, fewest=min(len(set(people[x == side])) for side in (0, 1)))


def correlation(x: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Estimate:
    """Estimate Pearson's r on the rows where both are known."""
    pairs = np.column_stack([np.asarray(x, dtype=float), np.asarray(y, dtype=float)])
    known = np.isfinite(pairs).all(axis=1)
    if known.sum() < 3:
        return Estimate(np.nan, np.nan, np.nan, 0)
    a, b = (pairs[known] - pairs[known].mean(axis=0)).T
    terms = np.column_stack([a, b, a * a, b * b, a * b])

    def statistic(weights: np.ndarray) -> np.ndarray:
        ma, mb, aa, bb, ab = (weights @ terms).T / weights.sum(axis=1)
        return (ab - ma * mb) / np.sqrt((aa - ma**2) * (bb - mb**2))

    return bootstrap(statistic, np.asarray(_people(groups, x))[known])


def roc_points(y: ArrayLike, score: ArrayLike, grid: np.ndarray) -> np.ndarray:
    """Read the ROC curve's sensitivity at each false-positive rate in `grid`."""
    y = np.asarray(y, dtype=bool)
    levels, rank = np.unique(-np.asarray_chkfinite(score, dtype=float), return_inverse=True)
    false, true = (
        np.r_[0, np.bincount(rank[side], minlength=len(levels)).cumsum()] / side.sum()
        for side in (~y, y)
    )
    return np.interp(grid, false, true)


def auc_standard_error(area: Any, n_cases: Any, n_controls: Any) -> Any:
    """Give an AUC's standard error by Hanley and McNeil (doi:10.1148/radiology.143.1.7063747)."""
    of_cases = (n_cases - 1) * (area / (2 - area) - area**2)
    of_controls = (n_controls - 1) * (2 * area**2 / (1 + area) - area**2)
    return np.sqrt((area * (1 - area) + of_cases + of_controls) / (n_cases * n_controls))
