"""Judge published claims against our own results, by one rule."""

from collections.abc import Iterable, Iterator, Mapping
from math import inf
from typing import Any

import pandas as pd

HOLDS, DIFFERS, INCONCLUSIVE, MIXED = "holds", "differs", "inconclusive", "mixed"
OTHER_TASK, NEEDS_ADNI, NOT_RUN = "different task", "needs ADNI", "not run"
YOURS = "your cohort"
MARGIN = 0.05

Entry = Mapping[str, Any]


def _ends(result: Entry) -> tuple[float, float]:
    if result["low"] is None or result["high"] is None:
        return result["value"], result["value"]
    return result["low"], result["high"]


def _found(results: Entry, name: str) -> Entry | None:
    result = results.get(name)
    return result if result and result["value"] is not None else None


def agreeing(claim: Entry, results: Entry) -> tuple[float, float]:
    """Give the range of values that agree with a claim of `claims.yaml`.

    Examples
    --------
    >>> agreeing({"rule": "at least", "target": 0.65}, {})
    (0.6, inf)
    """
    target, margin = claim["target"], claim.get("margin", MARGIN)
    if isinstance(target, str):  # a baseline of the same run
        target = _ends(results[target])[1]
    low, high = round(target - margin, 9), round(target + margin, 9)
    return {"at least": (low, inf), "at most": (-inf, high), "near": (low, high)}[claim["rule"]]


def verdict(claim: Entry, results: Entry) -> str:
    """Say whether a claim holds, given the results of one run.

    It holds if our whole interval agrees with it, and differs if none of it does. Otherwise it is
    inconclusive, as it also is when a control without signal agrees too.

    Examples
    --------
    >>> claim = {"result": "r", "rule": "at least", "target": 0.65}
    >>> verdict(claim, {"r": {"value": 0.61, "low": 0.56, "high": 0.67}})
    'inconclusive'
    """
    result = _found(results, claim["result"])
    if result is None or isinstance(claim["target"], str) and not _found(results, claim["target"]):
        return NOT_RUN
    (low, high), (least, most) = _ends(result), agreeing(claim, results)
    if high <= least or low >= most:
        return DIFFERS
    control = _found(results, claim.get("control", ""))
    if control and least < control["value"] < most:
        return INCONCLUSIVE
    return HOLDS if least < low and high < most else INCONCLUSIVE


def overall(verdicts: Iterable[str]) -> str:
    """Join the cohorts' verdicts on one claim. Those that decide it outweigh those that cannot.

    Examples
    --------
    >>> overall([HOLDS, INCONCLUSIVE]), overall([HOLDS, DIFFERS])
    ('holds', 'mixed')
    """
    given = set(verdicts)
    if {HOLDS, DIFFERS} <= given:
        return MIXED
    order = (HOLDS, DIFFERS, INCONCLUSIVE, OTHER_TASK, NEEDS_ADNI)
    return next((word for word in order if word in given), NOT_RUN)


def written(result: Entry, bounds: Iterable[float] = ()) -> str:
    """Write a result with three decimals, or as many as keep its ends apart from the bounds.

    Examples
    --------
    >>> written({"value": 0.1, "low": 0.0002, "high": 0.2}, [0])
    '0.1000 (0.0002 to 0.2000)'
    """
    gaps = [abs(end - bound) for bound in bounds for end in _ends(result) if end != bound]
    decimals = next((n for n in range(3, 7) if min(gaps, default=1) > 10**-n / 2), 7)
    value, (low, high) = result["value"], _ends(result)
    if result["low"] is None:
        return f"{value:,.{0 if value > 1 and value == round(value) else decimals}f} (no interval)"
    return f"{value:z.{decimals}f} ({low:z.{decimals}f} to {high:z.{decimals}f})"


def _range(least: float, most: float) -> str:
    if most == inf:
        return f"above {least:.3g}"
    return f"below {most:.3g}" if least == -inf else f"{least:.3g} to {most:.3g}"


def _row(claim: Entry, run: Entry | None, why_not: str) -> dict[str, Any]:
    """Judge a claim in one run, unless there is a reason why that run asks something else."""
    results = run["results"] if run else {}
    judged = verdict(claim, results)
    if judged == NOT_RUN:
        return {"verdict": NOT_RUN}
    result, bounds = results[claim["result"]], agreeing(claim, results)
    if why_not:
        return {**result, "ours": written(result), "verdict": OTHER_TASK, "note": why_not}
    row = {**result, "ours": written(result, bounds), "agrees": _range(*bounds), "verdict": judged}
    if control := _found(results, claim.get("control", "")):
        row["note"] = f"a control without signal gives {control['value']:.3f}"
    return row


def _rows(claim: Entry, own: str, runs: Entry, cohorts: Entry) -> Iterator[dict[str, Any]]:
    pages = dict.fromkeys(claim.get("open", []), "") | claim.get("other", {})
    for page, why_not in pages.items():
        yield {"page": page, "cohort": cohorts[page], **_row(claim, runs.get(page), why_not)}
    if not pages:
        yield {"verdict": NEEDS_ADNI}
    if own in runs:
        lacks = [n for n in claim.get("needs", []) if n not in runs[own]["provenance"]["design"]]
        why_not = f"needs {' and '.join(lacks)}" if lacks else ""
        yield {"page": own, "cohort": YOURS, **_row(claim, runs[own], why_not)}


def scorecard(claims: Entry, runs: Entry) -> pd.DataFrame:
    """Give a row for each claim and each cohort that bears on it, the reader's own included.

    `claims` is the content of `claims.yaml`; `runs` maps a page's name to its `results.json`.
    A run that involves simulated data is never used.
    """
    real = {
        name: run
        for name, run in runs.items()
        if "simulated" not in run["provenance"]["cohorts"].values()
    }
    rows = [
        {
            "paper": paper,
            "claim": claim["claim"],
            "main": claim.get("main", False),
            "published": claim.get("published") or f"{claim['target']:g}",
            "claimed": None if "published" in claim else claim["target"],
            "result": claim["result"],
            **row,
        }
        for paper, section in claims["papers"].items()
        for claim in section["claims"]
        for row in _rows(claim, f"your_{section['notebook']}", real, claims["cohorts"])
    ]
    words = ["paper", "claim", "published", "agrees", "ours", "cohort", "verdict", "note"]
    words += ["page", "result"]
    numbers = ["claimed", "value", "low", "high", "people"]
    card = pd.DataFrame(rows, columns=[*words, "main", *numbers])
    card = card.astype(dict.fromkeys(numbers, float) | dict.fromkeys(words, object))
    return card.fillna(dict.fromkeys(words, ""))


def _evidence(row: Any, book_url: str) -> str:
    """Write one cohort's verdict, and the figure behind it with a link to its report."""
    if not row.ours:
        return f"*{row.verdict}*" + (f" in {row.cohort}" if row.cohort else "")
    ours = f"[{row.ours}]({book_url}{row.page}.html#{row.result})" if book_url else row.ours
    note = f"; {row.note}" if row.note else ""
    return f"*{row.verdict}*: {ours} in {row.cohort}, {row.people:,.0f} people{note}"


def summary(card: pd.DataFrame, book_url: str = "") -> str:
    """Write each paper's main claims in Markdown, with one verdict each from the open cohorts."""
    lines = []
    for paper, claims in card[card["main"]].groupby("paper", sort=False):
        lines.append(f"\n### {paper}\n")
        for claim, rows in claims.groupby("claim", sort=False):
            joined = overall(rows.loc[rows["cohort"] != YOURS, "verdict"])
            joined, published = joined[0].upper() + joined[1:], rows["published"].iloc[0]
            lines.append(f"- **{joined}.** {claim} (published: {published}).")
            lines += [f"  - {_evidence(row, book_url)}" for row in rows.itertuples() if row.page]
    return "\n".join(lines)


def details(card: pd.DataFrame, book_url: str = "") -> str:
    """Write one paper's rows of the scorecard as a Markdown table, naming each claim once."""
    lines = ["| Claim, and published value | Verdict, and our value |", "|---|---|"]
    for claim, rows in card.groupby("claim", sort=False):
        named = f"{claim}: **{rows['published'].iloc[0]}**."
        if ranges := list(dict.fromkeys(filter(None, rows["agrees"]))):
            named += f" Agrees if {', or for your cohort '.join(ranges)}."
        for row in rows.itertuples():
            lines.append(f"| {named} | {_evidence(row, book_url)} |")
            named = ""
    return "\n".join(lines)
