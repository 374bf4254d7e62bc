"""From visits to places on a map, with the figures that it has grounds to give and forecasts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from morpho_utils.data.brain_features import brain_features
from morpho_utils.methods.atlas import history, to_paths
from morpho_utils.methods.neighbors import recognise
from morpho_utils.methods.staged_risk import InformedHazardModel
from morpho_utils.methods.survival import Z
from morpho_utils.saved_map import doubt

if TYPE_CHECKING:
    from morpho_utils.saved_map.frozen import SavedMap

_RISK = ["risk", "low", "high", "people"]
VAGUEST = 0.2  # a resemblance that blank regions leave more open than this is withheld


class _Survey(NamedTuple):
    """What a map makes of some visits before it places them, row for row."""

    blank: np.ndarray  # the cells that were not measured
    rows: np.ndarray  # the embedding's input, with those cells filled
    errors: list  # how far off they may be: see `doubt.fill`
    who: np.ndarray  # each row's person among the map's own, or ""
    ruined: np.ndarray  # out of the map's range


def inputs(saved: SavedMap, visits: pd.DataFrame) -> np.ndarray:
    """Take visits through site offsets and preprocessing."""
    data = saved.sites.transform(visits)
    for step in saved.prepare:
        data = step.transform(data)
    return np.asarray(data, dtype=float)


def _survey(saved: SavedMap, visits: pd.DataFrame) -> _Survey:
    seen = saved.range_check
    assert seen is not None
    blank = visits[saved.features].isna().to_numpy() & (not saved.fills_gaps)
    rows, people = inputs(saved, visits), visits["subject"].to_numpy(dtype=str)
    who = recognise(seen.rows_, seen.groups_, rows, people)
    rows, errors = doubt.fill(rows, blank, seen.rows_)
    return _Survey(blank, rows, errors, who, seen.predict(rows, groups=who))


def _locate(
    saved: SavedMap, visits: pd.DataFrame, rows: np.ndarray, who: np.ndarray, ruined: Any = False
) -> pd.DataFrame:
    """Give `x` and `y`. A `ruined` scan has a stage, and is no evidence at later visits."""
    if not saved.is_of_stage:
        return pd.DataFrame(saved.embedding.transform(rows, groups=who), columns=["x", "y"])
    common = saved.sites.transform(visits).reset_index(drop=True)
    found = saved.embedding.describe(common)
    if np.any(ruined):
        common.loc[ruined, saved.features] = np.nan
        found[~ruined] = saved.embedding.describe(common)[~ruined]
    return found[list(saved.embedding.axes)].set_axis(["x", "y"], axis="columns").join(found)


def positions(
    saved: SavedMap, visits: pd.DataFrame, rows: np.ndarray, who: np.ndarray, ruined: Any = False
) -> pd.DataFrame:
    """Say who each visit is of, and where it lies."""
    known = visits[["subject", "years", "age", "diagnosis"]].reset_index(drop=True)
    return known.join(_locate(saved, visits, rows, who, ruined))


def place(saved: SavedMap, visits: pd.DataFrame, worst: np.ndarray) -> pd.DataFrame:
    """Give `SavedMap.place`'s table.

    `worst` is the number of each row's worst stage so far, or -1 without a diagnosis.
    """
    survey = blank, rows, _, who, ruined = _survey(saved, visits)
    informed = visits.filter(["last_MMSE"] if isinstance(saved.risk, InformedHazardModel) else [])
    covariates = visits.reindex(columns=saved.about["covariates"]).reset_index(drop=True)
    read, unknown = [*saved.features, *covariates], covariates.isna().to_numpy(bool)
    table = positions(saved, visits, rows, who, ruined).assign(
        out_of_range=ruined,
        gaps=[", ".join(np.compress(row, read)) for row in np.hstack([blank, unknown])],
        new_scanner=doubt.at_new_scanner(saved, visits),
        in_training=who != "",
        **{name: visits[name].to_numpy() for name in informed},
    )
    table = table.join(covariates.drop(columns=table.columns, errors="ignore"))
    table = table.join(_read(saved, table, rows))
    chance = "probability" if saved.classifier is not None else "risk"
    if chance in table or "stage_sd" in table:
        _widen(saved, table, visits, survey, chance)
    return _withhold(saved, table, worst) if chance in table else table


def _widen(
    saved: SavedMap, table: pd.DataFrame, visits: pd.DataFrame, survey: _Survey, chance: str
) -> None:
    """Grow the table's intervals and ellipses to cover other scanners and other fillings."""
    blank, rows, errors, who, ruined = survey
    # A gap or a new scanner at one visit also casts doubt on the velocity at later ones.
    unsure = table["new_scanner"] | blank.any(axis=1)
    unsure = unsure.groupby(table["subject"]).cummax().to_numpy()
    if chance == "probability":
        table["low"] = table["high"] = table[chance].where(unsure)
    if not unsure.any():
        return
    own = table["subject"].isin(table["subject"][unsure]).to_numpy()
    places, chances = [], []
    for number, moved in enumerate(doubt.at_other_scanners(saved, visits)):
        other = np.where(blank, rows, inputs(saved, moved))
        for at, gaps, error in errors:
            other[np.ix_(at, gaps)] += error[number]
        places.append(_locate(saved, moved[own], other[own], who[own], ruined[own]))
        there = table[own].assign(**places[-1].set_axis(table.index[own]))
        chances.append(_read(saved, there, other[own]).get(chance))
    if chance in table:
        columns = [chance, "low", "high"]
        widened = doubt.widen(table.loc[own, columns], np.array(chances))
        table.loc[unsure, columns] = widened[unsure[own]]
    if "stage_sd" in table:
        table.loc[own, doubt.SPREAD] = doubt.widen_ellipses(table[own], places)


def _read(saved: SavedMap, table: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Give what the map's models make of some placed rows."""
    found = pd.DataFrame(index=table.index)
    if saved.clusters is not None:
        found["cluster"] = saved.clusters.predict(table[["x", "y"]].to_numpy())
    if saved.classifier is not None:
        found["probability"] = saved.classifier.predict_proba(rows)[:, 1]
    sound = table[~table["out_of_range"]]  # a ruined scan is no step in anyone's path
    if saved.risk is not None:
        return found.join(saved.risk.describe(sound)[_RISK])
    if saved.atlas is not None:
        steps = history(sound["subject"], saved.atlas.length, years=sound["years"])
        risks = saved.atlas.describe(to_paths(steps, found["cluster"][sound.index].to_numpy()))
        return found.join(risks[_RISK].astype({"people": "Int64"}).set_axis(sound.index))
    return found


def _withhold(saved: SavedMap, table: pd.DataFrame, worst: np.ndarray) -> pd.DataFrame:
    """Blank each figure that the map has no grounds for, and say why."""
    (youngest, oldest), start = saved.about["ages"], saved.about["start_stage"]
    stages = saved.about["stages"]
    reasons = {
        "the scan is outside what the map has seen": table["out_of_range"],
        f"the map learnt from people aged {youngest:.0f} to {oldest:.0f}": (
            ~table["age"].between(youngest - 5, oldest + 5)
        ),
        f"the map learnt from people with {start}": (worst >= 0) & (worst < stages.index(start)),
    }
    if saved.risk is not None:
        reached = worst >= stages.index(saved.risk.end_stage)
        reasons["this person has already reached the stage that it forecasts"] = reached
    if saved.classifier is not None:
        vague = (table["gaps"] != "") & (table["high"] - table["low"] > VAGUEST)
        reasons["too much depends on the measurements that are blank"] = vague
    withheld = pd.Series(np.select(list(reasons.values()), list(reasons), ""), table.index)
    given = table.filter(["probability", *_RISK]).where(withheld == "", axis="index")
    return table.assign(**given, withheld=withheld)


def forecast(saved: SavedMap, visits: pd.DataFrame, years: np.ndarray) -> pd.DataFrame:
    """Give `SavedMap.forecast`'s table."""
    ruined = _survey(saved, visits).ruined & bool(brain_features(saved.features))
    visits.loc[ruined, saved.features] = np.nan
    last = ~visits["subject"].duplicated(keep="last").to_numpy()

    def ahead(table: pd.DataFrame) -> np.ndarray:
        return saved.embedding.forecast_latest(saved.sites.transform(table), years)

    found = ahead(visits)
    if doubt.at_new_scanner(saved, visits).any():
        # The next measurement will carry the same offset as the latest, so that much cancels.
        zero = visits.assign(**dict.fromkeys(saved.features, 0.0))
        moved = zip(*(doubt.at_other_scanners(saved, one) for one in (visits, zero)), strict=True)
        others = [ahead(one)[0] - by[saved.features].to_numpy()[last] for one, by in moved]
        down, up = np.hypot(found[1:] - found[0], Z * np.std(others, axis=0))
        found[1:] = found[0] - down, found[0] + up
    found = saved.sites.restore(found, visits[last])
    found[:, :, ruined[last]] = np.nan
    index = pd.MultiIndex.from_product(
        [visits["subject"][last], years, saved.features],
        names=["subject", "years_ahead", "feature"],
    )
    values = found.transpose(2, 1, 3, 0).reshape(-1, 3)
    return pd.DataFrame(values, index, ["value", "low", "high"]).reset_index()
