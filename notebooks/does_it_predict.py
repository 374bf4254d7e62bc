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
# is the chance that I have dementia in three years?* This analysis first repairs each paper's
# protocol, one weakness at a time. It then answers the patient from a map, and asks whether the
# map was needed.
#
# Choose the horizon and `features` before you see a score: trying several and keeping the best is a
# leak of its own. Give a `death_age` or `death_date` column if you have one.
#
# ```bash
# morpho run does_it_predict -p cohort my_study/ -p horizon_years 4 --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # People with repeated diagnoses: a cohort's name, or a path.
features = "auto"  # The map's input: auto (thickness if measured), all, names, or none.
horizon_years = "auto"  # How many years ahead to forecast (auto | 0.5 to 20.0).
end_stage = "auto"  # The diagnosis to forecast, or worse: auto, or a stage.
start_stage = "auto"  # The diagnosis at which the first paper's people enter: auto, or a stage.
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
n_neighbors = 20  # How many neighbours define a scan's surroundings (2 to 200).
n_clusters = 4  # Clusters in the paper's atlas; the shrunken one chooses its own (2 to 12).
random_state = 0  # The seed for maps and folds (0 to 1000000).

# %%
import pandas as pd

from morpho_utils import charts, sections
from morpho_utils.data import load_cohort
from morpho_utils.evaluation import follow_up
from morpho_utils.methods import UMAPMap, VisitMap
from morpho_utils.publish import Run
from morpho_utils.studies import forecast, ladders, mortality, paths, progression, rivals, wording

headline = "forecast_auc_(paper_atlas|map|progression|all_features|age_mmse)"
headline += "|forecast_(observed_risk|calib.*)|ladder_.*"
run = Run("does_it_predict", globals(), headline=headline)
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="What the data can support"
# ## A forecast starts at a visit
#
# A *landmark* is a visit at which someone has not yet reached the end stage. We stand there, use
# only what was known then, and look ahead to the *horizon*. One person gives several landmarks, so
# every split and every interval is by person. Three things can hide what happened next.
#
# - **Onset is not seen.** It lies between the last visit free of the stage and the first with it.
# - **People die**, and some of them fell ill after their last visit. Where deaths are recorded, an
#   *illness-death model* weighs both routes, and a risk is the chance of falling ill before dying.
# - **People leave.** Their weight goes to those who stayed, of the same study year and diagnosis.
#   That assumes that, within those groups, leaving says nothing about what would have happened.

# %%
question = forecast.ask(
    study,
    features=None if features == "none" else features,
    horizon_years=horizon_years,
    start_stage=start_stage,
    end_stage=end_stage,
    min_age=min_age,
    random_state=random_state,
)
run.words = question.words
sections.forecast.landmarks(run, question)

# %% [markdown] report="Death comes first for some"
# ## Death comes first for some
#
# Before any map, we forecast from age alone, twice. One model knows the deaths. The other treats
# the dead as people who left, as we must where no deaths are recorded. It gives the risk in a world
# where nobody dies. With `features` set to `none`, the analysis ends here.

# %%
with run.optional("The comparison with deaths ignored"):
    by_age = mortality.risk_by_age(question)
    sections.forecast.deaths(run, by_age)
run.stop_unless(bool(question.features), "**No map is made**, since `features` is `none`.")

# %% [markdown] report="The ladder for Lamontagne-Caron 2023"
# ## Three ladders
#
# Each *ladder* starts at a published protocol, and repairs one weakness per step. A simulated
# cohort climbs it beside `simulated-null`, in which no measurement says anything about diagnosis.
# There a sound step must sit at chance, so whatever stands above it is a leak. Simulation shows
# what a flaw can do, not what it did in the paper.

# %%
umap = UMAPMap(n_neighbors=n_neighbors, random_state=random_state)
steps = VisitMap(paths.norms_for(study, question.features), umap)
paper = rivals.AtlasForecast(
    n_clusters=(n_clusters,), horizon_years=question.horizon_years, random_state=random_state
)
audited = ladders.with_null(question)


def report(name, climbed, score, caption):
    for result in ladders.ends(climbed[0], name):
        run.result(*result)
    run.table(pd.concat(climbed), f"ladder_{name}", share=True)
    run.figure(
        charts.ladder(pd.concat(climbed), title=score),
        f"{caption} Lines are 95% intervals, and black ticks mark chance.",
        alt=f"{score} at each step of the {name} ladder, from as published to sound.",
        share=True,
    )
    run.did(ladders.METHODS[name])


# %% [markdown]
# ### The atlas looks backward
#
# The first step is `adni_space_embedding` as published: a map of 40% of the people, and a test on
# 10%. From the third step on, a path ends at a landmark and not at the last scan. Only people at
# the starting stage count.

# %%
with run.optional("This ladder"):
    climbed = [ladders.atlas_ladder(one, steps, paper) for one in audited]
    caption = (
        "Lamontagne-Caron 2023, for people who start at {start}. The first two steps tell who has "
        "{reached} at their last diagnosis. Any later ones forecast it."
    )
    report("atlas", climbed, "AUC", caption)

# %% [markdown] report="The ladder for Seo 2019"
# ### The template is tested on its own people
#
# Seo and colleagues train on first visits and test on the same people's later ones. They also
# choose features before splitting, and divide thickness by head size.

# %%
with run.optional("This ladder"):
    climbed = [ladders.template_ladder(one) for one in audited]
    caption = (
        "Seo 2019: telling {reached} from no impairment on the LLE map. Later visits are scored. "
        "With too few, the published step is missing and first visits are scored."
    )
    report("template", climbed, "AUC", caption)

# %% [markdown] report="The ladder for van der Haar 2023"
# ### The t-SNE map can recognise people
#
# The third paper's rows are visits, and its split names no unit, so we split visits. Where a
# person's visits form an island with one label, that scores well with no signal at all.

# %%
with run.optional("This ladder"):
    climbed = [ladders.records_ladder(one.cohort, random_state=random_state) for one in audited]
    caption = (
        "van der Haar 2023: reading the change in diagnosis from a t-SNE map of up to 3,000 "
        "visits. From the second step on, the score is balanced accuracy. The last baseline is "
        "told the first diagnosis, so it can beat chance without any measurement."
    )
    report("records", climbed, "Accuracy", caption)

# %% [markdown] report="Does the map add anything?"
# ## Forecast, with everything learnt inside the fold
#
# People are dealt into five folds. Scanner offsets, norms, map, clusters and models are all learnt
# from four and applied to the fifth. Any setting that is tuned is tuned by further folds inside
# those four.
#
# The map's model is a proportional-hazards model on position, *velocity* (movement per year over
# the last three visits), age and the cohort's covariates. Its rivals are the same model on other
# inputs: "PCA" swaps UMAP for two principal components, and "All features" takes every input and
# its velocity, with a ridge penalty. The paper's atlas gives each path its share of cases. The
# *shrunken* atlas lets a thin path borrow from the same path without its oldest step.
# Neither atlas is told anyone's age, so their fair rival is "Map alone", which reads only position
# and velocity. "Progression" reads age and the book's own [map of stage and pace](progression_map).

# %%
run.stop_unless(
    question.answerable,
    "**No forecast is made**, for want of cases or controls. It needs people who were diagnosed "
    "again at later visits. Another `horizon_years` or `end_stage` may give more.",
)
outcomes, model = question.outcomes, question.hazard_model()
maps = forecast.fold_maps(steps, question.visits, question.fold, random_state=random_state)
models = rivals.rivals(maps[0], model, paper)
risks = forecast.held_out_risks(models, maps, question.landmarks)
with run.optional("The map of stage and pace"):
    risks["Progression"] = progression.held_out_risk(question)

# %% [markdown]
# Read the paired differences, not the overlap of separate intervals: two models share their luck on
# the same people. The *Brier score* is the mean squared error of the risks, so lower is better.

# %%
scores = forecast.compare(outcomes, risks, against="Map")
alone = forecast.compare(outcomes, risks[["Map alone", "Shrunken atlas"]], against="Map alone")
added = forecast.added_by_map(outcomes, risks)
sections.forecast.verdict(run, question, scores)
sections.forecast.like_for_like(run, alone.gain["Shrunken atlas"], added)
sections.forecast.ranking(run, question, scores)

# %% [markdown] report="The survival model"
# ## Look inside the model
#
# We fit the map and its model once more, on everyone. No score comes from this fit. A *hazard
# ratio* says how many times faster the diagnosis arrives. A *Kaplan-Meier curve* shows the share
# not yet diagnosed over time, here for each third of the held-out risks.

# %%
fitted = forecast.fit_map(steps, question.visits, random_state=random_state)
placed = forecast.place(fitted, question.visits)
hazards = forecast.fit(model, placed, question.landmarks)
surface = forecast.risk_surface(hazards, placed.loc[outcomes.index])
curves = follow_up.kaplan_meier(outcomes, risks["Map"], question.horizon_years)
coarse = follow_up.in_coarse_steps(curves)
run.table(
    placed[["subject", "years", "age", "diagnosis", "x", "y"]].assign(risk=risks["Map"]),
    "positions",
)
run.table(curves, "kaplan_meier", share=coarse)
run.table(
    hazards.hazard_ratios().replace({"term": rivals.TERMS}),
    "hazard_ratios",
    "Hazard ratios per standard deviation of each term. The 95% intervals allow for repeated "
    "landmarks of one person, and take the map as given.",
    share=True,
)
run.did("Within five folds of people, a map was learnt. {steps}", steps=wording.mapping(fitted))
run.did("{model} " + wording.INTERVALS, model=wording.forecasting(hazards, question.meaning))

# %% tags=["plot"]
run.figure(
    charts.risk_surface(surface, placed.loc[outcomes.index]),
    "The risk of {reached} within {years} years across the map, at an average velocity. Dots are "
    "landmarks; where there are none, it is a guess.",
    alt="A map shaded smoothly from low risk to high, with a switch for age.",
    share=charts.risk_surface(surface),
)
run.figure(
    charts.survival(curves),
    "Kaplan-Meier curves from each person's first landmark, with 95% intervals. They count "
    "diagnoses, which come later than onset, among those still alive and seen.",
    alt="Three falling curves, for the lowest, middle and highest third of forecast risk.",
    share=charts.survival(coarse, coarse=True),
)

# %% [markdown] report="The atlas as a forecast"
# ## The atlas as a forecast
#
# Shrinkage matters where paths are thin, as in a cohort of a few hundred. Lengths are compared on
# the landmarks that have two earlier visits, so that every path is complete.

# %%
atlases = {name: models[name] for name in ("Paper's atlas", "Shrunken atlas")}
shrunken = forecast.fit(atlases["Shrunken atlas"], placed, question.landmarks).atlas_
sections.forecast.shrunken_atlas(run, shrunken)
with run.optional("The comparison of lengths"):
    lengths = forecast.path_lengths(question, atlases, maps)
    run.table(lengths, "atlas_lengths", share=True)
    run.figure(
        charts.settings(lengths),
        "AUC for {reached} within {years} years, with 95% intervals, by the length of path.",
        alt="AUC for each path length, for the paper's atlas and the shrunken one.",
        share=True,
    )

# %% [markdown] report="Calibration, and the targets"
# ## Does 30% mean 30%?
#
# AUC only ranks. A forecast is *calibrated* if, of those told 30%, about 30% fall ill. Two numbers
# sum that up: observed over expected cases, and the *calibration slope*, which falls under one when
# the risks are too extreme. A model that is blind to diagnosis can be calibrated overall and wrong
# in each group, so we check the groups too.

# %%
judged = forecast.judge(outcomes, risks["Map"], risks["Paper's atlas"])
fifths = forecast.calibration(outcomes, risks[[*atlases, "Map", "All features"]])
sections.forecast.calibration(
    run, judged, forecast.targets(judged, scores.gain["All features"]), fifths
)
if "Map and diagnosis" in risks:
    run.table(
        forecast.calibration(outcomes, risks[["Map", "Map and diagnosis"]], by="diagnosis"),
        "calibration_by_diagnosis",
        "The mean forecast and the observed share, by diagnosis at the landmark. The saved map "
        "uses the second model for anyone whose diagnosis is known.",
        share=True,
        decimals=3,
    )

# %% [markdown] report="Lead time, other sites and other people"
# ## Does it hold further ahead, and elsewhere?
#
# The *lead time* is how long before the diagnosis a forecast was made. A lead of zero, the visit of
# the diagnosis itself, is close to what the first paper measured.

# %%
with run.optional("The comparison of lead times"):
    leads = forecast.lead_times(question, risks[["Map", "All features", "Age"]])
    run.table(leads, "lead_time", share=True)
    titles = {"x_title": "Years before the diagnosis", "y_title": "AUC"}
    run.figure(
        charts.lines(leads, "lead", "value", by="model", points=True, y_mark=0.5, **titles),
        "AUC against lead time, with 95% intervals.",
        alt="AUC against the years before diagnosis, for the map, all features and age.",
        share=True,
    )

# %% [markdown]
# The hardest test within one study holds out whole *sites*, so that each forecast is for a scanner
# that the model has never met. We also narrow the landmarks, and let the weights depend on age.

# %%
trio = {name: models[name] for name in ("Paper's atlas", "Map", "All features")}
settings = forecast.other_settings(question, risks[list(trio)])
with run.optional("Holding out sites"):
    by_site = forecast.folds_of_sites(question)
    site_maps = forecast.fold_maps(steps, question.visits, by_site, random_state=random_state)
    site_risks = forecast.held_out_risks(trio, site_maps, question.landmarks)
    settings["Sites held out"] = forecast.aucs(outcomes.assign(fold=by_site), site_risks)
sections.forecast.elsewhere(run, settings)

# %% [markdown]
# ## Save the map
#
# `person_report` places new people on it, with a model that also reads the current diagnosis where
# there is one. It is for research, not for care.

# %%
run.save_map(forecast.freeze(run.notebook, question, fitted, placed))
run.finish()

# %% [markdown]
# ## References
#
# The three papers are cited in their own analyses.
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
# - Joly P, Commenges D, Helmer C, Letenneur L (2002). A penalized likelihood approach for an
#   illness-death model with interval-censored data. *Biostatistics* 3.
#   [doi:10.1093/biostatistics/3.3.433](https://doi.org/10.1093/biostatistics/3.3.433)
