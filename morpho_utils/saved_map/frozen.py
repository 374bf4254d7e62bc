"""A fitted pipeline, frozen, on which new people can be placed one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from morpho_utils.data.brain_features import brain_features
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.diagnoses import diagnosis_at
from morpho_utils.data.selection import ANY, Flow, healthy_controls, usable
from morpho_utils.data.weights import within_fair_share
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.movement import scan_noise
from morpho_utils.evaluation.readings import Compass, stable_pace
from morpho_utils.methods import scales
from morpho_utils.methods.ageing import AgeingAndDisease
from morpho_utils.methods.atlas import history, to_paths
from morpho_utils.methods.neighbors import RangeCheck, recognise
from morpho_utils.methods.normative import MIN_PEOPLE, SiteOffsets
from morpho_utils.methods.progression import ProgressionModel
from morpho_utils.methods.records import RecordsTransformer
from morpho_utils.methods.screening import ScaledFeatures
from morpho_utils.methods.staged_risk import InformedHazardModel
from morpho_utils.methods.survival import Z
from morpho_utils.methods.umap_map import PCAMap
from morpho_utils.saved_map import doubt, files

_RISK = ["risk", "low", "high", "people"]
VAGUEST = 0.2  # a resemblance that blank regions leave more open than this is withheld
SURVEYED_VISITS = 20_000  # enough to learn the typical positions and the noise


def _origin(cohort: Cohort) -> dict[str, str | None]:
    """Say what measured a cohort. Simulated regions have the same scale under either atlas."""
    return {
        "software": cohort.software,
        "atlas": None if cohort.kind == "simulated" else cohort.atlas,
    }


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
            **_origin(home),
            "known_sites": sorted(known - {"unknown"}),
            "adapted": dict.fromkeys(parts["sites"].scales_, _origin(analysed)),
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
        visits = frozen._visits(analysed)
        visits = visits[within_fair_share(visits["subject"])]
        rows, people = frozen._inputs(visits), visits["subject"].to_numpy(dtype=str)
        person = pd.factorize(people)[0]
        luck = np.random.default_rng(0).random(person.max() + 1)[person]
        some = luck < SURVEYED_VISITS / len(visits)  # whole people, so that their rescans stay
        fitted_as = frozen._fitted_as(rows, people) if home is not analysed else people
        positions = frozen._positions(visits[some], rows[some], fitted_as[some])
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
    def _fills_gaps(self) -> bool:
        """Whether the preprocessing is made for records, in which most cells are empty."""
        return isinstance(self.prepare[0], RecordsTransformer)

    def select(self, cohort: Cohort) -> Flow:
        """Choose the visits that can be placed, counting the others."""
        share = ANY if isinstance(self.embedding, ProgressionModel | AgeingAndDisease) else 0.75
        flow = usable(cohort, self.features, share=0 if self._fills_gaps else share)
        first = self.prepare[0]
        if isinstance(first, ScaledFeatures) and first.divided_.any() and "eTIV" in flow.visits:
            flow.keep("With a head size to divide by", flow.visits["eTIV"].notna())
        return flow

    def _in_our_units(self, visits: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
        if cohort.normalised == self.about["normalised"]:
            return visits
        if cohort.normalised and self.about["healthy_scale"]:
            return scales.as_measured(visits, self.prepare[-1])
        if cohort.normalised:
            raise MorphoError("The cohort holds z-scores, and this map reads raw measurements.")
        raise MorphoError("The cohort holds raw measurements, and this map reads z-scores.")

    def _with_our_stages(self, cohort: Cohort) -> Cohort:
        stages, diagnosis = self.about["stages"], cohort.table["diagnosis"]
        if others := set(diagnosis.dropna()) - set(stages):
            raise MorphoError(
                f"The map's stages are {', '.join(stages)}, and the cohort has {others.pop()!r}. "
                "Translate its diagnoses with `labels` in a YAML file, or leave them out."
            )
        return replace(
            cohort, table=cohort.table.assign(diagnosis=diagnosis.cat.set_categories(stages))
        )

    def _visits(self, cohort: Cohort) -> pd.DataFrame:
        """Give the visits that can be placed, with every feature and the diagnosis so far."""
        if not self._fills_gaps:
            scales.check_regions(self.features, cohort.features)
        flow = self.select(cohort)
        if flow.visits.empty:
            raise MorphoError(
                f"No visit of {cohort.name} can be placed. This rule left out the last of them: "
                f"“{flow.lost().iloc[-1]}”. The map reads {len(self.features)} measurements."
            )
        columns = list(dict.fromkeys([*flow.visits, *self.features]))
        visits = flow.visits.reindex(columns=columns).copy()  # in one piece, or pandas warns
        if "MMSE" in cohort.table:
            visits["last_MMSE"] = cohort.table.groupby("subject")["MMSE"].ffill()
        visits["diagnosis"] = diagnosis_at(cohort.table, carry_years=np.inf)
        return self._in_our_units(visits, cohort)

    def _inputs(self, visits: pd.DataFrame) -> np.ndarray:
        """Take visits through site offsets and preprocessing."""
        data = self.sites.transform(visits)
        for step in self.prepare:
            data = step.transform(data)
        return np.asarray(data, dtype=float)

    def _fitted_as(self, rows: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Name each row's person as the embedding knows them, or give "" for a stranger."""
        if isinstance(self.embedding, PCAMap) or self.embedding.groups_ is None:
            return np.full(len(rows), "")
        return recognise(self.embedding.rows_, self.embedding.groups_, rows, people)

    def _locate(
        self, visits: pd.DataFrame, rows: np.ndarray, who: np.ndarray, ruined: Any = False
    ) -> pd.DataFrame:
        """Give `x` and `y`. A `ruined` scan has a stage, and is no evidence at later visits."""
        if not isinstance(self.embedding, ProgressionModel | AgeingAndDisease):
            return pd.DataFrame(self.embedding.transform(rows, groups=who), columns=["x", "y"])
        common = self.sites.transform(visits).reset_index(drop=True)
        found = self.embedding.describe(common)
        if np.any(ruined):
            common.loc[ruined, self.features] = np.nan
            found[~ruined] = self.embedding.describe(common)[~ruined]
        return found[list(self.embedding.axes)].set_axis(["x", "y"], axis="columns").join(found)

    def _positions(
        self, visits: pd.DataFrame, rows: np.ndarray, who: np.ndarray, ruined: Any = False
    ) -> pd.DataFrame:
        known = visits[["subject", "years", "age", "diagnosis"]].reset_index(drop=True)
        return known.join(self._locate(visits, rows, who, ruined))

    def adapt(self, controls: Cohort) -> Self:
        """Return a copy that knows the scanners of a cohort, from its unimpaired people.

        A map of a healthy reference can also be adapted to z-scores, such as NOMIS's.
        """
        scales.check_regions(self.features, controls.features)
        if self.about["normalised"]:
            raise MorphoError("This map reads z-scores, which have no scanner to adapt to.")
        healthy = self._in_our_units(healthy_controls(controls, self.features), controls)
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
        adapted = self.about["adapted"] | dict.fromkeys(healthy["site"], _origin(controls))
        known = sorted({*self.about["known_sites"], *healthy["site"]})
        about = self.about | {"cohorts": cohorts, "credit": credit}
        about |= {"adapted": adapted, "known_sites": known}
        return replace(self, sites=self.sites.adapt(healthy), about=about)

    def _refuse_strangers(self, cohort: Cohort, visits: pd.DataFrame) -> None:
        remedy = "Adapt the map to healthy controls from the same scanner: `-p controls PATH`."
        if cohort.normalised and not self.about["normalised"]:
            if scales.Z_SITE not in self.about["adapted"]:
                raise MorphoError(f"The cohort holds z-scores from other norms than ours. {remedy}")
            return
        scales.check_units(visits, self.about["medians"])
        for site in visits["site"].unique():
            expected = self.about["adapted"].get(site, self.about)
            for what, theirs in _origin(cohort).items():
                if theirs and (ours := expected[what]) and theirs != ours:
                    raise MorphoError(
                        f"The cohort's {what} is {theirs}, the map's {ours}. {remedy}"
                    )
        scales.check_scale(self.sites, visits, remedy)

    def _at_new_scanner(self, visits: pd.DataFrame) -> np.ndarray:
        """Flag visits at sites that the map has not met, unless its features need no scanner."""
        matters = not self.about["normalised"] and np.any(doubt.scanner_spread(self.sites))
        return ~visits["site"].isin(self.about["known_sites"]).to_numpy() & matters

    def _survey(self, visits: pd.DataFrame) -> tuple[Any, ...]:
        """Give visits' blank cells, their filled rows with `doubt.fill`'s errors, who each is among
        the map's own people, and which are out of range."""
        seen = self.range_check
        assert seen is not None
        blank = visits[self.features].isna().to_numpy() & (not self._fills_gaps)
        rows, people = self._inputs(visits), visits["subject"].to_numpy(dtype=str)
        who = recognise(seen.rows_, seen.groups_, rows, people)
        rows, errors = doubt.fill(rows, blank, seen.rows_)
        return blank, rows, errors, who, seen.predict(rows, groups=who)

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
        cohort = self._with_our_stages(cohort)
        visits = self._visits(cohort)
        self._refuse_strangers(cohort, visits)
        blank, rows, errors, who, ruined = self._survey(visits)
        informed = visits.filter(
            ["last_MMSE"] if isinstance(self.risk, InformedHazardModel) else []
        )
        covariates = visits.reindex(columns=self.about["covariates"]).reset_index(drop=True)
        read, unknown = [*self.features, *covariates], covariates.isna().to_numpy(bool)
        table = self._positions(visits, rows, who, ruined).assign(
            out_of_range=ruined,
            gaps=[", ".join(np.compress(row, read)) for row in np.hstack([blank, unknown])],
            new_scanner=self._at_new_scanner(visits),
            in_training=who != "",
            **{name: visits[name].to_numpy() for name in informed},
        )
        table = table.join(covariates.drop(columns=table.columns, errors="ignore"))
        table = table.join(self._read(table, rows))
        chance = "probability" if self.classifier is not None else "risk"

        # A gap or a new scanner at one visit also casts doubt on the velocity at later ones.
        unsure = table["new_scanner"] | blank.any(axis=1)
        unsure = unsure.groupby(table["subject"]).cummax().to_numpy()
        if chance == "probability":
            table["low"] = table["high"] = table[chance].where(unsure)
        if unsure.any() and (chance in table or "stage_sd" in table):
            own = table["subject"].isin(table["subject"][unsure]).to_numpy()
            places, chances = [], []
            for moved, other in self._alternatives(visits, np.where(blank, rows, np.nan), errors):
                places.append(self._locate(moved[own], other[own], who[own], ruined[own]))
                there = table[own].assign(**places[-1].set_axis(table.index[own]))
                chances.append(self._read(there, other[own]).get(chance))
            if chance in table:
                columns = [chance, "low", "high"]
                widened = doubt.widen(table.loc[own, columns], np.array(chances))
                table.loc[unsure, columns] = widened[unsure[own]]
            if "stage_sd" in table:
                table.loc[own, doubt.SPREAD] = doubt.widen_ellipses(table[own], places)
        if chance not in table:
            return table
        so_far = diagnosis_at(cohort.table).cat.codes.groupby(cohort.table["subject"]).cummax()
        return self._withhold(table, so_far[visits.index].to_numpy())

    def _at_other_scanners(self, visits: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Yield the visits under each offset that a new scanner might have.

        A person's second new scanner need not share the offset of their first.
        """
        new, rest = self._at_new_scanner(visits)[:, None], visits.drop(columns=self.features)
        first = ~visits.duplicated(["subject", "site"])
        nth = first.groupby(visits["subject"]).cumsum() - 1
        nth = nth.groupby([visits["subject"], visits["site"]], dropna=False).transform("first")
        offsets = doubt.scanner_offsets(self.sites, self.about["medians"])
        for number in range(len(offsets)):
            offset = offsets[(number + 7 * nth.to_numpy()) % len(offsets)]
            yield pd.concat([rest, visits[self.features] + new * offset], axis="columns")

    def _alternatives(
        self, visits: pd.DataFrame, filled: np.ndarray, errors: list
    ) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        """Yield visits and the embedding's input under each draw. `filled` holds the gaps."""
        for number, moved in enumerate(self._at_other_scanners(visits)):
            rows = np.where(np.isnan(filled), self._inputs(moved), filled)
            for at, gaps, error in errors:
                rows[np.ix_(at, gaps)] += error[number]
            yield moved, rows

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
        visits = self._visits(self._with_our_stages(cohort)).reset_index(drop=True)
        self._refuse_strangers(cohort, visits)
        ruined = self._survey(visits)[-1] & bool(brain_features(self.features))
        visits.loc[ruined, self.features] = np.nan
        last = ~visits["subject"].duplicated(keep="last").to_numpy()

        def ahead(table: pd.DataFrame) -> np.ndarray:
            return self.embedding.forecast_latest(self.sites.transform(table), years)

        found = ahead(visits)
        if self._at_new_scanner(visits).any():
            # The next measurement will carry the same offset as the latest, so that much cancels.
            zero = visits.assign(**dict.fromkeys(self.features, 0.0))
            moved = zip(self._at_other_scanners(visits), self._at_other_scanners(zero), strict=True)
            others = [ahead(one)[0] - by[self.features].to_numpy()[last] for one, by in moved]
            down, up = np.hypot(found[1:] - found[0], Z * np.std(others, axis=0))
            found[1:] = found[0] - down, found[0] + up
        found = self.sites.restore(found, visits[last])
        found[:, :, ruined[last]] = np.nan
        index = pd.MultiIndex.from_product(
            [visits["subject"][last], years, self.features],
            names=["subject", "years_ahead", "feature"],
        )
        values = found.transpose(2, 1, 3, 0).reshape(-1, 3)
        return pd.DataFrame(values, index, ["value", "low", "high"]).reset_index()

    def _read(self, table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        """Give what the map's models make of some placed rows."""
        found = pd.DataFrame(index=table.index)
        if self.clusters is not None:
            found["cluster"] = self.clusters.predict(table[["x", "y"]].to_numpy())
        if self.classifier is not None:
            found["probability"] = self.classifier.predict_proba(rows)[:, 1]
        sound = table[~table["out_of_range"]]  # a ruined scan is no step in anyone's path
        if self.risk is not None:
            return found.join(self.risk.describe(sound)[_RISK])
        if self.atlas is not None:
            steps = history(sound["subject"], self.atlas.length, years=sound["years"])
            risks = self.atlas.describe(to_paths(steps, found["cluster"][sound.index].to_numpy()))
            return found.join(risks[_RISK].astype({"people": "Int64"}).set_axis(sound.index))
        return found

    def _withhold(self, table: pd.DataFrame, worst: np.ndarray) -> pd.DataFrame:
        """Blank each figure that the map has no grounds for, and say why.

        `worst` is the number of each row's worst stage so far, or -1 without a diagnosis.
        """
        (youngest, oldest), start = self.about["ages"], self.about["start_stage"]
        stages = self.about["stages"]
        reasons = {
            "the scan is outside what the map has seen": table["out_of_range"],
            f"the map learnt from people aged {youngest:.0f} to {oldest:.0f}": (
                ~table["age"].between(youngest - 5, oldest + 5)
            ),
            f"the map learnt from people with {start}": (worst >= 0)
            & (worst < stages.index(start)),
        }
        if self.risk is not None:
            reached = worst >= stages.index(self.risk.end_stage)
            reasons["this person has already reached the stage that it forecasts"] = reached
        if self.classifier is not None:
            vague = (table["gaps"] != "") & (table["high"] - table["low"] > VAGUEST)
            reasons["too much depends on the measurements that are blank"] = vague
        withheld = pd.Series(np.select(list(reasons.values()), list(reasons), ""), table.index)
        given = table.filter(["probability", *_RISK]).where(withheld == "", axis="index")
        return table.assign(**given, withheld=withheld)

    def measured(self, cohort: Cohort) -> pd.DataFrame:
        """Give the visits that `place` places, row for row, in the map's units."""
        return self._visits(self._with_our_stages(cohort)).reset_index(drop=True)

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
        visits = self._visits(self._with_our_stages(cohort))
        self._refuse_strangers(cohort, visits)
        latest = visits.drop_duplicates("subject", keep="last")
        if self.sites.for_age_ is None:
            return pd.DataFrame(index=pd.Index(latest["subject"]))
        between = self._at_new_scanner(latest)[:, None] * np.hypot(
            *doubt.scanner_spread(self.sites)
        )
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
