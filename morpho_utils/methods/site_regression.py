"""Many regressions at once, each with a smooth part and a random intercept for each site."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

VAGUE = 1e-4  # a precision that only keeps collinear terms solvable


class SiteRegression(NamedTuple):
    """The posterior of `y = design @ coef + offset[site] + noise`, for each column of `y`.

    The offsets are integrated out, so a hundred sites cost little more than one. A site with no
    rows has an offset of zero, and the variance between sites as its uncertainty.

    Attributes
    ----------
    coef : array of shape (n_features, n_terms)
    covariance : array of shape (n_features, n_terms, n_terms)
    offset, offset_variance : arrays of shape (n_features, n_sites)
        The variance is that which remains once `coef` is known.
    centre : array of shape (n_features, n_sites, n_terms)
        The shrunken mean of each site's design.
    """

    coef: np.ndarray
    covariance: np.ndarray
    offset: np.ndarray
    offset_variance: np.ndarray
    centre: np.ndarray

    def mean(self, design: np.ndarray, site: np.ndarray) -> np.ndarray:
        """Predict, (n_rows, n_features)."""
        return design @ self.coef.T + self.offset.T[site]

    def variance(self, design: np.ndarray, site: np.ndarray) -> np.ndarray:
        """Give the uncertainty of `mean`."""
        pull = self.centre @ self.covariance
        found = _pairs(design) @ self.covariance.reshape(len(self.coef), -1).T
        for one in np.unique(site):
            found[site == one] -= 2 * design[site == one] @ pull[:, one].T
        return found + ((pull * self.centre).sum(axis=2) + self.offset_variance).T[site]


def _pairs(design: np.ndarray) -> np.ndarray:
    return (design[:, :, None] * design[:, None, :]).reshape(len(design), design.shape[1] ** 2)


def regress(
    y: np.ndarray,
    precision: np.ndarray,
    design: np.ndarray,
    site: np.ndarray,
    *,
    n_sites: int,
    shrunk: np.ndarray,
    site_sd: float,
    pooled: bool = False,
    n_updates: int = 6,
) -> SiteRegression:
    """Fit by empirical Bayes, with MacKay's updates (doi:10.1162/neco.1992.4.3.415).

    Parameters
    ----------
    y, precision : arrays of shape (n_rows, n_features)
        The values, and one over their noise variance. A gap is any finite value with precision 0.
    design : array of shape (n_rows, n_terms)
    site : array of shape (n_rows,)
        Whole numbers below `n_sites`.
    shrunk : boolean array of shape (n_terms,)
        The terms that share a prior around zero, whose variance is learnt.
    site_sd : float
        A guess at the SD between sites, which counts as much as one site.
    pooled : bool
        Learn the two prior variances from all features together.
    n_updates : int
        With one, the priors stay at `site_sd`.
    """
    (n_rows, n_terms), n_features = design.shape, y.shape[1]
    member = sparse.csr_array((np.ones(n_rows), (site, np.arange(n_rows))), (n_sites, n_rows))
    weight, total = (member @ precision).T, (member @ (precision * y)).T
    sums = np.stack([(member.multiply(term) @ precision).T for term in design.T], axis=2)
    gram = (precision.T @ _pairs(design)).reshape(n_features, n_terms, n_terms)
    moment = (precision * y).T @ design
    between = within = np.full((n_features, 1), site_sd**2)

    def summed(values: np.ndarray) -> np.ndarray:
        return values.sum(axis=None if pooled else 1, keepdims=True)

    for _ in range(n_updates):
        left = 1 / (weight + 1 / between)
        centre = sums * left[:, :, None]
        prior = np.where(shrunk, 1 / within, VAGUE)[:, :, None] * np.eye(n_terms)
        covariance = np.linalg.inv(gram + prior - sums.transpose(0, 2, 1) @ centre)
        coef = np.matvec(covariance, moment - np.vecmat(total, centre))
        offset = total * left - np.matvec(centre, coef)
        doubt = left + ((centre @ covariance) * centre).sum(axis=2)
        between = (summed(offset**2) + site_sd**2) / (summed(1 - doubt / between) + 1)
        learnt = 1 - np.diagonal(covariance, axis1=1, axis2=2)[:, shrunk] / within
        within = (summed(coef[:, shrunk] ** 2) + 1e-8) / (summed(learnt) + 1e-4)
    return SiteRegression(coef, covariance, offset, left, centre)
