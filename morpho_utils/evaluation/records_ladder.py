"""The ladder for van der Haar 2023: an SVM reads diagnostic transitions from a t-SNE map."""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from morpho_utils import cache
from morpho_utils.data.cohort import Cohort
from morpho_utils.evaluation import classification
from morpho_utils.evaluation.ladders import BASELINE, PARTLY, PUBLISHED, SOUND, Rung, ladder_table
from morpho_utils.evaluation.metrics import widened
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.records import RecordsTransformer, feature_blocks, transitions
from morpho_utils.methods.tsne import TSNEMap

MAX_VISITS = 3000


def some_people(cohort: Cohort, *, random_state: int = 0) -> Cohort:
    """Keep a random sample of whole people, with at most `MAX_VISITS` visits among them."""
    sizes = cohort.table["subject"].value_counts().sort_index()
    total = sizes.sample(frac=1, random_state=random_state).cumsum()
    return cohort.take(cohort.table["subject"].isin(total.index[total <= MAX_VISITS]))


def _text(labels: pd.Series) -> np.ndarray:
    return labels.fillna("").to_numpy(dtype=str)


def guess_strangers(
    visits: pd.DataFrame, y: np.ndarray, fold: np.ndarray, columns: list[str], tsne: TSNEMap | None
) -> np.ndarray:
    """Label the visits of each fold from an encoder, a map and an SVM that never saw its people.

    Visits in fold -1 are neither learnt from nor labelled, but fill their person's later gaps.
    """
    person, guess = _text(visits["subject"]), np.full_like(y, "")
    for number in range(fold.max() + 1):
        train, test = (fold >= 0) & (fold != number), fold == number
        encoder = RecordsTransformer(columns).fit(visits[np.isin(person, person[train])])
        rows = encoder.transform(visits)
        known, new = rows[train], rows[test]
        if tsne is not None:
            known, new = tsne.fit(known).embedding_, tsne.transform(new)
        guess[test] = classification.tuned_svm(known, y[train], groups=person[train]).predict(new)
    return guess


def records_ladder(cohort: Cohort, *, random_state: int = 0) -> pd.DataFrame:
    """Climb from the paper's 80/20 split of visits, on `some_people` of the cohort.

    The first step is accuracy, whose chance level is the share of the commonest transition. The
    others are balanced accuracy, over the transitions that ten people make. From the third step
    on, everyone is tested, in three folds.
    """
    visits = some_people(cohort, random_state=random_state).visits
    blocks, person = feature_blocks(visits, cohort.features), _text(visits["subject"])
    columns = [name for block in blocks.values() for name in block]
    sound = classification.without_rare(transitions(visits), visits["subject"])
    scored, target = np.flatnonzero(sound["left_out"].isna()), _text(sound["transition"])
    fold = np.full(len(visits), -1)
    folds = person_folds(target[scored], person[scored], n_splits=3, random_state=random_state)
    for number, (_, test) in enumerate(folds):
        fold[scored[test]] = number

    filled = transitions(visits, fill=True)
    mapped, y = np.flatnonzero(filled["left_out"].isna()), _text(filled["transition"])
    X = RecordsTransformer(columns, as_published=True).fit_transform(visits)
    xy, svm = np.zeros((len(visits), 2)), cache.cached(classification.tuned_svm)
    xy[mapped] = cache.fit(TSNEMap(random_state=random_state), X[mapped]).embedding_
    learn, held = train_test_split(mapped, test_size=0.2, random_state=random_state)
    guess = np.full_like(y, "")
    guess[held] = svm(xy[learn], y[learn]).predict(xy[held])
    accuracy = classification.accuracy(y[held], guess[held], groups=person[held])
    commonest = pd.Series(y[held]).value_counts(normalize=True).max()
    rungs: list[Rung] = [("Accuracy, with visits held out", PUBLISHED, accuracy, commonest)]

    def climb(step: str, protocol: str, answers: np.ndarray, rows: np.ndarray = scored) -> None:
        score = classification.balanced_accuracy(target[rows], answers[rows], groups=person[rows])
        score = widened(score) if rows is scored else score
        rungs.append((step, protocol, score, 1 / len(set(target[rows]))))

    climb("Weigh transitions equally", PARTLY, guess, np.intersect1d(held, scored))
    for number in range(fold.max() + 1):
        learn, held = (fold >= 0) & (fold != number), fold == number
        guess[held] = svm(xy[learn], target[learn], groups=person[learn]).predict(xy[held])
    climb("Hold people out", PARTLY, guess)

    def strangers(names: list[str], *, on_map: bool = True) -> np.ndarray:
        tsne = TSNEMap(random_state=random_state) if on_map else None
        return cache.cached(guess_strangers)(visits, target, fold, names, tsne)

    climb("Fill from the past; map in the fold", SOUND, strangers(columns))
    others = [name for name in columns if name not in blocks.get("diagnostic tests", [])]
    if others != columns and len(set(others) & set(cohort.features)) >= 2:
        climb("Drop the diagnostic tests", SOUND, strangers(others))
    climb("All features, no map", BASELINE, strangers(columns, on_map=False))
    climb("First diagnosis unchanged", BASELINE, _text(sound["unchanged"]))
    return ladder_table(rungs)
