"""The simulator's constants, which live in the data files beside this one."""

from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

FOLDER = Path(__file__).parent


@cache
def settings() -> dict[str, Any]:
    """The contents of `study.yaml`."""
    return yaml.safe_load((FOLDER / "study.yaml").read_text(encoding="utf-8"))


@cache
def table(name: str) -> pd.DataFrame:
    """One of the CSV tables, indexed by its first column."""
    return pd.read_csv(FOLDER / f"{name}.csv", comment="#", index_col=0, skipinitialspace=True)
