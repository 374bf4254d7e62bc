import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from morpho_utils.data.simulate import simulate
from morpho_utils.errors import MorphoError
from morpho_utils.methods.records import RecordsTransformer, feature_blocks, transitions

NAN = np.nan
COHORT = simulate("simulated", n_people=60)
VISITS = COHORT.visits
COLUMNS = [name for block in feature_blocks(VISITS, COHORT.features).values() for name in block]
FITTED = RecordsTransformer(COLUMNS).fit(VISITS)


def test_filling_by_hand():
    visits = pd.DataFrame(
        {"subject": list("aaaab"), "years": [0, 1, 2, 5, 0], "z": [NAN, 4, -1, NAN, NAN]}
    )
    sound = RecordsTransformer(["z"]).fill(visits)
    np.testing.assert_array_equal(sound["z"], [NAN, 4, -1, NAN, NAN])
    assert sound["z_bl"].isna().all()
    published = RecordsTransformer(["z"], as_published=True).fill(visits)
    np.testing.assert_array_equal(published, [[4, 4]] * 4 + [[NAN, NAN]])


def test_encoding_by_hand():
    visits = pd.DataFrame(
        {
            "subject": list("abcd"),
            "years": 0.0,
            "sex": ["F", "M", "F", None],
            "u": [1, 3, NAN, 3],
            "v": [0, 0, 2, 2],
        }
    )
    records = RecordsTransformer(["sex", "u", "v"])
    X = records.fit_transform(visits)
    names = ["u_bl", "v_bl", "sex=F", "sex=M", "missingness 1"]
    assert list(records.get_feature_names_out()) == names
    np.testing.assert_allclose(X[:, 0], np.array([-2, 1, 1, 1]) / 2**0.5)
    np.testing.assert_allclose(X[:, 1:4], [[-1, 1, 0], [-1, 0, 1], [1, 1, 0], [1, 0, 0]])
    np.testing.assert_allclose(np.abs(X[:, 4]), [0.25, 0.25, 0.75, 0.25])


@given(st.floats(0, 6), st.integers(0, 100))
def test_a_visit_depends_on_neither_the_future_nor_other_people(until, seed):
    people = VISITS["subject"].sample(5, random_state=seed)
    part = VISITS[VISITS["subject"].isin(people) & (VISITS["years"] <= until)]
    part = part.sample(frac=1, random_state=seed)
    expected = FITTED.transform(VISITS)[part.index]
    np.testing.assert_allclose(FITTED.transform(part), expected, atol=1e-12)


def test_the_published_filling_does_depend_on_the_future():
    records = RecordsTransformer(COLUMNS, as_published=True).fit(VISITS)
    first = VISITS[VISITS["years"] == 0]
    assert not np.allclose(records.transform(first), records.transform(VISITS)[first.index])


def test_blocks_are_an_allow_list():
    assert not {"site", "phase", "date", "diagnosis", "baseline_group", "years"} & set(COLUMNS)
    assert "lh_insula_thickness" not in COLUMNS
    blocks = feature_blocks(VISITS, ["lh_insula_thickness", "MMSE", "eTIV"])
    assert blocks["regions"] == ["lh_insula_thickness"] and blocks["diagnostic tests"] == ["MMSE"]
    assert list(feature_blocks(VISITS, COHORT.features, keep="csf, pet")) == ["csf", "pet"]
    with pytest.raises(MorphoError, match="Did you mean 'genetics'"):
        feature_blocks(VISITS, COHORT.features, keep="genetic")


def test_unusable_tables_are_refused():
    with pytest.raises(MorphoError, match="first: 'MMSE'"):
        FITTED.transform(VISITS.drop(columns="MMSE"))
    with pytest.raises(MorphoError, match="at least two measurements"):
        RecordsTransformer(["age", "sex"]).fit(VISITS)


def test_transitions_by_hand():
    visits = pd.DataFrame(
        {
            "subject": list("aaabb"),
            "years": [0, 2, 4, 0, 2],
            "diagnosis": ["MCI", None, "Dementia", None, "CN"],
            "baseline_group": ["EMCI"] * 3 + [None] * 2,
        }
    )
    sound, filled = transitions(visits), transitions(visits, fill=True)
    assert sound["left_out"].fillna("").tolist() == [
        "baseline visit",
        "no diagnosis at the visit",
        "",
        *["no baseline diagnosis"] * 2,
    ]
    assert sound.iloc[2, :3].tolist() == ["MCI → Dementia", "EMCI → Dementia", "MCI → MCI"]
    assert filled["transition"][1] == "MCI → MCI"
    assert transitions(visits.drop(columns="baseline_group")).iloc[2, 1] == "MCI → Dementia"


@pytest.mark.parametrize(("share", "n_axes"), [(0.0, 0), (0.5, 1), (1.0, 2), (1, 2)])
def test_any_share_of_the_missingness_can_be_kept(share, n_axes):
    a, b = [1, 2, None, None, 5, 6], [None, 2, 3, 4, 5, 7]
    visits = pd.DataFrame({"subject": list("uvwxyz"), "years": 0.0, "a": a, "b": b})
    fitted = RecordsTransformer(["a", "b"], missingness_variance=share).fit(visits)
    assert len(fitted.gap_axes_) == n_axes
