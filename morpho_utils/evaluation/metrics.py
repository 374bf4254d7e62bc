"""Scores with 95% intervals from resampling people, never visits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Statistic = Callable[[np.ndarray], np.ndarray]
FEW = 20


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

    @classmethod
    def point(cls, value: float, people: int) -> "Estimate":
        """Make an estimate of a descriptive figure, which has no interval."""
        return cls(float(value), np.nan, np.nan, people)

    def __format__(self, spec: str) -> str:
        value, low, high = (format(x, spec or "z.2f") for x in (self.value, self.low, self.high))
        return f"{value} (95% interval {low} to {high}; {self.people:,} people)"


def estimates_table(estimates: dict[str, Estimate], *, name: str = "model") -> pd.DataFrame:
    """Lay estimates out as rows of `name`, `value`, `low`, `high` and `people`."""
    return pd.DataFrame([{name: label, **vars(one)} for label, one in estimates.items()])


@lru_cache(maxsize=2)  # one score after another is usually about the same people
def _times_drawn(n_people: int, n_resamples: int, random_state: int) -> np.ndarray:
    """Count how often each person is drawn in each resample, (n_resamples, n_people)."""
    rng, times = np.random.default_rng(random_state), np.empty((n_resamples, n_people), np.uint8)
    for row in times:
        row[:] = np.bincount(rng.integers(n_people, size=n_people), minlength=n_people)
    return times


def bootstrap(
    statistic: Statistic, groups: ArrayLike, *, n_resamples: int = 1000, random_state: int = 0
) -> Estimate:
    """Give a statistic a percentile interval by drawing people with replacement.

    Parameters
    ----------
    statistic : callable
        Takes row weights, (n_draws, n_rows), and returns one value per draw. A row's weight is
        the number of times that its person was drawn, so all draws are computed at once.
    groups : array of shape (n_rows,)
        The person of each row.
    """
    person, people = pd.factorize(np.asarray(groups))
    n_people, block = len(people), max(1, 100_000 // len(person))
    times = _times_drawn(n_people, n_resamples, random_state)
    with np.errstate(invalid="ignore", divide="ignore"):  # a draw may lack a class: it is skipped
        value = float(statistic(np.ones((1, len(person))))[0])
        draws = [
            statistic(times[start : start + block].take(person, axis=1).astype(float))
            for start in range(0, n_resamples, block)
        ]
    values = np.concatenate(draws)
    values = values[np.isfinite(values)]
    low, high = np.quantile(values, [0.025, 0.975]) if len(values) else (np.nan, np.nan)
    return Estimate(value, float(low), float(high), n_people)


def auc_statistic(y: ArrayLike, score: ArrayLike) -> Statistic:
    """Make the weighted area under the ROC curve, for `bootstrap`. Ties count half.

    `score` is (n_rows,), or (n_repeats, n_rows) to average over repeated cross-validation.
    """
    y = np.asarray(y, dtype=bool)
    cases, controls = np.flatnonzero(y), np.flatnonzero(~y)
    plans = []
    for one in np.atleast_2d(np.asarray(score, dtype=float)):
        ranked = controls[np.argsort(one[controls])]
        below = np.searchsorted(one[ranked], one[cases], side="left")
        plans.append((ranked, below, np.searchsorted(one[ranked], one[cases], side="right")))

    def statistic(weights: np.ndarray) -> np.ndarray:
        of_cases, wins = weights[:, cases], np.zeros(len(weights))
        running = np.zeros((len(weights), len(controls) + 1))
        for ranked, below, not_above in plans:
            np.cumsum(weights[:, ranked], axis=1, out=running[:, 1:])
            wins += (of_cases * (running[:, below] + running[:, not_above])).sum(axis=1) / 2
        return wins / (len(plans) * of_cases.sum(axis=1) * running[:, -1])

    return statistic


def _people(groups: ArrayLike | None, rows: ArrayLike) -> ArrayLike:
    return np.arange(len(np.asarray(rows))) if groups is None else groups


def auc(y: ArrayLike, score: ArrayLike, *, groups: ArrayLike | None = None) -> Estimate:
    """Estimate the area under the ROC curve. Without `groups`, each row is a person.

    Resampling a handful of people cannot show how others might differ. With under twenty in a
    group, the interval also covers every AUC within 1.96 `auc_standard_error` of the one found.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8]).value
    0.875
    """
    people, case = np.asarray(_people(groups, y)), np.asarray(y, dtype=bool)
    found = bootstrap(auc_statistic(y, score), people)
    sizes = len(set(people[case])), len(set(people[~case]))
    if not 0 < min(sizes) < FEW:
        return found
    areas = np.linspace(0, 1, 1001)
    errors = auc_standard_error(areas, *sizes)
    plausible = np.r_[areas[np.abs(areas - found.value) <= 1.96 * errors], found.low, found.high]
    return replace(found, low=float(plausible.min()), high=float(plausible.max()))


def auc_difference(
    y: ArrayLike, first: ArrayLike, second: ArrayLike, *, groups: ArrayLike | None = None
) -> Estimate:
    """Estimate AUC(first) - AUC(second), with both scored on the same draws of people."""
    one, other = auc_statistic(y, first), auc_statistic(y, second)
    return bootstrap(lambda weights: one(weights) - other(weights), _people(groups, y))


def mean(values: ArrayLike, *, groups: ArrayLike | None = None) -> Estimate:
    """Estimate a mean or a proportion."""
    x = np.asarray(values, dtype=float)
    return bootstrap(lambda weights: weights @ x / weights.sum(axis=1), _people(groups, x))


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
    levels, rank = np.unique(-np.asarray(score, dtype=float), return_inverse=True)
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
