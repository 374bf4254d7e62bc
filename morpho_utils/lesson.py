"""The two things that a lesson borrows: a way to show a chart offline, and a self-check."""

import html
from collections.abc import Callable
from typing import Any

import altair as alt
import numpy as np
from IPython.display import display
from numpy.typing import ArrayLike

from morpho_utils.charts.theme import FIXED, HEIGHT, WIDTH, to_spec
from morpho_utils.data.cohort import STAGES
from morpho_utils.publish.pages import MIME

DIAGNOSIS = alt.Scale(domain=list(STAGES), range=[FIXED[stage] for stage in STAGES])


def show(chart: Any, caption: str, *, alt_text: str, data: str = "Simulated people") -> None:
    """Display an Altair chart in the book's theme, with no need of a network.

    Parameters
    ----------
    chart : Altair chart
    caption : str
    alt_text : str
        What the chart looks like, for a reader who cannot see it.
    data : str
        What kind of data it draws. This opens the caption.
    """
    spec = to_spec(chart)
    if "mark" in spec or "layer" in spec:  # the page can only narrow a view that states its size
        spec = {"width": WIDTH, "height": HEIGHT} | spec
    words = f"<b>{html.escape(data)}.</b> {html.escape(caption)}"
    about = {"caption": words, "alt": alt_text}
    display({MIME: spec, "text/plain": alt_text}, metadata={"morpho": about}, raw=True)
    display({"text/html": f"<p>{words}</p>"}, metadata={"morpho": {"role": "caption"}}, raw=True)


def _fault(answer: Any, expected: ArrayLike, tolerance: float) -> str:
    """Say what is wrong with a numeric answer, or nothing."""
    wanted = np.asarray(expected, dtype=float)
    given = np.squeeze(np.asarray(answer))
    if given.dtype.kind not in "biuf" or given.shape != wanted.shape:
        return f"Expected {f'{wanted.size} numbers' if wanted.ndim else 'one number'}."
    return "" if np.allclose(given, wanted, rtol=0, atol=tolerance) else "Not yet."


def check(
    answer: Any, expected: ArrayLike | Callable[[Any], bool], *, hint: str, tolerance: float = 1e-6
) -> None:
    """Print one line on whether an answer is right. It never raises, or gives the answer away.

    Parameters
    ----------
    answer : anything
        `...` stands for an exercise that has not been tried.
    expected : number, array or callable
        The right value, or a function that tells whether an answer is right.
    hint : str
        Shown with any answer but the right one.
    tolerance : float
        The largest difference allowed, in the answer's units.

    Examples
    --------
    >>> check(0.501, 1 / 2, tolerance=0.01, hint="Count the pairs.")
    Correct.
    >>> check("half", 1 / 2, hint="Count the pairs.")
    Expected one number. Hint: Count the pairs.
    """
    try:
        if answer is ...:
            fault = "No answer yet."
        elif callable(expected):
            fault = "" if expected(answer) else "Not yet."
        else:
            fault = _fault(answer, expected, tolerance)
    except Exception:  # a student's answer can be any object, and fail in any way
        fault = "That is not the kind of answer asked for."
    print(f"{fault} Hint: {hint}" if fault else "Correct.")
