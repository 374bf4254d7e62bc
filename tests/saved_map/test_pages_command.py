"""`morpho person`, on real FreeSurfer folders."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from morpho_utils import MorphoError, load_cohort, load_map
from morpho_utils.cli import app
from morpho_utils.data.regions import DKT, REDRAWN, cortical_names
from morpho_utils.methods.normative import SiteOffsets
from morpho_utils.studies import patient, person_report

TESTS = Path(__file__).parents[1]
FASTSURFER = TESTS / "data" / "cases" / "fastsurfer-longitudinal"


@pytest.fixture(scope="module")
def references():
    return {}


@pytest.fixture
def scans(open_data, shared, references, monkeypatch):
    def load_once(name):
        if name not in references:
            references[name] = load_cohort(name)
        return references[name]

    monkeypatch.setattr(patient, "load_cohort", load_once)
    return sorted((shared / "samples" / "subjects").iterdir())


def person(folder, out, *more, age=72):
    words = ["person", folder, "--age", age, "--out", out, *more]
    CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    return (out / "report.html").read_text(encoding="utf-8")


def only_dkt(scan, folder):
    return shutil.copytree(scan, folder, ignore=shutil.ignore_patterns("?h.aparc.stats"))


def z_of(folder, **facts):
    readings = patient.read(patient.read_scan(folder, **facts))[1]
    return patient.centiles(readings).set_index("measurement")["z"]


def test_a_folder_becomes_a_private_page_that_no_other_scan_replaces(scans, tmp_path, visit):
    out = tmp_path / "out"
    text = person(scans[0], out, "--sex", "F", "--id", "<i>P</i>", "--date", "2024-03-31")
    assert all(part in text for part in ("&lt;i&gt;P", "2024-03-31", "Lateral ventricles", "P50"))
    assert "Risk" not in text and "2.94 cm³" in text
    assert out.stat().st_mode & 0o77 == 0 and (out / ".gitignore").read_text() == "*\n"
    assert visit(out / "report.html").pdf(format="Letter").count(b"/Type /Page\n") == 1
    (out / "notes.txt").write_text("mine")
    again = person(scans[0], out, age=73)
    with pytest.raises(MorphoError, match="another scan"):
        person(scans[1], out)
    assert "Age 73" in again == (out / "report.html").read_text(encoding="utf-8")
    assert (out / "notes.txt").exists()
    with pytest.raises(MorphoError, match="not the folder of an earlier run"):
        person(scans[0], tmp_path)


def test_the_allowance_for_dkt_is_its_measured_difference_from_desikan(scans, tmp_path):
    folders = [(scan, only_dkt(scan, tmp_path / scan.name)) for scan in scans]
    pairs = [[patient.read_scan(folder, age=40, sex="M") for folder in two] for two in folders]
    names = cortical_names(DKT)
    sd = SiteOffsets(names).fit(patient.load_cohort(patient.CORTEX).visits).for_age_.sd_
    apart = pd.concat((dkt.table[names] - desikan.table[names]) / sd for desikan, dkt in pairs)
    redrawn = apart.columns.isin(cortical_names(REDRAWN))
    for columns, allowed in ((redrawn, patient.REDRAWN_SD), (~redrawn, patient.KEPT_SD)):
        assert allowed - 0.1 < np.sqrt((apart.loc[:, columns] ** 2).mean(axis=None)) <= allowed
    dkt = pairs[0][1]
    wide, narrow = (patient.read(c)[1].z for c in (dkt, replace(dkt, atlas="Desikan")))
    assert wide.isna().to_numpy().sum() == 6
    assert (wide[names].abs() < narrow[names].abs()).all(axis=None)


def test_the_manuals_figures_for_healthy_people_of_another_study(scans, shared):
    readings = patient.against_open_references(load_cohort(shared / "samples" / "aomic_tables"))
    left, right, ventricles, _ = (one.centile for one in readings.growth)
    shares = [(readings.z.abs() > 2).to_numpy(), left < 5, right < 5, ventricles > 95]
    assert [round(100 * share.mean()) for share in shares] == [10, 2, 5, 17]


def test_ages_beyond_the_references(scans, tmp_path):
    assert z_of(scans[0], age=12).isna().all()
    old = z_of(scans[0], age=95)
    assert old.dropna().index.tolist() == [*patient.HIPPOCAMPI, patient.VENTRICLES]
    assert "no centile*" in person(scans[0], tmp_path, age=95)


def test_a_missing_sex_widens_the_curves(scans):
    known, unknown = (
        patient.read(patient.read_scan(scans[0], age=72, sex=sex))[1].growth for sex in ("F", None)
    )
    for one, other in zip(known[:2], unknown, strict=False):
        assert (np.ptp(other.curves, axis=1) > np.ptp(one.curves, axis=1)).all()


def test_fastsurfer_with_a_map_and_no_references(tmp_path, monkeypatch):
    monkeypatch.setenv("MORPHO_DATA", str(tmp_path / "nothing"))
    with pytest.raises(MorphoError, match="morpho data fetch"):
        person(FASTSURFER / "A_1", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    saved = TESTS / "stored" / "does_it_predict.npz"
    text = person(FASTSURFER / "A_1", tmp_path / "out", "--map", saved, "--diagnosis", "Dementia")
    assert all(part in text for part in ("FastSurfer", "Simulated map", "could not be downloaded"))
    assert pd.read_csv(tmp_path / "out" / "tables" / "positions.csv")["risk"].isna().all()


def test_a_map_takes_the_other_atlas_as_an_unknown_scanner():
    saved = load_map(TESTS / "stored" / "does_it_predict.npz")
    saved = replace(saved, about=saved.about | {"atlas": "Desikan"})
    people = load_cohort(TESTS / "stored" / "people.csv")
    people = replace(people, table=people.table.assign(site=saved.about["known_sites"][0]))
    same, other = (replace(people, atlas=atlas) for atlas in ("Desikan", "DKT"))
    assert person_report.across_atlases(saved, same) is same
    assert saved.place(person_report.across_atlases(saved, other))["new_scanner"].all()


@pytest.mark.parametrize(
    ("folder", "more", "message"),
    [
        (FASTSURFER / "nowhere", [], "not a folder"),
        (FASTSURFER, [], "holds 6 scans"),
        (TESTS / "stored", [], "has no `stats`"),
        (FASTSURFER / "A_1", ["--sex", "2"], "Give F or M"),
        (FASTSURFER / "A_1", ["--age", "nan"], "in years"),
        (FASTSURFER / "A_1", ["--diagnosis", "MCI"], "only read by a map"),
    ],
)
def test_mistakes_are_explained(folder, more, message, tmp_path):
    with pytest.raises(MorphoError, match=message):
        person(folder, tmp_path / "out", *more)
    assert not (tmp_path / "out").exists()


def test_a_page_needs_no_altair_which_is_slow_to_import():
    modules = "morpho_utils.cli, morpho_utils.publish.people, morpho_utils.publish.person_folder"
    script = f"import sys, {modules}; assert not {{'altair', 'jsonschema'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
