"""Tables and figures for the seven maps of van der Haar 2023."""

import numpy as np
import pandas as pd

from morpho_utils import charts
from morpho_utils.evaluation import Estimate, estimates_table
from morpho_utils.publish import Run
from morpho_utils.studies import islands, wording
from morpho_utils.studies.records import Maps, Published, Split
from morpho_utils.studies.subtypes import Search


def inputs(run: Run, split: Split) -> None:
    """Show the blocks of features, and what becomes of each visit and person."""
    record = split.records
    run.table(
        record.block_table(),
        "blocks",
        "The features. Clinicians use the *diagnostic tests* to make the diagnosis.",
        share=True,
    )
    run.table(
        record.flow(split.test),
        "participant_flow",
        "What becomes of each visit. The paper fills in blank diagnoses; the sound version does "
        "not.",
        share=True,
    )
    run.table(record.people(split.test), "people_flow", "People in the sound version.", share=True)


def gallery(run: Run, rows: Published, maps: Maps) -> None:
    """Show the same visits on every map."""
    menu = rows.colourings()
    by_diagnosis = charts.points(
        maps["t-SNE"], subject=rows.people, diagnosis=menu["Diagnosis"].to_numpy()
    )
    run.figure(
        charts.gallery(maps, menu),
        "The same sample of visits on every map. Drag a box over one map to find those visits in "
        "the others. Before taking an island for a subtype, colour it by site and by missingness.",
        alt="A grid of eleven scatter plots of the same visits, coloured by diagnostic transition.",
        share=charts.density(by_diagnosis, "diagnosis"),
    )


def clusters(
    run: Run, rows: Published, maps: Maps, found: islands.Islands, choices: pd.DataFrame
) -> None:
    """Show DBSCAN's clusters on each map, and what other `choices` of its settings give."""
    best, n_people = found.best.loc["t-SNE"], len(set(rows.people))
    for key, column, meaning in [
        ("silhouette", "silhouette", "Silhouette"),
        ("rand", "rand", "Rand index"),
        ("clusters", "n_clusters", "Number"),
    ]:
        estimate = Estimate.point(best[column], n_people)
        run.result(f"tsne_{key}", estimate, f"{meaning} of DBSCAN's clusters on t-SNE")
    run.table(found.grid, "dbscan_grid", share=True)
    run.table(
        wording.plain_headers(found.best.loc[:, "n_clusters":].reset_index()),
        "dbscan_best",
        "As published: each map's chosen clusters. Noise is a share of visits. Where no setting "
        "gives a few clusters, the nearest is shown. The silhouette leaves noise out; the Rand "
        "indices count it as one more cluster.",
        share=True,
    )
    run.say(
        "On t-SNE, {n_clusters:.0f} clusters leave {noise:.0%} of visits as noise, with a "
        "silhouette of {silhouette:z.2f} and a Rand index of {rand:.2f}. The paper reports ten, "
        "0.44 and 0.6 on ADNI. Adjusted for chance, the clusters' agreement with the transition is "
        "{adjusted_rand:z.2f}, where 0 is none and 1 is perfect.",
        **best,
        share=True,
    )
    run.table(
        wording.plain_headers(choices),
        "dbscan_choices",
        "How much the choice matters on t-SNE. The last columns give the clusters' adjusted Rand "
        "index, without the noise, with the transition and with whose visit it is. A radius is in "
        "the units of one map, so the paper's 1.15, with three points, need not suit another.",
        share=True,
    )
    run.figure(
        charts.cluster_maps(islands.on_maps(found, maps)),
        "DBSCAN's clusters on the four maps of the paper's Fig. 6. Noise is pale grey. Colours "
        "repeat after ten clusters, and mean nothing from one map to the next.",
        alt="Four maps of a sample of visits, each coloured by its own clusters.",
    )


def cluster_tests(run: Run, rows: Published, tests: pd.DataFrame, pairs: pd.DataFrame) -> None:
    """Say how many variables differ between clusters, and save each test."""
    differ = tests["p_bonferroni"] < 0.05
    run.result(
        "share_variables_differ",
        Estimate.point(differ.groupby(tests["variable"]).any().mean(), len(set(rows.people))),
        "Share of variables that differ between the clusters of some category",
    )
    run.table(tests, "kruskal_wallis")
    run.table(pairs, "dunn")
    run.say(
        f"Of {len(tests):,} tests, **{differ.mean():.0%} are significant** after Bonferroni's "
        f"correction, with a median epsilon squared of {tests['epsilon_squared'].median():.2f}.",
        share=True,
    )


def as_published(
    run: Run, published: pd.DataFrame, accuracy: Estimate, commonest: Estimate
) -> None:
    """Show each map's scores on held-out visits, and t-SNE's `accuracy` beside guessing."""
    run.result("tsne_accuracy_as_published", accuracy, "Accuracy on t-SNE, with visits held out")
    for name in ("precision", "F1"):
        value = published.set_index("map")[name]["t-SNE"]
        estimate = Estimate.point(value, accuracy.people)
        run.result(f"tsne_{name.lower()}_as_published", estimate, f"Its {name}")
    run.table(
        published,
        "svm_as_published",
        "As published: scores on held-out *visits*, with accuracy's 95% interval. Precision, "
        "recall and F1 weigh the classes by size.",
        share=True,
    )
    run.result(
        "majority_accuracy", commonest, "Accuracy of always guessing the commonest transition"
    )
    run.say(
        "On the t-SNE map, accuracy is **{accuracy}**, and always guessing the commonest "
        "transition gives {commonest.value:.2f}. The paper has 0.97 on ADNI.",
        accuracy=accuracy,
        commonest=commonest,
        share=True,
    )


def shuffled(run: Run, control: dict[str, Estimate], guessing: float) -> None:
    """Show the accuracy with real and with shuffled labels, and say if people were recognised."""
    leak = control["Shuffled labels, visits held out"]
    table = estimates_table(control).assign(split=["Visits", "People"] * 2)
    run.result(
        "tsne_accuracy_shuffled", leak, "The same accuracy, with labels shuffled between people"
    )
    run.table(table, "shuffled_labels", share=True)
    run.say(
        "With meaningless labels, splitting visits gives an accuracy of **{leak}**, and guessing "
        "gives {guessing:.2f}. {verdict}",
        leak=leak,
        guessing=guessing,
        verdict="The excess is recognition of the person."
        if leak.low > guessing
        else "It is not clearly above guessing, so there is no sign of that leak on this map.",
        share=True,
    )
    run.figure(
        charts.intervals(table, title="Accuracy", reference=guessing, by="split", domain=(0, 1)),
        "Accuracy on the t-SNE map, with 95% intervals. The dashed line is the score for always "
        "guessing the commonest shuffled label.",
        alt="Four accuracies: real and shuffled labels, each with visits or with people held out.",
        share=True,
    )


def strangers(run: Run, sound: dict[str, Estimate], maps: list[str], chance: float) -> None:
    """Rank the `maps` and the baselines by balanced accuracy in held-out people."""
    keys = {"tsne": "t-SNE", "features": "All features, no map", "unchanged": "Diagnosis unchanged"}
    for key, name in keys.items():
        run.result(
            f"{key}_balanced_accuracy", sound[name], f"Balanced accuracy in new people: {name}"
        )
    balanced = estimates_table(sound).sort_values("value", ascending=False)
    balanced["kind"] = np.where(balanced["model"].isin(maps), "Sound", "Baseline")
    run.table(balanced, "balanced_accuracy", share=True)
    run.say(
        "In new people, t-SNE's balanced accuracy is **{tsne}**. The features with no map give "
        "{features.value:.2f}, and assuming that nothing changed gives {unchanged.value:.2f}. That "
        "rule knows the baseline diagnosis, which the SVMs do not.",
        **{key: sound[name] for key, name in keys.items()},
        share=True,
    )
    run.figure(
        charts.intervals(
            balanced, title="Balanced accuracy", reference=chance, by="kind", domain=(0, 1)
        ),
        "Balanced accuracy in held-out people, with 95% intervals. The dashed line is guessing. "
        "The intervals leave out how much t-SNE and UMAP change from one fit to the next.",
        alt="Balanced accuracy of nine maps and two baselines, ranked from best to worst.",
        share=True,
    )


def by_transition(run: Run, confusion: pd.DataFrame, recall: pd.DataFrame) -> None:
    """Show which transitions are recognised on the t-SNE map, and what the rest are taken for."""
    run.table(
        recall,
        "recall",
        "The share of each transition that t-SNE recognises, with 95% intervals.",
        share=True,
    )
    run.figure(
        charts.heatmap(
            confusion.replace("Dementia", "Dem", regex=True),
            "predicted",
            "actual",
            "share",
            number_format=".0%",
        ),
        "What the SVM on the t-SNE map calls each transition, in held-out people.",
        alt="A grid of actual against predicted transitions, with each cell's share of visits.",
        share=True,
    )


def finer(run: Run, by_visit: Estimate, by_person: Estimate, n_finer: int) -> None:
    """Say how well the `n_finer` finer transitions are read, under each protocol."""
    run.result("tsne_finer_accuracy_as_published", by_visit, "Accuracy, finer target, by visit")
    run.result("tsne_finer_balanced_accuracy", by_person, "Balanced accuracy, finer target")
    run.say(
        "For the finer transitions, t-SNE's accuracy as published is {by_visit}. In new people its "
        "balanced accuracy is **{by_person}**, where guessing gives {guessing:.2f}.",
        by_visit=by_visit,
        by_person=by_person,
        guessing=1 / n_finer,
        share=True,
    )


def subgroups(run: Run, search: Search) -> None:
    """Show the search's verdict and, if it found subgroups, how they differ."""
    run.table(
        wording.plain_headers(search.summary),
        "subgroup_search",
        "The best division of people at their first visit with {stage}. A small cohort can hide "
        "subgroups, and with thousands of people the search tends to cut a true one into several. "
        "Stability is measured only where the evidence exceeds 10.",
        stage=search.stage,
        share=True,
    )
    run.did(
        "Subgroups were sought with Gaussian mixtures on one visit each, and any that beat one "
        "group were checked by resampling."
    )
    if search.groups.found:
        run.figure(
            charts.bars(
                search.profile(), "measure", "value", title="Adjusted mean (SD)", by="subgroup"
            ).encode(yOffset="subgroup:N"),
            "The measurements that most separate the subgroups. They describe them, and are no "
            "test.",
            alt="Bars showing each subgroup's mean on the measurements that differ most.",
            share=True,
        )


def later_decline(
    run: Run, search: Search, score: str | None, rates: pd.DataFrame, p: float
) -> None:
    """Show each subgroup's later change in a score."""
    run.table(
        rates,
        "later_decline",
        "Later change in {score}, with 95% intervals; p = {p:.2g} between the groups. {claim}",
        score=score,
        p=p,
        claim="" if search.groups.found else "These groups did not pass the search.",
        share=True,
    )
    run.did("They were tested on later change in {score}.", score=score)
