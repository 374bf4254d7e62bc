"""Turn an executed notebook's outputs into HTML that needs no network."""

import base64
import html
import json
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from morpho_utils.cache import cached
from morpho_utils.paths import PACKAGE

MIME = "application/vnd.vegalite.v5+json"  # the newest version that JupyterLab draws
STATIC = PACKAGE / "publish" / "static"

_PLACES = {"banner": "", "methods": "Methods", "credits": "Credits"}
_TABLE = re.compile(r"<code>(tables/\w+\.csv)</code>")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable("image")


def markdown(text: str, *, inline: bool = False) -> str:
    """Render Markdown. HTML in it stays text, and it can load no image."""
    return str(_MARKDOWN.renderInline(text) if inline else _MARKDOWN.render(text))


def plain(text: object) -> str:
    """Escape a user's text, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*\[\]<>&|#]|\b_|_\b)", r"\\\1", " ".join(str(text).split()))


def _bundle() -> str:
    import vl_convert

    # Inside a function, since the bundle's globals collide with Sphinx's.
    return f"(function(){{\n{vl_convert.javascript_bundle()}\n}})();\n"


def scripts() -> str:
    """Give Vega and the script that draws each figure with it."""
    ours = ((STATIC / name).read_text(encoding="utf-8") for name in ("layout.js", "morpho.js"))
    return cached(_bundle)() + "".join(ours)


def inline_image(image: bytes) -> str:
    """Give an image an address that holds the image itself."""
    return "data:image/png;base64," + base64.b64encode(image).decode()


def facts(output: Any) -> dict[str, Any]:
    """Give what `Run` recorded about an output: `share`, and any `role`, `caption` and so on."""
    return dict(output.get("metadata", {}).get("morpho", {}))


def output_html(output: Any, address: Callable[[bytes], str] = inline_image) -> str:
    """Render one output. Progress messages and warnings belong to the terminal, not the page."""
    data, about = output.get("data", {}), facts(output)
    if MIME in data:
        alt = html.escape(about.get("alt", "A chart"))
        spec = json.dumps(data[MIME], separators=(",", ":")).replace("<", "\\u003c")
        return (
            f'<figure class="morpho-figure"><div class="morpho-chart" role="group" '
            f'aria-label="{alt}" data-name="{html.escape(about.get("name", "figure"))}">'
            f'<script type="application/json">{spec}</script>'
            f'<img alt="{alt}" src="{address(base64.b64decode(data["image/png"]))}"></div>'
            f"<figcaption>{about.get('caption', '')}</figcaption></figure>"
        )
    if about.get("role") == "caption":
        return ""
    if "text/html" in data:
        return str(data["text/html"])
    return f"<pre>{html.escape(data['text/plain'])}</pre>" if "text/plain" in data else ""


def link_tables(content: str, folder: Path, address: Callable[[str], str] = str) -> str:
    """Link each mention of a table that a run's folder holds. One with no `address` is withheld."""

    def link(mention: re.Match) -> str:
        if not (folder / mention[1]).is_file():
            return mention[0]
        if target := address(mention[1]):
            return f'<a href="{target}" download>{mention[0]}</a>'
        return f"{mention[0]} (not published here: its rows are real people)"

    return _TABLE.sub(link, content)


def report_sections(notebook: Any) -> Iterator[tuple[str, list[Any]]]:
    """Group what `Run` showed under the report's headings. Banners come first, under none."""
    sections: dict[str, list[Any]] = {"": []}
    heading = ""
    for cell in notebook.cells:
        heading = cell.metadata.get("report", heading)
        for output in filter(facts, cell.get("outputs", [])):
            place = _PLACES.get(facts(output).get("role", ""), heading)
            sections.setdefault(place, []).append(output)
    yield from sections.items()


@cache
def templates() -> jinja2.Environment:
    """Give the HTML templates, in which every value is escaped."""
    loader = jinja2.PackageLoader("morpho_utils.publish")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.globals["style"] = Markup((STATIC / "morpho.css").read_text(encoding="utf-8"))
    return environment


def results_table(summary: dict[str, Any]) -> str:
    """Render the headline numbers of a `results.json`."""
    return templates().get_template("results.html").render(summary)


def report(notebook: Any, title: str, summary: dict[str, Any], *, folder: Path) -> str:
    """Render a run as one file: its results with their captions, and no code."""
    sections = [
        (heading, Markup(link_tables("\n".join(map(output_html, outputs)), folder)))
        for heading, outputs in report_sections(notebook)
    ]
    page = templates().get_template("report.html")
    script = Markup(scripts().replace("</script", "<\\/script").replace("<!--", "<\\!--"))
    has_people = (folder / "people").exists()
    return page.render(
        summary, title=title, sections=sections, script=script, has_people=has_people
    )
