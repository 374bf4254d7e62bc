# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 4. How maps mislead
#
# Papers often show a cloud of coloured dots, and point at its islands as subtypes of a disease. How
# far can you trust such a picture? We find out by mapping toy data in which we *know* what is
# there, with the truth drawn beside each map.
#
# **You will learn to**
#
# - recognise islands, clumps and gaps that the method made;
# - say what `n_neighbors`, `min_dist` and the seed each change;
# - test a pattern before you believe it.
#
# **You need** no programming to work the controls, and [lesson 3](making_a_map) to follow the code.
# **It takes** about 25 minutes.

# %% [markdown]
# ## A smooth gradient breaks into islands
#
# Each toy has 240 rows of 30 measurements. {term}`UMAP` maps it twelve times, changing three
# things: how many neighbours of each row it tries to keep close (`n_neighbors`), how tightly it may
# pack them (`min_dist`), and the seed of its random numbers.

# %%
import warnings
from itertools import product

import altair as alt
import numpy as np
import pandas as pd

from morpho_utils.lesson import check, show

warnings.filterwarnings("ignore", "IProgress not found")  # we use no progress bar
from umap import UMAP

CONTROLS = {"n_neighbors": [4, 15, 60], "min_dist": [0.0, 0.8], "random_state": [0, 1]}


def maps_of(rows):
    """Map the rows once for each setting of the controls."""
    return {
        setting: UMAP(
            **dict(zip(CONTROLS, setting, strict=True)),
            init="pca",
            n_epochs=200,
            n_jobs=1,
            compatibility_layout=True,
        ).fit_transform(rows)
        for setting in product(*CONTROLS.values())
    }


# %% tags=["plot"]
def beside(rows, maps, colour, scale, *, start):
    """Draw the first two measurements beside the map that the controls pick."""
    picked = [
        alt.param(name, value=value, bind=alt.binding_radio(options=options, name=name))
        for (name, options), value in zip(CONTROLS.items(), start, strict=True)
    ]
    layouts = pd.concat(
        pd.DataFrame(xy, columns=["x", "y"]).assign(
            **colour, **dict(zip(CONTROLS, setting, strict=True))
        )
        for setting, xy in maps.items()
    )
    dots = (
        alt.Chart()
        .mark_circle(size=26, opacity=0.8)
        .encode(color=alt.Color(*colour, scale=scale).legend(columns=5))
    )
    truth = dots.properties(
        data=pd.DataFrame(rows[:, :2], columns=["x", "y"]).assign(**colour),
        title="The data",
    ).encode(x=alt.X("x", title="Measurement 1"), y=alt.Y("y", title="Measurement 2"))
    free = alt.Scale(zero=False, nice=False, padding=10)
    mapped = (
        dots.properties(data=layouts, title="The map")
        .transform_filter(" && ".join(f"datum.{name} == {name}" for name in CONTROLS))
        .encode(
            x=alt.X("x", axis=None, scale=free), y=alt.Y("y", axis=None, scale=free)
        )
    )
    return (
        truth.properties(width=230, height=230)
        | mapped.properties(width=290, height=260)
    ).add_params(*picked)


# %% [markdown]
# Our first patients differ in one way only: severity, spread from 0 to 1. Every measurement is
# severity plus a little noise. There are no subtypes and no stages.

# %%
rng = np.random.default_rng(0)
severity = rng.uniform(size=240)
gradient = severity[:, None] + rng.normal(scale=0.02, size=(240, 30))
gradient_maps = maps_of(gradient)

# %% tags=["plot"]
show(
    beside(
        gradient,
        gradient_maps,
        {"severity": severity},
        alt.Scale(scheme="viridis"),
        start=(4, 0, 0),
    ),
    "A pure gradient. Raise n_neighbors, then change the seed.",
    alt_text="A straight band of points, beside a map on which it has broken into "
    "pieces.",
    data="Toy data",
)

# %% [markdown]
# With four neighbours the line snaps, wherever the sample happens to be thin. Each piece holds its
# own range of severity, so the pieces would differ on every clinical score and make a convincing
# table of subtypes. With more neighbours the pieces join up, and with a `min_dist` of 0.8 as well
# you see one ribbon. Its bends change with the seed and mean nothing, since the data are straight.

# %% [markdown] tags=["exercise"]
# **Exercise 1.** Some breaks are there before any layout. Build scikit-learn's `kneighbors_graph`
# of `gradient` with three neighbours (UMAP's four include the row itself). Count its pieces with
# SciPy's `connected_components`, as `n_pieces`.

# %% tags=["solution"]
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph

n_pieces = connected_components(kneighbors_graph(gradient, 3), directed=False)[0]
print(f"{n_pieces} pieces")

# %% [markdown] tags=["solution"]
# The graph is already in pieces. Nothing attracts one piece to another, so the layout is free to
# put them anywhere. The map has more pieces still, because it also tears where only a link or two
# hold the line together.

# %% tags=["check"]
from scipy.spatial.distance import cdist

joined = np.zeros((240, 240))
np.put_along_axis(joined, cdist(gradient, gradient).argsort()[:, :4], 1, axis=1)
joined = np.maximum(joined, joined.T)
check(
    n_pieces,
    (np.linalg.eigvalsh(np.diag(joined.sum(axis=0)) - joined) < 1e-8).sum(),
    hint="The function returns two things, and the count is the first.",
)

# %% [markdown]
# ## Pure noise has texture
#
# Now every measurement is an independent random number. To play the hopeful analyst, we cut one of
# the maps into four clusters with {term}`k-means`, and colour them.

# %%
from sklearn.cluster import KMeans

noise = rng.normal(size=(240, 30))
noise_maps = maps_of(noise)
cluster = KMeans(4, random_state=0).fit_predict(noise_maps[4, 0, 0])

# %% tags=["plot"]
show(
    beside(
        noise,
        noise_maps,
        {"cluster": np.array(list("ABCD"))[cluster]},
        alt.Scale(),
        start=(4, 0, 0),
    ),
    "Pure noise. The colours were found on the first map that you see. "
    "Change any control.",
    alt_text="A shapeless cloud of mixed colours, beside a lumpy map in four neat "
    "colours.",
    data="Toy data",
)

# %% [markdown]
# With `min_dist` at zero, UMAP packs chance neighbours into lumps. Raise it and the lumps even out,
# though the data have not changed. Change the seed and the neat borders blur. Add neighbours and
# the colours mix. A clustering program always returns clusters, and [lesson 8](finding_clusters)
# shows that they even pass the usual test.

# %% [markdown] tags=["quiz"]
# A colleague's map has five crisp islands. Which check tells you most?
#
# - [ ] Lower `min_dist`, to see whether they get crisper. | They will, even in noise. `min_dist`
#   only changes how tightly points are drawn.
# - [ ] Test whether the islands differ on the measurements. | The pieces of the gradient would pass
#   that test easily.
# - [x] See whether the same people stay together with more neighbours and other seeds. | Real
#   groups survive this, while the gradient's pieces join up and the noise's lumps mix.

# %% [markdown]
# ## Repeat visits pose as subtypes
#
# In the third toy, ten people each come 24 times. Everyone has a personal signature, as real brains
# do, and everyone slowly gets worse in the same way.

# %%
person, visit = np.repeat(np.arange(10), 24), np.tile(np.arange(24), 10)
signature = rng.normal(size=(10, 30))
repeated = (
    signature[person] + 0.03 * visit[:, None] + rng.normal(scale=0.25, size=(240, 30))
)
repeated_maps = maps_of(repeated)

# %% tags=["plot"]
show(
    beside(
        repeated,
        repeated_maps,
        {"person": np.array(list("ABCDEFGHIJ"))[person]},
        alt.Scale(),
        start=(15, 0.8, 0),
    ),
    "Repeated visits, coloured by person. Without the colours, would you have guessed?",
    alt_text="Overlapping patches of colour, beside a map of ten islands with one "
    "colour each.",
    data="Toy data",
)

# %% [markdown]
# Each island is one person. Two measurements cannot tell the people apart, but thirty can, and this
# pattern *does* survive the controls. It is real and useless. The decline that we planted is hidden
# inside the islands, and 240 dots are the evidence of ten people.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Recover the decline. Subtract each person's own mean from their rows of
# `repeated`, average the thirty measurements, and correlate the result with `visit`. Call it
# `r_within`.

# %% tags=["solution"]
table = pd.DataFrame(repeated)
change = (table - table.groupby(person).transform("mean")).mean(axis="columns")
r_within = np.corrcoef(change, visit)[0, 1]
print(f"{r_within:.2f}")

# %% [markdown] tags=["solution"]
# The correlation is nearly perfect. The signature is the same at every visit, so it cancels.
# [Lesson 9](change_within_a_person) builds on this.

# %% tags=["check"]
levels = repeated.mean(axis=1).reshape(10, 24)
check(
    r_within,
    np.corrcoef((levels.T - levels.mean(axis=1)).T.ravel(), visit)[0, 1],
    tolerance=0.006,
    hint="In pandas, `groupby(person).transform('mean')` gives each row its "
    "person's mean.",
)

# %% [markdown]
# ## Real groups survive, but their sizes and distances do not
#
# Maps are not useless. Here there really are three groups. A and B are close relatives. C is six
# times as far from A, and three times as varied.

# %%
group = np.repeat(["A", "B", "C"], 80)
centre, spread = {"A": 0, "B": 2, "C": 12}, {"A": 1, "B": 1, "C": 3}
three = np.array([rng.normal(centre[name], spread[name], size=30) for name in group])
three_maps = maps_of(three)

# %% tags=["plot"]
show(
    beside(three, three_maps, {"group": group}, alt.Scale(), start=(15, 0.8, 0)),
    "Three true groups. Compare their sizes and the gaps between them.",
    alt_text="Two tight groups and one wide, distant group, beside a map of three "
    "blobs of similar size.",
    data="Toy data",
)

# %% [markdown]
# The groups hold together at every setting. But C is drawn about as large as the others, because
# UMAP measures each row's distances against those to its own neighbours. The gaps are not to scale
# either. Read *membership* from a map, and never size or distance.

# %% [markdown] tags=["exercise"]
# **Exercise 3.** On the map `three_maps[15, 0.8, 0]`, divide the distance between the centres of A
# and C by that between A and B. Call it `gap_ratio`. In the data it is six.

# %% tags=["solution"]
centres = pd.DataFrame(three_maps[15, 0.8, 0]).groupby(group).mean()
from_a = np.linalg.norm(centres - centres.loc["A"], axis=1)
gap_ratio = from_a[2] / from_a[1]
print(f"{gap_ratio:.1f}")

# %% [markdown] tags=["solution"]
# It is well short of six. No row of C has a neighbour in A, so the graph holds no record of how far
# apart they are.

# %% tags=["check"]
a, b, c = three_maps[15, 0.8, 0].reshape(3, 80, 2).mean(axis=1)
check(
    gap_ratio,
    np.hypot(*(c - a)) / np.hypot(*(b - a)),
    tolerance=0.06,
    hint="A group's centre is the mean of its rows on the map.",
)

# %% [markdown] tags=["quiz"]
# On a UMAP, the patients form a blob no wider than the controls'. Are they equally varied?
#
# - [x] The map cannot say. | Compute the spread in the measurements themselves.
# - [ ] Yes, if the seed makes no difference. | A distortion can be perfectly repeatable. C is drawn
#   too small with every seed.
# - [ ] Yes, if the groups have the same number of people. | A, B and C have 80 each. Equal numbers
#   tend to get equal room, whatever their spread.

# %% [markdown]
# ## Take-aways
#
# Ask four questions of any map.
#
# - Does the pattern survive other settings and another seed?
# - Is each dot a person, or a visit?
# - Does the claim rest on a size or a distance?
# - What would the same method draw from data with nothing in them?
#
# Next, we ask [what is normal](normal_for_whom) for a brain.
#
# ## References
#
# - McInnes L, Healy J, Melville J (2018). UMAP.
#   [doi:10.48550/arXiv.1802.03426](https://doi.org/10.48550/arXiv.1802.03426)
# - Wattenberg M, Viégas F, Johnson I (2016). How to use t-SNE effectively. *Distill*.
#   [doi:10.23915/distill.00002](https://doi.org/10.23915/distill.00002)
