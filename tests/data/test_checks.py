import shlex
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from morpho_utils import load_cohort
from morpho_utils.cli.data import app
from morpho_utils.data import checks
from morpho_utils.data.simulate import simulate
from morpho_utils.errors import DataUnavailable
from morpho_utils.studies.support import supported_notebooks

VISITS = """subject,years,age,sex,diagnosis,MMSE,field_strength
A,0,70,F,CN,30,1.5
A,2,72,F,MCI,,3
B,0,80,M,CN,28,3
[bold]C,0,60,F,,45,3
D,0,,F,CN,30,3
"""


@pytest.fixture
def small(write):
    return load_cohort(write("visits.csv", VISITS))


def test_table_one_by_hand(small):
    table = checks.table_one(small).set_index("By first diagnosis")
    assert list(table) == ["CN", "Unknown", "All"]
    assert table["CN"].to_dict() == {
        "People": "2",
        "Visits": "3",
        "Women": "1 (50%)",
        "Age at first visit": "75.0 (7.1)",
        "Follow-up, years": "1.0 (1.4)",
        "Worse at last diagnosis": "1 (50%)",
        "Better at last diagnosis": "-",
        "Visits per person": "1.5 (0.7)",
        "MMSE": "29.0 (1.4)",
    }


def test_the_other_checks_by_hand(small):
    assert checks.follow_up(small).query("diagnosis == 'CN'")["people"].tolist() == [2, 1, 1]
    assert checks.timeline(small)["person"].tolist() == [2, 2, 1, 3]
    assert checks.missingness(small)[["missing", "people"]].to_numpy().tolist() == [
        [0, 2],
        [1, 1],
        [0, 1],
    ]
    assert checks.exclusions(small)[["rows", "IDs"]].to_numpy().tolist() == [[1, "D"]]
    assert checks.mixtures(small).to_numpy().tolist() == [["field strength", "3.0 (3); 1.5 (1)", 1]]
    assert checks.suspect_values(small).to_numpy().tolist() == [
        ["implausible", "[bold]C", 0, "MMSE", 45]
    ]


def test_planted_faults_are_found():
    cohort = simulate("simulated-reference", n_people=200)
    assert checks.suspect_values(cohort).empty
    table = cohort.table.copy()
    table.loc[0, "lh_precuneus_thickness"] = 6.0
    table.loc[1, "eTIV"] = 1500.0
    table.loc[2, cohort.features] = table.loc[3, cohort.features]
    found = checks.suspect_values(replace(cohort, table=table))
    assert found["problem"].tolist() == ["implausible", "outlier", *["same as another scan"] * 2]
    assert found["subject"].tolist() == table["subject"][[1, 0, 2, 3]].tolist()


def test_supported_notebooks(small):
    def supported(cohort):
        return set(supported_notebooks(cohort).query("supported == 'yes'")["notebook"])

    assert "person_report" not in supported(small)  # it lacks the default map's regions
    assert supported(simulate("simulated-reference", n_people=1)) == {"person_report"}
    assert len(supported(simulate("simulated", n_people=300))) == len(supported_notebooks(small))


def test_commands(write, tmp_path, monkeypatch):
    def run(*words):
        return CliRunner().invoke(app, list(map(str, words)), env={"COLUMNS": "200"})

    assert "[bold]C" in run("check", write("visits.csv", VISITS)).output
    assert run("simulate", "--out", tmp_path / "out", "--people", 3).exit_code == 0
    for folder in ("adni", "freesurfer", "nomis"):
        assert "person_report" in run("check", tmp_path / "out" / folder).output
    monkeypatch.setenv("MORPHO_DATA", str(tmp_path / "empty"))
    assert run("list").output.count("not fetched") == 6
    assert isinstance(run("fetch").exception, DataUnavailable)


def test_a_check_ends_with_the_plain_analyses_that_the_cohort_supports(write):
    def advice(cohort):
        output = CliRunner().invoke(app, ["check", str(cohort)], catch_exceptions=False).output
        return [shlex.split(line) for line in output.split("Where to begin")[1].splitlines()[2::2]]

    scores, groups, person = advice("simulated-null")
    assert scores[:6] == ["morpho", "run", "normative_scores", "-p", "cohort", "simulated-null"]
    assert groups[2] == "compare_groups" and person[:2] == ["morpho", "person"]
    assert advice(write("visits.csv", VISITS)) == [person]


@pytest.mark.skipif(sys.platform == "win32", reason="the quotes are for a POSIX shell")
def test_a_path_stays_text_in_a_suggested_command(tmp_path):
    path = tmp_path / 'a "b" $HOME.csv'
    simulate("simulated", n_people=100).visits.to_csv(path, index=False)
    output = CliRunner().invoke(app, ["check", str(path)], catch_exceptions=False).output
    command = output.split("Where to begin")[1].splitlines()[2]
    echoed = subprocess.run(f"echo {command}", shell=True, capture_output=True, text=True).stdout
    assert str(path) in echoed


def test_identical_scans_support_no_map():
    cohort = simulate("simulated", n_people=300)
    same = cohort.table.assign(**cohort.table[cohort.features].mean())
    verdicts = supported_notebooks(replace(cohort, table=same)).set_index("notebook")
    assert "same thicknesses" in verdicts.loc["nomis_reference_embedding", "because"]
    assert verdicts.loc["progression_map", "supported"] == "no"
