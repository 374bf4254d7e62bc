"""Tables and figures for a forecast and its rivals."""

import numpy as np
import pandas as pd

from morpho_utils import charts
from morpho_utils.charts.labels import region_name
from morpho_utils.evaluation import Estimate, estimates_table
from morpho_utils.methods.landmark_atlas import LandmarkAtlas
from morpho_utils.publish import Run
from morpho_utils.studies import rivals
from morpho_utils.studies.forecast import Comparison, Question, by_setting


def landmarks(run: Run, question: Question) -> None:
    """Show how visits became landmarks, and how many cases and controls there are."""
    run.table(
        question.flow,
        "participant_flow",
        "From visits to landmarks. One is scored if, in its study year, enough people with its "
        "diagnosis could still be followed to the horizon.",
        share=True,
    )
    run.say(
        "Of the people with a landmark, {cases} reach {reached} within {years} years of one, and "
        "{controls} stay free of it after one. Where onset was not seen, we count the likelier "
        "course. A forecast needs twenty of each, and its calibration is known only roughly with "
        "under a hundred cases.",
        share=True,
    )


def deaths(run: Run, by_age: pd.DataFrame) -> None:
    """Show the risk by age, with deaths counted and ignored."""
    run.figure(
        charts.lines(
            by_age, "age", "value", by="model", points=True, x_title="Age (years)", y_title="Risk"
        ),
        "The risk of {reached} within {years} years, by age at the first landmark, with deaths "
        "counted and ignored. Intervals are 95%.",
        alt="Two curves of risk against age, one with deaths counted and one without.",
        share=True,
    )
    run.table(by_age, "risk_by_age", "The same risks, and the people behind them.", share=True)
    run.did(
        "Risk was forecast from age at the first landmark by an illness-death model "
        "(doi:10.1093/biostatistics/3.3.433), and again with the dead censored at their last visit."
    )


def _gains(scores: Comparison) -> dict[str, Estimate]:
    """Leave out the models that hold the map, which are no rivals to it."""
    return {name: gain for name, gain in scores.gain.items() if "Map and" not in name}


def verdict(run: Run, question: Question, scores: Comparison) -> None:
    """Record every forecast's AUC, and say which of them the map's model beats."""
    gains = _gains(scores)
    for name, score in scores.auc.items():
        run.result(
            f"forecast_auc_{rivals.key(name)}",
            score,
            f"AUC at {question.horizon_years:g} years: {name}",
        )
    for name, gain in gains.items():
        run.result(f"forecast_gain_over_{rivals.key(name)}", gain, f"Map minus: {name}")
    run.result("forecast_brier_map", scores.brier["Map"], "Brier score of the map's model")
    run.say("Each risk is {meaning}.", meaning=question.meaning, share=True)
    run.say(
        "The map's model has an AUC of **{auc}**. " + rivals.verdicts(gains),
        auc=scores.auc["Map"],
        share=True,
    )


def like_for_like(run: Run, over_atlas: Estimate, added: dict[str, Estimate]) -> None:
    """Say what the map gains over an atlas without age, and what it adds to what was known."""
    run.result(
        "forecast_alone_gain_over_shrunken_atlas", over_atlas, "Map alone minus: Shrunken atlas"
    )
    run.say(
        "Without age or covariates, the AUC of the map's model differs from the shrunken atlas's "
        "by {gain:+.3f}.",
        gain=over_atlas,
        share=True,
    )
    for known, gain in added.items():
        run.result(
            f"forecast_map_added_to_{known.lower()}",
            gain,
            f"AUC that the map adds to age and {known}",
        )
        run.say(
            "Added to age and {known}, the map changes the AUC by {added:+.2f}.",
            known=known,
            added=gain,
            share=True,
        )


def ranking(run: Run, question: Question, scores: Comparison) -> None:
    """Show the AUCs, their paired differences and the Brier scores."""
    aucs, differences = estimates_table(scores.auc), estimates_table(_gains(scores))
    aucs["input"] = np.where(aucs["model"].str.contains("Map|atlas"), "The map", "No map")
    aucs.loc[aucs["model"] == "Progression", "input"] = "The progression map"
    run.table(aucs, "forecast_auc", share=True)
    run.table(differences, "forecast_gain", share=True)
    run.figure(
        charts.intervals(aucs, by="input"),
        "AUC for {reached} within {years} years in held-out people, with 95% intervals. The map "
        "reads {n:d} measurements, such as {some}.",
        alt="The AUC of each forecast with its interval.",
        share=True,
        n=len(question.features),
        some=" and ".join(map(region_name, question.features[:2])),
    )
    run.figure(
        charts.intervals(differences, title="The map's AUC minus the rival's", reference=0),
        "Paired differences, with 95% intervals. Right of the line, the map's model is better.",
        alt="The difference in AUC between the map's model and each rival.",
        share=True,
    )
    briers = estimates_table(scores.brier).rename(columns={"value": "Brier score"})
    run.table(briers, "forecast_brier", "Brier scores, with 95% intervals.", share=True, decimals=3)


def shrunken_atlas(run: Run, shrunken: LandmarkAtlas) -> None:
    """Show the risk of each path."""
    run.table(shrunken.table(), "atlas", share=True)
    run.figure(
        charts.atlas(shrunken.table(), title="Estimated risk, shrunk towards the average"),
        f"The shrunken atlas's most-used paths, with 95% intervals. It chose {shrunken.n_clusters} "
        f"clusters, and adds {shrunken.shrinkage:g} imagined people to each path. The counts "
        "beside it are before shrinkage, with cases weighted for those who left.",
        alt="The risk of each path with its interval, by path length.",
        share=True,
    )


def calibration(
    run: Run, judged: dict[str, Estimate], targets: pd.DataFrame, fifths: pd.DataFrame
) -> None:
    """Show which `targets` the map's model met, and forecasts beside what happened."""
    run.record(
        judged,
        forecast_observed_risk="Share of landmarks followed by onset within the horizon",
        forecast_calibration_slope="Calibration slope of the map's model",
        forecast_observed_over_expected="Its observed over expected cases",
        forecast_error_ratio="Its error (1 - AUC) over that of the paper's atlas",
    )
    run.table(fifths, "calibration", share=True)
    run.table(
        targets,
        "targets",
        "The map's model against targets set beforehand. They are judged on the estimate; its 95% "
        "interval says how firm the verdict is.",
        share=True,
        decimals=3,
    )
    run.figure(
        charts.calibration(fifths),
        "Each fifth of the held-out forecasts against what happened, with 95% intervals. A "
        "calibrated model lies on the diagonal.",
        alt="Four panels of observed share against forecast risk.",
        share=True,
    )


def elsewhere(run: Run, settings: dict[str, dict[str, Estimate]]) -> None:
    """Show the AUCs in each setting."""
    recorded = {"full_paths": "With two earlier visits", "new_sites": "Sites held out"}
    for key, setting in recorded.items():
        for name, score in settings.get(setting, {}).items():
            run.result(
                f"forecast_auc_{rivals.key(name)}_{key}", score, f"AUC, {setting.lower()}: {name}"
            )
    run.table(by_setting(settings), "robustness", share=True)
    run.figure(
        charts.settings(by_setting(settings)),
        "AUC in other settings, with 95% intervals.",
        alt="The AUC of the atlas, the map's model and all features, in each setting.",
        share=True,
    )
