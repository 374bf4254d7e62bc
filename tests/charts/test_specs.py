"""Every chart is valid Vega-Lite. `to_spec` does not check that, since it would slow each run."""

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils import charts
from morpho_utils.charts.maps import in_unit_squares
from morpho_utils.charts.theme import to_spec
from morpho_utils.data.regions import DKT, cortical_names
from morpho_utils.evaluation.progression import readings


def every_chart():
    rng = np.random.default_rng(0)
    shares = "value risk probability forecast observed share missing sensitivity measured dx dy"
    t = pd.DataFrame({name: rng.random(24) for name in [*shares.split(), "x", "y", "error"]})
    t = t.assign(low=t["value"] - 0.1, high=t["value"] + 0.1, false_positive_rate=t["risk"])
    t = t.assign(subject=np.repeat(list("abcdef"), 4), visit=np.tile([1, 2, 3, 4], 6), people=40)
    t = t.assign(years=t["visit"] / 2, age=70.0 + t["visit"], length=t["visit"], step=t["visit"])
    t = t.assign(**dict.fromkeys(["model", "path", "person", "measurement"], t["subject"]))
    two = np.tile(["One", "Two"], 12)
    t = t.assign(**dict.fromkeys(["group", "map", "cohort", "setting", "rows", "layers"], two))
    t = t.assign(diagnosis=np.tile(["CN", "MCI", "Dementia"], 8), outcome="Stable", centile="50")
    t = t.assign(cluster=t["visit"] - 2, converters=9, chance=0.5, protocol="Sound")
    t = t.assign(feature=cortical_names(DKT)[:24], found=t["value"] > 0.3)
    t = t.assign(stage=t["x"], pace=t["y"], stage_sd=0.1, pace_sd=0.1, correlation=0.2)
    grid = pd.MultiIndex.from_product([[0.0, 1], [0.0, 1], [70, 80]], names=["x", "y", "age"])
    fans, titles = t[["subject", "visit", "age", "value", "low", "high"]], ["Stage", "Pace"]
    return {
        "agreement": charts.agreement(t, "risk", label="model", by="group", titles=titles),
        "arrows": charts.arrows(t, t),
        "atlas": charts.atlas(t),
        "bars": charts.bars(t, "feature", "value", title="SD", by="group"),
        "calibration": charts.calibration(t),
        "centile_curves": charts.centile_curves(t, t, title="mm"),
        "checks": charts.checks(t, title="SD", expected=1, band=(0.8, 1.2)),
        "cluster_maps": charts.cluster_maps(t),
        "density": charts.density(t, "group"),
        "effect_brains": charts.effect_brains(t)["thickness"],
        "effect_sizes": charts.effect_sizes(t),
        "example_paths": charts.example_paths(t),
        "gallery": charts.gallery({"A": t[["x", "y"]].to_numpy()}, t[["diagnosis", "group"]]),
        "gaps": charts.gaps(t),
        "heatmap": charts.heatmap(t, "visit", "model", "share"),
        "highlighted": charts.highlighted(t, "map", "person"),
        "histogram": charts.histogram(t, "x", by="group"),
        "intervals": charts.intervals(t[::4], by="protocol"),
        "ladder": charts.ladder(t[:4].assign(step=list("aabb")), title="AUC"),
        "lines": charts.lines(t, "visit", "value", by="model", x_mark=2, y_mark=0.5),
        "losses": charts.losses(t),
        "over": charts.over(t, t, "diagnosis"),
        "panels": charts.panels(t, "map", "age"),
        "path_panels": charts.path_panels(t, t, ["a", "b"]),
        "path_picker": charts.path_picker(t, t, readings(t, t["x"]), start="a"),
        "person_paths": charts.person_paths(t),
        "regions": charts.regions(t.set_index("feature")["value"], title="r"),
        "risk_surface": charts.risk_surface(grid.to_frame().assign(risk=0.4), t),
        "roc": charts.roc(t, by="model", panel="group"),
        "scatter": charts.scatter(t, "probability"),
        "settings": charts.settings(t.drop_duplicates(["setting", "model"])),
        "slider": charts.slider(t, "visit", "diagnosis"),
        "spaghetti": charts.spaghetti(t, t, title="mm"),
        "stage_density": charts.stage_density(t, titles),
        "stage_explorer": charts.stage_explorer(
            t, t[t["subject"] == "a"], fans, {"One": "a"}, "MMSE", titles=titles
        ),
        "stage_map": charts.stage_map(t, titles),
        "survival": charts.survival(t),
        "timeline": charts.timeline(t),
    }


def test_every_chart_is_valid():
    built = every_chart()
    assert set(charts.__all__) - set(built) == {"colour_limit", "points", "separate", "stacked"}
    for chart in built.values():
        alt.Root.validate(to_spec(chart))


def test_regions_have_plain_names():
    name = "lh_cuneus_thickness"
    table = pd.DataFrame({"feature": [name], "value": 1.0, "low": 0.5, "high": 2.0, "found": True})
    table = table.assign(age=70.0, years=0.0, centile="50", group="CN")
    by_time = (draw(table, title=name) for draw in (charts.centile_curves, charts.spaghetti))
    for chart in (charts.effect_sizes(table), *by_time):
        text = str(to_spec(chart))
        assert "Left cuneus thickness" in text and name not in text


def test_a_row_with_no_place_gets_none_in_a_panel():
    table = pd.DataFrame({"x": [2, 4, np.nan], "y": [1, 1, np.nan], "map": "A"})
    placed = in_unit_squares(table, "map")[["x", "y"]]
    np.testing.assert_array_equal(placed, [[0, 0.5], [1, 0.5], [np.nan, np.nan]])
