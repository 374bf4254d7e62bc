import numpy as np
import pandas as pd
import pytest

from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.errors import MorphoError
from morpho_utils.studies import forecast, mortality


def question(death_rate, n=1500):
    """Ask about people seen twice a year, who fall ill at 0.1 a year whatever their age."""
    rng = np.random.default_rng(0)
    entry, onset = rng.uniform(70, 90, n), rng.exponential(10, n)
    death = rng.exponential(1 / death_rate, n)
    person, years = np.repeat(np.arange(n), 13), np.tile(np.arange(13) / 2, n)
    table = pd.DataFrame(
        {
            "subject": np.char.zfill(person.astype(str), 4),
            "years": years,
            "age": entry[person] + years,
            "diagnosis": pd.Categorical.from_codes(2 * (years > onset[person]), dtype=DIAGNOSIS),
            "death_age": np.where(death < 6, entry + death, np.nan)[person],
        }
    )[years < death[person]].reset_index(drop=True)
    details = table.pop("death_age").to_frame()
    cohort = Cohort("invented", "simulated", table, [], details)
    return forecast.ask(cohort, features=None, horizon_years=5, start_stage="CN")


def test_risks_match_constant_hazards():
    risk = mortality.risk_by_age(question(0.2)).query("age == 80").set_index("model")["value"]
    assert risk[mortality.COUNTED] == pytest.approx((1 - np.exp(-1.5)) / 3, abs=0.03)
    assert risk[mortality.IGNORED] == pytest.approx(1 - np.exp(-0.5), abs=0.04)


def test_without_deaths_there_is_nothing_to_compare():
    with pytest.raises(MorphoError, match="recorded deaths"):
        mortality.risk_by_age(question(1e-9, n=200))
