"""The likelihood of falling ill, when onset is known only to lie between two visits.

People move from well to ill, from well to dead, or from ill to dead. Each hazard is constant within
a period and proportional in the terms. Someone who died after their last visit may have taken
either way, and the likelihood adds both (Joly et al. 2002, doi:10.1093/biostatistics/3.3.433).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import exprel

SMOOTHING = 4.0  # a prior SD of 0.5 on the step in log hazard from one period to the next
ANCHOR = 0.05  # keeps a hazard finite where nobody made that move
INSTANT = 1e-6


class Course(NamedTuple):
    """What became of each row, in years from it. Any onset lies between `free` and `time`."""

    free: np.ndarray
    time: np.ndarray
    last: np.ndarray
    event: np.ndarray
    died: np.ndarray

    @classmethod
    def of(cls, outcomes: pd.DataFrame) -> "Course":
        """Read the table that `HazardModel.fit` describes."""
        time, event = outcomes["time"].to_numpy(float), outcomes["event"].to_numpy(bool)
        free, last = (np.asarray(outcomes.get(name, time), float) for name in ("free", "last"))
        died = np.asarray(outcomes.get("died", np.zeros(len(time))), bool)
        return cls(np.minimum(free, time - INSTANT * event), time, last, event, died)


def _share_spent_well(gap: np.ndarray) -> np.ndarray:
    """Give the mean of u on (0, 1), where its density is proportional to exp(-gap * u)."""
    safe = np.where(np.abs(gap) < 1e-4, 1, gap).clip(-500, 500)
    return np.where(np.abs(gap) < 1e-4, 0.5 - gap / 12, 1 / safe - 1 / np.expm1(safe))


class IllnessDeath:
    """The likelihood of some rows' courses, with its maximum and that maximum's covariance.

    Follow-up past the horizon is needed to share out an interval that straddles it. It gets two
    periods and slopes of its own, so that the distant future does not bend the forecast.

    The coefficients are each move's log hazards by period, then the slopes for onset within the
    horizon and after it. With `mortal`, the slopes for death when well and when ill follow.

    Parameters
    ----------
    X : array of shape (n_rows, n_terms)
        Standardised terms.
    edges : array of shape (n_periods + 1,)
        From zero to the horizon.
    """

    def __init__(
        self, X: np.ndarray, course: Course, edges: np.ndarray, weight: np.ndarray, *, mortal: bool
    ) -> None:
        self.X, self.course, self.edges, self.weight = X, course, edges, weight
        self.n_moves, self.n_early = 3 if mortal else 1, len(edges) - 1
        starts = np.r_[edges, 2 * edges[-1]][:, None]
        ends = np.r_[starts[1:], [[np.inf]]]
        self.n_levels = self.n_moves * len(starts)

        def years_until(time: np.ndarray) -> np.ndarray:
            return np.clip(time, starts, ends) - starts

        self.seen_well = years_until(course.free)
        self.unseen = years_until(course.time) - self.seen_well
        self.seen_ill = years_until(course.last) - years_until(course.time)
        self.deaths = course.died & (starts < course.last) & (course.last <= ends)

        moves = np.array([course.event, course.died, 2 * course.died])[: self.n_moves]
        crude = np.log((moves @ weight + 0.5) / (weight @ course.time + 0.5))
        n_slopes = (self.n_moves + 1) * X.shape[1]
        self.start = np.r_[crude.repeat(len(starts)), np.zeros(n_slopes)]

    def take(self, rows: np.ndarray) -> "IllnessDeath":
        """Give the likelihood of some of the rows."""
        course, mortal = Course(*(part[rows] for part in self.course)), self.n_moves > 1
        return IllnessDeath(self.X[rows], course, self.edges, self.weight[rows], mortal=mortal)

    def _hazards(self, coef: np.ndarray) -> np.ndarray:
        """Give the three hazards, (3, n_periods, n_rows)."""
        levels = np.exp(coef[: self.n_levels].clip(-20, 5)).reshape(self.n_moves, -1, 1)
        slopes = coef[self.n_levels :].reshape(self.n_moves + 1, self.X.shape[1])
        ratios = np.exp((slopes @ self.X.T).clip(-20, 10))
        hazards = np.zeros((3, *self.unseen.shape))
        hazards[0, : self.n_early] = levels[0, : self.n_early] * ratios[0]
        hazards[0, self.n_early :] = levels[0, self.n_early :] * ratios[1]
        hazards[1 : self.n_moves] = levels[1:] * ratios[2:, None]
        return hazards

    def _explain(self, coef: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Weigh every way in which each course could have come about.

        Returns each row's log likelihood; the chance that its onset fell in each period; and the
        derivatives by each log hazard, which are the moves made less the moves expected.
        """
        onset, death_well, death_ill = self._hazards(coef)
        if_well, if_ill = (onset + death_well) * self.unseen, death_ill * self.unseen
        before = if_well.cumsum(axis=0) - if_well
        after = if_ill.sum(axis=0) - if_ill.cumsum(axis=0)
        within = np.minimum(if_well, if_ill)
        fell_ill = onset * self.unseen * exprel(-np.abs(if_well - if_ill))
        fell_ill *= np.exp(-before - within - after)
        stayed_well = ~self.course.event * np.exp(-if_well.sum(axis=0))
        fell_ill *= np.where(self.course.died, (self.deaths * death_ill).sum(axis=0), 1)
        stayed_well *= np.where(self.course.died, (self.deaths * death_well).sum(axis=0), 1)
        total = fell_ill.sum(axis=0) + stayed_well + 1e-300
        certain = (onset + death_well) * self.seen_well + death_ill * self.seen_ill

        fell_ill, stayed_well = fell_ill / total, stayed_well / total
        share = 1 - fell_ill.cumsum(axis=0) + fell_ill * _share_spent_well(if_well - if_ill)
        well = self.seen_well + share * self.unseen
        surprise = [fell_ill - onset * well]
        if self.n_moves > 1:
            ill = self.seen_ill + (1 - share) * self.unseen
            surprise.append(self.deaths * stayed_well - death_well * well)
            surprise.append(self.deaths * (1 - stayed_well) - death_ill * ill)
        return np.log(total) - certain.sum(axis=0), fell_ill, np.array(surprise)

    def _by_slopes(self, surprise: np.ndarray) -> np.ndarray:
        early, late = surprise[0, : self.n_early], surprise[0, self.n_early :]
        return np.vstack([early.sum(axis=0), late.sum(axis=0), surprise[1:].sum(axis=1)])

    def log_likelihood(self, coef: np.ndarray) -> float:
        """Sum the rows' weighted log likelihoods."""
        return float(self._explain(coef)[0] @ self.weight)

    def onset_by_horizon(self, coef: np.ndarray) -> np.ndarray:
        """Give the chance that each row fell ill by the horizon, given all that was seen of it."""
        return self._explain(coef)[1][: self.n_early].sum(axis=0)

    def _penalty(self, ridge: float) -> np.ndarray:
        steps = np.diff(np.eye(len(self.unseen)), axis=0)
        levels = SMOOTHING * steps.T @ steps + ANCHOR * np.eye(len(self.unseen))
        slopes = max(ridge, 1e-8) * np.eye(len(self.start) - self.n_levels)
        return block_diag(*[levels] * self.n_moves, slopes)

    def _scores(self, coef: np.ndarray) -> np.ndarray:
        """Give each row's gradient, (n_rows, n_coefficients)."""
        surprise = self._explain(coef)[2]
        slopes = [self.X * part[:, None] for part in self._by_slopes(surprise)]
        return np.hstack([surprise.reshape(self.n_levels, -1).T, *slopes])

    def information(self, coef: np.ndarray) -> np.ndarray:
        """Estimate the Fisher information from the spread of the rows' gradients."""
        scores = self._scores(coef) * np.sqrt(self.weight)[:, None]
        return scores.T @ scores

    def maximise(
        self,
        ridge: float,
        start: np.ndarray | None = None,
        information: np.ndarray | None = None,
        *,
        tolerance: float = 1e-3,
    ) -> np.ndarray:
        """Find the likeliest coefficients, under a ridge penalty on the slopes.

        The search runs in coordinates in which the likelihood is about round, so that it is short
        and `tolerance` is in standard errors.
        """
        origin, penalty = self.start if start is None else start, self._penalty(ridge)
        information = self.information(origin) if information is None else information
        root = cholesky(information + penalty)

        def at(step: np.ndarray) -> np.ndarray:
            return origin + solve_triangular(root, step, check_finite=False)

        def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
            coef = at(step)
            fit, _, surprise = self._explain(coef)
            surprise *= self.weight
            score = np.r_[
                surprise.sum(axis=2).ravel(), (self._by_slopes(surprise) @ self.X).ravel()
            ]
            pull = penalty @ (coef - self.start)
            gradient = solve_triangular(root, pull - score, trans="T", check_finite=False)
            return pull @ (coef - self.start) / 2 - fit @ self.weight, gradient

        options = {"gtol": tolerance, "ftol": 0}
        return at(minimize(loss, 0 * origin, jac=True, method="L-BFGS-B", options=options).x)

    def influence(self, coef: np.ndarray, ridge: float) -> np.ndarray:
        """Say how far one more of each row would move the maximum, (n_rows, n_coefficients)."""
        return self._scores(coef) @ np.linalg.inv(self.information(coef) + self._penalty(ridge))

    def forecasting(self) -> np.ndarray:
        """List the coefficients that a forecast reads: levels then slopes, of onset then death."""
        levels, slopes = np.split(np.arange(len(self.start)), [self.n_levels])
        levels = levels.reshape(self.n_moves, -1)[:, : self.n_early]
        slopes = slopes.reshape(self.n_moves + 1, self.X.shape[1])
        death = [levels[1], slopes[2]] if self.n_moves > 1 else []
        return np.concatenate([levels[0], slopes[0], *death])
