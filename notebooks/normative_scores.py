# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Z-scores and centiles to take away
#
# Is this hippocampus small for a woman of 74, on this scanner? A *normative model* answers as a
# child's growth chart does. It learns from healthy people what to expect and how much they differ,
# and says how many standard deviations (SDs) each measurement lies from that: its *z-score*.
#
# It takes any numeric measurements, and needs twenty healthy people: the cohort's own controls, or
# a `reference`. You get `tables/z_scores.csv` and `tables/centiles.csv`, with a row for each visit.
#
# ```bash
# morpho run normative_scores -p cohort my_study/ --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # The people to score: a cohort's name, or a path.
reference = "none"  # Healthy people to add to the cohort's own controls: a name, a path, or none.
control_group = "auto"  # The groups or stages that are healthy, separated by commas, or auto.
features = "auto"  # What to score: "auto", "all", or column names separated by commas.
curves = "auto"  # The features whose centile curves are drawn, separated by commas, or auto.
random_state = 0  # The seed for folds (0 to 1000000).

# %%
from morpho_utils import charts
from morpho_utils.data import load_cohort
from morpho_utils.data.ledger import some
from morpho_utils.evaluation import calibration
from morpho_utils.methods import CentileModel
from morpho_utils.publish import Run
from morpho_utils.studies import norms

run = Run("normative_scores", globals())
study = load_cohort(cohort)
norm_group = None if reference in ("none", "", cohort) else load_cohort(reference)
run.uses(*filter(None, [study, norm_group]))

# %% [markdown] report="Who defines normal"
# ## Choose the healthy people
#
# Each control counts once, at their first usable visit. A reference adds people and ages, but only
# the cohort's own controls can say what its scanners do. So the two are fitted together, as
# separate sites. Anyone who is in both is taken out of the reference.

# %%
data = norms.choose_people(study, norm_group, features=features, control_group=control_group)
run.words = {"n_controls": len(data.controls), "n_outside": len(data.outside), "who": data.who}
run.say("The cohort's controls are {who}: **{n_controls}** people.", share=True)
if data.reference_flow is not None:
    caption = "The reference adds {n_outside} people. These were left after each rule."
    run.table(
        data.reference_flow, "reference_flow", caption, share=True, data=run.label(norm_group)
    )
if unused := [name for name in study.features if name not in [*data.features, *data.covariates]]:
    run.say(
        "Not scored: {names}. Name any in `features` to include it"
        + ("." if norm_group is None else ", if the reference has it too."),
        names=some(unused),
        share=True,
    )

# %% [markdown] report="The scores"
# ## Learn the mean and the spread, and score everyone
#
# The expected value follows a smooth curve in age, and shifts with sex, site and any covariates.
# The spread depends on them too, because some scanners are noisier than others. A model flatters
# the people that it learnt from, which would make controls look more alike than they are. So we
# *cross-fit*: each tenth of the controls is scored, at all their visits, by a model of the rest.

# %%
model = CentileModel(data.features, covariates=data.covariates)
scores = norms.cross_fit(data, model, n_splits=10, random_state=random_state)
run.table(norms.takeaway(data, scores.z), "z_scores")
run.table(norms.takeaway(data, norms.centiles(scores.z)), "centiles")

# %%
notes = norms.notes(data, scores)
run.words["adjusted"] = norms.adjusted_for(scores.model)
run.table(notes, "visits")
run.say(
    f"Measurements scored: **{scores.model.scored_.sum()}**, allowing for {{adjusted}}.", share=True
)
run.say(
    "They are in `tables/z_scores.csv` and `tables/centiles.csv`, where a gap stays a gap. "
    "`tables/visits.csv` says how each visit was scored."
)
run.table(norms.account(notes), "participant_flow", "What became of every visit.", share=True)
if blank := list(scores.z.columns[~scores.model.scored_]):
    run.say(
        "Constant or rare in healthy people, so left blank: {names}.", names=some(blank), share=True
    )
if dropped := [name for name in study.covariates if name not in scores.model.terms_.used_]:
    run.say(
        "**Not allowed for: {names}.** A covariate must vary, and be known in half of the healthy "
        "people, a reference's included.",
        names=some(dropped),
        share=True,
    )
run.did(
    "Measurements became z-scores under a normal model of "
    + ("{n_controls} controls" if norm_group is None else "a reference and any controls")
    + ", whose mean and variance depended on {adjusted}. Age entered the mean as a "
    "penalised spline and sites as random effects, with a log scale where that fitted better. "
    "Controls were scored by ten-fold cross-fitting."
)

# %% [markdown]
# What is unknown widens the expected range, and so pulls a z-score towards zero.

# %%
cautions = {
    "no_controls": "**People at a site with no controls: {n}.** Their scanner's offset is unknown. "
    "It widens their range but stays in their scores, where it can pass for disease.",
    "few_controls": "People at a site with under ten controls, so with an uncertain offset: {n}.",
    "no_covariate": "People who lack a covariate, such as sex, and so have a wider range: {n}.",
}
for kind, n in norms.cautions(notes).items():
    if n:
        run.say(cautions[kind], n=n, share=True)

# %% [markdown] report="Centile curves"
# ## Draw the growth charts
#
# A *centile* is the share of comparable healthy people who measure less. One chart cannot show
# every site and both sexes, so the curves are for the average of them. Each person is drawn at the
# value that has their own centile there.

# %%
drawn = norms.to_draw(data, scores, curves)

# %% tags=["plot"]
with run.optional("The drawing of centile curves"):
    for name in drawn:
        lines = norms.curves(data, scores, name)
        run.figure(
            charts.centile_curves(lines, norms.on_curves(data, scores, name), title=name),
            "Healthy centiles of {name}. Each dot is one of up to 1,500 people at their first "
            "score, moved to the average covariates and site.",
            alt="Five centile curves of {name} against age, with people scattered around them.",
            share=charts.centile_curves(lines, title=name),
            name=name,
        )

# %% [markdown] report="Can the scores be trusted?"
# ## Check the scores in controls that the model never saw
#
# If the model is right, held-out controls have a mean of 0 and an SD of 1 at every site and age,
# and 4.6% of their scores lie beyond ±2. An SD above 1 means that healthy people are too often
# called abnormal. Intervals come from resampling people. Each site's other controls helped to fit
# the model, so this does not show how the scores would do on a scanner with no controls.

# %%
by_site = by_age = None
with run.optional("The check of calibration"):
    z, held = norms.held_out(data, scores)
    overall, each = calibration.summarise(z), calibration.by_feature(z, held)
    by_site = calibration.by_group(z, calibration.pooled_sites(held["site"]))
    by_age = calibration.by_group(z, calibration.age_bands(held["age"]))
    run.record(
        {f"controls_{name}": estimate for name, estimate in overall.items()},
        controls_mean="Held-out controls' mean z-score, which should be 0",
        controls_sd="Their SD, which should be 1",
        controls_beyond_2="The share of their scores beyond ±2, which should be 0.046",
    )
    run.say("Held-out controls' z-scores have an SD of {sd}.", **overall, share=True)
    run.say("The share beyond ±2 is {beyond_2:.1%}.", **overall, share=True)
    for name, table in {"site": by_site, "age": by_age, "feature": each}.items():
        run.table(table, f"calibration_by_{name}", share=True, decimals=3)
    if each["doubtful"].any():
        run.say(
            "**Do not rely on the centiles of {names}.** Their scores in controls are far from a "
            "normal curve, as happens with a ceiling, a few possible values or failed scans. "
            "`tables/calibration_by_feature.csv` has each measurement.",
            names=some(each["feature"][each["doubtful"]]),
            share=True,
        )
    run.did("Intervals come from 1,000 resamples of the held-out controls.")

# %% tags=["plot"]
if by_site is not None:
    run.figure(
        charts.checks(
            by_site.query("statistic == 'sd'"), title="SD of z-scores", expected=1, band=(0.85, 1.2)
        ),
        "Held-out controls' spread at each site, over all measurements, with 95% intervals. The "
        "band is 0.85 to 1.2. Sites with under ten controls are pooled.",
        alt="The SD of controls' z-scores at each site, against the ideal of one.",
        share=True,
    )
    run.figure(
        charts.checks(
            by_age.query("statistic == 'beyond_2'"),
            title="Scores beyond ±2",
            expected=calibration.EXPECTED["beyond_2"],
            band=(0.03, 0.07),
            percent=True,
        ),
        "Held-out controls' extreme scores by age, with 95% intervals. The band is 3 to 7%.",
        alt="The share of controls' z-scores beyond two in each age band, against the ideal.",
        share=True,
    )

# %% [markdown] report="Everyone else"
# ## Where do the others differ?
#
# This is a first look. `compare_groups` gives each difference an interval and a test.

# %%
typical, n_others = norms.patients(data, scores)
if len(typical):
    run.figure(
        charts.regions(typical, title="Mean z-score", limit=charts.colour_limit(typical)),
        "The mean z-scores furthest from zero, at the first visit of the {n} people who are "
        "labelled as other than controls. Where a brain is drawn, each region shows the mean of "
        "its measurements, and the left hemisphere is on top.",
        alt="The largest mean z-scores outside the controls, as bars and, for cortex, on a brain.",
        share=True,
        n=n_others,
    )
else:
    run.say("Too few people are labelled as other than controls to describe them.", share=True)
run.finish()

# %% [markdown]
# ## References
#
# - Rigby RA, Stasinopoulos DM (2005). Generalized additive models for location, scale and shape.
#   *Applied Statistics* 54.
#   [doi:10.1111/j.1467-9876.2005.00510.x](https://doi.org/10.1111/j.1467-9876.2005.00510.x)
# - Eilers PHC, Marx BD (1996). Flexible smoothing with B-splines and penalties. *Statistical
#   Science* 11. [doi:10.1214/ss/1038425655](https://doi.org/10.1214/ss/1038425655)
