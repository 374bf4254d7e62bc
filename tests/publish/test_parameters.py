import pytest

from morpho_utils import MorphoError
from morpho_utils.publish.parameters import (
    Parameter,
    check_parameters,
    notebook_names,
    parameters_of,
)


@pytest.mark.parametrize("notebook", notebook_names())
def test_every_parameter_is_explained_and_accepts_its_default(notebook):
    for one in parameters_of(notebook).values():
        assert one.meaning.endswith(".")
        assert one.check(one.default) == one.default


@pytest.mark.parametrize(
    ("default", "meaning", "given", "expected"),
    [
        ("", "An ID.", "007", "007"),
        (20, "Neighbours (2 to 200).", "30", 30),
        (0.1, "A share (0 to 1).", "1", 1.0),
        ("auto", "Years (auto | 0.5 to 20).", "2.5", 2.5),
        ("auto", "A stage (auto | CN | MCI).", "mci", "MCI"),
        ("a", "A name (or a path).", "b", "b"),
        (True, "A switch.", "false", False),
    ],
)
def test_text_takes_the_parameters_type(default, meaning, given, expected):
    found = Parameter("name", default, meaning).check(given)
    assert found == expected and type(found) is type(expected)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n_neighbours", 5, "Did you mean 'n_neighbors'"),
        ("n_neighbors", "many", "whole number from 2 to 200"),
        ("n_neighbors", 2.5, "whole number"),
        ("n_neighbors", 1, "from 2 to 200"),
        ("n_neighbors", True, "whole number"),
        ("min_age", "nan", "auto or a whole number"),
        ("optimizer", "fats", "Did you mean 'fast'"),
    ],
)
def test_mistakes_are_named(name, value, message):
    with pytest.raises(MorphoError, match=message):
        check_parameters("nomis_reference_embedding", {name: value})
