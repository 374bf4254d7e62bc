"""The two analyses that need no map, on a lab's own awkward table, for sharing."""

import numpy as np
import pandas as pd
import pytest

from morpho_utils.publish.execute import run_notebook


@pytest.mark.parametrize("name", ["normative_scores", "compare_groups"])
def test_a_shareable_run_names_no_person_and_no_rare_label(name, tmp_path):
    rng, person = np.random.default_rng(0), np.repeat(np.arange(120), 2)
    labels = np.array(["control", "<img src=x>"])[person % 2]
    visits = {
        "subject": [f"SECRET{number}" for number in person],
        "years": np.tile([0, 1.5], 120),
        "age": rng.uniform(50, 85, 120)[person] + np.tile([0, 1.5], 120),
        "sex": rng.choice(["F", "M", ""], 120)[person],
        "site": np.where(person < 6, "SECRET site", "Main"),
        "group": np.where(person == 7, "SECRET group", labels),
        "protein": rng.normal(size=120)[person] + rng.normal(0, 0.3, 240),
    }
    pd.DataFrame(visits).to_csv(tmp_path / "visits.csv", index=False)
    out = tmp_path / "out"
    summary = run_notebook(name, {"cohort": str(tmp_path / "visits.csv")}, out, shareable=True)

    assert {"controls_sd", "slope_difference"} & set(summary["results"])
    files = [path for path in out.rglob("*") if path.is_file()]
    assert not {"z_scores", "centiles", "visits", "converters"} & {path.stem for path in files}
    assert not [path for path in files if b"SECRET" in path.read_bytes()]
    assert "<img src=x>" not in (out / "report.html").read_text()
