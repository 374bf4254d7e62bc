"""From each paper's protocol to a sound one, repairing one weakness at a time.

A ladder is a table of `step`, `protocol`, `value`, `low`, `high`, `people` and `chance`. A cohort
that cannot support one raises a `MorphoError` that says why. The third is in `records_ladder`.
"""

from typing import Any

import pandas as pd

from morpho_utils import cache
from morpho_utils.data import selection
from morpho_utils.data.cohort import Cohort
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up, forecast, forecast_scores, metrics
from morpho_utils.evaluation.atlas_validation import held_out_risk
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.splits import three_way_split
from morpho_utils.evaluation.template_validation import AS_PUBLISHED, held_out_scores, template_data
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import UMAPMap

PUBLISHED, PARTLY, SOUND, BASELINE = "As published", "Partly repaired", "Sound", "Baseline"

Rung = tuple[str, str, Estimate, float]


def ladder_table(rungs: list[Rung]) -> pd.DataFrame:
    """Lay out steps, each a name, a protocol, a score and the score of guessing."""
    return pd.DataFrame(
        {"step": step, "protocol": protocol, **score.row(), "chance": chance}
        for step, protocol, score, chance in rungs
    )


def _uncensored(rows: pd.DataFrame, risk: pd.Series) -> Estimate:
    return metrics.auc(rows["case"], risk[rows.index], groups=rows["subject"], folds=rows["fold"])


def _last_scans(
    scans: pd.DataFrame, spaces: list[pd.DataFrame], n_clusters: int, random_state: int
) -> pd.DataFrame:
    """Score each held-out person's last scans, as the paper does, in each of some spaces."""
    folds = []
    for number, placed in enumerate(spaces):
        rows = scans[["subject", "converter"]].join(placed[["x", "y", "held_out"]], how="inner")
        train, test = rows[~rows["held_out"]], rows[rows["held_out"]]
        if len(test):
            risk = held_out_risk(
                train, test, n_clusters=n_clusters, length=3, random_state=random_state
            )
            folds.append(test.drop_duplicates("subject").assign(risk=risk, fold=number))
    return pd.concat(folds).rename(columns={"converter": "case"})


def atlas_ladder(
    cohort: Cohort,
    norms: NormativeScores,
    umap: UMAPMap,
    model: HazardModel,
    paper: forecast.AtlasForecast,
    *,
    start_stage: str,
    min_age: float = 0,
) -> pd.DataFrame:
    """Climb from Lamontagne-Caron 2023's second experiment to a forecast, by AUC.

    The atlas keeps the setting that the paper chose. Every step is about people at `start_stage`.
    With too few events for a forecast, the ladder stops before it.
    """
    end, horizon, seed = model.end_stage, model.horizon_years, umap.random_state
    chosen = selection.trajectories(cohort, norms.features, start_stage, end, min_age=min_age)
    if not chosen.longitudinal:
        raise MorphoError("Paths need repeated visits, and hardly anyone here has them.")
    flow = follow_up.measured_visits(cohort, norms.features, min_age=min_age)
    visits, key = flow.visits, ["subject", "years"]
    labels = visits[key].drop_duplicates().reset_index()
    scans = labels.merge(chosen.scans[[*key, "converter"]], on=key).set_index("index")

    role = visits["subject"].map(three_way_split(chosen.converter, random_state=seed))
    learnt = visits.loc[scans.index][role[scans.index] == "space"]
    scored = visits[role.isin(["validation", "test"])]
    z = cache.fit(norms, selection.first_visits(visits[role != "test"]))
    space = cache.fit(umap, z.transform(learnt), learnt["age"])
    placed = pd.DataFrame(space.transform(z.transform(scored)), scored.index, ["x", "y"])
    once = _last_scans(scans, [placed.assign(held_out=role == "test")], paper.n_clusters[0], seed)

    landmarks = follow_up.landmarks(cohort, flow, end_stage=end, horizon_years=horizon)
    fold = forecast.folds_of_people(visits, landmarks, random_state=seed)
    maps = cache.cached(forecast.fold_maps)(visits, fold, norms, umap)
    everyone = _last_scans(scans, maps, paper.n_clusters[0], seed)
    steps = [
        ("Last scans of a 10% test set", PUBLISHED, metrics.auc(once["case"], once["risk"])),
        ("Map one scan each; test everyone", PARTLY, _uncensored(everyone, everyone["risk"])),
    ]
    landmarks = landmarks[landmarks["diagnosis"] == start_stage].join(fold)
    outcomes = landmarks[landmarks["scored"]]
    if follow_up.can_forecast(outcomes):
        models = forecast.rivals(maps[0], model, paper)
        baselines = [n for n in ("Age", "Age and MMSE", "Age and hippocampus") if n in models]
        models = {n: models[n] for n in ("Paper's atlas", "Shrunken atlas", "Map", *baselines)}
        validate = cache.cached(forecast.cross_validate)
        risks = validate(models, maps, landmarks)
        stable = outcomes[["subject", "event", "stratum", "fold"]]
        stable = stable.assign(time=outcomes["time"].where(outcomes["event"], horizon))
        stable = follow_up.weigh(stable, horizon)
        naive = validate({"atlas": paper}, maps, stable)["atlas"]
        aucs = {name: cache.cached(forecast_scores.auc)(outcomes, risks[name]) for name in risks}
        steps += [
            (f"Forecast {horizon:g} years ahead", PARTLY, _uncensored(stable, naive)),
            ("Allow for drop-out and unseen onset", SOUND, aucs["Paper's atlas"]),
            ("Shrink thin paths", SOUND, aucs["Shrunken atlas"]),
            ("Use the survival model", SOUND, aucs["Map"]),
            *((name, BASELINE, aucs[name]) for name in baselines),
        ]
    return ladder_table([(*step, 0.5) for step in steps])


def template_ladder(
    cohort: Cohort, *, end_stage: str, min_age: float = 0, random_state: int = 0
) -> pd.DataFrame:
    """Climb from Seo 2019's test of the LLE template, by AUC for patients against controls.

    Every step scores the same later visits. Where too few people have any, the published test
    cannot be made, and the remaining steps score first visits.
    """
    data = template_data(cohort, end_stage=end_stage, min_age=min_age)
    scans = data.scans
    later = scans[scans["role"] == "later"]
    followed = min(follow_up.count_people(later.assign(weight=1))) >= follow_up.MIN_EVENTS

    def score(**protocol: Any) -> pd.DataFrame:
        protocol = {"models": ["lle"]} | protocol | ({} if data.has_head_size else {"icv": "none"})
        scores = cache.cached(held_out_scores)(
            scans,
            data.features,
            roles=["later" if followed else "first"],
            n_splits=forecast.N_FOLDS,
            random_state=random_state,
            **protocol,
        )
        return scores.assign(age=scans["age"])

    steps = []
    if followed:
        rows = score(**AS_PUBLISHED)
        published = metrics.auc(rows["case"], rows["lle"], groups=rows["subject"])
        steps.append(("Same people's later visits", PUBLISHED, published))
    rows = score(screen_inside=False, icv="all")
    steps.append(("Hold people out", PARTLY, _uncensored(rows, rows["lle"])))
    if data.has_head_size:
        rows = score(icv="all")
        steps.append(("Screen features inside the fold", SOUND, _uncensored(rows, rows["lle"])))
    rows = score(models=["lle", "pca", "full"])
    last = "Scale only volumes by head size" if data.has_head_size else "Screen inside the fold"
    steps.append((last, SOUND, _uncensored(rows, rows["lle"])))
    baselines = {
        "pca": "PCA in place of LLE",
        "full": "The screened features, no map",
        "hippocampus": "Hippocampal volume alone",
        "age": "Age alone",
    }
    for column, name in baselines.items():
        if column in rows and rows[column].notna().any():
            values = rows[column].fillna(rows[column].median())
            steps.append((name, BASELINE, _uncensored(rows, values)))
    return ladder_table([(*step, 0.5) for step in steps])
