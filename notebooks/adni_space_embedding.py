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
# The last lesson drew a map of healthy ageing and placed patients on it. A map of healthy people
# has never seen disease, so perhaps one drawn from the patients would separate them better. That
# was the second experiment of Lamontagne-Caron and colleagues (2023), and its test AUC rose from
# 0.72 to 0.80. Is the second map really better?
#
# By the end you can fit a map on repeated measurements without being fooled by them, compare two
# methods fairly, and tell real movement from regression to the mean.
#
# **You need** the lesson *A map of healthy ageing*: its clusters, atlas and cross-validation return
# here unchanged. **It takes** about 40 minutes.

# %% [markdown]
# ## The cohort is its own reference
#
# With no outside reference to match, any numeric measurements will do. By default we take regional
# thickness where a cohort has it, and otherwise whatever it measured. The fixed text describes the
# default, simulated cohort; every number is computed.

# %% tags=["parameters"]
cohort = "simulated"  # The people to map: a cohort's name, or a path.
reference = "simulated-reference"  # Healthy people for the rival map, or "none" for PCA.
features = "auto"  # The map's input: "auto", "all", or column names separated by commas.
start_stage = "auto"  # The diagnosis at which people enter (auto | CN | MCI).
end_stage = "auto"  # This diagnosis or worse counts as conversion (auto | MCI | Dementia).
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
n_neighbors = 16  # How many neighbours define a scan's surroundings (2 to 200).
optimizer = "fast"  # UMAP's current layout, or the slower one that the paper used (fast | paper).
sweep_step = 1  # The sweep of n_neighbors goes from 2 to 100 in steps of this (1 to 49).
n_clusters = 4  # Clusters in the figures and the saved map; validation tries 3 to 8 (2 to 12).
n_repeats = 10  # Repeats of ten-fold cross-validation (1 to 100).
n_seeds = 8  # How often the whole experiment is repeated with a new split and seed (2 to 100).
random_state = 0  # The seed for maps and splits (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import cache, charts, load_cohort
from morpho_utils.data import selection
from morpho_utils.evaluation import atlas_validation, fidelity, metrics, movement
from morpho_utils.evaluation.splits import three_way_split
from morpho_utils.methods import scales
from morpho_utils.publish.run import Run, check

run = Run("adni_space_embedding", globals())
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="Who was analysed"
# The people, and their split into test, space and validation sets, are those of the last lesson.
# This time the 40% *space set* has a job: it makes the map, and is never scored.

# %%
inputs = selection.map_features(study, features)
start, end = selection.choose_stages(study, start_stage, end_stage)
chosen = selection.trajectories(study, inputs, start, end, min_age=run.setting("min_age", study, 0))
converter, reached = chosen.converter, selection.or_worse(end)
role = three_way_split(converter, random_state=random_state)

# %% tags=["plot"]
from morpho_utils.publish.pages import plain

run.design = [chosen.design]
run.table(chosen.flow, "participant_flow", "People and visits left after each rule.", share=True)
listed = f" ({plain(', '.join(inputs))})" if len(inputs) <= 8 else ""
design = (
    f"start at {start}, and {run.count(converter.sum())} have {reached} by their last visit"
    if chosen.longitudinal
    else f"have one scan each, so there are no paths: {run.count(converter.sum())} with {reached} "
    "are compared with controls in the same age range"
)
run.say(
    f"{run.count(len(converter))} people {design}. The map reads {len(inputs)} features{listed}, "
    f"and is fitted on {run.count((role == 'space').sum())} of these people.",
    share=True,
)

# %% [markdown] report="The map"
# ## Fit on the space set, place the rest
#
# We shall repeat this experiment many times, so it goes in a function. Everything in it is learnt
# from people who will not be scored: scanner offsets from the unimpaired, then z-scores and the
# map from the space set.

# %%
from morpho_utils.methods.normative import NormativeScores, SiteOffsets
from morpho_utils.methods.umap_map import PCAMap, UMAPMap

unimpaired = selection.healthy_controls(study, inputs)


def fit_map(template, role, *, one_scan_each=False):
    """Return the fitted steps, and every scan with its role and position."""
    scans = chosen.scans.assign(role=chosen.scans["subject"].map(role))
    controls = unimpaired[~unimpaired["subject"].isin(role.index[role != "space"])]
    sites = cache.fit(SiteOffsets(inputs), controls)
    levelled = sites.transform(scans)
    space = levelled[levelled["role"] == "space"]
    space = selection.first_visits(space) if one_scan_each else space
    norms = cache.fit(NormativeScores(inputs, precomputed=study.normalised), space)
    fitted = cache.fit(template, norms.transform(space), space["age"], groups=space["subject"])
    xy = cache.cached(fitted.transform)(norms.transform(levelled), groups=scans["subject"])
    return sites, norms, fitted, charts.points(xy, scans)


template = UMAPMap(n_neighbors=n_neighbors, optimizer=optimizer, random_state=random_state)
sites, norms, the_map, scans = fit_map(template, role)
space = charts.points(the_map.embedding_, scans[scans["role"] == "space"])

# %% tags=["plot"]
r_age = metrics.correlation(space["age"], space["x"], groups=space["subject"])
run.result("r_age_axis0", r_age, "Correlation of axis 0 with age, in the space set")
run.figure(
    charts.scatter(space, "diagnosis"),
    "The space set's scans on their own map, coloured by the diagnosis at each scan.",
    alt="A lumpy cloud of points in which the later diagnosis is commoner towards the right.",
    share=charts.density(space, "diagnosis"),
)
run.say(f"Axis 0 correlates with age at r = {r_age}. The paper reports 0.4 in ADNI.", share=True)
loadings = fidelity.feature_correlations(the_map.rows_, the_map.embedding_, inputs)
for name, estimate in fidelity.region_correlations(the_map.rows_, space, inputs).items():
    run.result(name, estimate)
run.result("r_age_axis1", metrics.correlation(space["age"], space["y"], groups=space["subject"]))
run.table(loadings.reset_index(names="feature"), "regional_correlations", share=True)
for number, axis in enumerate("xy"):
    run.figure(
        charts.regions(loadings[axis], title=f"Correlation with axis {number}"),
        f"The features' correlations with axis {number}, strongest first.",
        alt=f"Each feature's correlation with axis {number}, as bars and, for cortex, on a brain.",
        share=True,
    )

# %% [markdown]
# Axis 0 is again overall thinning. It follows age less closely than before, for a dull reason:
# everyone here is old, and a narrow range of ages weakens any correlation with age.

# %% [markdown] report="Do repeat scans clump?"
# ## A person's nearest neighbour is the same person
#
# The map looks far emptier than its number of scans suggests, because they lie on top of each
# other. Run the sweep and drag the slider to the left.

# %%
from sklearn.base import clone

from morpho_utils.methods.umap_map import SLIDER, sweep_neighbors

quick = clone(template).set_params(n_epochs=100)
values = sorted({*range(2, 101, sweep_step), *SLIDER})
layouts = cache.cached(sweep_neighbors)(quick, the_map.rows_, space["age"], values)

# %% tags=["plot"]
stops = {k: layouts[k] for k in SLIDER if k in layouts}
stops = charts.stacked(stops, space[["diagnosis"]], "n_neighbors")
run.figure(
    charts.slider(stops, "n_neighbors", "diagnosis", start=5),
    "The space set's map for different numbers of neighbours.",
    alt="With few neighbours the map breaks into many small islands; with more it is one cloud.",
)
sweep = fidelity.age_correlations(layouts, space["age"])
run.table(sweep, "sweep", share=True)
run.figure(
    charts.lines(sweep, "n_neighbors", "r", by="axis", y_title="|r| with age", x_mark=n_neighbors),
    "Each axis's correlation with age across the sweep. The dashed line is this run's choice.",
    alt="Two lines, for axis 0 and axis 1, that level off as the number of neighbours grows.",
    share=True,
)

# %% [markdown]
# Each dot is now a whole person. Brains differ from each other far more than one brain changes
# in a year, so UMAP spends its first neighbours on a person's own scans. The map then partly shows
# who is who. The remedy is simple: fit on one scan per person.

# %%
_, _, single_map, single = fit_map(template, role, one_scan_each=True)

# %% tags=["plot"]
from morpho_utils.methods.neighbors import find_neighbors

who = space["subject"].to_numpy()
same = who[cache.cached(find_neighbors)(the_map.rows_, n_neighbors=2).indices[:, 1]] == who
own_neighbour = metrics.mean(same, groups=who)
run.result("own_neighbour_share", own_neighbour, "Share of scans nearest to the same person's scan")
views = {
    "Fitted on every scan": space,
    "Fitted on one scan each": single[single["role"] == "space"],
}
followed = space["subject"].value_counts(sort=False).nlargest(6).index
names = {subject: f"Person {letter}" for subject, letter in zip(followed, "ABCDEF", strict=False)}
if chosen.longitudinal:
    run.figure(
        charts.highlighted(
            pd.concat(v.assign(fit=k, person=v["subject"].map(names)) for k, v in views.items()),
            "fit",
            "person",
        ),
        "All the scans of the six people who were scanned most often, under each way of fitting. "
        "What looks like one dot may be a whole person.",
        alt="Two maps. On the first each person's scans form a knot; on the second they spread.",
    )
    spreads = {name: movement.within_person_share(view) for name, view in views.items()}
    run.say(
        f"The nearest neighbour of a scan is the same person's in {own_neighbour:.0%} of cases. "
        f"Change within people makes up {spreads['Fitted on every scan']:.1%} of the map's "
        f"variance when every scan is fitted, and {spreads['Fitted on one scan each']:.1%} with "
        "one scan each.",
        share=True,
    )

# %% [markdown]
# The knots make the paths of *fitted* people look calm and short. That is a property of the fit,
# not of their brains. People who are placed afterwards have no scans of their own to cling to, and
# they are the ones we score.

# %% [markdown] report="Paths and the atlas"
# ## The same clusters, paths and atlas
#
# From here the recipe is the last lesson's, applied to the validation set.

# %%
from morpho_utils.methods.atlas import PathAtlas, last_scans, to_paths
from morpho_utils.methods.clusters import SameSizeKMeans

lengths = [1, 2, 3] if chosen.longitudinal else [1]
shown = scans[scans["role"] == "validation"].reset_index(drop=True)
clusters = SameSizeKMeans(n_clusters=n_clusters, random_state=random_state)
shown["cluster"] = clusters.fit_predict(shown[["x", "y"]].to_numpy())
paths = to_paths(last_scans(shown["subject"]), shown["cluster"].to_numpy())
atlas = PathAtlas(n_clusters=n_clusters, length=max(lengths))
risks = atlas.fit(paths, converter[role == "validation"]).table()

# %% tags=["plot"]
if chosen.longitudinal:
    run.figure(
        charts.person_paths(shown),
        "The last visits of up to 150 placed people. Click one to see that person's path.",
        alt="A map of people, with one person's numbered path drawn across it.",
    )
    moves = movement.mean_moves(shown)
    run.table(moves, "mean_moves", share=True)
    run.figure(
        charts.arrows(moves, shown),
        "Mean movement from first visit to last, by starting cluster and outcome.",
        alt="Pairs of arrows on the map, for converters and for stable people.",
        share=charts.arrows(moves),
    )
for name, cluster in {"first": 0, "last": n_clusters - 1}.items():
    row = risks.iloc[cluster]
    run.result(f"risk_{name}_cluster", metrics.Estimate(*row[["risk", "low", "high", "people"]]))
run.table(risks, "atlas", share=True)
run.figure(
    charts.atlas(risks),
    "The atlas's most-used paths, with 95% intervals and the counts behind them.",
    alt="Risk for each path, with wide intervals for paths that few people took.",
    share=charts.atlas(risks, opening=1),
)

# %% [markdown] report="Do converters move differently?"
# ## Converters do move faster, but arrows exaggerate
#
# The paper reads its arrows as attraction: people on the left are drawn to the right, and stable
# people on the right are drawn back. There is a duller explanation. Someone whose first scan falls
# at an edge is there partly by measurement error, and will probably be nearer the middle next time.
# This is *regression to the mean*. To see its size, we copy the cohort, hold everyone perfectly
# still, add scan noise, and draw the arrows again.

# %%
noise, noise_source = movement.scan_noise(shown)
if noise is not None:
    still = movement.standing_still(shown[["subject", "outcome", "x", "y"]], noise)
    still["cluster"] = clusters.predict(still[["x", "y"]].to_numpy())
    worlds = {"Observed": shown, "Nobody changes": still}
    drift = pd.concat(movement.mean_moves(s.assign(data=k), by="data") for k, s in worlds.items())

# %% tags=["plot"]
if noise is not None:
    drift["people"] = drift["cluster"].map(
        shown.groupby("subject")["cluster"].first().value_counts()
    )
    drift = drift.dropna(subset="people").astype({"people": int})
    run.table(drift, "regression_to_the_mean", share=True)
    run.figure(
        charts.lines(
            drift,
            "cluster",
            "dx",
            by="data",
            points=True,
            y_mark=0,
            x_title="Starting cluster, from left to right",
            y_title="Mean move along axis 0",
        ),
        "Mean movement by starting cluster, and what scan noise alone would give.",
        alt="Two lines that fall from left to right; the one for pure noise crosses zero.",
        share=True,
    )
    ends = drift.groupby("data")["dx"].agg(lambda dx: dx.iloc[0] - dx.iloc[-1])
    run.say(
        f"The first cluster's arrow exceeds the last one's by {ends['Observed']:.2f} map units. "
        f"With nobody changing at all, it does so by {ends['Nobody changes']:.2f}.",
        share=True,
    )

# %% [markdown]
# Noise alone tilts the line, though it cannot lift it. So the common drift to the right is real,
# and part of the pull towards the middle is not. A *mixed model* avoids the trap. It gives each
# person their own straight line, and compares slopes without sorting anyone by a noisy start.

# %%
if chosen.longitudinal:
    followed_up = shown[["subject", "years", "x", "converter"]]
    terms, extra_speed = cache.cached(movement.slope_model)(followed_up, "converter")

# %% tags=["plot"]
if chosen.longitudinal:
    run.result("converter_extra_speed", extra_speed, "Converters' extra yearly move along axis 0")
    run.table(
        terms,
        "mixed_model",
        "Position on axis 0 against years, with a random intercept and slope for each person.",
        share=True,
        decimals=3,
    )
    run.say(
        f"Stable people move {terms['value'][2]:.3f} units a year. Converters move faster by "
        f"{extra_speed:.3f}.",
        share=True,
    )

# %% [markdown] report="Cross-validation and the test set"
# ## Choose, then test once
#
# The grid and the selection rule are unchanged.

# %%
columns = ["subject", "x", "y", "converter", "role"]
settings = {"lengths": lengths, "n_repeats": n_repeats, "random_state": random_state}
aucs, curves = cache.cached(atlas_validation.cross_validate)(shown[columns], **settings)
best_clusters, best_length = atlas_validation.best_setting(aucs)
test_risk = atlas_validation.held_out_risk(
    shown,
    scans[scans["role"] == "test"],
    n_clusters=best_clusters,
    length=best_length,
    random_state=random_state,
)
test_auc = metrics.auc(converter[role == "test"], test_risk)

# %% tags=["plot"]
run.result("test_auc", test_auc, "AUC of the chosen atlas on the test set, as published")
run.table(aucs, "cross_validation", share=True)
run.figure(
    charts.roc(curves, by="length", panel="n_clusters"),
    "Mean ROC curves over the folds, for each number of clusters and each path length.",
    alt="Six panels of ROC curves, one for each number of clusters.",
    share=True,
)
run.figure(
    charts.heatmap(aucs, "n_clusters", "length", "auc"),
    "Mean AUC over the folds of the validation set.",
    alt="A grid of AUCs by number of clusters and path length.",
    share=True,
)
run.say(
    f"The rule chose {best_clusters} clusters and paths of length {best_length}. The test AUC is "
    f"{test_auc}; the paper reports 0.80 in ADNI. Paths end at the visit whose diagnosis they are "
    f"scored on, so this recognises {reached} and does not forecast it.",
    share=True,
)

# %% [markdown] report="Is this map better?"
# ## Two maps, the same people
#
# The rival is the last lesson's map of healthy people. A cohort without regional thickness cannot
# go on that map, and then the rival is PCA on the same space set.

# %%
from morpho_utils.data.regions import thickness_features

has_reference = reference != "none" and len(thickness_features(inputs)) >= 10
if has_reference:
    norm_group = load_cohort(reference)
    regions = [name for name in selection.shared_regions(study, norm_group) if name in inputs]
    healthy = selection.healthy_controls(norm_group, regions)
    healthy_sites = cache.fit(SiteOffsets(regions), healthy)
    levelled = healthy_sites.transform(healthy)
    healthy_norms = cache.fit(NormativeScores(regions, precomputed=norm_group.normalised), levelled)
    z_healthy = healthy_norms.transform(levelled)


def rival_positions(role, seed):
    """Return every scan with its role and its position on the rival map."""
    if not has_reference:
        return fit_map(PCAMap(), role)[-1]
    controls = unimpaired[~unimpaired["subject"].isin(role.index[role != "space"])]
    adapted = scales.adapt_to_cohort(healthy_sites, healthy_norms, norm_group, study, controls)
    rival = UMAPMap(optimizer=optimizer, random_state=seed)
    rival = cache.fit(rival, z_healthy, healthy["age"], groups=healthy["subject"])
    z = scales.z_scores(scans, study, adapted, healthy_norms)
    xy = cache.cached(rival.transform)(z, groups=selection.known_as(scans, study, healthy, regions))
    return charts.points(xy, scans.assign(role=scans["subject"].map(role)))


# %% [markdown]
# Two scores from the same people are not independent: a hard case is hard for both maps. So we
# resample people once and take the *difference* within each resample. Nested cross-validation lets
# us score everyone outside the space set.

# %%
rival_name = "Healthy reference map" if has_reference else "PCA"
maps = {"Own map": scans, "Own map, one scan each": single}
maps[rival_name] = rival_positions(role, random_state)
y = converter[role != "space"]
nested = {
    name: cache.cached(atlas_validation.nested_risk)(
        placed.loc[placed["role"] != "space", columns], lengths=lengths, random_state=random_state
    )
    for name, placed in maps.items()
}
folds = nested["Own map"][1]
difference = metrics.auc_difference(y, nested["Own map"][0], nested[rival_name][0], folds=folds)

# %% tags=["plot"]
if has_reference:
    run.uses(norm_group)
    run.design.append("reference")
age = scans["age"].fillna(scans["age"].mean()).groupby(scans["subject"]).last()[y.index]
scores = {"Own map, on the 10% test set": test_auc}
scores |= {name: metrics.auc(y, risk, folds=folds) for name, (risk, _) in nested.items()}
scores["Age"] = metrics.auc(y, age)
run.result("cv_auc", scores["Own map"], "AUC of the atlas by nested cross-validation")
run.result("cv_auc_rival", scores[rival_name], f"The same for the rival: {rival_name}")
run.result("auc_difference", difference, "The own map's AUC minus the rival's, paired")
scores = metrics.estimates_table(scores).assign(
    protocol=["As published", *["Sound"] * 3, "Baseline"]
)
run.table(scores, "scores", share=True)
run.figure(
    charts.intervals(scores, by="protocol"),
    f"AUC for recognising {reached} at the last visit, with 95% intervals.",
    alt="Five AUCs with intervals: the test set, three maps cross-validated, and age.",
    share=True,
)
run.say(f"The own map's AUC differs from the rival's by {difference:+.2f}.", share=True)

# %% [markdown]
# That interval covers the luck of who was in the cohort. The paper's comparison also rests on the
# luck of one split and one seed. Let us rerun its protocol, changing nothing else.

# %%
reruns = []
for seed in range(random_state, random_state + n_seeds):
    dealt = three_way_split(converter, random_state=seed)
    own = fit_map(clone(template).set_params(random_state=seed), dealt)[-1]
    for name, placed in {"Own map": own, rival_name: rival_positions(dealt, seed)}.items():
        risk = cache.cached(atlas_validation.published_protocol)(
            placed[columns], **settings | {"n_repeats": 2, "random_state": seed}
        )
        reruns.append((seed, name, metrics.auc(converter[dealt == "test"], risk).value))
reruns = pd.DataFrame(reruns, columns=["seed", "map", "auc"])

# %% tags=["plot"]
gaps = reruns.groupby("seed")["auc"].agg(lambda pair: pair.iloc[0] - pair.iloc[1])
run.table(reruns, "reruns", share=True)
run.figure(
    charts.lines(reruns, "seed", "auc", by="map", points=True, y_title="AUC on the test set"),
    "The published protocol under different splits and seeds, with two repeats of the validation.",
    alt="Two jagged lines of test AUC, one for each map.",
    share=True,
)
run.say(
    f"Across {n_seeds} reruns the gap between the maps runs from {gaps.min():+.2f} to "
    f"{gaps.max():+.2f}. The paper's gap, from one run, is +0.08.",
    share=True,
)

# %% [markdown] tags=["lesson"]
# ## Fifty-five people cannot tell 0.72 from 0.80
#
# The paper's test set was a tenth of 549 people. Suppose that 21 of those 55 were converters, and
# that the true AUCs really were 0.72 and 0.80. How often would a test find the difference? That
# chance is the test's *power*. It is higher when the two scores are correlated, so we try both.

# %% tags=["lesson"]
from scipy.stats import norm


def power(n_people, correlation):
    cases, others = n_people * 21 / 55, n_people * 34 / 55
    a, b = (metrics.auc_standard_error(area, cases, others) for area in (0.72, 0.80))
    return norm.sf(1.96 - 0.08 / np.sqrt(a**2 + b**2 - 2 * correlation * a * b))


# %% tags=["lesson", "plot"]
sizes = np.arange(20, 1001, 10)
curve = pd.concat(
    pd.DataFrame({"size": sizes * 1.0, "power": power(sizes, r), "correlation": f"{r}"})
    for r in (0.0, 0.5)
)
run.figure(
    charts.lines(
        curve,
        "size",
        "power",
        by="correlation",
        x_title="People in the test set",
        x_mark=55,
        y_mark=0.8,
    ),
    "The chance of detecting a true gap between AUCs of 0.72 and 0.80, at the 5% level. The "
    "dashed lines mark the paper's test set and the customary 80%.",
    alt="Power rises slowly with the size of the test set, and is low at 55 people.",
    data="Calculated, with no data",
)
run.say(
    f"At 55 people the power is {power(55, 0):.0%} for unrelated scores and {power(55, 0.5):.0%} "
    "for scores that correlate at 0.5. The paper's second map may be the better one, but its test "
    "set could hardly have shown it."
)

# %% [markdown]
# ## On your own cohort
#
# ```bash
# morpho run adni_space_embedding -p cohort visits.csv -p features MMSE,ADAS13,FAQ --out results
# ```
#
# Any table with a row per visit will do. If the tests that you map also decided the diagnosis, a
# high AUC is circular; the figures of movement are still worth having. With regional thickness, add
# `-p reference ixi-freesurfer` to compare with a map of real healthy people.

# %%
from dataclasses import replace

from morpho_utils.saved_map import SavedMap

frozen = cache.cached(SavedMap.freeze)(
    "adni_space_embedding",
    [study],
    features=inputs,
    sites=sites,
    prepare=[norms],
    embedding=the_map,
    template=space[["x", "y", "diagnosis"]],
    start_stage=start,
    meaning=atlas_validation.meaning(chosen, start, reached),
)
atlas.set_params(shrinkage=5)  # a person on an unseen path must not be told "zero"
run.save_map(replace(frozen, clusters=clusters, atlas=atlas))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** In a cohort where nobody changes, which way does the arrow of the leftmost cluster
# point, `"left"` or `"right"`? Set `direction`, then test yourself with `movement.standing_still`.

# %% tags=["solution"]
direction = "right"  # the leftmost scans are, in part, those whose noise pushed them left

# %% tags=["check"]
calm = movement.standing_still(shown[["subject", "outcome", "x", "y"]], shown[["x", "y"]].std() / 2)
calm["cluster"] = clusters.predict(calm[["x", "y"]].to_numpy())
leftmost = movement.mean_moves(calm).query("cluster == 0")["dx"].mean()
check(direction, "right" if leftmost > 0 else "left", hint="Why did those scans land so far out?")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Call `fit_map` with `PCAMap()` in place of UMAP. Set `r_maps` to the
# size of the correlation between the two maps' `x` over all scans. How much did UMAP add?

# %% tags=["solution"]
linear = fit_map(PCAMap(), role)[-1]
r_maps = abs(linear["x"].corr(scans["x"]))

# %% tags=["check"]
expected = abs(np.corrcoef(fit_map(PCAMap(), role)[-1]["x"], scans["x"])[0, 1])
check(r_maps, expected, tolerance=0.01, hint="The last thing that fit_map returns is the scans.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** How many test people would the paper have needed? Set `n_needed` to the
# smallest number for which `power` reaches 80%, with scores that correlate at 0.5.

# %% tags=["solution"]
n_needed = next(n for n in range(10, 5000) if power(n, 0.5) >= 0.8)

# %% tags=["check"]
expected = 10 + np.searchsorted(power(np.arange(10, 5000), 0.5), 0.8)
check(n_needed, expected, tolerance=10, hint="Try larger and larger numbers until it is 0.8.")

# %% [markdown]
# ## Take-aways
#
# - Repeat scans are each other's neighbours. Fit on one per person, and score only placed people.
# - Compare methods on the same people, with an interval for the difference.
# - One small test set is one roll of the dice. Repeat the split before believing a gap.
# - Sorting people by a noisy start invents movement towards the middle. Model slopes instead.
#
# ## References
#
# - Lamontagne-Caron R, Desrosiers P, Potvin O, Doyon N, Duchesne S (2023). Predicting cognitive
#   decline in a low-dimensional representation of brain morphology. *Scientific Reports* 13.
#   [doi:10.1038/s41598-023-43063-4](https://doi.org/10.1038/s41598-023-43063-4)
# - Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating
#   characteristic (ROC) curve. *Radiology* 143.
#   [doi:10.1148/radiology.143.1.7063747](https://doi.org/10.1148/radiology.143.1.7063747)

# %% tags=["plot"]
from morpho_utils.methods.neighbors import search_note

run.finish(
    "Following the second experiment of Lamontagne-Caron et al. (2023, "
    f"doi:10.1038/s41598-023-43063-4), {len(inputs)} standardised features of 40% of "
    f"{run.count(len(converter))} people were embedded with UMAP (doi:10.48550/arXiv.1802.03426), "
    "and the others were placed at the weighted mean of their neighbours. Same-size k-means and a "
    f"path atlas were chosen by cross-validation, to recognise {reached} at the last visit. "
    "Movement was compared with a linear mixed model. Intervals for AUCs come from 1,000 resamples "
    f"of people.{search_note(the_map.rows_, *[z_healthy] if has_reference else [])}"
)
