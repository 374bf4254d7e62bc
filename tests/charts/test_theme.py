"""Blue means health and red means disease, to every reader."""

import colorsys
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from morpho_utils.charts import theme
from morpho_utils.charts.person import Backdrop

# Full protanopia, deuteranopia and tritanopia, on linear RGB (Machado et al. 2009).
EYES = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


def rgb(shade):
    return np.array(list(bytes.fromhex(shade[1:]))) / 255


def is_blue_or_red(shade):
    hue, saturation, _ = colorsys.rgb_to_hsv(*rgb(shade))
    return saturation > 0.25 and (185 < 360 * hue < 255 or not 20 < 360 * hue < 310)


def lab(shade, eye):
    x, y, z = np.cbrt(TO_XYZ @ (np.array(EYES[eye]) @ rgb(shade) ** 2.2).clip(0, 1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def test_only_health_and_disease_are_blue_or_red():
    named = {name for name, shade in theme.FIXED.items() if is_blue_or_red(shade)}
    assert named == {"CN", "Control", "Dementia", "Patient", "Converter"}
    ages = pd.DataFrame({"x": np.arange(30.0), "y": np.arange(30.0), "age": np.arange(30.0)})
    others = [
        *theme.PALETTE,
        theme.CONFIG["mark"]["color"],
        *theme.signed_colours(np.linspace(-4, 4, 41), 3),
        *list(theme.stage_colours(list("abcdefg")).values())[1:-2],
        *(shade for _, shade, _ in Backdrop(ages, ["CN", "Dementia"]).dots),
    ]
    assert not list(filter(is_blue_or_red, others))


@pytest.mark.parametrize("eye", EYES)
def test_colours_that_meet_can_be_told_apart(eye):
    diagnoses = [theme.BLUE, theme.AMBER, theme.RED]
    for shades in (theme.PALETTE, diagnoses + theme.PALETTE[:6], theme.SIGNED):
        assert (
            min(np.linalg.norm(lab(a, eye) - lab(b, eye)) for a, b in combinations(shades, 2)) > 12
        )


def test_a_missing_value_has_no_colour():
    assert theme.signed_colours([-9, np.nan, 0], 3).tolist() == ["#8c510a", "", "#f7f7f7"]
