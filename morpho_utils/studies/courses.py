"""Read the map of stage and pace: its patterns, its forecasts, and its use in a trial."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from morpho_utils.cache import cached
from morpho_utils.data.brain_features import hippocampal_volume
from morpho_utils.data.diagnoses import MIN_PER_GROUP
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import metrics
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.movement import line_fits
from morpho_utils.evaluation.slopes import slope_model
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.studies.forecast import Question
from morpho_utils.studies.progression import Fitted, Model, fit_folds

MAX_LATER = 8  # visits of one person that are forecast, so that nobody dominates
FAINT = 0.05  # of the variance between people's rates
SLOWING, POWER = 0.25, 0.8


def axis_titles(model: Model) -> tuple[str, str]:
    """Name a fitted map's axes, with their units."""
    if not isinstance(model, ProgressionModel):
        return "Stage: likeness to disease (healthy SDs)", "Age that the measurements suggest"
    if not model.declines_:
        return "Stage (standard deviations)", "Pace (standard deviations a year)"
    return "Stage: how far along (years of decline)", "Pace: how fast (0 is normal ageing)"


def patterns(fitted: Fitted, visits: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give each pattern's change by feature and, where there are several, each diagnosis's mix.

    The mix is the share of followed people who move fastest along each pattern, if by over half a
    standard deviation. Faint patterns are left out.
    """
    model = fitted.model
    if not isinstance(model, ProgressionModel):
        found = model.patterns_.T * [1, 10]
        return pd.DataFrame(found, list(model.features), ["Disease", "Ageing"]), pd.DataFrame()
    changes, paces = model.patterns(fitted.sites.transform(visits))
    sizes = (changes[paces.columns] ** 2).sum()
    faint = sizes.index[sizes < FAINT * sizes.sum()]
    changes, paces = changes.drop(columns=faint), paces.drop(columns=faint)
    names = {name: f"Pattern {number + 1}" for number, name in enumerate(paces)}
    changes, paces = changes.rename(columns=names), paces.rename(columns=names)
    if paces.shape[1] == 1:
        return changes, pd.DataFrame()
    last = ~visits["subject"].duplicated(keep="last") & visits["subject"].duplicated()
    diagnosis = visits["diagnosis"].cat.add_categories("Unknown").fillna("Unknown")
    leading = paces.idxmax(axis="columns").where(paces.max(axis="columns") > 0.5, "None")
    leading = leading.rename("pattern")
    mix = leading[last].groupby([diagnosis, leading], observed=True).size().rename("people")
    share = mix / mix.groupby("diagnosis", observed=True).transform("sum")
    return changes, mix.to_frame().assign(share=share).reset_index()


def pattern_words(changes: pd.DataFrame, followed: bool) -> dict[str, tuple[str, str]]:
    """Give each column of `patterns` a title and a caption."""
    if not followed:
        return {
            "Disease": ("Difference (SD)", "How the impaired differ from the rest, at one age."),
            "Ageing": (
                "Difference (SD)",
                "How unimpaired people differ from those ten years younger.",
            ),
        }
    extra = "**{}**: the extra change in someone who is one standard deviation faster along it."
    words = {name: ("Extra SD a year", extra.format(name)) for name in changes}
    return words | {"Everyone": ("SD a year", "The mean change of everyone, ill or well.")}


def _unlike_people(placed: pd.DataFrame) -> dict[str, str]:
    """Choose well-followed people with unlike courses, as a description and an ID each."""
    people = placed.groupby("subject").agg(
        n=("years", "size"),
        first=("diagnosis", "first"),
        last=("diagnosis", "last"),
        pace=("pace", "last"),
    )
    usual = people[people["n"].between(min(6, people["n"].quantile(0.8)), 9)]
    people = (usual if len(usual) else people).sort_values("pace")
    course = people[["first", "last"]].astype("str").fillna("no diagnosis")
    names = ("From " + course["first"] + " to " + course["last"]).where(
        course["first"] != course["last"], "Stays at " + course["first"]
    )
    forward = people["last"] >= people["first"]
    if not forward.any():
        ranks = {"Fast change": -1 - len(people) // 10, "Middling change": len(people) // 2}
        return {name: people.index[rank] for name, rank in ranks.items()}
    typical = people[forward].groupby(names[forward]).apply(lambda own: own.index[len(own) // 2])
    shown = people.loc[typical].assign(name=typical.index, changed=lambda t: t["last"] > t["first"])
    shown = shown.sort_values(["changed", "last", "first"], ascending=False).head(6)
    return dict(zip(shown["name"], shown.index, strict=True))


class Examples(NamedTuple):
    """A few people's visits, with what was `measured`, and their forecasts of that `measure`."""

    placed: pd.DataFrame
    fans: pd.DataFrame
    people: dict[str, str]
    measure: str


def examples(question: Question, fitted: Fitted) -> Examples:
    """Follow a few people in the measurement that goes most closely with stage."""
    placed, values = fitted.place(question.visits), question.visits[question.features]
    measure = str(values.astype(float).corrwith(placed["stage"]).abs().idxmax())
    people, column = _unlike_people(placed), question.features.index(measure)
    visits = question.visits[question.visits["subject"].isin(people.values())]
    known, fans = visits[["subject"]].assign(visit=visits.groupby("subject").cumcount() + 1), []
    for ahead in np.linspace(0, question.horizon_years + 1, 6):
        value, low, high = fitted.forecast(visits, ahead)[:, :, column]
        fans.append(known.assign(age=visits["age"] + ahead, value=value, low=low, high=high))
    placed = placed.loc[visits.index].assign(measured=visits[measure])
    return Examples(placed, pd.concat(fans), people, measure)


def _need_change(model: Model) -> None:
    if not isinstance(model, ProgressionModel):
        raise MorphoError("It needs people who were measured again.")


@cached
def later_measurements(model: Model, question: Question) -> pd.DataFrame:
    """Forecast held-out people's later visits from their first two.

    Returns a row for each measurement made: `subject`, `feature`, `ahead` in years, the `error`,
    the error of the last value `carried` forward, and whether it lay `inside` the 95% interval.
    """
    _need_change(model)
    visits, fold, parts = question.visits, question.fold, []
    number = visits.groupby("subject").cumcount()
    for k, fitted in enumerate(fit_folds(model, question)):
        later = visits[(fold == k) & number.between(2, MAX_LATER + 1)]
        two = visits[(fold == k) & (number < 2)]
        if later.empty:
            continue
        # Each later visit gets its own copy of the person's first two.
        copies = (
            later[["subject", "years"]].rename(columns={"years": "then"}).reset_index(names="copy")
        )
        copies = copies.merge(two, on="subject").sort_values(["copy", "years"], ignore_index=True)
        copies["subject"], ahead = copies["copy"], copies["then"] - copies["years"]
        value, low, high = fitted.forecast(copies, ahead)[:, 1::2]
        seen = later[question.features].to_numpy(float)
        carried = copies.groupby("copy")[question.features].last().to_numpy(float)
        rows, columns = np.nonzero(np.isfinite(seen - carried))
        found = {
            "error": value - seen,
            "carried": carried - seen,
            "inside": (low <= seen) & (seen <= high),
        }
        parts.append(
            pd.DataFrame({name: values[rows, columns] for name, values in found.items()}).assign(
                subject=later["subject"].to_numpy()[rows],
                feature=pd.Categorical.from_codes(columns, question.features),
                ahead=ahead.to_numpy()[1::2][rows],
            )
        )
    if not parts or sum(part["subject"].nunique() for part in parts) < MIN_PER_GROUP:
        raise MorphoError("Fewer than ten people have a third visit.")
    return pd.concat(parts, ignore_index=True)


class Accuracy(NamedTuple):
    """Root mean square errors by feature, and estimates by name."""

    errors: pd.DataFrame
    estimates: dict[str, Estimate]


@cached
def accuracy(later: pd.DataFrame) -> Accuracy:
    """Score forecasts of measurements. Near and far are the two halves by years ahead."""
    squares = later[["error", "carried"]] ** 2
    by_feature = squares.groupby(later["feature"], observed=True)
    errors = np.sqrt(by_feature.mean()).set_axis(["forecast", "last value"], axis="columns")
    errors["people"] = later.groupby("feature", observed=True)["subject"].nunique()
    scaled = squares.div(by_feature["carried"].transform("mean") + 1e-12, axis="index")
    far = later["ahead"] > later["ahead"].median()
    sums = (
        scaled.assign(
            near=~far, far=far, in_near=later["inside"] & ~far, in_far=later["inside"] & far
        )
        .groupby(later["subject"])
        .sum()
    )

    def ratio(top: str, bottom: str, power: float = 1) -> Estimate:
        above, below = sums.loc[sums[bottom] > 0, [top, bottom]].to_numpy(float).T
        return metrics.bootstrap(
            lambda d: (d @ above / (d @ below)) ** power, np.arange(len(above))
        )

    estimates = {"error_over_last_value": ratio("error", "carried", 0.5)}
    estimates |= {f"coverage_{s}": ratio(f"in_{s}", s) for s in ("near", "far") if sums[s].any()}
    return Accuracy(errors.reset_index(), estimates)


@cached
def single_visit_stages(model: Model, question: Question) -> pd.Series:
    """Stage each held-out visit as if it were its person's only one.

    A stage that drew on earlier visits would carry the model's own forecast into any test of
    change.
    """
    visits, fold = question.visits, question.fold
    alone = visits.assign(subject=np.arange(len(visits)))
    parts = [fitted.place(alone[fold == k]) for k, fitted in enumerate(fit_folds(model, question))]
    return pd.concat(parts)["stage"].sort_index()


def by_course(model: Model, question: Question) -> pd.DataFrame:
    """Keep the visits of followed people with a diagnosis, and flag who was ever `impaired`."""
    _need_change(model)
    table, visits, stages = (
        question.cohort.table,
        question.visits,
        single_visit_stages(model, question),
    )
    worst = table["diagnosis"].cat.codes.groupby(table["subject"]).max()
    visits = visits.assign(stage=stages, worst=visits["subject"].map(worst))
    visits = visits[(visits["worst"] >= 0) & visits["subject"].duplicated(keep=False)]
    sizes = visits.groupby(visits["worst"] > 0)["subject"].nunique()
    if len(sizes) < 2 or sizes.min() < MIN_PER_GROUP:
        raise MorphoError("It needs ten followed people who are impaired, and ten who never are.")
    return visits.assign(impaired=visits["worst"] > 0)


@cached
def compare_paces(visits: pd.DataFrame, covariates: list[str]) -> tuple[pd.DataFrame, Estimate]:
    """Fit `slope_model` to the stages of `by_course`."""
    return slope_model(visits, "impaired", "stage", covariates=covariates)


def people_needed(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Size each arm of a trial that is to detect a quarter less of a mean slope, at 80% power.

    Examples
    --------
    >>> int(people_needed(np.array(1.0), np.array(1.0)))
    251
    """
    return 2 * (ndtri(0.975) + ndtri(POWER)) ** 2 * variance / (SLOWING * mean) ** 2


def trial_sizes(question: Question, visits: pd.DataFrame) -> dict[str, Estimate]:
    """Estimate the people needed in each arm, by outcome, from the visits of `by_course`.

    The trial enrols people at the starting stage and lasts one horizon. Only change beyond that of
    people who are never impaired can be slowed. Every outcome is measured on the same visits.
    """
    volume = hippocampal_volume(visits)
    outcomes = {"Stage": visits["stage"], "Hippocampus": volume, "MMSE": visits.get("MMSE")}
    table = pd.DataFrame(
        {k: v for k, v in outcomes.items() if v is not None and v.count() > len(v) / 2}
    )
    names = list(table)
    table = table.join(visits[["subject", "years"]]).dropna()
    since = table["years"] - table.groupby("subject")["years"].transform("first")
    since = since[since <= question.horizon_years + 0.5]
    length = since.groupby(table["subject"]).transform("max")
    table = table.loc[length.index[length >= question.horizon_years / 2]]
    people = (
        visits.loc[table.index].groupby("subject", sort=False)[["diagnosis", "impaired"]].first()
    )
    enrolled, healthy = (
        (people["diagnosis"] == question.start).to_numpy(),
        ~people["impaired"].to_numpy(),
    )
    if min(enrolled.sum(), healthy.sum()) < MIN_PER_GROUP:
        raise MorphoError("Too few people at the starting stage were followed for long enough.")

    def size(slope: np.ndarray) -> Estimate:
        def statistic(draws: np.ndarray) -> np.ndarray:
            mean, square, normal = (
                draws @ (values * rows) / (draws @ rows)
                for values, rows in ((slope, enrolled), (slope**2, enrolled), (slope, healthy))
            )
            return people_needed(mean - normal, square - mean**2)

        return metrics.bootstrap(statistic, people.index)

    return {
        name: size(line_fits(table, name)["slope"][~table["subject"].duplicated()].to_numpy())
        for name in names
    }
