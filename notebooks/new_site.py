# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A new scanner
#
# Norms learnt on some scanners are off on another. How many healthy people must you scan to put
# that right? We leave one site out of a healthy reference, learn norms from the others, adapt them
# with a few of the left-out site's people, and measure the error on its remaining people.

# %% tags=["parameters"]
reference = "simulated-reference"  # Healthy people from at least two sites: a name, or a path.
n_draws = 30  # How often the controls are drawn afresh (2 to 1000).
random_state = 0  # The seed for those draws (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import charts
from morpho_utils.data import load_cohort
from morpho_utils.evaluation import Estimate
from morpho_utils.methods import SiteOffsets
from morpho_utils.publish import Run
from morpho_utils.studies import new_site

run = Run("new_site", globals())
norm_group = load_cohort(reference)
run.uses(norm_group)

healthy, features, left_out = new_site.choose_sites(norm_group)

# %% [markdown] report="Error against the number of controls"
# Healthy people should have a mean z-score of zero in every region. The *error* is how far from
# zero those means are, as a root mean square over regions. Chance alone leaves each mean off by
# about one over the square root of the number of people, and we subtract that.

# %%
rng = np.random.default_rng(random_state)
errors = pd.concat(
    new_site.adapt_and_judge(
        SiteOffsets(features).fit(healthy[healthy["site"] != site]),
        healthy[healthy["site"] == site],
        n_draws=n_draws,
        rng=rng,
    )
    for site in left_out
)
by_draw = errors.groupby(["offset", "controls", "draw"])["error"].mean().groupby(level=[0, 1])
curve = by_draw.agg(error="mean", low=lambda e: e.quantile(0.025), high=lambda e: e.quantile(0.975))
n_people = int(healthy["site"].isin(left_out).sum())
for n in (0, 5, 10, 30):
    estimate = Estimate(*curve.loc["Shrunken", n], n_people)
    run.result(f"error_{n}_controls", estimate, f"Error in SD, with {n} controls")
table = curve.reset_index().astype({"controls": float})
run.table(table, "site_error", share=True)

# %% tags=["plot"]
run.figure(
    charts.lines(
        table,
        "controls",
        "error",
        by="offset",
        points=True,
        x_title="Healthy controls from the new site",
        y_title="Error left (SD)",
    ),
    f"Error at a site that the norms had not seen, averaged over {len(left_out)} sites. The band "
    f"holds 95% of {n_draws} draws of controls.",
    alt="The error against the number of controls, with and without shrinkage.",
    share=True,
)

# %%
shrunken, plain = curve.loc["Shrunken", "error"], curve.loc["Plain mean", "error"]
run.say(
    f"With no controls the error is {shrunken[0]:.2f} SD. With three, subtracting their plain mean "
    f"leaves {plain[3]:.2f}, because it mistakes their individuality for the scanner's; shrinking "
    f"the offset towards zero leaves {shrunken[3]:.2f}. Ten controls leave {shrunken[10]:.2f}, and "
    f"thirty leave {shrunken[30]:.2f}.",
    share=True,
)
run.finish(
    f"Each of {len(left_out)} sites was left out of a regression of {len(features)} features on "
    "age, sex, head size and site. Its offsets were estimated from 3 to 30 of its people, with "
    "and without empirical-Bayes shrinkage, and judged on its other people."
)
