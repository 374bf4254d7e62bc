import io
import json

import numpy as np
import pandas as pd
import vl_convert

from morpho_utils.charts.linked import MAX_VISITS, OTHER, gallery
from morpho_utils.charts.theme import to_spec


def test_the_gallery_links_a_sample_of_rows_and_keeps_labels_as_text():
    x = np.arange(4000.0)
    labels = pd.DataFrame(
        {"Half": np.where(x < 2000, "datum.x'<b>", "late"), "Site": (x % 30).astype(str)}
    )
    spec = to_spec(gallery({"One": np.c_[x, x], "Two": np.c_[-x, 0 * x]}, labels))
    tables = [pd.read_csv(io.StringIO(text)) for text in spec.pop("datasets").values()]
    key, points = sorted(tables, key=len)
    assert len(points) == MAX_VISITS
    assert ((points["x0"] + points["x1"] - 500).abs() <= 1).all()
    assert (
        points.loc[points["x0"] > 251, "c0"].map(key.set_index("code")["label"]) == "late"
    ).all()
    assert key["label"].tolist()[-1] == OTHER and len(key) == 2 + 11
    assert "<b>" not in json.dumps(spec)
    brush = next(p for p in spec["params"] if p["name"] == "gallery_brush")
    assert len(brush["views"]) == 2


def test_the_gallery_draws_every_visit_in_every_panel():
    points = np.random.default_rng(0).normal(size=(30, 2))
    chart = gallery({"One": points, "Two": -points}, pd.DataFrame({"Diagnosis": ["CN"] * 30}))
    assert vl_convert.vegalite_to_svg(to_spec(chart)).count('fill="#0072B2"') == 2 * 30 + 1
