# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A page for each person
#
# A map earns its keep when someone new can be put on it: one patient, scanned last week, on a
# scanner that the map has never met. This lesson opens a saved map, places a cohort on it, and
# writes a printable page for each person.
#
# By the end you can apply a fitted map to new people, read a person's page with the right amount
# of doubt, and say when a map should refuse to answer.
#
# **You need** the lesson *A map of healthy ageing*. **It takes** about 25 minutes.

# %% [markdown]
# ## A map is a file
#
# Each of the four method notebooks leaves a `map.npz` in its folder. It holds the preprocessing,
# the coordinates and any model of risk, as plain arrays. Give its path as `map`. Give a cohort's
# name instead, as the default does, and a map is first fitted on that cohort.

# %% tags=["parameters"]
map = "simulated"  # The map.npz of an earlier run, or the name of a cohort to fit a map on.
cohort = "simulated"  # The people to place: a cohort's name, or a path.
subject = ""  # One person's ID. Left empty, everyone gets a page.
controls = ""  # Healthy people from the cohort's scanners, to adapt the map to: a name, or a path.
horizon_years = "auto"  # How far ahead a newly fitted map forecasts (auto | 0.5 to 20).
random_state = 0  # The seed for a newly fitted map (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import MorphoError, cache, charts, load_cohort, load_map
from morpho_utils.data.manifest import entries
from morpho_utils.publish.run import Run, check

run = Run("person_report", globals())

# %% [markdown]
# The default map is the one that the chapter *Does it predict?* arrives at. It is fitted on one
# scan per person and, where the cohort has enough follow-up, comes with a survival model that
# forecasts from position, velocity, age and, if it is known, the current diagnosis. Here we
# place the very people who made it, so their risks show the page and are no test of the model.

# %%
if map in entries():
    from morpho_utils.default_map import default_map

    source = load_cohort(map)
    horizon = run.setting("horizon_years", source, 3)
    saved = cache.cached(default_map)(source, horizon_years=horizon, random_state=random_state)
    run.uses_map(saved.about)
else:
    saved = load_map(map)
    run.uses_map(saved.about, map)

# %% [markdown]
# ## Another scanner needs its own healthy people
#
# Scanners disagree by as much as years of disease. With `controls`, the map estimates how your
# scanner differs from its own, and removes that. It is a separate step on purpose. If the map
# adapted itself to whoever was being placed, adding one person would move all the others. The
# adapted map is saved, so later people get exactly the same correction.

# %%
study = load_cohort(cohort, atlas=saved.about["atlas"])
run.uses(study)
if controls:
    local = load_cohort(controls, atlas=saved.about["atlas"])
    run.uses(local)
    saved = saved.adapt(local)
    if set(local.table["site"]).isdisjoint(study.table["site"]):
        raise MorphoError("The controls share no site with the cohort. Give both the same `site`.")
run.save_map(saved)

# %% [markdown] report="Who was placed"
# ## Each scan is placed alone
#
# `place` first asks whether these data can belong on the map at all. It refuses missing regions,
# other units, and another atlas or program without controls. Then it takes each scan through the
# frozen steps. A scan's result depends on no other person, and on no later visit.

# %%
from morpho_utils.data.selection import one_person

study = one_person(study, subject) if subject else study
positions = saved.place(study)

# %% tags=["plot"]
from morpho_utils.evaluation import metrics
from morpho_utils.publish.pages import plain

run.table(positions, "positions")
run.table(saved.select(study).table, "participant_flow", "Visits that could be placed.", share=True)
outside = metrics.mean(positions["out_of_range"], groups=positions["subject"])
run.result("out_of_range_share", outside, "Share of scans outside what the map has seen")
sites = set(study.table["site"])
known = sorted(sites & set(saved.sites.offsets_))
run.say(
    f"{run.count(len(positions))} scans were placed, of which "
    f"{run.count(positions['out_of_range'].sum())} are outside what the map has seen.",
    share=True,
)
run.say(
    f"The map has an offset for {len(known)} of this cohort's {len(sites)} sites, matched by name"
    + (f" ({plain(', '.join(known))})." if 0 < len(known) <= 5 else ".")
    + (" Files with no `site` are all taken to be from one scanner." if "unknown" in known else "")
    + (" Scans from the others are taken as they are." if len(known) < len(sites) else "")
)
latest = positions.drop_duplicates("subject", keep="last")
latest = latest.assign(diagnosis=latest["diagnosis"].astype(object).fillna("Unknown"))
run.figure(
    charts.over(saved.template, latest, "diagnosis"),
    "Each person's latest scan, over a sample of the scans that made the map, in grey.",
    alt="Coloured points for the cohort's people, over a grey cloud.",
    share=charts.density(latest),
)

# %% [markdown]
# Placing a scan among its neighbours has a catch: even a ruined scan has nearest neighbours, and
# lands somewhere plausible. So the map also measures *how far away* those neighbours are. A scan
# more remote than 99.5% of those that the map has seen is flagged, and gets no risk.

# %% [markdown] report="A person's page"
# ## Four readings, each with its doubt
#
# Seo and colleagues (2019) proposed reading four things from a person's path: location,
# probability, direction and rate. We add the size of scan-to-scan noise, measured on people who
# were rescanned within three months. A direction is only reported when noise cannot explain it.

# %%
from morpho_utils.evaluation.readings import not_placed, read_people

compass = saved.compass
people = read_people(positions, study, compass)
z_for_age = saved.z_for_age(study)
unplaced = not_placed(study, saved.select(study))

# %% tags=["plot"]
from morpho_utils.publish.people import PersonPages

run.table(people, "readings")
run.people(PersonPages(saved, positions, people, z_for_age, unplaced))

# %% [markdown]
# Read the page from the top. Steps that stay inside the amber band are no evidence of change,
# however dramatic the zigzag. The risk comes with the number of people that it was learnt from. Its
# interval covers only that limited number: it does not cover the difference between the map's
# volunteers and your patient. The brain compares the latest scan with healthy people *of the same
# age*, unlike the map, which leaves age in.
#
# ## On your own cohort
#
# ```bash
# morpho run person_report -p map results/map.npz -p cohort new/ -p controls healthy/ --out pages
# morpho run person_report -p map pages/map.npz -p cohort one_more.csv --out later
# ```
#
# The first command adapts the map and writes the pages. The second reuses the adapted map. One
# person with one scan and no diagnosis is enough. Give each scanner a `site` name of its own, since
# offsets are matched by name. The page *A new scanner* shows how many controls you need.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** How far does the first person move if we place them with nobody else? Decide, then
# compute the largest change in their `x` as `moved`, using `one_person` and `saved.place`.

# %% tags=["solution"]
first = positions["subject"][0]
alone = saved.place(one_person(study, first))
moved = np.abs(alone["x"] - positions.loc[positions["subject"] == first, "x"]).max()

# %% tags=["check"]
check(moved, 0, hint="Compare the same scans, in the same order.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** A z-score beyond ±2 sounds alarming. What share of these people have at
# least one in `z_for_age`? Call it `share_flagged`. What would you tell someone who has one?

# %% tags=["solution"]
share_flagged = (z_for_age.abs() > 2).any(axis="columns").mean()

# %% tags=["check"]
expected = pd.Series([(row.abs() > 2).any() for _, row in z_for_age.iterrows()]).mean()
check(share_flagged, expected, tolerance=0.01, hint="Use any() across the columns, then the mean.")

# %% [markdown]
# ## Take-aways
#
# - Freeze everything, the scanner correction included, so that a person's result is theirs alone.
# - A map places anything that it is given. Check how far away the neighbours are.
# - Compare a path with scan noise before reading a direction into it.
#
# ## References
#
# - Seo K, Pan R, Lee D, Thiyyagura P, Chen K (2019). Visualizing Alzheimer's disease progression in
#   low dimensional manifolds. *Heliyon* 5.
#   [doi:10.1016/j.heliyon.2019.e02216](https://doi.org/10.1016/j.heliyon.2019.e02216)

# %% tags=["plot"]
adapted = (
    " Site offsets came from healthy controls, with empirical-Bayes shrinkage." if controls else ""
)
run.finish(
    f"{run.count(len(positions))} scans of {run.count(len(people))} people were each placed "
    f"alone on a frozen map of {len(saved.features)} features from "
    f"{plain(saved.about['notebook'])}."
    f"{adapted} Scans more remote than 99.5% of the map's own were flagged and given no risk. "
    "Location, direction and rate follow Seo et al. (2019, doi:10.1016/j.heliyon.2019.e02216)."
)
