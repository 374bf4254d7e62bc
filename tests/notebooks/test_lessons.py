"""Run every lesson whole, on a user's file where it takes one."""

import json
import os
from copy import deepcopy

import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from morpho_utils import load_cohort, load_map
from morpho_utils.publish import renderings
from morpho_utils.publish.book import planned_pages
from morpho_utils.publish.execute import run_notebook
from morpho_utils.publish.parameters import parameters_of

LESSONS = [page.notebook for page in planned_pages() if not page.parameters]
PROMISED = {
    "nomis_reference_embedding": {"r_age_axis0", "test_auc"},
    "adni_space_embedding": {"test_auc"},
    "lle_template": {"auc_full", "auc_lle", "auc_pca"},
    "ehr_manifold_comparison": {"tsne_accuracy_as_published", "tsne_balanced_accuracy"},
    "does_it_predict": {
        "forecast_auc_paper_atlas",
        "forecast_auc_map",
        "forecast_auc_all_features",
    },
}


def with_attempts(notebook):
    """Before each solution, put a student's blank and a copy of the check that may fail."""
    student = {cell.id: cell for cell in renderings.student_copy(notebook).cells}
    cells = []
    for number, cell in enumerate(notebook.cells):
        if "solution" in renderings.tags(cell) and cell.cell_type == "code":
            check = next(c for c in notebook.cells[number:] if "check" in renderings.tags(c))
            attempt = f"{student[cell.id].source}\n{check.source}"
            source = (
                f"try:\n    exec({attempt!r})\nexcept AssertionError as e:\n    display(str(e))"
            )
            cells.append(new_code_cell(source, metadata={"tags": ["attempt"]}))
        cells.append(cell)
    notebook = deepcopy(notebook)
    notebook.cells = cells
    return notebook


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_runs_and_its_checks_tell_solutions_from_blanks(
    name, planted, tmp_path, monkeypatch
):
    probed = with_attempts(renderings.lesson(name))
    monkeypatch.setattr(renderings, "lesson", lambda _: probed)
    given = {key: value for key, value in planted[0].items() if key in parameters_of(name)}
    out = tmp_path / "out"
    summary = run_notebook(name, given, out, lesson=True)

    cells = json.loads((out / "notebook.ipynb").read_text())["cells"]
    tagged = [(cell["metadata"].get("tags", []), cell.get("outputs", [])) for cell in cells]
    attempts = [outputs[-1] for tags, outputs in tagged if "attempt" in tags]
    checks = [outputs[-1] for tags, outputs in tagged if "check" in tags]
    assert len(attempts) == len(checks) >= 3
    assert all("Replace the ..." in str(attempt["data"]) for attempt in attempts)
    assert all("Correct" in str(check["data"]) for check in checks)
    assert not [o for _, outputs in tagged for o in outputs if o.get("name") == "stderr"]

    for key in PROMISED.get(name, ()):
        one = summary["results"][key]
        assert one["low"] <= one["value"] <= one["high"] and one["people"] > 5
    if "cohort" in given:
        assert "Private." in (out / "report.html").read_text()
        assert (out / ".gitignore").read_text() == "*\n"
        if os.name != "nt":
            assert not [p for p in (out, *out.rglob("*")) if p.stat().st_mode & 0o077]
    if name in PROMISED:
        positions = load_map(out / "map.npz").place(load_cohort(given["cohort"]))
        assert positions["x"].std() > 0 and positions["out_of_range"].mean() < 0.1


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
