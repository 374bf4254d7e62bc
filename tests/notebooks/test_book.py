"""Visit every page of the book that `make book` built."""

import os
from urllib.parse import unquote, urlsplit

import pytest
import yaml

from morpho_utils.paths import BOOK, SOURCE

HTML = SOURCE / "_build" / "html"
PARTS = yaml.safe_load((BOOK / "_toc.yml").read_text())["parts"]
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
    overflow: box.scrollWidth - box.clientWidth,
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
    charts, run = page.evaluate(CHARTS), HTML.parent / "runs" / name / "report.html"
    if run.exists():
        for kind in ("morpho-figure", "morpho-table"):
            shown = page.locator(f"figure.{kind}").count()
            # A lesson leaves out the report's table of headline results.
            assert shown >= run.read_text().count(f'<figure class="{kind}"') - ("table" in kind)
    for chart in charts:
        assert chart["marks"] > 1 and len(chart["alt"]) > 20 and len(chart["caption"]) > 20, chart
        assert chart["overflow"] < 20, chart
    assert page.locator(".cell_output pre, .stderr").count() == 0

    images = page.eval_on_selector_all("article img", "all => all.map((image) => image.src)")
    links = page.eval_on_selector_all("a[href]", "all => all.map((link) => link.href)")
    local = {urlsplit(address) for address in (*links, *images) if address.startswith("file:")}
    for target in local:
        file = HTML / unquote(target.path).partition("/_build/html/")[2]
        assert file.is_file(), target
        assert not target.fragment or f'id="{unquote(target.fragment)}"' in file.read_text()
    pictures = (HTML / address.partition("/_build/html/")[2] for address in images)
    assert sum(file.stat().st_size for file in (path, *pictures)) < 3_000_000
