"""DeLong's test of two ROC curves on the same rows (DeLong et al. 1988, doi:10.2307/2531595)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm, rankdata


def delong_test(y: ArrayLike, first: ArrayLike, second: ArrayLike) -> tuple[float, float, float]:
    """Compare two AUCs. Returns first minus second, its standard error and a two-sided p.

    It takes the rows to be independent, so it needs one row per person. With repeated visits,
    use `metrics.auc_difference` and its `groups`.

    Examples
    --------
    >>> [round(value, 3) for value in delong_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4])]
    [0.25, 0.354, 0.48]
    """
    y = np.asarray(y, dtype=bool)
    scores = np.array([first, second], dtype=float)
    ranks = rankdata(scores, axis=1)
    gaps = []
    for side in (y, ~y):
        # A row's rank among all, less its rank in its class, counts the other class below it.
        beaten = (ranks[:, side] - rankdata(scores[:, side], axis=1)) / (~side).sum()
        gaps.append(beaten[0] - beaten[1])
    difference = float(gaps[0].mean())
    error = float(np.sqrt(sum(gap.var(ddof=1) / len(gap) for gap in gaps)))
    p = 2 * norm.sf(abs(difference) / error) if error else difference == 0
    return difference, error, float(p)
