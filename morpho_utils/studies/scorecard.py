"""Judge published claims against our own results, by one rule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

HOLDS, DIFFERS = "holds", "differs"
NEEDS_ADNI, NOT_RUN = "not testable without ADNI", "not run"


def verdict(claim: Mapping[str, Any], result: Mapping[str, Any] | None) -> str:
    """Say whether a claim holds, given one entry of a `results.json`.

    A number holds when it lies within 0.05 of our 95% interval, or for a count within a tenth of
    itself. A claim of direction holds when the interval is above zero; one of no difference, when
    it contains zero.

    Examples
    --------
    >>> verdict({"published": 0.65}, {"value": 0.73, "low": 0.71, "high": 0.76})
    'differs'
    """
    if result is None or result["value"] is None:
        return NOT_RUN
    low, high = (result["value"] if result[end] is None else result[end] for end in ("low", "high"))
    if "expect" in claim:
        holds = {"positive": low > 0, "none": low <= 0 <= high}[claim["expect"]]
    else:
        margin = claim.get("margin", 0.1 * claim["published"] if claim["published"] > 1 else 0.05)
        holds = (
            low - margin
            <= claim["published"]
            <= (np.inf if claim.get("at_most") else high + margin)
        )
    return HOLDS if holds else DIFFERS


def _written(result: Mapping[str, Any] | None) -> str:
    if result is None or result["value"] is None:
        return "–"
    interval = "" if result["low"] is None else f" ({result['low']:z.2f} to {result['high']:z.2f})"
    return f"{result['value']:z.2f}{interval}".replace(" ", "\N{NO-BREAK SPACE}")


def _source(run: Any, result: Any) -> str:
    return f"{next(iter(run['provenance']['cohorts']))}, {result['people']:,}" if result else "–"


def scorecard(papers: Mapping[str, Any], runs: Mapping[str, Any]) -> pd.DataFrame:
    """Give a row for each claim and open cohort, with the reader's own cohort beside it.

    `papers` is the content of `claims.yaml`; `runs` maps a page's name to its `results.json`.
    The last four columns hold the numbers again, for a figure.
    A run that involves simulated data is never used.
    """
    real = {
        name: run
        for name, run in runs.items()
        if "simulated" not in run["provenance"]["cohorts"].values()
    }
    rows = []
    for paper, section in papers.items():
        own = real.get(f"your_{section['notebook']}")
        for claim in section["claims"]:
            asked = own and set(claim.get("needs", [])) <= set(own["provenance"]["design"])
            yours = own["results"].get(claim["result"]) if own and asked else None
            words = {"positive": "above 0", "none": "no difference"}
            published = words[claim["expect"]] if "expect" in claim else f"{claim['published']:g}"
            for page in claim.get("open", [""]):
                run = real.get(page)
                result = run["results"][claim["result"]] if run else None
                rows.append(
                    {
                        "paper": paper,
                        "claim": claim["claim"],
                        "published": published,
                        "ours": _written(result),
                        "in": _source(run, result),
                        "verdict": verdict(claim, result) if page else NEEDS_ADNI,
                        "your cohort": _written(yours)
                        + (f", n = {yours['people']:,}" if yours else ""),
                        "its verdict": verdict(claim, yours)
                        if asked or not own
                        else "not comparable",
                        "claimed": claim.get("published"),
                        **{end: (result or {}).get(end) for end in ("value", "low", "high")},
                    }
                )
    return pd.DataFrame(rows)
