"""A search for subgroups that can fail, and their test on what came later."""

from typing import NamedTuple

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from morpho_utils.cache import cached
from morpho_utils.data.diagnoses import find_stage
from morpho_utils.data.load import load_cohort
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics, subgroups
from morpho_utils.evaluation.rank_tests import dunn_table, kruskal_table
from morpho_utils.evaluation.subgroups import Subgroups, choose_outcome
from morpho_utils.studies.records import Records

find_subgroups = cached(subgroups.find_subgroups)


class Search(NamedTuple):
    """A `summary` of each search at a `stage`, and the `visits` and `groups` of the first."""

    stage: str
    summary: pd.DataFrame
    visits: pd.DataFrame
    groups: Subgroups

    def profile(self) -> pd.DataFrame:
        """Give each `subgroup`'s mean on the twelve measures that separate them most."""
        means = self.groups.profile
        widest = (means.max(axis="columns") - means.min(axis="columns")).nlargest(12).index
        table = (
            means.loc[widest].sort_values(1).add_prefix("Subgroup ").reset_index(names="measure")
        )
        sizes = self.groups.labels.value_counts().sort_index().repeat(len(widest)).to_numpy()
        return table.melt("measure", var_name="subgroup").assign(people=sizes)


def settle(records: Records, stage: str, outcome: str) -> tuple[str, str | None]:
    """Check the stage to search at, by default the worst, and the score to test groups on."""
    cohort = records.cohort
    stage = cohort.table["diagnosis"].max() if stage == "auto" else find_stage(cohort, stage)
    return stage, choose_outcome(cohort.features, outcome)


def search(records: Records, stage: str, *, max_groups: int, random_state: int = 0) -> Search:
    """Search the regional anatomy and the record, at each person's first visit at a stage."""
    sources = {
        "Regional anatomy": subgroups.anatomy(records.cohort.features),
        "The record": records.columns,
    }
    found = {
        name: (rows, find_subgroups(rows, max_groups=max_groups, random_state=random_state))
        for name, columns in sources.items()
        if subgroups.can_be_divided(rows := subgroups.index_visits(records.visits, stage, columns))
    }
    if not found:
        raise MorphoError(
            f"It needs {subgroups.MIN_PEOPLE} people with {stage}, and three measurements that are "
            "continuous and mostly present."
        )
    summary = pd.DataFrame({"searched": name, **one.summary()} for name, (_, one) in found.items())
    return Search(stage, summary, *next(iter(found.values())))


@cached
def control() -> Subgroups:
    """Run the same search on simulated people who are known to have no subgroups."""
    null = load_cohort("simulated-null")
    return find_subgroups(
        subgroups.index_visits(null.visits, "Dementia", subgroups.anatomy(null.features))
    )


def later_decline(
    records: Records, found: Search, outcome: str | None
) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """Compare the groups' later change in a score: their means, the rank test and its pairs."""
    if outcome:
        decline, labels = (
            subgroups.later_slopes(records.visits, found.visits, outcome),
            found.groups.labels,
        )
        if len(test := kruskal_table(decline.to_frame(), labels)):
            rates = {
                f"Subgroup {k:.0f}": metrics.mean(own)
                for k, own in decline.dropna().groupby(labels)
            }
            table = metrics.estimates_table(rates, name="subgroup")
            return (
                table.rename(columns={"value": "change a year"}),
                test.iloc[0],
                dunn_table(decline, labels),
            )
    raise MorphoError("It needs an `outcome`, and later visits that measured it.")


def agreement_with_truth(records: Records, found: Search) -> float | None:
    """Give the adjusted Rand index with the patterns that a simulator planted, if it did."""
    truth, labels = records.cohort.truth, found.groups.labels
    if truth is None or truth["pattern"].nunique() < 2:
        return None
    return adjusted_rand_score(truth["pattern"][labels.index], labels)
