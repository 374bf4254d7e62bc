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
# All three papers rest on ADNI, and none was tested on a second patient cohort. This page lists
# their quantitative claims, and sets beside each one our own figure from independent, open data.
# Nothing here is typed in but the published values: the rest is read from the results of the
# book's other pages.

# %% [markdown]
# ## One rule for every claim
#
# - A number **holds** if the published value lies within 0.05 of our 95% interval. For a count the
#   margin is a tenth of it, and for two very small shares it is 0.01.
# - A claim of direction holds if our interval is above zero, and a claim of no difference holds if
#   our interval contains zero.
# - Otherwise the claim **differs**.
# - Where no open cohort can ask the same question, it is **not testable without ADNI**.
#
# Read the verdicts with care. "Differs" means that other people gave another number, and not that
# the paper is wrong about ADNI. "Holds" is cheap when the interval is wide. Simulated results are
# never used.

# %% tags=["parameters"]
runs = "_build/runs"  # The folder of runs that `morpho build` left.

# %% tags=["plot"]
from pathlib import Path

import yaml

from morpho_utils import MorphoError, charts
from morpho_utils.paths import BOOK
from morpho_utils.publish.folders import gather_results
from morpho_utils.publish.run import Run
from morpho_utils.studies.scorecard import DIFFERS, HOLDS, NEEDS_ADNI, NOT_RUN, scorecard

run = Run("replication", globals())
found = gather_results(Path(runs))
if not found:
    raise MorphoError(f"There are no runs in {runs}. Run `morpho build`, or set `runs`.")
run.quotes(found.values())
papers = yaml.safe_load((BOOK / "claims.yaml").read_text(encoding="utf-8"))
card = scorecard(papers, found)
numbers = card[["claimed", "value", "low", "high"]].astype(float)
card = card.drop(columns=numbers.columns)
if (card["its verdict"] == NOT_RUN).all():
    card = card.drop(columns=["your cohort", "its verdict"])
run.table(card, "scorecard", share=True)

counts = card["verdict"].value_counts().reindex([HOLDS, DIFFERS, NEEDS_ADNI, NOT_RUN], fill_value=0)
run.say(
    f"Of {len(card)} comparisons, **{counts[HOLDS]} hold**, **{counts[DIFFERS]} differ**, and "
    f"{counts[NEEDS_ADNI]} cannot be made without ADNI."
    + bool(counts[NOT_RUN])
    * f" Another {counts[NOT_RUN]} were not run, for want of the open data: `morpho data fetch`.",
    share=True,
)
sizes = numbers.abs().join(card[["claim", "verdict"]]).query("claimed <= 1 and value >= 0")
if len(sizes):
    run.figure(
        charts.agreement(
            sizes, "claimed", label="claim", by="verdict", titles=["Published", "Ours"]
        ),
        "The size of each published correlation, share or accuracy against ours, with our 95% "
        "interval. Hover for the claim.",
        alt="Points scattered around the line of equality, with those that differ mostly below it.",
        share=True,
        data="Published, and real data",
    )


def show(number):
    paper = list(papers)[number]
    rows = card[card["paper"] == paper].drop(columns="paper")
    caption = f"{paper}. Brackets hold our 95% interval; after each cohort is its number of people."
    run.table(rows, f"scorecard_{number + 1}", caption, share=True, data="Published, and real data")


# %% [markdown] report="The reference map"
# ## The ageing axis is robust; the second axis is not
#
# The paper's healthy reference has open counterparts, so its map can be tested directly, under two
# programs: ANTs (`open-lifespan`) and FreeSurfer (`ixi-freesurfer`). Our regional figures average
# the two hemispheres. Both references are much smaller than the paper's 6,237 people. No open
# cohort has repeated regional scans of people with MCI, so the atlas's AUC cannot be checked. Under
# ANTs the correlation with age differs by being *higher* than published.

# %% tags=["plot"]
show(0)

# %% [markdown] report="The cohort's own map"
# ## Converters move faster, where there are enough to tell
#
# The direction of movement can be tested on other measurements: brain volumes in OASIS-2 and
# cognitive tests in PAQUID. In OASIS-2 the interval is too wide to show a direction. The figures
# that belong to a thickness map of people with MCI cannot.

# %% tags=["plot"]
show(1)

# %% [markdown] report="The LLE template"
# ## The template is less accurate elsewhere, and LLE is no better than PCA
#
# Two things separate our accuracy from the paper's. We hold people out, and OASIS-1's patients are
# mostly very mildly affected. This scorecard cannot say how much each contributes; in OASIS-2,
# holding people out changes little, which suggests that the second matters more. The paper does not
# define its LLE dimension. Ours is the number of directions within a neighbourhood, which sixteen
# neighbours cap even in pure noise, so that comparison means little.

# %% tags=["plot"]
show(2)

# %% [markdown] report="The maps of the clinical record"
# ## A high accuracy is easy to reproduce, and says little
#
# PAQUID has one transition where ADNI has eight, so this is the loosest comparison of all. Most
# visits belong to the class "still not demented", and a high accuracy follows from that alone: the
# page on PAQUID's records gets nearly as much with the labels shuffled between people. With so few
# columns, the map does not recognise individuals as it does on the simulated record.

# %% tags=["plot"]
show(3)

# %% [markdown]
# ## With ADNI access
#
# Download the tables that *Use your own data* lists into one folder, then run:
#
# ```bash
# morpho build --cohort path/to/adni
# ```
#
# Each table above gains two columns, with your figure and its verdict. The book that this builds
# holds aggregates only.

# %% tags=["plot"]
run.finish(
    "Published values from Lamontagne-Caron et al. (doi:10.1038/s41598-023-43063-4), Seo et al. "
    "(doi:10.1016/j.heliyon.2019.e02216) and van der Haar et al. (doi:10.1038/s41598-023-37569-0) "
    "were compared with 95% intervals from open cohorts, by one stated rule."
)
