import numpy as np
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from morpho_utils import charts
from morpho_utils.charts.theme import to_spec
from morpho_utils.publish import privacy, renderings
from morpho_utils.publish.pages import markdown, plain
from morpho_utils.publish.people import file_name

TABLE = pd.DataFrame({"cluster": [0, 1], "risk": [0.25, 0.5], "people": [42, 4]})


def test_small_counts_and_their_statistics_are_removed():
    table = privacy.vet_table(TABLE)
    assert table["people"].tolist() == ["40", "fewer than 5"]
    assert table["cluster"].tolist() == [0, 1] and table["risk"].isna().tolist() == [False, True]
    assert privacy.vet_chart_data(TABLE).to_numpy().tolist() == [[0, 0.25, 40]]


def test_a_share_that_reveals_a_small_count_is_removed():
    shares = pd.DataFrame({"share": [3 / 16, 41 / 42, 8 / 16], "people": [16, 42, 16]})
    assert privacy.vet_table(shares)["share"].isna().tolist() == [True, True, False]
    assert privacy.vet_chart_data(shares)["share"].tolist() == [0.5]


def test_rows_of_people_cannot_be_marked_for_sharing():
    with pytest.raises(ValueError, match="subject"):
        privacy.vet_table(TABLE.assign(subject="a"))


def test_a_density_carries_no_position():
    points = charts.points(np.random.default_rng(0).normal(size=(400, 2)) + 777.7)
    (carried,) = to_spec(charts.density(points), privacy.vet_chart_data)["datasets"].values()
    assert "77" not in carried and 5 < carried.count("\n") < 40


def test_a_new_output_is_private_until_marked():
    outputs = [
        new_output("display_data", {"text/plain": "new"}),
        new_output("stream", text="printed"),
        new_output("display_data", {"text/plain": "marked"}, metadata={"morpho": {"share": True}}),
    ]
    notebook = new_notebook(cells=[new_code_cell(outputs=outputs)])
    renderings.keep_shareable(notebook, {})
    assert notebook.cells[0].outputs == outputs[2:]


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=id": ["=1+1", "@SUM(A1)", "-2+3", "007"], "x": -1.5})
    privacy.write_csv(table, tmp_path / "a.csv")
    lines = (tmp_path / "a.csv").read_text().split()
    assert lines == ["'=id,x", "'=1+1,-1.5", "'@SUM(A1),-1.5", "'-2+3,-1.5", "007,-1.5"]


@pytest.mark.parametrize("text", ["<img src=x>", "[a](b)", "![a](b)", "*a* _b_ `c`", "a_b &amp;"])
def test_markup_stays_text(text):
    expected = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert markdown(plain(text), inline=True) == expected


def test_file_names_are_safe_and_distinct():
    names = [file_name(name) for name in ("../../a", "..\\a", "a", "A", "CON", "é", "x" * 999)]
    assert len({name.lower() for name in names}) == 7
    assert all(n.removesuffix(".html").replace("-", "").isalnum() and len(n) < 70 for n in names)
