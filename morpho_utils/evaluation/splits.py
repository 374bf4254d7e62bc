"""Ways to divide people. No person is ever on both sides of a split."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedKFold

from morpho_utils.errors import MorphoError


def three_way_split(outcome: pd.Series, *, random_state: int = 0) -> pd.Series:
    """Give each person a role: "test" (10%), "space" (40%) or "validation" (50%).

    The shares hold within each outcome (Lamontagne-Caron 2023, "Statistical analysis").
    `outcome` has one row per person.
    """
    rng = np.random.default_rng(random_state)
    role = np.full(len(outcome), "validation", dtype=object)
    for value in np.unique(outcome):
        members = rng.permutation(np.flatnonzero(outcome == value))
        n_test, n_space = max(1, round(0.1 * len(members))), round(0.4 * len(members))
        role[members[:n_test]] = "test"
        role[members[n_test : n_test + n_space]] = "space"
    return pd.Series(role, index=outcome.index, name="role", dtype="str")


def person_folds(
    y: ArrayLike, groups: ArrayLike | None = None, *, n_splits: int = 10, random_state: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the training and held-out row numbers of folds that keep each person whole.

    People are stratified by their highest label, and there are never more folds than people in
    the second-largest stratum. Without `groups`, each row is a person.
    """
    labels = np.unique(np.asarray(y), return_inverse=True)[1]
    person = np.arange(len(labels)) if groups is None else pd.factorize(np.asarray(groups))[0]
    stratum = np.zeros(person.max() + 1, dtype=int)
    np.maximum.at(stratum, person, labels)
    sizes = np.bincount(stratum, minlength=2)
    n_splits = min(n_splits, int(np.sort(sizes)[-2]))
    if n_splits < 2:
        raise MorphoError(
            "Cross-validation needs at least two people with each of two outcomes; "
            f"the groups here have {', '.join(map(str, sizes))}. Add people or widen the stages."
        )
    stratum[sizes[stratum] < n_splits] = sizes.argmax()  # too rare to spread over every fold
    folds = StratifiedKFold(n_splits, shuffle=True, random_state=random_state)
    for _, held_out in folds.split(stratum, stratum):
        held = np.isin(person, held_out)
        yield np.flatnonzero(~held), np.flatnonzero(held)


def fold_numbers(splits: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Number each row by the split that holds it out.

    Examples
    --------
    >>> fold_numbers([([1], [0, 2]), ([0, 2], [1])]).tolist()
    [0, 1, 0]
    """
    held = [rows for _, rows in splits]
    return np.repeat(np.arange(len(held)), list(map(len, held)))[np.concatenate(held).argsort()]
