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
# By the end of this lesson you can turn a gappy table into a map, compare maps fairly, catch a
# classifier that recognises people instead of disease, and test for subgroups in a way that can
# fail.
#
# **You need** pandas, and the idea of a test set. **It takes** about 50 minutes.

# %% [markdown]
# ## One row for each visit
#
# The paper used ADNIMERGE, the summary table of the ADNI study. It cannot be redistributed, so by
# default we use a simulated table with the same columns and size. The fixed text describes that
# default; every result is computed. Simulated people can show how a method behaves, but they cannot
# confirm or refute the paper's figures.

# %% tags=["parameters"]
cohort = "simulated"  # Visits with a diagnosis at each: a cohort's name, or a path.
blocks = "auto"  # The blocks of features to use, separated by commas, or auto.
perplexity = 130  # Roughly how many neighbours each visit has in t-SNE (2 to 500).
n_neighbors = 15  # How many it has in UMAP (2 to 200).
carry_years = 2.0  # How long the sound version carries a measurement forward (0 to 30).
subgroup_stage = "auto"  # Subgroups are sought at this diagnosis (auto | CN | MCI | Dementia).
outcome = "auto"  # The score whose later change tests the subgroups; auto tries ADAS13, then MMSE.
n_clusters = 4  # The most subgroups to try (2 to 8).
random_state = 0  # The seed for maps and splits (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import cache, charts, load_cohort
from morpho_utils.evaluation import classification, metrics, subgroups
from morpho_utils.methods.records import RecordsTransformer, feature_blocks, transitions
from morpho_utils.publish.pages import plain
from morpho_utils.publish.run import Run, check

run = Run("ehr_manifold_comparison", globals())
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="What was analysed"
# We list what may be a feature, in *blocks*, so that nothing slips in unnoticed. Dates, study
# phase, site and diagnosis are in no block. The target is the *transition* from a person's first
# diagnosis to the one at a later visit: cognitively normal (CN), mildly impaired (MCI) or dementia.
# A finer version also tells early from late MCI, and notes memory complaints in CN people. Baseline
# visits have no transition yet, so they are not mapped.

# %%
visits = study.visits
chosen = feature_blocks(visits, study.features, keep=blocks)
columns = [name for block in chosen.values() for name in block]
score = subgroups.choose_outcome(study.features, outcome)

paper_labels = transitions(visits, fill=True)
sound_labels = classification.without_rare(transitions(visits), visits["subject"])

# %% tags=["plot"]
listed = [
    (
        block,
        f"{', '.join(names[:5])}{', …' * (len(names) > 5)}",
        visits[names].isna().mean(axis=None),
    )
    for block, names in chosen.items()
]
run.table(
    pd.DataFrame(listed, columns=["block", "columns", "share blank"]),
    "blocks",
    "The features. Clinicians use the *diagnostic tests* to make the diagnosis.",
    share=True,
)
reasons = {"as published": paper_labels["left_out"], "sound": sound_labels["left_out"]}
flow = pd.DataFrame({name: why.fillna("analysed").value_counts() for name, why in reasons.items()})
run.table(
    flow.fillna(0).astype(int).reset_index(names="visits"),
    "participant_flow",
    "What becomes of each visit. The paper fills in blank diagnoses; the sound version does not.",
    share=True,
)

# %% [markdown] tags=["lesson"]
# ## Filling the gaps makes a person's visits alike
#
# A map needs a number in every cell. The paper copies each person's values forward in time, and
# then backward. Try that on one person who had a single lumbar puncture, in their second year.

# %% tags=["lesson"]
one = pd.DataFrame({"subject": "A", "years": [0, 1, 2, 5], "TAU": [None, None, 410, None]})
one["as published"] = RecordsTransformer(["TAU"], as_published=True).fill(one)["TAU"]
one["from the past only"] = RecordsTransformer(["TAU"]).fill(one)["TAU"]

# %% tags=["lesson", "plot"]
run.table(
    one.iloc[:, 1:], "toy_filling", "One value, filled in two ways.", data="Toy data", decimals=0
)

# %% [markdown]
# The first visit now holds a result from the future, and all four rows agree. ADNIMERGE also
# repeats every baseline value on each row. Keep this in mind: much of a row is a fingerprint of its
# person.
#
# What is still blank gets the column's median, and a few principal components record the pattern of
# blanks. Categories become columns of zeros and ones. The paper also treats negative values as
# missing, although some scores are rightly negative. We follow it for now. It mentions no scaling;
# we standardise, since otherwise volumes in cubic millimetres would drown everything else.

# %%
records = RecordsTransformer(columns, as_published=True).fit(visits)
mapped = paper_labels["left_out"].isna()
X = records.transform(visits)[mapped]
y, people = paper_labels["transition"][mapped].to_numpy(), visits["subject"][mapped].to_numpy()

# %% [markdown] report="The maps, as published"
# ## Seven ways to flatten a table
#
# No flat map keeps everything, so each method chooses what to keep.
#
# | Method | It tries to keep | Our shortcut |
# |---|---|---|
# | PCA | the directions of most variance | none |
# | MDS | all straight-line distances | distances to 600 landmark visits |
# | Isomap | distances along chains of neighbours | chains from 200 landmarks |
# | Spectral | neighbours close together, smoothly | none: a sparse solver |
# | t-SNE | who is whose neighbour | fewer steps, neighbours and grid points |
# | UMAP | much the same, with wider gaps | its current optimiser, from a PCA start |
# | Autoencoder | enough to rebuild the row | none |
#
# The shortcuts avoid comparing every pair of visits, which would take gigabytes.
#
# The *autoencoder* is a neural network that squeezes a row through a narrow code and tries to
# rebuild it. Ours is *denoising* (it is fed a corrupted row) and *sparse* (large codes are
# penalised). The paper's layer widths are not available, so we choose among three, as it did: by
# the error on a fifth of the rows.

# %%
from sklearn.base import clone
from sklearn.model_selection import train_test_split

from morpho_utils.methods.autoencoder import Autoencoder

learn, held = train_test_split(np.arange(len(X)), test_size=0.2, random_state=random_state)
network = Autoencoder(random_state=random_state)
trials = [
    cache.fit(clone(network).set_params(hidden=hidden), X[learn], validation=X[held])
    for hidden in [(16,), (64, 32), (128, 64)]
]
hidden = max(trials, key=lambda trial: trial.score(X[held])).hidden

# %% tags=["plot"]
import altair

curves = pd.concat(
    {
        " and ".join(map(str, trial.hidden)): pd.DataFrame(
            trial.loss_curve_, columns=["step", "training", "validation"]
        ).melt("step", var_name="rows", value_name="error")
        for trial in trials
    },
    names=["layers"],
).reset_index("layers")
losses = (
    altair.Chart(curves, width=580, height=280)
    .mark_line()
    .encode(
        x=altair.X("step:Q", title="Training step").axis(tickCount=6),
        y=altair.Y("error:Q", title="Mean squared error").scale(zero=False),
        color=altair.Color("layers:N", title="Hidden units", sort=None),
        strokeDash=altair.StrokeDash("rows:N", title="Rows"),
    )
)
run.figure(
    losses,
    f"Loss curves. We keep the encoder with {' and '.join(map(str, hidden))} hidden units. A code "
    f"that said nothing would have an error of {X.var(axis=0).mean():.2f}.",
    alt="Training and validation error falling with the number of steps, for three networks.",
    share=True,
)

# %% [markdown]
# Now we fit them all. Like the paper, we also make four-dimensional PCA and autoencoder codes, and
# view those through t-SNE and UMAP.

# %%
from morpho_utils.evaluation.map_comparison import fit_maps, map_quality
from morpho_utils.methods.anchored import AnchoredIsomap, AnchoredMDS
from morpho_utils.methods.spectral import SpectralMap
from morpho_utils.methods.tsne import TSNEMap
from morpho_utils.methods.umap_map import PCAMap, UMAPMap

methods = {
    "PCA": PCAMap(),
    "MDS": AnchoredMDS(random_state=random_state),
    "Isomap": AnchoredIsomap(random_state=random_state),
    "Spectral": SpectralMap(random_state=random_state),
    "t-SNE": TSNEMap(perplexity=perplexity, random_state=random_state),
    "UMAP": UMAPMap(n_neighbors=n_neighbors, min_dist=0.1, random_state=random_state),
    "Autoencoder": Autoencoder(hidden=hidden, random_state=random_state),
    "PCA 4": PCAMap(n_components=4),
    "Autoencoder 4": Autoencoder(4, hidden=hidden, random_state=random_state),
}
maps = {name: fitted.embedding_ for name, fitted in fit_maps(methods, X).items()}
for code in ("PCA 4", "Autoencoder 4"):
    viewers = {f"{name} of {code}": methods[name] for name in ("t-SNE", "UMAP")}
    maps |= {name: fitted.embedding_ for name, fitted in fit_maps(viewers, maps[code]).items()}
flat = {name: points for name, points in maps.items() if name not in ("PCA 4", "Autoencoder 4")}

# %% tags=["plot"]
from morpho_utils.charts.gallery import gallery

blank = records.fill(visits).isna().mean(axis="columns")
menu = {
    "Transition": paper_labels["transition"],
    "Diagnosis": paper_labels["transition"].str.replace(".* → ", "", regex=True),
    "Finer transition": paper_labels["fine_transition"],
    "Study phase": visits.get("phase"),
    "Site": visits["site"],
    "Missingness": (10 * np.floor(10 * blank)).map(lambda low: f"{low:.0f}-{low + 9:.0f}% blank"),
}
run.figure(
    gallery(flat, pd.DataFrame(menu).dropna(axis="columns", how="all")[mapped]),
    "The same sample of visits on every map. Drag a box over one map to find those visits in the "
    "others, and use the menu to change the colours.",
    alt="A grid of eleven scatter plots of the same visits, coloured by diagnostic transition.",
    share=charts.density(
        charts.points(
            maps["t-SNE"], subject=people, diagnosis=menu["Diagnosis"][mapped].to_numpy()
        ),
        "diagnosis",
    ),
)

# %% [markdown]
# Every map runs from health to dementia, and the transitions overlap along the way. Several also
# show a small island. Is it a subtype? Colour by study phase, and then by missingness. The island
# is people who left during the first phase, before some of the tests were introduced. We removed
# the phase column, but the pattern of blanks gives it away. A gap on a map need not be biology.
#
# ## The clusters are people

# %% [markdown] report="Clusters, as published"
# The paper looks for clusters with DBSCAN, which joins points that have enough others within a
# radius and calls the rest noise. We try a grid of both settings on each map. The *silhouette* says
# how well separated the clusters are, up to 1. The *Rand index* is the share of pairs of visits on
# which clusters and transitions agree. Its *adjusted* form subtracts what chance would score.

# %%
from morpho_utils.evaluation.density import best_setting, dbscan, dbscan_grid

grids = [cache.cached(dbscan_grid)(points, y).assign(map=name) for name, points in flat.items()]
best = pd.concat(map(best_setting, grids)).set_index("map")
(islands,) = dbscan(maps["t-SNE"], best["radius"]["t-SNE"], [best["min_samples"]["t-SNE"]])

# %% tags=["plot"]
from sklearn.metrics import adjusted_rand_score

n_mapped = len(set(people))
for key, column in {"silhouette": "silhouette", "rand": "rand", "clusters": "n_clusters"}.items():
    run.result(f"tsne_{key}", metrics.Estimate.point(best[column]["t-SNE"], n_mapped))
run.table(pd.concat(grids), "dbscan_grid", share=True)
run.table(
    best.drop(columns=["n_neighbors", "radius", "min_samples"]).reset_index(),
    "dbscan_best",
    "As published: each map's setting with the best Rand index. Noise is a share of visits. "
    "`tables/dbscan_grid.csv` has every setting.",
    share=True,
)
run.say(
    f"On t-SNE the Rand index reaches {best['rand']['t-SNE']:.2f}; the paper reports 0.6 on "
    f"ADNI. Adjusted for chance, the clusters' agreement with the transition is "
    f"{best['adjusted_rand']['t-SNE']:z.2f}. Leaving noise aside, their adjusted agreement with "
    f"*whose visit it is* comes to "
    f"{adjusted_rand_score(people[islands >= 0], islands[islands >= 0]):z.2f}.",
    share=True,
)

# %% [markdown]
# The paper then asks whether the clusters inside each category differ, with a Kruskal-Wallis test
# (an analysis of variance on ranks) for each variable. We add an effect size, epsilon squared,
# which runs from 0 to 1, and Dunn's test of which clusters differ.

# %%
from morpho_utils.evaluation.rank_tests import dunn_table, kruskal_table

filled = records.fill(visits)[mapped]
category = paper_labels["fine_transition"][mapped].to_numpy()
tests = cache.cached(kruskal_table)(filled, islands, within=category)

# %% tags=["plot"]
run.table(tests, "kruskal_wallis")
if len(tests):
    differ = (tests["p_bonferroni"] < 0.05).groupby(tests["variable"]).any().mean()
    run.result("share_variables_differ", metrics.Estimate.point(differ, n_mapped))
    top = tests.loc[tests["H"].idxmax()]
    inside = category == top["category"]
    inside &= np.isin(islands, pd.Series(islands[inside & (islands >= 0)]).value_counts().index[:5])
    pairs = dunn_table(filled[top["variable"]][inside], islands[inside])
    run.table(pairs, "dunn")
    run.say(
        f"Of {len(tests):,} tests, **{(tests['p_bonferroni'] < 0.05).mean():.0%} are significant** "
        f"after Bonferroni's correction, with a median epsilon squared of "
        f"{tests['epsilon_squared'].median():.2f}. The largest statistic is for "
        f"{plain(top['variable'])} in {top['category']}, where Dunn's test with Holm's correction "
        f"separates {(pairs['p_holm'] < 0.05).sum()} of the {len(pairs)} pairs among the largest "
        "clusters.",
        share=True,
    )
else:
    run.say("No category has two clusters large enough to compare.", share=True)

# %% [markdown]
# This is no evidence of subtypes. The clusters were made from these very variables, so they must
# differ in them. And the test counts a person's copied visits as independent witnesses.
#
# ## A high score, and where it comes from

# %% [markdown] report="Classification, as published"
# Next, a support vector machine (SVM) learns the transition from positions on each map. Its radial
# kernel lets nearby training visits decide. The paper does not say how near, so we choose among
# four widths within the training rows. Nor does it say what its 80/20 split divides. Its rows are
# visits, so we split those. For speed, our SVM merges training points that nearly coincide, and
# samples them beyond 6,000.

# %%
tuned_svm = cache.cached(classification.tuned_svm)
machines = {name: tuned_svm(points[learn], y[learn]) for name, points in maps.items()}
guesses = {
    name: cache.cached(machine.predict)(maps[name][held]) for name, machine in machines.items()
}

# %% tags=["plot"]
published = {
    name: classification.accuracy(y[held], guess, groups=people[held])
    for name, guess in guesses.items()
}
scores = pd.DataFrame(classification.paper_scores(y[held], guess) for guess in guesses.values())
table = metrics.estimates_table(published, name="map").rename(columns={"value": "accuracy"})
run.table(
    table.join(scores.drop(columns="accuracy")).sort_values("accuracy", ascending=False),
    "svm_as_published",
    "As published: scores on held-out *visits*, with accuracy's 95% interval. Precision, recall "
    "and F1 weigh the classes by size.",
    share=True,
)
run.table(
    classification.confusion(y[held], guesses["t-SNE"], groups=people[held]),
    "confusion_as_published",
)
headline = run.result(
    "tsne_accuracy_as_published", published["t-SNE"], "Accuracy on t-SNE, with visits held out"
)
for name in ("precision", "F1"):
    value = scores[name][list(guesses).index("t-SNE")]
    run.result(f"tsne_{name.lower()}_as_published", metrics.Estimate.point(value, headline.people))
run.say(f"On the t-SNE map, accuracy is **{headline}**. The paper has 0.97 on ADNI.", share=True)

# %% [markdown] report="How much is recognition of the person"
# Almost every held-out visit has a twin from the same person among the training rows. To see what
# that is worth, we give each person *someone else's* transitions. These labels have nothing to do
# with the records, so an honest test should find nothing. We score real and shuffled labels under
# two splits, one of visits and one of people, on the same map.

# %%
from morpho_utils.evaluation.splits import person_folds

shuffled = classification.shuffle_between_people(y, people, random_state=random_state)
by_person = next(person_folds(y, people, n_splits=5, random_state=random_state))
xy, control = maps["t-SNE"], {}
for kind, labels in {"Real": y, "Shuffled": shuffled}.items():
    machine = tuned_svm(xy[learn], labels[learn])
    for unit, (seen, unseen) in {"visits": (learn, held), "people": by_person}.items():
        guess = cache.cached(cache.fit(machine, xy[seen], labels[seen]).predict)(xy[unseen])
        control[f"{kind} labels, {unit} held out"] = classification.accuracy(
            labels[unseen], guess, groups=people[unseen]
        )

# %% tags=["plot"]
commonest = pd.Series(shuffled).value_counts(normalize=True).max()
table = metrics.estimates_table(control).assign(split=["Visits", "People"] * 2)
run.table(table, "shuffled_labels", share=True)
run.figure(
    charts.intervals(table, title="Accuracy", reference=commonest, by="split", domain=(0, 1)),
    "Accuracy on the t-SNE map, with 95% intervals. The dashed line is the score for always "
    "guessing the commonest shuffled label.",
    alt="Four accuracies: real and shuffled labels, each with visits or with people held out.",
    share=True,
)
leak = run.result(
    "tsne_accuracy_shuffled",
    control["Shuffled labels, visits held out"],
    "The same accuracy, with labels shuffled between people",
)
run.say(
    f"With meaningless labels, splitting visits gives an accuracy of **{leak}**, where guessing "
    f"gives {commonest:.2f}. Any excess is recognition of the person. With people held "
    f"out, the same labels score {control['Shuffled labels, people held out'].value:.2f}.",
    share=True,
)
if len(learn) > 3 * machine.max_rows:
    run.say(
        "With this many visits the SVM sees only a sample of them, so it recognises fewer people "
        "than an exact SVM could. The leak may be larger than it looks here.",
        share=True,
    )

# %% [markdown] report="The sound version"
# ## The sound version: strangers on a finished map
#
# A clinic cares about the next person through the door. So we set a third of the *people* aside
# before anything is learnt. We fill only from the past, keep negative scores, and never invent a
# diagnosis. The medians, the scales and the maps come from the training people alone.

# %%
scored = sound_labels["left_out"].isna().to_numpy()
target = sound_labels["transition"][scored].to_numpy()
person = visits["subject"][scored].to_numpy()
train, test = next(person_folds(target, person, n_splits=3, random_state=random_state))
training_visits = visits[visits["subject"].isin(person[train])]

encoder = RecordsTransformer(columns, carry_years=carry_years).fit(training_visits)
Z = encoder.transform(visits)[scored]

# %% [markdown]
# Each stranger is then placed on the finished maps, one visit at a time. PCA and the autoencoder
# are formulas, MDS uses its landmarks, and the other four use the visit's nearest training rows.
# The autoencoder goes back to its default widths, because the test people helped to choose the
# others.
#
# Most visits show no change of diagnosis, so plain accuracy hides the transitions that matter. We
# use *balanced accuracy*: the share of each transition that is recognised, averaged over
# transitions. A map should beat the rule "diagnosis unchanged", and can be judged against an SVM
# that sees all the features.

# %%
defaults = {"Autoencoder": network, "Autoencoder 4": clone(network).set_params(n_components=4)}
frozen = fit_maps(methods | defaults, Z[train])
placed = {name: cache.cached(fitted.transform)(Z[test]) for name, fitted in frozen.items()}


def predict(known, new):
    return cache.cached(tuned_svm(known, target[train], groups=person[train]).predict)(new)


answers = {name: predict(frozen[name].embedding_, placed[name]) for name in frozen}
answers["All features, no map"] = predict(Z[train], Z[test])
answers["Diagnosis unchanged"] = sound_labels["unchanged"][scored].to_numpy()[test]


# %% tags=["plot"]
def balanced(answer):
    return classification.balanced_accuracy(target[test], answer, groups=person[test])


sound, chance = {name: balanced(a) for name, a in answers.items()}, 1 / len(set(target[test]))
table = metrics.estimates_table(sound).sort_values("value", ascending=False)
table["kind"] = np.where(table["model"].isin(list(frozen)), "Sound", "Baseline")
run.table(table, "balanced_accuracy", share=True)
run.figure(
    charts.intervals(table, title="Balanced accuracy", reference=chance, by="kind", domain=(0, 1)),
    "Balanced accuracy in held-out people, with 95% intervals. The dashed line is guessing. The "
    "intervals leave out how much t-SNE and UMAP change from one fit to the next.",
    alt="Balanced accuracy of nine maps and two baselines, ranked from best to worst.",
    share=True,
)
for key, name in [
    ("tsne", "t-SNE"),
    ("features", "All features, no map"),
    ("unchanged", "Diagnosis unchanged"),
]:
    run.result(f"{key}_balanced_accuracy", sound[name], f"Balanced accuracy in new people: {name}")
run.say(
    f"In new people, t-SNE's balanced accuracy is **{sound['t-SNE']}**. The features with no map "
    f"give {sound['All features, no map'].value:.2f}, and assuming that nothing changed gives "
    f"{sound['Diagnosis unchanged'].value:.2f}. That rule knows the baseline diagnosis, which the "
    "SVMs do not.",
    share=True,
)

# %% [markdown]
# Two dimensions throw away much of what the record knows. The confusion matrix shows where: each
# row is a true transition, and its diagonal cell is that transition's *recall*.

# %% tags=["plot"]
outcomes = target[test], answers["t-SNE"]
cells = classification.confusion(*outcomes, groups=person[test])
cells = cells.assign(
    **{c: cells[c].str.replace("Dementia", "Dem") for c in ("actual", "predicted")}
)
order = altair.Scale(domain=cells["actual"].unique().tolist())
run.figure(
    charts.heatmap(
        cells,
        "predicted",
        "actual",
        "share",
        number_format=".0%",
    ).encode(x=altair.X(scale=order), y=altair.Y(scale=order)),
    "What the SVM on the t-SNE map calls each transition, in held-out people.",
    alt="A grid of actual against predicted transitions, with the share of visits in each cell.",
    share=True,
)
run.table(
    classification.recall_by_class(*outcomes, groups=person[test]).rename(
        columns={"value": "recall"}
    ),
    "recall",
    "Recall with 95% intervals. A transition seen in few people is known only roughly.",
    share=True,
)

# %% [markdown] report="Without the tests that define the diagnosis"
# One circle remains. Clinicians make the diagnosis *from* a few tests, such as the Clinical
# Dementia Rating and the Mini-Mental State Examination (MMSE), and those are among our features. We
# repeat the analysis without them. We also try the pattern of blanks alone, which holds no
# measurement at all.

# %%
ablated = {"All features, no map": sound["All features, no map"], "t-SNE": sound["t-SNE"]}
others = [name for name in columns if name not in chosen.get("diagnostic tests", [])]
if others != columns and len(set(others) & set(study.features)) > 0:
    W = clone(encoder).set_params(columns=others).fit(training_visits).transform(visits)[scored]
    tsne = cache.fit(methods["t-SNE"], W[train])
    ablated["No map, without diagnostic tests"] = balanced(predict(W[train], W[test]))
    ablated["t-SNE, without diagnostic tests"] = balanced(
        predict(tsne.embedding_, cache.cached(tsne.transform)(W[test]))
    )
if n_gaps := len(encoder.gap_axes_):
    ablated["Missingness alone"] = balanced(predict(Z[train, -n_gaps:], Z[test, -n_gaps:]))

# %% tags=["plot"]
table = metrics.estimates_table(ablated).sort_values("value", ascending=False)
run.table(table, "ablation", share=True)
run.figure(
    charts.intervals(table, title="Balanced accuracy", reference=chance, domain=(0, 1)),
    "Balanced accuracy in held-out people when features are withheld. The dashed line is guessing.",
    alt="Balanced accuracy with all features, without the diagnostic tests, and from blanks alone.",
    share=True,
)

# %% [markdown] report="What each map keeps"
# ## No map wins at everything
#
# Maps can also be judged with no labels. *Trustworthiness* asks whether neighbours on the map are
# neighbours in the data, and *continuity* asks the reverse; for both, 0.5 is chance. *Distance
# agreement* is the rank correlation between all distances in the data and on the map. We use one
# visit from each stranger, so that no map earns credit for keeping a person together.

# %%
last = ~pd.Series(person[test]).duplicated(keep="last").to_numpy()
seven = {name: points[last] for name, points in placed.items() if name in flat}
quality = cache.cached(map_quality)(Z[test][last], seven)

# %% tags=["plot"]
run.table(
    quality,
    "map_quality",
    f"The seven maps, most trustworthy first, on {run.count(last.sum())} held-out people.",
    share=True,
)
winners = quality.set_index("map").idxmax()
run.say(
    f"{winners['trustworthiness']} has the most trustworthy neighbourhoods, and "
    f"{winners['distance_agreement']} keeps distances best. Choose a map for the question that you "
    "will ask of it.",
    share=True,
)

# %% [markdown] report="Subgroups"
# ## Subgroups that could have failed
#
# Are there kinds of dementia, then? A fair search takes **one row per person**, here their first
# visit with dementia, and removes what age, sex and head size explain. It must be able to answer
# "none". We fit mixtures of Gaussian clouds, and ask for two things. The *evidence*, a fall in the
# Bayesian information criterion from one cloud to several, must exceed 10. The *stability*, how
# much each subgroup overlaps itself when people are resampled, must reach 0.75 (Hennig 2007).
#
# We search the regional anatomy, where the cohort has it, because published subtypes are patterns
# of atrophy; we search the record too. As a control, the same search runs on a simulated
# cohort that is known to have no subgroups.

# %%
search = cache.cached(subgroups.find_subgroups)
stage = run.setting("subgroup_stage", study, visits["diagnosis"].max())
candidates = {
    "Regional anatomy": subgroups.index_visits(visits, stage, subgroups.anatomy(study.features)),
    "The record": subgroups.index_visits(visits, stage, columns),
}
searches = {
    name: search(rows, max_groups=n_clusters, random_state=random_state)
    for name, rows in candidates.items()
    if subgroups.can_be_divided(rows)
}
source, groups = next(iter(searches.items()), (None, None))

null = load_cohort("simulated-null")
nothing = search(subgroups.index_visits(null.visits, "Dementia", subgroups.anatomy(null.features)))

# %% tags=["plot"]
if groups:
    run.table(
        pd.DataFrame({"searched": name, **one.summary()} for name, one in searches.items()),
        "subgroup_search",
        f"The best division of people at their first visit with {stage}. Subgroups are claimed if "
        "the evidence exceeds 10 and the stability reaches 0.75. With thousands of people, the "
        "search tends to cut a true subgroup into several.",
        share=True,
    )
else:
    run.say(
        f"This cohort was not searched: that needs {subgroups.MIN_PEOPLE} people with {stage} and "
        "three measurements that are continuous and mostly present.",
        share=True,
    )
run.say(
    f"As a control, in {len(nothing.labels):,} simulated people with no subgroups the evidence is "
    f"{nothing.evidence:.0f} and the stability {nothing.stability:.2f}. The verdict is "
    f"**{nothing.summary()['verdict']}**.",
    share=True,
)
if groups and groups.found:
    widest = (groups.profile.max(axis="columns") - groups.profile.min(axis="columns")).nlargest(12)
    profile = groups.profile.loc[widest.index].sort_values(1).add_prefix("Subgroup ")
    profile = profile.reset_index(names="measure").melt("measure", var_name="subgroup")
    profile["people"] = groups.labels.value_counts().sort_index().repeat(len(widest)).to_numpy()
    run.figure(
        charts.bars(profile, "measure", "value", title="Adjusted mean (SD)", by="subgroup").encode(
            yOffset="subgroup:N"
        ),
        "The measurements that most separate the subgroups. They describe the subgroups and do not "
        "test them.",
        alt="Bars showing each subgroup's mean on the measurements that differ most.",
        share=True,
    )

# %% [markdown]
# A verdict of "none" does not prove that there are none: the record holds few brain regions, and
# the patterns may be too faint in it.
#
# The test is something that did not make the subgroups: how fast a score changes *after* that
# visit. On simulated people we can also look up the truth, because the simulator planted two
# patterns. One strikes the hippocampus, and the other the outer cortex and runs faster.

# %%
later = pd.DataFrame()
if groups and score:
    decline = subgroups.later_slopes(visits, candidates[source], score)
    later = kruskal_table(decline.to_frame(), groups.labels)

# %% tags=["plot"]
if len(later):
    slopes = decline.dropna().groupby(groups.labels)
    rates = {f"Subgroup {number:.0f}": metrics.mean(values) for number, values in slopes}
    run.table(
        metrics.estimates_table(rates, name="subgroup").rename(columns={"value": "change a year"}),
        "later_decline",
        f"Later change in {plain(score)}, with 95% intervals.",
        share=True,
    )
    run.table(dunn_table(decline, groups.labels), "later_decline_pairs")
    row = later.iloc[0]
    verdict = "passed" if groups.found else "**did not pass**, so no subgroups are claimed"
    run.say(
        f"The search of {source.lower()} {verdict}. Among {run.count(row['rows'])} people with "
        f"enough follow-up, the test of later decline between its groups gives p = {row['p']:.2g}, "
        f"with an epsilon squared of {row['epsilon_squared']:.2f}.",
        share=True,
    )
else:
    run.say(
        "Later decline was not tested: that needs a search, an `outcome` and later visits.",
        share=True,
    )
if groups and study.truth is not None and study.truth["pattern"].nunique() > 1:
    pattern = study.truth["pattern"]
    run.say(
        "The adjusted Rand index with the planted patterns is "
        f"**{adjusted_rand_score(pattern[groups.labels.index], groups.labels):z.2f}** for these "
        f"groups, and {adjusted_rand_score(pattern[mapped], islands):z.2f} for the DBSCAN clusters "
        "of the published protocol.",
        share=True,
    )

# %% [markdown] tags=["lesson"]
# ## Use your own cohort
#
# Give an ADNI download, or any table with a row per visit and a diagnosis at each:
#
# ```bash
# morpho run ehr_manifold_comparison -p cohort visits.csv --out results
# ```
#
# Read the table of blocks first. Unfamiliar columns go into the block `other`, so remove any that
# record the diagnosis or the future. `-p blocks "demographics, mri"` keeps only those blocks. In a
# small cohort the perplexity is capped at a tenth of the visits. The run saves the sound t-SNE map
# as `map.npz`, on which you can place new people.

# %% tags=["plot"]
from morpho_utils.methods.neighbors import search_note
from morpho_utils.saved_map import SavedMap

backdrop = charts.points(frozen["t-SNE"].embedding_, visits.loc[scored, ["diagnosis"]].iloc[train])
run.save_map(
    cache.cached(SavedMap.freeze)(
        "ehr_manifold_comparison",
        [study],
        features=[name for name in columns if name in study.features],
        prepare=[encoder],
        embedding=frozen["t-SNE"],
        template=backdrop,
    )
)
run.finish(
    "Visit records were embedded by PCA, landmark MDS, landmark Isomap, spectral embedding, "
    "t-SNE, UMAP and a sparse denoising autoencoder, after van der Haar et al. (2023, "
    "doi:10.1038/s41598-023-37569-0). Results marked as published fill gaps in both directions "
    "and hold out visits. For the others, gaps were filled from the past only, a third of the "
    "people were held out from all fitting and placed on the maps, and a class-weighted RBF SVM "
    "(on merged or sampled rows above 1,000) was scored by balanced accuracy. Intervals resample "
    "held-out people. Subgroups were sought with Gaussian mixtures on one visit per person, "
    f"checked by resampling, and tested on later decline.{search_note(X)}"
)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** Deal the visits into ten clusters at random. Will the Rand index against the
# transitions `y` be nearest to 0, 0.1 or 0.7? Decide, then compute it as `random_rand` with
# scikit-learn's `rand_score`.

# %% tags=["solution"]
from sklearn.metrics import rand_score

dealt = np.random.default_rng(0).integers(10, size=len(y))
random_rand = rand_score(y, dealt)

# %% [markdown] tags=["solution"]
# Most pairs of visits differ in transition, and nine pairs in ten land in different clusters. Every
# pair that does both counts as agreement. Only the adjusted index starts from zero.

# %% tags=["check"]
alike = (pd.Series(y).value_counts(normalize=True) ** 2).sum()
check(random_rand, 0.9 - 0.8 * alike, tolerance=0.02, hint="Use rand_score, not the adjusted one.")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Recognising a person needs a narrow kernel. Copy `machines["t-SNE"]`
# with `clone`, set its `sharpness` to 1 (scikit-learn's default width), and fit it to the
# `shuffled` labels of the `learn` rows of `xy`. What is `wide_accuracy`, its score on the `held`
# rows?

# %% tags=["solution"]
wide = clone(machines["t-SNE"]).set_params(sharpness=1).fit(xy[learn], shuffled[learn])
wide_accuracy = wide.score(xy[held], shuffled[held])

# %% [markdown] tags=["solution"]
# It falls to guessing: a wide kernel averages over hundreds of people. The leak is still in the
# split, though, and any search for the best settings will find it.

# %% tags=["check"]
from morpho_utils.methods.kernel_svm import KernelSVM

expected = KernelSVM().fit(xy[learn], shuffled[learn]).score(xy[held], shuffled[held])
check(wide_accuracy, expected, tolerance=0.02, hint="Fit and score on the shuffled labels.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** Draw 600 points from one round Gaussian cloud in two dimensions, and cut
# it into three with `KMeans`. Pass the points, as a DataFrame, and the labels to `kruskal_table`.
# Set `n_significant` to the number of variables with a corrected p below 0.05.

# %% tags=["solution"]
from sklearn.cluster import KMeans

cloud = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)))
slices = KMeans(3, random_state=0).fit_predict(cloud)
n_significant = (kruskal_table(cloud, slices)["p_bonferroni"] < 0.05).sum()

# %% [markdown] tags=["solution"]
# Both are, although there is only one cloud. Slices of anything differ along the directions in
# which it was sliced, and no correction for multiple tests repairs that.

# %% tags=["check"]
check(n_significant, 2, hint="Count the rows where p_bonferroni is below 0.05.")

# %% [markdown] tags=["lesson"]
# ## Take-aways
#
# - With repeated visits, hold out people. Shuffling labels between people shows what a split leaks.
# - Filling gaps and copying baselines make each person a cluster, and blanks can reveal the study's
#   design.
# - Maps are for looking. Set any score from one beside the raw features and a rule that needs no
#   model.
# - Believe a subgroup if it beats one group, survives resampling, and predicts something that did
#   not make it.
#
# ## References
#
# - van der Haar D, Moustafa A, Warren SL, Alashwal H, van Zyl T (2023). An Alzheimer's disease
#   category progression sub-grouping analysis using manifold learning on ADNI. *Scientific Reports*
#   13. [doi:10.1038/s41598-023-37569-0](https://doi.org/10.1038/s41598-023-37569-0)
# - Hennig C (2007). Cluster-wise assessment of cluster stability. *Computational Statistics & Data
#   Analysis* 52. [doi:10.1016/j.csda.2006.11.025](https://doi.org/10.1016/j.csda.2006.11.025)
# - Kobak D, Berens P (2019). The art of using t-SNE for single-cell transcriptomics. *Nature
#   Communications* 10. [doi:10.1038/s41467-019-13056-x](https://doi.org/10.1038/s41467-019-13056-x)
