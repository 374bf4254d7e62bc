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
# One patient, scanned last week, on a scanner that nobody has calibrated: what can be said? Morpho
# answers on one printable sheet of A4 or US Letter, for research use only.
#
# ## One patient, one command
#
# ```bash
# morpho person subjects/P014 --age 72 --sex F --out P014-page
# ```
#
# The folder is one subject of FreeSurfer or FastSurfer, in the Desikan or the DKT atlas. The
# command writes `report.html` and `tables/centiles.csv` to a private folder, and never replaces the
# page of another scan. `--id` and `--date` head the page.
#
# | On the page | Compared with |
# |---|---|
# | Each hippocampus, and the lateral ventricles on a log scale | Healthy adults of `oasis1` |
# | Mean cortical thickness, and each region | Healthy adults of `ixi-freesurfer` |
# | With `--map map.npz` and any `--diagnosis`: a place, a forecast and a risk | The map's people |
#
# The two references are downloaded on first use. Centiles are for age, sex and head size. What is
# unknown widens the curves: the scanner adds 0.7 healthy standard deviations, in quadrature, and a
# missing `--sex` half the difference between the sexes. DKT adds 0.7 in the twelve regions whose
# borders differ most and 0.2 in the others, figures that rest on only two scans measured with both
# atlases. Centiles are extrapolated up to five years beyond a reference's ages, never below 18, and
# are otherwise withheld.
#
# An allowance is no calibration. In 224 healthy young adults of another study (AOMIC PIOP2), 10% of
# regional z-scores lay beyond ±2 where 5% should, nearly all on the thin side. Their hippocampi
# fell below the 5th centile in 2% (left) and 5% (right), and the ventricles above the 95th in 17%.
#
# Without `--map` there is no risk, since no open cohort could supply one. If the map knows the
# `--site`, its own healthy people give sharper centiles, and are used instead.
#
# ## A cohort, or several scans of one person
#
# This analysis opens a saved map, places a cohort on it, and writes a page for each person with an
# index. One scan with no diagnosis is enough. Centiles come from the map's own healthy people.
#
# ```bash
# morpho run person_report -p map results/map.npz -p cohort new/ -p controls healthy/ --out pages
# morpho run person_report -p map pages/map.npz -p cohort one_more.csv --out later
# ```
#
# The first command adapts the map and writes the pages. The second reuses the adapted map. The
# default map is simulated: a real person's page then says so at the top and beside the risk.

# %% tags=["parameters"]
map = "simulated"  # The map.npz of an earlier run, or the name of a cohort to fit a map on.
cohort = "simulated"  # The people to place: a cohort's name, or a path.
subject = ""  # One person's ID. Left empty, everyone gets a page.
controls = ""  # Healthy people from the cohort's scanners, to adapt the map to: a name, or a path.
horizon_years = "auto"  # How far ahead a newly fitted map forecasts (auto | 0.5 to 20).
random_state = 0  # The seed for a newly fitted map (0 to 1000000).

# %%
from morpho_utils import charts
from morpho_utils.data import load_cohort, one_person
from morpho_utils.evaluation import mean
from morpho_utils.publish import PersonPages, Run
from morpho_utils.studies import person_report

run = Run("person_report", globals())

# %% [markdown]
# ## A map is a file
#
# Each analysis that makes a map leaves a `map.npz` in its folder, holding the preprocessing, the
# coordinates and any model of risk. Give a cohort's name instead, and a map is first fitted on it.

# %%
saved, file = person_report.open_map(map, horizon_years=horizon_years, random_state=random_state)
run.uses_map(saved.about, file)

# %% [markdown]
# ## Another scanner needs its own healthy people
#
# Scanners disagree by as much as years of disease. With `controls`, the map estimates how yours
# differs, and removes that. It is a separate step on purpose: if the map adapted itself to whoever
# was being placed, adding one person would move all the others. Sites are matched by name, so give
# each scanner a `site` of its own. At a site that the map has not met, z-scores and intervals allow
# for the spread between scanners instead, and say much less.

# %%
everyone = load_cohort(cohort, atlas=saved.about["atlas"])
run.uses(everyone)
adapted = saved
if controls:
    local = load_cohort(controls, atlas=saved.about["atlas"])
    run.uses(local)
    adapted = person_report.adapt(saved, local, everyone)
    run.did("The map was adapted to healthy controls, with empirical-Bayes shrinkage.")
run.save_map(adapted)
everyone = person_report.across_atlases(adapted, everyone)

# %% [markdown] report="Who was placed"
# ## Place each scan alone
#
# `place` first asks whether these data can belong on the map at all. It refuses missing regions,
# other units, and another program without controls. A few blank regions are predicted from the
# others, and the interval widens. A scan in the other of the Desikan and DKT atlases counts as one
# from an unknown scanner, with blanks for the regions that it lacks. Even a ruined scan has nearest
# neighbours, so one that is more remote than 99.5% of those that the map has seen is flagged, and
# gets no figure.

# %%
study = one_person(everyone, run.identifier("subject", everyone)) if subject else everyone
positions = adapted.place(study)
readings = person_report.read(adapted, study, positions)
who = positions["subject"]
outside = mean(positions["out_of_range"], groups=who)
run.result("out_of_range_share", outside, "Share of scans outside what the map has seen")
run.table(positions, "positions")
run.table(
    adapted.select(study).table, "participant_flow", "Visits that could be placed.", share=True
)
run.say(
    "People placed: {n}. With a scan outside what the map has seen: {outside}. With blank "
    "measurements: {gaps}. Scanned at a site that the map has not met: {new}.",
    n=who.nunique(),
    outside=who[positions["out_of_range"]].nunique(),
    gaps=who[positions["gaps"] != ""].nunique(),
    new=who[positions["new_scanner"]].nunique(),
    share=True,
)
if len(readings.unplaced):
    run.table(readings.unplaced, "not_placed", "People in the files who could not be placed.")
run.did(
    "Each visit of {n} people was placed alone on a frozen map of {features:d} features from "
    "{source}. Visits more remote than 99.5% of the map's own were flagged and given no figure.",
    n=who.nunique(),
    features=len(adapted.features),
    source=adapted.about["notebook"],
)
if positions["new_scanner"].any():
    run.did(
        "At sites with no offset, z-scores and intervals allowed for the spread between scanners."
    )

# %% tags=["plot"]
latest = readings.people.assign(
    diagnosis=readings.people["diagnosis"].cat.add_categories("Unknown").fillna("Unknown")
)
run.figure(
    charts.over(adapted.template, latest, "diagnosis"),
    "Each person's latest visit, over a sample of those that made the map, in grey.",
    alt="Coloured points for the cohort's people, over a grey cloud.",
    share=charts.density(latest),
)

# %% [markdown] report="A person's page"
# ## Write the pages
#
# A page runs from what was measured to what is inferred: centiles for age on growth curves, then
# the brain, then the path on the map. Curves assume a normal spread, which is rough for a test
# score with a ceiling. The [map of stage and pace](progression_map) adds an ellipse to each scan, a
# three-year forecast, and a risk with its model's held-out AUC.
#
# On the other maps, the page gives what Seo and colleagues (2019) proposed: location, probability,
# direction and rate. Everyone moves with age, so a direction is reported only when the rate is
# beyond what stable people of that age show. A risk's interval does not cover the difference
# between the map's volunteers and your patient.

# %%
run.table(readings.people, "readings")
run.people(PersonPages(adapted, positions, *readings))
if "stage" not in positions:
    run.did(
        "Location, direction and rate follow Seo et al. (2019, doi:10.1016/j.heliyon.2019.e02216)."
    )
run.finish()

# %% [markdown]
# ## References
#
# - Seo K, Pan R, Lee D, Thiyyagura P, Chen K (2019). Visualizing Alzheimer's disease progression in
#   low dimensional manifolds. *Heliyon* 5.
#   [doi:10.1016/j.heliyon.2019.e02216](https://doi.org/10.1016/j.heliyon.2019.e02216)
