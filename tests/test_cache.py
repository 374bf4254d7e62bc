import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from morpho_utils import cache
from morpho_utils.methods.umap_map import PCAMap

CALLS = []


def total(table, *, power=1):
    CALLS.append(power)
    return float((table**power).to_numpy().sum())


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MORPHO_CACHE", str(tmp_path))
    CALLS.clear()


def test_only_the_same_content_is_remembered(monkeypatch):
    table, remembered = pd.DataFrame({"a": [1.0, 2], "b": [3.0, 4]}), cache.cached(total)
    assert remembered(table) == remembered(table[["a"]].assign(b=table["b"])) == 10
    assert len(CALLS) == 1
    assert remembered(table + 1) == 14 and remembered(table, power=2) == 30
    remembered(table.rename(columns={"a": "c"}))
    assert len(CALLS) == 4
    monkeypatch.setattr(cache, "code_digest", lambda: "edited")
    remembered(table)
    monkeypatch.setattr(cache, "versions", lambda: {"numpy": "99"})
    remembered(table)
    assert len(CALLS) == 6


def test_labels_are_told_apart_by_value_and_by_type():
    lists = [["a", "b"], ["a', 'b"], ["b", "a"], ["1"], [1], [1.5], [None]]
    arrays = [np.array(items, dtype=object) for items in lists]
    assert [cache.cached(list)(labels) for labels in arrays] == lists


def test_the_digest_follows_the_code(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "PACKAGE", tmp_path)
    digests = set()
    for text in ("x = 1", "x = 2"):
        (tmp_path / "module.py").write_text(text)
        digests.add(cache.code_digest.__wrapped__())
    assert len(digests) == 2


def test_an_estimators_parameters_and_state_are_in_the_key():
    X = np.random.default_rng(0).normal(size=(20, 4))
    assert [cache.fit(PCAMap(n_components=n), X).axes_.shape[1] for n in (2, 3, 2)] == [2, 3, 2]
    for fitted in (PCAMap().fit(X), PCAMap().fit(X[:10])):
        np.testing.assert_array_equal(cache.cached(fitted.transform)(X), fitted.transform(X))


def test_a_notebooks_own_function_is_refused(monkeypatch):
    monkeypatch.setattr(total, "__module__", "__main__")
    with pytest.raises(TypeError, match="defined in the notebook"):
        cache.cached(total)(pd.DataFrame())


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX modes and signals")
def test_racing_and_killed_runs_leave_it_sound_and_private(tmp_path):
    script = (
        "import numpy as np; from morpho_utils.cache import cached\n"
        "for n in range(30):\n"
        "    assert (cached(np.full)(500_000, n) == n).all(); print(n, flush=True)"
    )
    start = [sys.executable, "-c", script]
    with subprocess.Popen(start, stdout=subprocess.PIPE) as victim:
        victim.stdout.readline()
        victim.send_signal(signal.SIGKILL)
    racers = [subprocess.Popen(start, stdout=subprocess.DEVNULL) for _ in "ab"]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert subprocess.run(start, stdout=subprocess.DEVNULL).returncode == 0
    assert cache.folder().stat().st_mode & 0o077 == 0


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX modes")
def test_a_copied_cache_is_closed_before_use(tmp_path):
    (tmp_path / "steps").mkdir()
    (tmp_path / "steps").chmod(0o755)
    assert cache.folder().stat().st_mode & 0o077 == 0


def test_it_is_bounded_and_can_be_cleared(monkeypatch):
    def size():
        return sum(path.stat().st_size for path in cache.folder().rglob("*.pkl"))

    for n in range(5):
        cache.cached(np.full)(100_000, n)
    monkeypatch.setattr(cache, "LIMIT", "2M")
    cache.trim()
    assert 0 < size() <= 2**21
    cache.clear()
    assert size() == 0


def test_the_limit_holds_without_a_run(monkeypatch):
    monkeypatch.setattr(cache, "LIMIT", "1M")
    for minute in range(6):
        monkeypatch.setattr(cache, "time", SimpleNamespace(time=lambda now=60 * minute: now))
        cache.cached(np.full)(100_000, minute)
    assert len(list(cache.folder().rglob("output.pkl"))) == 2


def test_an_estimator_that_is_redefined_is_fitted_again():
    def define(answer):
        class Mine(PCAMap):
            def fit(self, X):
                self.answer_ = answer
                return self

        Mine.__module__, Mine.__qualname__ = "__main__", "Mine"
        return Mine()

    assert [cache.fit(define(answer), [[1]]).answer_ for answer in (1, 2)] == [1, 2]


def test_a_damaged_step_is_done_again_without_printing_its_data(caplog):
    caplog.set_level("INFO")
    cache.cached(sorted)(["SECRET"])
    (stored,) = cache.folder().rglob("output.pkl")
    stored.write_bytes(stored.read_bytes()[:5])
    assert cache.cached(sorted)(["SECRET"]) == ["SECRET"]
    assert caplog.messages == ["A remembered step was damaged, and is being done again."]
