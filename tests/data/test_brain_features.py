import numpy as np
import pandas as pd

from morpho_utils.data.brain_features import brain_features, hippocampal_volume, is_volume
from morpho_utils.data.names import CLINICAL
from morpho_utils.data.st_codes import seo_features

SUMS = ["Ventricles", "Hippocampus", "WholeBrain", "Entorhinal", "Fusiform", "MidTemp"]


def test_of_the_clinical_table_only_its_volumes_are_brain_features():
    assert brain_features(CLINICAL) == SUMS


def test_sums_give_way_to_their_parts():
    found = brain_features([*seo_features(), "Left-Lateral-Ventricle", "TotalGrayVol", *CLINICAL])
    dropped = {"Left-Cerebral-Cortex", "Right-Cerebral-Cortex"}
    assert set(found) == set(seo_features()) - dropped | {"Left-Lateral-Ventricle"}


def test_volumes_are_told_from_other_measures():
    assert all(map(is_volume, [*SUMS, "Left-Amygdala", "Brain-Stem", "lh_insula_volume"]))
    assert not any(map(is_volume, ["lh_insula_thickness", "lh_insula_area", "nWBV", "MMSE"]))


def test_one_hippocampus_is_not_taken_for_both():
    sides = pd.DataFrame({"Left-Hippocampus": [3.0, 3], "Right-Hippocampus": [4, np.nan]})
    np.testing.assert_array_equal(hippocampal_volume(sides), [7, np.nan])
    assert hippocampal_volume(sides[["Left-Hippocampus"]]) is None
