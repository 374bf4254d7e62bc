"""The README's findings are the build's."""

import json
import re

import pandas as pd
import pytest

from morpho_utils.paths import SOURCE

RUNS = SOURCE / "_build" / "runs"
QUOTED = [
    "r_age_axis0",
    "auc_lle",
    "auc_hippocampus",
    "tsne_accuracy_as_published",
    "majority_accuracy",
    "error_over_last_value",
    "forecast_auc_age_mmse",
]


def built(page):
    path = RUNS / page / "results.json"
    if not path.exists():
        pytest.skip("needs the book with its open cohorts: run `make book` first")
    return json.loads(path.read_text(encoding="utf-8"))


@pytest.mark.parametrize("number", range(len(QUOTED)))
def test_a_finding_agrees_with_its_run(number):
    found = built("headlines")["results"][QUOTED[number]]
    text = " ".join((SOURCE / "README.md").read_text(encoding="utf-8").split())
    quoted = re.findall(r"(0\.\d\d) \((0\.\d\d) to (0\.\d\d)\)", text)
    assert len(quoted) == len(QUOTED) and f"{found['people']} " in text
    expected = [found[key] for key in ("value", "low", "high")]
    assert list(map(float, quoted[number])) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("r_age_axis0", "ageing_ants"),
        ("auc_lle", "template_oasis1"),
        ("auc_hippocampus", "template_oasis1"),
        ("tsne_accuracy_as_published", "records_paquid"),
        ("majority_accuracy", "records_paquid"),
        ("error_over_last_value", "progression_paquid"),
        ("forecast_auc_age_mmse", "predict_paquid"),
        ("forecast_map_added_to_mmse", "predict_paquid"),
    ],
)
def test_a_findings_first_fit_is_its_analysis_own(name, page):
    meaning = built("headlines")["provenance"]["meanings"][name]
    fits = pd.read_csv(
        RUNS / "headlines" / "tables" / "single_fits.csv", index_col=["finding", "seed"]
    )
    assert fits.loc[(meaning, 0), "value"] == pytest.approx(built(page)["results"][name]["value"])
