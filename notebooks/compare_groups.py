# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Compare groups, with no map
#
# Which measurements differ between patients and controls, and by how much? Who declines faster?
# How well do all the measurements together tell the groups apart? These plain questions come
# before any map, and their answers are what a map has to beat.
#
# It takes any numeric measurements, and needs ten people on each side of a *contrast*. The sides
# are made of diagnoses, or of the labels in a `group` column.
#
# ```bash
# morpho run compare_groups -p cohort visits.csv -p contrast "Dementia vs CN" --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # The people to compare: a cohort's name, or a path.
by = "auto"  # What makes the groups; auto prefers a group column (auto | diagnosis | group).
contrast = "auto"  # The two sides, such as "MCI,Dementia vs CN", or auto.
features = "auto"  # What to compare: "auto", "all", or column names separated by commas.
baseline = "auto"  # The columns to beat, separated by commas; auto is age, sex and any covariates.
outcome = "auto"  # The features to follow over time, separated by commas, or auto.
min_age = "auto"  # Visits at a younger age are left out (auto | 0 to 120).
false_discovery_rate = 0.05  # The share of findings that may be false (0.001 to 0.5).
random_state = 0  # The seed for folds (0 to 1000000).

# %%
from morpho_utils import charts, sections
from morpho_utils.data import load_cohort
from morpho_utils.data.ledger import some
from morpho_utils.evaluation import Estimate
from morpho_utils.publish import Run
from morpho_utils.studies import all_features, groups, measurements, wording

run = Run("compare_groups", globals(), headline="auc_.*")
study = load_cohort(cohort)
run.uses(study)
baseline_names = all_features.baseline_columns(study, baseline)

# %% [markdown] report="Who was compared"
# ## Choose the groups
#
# A person keeps the label of their first usable visit, so that nobody is counted twice. Left to
# itself, the contrast sets all later stages against the first, or the largest other group against
# the controls. Where most columns are brain measurements, only those are compared.

# %%
data = groups.choose_groups(study, by=by, contrast=contrast, features=features, min_age=min_age)
to_follow = groups.outcomes(data, outcome)
run.words = data.words
run.say(
    "By {by}, {n_cases} people labelled **{cases}** are compared with {n_others} labelled "
    "**{others}**, on {inputs}.",
    inputs=some(data.features) if len(data.features) <= 6 else f"{len(data.features)} measurements",
    share=True,
)
if unused := [name for name in study.features if name not in [*data.features, "eTIV"]]:
    run.say(
        "Not compared: {names}. Name any in `features` to include it.",
        names=some(unused),
        share=True,
    )
run.table(data.flow, "participant_flow", "People and visits left after each rule.", share=True)
run.table(groups.describe(data), "groups", "The groups at entry.", share=True, decimals=1)

# %% [markdown] report="Which measurements differ?"
# ## Estimate each difference
#
# Each measurement is regressed on the group, and on whatever else could explain a difference. The
# *effect size* is the difference that remains, in standard deviations (SDs) between like people.
# Among hundreds of tests some pass by luck, so we control the *false discovery rate*: of the
# measurements whose *q* is below 0.05, about 5% at most are expected to be false leads.

# %%
terms, adjusted = groups.adjustments(data)
effects = groups.differences(data, terms)
tested = effects.dropna(subset="p")
found = tested["q"] < false_discovery_rate
run.table(effects, "effects", share=True, decimals=4)
run.result("n_features_found", Estimate.point(found.sum(), len(data.first)))
run.say(
    f"**{found.sum()} of {len(tested)}** measurements differ at a false discovery rate of "
    f"{100 * false_discovery_rate:g}%, adjusted for {{adjusted}}. `tables/effects.csv` has each "
    "one's effect size (`value`), p and q, and its difference in its own units.",
    adjusted=adjusted,
    share=True,
)
if untested := list(effects["feature"][effects["p"].isna()]):
    run.say("Too rare or too uniform to test: {names}.", names=some(untested), share=True)
run.did(
    "At their first usable visit, {n_cases} people ({cases}) were compared with {n_others} "
    "({others}) by linear regression adjusted for {adjusted}, with HC3 standard errors and "
    "Benjamini-Hochberg control of false discoveries. Effect sizes are in residual SDs.",
    adjusted=adjusted,
)

# %% tags=["plot"]
marked = tested.assign(found=found)
run.figure(
    charts.effect_sizes(marked.loc[marked["value"].abs().nlargest(12).index]),
    "The largest effect sizes, with 95% intervals. Below zero, the measurement is lower in {cases} "
    "than in {others}. The largest of many tend to be overestimates.",
    alt="Adjusted differences between the groups with their intervals, the largest first.",
    share=True,
)
for kind, brain in charts.effect_brains(marked).items():
    run.figure(
        brain,
        "Effect sizes for cortical {kind}. A finding passes the control of false discoveries. "
        "Regions that are left out are grey. The left hemisphere is on top.",
        alt="Brains coloured brown where {cases} have less {kind}, and green where more.",
        share=True,
        kind=kind,
    )

# %% [markdown] report="All the measurements together"
# ## Can all the measurements together tell the groups apart?
#
# A few informative measurements can drown among hundreds, in a map as in an ordinary regression.
# An *elastic net* is a regression that pays a penalty for each measurement that it uses, and so
# finds them. We hold out a tenth of the people at a time, and learn the scaling and the penalty
# from the rest. The *AUC* is the chance that a case scores above a control: 0.5 is guessing.
#
# These measurements are not adjusted, so they can score by showing age or sex. The *baseline* says
# how far that alone would get. Set it to whatever you would know without them.

# %%
plain = all_features.compare(
    data.first, data.case, data.features, baseline_names, random_state=random_state
)
sections.all_features(run, plain, "telling {cases} from {others}")
if unequal := [name for name in groups.imbalance(data) if name not in baseline_names]:
    run.say(
        "**The sides also differ in {names},** which the measurements may give away. Add that to "
        "`baseline` to see how much.",
        names=measurements.in_words(unequal),
        share=True,
    )
if circular := groups.diagnostic_tests(data):
    run.say(
        "**Diagnoses are often made from {names}.** If so here, this AUC is partly circular.",
        names=some(circular),
        share=True,
    )
run.did(wording.INTERVALS)

# %% [markdown] report="Change over time"
# ## Estimate each group's yearly change
#
# A *mixed model* gives each person their own straight line, and each group an average line. It uses
# every visit, in every group. People who decline fastest often leave first, and tests with a
# ceiling do not fall in straight lines, so read the slopes beside the picture.

# %%
entry, held_fixed = groups.slope_terms(data)
models = {}
for name in to_follow:
    with run.optional("A model of change"):
        models[name] = groups.slopes(data, name, entry)
        if not models[name].converged:
            run.say(
                "**The model of {name} did not converge.** Read it with care.",
                name=name,
                share=True,
            )
    if data.visits["subject"].is_unique:
        break

# %%
if models:
    rates, (name, model) = groups.slope_table(models), next(iter(models.items()))
    run.table(
        rates,
        "slopes",
        "Change a year in each measurement's own units, with 95% intervals, adjusted for {terms} "
        "at entry. The people are those measured again; a group needs five.",
        share=True,
        decimals=groups.decimals(rates["value"].abs().groupby(rates["feature"]).max().nsmallest(1)),
        terms=held_fixed,
    )
    run.did(
        "Yearly change was estimated by linear mixed models with a random start and slope for each "
        "person, both adjusted for {terms} at entry.",
        terms=held_fixed,
    )
    with run.optional("The contrast of slopes"):
        extra = model.difference(data.cases, data.others)
        run.result(
            "slope_difference", extra, "The difference in yearly change, for the first outcome"
        )
        run.say(
            "The slope of {name} in {cases} {verdict} that in {others}: the difference is "
            f"{{extra:+z.{groups.decimals(rates['value'][rates['feature'] == name])}f}} a year.",
            name=name,
            verdict=extra.side("is above", "is below", "cannot be told apart from"),
            extra=extra,
            share=True,
        )

# %% tags=["plot"]
if models:
    rows = groups.followed(data, name)
    lines = groups.mean_lines(rows, model)
    run.figure(
        charts.spaghetti(lines, rows, title=name),
        "Each thin line is one of up to 150 people. The thick lines are the mixed model's.",
        alt="Lines of {name} over time for single people, under a thick line for each group.",
        share=charts.spaghetti(lines, title=name),
        name=name,
    )
    run.table(model.about, "mixed_model_fit", "The mixed model, as statsmodels sums it up.")
    run.table(model.terms, "mixed_model", "Its terms. Covariates are centred, and in SDs.")

# %% [markdown] report="Converters"
# ## List those whose diagnosis got worse
#
# A change happened at some time between two visits, so the list gives both. It names people, so
# only a private run shows it, and a shareable run does not write it.

# %%
worse = groups.converters(data)
if groups.diagnosed_again(data):
    run.say("People whose diagnosis got worse after entry: **{n}**.", n=len(worse), share=True)
else:
    run.say("Nobody here has a second diagnosis, so conversions cannot be seen.", share=True)
run.table(
    worse, "converters", "The converters." if run.private and len(worse) else None, decimals=1
)
if len(worse) and not run.private:
    run.say("`tables/converters.csv` lists them, with the visits between which it happened.")
run.finish()

# %% [markdown]
# ## References
#
# - Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate. *Journal of the Royal
#   Statistical Society B* 57.
#   [doi:10.1111/j.2517-6161.1995.tb02031.x](https://doi.org/10.1111/j.2517-6161.1995.tb02031.x)
# - Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. *Journal of
#   the Royal Statistical Society B* 67.
#   [doi:10.1111/j.1467-9868.2005.00503.x](https://doi.org/10.1111/j.1467-9868.2005.00503.x)
