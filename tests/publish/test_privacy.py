import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook, new_output

from morpho_utils import charts
from morpho_utils.charts.theme import to_spec
from morpho_utils.evaluation import Estimate, estimates_table, mean
from morpho_utils.publish import privacy, renderings
from morpho_utils.publish import run as running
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
    assert "777" not in carried and 5 < carried.count("\n") < 60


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
    lines = (tmp_path / "a.csv").read_text("utf-8").split()
    assert lines == ["'=id,x", "'=1+1,-1.5", "'@SUM(A1),-1.5", "'-2+3,-1.5", "007,-1.5"]


@pytest.mark.parametrize("text", ["<img src=x>", "[a](b)", "![a](b)", "*a* _b_ `c`", "a_b &amp;"])
def test_markup_stays_text(text):
    expected = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert markdown(plain(text), inline=True) == expected


def test_file_names_are_safe_and_distinct():
    names = [file_name(name) for name in ("../../a", "..\\a", "a", "A", "CON", "é", "x" * 999)]
    assert len({name.lower() for name in names}) == 7
    assert all(n.removesuffix(".html").replace("-", "").isalnum() and len(n) < 70 for n in names)


@pytest.fixture
def shareable(tmp_path, monkeypatch):
    """A shareable run, and all that it shows."""
    shown = []
    monkeypatch.setenv("MORPHO_OUT", str(tmp_path))
    monkeypatch.setenv("MORPHO_SHAREABLE", "1")
    monkeypatch.setattr(running, "display", lambda data, **_: shown.append(str(data)))
    for name in ("_draw_offline", "_one_blas_thread"):
        monkeypatch.setattr(running, name, lambda: None)
    return running.Run("cohort_check", {"cohort": "simulated", "n_shown": 1}), shown


def test_small_estimates_reach_neither_prose_nor_results(shareable):
    run, shown = shareable
    tiny, scans = Estimate(0.75, 0.2, 1, 4), np.arange(540) < 7
    one_person = mean(scans, groups=np.arange(540) // 10)
    run.say(f"The AUC is {tiny}.", share=True)
    run.say("The AUC is {auc.value:.2f}.", auc=tiny, share=True)
    run.say("{part.value:.1%} are out of range.", part=one_person, share=True)
    run.record({"auc": tiny, "part": one_person, "fine": mean(np.arange(50) < 20)})
    assert all("left out" in text for text in shown) and list(run.results) == ["fine"]
    assert privacy.vet_table(estimates_table({"a": one_person}))["value"].isna().all()
    run.say("{n} of {m} are {name}.", n=37, m=3, name="<b>", share=True)
    assert "about 35 of fewer than 5 are &lt;b&gt;" in shown[-1]


def test_the_longest_follow_up_cannot_be_read_from_small_rows():
    table = pd.DataFrame({"diagnosis": "CN", "year": range(28), "people": [40, 9] + [1] * 26})
    assert privacy.vet_table(table)["year"].fillna(-1).tolist() == [0, 1, -1]


def test_rounding_adds_no_false_digit(shareable):
    run, shown = shareable
    run.table(
        pd.DataFrame({"value": [0.1234], "people": 50}), "t", "A table.", share=True, decimals=3
    )
    assert "0.123" in shown[0]


def test_a_figure_that_would_lose_a_part_is_left_out_and_named(shareable):
    run, shown = shareable
    steps = estimates_table({"a": Estimate(0.61, 0.2, 1, 4), "b": Estimate(0.71, 0.6, 0.8, 90)})
    run.figure(charts.intervals(steps), "Two steps.", alt="A ladder.", share=True)
    assert len(shown) == 1 and "left out" in shown[0] and "A ladder." in shown[0]
    points = charts.points(np.random.default_rng(0).normal(size=(90, 2)))
    run.figure(
        charts.scatter(points), "Each dot is a person.", alt="Dots.", share=charts.density(points)
    )
    assert "boxes of five people" in shown[-1] and "dot" not in shown[-1].lower()


@given(st.integers(5, 120), st.integers(0, 99))
def test_merged_cells_hold_everyone_and_five_people_each(n, seed):
    points = charts.points(np.random.default_rng(seed).standard_t(2, (n, 2)), group="a")
    bins, boxes = charts.histogram(points, "x", by="group").data, charts.density(points).data
    for cells in (bins, boxes):
        assert cells["people"].sum() == n and cells["people"].min() >= 5
    width = np.ptp(charts.basic.round_extent(points["x"].quantile([0.005, 0.995]))) / 24
    area = bins["height"] * (bins["end"] - bins["start"]) / width
    np.testing.assert_allclose(area, bins["people"] / n, atol=0.013)
