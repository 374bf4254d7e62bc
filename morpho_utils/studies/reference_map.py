"""Lamontagne-Caron 2023's first experiment: a cohort on a map of healthy ageing."""

import pandas as pd
from sklearn.base import clone

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.load import load_cohort
from morpho_utils.data.regions import thickness_features
from morpho_utils.data.selection import healthy_controls, known_as, shared_regions
from morpho_utils.evaluation import fidelity, metrics
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.umap_map import Embedding, PCAMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.studies import paths
from morpho_utils.studies.paths import Participants

UPWARD = ("pericalcarine", "cuneus", "lingual")  # these rise along the paper's axis 1


def fit(reference: Cohort, steps: VisitMap) -> tuple[VisitMap, pd.DataFrame]:
    """Fit a map on the reference's healthy people. Returns it, and them with `x` and `y`."""
    healthy = healthy_controls(reference, steps.norms.features)
    fitted = paths.oriented(paths.fit_map(steps, healthy, controls=healthy), UPWARD)
    x, y = fitted.map_.embedding_.T[:2]
    return fitted, healthy.assign(x=x, y=y)


def place(adapted: VisitMap, healthy: pd.DataFrame, people: Participants) -> pd.DataFrame:
    """Place the cohort's scans. Someone who is in the reference too is not their own neighbour."""
    scans = people.scans
    return paths.positions(
        adapted, scans, known_as(scans, people.cohort, healthy, adapted.norms.features)
    )


def rival(people: Participants, reference: Cohort, embedding: Embedding) -> pd.DataFrame:
    """Run the experiment as far as the placed scans, on the regions among the people's features."""
    regions = [name for name in shared_regions(people.cohort, reference) if name in people.features]
    fitted, healthy = fit(reference, VisitMap(paths.norms_for(reference, regions), embedding))
    return place(fitted.adapt(reference, people.cohort, people.controls), healthy, people)


@cached
def age_kept(fitted: VisitMap, healthy: pd.DataFrame) -> pd.DataFrame:
    """Correlate mean thickness with age, under each way of treating the sites."""
    regions = list(fitted.norms.features)
    raw = healthy[regions].mean(axis="columns")
    versions = {
        "As measured": raw,
        "Each site centred": raw - raw.groupby(healthy["site"]).transform("mean"),
        "Offsets removed with age held fixed": fitted.sites_.transform(healthy)[regions].mean(
            axis=1
        ),
        "Z-scores": fitted.rows_.mean(axis=1),
    }
    kept = {name: metrics.correlation(healthy["age"], values) for name, values in versions.items()}
    return metrics.estimates_table(kept, name="mean thickness")


@cached
def compare_maps(
    fitted: VisitMap, healthy: pd.DataFrame
) -> tuple[pd.DataFrame, PCAMap, dict[str, Estimate]]:
    """Set a map beside one with a third axis, and beside PCA.

    Returns the comparison, the PCA, and the share of the three-axis map's variance on each axis.
    """
    rows, age = fitted.rows_, healthy["age"]
    linear = PCAMap().fit(rows, age)
    solid = clone(fitted.embedding).set_params(n_components=3).fit(rows, age)
    maps = {"UMAP, 2 axes": fitted.map_, "UMAP, 3 axes": solid, "PCA, 2 axes": linear}
    shares = {
        name: m.embedding_.var(axis=0) / m.embedding_.var(axis=0).sum() for name, m in maps.items()
    }
    table = pd.DataFrame(
        {
            "map": name,
            "r with age": metrics.correlation(age, one.embedding_[:, 0]).value,
            "trustworthiness": fidelity.trustworthiness(rows, one.embedding_),
            "map's variance on axis 0": shares[name][0],
            "on the last axis": shares[name][-1],
        }
        for name, one in maps.items()
    )
    variance = enumerate(shares["UMAP, 3 axes"])
    return table, linear, {f"variance_axis{n}": Estimate.point(v, len(age)) for n, v in variance}


def check(cohort: Cohort) -> Participants:
    """Take every step that can refuse a cohort, with the default reference."""
    reference = load_cohort("simulated-reference")
    people = paths.choose_people(cohort, shared_regions(cohort, reference))
    rival(people, reference, PCAMap())
    return people


def suits(people: Participants) -> bool:
    """Say whether these people's features can go on a map of healthy cortex."""
    return len(thickness_features(people.features)) >= 10
