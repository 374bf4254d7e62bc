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
# as it draws a disease. What should you look at before fitting anything?
#
# This chapter is that inspection, and the first notebook to run on your own files. By its end you
# can say who is in a cohort, for how long they were followed, what is missing and for whom, and
# which of the other chapters the data can support.
#
# **You need** a little pandas. **It takes** about 20 minutes.

# %% [markdown]
# ## Start with what was read
#
# By default we inspect the simulated study that the other lessons use. The fixed text describes
# that default; every number is computed.

# %% tags=["parameters"]
cohort = "simulated"  # The people to inspect: a cohort's name, or a path.
n_shown = 80  # People drawn in the follow-up timeline (1 to 300).

# %%
from morpho_utils import charts, load_cohort
from morpho_utils.charts.cohort import gaps, timeline
from morpho_utils.data import checks
from morpho_utils.evaluation import metrics
from morpho_utils.publish.pages import plain
from morpho_utils.publish.run import Run, check

run = Run("cohort_check", globals())
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="What was read"
# Whatever its files looked like, a cohort becomes one table with a row per *visit*: one person on
# one day. Compare the counts below with the ones you expected. A difference found now costs a
# minute; found after the analysis, it costs the analysis.

# %% tags=["plot"]
run.table(checks.overview(study), "overview", "The cohort as Morpho read it.")
if study.notes:
    run.say("\n".join(f"- {plain(note)}" for note in study.notes))

# %% [markdown]
# ## A reader should count what it drops, and never guess
#
# Simulated data are tidy, so here is something closer to life: six invented rows, saved by a
# spreadsheet with a title, semicolons and decimal commas. Find what is wrong with them before you
# read on.

# %% tags=["lesson"]
from pathlib import Path
from tempfile import TemporaryDirectory

sheet = """Memory clinic export
Subject;Date;Age;Sex;Diagnosis;MMSE;lh_entorhinal_thickness
007;14/03/2019;71,5;F;CN;29;3,41
007;25/03/2020;72,5;F;MCI;27;0
007;25/03/2020;72,5;F;MCI;27;0
012;13/11/2018;80,1;M;Prodromal;25;2,95
015;20/01/2021;;F;CN;30;3,52
021;17/06/2021;66,0;M;CN;99;3,60
"""


def read(text):
    with TemporaryDirectory() as folder:
        Path(folder, "clinic.csv").write_text(text, encoding="utf-8")
        return load_cohort(Path(folder, "clinic.csv"))


# %% [markdown]
# The title and the commas can be read in only one way, so they cause no trouble. The first thing
# that *does* is a word whose meaning only the clinic knows.

# %% tags=["lesson"]
from morpho_utils import MorphoError

try:
    read(sheet)
except MorphoError as refusal:
    run.say(f"> {plain(refusal)}")

# %% [markdown]
# Treating that label as missing would have let the analysis run, minus every prodromal patient.
# Suppose that the clinic tells us it means mild cognitive impairment (MCI).

# %% tags=["lesson"]
clinic = read(sheet.replace("Prodromal", "MCI"))
run.table(clinic.table, "example_kept", "The rows that were kept.", data="Invented rows")
run.table(clinic.excluded, "example_left_out", "The rows that were not.", data="Invented rows")

# %% [markdown]
# Four rows kept and two left out account for all six. The thickness of zero, which is FreeSurfer's
# way of saying "not measured", has become a gap. The MMSE of 99, on a test that is scored out of
# 30, is still there: only you can know what it stood for. We will catch it below.

# %% [markdown] report="Rows left out"
# Now the same account for the whole cohort. Look first for *unmatched IDs*, people who are in one
# file and not in another. A few are normal. Hundreds usually mean that one file says `sub-007` and
# the other `007`.

# %% tags=["plot"]
if len(study.excluded):
    run.table(study.excluded, "rows_left_out")
    run.table(
        checks.exclusions(study),
        "reasons_left_out",
        "Why rows were left out. `tables/rows_left_out.csv` gives each one's file and row.",
    )
else:
    run.say("No row was left out on reading.", share=True)

# %% [markdown] report="Who is in the cohort"
# ## The groups differ before any disease is measured
#
# Clinical papers open with a "Table 1" that describes each group. Ours groups people by their first
# diagnosis: cognitively normal (CN), MCI or dementia. It counts each *person* once. Averaging over
# visits would give most weight to those who stayed longest, who tend to be the healthiest.

# %%
people = study.table.groupby("subject")[["age", "diagnosis"]].first()
last = study.table.groupby("subject")[["years", "diagnosis"]].last()
age = metrics.mean(people["age"])
followed = metrics.mean(last["years"])

# %% tags=["plot"]
run.result("mean_age", age, "Mean age at the first visit, in years")
run.result("mean_follow_up", followed, "Mean follow-up, in years")
run.table(
    checks.table_one(study),
    "table_one",
    "Count (share) or mean (SD). A measurement is each person's first.",
)
run.table(
    checks.characteristics(study).query("group != 'All'"),
    "characteristics",
    "People by first diagnosis, with the number behind each mean." if run.shareable else None,
    share=True,
    decimals=1,
)

# %% [markdown]
# Read across the rows for age and sex. Whatever differs between the groups is something that a
# model can use in place of the disease: if patients are older, a score that only knows age will
# seem to detect dementia. That is why later chapters put a plain baseline beside every map.
#
# Then read the two rows on change. The people who get *worse* are the events that a forecast has to
# predict, and their number, not the size of the cohort, sets the width of its interval. Some people
# get *better*, because a diagnosis near a boundary is a noisy judgement.

# %% [markdown] report="Follow-up"
# ## People leave, and not at random
#
# A mean follow-up hides its shape. Below, each line is a person and each dot a visit. Look for
# lines that change colour, and for where the lines of each colour end.

# %%
visits = checks.timeline(study, max_people=n_shown)
remaining = checks.follow_up(study)

# %% tags=["plot"]
if last["years"].max() >= 1:
    run.figure(
        timeline(visits),
        f"The visits of {visits['person'].nunique()} people, taken evenly from the cohort in order "
        "of first diagnosis and length of follow-up.",
        alt="One horizontal line per person, with a dot at each visit coloured by diagnosis.",
    )
    run.figure(
        charts.lines(
            remaining,
            "year",
            "people",
            by="diagnosis",
            x_title="Years since the first visit",
            y_title="People still followed",
            points=True,
        ),
        "How many people of each first diagnosis were followed for at least this long.",
        alt="Falling lines, one per first diagnosis, of people remaining against years.",
        share=True,
    )
else:
    run.say(
        "Nobody was followed for a year, so there are **no trajectories** to study.", share=True
    )
run.table(remaining, "follow_up", share=True)

# %% [markdown]
# Those who start with dementia leave soonest. So the late years of a study describe its survivors,
# and an average drawn through them can *improve* while every person in it declines. Notice also the
# short lines that never change colour. Calling those people "stable" says only that they had not
# converted by the time they left.

# %% [markdown] report="Missing values"
# ## A gap can be a diagnosis in disguise
#
# Few studies measure everything at every visit. What matters is less how much is missing than
# *for whom*. If a test is skipped when a patient is too ill to take it, the gap itself predicts
# dementia, and filling it with the mean makes the sickest people look average.

# %%
missing = checks.missingness(study)
diagnosed = missing[missing["diagnosis"] != "Unknown"]
shown = diagnosed if len(diagnosed) else missing

# %% tags=["plot"]
run.table(missing, "missingness", share=True)
if shown["missing"].any():
    run.figure(
        gaps(shown),
        "Missing values by diagnosis, with related measurements pooled. Dots that lie apart mark a "
        "measurement whose absence says something about the diagnosis.",
        alt="A row of dots for each measurement, one dot per diagnosis, from 0 to 100% missing.",
        share=True,
    )
else:
    run.say("No measurement is missing.", share=True)
if 0 < (undiagnosed := study.table["diagnosis"].isna().sum()) < len(study.table):
    run.say(
        f"A further {run.count(undiagnosed)} visits have no diagnosis. Their gaps are in "
        "`tables/missingness.csv`.",
        share=True,
    )

# %% [markdown]
# The top rows are the PET scans and spinal-fluid assays, which are costly or unpleasant and were
# offered in some phases only. Now find the rows whose dots lie apart. The Ecog questionnaire and
# the MoCA were not used in the study's first phase, which holds a larger share of the visits with
# dementia, so their absence hints at the diagnosis for a reason that has nothing to do with brains.

# %% [markdown] report="Mixed methods"
# ## A new scanner looks like a new brain
#
# Thickness depends on the magnet's field strength, on the version of FreeSurfer, on whether scans
# were processed singly or as a series (the *stream*), and on the atlas that names the regions. A
# mixture *between* people adds noise, or bias if it follows the diagnosis. A change *within* a
# person is worse, because it is drawn as a step along their trajectory.

# %% tags=["plot"]
mixed = checks.mixtures(study)
if len(mixed):
    run.table(mixed, "mixed_methods", "Methods that vary, and how many people cross between them.")
else:
    run.say("The files record no mixture of field strengths, versions, streams or atlases.")

# %% [markdown] report="Values to look at"
# ## Flag odd values, and leave them in
#
# We look for three things. An *implausible* value is off its test's scale, or beyond what an adult
# can have. An *outlier* is a brain measurement more than six standard deviations from the median,
# with the deviation estimated robustly so that the outlier cannot hide by inflating it. And two
# visits with identical thickness in every region are almost surely one scan, entered twice.

# %% tags=["lesson"]
run.table(
    checks.suspect_values(clinic), "example_suspect", "The 99 is caught.", data="Invented rows"
)

# %% tags=["plot"]
suspect = checks.suspect_values(study)
if len(suspect):
    run.table(suspect, "suspect_values")
    run.table(
        suspect.groupby("problem").head(5),
        "suspect_examples",
        f"Up to five of each kind, out of {len(suspect):,} in `tables/suspect_values.csv`. None "
        "has been removed.",
    )
else:
    run.say("The cohort has no implausible value, outlier or repeated scan.")

# %% [markdown]
# Nothing is removed, because in a study of dementia the thinnest cortex may be the most important
# one. Open the scan. If the segmentation failed, mark it `Fail` in a `qc` column, and decide that
# before you have seen what it does to your result.

# %% [markdown] report="Which notebooks to run"
# ## What these data can support
#
# Each notebook needs something: regional thickness, two diagnoses, repeated visits. A "yes" below
# means that the cohort meets the minimum with the default settings. It does not promise a narrow
# interval: with ten people who convert, expect an AUC to be uncertain by about 0.2 either way.

# %% tags=["plot"]
from morpho_utils.evaluation.support import supported_notebooks

run.table(supported_notebooks(study), "supported_notebooks", "What to run next.")

# %% [markdown]
# ## On your own cohort
#
# ```bash
# morpho data check my_study/
# morpho run cohort_check -p cohort my_study/ --out checked
# ```
#
# The first prints these checks in the terminal, and the second makes a report with the figures and
# the full lists. *Use your own data* says which files Morpho reads, and how to describe a table
# whose columns have other names.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** What share of the visits in `study.table` has a value for *every* column in
# `study.features`? Guess, then compute it as `complete`.

# %% tags=["solution"]
complete = study.table[study.features].notna().all(axis="columns").mean()

# %% tags=["check"]
n_complete = len(study.table.dropna(subset=study.features))
check(complete, n_complete / len(study.table), hint="Give a share from 0 to 1, not a count.")

# %% [markdown] tags=["exercise"]
# **2. Change the input.** In `sheet`, give person 015 an age of 68, and read it again with
# "Prodromal" replaced. How many rows are left out now? Call it `n_left_out`.

# %% tags=["solution"]
mended = sheet.replace("Prodromal", "MCI").replace("2021;;F", "2021;68;F")
n_left_out = len(read(mended).excluded)

# %% tags=["check"]
check(n_left_out, len(clinic.excluded) - 1, hint="The copied row is still a copy.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** Compute the mean follow-up the wrong way, as `by_visit`: give every
# *visit* its person's total follow-up, and average over visits. Why is it longer than in Table 1?

# %% tags=["solution"]
by_visit = study.table.groupby("subject")["years"].transform("max").mean()

# %% tags=["check"]
n_visits = study.table.groupby("subject").size()
weighted = (last["years"] * n_visits).sum() / n_visits.sum()
check(by_visit, weighted, tolerance=0.01, hint="A person with ten visits counts ten times.")

# %% [markdown]
# ## Take-aways
#
# - Account for every row: kept, or left out for a stated reason.
# - Describe people, not visits, and count the events that you hope to predict.
# - Ask who leaves and whose values are missing. Neither is usually random.
# - A change of scanner or software within a person looks like a change in their brain.

# %% tags=["plot"]
run.finish(
    "People were grouped by their first recorded diagnosis and described by their first value of "
    "each measurement. Values outside a test's scale, and brain measurements more than six robust "
    "standard deviations from the median, were flagged but kept. Intervals come from 1,000 "
    "resamples of people."
)
