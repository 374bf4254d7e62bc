"""Lamontagne-Caron 2023's second experiment: a map made from 40% of the cohort itself."""

from collections.abc import Iterable

import pandas as pd
from sklearn.base import clone

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.load import load_cohort
from morpho_utils.data.selection import first_visits, map_features
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics, movement, slopes
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.neighbors import find_neighbors
from morpho_utils.methods.umap_map import Embedding, PCAMap, UMAPMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.studies import paths, reference_map
from morpho_utils.studies.paths import Counted, Participants

N_NEIGHBORS = 16  # the paper's choice
UPWARD = ("entorhinal",)  # this rises along the paper's axis 1


def fit(
    people: Participants, steps: VisitMap, *, one_scan_each: bool = False
) -> tuple[VisitMap, pd.DataFrame]:
    """Fit a map on the space set. Returns it, and everyone's scans placed on it."""
    scans = people.scans
    space = scans[scans["role"] == "space"]
    space = first_visits(space) if one_scan_each else space
    fitted = paths.oriented(paths.fit_map(steps, space, controls=people.controls), UPWARD)
    return fitted, paths.positions(fitted, scans, scans["subject"].to_numpy())


def _placed(people: Participants, embedding: Embedding) -> pd.DataFrame:
    return fit(people, VisitMap(paths.norms_for(people.cohort, people.features), embedding))[1]


def as_published(people: Participants, *, random_state: int = 0) -> Estimate:
    """Run the whole experiment with the paper's settings, and give its test AUC."""
    scans = _placed(people, UMAPMap(n_neighbors=N_NEIGHBORS, random_state=random_state))
    return paths.choose_and_test(
        scans, people.lengths, n_repeats=10, random_state=random_state
    ).test_auc


@cached
def own_neighbour_share(fitted: VisitMap, space: pd.DataFrame) -> Estimate:
    """Estimate the share of the fitted scans whose nearest neighbour is the same person's."""
    who = space["subject"].to_numpy()
    nearest = find_neighbors(fitted.rows_, n_neighbors=2).indices[:, 1]
    return metrics.mean(who[nearest] == who, groups=who)


def most_followed(views: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack some views of the same scans as `fit`, naming the six most scanned people by letter."""
    stacked = pd.concat(view.assign(fit=name) for name, view in views.items())
    followed = stacked["subject"].value_counts(sort=False).nlargest(6).index
    names = {
        subject: f"Person {letter}" for subject, letter in zip(followed, "ABCDEF", strict=False)
    }
    return stacked.assign(person=stacked["subject"].map(names))


def eight_people(maps: dict[str, pd.DataFrame], *, random_state: int = 0) -> pd.DataFrame:
    """Stack the validation set's places on each `map`, giving four of each outcome a letter.

    They are drawn at random, from those with three visits or more while there are any.
    """
    stacked = pd.concat(s[s["role"] == "validation"].assign(map=name) for name, s in maps.items())
    each = stacked.groupby("subject").agg(outcome=("outcome", "first"), rows=("x", "size"))
    each = each.assign(short=each["rows"] < 3 * len(maps)).sample(frac=1, random_state=random_state)
    chosen = each.sort_values(["outcome", "short"], kind="stable").groupby("outcome").head(4).index
    return stacked.assign(
        person=stacked["subject"].map(dict(zip(chosen, "ABCDEFGH", strict=False)))
    )


def regression_to_the_mean(counted: Counted) -> pd.DataFrame:
    """Give the mean move by starting cluster: as observed, and had nobody changed at all."""
    scans, noise = counted.scans, movement.scan_noise(counted.scans)[0]
    if noise is None:
        raise MorphoError(
            "Measuring noise needs five quick repeats, or five people with three visits."
        )
    still = movement.standing_still(scans[["subject", "x", "y"]], noise)
    still["cluster"] = counted.clusters.predict(still[["x", "y"]].to_numpy())
    worlds = {"Observed": scans, "Nobody changes": still}
    drift = pd.concat(movement.mean_moves(s.assign(data=k), by="data") for k, s in worlds.items())
    drift["people"] = drift["cluster"].map(first_visits(scans)["cluster"].value_counts())
    return drift.dropna(subset="people").astype({"people": int})


def compare_slopes(people: Participants, counted: Counted) -> tuple[pd.DataFrame, Estimate]:
    """Compare converters' yearly move along axis 0 with stable people's, in a mixed model."""
    if not people.chosen.longitudinal:
        raise MorphoError("It needs people who were measured again.")
    scans = counted.scans.drop(columns="cluster")
    return cached(slopes.slope_model)(scans, "converter", covariates=people.cohort.covariates)


def choose_reference(people: Participants, reference: str) -> Cohort | None:
    """Load the reference of the rival map, or give None where PCA must be the rival."""
    return load_cohort(reference) if reference != "none" and reference_map.suits(people) else None


def rival(people: Participants, reference: Cohort | None, umap: UMAPMap) -> pd.DataFrame:
    """Place the scans on the first experiment's map, or without a reference on their own PCA."""
    if reference is None:
        return _placed(people, PCAMap())
    first = UMAPMap(optimizer=umap.optimizer, random_state=umap.random_state)
    return reference_map.rival(people, reference, first)


@cached
def rerun(
    people: Participants, reference: Cohort | None, umap: UMAPMap, seeds: Iterable[int]
) -> pd.DataFrame:
    """Repeat the published protocol for both maps, with a new split and a new own map each time."""
    found = []
    for seed in seeds:
        dealt, seeded = people.dealt_again(seed), clone(umap).set_params(random_state=seed)
        maps = {"Own map": _placed(dealt, seeded), "Rival": rival(dealt, reference, umap)}
        for name, scans in maps.items():
            auc = paths.choose_and_test(
                scans, people.lengths, n_repeats=2, random_state=seed
            ).test_auc
            found.append((seed, name, auc.value, auc.people))
    return pd.DataFrame(found, columns=["seed", "map", "auc", "people"])


def check(cohort: Cohort) -> Participants:
    """Take every step that can refuse a cohort, with the default reference."""
    people = paths.choose_people(cohort, map_features(cohort))
    fit(people, VisitMap(paths.norms_for(cohort, people.features), PCAMap()), one_scan_each=True)
    if reference := choose_reference(people, "simulated-reference"):
        reference_map.rival(people, reference, PCAMap())
    return people
