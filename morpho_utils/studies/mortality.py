"""What a risk owes to death: one forecast from age, with deaths counted and with them ignored."""

import pandas as pd

from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up
from morpho_utils.studies.forecast import Question

COUNTED, IGNORED = "Death may come first", "Deaths count as leaving"


def risk_by_age(question: Question) -> pd.DataFrame:
    """Forecast from the age at each person's first landmark, with and without their deaths.

    Returns
    -------
    DataFrame
        `age`, in steps of five years over the middle 90% of people; `model`; the risk as `value`,
        `low` and `high`; and the `people` that the model learnt from.
    """
    first = question.landmarks.drop_duplicates("subject")
    if first["died"].sum() < follow_up.MIN_EVENTS or not follow_up.can_forecast(first):
        raise MorphoError("It needs twenty recorded deaths, twenty cases and twenty controls.")
    seen = first["time"].where(first["event"], first["free"])
    unaware = first.assign(time=seen, last=seen, died=False)[seen > 0]
    youngest, oldest = (5 * round(age / 5) for age in first["age"].quantile([0.05, 0.95]))
    ages = pd.DataFrame({"age": range(youngest, oldest + 1, 5)}, dtype=float)
    curves = []
    for name, outcomes in {COUNTED: first, IGNORED: unaware}.items():
        model = question.hazard_model(()).set_params(covariates=("age",))
        risks = model.fit(question.visits, outcomes).predict(ages).rename(columns={"risk": "value"})
        curves.append(ages.assign(model=name).join(risks).assign(people=model.n_people_))
    return pd.concat(curves, ignore_index=True)
