"""`morpho data check` says yes when a run would succeed, and otherwise gives the run's reason."""

import pytest

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.simulate import simulate
from morpho_utils.publish.execute import run_notebook
from morpho_utils.studies.support import CHECKS


def written(name, folder):
    visits = simulate(name, n_people=150).visits.drop_duplicates("subject")
    visits.to_csv(folder / "once.csv", index=False)
    return str(folder / "once.csv")


@pytest.mark.parametrize("notebook", ["progression_map", "does_it_predict"])
def test_a_yes_for_one_visit_each_is_kept(notebook, tmp_path):
    path = written("simulated", tmp_path)
    assert CHECKS[notebook](load_cohort(path))
    assert run_notebook(notebook, {"cohort": path}, tmp_path / "out", progress=len)["results"]


@pytest.mark.parametrize(
    ("notebook", "name"),
    [
        ("ehr_manifold_comparison", "simulated"),
        ("lle_template", "simulated-reference"),
        ("progression_map", "simulated-reference"),
    ],
)
def test_a_no_gives_the_reason_that_the_run_would(notebook, name, tmp_path):
    path = written(name, tmp_path)
    with pytest.raises(MorphoError) as foreseen:
        CHECKS[notebook](load_cohort(path))
    with pytest.raises(MorphoError) as met:
        run_notebook(notebook, {"cohort": path}, tmp_path / "out", progress=len)
    assert str(foreseen.value) in str(met.value)
