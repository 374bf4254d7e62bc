# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Seven maps of the clinical record
#
# A memory clinic records far more than scans: test scores, genes, spinal fluid, and many blanks.
# Van der Haar and colleagues (2023) drew such records in two dimensions in seven ways. From the
# best map they read how each person's diagnosis had changed with 97% accuracy, and they reported
# new subgroups of the disease. Which map is best, and what does a score like that measure?
#
# The paper used ADNIMERGE, the summary table of the ADNI study; the default is a simulated table
# with the same columns and size. Any table with a diagnosis at each visit will do.
#
# ```bash
# morpho run ehr_manifold_comparison -p cohort visits.csv --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # Visits with a diagnosis at each: a cohort's name, or a path.
blocks = "auto"  # The blocks of features to use, separated by commas, or auto.
perplexity = 130  # Roughly how many neighbours each visit has in t-SNE (2 to 500).
n_neighbors = 15  # How many it has in UMAP (2 to 200).
carry_years = 2.0  # How long the sound version carries a measurement forward (0 to 30).
subgroup_stage = "auto"  # Subgroups are sought at this diagnosis: auto, or a stage.
outcome = "auto"  # The score whose later change tests the subgroups; auto tries ADAS13, then MMSE.
n_clusters = 4  # The most subgroups to try (2 to 8).
baseline = "auto"  # The columns to beat, separated by commas; auto is age, sex and any covariates.
random_state = 0  # The seed for maps and splits (0 to 1000000).

# %%
import numpy as np

from morpho_utils import charts, methods, sections
from morpho_utils.data import load_cohort
from morpho_utils.evaluation import Estimate, estimates_table
from morpho_utils.publish import Run
from morpho_utils.studies import (
    all_features,
    finer_transitions,
    islands,
    records,
    subtypes,
    wording,
)

run = Run("ehr_manifold_comparison", globals(), headline="(?!tsne_finer).*accuracy.*")
study = load_cohort(cohort)
run.uses(study)
baseline_names = all_features.baseline_columns(study, baseline)

# %% [markdown] report="What was analysed"
# ## List the features and the target
#
# Features are listed in *blocks*, so that nothing slips in unnoticed. Dates, study phase, site and
# diagnosis are in none. Unfamiliar columns go into `other`, so read that row first. The target is
# the *transition* from a person's first diagnosis to the one at a later visit. Baseline visits have
# no transition yet, and are not mapped.

# %%
record = records.read(study, blocks)
stage, later_score = subtypes.settle(record, subgroup_stage, outcome)
run.table(
    record.block_table(),
    "blocks",
    "The features. Clinicians use the *diagnostic tests* to make the diagnosis.",
    share=True,
)
split = records.splits(record, random_state=random_state)[0]
run.table(
    record.flow(split.test),
    "participant_flow",
    "What becomes of each visit. The paper fills in blank diagnoses; the sound version does not.",
    share=True,
)
run.table(record.people(split.test), "people_flow", "People in the sound version.", share=True)

# %% [markdown] report="The maps, as published"
# ## As published: fill the gaps, and draw seven maps
#
# A map needs a number in every cell. The paper copies each person's values forward in time and then
# backward, so much of a row becomes a fingerprint of its person. What is still blank gets the
# column's median, and a few principal components record the pattern of blanks. The paper mentions
# no scaling; we standardise, or volumes in cubic millimetres would drown everything else.
#
# The *autoencoder* is a network that squeezes a row through a narrow code and tries to rebuild it.
# The paper's layer widths are not available, so we choose among three, as it did, by the error on a
# fifth of the rows.

# %%
paper_encoder = methods.RecordsTransformer(record.columns, as_published=True)
rows = records.as_published(record, paper_encoder, random_state=random_state)
hidden, losses = records.choose_layers(rows, methods.Autoencoder(random_state=random_state))
n_mapped = len(set(rows.people))

# %% [markdown]
# No flat map keeps everything, so each method chooses what to keep. The shortcuts avoid comparing
# every pair of visits. Like the paper, we also view four-dimensional codes through t-SNE and UMAP.
#
# | Method | It tries to keep | Our shortcut |
# |---|---|---|
# | PCA | the directions of most variance | none |
# | MDS | all straight-line distances | distances to 600 anchor visits |
# | Isomap | distances along chains of neighbours | chains from 200 anchors |
# | Spectral | neighbours close together, smoothly | none: a sparse solver |
# | t-SNE | who is whose neighbour | fewer steps; perplexity at most a tenth of the visits |
# | UMAP | much the same, with wider gaps | its current optimiser, from a PCA start |
# | Autoencoder | enough to rebuild the row | none |


# %%
def embeddings(hidden=(64, 32)):
    seed = {"random_state": random_state}
    return {
        "PCA": methods.PCAMap(),
        "MDS": methods.AnchoredMDS(**seed),
        "Isomap": methods.AnchoredIsomap(**seed),
        "Spectral": methods.SpectralMap(**seed),
        "t-SNE": methods.TSNEMap(perplexity=perplexity, **seed),
        "UMAP": methods.UMAPMap(n_neighbors=n_neighbors, min_dist=0.1, **seed),
        "Autoencoder": methods.Autoencoder(hidden=hidden, **seed),
        "PCA 4": methods.PCAMap(n_components=4),
        "Autoencoder 4": methods.Autoencoder(4, hidden=hidden, **seed),
    }


maps = records.all_maps(embeddings(hidden), rows.X)
flat = {name: points for name, points in maps.items() if name not in records.CODES}
run.did(
    "Visit records were embedded by PCA, MDS, Isomap, spectral embedding, t-SNE, UMAP and a sparse "
    "denoising autoencoder, after van der Haar et al. (2023, doi:10.1038/s41598-023-37569-0). No "
    "site offsets were removed. Results marked as published fill gaps in both directions and hold "
    "out visits. {note}",
    note=wording.search_note(rows.X),
)

# %% tags=["plot"]
menu = rows.colourings()
by_diagnosis = charts.points(
    maps["t-SNE"], subject=rows.people, diagnosis=menu["Diagnosis"].to_numpy()
)
run.figure(
    charts.losses(losses),
    f"Loss curves. We keep the encoder with {' and '.join(map(str, hidden))} hidden units. A code "
    f"that said nothing would have an error of {rows.X.var(axis=0).mean():.2f}.",
    alt="Training and validation error against the number of steps, for three networks.",
    share=True,
)
run.figure(
    charts.gallery(flat, menu),
    "The same sample of visits on every map. Drag a box over one map to find those visits in the "
    "others. Before taking an island for a subtype, colour it by site and by missingness.",
    alt="A grid of eleven scatter plots of the same visits, coloured by diagnostic transition.",
    share=charts.density(by_diagnosis, "diagnosis"),
)

# %% [markdown] report="Clusters, as published"
# ## As published: look for clusters
#
# DBSCAN joins points that have enough others within a radius, and calls the rest noise. The
# *silhouette* says how well separated the clusters are, up to 1. The *Rand index* is the share of
# pairs of visits on which clusters and transitions agree; its *adjusted* form subtracts chance.
#
# The paper varies the radius and the minimum number of points, and judges by those two scores. It
# gives no rule, and ends with ten clusters for eight transitions. So we take the best sum of the
# two scores among the settings with a few clusters: from one for each transition, up to 20. Our
# count is therefore no check on the paper's.

# %%
clusters = islands.find(rows, flat)
best = clusters.best.loc["t-SNE"]
for key, column, meaning in [
    ("silhouette", "silhouette", "Silhouette"),
    ("rand", "rand", "Rand index"),
    ("clusters", "n_clusters", "Number"),
]:
    estimate = Estimate.point(best[column], n_mapped)
    run.result(f"tsne_{key}", estimate, f"{meaning} of DBSCAN's clusters on t-SNE")
run.table(clusters.grid, "dbscan_grid", share=True)
run.table(
    wording.plain_headers(clusters.best.loc[:, "n_clusters":].reset_index()),
    "dbscan_best",
    "As published: each map's chosen clusters. Noise is a share of visits. Where no setting gives "
    "a few clusters, the nearest is shown. The silhouette leaves noise out; the Rand indices "
    "count it as one more cluster.",
    share=True,
)
run.say(
    "On t-SNE, {n_clusters:.0f} clusters leave {noise:.0%} of visits as noise, with a silhouette "
    "of {silhouette:z.2f} and a Rand index of {rand:.2f}. The paper reports ten, 0.44 and 0.6 on "
    "ADNI. Adjusted for chance, the clusters' agreement with the transition is "
    "{adjusted_rand:z.2f}, where 0 is none and 1 is perfect.",
    **best,
    share=True,
)
run.table(
    wording.plain_headers(islands.other_choices(rows, clusters, maps["t-SNE"])),
    "dbscan_choices",
    "How much the choice matters on t-SNE. The last columns give the clusters' adjusted Rand "
    "index, without the noise, with the transition and with whose visit it is. A radius is in "
    "the units of one map, so the paper's 1.15, with three points, need not suit another.",
    share=True,
)

# %% tags=["plot"]
run.figure(
    charts.cluster_maps(islands.on_maps(clusters, maps)),
    "DBSCAN's clusters on the four maps of the paper's Fig. 6. Noise is pale grey. Colours repeat "
    "after ten clusters, and mean nothing from one map to the next.",
    alt="Four maps of a sample of visits, each coloured by its own clusters.",
)

# %% [markdown]
# The paper then tests whether the clusters inside each category differ, by Kruskal-Wallis. That is
# no evidence of subtypes: the clusters were made from these very variables, and the test counts a
# person's copied visits as independent witnesses.

# %%
with run.optional("The test between clusters"):
    tests, pairs = islands.compare(rows, clusters.labels["t-SNE"])
    differ = tests["p_bonferroni"] < 0.05
    run.result(
        "share_variables_differ",
        Estimate.point(differ.groupby(tests["variable"]).any().mean(), n_mapped),
        "Share of variables that differ between the clusters of some category",
    )
    run.table(tests, "kruskal_wallis")
    run.table(pairs, "dunn")
    run.say(
        f"Of {len(tests):,} tests, **{differ.mean():.0%} are significant** after Bonferroni's "
        f"correction, with a median epsilon squared of {tests['epsilon_squared'].median():.2f}.",
        share=True,
    )

# %% [markdown]
# The paper's Table 4 names baseline age, two tests of speed (DIGITSCOR and TRABSCOR) and fusiform
# volume; and, within early MCI, age, MMSE and entorhinal volume. We test those that this cohort
# has, on every visit as the paper does, and then on one visit for each person.

# %%
with run.optional("The test of the paper's named variables"):
    run.table(
        islands.named_variables(rows, clusters.labels["t-SNE"]),
        "named_variables",
        "Kruskal-Wallis tests between the t-SNE clusters, with Bonferroni's correction. The effect "
        "is epsilon squared: the share of the ranks' variance that lies between clusters. "
        "Counting people does not cure the circularity.",
        share=True,
    )

# %% [markdown] report="Classification, as published"
# ## As published: read the transition from each map
#
# A support vector machine (SVM) learns the transition from positions on each map. The paper does
# not give its kernel's width, so we choose among four within the training rows. Nor does it say
# what its 80/20 split divides. Its rows are visits, so we split those.

# %%
guesses = {name: records.guess_held_out_visits(rows, points) for name, points in maps.items()}
published, accuracy = records.paper_scores(rows, guesses), records.accuracy(rows, guesses["t-SNE"])
run.result("tsne_accuracy_as_published", accuracy, "Accuracy on t-SNE, with visits held out")
for name in ("precision", "F1"):
    value = published.set_index("map")[name]["t-SNE"]
    estimate = Estimate.point(value, accuracy.people)
    run.result(f"tsne_{name.lower()}_as_published", estimate, f"Its {name}")
run.table(
    published,
    "svm_as_published",
    "As published: scores on held-out *visits*, with accuracy's 95% interval. Precision, recall "
    "and F1 weigh the classes by size.",
    share=True,
)
run.table(records.confusion(rows, guesses["t-SNE"]), "confusion_as_published")
commonest = records.accuracy(rows, rows.commonest(rows.y))
run.result("majority_accuracy", commonest, "Accuracy of always guessing the commonest transition")
run.say(
    "On the t-SNE map, accuracy is **{accuracy}**, and always guessing the commonest transition "
    "gives {commonest.value:.2f}. The paper has 0.97 on ADNI.",
    accuracy=accuracy,
    commonest=commonest,
    share=True,
)

# %% [markdown] report="How much is recognition of the person"
# ## How much of that is recognising the person?
#
# A held-out visit usually has a twin from the same person among the training rows. To see what that
# is worth, we give each person *someone else's* transitions. These labels have nothing to do with
# the records, so an honest test should do no better than guessing the commonest.

# %%
control, guessing = records.shuffled_control(rows, maps["t-SNE"], random_state=random_state)
leak = control["Shuffled labels, visits held out"]
shuffled = estimates_table(control).assign(split=["Visits", "People"] * 2)
run.result("tsne_accuracy_shuffled", leak, "The same accuracy, with labels shuffled between people")
run.table(shuffled, "shuffled_labels", share=True)
run.say(
    "With meaningless labels, splitting visits gives an accuracy of **{leak}**, and guessing gives "
    "{guessing:.2f}. {verdict}",
    leak=leak,
    guessing=guessing,
    verdict="The excess is recognition of the person."
    if leak.low > guessing
    else "It is not clearly above guessing, so there is no sign of that leak on this map.",
    share=True,
)

# %% tags=["plot"]
run.figure(
    charts.intervals(shuffled, title="Accuracy", reference=guessing, by="split", domain=(0, 1)),
    "Accuracy on the t-SNE map, with 95% intervals. The dashed line is the score for always "
    "guessing the commonest shuffled label.",
    alt="Four accuracies: real and shuffled labels, each with visits or with people held out.",
    share=True,
)

# %% [markdown] report="The sound version"
# ## Sound: strangers on a finished map
#
# A clinic cares about the next person through the door. So a third of the *people* are set aside
# before anything is learnt. Gaps are filled only from the past, and no diagnosis is invented. Each
# stranger is then placed on the finished maps, one visit at a time. The autoencoder goes back to
# its default widths, because the test people helped to choose the others.
#
# Where most visits show no change, plain accuracy hides the transitions that matter. *Balanced
# accuracy* is the share of each transition that is recognised, averaged over transitions.

# %%
encoder, known, new = split.encode(
    methods.RecordsTransformer(record.columns, carry_years=carry_years)
)
frozen = records.fit_maps(embeddings(), known)
answers = {name: split.guess(known, new, the_map) for name, the_map in frozen.items()}
answers["All features, no map"] = split.guess(known, new)
answers["Diagnosis unchanged"] = split.labels(split.test, "unchanged")
sound = {name: split.score(answer) for name, answer in answers.items()}
chance = 1 / len(set(split.labels(split.test)))

# %%
keys = {"tsne": "t-SNE", "features": "All features, no map", "unchanged": "Diagnosis unchanged"}
for key, name in keys.items():
    run.result(f"{key}_balanced_accuracy", sound[name], f"Balanced accuracy in new people: {name}")
balanced = estimates_table(sound).sort_values("value", ascending=False)
balanced["kind"] = np.where(balanced["model"].isin(list(frozen)), "Sound", "Baseline")
confusion, recall = split.confusion(answers["t-SNE"])
run.table(balanced, "balanced_accuracy", share=True)
run.table(split.positions(frozen["t-SNE"], new), "positions")
run.say(
    "In new people, t-SNE's balanced accuracy is **{tsne}**. The features with no map give "
    "{features.value:.2f}, and assuming that nothing changed gives {unchanged.value:.2f}. That "
    "rule knows the baseline diagnosis, which the SVMs do not.",
    **{key: sound[name] for key, name in keys.items()},
    share=True,
)
run.table(
    recall,
    "recall",
    "The share of each transition that t-SNE recognises, with 95% intervals.",
    share=True,
)
run.did(
    "For the others, gaps were filled from the past only, a third of the people were held out from "
    "all fitting and placed on the maps, and a class-weighted RBF SVM was scored by balanced "
    "accuracy. Intervals come from 1,000 resamples of the held-out people."
)

# %% tags=["plot"]
run.figure(
    charts.intervals(
        balanced, title="Balanced accuracy", reference=chance, by="kind", domain=(0, 1)
    ),
    "Balanced accuracy in held-out people, with 95% intervals. The dashed line is guessing. The "
    "intervals leave out how much t-SNE and UMAP change from one fit to the next.",
    alt="Balanced accuracy of nine maps and two baselines, ranked from best to worst.",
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
    alt="A grid of actual against predicted transitions, with the share of visits in each cell.",
    share=True,
)

# %% [markdown]
# The paper has a second, *finer* target. It starts from the five groups in which ADNI enrols
# people, so that early and late MCI differ, as do the unimpaired with and without memory concerns.

# %%
with run.optional("The finer target"):
    by_visit = finer_transitions.as_published(rows, maps["t-SNE"])
    by_person, n_finer = finer_transitions.sound(split, frozen["t-SNE"], new)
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

# %% [markdown] report="All the features, and a baseline"
# ## Set all the features beside a baseline
#
# The SVM weighs every column alike, so a few informative ones can drown among hundreds. A penalised
# regression finds them. We give it a simpler question than the maps had, with one row for each
# person: is the diagnosis at their last analysed visit worse than their first? The `baseline` is
# what you would know anyway.

# %%
with run.optional("The comparison with a baseline"):
    last, worse = records.last_visits(record, carry_years=carry_years)
    plain = all_features.compare(
        last, worse, record.columns, baseline_names, random_state=random_state
    )
    sections.all_features(run, plain, "recognising a worse diagnosis")

# %% [markdown] report="Without the tests that define the diagnosis"
# ## Without the tests that define the diagnosis
#
# Clinicians make the diagnosis *from* a few tests, such as the Clinical Dementia Rating and the
# Mini-Mental State Examination. We repeat the analysis without them, and also on the pattern of
# blanks alone, which holds no measurement at all.

# %%
ablated = {name: sound[name] for name in ("All features, no map", "t-SNE")}
if others := record.without_diagnostic_tests:
    fewer = methods.RecordsTransformer(others, carry_years=carry_years)
    ablated["No map, without diagnostic tests"] = split.score(split.from_columns(fewer, None))
    ablated["t-SNE, without diagnostic tests"] = split.score(
        split.from_columns(fewer, embeddings()["t-SNE"])
    )
if n_gaps := len(encoder.gap_axes_):
    ablated["Missingness alone"] = split.score(split.guess(known[:, -n_gaps:], new[:, -n_gaps:]))
ablation = estimates_table(ablated).sort_values("value", ascending=False)
run.table(ablation, "ablation", share=True)

# %% tags=["plot"]
run.figure(
    charts.intervals(ablation, title="Balanced accuracy", reference=chance, domain=(0, 1)),
    "Balanced accuracy in held-out people when features are withheld. The dashed line is guessing.",
    alt="Balanced accuracy with all features, and with some of them withheld.",
    share=True,
)

# %% [markdown] report="What each map keeps"
# ## What each map keeps
#
# *Trustworthiness* asks whether neighbours on the map are neighbours in the data, and *continuity*
# asks the reverse; for both, 0.5 is chance. *Distance agreement* is the rank correlation between
# all distances in the data and on the map. One visit of each stranger is used, so that no map earns
# credit for keeping a person together.

# %%
quality = split.quality({name: one for name, one in frozen.items() if name in flat}, new)
run.table(
    wording.plain_headers(quality),
    "map_quality",
    "The seven maps in held-out people, most trustworthy first.",
    share=True,
)

# %% [markdown] report="Subgroups"
# ## Subgroups that could have failed
#
# A fair search takes one row per person, removes what age, sex and head size explain, and must be
# able to answer "none". We fit mixtures of Gaussian clouds, and ask for two things. The *evidence*,
# a fall in the Bayesian information criterion from one cloud to several, must exceed 10. The
# *stability* of each subgroup when people are resampled must reach 0.75 (Hennig 2007). The test is
# then something that did not make the subgroups: how fast a score changes *afterwards*.

# %%
with run.optional("The search for subgroups"):
    search = subtypes.search(record, stage, max_groups=n_clusters, random_state=random_state)
    run.table(
        wording.plain_headers(search.summary),
        "subgroup_search",
        "The best division of people at their first visit with {stage}. A small cohort can hide "
        "subgroups, and with thousands of people the search tends to cut a true one into several. "
        "Stability is measured only where the evidence exceeds 10.",
        stage=stage,
        share=True,
    )
    run.say(
        "As a control, on simulated people with no subgroups the verdict is **{verdict}**.",
        verdict=subtypes.control().summary()["verdict"],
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
    if (truth := subtypes.agreement_with_truth(record, search)) is not None:
        run.say(
            f"The search's adjusted Rand index with the planted patterns is **{truth:z.2f}**.",
            share=True,
        )
    with run.optional("The test on later decline"):
        rates, test, pairs = subtypes.later_decline(record, search, later_score)
        run.table(
            rates,
            "later_decline",
            "Later change in {score}, with 95% intervals; p = {p:.2g} between the groups. {claim}",
            score=later_score,
            p=test["p"],
            claim="" if search.groups.found else "These groups did not pass the search.",
            share=True,
        )
        run.table(pairs, "later_decline_pairs")
        run.did("They were tested on later change in {score}.", score=later_score)

# %% [markdown]
# ## Save the map
#
# `person_report` places new people on the sound t-SNE map.

# %%
run.save_map(records.freeze(split, encoder, frozen["t-SNE"]))
run.finish()

# %% [markdown]
# ## References
#
# - van der Haar D, Moustafa A, Warren SL, Alashwal H, van Zyl T (2023). An Alzheimer's disease
#   category progression sub-grouping analysis using manifold learning on ADNI. *Scientific Reports*
#   13. [doi:10.1038/s41598-023-37569-0](https://doi.org/10.1038/s41598-023-37569-0)
# - Hennig C (2007). Cluster-wise assessment of cluster stability. *Computational Statistics & Data
#   Analysis* 52. [doi:10.1016/j.csda.2006.11.025](https://doi.org/10.1016/j.csda.2006.11.025)
# - Kobak D, Berens P (2019). The art of using t-SNE for single-cell transcriptomics. *Nature
#   Communications* 10. [doi:10.1038/s41467-019-13056-x](https://doi.org/10.1038/s41467-019-13056-x)
