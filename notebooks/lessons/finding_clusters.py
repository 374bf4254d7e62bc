# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 8. Finding clusters
#
# Does Alzheimer's disease come in subtypes? A common recipe clusters the patients, and then shows
# that the clusters differ, with very small p-values. We follow it on data that have no subtypes,
# and then look for better tests.
#
# **You will learn to**
#
# - run k-means by hand;
# - explain why testing clusters on their own variables proves nothing;
# - judge clusters against a null, by their stability, and on something new.
#
# **You need** [lesson 4](how_embeddings_mislead). **It takes** about 25 minutes.

# %% [markdown]
# ## K-means always finds k clusters
#
# {term}`k-means` looks for $k$ centres that make the squared distance from each point to its
# nearest centre small:
#
# $$
# \sum_i \min_j \left\| x_i - c_j \right\|^2
# $$
#
# It repeats two moves. Give each point to its nearest centre, and then move each centre to the mean
# of its points. We try it on two toys: three real groups, and a single round cloud.

# %%
import altair as alt
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

rng = np.random.default_rng(0)
cloud = rng.normal(size=(300, 2))
three = np.repeat([[-1.5, -1], [1.5, -1], [0, 1.5]], 100, axis=0)
three += 0.4 * rng.normal(size=(300, 2))


def k_means(points, centres, n_rounds):
    for _ in range(n_rounds):
        labels = cdist(points, centres).argmin(axis=1)
        yield labels, centres
        centres = np.array(
            [points[labels == j].mean(axis=0) for j in range(len(centres))]
        )


# %% tags=["plot"]
frames = []
for toy, points in {"Three groups": three, "One cloud": cloud}.items():
    for number, (labels, centres) in enumerate(
        k_means(points, points[[0, 1, 100]], 11)
    ):
        frame = pd.DataFrame(np.vstack([points, centres]), columns=["x", "y"])
        frames.append(
            frame.assign(
                toy=toy,
                step=number,
                cluster=[*labels, 0, 1, 2],
                centre=frame.index >= 300,
            )
        )
step = alt.param(
    "step", value=0, bind=alt.binding_range(min=0, max=10, step=1, name="Round")
)
base = alt.Chart().encode(x=alt.X("x", axis=None), y=alt.Y("y", axis=None))
members = (
    base.transform_filter("!datum.centre")
    .mark_circle(size=22)
    .encode(color=alt.Color("cluster:N", legend=None))
)
crosses = base.transform_filter("datum.centre").mark_point(
    shape="cross", size=160, filled=True, color="black", opacity=1
)
panels = (
    alt.layer(members, crosses, data=pd.concat(frames))
    .transform_filter("datum.step == step")
    .properties(width=260, height=250)
)
show(
    panels.facet(
        alt.Facet("toy", title=None, sort=["Three groups"]), columns=2
    ).add_params(step),
    "Step through the rounds. The crosses are the centres.",
    alt_text="Three separate groups, and one round cloud, each divided among three "
    "centres.",
    data="Toy data",
)

# %% [markdown]
# Both runs settle on three clusters, and nothing in the output says that one set is real. From here
# on we use scikit-learn's `KMeans`, which tries several starts and keeps the best.
#
# ## Slices differ where they were sliced
#
# Now the usual test. The Kruskal-Wallis test asks whether a variable differs between groups. We
# apply it to the two variables of the single cloud, and to a third that had no part in the
# clustering.

# %%
from scipy.stats import kruskal
from sklearn.cluster import KMeans


def cluster(points, k=3):
    return KMeans(k, n_init=3, random_state=0).fit_predict(points)


slices = cluster(cloud)
variables = {
    "first": cloud[:, 0],
    "second": cloud[:, 1],
    "unused": rng.normal(size=300),
}
for name, values in variables.items():
    result = kruskal(*(values[slices == j] for j in range(3)))
    print(f"{name:>6}: p = {result.pvalue:.1g}")

# %% [markdown]
# There is one cloud, yet the p-values are astronomically small. The test asks whether groups formed
# *without looking* at a variable would differ this much. These were formed to differ on it.

# %% [markdown] tags=["quiz"]
# A paper clusters patients on 20 test scores. All 20 differ between the clusters, even after a
# Bonferroni correction. What does that show?
#
# - [ ] That the subtypes are real, since the correction is strict. | Multiply the p-values above by
#   20. They are still tiny, and there is still one cloud.
# - [x] That the clustering program ran. | Slices of anything differ along the directions in which
#   it was sliced.
# - [ ] That there are no subtypes. | Real groups would pass too. The test cannot tell the two cases
#   apart.

# %% [markdown]
# ## Ask whether one cloud would do as well
#
# The {term}`silhouette` measures separation. For one point, let $a$ be its mean distance to its own
# cluster, and $b$ that to the next nearest:
#
# $$
# s = \frac{b - a}{\max(a, b)}
# $$
#
# Even slices have a positive mean silhouette, so we need a *null*: single clouds with the same size
# and covariance as the data, clustered in the same way. Besides the toys, we try the first scans of
# 600 simulated people, of all diagnoses.

# %%
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import StandardScaler

visits = load_cohort("simulated").table
regions = list(visits.filter(regex="(entorhinal|temporal|fusiform)_thickness$"))
first = visits.drop_duplicates("subject").dropna(subset=[*regions, "ADAS13"]).head(600)
brains = StandardScaler().fit_transform(first[regions])
sets = {"Three groups": three, "One cloud": cloud, "Scans": brains}


# %%
def separation(points):
    return silhouette_score(points, cluster(points))


def null_of(points):
    return rng.multivariate_normal(points.mean(axis=0), np.cov(points.T), len(points))


found = {name: separation(points) for name, points in sets.items()}
nulls = {
    name: [separation(null_of(points)) for _ in range(20)]
    for name, points in sets.items()
}

# %% tags=["plot"]
scores = pd.concat(
    [
        pd.DataFrame(nulls).melt().assign(kind="Single clouds"),
        pd.DataFrame([found]).melt().assign(kind="The data"),
    ]
)
strip = (
    alt.Chart(scores)
    .mark_point(filled=True)
    .encode(
        x=alt.X("value", title="Mean silhouette").axis(tickCount=5),
        y=alt.Y("variable:N", title=None, sort=list(sets)),
        color=alt.Color("kind", title=None).scale(range=["#9aa5b1", "#D55E00"]),
        size=alt.when(kind="The data").then(alt.value(110)).otherwise(alt.value(30)),
        yOffset="kind",
    )
)
show(
    strip.properties(width=500, height=170),
    "Each data set's silhouette, beside those of twenty single clouds.",
    alt_text="Only the three true groups score far above their null.",
    data="Toy data and simulated people",
)

# %% [markdown]
# The three groups stand far clear of their null. The scans do not: their "subtypes" are about what
# one stretched cloud would give.
#
# ## Stable clusters can still be slices
#
# A second check is to cluster a {term}`bootstrap` resample, label the original people with the
# result, and see whether they keep the same company. The adjusted {term}`Rand index` scores that,
# from 0 for chance to 1.

# %%
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import resample


def stability(points):
    refits = (
        KMeans(3, n_init=3, random_state=0).fit(resample(points, random_state=seed))
        for seed in range(20)
    )
    labels = cluster(points)
    return np.mean(
        [adjusted_rand_score(labels, refit.predict(points)) for refit in refits]
    )


stable = {name: stability(points) for name, points in sets.items()}
pd.Series(stable).round(2).to_frame("stability")

# %% [markdown]
# The real groups come back every time. But even the slices of the round cloud score far above zero,
# and so do the scans: a long cloud is always cut across its length. Stability is needed, but it is
# not enough.

# %% [markdown] tags=["exercise"]
# **Exercise 1.** Why the *adjusted* score? Deal 300 points into ten clusters at random, twice. How
# well do the two deals agree by scikit-learn's `rand_score`, the share of pairs on which they
# agree? Guess, then compute `random_rand`.

# %% tags=["solution"]
from sklearn.metrics import rand_score

one, other = np.random.default_rng(1).integers(10, size=(2, 300))
random_rand = rand_score(one, other)
print(f"{random_rand:.2f}; adjusted {adjusted_rand_score(one, other):z.2f}")

# %% [markdown] tags=["solution"]
# About 0.82. Each deal separates nine pairs in ten, and a pair that both separate counts as
# agreement. Only the *adjusted* index starts from zero, so that is the one to report.

# %% tags=["check"]
together = 1 / 10
check(
    random_rand,
    1 - 2 * together * (1 - together),
    tolerance=0.015,
    hint="Draw two independent arrays of labels, and use the unadjusted index.",
)

# %% [markdown]
# Now look at what the clusters of scans are.

# %%
labels = cluster(brains)
profile = pd.DataFrame(brains, columns=regions).groupby(labels).mean()

# %% tags=["plot"]
profiles = (
    profile.rename(columns=lambda name: name.removesuffix("_thickness"))
    .reset_index(names="cluster")
    .melt("cluster")
)
lines = (
    alt.Chart(profiles)
    .mark_line(point=True, orient="horizontal")
    .encode(
        x=alt.X("value", title="Mean thickness (SD)").axis(tickCount=5),
        y=alt.Y("variable:N", title=None),
        color=alt.Color("cluster:N", title="Cluster"),
    )
)
show(
    lines.properties(width=420, height=260),
    "Each cluster's mean in each region.",
    alt_text="Three roughly parallel lines that never cross.",
)

# %% [markdown]
# The lines never cross. The three "subtypes" are thick, middling and thin: one scale, cut in three.
# The last test is whether they predict something that did not make them, better than that scale
# does. We use `ADAS13`, a test of memory and thinking on which higher is worse.

# %%
adas = first["ADAS13"].to_numpy()
cluster_mean = pd.Series(adas).groupby(labels).mean()
cluster_mean.round(1).rename_axis("cluster").to_frame("mean ADAS13")

# %% [markdown] tags=["exercise"]
# **Exercise 2.** The clusters do differ on it. Compute `two_correlations` with `adas`: first that
# of each person's `cluster_mean`, and then that of minus their own mean over `brains`.

# %% tags=["solution"]
predictors = cluster_mean[labels], -brains.mean(axis=1)
two_correlations = [np.corrcoef(adas, predictor)[0, 1] for predictor in predictors]
print(f"Clusters {two_correlations[0]:.2f}, plain mean {two_correlations[1]:.2f}")

# %% [markdown] tags=["solution"]
# The plain mean does at least as well, although the clusters' means were fitted to these very
# scores. Cutting a scale into three only throws information away.

# %% tags=["check"]
from scipy.stats import linregress

between = cluster_mean.to_numpy()[labels].std() / adas.std()
check(
    two_correlations,
    [between, -linregress(brains.sum(axis=1), adas).rvalue],
    tolerance=0.006,
    hint="`cluster_mean[labels]` gives every person their cluster's mean.",
)

# %% [markdown] tags=["quiz"]
# Which finding would be the best evidence of subtypes?
#
# - [ ] The clusters come back in every resample. | So do the slices of a long cloud.
# - [x] They beat a null, and predict outcomes among people of equal severity. | Then the pattern
#   adds something to the amount. Confirm it in another cohort.
# - [ ] The clusters differ on a test that did not make them. | So do mild, moderate and severe
#   cases of one disease.

# %% [markdown]
# ## Take-aways
#
# - A clustering program always returns clusters, and they always differ on their own variables.
# - Compare their separation with that of single clouds, put through the *whole* method, any map
#   included.
# - Believe a subgroup if it beats that null, survives resampling, and predicts more than severity
#   does.
#
# [Seven maps of the clinical record](ehr_manifold_comparison) puts a published set of subgroups to
# these tests. The next lesson turns to [change within a person](change_within_a_person).
#
# ## References
#
# - Hennig C (2007). Cluster-wise assessment of cluster stability. *Computational Statistics & Data
#   Analysis* 52. [doi:10.1016/j.csda.2006.11.025](https://doi.org/10.1016/j.csda.2006.11.025)
# - van der Haar D, Moustafa A, Warren SL, Alashwal H, van Zyl T (2023). An Alzheimer's disease
#   category progression sub-grouping analysis using manifold learning on ADNI. *Scientific Reports*
#   13. [doi:10.1038/s41598-023-37569-0](https://doi.org/10.1038/s41598-023-37569-0)
