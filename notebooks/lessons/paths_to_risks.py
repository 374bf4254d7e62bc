# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 6. From paths to risks
#
# A person's scans trace a path across a map. Lamontagne-Caron and colleagues turn such paths into
# risks by counting: of the people who took this path before you, how many developed dementia? They
# call the table an {term}`atlas`. We build one by hand.
#
# **You will learn to**
#
# - cut a map into zones, and count outcomes along paths;
# - steady the risks of paths that few people took;
# - tell recognising a disease from forecasting it, and movement from noise.
#
# **You need** lessons [2](honest_scores) and [3](making_a_map). **It takes** about 30 minutes.

# %% [markdown]
# ## Cut the map into zones
#
# We take the simulated people who joined with {term}`MCI` and have at least three scans, and set a
# third of them aside for testing.

# %%
import altair as alt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

visits = load_cohort("simulated").table
regions = list(
    visits.filter(regex="(entorhinal|temporal|fusiform|parietal)_thickness$")
)
converts = (visits["diagnosis"] == "Dementia").groupby(visits["subject"]).any()
started = visits.groupby("subject")["diagnosis"].transform("first")
scans = visits[started == "MCI"].dropna(subset=regions)
scans = scans[scans.groupby("subject")["years"].transform("size") >= 3]
learn, test = train_test_split(
    list(scans["subject"].unique()), test_size=1 / 3, random_state=0
)
print(f"{len(learn)} people to learn from, and {len(test)} to test on")

# %% [markdown]
# Any map will do. Ours is a {term}`PCA` of the temporal and parietal regions, fitted to the
# learners only. We cut its first axis into four zones that hold equally many scans, numbered from
# thick cortex to thin.

# %%
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

learning = scans["subject"].isin(learn)
the_map = make_pipeline(StandardScaler(), PCA(2)).fit(scans.loc[learning, regions])
scans[["x", "y"]] = -the_map.transform(scans[regions])  # mirrored: thin on the right
borders = scans.loc[learning, "x"].quantile([0.25, 0.5, 0.75])
scans["zone"] = np.searchsorted(borders, scans["x"])

# %% tags=["plot"]
last_three = (
    scans[learning].groupby("subject").tail(3)[["subject", "years", "x", "y", "zone"]]
)
movers = (
    last_three.groupby("subject")["zone"]
    .agg(lambda zones: "-".join(map(str, zones)))
    .drop_duplicates()
    .sort_values()
)
tracks = last_three[last_three["subject"].isin(movers.index)].assign(
    path=lambda rows: rows["subject"].map(movers),
    step=lambda rows: rows.groupby("subject").cumcount(),
)
path = alt.param(
    "path",
    value=max(movers, key=lambda path: int(path[-1]) - int(path[0])),
    bind=alt.binding_select(options=list(movers), name="Someone whose path is"),
)
axes = {
    "x": alt.X("x", title="First axis (thinner to the right)"),
    "y": alt.Y("y", title="Second axis"),
}
backdrop = (
    alt.Chart(last_three[["x", "y", "zone"]])
    .mark_circle(size=18, opacity=0.45)
    .encode(**axes, color=alt.Color("zone:N", title="Zone"))
)
track = alt.Chart(tracks).transform_filter("datum.path == path").encode(**axes)
walk = track.mark_line(color="black").encode(order="years") + track.mark_circle(
    color="black", opacity=1
).encode(size=alt.Size("step", legend=None).scale(range=[25, 130]))
show(
    (backdrop + walk).add_params(path),
    "The zones, and one person's last three scans. The largest dot is the latest.",
    alt_text="A cloud of scans in four vertical bands, with a short black path "
    "across it.",
)

# %% [markdown]
# Why equal numbers? Ordinary {term}`k-means` will spend a whole cluster on one outlier, and nothing
# can be counted there. The paper uses a variant that keeps the sizes equal. Six points on a line
# show the difference.

# %%
from sklearn.cluster import KMeans

six = np.array([0, 1, 2, 3, 4, 20])
cuts = {
    "k-means": KMeans(2, random_state=0).fit_predict(six[:, None]),
    "equal sizes": pd.qcut(six, 2, labels=False),
}
pd.DataFrame(cuts, index=six).T

# %% [markdown]
# ## Count the outcomes on each path
#
# A *path* is the zones of a person's last three scans. If $n$ people took it and $c$ of them were
# {term}`converters <converter>`, its risk is $c/n$.


# %%
def paths_of(three_each):
    """Turn three scans a person into one row a person."""
    zones = three_each["zone"].to_numpy().reshape(-1, 3)
    table = pd.DataFrame(
        zones, three_each["subject"].unique(), ["first", "second", "third"]
    )
    return table.assign(converts=converts)


STEPS = ["first", "second", "third"]
paths = paths_of(scans.groupby("subject").tail(3))
atlas = paths.loc[learn].groupby(STEPS)["converts"].agg(c="sum", n="size", risk="mean")
atlas.nlargest(8, "n").round(2).reset_index()

# %% [markdown]
# These are the commonest paths. Most people stay in one zone, and the risk rises from zone 0 to
# zone 3. Those who have just moved up into a zone fare worse than those who were there all along.

# %% [markdown] tags=["exercise"]
# **Exercise 1.** What share of all the *possible* paths were taken by at least five learners? Call
# it `share_usable`.

# %% tags=["solution"]
share_usable = (atlas["n"] >= 5).sum() / 4**3
print(f"{share_usable:.0%} of {4**3} paths. {4**3 - len(atlas)} were taken by nobody")

# %% [markdown] tags=["solution"]
# Only a small share. Three steps through four zones make 64 paths, and eight zones would make 512.
# The table grows much faster than any cohort.

# %% tags=["check"]
counts = np.bincount(paths.loc[learn, STEPS] @ np.array([16, 4, 1]), minlength=64)
check(
    share_usable,
    np.mean(counts > 4),
    tolerance=0.006,
    hint="`atlas` has no row for a path that nobody took.",
)

# %% [markdown] tags=["quiz"]
# One person took path 1-3-2, and converted. A new patient takes it too. What is their risk?
#
# - [x] A little above that of others who end in zone 2. | One case is weak evidence. The next
#   section makes this precise.
# - [ ] 100%. | One toss of a coin also gives 0% or 100%.
# - [ ] Unknown, since we have no relevant data. | Many people ended in zone 2 by other routes, and
#   they are relevant.

# %% [markdown]
# ## Rare paths borrow from shorter ones
#
# {term}`Shrinkage` adds $m$ imagined people to each path. They convert at the risk $r$ of the same
# path without its oldest step:
#
# $$
# \text{risk} = \frac{c + m r}{n + m}
# $$
#
# A busy path hardly moves, and an empty one gets $r$. We start from everyone's risk, and add one
# step at a time.


# %%
def risk_of(new, known, m):
    """Give each row of `new` its risk, from the outcomes in `known`."""
    risk = known["converts"].mean()
    for steps in (STEPS[2:], STEPS[1:], STEPS):
        counts = known.groupby(steps)["converts"].agg(c="sum", n="size")
        found = new.join(counts, on=steps).fillna(0)
        risk = (found["c"] + m * risk) / (found["n"] + m)
    return risk.fillna(0)  # the paper gives an unseen path a risk of zero


# %% tags=["plot"]
taken = atlas.reset_index()
states = pd.concat(
    taken.assign(m=m, risk=risk_of(taken[STEPS], paths.loc[learn], m))
    for m in range(21)
)
imagined = alt.param(
    "m", value=0, bind=alt.binding_range(min=0, max=20, step=1, name="Imagined people")
)
funnel = (
    alt.Chart(states[["n", "m", "risk", "third"]])
    .transform_filter("datum.m == m")
    .mark_circle(size=90, opacity=0.75)
    .encode(
        x=alt.X("n", title="People on the path")
        .scale(type="log", padding=12, nice=False)
        .axis(values=[1, 3, 10, 30, 100]),
        y=alt.Y("risk", title="Risk").scale(domain=[0, 1]).axis(format="%"),
        color=alt.Color("third:N", title="Last zone"),
    )
)
show(
    funnel.add_params(imagined).properties(height=260),
    "Each dot is a path. Add imagined people, and see which dots move.",
    alt_text="Rare paths have risks of 0 or 100%, and move towards the busy paths of "
    "their colour.",
)

# %% [markdown]
# ## The last scans recognise, and do not forecast
#
# Now score the people we set aside. Beside the atlas we put the plainest rival, the last scan's
# place on the first axis.

# %%
from sklearn.metrics import roc_auc_score

outcome = converts[test]
rivals = {
    "Atlas": risk_of(paths.loc[test], paths.loc[learn], m=0),
    "Atlas, shrunk": risk_of(paths.loc[test], paths.loc[learn], m=5),
    "Last x alone": scans.groupby("subject")["x"].last()[test],
}
areas = {name: roc_auc_score(outcome, risk) for name, risk in rivals.items()}
pd.Series(areas).round(2).to_frame("AUC")

# %% [markdown]
# One number does about as well as the whole table. There is a deeper problem too. When were those
# last scans taken?

# %%
onset = visits[visits["diagnosis"] == "Dementia"].groupby("subject")["years"].first()
last_scan = scans.groupby("subject")["years"].last()
too_late = (last_scan - onset).dropna() >= 0
print(f"{too_late.mean():.0%} of converters already had dementia at their last scan")

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Take a step towards a forecast. Rebuild the paths from each person's *first* three
# scans, and compute the test {term}`AUC` with `m=5`. Call it `early_auc`.

# %% tags=["solution"]
early = paths_of(scans.groupby("subject").head(3))
early_auc = roc_auc_score(outcome, risk_of(early.loc[test], early.loc[learn], m=5))
print(f"{early_auc:.2f}")

# %% [markdown] tags=["solution"]
# It is lower, because the disease has had less time to show. It is still no true forecast: some
# people had converted by their third scan, and others left too soon to be seen converting. [Lesson
# 10](leaving_and_dying) deals with both.

# %% tags=["check"]
from morpho_utils.methods.atlas import PathAtlas

opening = (
    scans.assign(step=scans.groupby("subject").cumcount())
    .pivot(index="subject", columns="step", values="zone")[[0, 1, 2]]
    .astype(int)
)
fitted = PathAtlas(shrinkage=5).fit(opening.loc[learn], converts[learn])
check(
    early_auc,
    roc_auc_score(outcome, fitted.risk(opening.loc[test])),
    tolerance=0.006,
    hint="`head` is the opposite of `tail`. Learn from `learn`, and score on `test`.",
)

# %% [markdown] tags=["quiz"]
# An atlas of people's last three scans has a high AUC in people it never saw. What can a clinic do
# with it?
#
# - [ ] Tell a new patient with MCI their risk of dementia. | Many of the atlas's converters were
#   scanned after their diagnosis. A new patient is at an earlier point.
# - [ ] Nothing, because people leaked across the split. | The split was by person. The trouble is
#   *when* the scans were taken.
# - [x] Recognise brains in which the disease is well along. | That is the task on which it was
#   tested.

# %% [markdown]
# ## Noise draws arrows towards the middle
#
# It is tempting to draw each zone's average step as an arrow, and read it as the flow of the
# disease. Try that in toy people who never change, each measured twice with error.

# %%
rng = np.random.default_rng(0)
truth = rng.normal(size=5000)
before, after = truth + rng.normal(scale=0.5, size=(2, 5000))
steps = pd.DataFrame({"zone": pd.qcut(before, 4, labels=False), "step": after - before})
steps.groupby("zone").mean().round(2)

# %% [markdown]
# Zone 0 moves right and zone 3 moves left. People are in an outer zone partly because their error
# pushed them there, and the next error is a fresh one. This is {term}`regression to the mean`.
# Compare any arrows with those from data in which nobody moves.
#
# ## Fifty-five people cannot tell 0.72 from 0.80
#
# The paper compares two maps, with those two AUCs, on a tenth of 549 people. Suppose that 21 of the
# 55 were converters, and that the gap is real. How often would a test find it? That chance is the
# test's *power*. We use Hanley and McNeil's formula for the variance of an AUC.


# %%
def variance(area, cases, others):
    among_cases = area / (2 - area) - area**2
    among_others = 2 * area**2 / (1 + area) - area**2
    shared = (cases - 1) * among_cases + (others - 1) * among_others
    return (area * (1 - area) + shared) / (cases * others)


# %% [markdown]
# Two maps of the same people make similar mistakes, which helps. We suppose that their AUCs
# correlate at 0.5.

# %%
from scipy.stats import norm


def power(n_people):
    cases, others = n_people * 21 / 55, n_people * 34 / 55
    a, b = variance(0.72, cases, others), variance(0.80, cases, others)
    return norm.sf(1.96 - 0.08 / np.sqrt(a + b - 2 * 0.5 * np.sqrt(a * b)))


print(f"With 55 people: {power(55):.0%}")

# %% [markdown] tags=["exercise"]
# **Exercise 3.** Set `n_needed` to the smallest test set for which `power` reaches 80%.

# %% tags=["solution"]
n_needed = next(n for n in range(10, 5000) if power(n) >= 0.8)
print(f"{n_needed} people")

# %% [markdown] tags=["solution"]
# It takes several hundred, which is more than half the paper's cohort. Its second map may be the
# better one, but its test set could hardly have shown that.

# %% tags=["check"]
from scipy.optimize import brentq

check(
    n_needed,
    brentq(lambda n: power(n) - 0.8, 10, 5000),
    tolerance=1,
    hint="Try sizes in rising order, and stop at the first that is enough.",
)

# %% [markdown] tags=["quiz"]
# In a trial, the patients with the thinnest cortex get a drug. A month later their cortex measures
# thicker. Why?
#
# - [ ] The drug works. | It may, but the toy people improved in the same way with no drug.
# - [ ] The disease slows down in its late stages. | Slowing would give less thinning, and never
#   thickening.
# - [x] They may have been picked on an unlucky measurement. | Only a control group that was picked
#   in the same way can tell.

# %% [markdown]
# ## The two agree
#
# Morpho's `PathAtlas` is this table, with intervals added.

# %%
from morpho_utils.methods.atlas import PathAtlas

packaged = PathAtlas(shrinkage=5).fit(paths.loc[learn, STEPS], converts[learn])
np.testing.assert_allclose(
    packaged.risk(paths.loc[test, STEPS]), rivals["Atlas, shrunk"]
)
packaged.describe(paths.loc[test, STEPS]).drop_duplicates().head(4).round(2)

# %% [markdown]
# ## Take-aways
#
# - An atlas is a `groupby`. Most of its cells are nearly empty, so shrink them.
# - Set any atlas beside one plain number.
# - Scans taken after the diagnosis cannot forecast it.
# - Noise alone makes extreme people move towards the middle.
#
# [The ageing map](nomis_reference_embedding) runs the paper's whole analysis. The next lesson
# builds [another kind of map](lle_from_weights).
#
# ## References
#
# - Lamontagne-Caron R, Desrosiers P, Potvin O, Doyon N, Duchesne S (2023). Predicting cognitive
#   decline in a low-dimensional representation of brain morphology. *Scientific Reports* 13.
#   [doi:10.1038/s41598-023-43063-4](https://doi.org/10.1038/s41598-023-43063-4)
# - Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating
#   characteristic (ROC) curve. *Radiology* 143.
#   [doi:10.1148/radiology.143.1.7063747](https://doi.org/10.1148/radiology.143.1.7063747)
