# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A map of healthy ageing
#
# An MRI scan, once processed, is a list of some sixty numbers: the thickness of the cortex in each
# region. Nobody can see sixty numbers change over time. Can we draw them as one point on a flat
# map of healthy brains, and does a person's path across that map say whether they have dementia?
#
# This lesson follows the first experiment of Lamontagne-Caron and colleagues (2023). By its end you
# can build such a map, place new scans on it, turn paths into risks, and say what the resulting
# score does and does not prove.
#
# **You need** pandas, and the idea of cross-validation. **It takes** about 45 minutes.

# %% [markdown]
# ## Two groups of people
#
# The *reference* is a large group of healthy adults, scanned once each. It makes the map. The
# *cohort* is a study of older people who were scanned repeatedly and diagnosed at each visit as
# cognitively normal (CN), mildly impaired (MCI) or demented. The paper used NOMIS and ADNI, which
# cannot be redistributed, so by default both are simulated at the same sizes. The fixed text
# describes that default; every number is computed.

# %% tags=["parameters"]
cohort = "simulated"  # The people to place on the map: a cohort's name, or a path.
reference = "simulated-reference"  # The healthy people who make the map: a name, or a path.
start_stage = "auto"  # The diagnosis at which people enter (auto | CN | MCI).
end_stage = "auto"  # This diagnosis or worse counts as conversion (auto | MCI | Dementia).
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
n_neighbors = 20  # How many neighbours define a scan's surroundings (2 to 200).
optimizer = "fast"  # UMAP's current layout, or the slower one that the paper used (fast | paper).
sweep_step = 1  # The sweep of n_neighbors goes from 2 to 100 in steps of this (1 to 49).
n_clusters = 4  # Clusters in the figures and the saved map; validation tries 3 to 8 (2 to 12).
n_repeats = 10  # Repeats of ten-fold cross-validation (1 to 100).
random_state = 0  # The seed for maps and splits (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import cache, charts, load_cohort
from morpho_utils.data import selection
from morpho_utils.evaluation import fidelity, metrics
from morpho_utils.methods import scales
from morpho_utils.publish.run import Run, check

run = Run("nomis_reference_embedding", globals())
norm_group, study = load_cohort(reference), load_cohort(cohort)
run.uses(norm_group, study)

# %% [markdown] report="Who was analysed"
# A path needs comparable steps, so the paper keeps one scan per year, within five months of each
# anniversary of the first. It also drops a first scan taken at another field strength than the
# later ones, because a stronger magnet changes the measurement. A *converter* is someone who starts
# with MCI and has dementia at their last scan; everyone else is *stable*.

# %%
regions = selection.shared_regions(study, norm_group)
start, end = selection.choose_stages(study, start_stage, end_stage)
chosen = selection.trajectories(
    study, regions, start, end, min_age=run.setting("min_age", study, 0)
)
scans, converter, reached = chosen.scans, chosen.converter, selection.or_worse(end)

# %% tags=["plot"]
run.design = [chosen.design]
run.table(chosen.flow, "participant_flow", "People and visits left after each rule.", share=True)
ages = scans.groupby("converter")["age"].mean()
if chosen.longitudinal:
    design = f"start at {start}; {run.count(converter.sum())} have {reached} by their last scan"
else:
    design = (
        f"have one scan each, so there are **no paths to follow**: {run.count(converter.sum())} "
        f"patients ({reached}) are compared with controls in the same age range"
    )
run.say(
    f"{run.count(len(converter))} people {design}. Those people's mean age at a scan is "
    f"{ages[True]:.1f} years, against {ages[False]:.1f} for the others. The map uses "
    f"{len(regions)} regions.",
    share=True,
)

# %% [markdown]
# Before looking at any outcome, we deal the people into three sets, as the paper does: 10% for one
# final test, 50% for cross-validation, and a 40% *space set* that only the next lesson needs. We
# split people, not scans, so nobody's scans land on both sides.

# %%
from morpho_utils.evaluation.splits import three_way_split

role = three_way_split(converter, random_state=random_state)
scans = scans.assign(role=scans["subject"].map(role))

# %% [markdown] report="Normative scores"
# ## Remove the scanner, keep the age
#
# Thickness depends on things that are not disease: the scanner, sex, head size and image quality.
# The remedy is a *normative model*. We predict each region from those things in healthy people,
# and express a scan as a *z-score*: how many standard deviations it lies from its prediction. Here
# is that regression for one region.

# %% tags=["lesson"]
import statsmodels.api as sm

from morpho_utils.methods.normative import COVARIATES, covariate_terms

example = selection.healthy_controls(norm_group, regions)
terms = sm.add_constant(covariate_terms(example, COVARIATES).dropna(axis="columns", how="all"))
fitted = sm.OLS(example[regions[0]], terms, missing="drop").fit()

# %% tags=["lesson", "plot"]
run.table(
    fitted.conf_int()
    .set_axis(["low", "high"], axis="columns")
    .assign(mm=fitted.params)[["mm", "low", "high"]]
    .reset_index(names="term"),
    "one_regression",
    f"Least squares for `{regions[0]}`, with 95% intervals. Surface holes count the defects that "
    f"FreeSurfer had to repair, a measure of image quality. The residual SD is "
    f"{fitted.scale**0.5:.2f} mm.",
    decimals=3,
)

# %% [markdown]
# Age is left out on purpose: it is what we want the map to show. That makes scanners awkward. One
# site may recruit students and another pensioners, so subtracting each site's mean would subtract
# ageing too. `SiteOffsets` therefore estimates the offsets *with* age in the model and removes
# only them. The cohort's own scanners get their offsets from its unimpaired people, never from
# anyone who will be scored.

# %%
from morpho_utils.methods.normative import NormativeScores, SiteOffsets

healthy = selection.healthy_controls(norm_group, regions)
sites = cache.fit(SiteOffsets(regions), healthy)
levelled = sites.transform(healthy)
norms = cache.fit(NormativeScores(regions, precomputed=norm_group.normalised), levelled)
z_healthy = norms.transform(levelled)

controls = selection.healthy_controls(study, regions, without=role.index[role != "space"])
sites = scales.adapt_to_cohort(sites, norms, norm_group, study, controls)
z_scans = scales.z_scores(scans, study, sites, norms)

# %% tags=["plot"]
raw = healthy[regions].mean(axis="columns")
versions = {
    "As measured": raw,
    "Each site centred": raw - raw.groupby(healthy["site"]).transform("mean"),
    "Offsets removed with age held fixed": levelled[regions].mean(axis="columns"),
    "Z-scores": z_healthy.mean(axis=1),
}
kept = {name: metrics.correlation(healthy["age"], values) for name, values in versions.items()}
run.table(
    metrics.estimates_table(kept, name="mean thickness"),
    "age_kept",
    "Correlation of mean thickness with age in the reference, with its 95% interval. Centring "
    "each site can weaken it, where sites differ in age. So can adjusting for image quality, "
    "which worsens with age.",
    share=True,
    data=run.label(norm_group),
)

# %% [markdown] report="The map and age"
# ## The first axis follows age, though nobody told it to
#
# UMAP links each scan to its `n_neighbors` most similar scans, then arranges points in the plane
# so that linked scans sit close. The picture it returns could be turned any way. `UMAPMap` turns
# it so that its longest direction is horizontal, and flips it so that age rises to the right. That
# flip is the only use it makes of age.

# %%
from morpho_utils.methods.umap_map import PCAMap, UMAPMap

template = UMAPMap(n_neighbors=n_neighbors, optimizer=optimizer, random_state=random_state)
the_map = cache.fit(template, z_healthy, healthy["age"], groups=healthy["subject"])
landscape = charts.points(the_map.embedding_, healthy[["subject", "age"]])
r_age = metrics.correlation(landscape["age"], landscape["x"])

# %% tags=["plot"]
run.result("r_age_axis0", r_age, "Correlation of axis 0 with age, in the reference")
run.figure(
    charts.scatter(landscape, "age"),
    "The reference map. Each point is a healthy person; the axes have no units.",
    alt="A cloud of points, coloured by age, with younger people left and older people right.",
    share=charts.density(landscape, "age"),
    data=run.label(norm_group),
)
run.say(f"Axis 0 correlates with age at r = {r_age}. The paper reports 0.65 in NOMIS.", share=True)

# %% [markdown]
# An axis of UMAP is not a formula, so we read it by correlating it with each region.

# %% tags=["plot"]
loadings = fidelity.feature_correlations(z_healthy, the_map.embedding_, regions)
named = cache.cached(fidelity.region_correlations)(z_healthy, landscape, regions)
for name, estimate in named.items():
    run.result(name, estimate)
run.table(loadings.reset_index(names="feature"), "regional_correlations", share=True)
for number, axis in enumerate("xy"):
    run.figure(
        charts.regions(loadings[axis], title=f"Correlation with axis {number}"),
        f"Each region's correlation with axis {number}, and the twelve strongest. The left "
        "hemisphere is on top. Values are drawn on Desikan outlines, whatever the atlas.",
        alt=f"Four views of the brain and a bar chart of correlations with axis {number}.",
        share=True,
        data=run.label(norm_group),
    )

# %% [markdown]
# Axis 0 is blue nearly everywhere: moving right means that the whole cortex is thinner. Axis 1 is
# a much fainter contrast between regions. The paper found its first axis strongest in superior
# frontal and supramarginal cortex, and its second in the visual cortex.

# %% [markdown] report="Does the choice of map matter?"
# ## Beyond a handful of neighbours, the choice hardly matters
#
# The paper chose `n_neighbors` by trying every value from 2 to 100. One neighbour search serves
# them all, and a short run of the optimiser is enough to see the layout.

# %%
from sklearn.base import clone

from morpho_utils.methods.umap_map import SLIDER, sweep_neighbors

values = sorted({*range(2, 101, sweep_step), *SLIDER})
quick = clone(template).set_params(n_epochs=50 if len(healthy) > 3000 else 200)
layouts = cache.cached(sweep_neighbors)(quick, z_healthy, healthy["age"], values)

# %% tags=["plot"]
stops = {k: layouts[k] for k in SLIDER if k in layouts}
run.figure(
    charts.slider(
        charts.stacked(stops, healthy[["age"]], "n_neighbors"), "n_neighbors", "age", start=20
    ),
    "Drag the slider to change the number of neighbours. At most 2,500 people are drawn.",
    alt="A map coloured by age, which settles into one cloud as the number of neighbours grows.",
    data=run.label(norm_group),
)
sweep = fidelity.age_correlations(layouts, healthy["age"])
run.table(sweep, "sweep", share=True)
plateau = sweep.query("axis == 'Axis 0' and n_neighbors >= 5")["r"]
run.result("r_age_range_over_sweep", metrics.Estimate.point(np.ptp(plateau), len(healthy)))
run.figure(
    charts.lines(sweep, "n_neighbors", "r", by="axis", y_title="|r| with age", x_mark=n_neighbors),
    "Each axis's correlation with age across the sweep. The dashed line is this run's choice.",
    alt="Axis 0 rises quickly to a plateau, while axis 1 stays low.",
    share=True,
    data=run.label(norm_group),
)

# %% [markdown]
# With two or three neighbours the links break into tiny islands, which stay near wherever the
# optimiser started them. From about ten onward it barely changes. Is UMAP needed at all, then? We
# compare it with a third dimension, and with principal component analysis (PCA), which simply takes
# the directions of most variance.

# %%
linear = PCAMap().fit(z_healthy, healthy["age"])
solid = cache.fit(clone(template).set_params(n_components=3), z_healthy, healthy["age"])
rivals = {"UMAP, 2 axes": the_map, "UMAP, 3 axes": solid, "PCA, 2 axes": linear}

# %% tags=["plot"]
rows = [
    {
        "map": name,
        "r with age": metrics.correlation(healthy["age"], rival.embedding_[:, 0]).value,
        "trustworthiness": cache.cached(fidelity.trustworthiness)(z_healthy, rival.embedding_),
        "map's variance on axis 0": rival.embedding_[:, 0].var() / rival.embedding_.var(0).sum(),
        "on the last axis": rival.embedding_[:, -1].var() / rival.embedding_.var(0).sum(),
    }
    for name, rival in rivals.items()
]
share = solid.embedding_.var(axis=0) / solid.embedding_.var(axis=0).sum()
for number in range(3):
    run.result(f"variance_axis{number}", metrics.Estimate.point(share[number], len(healthy)))
flat = {"UMAP": the_map.embedding_, "PCA": linear.embedding_}
both = charts.stacked(flat, healthy[["age"]], "method")
run.figure(
    charts.panels(both, "method", "age"),
    "The same people under UMAP and under PCA.",
    alt="Two maps side by side, both with age rising from left to right.",
    data=run.label(norm_group),
)
run.table(
    pd.DataFrame(rows),
    "map_comparison",
    "Trustworthiness asks whether neighbours on the map are neighbours in the data: 0.5 is chance "
    "and 1 is perfect.",
    share=True,
    data=run.label(norm_group),
)
run.say(
    "The paper keeps two axes because the first holds 96% of the variance. That is a share of "
    "the *map's* variance. Of the variance in the data, the best straight axis holds "
    f"{linear.embedding_[:, 0].var() / z_healthy.var(axis=0).sum():.0%}.",
    share=True,
)

# %% [markdown]
# The third axis holds little, and PCA does as well as UMAP on every count. Healthy brains form one
# smooth cloud, so there is no curved structure for UMAP to find.

# %% [markdown] report="The cohort on the map"
# ## A scan should land in one place
#
# To follow a person we must put new scans on the finished map. The library's `UMAP.transform`
# does so with a random optimisation over the whole batch, so a scan's place depends on which other
# scans came with it. Our rule is plainer: a scan goes to the weighted mean of its nearest
# reference scans. Passing `groups` stops anyone who is also in the reference from being their own
# neighbour.

# %%
xy = cache.cached(the_map.transform)(
    z_scans, groups=selection.known_as(scans, study, healthy, regions)
)
scans = scans.assign(x=xy[:, 0], y=xy[:, 1])

# %% [markdown] tags=["lesson"]
# We can test both rules on a map of up to 4,000 of these people, by placing the same scans alone
# and in a batch.

# %% tags=["lesson"]
from morpho_utils.methods.umap_map import library_placement

placed = cache.cached(library_placement)(
    z_healthy, z_scans, n_neighbors=n_neighbors, n_alone=20, random_state=random_state
)
alone = np.vstack(
    [the_map.transform(z_scans[[i]], groups=scans["subject"][[i]]) for i in range(20)]
)

# %% tags=["lesson", "plot"]
radius = np.sqrt(placed["embedding"].var(axis=0).sum())
gaps = {
    "UMAP.transform: alone against in a batch": placed["alone"] - placed["batch"],
    "Our rule: alone against in a batch": alone - xy[:20],
    "Our rule against UMAP.transform": placed["frozen"] - placed["batch"],
}
shifts = {name: 100 * np.median(np.hypot(*gap.T)) / radius for name, gap in gaps.items()}
run.table(
    pd.DataFrame(shifts.items(), columns=["comparison", "median distance, % of the map's radius"]),
    "placement",
    "Twenty scans, placed in different ways. Our rule gives other places than the library's, "
    "but always the same ones.",
    decimals=1,
)

# %% [markdown]
# ## Cut the map into equal parts
#
# To count paths, the paper divides the map into clusters that hold equally many scans, so that each
# has the same statistical power. Ordinary k-means will not do this. Give it five points that are
# close and one that is far, and it isolates the far one; the same-size version cannot.

# %% tags=["lesson"]
from sklearn.cluster import KMeans

from morpho_utils.methods.clusters import SameSizeKMeans

six = np.array([[0.0], [1], [2], [3], [4], [20]])
toy = {
    "k-means": KMeans(2, random_state=0).fit_predict(six),
    "same-size k-means": SameSizeKMeans(n_clusters=2).fit_predict(six),
}

# %% tags=["lesson", "plot"]
run.table(
    pd.DataFrame(toy, index=[f"at {x:g}" for x in six[:, 0]]).T.reset_index(names="method"),
    "toy_clusters",
    "The cluster given to each of six points on a line.",
    data="Toy data",
)

# %% [markdown]
# Now the real thing. The test set stays sealed, so the figures below show everyone else.

# %%
from morpho_utils.methods.clusters import SameSizeKMeans

shown = scans[scans["role"] != "test"].reset_index(drop=True)
clusters = SameSizeKMeans(n_clusters=n_clusters, random_state=random_state)
shown["cluster"] = clusters.fit_predict(shown[["x", "y"]].to_numpy())

# %% tags=["plot"]
run.figure(
    charts.scatter(shown, "cluster"),
    f"The cohort's scans in {n_clusters} clusters of equal size, numbered from left to right.",
    alt="The map divided into coloured bands, one per cluster.",
    share=charts.density(shown),
)
run.figure(
    charts.histogram(shown, "x", by="outcome"),
    "Where each group's scans lie along axis 0.",
    alt="Two overlapping histograms; those who reach the end stage lie further right.",
    share=True,
)

# %% [markdown] report="Paths"
# ## One path is noisy; many show a drift
#
# Click a few people below. Paths wander, and some run backwards. Brains do not grow younger:
# the error of one scan equals several years of normal thinning. Averaging helps. Each arrow in the
# second figure is the mean move, from first scan to last, of those who started in one cluster.

# %% tags=["plot"]
from morpho_utils.evaluation.movement import mean_moves

if chosen.longitudinal:
    run.figure(
        charts.person_paths(shown),
        "The last scans of up to 150 people. Click one to see that person's scans, numbered.",
        alt="A map of people, with one person's zigzag path drawn across it.",
    )
    moves = mean_moves(shown)
    run.table(moves, "mean_moves", share=True)
    run.figure(
        charts.arrows(moves, shown),
        "Mean movement by starting cluster and outcome. Hover for the number of people.",
        alt="Pairs of arrows on the map, for converters and for stable people.",
        share=charts.arrows(moves),
    )

# %% [markdown] report="The probability atlas"
# ## A path becomes a risk by counting
#
# A person's *path* is the list of clusters that their last one, two or three scans fell in, such as
# 1-2-3. The *atlas* is a table: for each path, the share of converters among those who took it.
# Here it is by hand for length one, then for every length at once.

# %% tags=["lesson"]
last = shown.groupby("subject").last()
by_hand = last.groupby("cluster")["converter"].agg(risk="mean", people="size").reset_index()
run.table(by_hand, "atlas_by_hand", "The share of converters among those who end in each cluster.")

# %%
from morpho_utils.methods.atlas import PathAtlas, last_scans, to_paths

lengths = [1, 2, 3] if chosen.longitudinal else [1]
paths = to_paths(last_scans(shown["subject"]), shown["cluster"].to_numpy())
outcomes = converter[role != "test"].to_numpy()
atlas = PathAtlas(n_clusters=n_clusters, length=max(lengths)).fit(paths, outcomes)
risks = atlas.table()

# %% tags=["plot"]
run.table(risks, "atlas", share=True)
run.figure(
    charts.atlas(risks),
    "The most-used paths, with 95% intervals and the counts behind them.",
    alt="Risk for each path, rising with the last cluster; rare paths have wide intervals.",
    share=charts.atlas(risks, opening=1),
)
usage = risks.groupby("length")["people"].agg(
    possible=lambda n: f"{len(n)}",
    in_use=lambda n: f"{(n > 0).mean():.0%}",
    with_ten_people=lambda n: f"{(n >= 10).mean():.0%}",
    people="sum",
)
run.table(
    usage.rename(columns=lambda name: name.replace("_", " ")).reset_index(),
    "paths_in_use",
    "How many paths are possible, the share that anyone took, and how many people have that many "
    "scans. Someone with fewer scans is scored on the shorter path that they have.",
    share=True,
)

# %% [markdown]
# Switch between lengths. Risk rises with the last cluster, and with a recent step to the right.
# Longer paths spread the same people over many more cells, so their intervals widen, and the paper
# gives a path that nobody took a risk of zero, even if it ends on the far right.

# %% [markdown] report="Cross-validation"
# ## Choose on the validation set
#
# How many clusters, and how long a path? The paper answers by ten-fold cross-validation, repeated
# ten times. In each fold both clusters and atlas are learnt from nine tenths of the people and
# scored on the rest. The score is the *AUC*, the area under the ROC curve: the chance that a random
# converter gets a higher risk than a random stable person. A coin scores 0.5.

# %%
from morpho_utils.evaluation import atlas_validation

columns = ["subject", "x", "y", "converter"]
validation, test = (scans.loc[scans["role"] == name, columns] for name in ("validation", "test"))
aucs, curves = cache.cached(atlas_validation.cross_validate)(
    validation, lengths=lengths, n_repeats=n_repeats, random_state=random_state
)

# %% tags=["plot"]
run.table(aucs, "cross_validation", share=True)
run.figure(
    charts.roc(curves, by="length", panel="n_clusters"),
    "Mean ROC curves over the folds, for each number of clusters and each path length.",
    alt="Six panels of ROC curves, one for each number of clusters, with a curve for each length.",
    share=True,
)
run.figure(
    charts.heatmap(aucs, "n_clusters", "length", "auc"),
    f"Mean AUC over the folds, for {run.count(validation['subject'].nunique())} people. From fold "
    f"to fold it varies with an SD of about {aucs['sd'].median():.2f}.",
    alt="A grid of AUCs by number of clusters and path length.",
    share=True,
)

# %% [markdown] report="The test set, and a sounder estimate"
# ## Look at the test set once
#
# We fix the rule before looking: take the highest mean AUC, and break ties towards fewer clusters,
# then shorter paths. That one setting is refitted on the validation set and scored on the test set.

# %%
best_clusters, best_length = atlas_validation.best_setting(aucs)
test_risk = atlas_validation.held_out_risk(
    validation, test, n_clusters=best_clusters, length=best_length, random_state=random_state
)
test_auc = metrics.auc(converter[role == "test"], test_risk)

# %% [markdown]
# That is the published protocol, and nothing in it leaks. Its weakness is size: a tenth of a cohort
# is few people. *Nested* cross-validation repeats the whole choice inside each fold, so it can
# score the validation and test sets together. It also lets us ask what the paper did not: how well
# would something much simpler do, on the same people? Each baseline below is a single number from
# the last scan, with nothing fitted to the outcome.

# %%
scored = (scans["role"] != "space").to_numpy()
nested, folds = cache.cached(atlas_validation.nested_risk)(
    scans.loc[scored, columns], lengths=lengths, random_state=random_state
)
final = last_scans(scans["subject"], 1)[role != "space", 0]
y = scans["converter"].to_numpy()[final]
baselines = {
    "Age": scans["age"].fillna(scans["age"].mean()).to_numpy()[final],
    "Mean thinning of all regions": -z_scans[final].mean(axis=1),
    "Position on UMAP's axis 0, no atlas": xy[final, 0],
    "Position on PCA's first axis": linear.transform(z_scans[final])[:, 0],
}

# %% tags=["plot"]
cv_auc = metrics.auc(y, nested, folds=folds)
scores = {"Atlas, on the 10% test set": test_auc, "Atlas, by nested cross-validation": cv_auc}
scores |= {name: metrics.auc(y, score) for name, score in baselines.items()}
scores = metrics.estimates_table(scores).assign(
    protocol=["As published", "Sound", *["Baseline"] * 4]
)
run.table(scores, "scores", share=True)
for name, cluster in {"first": 0, "last": n_clusters - 1}.items():
    row = risks.iloc[cluster]
    run.result(f"risk_{name}_cluster", metrics.Estimate(*row[["risk", "low", "high", "people"]]))
run.result("test_auc", test_auc, "AUC of the chosen atlas on the test set, as published")
run.result("cv_auc", cv_auc, "AUC of the atlas by nested cross-validation")
gain = metrics.auc_difference(y, nested, baselines["Mean thinning of all regions"], folds=folds)
run.result("auc_gain_over_mean_thickness", gain, "That AUC minus the AUC of mean thickness alone")
run.figure(
    charts.intervals(scores, by="protocol"),
    f"AUC for recognising {reached} at the last scan, with 95% intervals.",
    alt="Six AUCs with intervals; the test set's interval is the widest.",
    share=True,
)
run.say(
    f"The rule chose {best_clusters} clusters and paths of length {best_length}. The test AUC is "
    f"{test_auc}; the paper reports 0.72 in ADNI. Nested cross-validation gives {cv_auc}. Against "
    f"mean thickness alone, the map and atlas change the AUC by {gain:+.2f}.\n\n"
    "**This recognises impairment; it does not forecast it.** Every path ends at the visit whose "
    "diagnosis it is scored on.",
    share=True,
)

# %% [markdown]
# That last point is easy to miss. A converter's final scan shows a brain that already has
# dementia. A forecast must stop the path while the person still has MCI and wait; the chapter
# *Does it predict?* does so.

# %% [markdown]
# ## On your own cohort
#
# ```bash
# morpho run nomis_reference_embedding -p reference ixi-freesurfer -p cohort my_study/ --out results
# ```
#
# Choose a real reference made by the same software as your cohort: `ixi-freesurfer` for FreeSurfer
# and `open-lifespan` for ANTs. If you have no MCI stage, set `start_stage` and `end_stage`. With
# one scan each, the notebook compares patients with controls of similar age. The run also saves the
# frozen map, on which `person_report` places new people.

# %%
from dataclasses import replace

from morpho_utils.saved_map import SavedMap

frozen = cache.cached(SavedMap.freeze)(
    "nomis_reference_embedding",
    [norm_group, study],
    features=regions,
    sites=sites,
    prepare=[norms],
    embedding=the_map,
    template=landscape[["x", "y", "age"]],
    start_stage=start,
    meaning=atlas_validation.meaning(chosen, start, reached),
)
atlas.set_params(shrinkage=5)  # a person on an unseen path must not be told "zero"
run.save_map(replace(frozen, clusters=clusters, atlas=atlas))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** Suppose that we had put age into the normative model. Would the mean z-score's
# correlation with age be strong, or near zero? Decide, then compute it as `r_adjusted`. Use
# `NormativeScores(regions, covariates=("age", "sex"))` on `levelled`.

# %% tags=["solution"]
adjusted = NormativeScores(regions, covariates=("age", "sex")).fit_transform(levelled)
r_adjusted = levelled["age"].corr(pd.Series(adjusted.mean(axis=1), index=levelled.index))

# %% tags=["check"]
check(r_adjusted, 0, tolerance=0.02, hint="Residuals are uncorrelated with what was regressed out.")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Cut `shown` into eight clusters instead. What share of the
# possible paths of length three did anybody take? Call it `share_used`.

# %% tags=["solution"]
eight = SameSizeKMeans(n_clusters=8).fit_predict(shown[["x", "y"]].to_numpy())
fine = PathAtlas(n_clusters=8).fit(to_paths(last_scans(shown["subject"]), eight), outcomes)
share_used = (fine.table().query("length == 3")["people"] > 0).mean()

# %% tags=["check"]
taken = to_paths(
    last_scans(shown["subject"]), SameSizeKMeans(n_clusters=8).fit(shown[["x", "y"]]).labels_
)
n_taken = len(np.unique(taken[taken[:, 0] >= 0], axis=0))
check(share_used, n_taken / 8**3, tolerance=0.03, hint="There are 8 × 8 × 8 possible paths.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** Take a step towards a forecast: compute `first_auc`, the AUC of `x` at
# each person's *first* scan in `shown`, against their outcome. Is it higher or lower than at the
# last scan, and why?

# %% tags=["solution"]
first = shown.groupby("subject").first()
first_auc = metrics.auc(first["converter"], first["x"]).value

# %% tags=["check"]
entry = shown.drop_duplicates("subject")
expected = metrics.auc(entry["converter"], entry["x"]).value
check(first_auc, expected, tolerance=0.005, hint="Use one row per person: their first.")

# %% [markdown]
# ## Take-aways
#
# - The main axis of a map of healthy cortex is overall thinning, which comes with age.
# - Estimate scanner offsets with age in the model, or you remove ageing with them.
# - Freeze a map and place scans one by one, so that a person's place depends on nobody else.
# - Put a plain baseline and an interval beside every score, and ask *when* the label was known.
#
# ## References
#
# - Lamontagne-Caron R, Desrosiers P, Potvin O, Doyon N, Duchesne S (2023). Predicting cognitive
#   decline in a low-dimensional representation of brain morphology. *Scientific Reports* 13.
#   [doi:10.1038/s41598-023-43063-4](https://doi.org/10.1038/s41598-023-43063-4)
# - Potvin O, Dieumegarde L, Duchesne S (2021). NOMIS.
#   [doi:10.1101/2021.01.25.428063](https://doi.org/10.1101/2021.01.25.428063)
# - McInnes L, Healy J, Melville J (2018). UMAP.
#   [doi:10.48550/arXiv.1802.03426](https://doi.org/10.48550/arXiv.1802.03426)

# %% tags=["plot"]
from morpho_utils.methods.neighbors import search_note

run.finish(
    f"Following Lamontagne-Caron et al. (2023, doi:10.1038/s41598-023-43063-4), {len(regions)} "
    f"regional thicknesses were made normative z-scores, and {run.count(len(healthy))} healthy "
    "people were embedded with UMAP (doi:10.48550/arXiv.1802.03426). "
    f"{run.count(len(scans))} scans of {run.count(len(converter))} people were placed at the "
    "weighted mean of their neighbours. Same-size k-means and a path atlas were chosen by "
    f"cross-validation, to recognise {reached} at the last scan. Intervals come from 1,000 "
    f"resamples of people.{search_note(z_healthy)}"
)
