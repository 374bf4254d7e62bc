import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import classification
from morpho_utils.methods.kernel_svm import KernelSVM
from morpho_utils.methods.tiled_svm import TiledSVM


@given(st.integers(0, 1000))
def test_scores_equal_scikit_learns(seed):
    y, predicted = np.random.default_rng(seed).choice(list("abc"), (2, 90), p=[0.5, 0.3, 0.2])
    people = np.arange(90) // 3
    estimate = classification.balanced_accuracy(y, predicted, groups=people)
    assert estimate.value == pytest.approx(balanced_accuracy_score(y, predicted))
    assert estimate.low < estimate.value < estimate.high and estimate.people == 30
    recalls = classification.recall_by_class(y, predicted, groups=people)
    assert recalls["value"].mean() == pytest.approx(estimate.value)
    diagonal = classification.confusion(y, predicted, groups=people).query("actual == predicted")
    assert diagonal["share"].sum() == pytest.approx(3 * estimate.value)
    assert classification.paper_scores(y, predicted)["accuracy"] == pytest.approx(
        np.mean(y == predicted)
    )


def test_rare_transitions_are_counted_in_people():
    labels = pd.DataFrame({"transition": np.repeat(list("abc"), 10), "left_out": None})
    people = pd.Series(np.minimum(np.arange(30), 25))
    assert classification.without_rare(labels, people)["left_out"].notna().sum() == 10
    with pytest.raises(MorphoError, match="this cohort has a\\."):
        classification.without_rare(labels[:15], people[:15])


def test_shuffling_hands_each_person_one_donors_course():
    people = np.repeat(np.arange(40), np.tile([2, 5], 20))
    labels = 100 * people + np.concatenate([np.arange(n) for n in np.bincount(people)])
    shuffled = classification.shuffle_between_people(labels, people)
    courses = [shuffled[people == person] for person in range(40)]
    assert all(len(set(c // 100)) == 1 and (np.diff(c) >= 0).all() for c in courses)
    assert sorted(c[0] // 100 for c in courses) == list(range(40))
    assert np.mean(shuffled // 100 == people) < 0.2


def test_meaningless_labels_are_learnt_only_when_visits_are_split():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(150), 6)
    X = rng.normal(size=(150, 2))[people] + rng.normal(0, 0.005, (900, 2))
    y = rng.choice(["a", "b"], 150)[people]
    held = np.arange(900) % 6 == 0
    assert classification.tuned_svm(X[~held], y[~held]).score(X[held], y[held]) > 0.9
    held = people >= 75
    machine = classification.tuned_svm(X[~held], y[~held], groups=people[~held])
    assert abs(machine.score(X[held], y[held]) - 0.5) < 0.15


def test_many_rows_get_tiles_and_a_note(monkeypatch):
    X = np.random.default_rng(0).uniform(0, 8, (3000, 2))
    squares = np.floor(X).sum(axis=1) % 2  # a chessboard, which no wide kernel can learn
    assert isinstance(classification.tuned_svm(X, squares), KernelSVM)
    assert not classification.svm_note(len(X))
    monkeypatch.setattr(classification, "TILED_ROWS", 2000)
    machine = classification.tuned_svm(X, squares)
    assert isinstance(machine, TiledSVM) and "tiles" in classification.svm_note(len(X))
    centres = np.floor(X) + 0.5
    assert (machine.predict(centres) == squares.astype(str)).all()
