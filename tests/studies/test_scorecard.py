import pytest
import yaml

from morpho_utils.paths import BOOK
from morpho_utils.studies.scorecard import details, overall, scorecard, summary, verdict, written

CLAIMS = yaml.safe_load((BOOK / "claims.yaml").read_text(encoding="utf-8"))


def estimate(value, low=None, high=None):
    return {"value": value, "low": low, "high": high, "people": 100}


def run(kind="open", design=(), **results):
    return {"results": results, "provenance": {"cohorts": {"c": kind}, "design": list(design)}}


@pytest.mark.parametrize(
    ("rule", "target", "margin", "ours", "expected"),
    [
        ("at least", 0.65, 0.05, (0.73, 0.71, 0.76), "holds"),  # stronger than published
        ("at least", 0.65, 0.05, (0.61, 0.56, 0.67), "inconclusive"),
        ("at least", 0.65, 0.05, (0.55, 0.50, 0.59), "differs"),
        ("at most", -0.88, 0.05, (-0.86, -0.88, -0.84), "holds"),
        ("at most", -0.88, 0.05, (0.88, 0.86, 0.90), "differs"),  # the other sign
        ("at least", 0, 0, (0.1, 0.001, 0.2), "holds"),
        ("at least", 0, 0, (0.1, -0.1, 0.3), "inconclusive"),  # the paper's way, but unsure
        ("at least", 0, 0, (-0.1, -0.2, -0.01), "differs"),
        ("near", 0, 0.05, (0.02, 0.01, 0.04), "holds"),  # a difference too small to matter
        ("near", 0, 0.05, (0.0, -0.2, 0.2), "inconclusive"),  # a wide interval proves nothing
        ("near", 0, 0.05, (0.1, 0.06, 0.14), "differs"),
        ("near", 0.029, 0.01, (0.031,), "holds"),
        ("near", 0.029, 0.01, (0.04,), "differs"),
        ("near", 0, 0.05, (None,), "not run"),
    ],
)
def test_the_rule(rule, target, margin, ours, expected):
    claim = {"result": "r", "rule": rule, "target": target, "margin": margin}
    assert verdict(claim, {"r": estimate(*ours)}) == expected


def test_a_classifier_that_does_nothing_passes_no_claim():
    idle = dict.fromkeys(
        [f"tsne_{score}_as_published" for score in ("accuracy", "precision", "f1")]
        + ["tsne_accuracy_shuffled"],
        estimate(0.97, 0.96, 0.98),
    ) | dict.fromkeys(
        ["tsne_balanced_accuracy", "unchanged_balanced_accuracy"], estimate(0.5, 0.5, 0.5)
    )
    runs = {"records_paquid": run(**idle), "your_ehr_manifold_comparison": run(**idle)}
    card = scorecard(CLAIMS, runs).query("ours != ''")
    assert card.groupby("cohort")["verdict"].agg(list).to_dict() == {
        "PAQUID": ["differs", *["different task"] * 3],
        "your cohort": ["differs", *["inconclusive"] * 3],
    }


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["inconclusive", "differs"], "differs"),
        (["holds", "differs", "inconclusive"], "mixed"),
        (["different task", "inconclusive"], "inconclusive"),
        (["not run", "not run"], "not run"),
    ],
)
def test_cohorts_are_joined(verdicts, expected):
    assert overall(verdicts) == expected


def test_enough_decimals_to_see_the_verdict():
    assert written(estimate(0.65, 0.59996, 0.7), [0.6]) == "0.65000 (0.59996 to 0.70000)"
    assert written(estimate(19.0)) == "19 (no interval)"


def test_simulated_results_are_never_used_and_a_readers_own_stay_apart():
    claim = {"claim": "c", "main": True, "rule": "at least", "target": 0.6, "result": "r"}
    listed = [claim | {"open": ["real", "made"]}, claim | {"claim": "d", "needs": ["paths"]}]
    claims = {
        "cohorts": {"real": "Real", "made": "Made"},
        "papers": {"p": {"notebook": "n", "claims": listed}},
    }
    good, bad = estimate(0.7, 0.6, 0.8), estimate(0.2, 0.1, 0.3)
    runs = {
        "real": run(r=good),
        "made": run("simulated", r=bad),
        "your_n": run("restricted", r=bad),
    }
    card = scorecard(claims, runs)
    assert list(card["verdict"]) == ["holds", "not run", "differs", "needs ADNI", "different task"]
    assert "- **Holds.** c (published: 0.6)." in summary(card)
    assert "[0.700 (0.600 to 0.800)](./real.html#r) in Real, 100 people" in details(card, "./")
    runs["your_n"] = run("restricted", ["paths"], r=bad)
    assert scorecard(claims, runs)["verdict"].iloc[-1] == "differs"


def test_every_page_of_a_claim_is_a_run_of_its_notebook():
    pages = yaml.safe_load((BOOK / "runs.yaml").read_text(encoding="utf-8"))["pages"]
    for paper in CLAIMS["papers"].values():
        for claim in paper["claims"]:
            for page in (*claim.get("open", []), *claim.get("other", {})):
                assert pages[page]["notebook"] == paper["notebook"]
