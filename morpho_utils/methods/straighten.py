"""Take measurements with a floor or a ceiling onto a straighter scale, and forecasts back."""

from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import skew

from morpho_utils.methods.survival import Z

SKEWED = 0.75
STRAIGHT = 0.5  # the share of a skewed scale that stays as it was, the rest being ranks
RIDGE = 6.0


def _knots(values: np.ndarray) -> np.ndarray:
    """Pair values with standard scores, (2, n_knots), which straighten a skewed scale."""
    values = values[np.isfinite(values)]
    mean, sd = values.mean(), values.std() or 1.0
    raw = np.unique(np.quantile(values, np.linspace(0, 1, 41), method="nearest"))
    if len(raw) < 3 or abs(skew(values)) < SKEWED:
        return np.array([[mean - 1e3 * sd, mean + 1e3 * sd], [-1e3, 1e3]])
    ranked = np.sort(values)
    rank = (np.searchsorted(ranked, raw, "left") + np.searchsorted(ranked, raw, "right")) / 2
    scores = (1 - STRAIGHT) * ndtri(rank / len(values)) + STRAIGHT * (raw - mean) / sd
    return np.array([raw, scores / np.interp(values, raw, scores).std()])


def _along(values: np.ndarray, knots: list[np.ndarray]) -> np.ndarray:
    columns = np.moveaxis(values, -1, 0)
    return np.stack([np.interp(x, *own) for x, own in zip(columns, knots, strict=True)], axis=-1)


class Straightener:
    """Standard scores for each column, by a monotone curve where the column is skewed.

    Attributes
    ----------
    knots_ : list of arrays of shape (2, n_knots)
    corrections_ : array of shape (n_features, 3)
        See `calibrate`.
    """

    def fit(self, values: np.ndarray) -> Self:
        """Learn each column's curve."""
        self.knots_ = [_knots(column) for column in values.T]
        self.sd_ = np.nanstd(values, axis=0) + 1e-12
        self.corrections_ = np.zeros((len(self.knots_), 3))
        return self

    def transform(self, values: np.ndarray) -> np.ndarray:
        """Give standard scores. Gaps stay gaps."""
        return _along(values, self.knots_)

    def _inverse(self, scores: np.ndarray) -> np.ndarray:
        return _along(scores, [knots[::-1] for knots in self.knots_])

    def _expected(
        self, mean: np.ndarray, sd: np.ndarray, now: np.ndarray, years: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give the mean in a column's own units, and the terms that may correct it."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(7)
        value = np.average([self._inverse(mean + node * sd) for node in nodes], 0, weights)
        median = self._inverse(mean)
        terms = [value - median, median - self._inverse(now), years / 5 * self.sd_]
        return value, np.stack(terms, axis=-1)

    def calibrate(self, seen: np.ndarray, *expected: np.ndarray) -> None:
        """Regress the errors of forecasts on their skew, their change and the years ahead.

        A curve stretches the worst end of a scale, and a normal forecast then gives that end too
        much weight. Those who come back are also healthier than those who do not.
        """
        value, terms = self._expected(*expected)
        error = ((seen - value) / self.sd_).reshape(-1, len(self.sd_)).T
        terms = (terms / self.sd_[:, None]).reshape(-1, len(self.sd_), 3).swapaxes(0, 1)
        terms = terms * np.isfinite(error)[..., None]
        right = terms.mT @ np.nan_to_num(error)[..., None]
        self.corrections_ = np.linalg.solve(terms.mT @ terms + RIDGE * np.eye(3), right)[..., 0]

    def forecast(
        self, mean: np.ndarray, sd: np.ndarray, now: np.ndarray, years: np.ndarray
    ) -> np.ndarray:
        """Turn the `mean` and `sd` of a score, so many `years` after it stood at `now`, into an
        expected value and the ends of its 95% interval."""
        value, terms = self._expected(mean, sd, now, years)
        low, high = self._inverse(mean - Z * sd), self._inverse(mean + Z * sd)
        return np.stack(
            [(value + (terms * self.corrections_).sum(axis=-1)).clip(low, high), low, high]
        )
