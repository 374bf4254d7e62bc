"""Tables and figures that the two experiments of Lamontagne-Caron 2023 show alike."""

import pandas as pd

from morpho_utils import charts
from morpho_utils.charts.labels import spelt_out
from morpho_utils.evaluation import Estimate, estimates_table, mean_moves, path_checks
from morpho_utils.publish import Run
from morpho_utils.studies.paths import Axes, Counted, Participants, Trial


def binning(run: Run, people: Participants) -> None:
    """Show the time between scans, before and after keeping one a year."""
    if not people.chosen.longitudinal:
        return
    gaps = people.time_steps()
    run.table(
        path_checks.summarise_steps(gaps),
        "binning",
        "Years between successive {scan}s of the people analysed. After binning, the paper has a "
        "median of 1.01, a mean of 1.00 and an SD of 0.14 in ADNI.",
        share=True,
    )
    run.figure(
        charts.histogram(gaps, "step", by="visits", title="Years since the visit before"),
        "The steps of the paths. After binning, {yearly:.0%} of them round to one year.",
        yearly=(gaps.query("visits == 'After binning'")["step"].round() <= 1).mean(),
        alt="Two overlapping histograms of the time between visits, before and after binning.",
        share=True,
    )


def axes(run: Run, found: Axes, data: str | None = None) -> None:
    """Show each feature's correlation with each axis of a map."""
    run.record(found.named)
    run.table(found.loadings.reset_index(names="feature"), "regional_correlations", share=True)
    for number, axis in enumerate("xy"):
        chart = charts.regions(found.loadings[axis], title=f"Correlation with axis {number}")
        on_brain = " The left hemisphere is on top, in Desikan outlines whatever the atlas."
        run.figure(
            chart,
            f"The features' correlations with axis {number}, strongest first."
            + (on_brain if hasattr(chart, "hconcat") else ""),
            alt=f"A bar chart of the features' correlations with axis {number}.",
            share=True,
            data=data,
        )
    if found.named:
        caption = "The regions that the paper names, with hemispheres averaged, and 95% intervals."
        rows = {
            spelt_out(key.replace("r_axis", "Axis ").replace("_", ", ")): r
            for key, r in found.named.items()
        }
        table = estimates_table(rows, name="axis and region").rename(columns={"value": "r"})
        run.table(table, "named_regions", caption, share=True, data=data)


def sweep(run: Run, found: pd.DataFrame, chosen: int, data: str | None = None) -> None:
    """Show how each axis follows age, for each number of neighbours."""
    run.table(found, "sweep", share=True)
    run.figure(
        charts.lines(
            found, "n_neighbors", "r", by="axis", points=True, y_title="|r| with age", x_mark=chosen
        ),
        "Each axis's correlation with age across the sweep. The dashed line is this run's choice.",
        alt="A line for each axis, of its correlation with age against the number of neighbours.",
        share=True,
        data=data,
    )


def movement(run: Run, people: Participants, counted: Counted) -> None:
    """Show single paths, and the mean move from each cluster."""
    if not people.chosen.longitudinal:
        return
    moves = mean_moves(counted.scans)
    run.table(moves, "mean_moves", share=True)
    run.figure(
        charts.person_paths(counted.scans),
        "The last {scan}s of up to 150 people. Choose one to see that person's path, numbered.",
        alt="A map of people, with one person's numbered path drawn across it.",
    )
    run.figure(
        charts.arrows(moves, counted.scans),
        "Mean movement from first {scan} to last, by starting cluster and outcome.",
        alt="Pairs of arrows on the map, for converters and for stable people.",
        share=charts.arrows(moves),
    )


def atlas(run: Run, people: Participants, counted: Counted) -> None:
    """Show each path's share of converters and, where there are paths, which way they run."""
    table, title = counted.atlas.table(), f"Share of {people.words['cases']}"
    run.record(counted.end_clusters())
    run.table(table, "atlas", share=True)
    run.figure(
        charts.atlas(table, title=title),
        "The most-used {path}s, with 95% intervals and the counts behind them.",
        alt="The share of {cases} for each {path}, with its interval.",
        share=charts.atlas(table, opening=1, title=title),
    )
    if not people.chosen.longitudinal:
        return
    run.table(
        path_checks.paths_in_use(table),
        "paths_in_use",
        "How many paths are possible, the share that anyone took, and how many people have that "
        "many {scan}s. Someone with fewer is scored on the shorter path that they have.",
        share=True,
    )
    monotone = path_checks.monotone_paths(table).mean()
    run.result("share_monotone_paths", Estimate.point(monotone, counted.scans["subject"].nunique()))
    run.table(
        path_checks.risk_by_direction(counted.scans).rename(columns={"value": "converters"}),
        "path_directions",
        "The share of converters by how a person's last three {scan}s run, with 95% intervals. "
        "Anyone who leaves the rightmost cluster is in two rows. Of the paths in use, {part:.0%} "
        "are monotone; the paper's first map has 30 of 56.",
        part=monotone,
        share=True,
    )


def validation(run: Run, trial: Trial) -> None:
    """Show the grid of settings that the paper's protocol chose among."""
    run.table(trial.aucs, "cross_validation", share=True)
    run.did(
        "For {n} people, same-size k-means and a path atlas were chosen by repeated ten-fold "
        "cross-validation, to tell who had {outcome}, and tested on a tenth."
    )
    run.figure(
        charts.roc(trial.curves, by="length", panel="n_clusters"),
        "Mean ROC curves over the folds, for each setting that was tried.",
        alt="Panels of ROC curves, one for each number of clusters.",
        share=True,
    )
    run.figure(
        charts.heatmap(trial.aucs, "n_clusters", "length", "auc"),
        f"Mean AUC over the folds. Between folds, its SD is about {trial.aucs['sd'].median():.2f}.",
        alt="A grid of AUCs by number of clusters and path length.",
        share=True,
    )
