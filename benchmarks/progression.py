"""Forecast PAQUID's later test scores from two visits, beside Leaspy.

Leaspy is no dependency. Install `leaspy==2.1.0` in an environment of its own, and set
`LEASPY_PYTHON` to that Python. Without it, the stored baseline is kept.
"""

import os
import subprocess
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from morpho_utils import load_cohort
from morpho_utils.methods.progression import ProgressionModel

PEER = os.environ.get("LEASPY_PYTHON")
TESTS = ["MMSE", "BVRT", "IST"]


def paquid() -> pd.DataFrame:
    """Give each visit a `role`: "train", or in a fifth of the people "given" or "later"."""
    visits = load_cohort("paquid").visits.dropna(subset=TESTS, how="all")
    held = pd.factorize(visits["subject"])[0] % 5 == 0
    role = np.where(visits.groupby("subject").cumcount() < 2, "given", "later")
    return visits[["subject", "years", "age", "sex", *TESTS]].assign(
        role=np.where(held, role, "train")
    )


def _errors(visits: pd.DataFrame, forecasts: np.ndarray) -> dict:
    errors = visits.loc[visits["role"] == "later", TESTS] - forecasts
    return np.sqrt((errors**2).mean()).add_prefix("root mean square error, ").to_dict()


def ours(visits: pd.DataFrame) -> dict:
    """Fit, and forecast each later visit from a copy of its person's first two."""
    train, given, later = (visits[visits["role"] == role] for role in ("train", "given", "later"))
    copies = (
        later[["subject", "years"]].reset_index().merge(given, on="subject", suffixes=("_then", ""))
    )
    model = ProgressionModel(TESTS).fit(train)
    ahead = copies["years_then"] - copies["years"]
    return _errors(visits, model.forecast(copies.assign(subject=copies["index"]), ahead)[0, 1::2])


def leaspy(visits: pd.DataFrame) -> dict:
    """Run the peer in its own Python. Its time includes a few seconds of imports."""
    command = [str(PEER), "-P", str(Path(__file__).with_name("leaspy_peer.py"))]
    done = subprocess.run(
        command, input=visits.to_csv(), capture_output=True, text=True, check=True
    )
    return _errors(visits, pd.read_csv(StringIO(done.stdout))[TESTS].to_numpy())
