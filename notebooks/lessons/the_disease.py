# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 1. The disease and its measurements
#
# What is in a study of Alzheimer's disease, and how far can each number be trusted? Every method in
# this book starts from one table, so we start there too.
#
# **You will learn to**
#
# - read a table of repeated visits, and count people where it counts rows;
# - say what a diagnosis and a cortical thickness do and do not measure;
# - compare a year's change with the error of a scan.
#
# **You need** pandas, and no medical knowledge. **It takes** about 25 minutes.

# %% [markdown]
# ## One row is one visit
#
# The book follows a single route. A scan is measured and becomes a row of numbers. Similar rows are
# drawn close together on a map. One person's visits then trace a path, and we ask what the path
# says about their risk.
#
# ![A scan becomes a row of numbers, the row becomes a point on a map, a person's points become a
# path, and the path gives a risk.](diagrams/route.svg)
#
# We use *simulated* people, modelled on the {term}`ADNI` study. They need no permission and no
# network, and we know the truth about them. No number in a lesson is a finding about real patients.

# %%
import altair as alt
import numpy as np
import pandas as pd

from morpho_utils import load_cohort
from morpho_utils.lesson import DIAGNOSIS, check, show

study = load_cohort("simulated")
visits = study.table
shown = ["subject", "years", "age", "diagnosis", "MMSE", "lh_entorhinal_thickness"]
visits[shown].head(8).round(2)

# %% [markdown]
# `visits` is an ordinary pandas table, sorted by person and time. `subject` says whose visit it is,
# and `years` counts from their first. {term}`MMSE` is a short test of memory and thinking, and the
# last column comes from a scan. `NaN` marks something that was not measured that day.

# %%
first = visits.drop_duplicates("subject")
print(f"{len(visits):,} visits by {len(first):,} people")

# %% [markdown] tags=["exercise"]
# **Exercise 1.** A person's follow-up is their largest `years`. Give every *visit* its person's
# follow-up, and average over visits. Call the result `by_visit`. Will it be above or below the
# average over people?

# %% tags=["solution"]
by_visit = visits.groupby("subject")["years"].transform("max").mean()
by_person = visits.groupby("subject")["years"].max().mean()
print(f"{by_visit:.1f} years over visits, and {by_person:.1f} over people")

# %% [markdown] tags=["solution"]
# It is far above. People who stay long have many rows, so an average over rows is mostly about
# them. Ask of every average whether it counts people or visits.

# %% tags=["check"]
stays = visits.groupby("subject")["years"].agg(["last", "size"])
check(
    by_visit,
    np.average(stays["last"], weights=stays["size"]),
    tolerance=0.06,
    hint="`transform` repeats a group's result on each of its rows.",
)

# %% [markdown]
# ## Three labels cut one slow process
#
# In Alzheimer's disease two proteins, amyloid and tau, build up over many years. Nerve cells die,
# first in the regions that lay down memories and later across much of the brain. Symptoms come
# late.
#
# At each visit a clinician gives one of three labels: cognitively normal ({term}`CN`), mild
# cognitive impairment ({term}`MCI`: measurably worse, but still independent), or dementia. The
# simulation lets us look behind the label, at the hidden severity of the disease.

# %%
labelled = visits[["diagnosis"]].assign(severity=study.truth["severity"]).dropna()

# %% tags=["plot"]
histogram = (
    alt.Chart(labelled)
    .mark_bar(opacity=0.6)
    .encode(
        x=alt.X("severity", title="True severity (arbitrary units)")
        .bin(step=0.1)
        .axis(values=list(range(7)), format="d"),
        y=alt.Y("count()", title="Visits").stack(None),
        color=alt.Color("diagnosis:N", scale=DIAGNOSIS, title=None),
    )
)
show(
    histogram,
    "The hidden severity behind each diagnosis.",
    alt_text="Three overlapping histograms, for CN, MCI and dementia, from left to "
    "right.",
)

# %% [markdown]
# The colours overlap at their edges: the labels are blurred cuts through a continuum. So we should
# not expect three tidy clusters, and even a perfect measurement of the disease would not predict
# the label perfectly. Now follow everyone from their first diagnosis to their last.

# %%
ends = visits.groupby("subject")["diagnosis"].agg(["first", "last"])
pd.crosstab(ends["first"], ends["last"])

# %% [markdown]
# Most people are on the diagonal, so "nothing changes" is a hard forecast to beat. Someone who goes
# from MCI to dementia is a {term}`converter`, and the others are usually called *stable*.

# %% [markdown] tags=["quiz"]
# A woman joins with MCI, still has MCI a year later, and then moves abroad. What do we know about
# her?
#
# - [ ] Her disease is not progressing. | A year is short, and severity can rise a long way inside
#   one label.
# - [ ] Nothing, so her rows should be dropped. | We know that she passed a year without dementia.
#   Dropping such people makes conversion look commoner than it is.
# - [x] She had not converted when we last looked. | That is all that "stable" means. Lesson 10
#   shows how to use her one year without guessing the rest.

# %% [markdown]
# ## A scan becomes a row of numbers
#
# The *cortex* is the brain's folded outer layer, two to three millimetres deep. {term}`FreeSurfer`
# traces its surfaces, divides each half into 34 regions, and reports the mean
# {term}`cortical thickness` of each. In a column's name, `lh` and `rh` are the left and right
# halves. It also gives the volumes of deeper structures, such as the {term}`hippocampus`.
#
# To see where dementia shows, we divide the gap between the groups' means by the standard deviation
# (SD) of the healthy:
#
# $$
# d = \frac{m_{\text{dementia}} - m_{\text{CN}}}{s_{\text{CN}}}
# $$

# %%
thickness = first.filter(regex="_thickness$")
healthy = thickness[first["diagnosis"] == "CN"]
patients = thickness[first["diagnosis"] == "Dementia"]
gap = (patients.mean() - healthy.mean()) / healthy.std()

# %% tags=["plot"]
from morpho_utils import charts

show(
    charts.regions(gap, title="Dementia minus CN (SD)", limit=2),
    "How much thinner the cortex is in dementia. The left half is on top; "
    "each is seen from outside (left) and from the midline (right).",
    alt_text="A brain that is darkest brown in the temporal lobe, with the entorhinal "
    "cortex ranked first.",
)

# %% [markdown]
# The damage centres on the temporal lobe, above all the small *entorhinal* cortex, which is the
# gateway to the hippocampus. Even there the gap is under two SDs, so the groups overlap.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Repeat the comparison with MCI in place of dementia. Set `largest_gap` to the most
# negative value.

# %% tags=["solution"]
mild = thickness[first["diagnosis"] == "MCI"]
largest_gap = ((mild.mean() - healthy.mean()) / healthy.std()).min()
print(f"{largest_gap:.2f} SD in MCI, against {gap.min():.2f} in dementia")

# %% [markdown] tags=["solution"]
# The gap is under one SD. Most people with MCI are inside the healthy range even in the worst
# region, which is why the methods in this book combine many regions.

# %% tags=["check"]
by_label = thickness.apply(
    lambda column: (column - healthy[column.name].mean()) / healthy[column.name].std()
).groupby(first["diagnosis"])
check(
    largest_gap,
    min(by_label.mean().loc["MCI"]),
    tolerance=0.01,
    hint="Keep the healthy group's SD as the unit.",
)

# %% [markdown]
# ## One year's change is smaller than the error
#
# Scan someone twice in a few weeks and the numbers differ, because of head motion, the scanner and
# the software. Here is one region in five people who came often.

# %% tags=["plot"]
region = "lh_middletemporal_thickness"
scans = visits.dropna(subset=region)
counts = scans["subject"].value_counts().sort_index()
five = scans[scans["subject"].isin(counts[counts >= 8].index[:5])]
lines = (
    alt.Chart(five[["subject", "years", region]])
    .mark_line(point=True)
    .encode(
        x=alt.X("years", title="Years in the study"),
        y=alt.Y(region, title="Left middle temporal thickness (mm)").scale(zero=False),
        color=alt.Color("subject", title="Person"),
    )
)
show(
    lines,
    "One region in five people.",
    alt_text="Five jagged lines at different heights, most sloping gently down.",
)

# %% [markdown]
# The lines are jagged, and they lie at different heights. We can put a size on each effect by
# taking differences between one person's consecutive scans.

# %%
steps = scans.groupby("subject")[["years", region]].diff()
yearly = steps.loc[steps["years"].between(0.8, 1.2), region]
rescans = steps.loc[steps["years"] < 0.25, region]
print(f"Lost in an average year:     {-yearly.mean():.3f} mm")
print(f"Two scans, weeks apart (SD): {rescans.std():.3f} mm")
print(f"Two healthy people (SD):     {np.sqrt(2) * healthy[region].std():.3f} mm")

# %% [markdown]
# Two things follow. One person's path is mostly noise over a year or two. And a person is far more
# like themselves than like anyone else, so a model that has seen one of their visits can recognise
# the others.

# %% [markdown] tags=["exercise"]
# **Exercise 3.** How many years of average thinning equal the typical difference between two
# rescans? Call it `years_of_noise`.

# %% tags=["solution"]
years_of_noise = rescans.std() / -yearly.mean()
print(f"{years_of_noise:.1f} years")

# %% [markdown] tags=["solution"]
# Millimetres divided by millimetres a year give years. It takes several before the average person's
# loss in this region is as large as the error of measuring it.

# %% tags=["check"]
check(
    years_of_noise,
    np.sqrt(np.cov(rescans)) / abs(np.mean(yearly)),
    tolerance=0.2,
    hint="Divide an SD in mm by a loss in mm a year. The result is positive.",
)

# %% [markdown] tags=["quiz"]
# A man's cortex measures 0.03 mm *thicker* in this region than it did last year. What is the
# likeliest reason?
#
# - [ ] His cortex has grown back. | Compare 0.03 mm with the difference between two scans taken
#   weeks apart.
# - [ ] Two people's scans were swapped. | That happens, but two people usually differ by several
#   times as much.
# - [x] Measurement error. | The error is larger than a year's loss, so many yearly changes have the
#   wrong sign.

# %% [markdown]
# ## Some measurements are the diagnosis
#
# Studies also collect tests of memory and daily life. The clinician reads some of them before
# giving the label, above all the {term}`CDR` (column `CDRSB`) and the MMSE. How closely does each
# number follow the label, among people with MCI or dementia?

# %%
impaired = first[first["diagnosis"] != "CN"]
columns = ["CDRSB", "MMSE", "Left-Hippocampus", region, "age"]
demented = impaired["diagnosis"] == "Dementia"
impaired[columns].corrwith(demented).round(2).to_frame("correlation")

# %% [markdown]
# The two tests win, and the win is empty, because the label was made from them. A model with such
# inputs is impressive only if it says something about the *future*.
#
# ## A real table needs checking
#
# Here is a small export of the kind that a clinic might send, with semicolons, decimal commas and
# several mistakes. Look for them before you read on. `load_cohort` takes a path as well as a name.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

sheet = """Subject;Date;Age;Sex;Diagnosis;MMSE;lh_entorhinal_thickness
007;14/03/2019;71,5;F;CN;29;3,41
007;25/03/2020;72,5;F;MCI;27;0
007;25/03/2020;72,5;F;MCI;27;0
015;20/01/2021;;F;CN;30;3,52
021;17/06/2021;66,0;M;CN;28;3,60
"""
with TemporaryDirectory() as folder:
    Path(folder, "clinic.csv").write_text(sheet)
    clinic = load_cohort(Path(folder, "clinic.csv"))
clinic.table.round(2)

# %% [markdown]
# A thickness of zero is a failed measurement, so it has become `NaN`. Rows that were left out are
# listed, each with its reason. [Check a cohort](cohort_check) does this for a whole study.

# %%
clinic.excluded[["id", "reason"]]

# %% [markdown] tags=["quiz"]
# A model tells dementia from MCI almost perfectly. Its inputs are the scan and `CDRSB`. What has
# been shown?
#
# - [x] Very little. | The clinician used `CDRSB` to give the label, so the model has learnt the
#   clinician's rule.
# - [ ] That scans can diagnose dementia. | `CDRSB` alone might do as well. Fit the model again
#   without it.
# - [ ] That it can forecast dementia. | Inputs and label come from the same day, so nothing was
#   forecast.

# %% [markdown]
# ## Take-aways
#
# - A row is a visit. Evidence is counted in people.
# - Diagnoses are blurred cuts through a slow, continuous process.
# - People differ far more than they change, and a year's change is within the error of a scan.
# - Tests that define the diagnosis will always "predict" it.
#
# Next, we [score a model](honest_scores) without being fooled by any of this.
#
# ## References
#
# - Fischl B (2012). FreeSurfer. *NeuroImage* 62.
#   [doi:10.1016/j.neuroimage.2012.01.021](https://doi.org/10.1016/j.neuroimage.2012.01.021)
