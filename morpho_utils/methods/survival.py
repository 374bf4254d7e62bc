"""Forecast the end stage from where a person is on a map and how they are moving."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted

from morpho_utils.data.cohort import STAGES
from morpho_utils.errors import MorphoError
from morpho_utils.methods.atlas import ABSENT, history

Z = 1.959964
EVENTS_PER_PERIOD = 10


def has_reached(visits: pd.DataFrame, stage: str) -> pd.Series:
    """Flag each person's first row at `stage` or worse, and every row after it."""
    there = visits["diagnosis"].isin(STAGES[STAGES.index(stage) :])
    return there.groupby(visits["subject"].to_numpy()).cummax()


def velocity(visits: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Give each row its change per year along the scans that make its path of length three.

    A row with no scan at least seven months earlier has no velocity.

    Examples
    --------
    >>> velocity(pd.DataFrame({"subject": "a", "years": [0, 2], "x": [1, 7]}), ["x"]).tolist()
    [[nan], [3.0]]
    """
    years, values = visits["years"].to_numpy(float), visits[list(columns)].to_numpy(float)
    oldest, previous, _ = history(visits["subject"], 3, years=years).T
    start = np.where(oldest == ABSENT, previous, oldest)
    elapsed = np.where(start == ABSENT, np.nan, years - years[start])
    return (values - values[start]) / elapsed[:, None]


def person_periods(time: ArrayLike, event: ArrayLike, edges: np.ndarray) -> pd.DataFrame:
    """Split follow-up at `edges`, into one line for each period that a row entered event-free.

    Returns the `row`, the `period`, whether the `event` fell in it, and its `exposure`: the share
    of the period that was watched, which is under one only where follow-up stopped inside it.
    """
    time, event = np.asarray(time, dtype=float), np.asarray(event, dtype=bool)
    row, period = np.nonzero(time[:, None] > edges[:-1])
    happened = event[row] & (time[row] <= edges[period + 1])
    watched = np.minimum((time[row] - edges[period]) / np.diff(edges)[period], 1)
    exposure = np.where(happened, 1, watched)
    return pd.DataFrame({"row": row, "period": period, "event": happened, "exposure": exposure})


def _likelihood(X: np.ndarray, lines: pd.DataFrame) -> Any:
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    return GLM(
        lines["event"].to_numpy(float),
        X,
        family=families.Binomial(families.links.CLogLog()),
        offset=np.log(lines["exposure"].to_numpy()),
        hasconst=True,
    )


def _maximise(model: Any, ridge: np.ndarray, start: np.ndarray, tolerance: float) -> np.ndarray:
    """Fit with a ridge penalty, as `GLM.fit_regularized` does but in far fewer steps.

    The search runs in coordinates in which the likelihood is round at the start.
    """
    curvature = np.diag(ridge + 1e-6) - model.hessian(start, observed=False)
    basis = np.linalg.inv(np.linalg.cholesky(curvature)).T

    def loss(step: np.ndarray) -> tuple[float, np.ndarray]:
        coef = start + basis @ step
        return ridge @ coef**2 / 2 - model.loglike(coef), (ridge * coef - model.score(coef)) @ basis

    options = {"gtol": tolerance, "ftol": 0}
    return start + basis @ minimize(loss, 0 * start, jac=True, method="L-BFGS-B", options=options).x


class HazardModel(BaseEstimator):
    """A discrete-time proportional-hazards model of reaching the end stage within a horizon.

    It is a binomial GLM with a complementary log-log link and one intercept per period. Periods
    hold equally many events, so none is empty; there are at most as many as years in the horizon.

    Parameters
    ----------
    position : sequence of str
        Columns that enter with their `velocity`.
    covariates : sequence of str
        Columns that enter as they are. A missing value or velocity counts as the fitted mean.
    horizon_years : float
    end_stage : {"MCI", "Dementia"}
    penalties : sequence of float
        Ridge penalties on the standardised terms. One is a normal prior with an SD of one, which
        only keeps a small fit finite. Of several, three folds of the fitted people choose.

    Attributes
    ----------
    terms_ : list of str
    edges_ : array of shape (n_periods + 1,)
    coef_ : array of shape (n_periods + n_terms,)
        The periods' intercepts, then the log hazard ratio per SD of each term.
    covariance_ : array
        Of `coef_`, by the sandwich rule over people, since a person has many lines.
    """

    def __init__(
        self,
        position: Sequence[str] = ("x", "y"),
        covariates: Sequence[str] = ("age",),
        *,
        horizon_years: float = 3.0,
        end_stage: str = "Dementia",
        penalties: Sequence[float] = (1.0,),
    ) -> None:
        self.position = position
        self.covariates = covariates
        self.horizon_years = horizon_years
        self.end_stage = end_stage
        self.penalties = penalties

    def terms(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Compute each row's terms, from that row and the same person's earlier ones."""
        given = visits[[*self.position, *self.covariates]].astype(float)
        names = [f"{name} per year" for name in self.position]
        moves = pd.DataFrame(velocity(visits, self.position), index=visits.index, columns=names)
        return pd.concat([given, moves], axis="columns")

    def _scaled(self, terms: pd.DataFrame) -> np.ndarray:
        values = terms.reindex(columns=self.terms_).to_numpy(float)
        return np.nan_to_num((values - self.mean_) / self.scale_)

    def fit(self, visits: pd.DataFrame, outcomes: pd.DataFrame) -> Self:
        """Fit to `outcomes`: `time` in years and `event`, for some rows of `visits`, by index.

        `visits` is sorted by person and time, and has `subject`, `years` and the model's columns.
        """
        terms = self.terms(visits).loc[outcomes.index]
        terms = terms.loc[:, terms.max() > terms.min()]
        self.terms_ = list(terms)
        self.mean_, self.scale_ = terms.mean().to_numpy(), terms.std().to_numpy()
        person = pd.factorize(visits["subject"].loc[outcomes.index])[0]
        self.n_people_ = int(person.max(initial=-1)) + 1

        case = (outcomes["event"] & (outcomes["time"] <= self.horizon_years)).to_numpy()
        if not case.any():
            raise MorphoError(
                f"Nobody reaches {self.end_stage} within {self.horizon_years:g} years, so there is "
                "nothing to learn from. Lengthen horizon_years or add people."
            )
        supported = len(set(person[case])) // EVENTS_PER_PERIOD
        n_periods = int(np.clip(supported, 1, np.ceil(self.horizon_years)))
        times = outcomes["time"].to_numpy()[case]
        cuts = np.quantile(times, np.arange(1, n_periods) / n_periods, method="lower")
        self.edges_ = np.unique([0, *cuts[cuts < times.max()], self.horizon_years])
        n_periods = len(self.edges_) - 1

        lines = person_periods(outcomes["time"], outcomes["event"], self.edges_)
        X = np.column_stack([np.eye(n_periods)[lines["period"]], self._scaled(terms)[lines["row"]]])
        shrunk = (np.arange(X.shape[1]) >= n_periods).astype(float)
        start = (1 - shrunk) * np.log(lines["event"].mean())
        person = person[lines["row"]]
        self.penalty_ = self._choose_penalty(X, lines, person, shrunk, start)
        model, ridge = _likelihood(X, lines), self.penalty_ * shrunk
        self.coef_ = _maximise(model, ridge, start, 1e-4)
        bread = np.linalg.pinv(np.diag(ridge) - model.hessian(self.coef_))
        scores = pd.DataFrame(model.score_obs(self.coef_)).groupby(person).sum().to_numpy()
        self.covariance_ = bread @ scores.T @ scores @ bread
        return self

    def _choose_penalty(
        self,
        X: np.ndarray,
        lines: pd.DataFrame,
        person: np.ndarray,
        shrunk: np.ndarray,
        start: np.ndarray,
    ) -> float:
        """Lighten the penalty for as long as held-out people's outcomes grow likelier."""
        if len(self.penalties) == 1:
            return float(self.penalties[0])
        folds = [
            [_likelihood(X[rows], lines.iloc[rows]) for rows in split]
            for split in GroupKFold(3).split(X, groups=person)
        ]
        best, chosen, coefs = -np.inf, max(self.penalties), [start] * len(folds)
        for penalty in sorted(self.penalties, reverse=True):
            fit = 0.0
            for number, (model, held_out) in enumerate(folds):
                coefs[number] = _maximise(model, penalty * shrunk, coefs[number], 0.02)
                fit += held_out.loglike(coefs[number])
            if fit <= best:
                break
            best, chosen = fit, penalty
        return float(chosen)

    def predict(self, terms: pd.DataFrame) -> pd.DataFrame:
        """Turn some `terms` into the `risk` by the horizon, with a delta-method 95% interval."""
        check_is_fitted(self)
        X, (periods, slopes) = self._scaled(terms), np.split(self.coef_, [len(self.edges_) - 1])
        log_hazard = logsumexp(periods) + X @ slopes
        gradient = np.column_stack([np.tile(softmax(periods), (len(X), 1)), X])
        error = np.sqrt(np.abs((gradient @ self.covariance_ * gradient).sum(axis=1)))
        bounds = log_hazard[:, None] + error[:, None] * [0, -Z, Z]
        risks = -np.expm1(-np.exp(np.minimum(bounds, 10)))
        return pd.DataFrame(risks, index=terms.index, columns=["risk", "low", "high"])

    def risk(self, visits: pd.DataFrame) -> np.ndarray:
        """Give every row its risk, whatever its diagnosis."""
        return self.predict(self.terms(visits))["risk"].to_numpy()

    def describe(self, positions: pd.DataFrame) -> pd.DataFrame:
        """Forecast for each row, from that row and the same person's earlier ones.

        Returns
        -------
        DataFrame
            `risk`, `low`, `high`, and the `people` that the model learnt from. All are missing
            without an age, and from the first diagnosis of the end stage onward. The interval
            takes the map as given.
        """
        table = self.predict(self.terms(positions)).assign(people=self.n_people_)
        at_risk = positions["age"].notna() & ~has_reached(positions, self.end_stage)
        return table.astype({"people": "Int64"}).where(at_risk, axis="index")

    def hazard_ratios(self) -> pd.DataFrame:
        """List each term's hazard ratio per SD, with its 95% interval."""
        check_is_fitted(self)
        own = slice(len(self.edges_) - 1, None)
        error = np.sqrt(np.diag(self.covariance_))[own]
        ratios = np.exp(self.coef_[own, None] + error[:, None] * [0, -Z, Z])
        table = pd.DataFrame(ratios, index=self.terms_, columns=["hazard ratio", "low", "high"])
        return table.assign(people=self.n_people_).reset_index(names="term")
