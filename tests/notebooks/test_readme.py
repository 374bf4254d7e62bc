"""The README's findings are the build's."""

import json
import re

import pytest

from morpho_utils.paths import SOURCE

QUOTED = [
    "r_age_axis0",
    "auc_lle",
    "auc_hippocampus",
    "tsne_accuracy_as_published",
    "majority_accuracy",
    "error_over_last_value",
    "forecast_auc_age_mmse",
]


@pytest.mark.parametrize("number", range(len(QUOTED)))
def test_a_finding_agrees_with_its_run(number):
    path = SOURCE / "_build" / "runs" / "headlines" / "results.json"
    if not path.exists():
        pytest.skip("needs the book with its open cohorts: run `make book` first")
    found = json.loads(path.read_text(encoding="utf-8"))["results"][QUOTED[number]]
    text = " ".join((SOURCE / "README.md").read_text(encoding="utf-8").split())
    quoted = re.findall(r"(0\.\d\d) \((0\.\d\d) to (0\.\d\d)\)", text)
    assert len(quoted) == len(QUOTED) and f"{found['people']} " in text
    expected = [found[key] for key in ("value", "low", "high")]
    assert list(map(float, quoted[number])) == pytest.approx(expected, abs=0.015)
