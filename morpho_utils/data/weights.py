"""Keep someone with far more rows than others from dominating a fit or a score."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def person_weights(groups: ArrayLike) -> np.ndarray:
    """Weigh rows so that nobody counts for more than three times the upper quartile of people.

    Examples
    --------
    >>> person_weights(list("abcdddddd")).tolist()
    [1.0, 1.0, 1.0, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
    """
    person = pd.factorize(np.asarray(groups))[0]
    sizes = np.bincount(person)
    most = 3 * np.quantile(sizes, 0.75, method="lower") if len(sizes) else 0
    return np.minimum(1, most / sizes[person])


def within_fair_share(groups: ArrayLike) -> np.ndarray:
    """Flag evenly spaced rows within the limit of `person_weights`, for fits that take none."""
    weight = pd.Series(person_weights(groups))
    reached = weight.groupby(np.asarray(groups)).cumsum()
    return (np.ceil(reached - 1e-9) > np.ceil(reached - weight - 1e-9)).to_numpy()
