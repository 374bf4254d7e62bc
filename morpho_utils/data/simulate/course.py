"""Who enrols, when they are seen, and how their disease unfolds."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import betaincinv, expit, logit, ndtr

from morpho_utils.data.simulate.calibration import settings

DAYS_PER_YEAR = 365.25


def choose(rng: Generator, shares: dict[str, float], size: int) -> np.ndarray:
    """Draw labels in the given proportions."""
    return rng.choice(list(shares), size=size, p=list(shares.values()))


def correlated(rng: Generator, normal: np.ndarray, correlation: float) -> np.ndarray:
    """Draw a standard normal variable that correlates with another."""
    return correlation * normal + np.sqrt(1 - correlation**2) * rng.normal(size=len(normal))


def baseline_severity() -> tuple[np.ndarray, np.ndarray]:
    """Mean and SD of severity at enrolment, by stage."""
    course = settings()["course"]
    (a, b), (low, high) = course["beta"], np.transpose(course["bands"])
    spread = np.sqrt(a * b / (a + b + 1)) / (a + b)
    return low + (high - low) * a / (a + b), (high - low) * spread


def pattern_scale(patterns: pd.Series, keys: pd.Series) -> np.ndarray:
    """How strongly each row's pattern expresses severity in each system: (rows, keys)."""
    scales = pd.DataFrame(settings()["patterns"]).reindex(keys).T
    return scales.reindex(patterns).fillna(1.0).to_numpy()


def enrol(rng: Generator, n: int, *, patterned: bool = True) -> pd.DataFrame:
    """One row per person, in order of enrolment, with the course that lies ahead of them."""
    study, course = settings()["enrolment"], settings()["course"]
    phases = pd.DataFrame(study["phases"]).T
    counts = np.concatenate(phases["people"].tolist())
    phase, stage = np.divmod(np.sort(rng.choice(len(counts), n, p=counts / counts.sum())), 3)
    wait = rng.random(n) * phases["enrols_years"].to_numpy(float)[phase] * DAYS_PER_YEAR
    enrolled = phases["opens"].to_numpy("datetime64[D]")[phase] + wait.astype(int)
    shares = {name: pattern["share"] for name, pattern in settings()["patterns"].items()}
    pattern = pd.Series(choose(rng, shares, n) if patterned else ["none"] * n)
    traits = pd.DataFrame(settings()["patterns"]).T.reindex(pattern).fillna({"rate": 1, "age": 0})

    def by_stage(spec: dict, normal: np.ndarray, shift: np.ndarray | float = 0) -> np.ndarray:
        value = np.take(spec["mean"], stage) + np.take(spec["sd"], stage) * normal + shift
        return value.clip(*spec["range"])

    amyloid, schooling, ageing = rng.normal(size=(3, n))
    genes = ndtr(correlated(rng, amyloid, study["apoe4_amyloid_correlation"]))
    apoe4 = (genes[:, None] > np.cumsum(study["apoe4"], axis=1)[stage, :2]).sum(axis=1)
    low, high = np.array(course["bands"])[stage].T
    group, early = baseline_groups(rng, phases.index[phase], stage), course["early_mci"]
    rank = ndtr(correlated(rng, amyloid, course["amyloid_correlation"]))
    rank = np.select(
        [group == "EMCI", group == "LMCI"], [early * rank, early + (1 - early) * rank], rank
    )
    progressing = ndtr(-amyloid) < np.take(course["progressing"], stage)
    rate = np.take(course["rate"]["median"], stage) * rng.lognormal(0, course["rate"]["log_sd"], n)
    drift = rng.normal(course["drift"]["mean"], course["drift"]["sd"], n)
    people = pd.DataFrame(
        {
            "enrolled": enrolled,
            "first_phase": phases.index[phase],
            "first_stage": stage,
            "baseline_group": group,
            "first_age": by_stage(study["age"], ageing, traits["age"].to_numpy()).round(1),
            "sex": np.where(rng.random(n) < np.take(study["female"], stage), "F", "M"),
            "site": rng.integers(study["sites"], size=n),
            "PTEDUCAT": by_stage(study["education"], schooling).round(),
            "APOE4": np.where(rng.random(n) < study["apoe4_missing"], np.nan, apoe4),
            "amyloid": amyloid,
            "ability": correlated(
                rng, schooling, settings()["scores"]["ability_education_correlation"]
            ),
            "pattern": pattern,
            "first_severity": low + (high - low) * betaincinv(*course["beta"], rank),
            "progressing": progressing,
            "rate": np.where(progressing, rate * traits["rate"].to_numpy(), drift),
            "upgraded": rng.random(n) < settings()["visits"]["upgraded_scanner"],
            **{name: choose(rng, shares, n) for name, shares in study["background"].items()},
        }
    )
    return people.sort_values("enrolled", kind="stable", ignore_index=True)


def baseline_groups(rng: Generator, phase: pd.Index | pd.Series, stage: np.ndarray) -> np.ndarray:
    """ADNI's finer labels, in the shares that each phase recruited."""
    phases = pd.DataFrame(settings()["enrolment"]["phases"]).T.loc[phase]
    luck = rng.random(len(stage))
    smc = (stage == 0) & (luck < phases["smc"].to_numpy(float))
    emci = (stage == 1) & (luck < phases["emci"].to_numpy(float))
    return np.select([smc, emci], ["SMC", "EMCI"], np.take(["CN", "LMCI", "AD"], stage))


def _days(rng: Generator, months: np.ndarray, n: int) -> np.ndarray:
    """Days since baseline of each planned visit, (people, months), never out of order."""
    spread = settings()["visits"]["jitter_days"]
    jitter = rng.normal(0, spread, (n, len(months))).clip(-3 * spread, 3 * spread)
    return np.rint(months / 12 * DAYS_PER_YEAR + jitter * (months > 0)).astype(int)


def _long(people: pd.DataFrame, seen: np.ndarray, **grids: np.ndarray) -> pd.DataFrame:
    """Turn (people, months) grids into one row per attended visit."""
    person = np.nonzero(seen)[0]
    columns = {name: np.broadcast_to(grid, seen.shape)[seen] for name, grid in grids.items()}
    return people.iloc[person].reset_index(drop=True).assign(person=person, **columns)


def _diagnose(rng: Generator, first: np.ndarray, severity: np.ndarray) -> np.ndarray:
    """Stages from noisy ratings. Severity is NaN where nobody rated, and the stage then stands."""
    course = settings()["course"]
    thresholds = np.array(course["bands"])[1:, 0]
    rating = severity + rng.normal(0, course["rating_sd"], severity.shape)
    stages = np.tile(first[:, None], severity.shape[1])
    for visit in range(1, severity.shape[1]):
        least = np.digitize(rating[:, visit] - course["reluctance"], thresholds)
        most = np.digitize(rating[:, visit] + course["reluctance"], thresholds)
        before = stages[:, visit - 1]
        stages[:, visit] = np.where(np.isnan(rating[:, visit]), before, before.clip(least, most))
    return stages


def _death_days(
    rng: Generator,
    people: pd.DataFrame,
    days: np.ndarray,
    severity: np.ndarray,
    enrolled: np.ndarray,
    leaving: np.ndarray,
) -> np.ndarray:
    """The day of each person's death, if that is why they left before the study closed."""
    plan = settings()["visits"]["deaths_per_year"]
    at = np.arange(len(people)), enrolled.argmin(axis=1)
    age = people["first_age"].to_numpy() + days[at] / DAYS_PER_YEAR
    dying = plan["at_75"] * 2 ** ((age - 75) / plan["doubles_in_years"])
    dying *= 1 + plan["per_severity"] * severity[at]
    day = np.maximum(days[at], 90) - rng.integers(30, size=len(people))  # after any rescan
    closes = np.datetime64(settings()["enrolment"]["closes"])
    died = ~enrolled[:, -1] & (people["enrolled"].to_numpy("datetime64[D]") + day <= closes)
    return np.where(died & (rng.random(len(people)) < dying / leaving[at]), day, np.nan)


def follow(rng: Generator, people: pd.DataFrame) -> pd.DataFrame:
    """One row per visit of a study in which severity drives diagnosis, drop-out and death."""
    plan, study = settings()["visits"], settings()["enrolment"]
    ceiling = settings()["course"]["ceiling"]
    months = np.arange(0, plan["last_month"] + 1, 6)
    days = _days(rng, months, len(people))
    start = logit(people[["first_severity"]].to_numpy() / ceiling)
    severity = ceiling * expit(start + people[["rate"]].to_numpy() * days / DAYS_PER_YEAR)

    clinic = np.isin(months, plan["clinic_months"]) | (months % 12 == 0)
    hazard = plan["dropout_per_year"]["base"] + plan["dropout_per_year"]["per_severity"] * severity
    seen = np.cumsum(hazard / 2, axis=1) < rng.exponential(size=(len(people), 1))
    death_day = _death_days(rng.spawn(1)[0], people, days, severity, seen, hazard)
    people = people.assign(death_age=people["first_age"] + death_day / DAYS_PER_YEAR)
    seen &= rng.random(seen.shape) < np.where(
        clinic, plan["attends_clinic"], plan["attends_contact"]
    )
    seen &= people[["enrolled"]].to_numpy("datetime64[D]") + days <= np.datetime64(study["closes"])
    seen[:, 0] = True

    first = people["first_stage"].to_numpy()
    stage = _diagnose(rng, first, np.where(seen & clinic, severity, np.nan))
    visits = _long(
        people, seen, month=months, days=days, clinic=clinic, severity=severity, stage=stage
    )
    later = visits["month"].to_numpy() > 0
    chance = np.where(later, plan["scanned"]["later"], plan["scanned"]["baseline"])
    visits["scanned"] = visits["clinic"] & (rng.random(len(visits)) < chance)
    blank = later & (rng.random(len(visits)) < plan["blank_diagnosis"])
    visits = visits.assign(later=later, diagnosed=visits["clinic"] & ~blank, rescan=False)

    again = visits[visits["scanned"] & (rng.random(len(visits)) < plan["rescanned"])]
    soonest, latest = plan["rescan_days"]
    gap = rng.integers(soonest, latest + 1, len(again))
    again = again.assign(days=again["days"] + gap, clinic=False, diagnosed=False, rescan=True)
    visits = pd.concat([visits, again]).sort_values(["person", "days"], ignore_index=True)

    opens = np.array([phase["opens"] for phase in study["phases"].values()], "datetime64[D]")
    dates = visits["enrolled"].to_numpy("datetime64[D]") + visits["days"].to_numpy()
    return visits.assign(
        phase=np.take(list(study["phases"]), np.searchsorted(opens, dates, side="right") - 1),
        brain_age=visits["first_age"] + visits["days"] / DAYS_PER_YEAR,
        called_normal=visits["stage"] == 0,
    )


def follow_null(rng: Generator, people: pd.DataFrame) -> pd.DataFrame:
    """One row per visit of a study in which diagnosis is independent of everything else.

    Time must say nothing either. So everyone has the same planned visits, nobody's measurements
    drift, and diagnosis is a stationary Markov chain: as many people improve as worsen.
    """
    null, n = settings()["null"], len(people)
    months, shares = np.array(null["months"]), np.array(null["stages"])
    worsen = np.r_[null["exchange_per_year"], 0] / shares
    improve = np.r_[0, null["exchange_per_year"]] / shares
    stages = [rng.choice(3, n, p=shares)]
    for years in np.diff(months) / 12:
        now, luck = stages[-1], rng.random(n)
        stages.append(now + (luck < worsen[now] * years) - (1 - luck < improve[now] * years))
    people = people.assign(
        baseline_group=baseline_groups(rng, people["first_phase"], stages[0]),
        severity=rng.gamma(null["severity"]["shape"], null["severity"]["scale"], n),
        rate=0.0,
        progressing=False,
    )
    days = _days(rng, months, n)
    visits = _long(people, days >= 0, month=months, days=days, stage=np.transpose(stages))
    return visits.assign(
        scanned=rng.random(len(visits)) < null["scanned"],
        phase=visits["first_phase"],
        brain_age=visits["first_age"],
        clinic=True,
        diagnosed=True,
        later=False,
        rescan=False,
        called_normal=False,
    )
