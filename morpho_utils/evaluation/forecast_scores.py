"""Score cross-validated forecasts under censoring, with intervals from resampling people.

Everything here takes `outcomes` from `follow_up.weigh`, with a `fold`, and risks on an index that
covers it. A row whose onset was not seen counts partly as a case and partly as a control.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.onset import Onsets


class Scores:
    """The scores of one forecast. Each is an `Estimate`."""

    def __init__(self, outcomes: pd.DataFrame, risk: pd.Series) -> None:
        self.people, self.fold = outcomes["subject"].to_numpy(), outcomes["fold"].to_numpy()
        self.weight, self.risk = outcomes["weight"].to_numpy(), risk[outcomes.index].to_numpy()
        self.logit = logit(np.clip(self.risk, 1e-4, 1 - 1e-4))
        self.onsets = Onsets(outcomes, outcomes["horizon"].iloc[0], self.logit)

    def _estimate(self, resampled: np.ndarray, low: float = 0, high: float = 1) -> Estimate:
        return metrics.widened(metrics.percentile_interval(resampled, self.people), (low, high))

    def _cases(self, draws: np.ndarray) -> np.ndarray:
        return draws * self.weight * self.onsets.resampled(draws)

    @cached_property
    def _aucs(self) -> np.ndarray:
        chance, known = self.onsets.chance, self.weight > 0
        controls, cases = np.flatnonzero(known & (chance < 1)), np.flatnonzero(known & (chance > 0))
        rows = np.r_[controls, cases]
        is_case = np.arange(len(rows)) >= len(controls)
        area = metrics.auc_statistic(is_case, self.risk[rows], self.fold[rows])

        def statistic(draws: np.ndarray) -> np.ndarray:
            ill = self._cases(draws)
            return area(np.hstack([(draws * self.weight - ill)[:, controls], ill[:, cases]]))

        return metrics.resample(statistic, self.people)

    def auc(self) -> Estimate:
        """Estimate the cumulative/dynamic AUC: the chance that a case outranks a control."""
        return self._estimate(self._aucs)

    def gain_over(self, rival: "Scores") -> Estimate:
        """Estimate this AUC minus a rival's, with both scored on the same draws of people."""
        return self._estimate(self._aucs - rival._aucs, low=-1)

    def error_ratio(self, rival: "Scores") -> Estimate:
        """Estimate this forecast's error, 1 - AUC, as a share of a rival's."""
        with np.errstate(invalid="ignore", divide="ignore"):  # a rival may be perfect in a draw
            return self._estimate((1 - self._aucs) / (1 - rival._aucs), high=np.inf)

    def brier(self) -> Estimate:
        """Estimate the Brier score: the weighted mean squared error of the risks."""
        if_well, extra_if_ill = self.weight * self.risk**2, 1 - 2 * self.risk

        def statistic(draws: np.ndarray) -> np.ndarray:
            return (draws @ if_well + self._cases(draws) @ extra_if_ill) / (draws @ self.weight)

        return self._estimate(metrics.resample(statistic, self.people))

    def observed(self, rows: np.ndarray | None = None) -> Estimate:
        """Estimate the share of some rows, by default all, who fell ill by the horizon."""
        own = np.ones(len(self.risk), bool) if rows is None else rows
        found = metrics.bootstrap(
            lambda draws: self._cases(draws) @ own / (draws @ (self.weight * own)), self.people
        )
        return self._counted(found, own)

    def _counted(self, found: Estimate, own: np.ndarray) -> Estimate:
        case = self.onsets.chance > 0.5
        fewest = min(len(set(self.people[own & side])) for side in (case, ~case))
        people = len(set(self.people[own]))
        return Estimate(found.value, found.low, found.high, people, fewest=fewest or None)

    def observed_over_expected(self, rows: np.ndarray | None = None) -> Estimate:
        """Estimate the share of some rows who fell ill, over their mean risk. One is calibrated."""
        own = np.ones(len(self.risk), bool) if rows is None else rows
        expected = self.weight * self.risk * own
        found = metrics.bootstrap(lambda d: self._cases(d) @ own / (d @ expected), self.people)
        return self._counted(found, own)

    def calibration_slope(self) -> Estimate:
        """Regress the outcome on the logit of the risk. Under one, the risks are too extreme."""
        powers = (self.logit - self.logit.mean())[:, None] ** np.arange(3)

        def newton(draws: np.ndarray, coef: np.ndarray, n_steps: int) -> np.ndarray:
            weights, cases = draws * self.weight, self._cases(draws)
            for _ in range(n_steps):  # weighted logistic regressions, for all draws at once
                fitted = expit(coef @ powers[:, :2].T)
                score = (cases - weights * fitted) @ powers[:, :2]
                curvature = ((weights * fitted * (1 - fitted)) @ powers)[:, [[0, 1], [1, 2]]]
                coef = coef + (np.linalg.pinv(curvature) @ score[..., None])[..., 0]
            return coef

        start = newton(np.ones((1, len(powers))), np.zeros((1, 2)), 25)
        slopes = metrics.resample(lambda draws: newton(draws, start, 4)[:, 1], self.people)
        return self._estimate(slopes, -np.inf, np.inf)

    def calibration(self, groups: pd.Series | None = None) -> pd.DataFrame:
        """For each `group`, by default each fifth by risk: the mean `forecast`, and the `observed`
        share with its interval."""
        fifths = np.ceil(5 * pd.Series(self.risk).rank(pct=True))
        labels, points = np.asarray(fifths if groups is None else groups), []
        for label in np.unique(labels[self.weight > 0]):
            rows = labels == label
            forecast = np.average(self.risk[rows], weights=self.weight[rows])
            points.append({"group": label, "forecast": forecast, **self.observed(rows).row()})
        return pd.DataFrame(points).rename(columns={"value": "observed"})


def by_lead_time(
    outcomes: pd.DataFrame, onsets: pd.DataFrame, risks: pd.DataFrame, horizon_years: float
) -> pd.DataFrame:
    """Score cases by how long before their diagnosis the forecast was made.

    Only those seen ill or seen well by the horizon count, and the controls are the same throughout.
    `onsets` has the `subject` and `fold` of the visits of diagnosis themselves, a lead of zero. A
    year of lead with under ten people is left out, and `people` counts the cases.
    """
    seen = outcomes[["subject", "fold", "time", "event", "weight", "horizon"]]
    cases, controls = seen[outcomes["case"] == 1], seen[outcomes["case"] == 0]
    cases = pd.concat(
        [onsets.assign(time=0.0, event=True, weight=1.0, horizon=horizon_years), cases]
    )
    year = cases["time"].round().clip(1, np.ceil(horizon_years)).where(cases["time"] > 0, 0)
    points = [
        Scores(pd.concat([own, controls]), risks[name]).auc().row()
        | {"model": name, "lead": own["time"].mean(), "people": own["subject"].nunique()}
        for name in risks
        for _, own in cases.groupby(year)
        if own["subject"].nunique() >= 10
    ]
    return pd.DataFrame(points, columns=["model", "lead", "value", "low", "high", "people"])
