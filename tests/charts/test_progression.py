import re

import numpy as np
import pandas as pd
import vl_convert

from morpho_utils.charts import progression
from morpho_utils.charts.theme import to_spec
from morpho_utils.evaluation.progression import readings

ODD = "<b>'+datum.x+'"
TEMPLATE = pd.DataFrame({"x": [-2.0, 2], "y": [-2.0, 2], "probability": [0.1, 0.9]})
SCANS = pd.DataFrame(
    {
        "subject": ["007"] * 3 + [ODD] * 2,
        "visit": [1, 2, 3, 1, 2],
        "years": [0.0, 1, 2, 0, 1],
        "x": [-1, -0.99, 1, 0, 0],
        "y": [0.0, 0, 0, 1, -1],
    }
).assign(diagnosis="MCI", probability=0.5, age=77.0)


def tables(chart):
    found = []
    to_spec(chart, lambda table: found.append(table) or table)
    return found


def texts(chart):
    svg = vl_convert.vegalite_to_svg(to_spec(chart))
    return re.findall(r">([^<>]+)</(?:text|tspan)>", svg)


def test_arrows_point_along_long_steps_and_crowded_visits_lose_their_number():
    chart = progression.path_panels(SCANS, TEMPLATE, ["007", ODD])
    steps = next(table for table in tables(chart) if "angle" in table)
    assert steps.dropna(subset="mid_x")["angle"].tolist() == [90, 180]
    assert steps["numbered"].tolist() == [True, False, True, True, True]
    assert "age" not in steps
    titles = {"Person 007, 2.0 years", "Person &lt;b&gt;'+datum.x+', 1.0 years"}
    assert titles <= set(texts(chart))


def test_the_picker_shows_the_chosen_persons_readings():
    table = readings(SCANS, TEMPLATE["x"])
    for person, rate in (("007", "+1.00"), (ODD, "+0.00")):
        shown = texts(progression.path_picker(SCANS, TEMPLATE, table, start=person))
        assert [text for text in shown if text.startswith("Rate")] == [f"Rate: {rate} SD a year"]


def test_a_shortened_list_keeps_the_opening_person(monkeypatch):
    monkeypatch.setattr(progression, "MAX_PEOPLE", 1)
    chart = progression.path_picker(SCANS, TEMPLATE, readings(SCANS, [0]), start=ODD)
    carried = np.concatenate([table["subject"] for table in tables(chart) if "subject" in table])
    assert set(carried) == {ODD}
