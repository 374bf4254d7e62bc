"""Forecast the end stage from where a person is on a map and how they are moving."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.model_selection import GroupKFold
from sklearn.utils.validation import check_is_fitted

from morpho_utils.data.diagnoses import has_reached
from morpho_utils.data.weights import person_weights
from morpho_utils.errors import MorphoError
from morpho_utils.methods.atlas import ABSENT, history
from morpho_utils.methods.covariates import as_terms, learn_levels
from morpho_utils.methods.illness_death import Course, IllnessDeath

Z = 1.959964
EVENTS_PER_PERIOD = 10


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


def period_edges(n_cases: int, horizon_years: float) -> np.ndarray:
    """Cut the horizon into equal periods: one a year at most, and as the cases allow."""
    n_periods = int(np.clip(n_cases // EVENTS_PER_PERIOD, 1, np.ceil(horizon_years)))
    return np.linspace(0, horizon_years, n_periods + 1)


def _cloglog_incidence(log_hazards: np.ndarray) -> np.ndarray:
    """Give log(-log(1 - risk)) from each period's log cumulative hazards of onset and of death.

    `log_hazards` is (1 or 2, n_rows, n_periods).
    """
    hazards = np.exp(log_hazards.clip(-25, 3))
    either = hazards.sum(axis=0)
    leaves = np.exp(either - either.cumsum(axis=1)) * -np.expm1(-either)
    risk = (leaves * hazards[0] / either).sum(axis=1)
    return np.log(-np.log1p(-risk.clip(max=1 - 1e-12)))


class HazardModel(BaseEstimator):
    """A proportional-hazards model of reaching the end stage within a horizon.

    Onset is taken to lie between the last visit free of the stage and the first with it. Where
    deaths are given, this is an illness-death model and its risk is a cumulative incidence: the
    chance of falling ill before the horizon and before dying. Hazards are constant within periods
    of a year or more. Someone with far more rows than others is weighted down.

    Parameters
    ----------
    position : sequence of str
        Columns that enter with their `velocity`.
    covariates : sequence of str
        Columns of numbers or categories. A missing value or velocity counts as the fitted mean.
    horizon_years : float
    end_stage : str
    penalties : sequence of float
        Ridge penalties on the standardised terms. One is a normal prior with an SD of one, which
        only keeps a small fit finite. Of several, three folds of the fitted people choose.

    Attributes
    ----------
    terms_ : list of str
    edges_ : array of shape (n_periods + 1,)
    coef_ : array of shape (n_periods + n_terms,)
        The periods' log cumulative hazards of onset, then the log hazard ratio per SD of each term.
    death_coef_ : array or None
        The same for dying without the end stage, if any death was given.
    covariance_ : array
        Of `coef_` and `death_coef_` together, by the sandwich rule over people.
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
        given = as_terms(visits, [*self.position, *self.covariates], self.levels_)
        names = [f"{name} per year" for name in self.position]
        moves = pd.DataFrame(velocity(visits, self.position), index=visits.index, columns=names)
        return pd.concat([given, moves], axis="columns")

    def _scaled(self, terms: pd.DataFrame) -> np.ndarray:
        values = terms.reindex(columns=self.terms_).to_numpy(float)
        return np.nan_to_num((values - self.mean_) / self.scale_)

    def fit(self, visits: pd.DataFrame, outcomes: pd.DataFrame) -> Self:
        """Fit to what followed some rows of `visits`.

        Parameters
        ----------
        visits : DataFrame
            Sorted by person and time, with `subject`, `years` and the model's columns.
        outcomes : DataFrame
            On part of the index of `visits`, in years from the row. `time` is that of the
            diagnosis if `event`, and otherwise the end of follow-up. Optionally: `free`, the last
            visit without the stage; `last`, the death or last news; and whether the person `died`.
            Without `free`, onset is taken to be exactly at `time`.
        """
        self.levels_ = learn_levels(visits, [*self.position, *self.covariates])
        terms = self.terms(visits).loc[outcomes.index]
        terms = terms.loc[:, terms.max() > terms.min()]
        self.terms_ = list(terms)
        self.mean_, self.scale_ = terms.mean().to_numpy(), terms.std().to_numpy()
        person = pd.factorize(visits["subject"].loc[outcomes.index])[0]
        self.n_people_ = int(person.max(initial=-1)) + 1

        course = Course.of(outcomes)
        case = course.event & (course.free < self.horizon_years)
        if not case.any():
            raise MorphoError(
                f"Nobody reaches {self.end_stage} within {self.horizon_years:g} years, so there is "
                "nothing to learn from. Lengthen horizon_years or add people."
            )
        self.edges_ = period_edges(len(set(person[case])), self.horizon_years)
        X, weight, mortal = self._scaled(terms), person_weights(person), bool(course.died.any())
        model = IllnessDeath(X, course, self.edges_, weight, mortal=mortal)
        self.penalty_ = float(self.penalties[0])
        if len(self.penalties) > 1:
            splits = GroupKFold(3).split(X, groups=person)
            self.penalty_ = self._choose_penalty([tuple(map(model.take, s)) for s in splits])
        coef, kept = model.maximise(self.penalty_), model.forecasting()
        influence = model.influence(coef, self.penalty_)[:, kept] * weight[:, None]
        by_person = pd.DataFrame(influence).groupby(person).sum().to_numpy()
        self.covariance_ = by_person.T @ by_person
        moves = coef[kept].reshape(2 if mortal else 1, -1)
        moves[:, : len(self.edges_) - 1] += np.log(np.diff(self.edges_))
        self.coef_, self.death_coef_ = moves[0], moves[1] if mortal else None
        return self

    def _choose_penalty(self, folds: list[tuple[IllnessDeath, ...]]) -> float:
        """Lighten the penalty for as long as held-out people's outcomes grow likelier."""
        coefs = [model.start for model, _ in folds]
        shapes = [model.information(model.start) for model, _ in folds]
        best, chosen = -np.inf, max(self.penalties)
        for penalty in sorted(self.penalties, reverse=True):
            fit = 0.0
            for number, (model, held_out) in enumerate(folds):
                coefs[number] = model.maximise(
                    penalty, coefs[number], shapes[number], tolerance=0.05
                )
                fit += held_out.log_likelihood(coefs[number])
            if fit <= best:
                break
            best, chosen = fit, penalty
        return float(chosen)

    def predict(self, terms: pd.DataFrame) -> pd.DataFrame:
        """Turn some `terms` into the `risk` by the horizon, with a delta-method 95% interval."""
        check_is_fitted(self)
        moves = np.array([coef for coef in (self.coef_, self.death_coef_) if coef is not None])
        X, (periods, slopes) = self._scaled(terms), np.hsplit(moves, [len(self.edges_) - 1])
        log_hazards = periods[:, None] + (slopes @ X.T)[..., None]
        gradient = []
        for nudges in 1e-4 * np.eye(periods.size).reshape(len(moves), -1, *periods[:, None].shape):
            rises = [
                _cloglog_incidence(log_hazards + nudge) - _cloglog_incidence(log_hazards - nudge)
                for nudge in nudges
            ]
            by_period = np.column_stack(rises) / 2e-4
            gradient += [by_period, X * by_period.sum(axis=1, keepdims=True)]
        steepness = np.hstack(gradient)
        error = np.sqrt(np.abs((steepness @ self.covariance_ * steepness).sum(axis=1)))
        bounds = _cloglog_incidence(log_hazards)[:, None] + error[:, None] * [0, -Z, Z]
        risks = -np.expm1(-np.exp(np.minimum(bounds, 10)))
        return pd.DataFrame(risks, index=terms.index, columns=["risk", "low", "high"])

    def predict_each(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Give every row its `risk`, `low` and `high`, whatever its diagnosis."""
        return self.predict(self.terms(visits))

    def risk(self, visits: pd.DataFrame) -> np.ndarray:
        """Give every row its risk, whatever its diagnosis."""
        return self.predict_each(visits)["risk"].to_numpy()

    def describe(self, positions: pd.DataFrame) -> pd.DataFrame:
        """Forecast for each row, from that row and the same person's earlier ones.

        Returns
        -------
        DataFrame
            `risk`, `low`, `high`, and the `people` that the model learnt from. All are missing
            without an age, and from the first diagnosis of the end stage onward. The interval
            takes the map as given.
        """
        table = self.predict_each(positions).assign(people=self.n_people_)
        at_risk = positions["age"].notna() & ~has_reached(positions, self.end_stage)
        return table.astype({"people": "Int64"}).where(at_risk, axis="index")

    def hazard_ratios(self) -> pd.DataFrame:
        """List each term's hazard ratio per SD, with its 95% interval."""
        check_is_fitted(self)
        own = slice(len(self.edges_) - 1, len(self.coef_))
        error = np.sqrt(np.diag(self.covariance_))[own]
        ratios = np.exp(self.coef_[own, None] + error[:, None] * [0, -Z, Z])
        table = pd.DataFrame(ratios, index=self.terms_, columns=["hazard ratio", "low", "high"])
        return table.assign(people=self.n_people_).reset_index(names="term")
