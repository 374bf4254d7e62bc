"""The files in a run's `figures` folder, and the credits under them."""

import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from nbformat.v4 import new_output

from morpho_utils import charts, load_cohort
from morpho_utils.data.simulate import simulate
from morpho_utils.paths import BOOK
from morpho_utils.publish import run as running
from morpho_utils.publish.execute import run_notebook
from morpho_utils.publish.staging import _Stage

POINTS = charts.points(np.random.default_rng(0).normal(size=(90, 2))).assign(
    subject=[f"SECRET{number}" for number in range(90)], group="<b>&"
)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Start runs as JupyterLab would, and keep what they show in `start.shown`."""
    monkeypatch.chdir(tmp_path)
    for name in ("_draw_offline", "_one_blas_thread"):
        monkeypatch.setattr(running, name, lambda: None)

    def begin():
        return running.Run("cohort_check", {"cohort": "simulated", "n_shown": 1})

    begin.shown = []
    monkeypatch.setattr(running, "display", lambda data, **_: begin.shown.append(str(data)))
    return begin


def written(run):
    return {path.name: path.read_text("utf-8") for path in (run.folder / "figures").iterdir()}


def test_each_figure_is_written_once_under_a_safe_name_and_the_users_own_stay(start):
    run, dots = start(), charts.scatter(POINTS, "group")
    for chart in (dots, dots, charts.scatter(POINTS[:50])):
        run.figure(chart, "Dots.", alt="../A <map> of {who}.", who="SECRET")
    run.finish()
    assert sorted(written(run)) == ["map-2.svg", "map-2.vl.json", "map.svg", "map.vl.json"]
    assert "<b>&" in ElementTree.fromstring(written(run)["map.svg"]).itertext()

    (run.folder / "figures" / "mine.svg").write_text("mine")
    start().finish()
    assert written(run) == {"mine.svg": "mine"}


def test_an_svg_holds_no_id_that_it_does_not_show(start):
    run = start()
    dots = charts.scatter(POINTS).properties(data=POINTS).encode(tooltip="subject:N")
    run.figure(dots, "Dots.", alt="Map")
    run.finish()
    assert "SECRET" in written(run)["map.vl.json"] and "SECRET" not in written(run)["map.svg"]


def test_a_shareable_run_exports_only_what_it_shows(start, monkeypatch):
    monkeypatch.setenv("MORPHO_SHAREABLE", "1")
    run, dots = start(), charts.scatter(POINTS, "subject")
    run.figure(dots, "Private.", alt="Private")
    run.figure(dots, "Replaced.", alt="SECRET0", share=charts.density(POINTS))
    run.figure(charts.density(POINTS[:4]), "Too few.", alt="Few", share=True)
    run.finish()
    assert len(written(run)) == 2 and "secret" not in str(written(run)).lower()


def test_credits_come_once_and_last(start, open_data):
    run = start()
    run.uses(load_cohort("open-lifespan"), load_cohort("oasis1"))
    run.finish()
    assert "".join(start.shown).count("P50 AG05681") == start.shown[-1].count("P50 AG05681") == 1


@pytest.mark.parametrize("kind", ["simulated", "open"])
def test_the_book_passes_on_no_table_of_real_people(start, tmp_path, monkeypatch, kind):
    outputs = []

    def keep(data, metadata, raw):
        outputs.append(new_output("display_data", data, metadata=metadata))

    monkeypatch.setattr(running, "display", keep)
    run = start()
    run.uses(replace(simulate("simulated", n_people=5), kind=kind))
    run.table(POINTS, "people", "Everyone.")
    run.table(POINTS[["x"]].describe(), "summary", "See `tables/summary.csv`.")
    run.say("See `tables/people.csv`.")
    run.finish()
    page = _Stage(tmp_path / "site", run.folder.parent).render(outputs, "cohort_check")
    files = {path.stem for path in (tmp_path / "site").rglob("*.csv")}
    assert files == ({"people", "summary"} if kind == "simulated" else {"summary"})
    assert ("SECRET" in page) == ('people.csv" download' in page) == (kind == "simulated")
    assert page.count("not published here") == (0 if kind == "simulated" else 2)


def test_the_manuals_recipe_makes_a_retitled_pdf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (name,) = run_notebook("new_site", {"n_draws": 2}, Path("results"))["provenance"]["figures"]
    ElementTree.parse(f"results/figures/{name}.svg")
    (recipe,) = re.findall(r"```python\n(.*?)```", (BOOK / "figures.md").read_text("utf-8"), re.S)
    exec(recipe, names := {})
    assert Path("figure-1.pdf").read_bytes().startswith(b"%PDF")
    assert names["figure"]["title"] in names["vl_convert"].vegalite_to_svg(
        json.dumps(names["figure"])
    )
