# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it predict?
#
# All three papers report good scores, and none of those scores is a forecast. Each recognises a
# diagnosis that had already been made. A patient asks something harder: *I am managing today. What
# is the chance that I have dementia in three years?*
#
# This chapter answers that question from a map, and asks whether the map was needed. It then takes
# each paper's protocol and repairs one weakness at a time. By its end you can score a forecast when
# people drop out, fit a survival model, and say which part of a good score is real.
#
# **You need** the lessons on the three papers, and logistic regression. **It takes** about an hour.

# %% [markdown]
# ## A forecast starts at a visit
#
# By default the cohort is simulated, and the fixed text describes that default; every number is
# computed. Simulated people can show how a method behaves, but not how well it does in patients.

# %% tags=["parameters"]
cohort = "simulated"  # People with repeated diagnoses: a cohort's name, or a path.
features = "auto"  # The map's input: auto (regional thickness if measured), all, or names.
horizon_years = "auto"  # How many years ahead to forecast (auto | 0.5 to 20.0).
end_stage = "auto"  # The diagnosis to forecast, or worse (auto | MCI | Dementia).
start_stage = "auto"  # The diagnosis at which the first paper's people enter (auto | CN | MCI).
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
n_neighbors = 20  # How many neighbours define a scan's surroundings (2 to 200).
n_clusters = 4  # Clusters in the paper's atlas; the shrunken one chooses its own (2 to 12).
random_state = 0  # The seed for maps and folds (0 to 1000000).

# %%
import numpy as np
import pandas as pd
from sklearn.base import clone

from morpho_utils import cache, charts, load_cohort
from morpho_utils.charts import forecast as forecast_charts
from morpho_utils.data import selection
from morpho_utils.evaluation import follow_up, forecast, forecast_scores, metrics
from morpho_utils.publish import privacy
from morpho_utils.publish.pages import plain
from morpho_utils.publish.run import Run, check

run = Run("does_it_predict", globals())
study = load_cohort(cohort)
run.uses(study)
horizon, youngest = run.setting("horizon_years", study, 3), run.setting("min_age", study, 0)
start, end = selection.choose_stages(study, start_stage, end_stage)

# %% [markdown] report="What the data can support"
# A *landmark* is a visit at which someone has not yet reached the end stage. We stand there, use
# only what was known then, and look ahead to the *horizon*. If the diagnosis comes by then, the
# landmark is a *case*. If the person is seen free of it at the horizon or later, it is a *control*.
# One person gives several landmarks, so every split and every interval below is by person.
#
# What limits a forecast is the number of people who become cases. We count them before fitting
# anything, and make no forecast with fewer than twenty.

# %%
inputs = selection.map_features(study, features)
flow = follow_up.measured_visits(study, inputs, min_age=youngest)
visits = flow.visits
landmarks = follow_up.landmarks(study, flow, end_stage=end, horizon_years=horizon)
outcomes = landmarks[landmarks["scored"]]
ready = follow_up.can_forecast(outcomes)

# %% tags=["plot"]
reached, (n_cases, n_controls) = selection.or_worse(end), follow_up.count_people(outcomes)
flow.keep("Scored", landmarks["scored"])
run.table(
    flow.table,
    "participant_flow",
    "From visits to landmarks. One is scored if, in its study year, enough people with its "
    "diagnosis could still be followed to the horizon.",
    share=True,
)
counts = (
    f"{run.count(n_cases)} people reach {reached} within {horizon:g} years of a landmark, and "
    f"{run.count(n_controls)} are seen to stay free of it for that long."
)
if ready:
    margin = metrics.WIDEN * follow_up.expected_margin(n_cases, n_controls)
    rough = " With under 100 cases, calibration is known only roughly." * (n_cases < 100)
    run.say(
        f"{counts} At one landmark each, they would fix an AUC near 0.8 to about ±{margin:.2f}. At "
        f"ten cases a term they support {n_cases // 10} terms; the map's model has five.{rough}",
        share=True,
    )
elif visits["subject"].nunique() < 0.9 * len(visits) or len(outcomes):
    run.say(
        f"**No forecast is made.** {counts} A forecast needs {follow_up.MIN_EVENTS} of each. "
        "Another `horizon_years` or `end_stage` may give more.",
        share=True,
    )
else:
    run.say(
        "**No forecast is made.** It needs people who were diagnosed again at later visits, and "
        "this cohort has hardly any.",
        share=True,
    )

# %% [markdown] tags=["lesson"]
# ## People who leave are not people who stay well
#
# Many landmarks are neither case nor control, because follow-up stopped too soon. They are
# *censored*. Calling them stable understates the risk. Dropping them overstates it, because an
# early case needs less follow-up to be counted than a control does. The remedy is to hand each
# censored person's weight to those who were still being followed. Here are five people and a
# three-year horizon.

# %% tags=["lesson"]
toy = pd.DataFrame({"time": [1.0, 1.5, 2.0, 4.0, 5.0], "event": [True, False, True, False, False]})
toy = follow_up.weigh(toy.assign(stratum=0), horizon_years=3)

# %% tags=["lesson", "plot"]
run.table(
    toy.drop(columns="stratum"),
    "toy_weights",
    "The second person left after 1.5 years, and the three still in the study share that weight. "
    f"The weighted risk is {np.average(toy['case'], weights=toy['weight']):.0%}. Calling them "
    f"stable gives {toy['case'].mean():.0%}, and dropping them gives "
    f"{toy['case'][toy['weight'] > 0].mean():.0%}.",
    data="Toy data",
)

# %% [markdown]
# Every score below uses such *censoring weights*, estimated separately for each study year and
# diagnosis. They assume that, within those groups, leaving says nothing about what would have
# happened. Death counts as leaving, so a risk here is the risk for someone who lives to the
# horizon.
#
# ## Fix the rules before looking
#
# **The input.** The map reads regional thickness, as in the first paper, or whatever was measured
# where there is none. PCA and the model on "all features" read exactly the same columns, so only
# the compression differs. Cognition and the hippocampus stay outside, as baselines.
#
# **The folds.** People are dealt into five folds. Scanner offsets, norms, map, clusters and models
# are all learnt from four of them and applied to the fifth. Any setting that is tuned is tuned by
# further folds inside those four, which is called *nested* selection.
#
# **The targets.** A model on the map should halve the error (1 − AUC) of the paper's atlas, come
# within 0.01 of the AUC from all features, and be calibrated.

# %%
from morpho_utils.methods.normative import NormativeScores
from morpho_utils.methods.survival import HazardModel
from morpho_utils.methods.umap_map import UMAPMap

norms = NormativeScores(inputs, precomputed=study.normalised)
umap = UMAPMap(n_neighbors=n_neighbors, random_state=random_state)
model = HazardModel(horizon_years=horizon, end_stage=end)
paper = forecast.AtlasForecast(
    n_clusters=(n_clusters,), horizon_years=horizon, random_state=random_state
)

# %%
validate, auc = cache.cached(forecast.cross_validate), cache.cached(forecast_scores.auc)
if ready:
    fold = forecast.folds_of_people(visits, landmarks, random_state=random_state)
    outcomes = outcomes.assign(fold=fold)
    maps = cache.cached(forecast.fold_maps)(visits, fold, norms, umap)
    models = forecast.rivals(maps[0], model, paper)
    risks = validate(models, maps, landmarks)

# %% [markdown]
# `risks` now holds each model's forecast for every visit, made without that person. Two details
# keep the scores honest. A case is compared only with controls of its own fold, because pooling the
# folds pulls a useless model's AUC below 0.5. And the intervals from resampling people are widened
# by √2, because resampling finished forecasts misses the luck of training. That gives at least 95%
# coverage when there is nothing to learn, and is cautious otherwise.

# %% [markdown] report="The atlas as a forecast"
# ## A thin path should borrow from a shorter one
#
# The paper's atlas gives each path the share of cases among those who took it, and zero if nobody
# did. *Shrinkage* adds a few imagined people to each path, at the risk of the same path without its
# oldest step. A crowded path hardly notices, and an unseen one *backs off* to the shorter path. The
# inner folds choose how many people to imagine, and how many clusters to use.
#
# We compare lengths on the landmarks that have two earlier scans, so that every path is complete.

# %%
from morpho_utils.methods.atlas import ABSENT, history

if ready:
    steps = history(visits["subject"], 3, years=visits["years"])
    full_paths = outcomes[outcomes.index.isin(visits.index[steps[:, 0] != ABSENT])]
    atlases = {
        (f"Paths of length {length}", name): clone(models[name]).set_params(lengths=(length,))
        for length in (1, 2, 3)
        for name in ("Paper's atlas", "Shrunken atlas")
    }
    atlas_risks = validate(atlases, maps, landmarks)


# %% tags=["plot"]
def by_setting(aucs):
    return pd.DataFrame({"setting": s, "model": m, **e.row()} for (s, m), e in aucs.items())


if ready and follow_up.can_forecast(full_paths):
    table = by_setting({key: auc(full_paths, atlas_risks[key]) for key in atlases})
    run.table(table, "atlas_lengths", share=True)
    run.figure(
        forecast_charts.settings(table),
        f"AUC for {reached} within {horizon:g} years, with 95% intervals, for the "
        f"{run.count(full_paths['subject'].nunique())} people with two scans before a landmark.",
        alt="AUC for each path length, for the paper's atlas and the shrunken one.",
        share=True,
    )
elif ready:
    run.say("Too few cases have two earlier scans for path lengths to be compared.", share=True)

# %% [markdown]
# With this many people few paths are thin, so shrinkage has little to repair, and neither atlas is
# far above chance. Shrinkage matters in a cohort of a few hundred: try `cohort = "paquid"`. To look
# inside the models, we now fit them once more on everyone. No score comes from these fits.

# %%
if ready:
    space = cache.cached(forecast.fit_space)(visits, norms, umap)
    placed = space.place(visits)
    shrunken = cache.fit(models["Shrunken atlas"], placed, landmarks).atlas_

# %% tags=["plot"]
if ready:
    paths = shrunken.table()
    run.table(paths, "atlas", share=True)
    paths = privacy.vet_chart_data(paths) if run.shareable else paths
if ready and len(paths):
    run.figure(
        charts.atlas(paths),
        f"The shrunken atlas's most-used paths, with 95% intervals. It chose {shrunken.n_clusters} "
        f"clusters and {shrunken.shrinkage:g} imagined people. Each person counts once on a path, "
        "and the cases among them are weighted for censoring.",
        alt="The risk of each path with its interval, by path length.",
        share=True,
    )

# %% [markdown] report="The survival model"
# ## A smooth surface in place of clusters
#
# Clusters throw away where in a cluster someone is. A *discrete-time survival model* keeps it. Cut
# follow-up into periods, write one line for each period that a landmark entered, and regress "the
# diagnosis came in this period" on five terms: two for position, two for *velocity* (movement per
# year over the last three scans) and age. A censored landmark simply has fewer lines. With a
# complementary log-log link, the coefficients are log *hazard ratios*: how many times faster the
# diagnosis arrives.

# %%
if ready:
    fitted = cache.fit(model, placed, landmarks)
    ratios = fitted.hazard_ratios()

# %% tags=["plot"]
if ready:
    names = {"x": "Axis 0", "y": "Axis 1", "age": "Age"}
    names |= {f"{axis} per year": f"Velocity along axis {n}" for n, axis in enumerate("xy")}
    run.table(
        ratios.replace({"term": names}),
        "hazard_ratios",
        "Hazard ratios per standard deviation of each term. The 95% intervals allow for repeated "
        "landmarks of one person, and take the map as given.",
        share=True,
    )
    at_risk = placed.loc[outcomes.index]
    grid = forecast_charts.grid_over(at_risk, at_risk["age"].quantile([0.1, 0.5, 0.9]).round())
    run.figure(
        forecast_charts.risk_surface(
            grid.assign(risk=fitted.predict(grid)["risk"]), None if run.shareable else at_risk
        ),
        f"The risk of {reached} within {horizon:g} years across the map, at an average velocity. "
        + ("" if run.shareable else "Dots are landmarks; where there are none, it is a guess."),
        alt="A map shaded smoothly from low risk to high, with a switch for age.",
        share=run.shareable,
    )

# %% [markdown]
# Risk rises towards the thin-cortex end of the map, and with movement towards it. Age has a ratio
# under one: at a given place on the map, being older makes a thin cortex less surprising. Do the
# risks sort people in practice? A *Kaplan-Meier curve* shows the share still free of the diagnosis
# over time. We draw one for each third of the held-out risks.

# %% tags=["plot"]
if ready:
    n_points = 4 if run.shareable else 25  # a fine curve shows single diagnoses
    curves = follow_up.risk_group_curves(outcomes, risks["Map"], horizon, n_points=n_points)
    curves = curves[~curves["cases"].between(1, privacy.SMALLEST - 1)] if run.shareable else curves
    run.table(curves, "kaplan_meier", share=True)
    run.figure(
        charts.lines(
            curves.rename(columns={"group": "forecast_risk"}),
            "years",
            "share",
            by="forecast_risk",
            x_title="Years after the landmark",
            y_title=f"Share free of {reached}",
            step=True,
        ),
        "Kaplan-Meier curves from each person's first landmark, with 95% intervals. They fall in "
        "steps because diagnoses are made at visits.",
        alt="Three falling curves, for the lowest, middle and highest third of forecast risk.",
        share=True,
    )

# %% [markdown] report="Does the map add anything?"
# ## Does the map add anything?
#
# A score means little until something simpler has tried. Each rival below is the same survival
# model, on the same landmarks and folds. "PCA" swaps UMAP for two principal components. "All
# features" takes every input and its velocity, with a ridge penalty chosen in the inner folds. Both
# have age, as the map's model does. The Mini-Mental State Examination (MMSE) is a ten-minute test.
# The *Brier score* is the mean squared error of the risks, so lower is better.

# %%
if ready:
    judged = forecast_scores.score_all(outcomes, risks)
    scores = forecast_scores.compare(judged, against="Map")

# %% tags=["plot"]
if ready:
    keys = {n: n.lower().replace("'s", "").replace(" and", "").replace(" ", "_") for n in risks}
    for name, score in scores["auc"].items():
        run.result(f"forecast_auc_{keys[name]}", score, f"AUC at {horizon:g} years: {name}")
    gained = {name: gain for name, gain in scores["gain"].items() if "Map and" not in name}
    for name, gain in gained.items():
        run.result(f"forecast_gain_over_{keys[name]}", gain, f"Map minus: {name}")
    run.result("forecast_brier_map", scores["brier"]["Map"], "Brier score of the map's model")
    table = metrics.estimates_table(scores["auc"])
    table["input"] = np.where(table["model"].str.contains("Map|atlas"), "The map", "No map")
    run.table(table, "forecast_auc", share=True)
    run.figure(
        charts.intervals(table, by="input"),
        f"AUC for {reached} within {horizon:g} years in held-out people, with 95% intervals. The "
        f"map reads {len(inputs)} measurements, such as {plain(' and '.join(inputs[:2]))}.",
        alt="The AUC of each forecast with its interval.",
        share=True,
    )
    gains = metrics.estimates_table(gained)
    run.table(gains, "forecast_gain", share=True)
    run.figure(
        charts.intervals(gains, title="The map's AUC minus the rival's", reference=0),
        "Paired differences, with 95% intervals. Right of the line, the map's model is better.",
        alt="The difference in AUC between the map's model and each rival.",
        share=True,
    )
    run.table(
        metrics.estimates_table(scores["brier"]).rename(columns={"value": "Brier score"}),
        "forecast_brier",
        "Brier scores with 95% intervals. Giving everyone the average risk would score "
        f"{np.cov(outcomes['case'], aweights=outcomes['weight'], ddof=0):.3f}.",
        share=True,
        decimals=3,
    )
    verdicts = {
        "beats": gains["low"] > 0,
        "cannot be told apart from": (gains["low"] <= 0) & (gains["high"] >= 0),
        "loses to": gains["high"] < 0,
    }
    text = f"The map's model has an AUC of **{scores['auc']['Map']}**."
    for verb, rows in verdicts.items():
        text += f" It {verb}: *{'*; *'.join(gains['model'][rows])}*." * bool(rows.any())
    for known in ("diagnosis", "MMSE"):
        if f"Map and {known}" in risks:
            added = judged[f"Map and {known}"].gain_over(judged[f"Age and {known}"])
            meaning = f"AUC that the map adds to age and {known}"
            run.result(f"forecast_map_added_to_{known.lower()}", added, meaning)
            text += f" Added to age and {known}, the map changes the AUC by {added:+.2f}."
    run.say(text, share=True)

# %% [markdown]
# Read the paired differences, not the overlap of separate intervals: two models share their luck on
# the same people. Here UMAP does no better than PCA, and both lose to the full set of regions. A
# map keeps the directions in which people differ most, and those need not be the ones that foretell
# dementia. Knowing who already has MCI, or their MMSE, beats every scan. All of this reflects how
# the simulator was built; on real people, run it and see.

# %% [markdown] report="Calibration, and the targets"
# ## Does 30% mean 30%?
#
# AUC only ranks. A forecast is *calibrated* if, of those told 30%, about 30% get the diagnosis. Two
# numbers sum that up: observed over expected cases, and the *calibration slope*, which falls under
# one when the risks are too extreme. We call a model calibrated if both lie between 0.8 and 1.25.

# %%
if ready:
    slope = judged["Map"].calibration_slope()
    level = judged["Map"].observed_over_expected()
    ratio = judged["Map"].error_ratio(judged["Paper's atlas"])

# %% tags=["plot"]
if ready:
    points = pd.concat(
        judged[name].calibration().assign(model=name)
        for name in ("Paper's atlas", "Shrunken atlas", "Map", "All features")
    )
    run.table(points, "calibration", share=True)
    run.figure(
        forecast_charts.calibration(points),
        "Each fifth of the held-out forecasts against what happened, with 95% intervals. A "
        "calibrated model lies on the diagonal.",
        alt="Four panels of observed share against forecast risk.",
        share=True,
    )
    run.result("forecast_calibration_slope", slope, "Calibration slope of the map's model")
    run.result("forecast_observed_over_expected", level, "Its observed over expected cases")
    run.result("forecast_error_ratio", ratio, "Its error (1 - AUC) over that of the paper's atlas")
    gap = scores["gain"]["All features"]
    targets = {
        "Error over the atlas's: 0.5 or less": (ratio, -np.inf, 0.5),
        "AUC minus all features': −0.01 or more": (gap, -0.01, np.inf),
        "Calibration slope: 0.8 to 1.25": (slope, 0.8, 1.25),
        "Observed over expected: 0.8 to 1.25": (level, 0.8, 1.25),
    }
    table = metrics.estimates_table({name: t[0] for name, t in targets.items()}, name="target")
    met = ["yes" if low <= e.value <= high else "no" for e, low, high in targets.values()]
    table.insert(1, "met", met)
    run.table(
        table,
        "targets",
        "The map's model against targets set beforehand. They are judged on the estimate; its 95% "
        "interval says how firm the verdict is.",
        share=True,
        decimals=3,
    )

# %% [markdown]
# The map's model is calibrated, and misses both other targets. Even its calibration holds only on
# average. A model that is blind to diagnosis gives much the same risk to the unimpaired as to
# people with MCI, so we check each group, with and without a term for diagnosis.

# %% tags=["plot"]
if ready and "Map and diagnosis" in risks:
    pair = ["Map", "Map and diagnosis"]
    table = pd.DataFrame(
        {"at the landmark": stage, "observed": np.average(rows["case"], weights=rows["weight"])}
        | {name: np.average(risks[name][rows.index], weights=rows["weight"]) for name in pair}
        | {"people": rows["subject"].nunique(), "cases": follow_up.count_people(rows)[0]}
        for stage, rows in outcomes[outcomes["weight"] > 0].groupby("diagnosis", observed=True)
    )
    run.table(
        table,
        "calibration_by_diagnosis",
        "The observed share and each model's mean forecast, by diagnosis. The saved map uses the "
        "second model for anyone whose diagnosis is known.",
        share=True,
        decimals=3,
    )

# %% [markdown] report="Lead time, other sites and other people"
# ## Seeing further ahead is harder
#
# The *lead time* is how long before the diagnosis a forecast was made. We keep the controls and
# sort the cases by it. We also score the visit of the diagnosis itself, a lead of zero, which is
# close to what the first paper measured.

# %%
if ready:
    diagnosed = selection.first_visits(study.table[study.table["diagnosis"] >= end])
    diagnosed = diagnosed[diagnosed["subject"].isin(outcomes["subject"])]
    onsets = diagnosed[["subject"]].join(fold, how="inner")
    shown = risks[["Map", "All features", "Age"]]
    leads = cache.cached(forecast_scores.by_lead_time)(outcomes, onsets, shown, horizon)

# %% tags=["plot"]
if ready and len(leads):
    run.table(leads, "lead_time", share=True)
    run.figure(
        charts.lines(
            leads,
            "lead",
            "value",
            by="model",
            x_title="Years before the diagnosis",
            y_title="AUC",
            points=True,
            y_mark=0.5,
        ),
        "AUC against lead time, with 95% intervals. Hover for the number of cases.",
        alt="AUC against the years before diagnosis, for the map, all features and age.",
        share=True,
    )

# %% [markdown]
# A score should also survive a change of setting. The hardest test within one study holds out whole
# *sites*, so that each forecast is for a scanner that the model has never met. We also narrow the
# landmarks in two ways, and let the censoring weights depend on age.

# %%
if ready:
    trio = ["Paper's atlas", "Map", "All features"]
    older = visits["age"][outcomes.index] > visits["age"][outcomes.index].median()
    by_age = follow_up.weigh(outcomes.assign(stratum=2 * outcomes["stratum"] + older), horizon)
    trials = {
        "All landmarks": (outcomes, risks),
        "With two earlier scans": (full_paths, risks),
        "Weights also by age": (by_age, risks),
    }
    if outcomes["diagnosis"].nunique() > 1:
        trials[f"{start} at the landmark"] = (outcomes[outcomes["diagnosis"] == start], risks)

# %%
if ready and (site_fold := forecast.folds_of_sites(visits, outcomes)) is not None:
    site_maps = cache.cached(forecast.fold_maps)(visits, site_fold, norms, umap)
    site_risks = validate({name: models[name] for name in trio}, site_maps, landmarks)
    trials["Sites held out"] = (outcomes.assign(fold=site_fold), site_risks)

# %% tags=["plot"]
if ready:
    found = {
        (trial, name): auc(rows, risk[name])
        for trial, (rows, risk) in trials.items()
        if follow_up.can_forecast(rows)
        for name in trio
    }
    table = by_setting(found)
    run.table(table, "robustness", share=True)
    run.figure(
        forecast_charts.settings(table),
        "AUC in other settings, with 95% intervals from resampling people. Only with two earlier "
        "scans is the atlas's path of length three complete."
        + " There are too few sites, or cases outside each, to hold any out."
        * (site_fold is None),
        alt="The AUC of the atlas, the map's model and all features, in each setting.",
        share=True,
    )
    labels = {"full_paths": "With two earlier scans", "new_sites": "Sites held out"}
    for key, trial in labels.items():
        for name in trio if (trial, "Map") in found else []:
            meaning = f"AUC, {trial.lower()}: {name}"
            run.result(f"forecast_auc_{keys[name]}_{key}", found[trial, name], meaning)

# %% [markdown]
# New sites cost nothing here, though real scanners may differ more than simulated ones. With two
# earlier scans, velocity is known and both survival models improve. The atlas gets worse:
# elsewhere, the mere length of a path tells it who has stayed well for years. Among people who all
# have MCI, every model does worse, because part of its score came from telling them from the
# unimpaired.
#
# ## Three ladders
#
# Now back to the papers. Each *ladder* starts at a published protocol, and repairs one weakness per
# step. Beside our cohort we climb it on `simulated-null`, in which no measurement says anything
# about diagnosis. There a sound step must sit at chance, so whatever stands above it is a leak.
#
# **Simulation shows what a flaw can do, not what it did in the paper.** Only the papers' own data
# could show that.

# %%
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation.ladders import atlas_ladder, template_ladder
from morpho_utils.evaluation.records_ladder import MAX_VISITS, records_ladder

audited = [study]

# %% tags=["lesson"]
if study.name == "simulated":
    audited.append(load_cohort("simulated-null"))


# %% tags=["plot"]
def show_ladder(key, climb, score, caption):
    try:
        table = pd.concat(climb(one).assign(cohort=one.name) for one in audited)
    except MorphoError as lack:
        why = str(lack).split(". ")[0].rstrip(".")  # it may hold a count too small to share
        why = "The cohort cannot support it" if run.shareable else plain(why)
        return run.say(f"**This ladder is skipped.** {why}.", share=run.shareable)
    run.table(table, f"ladder_{key}", share=True)
    run.figure(
        forecast_charts.ladder(table, title=score),
        f"{caption} Lines are 95% intervals, and black ticks mark chance.",
        alt=f"{score} at each step from the published protocol to a sound one, and for baselines.",
        share=True,
    )
    own = table[table["cohort"] == study.name].groupby("protocol").last()
    for protocol, row in own.loc[own.index.isin(["As published", "Sound"])].iterrows():
        name = f"ladder_{key}_{protocol.lower().replace(' ', '_')}"
        estimate = metrics.Estimate(*row[["value", "low", "high", "people"]])
        run.result(name, estimate, f"The {key} ladder, {protocol.lower()}: {row['step']}")


# %% [markdown] report="The ladder for Lamontagne-Caron 2023"
# ### The atlas does not leak, but it looks backward
#
# We start from the paper's better experiment: a map made from 40% of the people, paths of three
# scans, and a test on 10%. From the third step on, a path ends at a landmark and not at the last
# scan. Throughout, only people at the starting stage count, so these are not the AUCs above.

# %% tags=["plot"]
show_ladder(
    "atlas",
    lambda c: atlas_ladder(c, norms, umap, model, paper, start_stage=start, min_age=youngest),
    "AUC",
    f"Lamontagne-Caron 2023, for people who start at {start}. The first two steps recognise "
    f"{reached} at the last scan. Any later ones forecast it, given enough cases.",
)

# %% [markdown] report="The ladder for Seo 2019"
# Nothing rises above chance on the null cohort, so the published protocol does not leak. But a
# tenth of a cohort gives a wide interval, and the score falls when recognising becomes forecasting.
#
# ### The template is tested on its own people
#
# Seo and colleagues train on first visits and test on the same people's later ones. They also
# choose features before splitting, and divide thickness by head size.

# %% tags=["plot"]
show_ladder(
    "template",
    lambda c: template_ladder(c, end_stage=end, min_age=youngest, random_state=random_state),
    "AUC",
    f"Seo 2019: telling {reached} from no impairment on the LLE map. Later visits are scored. "
    "With too few, the published step is missing and first visits are scored.",
)

# %% [markdown] report="The ladder for van der Haar 2023"
# The null cohort shows that the leak exists, and that it is small: two coordinates leave an SVM
# little room to memorise anyone. A flaw need not change a conclusion. The larger cost is the map
# itself, which does no better than PCA and loses to the features that it was made from.
#
# ### The t-SNE map recognises people
#
# The third paper's rows are visits, and its split names no unit, so we split visits. t-SNE is slow,
# so this ladder uses a random sample of people.

# %% tags=["plot"]
show_ladder(
    "records",
    lambda c: records_ladder(c, random_state=random_state),
    "Accuracy",
    "van der Haar 2023: reading the change in diagnosis from a t-SNE map. "
    + f"People are sampled, up to {MAX_VISITS:,} visits. " * (len(study.table) > MAX_VISITS)
    + "From the second step on, the score is balanced accuracy. The last baseline is told the "
    "first diagnosis, so it can beat chance without any measurement.",
)

# %% [markdown]
# Here the flaw can make the whole result. On data with no signal at all, splitting visits scores
# far above chance, because each person's visits form an island with one label. Holding people out
# ends that.
#
# ## On your own cohort
#
# ```bash
# morpho run does_it_predict -p cohort my_study/ -p horizon_years 4 --out results
# ```
#
# Choose the horizon and `features` before you see a score; trying several and keeping the best is a
# leak of its own. A cohort with too few cases gets the ladders that it can support and no forecast.
# Otherwise the run saves its map for `person_report`, with a survival model that also reads the
# current diagnosis where there is one. It is for research, not for care.

# %%
from morpho_utils.methods.staged_risk import StagedHazardModel
from morpho_utils.saved_map import SavedMap

if ready:
    frozen = cache.cached(SavedMap.freeze)(
        "does_it_predict",
        [study],
        features=inputs,
        sites=space.sites,
        prepare=[space.norms],
        embedding=space.umap,
        template=placed.loc[placed["diagnosis"].notna(), ["x", "y", "diagnosis"]],
        risk=cache.fit(StagedHazardModel(**model.get_params()), placed, landmarks),
        meaning=follow_up.meaning(end, horizon, deaths=landmarks["died"].any()),
    )
    run.save_map(frozen)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** Of ten people, three are cases. Leave each out in turn, and forecast their risk as
# the share of cases among the other nine. What is the AUC of the ten forecasts, pooled? Decide,
# then compute it as `pooled_auc`.

# %% tags=["solution"]
is_case = np.arange(10) < 3
pooled_auc = metrics.auc(is_case, (is_case.sum() - is_case) / 9).value

# %% tags=["check"]
check(pooled_auc, 0, hint="Leaving out a case lowers the share of cases among the others.")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Weigh `toy` again with a horizon of 1.2 years. What is the largest
# weight now, and why? Call it `largest`.

# %% tags=["solution"]
largest = follow_up.weigh(toy, horizon_years=1.2)["weight"].max()

# %% tags=["check"]
check(largest, 1, hint="Has anybody left the study by then?")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** At the three-year horizon, a model gives the five people of `toy` risks
# of 0.8, 0.5, 0.4, 0.3 and 0.1. Compute its Brier score with censoring weights, as `toy_brier`.

# %% tags=["solution"]
errors = (toy["case"] - np.array([0.8, 0.5, 0.4, 0.3, 0.1])) ** 2
toy_brier = np.average(errors, weights=toy["weight"])

# %% tags=["check"]
check(toy_brier, 0.1307, tolerance=0.001, hint="Take the weighted mean of (case - risk) squared.")

# %% [markdown]
# ## Take-aways
#
# - A forecast uses only what was known at a visit, and is scored on what came after.
# - People who leave are neither cases nor controls. Weigh the others to stand in for them.
# - Compare with plain baselines on the same people, by paired differences, and check calibration.
# - A map is a picture first. For a forecast, try the features that it was made from.
# - Run the whole pipeline on data without signal. Anything above chance is a leak.
#
# ## References
#
# The three papers are cited in their own lessons.
#
# - van Houwelingen HC (2007). Dynamic prediction by landmarking in event history analysis.
#   *Scandinavian Journal of Statistics* 34.
#   [doi:10.1111/j.1467-9469.2006.00529.x](https://doi.org/10.1111/j.1467-9469.2006.00529.x)
# - Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year survivors with
#   censored regression models. *Journal of the American Statistical Association* 102.
#   [doi:10.1198/016214507000000149](https://doi.org/10.1198/016214507000000149)
# - Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating
#   characteristic (ROC) curve. *Radiology* 143.
#   [doi:10.1148/radiology.143.1.7063747](https://doi.org/10.1148/radiology.143.1.7063747)

# %% tags=["plot"]
from morpho_utils.methods.neighbors import search_note

forecasting = (
    f"A first diagnosis of {reached} within {horizon:g} years was forecast from "
    f"{run.count(len(outcomes))} landmark visits of {run.count(outcomes['subject'].nunique())} "
    f"people. Normative scores of {len(inputs)} measurements, a UMAP map "
    "(doi:10.48550/arXiv.1802.03426) and a discrete-time hazard model on position, velocity and "
    "age were learnt within five folds of people, with nested tuning. AUC (within folds), Brier "
    "score and calibration used censoring weights by study year and diagnosis "
    "(doi:10.1198/016214507000000149). Onset was dated at the visit of diagnosis, and death was "
    "treated as censoring. "
)
run.finish(
    f"{forecasting if ready else 'There were too few cases for a forecast. '}The protocols of "
    "Lamontagne-Caron et al. (2023, doi:10.1038/s41598-023-43063-4), Seo et al. (2019, "
    "doi:10.1016/j.heliyon.2019.e02216) and van der Haar et al. (2023, "
    "doi:10.1038/s41598-023-37569-0) were repaired stepwise where the cohort allowed. "
    "Intervals come from 1,000 resamples of people, widened by √2 for cross-validated scores."
    + (search_note(space.umap.rows_) if ready else ""),
    headline="forecast_auc_(paper_atlas|map|all_features|age_mmse)|forecast_calib.*|ladder_.*",
)
