"""What a map does not know about a scan: the regions left blank, and an unfamiliar scanner.

Each is met with a fixed set of plausible alternatives, the same for everybody. An interval then
grows to cover what those would have given.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from morpho_utils.data.brain_features import brain_features
from morpho_utils.methods.gaps import predict_blanks
from morpho_utils.methods.normative import MIN_PEOPLE, SiteOffsets

if TYPE_CHECKING:
    from morpho_utils.saved_map.frozen import SavedMap

N_DRAWS = 16
SPREAD = ["stage_sd", "pace_sd", "correlation"]
# In SDs of healthy people, both for the shift that all regions share and for each one's own.
# Together they make 0.7, about what the `new_site` notebook finds between IXI's hospitals.
LEAST_SCANNER_SD = 0.5


def draws(n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Give standard normal values that span 95%, (N_DRAWS, 1), and more for each feature."""
    own = np.random.RandomState(0).normal(size=(N_DRAWS // 2, n_features))
    return ndtri(np.linspace(0.025, 0.975, N_DRAWS))[:, None], np.vstack([own, -own[::-1]])


def scanner_spread(sites: SiteOffsets) -> tuple[np.ndarray, np.ndarray]:
    """Say how far a new scanner may be off in each feature: with the others, and on its own.

    Both are in SDs of healthy people. They are the spread of the map's own sites, and for brain
    measurements never under `LEAST_SCANNER_SD`, since the sites of one study are too much alike.
    """
    least = LEAST_SCANNER_SD * np.isin(sites.features, brain_features(sites.features))
    large = {site for site, n in sites.controls_.items() if n >= MIN_PEOPLE} - set(sites.scales_)
    if len(large) < 2 or sites.for_age_ is None:
        return least, least
    offsets = np.array([sites.offsets_[site] for site in sorted(large)]) / sites.for_age_.sd_
    shared = offsets.mean(axis=1, keepdims=True)
    together, alone = (
        np.maximum(part.std(axis=0, ddof=1) * np.sqrt(1 + 1 / len(large)), least)
        for part in (shared, offsets - shared)
    )
    return together, alone


def at_new_scanner(saved: SavedMap, visits: pd.DataFrame) -> np.ndarray:
    """Flag visits at sites that the map has not met, unless its features need no scanner."""
    matters = not saved.about["normalised"] and np.any(scanner_spread(saved.sites))
    return ~visits["site"].isin(saved.about["known_sites"]).to_numpy() & matters


def at_other_scanners(saved: SavedMap, visits: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the visits under each offset that a new scanner might have.

    A person's second new scanner need not share the offset of their first.
    """
    sites, medians = saved.sites, saved.about["medians"]
    if sites.for_age_ is None:  # healthy people differ by about a twentieth of a thickness
        unit = 0.05 * np.array([medians.get(name, 0) for name in sites.features])
    else:
        unit = np.nan_to_num(sites.for_age_.sd_, posinf=0)
    (together, alone), (shared, own) = scanner_spread(sites), draws(len(unit))
    offsets = unit * (together * shared + alone * own)

    new, rest = at_new_scanner(saved, visits)[:, None], visits.drop(columns=saved.features)
    first = ~visits.duplicated(["subject", "site"])
    nth = first.groupby(visits["subject"]).cumsum() - 1
    nth = nth.groupby([visits["subject"], visits["site"]], dropna=False).transform("first")
    for number in range(N_DRAWS):
        offset = offsets[(number + 7 * nth.to_numpy()) % N_DRAWS]
        yield pd.concat([rest, visits[saved.features] + new * offset], axis="columns")


def fill(rows: np.ndarray, blank: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, list]:
    """Predict each row's `blank` cells from its others, by the covariance of the rows `seen`.

    Returns the filled rows, and for each pattern of blanks: its rows, its columns, and how far off
    the prediction may be, (N_DRAWS, n_columns).
    """
    filled, errors, (shared, own) = rows.copy(), [], draws(rows.shape[1])
    for at, gaps, values, left in predict_blanks(rows, blank, seen):
        filled[np.ix_(at, gaps)] = values
        # Blank regions are often all small together, so the draws are sure to try that.
        together = left.sum(axis=1) / np.sqrt(left.sum())
        noise = own[:, gaps] @ np.linalg.cholesky(left).T
        noise -= noise.sum(axis=1, keepdims=True) / np.sqrt(left.sum()) * together
        errors.append((at, gaps, shared * together + noise))
    return filled, errors


def widen(chances: pd.DataFrame, alternatives: np.ndarray) -> pd.DataFrame:
    """Add the reach of some alternatives, (n_draws, n_rows), to intervals, on the logit scale.

    `chances` has three columns: the chance, `low` and `high`.
    """
    chance, low, high = logit(chances.to_numpy(float).clip(1e-6, 1 - 1e-6)).T
    others = logit(alternatives.clip(1e-6, 1 - 1e-6))
    down, up = (chance - others.min(axis=0)).clip(min=0), (others.max(axis=0) - chance).clip(min=0)
    return chances.assign(
        low=expit(chance - np.hypot(chance - low, down)),
        high=expit(chance + np.hypot(high - chance, up)),
    )


def widen_ellipses(placed: pd.DataFrame, alternatives: list[pd.DataFrame]) -> np.ndarray:
    """Add the scatter of other places to each row's `SPREAD`."""
    stage, pace = np.array([one[["stage", "pace"]] for one in alternatives]).T
    stage, pace = (part - part.mean(axis=1, keepdims=True) for part in (stage, pace))
    across, up, correlation = placed[SPREAD].to_numpy().T
    together = correlation * across * up + (stage * pace).mean(axis=1)
    across, up = np.hypot(across, stage.std(axis=1)), np.hypot(up, pace.std(axis=1))
    return np.column_stack([across, up, together / (across * up)])
