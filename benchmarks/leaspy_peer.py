"""Read the visits of `progression.paquid` as CSV, and write forecasts of the later ones."""

import sys
from contextlib import redirect_stdout

import pandas as pd
import torch
from leaspy.io.data import Data
from leaspy.models import LogisticModel

torch.set_num_threads(1)
BEST = pd.Series({"MMSE": 30, "BVRT": 15, "IST": 40})
visits = pd.read_csv(sys.stdin, dtype={"subject": str}).rename(
    columns={"subject": "ID", "age": "TIME"}
)
scores = 1 - visits.set_index(["ID", "TIME"])[BEST.index] / BEST  # Leaspy's run from 0 up to 1
train, given, later = (
    scores[(visits["role"] == r).to_numpy()] for r in ("train", "given", "later")
)
with redirect_stdout(sys.stderr):
    model = LogisticModel(name="logistic", source_dimension=2)
    model.fit(Data.from_dataframe(train), "mcmc_saem", seed=0, n_iter=10_000, progress_bar=False)
    people = model.personalize(
        Data.from_dataframe(given), "scipy_minimize", seed=0, progress_bar=False
    )
    forecasts = model.estimate(later.index, people)
((1 - forecasts.loc[later.index]) * BEST).to_csv(sys.stdout)
