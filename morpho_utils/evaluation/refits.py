"""Average an estimate over seeds, until another set of seeds would give the same answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from morpho_utils.evaluation.metrics import Estimate

FEWEST, MOST = 12, 100  # with fewer, the spread itself is too uncertain to stop on


def disagreement(fits: Sequence[Estimate]) -> float:
    """Give the gap that two such means, from other seeds, stay within 19 times in 20."""
    return float(1.96 * np.std([one.value for one in fits], ddof=1) * np.sqrt(2 / len(fits)))


def until_steady(
    fit: Callable[[int], Mapping[str, Estimate]], *, tolerance: float = 0.01, first_seed: int = 0
) -> dict[str, list[Estimate]]:
    """Call `fit` with one seed after another, until no `disagreement` exceeds the tolerance.

    There are at least 12 fits and at most 100. Returns every fit's estimates, by name.
    """
    fits: dict[str, list[Estimate]] = {}
    for count in range(1, MOST + 1):
        for name, estimate in fit(first_seed + count - 1).items():
            fits.setdefault(name, []).append(estimate)
        if count >= FEWEST and max(map(disagreement, fits.values())) <= tolerance:
            break
    return fits


def pooled(fits: Sequence[Estimate]) -> Estimate:
    """Average refits of one estimate, with an interval that also covers their spread.

    As in Rubin's rules, the variance between fits is added to the mean variance within one. Each
    side of the interval is widened on its own, so a skewed one stays skewed.

    Examples
    --------
    >>> f"{pooled([Estimate(0.70, 0.66, 0.74, 90), Estimate(0.72, 0.68, 0.76, 90)])}"
    '0.71 (95% interval 0.66 to 0.76; 90 people)'
    """
    value, low, high = np.array([(one.value, one.low, one.high) for one in fits]).T
    between = 1.96**2 * value.var(ddof=1)
    down, up = (np.sqrt(np.mean((end - value) ** 2) + between) for end in (low, high))
    middle, smallest = float(value.mean()), min(fits, key=lambda one: one.people)
    return replace(smallest, value=middle, low=float(middle - down), high=float(middle + up))
