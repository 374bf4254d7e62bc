# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Know your cohort
#
# A map will draw whatever it is given. Give it a thickness of -999, a scanner that changed halfway
# through the study, or a test that only patients took, and it will draw those too, as convincingly
# as it draws a disease. This is the inspection to make before fitting anything.
#
# ```bash
# morpho data check my_study/
# morpho run cohort_check -p cohort my_study/ --out checked
# ```
#
# The first prints these checks in the terminal, and the second makes a report with the full lists.

# %% tags=["parameters"]
cohort = "simulated"  # The people to inspect: a cohort's name, or a path.
n_shown = 80  # People drawn in the follow-up timeline (1 to 300).

# %%
from morpho_utils import charts
from morpho_utils.data import checks, load_cohort
from morpho_utils.evaluation import mean
from morpho_utils.publish import Run
from morpho_utils.studies import support

run = Run("cohort_check", globals())
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="What was read"
# ## Start with what was read
#
# Whatever its files looked like, a cohort becomes one table with a row per *visit*: one person on
# one day. Compare the counts with the ones you expected, and read which columns were set aside.

# %%
run.table(checks.overview(study), "overview", "The cohort as Morpho read it.")
for note in () if run.private else study.notes:  # a private run has shown them above
    run.say("- {note}", note=note)

# %% [markdown] report="Rows left out"
# Look first for *unmatched IDs*, people who are in one file and not in another. A few are normal.
# Hundreds usually mean that one file says `sub-007` and the other `007`.

# %%
if len(study.excluded):
    run.table(study.excluded, "rows_left_out")
    caption = "Why rows were left out. `tables/rows_left_out.csv` gives each one's file and row."
    run.table(checks.exclusions(study), "reasons_left_out", caption)
else:
    run.say("No row was left out on reading.", share=True)

# %% [markdown] report="Who is in the cohort"
# ## How do the groups differ?
#
# Table 1 groups people by their first diagnosis, and counts each *person* once. Whatever differs
# between the groups is something that a model can use in place of the disease: if patients are
# older, a score that only knows age will seem to detect it. The people who get *worse* are the
# events of a forecast, and their number sets the width of its interval.

# %%
people = study.table.groupby("subject")
followed = people["years"].last()
run.result("mean_age", mean(people["age"].first()), "Mean age at the first visit, in years")
run.result("mean_follow_up", mean(followed), "Mean follow-up, in years")
caption = "Count (share) or mean (SD). A measurement is each person's first."
run.table(checks.table_one(study), "table_one", caption)
run.table(
    checks.characteristics(study).query("group != 'All'"),
    "characteristics",
    "People by first diagnosis, with the number behind each mean.",
    share=True,
    decimals=1,
)

# %% [markdown] report="Follow-up"
# ## Who leaves, and when?
#
# If the ill leave soonest, the late years of a study describe its survivors, and an average drawn
# through them can *improve* while every person in it declines. Calling someone with a short line
# "stable" says only that they had not converted by the time they left.

# %%
visits, remaining = checks.timeline(study, max_people=n_shown), checks.follow_up(study)
run.table(remaining, "follow_up", share=True)
if followed.max() < 1:
    run.say(
        "Nobody was followed for a year, so there are **no trajectories** to study.", share=True
    )

# %% tags=["plot"]
if followed.max() >= 1:
    run.figure(
        charts.timeline(visits),
        f"The visits of {visits['person'].nunique()} people, taken evenly from the cohort in order "
        "of first diagnosis and length of follow-up.",
        alt="One horizontal line per person, with a dot at each visit coloured by diagnosis.",
    )
    titles = {"x_title": "Years since the first visit", "y_title": "People still followed"}
    run.figure(
        charts.separate(
            charts.lines(remaining, "year", "people", by="diagnosis", points=True, **titles)
        ),
        "How many people of each first diagnosis were followed for at least this long.",
        alt="Falling lines, one per first diagnosis, of people remaining against years.",
        share=True,
    )

# %% [markdown] report="Missing values"
# ## A gap can be a diagnosis in disguise
#
# What matters is less how much is missing than *for whom*. If a test is skipped when a patient is
# too ill to take it, the gap itself predicts the diagnosis, and filling it with the mean makes the
# sickest people look average.

# %%
missing = checks.missingness(study)
diagnosed = missing[missing["diagnosis"] != "Unknown"]
shown = diagnosed if len(diagnosed) else missing
run.table(missing, "missingness", share=True)
if not shown["missing"].any():
    run.say("No measurement is missing.", share=True)

# %% tags=["plot"]
if shown["missing"].any():
    run.figure(
        charts.gaps(shown),
        "Missing values by diagnosis, with related measurements pooled. Dots that lie apart mark a "
        "measurement whose absence says something about the diagnosis.",
        alt="A row of dots for each measurement, one dot per diagnosis, from 0 to 100% missing.",
        share=True,
    )

# %% [markdown] report="Mixed methods"
# ## A new scanner looks like a new brain
#
# Thickness depends on the magnet's field strength, on the version of FreeSurfer, on whether scans
# were processed singly or as a series (the *stream*), and on the atlas. A mixture *between* people
# adds noise, or bias if it follows the diagnosis. A change *within* a person is drawn as a step
# along their path.

# %%
if len(mixed := checks.mixtures(study)):
    run.table(mixed, "mixed_methods", "Methods that vary, and how many people cross between them.")
else:
    run.say("The files record no mixture of field strengths, versions, streams or atlases.")

# %% [markdown] report="Values to look at"
# ## Flag odd values, and leave them in
#
# An *implausible* value is off its test's scale, or beyond what a person can have. An *outlier* is
# a brain measurement more than six robust standard deviations from the median. Two visits with
# identical thickness in every region are almost surely one scan, entered twice. Nothing is removed,
# because the thinnest cortex may be the most important one. If a segmentation failed, mark it
# `Fail` in a `qc` column, and decide that before you have seen what it does to your result.

# %%
if len(suspect := checks.suspect_values(study)):
    run.table(suspect, "suspect_values")
    caption = f"Up to five of each kind, out of {len(suspect):,} in `tables/suspect_values.csv`."
    run.table(suspect.groupby("problem").head(5), "suspect_examples", caption)
else:
    run.say("The cohort has no implausible value, outlier or repeated scan.")

# %% [markdown] report="Which notebooks to run"
# ## What these data can support
#
# A "yes" means that the analysis runs with its default settings. It does not promise a narrow
# interval: with ten people who convert, expect an AUC to be uncertain by about 0.2 either way.

# %%
run.table(support.supported_notebooks(study), "supported_notebooks", "What to run next.")
run.finish(
    "People were grouped by their first recorded diagnosis and described by their first value of "
    "each measurement. Values outside a test's scale, and brain measurements more than six robust "
    "standard deviations from the median, were flagged but kept. Intervals come from 1,000 "
    "resamples of people."
)
