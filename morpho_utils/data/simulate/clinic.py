"""Cognitive scores, CSF and PET at each visit, with the gaps that each phase leaves."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.interpolate import make_interp_spline

from morpho_utils.data.simulate.calibration import settings, table
from morpho_utils.data.simulate.course import baseline_severity, pattern_scale


def _score(measure: Any, severity: np.ndarray, impairment: np.ndarray) -> np.ndarray:
    """Put severity and a standard normal residual on the scale of one row of `measures.csv`."""
    anchors, spread = baseline_severity()
    means = np.array([measure.cn, measure.mci, measure.dementia])
    sds = np.array([measure.cn_sd, measure.mci_sd, measure.dementia_sd])
    # Severity already accounts for part of each group's variance.
    explained = np.gradient(means, anchors) * spread * [not measure.defining, 1, 1]
    floor = settings()["scores"]["least_unexplained"] * sds
    sd = np.interp(severity, anchors, np.sqrt(np.maximum(sds**2 - explained**2, floor**2)))
    mean = make_interp_spline(anchors, means, k=1)(severity)
    residual = impairment * np.sign(means[2] - means[0])
    if measure.tail in ("high", "low"):
        # A log-normal distance from the end of the scale, with the same mean and SD.
        end, side = (measure.low, 1) if measure.tail == "high" else (measure.high, -1)
        distance = np.maximum(side * (mean - end), abs(means - end).min() / 2)
        log_sd = np.sqrt(np.log1p((sd / distance) ** 2))
        value = end + side * distance * np.exp(side * log_sd * residual - log_sd**2 / 2)
    else:
        value = mean + sd * residual
    value = np.rint(value / measure.step) * measure.step
    return value.clip(measure.low, measure.high).round(3) + 0.0  # adding zero turns -0.0 into 0.0


def _measured(rng: Generator, visits: pd.DataFrame, block: dict[str, float]) -> np.ndarray:
    chance = visits["phase"].map(block).fillna(0) * np.where(visits["later"], block["later"], 1)
    return (visits["clinic"] & (rng.random(len(visits)) < chance)).to_numpy()


def measure_clinic(rng: Generator, visits: pd.DataFrame) -> pd.DataFrame:
    """One column for each row of `measures.csv`."""
    measures, shares = table("measures"), settings()["scores"]["shares"]
    person, n = visits["person"].to_numpy(), len(visits)
    blocks = settings()["visits"]["blocks"]
    measured = {name: _measured(rng, visits, block) for name, block in blocks.items()}
    severities = visits[["severity"]].to_numpy() * pattern_scale(
        visits["pattern"], measures["domain"]
    )
    domains = {
        domain: {"domain": rng.normal(size=n)[person], "domain_visit": rng.normal(size=n)}
        for domain in measures["domain"].unique()
    }
    columns = {}
    for measure, severity in zip(measures.itertuples(), severities.T, strict=True):
        share = shares.get(measure.domain, shares["cognitive"])
        sources = {
            "amyloid": visits["amyloid"].to_numpy(),
            "ability": -visits["ability"].to_numpy(),
            "own": rng.normal(size=n)[person],
            **domains[measure.domain],
        }
        impairment = sum(np.sqrt(share[name]) * source for name, source in sources.items())
        impairment += np.sqrt(1 - sum(share.values())) * rng.normal(size=n)
        if measure.defining:
            severity = np.where(visits["called_normal"], baseline_severity()[0][0], severity)
        score = _score(measure, severity, impairment)
        columns[measure.Index] = np.where(measured[measure.block], score, np.nan)
    columns["ADAS13"] = np.maximum(columns["ADAS13"], columns["ADAS11"])  # it adds two items
    return pd.DataFrame(columns, visits.index)
