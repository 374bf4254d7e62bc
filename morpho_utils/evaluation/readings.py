"""Say in plain words where a person is on a map, and how they are moving."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import stdtrit

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import MIN_PER_GROUP, last_diagnoses
from morpho_utils.data.selection import Flow
from morpho_utils.evaluation.movement import rates
from morpho_utils.methods.survival import Z

STAGE_WORDS = {"CN": "no impairment", "MCI": "mild impairment", "Dementia": "dementia"}
TELLING = 0.25  # the least correlation at which an axis is named after something


class Compass(NamedTuple):
    """What a map's directions mean.

    Attributes
    ----------
    typical : mapping of diagnosis to (x, y), mildest first
    template_x : the template's positions on axis 0, sorted
    stable : what `stable_pace` found, or None
    """

    typical: Mapping[str, np.ndarray]
    template_x: np.ndarray
    stable: Mapping[str, float] | None

    def course(self) -> tuple[np.ndarray, str, str, str]:
        """Give the vector that counts as 100%, its name, and words for its two directions."""
        if len(self.typical) < 2:
            width = np.array([np.ptp(self.template_x), 0.0])
            return width, "the map's width", "to the right", "to the left"
        (mild, start), *_, (severe, end) = self.typical.items()
        mild, severe = STAGE_WORDS.get(mild, mild), STAGE_WORDS.get(severe, severe)
        span = f"the distance between the typical places for {mild} and {severe}"
        return end - start, span, f"towards the {severe} side", f"away from the {severe} side"

    def speeds(self, scans: pd.DataFrame) -> pd.DataFrame:
        """Give each person's yearly share of the `course` as `speed`, with their mean `age`.

        `doubt` is the variance of that speed if one scan's were one: high for a short follow-up.
        """
        course = self.course()[0]
        moves = rates(scans.assign(x=scans[["x", "y"]] @ course / (course @ course)), 1 / 1.96)
        age = scans.groupby("subject")["age"].mean()
        return pd.DataFrame({"speed": moves["rate"], "doubt": moves["margin"] ** 2, "age": age})

    def location(self, x: float) -> str:
        """Say where a scan is."""
        share = np.searchsorted(self.template_x, x) / len(self.template_x)
        return f"The latest scan lies to the right of {share:.0%} of the map's own scans."

    def movement(self, speed: float, doubt: float, age: float) -> tuple[str, str]:
        """Put one row of `speeds` into words, as a direction and a rate."""
        if np.isnan(speed):
            return ("Unknown: it takes two sound scans, at least six months apart.",) * 2
        _, span, forward, backward = self.course()
        rate = f"{speed:+z.0%} a year, where 100% is {span}."
        if (stable := self.stable) is None:
            return "Unknown: this map has too few stable people to compare the rate with.", rate
        usual = stable["speed"] + stable["per_year"] * (age - stable["age"])
        margin = np.sqrt(stable["between"] + stable["within"] * doubt)
        rate += (
            f" Of stable people this age, followed as long, 95% show {usual - margin:+z.0%} to "
            f"{usual + margin:+z.0%}."
        )
        if speed > max(usual + margin, 0):
            return f"Moving {forward}, faster than stable people of this age.", rate
        if speed < min(usual - margin, 0):
            return f"Moving {backward}, unlike stable people of this age. Check the scans.", rate
        return "No movement beyond what stable people of this age show.", rate


class Axis(NamedTuple):
    """An axis's title, and words for its two ends. Only an axis with units has ticks."""

    title: str
    low: str
    high: str
    has_units: bool = True


def unitless_axes(template: pd.DataFrame, stages: Sequence[str]) -> tuple[Axis, Axis]:
    """Name the ends of a map's axes by what colours its template, where the two go together."""
    shade = template.drop(columns=["x", "y"]).iloc[:, 0]
    if pd.api.types.is_float_dtype(shade):
        ends = ("younger", "older")
        if shade.name != "age":
            ends = ("healthy-like", "patient-like")
    else:
        seen = [stage for stage in stages if (shade == stage).any()] or list(stages)
        ends = (f"more {seen[0]}", f"more {seen[-1]}")
        shade = shade.astype(object).map({stage: n for n, stage in enumerate(stages)}).astype(float)

    def axis(name: str, title: str, otherwise: tuple[str, str]) -> Axis:
        r = template[name].corr(shade) if shade.nunique() > 1 else 0
        if not abs(r) >= TELLING:
            return Axis(f"{title} (no clear meaning)", *otherwise, False)
        low, high = ends if r > 0 else ends[::-1]
        return Axis(f"{title} (no units)", low, high, False)

    return axis("x", "Axis 0", ("left", "right")), axis("y", "Axis 1", ("down", "up"))


class Staging(NamedTuple):
    """What the axes of a map of stage mean.

    Attributes
    ----------
    typical : mapping of diagnosis to (stage, pace), mildest first
    followed : whether the map saw people change, and so has a pace
    declines : whether stage is in years of decline, and not in standard deviations
    """

    typical: Mapping[str, np.ndarray]
    followed: bool
    declines: bool

    def axes(self, titles: tuple[str, str]) -> tuple[Axis, Axis]:
        """Give the axes their ends."""
        if not self.followed:
            return Axis(titles[0], "less alike", "more alike"), Axis(titles[1], "younger", "older")
        return Axis(titles[0], "earlier", "further along"), Axis(titles[1], "slower", "faster")

    def stage(self, value: float, sd: float) -> str:
        """Put a stage into words. A map of single visits gives it no `sd`."""
        unit = "years of typical decline" if self.declines else "standard deviations"
        words = f"{value:z.1f} {unit}" + (_interval(value, sd) if self.followed else "")
        if not self.followed:
            words += " towards the pattern of disease"
        if len(self.typical) < 2:
            return f"{words}, where 0 is usual at this age among the map's people."
        usual = ", ".join(f"{name} {place[0]:z.1f}" for name, place in self.typical.items())
        return f"{words}, where 0 is unimpaired at this age. Typical on this map: {usual}."

    def pace(self, value: float, sd: float, years: float) -> str:
        """Put a pace into words, for someone with sound scans over so many `years`."""
        if not self.followed:
            return "None: this map was made from single visits, and has seen nobody change."
        normal = "normal ageing" if len(self.typical) > 1 else "the usual change"
        verdict = f"Cannot be told apart from {normal}"
        if abs(value) > Z * sd:
            verdict = f"{'Faster' if value > 0 else 'Slower'} than {normal}"
        scale = "where 1 is typical decline" if self.declines else "in standard deviations a year"
        words = f"{verdict}: {value:z.1f}{_interval(value, sd)}, {scale}."
        if years < 0.5:
            words += " No change was seen yet: this is the pace of people who measure alike."
        return words


def _interval(value: float, sd: float) -> str:
    return f" (95% interval {value - Z * sd:z.1f} to {value + Z * sd:z.1f})"


def read_stages(positions: pd.DataFrame, staging: Staging) -> pd.DataFrame:
    """Give each person's `stage_words` and `pace_words`, at their latest row of `positions`."""
    latest = positions.drop_duplicates("subject", keep="last").set_index("subject")
    sound = positions[~positions["out_of_range"]].groupby("subject")["years"]
    latest["years"] = sound.max() - sound.min()
    stages, paces = (
        latest.reindex(columns=names).to_numpy(float)
        for names in (["stage", "stage_sd"], ["pace", "pace_sd", "years"])
    )
    return pd.DataFrame(
        {
            "stage_words": [staging.stage(*row) for row in stages],
            "pace_words": [staging.pace(*row) for row in paces],
        }
    )


def stable_pace(scans: pd.DataFrame, cohort: Cohort, compass: Compass) -> dict[str, float] | None:
    """Learn how fast people move who were never impaired, or None if under ten were followed.

    Returns their mean `speed` at their mean `age`, its rise `per_year` of age, and the square of
    the margin that holds 95% of them, as `between + within * doubt`.
    """
    table = cohort.table
    impaired = table["subject"][table["diagnosis"] > cohort.stages[0]]
    moves = compass.speeds(scans[~scans["subject"].isin(impaired)]).dropna()
    if len(moves) < MIN_PER_GROUP:
        return None
    speed, doubt, age = moves.to_numpy().T
    design = np.column_stack([np.ones(len(age)), age - age.mean()])
    sources, sd = np.column_stack([np.ones(len(age)), doubt]), np.sqrt(doubt + np.median(doubt))
    for _ in range(3):  # the line and the variance each weigh people by the last variance
        line = np.linalg.lstsq(design / sd[:, None], speed / sd)[0]
        residual = speed - design @ line
        variance = nnls(sources / sd[:, None] ** 2, residual**2 / sd**2)[0] + 1e-12
        sd = np.sqrt(sources @ variance)
    reach = max(np.quantile(np.abs(residual / sd), 0.95), stdtrit(len(age) - 4, 0.975))
    between, within = reach**2 * variance
    fitted = {"speed": line[0], "age": age.mean(), "per_year": line[1]}
    return fitted | {"between": between, "within": within}


def _news(cohort: Cohort, latest: pd.DataFrame) -> list[str]:
    """Say what was learnt of each person after their latest scan."""
    last = last_diagnoses(cohort).reindex(latest["subject"])
    died = cohort.details.reindex(columns=["death_age"])["death_age"]
    died = died.groupby(cohort.table["subject"]).first()[latest["subject"]]
    news = []
    for scan, after, death in zip(latest.itertuples(), last.itertuples(), died, strict=True):
        said, years = [], after.years - scan.years
        if years > 0 and after.diagnosis != scan.diagnosis:
            said.append(f"Diagnosed {after.diagnosis}, {years:.1f} years after the latest scan.")
        if not np.isnan(death):
            said.append(f"Died aged {np.floor(death):.0f}.")
        news.append(" ".join(said))
    return news


def read_people(positions: pd.DataFrame, cohort: Cohort, compass: Compass) -> pd.DataFrame:
    """Give each person's latest row of `positions`, with their number of `scans`, their `speed`,
    and in words their `location`, `direction`, `rate` and any `news` since."""
    people = positions.drop_duplicates("subject", keep="last").reset_index(drop=True)
    moves = compass.speeds(positions[~positions["out_of_range"]]).reindex(people["subject"])
    direction, rate = zip(*(compass.movement(*move) for move in moves.to_numpy(float)), strict=True)
    return people.assign(
        scans=people["subject"].map(positions["subject"].value_counts()),
        speed=moves["speed"].to_numpy(),
        location=list(map(compass.location, people["x"])),
        direction=direction,
        rate=rate,
        news=_news(cohort, people),
    )


def not_placed(cohort: Cohort, flow: Flow) -> pd.DataFrame:
    """List everyone in the files who has no visit left in a flow, as `subject` and `reason`."""
    unread = cohort.excluded[~cohort.excluded["id"].isin(["", *cohort.table["subject"]])]
    reasons = pd.concat(
        [
            "no visit passes the rule “" + flow.lost() + "”",
            "left out on reading: " + unread.groupby("id")["reason"].last().astype("str"),
        ]
    )
    return reasons.rename_axis("subject").reset_index(name="reason")
