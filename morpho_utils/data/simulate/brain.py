"""What FreeSurfer would measure on each scan."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.interpolate import make_interp_spline

from morpho_utils.data.regions import DESIKAN, cortical_names
from morpho_utils.data.simulate.calibration import settings, table
from morpho_utils.data.simulate.course import baseline_severity, choose, pattern_scale

SUMS = {
    "Ventricles": "-(?:Lateral-Ventricle|Inf-Lat-Vent)$",
    "Hippocampus": "-Hippocampus$",
    "Entorhinal": "_entorhinal_volume$",
    "Fusiform": "_fusiform_volume$",
    "MidTemp": "_middletemporal_volume$",
}


def _per(rng: Generator, owner: pd.Series, width: int = 1) -> np.ndarray:
    """Standard normal draws, (rows, width), shared by the rows of one person or site."""
    return rng.normal(size=(owner.max() + 1, width))[owner]


def _both_sides(name: str) -> pd.DataFrame:
    return pd.concat([table(name)] * 2)


def healthy_thickness(age: np.ndarray) -> np.ndarray:
    """Mean thickness in mm of the 68 regions at each age."""
    curve = _both_sides("cortex").filter(regex="^at_")
    ages = curve.columns.str.removeprefix("at_").astype(float)
    return make_interp_spline(ages, curve.T, k=1)(age)


def acquire(rng: Generator, scans: pd.DataFrame, *, can_fail: bool) -> pd.DataFrame:
    """Add head size and image quality to `person`, `sex` and `brain_age`."""
    brain = settings()["brain"]
    head, holes, n = brain["head"], brain["holes"], len(scans)
    qc = choose(rng, brain["qc"], n) if can_fail else np.full(n, "Pass")
    roughness = holes["log_sd"] * (_per(rng, scans["person"])[:, 0] + rng.normal(size=n)) / 2**0.5
    roughness += np.log(holes["failed"]) * (qc == "Fail")
    ageing = holes["per_year"] * (scans["brain_age"] - brain["typical_age"])
    size = scans["sex"].map(head) * np.exp(head["log_sd"] * _per(rng, scans["person"])[:, 0])
    return scans.assign(
        qc=qc,
        roughness=roughness,
        surface_holes=np.rint(holes["median"] * np.exp(roughness + ageing)),
        head=np.log(size / head["typical"]),
        eTIV=np.rint(size * rng.lognormal(0, head["noise"], n)),
    )


def _thinning(rng: Generator, scans: pd.DataFrame) -> np.ndarray:
    """Log change of thickness that the disease has caused."""
    cortex, brain = _both_sides("cortex"), settings()["brain"]
    normal, _, dementia = baseline_severity()[0]
    per_severity = (cortex["effect"] * cortex["sd"] / cortex["at_75"]) / (dementia - normal)
    spread = brain["atrophy_log_sd"]
    personal = np.exp(spread * _per(rng, scans["person"], len(cortex)) - spread**2 / 2)
    severity = scans[["severity"]].to_numpy() * pattern_scale(scans["pattern"], cortex["system"])
    return -severity * personal * per_severity.to_numpy()


def _individual_thickness(rng: Generator, scans: pd.DataFrame) -> np.ndarray:
    """Each scan's departure from the healthy mean in SDs, correlated as in IXI."""
    brain, factors, person = settings()["brain"], _both_sides("factors"), scans["person"]
    loadings, bilateral = factors.filter(like="factor_").to_numpy(), factors["bilateral"].to_numpy()
    own = 1 - (loadings**2).sum(axis=1) - bilateral - brain["scan_noise"] ** 2
    noise = brain["scan_noise"] * np.where(scans[["qc"]] == "Fail", brain["failed_noise"], 1)
    return (
        _per(rng, person, loadings.shape[1]) @ loadings.T
        + np.tile(_per(rng, person, len(DESIKAN)), 2) * np.sqrt(bilateral)
        + _per(rng, person, len(factors)) * np.sqrt(own.clip(0))
        + rng.normal(size=(len(scans), len(factors))) * noise
    )


def measure_cortex(rng: Generator, scans: pd.DataFrame) -> pd.DataFrame:
    """Thickness (mm), volume (mm3) and area (mm2) of the Desikan regions."""
    brain, cortex, person = settings()["brain"], _both_sides("cortex"), scans["person"]
    age, head = scans[["brain_age"]].to_numpy(), scans[["head"]].to_numpy()
    offset = (
        brain["male_thickness_mm"] * ((scans[["sex"]].to_numpy() == "M") - 0.5)
        + brain["low_field_mm"] * (scans[["field_strength"]].to_numpy() < 3)
        + brain["holes"]["thickness_mm"] * scans[["roughness"]].to_numpy()
        + brain["whole_scan_mm"] * rng.normal(size=(len(scans), 1))
        + brain["site_mm"]["overall"] * _per(rng, scans["site"])
        + brain["site_mm"]["regional"] * np.tile(_per(rng, scans["site"], len(DESIKAN)), 2)
    )
    thinning = _thinning(rng, scans)
    thickness = healthy_thickness(age[:, 0]) + offset
    thickness += _individual_thickness(rng, scans) * cortex["sd"].to_numpy()
    thickness *= np.exp(thinning + brain["head_exponent"]["thickness"] * head)

    area = brain["area"]
    extent = np.exp(
        brain["head_exponent"]["area"] * head
        + area["per_year"] * (age - brain["typical_age"])
        + area["share_of_thinning"] * thinning
        + area["overall_sd"] * _per(rng, person)
        + area["regional_sd"] * _per(rng, person, len(cortex))
        + area["noise"] * rng.normal(size=thinning.shape)
    )
    depth = thickness / healthy_thickness(np.array([brain["typical_age"]]))
    measures = {
        "thickness": thickness.round(3),
        "volume": np.rint(cortex["volume"].to_numpy() * extent * depth),
        "area": np.rint(cortex["area"].to_numpy() * extent),
    }
    names = [name for measure in measures for name in cortical_names(DESIKAN, measure)]
    return pd.DataFrame(np.hstack(list(measures.values())), scans.index, names)


def measure_subcortex(rng: Generator, scans: pd.DataFrame) -> pd.DataFrame:
    """Volumes in mm3 of the structures in `subcortex.csv`."""
    brain, parts, person = settings()["brain"], _both_sides("subcortex"), scans["person"]
    shares = brain["volume_correlation"]
    tissue, tissues = pd.factorize(parts["tissue"])
    individual = (
        np.sqrt(shares["tissue"]) * _per(rng, person, len(tissues))[:, tissue]
        + np.sqrt(shares["sides"]) * np.tile(_per(rng, person, len(parts) // 2), 2)
        + np.sqrt(1 - sum(shares.values())) * _per(rng, person, len(parts))
    )
    severity = scans[["severity"]].to_numpy() * pattern_scale(scans["pattern"], parts["system"])
    volumes = parts["volume"].to_numpy() * np.exp(
        parts["sd"].to_numpy() * individual
        + parts["tissue"].map(brain["head_exponent"]).to_numpy() * scans[["head"]].to_numpy()
        + parts["per_year"].to_numpy() * (scans[["brain_age"]].to_numpy() - brain["typical_age"])
        + parts["per_severity"].to_numpy() * severity
        + parts["noise"].to_numpy() * rng.normal(size=individual.shape)
    )
    names = [f"{side}-{part}" for side in ("Left", "Right") for part in table("subcortex").index]
    return pd.DataFrame(volumes.round(1), scans.index, names)


def measure_brain(rng: Generator, scans: pd.DataFrame) -> pd.DataFrame:
    """Every regional measure, eTIV, and the sums that ADNIMERGE reports."""
    cortex, deep = measure_cortex(rng, scans), measure_subcortex(rng, scans)
    regional = pd.concat([cortex, deep.drop(columns=["Left-rest", "Right-rest"])], axis="columns")
    sums = {name: regional.filter(regex=parts).sum(axis=1) for name, parts in SUMS.items()}
    tissue = cortex.filter(like="_volume").sum(axis=1) + deep.sum(axis=1) - sums["Ventricles"]
    totals = pd.DataFrame({"eTIV": scans["eTIV"], **sums, "WholeBrain": tissue})
    return pd.concat([regional, totals.round(1)], axis="columns")
