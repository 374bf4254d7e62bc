"""Seeded cohorts of invented people, with the papers' sizes and a known truth.

Every constant is in the files of `calibration/`, with its source.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import ndtr

from morpho_utils.data.cohort import DIAGNOSIS, Cohort
from morpho_utils.data.regions import DKT, cortical_names
from morpho_utils.data.simulate import brain, clinic, course
from morpho_utils.data.simulate.calibration import settings
from morpho_utils.errors import MorphoError, suggest

NAMES = ("simulated", "simulated-reference", "simulated-null")
MAX_PEOPLE = 100_000
CREDIT = "These are not real people, and no result on them is a clinical finding."


def simulate(name: str, *, n_people: int | None = None, random_state: int = 0) -> Cohort:
    """Invent a cohort.

    Parameters
    ----------
    name : {"simulated", "simulated-reference", "simulated-null"}
        A study like ADNI; healthy adults with one scan each; or a study like ADNI in which
        diagnosis is unrelated to everything else and there are no atrophy patterns.
    n_people : int, optional
        By default 2,400, or 6,237 for the reference. At most 100,000.
    random_state : int, default 0
        The same seed gives the same cohort.

    Returns
    -------
    Cohort
        Its `truth` holds `severity` (MCI begins near 0.5, dementia near 1.5) and `pattern`
        (limbic, cortical or none). The two studies add `stage` (the diagnosis, never blank),
        `progressing`, `rate` (logits of severity a year), the planned `month`, and `rescan`.

    Examples
    --------
    >>> simulate("simulated", n_people=50).n_people
    50
    """
    if name not in NAMES:
        raise MorphoError(f"There is no simulated cohort called {name!r}. {suggest(name, NAMES)}")
    is_reference = name == "simulated-reference"
    if n_people is None:
        n_people = settings()["reference" if is_reference else "enrolment"]["people"]
    if not 1 <= n_people <= MAX_PEOPLE:
        raise MorphoError(f"Cannot simulate {n_people:,} people. Ask for 1 to {MAX_PEOPLE:,}.")
    rng = np.random.default_rng([random_state, NAMES.index(name)])
    if is_reference:
        return _reference(rng, name, n_people)
    return _study(rng, name, n_people)


def _cohort(name: str, visits: pd.DataFrame, features: pd.DataFrame, **fields: Any) -> Cohort:
    diagnosis = pd.Categorical.from_codes(visits["diagnosis"], dtype=DIAGNOSIS)
    front = visits[["subject", "years", "age", "sex", "site"]].assign(diagnosis=diagnosis)
    return Cohort(
        name=name,
        kind="simulated",
        table=pd.concat([front, features], axis="columns"),
        features=list(features),
        software="FreeSurfer",
        credit=CREDIT,
        **fields,
    )


def _reference(rng: Generator, name: str, n: int) -> Cohort:
    plan = settings()["reference"]
    youth = rng.normal(size=n)
    quantiles = plan["age_quantiles"]
    age = np.interp(ndtr(youth), list(quantiles), list(quantiles.values())).round(1)
    recruiter = ndtr(course.correlated(rng, youth, plan["site_age_correlation"]))
    site = (recruiter * plan["sites"]).astype(int)
    low_field = rng.permutation(plan["sites"]) < plan["low_field_sites"] * plan["sites"]
    scans = pd.DataFrame(
        {
            "person": np.arange(n),
            "brain_age": age,
            "sex": np.where(rng.random(n) < plan["female"], "F", "M"),
            "site": site,
            "field_strength": np.where(low_field[site], 1.5, 3.0),
            "severity": 0.0,
            "pattern": "none",
        }
    )
    scans = brain.acquire(rng, scans, can_fail=False)
    features = brain.measure_cortex(rng, scans)[cortical_names(DKT)].assign(eTIV=scans["eTIV"])
    scans = scans.assign(
        subject=[f"ref-{person + 1:06d}" for person in range(n)],
        site=[f"study-{number + 1:02d}" for number in site],
        years=0.0,
        age=age,
        diagnosis=0,
    )
    details, truth = scans[["field_strength", "surface_holes"]], scans[["severity", "pattern"]]
    return _cohort(name, scans, features, details=details, truth=truth, atlas="DKT")


def _study(rng: Generator, name: str, n: int) -> Cohort:
    null = name == "simulated-null"
    people = course.enrol(rng, n, patterned=not null)
    visits = course.follow_null(rng, people) if null else course.follow(rng, people)
    first_phase = next(iter(settings()["enrolment"]["phases"]))
    upgraded = visits["upgraded"] & (visits["phase"] != first_phase)
    low_field = (visits["first_phase"] == first_phase) & ~upgraded
    scans = visits.assign(field_strength=np.where(low_field, 1.5, 3.0))[visits["scanned"]]
    if scans.empty:
        raise MorphoError(f"None of the {n} simulated people was scanned. Ask for more people.")
    scans = brain.acquire(rng, scans, can_fail=True)
    blocks = [
        brain.measure_brain(rng, scans).reindex(visits.index),
        visits[["PTEDUCAT", "APOE4"]],
        clinic.measure_clinic(rng, visits),
    ]
    years = visits["days"] / course.DAYS_PER_YEAR
    visits = visits.assign(
        # Numbers of one width sort the same as text and as ADNI's integer RID.
        subject=(visits["person"] + 10 ** max(3, len(str(n * 2)) - 1) + 1).astype(str),
        site=(visits["site"] + 101).astype(str),
        years=years,
        age=visits["first_age"] + years,
        date=visits["enrolled"] + pd.to_timedelta(visits["days"], unit="D"),
        diagnosis=visits["stage"].where(visits["diagnosed"], -1),
        stage=pd.Categorical.from_codes(visits["stage"], dtype=DIAGNOSIS),
    )
    details = visits.filter(["date", "phase", "death_age"])
    details = details.join(scans[["field_strength", "surface_holes", "qc"]])
    details = details.join(visits[["baseline_group", *settings()["enrolment"]["background"]]])
    truth = visits[["severity", "pattern", "stage", "progressing", "rate", "month", "rescan"]]
    features = pd.concat(blocks, axis="columns")
    return _cohort(name, visits, features, details=details, truth=truth, atlas="Desikan")
