"""How many healthy people it takes to adapt norms to a scanner that they have not met."""

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.selection import healthy_controls, map_features
from morpho_utils.errors import MorphoError
from morpho_utils.methods.normative import SiteOffsets

POOL = 30


def choose_sites(reference: Cohort) -> tuple[pd.DataFrame, list[str], list[str]]:
    """Give the healthy people, their features, and up to four sites large enough to leave out."""
    features = map_features(reference)
    healthy = healthy_controls(reference, features)
    sizes = healthy["site"].value_counts()
    left_out = list(sizes.index[sizes >= 2 * POOL][:4])
    if len(sizes) < 2 or not left_out:
        raise MorphoError(f"This needs two sites or more, and {2 * POOL} healthy people at one.")
    return healthy, features, left_out


def error(z: np.ndarray) -> float:
    """Give the root mean square of the columns' means, less what chance alone would leave."""
    return float(np.sqrt(max((z.mean(axis=0) ** 2 - z.var(axis=0, ddof=1) / len(z)).mean(), 0)))


def adapt_and_judge(
    sites: SiteOffsets, own: pd.DataFrame, *, n_draws: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Adapt to a site from some of its people, and measure the `error` on its others."""
    assert sites.for_age_ is not None
    score, rows = sites.for_age_.transform, []
    for draw in range(n_draws):
        shuffled = own.sample(frac=1, random_state=rng)
        pool, judged = shuffled[:POOL], shuffled[POOL:]
        rows += [(draw, 0, how, error(score(judged))) for how in ("Shrunken", "Plain mean")]
        for n in (3, 5, 10, 20, POOL):
            rows.append(
                (draw, n, "Shrunken", error(score(sites.adapt(pool[:n]).transform(judged))))
            )
            rows.append(
                (draw, n, "Plain mean", error(score(judged) - score(pool[:n]).mean(axis=0)))
            )
    return pd.DataFrame(rows, columns=["draw", "controls", "offset", "error"])
