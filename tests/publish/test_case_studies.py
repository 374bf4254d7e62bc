import re

import jinja2
import pytest
import yaml

from morpho_utils.paths import BOOK

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(BOOK), undefined=jinja2.StrictUndefined, trim_blocks=True
)
PAGES = yaml.safe_load((BOOK / "runs.yaml").read_text(encoding="utf-8"))["pages"]


@pytest.mark.parametrize("name", sorted(path.name for path in BOOK.glob("case_*.jinja")))
def test_without_open_data_a_case_study_names_the_reports_that_it_lacks(name):
    text = TEMPLATES.get_template(name).render(runs={})
    lacking = re.findall(r"\[\]\((\w+)\)", text)
    assert "This case study is missing" in text and lacking and set(lacking) <= set(PAGES)


@pytest.mark.parametrize(
    ("low", "high", "word"), [(0.02, 0.1, "up"), (0.001, 0.1, "unsure"), (-0.1, -0.02, "down")]
)
def test_wording_does_not_hang_on_a_small_difference(low, high, word):
    macros = TEMPLATES.get_template("macros/numbers.jinja").module
    assert macros.side({"low": low, "high": high}, "up", "down", "unsure") == word
