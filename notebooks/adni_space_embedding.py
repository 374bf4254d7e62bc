# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A map made from the patients themselves
#
# A map of healthy people has never seen disease, so perhaps one drawn from the patients would
# separate them better. That was the second experiment of Lamontagne-Caron and colleagues (2023),
# and its test AUC rose from 0.72 to 0.80. Is the second map really better?
#
# With no outside reference to match, any numeric measurements will do. By default the map reads
# regional thickness where the cohort has it, and otherwise whatever was measured. If the tests that
# you map also decided the diagnosis, a high AUC is circular, though the movement is still worth
# seeing. With real thickness, add `-p reference ixi-freesurfer` for a real rival.
#
# ```bash
# morpho run adni_space_embedding -p cohort visits.csv -p features MMSE,ADAS13,FAQ --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # The people to map: a cohort's name, or a path.
reference = "simulated-reference"  # Healthy people for the rival map, or "none" for PCA.
features = "auto"  # The map's input: "auto", "all", or column names separated by commas.
start_stage = "auto"  # The diagnosis at which people enter: auto, or a stage.
end_stage = "auto"  # This diagnosis or worse counts as conversion: auto, or a stage.
min_age = "auto"  # Visits at a younger age are left out (auto | 0 to 120).
n_neighbors = 16  # How many neighbours define a visit's surroundings (2 to 200).
optimizer = "fast"  # UMAP's current layout, or the slower one that the paper used (fast | paper).
sweep_step = "auto"  # The step of the sweep of n_neighbors; auto tries seven (auto | 1 to 49).
n_clusters = 4  # Clusters in the figures and the saved map; validation tries 3 to 6 (2 to 12).
n_repeats = 10  # Repeats of ten-fold cross-validation (1 to 100).
n_seeds = 8  # How often the whole experiment is repeated with a new split and seed (2 to 100).
baseline = "auto"  # The columns to beat, separated by commas; auto is age, sex and any covariates.
random_state = 0  # The seed for maps and splits (0 to 1000000).

# %%
from morpho_utils import charts, sections
from morpho_utils.data import load_cohort, map_features
from morpho_utils.evaluation import auc, auc_difference, correlation, estimates_table
from morpho_utils.methods import PathAtlas, SameSizeKMeans, UMAPMap, VisitMap
from morpho_utils.publish import Run
from morpho_utils.studies import all_features, departures, own_map, paths, wording

run = Run("adni_space_embedding", globals())
study = load_cohort(cohort)
run.uses(study)
baseline_names = all_features.baseline_columns(study, baseline)

# %% [markdown] report="Who was analysed"
# ## Choose the people
#
# The people, and their split into test, validation and space sets, are as in
# `nomis_reference_embedding`. Here the 40% *space set* makes the map, and is never scored.

# %%
inputs = map_features(study, features)
people = paths.choose_people(
    study,
    inputs,
    start_stage=start_stage,
    end_stage=end_stage,
    min_age=min_age,
    random_state=random_state,
)
run.words, run.design = people.words, [people.chosen.design]
run.table(people.flow, "participant_flow", "People and visits left after each rule.", share=True)
run.say(
    people.story + " The map reads {inputs}, and is fitted on {space} of these people.",
    inputs=", ".join(inputs) if len(inputs) <= 8 else f"{len(inputs)} features",
    space=(people.role == "space").sum(),
    share=True,
)
run.did(
    "This follows the second experiment of Lamontagne-Caron et al. (2023, "
    "doi:10.1038/s41598-023-43063-4). The map was made from the visits of 40% of {n} people."
)

# %% [markdown]
# One visit a year is kept, which the paper calls *binning*, so that the steps of different paths
# can be compared. We check whether they can. Unlike the paper's steps, ours may span a missed year.

# %%
sections.paths.binning(run, people)

# %% [markdown] report="The map"
# ## Fit on the space set, and place the rest
#
# Everything is learnt from people who will not be scored: scanner offsets from the unimpaired, then
# z-scores and the map from the space set. Expect a weaker correlation with age than in a reference
# of all ages, since a narrow range of ages weakens any correlation with age. The map
# is mirrored if need be, to put thick entorhinal cortex at the top as the paper has it.

# %%
umap = UMAPMap(n_neighbors=n_neighbors, optimizer=optimizer, random_state=random_state)
steps = VisitMap(paths.norms_for(study, inputs), umap)
fitted, scans = own_map.fit(people, steps)
space = charts.points(fitted.map_.embedding_, scans[scans["role"] == "space"])
run.did("{steps}", steps=wording.mapping(fitted))
run.table(scans, "positions")

# %%
r_age = correlation(space["age"], space["x"], groups=space["subject"])
run.result("r_age_axis0", r_age, "Correlation of axis 0 with age, in the space set")
run.result("r_age_axis1", correlation(space["age"], space["y"], groups=space["subject"]))
run.say(
    "Axis 0 correlates with age at r = {r}. The paper reports 0.4 in ADNI.", r=r_age, share=True
)

# %% tags=["plot"]
run.figure(
    charts.scatter(space, "diagnosis"),
    "The space set's visits on their own map, coloured by the diagnosis at each.",
    alt="A cloud of points, one for each visit, coloured by diagnosis.",
    share=charts.density(space, "diagnosis"),
)

# %%
sections.paths.axes(run, paths.read_axes(fitted, space))

# %% [markdown] report="Do repeat visits clump?"
# ## Is a visit's nearest neighbour the same person?
#
# Where people differ from each other more than one person changes, UMAP spends its first
# neighbours on a person's own visits, and the map partly shows who is who. The paths of fitted
# people then look calm and short. The remedy is to fit on one visit each, so we try that too.

# %%
_, single = own_map.fit(people, steps, one_scan_each=True)
views = {
    "Fitted on every visit": space,
    "Fitted on one visit each": single[single["role"] == "space"],
}
same = own_map.own_neighbour_share(fitted, space)
run.result("own_neighbour_share", same, "Share of visits nearest to one of the same person's")
stops, sweep = paths.sweep(fitted, space["age"], step=sweep_step)

# %% tags=["plot"]
layouts = charts.stacked(stops, space[["diagnosis"]], "n_neighbors")
run.figure(
    charts.slider(layouts, "n_neighbors", "diagnosis", start=5),
    "The space set's map for different numbers of neighbours.",
    alt="The map coloured by diagnosis, for each number of neighbours.",
)
three = {f"{k} neighbours": stops[k] for k in (3, 20, 100) if k in stops}
run.figure(
    charts.panels(charts.stacked(three, space[["age"]], "map"), "map", "age", columns=3),
    "The space set's map with few and with many neighbours, by age, as in the paper's Fig. 3d-f.",
    alt="Maps side by side, one for each number of neighbours, coloured by age.",
)
sections.paths.sweep(run, sweep, n_neighbors)
if people.chosen.longitudinal:
    run.figure(
        charts.highlighted(own_map.most_followed(views), "fit", "person"),
        "The visits of the six people who came most often, under each way of fitting. A visit's "
        "nearest neighbour is the same person's in {same:.0%} of cases.",
        alt="Two maps, on each of which six people's visits are picked out in colour.",
        same=same,
    )

# %% [markdown] report="Paths and the atlas"
# ## Clusters, paths and the atlas
#
# The validation set's visits are cut into clusters of equal size. A *path* lists the clusters of
# someone's last visits, and the *atlas* gives each path its share of converters. A *monotone* path
# never steps to the left. The paper reads those as ageing and disease, and the rest as noise.

# %%
counted = paths.count_paths(
    scans[scans["role"] == "validation"],
    SameSizeKMeans(n_clusters=n_clusters, random_state=random_state),
    PathAtlas(n_clusters=n_clusters, length=max(people.lengths)),
)
sections.paths.movement(run, people, counted)
sections.paths.atlas(run, people, counted)

# %% [markdown] report="Do converters move differently?"
# ## Do converters move differently?
#
# The paper reads its arrows as attraction: people on the left are drawn to the right, and stable
# people on the right are drawn back. There is a duller explanation. Someone whose first visit falls
# at an edge is there partly by error, and will probably be nearer the middle next time. To see the
# size of this *regression to the mean*, we hold everyone still, add noise, and measure again.

# %%
with run.optional("The check of regression to the mean"):
    drift = own_map.regression_to_the_mean(counted)
    run.table(drift, "regression_to_the_mean", share=True)
    titles = {
        "x_title": "Starting cluster, from left to right",
        "y_title": "Mean move along axis 0",
    }
    run.figure(
        charts.lines(drift, "cluster", "dx", by="data", points=True, y_mark=0, **titles),
        "Mean movement by starting cluster. Noise alone can tilt the line, but cannot lift it.",
        alt="Two lines of mean movement by cluster: as observed, and from noise alone.",
        share=True,
    )

# %% [markdown]
# A *mixed model* avoids that trap. It gives each person their own straight line, and compares
# slopes without sorting anyone by a noisy start.

# %%
with run.optional("The mixed model"):
    terms, extra = own_map.compare_slopes(people, counted)
    run.result("converter_extra_speed", extra, "Converters' extra yearly move along axis 0")
    run.table(
        terms,
        "mixed_model",
        "Position on axis 0 against years, with a random start and slope for each person.",
        share=True,
        decimals=3,
    )
    run.say(
        "Converters' movement to the right {verdict} stable people's. The difference, in map units "
        "a year, is {extra:+.3f}.",
        verdict=extra.side("is faster than", "is slower than", "cannot be told apart from"),
        extra=extra,
        share=True,
    )
    run.did("{model}", model=wording.slopes(study.covariates))

# %% [markdown] report="Cross-validation and the test set"
# ## As published: choose, then test once
#
# Repeated ten-fold cross-validation on the validation set chooses the number of clusters and the
# length of path, by the highest mean AUC. That one setting is scored on the test set. Like the
# paper, we choose among 3 to 6 clusters. The map is not quite the paper's: the last section lists
# the departures, and measures what they change.

# %%
trial = paths.choose_and_test(scans, people.lengths, n_repeats=n_repeats, random_state=random_state)
run.result("test_auc", trial.test_auc, "AUC of the chosen atlas on the test set, as published")
run.say(
    trial.choice + " **This is no forecast**: a person may be scored on the diagnosis made at the "
    "very visit that was mapped.",
    share=True,
)
run.say(
    "As published, but with our placement and norms, the test AUC is {auc}. The paper reports 0.80 "
    "in ADNI." + people.caveat,
    auc=trial.test_auc,
    share=True,
)
sections.paths.validation(run, trial)

# %% [markdown] report="Is this map better?"
# ## Sound: two maps, on the same people
#
# The rival is the map of healthy people. A cohort without regional thickness cannot go on that
# map, and then the rival is PCA on the same space set. A hard case is hard for both maps, so people
# are resampled once and the *difference* is taken within each resample. Nested cross-validation
# scores everyone outside the space set.

# %%
norm_group = own_map.choose_reference(people, reference)
rival = "PCA" if norm_group is None else "Healthy reference map"
if norm_group is not None:
    run.uses(norm_group)
    run.design = [people.chosen.design, "reference"]
maps = {
    "Own map": scans,
    "Own map, one visit each": single,
    rival: own_map.rival(people, norm_group, umap),
}
nested = {
    name: paths.cross_validate_nested(placed, people.lengths, random_state=random_state)
    for name, placed in maps.items()
}
own = nested["Own map"]
aucs = {name: auc(own.y, one.risk, folds=own.folds) for name, one in nested.items()}
difference = auc_difference(own.y, own.risk, nested[rival].risk, folds=own.folds)

# %%
run.result("cv_auc", aucs["Own map"], "AUC of the atlas by nested cross-validation")
run.result("cv_auc_rival", aucs[rival], f"The same for the rival: {rival}")
run.result("auc_difference", difference, "The own map's AUC minus the rival's, paired")
scores = {
    "Own map, on the 10% test set": trial.test_auc,
    **aucs,
    "Age": auc(own.y, own.last["age"]),
}
scores = estimates_table(scores).assign(protocol=["As published", *["Sound"] * 3, "Baseline"])
run.table(scores, "scores", share=True)
run.say(
    "The own map {verdict} its rival: the difference in AUC is {difference:+.2f}.",
    verdict=difference.verdict,
    difference=difference,
    share=True,
)
run.did(
    "By nested cross-validation it was compared with {rival}. " + wording.INTERVALS,
    rival="PCA" if norm_group is None else f"a map of the healthy reference, {norm_group.name}",
)

# %% [markdown]
# That interval covers the luck of who was in the cohort. The paper's comparison also rests on the
# luck of one split and one seed, so we rerun its protocol with others. A healthy reference's map
# owes nothing to the split, and stays as it is.

# %%
reruns = own_map.rerun(people, norm_group, umap, range(random_state, random_state + n_seeds))
reruns = reruns.replace({"map": {"Rival": rival}})
run.table(reruns, "reruns", share=True)

# %% tags=["plot"]
run.figure(
    charts.intervals(scores, by="protocol"),
    "AUC for telling who has {outcome}, with 95% intervals.",
    alt="Five AUCs with intervals: the test set, three maps cross-validated, and age.",
    share=True,
)
run.figure(
    charts.lines(reruns, "seed", "auc", by="map", points=True, y_title="AUC on the test set"),
    "The published protocol under different splits and seeds, with two repeats of the validation. "
    "The paper's gap between its two maps, from one run, is 0.08.",
    alt="Two lines of test AUC against the seed, one for each map.",
    share=True,
)
if people.chosen.longitudinal:
    both = {name: maps[name] for name in (rival, "Own map")}
    run.figure(
        charts.example_paths(own_map.eight_people(both, random_state=random_state)),
        "The same people's paths on both maps, as in the paper's Fig. 7a-b: up to four converters "
        "and four stable people, drawn at random. Each runs from its letter to its arrowhead.",
        alt="Two maps side by side, with the same people's paths drawn across each.",
    )

# %% [markdown] report="Departures from the paper"
# ## Do our departures from the paper matter?
#
# This page's map differs from the paper's in three ways.
#
# | | The paper | Here | Why |
# |---|---|---|---|
# | Optimiser | umap-learn 0.5's | the current one, unless `optimizer` is `paper` | It is faster |
# | Placement | `UMAP.transform` | each visit on its own | No place depends on the batch |
# | Norms | those of NOMIS | learnt from the space set | Any measurements can then be mapped |
#
# We undo the first two, and then the third where there is a healthy reference. The test set is too
# small to show a difference, so every version is scored by nested cross-validation.

# %%
versions = {"As on this page": own} | {
    name: paths.cross_validate_nested(placed, people.lengths, random_state=random_state)
    for name, placed in departures.undo(people, fitted, norm_group).items()
}
run.table(
    departures.compare(versions),
    "departures",
    "The atlas's AUC as the departures are undone, and its paired change with a 95% interval. "
    "Each version is one fit of UMAP, so part of any change is the luck of that fit.",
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
    people.scans.loc[own.last.index],
    own.y,
    inputs,
    baseline_names,
    folds=own.folds,
    on_map=own.risk,
    random_state=random_state,
)
sections.all_features(run, plain, "telling who has {outcome}")

# %% [markdown]
# ## Save the map
#
# `person_report` places new people on the frozen map.

# %%
backdrop = space[["x", "y", "diagnosis"]]
run.save_map(paths.freeze(run.notebook, [study], people, fitted, backdrop, counted))
run.finish()

# %% [markdown]
# ## References
#
# - Lamontagne-Caron R, Desrosiers P, Potvin O, Doyon N, Duchesne S (2023). Predicting cognitive
#   decline in a low-dimensional representation of brain morphology. *Scientific Reports* 13.
#   [doi:10.1038/s41598-023-43063-4](https://doi.org/10.1038/s41598-023-43063-4)
