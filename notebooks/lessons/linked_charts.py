# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 11. A linked chart, a step at a time
#
# A map raises questions. Who is in that corner? Where did this person go next? A chart can answer
# them if its views are *linked*, so that a choice in one changes another. We build one in Altair,
# adding one idea at each step.
#
# **You will learn to**
#
# - describe a chart by its data, mark and encodings;
# - link views with a selection;
# - save a chart that works offline, and know what data it gives away.
#
# **You need** pandas and [lesson 3](making_a_map). **It takes** about 25 minutes.

# %% [markdown]
# ## A chart is data, a mark and encodings
#
# Altair wants a *tidy* table, with a row for each thing to be drawn. Ours has the scans of 120
# simulated people, with their places on a {term}`PCA` map.

# %%
import altair as alt
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

visits = load_cohort("simulated").table
regions = list(visits.filter(regex="_thickness$"))
scans = visits.dropna(subset=[*regions, "diagnosis", "MMSE"])
scans = scans[scans["subject"].isin(scans["subject"].unique()[:120])]
xy = PCA(2).fit_transform(StandardScaler().fit_transform(scans[regions]))
table = (
    scans[["subject", "years", "diagnosis", "MMSE"]]
    .assign(x=xy[:, 0], y=xy[:, 1])
    .round(2)
)
table.head(3)

# %% [markdown]
# You do not tell Altair how to draw. You name a *mark*, and *encode* columns as its properties. Our
# `show` adds a caption and the book's colours; in a notebook with a network, the chart's name alone
# displays it.

# %%
dots = alt.Chart(table, width=300, height=260).mark_circle().encode(x="x:Q", y="y:Q")
show(dots, "One circle for each row.", alt_text="A cloud of green points on two axes.")

# %% [markdown]
# ## A column's type decides how it is drawn
#
# The letter after a name is its type: `Q` for a quantity, `O` for ordered categories and `N` for
# names. A quantity gets a colour ramp, and names get distinct hues. We fix the hues ourselves, so
# that a diagnosis has the same one in every view. Each method returns a new chart, so we can build
# on `dots`.

# %%
hues = alt.Scale(
    domain=["CN", "MCI", "Dementia"], range=["#0072B2", "#E69F00", "#882255"]
)
colour = alt.Color("diagnosis:N", scale=hues, title=None)
coloured = dots.encode(
    x=alt.X("x:Q", title="First component"),
    y=alt.Y("y:Q", title="Second component"),
    color=colour,
    tooltip=["subject:N", "years:Q", "MMSE:Q"],
)
show(
    coloured,
    "Point at a dot, or tap it.",
    alt_text="The same cloud, coloured by diagnosis.",
)

# %% [markdown] tags=["exercise"]
# **Exercise 1.** Make `by_score`, a copy of `dots` in which colour shows the `MMSE` on a continuous
# ramp.

# %% tags=["solution"]
by_score = dots.encode(color="MMSE:Q")
show(
    by_score,
    "The map, coloured by test score.",
    alt_text="The cloud, shaded from low to high MMSE.",
)

# %% [markdown] tags=["solution"]
# The type `Q` asks for the ramp. With `N`, every score would get an unrelated hue, and their order
# would be lost.

# %% tags=["check"]
check(
    by_score,
    lambda chart: (
        chart.to_dict()["encoding"]["color"].items()
        >= {"field": "MMSE", "type": "quantitative"}.items()
    ),
    hint="Encode `color`, and think about the letter after the colon.",
)

# %% [markdown] tags=["quiz"]
# Clusters are numbered 0 to 5. Which encoding suits them?
#
# - [ ] `color="cluster:Q"` | A ramp would suggest that cluster 4 is twice cluster 2.
# - [x] `color="cluster:N"` | The numbers are only names.
# - [ ] `color="cluster:O"` | That suggests an order, but k-means numbers its clusters arbitrarily.

# %% [markdown]
# ## A selection links two views
#
# A *selection* is a set of rows that the reader picks. It takes three steps: define it, attach it
# to a view with `add_params`, and use it. Here a dragged rectangle decides which dots keep their
# colour, and which rows a bar chart counts. The operator `|` sets two views side by side.

# %%
brush = alt.selection_interval(value={"x": [-14, -4], "y": [-4, 4]})
brushed = coloured.add_params(brush).encode(
    color=alt.when(brush).then(colour).otherwise(alt.value("lightgrey"))
)
bars = (
    alt.Chart(table, width=200, height=260)
    .mark_bar()
    .encode(
        x=alt.X("diagnosis:N", scale=alt.Scale(domain=hues["domain"]), title=None).axis(
            labelAngle=0
        ),
        y=alt.Y("count():Q", title="Scans in the rectangle"),
        color=colour,
    )
)
show(
    brushed | bars.transform_filter(brush),
    "Drag the rectangle, or draw a new one.",
    alt_text="A map with a selected rectangle, beside bars that count its diagnoses.",
)

# %% [markdown]
# Drag it from left to right, and the bars tip from dementia towards CN. The filtering and counting
# happen in the browser, so no Python needs to be running.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Those bars count scans, so one loyal volunteer can fill them. Make `people_bars`,
# a copy of `bars` that counts distinct people. The aggregate that you need is called `distinct`.

# %% tags=["solution"]
people_bars = bars.encode(y=alt.Y("distinct(subject):Q", title="People"))
show(
    people_bars,
    "People who ever had each diagnosis.",
    alt_text="Three bars that count people.",
)

# %% [markdown] tags=["solution"]
# The bars are several times shorter. A person whose diagnosis changed is counted in two of them.

# %% tags=["check"]
check(
    people_bars,
    lambda chart: (
        chart.to_dict()["encoding"]["y"].items()
        >= {"aggregate": "distinct", "field": "subject"}.items()
    ),
    hint="An aggregate is written like a function of a column, inside the string.",
)

# %% [markdown]
# ## A layer follows one person
#
# A point selection with `fields=["subject"]` turns a click on one scan into all the scans of that
# person. The operator `+` lays one view over another, so we can draw their path on the map. `order`
# joins the dots by time.

# %%
someone = table["subject"].value_counts().idxmax()
person = alt.selection_point(fields=["subject"], value=someone, empty=False)
chosen = alt.Chart(table).transform_filter(person)
path = chosen.mark_line(color="black", strokeWidth=1.5).encode(
    x="x:Q", y="y:Q", order="years:Q"
)
the_map = coloured.mark_circle(size=50, opacity=0.5).add_params(person) + path

# %% [markdown]
# A second view shows the same person's test scores. Its scales are fixed. Otherwise they would
# stretch to fit each person, and every decline would look equally steep.

# %%
scores = chosen.encode(
    x=alt.X("years:Q", title="Years").scale(domain=[0, table["years"].max()]),
    y=alt.Y("MMSE:Q").scale(domain=[0, 30]),
)
history = scores.mark_line(color="grey") + scores.mark_circle(
    size=70, opacity=1
).encode(color=colour)
linked = the_map | history.properties(width=200, height=260)
show(
    linked,
    "Click or tap any scan to follow its owner.",
    alt_text="A map with one person's path, beside their MMSE over the years.",
)

# %% [markdown]
# Try several people. Most paths are short and tangled beside the width of the map, as [lesson
# 1](the_disease) led us to expect.
#
# With `inline=True`, the saved page holds its own scripts, and opens with no network.

# %%
from pathlib import Path
from tempfile import TemporaryDirectory

with TemporaryDirectory() as folder:
    linked.save(Path(folder, "map.html"), inline=True)
    page = Path(folder, "map.html").read_text(encoding="utf-8")
found = sum(f'"{subject}"' in page for subject in table["subject"].unique())
print(f"The file is {len(page) / 1e6:.1f} MB, and holds the IDs of {found} people")

# %% [markdown] tags=["quiz"]
# You save only `bars`, built on a table of real patients, and put it on the web. What have you
# published?
#
# - [ ] Three counts. | The browser does the counting, so it has to be given the rows.
# - [x] Every row and column of the table. | Count in pandas first, and give the chart only the
#   counts.
# - [ ] The diagnosis column. | Altair embeds the whole table, including columns that no encoding
#   uses.

# %% [markdown]
# ## Take-aways
#
# - A chart is a table, a mark, and typed encodings.
# - Define a selection, attach it to one view, and use it in any other.
# - Fix the scales that a selection could change.
# - A chart carries its table. Read [Keep data private](sharing) before you publish one.
#
# The last lesson is [a script with three leaks](three_leaks).
#
# ## References
#
# - VanderPlas J and others (2018). Altair: interactive statistical visualizations for Python.
#   *Journal of Open Source Software* 3.
#   [doi:10.21105/joss.01057](https://doi.org/10.21105/joss.01057)
