# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The disease and its measurements
#
# This lesson is for readers who know data but not dementia. What is being measured, how good is the
# measurement, and where do the labels come from? Each answer holds a trap that a later chapter
# has to step around.
#
# **You need** pandas. **It takes** about 20 minutes.

# %% [markdown]
# ## A slow process, cut into three labels
#
# Alzheimer's disease is the commonest cause of dementia. Two proteins, amyloid and tau, build up in
# the brain over many years. Nerve cells die, first in the regions that lay down memories and later
# across much of the cortex. Symptoms come late in this process.
#
# Studies record a clinician's judgement at each visit. Someone is *cognitively normal* (CN), has
# *mild cognitive impairment* (MCI: measurably worse, but still independent), or has *dementia*
# (no longer independent). We look at a simulated study modelled on ADNI, the Alzheimer's Disease
# Neuroimaging Initiative. Simulation gives us one thing that no real study has: the true, hidden
# severity of each person's disease.

# %% tags=["parameters"]
random_state = 0  # The seed that picks which people are drawn (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import charts, load_cohort
from morpho_utils.evaluation import metrics
from morpho_utils.publish.run import Run, check

run = Run("the_disease", globals())
study = load_cohort("simulated")
run.uses(study)
visits = study.table.assign(severity=study.truth["severity"]).dropna(subset="diagnosis")
first = visits.drop_duplicates("subject")

# %% tags=["plot"]
run.figure(
    charts.histogram(visits, "severity", by="diagnosis", title="True severity (arbitrary units)"),
    "The hidden severity behind each diagnosis.",
    alt="Three overlapping histograms, for CN, MCI and dementia, from left to right.",
    share=True,
)

# %% [markdown]
# The labels are cuts through a continuum, and the cuts are blurred. So no method should be expected
# to find three tidy clusters, and a perfect measurement of the disease would still not predict the
# label perfectly. Labels also move in both directions. This table follows everyone from their first
# diagnosis to their last.

# %%
ends = visits.groupby("subject")["diagnosis"].agg(["first", "last"])
changes = pd.crosstab(ends["first"], ends["last"]).stack().reset_index(name="people")

# %% tags=["plot"]
run.figure(
    charts.heatmap(
        changes.set_axis(["first diagnosis", "last diagnosis", "people"], axis="columns"),
        "last diagnosis",
        "first diagnosis",
        "people",
        number_format=",",
    ),
    "People by first and last diagnosis.",
    alt="A three by three grid of counts, largest on the diagonal.",
    share=True,
)

# %% [markdown]
# Most people stay where they were, so "nothing changes" is a hard forecast to beat. Those who go
# from MCI to dementia are called *converters*. Note that "stable" only means "had not converted
# when we stopped looking": someone who left after a year had little chance to.
#
# ## An MRI scan becomes a row of numbers
#
# The *cortex* is the brain's folded outer layer, two to three millimetres thick. A program such as
# FreeSurfer traces its inner and outer surfaces, divides it into some thirty named regions in each
# hemisphere, and reports each region's mean thickness. It also gives the volumes of deeper
# structures, such as the *hippocampus*, and of the whole skull (`eTIV`). To see where dementia
# shows, we compare first visits, in units of the healthy standard deviation.

# %%
from morpho_utils.data.regions import thickness_features

regions = thickness_features(study.features)
healthy, demented = (first.loc[first["diagnosis"] == name, regions] for name in ("CN", "Dementia"))
gap = (demented.mean() - healthy.mean()) / healthy.std()

# %% tags=["plot"]
run.figure(
    charts.regions(gap, title="Dementia minus CN (SD)", limit=2),
    "How much thinner the cortex is in dementia. The left hemisphere is on top; each is seen from "
    "outside (left) and from the midline (right).",
    alt="A brain that is darkest blue in the temporal lobe, with the entorhinal cortex "
    "ranked first.",
    share=True,
)

# %% [markdown]
# The damage centres on the temporal lobe, above all the small *entorhinal* cortex, which is the
# gateway to the hippocampus. Even there the gap is under two standard deviations, so the
# groups overlap. Healthy ageing thins the cortex too, which is why age haunts every analysis here.
#
# ## One year's change is smaller than the error
#
# Scan someone twice in a month and the numbers differ, because of head motion, the scanner and the
# software. Compare that noise with the change that we hope to see.

# %%
feature = "lh_middletemporal_thickness"
scans = study.table.dropna(subset=feature)
steps = scans.groupby("subject")[["years", feature]].diff().assign(subject=scans["subject"])
rescans, yearly = steps[steps["years"] < 0.25], steps[steps["years"].between(0.8, 1.2)]
thinning = metrics.mean(-yearly[feature], groups=yearly["subject"])

# %% tags=["plot"]
often = scans.groupby("subject").filter(lambda rows: len(rows) >= 7)["subject"].drop_duplicates()
picked = scans[scans["subject"].isin(often.sample(5, random_state=random_state))]
run.figure(
    charts.lines(
        picked,
        "years",
        feature,
        by="subject",
        points=True,
        x_title="Years in the study",
        y_title="Left middle temporal thickness (mm)",
    ),
    "One region in five people who were scanned often.",
    alt="Five jagged lines at different heights, most sloping gently down.",
)
run.say(
    f"In an average year, the millimetres lost are {thinning:.3f}. Two scans of the same "
    "brain typically "
    f"differ by {rescans[feature].std():.3f} mm, and two healthy people by "
    f"{np.sqrt(2) * healthy[feature].std():.2f} mm.",
    share=True,
)

# %% [markdown]
# Two things follow. A single person's path is mostly noise over a year or two. And a person is far
# more like themselves than like anyone else, so a model that has seen one of their visits can
# recognise the others. **Always hold out people, never visits.**
#
# ## Some measurements are the diagnosis
#
# Besides scans, studies collect tests of memory and daily function, genes such as *APOE*, and
# measures of amyloid and tau. The clinician looks at some of these when giving the label: the
# Clinical Dementia Rating (`CDRSB`) and the Mini-Mental State Examination (`MMSE`) among them. How
# well does each single number tell dementia from MCI? The *AUC* is the chance that it ranks a
# random pair correctly.

# %%
impaired = first[first["diagnosis"] != "CN"]
worse_when = {"CDRSB": 1, "MMSE": -1, "Left-Hippocampus": -1, feature: -1, "age": 1}
scores = {}
for name, sign in worse_when.items():
    known = impaired.dropna(subset=name)
    scores[name] = metrics.auc(known["diagnosis"] == "Dementia", sign * known[name])

# %% tags=["plot"]
run.figure(
    charts.intervals(metrics.estimates_table(scores)),
    "Dementia against MCI at the first visit, from one measurement, with 95% intervals.",
    alt="The two clinical tests score far higher than the two brain measurements and age.",
    share=True,
)

# %% [markdown]
# The tests win, and the win is empty: they are what the label was made from. A model with such
# inputs is impressive only if it says something about the *future*.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** Among people who start with MCI, who is followed for longer on average,
# `"converters"` or `"stable"` people? Set `longer`, and think about why it matters.

# %% tags=["solution"]
span = visits.groupby("subject")["years"].max()[ends["first"] == "MCI"]
means = span.groupby(ends["last"] == "Dementia").mean()
longer = "converters" if means[True] > means[False] else "stable"

# %% tags=["check"]
mild = ends[ends["first"] == "MCI"].assign(years=visits.groupby("subject")["years"].max())
expected = "converters" if mild["years"].corr(mild["last"] == "Dementia") > 0 else "stable"
check(longer, expected, hint="To be seen converting, you have to stay in the study.")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Repeat the comparison of regions for MCI in place of dementia. Set
# `largest_gap` to the most negative value.

# %% tags=["solution"]
with_mci = first.loc[first["diagnosis"] == "MCI", regions]
largest_gap = ((with_mci.mean() - healthy.mean()) / healthy.std()).min()

# %% tags=["check"]
z = (first[regions] - healthy.mean()) / healthy.std()
check(
    largest_gap,
    z[first["diagnosis"] == "MCI"].mean().min(),
    tolerance=0.02,
    hint="Divide by CN's SD.",
)

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** How many years of average thinning equal the typical difference between
# two rescans? Use `rescans` and `thinning.value`, and call it `years_of_noise`.

# %% tags=["solution"]
years_of_noise = rescans[feature].std() / thinning.value

# %% tags=["check"]
expected = np.std(rescans[feature]) / -yearly[feature].mean()
check(years_of_noise, expected, tolerance=0.2, hint="Divide an SD in mm by a rate in mm a year.")

# %% [markdown]
# ## Take-aways
#
# - Diagnoses are blurred cuts through a slow, continuous process.
# - People differ far more than they change, and a year's change is within the error of a scan.
# - Tests that define the diagnosis will always "predict" it.

# %% tags=["plot"]
run.finish("Descriptive statistics of the simulated cohort. Intervals come from resampling people.")
