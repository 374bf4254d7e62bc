"""Read a notebook's parameters from its source, and check values against them.

Each line of the parameters cell is `name = literal  # Meaning (allowed).`, where the optional
last bracket lists words and at most one range: `(2 to 200)`, `(fast | paper)`, `(auto | 0 to 9)`.
"""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from morpho_utils.errors import MorphoError, suggest
from morpho_utils.paths import NOTEBOOKS

PATH_PARAMETERS = ("cohort", "reference", "map", "controls", "runs")

_CELL = re.compile(r'^# %%.*"parameters".*\n((?:(?!# %%).*\n)*)', re.MULTILINE)
_RANGE = re.compile(r"(-?[\d.]+) to (-?[\d.]+)")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Parameter:
    """One line of a parameters cell."""

    name: str
    default: Any
    meaning: str

    @property
    def allowed(self) -> list[str]:
        """The words and range in the meaning's last bracket."""
        bracket = re.search(r"\(([^()]*)\)\.?$", self.meaning)
        parts = bracket[1].split(" | ") if bracket else []
        return parts if len(parts) > 1 or any(map(_RANGE.fullmatch, parts)) else []

    def check(self, value: Any) -> Any:
        """Return a value, typed or as text, in this parameter's type."""
        text = str(value)
        if isinstance(self.default, bool):
            if text.lower() not in _BOOLEANS:
                raise MorphoError(f"{self.name} must be true or false, not {text!r}.")
            return _BOOLEANS[text.lower()]
        words = {word.lower(): word for word in self.allowed if not _RANGE.fullmatch(word)}
        limits = next(filter(None, map(_RANGE.fullmatch, self.allowed)), None)
        if text.lower() in words:
            return words[text.lower()]
        if limits is None:
            if words:
                hint = suggest(text, words.values())
                raise MorphoError(f"{self.name} cannot be {text!r}. {hint}")
            return text
        whole = "." not in limits[0] and not isinstance(self.default, float)
        try:
            number = int(text) if whole else float(text)
        except ValueError:
            number = float("nan")
        if not float(limits[1]) <= number <= float(limits[2]):
            kind = "whole number" if whole else "number"
            expected = [*words.values(), f"a {kind} from {limits[0]}"]
            raise MorphoError(
                f"{self.name} must be {' or '.join(expected)}, not {text!r}. "
                f"The default is {self.default}."
            )
        return number


def notebook_names() -> list[str]:
    """List the notebooks."""
    return sorted(path.stem for path in NOTEBOOKS.glob("*.py"))


def notebook_path(name: str) -> Path:
    """Find a notebook's source by its name."""
    if name not in notebook_names():
        raise MorphoError(f"There is no notebook {name!r}. {suggest(name, notebook_names())}")
    return NOTEBOOKS / f"{name}.py"


def parameters_of(notebook: str) -> dict[str, Parameter]:
    """Read a notebook's parameters, without running it."""
    cell = _CELL.search(notebook_path(notebook).read_text(encoding="utf-8"))
    source = cell[1] if cell else ""
    found = {}
    for line in ast.parse(source).body:
        assert isinstance(line, ast.Assign) and isinstance(line.targets[0], ast.Name)
        name, rest = line.targets[0].id, source.splitlines()[line.lineno - 1][line.end_col_offset :]
        found[name] = Parameter(name, ast.literal_eval(line.value), rest.strip(" #"))
    return found


def check_parameters(notebook: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Check names, types and ranges, and return the values in their types."""
    known = parameters_of(notebook)
    for name in values:
        if name not in known:
            raise MorphoError(f"{notebook} has no parameter {name!r}. {suggest(name, known)}")
    return {name: known[name].check(value) for name, value in values.items()}
