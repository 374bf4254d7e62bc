"""Visit every page of the book that `make book` built."""

import json
import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from morpho_utils.paths import BOOK, SOURCE
from morpho_utils.publish import lessons

HTML = SOURCE / "_build" / "html"
PARTS = yaml.safe_load((BOOK / "_toc.yml").read_text("utf-8"))["parts"]
PAGES = ["index", *(chapter["file"] for part in PARTS for chapter in part["chapters"])]

# For each chart: its caption and alt text, and how many marks it draws from data.
CHARTS = """[...document.querySelectorAll(".morpho-chart")].map((box) => {
  const count = (mark) => mark.marktype === "group"
    ? mark.items.flatMap((group) => group.items ?? []).reduce((n, inner) => n + count(inner), 0)
    : (mark.role === "mark" ? mark.items.length : 0);
  return {
    caption: box.parentElement.querySelector("figcaption").textContent,
    alt: box.querySelector("img").alt,
    marks: count(box.view.scenegraph().root),
    overflow: box.querySelector("canvas").offsetWidth - (box.clientWidth - 16),
  };
})"""

pytestmark = pytest.mark.skipif(
    not HTML.exists() and not os.environ.get("CI"), reason="needs the book: run `make book` first"
)


@pytest.mark.parametrize("name", PAGES)
def test_page_on_a_phone_in_the_dark(name, visit):
    path = HTML / f"{name}.html"
    page = visit(path, viewport={"width": 390, "height": 800}, color_scheme="dark")
    assert not page.problems
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert not page.locator("td", has_text="'-").count()  # a CSV file's guard against formulas
    charts, run = page.evaluate(CHARTS), HTML.parent / "runs" / name / "report.html"
    if run.exists():
        for kind in ("morpho-figure", "morpho-table"):
            shown = page.locator(f"figure.{kind}").count()
            # A page with code leaves out the report's table of headline results.
            assert shown >= run.read_text("utf-8").count(f'<figure class="{kind}"') - (
                "table" in kind
            )
    for chart in charts:
        assert chart["marks"] > 1 and len(chart["alt"]) > 20 and len(chart["caption"]) > 20, chart
        assert chart["overflow"] <= 0, chart
    assert page.locator(".cell_output pre:not(.lesson-output pre), .stderr").count() == 0

    images = page.eval_on_selector_all("article img", "all => all.map((image) => image.src)")
    links = page.eval_on_selector_all("a[href]", "all => all.map((link) => link.href)")
    local = {urlsplit(address) for address in (*links, *images) if address.startswith("file:")}
    for target in local:
        file = HTML / unquote(target.path).partition("/_build/html/")[2]
        assert file.is_file(), target
        assert not target.fragment or f'id="{unquote(target.fragment)}"' in file.read_text("utf-8")
    pictures = (HTML / address.partition("/_build/html/")[2] for address in images)
    assert sum(file.stat().st_size for file in (path, *pictures)) < 3_000_000


@pytest.mark.parametrize("name", lessons.names())
def test_every_control_and_question_of_a_lesson_answers(name, visit):
    page = visit(HTML / f"{name}.html")
    for chart in page.locator(".morpho-chart:has(.vega-bind)").all():
        for control in chart.locator(".vega-bind").all():
            before = chart.locator("canvas").evaluate("canvas => canvas.toDataURL()")
            if control.locator("select").count():
                control.locator("select").press("Home")
                control.locator("select").press("ArrowDown")
            elif control.locator("[type=range]").count():
                control.locator("input").press("End")
            else:
                control.locator("input:not(:checked)").first.click()
            redrawn = "([canvas, before]) => canvas.toDataURL() !== before"
            page.wait_for_function(redrawn, arg=[chart.locator("canvas").element_handle(), before])
    options = page.locator(".lesson-quiz details").all()
    assert options
    for option in options:
        assert not option.locator("p").is_visible()
        option.locator("summary").dispatch_event("click")
        assert option.locator("p").is_visible()
    sources = [cell.source for cell in lessons.read(name).cells if cell.cell_type == "markdown"]
    equations = sum(source.count("$$") for source in sources) // 2
    assert page.locator("math[display=block]").count() == equations
    assert not page.problems


@pytest.mark.parametrize("name", ["the_disease", "cohort_check"])
def test_a_notebook_is_saved_from_a_book_on_disk(name, visit):
    page = visit(HTML / f"{name}.html")
    with page.expect_download() as download:
        page.locator("a[download$='.ipynb']").first.click()
    assert download.value.suggested_filename.endswith(f"{name}.ipynb")
    assert json.loads(download.value.path().read_bytes())["cells"]


def test_search_puts_the_manual_above_code(visit):
    page = visit(HTML / "search.html")
    page.evaluate("Search.performSearch('shareable')")
    page.wait_for_selector(".search-summary:has-text('found')")
    found = page.eval_on_selector_all("ul.search a", "all => all.map((link) => link.pathname)")
    prose = [any(BOOK.glob(f"{Path(address).stem}.md*")) for address in found]
    assert prose[0] and prose == sorted(prose, reverse=True)
