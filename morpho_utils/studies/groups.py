"""Compare groups without a map: each measurement's difference, and each group's yearly change."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from morpho_utils.cache import cached
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import MIN_PER_GROUP
from morpho_utils.data.ledger import some
from morpho_utils.data.selection import first_visits
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import effects, metrics
from morpho_utils.evaluation.movement import FOLLOWED_YEARS
from morpho_utils.evaluation.slopes import Slopes, group_slopes
from morpho_utils.methods.covariates import StandardTerms
from morpho_utils.methods.records import BLOCKS
from morpho_utils.studies import measurements

FEWEST = effects.FEWEST
FOLLOWED_FIRST = ("nWBV", "Hippocampus", "Left-Hippocampus", "MMSE")


@dataclass(frozen=True)
class Groups:
    """People in groups, and the two sides of a contrast.

    Attributes
    ----------
    visits : DataFrame
        The usable visits of everyone in a group of five or more. `group` is the label at the first
        of them, and `years` counts from there.
    first : DataFrame
        The first visit of everyone in the contrast.
    cases, others : list of str
        The groups on each side. A difference is the cases' value minus the others'.
    by : {"diagnosis", "group"}
    """

    cohort: Cohort
    features: list[str]
    visits: pd.DataFrame
    first: pd.DataFrame
    cases: list[str]
    others: list[str]
    by: str
    flow: pd.DataFrame

    @property
    def case(self) -> pd.Series:
        """Who among `first` is a case."""
        return self.first["group"].isin(self.cases)

    @property
    def words(self) -> dict[str, str | int]:
        """Values for the blanks of sentences."""
        sides = {"cases": " or ".join(self.cases), "others": " or ".join(self.others)}
        counts = {"n_cases": int(self.case.sum()), "n_others": int((~self.case).sum())}
        return {**sides, **counts, "by": self.by}


def _sides(contrast: str, labels: list[str]) -> tuple[list[str], list[str]]:
    parts = re.split(r"\s+(?:vs\.?|versus)\s+", contrast.strip(), flags=re.I)
    if len(parts) != 2:
        raise MorphoError(
            f"The contrast {contrast!r} should name two sides, such as 'MCI,Dementia vs CN'. "
            f"The labels here are {some(labels)}."
        )
    cases, others = (measurements.listed(part, labels, "group") for part in parts)
    if both := set(cases) & set(others):
        raise MorphoError(f"{some(sorted(both))} cannot be on both sides of the contrast.")
    return cases, others


def _label_column(cohort: Cohort, by: str, contrast: str) -> str:
    groups = measurements.groups_of(cohort.visits)
    if by == "group" and not groups:
        raise MorphoError(
            f"{cohort.name} has no `group` column. Add one, or use `-p by diagnosis`."
        )
    if by != "auto":
        return by
    if len(groups) < 2:
        return "diagnosis"
    if contrast == "auto" or cohort.table["diagnosis"].isna().all():
        return "group"
    named = {name for side in _sides(contrast, [*groups, *cohort.stages]) for name in side}
    return "group" if named <= set(groups) else "diagnosis"


def _usual_sides(sizes: pd.Series, by: str) -> tuple[list[str], list[str]]:
    """Set every later stage against the first, or the largest other group against the controls."""
    labels = list(sizes.index)
    if by == "diagnosis":
        return labels[1:], labels[:1]
    return list(sizes.iloc[1:].nlargest(1).index), labels[:1]


def choose_groups(
    cohort: Cohort,
    *,
    by: str = "auto",
    contrast: str = "auto",
    features: str = "auto",
    min_age: float | str = "auto",
) -> Groups:
    """Label each person by their `group`, or their diagnosis at their first usable visit."""
    names, by = measurements.choose(cohort, features), _label_column(cohort, by, contrast)
    labels = list(cohort.stages)
    if by == "group":
        labels = measurements.groups_of(cohort.visits)
        labels = list(dict.fromkeys([*measurements.likely_controls(labels), *labels]))
    flow = measurements.measured(cohort, names, min_age)
    known = flow.visits[by].notna().groupby(flow.visits["subject"]).cummax()
    flow.keep(f"With a {by} by then", known)
    label = flow.visits.groupby("subject")[by].transform("first").astype(str)
    flow.visits = flow.visits.assign(group=pd.Categorical(label, labels, ordered=by == "diagnosis"))
    sizes = first_visits(flow.visits)["group"].value_counts(sort=False)
    large = sizes[sizes >= FEWEST]
    cases, others = _usual_sides(large, by) if contrast == "auto" else _sides(contrast, labels)
    if min(large.filter(side).sum() for side in (cases, others)) < MIN_PER_GROUP:
        found = some([f"{name}: {n}" for name, n in sizes.items() if n]) or "no labels"
        raise MorphoError(
            f"Comparing groups needs {MIN_PER_GROUP} people on each side. By {by} at the first "
            f"usable visit, {cohort.name} has {found}. Change `contrast`, `by` or `min_age`, or "
            "add a `group` column."
        )
    cases, others = ([name for name in side if name in large] for side in (cases, others))
    flow.keep("In a group of five or more", flow.visits["group"].isin(large.index))
    years = flow.visits["years"] - flow.visits.groupby("subject")["years"].transform("first")
    visits = flow.visits.assign(years=years)
    flow.keep("First visit (the slopes use all)", ~flow.visits["subject"].duplicated())
    flow.keep("In the contrast", flow.visits["group"].isin([*cases, *others]))
    return Groups(cohort, names, visits, flow.visits, cases, others, by, flow.table)


def describe(data: Groups) -> pd.DataFrame:
    """Count each group's people, and give their mean age and follow-up."""
    people = data.visits.groupby("subject").agg(
        group=("group", "first"), age=("age", "first"), years=("years", "last")
    )
    groups = people.groupby("group", observed=True)
    table = groups.agg(people=("years", "size"), age=("age", "mean"), years=("years", "mean"))
    table = table.rename(columns={"age": "mean age", "years": "mean years followed"})
    return table.reset_index().astype({"group": str})


def adjustments(data: Groups) -> tuple[pd.DataFrame, str]:
    """Give the terms that the differences are adjusted for, and their names for prose.

    Age enters as a quadratic. A missing covariate gets the mean and a term of its own.
    """
    names = ["age", *measurements.covariates(data.cohort, data.features), "site"]
    standard = StandardTerms(names).fit(data.first)
    terms = standard.transform(data.first)
    squared, gaps = terms.filter(["age"]) ** 2, terms.isna().loc[:, terms.isna().any()]
    terms = pd.concat([terms, squared.add_suffix(" squared"), gaps.add_suffix(" missing")], axis=1)
    return terms.astype(float).fillna(0), measurements.in_words(standard.used_)


def differences(data: Groups, terms: pd.DataFrame) -> pd.DataFrame:
    """Estimate each measurement's adjusted difference: see `effects.adjusted_effects`."""
    table = cached(effects.adjusted_effects)(data.first[data.features], data.case, terms)
    if table["p"].isna().all():
        raise MorphoError(
            "No difference can be estimated. Either no measurement varies in five people of each "
            "side, or site or a covariate already tells the sides apart, as when each group had "
            "its own scanner. Choose another contrast or other features."
        )
    return table


def imbalance(data: Groups) -> list[str]:
    """Name what tells the sides apart with no measurement, and so could flatter a classifier."""
    age, found = data.first["age"], []
    if abs(age[data.case].mean() - age[~data.case].mean()) > age.std() / 2:
        found.append("age")
    for name in ("sex", "site"):
        counts = pd.crosstab(data.first[name], data.case)
        if min(counts.shape) > 1 and chi2_contingency(counts).pvalue < 0.01:
            found.append(name)
    return found


def diagnostic_tests(data: Groups) -> list[str]:
    """List the features that clinicians make a diagnosis from."""
    return [name for name in data.features if re.fullmatch(BLOCKS["diagnostic tests"], name, re.I)]


def outcomes(data: Groups, wanted: str = "auto") -> list[str]:
    """Choose what to follow over time, without looking at any result.

    "auto" takes all of up to five features, and otherwise one: a familiar one, or the first.
    """
    if wanted != "auto":
        return measurements.listed(wanted, data.cohort.features, "feature")
    familiar = [name for name in FOLLOWED_FIRST if name in data.features]
    names = list(dict.fromkeys([*familiar, *data.features]))
    return names if len(names) <= 5 else names[:1]


def followed(data: Groups, feature: str) -> pd.DataFrame:
    """Give a measurement as `value`, in the groups where five people had it over six months."""
    rows = data.visits[["subject", "years", "group"]].assign(value=data.visits[feature]).dropna()
    people = rows.groupby("subject")
    span = people["years"].last() - people["years"].first()
    sizes = people["group"].first()[span >= FOLLOWED_YEARS].value_counts()
    if sizes.max() < FEWEST:
        raise MorphoError(
            f"It needs a group of {FEWEST} people whose {feature} was measured again after six "
            "months or more."
        )
    return rows[rows["group"].isin(sizes.index[sizes >= FEWEST])]


def slope_terms(data: Groups) -> tuple[pd.DataFrame, str]:
    """Give each person's age, sex and own covariates at entry, on every visit, and their names."""
    entry = first_visits(data.visits).set_index("subject")
    standard = StandardTerms(["age", "sex", *data.cohort.covariates]).fit(entry)
    terms = standard.transform(entry).fillna(0).loc[data.visits["subject"]]
    return terms.set_axis(data.visits.index), measurements.in_words(standard.used_)


def slopes(data: Groups, feature: str, terms: pd.DataFrame) -> Slopes:
    """Estimate each group's yearly change in one measurement."""
    rows = followed(data, feature)
    return cached(group_slopes)(rows, terms.loc[rows.index], name=feature)


def slope_table(models: dict[str, Slopes]) -> pd.DataFrame:
    """Lay out each `feature` and `group`'s change a year, with its interval and `people`."""
    tables = [
        metrics.estimates_table(model.slope, name="group").assign(feature=name)
        for name, model in models.items()
    ]
    return pd.concat(tables).set_index("feature").reset_index()


def decimals(values: pd.Series) -> int:
    """Count the decimals that show two digits of a typical value."""
    return int(np.clip(1 - np.floor(np.log10(values.abs().median() or 1)), 2, 12))


def mean_lines(rows: pd.DataFrame, model: Slopes) -> pd.DataFrame:
    """Give each group's fitted line, for as long as five of its people were followed."""
    ends = rows.groupby(["group", "subject"], observed=True)["years"].max()
    lines = []
    for group, slope in model.slope.items():
        until = max(np.floor(2 * ends[group].nlargest(FEWEST).min()) / 2, FOLLOWED_YEARS)
        lines += [
            (group, t, model.start[group] + t * slope.value, slope.people) for t in (0.0, until)
        ]
    table = pd.DataFrame(lines, columns=["group", "years", "value", "people"])
    return table.astype({"group": rows["group"].dtype})


def diagnosed_again(data: Groups) -> bool:
    """Say whether anyone in the groups has more than one diagnosis on record."""
    who = data.cohort.table.dropna(subset="diagnosis")["subject"]
    return not who[who.isin(data.visits["subject"])].is_unique


def converters(data: Groups) -> pd.DataFrame:
    """List those whose diagnosis ever got worse than at their first usable visit, and when.

    Every later diagnosis counts, measured then or not. Times are the cohort's `years`.
    """
    table, first = data.cohort.table, first_visits(data.visits)
    entry = first.set_index("subject").assign(years=table["years"][first.index].to_numpy())
    seen = table[["subject", "years", "age", "diagnosis"]].dropna(subset="diagnosis")
    seen = seen.join(entry["years"].rename("entered"), on="subject").query("years >= entered")
    start = entry["diagnosis"].combine_first(seen.groupby("subject")["diagnosis"].first())
    start = start.astype(table["diagnosis"].dtype)
    seen["worse"] = seen["diagnosis"].cat.codes > start.cat.codes[seen["subject"]].to_numpy()
    seen["before"] = seen.groupby("subject")["years"].shift().fillna(seen["entered"])
    onset = first_visits(seen[seen["worse"]]).set_index("subject")
    columns = {
        "group": entry["group"],
        "from": start,
        "to": onset["diagnosis"],
        "after year": onset["before"],
        "by year": onset["years"],
        "age then": onset["age"],
        "last diagnosis": seen.groupby("subject")["diagnosis"].last(),
    }
    listed = pd.DataFrame({name: one.reindex(onset.index) for name, one in columns.items()})
    return listed.drop(columns=["group"] if data.by == "diagnosis" else []).reset_index()


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort."""
    data = choose_groups(cohort)
    tested = differences(data, adjustments(data)[0])["p"].count()
    sides = "{cases} ({n_cases:,} people) against {others} ({n_others:,})".format(**data.words)
    return f"{sides}, on {tested} measurements."
