"""Groups' yearly change in one measurement, from a linear mixed model."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.movement import line_fits
from morpho_utils.methods.covariates import as_terms, learn_levels


class Slopes(NamedTuple):
    """A mixed model's findings, in the measurement's own units.

    Attributes
    ----------
    start, slope : dict
        By group, at average covariates. The slopes count the people who were measured again.
    covariance : DataFrame
        Of the slopes.
    about, terms : DataFrame
        The two tables of statsmodels' summary, for the measurement times `factor`.
    """

    start: dict[str, float]
    slope: dict[str, Estimate]
    covariance: pd.DataFrame
    about: pd.DataFrame
    terms: pd.DataFrame
    factor: float
    converged: bool

    def difference(self, cases: Sequence[str], others: Sequence[str]) -> Estimate:
        """Subtract one side's slope from the other's. A side's groups weigh by their people."""
        people = pd.Series({name: one.people for name, one in self.slope.items()})
        sides = [people.where(people.index.isin(side), 0) for side in (cases, others)]
        if not all(side.any() for side in sides):
            raise MorphoError(
                "One side of the contrast has too few people who were measured again."
            )
        weights = (sides[0] / sides[0].sum() - sides[1] / sides[1].sum()).to_numpy()
        value = float(weights @ [one.value for one in self.slope.values()])
        margin = 1.96 * float(np.sqrt(weights @ self.covariance.to_numpy() @ weights))
        return Estimate(value, value - margin, value + margin, int(sum(map(sum, sides))))


def _mixed_model(visits: pd.DataFrame, y: pd.Series, design: pd.DataFrame) -> Any:
    """Fit statsmodels' `MixedLM`, with a random start and slope for each person."""
    from statsmodels.regression.mixed_linear_model import MixedLM, MixedLMParams

    random = pd.DataFrame({"start": 1.0, "per year": visits["years"]})
    model = MixedLM(y, design, pd.factorize(visits["subject"])[0], exog_re=random)
    # From statsmodels' default start, gradient methods can stop early and inflate the errors.
    lines = line_fits(visits[["subject", "years"]].assign(x=y))
    noise = max(2 * lines["residual"].var(), 1e-3 * y.var())
    variances = np.array([y.var() / 2, max(lines["slope"].var() / 4, 1e-3 * noise)]) / noise
    guess = MixedLMParams.from_components(np.zeros(design.shape[1]), np.diag(variances))
    with warnings.catch_warnings(record=True):  # trial steps warn; the final state is reported
        warnings.simplefilter("always")
        try:
            return model.fit(guess, method=["bfgs", "powell"])
        except np.linalg.LinAlgError as error:
            raise MorphoError(f"The visits cannot support a mixed model of {y.name}.") from error


def slope_model(
    scans: pd.DataFrame, group: str, column: str = "x", *, covariates: Sequence[str] = ()
) -> tuple[pd.DataFrame, Estimate]:
    """Compare the yearly change of two groups with a linear mixed model (statsmodels).

    The model is `column ~ years * group`, with a random intercept and slope for each person.
    `group` names a column of booleans. Each of the `covariates` adjusts both start and slope.

    Returns
    -------
    terms : DataFrame
        Each fixed effect's `value`, Wald interval and `p`.
    difference : Estimate
        How much faster the true group moves, per year.
    """
    scans = scans.reset_index(drop=True)
    extra = as_terms(scans, covariates, learn_levels(scans, covariates))
    extra = ((extra - extra.mean()) / extra.std()).loc[:, extra.std() > 0].fillna(0)
    sides = pd.DataFrame({"": 1.0, f", extra if {group}": scans[group].astype(float)})
    starts = pd.concat([sides, extra.add_prefix(" × ")], axis="columns")
    design = starts.add_prefix("start").join(
        starts.mul(scans["years"], axis=0).add_prefix("per year")
    )
    unit = float(scans[column].std())  # the optimiser works best on values near one
    fitted = _mixed_model(scans, scans[column] / unit, design)
    if not fitted.converged:
        logging.getLogger("morpho").warning("The mixed model did not converge: read it with care.")
    low, high = (unit * end for _, end in fitted.conf_int().items())
    terms = pd.DataFrame(
        {"value": unit * fitted.params, "low": low, "high": high, "p": fitted.pvalues}
    )
    terms = terms.loc[[term + side for term in ("start", "per year") for side in sides]]
    value, low, high, _ = terms.iloc[-1]
    return terms.reset_index(names="term"), Estimate(value, low, high, scans["subject"].nunique())


def group_slopes(visits: pd.DataFrame, terms: pd.DataFrame, *, name: str = "value") -> Slopes:
    """Fit a line for each group, with a random start and slope for each person (statsmodels).

    Parameters
    ----------
    visits : DataFrame
        `subject`, `years`, a categorical `group` and `value`, with no gaps.
    terms : DataFrame
        Centred covariates on the same index. Each adjusts both start and slope.
    """
    member = pd.get_dummies(visits["group"].cat.remove_unused_categories(), dtype=float)
    groups, years = list(member), visits["years"]
    parts = [member.add_prefix("start: "), member.mul(years, axis=0).add_prefix("per year: ")]
    design = pd.concat(parts, axis="columns")
    for term in terms:
        wider = design.assign(
            **{f"start × {term}": terms[term], f"per year × {term}": terms[term] * years}
        )
        if np.linalg.matrix_rank(wider) == wider.shape[1]:  # else the others already say it
            design = wider
    if not visits.groupby("subject")["value"].nunique().gt(1).any():
        raise MorphoError(f"{name} never changes within a person.")
    # The summary prints three decimals, which would hide the slope of a small measurement.
    factor = 10.0 ** max(0, -np.floor(np.log10(visits["value"].std())))
    y = (factor * visits["value"]).rename(name if factor == 1 else f"{name} × {factor:g}")
    fitted = _mixed_model(visits, y, design)
    with warnings.catch_warnings(record=True):  # a variance may have no standard error
        warnings.simplefilter("always")
        about, table = fitted.summary().tables
        limits = fitted.conf_int().to_numpy() / factor
    coef, own = fitted.fe_params.to_numpy() / factor, slice(len(groups), 2 * len(groups))
    again = visits[visits["subject"].duplicated()].groupby("group")["subject"].nunique()
    facts = np.vstack([about.to_numpy()[:, :2], about.to_numpy()[:, 2:]])
    return Slopes(
        dict(zip(groups, coef, strict=False)),
        {
            group: Estimate(float(value), float(low), float(high), int(again[group]))
            for group, value, (low, high) in zip(groups, coef[own], limits[own], strict=True)
        },
        fitted.cov_params().iloc[own, own] / factor**2,
        pd.DataFrame(facts[facts[:, 0] != ""], columns=["item", "value"]),
        table.reset_index(names="term"),
        float(factor),
        bool(fitted.converged),
    )
