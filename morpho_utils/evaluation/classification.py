"""Score a map by how well an SVM reads the diagnostic transition from it."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.metrics import precision_recall_fscore_support

from morpho_utils.data.weights import within_fair_share
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.kernel_svm import KernelSVM
from morpho_utils.methods.tiled_svm import TiledSVM

SHARPNESS = (1, 10, 100, 1000)
MIN_PEOPLE = 10
TILED_ROWS = 15_000  # the paper has fewer. Beyond, one narrow kernel takes minutes


def without_rare(labels: pd.DataFrame, people: pd.Series) -> pd.DataFrame:
    """Add to `transitions`' reasons for leaving a visit out: under ten people share its label.

    Such a class cannot be both learnt and tested, yet would weigh as much as any other.
    Someone with far more visits than others also keeps only a fair share of them.
    """
    usable = labels["left_out"].isna()
    support = people[usable].groupby(labels["transition"]).nunique()
    if (support >= MIN_PEOPLE).sum() < 2:
        found = ", ".join(support.index[support >= MIN_PEOPLE]) or "none"
        raise MorphoError(
            f"This analysis needs two transitions (such as CN → CN and CN → MCI) with {MIN_PEOPLE} "
            f"people each; this cohort has {found}. Use a cohort with a diagnosis at the first "
            "visit and at later ones."
        )
    rare = usable & (labels["transition"].map(support) < MIN_PEOPLE)
    reason = f"transition seen in under {MIN_PEOPLE} people"
    left_out = labels["left_out"].mask(rare, reason)
    kept = left_out.index[left_out.isna()]
    left_out[kept[~within_fair_share(people[kept])]] = "far more visits than other people"
    return labels.assign(left_out=left_out)


def svm_note(n_rows: int) -> str:
    """Give a sentence for a run's methods, if `tuned_svm` would cut so many rows into tiles."""
    if n_rows <= TILED_ROWS:
        return ""
    return f" Beyond {TILED_ROWS:,} rows, SVMs with narrow kernels were fitted in k-means tiles."


def tuned_svm(
    X: np.ndarray, y: ArrayLike, *, groups: ArrayLike | None = None
) -> KernelSVM | TiledSVM:
    """Fit an RBF SVM, choosing how narrow its kernel is on a fifth of the given rows.

    Without `groups`, that fifth is drawn by row and the goal is accuracy. With them it is drawn by
    person, classes are weighted equally, and the goal is balanced accuracy.
    """
    y, balanced = np.asarray(y, dtype=str), groups is not None
    train, check = next(person_folds(y, groups, n_splits=5))
    best, chosen = -1.0, KernelSVM()
    for sharpness in SHARPNESS:
        kind = TiledSVM if len(y) > TILED_ROWS and sharpness > 1 else KernelSVM
        machine = kind(sharpness=sharpness, balanced=balanced).fit(X[train], y[train])
        right = pd.Series(machine.predict(X[check]) == y[check])
        score = right.groupby(y[check]).mean().mean() if balanced else right.mean()
        if score > best:
            best, chosen = score, machine
        elif score < best - 0.01:  # a plateau is no reason to stop
            break
    return clone(chosen).fit(X, y)


def accuracy(y: ArrayLike, predicted: ArrayLike, *, groups: ArrayLike) -> metrics.Estimate:
    """Estimate the share of visits that are labelled correctly."""
    return metrics.mean(np.asarray(y) == np.asarray(predicted), groups=groups)


def balanced_accuracy(y: ArrayLike, predicted: ArrayLike, *, groups: ArrayLike) -> metrics.Estimate:
    """Estimate the mean of the classes' recalls. Guessing scores one over their number.

    Examples
    --------
    >>> balanced_accuracy(list("aaab"), list("aaaa"), groups=range(4)).value
    0.5
    """
    members = pd.get_dummies(np.asarray(y)).to_numpy(float)
    hits = members * (np.asarray(y) == np.asarray(predicted))[:, None]
    return metrics.bootstrap(lambda w: np.nanmean((w @ hits) / (w @ members), axis=1), groups)


def paper_scores(y: ArrayLike, predicted: ArrayLike) -> dict[str, float]:
    """Compute the paper's four scores, with classes weighted by size: recall is then accuracy."""
    precision, recall, f1, _ = precision_recall_fscore_support(
        y, predicted, average="weighted", zero_division=0
    )
    return {"accuracy": recall, "precision": precision, "recall": recall, "F1": f1}


def recall_by_class(y: ArrayLike, predicted: ArrayLike, *, groups: ArrayLike) -> pd.DataFrame:
    """Estimate each class's recall, as rows of `transition`, `value`, `low`, `high`, `people`."""
    y, predicted, groups = np.asarray(y), np.asarray(predicted), np.asarray(groups)
    recalls = {
        label: metrics.mean(predicted[y == label] == label, groups=groups[y == label])
        for label in np.unique(y)
    }
    return metrics.estimates_table(recalls, name="transition")


def confusion(y: ArrayLike, predicted: ArrayLike, *, groups: ArrayLike) -> pd.DataFrame:
    """Cross `actual` with `predicted`: `visits`, `people`, and the `share` of the actual class."""
    rows = pd.DataFrame({"actual": y, "predicted": predicted, "person": groups})
    cells = rows.groupby(["actual", "predicted"])["person"].agg(visits="size", people="nunique")
    classes = np.union1d(rows["actual"], rows["predicted"])
    every = pd.MultiIndex.from_product([classes, classes], names=cells.index.names)
    cells = cells.reindex(every, fill_value=0)
    totals = cells.groupby("actual")["visits"].transform("sum")
    return cells.assign(share=cells["visits"] / totals).reset_index()


def shuffle_between_people(y: ArrayLike, groups: ArrayLike, *, random_state: int = 0) -> np.ndarray:
    """Give each person a random person's sequence of labels, stretched to their own visits.

    The labels still persist within a person, but no longer have anything to do with the features.
    """
    person = pd.factorize(np.asarray(groups))[0]
    sizes, order = np.bincount(person), np.argsort(person, kind="stable")
    donor = np.random.default_rng(random_state).permutation(len(sizes))[person]
    progress = (pd.Series(person).groupby(person).cumcount().to_numpy() + 0.5) / sizes[person]
    starts = np.cumsum(sizes) - sizes
    return np.asarray(y)[order[starts[donor] + (progress * sizes[donor]).astype(int)]]
