# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it replicate?
#
# All three papers rest on ADNI, and none was tested on a second patient cohort. This scorecard
# sets their claims beside our own figures from independent, open data. Only the published values
# are typed in. Each of ours links to the report that it comes from.

# %% tags=["parameters"]
runs = "_build/runs"  # The folder of runs that `morpho build` left.
book_url = ""  # The built book's address, ending in a slash, for links to its reports.

# %% tags=["plot"]
from pathlib import Path

import yaml

from morpho_utils import MorphoError, charts
from morpho_utils.paths import BOOK
from morpho_utils.publish.folders import gather_results
from morpho_utils.publish.run import Run
from morpho_utils.studies import scorecard

run = Run("replication", globals())
found = gather_results(Path(runs))
if not found:
    raise MorphoError(f"There are no runs in {runs}. Run `morpho build`, or set `runs`.")
if any(one["provenance"]["private"] for one in found.values()):
    run.mark_private()
claims = yaml.safe_load((BOOK / "claims.yaml").read_text(encoding="utf-8"))
card = scorecard.scorecard(claims, found)
numbers = ["claimed", "value", "low", "high", "people"]
run.table(card.drop(columns=numbers), "scorecard", share=True)
on_open_data = card[card["cohort"] != scorecard.YOURS]


def show(number):
    rows = card[card["paper"] == list(claims["papers"])[number]]
    run.say(scorecard.details(rows, book_url), share=True)


# %% [markdown] report="The main claims"
# ## The main claims
#
# Each claim gets one verdict, above the evidence from each cohort. Brackets hold 95% intervals.
# "Differs" means that other people gave another number. It does not mean that the paper is wrong
# about ADNI. "Different task" means that we have a number, but cannot fairly compare it.

# %% tags=["plot"]
run.say(scorecard.summary(card, book_url), share=True)
if (on_open_data["verdict"] == scorecard.NOT_RUN).any():
    run.say("Some comparisons were not run. `morpho data fetch` gets the open data.", share=True)

# %% [markdown] report="One rule for every claim"
# ## One rule for every claim
#
# First we write down which values would agree with the claim.
#
# - **A score or a strong correlation** agrees if it falls short of the published one by less than
#   0.05. A stronger result agrees too.
# - **A description**, such as a share of variance, agrees within 0.05 on either side. Two very
#   small shares get 0.01, and a count gets about a tenth of itself.
# - **A direction** agrees if it is above zero.
# - **No difference** agrees within 0.05 of AUC on either side. This *margin of equivalence* keeps a
#   small study from proving that two methods are alike.
# - **A shape**, which the paper judged by eye, agrees if it explains over half of the variance.
#
# The margins are ours, and the tables show each range. Then we look at our 95% interval.
#
# | Verdict | When |
# |---|---|
# | holds | The whole interval agrees. |
# | differs | None of it agrees. |
# | inconclusive | Part of it agrees, or a control without signal agrees as well. |
# | different task | We have a number, but for other patients or measurements. It is not judged. |
# | needs ADNI | No open cohort gives the number at all. |
#
# A figure with no interval describes one fitted map. It is judged by its value, so its verdict is
# weaker. A main claim takes the verdict of the cohorts that can decide it, and is *mixed* if they
# disagree. Simulated results are never used.

# %% tags=["plot"]
counts = on_open_data["verdict"].value_counts()
tally = ", ".join(f"{word} {n}" for word, n in counts.items())
run.say(
    f"The {len(on_open_data)} rows below, by verdict: {tally}. They share people and maps, so "
    "this is no count of votes.",
    share=True,
)
sizes = on_open_data.query("agrees != '' and claimed.notna()")
sizes = sizes.assign(claim=sizes["claim"] + ": " + sizes["verdict"])
ends = ["claimed", "value", "low", "high"]
sizes[ends] = sizes[ends].mul(sizes["claimed"] / sizes["claimed"].abs(), axis="index")
if len(sizes):
    run.figure(
        charts.agreement(
            sizes[["claim", "cohort", *ends]].query("value >= 0"),
            "claimed",
            label="claim",
            by="cohort",
            titles=["Published", "Ours"],
        ),
        "The size of each published correlation or share that we can judge, against ours with its "
        "95% interval. Any of the opposite sign is in the tables only. Hover or tap for the claim.",
        alt="Our figures against the published ones, by cohort, beside the line of equality.",
        share=True,
        data="Published, and real data",
    )

# %% [markdown] report="The reference map"
# ## Lamontagne-Caron 2023: the reference map
#
# The paper's healthy reference has open counterparts. The ANTs map is made from IXI and OASIS-1,
# and the FreeSurfer map from IXI alone. So they share people, and both are far smaller than the
# paper's 6,237. Our regional figures average the two hemispheres. No open cohort has repeated
# regional scans of people with MCI, so the atlas can only be tried on another task. The
# [case study](case_ageing) reads these results.

# %% tags=["plot"]
show(0)

# %% [markdown] report="The cohort's own map"
# ## Lamontagne-Caron 2023: the cohort's own map
#
# The direction of movement can be tested on other measurements: brain volumes in OASIS-2, and
# cognitive tests in PAQUID. PAQUID's tests inform its diagnoses, so agreement there is partly
# circular. The figures that belong to a thickness map of people with MCI cannot be tested.

# %% tags=["plot"]
show(1)

# %% [markdown] report="The LLE template"
# ## Seo 2019: the LLE template
#
# Most patients in OASIS are very mildly affected, so its accuracies answer a harder question than
# the paper's. Methods can still be compared on the same people. OASIS-2 has only three
# measurements, which leaves a map little to reduce. The V's control is a straight line plus noise.
# The [case study](case_template) shows the maps.

# %% tags=["plot"]
show(2)

# %% [markdown] report="The maps of the clinical record"
# ## van der Haar 2023: the maps of the record
#
# PAQUID has two classes of transition where ADNI has eight, and most of its visits fall in one. A
# classifier that does nothing would come close to the published accuracy, so we do not judge it.
# We ask instead whether the map beats assuming that nothing changed. That is our own, weaker
# reading of the claim. The [case study](case_records) explains why.

# %% tags=["plot"]
show(3)

# %% [markdown]
# ## With ADNI access
#
# Download the tables that [Use your own data](your_data) lists into one folder, then run:
#
# ```bash
# morpho build --cohort path/to/adni
# ```
#
# Each claim gains a row with your figure and its verdict. With a cohort other than ADNI, ask
# first whether the task is the same. The book that this builds holds aggregates only.

# %% tags=["plot"]
run.quotes(found.values())
run.finish(
    "Published values from Lamontagne-Caron et al. (doi:10.1038/s41598-023-43063-4), Seo et al. "
    "(doi:10.1016/j.heliyon.2019.e02216) and van der Haar et al. (doi:10.1038/s41598-023-37569-0) "
    "were compared with 95% intervals from open cohorts, by one stated rule."
)
