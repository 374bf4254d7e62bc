"""A map of change: how far along a person is, and how fast they are moving."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from morpho_utils.data.diagnoses import MIN_PER_GROUP
from morpho_utils.data.weights import within_fair_share
from morpho_utils.errors import MorphoError
from morpho_utils.methods import change
from morpho_utils.methods.covariates import as_terms, learn_levels
from morpho_utils.methods.straighten import Straightener

MIN_FOLLOWED = 20
CALIBRATED = 500  # people are enough to learn three numbers for each measurement
# Ridge penalties, from how large each effect can plausibly be against the noise of one visit.
SLOPE_RIDGE, BEND_RIDGE, VISIT_RIDGE = 10.0, 2e4, 30.0
PENALTIES = 10.0 ** np.arange(-3, 3.1, 0.5)
_one_thread = threadpool_limits.wrap(1)  # on matrices this small, threads only wait for each other


def is_followed(visits: pd.DataFrame) -> bool:
    """Say whether enough people were measured over six months or more to learn how they change."""
    years = visits.groupby("subject")["years"]
    return bool((years.max() - years.min() >= 0.5).sum() >= MIN_FOLLOWED)


def _acquisition(visits: pd.DataFrame) -> np.ndarray:
    """Give what shifts one scan without being the brain: image quality, and field strength."""
    holes, tesla = visits.reindex(columns=["surface_holes", "field_strength"]).to_numpy(float).T
    return np.column_stack([np.log1p(holes), tesla])


def _ridge_path(X: np.ndarray, y: np.ndarray, n_free: int) -> np.ndarray:
    """Regress y on X under each of `PENALTIES`, which spare the first `n_free` columns."""
    gram, penalty = X.T @ X / len(X), np.diag(np.arange(X.shape[1]) >= n_free) + 0.0
    systems = gram + PENALTIES[:, None, None] * penalty + 1e-4 * np.eye(X.shape[1])
    return np.linalg.solve(systems, (X.T @ y / len(X))[None, :, None])[..., 0]


class ProgressionModel(BaseEstimator):
    """Learn the directions in which people change, and give each visit a stage and a pace.

    A mixed model gives everyone their own level in each measurement and their own pace along a few
    shared directions. One weighted sum of the levels is the *stage*, in years of typical decline
    beyond a typical unimpaired person of the same age. Its rate of change beyond normal ageing is
    the *pace*: 0 is normal ageing, and 1 is the typical decline of the impaired.

    Parameters
    ----------
    features : list of str
    covariates : sequence of str
        Columns that shift a person's level and mean change, besides age.
    n_directions : int, optional
        By default, those that stand above the noise: one to four.
    n_steps : int
        Of expectation-maximisation.

    Attributes
    ----------
    loadings_ : array of shape (3, n_features, n_directions)
        In standard scores: the level that goes with a pace, its change a year, and its bend.
    weights_ : array of shape (n_features,)
        Years of stage for each standard score.
    declines_ : bool
        Whether the impaired were seen to decline. If not, the units are no years of decline.
    """

    axes = ("stage", "pace")

    def __init__(
        self,
        features: Sequence[str],
        *,
        covariates: Sequence[str] = ("sex",),
        n_directions: int | None = None,
        n_steps: int = 12,
    ) -> None:
        self.features = features
        self.covariates = covariates
        self.n_directions = n_directions
        self.n_steps = n_steps

    @property
    def _fit(self) -> change.Parameters:
        check_is_fitted(self)
        return change.Parameters(self.start_, self.trend_, self.loadings_, self.own_, self.noise_)

    def _entry(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Give each row its person's age and covariates at their first visit."""
        terms = as_terms(visits, ["age", *self.covariates], self.levels_)
        return terms.groupby(visits["subject"].to_numpy()).transform("first", skipna=False)

    def _panel(self, visits: pd.DataFrame, ahead: float | np.ndarray = 0) -> change.Panel:
        """Read visits or, with `ahead`, what is known in advance of visits so many years later."""
        person = pd.factorize(visits["subject"])[0]
        t = (
            visits["years"] - visits["years"].groupby(person).transform("first")
        ).to_numpy() + ahead
        terms = np.nan_to_num((self._entry(visits)[self.terms_].to_numpy() - self.mean_) / self.sd_)
        start = np.column_stack([np.ones(len(t)), terms])
        # Beyond the follow-up that was seen, the curve goes on straight.
        curve = t**2 - np.maximum(t - self.span_, 0) ** 2
        trend = np.column_stack(
            [
                start * t[:, None],
                curve,
                t > 0,
                np.nan_to_num(_acquisition(visits) - self.usual_scan_) * self.varies_,
            ]
        )
        y = self.scales_.transform(visits[list(self.features)].to_numpy(float))
        return change.Panel(person, y, start, trend, np.column_stack([start[:, 0], t, curve]))

    @_one_thread
    def fit(self, visits: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Fit on visits, sorted by person and time, with `subject`, `years`, `age` and the columns.

        `y` says how ill each row's person is or soon will be: zero if unimpaired, and missing if
        unknown. It only chooses how the levels are summed into one stage. Without it, the stage
        follows the mean change.
        """
        if not is_followed(visits):
            raise MorphoError(
                f"Learning change needs {MIN_FOLLOWED} people followed for six months."
            )
        fair = within_fair_share(visits["subject"])
        severity = np.full(len(visits), np.nan) if y is None else np.asarray(y, dtype=float)
        visits, severity = visits[fair], severity[fair]
        self.levels_ = learn_levels(visits, self.covariates)
        entry = self._entry(visits)[~visits["subject"].duplicated()]
        entry = entry.loc[:, (entry.std() > 0) & (entry.notna().mean() >= 0.5)]
        self.terms_, self.mean_, self.sd_ = (
            list(entry),
            entry.mean().to_numpy(),
            entry.std().to_numpy(),
        )
        self.scales_ = Straightener().fit(visits[list(self.features)].to_numpy(float))
        years = visits.groupby("subject")["years"]
        self.span_ = float((years.max() - years.min()).quantile(0.95))
        scans = pd.DataFrame(_acquisition(visits))
        self.usual_scan_, self.varies_ = scans.mean().to_numpy(), (scans.std() > 0).to_numpy()
        panel = self._panel(visits)
        ridge = np.r_[0, [SLOPE_RIDGE] * len(self.terms_), BEND_RIDGE, *[VISIT_RIDGE] * 3] + 1e-6
        self.start_, self.trend_, self.loadings_, self.own_, self.noise_ = change.estimate(
            panel,
            ridge,
            (SLOPE_RIDGE, BEND_RIDGE),
            n_directions=self.n_directions,
            n_steps=self.n_steps,
        )
        self._fit_stage(panel, severity)
        self._calibrate(visits)
        return self

    def _state(self, panel: change.Panel, post: change.Posterior) -> tuple[np.ndarray, ...]:
        """Give each row's departure in level, its rate of change, and that rate's loadings."""
        bending = 2 * np.minimum(panel.clock[:, 1], self.span_)
        rates = self._fit.at(np.column_stack([0 * bending, panel.clock[:, 0], bending]))
        n = len(self.start_)  # the trend's later terms, such as practice, are no part of a person
        usual = panel.start @ self.trend_[:n] + bending[:, None] * self.trend_[n]
        pace = post.pace[..., None]
        level = (
            post.level + (post.H @ pace)[..., 0] + panel.trend[:, : n + 1] @ self.trend_[: n + 1]
        )
        return level, usual + (rates @ pace)[..., 0], rates

    def _norms(self, panel: change.Panel) -> np.ndarray:
        """Give what a normal stage and pace depend on: the covariates, age at entry, and time."""
        return np.column_stack([panel.start, panel.clock[:, 1]])

    def _fit_stage(self, panel: change.Panel, severity: np.ndarray) -> None:
        """Choose the weighted sum of levels that is the stage, and its zero and its unit."""
        states = [
            self._state(b, change.Posterior(self._fit, b, so_far=True))[:2] for b in panel.blocks()
        ]
        level, rate = (np.vstack(parts) for parts in zip(*states, strict=True))
        person, norms = panel.person, self._norms(panel)
        ill, well = severity > 0, severity == 0
        if min(len(set(person[side])) for side in (ill, well)) >= MIN_PER_GROUP:
            weights = self._weights_for(level, severity, norms, person)
        else:
            weights = np.linalg.solve(self.own_ + self.noise_, rate.mean(axis=0))
            ill, well = np.ones((2, len(person)), bool)
        self.normal_ = np.linalg.lstsq(
            norms[well], np.stack([level @ weights, rate @ weights], 1)[well]
        )[0]
        excess = rate @ weights - (0 if well.all() else norms @ self.normal_[:, 1])
        by_person = pd.Series(excess[ill]).groupby(person[ill]).last()
        self.declines_ = bool(
            by_person.mean() > max(2 * by_person.sem(), 0.01 * np.std(level @ weights))
        )
        unit = by_person.mean() if self.declines_ else np.std(level @ weights) or 1.0
        self.weights_, self.normal_ = weights / unit, self.normal_ / unit

    def _weights_for(
        self, level: np.ndarray, severity: np.ndarray, norms: np.ndarray, person: np.ndarray
    ) -> np.ndarray:
        """Regress severity on the levels: freely along the directions of change, and otherwise
        under a ridge penalty that five folds of people choose."""
        along = np.linalg.solve(self.own_ + self.noise_, self.loadings_[1])
        basis = np.hstack([along / (level @ along).std(axis=0), np.eye(len(along))])
        known = np.isfinite(severity)
        X, y, fold = np.hstack([norms, level @ basis])[known], severity[known], person[known] % 5
        n_free, errors = norms.shape[1] + along.shape[1], np.zeros(len(PENALTIES))
        for held in (fold == number for number in np.unique(fold)):
            errors += ((_ridge_path(X[~held], y[~held], n_free) @ X[held].T - y[held]) ** 2).sum(
                axis=1
            )
        return basis @ _ridge_path(X, y, n_free)[errors.argmin(), norms.shape[1] :]

    @_one_thread
    def describe(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Place each visit, from that person's visits up to it and from nobody else's.

        Returns
        -------
        DataFrame
            On the index of `visits`: `stage`, `pace`, their standard deviations `stage_sd` and
            `pace_sd`, and their `correlation`.
        """
        parts, w = [], self.weights_
        for panel in self._panel(visits).blocks():
            post = change.Posterior(self._fit, panel, so_far=True)
            level, rate, rates = self._state(panel, post)
            place = np.column_stack([level @ w, rate @ w]) - self._norms(panel) @ self.normal_
            by_pace = np.stack([w @ (post.H - post.drag), w @ rates], axis=1)
            covariance = by_pace @ post.pace_covariance @ by_pace.mT
            covariance[:, 0, 0] += (post.level_covariance @ w @ w)[post.group]
            sd = np.sqrt(covariance[:, [0, 1], [0, 1]]) + 1e-12
            parts.append(np.column_stack([place, sd, covariance[:, 0, 1] / sd.prod(axis=1)]))
        columns = ["stage", "pace", "stage_sd", "pace_sd", "correlation"]
        return pd.DataFrame(np.vstack(parts), visits.index, columns)

    def patterns(self, visits: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Turn the directions of change into patterns that each rest on few measurements.

        Returns
        -------
        changes : DataFrame
            By feature, in standard deviations a year: the mean change of everyone, and then what a
            person adds who moves along a pattern one standard deviation faster than the others.
        paces : DataFrame
            Each visit's pace along each pattern, in those standard deviations.
        """
        from statsmodels.multivariate.factor_rotation import rotate_factors

        rates = self.loadings_[1] + self.span_ * self.loadings_[2]
        turn = (
            np.eye(1) if rates.shape[1] == 1 else rotate_factors(rates / rates.std(), "varimax")[1]
        )
        turn = turn * np.where(self.weights_ @ rates @ turn < 0, -1, 1)
        turn = turn[:, np.argsort(-self.weights_ @ rates @ turn)]
        names = [f"Pattern {number + 1}" for number in range(len(turn))]
        changes = pd.DataFrame(rates @ turn, list(self.features), names)
        changes.insert(0, "Everyone", self.trend_[0] + self.span_ * self.trend_[len(self.start_)])
        paces = [
            change.Posterior(self._fit, b, so_far=True).pace for b in self._panel(visits).blocks()
        ]
        return changes, pd.DataFrame(np.vstack(paces) @ turn, visits.index, names)

    def forecast(self, visits: pd.DataFrame, years_ahead: ArrayLike) -> np.ndarray:
        """Forecast what will be measured, some years after each visit, from the visits up to it.

        `years_ahead` is one number, or one for each visit.

        Returns
        -------
        array of shape (3, n_visits, n_features)
            The expected value, and the ends of its 95% interval, in the features' own units.
        """
        rows = np.arange(len(visits))
        return self.scales_.forecast(*self._expect(visits, [years_ahead], rows)[:, 0])

    def forecast_latest(self, visits: pd.DataFrame, years_ahead: ArrayLike) -> np.ndarray:
        """Forecast from each person's last visit: (3, n_years, n_people, n_features)."""
        last = np.flatnonzero(~visits["subject"].duplicated(keep="last"))
        return self.scales_.forecast(*self._expect(visits, np.ravel(years_ahead), last))

    @_one_thread
    def _expect(self, visits: pd.DataFrame, aheads: Any, rows: np.ndarray) -> np.ndarray:
        """Give what `Straightener.forecast` takes, (4, n_aheads, n_rows, n_features).

        `rows` numbers either every visit or each person's last.
        """
        fit, parts, done = self._fit, [], 0
        laters = [self._panel(visits, np.asarray(ahead, dtype=float)) for ahead in (0, *aheads)]
        for panel in laters[0].blocks():
            post = change.Posterior(fit, panel, so_far=len(rows) == len(visits))
            own, done, found = rows[done : done + len(post.pace)], done + len(post.pace), []
            for later in laters:
                then = change.Panel(*(part[own] for part in later))
                mean, sd = post.predict(fit, then)
                found.append([mean, sd, then.clock[:, 1:2] + 0 * mean])
            mean, sd, time = np.swapaxes(found, 0, 1)
            parts.append(np.broadcast_arrays(mean[1:], sd[1:], mean[0], time[1:] - time[0]))
        return np.concatenate(parts, axis=2)

    def _calibrate(self, visits: pd.DataFrame) -> None:
        """Show the scales how the forecasts of some fitted people's later visits turned out."""
        person = pd.factorize(visits["subject"])[0]
        visits = visits[person % (1 + person.max() // CALIBRATED) == 0]
        left = visits.groupby("subject").cumcount(ascending=False).to_numpy()
        rows, years = np.arange(len(visits)), visits["years"].to_numpy()
        later = rows + np.ceil(left * np.array([[1 / 6], [1 / 2], [5 / 6]])).astype(int)
        seen = visits[list(self.features)].to_numpy(float)[later]
        expected = self._expect(visits, years[later] - years, rows)
        self.scales_.calibrate(seen[:, left > 0], *expected[:, :, left > 0])
