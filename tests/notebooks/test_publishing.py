"""Build a book for a restricted cohort, with no open data, and search all of it."""

import re

import pytest
import yaml

from morpho_utils.publish import book, staging
from morpho_utils.publish.parameters import parameters_of


@pytest.fixture(scope="module")
def built(planted, tmp_path_factory):
    source, out = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("built")
    plan = yaml.safe_load((book.BOOK / "runs.yaml").read_text("utf-8"))
    plan["pages"] = {name: plan["pages"][name] for name in ("ageing_ants", "replication")}
    plan["own cohort"]["your_people"] = {"notebook": "person_report", "title": "People"}
    for spec in plan["own cohort"].values():
        known = parameters_of(spec["notebook"])
        spec["parameters"] = {name: value for name, value in planted[0].items() if name in known}
    linked = ["case_ageing", "case_template", "case_records", "your_data", "install"]
    for name in linked:
        (source / f"{name}.md").write_text("# A page\n")
    chapters = [{"file": name} for name in (*plan["pages"], *linked)]
    parts = [{"caption": "Pages", "chapters": chapters}]
    (source / "runs.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))
    (source / "_toc.yml").write_text(
        yaml.safe_dump({"format": "jb-book", "root": "index", "parts": parts})
    )
    (source / "index.md").write_text("# A small book\n")
    (source / "_static").mkdir()
    (source / "_static" / "icon.svg").write_bytes((book.BOOK / "_static" / "icon.svg").read_bytes())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(book, "BOOK", source)
        patch.setattr(staging, "BOOK", source)
        patch.setenv("MORPHO_DATA", str(source / "no downloads"))
        said = [[], []]
        for lines in said:
            book.build_book(out, cohort=planted[0]["cohort"], progress=lines.append)
    return out, said


def test_nothing_planted_is_in_any_published_file(built, planted):
    out, _ = built
    files = [p for folder in ("html", "runs") for p in (out / folder).rglob("*") if p.is_file()]
    assert sum(path.name == "report.html" for path in files) == 11
    assert "searchindex.js" in {path.name for path in files}
    for path in files:
        assert path.suffix != ".npz" and "person-" not in path.name
        if path.suffix != ".png" and "_static" not in path.parts:
            text = re.sub(r"[A-Za-z0-9+/]{200,}", "", path.read_text(errors="ignore")).lower()
            text = text.partition("<script>(function(){")[0]  # Vega's own code
            if path.suffix == ".svg":  # any run of digits turns up among the coordinates
                text = re.sub(r' (d|transform|offset|width|height|viewbox)="[^"]*"', "", text)
            assert not [s for s in planted[1] if s.lower() in text], path


def test_published_charts_carry_no_small_counts_and_no_rows_of_people(built, visit):
    n_tables = 0
    for path in (built[0] / "html").glob("your_*.html"):
        page = visit(path)
        tables = page.evaluate(
            """[...document.querySelectorAll(".morpho-chart script")].flatMap(
                 (script) => Object.values(JSON.parse(script.textContent).datasets ?? {}))"""
        )
        n_tables += len(tables)
        assert not page.problems
        for header, *rows in (t.splitlines() for t in tables if isinstance(t, str)):
            columns = header.split(",")
            assert "subject" not in columns
            if {"x", "y"} <= set(
                columns
            ) and "risk" not in columns:  # a model's surface is no one's
                assert "people" in columns, (path.name, header)
            if "people" in columns:
                back = columns.index("people") - len(columns)
                assert all(float(row.split(",")[back]) >= 5 for row in rows)
    assert n_tables > 30


def test_missing_pages_are_named_in_the_terminal_and_the_book(built):
    out, (first, _) = built
    assert "ageing_ants" in first[-1] and "morpho data fetch oasis1 open-lifespan" in first[-1]
    assert "This page is missing" in (out / "html" / "ageing_ants.html").read_text("utf-8")
    scorecard = (out / "runs" / "replication" / "tables" / "scorecard.csv").read_text("utf-8")
    assert "not run" in scorecard and "your cohort" in scorecard


def test_an_unchanged_book_is_not_built_again(built):
    first, second = built[1]
    assert len(first) > 10 and second == first[-1:]
