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
# A processed MRI scan is a list of some sixty numbers: the thickness of the cortex in each region.
# Can we draw them as one point on a flat map of healthy brains, and does a person's path across
# that map say whether they have dementia? This is the first experiment of Lamontagne-Caron and
# colleagues (2023), as published and then with a sounder score.
#
# The *reference* is a group of healthy adults, who make the map. The *cohort* is placed on it. The
# paper's own, NOMIS and ADNI, cannot be redistributed, so by default both are simulated. For your
# own cohort, choose a real reference from the same software: `ixi-freesurfer` for FreeSurfer, or
# `open-lifespan` for ANTs.
#
# ```bash
# morpho run nomis_reference_embedding -p reference ixi-freesurfer -p cohort my_study/ --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # The people to place on the map: a cohort's name, or a path.
reference = "simulated-reference"  # The healthy people who make the map: a name, or a path.
start_stage = "auto"  # The diagnosis at which people enter: auto, or a stage.
end_stage = "auto"  # This diagnosis or worse counts as conversion: auto, or a stage.
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
n_neighbors = 20  # How many neighbours define a scan's surroundings (2 to 200).
optimizer = "fast"  # UMAP's current layout, or the slower one that the paper used (fast | paper).
sweep_step = "auto"  # The step of the sweep of n_neighbors; auto tries seven (auto | 1 to 49).
n_clusters = 4  # Clusters in the figures and the saved map; validation tries 3 to 6 (2 to 12).
n_repeats = 10  # Repeats of ten-fold cross-validation (1 to 100).
baseline = "auto"  # The columns to beat, separated by commas; auto is age, sex and any covariates.
random_state = 0  # The seed for maps and splits (0 to 1000000).

# %%
import numpy as np

from morpho_utils import charts, sections
from morpho_utils.data import load_cohort, shared_regions
from morpho_utils.evaluation import Estimate, auc, auc_difference, correlation, estimates_table
from morpho_utils.methods import PathAtlas, SameSizeKMeans, UMAPMap, VisitMap
from morpho_utils.publish import Run
from morpho_utils.studies import all_features, paths, reference_map, wording

run = Run("nomis_reference_embedding", globals())
norm_group, study = load_cohort(reference), load_cohort(cohort)
run.uses(norm_group, study)
baseline_names = all_features.baseline_columns(study, baseline)
in_reference = run.label(norm_group)

# %% [markdown] report="Who was analysed"
# ## Choose the people
#
# A path needs comparable steps, so the paper keeps one scan a year, within five months of each
# anniversary of the first. It also drops a first scan taken at another field strength than the
# later ones. A *converter* starts at the starting stage and has the end stage at their last
# diagnosis, with or without a scan; everyone else is *stable*.
#
# Before any outcome is looked at, people are dealt into three sets: 10% for one final test, 50% for
# cross-validation, and a 40% *space set*, from which only scanner offsets are learnt here.

# %%
regions = shared_regions(study, norm_group)
people = paths.choose_people(
    study,
    regions,
    start_stage=start_stage,
    end_stage=end_stage,
    min_age=min_age,
    random_state=random_state,
)
run.words, run.design = people.words, [people.chosen.design]
run.table(people.flow, "participant_flow", "People and visits left after each rule.", share=True)
run.say(f"{people.story} The map uses {len(regions)} regions.", share=True)
run.did("This follows Lamontagne-Caron et al. (2023, doi:10.1038/s41598-023-43063-4).")

# %% [markdown]
# Keeping one scan a year is called *binning*. The paper checks it by the time between scans, which
# should then be close to a year. Unlike the paper's steps, ours may span a missed year.

# %%
sections.paths.binning(run, people)

# %% [markdown] report="Normative scores"
# ## Remove the scanner, keep the age, and draw the map
#
# Thickness depends on things that are not disease: the scanner, sex, head size and image quality.
# A *normative model* predicts each region from those in healthy people, and gives a scan a
# *z-score*: how many standard deviations it lies from its prediction. Age is left in, since it is
# what the map should show. Sites may recruit at different ages, so their offsets are estimated with
# age held fixed. The cohort's own scanners get theirs from unimpaired people who are never scored.
#
# UMAP then links each scan to its most similar scans, and arranges points so that linked scans sit
# close. The picture is turned so that its longest direction is horizontal, and flipped so that age
# rises to the right. That flip is the map's only use of age. Up and down are arbitrary too, so the
# map is mirrored if need be, to put thick visual cortex at the top as the paper has it.

# %%
umap = UMAPMap(n_neighbors=n_neighbors, optimizer=optimizer, random_state=random_state)
steps = VisitMap(paths.norms_for(norm_group, regions), umap)
fitted, healthy = reference_map.fit(norm_group, steps)
adapted = fitted.adapt(norm_group, study, people.controls)
run.did(
    "The map was made from {n} healthy people of the reference, {name}.",
    n=len(healthy),
    name=norm_group.name,
)
run.did("{steps}", steps=wording.mapping(adapted))
run.table(
    reference_map.age_kept(fitted, healthy),
    "age_kept",
    "Correlation of mean thickness with age in the reference, with its 95% interval. Centring "
    "each site can weaken it, where sites differ in age. So can adjusting for image quality.",
    share=True,
    data=in_reference,
)

# %% [markdown] report="The map and age"
# ## Does the first axis follow age?
#
# An axis of UMAP is no formula, so we read it by correlating it with age and with each region. The
# paper found its first axis strongest in superior frontal and supramarginal cortex, and its second
# in the visual cortex.

# %%
r_age = correlation(healthy["age"], healthy["x"])
run.result("r_age_axis0", r_age, "Correlation of axis 0 with age, in the reference")
run.say(
    "Axis 0 correlates with age at r = {r}. The paper reports 0.65 in NOMIS.", r=r_age, share=True
)

# %% tags=["plot"]
run.figure(
    charts.scatter(healthy, "age"),
    "The reference map. Each point is a healthy person; the axes have no units.",
    alt="A cloud of points, one for each healthy person, coloured by age.",
    share=charts.density(healthy, "age"),
    data=in_reference,
)

# %%
sections.paths.axes(run, paths.read_axes(fitted, healthy), in_reference)

# %% [markdown] report="Does the choice of map matter?"
# ## Does the choice of map matter?
#
# The paper chose `n_neighbors` by trying every value from 2 to 100, as `sweep_step = 1` does.
# Seven values across that range tell the same story. We also ask whether UMAP is needed, by setting
# it beside principal component analysis (PCA), which simply takes the directions of most variance.

# %%
stops, sweep = paths.sweep(fitted, healthy["age"], step=sweep_step)
plateau = sweep.query("axis == 'Axis 0' and n_neighbors >= 5")["r"]
run.result("r_age_range_over_sweep", Estimate.point(np.ptp(plateau), len(healthy)))

comparison, pca, variance = reference_map.compare_maps(fitted, healthy)
run.record(variance)
run.table(
    comparison,
    "map_comparison",
    "Trustworthiness asks whether neighbours on the map are neighbours in the data: 0.5 is chance "
    "and 1 is perfect.",
    share=True,
    data=in_reference,
)
run.say(
    "The paper keeps two axes because the first holds 96% of the variance. That is a share of the "
    "*map's* variance. Of the variance in the data, the best straight axis holds {part:.0%}.",
    part=pca.embedding_[:, 0].var() / fitted.rows_.var(axis=0).sum(),
    share=True,
)

# %% tags=["plot"]
ages, both = healthy[["age"]], {"UMAP": fitted.map_.embedding_, "PCA": pca.embedding_}
run.figure(
    charts.slider(charts.stacked(stops, ages, "n_neighbors"), "n_neighbors", "age", start=20),
    "Drag the slider to change the number of neighbours. At most 2,500 people are drawn.",
    alt="The reference map coloured by age, for each number of neighbours.",
    data=in_reference,
)
sections.paths.sweep(run, sweep, n_neighbors, in_reference)
run.figure(
    charts.panels(charts.stacked(both, ages, "method"), "method", "age"),
    "The same people under UMAP and under PCA.",
    alt="Two maps side by side, both coloured by age.",
    data=in_reference,
)

# %% [markdown] report="The cohort on the map"
# ## Place the cohort, and count its paths
#
# The library's `UMAP.transform` optimises a whole batch at once, so a scan's place would depend on
# which others came with it. Here a scan goes to the weighted mean of its nearest reference scans.
#
# The paper then cuts the map into clusters that hold equally many scans. A person's *path* is the
# list of clusters that their last one, two or three scans fell in. The *atlas* gives each path the
# share of converters among those who took it. The test set stays sealed.

# %%
scans = reference_map.place(adapted, healthy, people)
counted = paths.count_paths(
    scans[scans["role"] != "test"],
    SameSizeKMeans(n_clusters=n_clusters, random_state=random_state),
    PathAtlas(n_clusters=n_clusters, length=max(people.lengths)),
)
run.table(scans, "positions")

# %% tags=["plot"]
run.figure(
    charts.over(healthy, counted.scans, "outcome"),
    "The cohort's scans over the pale reference map, as in the paper's Fig. 5b. Colour says "
    "whether the person has {outcome}.",
    alt="The cohort's scans, coloured by outcome, over a grey cloud of healthy people.",
    share=charts.density(counted.scans, "outcome"),
)
run.figure(
    charts.scatter(counted.scans, "cluster"),
    f"The cohort's scans in {n_clusters} clusters of equal size, numbered from left to right.",
    alt="The map divided into coloured areas, one for each cluster.",
    share=charts.density(counted.scans),
)
run.figure(
    charts.histogram(counted.scans, "x", by="outcome"),
    "Where each group's scans lie along axis 0.",
    alt="Two overlapping histograms of position, one for each outcome.",
    share=True,
)

# %% [markdown] report="Paths"
# ## One path is noisy; many can show a drift
#
# The error of one scan can equal several years of normal thinning, so single paths wander and may
# run backwards. Each arrow is the mean move, from first scan to last, of those who started in one
# cluster.

# %%
sections.paths.movement(run, people, counted)

# %% [markdown] report="The probability atlas"
# ## The atlas
#
# Longer paths spread the same people over many more cells, so their intervals widen. The paper
# gives a path that nobody took a risk of zero, wherever it ends.
#
# A *monotone* path never steps to the left. The paper reads those as ageing and disease, and the
# rest as noise. If the drift is real, more people only move right than only move left.

# %%
sections.paths.atlas(run, people, counted)

# %% [markdown] report="Cross-validation"
# ## As published: choose on the validation set, and test once
#
# How many clusters, and how long a path? In each of ten folds, repeated, both clusters and atlas
# are learnt from nine tenths of the validation set and scored on the rest. The score is the *AUC*:
# the chance that a converter gets a higher risk than a stable person. The rule is fixed beforehand:
# the highest mean AUC, then fewer clusters, then the shorter path. Like the paper, we choose among
# 3 to 6 clusters.
#
# The protocol is the paper's, and the map departs from it twice: it uses UMAP's current optimiser
# unless `optimizer` is `paper`, and it places each scan on its own. `adni_space_embedding` measures
# what those two choices change.

# %%
trial = paths.choose_and_test(scans, people.lengths, n_repeats=n_repeats, random_state=random_state)
run.result("test_auc", trial.test_auc, "AUC of the chosen atlas on the test set, as published")
run.say(trial.choice, share=True)
run.say(
    "As published, but with our placement, the test AUC is {auc}. The paper reports 0.72 in ADNI."
    + people.caveat,
    auc=trial.test_auc,
    share=True,
)
sections.paths.validation(run, trial)

# %% [markdown] report="The test set, and a sounder estimate"
# ## Sound: score more people, beside something simpler
#
# Nothing in that protocol leaks. Its weakness is size: a tenth of a cohort is few people. *Nested*
# cross-validation repeats the whole choice inside each fold, so it can score the validation and
# test sets together. Each baseline is one number from the last scan, with nothing fitted to the
# outcome.

# %%
nested = paths.cross_validate_nested(scans, people.lengths, random_state=random_state)
z = adapted.z_scores(people.scans.loc[nested.last.index])
thinning = -z.mean(axis=1)
baselines = {
    "Age": nested.last["age"],
    "Mean thinning of all regions": thinning,
    "Position on UMAP's axis 0, no atlas": nested.last["x"],
    "Position on PCA's first axis": pca.transform(z)[:, 0],
}
cv_auc = auc(nested.y, nested.risk, folds=nested.folds)
gain = auc_difference(nested.y, nested.risk, thinning, folds=nested.folds)

# %%
scores = {"Atlas, on the 10% test set": trial.test_auc, "Atlas, by nested cross-validation": cv_auc}
scores |= {name: auc(nested.y, score) for name, score in baselines.items()}
scores = estimates_table(scores).assign(protocol=["As published", "Sound", *["Baseline"] * 4])
run.table(scores, "scores", share=True)
run.result("cv_auc", cv_auc, "AUC of the atlas by nested cross-validation")
run.result("auc_gain_over_mean_thickness", gain, "That AUC minus the AUC of mean thickness alone")
run.say(
    "Nested cross-validation gives {auc}. The atlas {verdict} mean thickness alone: the "
    "difference is {gain:+.2f}.",
    auc=cv_auc,
    gain=gain,
    verdict=gain.verdict,
    share=True,
)
run.say(
    "**This is no forecast.** It has no horizon, and a last scan may be from the very visit whose "
    "diagnosis it is scored on. `does_it_predict` stops each path before that."
    if people.chosen.followed
    else "**This is no forecast.** Each person is scored on the diagnosis that they already had.",
    share=True,
)
run.did("Nested five-fold cross-validation scored all but the space set. " + wording.INTERVALS)

# %% tags=["plot"]
run.figure(
    charts.intervals(scores, by="protocol"),
    "AUC for telling who has {outcome}, with 95% intervals.",
    alt="Six AUCs with intervals: the test set, nested cross-validation and four baselines.",
    share=True,
)

# %% [markdown] report="Is there signal that the map misses?"
# ## Set the map beside all the features, and a baseline
#
# A map keeps what varies most, which need not be what matters. A low AUC may therefore mean no
# signal, or signal that the map lost. A penalised regression on the features as measured tells
# which, in the same folds. The `baseline` is what you would know without them.

# %%
plain = all_features.compare(
    people.scans.loc[nested.last.index],
    nested.y,
    people.features,
    baseline_names,
    folds=nested.folds,
    on_map=nested.risk,
    random_state=random_state,
)
sections.all_features(run, plain, "telling who has {outcome}")

# %% [markdown]
# ## Save the map
#
# `person_report` places new people on the frozen map.

# %%
backdrop = healthy[["x", "y", "age"]]
run.save_map(paths.freeze(run.notebook, [norm_group, study], people, adapted, backdrop, counted))
run.finish()

# %% [markdown]
# ## References
#
# - Lamontagne-Caron R, Desrosiers P, Potvin O, Doyon N, Duchesne S (2023). Predicting cognitive
#   decline in a low-dimensional representation of brain morphology. *Scientific Reports* 13.
#   [doi:10.1038/s41598-023-43063-4](https://doi.org/10.1038/s41598-023-43063-4)
# - Potvin O, Dieumegarde L, Duchesne S (2021). NOMIS.
#   [doi:10.1101/2021.01.25.428063](https://doi.org/10.1101/2021.01.25.428063)
# - McInnes L, Healy J, Melville J (2018). UMAP.
#   [doi:10.48550/arXiv.1802.03426](https://doi.org/10.48550/arXiv.1802.03426)
