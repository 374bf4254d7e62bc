import pytest

from morpho_utils.studies.scorecard import scorecard, verdict

RESULT = {"value": 0.7, "low": 0.6, "high": 0.8, "people": 100}


@pytest.mark.parametrize(
    ("claim", "result", "expected"),
    [
        ({"published": 0.84}, RESULT, "holds"),
        ({"published": 0.86}, RESULT, "differs"),
        ({"published": 0.54}, RESULT, "differs"),
        ({"published": 0.84, "margin": 0.01}, RESULT, "differs"),
        ({"published": 21}, RESULT | {"low": 18, "high": 19}, "holds"),
        ({"published": 9}, RESULT | {"low": 10, "high": 11}, "differs"),
        ({"published": 0.8}, RESULT | {"low": None, "high": None}, "differs"),
        ({"published": 0.95, "at_most": True}, RESULT, "holds"),
        ({"expect": "positive"}, RESULT, "holds"),
        ({"expect": "positive"}, RESULT | {"low": -0.01}, "differs"),
        ({"expect": "none"}, RESULT, "differs"),
        ({"expect": "none"}, RESULT | {"low": -0.01}, "holds"),
        ({"published": 0.7}, None, "not run"),
    ],
)
def test_the_rule(claim, result, expected):
    assert verdict(claim, result) == expected


def test_simulated_results_are_never_used():
    def run(kind):
        return {"results": {"r": RESULT}, "provenance": {"cohorts": {"c": kind}, "design": []}}

    claim = {"claim": "c", "published": 0.7, "result": "r"}
    papers = {"p": {"notebook": "n", "claims": [claim | {"open": ["real", "made"]}, claim]}}
    runs = {"real": run("open"), "made": run("simulated"), "your_n": run("restricted")}
    card = scorecard(papers, runs)
    assert card["verdict"].tolist() == ["holds", "not run", "not testable without ADNI"]
    assert card["ours"][0].split() == ["0.70", "(0.60", "to", "0.80)"]
    assert card["in"].tolist() == ["c, 100", "–", "–"]
    assert (card["its verdict"] == "holds").all()
    claim["needs"] = ["paths from MCI"]
    assert scorecard(papers, runs)["its verdict"][2] == "not comparable"
