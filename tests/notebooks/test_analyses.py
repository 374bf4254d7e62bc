"""Run every analysis whole, with each cell twice, on a user's file where it takes one."""

import json
import os
import subprocess
import sys

import jupytext
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from morpho_utils import load_cohort, load_map
from morpho_utils.paths import NOTEBOOKS
from morpho_utils.publish import renderings
from morpho_utils.publish.execute import run_notebook
from morpho_utils.publish.parameters import parameters_of

ANALYSES = sorted(
    {path.stem for path in NOTEBOOKS.glob("*.py")} - {"replication", "new_site", "headlines"}
)
PROMISED = {
    "nomis_reference_embedding": {"r_age_axis0", "test_auc"},
    "adni_space_embedding": {"test_auc"},
    "lle_template": {"auc_full", "auc_lle", "auc_pca"},
    "ehr_manifold_comparison": {"tsne_accuracy_as_published", "tsne_balanced_accuracy"},
    "progression_map": {"forecast_auc_progression", "coverage_near"},
    "does_it_predict": {
        "forecast_auc_progression",
        "forecast_auc_paper_atlas",
        "forecast_auc_map",
        "forecast_auc_all_features",
    },
}
PLAIN = {"auc_all_features", "auc_baseline", "auc_all_features_minus_baseline"}


def twice(notebook):
    cells = []
    for cell in notebook.cells:
        again = (
            cell.cell_type == "code"
            and "Run(" not in cell.source
            and "parameters" not in renderings.tags(cell)
        )
        cells += [cell, new_code_cell(cell.source)] if again else [cell]
    notebook.cells = cells
    return notebook


@pytest.mark.parametrize("name", ANALYSES)
def test_less_is_folded_than_shown(name):
    lines = {True: 0, False: 0}
    for cell in renderings.analysis(name).cells:
        if cell.cell_type == "code":
            lines["plot" in renderings.tags(cell)] += len(cell.source.splitlines())
    assert lines[True] < lines[False]


@pytest.mark.parametrize("name", ANALYSES)
def test_an_analysis_runs(name, planted, tmp_path, monkeypatch):
    doubled = twice(renderings.analysis(name))
    monkeypatch.setattr(renderings, "analysis", lambda _: doubled)
    given = {key: value for key, value in planted[0].items() if key in parameters_of(name)}
    out = tmp_path / "out"
    summary = run_notebook(name, given, out)

    cells = json.loads((out / "notebook.ipynb").read_text("utf-8"))["cells"]
    assert not [o for cell in cells for o in cell.get("outputs", []) if o.get("name") == "stderr"]
    for key in {*PROMISED.get(name, ()), *(PLAIN if "baseline" in parameters_of(name) else ())}:
        one = summary["results"][key]
        assert one["low"] <= one["value"] <= one["high"] and one["people"] > 5
    if "cohort" in given:
        assert "Private." in (out / "report.html").read_text("utf-8")
        assert (out / ".gitignore").read_text("utf-8") == "*\n"
        if os.name != "nt":
            assert not [p for p in (out, *out.rglob("*")) if p.stat().st_mode & 0o077]
    if name in PROMISED:
        positions = load_map(out / "map.npz").place(load_cohort(given["cohort"]))
        assert positions["x"].std() > 0 and positions["out_of_range"].mean() < 0.1
        assert len(pd.read_csv(out / "tables" / "positions.csv")) > 100


def test_methods_name_the_steps_that_ran_and_no_others(planted, tmp_path):
    visits = pd.read_csv(planted[0]["cohort"]).drop_duplicates("subject")
    visits.to_csv(tmp_path / "once.csv", index=False)
    given = {"cohort": str(tmp_path / "once.csv"), "sweep_step": 49, "n_repeats": 1, "n_seeds": 2}
    run_notebook("adni_space_embedding", given, tmp_path / "out")
    text = (tmp_path / "out" / "methods.md").read_text("utf-8")
    assert "mixed model" not in text
    assert all(words in text for words in ("offsets", "sex, head size", "reference, simulated-ref"))


def test_under_bare_papermill_old_pages_go_and_ids_stay_text(tmp_path):
    jupytext.write(jupytext.read(NOTEBOOKS / "person_report.py"), tmp_path / "in.ipynb")
    stored = NOTEBOOKS.parent / "tests" / "stored"
    people = pd.read_csv(stored / "people.csv")

    def pages(names, *more):
        known = dict(zip(people["subject"].unique(), names, strict=False))
        people.assign(subject=people["subject"].map(known)).dropna().to_csv(
            tmp_path / "a.csv", index=False
        )
        given = ["-p", "map", stored / "lle_template.npz", "-p", "cohort", "a.csv", *more]
        command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *given]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        found = tmp_path.glob("morpho-results/person_report/people/person-*")
        return done.stderr if done.returncode else sorted(path.name[7:-14] for path in found)

    assert "fits the IDs" in pages(["101", "1_01"], "-p", "subject", "1_01")
    assert pages(["a", "b"]) == ["a", "b"]
    assert pages(["1_01", "102"], "-p", "subject", "1_01") == ["1-01"]


def test_peoples_pages_keep_hostile_ids_as_text(planted, tmp_path, visit):
    out = tmp_path / "out"
    run_notebook("person_report", {"cohort": planted[0]["cohort"]}, out)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    subjects = pd.read_csv(out / "tables" / "positions.csv")["subject"]
    assert subjects.str.startswith("'=1+1").any() and not subjects.str.startswith("=").any()
    assert len(list((out / "people").glob("person-*.html"))) == subjects.nunique()

    page = visit(out / "people" / "index.html")
    page.click("th:nth-child(3) button")
    ages = [int(age) for age in page.locator("tbody td:nth-child(3)").all_inner_texts()]
    assert ages == sorted(ages, reverse=True)
    page.fill("#filter", "onerror")
    page.click("tbody tr:visible a")
    assert page.inner_text("h1").startswith("Person <img src=x")
    assert all(words in page.inner_text("main") for words in ("Simulated map", "research use only"))
    assert page.pdf(format="A4").count(b"/Type /Page\n") == 1
    report = visit(out / "report.html")
    assert not page.problems and not report.problems and not report.evaluate("window.hacked")


def test_a_report_is_live_offline_and_has_still_images_without_scripts(planted, tmp_path, visit):
    name, out = "nomis_reference_embedding", tmp_path / "out"
    given = {key: value for key, value in planted[0].items() if key in parameters_of(name)}
    first = run_notebook(name, given, out)["results"]

    page = visit(out / "report.html")
    sliding = page.locator(".morpho-chart:has(input[type=range])")
    before = sliding.locator("canvas").screenshot()
    sliding.locator("input").press("Home")
    page.wait_for_timeout(300)
    assert sliding.locator("canvas").screenshot() != before
    assert not page.problems and not page.evaluate("window.hacked")

    still = visit(out / "report.html", java_script_enabled=False)
    images = still.locator(".morpho-chart img").all()
    assert len(images) > 8 and all(image.bounding_box()["height"] > 50 for image in images)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MORPHO_CACHE", str(tmp_path / "empty cache"))
        assert run_notebook(name, given, out)["results"] == first
