"""One report with every kind of chart, used in a browser as a reader would."""

import struct
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from morpho_utils import charts
from morpho_utils.charts.theme import to_spec
from morpho_utils.evaluation.progression import readings
from morpho_utils.publish import pages

ODD = "<img src=x onerror=alert(1)>'+"
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True, "is_mobile": True}
DESK = {"viewport": {"width": 1280, "height": 800}}
MOVES = [f"{a} → {b}" for a in ("CN", "MCI", "Dem") for b in ("CN", "MCI", "Dem")][:7]
STEPS = ["As published", "Fill gaps from the past alone, and fit the map inside each of the folds"]

# Every visible piece of text and every dot, in the canvas's own pixels.
DRAWN = """(box) => {
  const found = [], [left, top] = box.view.origin(), pad = box.view.padding();
  (function walk(mark, x, y) {
    for (const item of mark.items) {
      if (mark.marktype === "group") {
        item.items?.forEach((inner) => walk(inner, x + (item.x ?? 0), y + (item.y ?? 0)));
      } else if (item.opacity !== 0 && ["text", "symbol"].includes(mark.marktype)) {
        const { x1, x2, y1, y2 } = item.bounds;
        found.push({ role: mark.role, left: x + x1, right: x + x2, x: x + (x1 + x2) / 2,
          y: y + (y1 + y2) / 2, subject: item.datum?.subject, opacity: item.opacity,
          text: mark.marktype === "text" ? [item.text].flat().join(" ") : null });
      }
    }
  })(box.view.scenegraph().root, left + pad.left, top + pad.top);
  return found;
}"""


def every_kind():
    rng = np.random.default_rng(0)
    people = ["1004", "2869", "007", ODD]
    scans = pd.DataFrame({"subject": np.repeat(people, 6), "visit": np.tile(np.arange(1, 7), 4)})
    scans = scans.assign(
        years=np.tile([0, 0.1, 0.5, 1, 4, 8], 4),
        x=np.repeat([-2, -1, 0, 1], 6) + np.tile([0, 0.01, 0.15, 0.3, 0.5, 0.8], 4),
        y=np.repeat([-1.0, 1, -1, 1], 6),
        diagnosis="MCI",
        outcome="Stable",
        probability=0.4,
    )
    cloud = charts.points(rng.normal(size=(60, 2)), probability=rng.random(60), stage="CN")
    paths = pd.DataFrame({"length": [1, 2, 3], "path": ["0", "0-1", "10-11-12"]})
    paths = paths.assign(
        risk=0.5, low=0.4, high=0.6, converters=[1020, 16, 1], people=[1810, 110, 2]
    )
    steps = pd.DataFrame({"cohort": np.repeat(["A", "B"], 2), "step": STEPS * 2})
    steps = steps.assign(protocol="Sound", value=0.71, low=0.6, high=0.8, people=90, chance=0.5)
    grid = pd.MultiIndex.from_product([MOVES, MOVES], names=["called", "actual"]).to_frame()
    surface = pd.MultiIndex.from_product([[0.0, 1], [0.0, 1], [70, 80]], names=["x", "y", "age"])
    layouts = {f"Map {number}": rng.normal(size=(60, 2)) for number in range(11)}
    labels = pd.DataFrame({"Move": rng.choice(MOVES, 60), "Site": rng.choice([ODD, "b"], 60)})
    regions = ["lh_entorhinal", "rh_caudalanteriorcingulate", "lh_cuneus", "rh_insula"]
    stops = {5: layouts["Map 0"], 9: layouts["Map 1"], 50: layouts["Map 2"]}
    return {
        "picker": charts.path_picker(scans, cloud, readings(scans, cloud["x"]), start="2869"),
        "people": charts.person_paths(scans),
        "panels": charts.path_panels(scans, cloud, people[:2]),
        "atlas": charts.atlas(paths),
        "atlas-2": charts.atlas(paths, opening=1),
        "ladder": charts.ladder(steps[:2], title="AUC"),
        "ladders": charts.ladder(steps, title="AUC"),
        "confusion": charts.heatmap(grid.assign(share=1.0), "called", "actual", "share"),
        "surface": charts.risk_surface(surface.to_frame().assign(risk=rng.random(8))),
        "slider": charts.slider(charts.stacked(stops, cloud, "k"), "k", "stage"),
        "gallery": charts.gallery(layouts, labels),
        "stages": charts.stage_map(cloud.assign(diagnosis=["CN", "MCI"] * 30), ["Stage", "Pace"]),
        "brain": charts.regions(
            pd.Series([0.2, 0.4, 0.5, 0.7], [f"{name}_thickness" for name in regions]), title="ICC"
        ),
    }


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder, cells = tmp_path_factory.mktemp("report"), []
    for name, chart in every_kind().items():
        about = {"morpho": {"name": name, "alt": name, "caption": name}}
        data = {pages.MIME: to_spec(chart), "image/png": ""}
        output = new_output("display_data", data, metadata=about)
        cells.append(new_code_cell(outputs=[output], metadata={"report": f"Heading {name}"}))
    table = pd.DataFrame(np.full((2, 9), 1234.5678)).to_html()
    mention = "<code>tables/positions.csv</code> <code>tables/absent.csv</code>"
    content = f'<figure class="morpho-table"><div>{table}</div>{mention}</figure>'
    shown = new_output("display_data", {"text/html": content}, metadata={"morpho": {"share": 1}})
    cells.append(new_code_cell(outputs=[shown]))
    (folder / "tables").mkdir()
    (folder / "tables" / "positions.csv").write_text("x\n1\n")
    (folder / "elsewhere.html").write_text("Elsewhere")
    summary = {"provenance": {"shareable": False, "headline": []}}
    page = pages.report(new_notebook(cells=cells), "Charts", summary, folder=folder)
    (folder / "report.html").write_text(page, encoding="utf-8")
    return folder / "report.html"


def chart(page, name):
    return page.locator(f'.morpho-chart[data-name="{name}"]')


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.wait_for_function("!document.querySelector('.fitting, .morpho-chart:not(.live)')")


def texts(box, role=None):
    found = box.evaluate(DRAWN)
    return [one["text"] for one in found if one["text"] and role in (None, one["role"])]


def dimmed(box):
    return [one["opacity"] == 0.08 for one in box.evaluate(DRAWN) if one["opacity"] in (0.08, 0.8)]


def states(box):
    """Put a chart's control in each of its states in turn."""
    if n_options := box.locator("option").count():
        for index in range(n_options):
            yield box.locator("select").select_option(index=index)
    elif box.locator("[type=range]").count():
        for step in range(int(box.locator("input").get_attribute("max")) + 1):
            yield box.locator("input").fill(str(step))
    elif n_radios := box.locator("[type=radio]").count():
        for index in range(n_radios):
            yield box.locator("input").nth(index).check()
    else:
        yield


def assert_whole(page, box):
    name, canvas = box.get_attribute("data-name"), box.locator("canvas").bounding_box()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert canvas["width"] <= box.locator(".morpho-plot").bounding_box()["width"], name
    drawn = box.evaluate(DRAWN)
    assert not [one for one in drawn if one["left"] < -1 or one["right"] > canvas["width"] + 1]
    numbers = [complex(one["x"], one["y"]) for one in drawn if one["text"] and one["subject"]]
    assert all(abs(a - b) > 15 for i, a in enumerate(numbers) for b in numbers[:i]), name


@pytest.mark.parametrize("screen", [PHONE, DESK], ids=["375", "1280"])
def test_every_state_of_every_control_is_drawn_whole(report, visit, screen):
    page, n_states = visit(report, **screen), 0
    for box in page.locator(".morpho-chart").all():
        pictures = []
        for _ in states(box):
            settle(page)
            assert_whole(page, box)
            pictures.append(box.locator("canvas").evaluate("canvas => canvas.toDataURL()"))
        assert len(set(pictures)) == len(pictures)
        n_states += len(pictures)
    assert n_states == 24 and not page.problems
    assert chart(page, "atlas").locator(":checked").count() == 1  # its twin has the same control

    for name in ("ladder", "ladders"):
        assert {*STEPS, "0.71"} <= set(texts(chart(page, name)))
        assert chart(page, name).locator("canvas").bounding_box()["width"] > 280
    assert chart(page, "stages").locator("canvas").bounding_box()["height"] > 320
    assert sorted(texts(chart(page, "confusion"), "axis-label")) == sorted(2 * MOVES)
    assert "Right caudal anterior cingulate" in texts(chart(page, "brain"))
    assert min(map(float, texts(chart(page, "brain"), "legend-label"))) >= 0.2
    cue = page.locator(".morpho-table > .morpho-wide")
    assert cue.count() == 1 or screen is DESK


def test_turning_a_phone_refits_and_keeps_the_readers_choices(report, visit):
    page = visit(report, **PHONE)
    picker = chart(page, "picker")
    picker.locator("select").select_option("007")
    for width, least in ((740, 600), (375, 300)):
        page.set_viewport_size({"width": width, "height": 700})
        settle(page)
        assert picker.locator("canvas").bounding_box()["width"] > least
        assert "Person 007" in texts(picker) and picker.locator("select").input_value() == "007"
        for box in page.locator(".morpho-chart").all():
            assert_whole(page, box)
    assert not page.problems


def test_after_back_the_controls_and_figures_agree(report, visit):
    page = visit(report, **DESK)
    picker, slider = chart(page, "picker"), chart(page, "slider")
    picker.locator("select").select_option("1004")
    slider.locator("input").fill("2")
    page.goto((report.parent / "elsewhere.html").as_uri())
    page.go_back()
    settle(page)
    assert f"Person {picker.locator('select').input_value()}" in texts(picker)
    assert f"K = {[5, 9, 50][int(slider.locator('input').input_value())]}" in texts(slider)


def test_a_finger_chooses_a_person_reads_a_tooltip_and_draws_a_box(report, visit):
    page = visit(report, **PHONE)
    people, gallery = chart(page, "people"), chart(page, "gallery")
    for person in ("1004", ODD, "007"):
        dot = next(one for one in people.evaluate(DRAWN) if one["subject"] == person)
        people.scroll_into_view_if_needed()
        settle(page)
        people.locator("canvas").tap(position={"x": dot["x"], "y": dot["y"] + 9})  # a near miss
        settle(page)
        assert f"Person {person}" in texts(people)
        assert person in page.inner_text("#vg-tooltip-element.visible")

    gallery.evaluate("box => box.scrollIntoView()")
    top, canvas = gallery.locator("select").bounding_box(), gallery.locator("canvas").bounding_box()
    key = next(one for one in gallery.evaluate(DRAWN) if one["text"] == MOVES[0])
    assert canvas["y"] + key["y"] - top["y"] < 200 and canvas["height"] < 1100
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        at = {"x": canvas["x"] + 200 + 15 * step, "y": canvas["y"] + 60 + 8 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [at]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    settle(page)
    picked = dimmed(gallery)
    assert any(picked) and not all(picked)
    page.set_viewport_size({"width": 740, "height": 375})
    settle(page)
    assert gallery.locator("canvas").bounding_box()["width"] > 500 and dimmed(gallery) == picked
    gallery.locator("canvas").dblclick(position={"x": 300, "y": 100})
    settle(page)
    assert not any(dimmed(gallery))
    assert not page.problems


def test_a_chart_is_saved_and_printed_as_the_reader_left_it(report, visit):
    page = visit(report, **DESK)
    picker, saved = chart(page, "picker"), {}
    picker.locator("select").select_option(ODD)
    for kind in ("SVG", "PNG"):
        with page.expect_download() as download:
            picker.get_by_role("button", name=kind).click()
        assert download.value.suggested_filename == f"picker.{kind.lower()}"
        saved[kind] = download.value.path().read_bytes()
    assert f"Person {ODD}" in ElementTree.fromstring(saved["SVG"]).itertext()
    assert b"subject" not in saved["SVG"] and struct.unpack(">I", saved["PNG"][16:20])[0] > 2000

    page.evaluate(
        """addEventListener("beforeprint", () => {
          window.printed = document.querySelector(".morpho-printed").textContent;
          window.breaks = getComputedStyle(document.querySelector("h2"));
        })"""
    )
    page.pdf()
    assert f"Person {ODD}" in page.evaluate("window.printed") and not page.problems
    page.emulate_media(media="print")
    assert page.evaluate("window.breaks.breakAfter") == "avoid"


def test_a_mention_of_a_table_leads_to_it(report, visit):
    page = visit(report)
    assert page.locator("a code").all_inner_texts() == ["tables/positions.csv"]
    with page.expect_download() as download:
        page.click("a code")
    assert download.value.path().read_text("utf-8") == "x\n1\n"
