# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A map of stage and pace
#
# The papers' maps keep the directions in which people *differ*, and most of that is the anatomy
# that they were born with. Repeated visits show the directions in which people *change*. This
# analysis maps those. Each visit gets a **stage**, how far along the person is, and a **pace**, how
# fast they are moving. From the two we forecast every measurement, and the diagnosis.
#
# Up to 500 repeated measurements will do, regions or test scores, with gaps and uneven visits.
#
# ```bash
# morpho run progression_map -p cohort my_study/ --out results
# morpho run person_report -p map results/map.npz -p cohort new_people/ --out pages
# ```

# %% tags=["parameters"]
cohort = "simulated"  # People measured more than once: a cohort's name, or a path.
features = "auto"  # The map's input: auto (regional thickness if measured), all, or names.
n_directions = "auto"  # Patterns of change; auto keeps those above the noise (auto | 1 to 8).
horizon_years = "auto"  # How many years ahead to forecast (auto | 0.5 to 20.0).
end_stage = "auto"  # The diagnosis to forecast, or worse: auto, or a stage.
start_stage = "auto"  # The diagnosis at which a trial would enrol people: auto, or a stage.
min_age = "auto"  # Visits at a younger age are left out (auto | 0 to 120).
random_state = 0  # The seed for the folds (0 to 1000000).

# %%
from morpho_utils import charts
from morpho_utils.data import load_cohort
from morpho_utils.evaluation import estimates_table
from morpho_utils.methods import ProgressionModel
from morpho_utils.publish import Run
from morpho_utils.studies import courses, forecast, progression, rivals, wording

headline = "forecast_auc_(progression.*|all_features)|coverage_.*|error_over.*|auc_stage"
run = Run("progression_map", globals(), headline=headline)
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="Who is on the map"
# ## Learn how people change
#
# Person $i$'s standardised measurements, $t$ years after their first visit, are
#
# $$y_i(t) = m_i(t) + u_i + H(t)\, b_i + e.$$
#
# $m_i$ is what their age, sex and head size lead us to expect, and $u_i$ is their own level in each
# measurement. The few columns of $H$ are patterns of change that everyone shares, each a gentle
# curve in time, and $b_i$ says how fast this person moves along each. The noise $e$ is correlated
# across measurements, since a poor scan or a bad day lowers many at once. A gap simply drops out.
#
# The *stage* is one weighted sum of a person's levels, with the noise removed. The weights are
# those that best tell who is impaired, or soon will be. People are dealt into five folds, and each
# is placed by scanner offsets and a model that were learnt from the other four.

# %%
question = forecast.ask(
    study,
    features=features,
    horizon_years=horizon_years,
    start_stage=start_stage,
    end_stage=end_stage,
    min_age=min_age,
    random_state=random_state,
    gappy=True,
)
run.words = question.words
model = progression.model_for(question, n_directions)
followed = isinstance(model, ProgressionModel)
maps = progression.fold_maps(model, question)
placed = progression.held_out(maps)
fitted = progression.fit(model, question)
run.save_map(progression.freeze(model, question))
run.table(placed, "positions")
run.table(
    question.flow,
    "participant_flow",
    "Visits that pass the checks of measurement and age are placed. Any later rows choose those "
    "from which a diagnosis is forecast.",
    share=True,
)
run.did(wording.harmonisation(fitted.sites))
run.did(wording.staging(fitted.model))

# %% [markdown] report="The map"
# ## Read the map
#
# A stage of 3 means three years of typical decline beyond an unimpaired person of the same age. A
# pace of 0 is normal ageing, and 1 is the mean decline of the impaired. Both come from the person's
# visits *so far*, so a path never knows its own future.

# %% tags=["plot"]
latest = placed.drop_duplicates("subject", keep="last")
titles = courses.axis_titles(fitted.model)
if not followed:
    run.say(
        "**There is no pace**, because too few people were measured again after six months. This "
        "map sets the pattern of disease against that of healthy ageing instead.",
        share=True,
    )
elif not fitted.model.declines_:
    run.say(
        "**No decline was seen beyond normal ageing**, so stage and pace are in standard "
        "deviations here, and not in years.",
        share=True,
    )
run.figure(
    charts.stage_map(latest, titles),
    "Each person's latest visit, placed by a model that never saw them.",
    alt="A dot for each person, coloured by diagnosis where there is one.",
    share=charts.stage_density(latest, titles),
)
with run.optional("Recognising impairment"):
    found = progression.recognition(placed, question.fold)
    run.result("auc_stage", found, "AUC of stage for impairment at the first visit")
    run.say(
        "At a first visit, stage tells the impaired from the rest with an AUC of {auc}.",
        auc=found,
        share=True,
    )

# %% [markdown]
# One visit says a good deal about stage and little about pace, so its ellipse is tall. Each further
# visit narrows it. The same model, run forward in time, gives a *fan* for any measurement.

# %% tags=["plot"]
if followed:
    run.figure(
        charts.stage_explorer(latest, *courses.examples(question, fitted), titles=titles),
        "Choose a person, and add their visits one by one. Above, the green ellipse is where they "
        "stand, with 95% certainty; the dashed one is from their first visit. Below, the green fan "
        "forecasts a measurement, and hollow dots are visits that it has not yet seen.",
        alt="One person's path and ellipse on the map, above the forecast of one measurement.",
    )

# %% [markdown] report="What change is made of"
# ## What is change made of?
#
# A mixed model finds its directions only up to a rotation. We turn them until each rests on few
# measurements, and list first the one that moves the stage most. A pattern is a direction in which
# people's rates differ. It need not be a kind of person, and it may be ageing.

# %% tags=["plot"]
changes, mix = courses.patterns(fitted, question.visits)
run.table(changes.reset_index(names="feature"), "patterns", share=True)
for name, (title, caption) in courses.pattern_words(changes, followed).items():
    run.figure(
        charts.regions(changes[name], title=title, limit=changes[name].abs().max()),
        caption,
        alt=f"{title}, for the measurements in which it is largest.",
        share=True,
    )
if len(mix):
    plentiful = bool(mix["people"].min() >= 5)  # or the other shares would give away a small one
    run.table(mix, "pattern_mix", share=plentiful)
    run.figure(
        charts.heatmap(mix, "pattern", "diagnosis", "share", number_format=".0%"),
        "The pattern along which people move fastest, by their latest diagnosis. *None* is for "
        "those who are not clearly faster than average along any.",
        alt="The share of each diagnosis that follows each pattern.",
        share=plentiful,
    )

# %% [markdown] report="Forecasts of measurements"
# ## Forecast every measurement
#
# We show the model each held-out person's first two visits, and forecast all their later ones. The
# rival is the last value, carried forward. An honest 95% fan holds about 95% of what follows, both
# soon and much later. `SavedMap.forecast` gives the same fans for new people.

# %%
with run.optional("The test of forecast measurements"):
    later = courses.later_measurements(model, question)
    accuracy = courses.accuracy(later)
    run.record(
        accuracy.estimates,
        error_over_last_value="Error of forecast measurements, over that of the last value",
        coverage_near="Share of the sooner measurements inside the 95% fan",
        coverage_far="Share of the later measurements inside the 95% fan",
    )
    run.say(
        "The forecasts' error is **{error_over_last_value}** times that of the last value. Up to "
        "{split:.1f} years ahead, the fans hold {coverage_near:.1%} of the measurements.",
        split=later["ahead"].median(),
        share=True,
        **accuracy.estimates,
    )
    if far := accuracy.estimates.get("coverage_far"):
        run.say("Further ahead they hold {far:.1%}.", far=far, share=True)
    caption = "Root mean square errors, in each measurement's own units."
    few = len(accuracy.errors) <= 12
    run.table(accuracy.errors, "measurement_errors", caption if few else None, share=True)

# %% [markdown] report="Pace by group, and a trial"
# ## Would it make a trial smaller?
#
# A path's stages lean on one another, so a test on them would partly test the model's own forecast.
# Here each visit is therefore staged *alone*. A mixed model from statsmodels compares the yearly
# change of that score in people who are ever impaired with that in people who never are.

# %%
with run.optional("The comparison of paces"):
    groups = courses.by_course(model, question)
    terms, faster = courses.compare_paces(groups, study.covariates)
    run.result("pace_difference", faster, "Extra yearly change of stage in the ever impaired")
    run.table(
        terms,
        "pace_by_group",
        "Fixed effects of the mixed model, in units of stage, with 95% intervals.",
        share=True,
        decimals=3,
    )
    run.did(wording.slopes(study.covariates))

# %% tags=["plot"]
with run.optional("The size of a trial"):
    sizes = courses.trial_sizes(question, courses.by_course(model, question))
    for name, size in sizes.items():
        run.result(f"trial_size_{name.lower()}", size, f"People in each arm of a trial of: {name}")
    run.table(
        estimates_table(sizes, name="outcome").rename(columns={"value": "in each arm"}),
        "trial_sizes",
        "People needed in each arm, with 95% intervals, by a trial of {years} years that enrols at "
        "{start}. It has 80% power to see a quarter of the decline beyond normal ageing prevented, "
        "if nobody leaves.",
        share=True,
        decimals=0,
    )

# %% [markdown] report="Forecasts of the diagnosis"
# ## Forecast the diagnosis
#
# Landmarks and the illness-death model are those of [Does it
# predict?](does_it_predict). The first forecast reads stage, pace and age. The second, which
# a person's page uses, adds the diagnosis, the MMSE and the cohort's covariates wherever they are
# known. "All features" takes every measurement and its velocity, with a ridge penalty.

# %%
run.stop_unless(
    question.answerable,
    "**No diagnosis is forecast.** That needs twenty people who reach {reached} within {years} "
    "years of a visit, and twenty who do not.",
)
models = progression.hazard_models(question)
risks = forecast.held_out_risks(models, maps, question.landmarks)
risks = risks.join(progression.rival_risks(question))
scores = forecast.compare(question.outcomes, risks, against=progression.PLAIN)
for name, score in scores.auc.items():
    key = progression.KEYS.get(name, rivals.key(name))
    run.result(f"forecast_auc_{key}", score, f"AUC at {question.horizon_years:g} years: {name}")
gain = scores.gain["All features"]
run.result("forecast_gain_over_all_features", gain, "Stage, pace and age minus all features")
run.say(
    "Each risk is {meaning}. Stage, pace and age have an AUC of **{auc}**, which differs from that "
    "of all features by {gain:+.3f}.",
    meaning=question.meaning,
    auc=scores.auc[progression.PLAIN],
    gain=gain,
    share=True,
)
hazards = forecast.fit(models[progression.PLAIN], fitted.place(question.visits), question.landmarks)
run.did("{model} " + wording.INTERVALS, model=wording.forecasting(hazards, question.meaning))

# %% tags=["plot"]
aucs = estimates_table(scores.auc)
aucs["input"] = aucs["model"].isin(models).map({True: "This map", False: "No map"})
run.table(aucs, "forecast_auc", share=True)
run.figure(
    charts.intervals(aucs, by="input"),
    "AUC for {reached} within {years} years in held-out people, with 95% intervals.",
    alt="The AUC of each forecast with its interval.",
    share=True,
)

# %% [markdown]
# A risk that is right on average can still be wrong for everyone with a low MMSE, or for everyone
# seen once. So we set the cases that were observed against those expected, group by group.

# %% tags=["plot"]
with run.optional("Calibration in groups"):
    ratios = progression.calibration_in_groups(question, risks[progression.INFORMED])
    run.table(ratios, "calibration_in_groups", share=True)
    run.figure(
        charts.intervals(ratios, label="group", title="Observed over expected cases", reference=1),
        "The risk on a person's page, in held-out people, with 95% intervals. Right of the line, "
        "it is too low.",
        alt="Observed over expected cases in each group, around a line at one.",
        share=True,
    )
run.finish()

# %% [markdown]
# ## Limits
#
# - No open cohort has repeated regional scans, so only simulation shows the gain over all features.
# - A fan's middle line is calibrated on people who came back, and they are the healthier ones.
# - The unit of stage is the mean decline of the impaired. Where few were followed, or they changed
#   little, a year is small and stages run to dozens. Their order is unaffected.
# - Ellipses and fans take the fitted model as given. With under two hundred people followed, they
#   are a little too narrow.
#
# ## References
#
# - Laird NM, Ware JH (1982). Random-effects models for longitudinal data. *Biometrics* 38.
#   [doi:10.2307/2529876](https://doi.org/10.2307/2529876)
