"""A result must not depend on what the cache held, or on the number of threads."""

import pytest

from morpho_utils.publish.execute import run_notebook
from morpho_utils.publish.parameters import parameters_of

CHANGES = {
    "nomis_reference_embedding": {"n_clusters": 3},
    "adni_space_embedding": {"n_clusters": 3},
    "lle_template": {"n_neighbors": 12},
    "ehr_manifold_comparison": {"n_clusters": 2, "carry_years": 1},
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_rerun_equals_a_first_run_on_one_thread(name, planted, tmp_path, monkeypatch):
    settings = {key: value for key, value in planted[0].items() if key in parameters_of(name)}

    def files(folder, **changes):
        summary = run_notebook(name, settings | changes, tmp_path / folder, progress=len)
        tables = {p.name: p.read_text("utf-8") for p in (tmp_path / folder).glob("tables/*.csv")}
        return tables | {"results": summary["results"]}

    before, rerun = files("before"), files("rerun", **CHANGES[name])
    monkeypatch.setenv("MORPHO_CACHE", str(tmp_path / "empty"))
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        monkeypatch.setenv(variable, "1")
    assert files("first", **CHANGES[name]) == rerun != before
