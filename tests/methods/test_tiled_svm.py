import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from morpho_utils.methods.tiled_svm import TiledSVM


@parametrize_with_checks([TiledSVM()])
def test_estimator_checks(estimator, check):
    check(estimator)


def blobs(sizes):
    return make_blobs(sizes, cluster_std=3, center_box=(-5, 5), random_state=0)


@pytest.mark.parametrize("balanced", [False, True])
def test_one_tile_is_one_machine_and_many_score_as_well(balanced):
    X, y = blobs([4000, 1600, 400])
    known, new, y_known, y_new = X[::2], X[1::2], y[::2], y[1::2]
    exact = SVC(gamma=100 / (2 * known.var()), class_weight="balanced" if balanced else None)
    expected = exact.fit(known, y_known).predict(new)
    one, many = (
        TiledSVM(sharpness=100, balanced=balanced, tile_rows=size).fit(known, y_known).predict(new)
        for size in (3000, 500)
    )
    score = balanced_accuracy_score if balanced else accuracy_score
    assert np.mean(one == expected) > 0.998
    assert score(y_new, many) == pytest.approx(score(y_new, expected), abs=0.02)


def test_identical_rows_are_one_row_with_their_weight():
    X, y = (
        np.repeat([[0.0], [0.0], [9.0]], [900, 100, 2000], axis=0),
        np.repeat(list("abb"), [900, 100, 2000]),
    )
    fitted = TiledSVM(tile_rows=100).fit(X, y)
    assert fitted.predict([[0], [9]]).tolist() == ["a", "b"]
    assert [machine.shape_fit_ for machine in fitted.machines_] == [(3, 1)]


def test_a_row_is_labelled_alike_alone_and_in_a_batch():
    X, y = blobs([400, 400])
    fitted = TiledSVM(sharpness=10, tile_rows=100).fit(X, y)
    assert [fitted.predict(row[None])[0] for row in X[:50]] == fitted.predict(X)[:50].tolist()
