# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 2. Score a model honestly
#
# A model scores 0.95 on your table. Will it do as well on the next patient? Only if nothing about
# the people it was tested on reached it while it learnt. Any route by which that happens is a
# {term}`leak`. We open three, and close each with one line.
#
# **You will learn to**
#
# - compute a ROC curve and its area by hand;
# - cross-validate by person, with every learnt step and every choice inside the folds;
# - put an interval on a score by resampling people.
#
# **You need** [lesson 1](the_disease). **It takes** about 30 minutes.

# %% [markdown]
# ## The AUC counts pairs in the right order
#
# Take 300 simulated people, and all their scans. `X` holds the thicknesses, `y` says whether the
# scan's owner was ever diagnosed with dementia, and `groups` says who that is. Those who were are
# the *cases*, and the rest are *controls*.

# %%
import altair as alt
import numpy as np
import pandas as pd

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

visits = load_cohort("simulated").table
regions = list(visits.filter(regex="_thickness$"))
scans = visits.dropna(subset=regions)
scans = scans[scans["subject"].isin(scans["subject"].unique()[:300])]
ever = (visits["diagnosis"] == "Dementia").groupby(visits["subject"]).any()

X, groups = scans[regions].to_numpy(), scans["subject"].to_numpy()
y = ever[groups].to_numpy()
print(f"{len(X):,} scans of {len(set(groups))} people")

# %% [markdown]
# The simplest rule raises an alarm when the entorhinal cortex is thinner than some threshold. Each
# threshold catches a share of the cases, and falsely alarms a share of the controls. The
# {term}`ROC curve` draws one share against the other.

# %%
entorhinal = scans["lh_entorhinal_thickness"].to_numpy()
roc = pd.DataFrame({"threshold": np.arange(10, 46) / 10})
roc["caught"] = [(entorhinal[y] < t).mean() for t in roc["threshold"]]
roc["false_alarms"] = [(entorhinal[~y] < t).mean() for t in roc["threshold"]]

# %% tags=["plot"]
cut = alt.param(
    "cut",
    value=3,
    bind=alt.binding_range(min=1, max=4.5, step=0.1, name="Threshold (mm)"),
)
people = pd.DataFrame({"mm": entorhinal, "outcome": np.where(y, "Case", "Control")})
bars = (
    alt.Chart(people)
    .mark_bar(opacity=0.55)
    .encode(
        x=alt.X("mm", title="Entorhinal thickness (mm)")
        .bin(step=0.1, extent=[1, 4.5])
        .axis(values=[1, 2, 3, 4]),
        y=alt.Y("count()", title="Scans").stack(None),
        color=alt.Color("outcome", title=None).scale(range=["#882255", "#0072B2"]),
    )
)
at_cut = alt.Chart(roc).transform_filter("abs(datum.threshold - cut) < 0.01")
axes = {
    "x": alt.X("false_alarms", title="Controls falsely alarmed").axis(format="%"),
    "y": alt.Y("caught", title="Cases caught").axis(format="%"),
}
left = bars + at_cut.mark_rule(strokeWidth=2, color="black").encode(x="threshold")
right = alt.Chart(roc).mark_line().encode(
    **axes, order="threshold"
) + at_cut.mark_circle(size=140, color="black", opacity=1).encode(**axes)
show(
    (
        left.properties(width=250, height=230) | right.properties(width=230, height=230)
    ).add_params(cut),
    "Move the threshold. Scans to the left of the line raise an alarm, and "
    "the dot travels along the ROC curve.",
    alt_text="Two overlapping histograms with a threshold, beside a ROC curve that "
    "bows to the top left.",
)

# %% [markdown]
# The area under the curve, the {term}`AUC`, has a plain meaning. Pair every case with every
# control, and count how often the case has the higher score $s$. Ties count half.
#
# $$
# \text{AUC} = P(s_{\text{case}} > s_{\text{control}})
# $$
#
# Guessing gives 0.5. Here thin means risky, so the score is minus the thickness.

# %%
from sklearn.metrics import roc_auc_score

score = -entorhinal
lead = score[y][:, None] - score[~y][None, :]  # one entry for each pair
by_hand = (lead > 0).mean() + (lead == 0).mean() / 2
print(f"By hand {by_hand:.4f}, scikit-learn {roc_auc_score(y, score):.4f}")

# %% [markdown] tags=["exercise"]
# **Exercise 1.** Three cases score 0.9, 0.6 and 0.3. Two controls score 0.6 and 0.2. Work out
# `small_auc` on paper.

# %% tags=["solution"]
small_auc = (2 + 1.5 + 1) / 6
print(small_auc)

# %% [markdown] tags=["solution"]
# There are six pairs. The first case beats both controls, the second ties one and beats one, and
# the third beats one. That is 4.5 of 6.

# %% tags=["check"]
check(
    small_auc,
    roc_auc_score([1, 1, 1, 0, 0], [0.9, 0.6, 0.3, 0.6, 0.2]),
    tolerance=0.005,
    hint="List every pair of a case and a control. A tie counts half.",
)

# %% [markdown]
# ## Hold out people, not visits
#
# A model must be scored on rows that it has not learnt from. {term}`Cross-validation` cuts the rows
# into five *folds*, holds out each in turn, and learns from the other four. But which rows go
# together?
#
# ![With KFold, each person's visits fall on both sides of the split. With GroupKFold, all of a
# person's visits fall on one side.](diagrams/split.svg)
#
# Our model looks up the five most similar scans and lets them vote. `make_pipeline` puts a scaler
# in front, so that every region counts equally. Between the two scores below, only the splitter
# changes.

# %%
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

model = make_pipeline(StandardScaler(), KNeighborsClassifier(5))
by_row = KFold(5, shuffle=True, random_state=0)
by_person = GroupKFold(5, shuffle=True, random_state=0)

leaky = cross_val_score(model, X, y, cv=by_row, scoring="roc_auc")
honest = cross_val_score(model, X, y, cv=by_person, groups=groups, scoring="roc_auc")
print(f"KFold {leaky.mean():.2f}, GroupKFold {honest.mean():.2f}")

# %% [markdown]
# Which is right? Try an outcome that nobody could predict: toss a coin for each person. An honest
# method must score about 0.5.

# %%
rng = np.random.default_rng(0)
person, names = pd.factorize(groups)
coin = rng.integers(2, size=len(names))[person]
on_coins = cross_val_score(model, X, coin, cv=by_row, scoring="roc_auc")
print(f"KFold {on_coins.mean():.2f}")

# %% [markdown]
# `KFold` "predicts" a coin toss. The scans most like yours are your own, and they carry your label.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Score `model` on `coin` with people held out. Call the mean AUC `coin_auc`.

# %% tags=["solution"]
coin_auc = cross_val_score(
    model, X, coin, cv=by_person, groups=groups, scoring="roc_auc"
).mean()
print(f"{coin_auc:.2f}")

# %% [markdown] tags=["solution"]
# It is close to 0.5. With none of a person's scans in the training folds, there is nobody to
# recognise. Run this test on any pipeline of your own.

# %% tags=["check"]
areas = [
    roc_auc_score(
        coin[test], model.fit(X[train], coin[train]).predict_proba(X[test])[:, 1]
    )
    for train, test in by_person.split(X, groups=groups)
]
check(
    coin_auc,
    np.mean(areas),
    tolerance=0.006,
    hint="The splitter must be told whose row is whose.",
)

# %% [markdown] tags=["quiz"]
# When does `KFold` give a fair score for new patients?
#
# - [ ] When the rows are shuffled first. | Shuffling is what scatters one person's visits over all
#   the folds.
# - [x] When each person has one row. | Then holding out a row is holding out a person.
# - [ ] When the ID column is left out of `X`. | It was left out here. Sixty-eight thicknesses
#   identify a person well enough.

# %% [markdown]
# ## Whatever learns goes inside the pipeline
#
# Scaling, filling gaps, choosing features and drawing a map all learn from data. Here are 100
# people, one row each, with 2,000 columns of pure noise. We keep the 20 columns that best match the
# outcome, and then cross-validate.

# %%
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression

noise, outcome = rng.normal(size=(100, 2000)), np.arange(100) % 2
chosen = SelectKBest(k=20).fit_transform(noise, outcome)
before = cross_val_score(
    LogisticRegression(), chosen, outcome, cv=by_row, scoring="roc_auc"
)
print(f"Chosen before the split: {before.mean():.2f}")

# %% [markdown]
# The held-out people helped to choose the columns, so the columns suit them. A {term}`pipeline`
# repairs this. `cross_val_score` fits a fresh copy of *all* its steps on each set of training
# folds, and only applies them to the held-out fold.

# %%
pipeline = make_pipeline(SelectKBest(k=20), LogisticRegression())
inside = cross_val_score(pipeline, noise, outcome, cv=by_row, scoring="roc_auc")
print(f"Chosen inside each fold: {inside.mean():.2f}")

# %% [markdown]
# The score is back within luck of 0.5. Anything with `fit` and `transform` can be a step, including
# the maps of the next lesson.
#
# ## Choosing a setting is learning too
#
# Why five neighbours? If we try many numbers and report the best score, part of that score is luck.
# In {term}`nested cross-validation`, the choice is made by a second cross-validation inside the
# training folds, and the outer fold judges the result.
#
# ![The outer split holds out one fold. The remaining people are split again to choose a setting,
# and the chosen model is scored once on the outer fold.](diagrams/nested.svg)
#
# `GridSearchCV` is a model that makes its own choice when fitted, so nesting is just
# cross-validating it. The inner splitter needs the people too, and `params` hands them on.

# %%
from sklearn.model_selection import GridSearchCV

settings = {"kneighborsclassifier__n_neighbors": [5, 15, 45, 135]}
search = GridSearchCV(model, settings, cv=GroupKFold(3), scoring="roc_auc")
nested = cross_val_score(
    search,
    X,
    y,
    cv=by_person,
    groups=groups,
    params={"groups": groups},
    scoring="roc_auc",
)
print(f"Nested AUC {nested.mean():.2f}")

# %% [markdown]
# With four settings there is little luck to harvest. It grows with more settings and fewer people.
# To see it, let the "setting" be which one of the noise columns to use. We pick the 40 best in half
# of the people, and try them on the other half.


# %%
def aucs(columns, is_case):
    return (columns[is_case][:, None] > columns[~is_case]).mean(axis=(0, 1))


tried = pd.DataFrame(
    {
        "first 50 people": aucs(noise[:50], outcome[:50] == 1),
        "other 50": aucs(noise[50:], outcome[50:] == 1),
    }
)
tried.nlargest(40, "first 50 people").mean().round(2).to_frame(
    "mean AUC of the 40 winners"
)

# %% [markdown]
# The winners look useful in the people who chose them, and are worthless in anyone else.

# %% [markdown] tags=["quiz"]
# You standardise the whole table, fit a map to all of it, and then run `GroupKFold` on the map's
# coordinates. No labels were used before the split. Is the score sound?
#
# - [ ] Yes, since only labels can leak. | Labels make the worst leaks, but this map was still
#   shaped by the held-out people. A new patient will not have that advantage.
# - [x] No, the scaler and the map belong in the pipeline. | Then each held-out person is placed on
#   a map made without them, as a new patient would be.
# - [ ] Yes, since people were held out. | They were held out from the last step only.

# %% [markdown]
# ## An interval comes from resampling people
#
# Another 300 people would give another AUC. The {term}`bootstrap` imitates that: draw 300 of our
# people with replacement, each with all their scans, and score again. The middle 95% of the results
# is the interval. We try it on the entorhinal score.


# %%
def bootstrap(units, n_draws=500):
    """Score many resamples. Rows of the same unit are drawn together."""
    unit, labels = pd.factorize(units)
    n = len(labels)
    times = rng.multinomial(n, [1 / n] * n, size=n_draws)  # how often each is drawn
    return [roc_auc_score(y, score, sample_weight=drawn[unit]) for drawn in times]


draws = pd.DataFrame(
    {"people": bootstrap(groups), "scans": bootstrap(np.arange(len(y)))}
)
draws.quantile([0.025, 0.975]).round(3)

# %% tags=["plot"]
spread = (
    alt.Chart(draws.melt(var_name="drawn"))
    .mark_bar(opacity=0.6)
    .encode(
        x=alt.X("value", title="AUC").bin(step=0.005).axis(format=".2f", tickCount=6),
        y=alt.Y("count()", title="Resamples").stack(None),
        color=alt.Color("drawn", title="What was drawn"),
    )
)
show(
    spread.properties(height=220),
    "Five hundred resamples of each kind.",
    alt_text="A wide histogram for resampled people, and a narrow one for resampled "
    "scans.",
)

# %% [markdown]
# Resampling scans treats every visit as fresh evidence, and claims a precision that we do not have.

# %% [markdown] tags=["exercise"]
# **Exercise 3.** How many times wider is the 95% interval from people than that from scans? Use
# `draws`, and call it `times_wider`.

# %% tags=["solution"]
widths = draws.quantile(0.975) - draws.quantile(0.025)
times_wider = widths["people"] / widths["scans"]
print(f"{times_wider:.1f} times, with {len(y) / len(names):.1f} scans a person")

# %% [markdown] tags=["solution"]
# About twice. An interval narrows with the square root of the amount of independent evidence, and a
# person's several scans are nearly copies of each other.

# %% tags=["check"]
check(
    times_wider,
    np.divide(*np.ptp(np.percentile(draws, [2.5, 97.5], axis=0), axis=0)),
    tolerance=0.06,
    hint="A width is the upper end minus the lower end.",
)

# %% [markdown]
# ## The two agree
#
# Morpho's `auc` does the same counting and resampling. Its draws are different ones, so its
# interval matches ours only roughly.

# %%
from morpho_utils.evaluation.metrics import auc

packaged = auc(y, score, groups=groups)
np.testing.assert_allclose(packaged.value, by_hand, atol=0.005)
np.testing.assert_allclose(
    [packaged.low, packaged.high], draws["people"].quantile([0.025, 0.975]), atol=0.03
)
print(f"{packaged:.3f}")

# %% [markdown] tags=["quiz"]
# You may either scan the same 300 people twice as often, or recruit 300 more. Which narrows the
# interval more?
#
# - [x] More people. | The interval is mostly about which people happened to join.
# - [ ] More scans. | Extra scans average away some measurement error, but people differ far more
#   than their scans do.
# - [ ] They are equal, since both double the rows. | That is the mistake behind the narrow
#   histogram.

# %% [markdown]
# ## Take-aways
#
# - Split by person: `cv=GroupKFold(...)` and `groups=`.
# - Put every step that learns into the pipeline, and every choice into a nested search.
# - Resample people for an interval.
# - Give each person a random label. If your method still scores well, it leaks.
#
# Next, we [make a map](making_a_map) and put it in the pipeline.
#
# ## References
#
# - Hanley JA, McNeil BJ (1982). The meaning and use of the area under a receiver operating
#   characteristic (ROC) curve. *Radiology* 143.
#   [doi:10.1148/radiology.143.1.7063747](https://doi.org/10.1148/radiology.143.1.7063747)
# - Varma S, Simon R (2006). Bias in error estimation when using cross-validation for model
#   selection. *BMC Bioinformatics* 7.
#   [doi:10.1186/1471-2105-7-91](https://doi.org/10.1186/1471-2105-7-91)
