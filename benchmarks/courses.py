"""Invented people whose measurements follow S-shaped courses, in several patterns."""

import numpy as np
import pandas as pd
from scipy.special import expit

from morpho_utils.data.cohort import DIAGNOSIS, Cohort


def s_shaped(
    n: int = 600,
    n_features: int = 30,
    n_patterns: int = 2,
    gaps: float = 0.0,
    bounded: bool = False,
    seed: int = 0,
) -> Cohort:
    """Ageing, lasting anatomy, and in half of the people a disease of one of some patterns."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 9, n)
    person = np.repeat(np.arange(n), sizes)
    years = (
        pd.Series(rng.uniform(0.7, 1.8, len(person)))
        .groupby(person)
        .transform(lambda g: g.cumsum() - g.iloc[0])
    )
    years, age = years.to_numpy(), rng.uniform(60, 85, n)[person] + years.to_numpy()
    middle = np.where(rng.random(n) < 0.55, rng.uniform(-3, 14, n), 99)[person]
    severity = expit((years - middle) * rng.lognormal(-0.9, 0.3, n)[person])
    patterns = rng.gamma(0.7, 1.6, (n_patterns, n_features))[rng.integers(n_patterns, size=n)]
    anatomy = rng.normal(size=(n, 4)) @ rng.normal(0, 0.35, (4, n_features)) + rng.normal(
        0, 0.7, (n, n_features)
    )
    ageing = (age - 70 + years * rng.normal(0, 0.4, n)[person])[:, None] * rng.uniform(
        0, 0.06, n_features
    )
    noise = rng.normal(0, 0.35, (len(person), n_features)) + rng.normal(0, 0.12, (len(person), 1))
    values = anatomy[person] - ageing - severity[:, None] * patterns[person] + noise
    values = np.round(30 * expit(2 + 0.8 * values)) if bounded else values
    values[rng.random(values.shape) < gaps] = np.nan
    stage = (
        pd.Series(np.digitize(severity + rng.normal(0, 0.1, len(person)), [0.3, 0.6]))
        .groupby(person)
        .cummax()
    )
    names = [f"m{number}" for number in range(n_features)]
    table = pd.DataFrame(
        {"subject": np.char.zfill(person.astype(str), 6), "years": years, "age": age}
    )
    table = table.assign(
        sex=rng.choice(["F", "M"], n)[person],
        site="a",
        diagnosis=pd.Categorical.from_codes(stage, dtype=DIAGNOSIS),
    )
    table = table.join(pd.DataFrame(values, columns=names))
    return Cohort("invented", "simulated", table, names, pd.DataFrame(index=table.index))
