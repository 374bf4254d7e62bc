"""Predict a row's blank cells from its others."""

from collections.abc import Iterator

import numpy as np


def predict_blanks(
    rows: np.ndarray, blank: np.ndarray, seen: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """Condition on each row's known cells, under the mean and covariance of the rows `seen`.

    Yields, for each pattern of `blank` cells: its rows, its columns, their predicted values, and
    the covariance of the errors.

    Examples
    --------
    >>> seen = np.repeat(np.linspace(-1, 1, 999)[:, None], 2, axis=1)
    >>> _, _, value, _ = next(predict_blanks(np.array([[0.5, 0]]), np.array([[False, True]]), seen))
    >>> value.round(2).tolist()
    [[0.5]]
    """
    if not blank.any():
        return
    shrinkage = seen.shape[1] / (seen.shape[1] + len(seen))
    mean, covariance = seen.mean(axis=0), np.cov(seen, rowvar=False)
    precision = np.linalg.inv(covariance + np.diag(shrinkage * np.diag(covariance) + 1e-9))
    gappy = np.flatnonzero(blank.any(axis=1))
    patterns, which = np.unique(blank[gappy], axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        at, gaps = gappy[which == number], np.flatnonzero(pattern)
        left = np.linalg.inv(precision[np.ix_(gaps, gaps)])
        known = np.where(pattern, 0, rows[at] - mean)
        yield at, gaps, mean[gaps] - known @ precision[:, gaps] @ left, left
