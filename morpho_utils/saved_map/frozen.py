"""A fitted pipeline, frozen, on which new people can be placed one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from morpho_utils import map_format, scales
from morpho_utils.data.cohort import STAGES, Cohort
from morpho_utils.data.selection import Flow, healthy_controls, usable
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.movement import scan_noise
from morpho_utils.methods.atlas import history, to_paths
from morpho_utils.methods.neighbors import RangeCheck
from morpho_utils.methods.normative import MIN_PEOPLE, SiteOffsets

_RISK = ["risk", "low", "high", "people"]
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
        Has a row-wise `transform`.
    template : DataFrame
        The backdrop: `x`, `y`, and one more column that colours it.
    about : dict
        `notebook`, `cohorts` (name to kind), `credit`, `atlas`, `software`, `normalised`,
        `medians` of the features, `typical` position by diagnosis, and `meaning`: a phrase that
        says what the probability or risk is of.
    sites : SiteOffsets
        Known scanners and the norms for age. It is applied before `prepare`.
    clusters, atlas : estimators, optional
    classifier : estimator, optional
        Has `predict_proba` for two classes, on the embedding's input.
    risk : estimator, optional
        Has `describe(positions)`, giving `risk`, `low`, `high` and `people` for each row.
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
        start_stage: str = "CN",
        **parts: Any,
    ) -> Self:
        """Bundle fitted parts, and learn the range and the noise of the scans seen.

        The first cohort sets the scale of the measurements; the last is the one analysed. Without
        `sites`, norms for age are learnt from the first cohort's controls, with no site removed.
        A risk is given only to people at `start_stage` or beyond, since it was learnt from those.
        """
        home, analysed, features = cohorts[0], cohorts[-1], list(parts["features"])
        if "sites" not in parts:
            controls = healthy_controls(home, features).assign(site="")
            parts["sites"] = SiteOffsets(features).fit(controls)
        about: dict[str, Any] = {
            "notebook": notebook,
            "cohorts": {cohort.name: cohort.kind for cohort in cohorts},
            "credit": " ".join(dict.fromkeys(c.credit for c in cohorts if c.kind == "open")),
            **_origin(home),
            "adapted": dict.fromkeys(parts["sites"].scales_, _origin(analysed)),
            "healthy_scale": home is not analysed,
            "normalised": home.normalised,
            "medians": scales.medians_of(home, features),
            "meaning": meaning,
            "start_stage": start_stage,
            "ages": (analysed.table["age"].min(), analysed.table["age"].max()),
        }
        frozen = cls(about=about, **parts)
        visits = frozen.select(analysed).visits
        rows, people = frozen.inputs(visits, analysed), visits["subject"].to_numpy(dtype=str)
        person = pd.factorize(people)[0]
        luck = np.random.default_rng(0).random(person.max() + 1)[person]
        some = luck < SURVEYED_VISITS / len(visits)  # whole people, so that their rescans stay
        positions = frozen._positions(visits[some], rows[some])
        stages = positions.groupby("diagnosis", observed=True)
        typical = stages[["x", "y"]].median()[stages["subject"].nunique() >= MIN_PEOPLE]
        about["typical"] = {stage: row.to_numpy() for stage, row in typical.iterrows()}
        about["noise"], about["noise_source"] = scan_noise(positions)
        if home is not analysed:
            rows = np.vstack([rows, frozen.embedding.rows_])
            people = np.concatenate([people, frozen.embedding.groups_])
        return replace(frozen, range_check=RangeCheck().fit(rows, groups=people))

    def save(self, path: str | Path) -> None:
        """Write the map as arrays and JSON."""
        map_format.write(Path(path), vars(self))

    @property
    def kinds(self) -> set[str]:
        """The kinds of cohort that the map rests on."""
        return set(self.about["cohorts"].values())

    @property
    def _fills_gaps(self) -> bool:
        """Whether the preprocessing is made for records, in which most cells are empty."""
        return bool(getattr(self.prepare[0], "fills_gaps", False))

    def select(self, cohort: Cohort) -> Flow:
        """Choose the visits that can be placed, counting the others."""
        flow = usable(cohort, self.features, share=0 if self._fills_gaps else 0.75)
        if np.any(getattr(self.prepare[0], "divided_", False)) and "eTIV" in flow.visits:
            flow.keep("With a head size to divide by", flow.visits["eTIV"].notna())
        return flow

    def inputs(self, visits: pd.DataFrame, cohort: Cohort) -> np.ndarray:
        """Take visits of a cohort through site offsets and preprocessing."""
        if cohort.normalised and not self.about["normalised"]:
            return scales.z_scores(visits, cohort, self.sites, self.prepare[-1])
        data = self.sites.transform(visits)
        for step in self.prepare:
            data = step.transform(data)
        return np.asarray(data, dtype=float)

    def _positions(self, visits: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
        knows_people = "groups" in signature(self.embedding.transform).parameters
        xy = self.embedding.transform(
            rows, **({"groups": visits["subject"]} if knows_people else {})
        )
        known = visits[["subject", "years", "age", "diagnosis"]].reset_index(drop=True)
        return known.assign(x=xy[:, 0], y=xy[:, 1])

    def adapt(self, controls: Cohort) -> Self:
        """Return a copy that knows the scanners of a cohort, from its unimpaired people."""
        scales.check_regions(self.features, controls.features)
        if controls.normalised or self.about["normalised"]:
            raise MorphoError("Only raw measurements can be adapted to a site, not z-scores.")
        healthy = healthy_controls(controls, self.features)
        if len(healthy) < scales.MIN_CONTROLS:
            raise MorphoError(
                f"Adapting to a site needs at least {scales.MIN_CONTROLS} healthy controls "
                f"(diagnosis CN, or a file with no diagnoses), and there are {len(healthy)}."
            )
        scales.check_units(healthy, self.about["medians"])
        cohorts = self.about["cohorts"] | {f"controls from {controls.name}": controls.kind}
        credit = self.about["credit"]
        if controls.kind == "open" and controls.credit not in credit:
            credit = f"{credit} {controls.credit}"
        adapted = self.about["adapted"] | dict.fromkeys(healthy["site"], _origin(controls))
        about = self.about | {"cohorts": cohorts, "credit": credit, "adapted": adapted}
        return replace(self, sites=self.sites.adapt(healthy), about=about)

    def _refuse_strangers(self, cohort: Cohort, visits: pd.DataFrame) -> None:
        if cohort.normalised != self.about["normalised"]:
            if cohort.normalised and self.about["healthy_scale"]:
                return
            kinds = ("z-scores", "raw measurements")[:: 1 if cohort.normalised else -1]
            raise MorphoError("The cohort holds {}, and this map reads {}.".format(*kinds))
        scales.check_units(visits, self.about["medians"])
        remedy = "Adapt the map to healthy controls from the same scanner: `-p controls PATH`."
        for site in visits["site"].unique():
            expected = self.about["adapted"].get(site, self.about)
            for what, theirs in _origin(cohort).items():
                if theirs and (ours := expected[what]) and theirs != ours:
                    raise MorphoError(
                        f"The cohort's {what} is {theirs}, the map's {ours}. {remedy}"
                    )
        scales.check_scale(self.sites, visits, remedy)

    def place(self, cohort: Cohort) -> pd.DataFrame:
        """Place every usable visit of a cohort.

        Returns
        -------
        DataFrame
            `subject`, `years`, `age`, `diagnosis`, `x`, `y` and `out_of_range`, then what the map
            can give of `cluster`, `probability`, and `risk` with its `low`, `high` and `people`.
            Where those are missing, as for a scan out of range, `withheld` says why. A row
            depends on no other person and on no later visit.
        """
        if not self._fills_gaps:
            scales.check_regions(self.features, cohort.features)
        visits = self.select(cohort).visits
        if visits.empty:
            raise MorphoError(f"No visit of {cohort.name} has the measurements that the map reads.")
        visits = visits.reindex(columns=list(dict.fromkeys([*visits, *self.features])))
        self._refuse_strangers(cohort, visits)
        rows = self.inputs(visits, cohort)
        table = self._positions(visits, rows)
        assert self.range_check is not None
        table["out_of_range"] = self.range_check.predict(rows, groups=table["subject"])
        if self.clusters is not None:
            table["cluster"] = self.clusters.predict(table[["x", "y"]].to_numpy())
        if self.classifier is not None:
            table["probability"] = self.classifier.predict_proba(rows)[:, 1]
        sound = table[~table["out_of_range"]]  # a ruined scan is no step in anyone's path
        if self.risk is not None:
            table = table.join(self.risk.describe(sound)[_RISK])
        elif self.atlas is not None:
            steps = history(sound["subject"], self.atlas.length, years=sound["years"])
            risks = self.atlas.describe(to_paths(steps, sound["cluster"].to_numpy()))
            table = table.join(risks[_RISK].astype({"people": "Int64"}).set_axis(sound.index))
        return self._withhold(table)

    def _withhold(self, table: pd.DataFrame) -> pd.DataFrame:
        """Blank each risk that the map has no grounds for, and say why."""
        if not (given := [name for name in ("probability", *_RISK) if name in table]):
            return table
        (youngest, oldest), start = self.about["ages"], self.about["start_stage"]
        so_far = table["diagnosis"].cat.codes.groupby(table["subject"]).cummax()
        reasons = {
            "the scan is outside what the map has seen": table["out_of_range"],
            f"the map's risks come from people aged {youngest:.0f} to {oldest:.0f}": (
                ~table["age"].between(youngest - 5, oldest + 5)
            ),
            f"the map's risks come from people with {start}": (
                so_far.between(0, STAGES.index(start) - 1)
            ),
            "this person has already reached the stage that it forecasts": table[given[0]].isna(),
        }
        withheld = pd.Series(np.select(list(reasons.values()), list(reasons), ""), table.index)
        return table.assign(**table[given].where(withheld == "", axis="index"), withheld=withheld)

    def z_for_age(self, cohort: Cohort) -> pd.DataFrame:
        """Score each person's latest usable visit against healthy people like them.

        Z-scores are returned as they came. A map with too few healthy people gives no columns.
        """
        latest = self.select(cohort).visits.drop_duplicates("subject", keep="last")
        if cohort.normalised:
            return latest.reindex(columns=self.features).reset_index(drop=True)
        if self.sites.for_age_ is None:
            return pd.DataFrame(index=range(len(latest)))
        z = self.sites.for_age_.z_scores(self.sites.transform(latest))
        return pd.DataFrame(z, columns=list(self.sites.features))


def load_map(path: str | Path) -> SavedMap:
    """Open the `map.npz` of a run. It imports neither umap nor numba, and unpickles nothing.

    Raises
    ------
    MorphoError
        If the file is truncated, is something else, or comes from a newer Morpho.
    """
    return map_format.read(Path(path).expanduser(), SavedMap)
