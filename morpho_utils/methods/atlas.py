"""Paths through the clusters of a map, and the share of converters on each."""

from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

ABSENT = -1


def history(groups: ArrayLike, length: int = 3, *, years: ArrayLike | None = None) -> np.ndarray:
    """List, for each row, its last `length` row numbers within its person, oldest first.

    Rows must be sorted by person and time. Where a person has too few, the list starts with
    `ABSENT`. A row's history never holds a later row. With `years`, each step goes back at least
    seven months, so that visits which are not yet binned give roughly yearly paths.

    Examples
    --------
    >>> history(["a", "a", "b"], 2).tolist()
    [[-1, 0], [0, 1], [-1, 2]]
    """
    person = pd.factorize(np.asarray(groups))[0]
    steps = [np.arange(len(person))]
    before = steps[0] - 1
    if years is not None:
        time = person + 1j * np.asarray(years, dtype=float)  # complex numbers sort by both parts
        before = np.searchsorted(time, time - 7j / 12, side="right") - 1
    before = np.where((before >= 0) & (person[before] == person), before, ABSENT)
    for _ in range(length - 1):
        steps.append(np.where(steps[-1] == ABSENT, ABSENT, before[steps[-1]]))
    return np.column_stack(steps[::-1])


def last_scans(groups: ArrayLike, length: int = 3) -> np.ndarray:
    """Give the `history` of each person's last row: (n_people, length)."""
    person = np.asarray(groups)
    return history(person, length)[np.r_[person[1:] != person[:-1], True]]


def to_paths(rows: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Turn a `history` of row numbers into the clusters that those rows are in."""
    return np.where(rows == ABSENT, ABSENT, clusters[rows])


class PathAtlas(BaseEstimator):
    """The probability atlas of Lamontagne-Caron 2023 ("Probabilistic Trajectory").

    A path's risk is the share of converters among the people whose last scans took it. Someone
    with fewer scans than `length` is scored on the path they have, which the paper does not
    specify: every length is then compared on the same people.

    Parameters
    ----------
    n_clusters : int
    length : int
        How many of the latest scans make a path.
    shrinkage : float
        Zero is the paper's atlas, where a path that nobody took has risk zero. Otherwise each
        path starts with this many imagined people at the risk of the same path without its
        oldest step, so thin and unseen paths back off to shorter ones.

    Attributes
    ----------
    people_, converters_ : list of arrays
        For each length from zero, the (weighted) counts on each of its n_clusters ** length paths.

    Examples
    --------
    >>> atlas = PathAtlas(n_clusters=2, length=2).fit([[0, 1], [0, 1], [1, 1]], [1, 0, 1])
    >>> atlas.risk([[0, 1], [1, 0]]).tolist()
    [0.5, 0.0]
    """

    def __init__(self, *, n_clusters: int = 4, length: int = 3, shrinkage: float = 0.0) -> None:
        self.n_clusters = n_clusters
        self.length = length
        self.shrinkage = shrinkage

    def _codes(self, paths: ArrayLike) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each length from zero: who has a path that long, and which path it is."""
        steps = np.asarray(paths)[:, ::-1][:, : self.length]
        has, code = np.ones(len(steps), dtype=bool), np.zeros(len(steps), dtype=int)
        codes = [(has, code)]
        for back, step in enumerate(steps.T):
            has, code = has & (step != ABSENT), code + step * self.n_clusters**back
            codes.append((has, code[has]))
        return codes

    def fit(self, paths: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Count people on `paths`, (n_people, n_steps) oldest first, with outcomes `y` (0 or 1)."""
        outcome = np.asarray(y, dtype=float)
        weight = np.ones(len(outcome)) if sample_weight is None else np.asarray(sample_weight)
        self.people_, self.converters_ = [], []
        for length, (has, code) in enumerate(self._codes(paths)):
            size = self.n_clusters**length
            self.people_.append(np.bincount(code, weight[has], minlength=size))
            self.converters_.append(np.bincount(code, (weight * outcome)[has], minlength=size))
        return self

    def _cells(self) -> list[np.ndarray]:
        """For each length, (3, n_paths): the risk, and the converters and people it rests on."""
        cells: list[np.ndarray] = []
        for people, converters in zip(self.people_, self.converters_, strict=True):
            prior = self.shrinkage if cells else 0.0
            shorter = np.tile(cells[-1][0], self.n_clusters) if cells else 0.0
            yes, everyone = converters + prior * shorter, people + prior
            cells.append(np.array([yes / np.maximum(everyone, 1e-300), yes, everyone]))
        return cells

    def _look_up(self, paths: ArrayLike, by_length: list[np.ndarray]) -> np.ndarray:
        found = np.zeros((*by_length[0].shape[:-1], len(np.asarray(paths))))
        for (has, code), cells in zip(self._codes(paths), by_length, strict=False):
            found[..., has] = cells[..., code]
        return found

    def risk(self, paths: ArrayLike) -> np.ndarray:
        """Give each path its risk."""
        check_is_fitted(self, "people_")
        return self._look_up(paths, self._cells())[0]

    def describe(self, paths: ArrayLike) -> pd.DataFrame:
        """Give each path its `risk`, a 95% Jeffreys interval, and its counts."""
        risk, converters, people = self._look_up(paths, self._cells())
        shape = (converters + 0.5, np.maximum(people - converters, 0) + 0.5)
        seen, converted = (
            self._look_up(paths, counts).round().astype(int)
            for counts in (self.people_, self.converters_)
        )
        return pd.DataFrame(
            {
                "risk": risk,
                "low": np.minimum(betaincinv(*shape, 0.025), risk),
                "high": np.maximum(betaincinv(*shape, 0.975), risk),
                "people": seen,
                "converters": converted,
                "stable": seen - converted,
            }
        )

    def table(self) -> pd.DataFrame:
        """`describe` every possible path of every length, taken or not."""
        tables = []
        for length in range(1, len(self.people_)):
            paths = np.indices((self.n_clusters,) * length).reshape(length, -1).T[:, ::-1]
            names = ["-".join(map(str, path)) for path in paths]
            start = pd.DataFrame({"length": length, "path": names, "cluster": paths[:, -1]})
            tables.append(start.join(self.describe(paths)))
        return pd.concat(tables).sort_values(["length", "cluster", "path"], ignore_index=True)
