"""Cross-validation of clusters and atlas (Lamontagne-Caron 2023, "Statistical analysis")."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd
import sklearn

from morpho_utils.evaluation.metrics import roc_points
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.atlas import PathAtlas, last_scans, to_paths
from morpho_utils.methods.clusters import SameSizeKMeans

FALSE_POSITIVE_RATES = np.linspace(0, 1, 41)
CLUSTER_COUNTS = (3, 4, 5, 6)  # the paper tried 7 and 8, and left them out of its choice


class _People:
    """The scans of a table with `subject`, `x`, `y` and `converter`, as arrays."""

    def __init__(self, scans: pd.DataFrame, lengths: Sequence[int]) -> None:
        self.person = pd.factorize(scans["subject"])[0]
        self.xy = scans[["x", "y"]].to_numpy(dtype=float)
        self.rows = last_scans(self.person, max(lengths))
        self.y = scans["converter"].to_numpy(dtype=bool)[self.rows[:, -1]]

    def risks(
        self,
        train: np.ndarray,
        held: np.ndarray,
        n_clusters: int,
        lengths: Sequence[int],
        seed: int,
    ) -> Iterator[np.ndarray]:
        """Learn clusters and an atlas per length from some people, and score others."""
        learning = np.isin(self.person, train)
        with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
            clusters = SameSizeKMeans(n_clusters=n_clusters, random_state=seed)
            clusters.fit(self.xy[learning])
            labels = clusters.predict(self.xy)
        labels[learning] = clusters.labels_
        paths = to_paths(self.rows, labels)
        for length in lengths:
            atlas = PathAtlas(n_clusters=n_clusters, length=length)
            yield atlas.fit(paths[train], self.y[train]).risk(paths[held])

    def grid(
        self, among: np.ndarray, lengths: Sequence[int], n_repeats: int, n_splits: int, seed: int
    ) -> Iterator[tuple[int, int, np.ndarray, np.ndarray]]:
        """Yield the setting, outcomes and risks of every held-out fold of these people."""
        for repeat in range(n_repeats):
            folds = person_folds(self.y[among], n_splits=n_splits, random_state=seed + repeat)
            for (train, held), n_clusters in product(folds, CLUSTER_COUNTS):
                if n_clusters <= len(train):
                    risks = self.risks(
                        among[train], among[held], n_clusters, lengths, seed + repeat
                    )
                    for length, risk in zip(lengths, risks, strict=True):
                        yield n_clusters, length, self.y[among[held]], risk


def _fold_auc(y: np.ndarray, risk: np.ndarray) -> float:
    controls = np.sort(risk[~y])
    wins = np.searchsorted(controls, risk[y], "left") + np.searchsorted(controls, risk[y], "right")
    return float(wins.mean() / (2 * len(controls)))


def _summarise(aucs: list[tuple[int, int, float]]) -> pd.DataFrame:
    table = pd.DataFrame(aucs, columns=["n_clusters", "length", "auc"])
    return table.groupby(["n_clusters", "length"])["auc"].agg(auc="mean", sd="std").reset_index()


def cross_validate(
    scans: pd.DataFrame, *, lengths: Sequence[int], n_repeats: int = 10, random_state: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run repeated ten-fold cross-validation over 3 to 6 clusters and each path length.

    Parameters
    ----------
    scans : DataFrame
        Sorted by person and time, with `subject`, `x`, `y` and `converter`.

    Returns
    -------
    aucs : DataFrame
        For each `n_clusters` and `length`, the mean `auc` over folds and its `sd`.
    curves : DataFrame
        The mean ROC curve of each, as `false_positive_rate` and `sensitivity`.
    """
    people, aucs = _People(scans, lengths), []
    curves: dict[tuple[int, int], list[np.ndarray]] = {}
    everyone = np.arange(len(people.y))
    for n_clusters, length, y, risk in people.grid(everyone, lengths, n_repeats, 10, random_state):
        aucs.append((n_clusters, length, _fold_auc(y, risk)))
        curves.setdefault((n_clusters, length), []).append(
            roc_points(y, risk, FALSE_POSITIVE_RATES)
        )
    points = [
        (*setting, rate, sensitivity)
        for setting, folds in curves.items()
        for rate, sensitivity in zip(FALSE_POSITIVE_RATES, np.mean(folds, axis=0), strict=True)
    ]
    columns = ["n_clusters", "length", "false_positive_rate", "sensitivity"]
    return _summarise(aucs), pd.DataFrame(points, columns=columns)


def best_setting(aucs: pd.DataFrame) -> tuple[int, int]:
    """The selection rule: highest mean AUC, then fewest clusters, then the shortest path."""
    best = aucs.sort_values(["auc", "n_clusters", "length"], ascending=[False, True, True]).iloc[0]
    return int(best["n_clusters"]), int(best["length"])


def held_out_risk(
    train: pd.DataFrame, test: pd.DataFrame, *, n_clusters: int, length: int, random_state: int = 0
) -> np.ndarray:
    """Learn clusters and atlas from the scans in `train`; give each person in `test` a risk."""
    people = _People(pd.concat([train, test]), [length])
    learn, held = np.split(np.arange(len(people.y)), [train["subject"].nunique()])
    return next(people.risks(learn, held, n_clusters, [length], random_state))


def nested_risk(
    scans: pd.DataFrame, *, lengths: Sequence[int], n_repeats: int = 2, random_state: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Give everyone a risk from an atlas chosen and learnt without them, and their fold.

    Five inner folds apply `best_setting` within each of five outer folds. Both results are
    (n_repeats, n_people).
    """
    people = _People(scans, lengths)
    risks, folds = np.empty((2, n_repeats, len(people.y)))
    for repeat in range(n_repeats):
        seed = random_state + repeat
        for fold, (train, held) in enumerate(person_folds(people.y, n_splits=5, random_state=seed)):
            folds[repeat, held] = fold
            inner = people.grid(train, lengths, 1, 5, seed)
            n_clusters, length = best_setting(
                _summarise([(c, n, _fold_auc(y, risk)) for c, n, y, risk in inner])
            )
            risks[repeat, held] = next(people.risks(train, held, n_clusters, [length], seed))
    return risks, folds
