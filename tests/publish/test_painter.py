import pytest
import vl_convert

from morpho_utils.publish import pages
from morpho_utils.publish.painter import painter

SPEC = {"data": {"values": [{"a": "Zoë"}]}, "mark": "text", "encoding": {"text": {"field": "a"}}}


def test_the_other_process_leaves_its_image_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MORPHO_CACHE", str(tmp_path))
    expected = vl_convert.vegalite_to_png(SPEC)
    with painter() as paint:
        paint(SPEC)
    monkeypatch.delattr(vl_convert, "vegalite_to_png")
    assert pages.png(SPEC) == expected


def test_a_chart_that_cannot_be_drawn_is_reported_and_costs_no_other(tmp_path, monkeypatch):
    monkeypatch.setenv("MORPHO_CACHE", str(tmp_path))
    broken, bulky = {"mark": "no such mark"}, SPEC | {"description": "x" * 200_000}
    with painter() as paint:
        for spec in (broken, bulky, bulky):
            paint(spec)
    assert pages.png(bulky).startswith(b"\x89PNG")
    with pytest.raises(ValueError):
        pages.png(broken)
