# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 7. LLE, from its weights
#
# Seo and colleagues draw a *template*: a map with health at one end and dementia at the other, on
# which any new scan can be placed. They make it by locally linear embedding ({term}`LLE`), which is
# short enough to write in full.
#
# **You will learn to**
#
# - describe a point as a blend of its neighbours;
# - get a map from those blends, and place new people on it;
# - fit an SVM on the map, and choose how smooth it should be.
#
# **You need** [lesson 3](making_a_map) and matrix multiplication. **It takes** about 25 minutes.

# %% [markdown]
# ## Each point is a blend of its neighbours
#
# LLE describes a point $x$ by a recipe: so much of this neighbour, and so much of that one.
#
# ![A point is rebuilt from half of neighbour A and a quarter each of B and C. The same weights hold
# on the map, where the triangle is turned and smaller.](diagrams/weights.svg)
#
# The weights $w_j$ add up to one, and make the error of the blend as small as possible:
#
# $$
# \left\| x - \sum_j w_j x_j \right\|^2
# $$
#
# Let $G$ hold the dot products of the neighbours' offsets from $x$. The best weights solve
# $G w = 1$, rescaled to add up to one. A little is added to the diagonal of $G$, in case many
# recipes fit equally well.

# %%
import altair as alt
import numpy as np
import pandas as pd

from morpho_utils import load_cohort
from morpho_utils.lesson import DIAGNOSIS, check, show


def weights(point, neighbours):
    offsets = neighbours - point
    G = offsets @ offsets.T
    w = np.linalg.solve(G + 0.001 * np.trace(G) * np.eye(len(G)), np.ones(len(G)))
    return w / w.sum()


corners = np.array([[0.0, 0], [4, 0], [0, 4]])  # A, B and C
print(weights(np.array([1, 1]), corners).round(2))

# %% [markdown] tags=["exercise"]
# **Exercise 1.** What weights rebuild the point (3, 3), which is outside the triangle? Work them
# out on paper, as a list `outside`.

# %% tags=["solution"]
outside = [-0.5, 0.75, 0.75]
print(outside, "rebuild", outside @ corners)

# %% [markdown] tags=["solution"]
# Only B has any of the first coordinate, so its weight is 3/4, and likewise C's. To add up to one,
# A's must be −1/2. Negative weights let LLE reach beyond the neighbours, so it can place someone
# who is more extreme than anyone before.

# %% tags=["check"]
check(
    outside,
    weights(np.array([3, 3]), corners),
    tolerance=0.02,
    hint="Give A, B and C in order. They add up to one, and need not be positive.",
)

# %% [markdown]
# ## The recipe survives the move to a map
#
# Turn the four points, shrink them and shift them. Their coordinates all change, but the weights do
# not.


# %%
def moved(points):
    return points @ np.array([[0, -0.5], [0.5, 0]]) + 10


print(weights(moved(np.array([1, 1])), moved(corners)).round(2))

# %% [markdown]
# So the weights describe the *shape* of a neighbourhood, and a flat map could have the same ones.
# Let us find them for the first scans of 500 simulated people who are {term}`CN` or have dementia.
# Row $i$ of the matrix $W$ holds person $i$'s recipe.

# %%
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

visits = load_cohort("simulated").table
regions = list(visits.filter(regex="(entorhinal|temporal|fusiform)_thick|-Hippo"))
first = visits.drop_duplicates("subject").dropna(subset=regions)
first = first[first["diagnosis"].isin(["CN", "Dementia"])].head(500)
X = StandardScaler().fit_transform(first[regions])
y = (first["diagnosis"] == "Dementia").to_numpy()

# %%
W = np.zeros((len(X), len(X)))
for i, near in enumerate(NearestNeighbors(n_neighbors=16).fit(X).kneighbors()[1]):
    W[i, near] = weights(X[i], X[near])

# %% [markdown] tags=["quiz"]
# What is in a row of `W`?
#
# - [x] Sixteen weights that add up to one, and zeros. | The map will be made from these alone. It
#   never sees `X` again.
# - [ ] That person's distance to everyone else. | Those are what MDS uses. LLE ignores all but the
#   nearest people.
# - [ ] Sixteen probabilities. | They add up to one, but some are negative, as in the exercise.

# %% [markdown]
# ## The map is an eigenvector problem
#
# Now hold the weights still, and look for map coordinates $Y$ that obey them:
#
# $$
# \left\| Y - W Y \right\|^2 = \text{trace}( Y^T M Y )
# $$
#
# Here $M = (I - W)^T (I - W)$. The misfit is smallest along the eigenvectors of $M$ with the
# smallest eigenvalues. The very smallest puts everyone on the same spot, which obeys any recipe. We
# skip it and take the next two.

# %%
from sklearn.manifold import LocallyLinearEmbedding

misfit = np.eye(len(X)) - W
by_hand = np.linalg.eigh(misfit.T @ misfit)[1][:, 1:3]

lle = LocallyLinearEmbedding(n_neighbors=16, eigen_solver="dense")
np.testing.assert_allclose(abs(lle.fit_transform(X)), abs(by_hand), atol=1e-5)
template = StandardScaler().fit_transform(by_hand)

# %% tags=["plot"]
placed = pd.DataFrame(template, columns=["x", "y"]).assign(
    diagnosis=first["diagnosis"].to_numpy()
)
two_labels = alt.Scale(domain=DIAGNOSIS["domain"][::2], range=DIAGNOSIS["range"][::2])
dots = (
    alt.Chart(placed)
    .mark_circle(size=26, opacity=0.8)
    .encode(
        x=alt.X("x", title="First axis").axis(tickCount=6),
        y=alt.Y("y", title="Second axis"),
        color=alt.Color("diagnosis:N", scale=two_labels, title=None),
    )
)
show(
    dots,
    "Our map, which is also scikit-learn's. It was not told the diagnoses.",
    alt_text="A cloud of points with CN towards one side and dementia towards the "
    "other.",
)

# %% [markdown]
# To place a new scan, find its recipe among these 500 people, and blend their places on the map.
# That is all that `lle.transform` does.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Does each axis tell the groups apart? Set `axis_aucs` to the {term}`AUC` of each
# column of `template` against `y`. An axis can point either way, so turn any AUC below 0.5 into one
# minus itself.

# %% tags=["solution"]
from sklearn.metrics import roc_auc_score

areas = np.array([roc_auc_score(y, axis) for axis in template.T])
axis_aucs = np.maximum(areas, 1 - areas)
print(axis_aucs.round(2))

# %% [markdown] tags=["solution"]
# Each axis carries part of the difference. LLE was not told which direction we care about, and a
# turned map obeys the same recipes. So read the map as a whole, and give no meaning to one axis.

# %% tags=["check"]
wins = (template[y][:, None] > template[~y]).mean(axis=(0, 1))
check(
    axis_aucs,
    0.5 + abs(wins - 0.5),
    tolerance=0.006,
    hint="Use `roc_auc_score` on each column, in order.",
)

# %% [markdown]
# ## An SVM colours the map
#
# A support vector machine ({term}`SVM`) scores a place $u$ by adding up bumps, each centred on a
# training person $u_i$. The height $a_i$ is positive for patients and negative for controls.
#
# $$
# f(u) = b + \sum_i a_i \exp( -\gamma \left\| u - u_i \right\|^2 )
# $$
#
# A large $\gamma$ makes narrow bumps. For several values we score the SVM on its own training
# people, and by cross-validation with the map inside the {term}`pipeline`. There is one row a
# person, so the folds need no groups.

# %%
from sklearn.model_selection import StratifiedKFold, validation_curve
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

model = make_pipeline(StandardScaler(), lle, StandardScaler(), SVC())
folds, gammas = StratifiedKFold(5, shuffle=True, random_state=0), [0.1, 1, 10, 100]
seen, unseen = validation_curve(
    model,
    first[regions],
    y,
    param_name="svc__gamma",
    param_range=gammas,
    cv=folds,
    scoring="roc_auc",
)
scores = {"gamma": gammas, "training AUC": seen.mean(1), "held-out AUC": unseen.mean(1)}
pd.DataFrame(scores).round(2)

# %% tags=["plot"]
low, high = template.min(axis=0) - 0.1, template.max(axis=0) + 0.1
cell = (high - low) / 48
cells = low + cell * np.indices((48, 48)).reshape(2, -1).T
surface = pd.DataFrame(
    np.hstack([cells, cells + 1.05 * cell]), columns=["x", "y", "x2", "y2"]
)
for number, value in enumerate(gammas):
    surface[f"f{number}"] = (
        SVC(gamma=value).fit(template, y).decision_function(cells + cell / 2).round(2)
    )
gamma = alt.param(
    "gamma",
    value="f0",
    bind=alt.binding_radio(
        options=["f0", "f1", "f2", "f3"], labels=list(map(str, gammas)), name="gamma"
    ),
)
shades = alt.Scale(
    domain=[-1, 0, 1],
    range=["#b5d5ea", "white", "#e0b3c9"],
    clamp=True,
    interpolate="lab",
)
backdrop = (
    alt.Chart(surface)
    .transform_calculate(f="datum[gamma]")
    .mark_rect()
    .encode(
        x=alt.X("x").scale(nice=False),
        y=alt.Y("y").scale(nice=False),
        x2="x2",
        y2="y2",
        color=alt.Color("f:Q", scale=shades, legend=None),
    )
)
show(
    (backdrop + dots).resolve_scale(color="independent").add_params(gamma),
    "The SVM's verdict at each place. Raise gamma until it draws a ring "
    "around single people.",
    alt_text="The map on a backdrop that is blue on the side of CN and pink on the "
    "side of dementia.",
)

# %% [markdown]
# Narrow bumps memorise the training people, and do worse on everyone else. With repeated visits and
# a careless split, that memory would be rewarded, as in [lesson 2](honest_scores).

# %% [markdown] tags=["exercise"]
# **Exercise 3.** Did the map help? Cross-validate a scaler and a default `SVC` on `first[regions]`,
# with the same `folds` and no LLE. Call the mean AUC `full_auc`.

# %% tags=["solution"]
from sklearn.model_selection import cross_val_score

no_map = make_pipeline(StandardScaler(), SVC())
full_auc = cross_val_score(
    no_map, first[regions], y, cv=folds, scoring="roc_auc"
).mean()
print(f"{full_auc:.2f} without the map, and at best {unseen.mean(1).max():.2f} with it")

# %% [markdown] tags=["solution"]
# The measurements themselves do at least as well. What the template offers is a picture, and the
# gap is its price.

# %% tags=["check"]
from sklearn.metrics import roc_auc_score

held_out = [
    roc_auc_score(y[test], SVC().fit(X[train], y[train]).decision_function(X[test]))
    for train, test in folds.split(X, y)
]
check(
    full_auc,
    np.mean(held_out),
    tolerance=0.007,
    hint="Use `scoring='roc_auc'`, and keep the scaler.",
)

# %% [markdown] tags=["quiz"]
# You try 50 values of gamma, and keep the one with the best cross-validated AUC. What do you
# report?
#
# - [ ] That best AUC. | It was picked for being high, so part of it is luck.
# - [ ] The training AUC at that gamma. | The table shows it rising while the model gets worse.
# - [x] The AUC from nesting the whole search in an outer cross-validation. | The outer folds judge
#   the choice along with the model.

# %% [markdown]
# ## The two agree
#
# Morpho's `LLEMap` turns the map so that the disease runs from left to right. A Procrustes
# comparison allows for that: it turns one map to fit the other, and reports the misfit that
# remains.

# %%
from scipy.spatial import procrustes

from morpho_utils.methods.lle import LLEMap

disparity = procrustes(LLEMap(n_neighbors=16).fit(X, y).embedding_, by_hand)[2]
assert disparity < 1e-6
print(f"Misfit, from 0 to 1: {disparity:.6f}")

# %% [markdown]
# ## Take-aways
#
# - LLE finds each point's recipe, and then the flat layout that best obeys all the recipes.
# - The same recipes place new people.
# - An SVM's gamma trades smoothness for memory. Only held-out people can judge it.
#
# [The LLE template](lle_template) runs the paper's analysis. The next lesson looks for
# [subtypes](finding_clusters).
#
# ## References
#
# - Roweis ST, Saul LK (2000). Nonlinear dimensionality reduction by locally linear embedding.
#   *Science* 290.
#   [doi:10.1126/science.290.5500.2323](https://doi.org/10.1126/science.290.5500.2323)
# - Seo K, Pan R, Lee D, Thiyyagura P, Chen K (2019). Visualizing Alzheimer's disease progression in
#   low dimensional manifolds. *Heliyon* 5.
#   [doi:10.1016/j.heliyon.2019.e02216](https://doi.org/10.1016/j.heliyon.2019.e02216)
