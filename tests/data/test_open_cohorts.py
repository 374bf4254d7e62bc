import subprocess
import sys

import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.cohort import COLUMNS, DIAGNOSIS
from morpho_utils.data.manifest import entries

SIZES = {
    "open-lifespan": (870, 870),
    "ixi-freesurfer": (556, 556),
    "oasis1": (413, 433),
    "oasis2": (150, 373),
    "paquid": (500, 2250),
}


@pytest.mark.parametrize("name", SIZES)
def test_size_and_form(name, open_data):
    cohort = load_cohort(name)
    assert (cohort.n_people, len(cohort.table)) == SIZES[name]
    assert list(cohort.table) == [*COLUMNS, *cohort.features]
    assert cohort.table["diagnosis"].dtype == DIAGNOSIS
    assert cohort.table[list(COLUMNS)].notna().all(axis=None)
    assert (cohort.table[cohort.features].dtypes == "float64").all()
    assert cohort.details.index.equals(pd.RangeIndex(len(cohort.table)))
    assert (cohort.name, cohort.kind) == (name, "open")
    assert sorted(cohort.hashes.values()) == sorted(file.sha256 for file in entries()[name].files)
    assert ("P50 AG05681" in cohort.credit) == ("OASIS" in set(cohort.table["site"]))
    assert not {"CDR", "dem", "agedem", "Age", "DEMENTED"} & set(cohort.features)


def test_a_person_is_the_same_in_every_cohort(open_data):
    lifespan = load_cohort("open-lifespan").table.set_index("subject")
    assert not {"IXI219", "IXI328"} & set(lifespan.index)
    for name, n_shared in (("oasis1", 313), ("ixi-freesurfer", 556)):
        other = load_cohort(name).table.query("years == 0 and diagnosis == 'CN'")
        other = other.set_index("subject")[["age", "sex", "site"]]
        assert len(other) == n_shared
        assert other.equals(lifespan.loc[other.index, list(other)])


def test_values_against_the_source_files(open_data):
    oasis = load_cohort("oasis1").table.set_index("subject")
    # The FreeSurfer file puts someone else's age (86), sex and MMSE (15) on this person's row.
    person = oasis.loc["OAS1_0003", ["age", "sex", "MMSE", "Left-Hippocampus", "eTIV"]]
    assert person.tolist() == [73, "F", 27, 2801, 1_454_000]
    assert oasis.loc["OAS1_0080", "years"].tolist() == pytest.approx([0, 20 / 365.25])
    ixi = load_cohort("ixi-freesurfer").visits.set_index("subject")
    assert ixi.loc["IXI012", ["sex", "site", "surface_holes"]].tolist() == ["M", "HH", 49 + 28]
    assert (load_cohort("paquid").table["diagnosis"] == "Dementia").sum() == 231


def test_restricted_and_misspelt_names():
    with pytest.raises(MorphoError, match="Apply for access"):
        load_cohort("adni")
    with pytest.raises(MorphoError, match="Did you mean 'oasis1'|Did you mean 'oasis2'"):
        load_cohort("oasis")
    with pytest.raises(MorphoError, match="drop-failed"):
        load_cohort("simulated", qc="strict")


def test_manifest_and_commands_import_no_scientific_library():
    code = (
        "import sys, morpho_utils.cli.data, morpho_utils.data.manifest as m; m.entries();"
        "sys.exit(bool({'pandas', 'numpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
