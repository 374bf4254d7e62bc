"""Score cross-validated forecasts under censoring, with intervals from resampling people.

Every function takes `outcomes`, with `subject`, `case`, `weight` and `fold`, and risks on an index
that covers it.

Two things keep data without signal at chance. An AUC compares only rows of one fold: a fold with
more cases was forecast by a model that saw fewer, so pooling pulls the AUC below a half. And
intervals are widened by `WIDEN`. Resampling fixed forecasts misses that each pair of people meets
twice, once with either as the teacher, which doubles the variance when there is nothing to learn.
Where there is much to learn, the wider interval is conservative.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.metrics import Estimate, Statistic

WIDEN = 2**0.5
UNIT, POSITIVE, ANY = (0, 1), (0, np.inf), (-np.inf, np.inf)


def _known(outcomes: pd.DataFrame) -> pd.DataFrame:
    return outcomes[outcomes["weight"] > 0]


def _arrays(outcomes: pd.DataFrame, risk: pd.Series) -> tuple[np.ndarray, ...]:
    known = _known(outcomes)
    return known["case"].to_numpy(bool), known["weight"].to_numpy(), risk[known.index].to_numpy()


def widened(plain: Estimate, limits: Sequence[float] = UNIT) -> Estimate:
    """Widen the interval of a cross-validated score, within the score's limits."""
    ends = plain.value + WIDEN * (np.array([plain.low, plain.high]) - plain.value)
    low, high = np.clip(ends, limits[0], limits[1]).tolist()
    return replace(plain, low=low, high=high)


def _estimate(statistic: Statistic, outcomes: pd.DataFrame, limits: Sequence[float]) -> Estimate:
    plain = metrics.bootstrap(statistic, _known(outcomes)["subject"])
    return replace(widened(plain, limits), people=outcomes["subject"].nunique())


def _auc(outcomes: pd.DataFrame, risk: pd.Series) -> Statistic:
    case, weight, score = _arrays(outcomes, risk)
    folds = [
        (rows, metrics.auc_statistic(case[rows], score[rows]))
        for rows in _known(outcomes).groupby("fold").indices.values()
    ]

    def statistic(draws: np.ndarray) -> np.ndarray:
        wins, total = np.zeros((2, len(draws)))
        for rows, fold_auc in folds:
            weights = draws[:, rows] * weight[rows]
            pairs = (weights @ case[rows]) * (weights @ ~case[rows])
            wins += np.nan_to_num(fold_auc(weights)) * pairs
            total += pairs
        return wins / total

    return statistic


def auc(outcomes: pd.DataFrame, risk: pd.Series) -> Estimate:
    """Estimate the cumulative/dynamic AUC: the chance that a case outranks a control."""
    return _estimate(_auc(outcomes, risk), outcomes, UNIT)


def auc_difference(outcomes: pd.DataFrame, first: pd.Series, second: pd.Series) -> Estimate:
    """Estimate AUC(first) - AUC(second), with both scored on the same draws of people."""
    one, other = _auc(outcomes, first), _auc(outcomes, second)
    return _estimate(lambda draws: one(draws) - other(draws), outcomes, (-1, 1))


def error_ratio(outcomes: pd.DataFrame, first: pd.Series, second: pd.Series) -> Estimate:
    """Estimate the first's error, 1 - AUC, as a share of the second's."""
    one, other = _auc(outcomes, first), _auc(outcomes, second)
    return _estimate(lambda draws: (1 - one(draws)) / (1 - other(draws)), outcomes, POSITIVE)


def brier(outcomes: pd.DataFrame, risk: pd.Series) -> Estimate:
    """Estimate the Brier score: the weighted mean squared error of the risks."""
    case, weight, p = _arrays(outcomes, risk)
    loss = weight * (case - p) ** 2
    return _estimate(lambda draws: draws @ loss / (draws @ weight), outcomes, UNIT)


def observed_over_expected(outcomes: pd.DataFrame, risk: pd.Series) -> Estimate:
    """Estimate the share who reached the end stage, over the mean risk. One is calibrated."""
    case, weight, p = _arrays(outcomes, risk)
    return _estimate(lambda d: d @ (weight * case) / (d @ (weight * p)), outcomes, POSITIVE)


def calibration_slope(outcomes: pd.DataFrame, risk: pd.Series) -> Estimate:
    """Regress the outcome on the logit of the risk. Under one, the risks are too extreme."""
    case, weight, p = _arrays(outcomes, risk)
    x = logit(np.clip(p, 1e-4, 1 - 1e-4))
    powers = (x - x.mean())[:, None] ** np.arange(3)

    def newton(weights: np.ndarray, coef: np.ndarray, n_steps: int) -> np.ndarray:
        for _ in range(n_steps):  # weighted logistic regressions, for all draws at once
            fitted = expit(coef @ powers[:, :2].T)
            score = (weights * (case - fitted)) @ powers[:, :2]
            curvature = ((weights * fitted * (1 - fitted)) @ powers)[:, [[0, 1], [1, 2]]]
            coef = coef + (np.linalg.pinv(curvature) @ score[..., None])[..., 0]
        return coef

    start = newton(weight[None], np.zeros((1, 2)), 25)
    return _estimate(lambda draws: newton(draws * weight, start, 4)[:, 1], outcomes, ANY)


def _observed(outcomes: pd.DataFrame) -> Estimate:
    case, weight, _ = _arrays(outcomes, outcomes["weight"])
    return _estimate(lambda draws: draws @ (weight * case) / (draws @ weight), outcomes, UNIT)


def calibration_curve(outcomes: pd.DataFrame, risk: pd.Series, n_bins: int = 5) -> pd.DataFrame:
    """For equal groups by risk: the mean `forecast`, and the `observed` share with its interval."""
    risk, points = risk[outcomes.index], []
    for _, rows in outcomes.groupby(np.ceil(n_bins * risk.rank(pct=True))):
        if rows["weight"].any():
            forecast = np.average(risk[rows.index], weights=rows["weight"])
            points.append({"forecast": forecast, **vars(_observed(rows))})
    return pd.DataFrame(points).rename(columns={"value": "observed"})


def compare(outcomes: pd.DataFrame, risks: pd.DataFrame, against: str) -> dict[str, dict]:
    """Give each column of `risks` its `auc` and `brier`, and the `gain` in AUC of `against`."""
    rivals = risks.columns.drop(against)
    return {
        "auc": {name: auc(outcomes, risks[name]) for name in risks},
        "brier": {name: brier(outcomes, risks[name]) for name in risks},
        "gain": {name: auc_difference(outcomes, risks[against], risks[name]) for name in rivals},
    }


def by_lead_time(
    outcomes: pd.DataFrame, onsets: pd.DataFrame, risks: pd.DataFrame, horizon_years: float
) -> pd.DataFrame:
    """Score cases by how long before their diagnosis the forecast was made.

    The controls are the same throughout: those free of the end stage at the horizon. `onsets` has
    the `subject` and `fold` of the visits of diagnosis themselves, a lead of zero. A year of lead
    with under ten people is left out, and `people` counts the cases.
    """
    cases, controls = outcomes[outcomes["case"]], outcomes[~outcomes["case"]]
    cases = pd.concat([onsets.assign(time=0.0, case=True, weight=1.0), cases])
    year = cases["time"].round().clip(1, np.ceil(horizon_years)).where(cases["time"] > 0, 0)
    points = [
        vars(auc(pd.concat([own, controls]), risks[name]))
        | {"model": name, "lead": own["time"].mean(), "people": own["subject"].nunique()}
        for name in risks
        for _, own in cases.groupby(year)
        if own["subject"].nunique() >= 10
    ]
    return pd.DataFrame(points, columns=["model", "lead", "value", "low", "high", "people"])
