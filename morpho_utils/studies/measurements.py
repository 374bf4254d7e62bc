"""Which columns and which groups an analysis of each measurement in turn should take."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from morpho_utils.data.brain_features import brain_features
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.selection import Flow, setting, usable
from morpho_utils.errors import MorphoError, suggest
from morpho_utils.methods.records import BLOCKS

_FACTS = f"eTIV|{BLOCKS['demographics']}|{BLOCKS['genetics']}"
_CONTROLS = r"(healthy|normal)?.?(controls?|ctrl|ctl)?|cn|hc|nc|cu|td|non.?demented|placebo"
_PLAIN = {"eTIV": "head size", "surface_holes": "image quality"}


def listed(text: str, choices: Iterable[str], what: str) -> list[str]:
    """Read names that are separated by commas, in any letter case."""
    choices, found = list(choices), []
    for name in [text] if text in choices else map(str.strip, text.split(",")):
        alike = [one for one in choices if one.casefold() == name.casefold()]
        if not alike:
            raise MorphoError(f"There is no {what} {name!r}. {suggest(name, choices)}")
        found.append(name if name in choices else alike[0])
    return list(dict.fromkeys(found))


def choose(cohort: Cohort, wanted: str = "auto") -> list[str]:
    """Choose named columns, "all" measurements, or with "auto" the brain's if most are that.

    Head size, schooling and genotype describe a person, and are taken only by name.
    """
    if wanted not in ("auto", "all"):
        return listed(wanted, cohort.features, "feature")
    varies = cohort.table[cohort.features].nunique() > 1
    names = [name for name in varies.index[varies] if not re.fullmatch(_FACTS, name, re.I)]
    if not names:
        raise MorphoError(f"{cohort.name} has no measurement that varies: see `morpho data check`.")
    brain = brain_features(names)
    return brain if wanted == "auto" and 2 * len(brain) >= len(names) else names


def covariates(cohort: Cohort, features: Sequence[str]) -> list[str]:
    """List what to adjust for besides age and site. Head size and quality concern brains only."""
    scanned = brain_features(features) and not cohort.normalised
    names = ["sex", *(_PLAIN if scanned else ()), *cohort.covariates]
    known = cohort.visits.filter(names).notna().any()
    return [name for name in known.index[known].unique() if name not in features]


def in_words(names: Iterable[str]) -> str:
    """List covariates for a sentence."""
    *most, last = [_PLAIN.get(name, name) for name in names] or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last


def measured(cohort: Cohort, features: Sequence[str], min_age: float | str = 0) -> Flow:
    """Start a flow with the visits that have any of the features, and no failed scan."""
    flow = usable(cohort, features, share=0)
    if "qc" in flow.visits and brain_features(features):
        flow.keep("Did not fail quality control", ~flow.visits["qc"].isin(["Fail"]))
    if youngest := setting(cohort, "min_age", min_age, 0):
        flow.keep(f"Aged {youngest:g} or over", flow.visits["age"] >= youngest)
    return flow


def groups_of(visits: pd.DataFrame) -> list[str]:
    """List the labels in `group`, the commonest first."""
    labels = visits.drop_duplicates("subject").reindex(columns=["group"])["group"].dropna()
    return list(labels.astype(str).sort_values().value_counts().index)


def likely_controls(groups: Iterable[str]) -> list[str]:
    """Pick the labels that plainly mean controls.

    Examples
    --------
    >>> likely_controls(["PD", "Healthy control", "Nondemented", "Demented"])
    ['Healthy control', 'Nondemented']
    """
    return [name for name in groups if len(name) > 1 and re.fullmatch(_CONTROLS, name, re.I)]
