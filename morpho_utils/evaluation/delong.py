"""DeLong's test of two ROC curves on the same rows (DeLong et al. 1988, doi:10.2307/2531595)."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import norm, rankdata

from morpho_utils.evaluation.metrics import WIDEN


def delong_test(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cross_validated: bool = False,
) -> tuple[float, float, float]:
    """Compare two AUCs. Returns first minus second, its standard error and a two-sided p.

    Without `groups` it takes the rows to be independent. With them, the error is summed over
    people (Obuchowski 1997, doi:10.2307/2533958). For `cross_validated` scores it is widened,
    as `metrics.widened` explains.

    Examples
    --------
    >>> [round(value, 3) for value in delong_test([0, 0, 1, 1], [1, 2, 3, 4], [1, 3, 2, 4])]
    [0.25, 0.354, 0.48]
    """
    y = np.asarray(y, dtype=bool)
    scores = np.asarray_chkfinite([first, second], dtype=float)
    ranks = rankdata(scores, axis=1)
    gaps = []
    for side in (y, ~y):
        # A row's rank among all, less its rank in its class, counts the other class below it.
        beaten = (ranks[:, side] - rankdata(scores[:, side], axis=1)) / (~side).sum()
        gaps.append(beaten[0] - beaten[1])
    difference = float(gaps[0].mean())
    person = np.arange(len(y)) if groups is None else pd.factorize(np.asarray(groups))[0]
    influence = np.zeros(person.max() + 1)
    for side, sign, gap in zip((y, ~y), (1, -1), gaps, strict=True):
        n_people = len(set(person[side]))
        scale = sign * np.sqrt(n_people / (n_people - 1)) / len(gap)
        np.add.at(influence, person[side], scale * (gap - gap.mean()))
    error = float(np.linalg.norm(influence)) * (WIDEN if cross_validated else 1)
    p = 2 * norm.sf(abs(difference) / error) if error else difference == 0
    return difference, error, float(p)
