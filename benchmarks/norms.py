"""Normative scores in real, held-out controls, beside PCNtoolkit where it is installed.

PCNtoolkit is no dependency. Give it an environment of its own, and name that Python:

    python -m venv peer && peer/bin/pip install pcntoolkit==1.3.0
    PCNTOOLKIT_PYTHON=peer/bin/python python -m benchmarks.run norms
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from morpho_utils.data.load import load_cohort
from morpho_utils.errors import DataUnavailable
from morpho_utils.evaluation import calibration
from morpho_utils.methods.centiles import CentileModel
from morpho_utils.studies.norms import choose_people, cross_fit

N_SPLITS = 5
PEER = Path(__file__).with_name("pcntoolkit_peer.py")


def _quality(z: pd.DataFrame, people: pd.DataFrame, seconds: float) -> dict[str, float]:
    sd = calibration.by_group(z, people["site"]).query("statistic == 'sd'")["value"]
    bands = calibration.by_group(z, calibration.age_bands(people["age"]))
    beyond = bands.query("statistic == 'beyond_2'")["value"]
    found = {
        "cpu_seconds": seconds,
        "lowest_sd": sd.min(),
        "highest_sd": sd.max(),
        "sd_error": (z.groupby(people["site"]).std() - 1).abs().mean(axis=None),
        "lowest_beyond_2": beyond.min(),
        "highest_beyond_2": beyond.max(),
    }
    return {name: round(float(value), 3) for name, value in found.items()}


def norms(folder: Path) -> Iterator[dict]:
    """Cross-fit both models on the same folds, with age, sex and site, on one thread."""
    for name in ("ixi-freesurfer", "open-lifespan"):
        try:
            data = choose_people(load_cohort(name))
        except DataUnavailable as lack:
            print(lack)
            continue
        people, model = data.controls, CentileModel(data.features, covariates=["sex"])
        with threadpool_limits(1):
            start = process_time()
            scores = cross_fit.__wrapped__(data, model, n_splits=N_SPLITS)
            seconds = process_time() - start
        row = {"name": name, "people": len(people), "features": len(data.features)}
        # The mean absolute error of a normal sample's SD.
        chance = (np.pi * (people["site"].value_counts() - 1)) ** -0.5
        row["sd_error_by_chance"] = round(float(chance.mean()), 3)
        row["quality"] = _quality(scores.z.loc[people.index], people, seconds)
        if python := os.environ.get("PCNTOOLKIT_PYTHON"):
            table = people[["age", "sex", "site", *data.features]].assign(fold=scores.fold)
            table.to_csv(folder / "in.csv", index=False)
            command = [python, PEER, folder / "in.csv", folder / "out.csv"]
            alone = dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
            said = subprocess.run(command, env=alone, stdout=subprocess.PIPE, check=True).stdout
            z = pd.read_csv(folder / "out.csv").set_axis(people.index)
            row["baseline_quality"] = _quality(z, people, float(said.split()[-1]))
        yield row
