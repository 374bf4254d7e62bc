import numpy as np
import pandas as pd
import pytest

from morpho_utils.data.cohort import Cohort


@pytest.fixture(scope="session")
def panel():
    """Make a cohort of proteins at three sites. The ill start lower and fall faster on `p0`."""

    def make(n=240, n_features=6, n_visits=1, effect=1.0, seed=0):
        rng = np.random.default_rng(seed)
        person, years = np.repeat(np.arange(n), n_visits), np.tile(np.arange(float(n_visits)), n)
        ill, site = person % 2, rng.integers(3, size=n)[person]
        values = rng.normal(size=(n, n_features))[person] + site[:, None]
        values += rng.normal(0, 0.2, values.shape)
        values[:, 0] -= effect * ill * (1 + 0.3 * years)
        stages = pd.CategoricalDtype(["Well", "Ill"], ordered=True)
        table = pd.DataFrame(
            {
                "subject": [f"S{number:04}" for number in person],
                "years": years,
                "age": rng.uniform(50, 85, n)[person] + years,
                "sex": rng.choice(["F", "M"], n)[person],
                "site": np.array(list("ABC"))[site],
                "diagnosis": pd.Categorical.from_codes(ill, dtype=stages),
            }
        )
        names = [f"p{number}" for number in range(n_features)]
        table = table.join(pd.DataFrame(values, columns=names))
        return Cohort("panel", "simulated", table, names, pd.DataFrame(index=table.index))

    return make
