import numpy as np
import pandas as pd
import pytest

from morpho_utils.lesson import check

WRONG = [..., None, "0.75", 0.7, np.nan, True, [], [0.75, 0.75], [1, [2]], {}, len, pd.DataFrame()]


@pytest.mark.parametrize("answer", [0.75, 0.751, np.float32(0.75), pd.Series([0.75])])
def test_a_right_answer_may_come_in_any_wrapping(answer, capsys):
    check(answer, 3 / 4, tolerance=0.005, hint="Count.")
    assert capsys.readouterr().out == "Correct.\n"


@pytest.mark.parametrize("expected", [3 / 4, [3 / 4, 1], lambda chart: chart.mark == "bar"])
@pytest.mark.parametrize("answer", WRONG)
def test_a_wrong_answer_gets_one_line_that_gives_nothing_away(answer, expected, capsys):
    check(answer, expected, tolerance=0.005, hint="Count.")
    (line,) = capsys.readouterr().out.splitlines()
    assert line.endswith("Hint: Count.") and "75" not in line
