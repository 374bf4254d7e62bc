"""Files shaped like those that have tripped people up. Every value in `cases/` is invented."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.brain_features import brain_features
from morpho_utils.data.readers.draft import write_draft
from morpho_utils.data.regions import thickness_features

CASES = Path(__file__).parent / "cases"
NONE = float("nan")
COLUMNS = {
    "redcap-flags": {"age": [71, 72, 78, 79]},
    "redcap-repeating": {"MMSE": [29, 26, 25], "subject": ["1", "1", "2"]},
    "wide": {
        "MMSE": [27, 24, 19, 30, 29, 29, 26, 26],
        "years": [0, 1, 2, 0, 1, 2, 0, 1],
        "diagnosis": ["MCI", "MCI", "Dementia", "CN", "CN", "CN", "MCI", "MCI"],
    },
    "days-column": {"years": [0, 0.25, 2.75, 0, 1.92]},
    "birth-date": {"age": [72, 73.5]},
    "missing-codes/declared.yaml": {"age": [80, 71, 88, 76], "MMSE": [NONE, 29, NONE, 25]},
    "missing-codes/spss_decimals.yaml": {"GDS": [2, NONE, 4]},
    "stata": {"MMSE": [29, 25, 18]},
    "old-excel": {"subject": ["7", "7"], "years": [0, 1], "MMSE": [29, NONE]},
    "encodings/cp1252.csv": {"site": ["Liège", "Köln"]},
    "encodings/utf16.txt": {"site": ["Liège", "Köln"]},
    "r-tables/write_table.tsv": {"Left-Hippocampus": [3900, 3300]},
    "r-tables/write_csv.csv": {"3rd-Ventricle": [1200, 1900]},
    "synthseg": {"eTIV": [1500100.5, 1620400.1], "Left-Inf-Lat-Vent": [610.4, 980.2]},
    "age-89": {"age": [74, 89, 81]},
    "bids-sessions": {"years": [0, 2.01, 0, 2.01]},
    "bids-other-sex": {"sex": ["F", NONE]},
    "bids-shifted-dates": {"years": [0, 2, 0, 2]},
    "bids-derivatives": {"subject": ["sub-01", "sub-02"]},
    "bids-app-euler": {"surface_holes": [22, 202, 22, 202]},
    "recon-all-clinical": {"eTIV": [1500000.5] * 2},
    "fastsurfer-longitudinal": {"stream": ["longitudinal"] * 4},
    "stats2table-append": {"subject": ["sub-01", "sub-02", "sub-03"]},
    "adni-no-diagnosis": {"diagnosis": ["CN", "MCI"]},
    "adni-pacc": {"diagnosis": ["CN", "MCI"]},
    "adni-two-assays": {"ABETA": [NONE, 1400, NONE]},
    "adni-withdrawn": {"subject": ["9901", "9901"]},
}


@pytest.mark.parametrize("case", COLUMNS)
def test_values(case):
    visits = load_cohort(CASES / case).visits
    for name, expected in COLUMNS[case].items():
        assert visits[name].tolist() == pytest.approx(expected, abs=0.01, nan_ok=True)


@pytest.mark.parametrize(
    ("case", "features"),
    [
        ("outcome-columns/with.csv", ["MMSE", "BVRT", "IST"]),
        ("outcome-columns/paquid_shape.csv", ["MMSE", "IST"]),
        ("redcap-flags", ["MMSE", "gds"]),
        ("wide", ["MMSE"]),
    ],
)
def test_features(case, features):
    assert load_cohort(CASES / case).features == features


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("placeholder-date", "epoch.csv, row 4"),
        ("id-padding", "sub-8, sub-08"),
        ("stray-cells/straycol.xlsx", "cell XFD20000"),
        ("centimetres", "centimetres"),
        ("enigma", "column 'Dx'.*--write"),
    ],
)
def test_refusals(case, message):
    with pytest.raises(MorphoError, match=message):
        load_cohort(CASES / case)


def test_a_stray_space_is_ignored():
    assert len(load_cohort(CASES / "stray-cells/strayrow.xlsx").table) == 34


def test_destrieux_regions_are_brain_measurements():
    cohort = load_cohort(CASES / "stats2table-destrieux")
    assert (cohort.atlas, len(brain_features(cohort.features))) == ("Destrieux", 4)


def test_a_second_sheet_is_named_and_can_be_read(write):
    book = CASES / "two-sheets/other_header.xlsx"
    assert "[Clinical]: not used" in load_cohort(book).notes[0]
    table = f"{{file: '{book}', sheet: Clinical, columns: {{subject: Study No}}}}"
    cohort = load_cohort(write("my.yaml", f"path: '{book}'\ntables: [{table}]"))
    assert cohort.table[cohort.features].to_numpy().tolist() == [[3900, 29], [3300, 25]]


def test_enigma_from_a_corrected_draft(tmp_path):
    write_draft(CASES / "enigma", draft := tmp_path / "study.yaml")
    with pytest.raises(MorphoError, match="Fill it in"):
        load_cohort(draft)
    text = draft.read_text("utf-8")
    for meaning in ("Control", "Patient", "M", "F"):
        text = text.replace("'?'", meaning, 1)
    draft.write_text(text + "stages: [Control, Patient]")
    cohort = load_cohort(draft)
    assert (cohort.n_people, len(thickness_features(cohort.features))) == (40, 68)
    assert cohort.features[68:] == ["Left-Hippocampus", "Right-Hippocampus", "eTIV"]
    assert cohort.table.loc[0, ["sex", "diagnosis"]].tolist() == ["M", "Control"]
    assert cohort.table["lh_entorhinal_thickness"].isna()[0]
    with pytest.raises(MorphoError, match="was not written"):
        write_draft(CASES / "enigma", draft)


def test_a_draft_of_unknown_headers_and_codes(write, tmp_path):
    text = "Patient no,Seen on,Age,Sex,Status,MMSE\n007,2020-02-01,70,2,well,-999\n008,,71,1,ill,26"
    write_draft(write("clinic.csv", text), tmp_path / "study.yaml")
    assert yaml.safe_load((tmp_path / "study.yaml").read_text("utf-8"))["tables"][0]["columns"] == {
        "subject": "Patient no",
        "date": "Seen on",
        "age": "Age",
        "sex": {"from": "Sex", "labels": {"1": "?", "2": "?"}},
        "diagnosis": {"from": "Status", "labels": {"ill": "?", "well": "?"}},
        "MMSE": {"missing": [-999]},
    }


@pytest.mark.parametrize("case", ["wide", "redcap-repeating", "bids-app-euler", "adni-pacc"])
def test_a_draft_of_what_loads_changes_nothing(case, tmp_path):
    write_draft(CASES / case, tmp_path / "study.yaml")
    assert load_cohort(tmp_path / "study.yaml").visits.equals(load_cohort(CASES / case).visits)


@pytest.mark.parametrize(
    "place",
    [
        "derivatives/freesurfer/{sub}_{ses}",
        "derivatives/freesurfer/{sub}/{ses}",
        "derivatives/fmriprep/sourcedata/freesurfer/{sub}_{ses}",
        "derivatives/caps/subjects/{sub}/{ses}/t1/freesurfer_cross_sectional/{sub}_{ses}",
        "subjects/{sub}/{ses}/t1/freesurfer_cross_sectional/{sub}_{ses}",
    ],
)
@pytest.mark.parametrize("sessions", [True, False])
def test_bids_from_its_root(recon, write, tmp_path, place, sessions):
    write("participants.tsv", "participant_id\tage\tsex\nsub-01\t70\tF")
    for ses, mm in (("ses-M000", 2.6), ("ses-M024", 2.4)):
        recon(place.format(sub="sub-01", ses=ses), mm)
    if sessions:
        write("sub-01/sub-01_sessions.tsv", "session_id\tage\nses-M000\t70\nses-M024\t72")
    table = load_cohort(tmp_path).table
    assert table[["age", "lh_insula_thickness"]].to_numpy().tolist() == [[70, 2.6], [72, 2.4]]


def test_synthseg_volumes_beside_clinical_stats(write, tmp_path):
    shutil.copytree(CASES / "recon-all-clinical", tmp_path, dirs_exist_ok=True)
    write("sub-01/stats/synthseg.vol.csv", "subject,total intracranial,left hippocampus\nx,9,3900")
    table = load_cohort(tmp_path).table
    assert table.loc[0, ["eTIV", "Left-Hippocampus"]].tolist() == [1500000.5, 3900]


def test_a_terminal_that_is_not_utf8():
    command = "from morpho_utils.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", command, "data", "check", CASES / "encodings/greek.csv"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert done.returncode == 0 and b"A?42" in done.stdout


def test_nomis_own_example(shared):
    scores, raw = (load_cohort(shared / "samples/nomis" / inner) for inner in ("", "raw_scores"))
    assert (scores.normalised, raw.normalised, len(scores.features)) == (True, False, 204)
    assert scores.table.loc[0, "lh_bankssts_thickness"] == pytest.approx(0.624014537758126)
    assert raw.table.loc[0, "Left-Hippocampus"] == 4136.7


def test_open_cohorts_own_files(shared):
    oasis = load_cohort(shared / "data/oasis2/visits.csv")
    assert oasis.features == ["eTIV", "MMSE", "nWBV"]
    assert oasis.table.loc[1, ["years", "eTIV"]].tolist() == pytest.approx([457 / 365.25, 2004e3])
    paquid = load_cohort(shared / "data/paquid/paquid.rda")
    assert paquid.features == ["MMSE", "BVRT", "CESD", "HIER", "IST"]


def test_the_one_measurement_of_paquid_deaths_is_kept(shared, monkeypatch):
    monkeypatch.setenv("MORPHO_DATA", str(shared / "data"))
    assert load_cohort("paquid-deaths").features == ["school_certificate"]
