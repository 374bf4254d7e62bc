# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 3. How a map is made
#
# A scan is 68 numbers, and a page has two directions. An {term}`embedding`, or map, gives each row
# a point on the page. Something must be lost, and the methods differ in what they try to keep.
#
# **You will learn to**
#
# - find a principal component and build a neighbour graph;
# - say what MDS, Isomap, t-SNE and UMAP each keep, and run them;
# - cross-validate a pipeline that has a map in it.
#
# **You need** [lesson 2](honest_scores). **It takes** about 30 minutes.

# %% [markdown]
# ## PCA keeps the direction of greatest spread
#
# Start with a map from two numbers to one. We take the first scans of 400 simulated people, and
# standardise two regions.

# %%
import altair as alt
import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from morpho_utils import load_cohort
from morpho_utils.lesson import DIAGNOSIS, check, show

visits = load_cohort("simulated").table
regions = list(visits.filter(regex="_thickness$"))
scans = visits.dropna(subset=[*regions, "diagnosis"])
first = scans.drop_duplicates("subject").head(400)
two = StandardScaler().fit_transform(first.filter(like="entorhinal_thickness"))

# %% [markdown]
# Draw a line through the cloud at an angle $\theta$, and drop each point onto it. The point's place
# along the line is
#
# $$
# t = x_1 \cos(\theta) + x_2 \sin(\theta) .
# $$
#
# Turn the line until the grey residuals are as short as you can make them.

# %% tags=["plot"]
angle = alt.param(
    "angle",
    value=160,
    bind=alt.binding_range(min=0, max=180, step=5, name="Angle (degrees)"),
)
few = two[np.hypot(*two.T) < 3][:70]
square = alt.Scale(domain=[-3, 3])
cloud = alt.Chart(pd.DataFrame(few, columns=["x", "y"])).transform_calculate(
    c="cos(angle * PI / 180)",
    s="sin(angle * PI / 180)",
    t="datum.x * datum.c + datum.y * datum.s",
    px="datum.t * datum.c",
    py="datum.t * datum.s",
)
points = cloud.encode(
    x=alt.X("x", scale=square, title="Left entorhinal (SD)"),
    y=alt.Y("y", scale=square, title="Right entorhinal (SD)"),
)
dropped = cloud.mark_line(
    color="#D55E00", point={"color": "#D55E00", "size": 14}
).encode(x="px:Q", y="py:Q")
kept = f"(1 + {np.corrcoef(two.T)[0, 1]:.4f} * sin(angle * PI / 90)) / 2"
title = alt.Title(alt.expr(f"'Variance kept: ' + format({kept}, '.0%')"))
layers = (
    points.mark_rule(color="#b8c1ca").encode(x2="px:Q", y2="py:Q")
    + points.mark_circle(opacity=1)
    + dropped
)
show(
    layers.add_params(angle).properties(width=320, height=320, title=title),
    "Seventy of the people (green), and their places on a one-dimensional map (orange).",
    alt_text="A tilted cloud of points, each joined to its projection on a line that "
    "can be turned.",
)

# %% [markdown]
# The shortest residuals and the widest spread along the line come at the same angle. That line is
# the first *principal component*. {term}`PCA` finds it directly, as the leading eigenvector of the
# covariance matrix.

# %%
from sklearn.decomposition import PCA

variances, directions = np.linalg.eigh(np.cov(two.T))  # in rising order
print("By hand:     ", directions[:, -1].round(3))
print("scikit-learn:", PCA(1).fit(two).components_[0].round(3))

# %% [markdown]
# The sign is arbitrary: a mirrored map is the same map.

# %% [markdown] tags=["exercise"]
# **Exercise 1.** Standardise all 68 `regions` of `first`. What share of their variance does a
# two-dimensional PCA keep? Call it `share_kept`.

# %% tags=["solution"]
pca = PCA(2).fit(StandardScaler().fit_transform(first[regions]))
share_kept = pca.explained_variance_ratio_.sum()
print(f"{share_kept:.0%}")

# %% [markdown] tags=["solution"]
# About half. No flat view keeps more, so two points that touch on this map can still be quite
# different brains.

# %% tags=["check"]
check(
    share_kept,
    np.linalg.eigvalsh(first[regions].corr())[-2:].sum() / len(regions),
    tolerance=0.005,
    hint="Standardise first, and look at `explained_variance_ratio_`. Give a "
    "share from 0 to 1.",
)

# %% [markdown]
# ## A neighbour graph follows a curve
#
# PCA can only draw straight lines. These toy points lie along a spiral, and any straight line would
# mix its turns. But over a short distance a curve is nearly straight. So we trust only short
# distances, and join each point to its $k$ nearest in a {term}`neighbour graph`.

# %%
from sklearn.neighbors import kneighbors_graph

rng = np.random.default_rng(0)
along = np.sqrt(np.linspace(4, 130, 150))
spiral = np.column_stack([along * np.cos(along), along * np.sin(along)])
spiral += rng.normal(scale=0.25, size=spiral.shape)
graph = kneighbors_graph(spiral, n_neighbors=20, mode="distance")

# %% tags=["plot"]
edges = pd.DataFrame(
    {"start": graph.tocoo().row, "end": graph.tocoo().col, "length": graph.data}
)
edges["rank"] = edges.groupby("start")["length"].rank()
edges[["x", "y"]], edges[["x2", "y2"]] = spiral[edges["start"]], spiral[edges["end"]]
k = alt.param(
    "k", value=5, bind=alt.binding_range(min=1, max=20, step=1, name="Neighbours")
)
bare = {
    "x": alt.X("x", axis=None).scale(zero=False, nice=False, padding=8),
    "y": alt.Y("y", axis=None).scale(zero=False, nice=False, padding=8),
}
links = (
    alt.Chart(edges[["x", "y", "x2", "y2", "rank"]])
    .transform_filter("datum.rank <= k")
    .mark_rule(color="#7b8794", opacity=0.6)
    .encode(**bare, x2="x2", y2="y2")
)
dots = (
    alt.Chart(pd.DataFrame(spiral, columns=["x", "y"]).assign(along=along))
    .mark_circle(size=30, opacity=1)
    .encode(**bare, color=alt.Color("along", legend=None).scale(scheme="viridis"))
)
show(
    (links + dots).add_params(k).properties(width=340, height=320),
    "Each point is joined to its nearest neighbours. Colour is the true "
    "place along the spiral.",
    alt_text="A spiral of points, joined by short lines that follow the curve.",
    data="Toy data",
)

# %% [markdown]
# With one or two neighbours the graph falls into pieces. With five it follows the spiral. With
# twenty it takes short cuts between the turns. Most of the methods below start from such a graph,
# and inherit its faults.

# %% [markdown] tags=["quiz"]
# One column is a volume in cubic millimetres, in the thousands. The others are thicknesses of 2 to
# 3 mm. Without scaling, who are a person's neighbours?
#
# - [ ] People with similar thicknesses, since those columns are more numerous. | A difference of
#   500 in one column swamps differences of 0.2 in all the others.
# - [x] People with a similar volume. | Distance adds up squared differences in whatever units it is
#   given. That is why a scaler comes first.
# - [ ] The same people as with scaling. | Neighbours survive stretching all columns alike, but not
#   stretching one.

# %% [markdown]
# ## MDS and Isomap keep distances
#
# {term}`MDS` places points $y_i$ so that their distances on the map match the distances $d_{ij}$ in
# the data. It minimises the *stress*:
#
# $$
# \sum_{i<j} ( d_{ij} - \left\| y_i - y_j \right\| )^2
# $$
#
# {term}`Isomap` first replaces each $d_{ij}$ with the length of the shortest walk through the
# graph. We ask both to put the spiral on a line.

# %%
from sklearn.manifold import MDS, Isomap

on_a_line = {
    "MDS": MDS(1, init="classical_mds").fit_transform(spiral)[:, 0],
    "Isomap": Isomap(n_neighbors=5, n_components=1).fit_transform(spiral)[:, 0],
}

# %% tags=["plot"]
unrolled = pd.DataFrame(on_a_line).assign(along=along).melt("along", var_name="method")
panel = (
    alt.Chart(unrolled)
    .mark_circle(opacity=1)
    .encode(
        x=alt.X("along", title="True place along the spiral").scale(zero=False),
        y=alt.Y("value", title="Place on the map"),
        color=alt.Color("along", legend=None).scale(scheme="viridis"),
    )
)
show(
    panel.properties(width=240, height=170)
    .facet(alt.Facet("method", title=None, sort=["MDS"]), columns=2)
    .resolve_scale(y="independent"),
    "A faithful map would only rise, or only fall.",
    alt_text="MDS gives a wave, and Isomap a curve that runs one way.",
    data="Toy data",
)

# %% [markdown]
# MDS gives distant parts of the spiral the same place, because they are close as the crow flies.
# Isomap unrolls it.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Run Isomap with 20 neighbours. Set `r_twenty` to the absolute correlation between
# its one coordinate and `along`.

# %% tags=["solution"]
crowded = Isomap(n_neighbors=20, n_components=1).fit_transform(spiral)[:, 0]
r_twenty = abs(np.corrcoef(crowded, along)[0, 1])
print(
    f"{r_twenty:.2f}, against {abs(np.corrcoef(on_a_line['Isomap'], along)[0, 1]):.2f} with five"
)

# %% [markdown] tags=["solution"]
# The correlation falls. The shortest walks now use the short cuts that you saw on the slider, so
# Isomap behaves much like MDS.

# %% tags=["check"]
from scipy.sparse.csgraph import shortest_path

walks = shortest_path(graph, directed=False) ** 2
line = np.linalg.eigh(walks - walks.mean(0) - walks.mean(1)[:, None] + walks.mean())[1][
    :, 0
]
check(
    r_twenty,
    abs(np.corrcoef(line, along)[0, 1]),
    tolerance=0.01,
    hint="Keep `n_components=1`, and drop the correlation's sign.",
)

# %% [markdown]
# ## t-SNE and UMAP keep neighbours
#
# These two give up on long distances. They turn each short distance into a weight $p_{ij}$, high
# for close neighbours. On the map, a pair's weight is about
#
# $$
# q_{ij} = \frac{1}{1 + \left\| y_i - y_j \right\|^2} .
# $$
#
# Points are then nudged until $q$ resembles $p$: neighbours attract, and other pairs repel. In
# {term}`t-SNE`, the {term}`perplexity` sets how many neighbours count. In {term}`UMAP` it is
# `n_neighbors`.
#
# Back to the brains, with all 68 regions. Every method is called in the same way. For UMAP, a seed
# needs `n_jobs=1`, and `compatibility_layout=True` picks the layout of its 0.5 releases.

# %%
import warnings

from sklearn.manifold import TSNE

warnings.filterwarnings("ignore", "IProgress not found")  # we use no progress bar
from umap import UMAP

Z = StandardScaler().fit_transform(first[regions])
methods = {
    "PCA": PCA(2),
    "MDS": MDS(2, init="classical_mds"),
    "Isomap": Isomap(n_neighbors=15),
    "t-SNE": TSNE(perplexity=30, random_state=0),
    "UMAP": UMAP(n_neighbors=15, random_state=0, n_jobs=1, compatibility_layout=True),
}
maps = {name: method.fit_transform(Z) for name, method in methods.items()}

# %% tags=["plot"]
stacked = pd.concat(
    pd.DataFrame(xy, columns=["x", "y"]).assign(
        method=name, diagnosis=first["diagnosis"].to_numpy()
    )
    for name, xy in maps.items()
)
method = alt.param(
    "method", value="UMAP", bind=alt.binding_radio(options=list(maps), name="Method")
)
chart = (
    alt.Chart(stacked)
    .transform_filter("datum.method == method")
    .mark_circle(size=36, opacity=0.8)
    .encode(**bare, color=alt.Color("diagnosis:N", scale=DIAGNOSIS, title=None))
)
show(
    chart.add_params(method).properties(width=440, height=320),
    "Five maps of the same 400 scans. None was told the diagnoses, and "
    "their axes have no units.",
    alt_text="One cloud of points, with more dementia at one end and more CN at the "
    "other.",
)

# %% [markdown]
# The outlines differ, but each shows one cloud with the diagnoses well mixed and dementia somewhat
# commoner on one side. {term}`Trustworthiness` scores how far the neighbours on a map are
# neighbours in the data, from about 0.5 for a random map to 1.

# %%
from sklearn.manifold import trustworthiness

trust = {name: trustworthiness(Z, xy, n_neighbors=15) for name, xy in maps.items()}
pd.Series(trust).round(2).to_frame("trustworthiness")

# %% [markdown]
# The scores are close. These data have no spiral to unroll, and plain PCA gives up little.

# %% [markdown] tags=["quiz"]
# On a UMAP, island A is twice as far from B as from C. What follows about the data?
#
# - [x] Nothing reliable. | To compare long distances, go back to the data or use MDS.
# - [ ] A is twice as different from B as from C. | Only short distances enter the weights. Nothing
#   holds long ones to scale.
# - [ ] A is more like C, by an unknown amount. | Often true, but even the order of the gaps can
#   change with the seed.

# %% [markdown]
# ## A map is a step in a pipeline
#
# To be of use to a new patient, a map must place rows that it was not fitted on. PCA, Isomap and
# UMAP have a `transform` for that. scikit-learn's MDS and t-SNE do not, so they cannot go in a
# pipeline.
#
# Here is the whole recipe of lesson 2, with PCA as the map. The task is to recognise dementia, from
# all the scans of 200 people. `cross_validate` is `cross_val_score` with a fuller report, which can
# include each fold's rows and fitted pipeline.

# %%
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

some = scans[scans["subject"].isin(first["subject"].head(200))]
X, y, groups = some[regions], some["diagnosis"] == "Dementia", some["subject"]
folds = GroupKFold(5, shuffle=True, random_state=0)

model = make_pipeline(StandardScaler(), PCA(2), LogisticRegression())
keep = {"return_estimator": True, "return_indices": True}
report = cross_validate(model, X, y, cv=folds, groups=groups, scoring="roc_auc", **keep)
print("AUC in each fold:", report["test_score"].round(2))

# %% [markdown] tags=["exercise"]
# **Exercise 3.** Without copying, write a leak-free cross-validation with UMAP as the map. Use
# `cross_validate` with `**keep`, so that the self-check can inspect your folds, and call its result
# `umap_report`. Then compare it with a pipeline that has no map.

# %% tags=["solution"]
the_map = UMAP(n_neighbors=15, random_state=0, n_jobs=1, compatibility_layout=True)
with_map = make_pipeline(StandardScaler(), the_map, LogisticRegression())
umap_report = cross_validate(
    with_map, X, y, cv=folds, groups=groups, scoring="roc_auc", **keep
)

no_map = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
plain = cross_validate(no_map, X, y, cv=folds, groups=groups, scoring="roc_auc")
print(
    f"UMAP {umap_report['test_score'].mean():.2f}, no map {plain['test_score'].mean():.2f}"
)

# %% [markdown] tags=["solution"]
# The map does worse than no map. It was never told the diagnosis, so it spends its two axes on
# whatever varies most. The score is honest for two reasons: `groups` keeps each person on one side,
# and the pipeline fits the scaler and the map afresh in every fold.


# %% tags=["check"]
def is_sound(result):
    sides = zip(result["indices"]["train"], result["indices"]["test"], strict=True)
    shared = any(
        set(groups.iloc[train]) & set(groups.iloc[test]) for train, test in sides
    )
    fitted = getattr(result["estimator"][0], "best_estimator_", result["estimator"][0])
    kinds = {type(step) for _, step in getattr(fitted, "steps", [])}
    return not shared and {StandardScaler, UMAP} <= kinds


check(
    umap_report,
    is_sound,
    hint="Nobody may be on both sides, and both scaler and map must be fitted "
    "inside the folds.",
)

# %% [markdown]
# ## The two agree
#
# `UMAP.transform` has one surprise: where a scan lands depends on which others are placed with it.

# %%
new = StandardScaler().fit(first[regions]).transform(scans[regions].tail(20))
together = methods["UMAP"].transform(new)
alone = np.vstack([methods["UMAP"].transform(row[None]) for row in new])
print(f"Typical shift: {np.median(np.hypot(*(together - alone).T)):.2f}")
print(f"Width of the map: {np.ptp(maps['UMAP'], axis=0).max():.1f}")

# %% [markdown]
# That matters little to an AUC, but a patient's result should not depend on who else came that day.
# Morpho's `UMAPMap` uses umap-learn for the layout, then puts each new row at a weighted mean of
# its neighbours. Two layouts never match point for point, so we compare their distances.

# %%
from scipy.spatial.distance import pdist

from morpho_utils.methods.umap_map import UMAPMap

packaged = UMAPMap(n_neighbors=15, min_dist=0.1, optimizer="paper").fit(Z)
agreement = np.corrcoef(pdist(packaged.embedding_), pdist(maps["UMAP"]))[0, 1]
assert agreement > 0.85
np.testing.assert_allclose(
    packaged.transform(new[:1]), packaged.transform(new)[:1], atol=1e-6
)
print(f"Distances on the two maps correlate at {agreement:.2f}")

# %% [markdown] tags=["quiz"]
# Which of these is a leak-free test of a UMAP classifier on repeated scans?
#
# - [ ] `UMAP().fit_transform(X)`, then `GroupKFold` on the coordinates. | The held-out people
#   helped to draw the map.
# - [ ] A pipeline of scaler, UMAP and classifier, with `KFold`. | The map is inside the folds, but
#   each person is on both sides of them.
# - [x] The same pipeline, with `GroupKFold` and `groups`. | If you also tune `n_neighbors`, wrap
#   the pipeline in a search, as in lesson 2.

# %% [markdown]
# ## Take-aways
#
# - PCA keeps variance, MDS distances, Isomap distances along a graph, and t-SNE and UMAP
#   neighbours.
# - Scale the columns first: the graph depends on it.
# - A map learns, so it goes in the pipeline. Always score the pipeline without it too.
#
# Next, we see [how maps mislead](how_embeddings_mislead).
#
# ## References
#
# - Tenenbaum JB, de Silva V, Langford JC (2000). A global geometric framework for nonlinear
#   dimensionality reduction. *Science* 290.
#   [doi:10.1126/science.290.5500.2319](https://doi.org/10.1126/science.290.5500.2319)
# - Kobak D, Berens P (2019). The art of using t-SNE for single-cell transcriptomics. *Nature
#   Communications* 10. [doi:10.1038/s41467-019-13056-x](https://doi.org/10.1038/s41467-019-13056-x)
# - McInnes L, Healy J, Melville J (2018). UMAP.
#   [doi:10.48550/arXiv.1802.03426](https://doi.org/10.48550/arXiv.1802.03426)
