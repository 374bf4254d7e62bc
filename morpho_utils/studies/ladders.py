"""From each paper's protocol to a sound one, repairing one weakness at a time.

A ladder is a table of `step`, `protocol`, `value`, `low`, `high`, `people` and `chance`. Its first
step is the paper's own study. A cohort that cannot support one raises a `MorphoError`.
"""

from typing import Any

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.load import load_cohort
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import follow_up, metrics
from morpho_utils.evaluation.atlas_validation import held_out_risk
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.records import RecordsTransformer
from morpho_utils.methods.tsne import TSNEMap
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.studies import forecast, own_map, paths, records, template, template_scores
from morpho_utils.studies.forecast import Question
from morpho_utils.studies.rivals import AtlasForecast, rivals

PUBLISHED, PARTLY, SOUND, BASELINE = "As published", "Partly repaired", "Sound", "Baseline"
MAX_VISITS = 3000
METHODS = {
    name: f"The protocol of {paper} was repaired one step at a time."
    for name, paper in {
        "atlas": "Lamontagne-Caron et al. (2023, doi:10.1038/s41598-023-43063-4)",
        "template": "Seo et al. (2019, doi:10.1016/j.heliyon.2019.e02216)",
        "records": "van der Haar et al. (2023, doi:10.1038/s41598-023-37569-0)",
    }.items()
}

Rung = tuple[str, str, Estimate, float]


def _table(rungs: list[Rung], cohort: Cohort) -> pd.DataFrame:
    return pd.DataFrame(
        {"step": step, "protocol": protocol, **score.row(), "chance": chance, "cohort": cohort.name}
        for step, protocol, score, chance in rungs
    )


def with_null(question: Question) -> list[Question]:
    """Put the same question to the cohort without signal, if it was put to the simulated one."""
    if question.cohort.name != "simulated":
        return [question]
    null = forecast.ask(
        load_cohort("simulated-null"),
        features=",".join(question.features),
        horizon_years=question.horizon_years,
        start_stage=question.start,
        end_stage=question.end,
        min_age=question.min_age,
        random_state=question.random_state,
    )
    return [question, null]


def ends(ladder: pd.DataFrame, name: str) -> list[tuple[str, Estimate, str]]:
    """Give the published step and the last sound one, as a result's name, value and meaning."""
    last = ladder[ladder["protocol"].isin([PUBLISHED, SOUND])].drop_duplicates(
        "protocol", keep="last"
    )
    return [
        (
            f"ladder_{name}_{row.protocol.lower().replace(' ', '_')}",
            Estimate(row.value, row.low, row.high, row.people),
            f"The {name} ladder, {row.protocol.lower()}: {row.step}",
        )
        for row in last.itertuples()
    ]


def _auc(rows: pd.DataFrame, score: pd.Series) -> Estimate:
    return metrics.auc(rows["case"], score[rows.index], groups=rows["subject"], folds=rows["fold"])


def _last_scans(scans: pd.DataFrame, maps: list[pd.DataFrame], paper: AtlasForecast) -> Estimate:
    """Score each held-out person's last scans, as the paper does, on each fold's map."""
    folds, key = [], ["subject", "years"]
    for number, placed in enumerate(maps):
        rows = scans[[*key, "converter"]].merge(placed[[*key, "x", "y", "held_out"]], on=key)
        train, test = rows[~rows["held_out"]], rows[rows["held_out"]]
        if len(test):
            risk = held_out_risk(
                train,
                test,
                n_clusters=paper.n_clusters[0],
                length=3,
                random_state=paper.random_state,
            )
            folds.append(test.drop_duplicates("subject").assign(risk=risk, fold=number))
    people = pd.concat(folds, ignore_index=True).rename(columns={"converter": "case"})
    return _auc(people, people["risk"])


def atlas_ladder(question: Question, steps: VisitMap, paper: AtlasForecast) -> pd.DataFrame:
    """Climb from Lamontagne-Caron 2023's second experiment to a forecast, by AUC.

    Every step is about people at the starting stage. With too few events for a forecast, the ladder
    stops before it.
    """
    horizon, seed = question.horizon_years, question.random_state
    stages = {"start_stage": question.start, "end_stage": question.end}
    people = paths.choose_people(
        question.cohort, question.features, **stages, min_age=question.min_age, random_state=seed
    )
    if not people.chosen.longitudinal:
        raise MorphoError("Paths need repeated scans, and hardly anyone here has them.")
    maps = forecast.fold_maps(steps, question.visits, question.fold, random_state=seed)
    rungs = [
        (
            "Last scans of a 10% test set",
            PUBLISHED,
            own_map.as_published(people, random_state=seed),
        ),
        ("Map one scan each; test everyone", PARTLY, _last_scans(people.scans, maps, paper)),
    ]
    landmarks = question.landmarks[question.landmarks["diagnosis"] == question.start]
    outcomes = landmarks[landmarks["scored"]].join(question.fold)
    if follow_up.can_forecast(outcomes):
        models = rivals(maps[0], question.hazard_model(), paper)
        baselines = [n for n in ("Age", "Age and MMSE", "Age and hippocampus") if n in models]
        models = {n: models[n] for n in ("Paper's atlas", "Shrunken atlas", "Map", *baselines)}
        aucs = forecast.aucs(outcomes, forecast.held_out_risks(models, maps, landmarks))
        stable = outcomes[["subject", "event", "stratum", "fold"]]
        stable = stable.assign(time=outcomes["time"].where(outcomes["event"], horizon))
        stable = follow_up.weigh(stable, horizon)
        naive = forecast.held_out_risks({"atlas": paper}, maps, stable)["atlas"]
        rungs += [
            (f"Forecast {horizon:g} years ahead", PARTLY, _auc(stable, naive)),
            ("Allow for drop-out and unseen onset", SOUND, aucs["Paper's atlas"]),
            ("Shrink thin paths", SOUND, aucs["Shrunken atlas"]),
            ("Use the survival model", SOUND, aucs["Map"]),
            *((name, BASELINE, aucs[name]) for name in baselines),
        ]
    return _table([(*rung, 0.5) for rung in rungs], question.cohort)


def template_ladder(question: Question) -> pd.DataFrame:
    """Climb from Seo 2019's test of the LLE template, by AUC for patients against controls.

    Every step scores the same later visits. Where too few people have any, the published test
    cannot be made, and the remaining steps score first visits.
    """
    data = template.choose_scans(question.cohort, end_stage=question.end, min_age=question.min_age)
    followed, seed = data.revisited(follow_up.MIN_EVENTS), question.random_state

    def held_out(models: tuple[str, ...] = ("lle",), **protocol: Any) -> pd.DataFrame:
        roles = ["later" if followed else "first"]
        return template_scores.held_out_scores(
            data,
            roles=roles,
            models=models,
            n_splits=forecast.N_FOLDS,
            random_state=seed,
            **protocol,
        )

    rungs = []
    if followed:
        rows = template_scores.as_published(data, models=("lle",), random_state=seed)
        published = metrics.auc(rows["case"], rows["lle"], groups=rows["subject"])
        rungs.append(("Same people's later visits", PUBLISHED, published))
    rows = held_out(screen_inside=False, icv="all")
    rungs.append(("Hold people out", PARTLY, _auc(rows, rows["lle"])))
    if data.has_head_size:
        rows = held_out(icv="all")
        rungs.append(("Screen features inside the fold", SOUND, _auc(rows, rows["lle"])))
    rows = held_out(("lle", "pca", "full")).assign(age=data.scans["age"])
    last = "Scale only volumes by head size" if data.has_head_size else "Screen inside the fold"
    rungs.append((last, SOUND, _auc(rows, rows["lle"])))
    baselines = {
        "pca": "PCA in place of LLE",
        "full": "The screened features, no map",
        "hippocampus": "Hippocampal volume alone",
        "age": "Age alone",
    }
    rungs += [(name, BASELINE, _auc(rows, rows[c])) for c, name in baselines.items() if c in rows]
    return _table([(*rung, 0.5) for rung in rungs], question.cohort)


def some_people(cohort: Cohort, *, random_state: int = 0) -> Cohort:
    """Keep a random sample of whole people, with at most `MAX_VISITS` visits among them."""
    sizes = cohort.table["subject"].value_counts().sort_index()
    total = sizes.sample(frac=1, random_state=random_state).cumsum()
    return cohort.take(cohort.table["subject"].isin(total.index[total <= MAX_VISITS]))


def records_ladder(cohort: Cohort, *, random_state: int = 0) -> pd.DataFrame:
    """Climb from van der Haar 2023's 80/20 split of visits, on `some_people` of the cohort.

    The first step is accuracy, whose chance level is the share of the commonest transition. The
    others are balanced accuracy, over the transitions that ten people make. From the third step
    on, everyone is tested, in three folds.
    """
    found, tsne = (
        records.read(some_people(cohort, random_state=random_state)),
        TSNEMap(random_state=random_state),
    )
    encoder = RecordsTransformer(found.columns, as_published=True)
    rows = records.as_published(found, encoder, random_state=random_state)
    xy = records.fit_maps({"t-SNE": tsne}, rows.X)["t-SNE"].embedding_
    guess = records.guess_held_out_visits(rows, xy)
    commonest = pd.Series(rows.y[rows.held]).value_counts(normalize=True).max()
    rungs: list[Rung] = [
        ("Accuracy, with visits held out", PUBLISHED, records.accuracy(rows, guess), commonest)
    ]
    splits = records.splits(found, random_state=random_state)
    everyone = splits[0]._replace(test=pd.Index(np.concatenate([split.test for split in splits])))
    held = pd.Series(guess, rows.visits.index[rows.held]).sort_index()
    held = held[held.index.isin(everyone.test)]
    score = everyone._replace(test=held.index).score(held.to_numpy())
    rungs.append(
        ("Weigh transitions equally", PARTLY, score, 1 / len(set(everyone.labels(held.index))))
    )

    def climb(step: str, protocol: str, guesses: list[np.ndarray]) -> None:
        score = metrics.widened(everyone.score(np.concatenate(guesses)))
        rungs.append((step, protocol, score, 1 / len(set(everyone.labels(everyone.test)))))

    def strangers(columns: list[str], the_map: TSNEMap | None) -> list[np.ndarray]:
        return [split.from_columns(RecordsTransformer(columns), the_map) for split in splits]

    at = rows.visits.index.get_indexer
    climb("Hold people out", PARTLY, [s.guess(xy[at(s.train)], xy[at(s.test)]) for s in splits])
    climb("Fill from the past; map in the fold", SOUND, strangers(found.columns, tsne))
    if others := found.without_diagnostic_tests:
        climb("Drop the diagnostic tests", SOUND, strangers(others, tsne))
    climb("All features, no map", BASELINE, strangers(found.columns, None))
    climb("First diagnosis unchanged", BASELINE, [everyone.labels(everyone.test, "unchanged")])
    return _table(rungs, cohort)
