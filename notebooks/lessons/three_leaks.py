# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 12. Capstone: find three leaks
#
# A colleague sends you a script. It forecasts dementia within three years, and its cross-validated
# score is excellent. It runs without a warning, and it has three {term}`leaks <leak>`. You are the
# referee.
#
# **You will learn to**
#
# - read a script for the routes by which answers reach a model;
# - prove a leak with a test, and repair it;
# - report what is left.
#
# **You need** lessons [2](honest_scores) and [10](leaving_and_dying). **It takes** about 30
# minutes. Do not open a solution until you have a suspect.

# %% [markdown]
# ## The data are sound
#
# There is no leak in this first cell. It takes 150 simulated people who joined with {term}`MCI`.
# Each of their scans while they still had MCI is a {term}`landmark`, and `y` says whether dementia
# followed within three years. For brevity, landmarks with an unknown outcome are dropped, where
# lesson 10 would use weights.
#
# We also invent a blood panel of 2,000 proteins, measured once in each person. It is pure noise,
# which your colleague does not know.

# %%
import altair as alt
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

visits = load_cohort("simulated").table.dropna(subset="diagnosis")
visits = visits[visits.groupby("subject")["diagnosis"].transform("first") == "MCI"]
regions = list(visits.filter(regex="_thickness$"))
onset = (
    visits["years"]
    .where(visits["diagnosis"] == "Dementia")
    .groupby(visits["subject"])
    .transform("min")
)
case = onset - visits["years"] <= 3
known = case | (
    visits.groupby("subject")["years"].transform("max") - visits["years"] > 3
)

rows = visits[known & (visits["diagnosis"] == "MCI") & ~(visits["years"] >= onset)]
rows = rows.dropna(subset=[*regions, "MMSE"])
rows = rows[rows["subject"].isin(rows["subject"].unique()[:150])]
y, groups = case[rows.index].to_numpy(), rows["subject"].to_numpy()
proteins = np.random.default_rng(0).normal(size=(150, 2000))[pd.factorize(groups)[0]]
print(f"{len(rows)} landmarks in {len(set(groups))} people")

# %% [markdown]
# ## The script is not
#
# Read it a line at a time. Of each line, ask what it learns, from whom, and from when.

# %%
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

# Test scores are noisy, so steady them with each person's average.
mmse = visits.groupby("subject")["MMSE"].transform("mean")[rows.index]

# There are too many columns, so keep the most promising.
X = np.column_stack([mmse, rows["age"], rows[regions], proteins])
X_best = SelectKBest(k=30).fit_transform(X, y)

# Scale inside a pipeline, and shuffle, to be safe.
model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
folds = KFold(5, shuffle=True, random_state=0)
claimed = cross_val_score(model, X_best, y, cv=folds, scoring="roc_auc").mean()
print(f"AUC {claimed:.2f}")


# %% tags=["key"]
def audit(n_repairs):
    """Score the script after its first repairs."""
    from sklearn.model_selection import GroupKFold

    table = X.copy()
    if n_repairs >= 3:
        so_far = visits["MMSE"].fillna(0).groupby(visits["subject"]).cumsum()
        table[:, 0] = (
            so_far / visits["MMSE"].notna().groupby(visits["subject"]).cumsum()
        )[rows.index]
    splits = (
        GroupKFold(5, shuffle=True, random_state=0).split(X, y, groups)
        if n_repairs
        else folds.split(X)
    )
    areas = []
    for train, test in splits:
        seen = train if n_repairs >= 2 else slice(None)
        kept = SelectKBest(k=30).fit(table[seen], y[seen]).transform(table)
        areas.append(
            roc_auc_score(
                y[test], model.fit(kept[train], y[train]).decision_function(kept[test])
            )
        )
    return np.mean(areas)


ladder = [audit(n_repairs) for n_repairs in range(4)]

# %% [markdown] tags=["quiz"]
# Which one test could expose a leak without your reading the script?
#
# - [ ] Run it with another seed. | A leak is perfectly repeatable.
# - [x] Give each person a random outcome, and run it all again. | Any score well above 0.5 must be
#   a leak. This test cannot catch an input from the future, though.
# - [ ] Use ten folds in place of five. | Each of the ten would leak in the same way.

# %% [markdown]
# ## Repair one leak at a time
#
# Start with that test. Each person gets the toss of a coin, and the script's steps are repeated.

# %%
coin = np.random.default_rng(1).integers(2, size=150)[pd.factorize(groups)[0]]
on_coins = cross_val_score(
    model, SelectKBest(k=30).fit_transform(X, coin), coin, cv=folds, scoring="roc_auc"
)
print(f"AUC for a coin toss: {on_coins.mean():.2f}")

# %% [markdown]
# Something is badly wrong. In the exercises, keep each repair as you make the next. Keep five
# shuffled folds and `random_state=0`, so that the self-checks can follow you.

# %% [markdown] tags=["exercise"]
# **Exercise 1.** *Who* is in the held-out fold? Repair that, and call the mean AUC `after_one`.

# %% tags=["solution"]
from sklearn.model_selection import GroupKFold

by_person = GroupKFold(5, shuffle=True, random_state=0)
after_one = cross_val_score(
    model, X_best, y, cv=by_person, groups=groups, scoring="roc_auc"
).mean()
print(f"{after_one:.2f}")

# %% [markdown] tags=["solution"]
# `KFold` put one person's landmarks on both sides. Their proteins are the same at each, and so act
# as a name tag. The score is still high, because the second leak covers for the first.

# %% tags=["check"]
check(
    after_one,
    ladder[1],
    tolerance=0.006,
    hint="A person has several rows. Look at the splitter.",
)

# %% [markdown] tags=["exercise"]
# **Exercise 2.** *What* has seen the held-out outcomes before the model is fitted? Repair that too,
# for `after_two`.

# %% tags=["solution"]
sound = make_pipeline(SelectKBest(k=30), StandardScaler(), LogisticRegression(C=0.1))
after_two = cross_val_score(
    sound, X, y, cv=by_person, groups=groups, scoring="roc_auc"
).mean()
print(f"{after_two:.2f}")

# %% [markdown] tags=["solution"]
# `SelectKBest` saw everyone's outcome, and picked the proteins that happened to match. Having a
# pipeline is no protection for a step that is outside it.

# %% tags=["check"]
check(after_two, ladder[2], tolerance=0.006, hint="Find every call that is given `y`.")

# %% [markdown]
# For the last leak, think about how gaps are often filled. This toy person had one lumbar puncture,
# two years in.

# %%
one = pd.DataFrame({"years": [0, 1, 2, 5], "tau": [np.nan, np.nan, 410, np.nan]})
one.assign(forward=one["tau"].ffill(), both_ways=one["tau"].ffill().bfill())

# %% [markdown] tags=["exercise"]
# **Exercise 3.** One of those two columns could not have been written on the day. *When* was each
# input of the script known? Repair the one at fault, keeping its purpose, for `after_three`.

# %% tags=["solution"]
so_far = visits.groupby("subject")["MMSE"].transform(
    lambda scores: scores.expanding().mean()
)
X_then = np.column_stack([so_far[rows.index], rows["age"], rows[regions], proteins])
after_three = cross_val_score(
    sound, X_then, y, cv=by_person, groups=groups, scoring="roc_auc"
).mean()
print(f"{after_three:.2f}")

# %% [markdown] tags=["solution"]
# Each person's average MMSE took in their later visits, including those with dementia. No splitter
# can repair that, since the leak is inside the row. To test for it, delete all visits after a
# landmark, and see whether its inputs change.

# %% tags=["check"]
check(
    after_three,
    ladder[3],
    tolerance=0.006,
    hint="An average can be taken over the visits so far. See `expanding` in pandas.",
)

# %% [markdown]
# ## Report what is left
#
# Here is the score after each repair, beside the rule that any clinic already has: today's MMSE.

# %% tags=["plot"]
steps = pd.DataFrame(
    {
        "script": [
            "As sent",
            "One repair",
            "Two repairs",
            "Three repairs",
            "MMSE alone",
        ],
        "auc": [*ladder, roc_auc_score(y, -rows["MMSE"])],
        "kind": ["Leaky"] * 3 + ["Sound"] * 2,
    }
)
base = alt.Chart(steps).encode(
    x=alt.X("auc", title="AUC").scale(domain=[0.4, 1]).axis(tickCount=4),
    y=alt.Y("script:N", sort=None, title=None),
)
marks = base.mark_circle(size=150, opacity=1).encode(
    color=alt.Color("kind", title=None).scale(range=["#D55E00", "#009E73"])
)
chance = (
    alt.Chart(pd.DataFrame({"auc": [0.5]}))
    .mark_rule(strokeDash=[4, 4], color="grey")
    .encode(x="auc")
)
show(
    (
        marks
        + base.mark_text(dy=-14).encode(text=alt.Text("auc", format=".2f"))
        + chance
    ).properties(width=480, height=210),
    "The script after each repair. The dashed line is guessing.",
    alt_text="The AUC falls with each repair, and ends below that of MMSE alone.",
)

# %% [markdown]
# The sound model is no better than one test score. Among 2,000 useless columns, some always look
# better than the real measurements, and take their places.
#
# One trap points the other way, and makes a sound model look worse. We averaged the folds' AUCs. It
# is tempting to pool all the held-out scores and compute one.

# %% [markdown] tags=["exercise"]
# **Exercise 4.** Of ten people, three are cases. Leave each out in turn, and forecast their risk as
# the share of cases among the other nine. What is the AUC of the ten forecasts together? Guess,
# then compute `pooled_auc`.

# %% tags=["solution"]
is_case = np.arange(10) < 3
pooled_auc = roc_auc_score(is_case, (is_case.sum() - is_case) / 9)
print(pooled_auc)

# %% [markdown] tags=["solution"]
# Zero, for a model that knows nothing. Leaving out a case lowers the share, so every case gets 2/9
# and every control 3/9. Scores from different folds come from different models. Compare people
# within a fold.

# %% tags=["check"]
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_predict

ten = np.repeat([0, 1], [7, 3])
guesses = cross_val_predict(
    DummyClassifier(), ten[:, None], ten, cv=LeaveOneOut(), method="predict_proba"
)
check(
    pooled_auc,
    roc_auc_score(ten, guesses[:, 1]),
    hint="What forecast does a case get, and what does a control get?",
)

# %% [markdown] tags=["quiz"]
# Your colleague makes the repairs, tries 40 other models on the same folds, and sends you the best.
# Are you satisfied?
#
# - [x] Not until the choice is nested, or tested on new people. | Ask also for an interval on its
#   gain over MMSE, from resampling people.
# - [ ] Yes, all three leaks are closed. | The held-out people have now helped to choose the model,
#   which is a fourth.
# - [ ] Yes, if it beats MMSE alone. | With 150 people, one of 40 could do that by luck.

# %% [markdown]
# ## Take-aways
#
# Ask four questions of any score.
#
# - **Who?** Is any person on both sides of a split?
# - **What?** Did any step, or any choice, see the held-out people?
# - **When?** Could every input have been written down on the day of the forecast?
# - **Against what?** Does it beat the plainest rule?
#
# The [scorecard](replication) asks them of three published papers. Then try them on [your own
# data](your_data).
#
# ## References
#
# - Kapoor S, Narayanan A (2023). Leakage and the reproducibility crisis in machine-learning-based
#   science. *Patterns* 4.
#   [doi:10.1016/j.patter.2023.100804](https://doi.org/10.1016/j.patter.2023.100804)
