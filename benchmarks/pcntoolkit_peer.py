"""Cross-fit PCNtoolkit's Bayesian linear regression. This runs in PCNtoolkit's own environment.

`python pcntoolkit_peer.py IN.csv OUT.csv` reads `fold`, `age`, `sex`, `site` and the features,
writes their z-scores, and prints the processor seconds that fitting and scoring took.
"""

import sys
from pathlib import Path
from time import process_time

import pandas as pd
from pcntoolkit import BLR, BsplineBasisFunction, NormativeModel, NormData


class ScoresOnly(NormativeModel):
    """Skip the centiles and likelihoods that follow every fit, so as not to be charged for them."""

    def predict(self, data: NormData) -> NormData:
        """Do nothing."""
        return data


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1])
    features = list(table.columns.drop(["fold", "age", "sex", "site"]))
    z, start = table[features].copy(), process_time()
    for fold, held in table.groupby("fold"):
        train, test = (
            NormData.from_dataframe("rows", rows, ["age"], ["site", "sex"], features)
            for rows in (table[table["fold"] != fold], held)
        )
        blr = BLR(
            fixed_effect=True,
            fixed_effect_var=True,
            heteroskedastic=True,
            basis_function_mean=BsplineBasisFunction(degree=3, nknots=5),
        )
        quiet = dict.fromkeys(("savemodel", "evaluate_model", "saveresults", "saveplots"), False)
        model = ScoresOnly(blr, save_dir=str(Path(sys.argv[2]).parent), **quiet)
        model.fit(train)
        scores = model.compute_zscores(test)["Z"].sel(response_vars=features)
        z.loc[held.index] = scores.to_numpy()
    seconds = process_time() - start
    z.to_csv(sys.argv[2], index=False)
    print(seconds)
