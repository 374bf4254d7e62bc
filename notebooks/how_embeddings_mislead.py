# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How maps mislead
#
# This lesson is for readers who know patients but not machine learning. Papers often show a cloud
# of coloured dots, labelled UMAP or t-SNE, and point at its islands as subtypes of a disease. How
# far can you trust such a picture? We find out by drawing data in which we *know* what is there.
#
# **You need** no programming: move the sliders and skip the code. **It takes** about 20 minutes.

# %% [markdown]
# ## A map keeps neighbours and little else
#
# Describe each patient by thirty measurements. Two patients are *neighbours* when all thirty are
# similar. An *embedding*, or map, gives each patient a dot on a page, so that neighbours are close.
# A page has two directions and the data have thirty, so something has to go, just as a flat map of
# the Earth must tear or stretch it.
#
# UMAP, the method used most in this book, has one main setting: how many neighbours of each patient
# it tries to keep close. Every slider below changes that number, and nothing else.

# %% tags=["parameters"]
n_people = 600  # Invented people in each example (200 to 5000).
random_state = 0  # The seed for the data and the maps (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import cache, charts
from morpho_utils.methods.umap_map import SLIDER, UMAPMap, sweep_neighbors
from morpho_utils.publish.run import Run, check

run = Run("how_embeddings_mislead", globals())
rng = np.random.default_rng(random_state)


def maps_of(measurements, **labels):
    """Draw one map for each stop of the slider."""
    template = UMAPMap(random_state=random_state)
    layouts = cache.cached(sweep_neighbors)(template, measurements, measurements[:, 0], SLIDER)
    return charts.stacked(layouts, pd.DataFrame(labels), "n_neighbors")


# %% [markdown]
# ## A smooth gradient breaks into islands
#
# Our first patients differ in one way only: severity, spread evenly from 0 to 1. Every measurement
# is severity plus a little noise. There are no subtypes and no stages.

# %%
severity = rng.uniform(size=n_people)
gradient = severity[:, None] + rng.normal(scale=0.04, size=(n_people, 30))

# %% tags=["plot"]
run.figure(
    charts.slider(maps_of(gradient, severity=severity), "n_neighbors", "severity", start=5),
    "A pure gradient. Drag the slider from end to end.",
    alt="A winding ribbon of points coloured by severity, in pieces when neighbours are few.",
    data="Toy data",
)

# %% [markdown]
# With many neighbours you see the truth, a single ribbon. With few, it kinks and snaps into pieces,
# and since each piece holds a range of severity, the pieces differ on every clinical score. They
# would make a convincing table of subtypes. The bends mean nothing either: the data are a straight
# line.
#
# ## Pure noise has texture
#
# Now every measurement is an independent random number. To play the hopeful analyst, we cut the map
# into four clusters and colour them.

# %%
from sklearn.cluster import KMeans

noise = rng.normal(size=(n_people, 30))
noise_maps = maps_of(noise)
chosen = noise_maps.loc[noise_maps["n_neighbors"] == 5, ["x", "y"]]
cluster = KMeans(4, random_state=random_state).fit_predict(chosen)

# %% tags=["plot"]
run.figure(
    charts.slider(maps_of(noise, cluster=cluster), "n_neighbors", "cluster", start=5),
    "Pure noise. The colours are clusters found on the map with five neighbours.",
    alt="A round cloud in four neat colours, which mix when the slider moves.",
    data="Toy data",
)

# %% [markdown]
# A clustering program always returns clusters. Worse, they pass the usual test. Let us ask of each
# measurement whether it differs between the four groups, and then ask the same of thirty new
# measurements that played no part in the map.

# %%
from scipy.stats import kruskal


def n_significant(measurements):
    groups = [measurements[cluster == number] for number in range(4)]
    return int((kruskal(*groups).pvalue < 0.05).sum())


fresh = rng.normal(size=(n_people, 30))

# %% tags=["plot"]
run.say(
    f"Of the 30 measurements that made the map, **{n_significant(noise)}** differ between clusters "
    f"at p < 0.05. Of the 30 new ones, **{n_significant(fresh)}** do. Chance alone gives "
    "up to four or so.",
    share=True,
)

# %% [markdown]
# The clusters were built to differ on the first set, so that test is circular. Ask for a difference
# in something that did not make them, best of all what happened to the patients later.
#
# ## Repeat visits pose as subtypes
#
# In the third example a small group of people each come ten times. Everyone has a personal
# signature, as real brains do, and slowly gets worse.

# %%
person = np.repeat(np.arange(n_people // 10), 10)
visit = np.tile(np.arange(1.0, 11), n_people // 10)
signature = rng.normal(size=(n_people // 10, 30))
repeated = signature[person] + 0.1 * visit[:, None] + rng.normal(scale=0.3, size=(len(person), 30))

# %% tags=["plot"]
run.figure(
    charts.slider(maps_of(repeated, visit=visit), "n_neighbors", "visit", start=20),
    "Repeated measures, coloured by visit. Each apparent dot is a knot of one person's ten visits.",
    alt="Many tiny knots of points, each holding early and late visits together.",
    data="Toy data",
)

# %% [markdown]
# The strongest structure is who is who. Decline, the thing that we planted and care about, is
# hidden inside each knot. A count of dots also overstates the evidence: there are ten times fewer
# people.
#
# ## Real groups survive, but their distances do not
#
# Maps are not useless. Here there really are three groups. A and B are close relatives; C is five
# times further away, and three times as varied.

# %%
group = np.sort(rng.choice(["A", "B", "C"], n_people))
centre, spread = {"A": 0, "B": 1.5, "C": 9}, {"A": 1, "B": 1, "C": 3}
three = np.array([rng.normal(centre[name], spread[name], size=30) for name in group])

# %% tags=["plot"]
run.figure(
    charts.slider(maps_of(three, group=group), "n_neighbors", "group", start=20),
    "Three true groups.",
    alt="Three blobs of similar size, which stay apart at most settings of the slider.",
    data="Toy data",
)

# %% [markdown]
# The groups hold together over most of the slider, which is the mark of real structure. But C is
# drawn no larger than the others, and the gaps are not to scale. Read *membership* from a map,
# never size or distance.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** In the map of repeat visits, is a visit's nearest neighbour usually the
# `"same person"` or the `"same visit number"`? Set `nearest_is`.

# %% tags=["solution"]
nearest_is = "same person"

# %% tags=["check"]
from morpho_utils.methods.neighbors import find_neighbors

nearest = find_neighbors(repeated, n_neighbors=2).indices[:, 1]
own = (person[nearest] == person).mean() > (visit[nearest] == visit).mean()
check(nearest_is, "same person" if own else "same visit number", hint="Count the knots.")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Test the true gradient against the clusters that came from noise. Set
# `n_found` to the number of its measurements that `n_significant` finds.

# %% tags=["solution"]
n_found = n_significant(gradient)

# %% tags=["check"]
expected = sum(
    kruskal(*(column[cluster == c] for c in range(4))).pvalue < 0.05 for column in gradient.T
)
check(n_found, expected, tolerance=1, hint="Pass `gradient` to the function.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** Subtract each person's own mean from their visits in `repeated`, average
# the thirty measurements, and correlate the result with `visit`. Call it `r_within`.

# %% tags=["solution"]
table = pd.DataFrame(repeated)
change = (table - table.groupby(person).transform("mean")).mean(axis="columns")
r_within = np.corrcoef(change, visit)[0, 1]

# %% tags=["check"]
by_person = repeated.mean(axis=1).reshape(-1, 10)
expected = np.corrcoef((by_person - by_person.mean(axis=1, keepdims=True)).ravel(), visit)[0, 1]
check(r_within, expected, tolerance=0.01, hint="groupby(person).transform('mean') gives the means.")

# %% [markdown]
# ## Four questions for any map
#
# - Does the pattern survive other settings and another seed?
# - Is each dot a person, or a visit?
# - Were the groups tested on something that did not make them?
# - What would the same method draw from data with nothing in them?
#
# ## References
#
# - McInnes L, Healy J, Melville J (2018). UMAP.
#   [doi:10.48550/arXiv.1802.03426](https://doi.org/10.48550/arXiv.1802.03426)
# - Wattenberg M, Viégas F, Johnson I (2016). How to use t-SNE effectively. *Distill*.
#   [doi:10.23915/distill.00002](https://doi.org/10.23915/distill.00002)

# %% tags=["plot"]
run.finish("Toy data with a known truth were embedded with UMAP (doi:10.48550/arXiv.1802.03426).")
