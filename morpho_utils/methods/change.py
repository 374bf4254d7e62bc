"""A mixed model of many measurements that change along a few shared directions.

Person i's standardised measurements at time t are

    y = fixed effects + own level + H(t) pace + noise,    H(t) = link + direction t + bend t²

`pace` has one standard normal entry for each direction. `link` ties it to the level, so that even
one visit says something about it. A gap drops out of the noise's covariance; nothing is imputed.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import eigh

MAX_DIRECTIONS = 4
BLOCK_CELLS = 20_000_000  # bounds the memory of people whose gaps all differ


class Panel(NamedTuple):
    """Visits, sorted by person and time, as the model reads them.

    Attributes
    ----------
    person : array of shape (n_rows,), numbered from zero
    y : array of shape (n_rows, n_features), with gaps
    start : array of shape (n_rows, n_start)
        What sets the mean level: the same on all of a person's rows.
    trend : array of shape (n_rows, n_trend)
        What sets the mean change since the first visit.
    clock : array of shape (n_rows, 3)
        One, t and t², which multiply `link`, `direction` and `bend`.
    """

    person: np.ndarray
    y: np.ndarray
    start: np.ndarray
    trend: np.ndarray
    clock: np.ndarray

    def blocks(self) -> Iterator["Panel"]:
        """Split into runs of whole people, which are smaller where gaps are many."""
        n_gappy = len(np.unique(np.packbits(np.isnan(self.y), axis=1), axis=0))
        n_blocks = 1 + max(n_gappy * self.y.shape[1] ** 2, 4 * self.y.size) // BLOCK_CELLS
        block = self.person * n_blocks // (self.person[-1] + 1)
        for number in np.unique(block):
            person, *rest = (part[block == number] for part in self)
            yield Panel(person - person[0], *rest)


class Parameters(NamedTuple):
    """The fixed effects, `loadings` (3, n_features, n_directions), and the two covariances."""

    start: np.ndarray
    trend: np.ndarray
    loadings: np.ndarray
    levels: np.ndarray
    noise: np.ndarray

    def mean(self, panel: Panel) -> np.ndarray:
        """Give the fixed effects of each row."""
        return panel.start @ self.start + panel.trend @ self.trend

    def at(self, clock: np.ndarray) -> np.ndarray:
        """Give H(t) for each row of a clock, (n_rows, n_features, n_directions)."""
        return np.tensordot(clock, self.loadings, 1)


def _by_group(matrices: np.ndarray, group: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Multiply each row's (n_features, m) values by the symmetric matrix of its group."""
    if len(matrices) > len(group) / 20:
        return matrices[group] @ values
    product = np.empty_like(values)
    for number, rows in pd.Series(group).groupby(group).indices.items():
        product[rows] = np.tensordot(values[rows], matrices[number], (1, 0)).transpose(0, 2, 1)
    return product


class Posterior:
    """What some visits say of a person's own level and pace.

    There is one answer for each person or, `so_far`, for each row from the rows up to it. The large
    inverse depends only on which gaps a person had and not on when, so most people share it.

    Attributes
    ----------
    level : array of shape (n, n_features)
    pace : array of shape (n, n_directions)
    pace_covariance : array of shape (n, n_directions, n_directions)
    drag : array of shape (n, n_features, n_directions)
        How far the level would fall for each unit more of pace.
    level_covariance : array of shape (n_groups, n_features, n_features)
        Given the pace, for each answer's `group`.
    """

    def __init__(self, fit: Parameters, panel: Panel, *, so_far: bool = False) -> None:
        seen, n_rows = np.isfinite(panel.y), len(panel.y)
        self.pattern = pd.factorize(
            np.packbits(seen, axis=1).view(f"V{(seen.shape[1] + 7) // 8}").ravel().astype(object)
        )[0]
        kept = seen[np.unique(self.pattern, return_index=True)[1]]
        both = kept[:, :, None] & kept[:, None, :]
        self.precision = both * np.linalg.inv(np.where(both, fit.noise, np.eye(len(fit.noise))))
        self.residual = np.nan_to_num(panel.y - fit.mean(panel))
        self.H = fit.at(panel.clock)

        gather = sparse.csr_array((np.ones(n_rows), (panel.person, np.arange(n_rows))))
        gather = sparse.tril(gather.T @ gather, format="csr") if so_far else gather
        stamps = np.random.default_rng(0).integers(2**40, size=len(kept))  # to tell sets apart
        self.group = pd.factorize(gather @ stamps[self.pattern])[0]
        first = np.unique(self.group, return_index=True)[1]
        counts = gather[first] @ sparse.csr_array(
            (np.ones(n_rows), (np.arange(n_rows), self.pattern))
        )
        evidence = (counts @ self.precision.reshape(len(kept), -1)).reshape(-1, *fit.noise.shape)
        self.level_covariance = np.linalg.inv(np.linalg.inv(fit.levels) + evidence)

        def summed(values: np.ndarray) -> np.ndarray:
            return (gather @ values.reshape(n_rows, -1)).reshape(-1, *values.shape[1:])

        joint = np.concatenate([self.H, self.residual[..., None]], axis=2)
        weighted = _by_group(self.precision, self.pattern, joint)
        totals = summed(weighted)
        explained = _by_group(self.level_covariance, self.group, totals)
        normal = summed(self.H.mT @ weighted) - totals[..., :-1].mT @ explained
        self.pace_covariance = np.linalg.inv(np.eye(self.H.shape[2]) + normal[..., :-1])
        self.pace = (self.pace_covariance @ normal[..., -1:])[..., 0]
        self.drag = explained[..., :-1]
        self.level = explained[..., -1] - (self.drag @ self.pace[..., None])[..., 0]

    def predict(self, fit: Parameters, later: Panel) -> tuple[np.ndarray, np.ndarray]:
        """Give the mean and standard deviation of what is measured at one later row per answer."""
        H = fit.at(later.clock)
        mean = fit.mean(later) + self.level + (H @ self.pace[..., None])[..., 0]
        variance = (((H - self.drag) @ self.pace_covariance) * (H - self.drag)).sum(axis=2)
        variance += np.diagonal(self.level_covariance + fit.noise, axis1=1, axis2=2)[self.group]
        return mean, np.sqrt(variance)


def _moments(fit: Parameters, panel: Panel) -> list[np.ndarray]:
    """Sum the expected products that the two regressions of `_improve` need."""
    post, person = Posterior(fit, panel), panel.person
    pace, spread, clock = post.pace, post.pace_covariance, panel.clock[:, 1:]
    n_features, k = fit.loadings.shape[1:]

    terms = np.hstack([panel.start[np.unique(person, return_index=True)[1]], pace])
    terms_terms, terms_level = terms.T @ terms, terms.T @ post.level
    dragged = post.drag @ spread
    terms_terms[-k:, -k:] += spread.sum(axis=0)
    terms_level[-k:] -= dragged.sum(axis=0).T
    level_level = post.level.T @ post.level + np.tensordot(dragged, post.drag, ([0, 2], [0, 2]))
    level_level += np.tensordot(np.bincount(post.group), post.level_covariance, 1)

    left = post.residual - post.level[person] - (post.H @ pace[person, :, None])[..., 0]
    parts = np.concatenate([post.H - post.drag[person], left[..., None]], axis=2)
    parts = _by_group(post.precision, post.pattern, parts)
    doubt, left = parts[..., :-1] @ spread[person], parts[..., -1]
    moving = np.hstack([panel.trend, (clock[:, :, None] * pace[person, None]).reshape(-1, 2 * k)])
    moving_moving, moving_noise = moving.T @ moving, moving.T @ left
    squares = np.tensordot(clock[:, :, None] * clock[:, None], spread[person], (0, 0))
    moving_moving[-2 * k :, -2 * k :] += squares.transpose(0, 2, 1, 3).reshape(2 * k, 2 * k)
    moving_noise[-2 * k :] -= np.tensordot(clock, doubt, (0, 0)).mT.reshape(2 * k, n_features)
    noise_noise = left.T @ left + np.tensordot(doubt, parts[..., :-1], ([0, 2], [0, 2]))
    pairs, times = np.unique(np.c_[post.pattern, post.group[person]], axis=0, return_counts=True)
    precision = post.precision[pairs[:, 0]]
    unsure = precision @ post.level_covariance[pairs[:, 1]] @ precision - precision
    noise_noise += np.tensordot(times, unsure, 1)
    return [terms_terms, terms_level, level_level, moving_moving, moving_noise, noise_noise]


def _shrunk(covariance: np.ndarray, n: int, strength: float) -> np.ndarray:
    """Pull a covariance from n observations towards its diagonal, the more so the wider it is."""
    share = strength * len(covariance) / (strength * len(covariance) + n)
    diagonal = np.diag(share * np.diag(covariance) + 1e-6)
    return (1 - share) * (covariance + covariance.T) / 2 + diagonal


def _improve(
    fit: Parameters, blocks: list[Panel], ridge: np.ndarray, strength: float
) -> Parameters:
    """Take one step of expectation-maximisation."""
    sums: list[Any] = [
        sum(parts) for parts in zip(*(_moments(fit, block) for block in blocks), strict=True)
    ]
    terms_terms, terms_level, level_level, moving_moving, moving_noise, noise_noise = sums
    n_rows, n_people = sum(len(b.y) for b in blocks), sum(b.person[-1] + 1 for b in blocks)
    n_start, n_trend, k = len(fit.start), len(fit.trend), fit.loadings.shape[2]

    step = np.linalg.solve(terms_terms + 1e-6 * np.eye(len(terms_terms)), terms_level)
    levels = (level_level - terms_level.T @ step) / n_people
    start, link = fit.start + step[:n_start], fit.loadings[0] + step[n_start:].T

    moving_noise, coef = moving_noise @ fit.noise, np.vstack([fit.trend, *fit.loadings[1:].mT])
    step = np.linalg.solve(moving_moving + np.diag(ridge), moving_noise - ridge[:, None] * coef)
    explained = 2 * step.T @ moving_noise - step.T @ moving_moving @ step
    noise = fit.noise + (fit.noise @ noise_noise @ fit.noise - explained) / n_rows
    trend, rest = np.split(coef + step, [n_trend])
    loadings = np.concatenate([link[None], rest.reshape(2, k, -1).mT])

    # Whatever of the paces' mean and spread differs from the prior moves into the coefficients,
    # which EM alone would take hundreds of steps to do. The trend starts with `start` times t.
    mean_pace = np.linalg.lstsq(terms_terms[:n_start, :n_start], terms_terms[:n_start, n_start:])[0]
    spread = (
        terms_terms[n_start:, n_start:] - terms_terms[n_start:, :n_start] @ mean_pace
    ) / n_people
    start += mean_pace @ loadings[0].T
    trend[:n_start] += mean_pace @ loadings[1].T
    loadings = loadings @ np.linalg.cholesky(spread)
    return Parameters(
        start,
        trend,
        loadings,
        _shrunk(levels, n_people, strength),
        _shrunk(noise, n_rows, strength),
    )


def _first_guess(panel: Panel, n_directions: int | None) -> Parameters:
    """Start from each person's own straight line, and count the directions above the noise."""
    person, t = panel.person, panel.clock[:, 1]
    y = pd.DataFrame(panel.y)
    means, sizes = y.groupby(person).mean().to_numpy(), np.bincount(person)
    within, t = np.nan_to_num(panel.y - means[person]), t - (np.bincount(person, t) / sizes)[person]
    span = np.bincount(person, t**2)
    followed = span > 0
    slopes = pd.DataFrame(within * t[:, None]).groupby(person).sum().to_numpy()[followed]
    slopes, span = slopes / span[followed, None], span[followed]
    start = panel.start[np.unique(person, return_index=True)[1]]

    root = np.sqrt(span)[:, None]
    trend = np.linalg.lstsq(root * start[followed], root * slopes)[0]
    departures = root * (slopes - start[followed] @ trend)
    change = departures.T @ departures / len(span)
    freedom = (sizes[followed] - 2).sum()
    scatter = within.T @ within - (root * slopes).T @ (root * slopes)
    # With two visits each there is no scatter to see, and the slopes' own must stand in.
    prior = np.diag(np.diag(change) / 2 + 1e-4) * len(change)
    noise = (scatter + prior) / (freedom + len(change))
    values, vectors = (part[..., ::-1] for part in eigh(change, noise))
    edge = (1 + np.sqrt(len(change) / len(span) + len(change) / (freedom + 4 * len(change)))) ** 2
    k = n_directions or int(np.clip((values > edge).sum(), 1, MAX_DIRECTIONS))
    size = np.sqrt(np.maximum(values[:k] - 1, 0.1) / span.mean())
    loadings = np.zeros((3, len(noise), k))
    loadings[1] = noise @ vectors[:, :k] * size

    entry = (
        np.nan_to_num(means)
        - (start @ trend) * (np.bincount(person, panel.clock[:, 1]) / sizes)[:, None]
    )
    level = np.linalg.lstsq(start, entry)[0]
    levels = _shrunk(np.atleast_2d(np.cov((entry - start @ level).T)), len(entry), 1)
    trend = np.vstack([trend, np.zeros((panel.trend.shape[1] - len(trend), len(noise)))])
    return Parameters(level, trend, loadings, levels, noise)


def estimate(
    panel: Panel,
    trend_ridge: np.ndarray,
    pace_ridge: tuple[float, float],
    *,
    n_directions: int | None = None,
    n_steps: int = 12,
    shrinkage: float = 1.0,
) -> Parameters:
    """Fit the model by EM.

    Parameters
    ----------
    trend_ridge : array of shape (n_trend,)
    pace_ridge : the penalties on `direction` and on `bend`
    shrinkage : float
        Each covariance is joined by this many imagined uncorrelated observations a feature.
    """
    fit, blocks = _first_guess(panel, n_directions), list(panel.blocks())
    ridge = np.r_[trend_ridge, np.repeat(pace_ridge, fit.loadings.shape[2])]
    for _ in range(n_steps):
        fit = _improve(fit, blocks, ridge, shrinkage)
    return fit
