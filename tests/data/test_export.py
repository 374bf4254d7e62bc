"""Write the simulator's cohort in each format, and read it back."""

import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.cohort import COLUMNS
from morpho_utils.data.names import standard_name
from morpho_utils.data.simulate import simulate
from morpho_utils.data.simulate.export import export


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    cohort, out = simulate("simulated", n_people=40), tmp_path_factory.mktemp("export")
    export(cohort, out)
    return cohort, out


def compare(cohort, read, columns):
    """ADNI keeps one scan per visit, so people who were rescanned are set aside."""
    original = cohort.visits.rename(columns=standard_name)
    scanned = original["subject"][original["eTIV"].notna()]
    people = set(scanned) - set(original["subject"][cohort.truth["rescan"]])
    assert len(people) > 30
    left, right = (
        visits[visits["subject"].isin(people)][columns].reset_index(drop=True)
        for visits in (original, read.visits)
    )
    assert_frame_equal(left, right)


def test_adni(written):
    cohort, out = written
    read = load_cohort(out / "adni", qc="keep-all")
    measured = cohort.table[cohort.features].dropna(axis="columns", how="all")
    assert set(read.features) == set(map(standard_name, measured))
    details = ["date", "phase", "field_strength", "qc", "baseline_group", "race"]
    compare(cohort, read, [*COLUMNS, *read.features, *details])


def test_adni_without_adnimerge(written, tmp_path):
    cohort, out = written
    shutil.copytree(out / "adni", tmp_path / "adni", ignore=shutil.ignore_patterns("ADNIMERGE*"))
    read = load_cohort(tmp_path / "adni").visits.dropna(subset="diagnosis")
    original = cohort.visits.dropna(subset="diagnosis")
    for name in ("subject", "date", "diagnosis", "sex"):
        assert read[name].tolist() == original[name].tolist()
    assert read["age"].to_numpy() == pytest.approx(original["age"].to_numpy(), abs=17 / 365)


def test_freesurfer(written):
    cohort, out = written
    read = load_cohort(out / "freesurfer", qc="keep-all")
    assert len(read.features) > 3 * 68
    compare(cohort, read, [*COLUMNS, *read.features, "surface_holes"])


def test_nomis(written):
    cohort, out = written
    raw = load_cohort(out / "nomis/raw_scores", qc="keep-all")
    compare(cohort, raw, [*COLUMNS, *raw.features, "surface_holes"])
    scores = load_cohort(out / "nomis", qc="keep-all")
    assert scores.normalised and not raw.normalised and len(scores.features) == 62
    pairs = [read.table["lh_entorhinal_thickness"].dropna() for read in (raw, scores)]
    assert np.corrcoef(pairs)[0, 1] > 0.95


def test_nothing_is_overwritten(written):
    with pytest.raises(MorphoError, match="already exists"):
        export(*written)
