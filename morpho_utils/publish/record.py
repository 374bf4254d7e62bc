"""What a run was given, what it did and what it found: its `results.json` and `methods.md`."""

import hashlib
import math
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.cache import code_digest, versions
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import some
from morpho_utils.data.manifest import entries
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.publish import privacy
from morpho_utils.publish.pages import plain
from morpho_utils.publish.parameters import PATH_PARAMETERS, check_parameters, parameters_of

LABELS = {"simulated": "Simulated", "open": "Real, open", "restricted": "Restricted"}
WITHHELD = "A {} is left out here: part of it rests on fewer than five people."


class Record:
    """The part of a `Run` that shows nothing and writes no file."""

    def __init__(self, notebook: str, namespace: dict[str, Any], headline: str) -> None:
        names = list(parameters_of(notebook))
        for cell in namespace.get("In", []):
            if cell.startswith("# Parameters\n"):  # papermill's own cell may hold unknown names
                names += re.findall(r"^(\w+) = ", cell, flags=re.MULTILINE)
        self.notebook, self.headline = notebook, headline
        self.words: dict[str, Any] = {}
        self.given = {name: namespace[name] for name in names}
        self.parameters = check_parameters(notebook, self.given)
        namespace.update(self.parameters)
        self.shareable = os.environ.get("MORPHO_SHAREABLE") == "1"
        self.private = False
        self._wording = privacy.Wording(self.shareable)
        self._steps: dict[str, str] = {}
        self.cohorts: list[Cohort] = []
        self.maps: list[tuple[dict[str, str], str]] = []
        self.results: dict[str, Estimate] = {}
        self.meanings: dict[str, str] = {}
        self.design: list[str] = []  # what was asked, for the scorecard to compare like with like

    def identifier(self, name: str, cohort: Cohort) -> str:
        """Give the ID that a parameter names. papermill's `-p` reads 007 and 1_01 as numbers."""
        given = self.given[name]
        if isinstance(given, str):
            return given
        ids = (
            pd.concat([cohort.table["subject"], cohort.excluded["id"]])
            .astype("str")
            .drop_duplicates()
        )
        alike = ids[pd.to_numeric(ids.str.replace("_", ""), errors="coerce") == given]
        if len(alike) > 1:
            raise MorphoError(
                f"{name} arrived as the number {given}, which fits the IDs {some(alike)}. Give it "
                f"as text: in quotes, or with papermill's `-r {name} ID`."
            )
        return str(alike.iloc[0] if len(alike) else given)

    def label(self, *cohorts: Cohort) -> str:
        """Say what these cohorts are, or by default all that the run uses, to end a caption."""
        names: dict[str, list[str]] = {}
        for cohort in cohorts or self.cohorts:
            names.setdefault(cohort.kind, []).append(cohort.name)
        words = {"simulated": "simulated data", "open": "real data ({})", "restricted": "your data"}
        parts = [words[kind].format(", ".join(dict.fromkeys(n))) for kind, n in names.items()]
        text = " and ".join(parts)
        if not cohorts and any("simulated" in kinds.values() for kinds, _ in self.maps):
            text += " on a simulated map"
        return text[:1].upper() + text[1:]

    def did(self, sentence: str, **values: Any) -> None:
        """Add a step that has just run to `methods.md`. The blanks are as in `say`."""
        if sentence:
            self._steps[sentence] = self._fill(sentence, **values)

    def result(self, name: str, estimate: Estimate, meaning: str = "") -> Estimate:
        """Record an estimate in `results.json`. Its `meaning` says what it measures."""
        if not (self.shareable and privacy.is_too_few(estimate)):
            self.results[name], self.meanings[name] = estimate, meaning
        return estimate

    def record(self, estimates: Mapping[str, Estimate], **meanings: str) -> None:
        """Record several estimates by name, with the meanings of some."""
        for name, estimate in estimates.items():
            self.result(name, estimate, meanings.get(name, ""))

    def _fill(self, text: str, **values: Any) -> str:
        return self._wording.fill(text, self.words | values) or WITHHELD.format("statement")

    def _size(self, cohort: Cohort) -> str:
        return self._fill(
            "{n} people, {visits} visits", n=cohort.n_people, visits=len(cohort.table)
        )

    def _public(self) -> dict[str, Any]:
        own = [*PATH_PARAMETERS, "subject"] if self.shareable else []
        return {
            name: privacy.WITHHELD_VALUE
            if name in own and value not in ("", "none", *entries())
            else value
            for name, value in self.parameters.items()
        }

    def _hashes(self, cohort: Cohort) -> Mapping[str, str]:
        if not self.shareable:
            return dict(cohort.hashes)
        together = "".join(sorted(cohort.hashes.values()))  # a file's name may hold an ID
        return {"all files": hashlib.sha256(together.encode()).hexdigest()}

    def _methods(self, methods: str) -> str:
        methods = " ".join([*self._steps.values(), methods]).strip()
        libraries = versions()
        settings = ", ".join(
            plain(f"{name} = {value}")
            for name, value in self._public().items()
            if name not in PATH_PARAMETERS and value != ""
        )
        data = "; ".join(
            f"{c.name} ({LABELS[c.kind].lower()}; {self._size(c)})" for c in self.cohorts
        )
        named = ("morpho", "python", "scikit-learn", "statsmodels", "umap-learn", "opentsne")
        return (
            f"{methods} {f'Data: {data}. ' if data else ''}Parameters: {settings or 'none'}. "
            f"Software: {', '.join(f'{name} {libraries[name]}' for name in named)}."
        )

    def _summary(self, figures: list[str]) -> dict[str, Any]:
        provenance = {
            "notebook": self.notebook,
            "parameters": self._public(),
            "data": self.label(),
            "cohorts": {c.name: c.kind for c in self.cohorts},
            "maps": [{"cohorts": kinds, "sha256": digest} for kinds, digest in self.maps],
            "private": self.private and not self.shareable,
            "shareable": self.shareable,
            "design": self.design,
            "meanings": self.meanings,
            "headline": [
                n for n, m in self.meanings.items() if m and re.fullmatch(self.headline, n)
            ],
            "figures": figures,
            "versions": versions(),
            "code": code_digest(),
            "inputs": [{"cohort": c.name, "sha256": self._hashes(c)} for c in self.cohorts],
        }
        results = {
            name: {
                k: np.asarray(v).item() if math.isfinite(v) else None for k, v in e.row().items()
            }
            for name, e in self.results.items()
        }
        return {"results": results, "provenance": provenance}
