"""The one form in which every analysis receives its data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import pandas as pd

STAGES = ("CN", "MCI", "Dementia")
DIAGNOSIS = pd.CategoricalDtype(STAGES, ordered=True)
COLUMNS = ("subject", "years", "age", "sex", "site", "diagnosis")

Kind = Literal["simulated", "open", "restricted"]


@dataclass(frozen=True, eq=False)
class Cohort:
    """People, their visits and what was measured at each.

    Attributes
    ----------
    name : str
        The manifest name, or "your cohort". Never a path: it is shown on pages.
    kind : {"simulated", "open", "restricted"}
        Anything given by path is restricted.
    table : DataFrame
        One row per visit, sorted by person and time, on a plain range index: `subject` (text),
        `years` since the first visit, `age` at the visit, `sex` (F, M), `site` (text),
        `diagnosis` (one of the ordered `stages`, or missing), then the columns named in `features`.
    features : list of str
        The measurements: floats, missing where not measured.
    details : DataFrame
        What describes a visit without being a measurement, row for row with `table`. Any of:
        `date`, `phase`, `field_strength` (tesla), `surface_holes`, `qc` (Pass, Partial, Fail),
        `baseline_group` (CN, SMC, EMCI, LMCI, AD), `ethnicity`, `race`, `marital_status`, and the
        software's `version` and `stream` (cross-sectional or longitudinal). `death_age` stands on
        every row of someone who is known to have died.
        `group` is a label with no order. The `covariates` are here too.
    covariates : list of str
        Columns of `details`, numbers or text, that adjust norms, slopes and forecasts. They never
        make a map's axes.
    excluded : DataFrame
        Every row that was left out, with its `source`, `row`, `id` and `reason`.
    notes : tuple of str
        What the reader recognised and decided.
    atlas : {"DKT", "Desikan"} or None
        The parcellation behind the cortical features.
    software : str or None
        What measured them, such as "FreeSurfer" or "ANTs". Scales differ between programs.
    normalised : bool
        Whether the features are already normative z-scores.
    credit : str
        The acknowledgement, in Markdown, that every page showing these data must carry.
    defaults : mapping
        Notebook parameters that suit this cohort, used where a parameter is left at "auto".
    hashes : mapping
        SHA-256 of each input, by file name.
    truth : DataFrame or None
        For simulated cohorts, the hidden state behind each row of `table`.
    """

    name: str
    kind: Kind
    table: pd.DataFrame = field(repr=False)
    features: list[str] = field(repr=False)
    details: pd.DataFrame = field(repr=False)
    excluded: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["source", "row", "id", "reason"]), repr=False
    )
    notes: tuple[str, ...] = field(default=(), repr=False)
    atlas: str | None = None
    software: str | None = None
    normalised: bool = False
    credit: str = field(default="", repr=False)
    defaults: Mapping[str, Any] = field(default_factory=dict, repr=False)
    hashes: Mapping[str, str] = field(default_factory=dict, repr=False)
    truth: pd.DataFrame | None = field(default=None, repr=False)
    covariates: list[str] = field(default_factory=list, repr=False)

    @property
    def stages(self) -> tuple[str, ...]:
        """The diagnoses from unimpaired to worst: CN, MCI and Dementia, or the cohort's own."""
        return tuple(self.table["diagnosis"].cat.categories)

    @property
    def n_people(self) -> int:
        """The number of people."""
        return int(self.table["subject"].nunique())

    @property
    def visits(self) -> pd.DataFrame:
        """`table` and `details` side by side."""
        return pd.concat([self.table, self.details], axis="columns")

    def take(self, rows: pd.Series) -> Self:
        """Keep the visits that are true in `rows`."""
        table, details = (part[rows].reset_index(drop=True) for part in (self.table, self.details))
        truth = None if self.truth is None else self.truth[rows].reset_index(drop=True)
        return replace(self, table=table, details=details, truth=truth)
