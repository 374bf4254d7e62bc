import re

import pandas as pd

from morpho_utils import charts
from morpho_utils.charts.theme import to_spec
from morpho_utils.publish import figures


def test_a_columns_label_is_centred_under_it():
    table = pd.DataFrame({"x": ["Aa", "Bb"], "y": "row", "share": [0.2, 0.8]})
    drawing = figures.svg(to_spec(charts.heatmap(table, "x", "y", "share")))
    assert re.findall(r'text-anchor="(\w+)"[^>]*>(?:Aa|Bb)<', drawing) == ["middle"] * 2
