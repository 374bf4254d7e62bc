"""What stage each person was at and when, under whatever names the cohort gives its stages."""

import pandas as pd

from morpho_utils.data.cohort import STAGES, Cohort
from morpho_utils.errors import MorphoError, suggest

MIN_PER_GROUP = 10
SAME_VISIT_YEARS = 0.25  # a scan and a clinic day this close describe the same state


def stages_of(visits: pd.DataFrame) -> tuple[str, ...]:
    """List the stages of a table's `diagnosis`, mildest first. Plain text means the usual three."""
    kind = visits["diagnosis"].dtype
    return (
        tuple(kind.categories) if isinstance(kind, pd.CategoricalDtype) and kind.ordered else STAGES
    )


def is_unimpaired(visits: pd.DataFrame) -> pd.Series:
    """Flag the rows at the first stage."""
    return visits["diagnosis"].isin(stages_of(visits)[:1])


def diagnosis_at(table: pd.DataFrame, *, carry_years: float = 1) -> pd.Series:
    """Give each row of a cohort's table the diagnosis that held then, wherever it was recorded.

    That is its own; or else the nearest within three months, since a scan is seldom on the clinic
    day; or else the latest earlier one, for up to `carry_years`.
    """
    known = table[["diagnosis"]].assign(years=table["years"].where(table["diagnosis"].notna()))
    earlier, later = (
        known.groupby(table["subject"]).ffill(),
        known.groupby(table["subject"]).bfill(),
    )
    since, until = table["years"] - earlier["years"], later["years"] - table["years"]
    held = earlier["diagnosis"].where(since <= max(carry_years, SAME_VISIT_YEARS))
    return held.mask((until <= SAME_VISIT_YEARS) & ~(since <= until), later["diagnosis"])


def has_reached(visits: pd.DataFrame, stage: str) -> pd.Series:
    """Flag each person's first row at `stage` or worse, and every row after it."""
    stages = stages_of(visits)
    there = visits["diagnosis"].isin(stages[stages.index(stage) :])
    return there.groupby(visits["subject"].to_numpy()).cummax()


def last_diagnoses(cohort: Cohort) -> pd.DataFrame:
    """Give each person's last `diagnosis` and its `years`, by `subject`, scanned then or not."""
    known = cohort.table[["subject", "years", "diagnosis"]].dropna()
    return known.groupby("subject").last()


def find_stage(cohort: Cohort, name: str) -> str:
    """Match a parameter to one of the cohort's stages, in any letter case."""
    for stage in cohort.stages:
        if stage.casefold() == name.casefold():
            return stage
    raise MorphoError(f"{cohort.name} has no stage {name!r}. {suggest(name, cohort.stages)}")


def choose_stages(cohort: Cohort, start: str = "auto", end: str = "auto") -> tuple[str, str]:
    """Settle the starting stage, and the stage that counts as conversion (that one or worse).

    Left at "auto", they are the cohort's own defaults; failing that the last step, such as MCI to
    dementia in the papers; and where too few people take it, the first step that the cohort has.
    """
    stages = cohort.stages
    start, end = (
        name if name.lower() == "auto" else find_stage(cohort, name) for name in (start, end)
    )
    known = cohort.table[["subject", "diagnosis"]].dropna().groupby("subject")["diagnosis"]
    last_step = (known.first() == stages[-2]) & (known.last() == stages[-1])
    if start not in stages:
        late = last_step.sum() >= MIN_PER_GROUP and end not in stages[:-1]
        start = cohort.defaults.get("start_stage", stages[-2] if late else stages[0])
    if end not in stages:
        seen = set(cohort.table["diagnosis"].dropna())
        later = [stage for stage in stages[stages.index(start) + 1 :] if stage in seen]
        end = cohort.defaults.get("end_stage", later[0] if later else stages[-1])
        end = stages[-1] if end == start else end
    if stages.index(start) >= stages.index(end):
        raise MorphoError(f"end_stage ({end}) must come after start_stage ({start}).")
    return start, end


def or_worse(cohort: Cohort, stage: str) -> str:
    """Name an end stage for prose."""
    later = cohort.stages[cohort.stages.index(stage) :]
    return " or ".join("dementia" if name == "Dementia" else name for name in later)
