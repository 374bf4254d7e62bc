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

from morpho_utils import charts, methods, sections
from morpho_utils.data import load_cohort
from morpho_utils.evaluation import estimates_table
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
split = records.splits(record, random_state=random_state)[0]
sections.records.inputs(run, split)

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
    note=wording.shortcuts(rows.X, len(rows.learn)),
)

# %% tags=["plot"]
run.figure(
    charts.losses(losses),
    f"Loss curves. We keep the encoder with {' and '.join(map(str, hidden))} hidden units. A code "
    f"that said nothing would have an error of {rows.X.var(axis=0).mean():.2f}.",
    alt="Training and validation error against the number of steps, for three networks.",
    share=True,
)
sections.records.gallery(run, rows, flat)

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
choices = islands.other_choices(rows, clusters, maps["t-SNE"])
sections.records.clusters(run, rows, maps, clusters, choices)

# %% [markdown]
# The paper then tests whether the clusters inside each category differ, by Kruskal-Wallis. That is
# no evidence of subtypes: the clusters were made from these very variables, and the test counts a
# person's copied visits as independent witnesses.

# %%
with run.optional("The test between clusters"):
    tests, pairs = islands.compare(rows, clusters.labels["t-SNE"])
    sections.records.cluster_tests(run, rows, tests, pairs)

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
commonest = records.accuracy(rows, rows.commonest(rows.y))
sections.records.as_published(run, published, accuracy, commonest)
run.table(records.confusion(rows, guesses["t-SNE"]), "confusion_as_published")

# %% [markdown] report="How much is recognition of the person"
# ## How much of that is recognising the person?
#
# A held-out visit usually has a twin from the same person among the training rows. To see what that
# is worth, we give each person *someone else's* transitions. These labels have nothing to do with
# the records, so an honest test should do no better than guessing the commonest.

# %%
control, guessing = records.shuffled_control(rows, maps["t-SNE"], random_state=random_state)
sections.records.shuffled(run, control, guessing)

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
sections.records.strangers(run, sound, list(frozen), chance)
sections.records.by_transition(run, *split.confusion(answers["t-SNE"]))
run.table(split.positions(frozen["t-SNE"], new), "positions")
run.did(
    "For the others, gaps were filled from the past only, a third of the people were held out from "
    "all fitting and placed on the maps, and a class-weighted RBF SVM was scored by balanced "
    "accuracy. Intervals come from 1,000 resamples of the held-out people."
)

# %% [markdown]
# The paper has a second, *finer* target. It starts from the five groups in which ADNI enrols
# people, so that early and late MCI differ, as do the unimpaired with and without memory concerns.

# %%
with run.optional("The finer target"):
    by_visit = finer_transitions.as_published(rows, maps["t-SNE"])
    by_person, n_finer = finer_transitions.sound(split, frozen["t-SNE"], new)
    sections.records.finer(run, by_visit, by_person, n_finer)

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
    sections.records.subgroups(run, search)
    run.say(
        "As a control, on simulated people with no subgroups the verdict is **{verdict}**.",
        verdict=subtypes.control().summary()["verdict"],
        share=True,
    )
    if (truth := subtypes.agreement_with_truth(record, search)) is not None:
        run.say(
            f"The search's adjusted Rand index with the planted patterns is **{truth:z.2f}**.",
            share=True,
        )
    with run.optional("The test on later decline"):
        rates, test, pairs = subtypes.later_decline(record, search, later_score)
        sections.records.later_decline(run, search, later_score, rates, test["p"])
        run.table(pairs, "later_decline_pairs")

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
