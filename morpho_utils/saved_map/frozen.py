"""A fitted pipeline, frozen, on which new people can be placed one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import diagnosis_at
from morpho_utils.data.selection import ANY, Flow, healthy_controls, usable
from morpho_utils.data.weights import within_fair_share
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.movement import scan_noise
from morpho_utils.evaluation.readings import Compass, stable_pace
from morpho_utils.methods import scales
from morpho_utils.methods.ageing import AgeingAndDisease
from morpho_utils.methods.neighbors import RangeCheck, recognise
from morpho_utils.methods.normative import MIN_PEOPLE, SiteOffsets
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.methods.records import RecordsTransformer
from morpho_utils.methods.screening import ScaledFeatures
from morpho_utils.methods.umap_map import PCAMap
from morpho_utils.saved_map import doubt, files, intake, placing

SURVEYED_VISITS = 20_000  # enough to learn the typical positions and the noise


@dataclass(frozen=True, eq=False)
class SavedMap:
    """Everything needed to take a scan from measurements to a place and a risk.

    It holds its training rows, so it is as private as the cohorts that it was fitted on.

    Attributes
    ----------
    features : list of str
        The measurements that it reads.
    prepare : list of estimators
        Applied in order to a table of visits; the last gives the embedding's input.
    embedding : estimator
        Has a row-wise `transform`, or is a map of stage, which reads a table of visits.
    template : DataFrame
        The backdrop: `x`, `y`, and one more column that colours it.
    about : dict
        Among others: `notebook`, `cohorts` (name to kind), `credit`, `atlas`, `software`,
        `known_sites`, and `meaning`, a phrase that says what the probability or risk is of.
    sites : SiteOffsets
        Known scanners and the norms for age. It is applied before `prepare`.
    clusters, atlas : estimators, optional
    classifier : estimator, optional
        Gives the resemblance to patients, from the embedding's input.
    risk : estimator, optional
        Forecasts the end stage from positions.
    """

    features: list[str]
    prepare: list[Any] = field(repr=False)
    embedding: Any
    template: pd.DataFrame = field(repr=False)
    about: dict[str, Any] = field(repr=False)
    sites: SiteOffsets = field(repr=False)
    range_check: RangeCheck | None = field(default=None, repr=False)
    clusters: Any = None
    atlas: Any = None
    classifier: Any = None
    risk: Any = None

    @classmethod
    def freeze(
        cls,
        notebook: str,
        cohorts: Sequence[Cohort],
        *,
        meaning: str = "",
        start_stage: str = "",
        held_out_auc: dict[str, float] | None = None,
        ages: pd.Series | None = None,
        **parts: Any,
    ) -> Self:
        """Bundle fitted parts, and learn the range and the noise of the scans seen.

        The first cohort sets the scale of the measurements; the last is the one analysed. Without
        `sites`, norms for age are learnt from the first cohort's controls, with no site removed.
        A risk is given only to people at `start_stage` or beyond, since it was learnt from those,
        and only near the `ages` that were analysed: by default, all of the cohort's.
        """
        home, analysed, features = cohorts[0], cohorts[-1], list(parts["features"])
        known = set(parts["sites"].offsets_ if "sites" in parts else home.table["site"])
        if "sites" not in parts:
            controls = healthy_controls(home, features).assign(site="")
            parts["sites"] = SiteOffsets(features, covariates=home.covariates).fit(controls)
        ages = analysed.table["age"] if ages is None else ages
        about: dict[str, Any] = {
            "notebook": notebook,
            "cohorts": {cohort.name: cohort.kind for cohort in cohorts},
            "credit": " ".join(dict.fromkeys(c.credit for c in cohorts if c.kind == "open")),
            **intake.origin(home),
            "known_sites": sorted(known - {"unknown"}),
            "adapted": dict.fromkeys(parts["sites"].scales_, intake.origin(analysed)),
            "healthy_scale": home is not analysed,
            "normalised": home.normalised,
            "medians": scales.medians_of(home, features),
            "meaning": meaning,
            "held_out_auc": held_out_auc,
            "stages": analysed.stages,
            "covariates": home.covariates,
            "start_stage": start_stage or analysed.stages[0],
            "ages": (ages.min(), ages.max()),
        }
        frozen = cls(about=about, **parts)
        visits = intake.placeable(frozen, analysed)
        visits = visits[within_fair_share(visits["subject"])]
        rows, people = placing.inputs(frozen, visits), visits["subject"].to_numpy(dtype=str)
        person = pd.factorize(people)[0]
        luck = np.random.default_rng(0).random(person.max() + 1)[person]
        some = luck < SURVEYED_VISITS / len(visits)  # whole people, so that their rescans stay
        fitted_as = frozen._fitted_as(rows, people) if home is not analysed else people
        positions = placing.positions(frozen, visits[some], rows[some], fitted_as[some])
        stages = positions.groupby("diagnosis", observed=True)
        typical = stages[["x", "y"]].median()[stages["subject"].nunique() >= MIN_PEOPLE]
        about["typical"] = {stage: row.to_numpy() for stage, row in typical.iterrows()}
        about["noise"], about["noise_source"] = scan_noise(positions)
        about["stable_pace"] = None
        about["stable_pace"] = stable_pace(positions, analysed, frozen.compass)
        if home is not analysed:  # the two cohorts may use the same IDs for different people
            rows = np.vstack([rows, frozen.embedding.rows_])
            people = np.where(fitted_as == "", np.char.add("\n", people), fitted_as)
            people = np.concatenate([people, frozen.embedding.groups_])
        return replace(frozen, range_check=RangeCheck().fit(rows, groups=people))

    def save(self, path: str | Path) -> None:
        """Write the map as arrays and JSON."""
        files.write(Path(path), vars(self))

    @property
    def kinds(self) -> set[str]:
        """The kinds of cohort that the map rests on."""
        return set(self.about["cohorts"].values())

    @property
    def compass(self) -> Compass:
        """What the map's directions mean."""
        template_x = np.sort(self.template["x"])
        return Compass(self.about["typical"], template_x, self.about["stable_pace"])

    @property
    def figure_name(self) -> str:
        """What to call the map's percentage. Only a forecast is a risk."""
        if self.classifier is not None:
            return "Resemblance"
        return "Share affected" if self.atlas is not None else "Risk"

    @property
    def is_of_stage(self) -> bool:
        """Whether the embedding reads a table of visits, and gives each a stage."""
        return isinstance(self.embedding, ProgressionModel | AgeingAndDisease)

    @property
    def fills_gaps(self) -> bool:
        """Whether the preprocessing is made for records, in which most cells are empty."""
        return isinstance(self.prepare[0], RecordsTransformer)

    def select(self, cohort: Cohort) -> Flow:
        """Choose the visits that can be placed, counting the others."""
        share = ANY if self.is_of_stage else 0.75
        flow = usable(cohort, self.features, share=0 if self.fills_gaps else share)
        first = self.prepare[0]
        if isinstance(first, ScaledFeatures) and first.divided_.any() and "eTIV" in flow.visits:
            flow.keep("With a head size to divide by", flow.visits["eTIV"].notna())
        return flow

    def _fitted_as(self, rows: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Name each row's person as the embedding knows them, or give "" for a stranger."""
        if isinstance(self.embedding, PCAMap) or self.embedding.groups_ is None:
            return np.full(len(rows), "")
        return recognise(self.embedding.rows_, self.embedding.groups_, rows, people)

    def adapt(self, controls: Cohort) -> Self:
        """Return a copy that knows the scanners of a cohort, from its unimpaired people.

        A map of a healthy reference can also be adapted to z-scores, such as NOMIS's.
        """
        scales.check_regions(self.features, controls.features)
        if self.about["normalised"]:
            raise MorphoError("This map reads z-scores, which have no scanner to adapt to.")
        healthy = intake.in_map_units(self, healthy_controls(controls, self.features), controls)
        if len(healthy) < scales.MIN_CONTROLS:
            raise MorphoError(
                f"Adapting to a site needs at least {scales.MIN_CONTROLS} healthy controls "
                f"(diagnosis {controls.stages[0]}, or a file with no diagnoses), and there are "
                f"{len(healthy)}."
            )
        scales.check_units(healthy, self.about["medians"])
        cohorts = self.about["cohorts"] | {f"controls from {controls.name}": controls.kind}
        credit = self.about["credit"]
        if controls.kind == "open" and controls.credit not in credit:
            credit = f"{credit} {controls.credit}"
        adapted = self.about["adapted"] | dict.fromkeys(healthy["site"], intake.origin(controls))
        known = sorted({*self.about["known_sites"], *healthy["site"]})
        about = self.about | {"cohorts": cohorts, "credit": credit}
        about |= {"adapted": adapted, "known_sites": known}
        return replace(self, sites=self.sites.adapt(healthy), about=about)

    def place(self, cohort: Cohort) -> pd.DataFrame:
        """Place every usable visit of a cohort.

        A row depends on no other person, on no later visit, and not on the text of an ID.

        Returns
        -------
        DataFrame
            `subject`, `years`, `age`, the `diagnosis` so far, `x`, `y` and `out_of_range`. A map
            of stage adds what `ProgressionModel.describe` gives. Then
            `gaps`, the blank features, which are predicted from the others; `new_scanner`; and
            `in_training`, for someone whose scans helped to make the map. Then what the map can
            give of `cluster`, `probability`, and `risk` with its `low`, `high` and `people`. Gaps
            and a new scanner widen the interval, and give a `probability` one. Where these figures
            are missing (NaN), as for a scan out of range, `withheld` says why.
        """
        visits, staged = intake.admitted(self, cohort), intake.in_map_stages(self, cohort)
        worst = diagnosis_at(staged).cat.codes.groupby(staged["subject"]).cummax()
        return placing.place(self, visits, worst[visits.index].to_numpy())

    def forecast(
        self, cohort: Cohort, years_ahead: float | Sequence[float] = (1, 2, 3)
    ) -> pd.DataFrame:
        """Forecast every measurement, up to 20 years after each person's latest usable visit.

        Only a map of stage and pace can. Nothing is forecast from a scan that is out of range.

        Returns
        -------
        DataFrame
            `subject`, `years_ahead`, `feature`, and the expected `value` with the `low` and `high`
            ends of a 95% interval for one measurement. The units are those of the person's latest
            scanner.
        """
        if not isinstance(self.embedding, ProgressionModel):
            raise MorphoError(
                "Only a map from progression_map, fitted on repeated visits, forecasts "
                "measurements."
            )
        years = np.atleast_1d(np.asarray(years_ahead, dtype=float))
        if not (years.size and ((years >= 0) & (years <= 20)).all()):
            raise MorphoError(f"years_ahead must be from 0 to 20, and is {years_ahead}.")
        return placing.forecast(self, intake.admitted(self, cohort).reset_index(drop=True), years)

    def measured(self, cohort: Cohort) -> pd.DataFrame:
        """Give the visits that `place` places, row for row, in the map's units."""
        return intake.placeable(self, cohort).reset_index(drop=True)

    def z_for_age(self, cohort: Cohort) -> pd.DataFrame:
        """Score each person's latest usable visit against healthy people of their age and sex.

        The healthy spread depends on age. At a site that the map has not met, it also includes
        the spread between scanners. Head size is allowed for where it is known.

        Returns
        -------
        DataFrame
            A row for each `subject`, in the index, and a column for each feature. Gaps stay gaps.
            A map with under ten healthy people gives no columns.
        """
        latest = intake.admitted(self, cohort).drop_duplicates("subject", keep="last")
        if self.sites.for_age_ is None:
            return pd.DataFrame(index=pd.Index(latest["subject"]))
        spread = np.hypot(*doubt.scanner_spread(self.sites))
        between = doubt.at_new_scanner(self, latest)[:, None] * spread
        z = self.sites.for_age_.z_scores(self.sites.transform(latest), extra_sd=between)
        return pd.DataFrame(z, pd.Index(latest["subject"]), list(self.sites.features))


def load_map(path: str | Path) -> SavedMap:
    """Open the `map.npz` of a run. It imports neither umap nor numba, and unpickles nothing.

    Raises
    ------
    MorphoError
        If the file is truncated, is something else, or comes from a newer Morpho.
    """
    return SavedMap(**files.read(Path(path).expanduser()))
