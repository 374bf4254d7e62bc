# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 9. Change within a person
#
# A map keeps the ways in which people *differ*, and much of that is the anatomy that they were born
# with. Repeated visits show how people *change*. From them we can estimate two things about each
# person: their {term}`stage`, or how far along they are, and their {term}`pace`.
#
# **You will learn to**
#
# - separate differences between people from change within them;
# - fit a mixed model with `mixedlm`, and read it;
# - compute a new person's stage and pace from their past alone.
#
# **You need** [lesson 5](normal_for_whom) and matrix multiplication. **It takes** about 30 minutes.

# %% [markdown]
# ## People differ more than they change
#
# Our measurement is the mean thickness of the temporal regions. We turn it into an *atrophy* score,
# in standard deviations of the healthy, so that higher is worse. We use the first five years of 600
# simulated people with at least four scans in that time.

# %%
import altair as alt
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

visits = load_cohort("simulated").table
mm = visits.filter(regex="(entorhinal|temporal|fusiform)_thickness$").mean(axis=1)
healthy = mm[visits.eval("years == 0 and diagnosis == 'CN'")]
scans = visits[["subject", "years"]].assign(
    atrophy=(healthy.mean() - mm) / healthy.std()
)

# %% [markdown]
# Half of the people are for learning, and half for testing.

# %%
scans = scans.dropna().query("years <= 5")
scans = scans.groupby("subject").filter(lambda rows: len(rows) >= 4)
people = scans["subject"].unique()
learn = scans[scans["subject"].isin(people[:300])]
test = scans[scans["subject"].isin(people[300:600])]

# %% tags=["plot"]
thirty = learn[learn["subject"].isin(people[:30])]
centred = thirty.assign(
    atrophy=thirty["atrophy"] - thirty.groupby("subject")["atrophy"].transform("first")
)
both = pd.concat(
    [thirty.assign(view="As measured"), centred.assign(view="Minus the first scan")]
)
threads = (
    alt.Chart(both)
    .mark_line(opacity=0.6, strokeWidth=1.3)
    .encode(
        x=alt.X("years", title="Years"),
        y=alt.Y("atrophy", title="Atrophy (SD)"),
        detail="subject",
    )
)
show(
    threads.properties(width=250, height=240).facet(
        alt.Facet("view", title=None), columns=2
    ),
    "Thirty people, before and after removing their starting level.",
    alt_text="Lines at widely different heights, and the same lines fanning out from "
    "zero.",
)

# %% [markdown]
# In the first panel, height is nearly all that you see. The second shows a fan: some people hardly
# change, and others climb.
#
# ## A person's own line is noisy
#
# The obvious estimate of pace is the slope of a line through one person's scans. A clinic cannot
# wait five years for it. So we give each test person only their first 15 months, and keep the rest
# to judge by.


# %%
def own_line(rows):
    return pd.Series(np.polyfit(rows["years"], rows["atrophy"], 1), ["slope", "level"])


early = (
    test.query("years <= 1.25").groupby("subject").filter(lambda rows: len(rows) >= 2)
)
own = early.groupby("subject").apply(own_line)
own["slope"].agg(["mean", "std"]).round(2).to_frame("own slope (SD a year)")

# %% [markdown] tags=["exercise"]
# **Exercise 1.** By their own line, what share of these people have a cortex that is growing back?
# Call it `share_growing`.

# %% tags=["solution"]
share_growing = (own["slope"] < 0).mean()
print(f"{share_growing:.0%}")

# %% [markdown] tags=["solution"]
# A large minority. That is measurement error: over so short a time, a slope is mostly the
# difference between two errors.

# %% tags=["check"]
trend = early.groupby("subject").apply(lambda rows: rows["years"].cov(rows["atrophy"]))
check(
    share_growing,
    trend.lt(0).mean(),
    tolerance=0.006,
    hint="Higher atrophy means thinner cortex. Give a share from 0 to 1.",
)

# %% [markdown] tags=["quiz"]
# You can afford three scans of one person. Which timing gives the best slope?
#
# - [x] Months 0, 12 and 24. | The error of a slope falls in proportion to the time spanned.
# - [ ] Months 0, 1 and 2. | These pin down the level, but almost nothing changes in two months.
# - [ ] Any, since there are three scans each way. | The error of each scan is the same, but the
#   change to be seen grows with time.

# %% [markdown]
# ## A mixed model learns what slopes are plausible
#
# A {term}`mixed model` gives person $i$ their own level $u_i$ and slope $b_i$, around those of the
# average person:
#
# $$
# y_{it} = (\beta_0 + u_i) + (\beta_1 + b_i) t + e_{it}
# $$
#
# It does not fit each pair $(u_i, b_i)$ freely. It takes them as draws from a normal distribution,
# and estimates its covariance $G$, along with the variance $\sigma^2$ of the errors. In `mixedlm`,
# `groups` names the person and `re_formula` says what varies between people.

# %%
model = smf.mixedlm(
    "atrophy ~ years", learn, groups="subject", re_formula="~years"
).fit()
beta, G, noise = model.fe_params.to_numpy(), model.cov_re.to_numpy(), model.scale
summary = {"average": beta, "SD between people": np.sqrt(np.diag(G))}
pd.DataFrame(summary, index=["level", "slope"]).round(2)

# %%
print(f"SD of one scan's error: {np.sqrt(noise):.2f}")
print(f"Correlation of level and slope: {G[0, 1] / np.sqrt(G[0, 0] * G[1, 1]):.2f}")

# %% [markdown]
# True slopes vary much less than the people's own lines did. Level and slope also go together, so
# even one scan says something about pace.
#
# ## Stage and pace are a compromise
#
# For a new person, let $Z$ have a row $(1, t)$ for each scan. Their best estimate starts from the
# average line, and moves towards their own data as far as the noise allows:
#
# $$
# \beta + G Z^T ( Z G Z^T + \sigma^2 I )^{-1} ( y - Z \beta )
# $$
#
# We call the line's height at the latest scan the *stage*, and its slope the *pace*. Nothing is
# refitted, and nobody else's new scans are used.


# %%
def stage_and_pace(rows):
    Z = np.column_stack([np.ones(len(rows)), rows["years"]])
    gain = G @ Z.T @ np.linalg.inv(Z @ G @ Z.T + noise * np.eye(len(rows)))
    level, pace = beta + gain @ (rows["atrophy"].to_numpy() - Z @ beta)
    now = rows["years"].max()
    return pd.Series({"now": now, "stage": level + pace * now, "pace": pace})


pooled = early.groupby("subject").apply(stage_and_pace)
pooled.head(4).round(2)

# %% tags=["plot"]
counts = test["subject"].value_counts().sort_index()
often = test[test["subject"].isin(counts[counts == 6].index)]
by_slope = (
    often.groupby("subject").apply(own_line)["slope"].sort_values(ascending=False)
)
ids = list(by_slope.index[2 :: len(by_slope) // 5])
shown = often[often["subject"].isin(ids)]
lines = []
for subject, rows in shown.groupby("subject"):
    for n in range(1, 7):
        now, stage, pace = stage_and_pace(rows.head(n))
        ends = pd.DataFrame({"subject": subject, "n": n, "years": [0.0, 5.0]})
        lines.append(
            ends.assign(
                line="Mixed model", atrophy=stage + pace * (ends["years"] - now)
            )
        )
        if n > 1:
            lines.append(
                ends.assign(
                    line="Own line",
                    atrophy=np.polyval(own_line(rows.head(n)).to_numpy(), [0, 5]),
                )
            )
marks = pd.concat(
    [*lines, shown.assign(line="Scan", n=shown.groupby("subject").cumcount() + 1)]
)
marks["atrophy"] -= marks["subject"].map(shown.groupby("subject")["atrophy"].first())
who = alt.param(
    "who", value=ids[0], bind=alt.binding_select(options=ids, name="Person")
)
seen = alt.param(
    "seen", value=2, bind=alt.binding_range(min=1, max=6, step=1, name="Scans seen")
)
base = (
    alt.Chart(marks)
    .transform_filter("datum.subject == who")
    .encode(
        x=alt.X("years", title="Years").axis(tickCount=5),
        y=alt.Y("atrophy", title="Atrophy since the first scan (SD)").scale(
            domain=[-1.5, 3]
        ),
    )
)
fits = (
    base.transform_filter("datum.line != 'Scan' && datum.n == seen")
    .mark_line(clip=True)
    .encode(
        color=alt.Color("line", title=None).scale(domain=["Mixed model", "Own line"])
    )
)
points = (
    base.transform_filter("datum.line == 'Scan'")
    .mark_point(size=70, stroke="black", opacity=1)
    .encode(
        fill=alt.when("datum.n <= seen")
        .then(alt.value("black"))
        .otherwise(alt.value("white"))
    )
)
show(
    (fits + points).add_params(who, seen),
    "Filled scans have been seen, and hollow ones are still to come. Reveal "
    "them one at a time.",
    alt_text="A person's scans, with two fitted lines that come together as more "
    "scans are seen.",
)

# %% [markdown]
# The person's own line swings about, while the mixed model waits for evidence. This is
# {term}`shrinkage` again, with the amount learnt from the data. Does it forecast better? We predict
# every scan after the first two years.

# %%
future = (
    test.query("years > 2")
    .join(pooled, on="subject", how="inner")
    .join(own, on="subject")
)
forecasts = {
    "Last value": future["subject"].map(early.groupby("subject")["atrophy"].last()),
    "Own line": future["level"] + future["slope"] * future["years"],
    "Stage and pace": future["stage"]
    + future["pace"] * (future["years"] - future["now"]),
}
errors = pd.DataFrame(forecasts).sub(future["atrophy"], axis="index")
np.sqrt((errors**2).mean()).round(2).to_frame("root mean square error (SD)")

# %% [markdown]
# Extending a person's own line is worse than assuming no change at all. Stage and pace beat both.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Two people are scanned once, at year 0. One has an atrophy of 0, and the other of
# 3. Set `two_paces` to their estimated paces.

# %% tags=["solution"]
once = [pd.DataFrame({"years": [0.0], "atrophy": [value]}) for value in (0, 3)]
two_paces = [stage_and_pace(rows)["pace"] for rows in once]
print(f"{two_paces[0]:.2f} and {two_paces[1]:.2f} SD a year")

# %% [markdown] tags=["solution"]
# The second is expected to move faster, though no change has been seen in either. $G$ has learnt
# that people who are further along usually got there by moving quickly.

# %% tags=["check"]
check(
    two_paces,
    beta[1] + G[0, 1] / (G[0, 0] + noise) * (np.array([0, 3]) - beta[0]),
    tolerance=0.006,
    hint="Make a table of one row for each, with the columns `years` and `atrophy`.",
)

# %% [markdown] tags=["quiz"]
# You test whether pace forecasts dementia from year 1. The pace comes from `model.random_effects`,
# fitted to all five years. What is wrong?
#
# - [ ] Nothing, since the diagnosis is not in the model. | The later scans are, and they show the
#   decline that you claim to forecast.
# - [ ] Random effects are too shrunken to be useful. | Shrinkage is what made the forecasts better.
# - [x] The pace uses scans from after year 1. | Compute it from the scans up to the day of the
#   forecast, as we did with `early`.

# %% [markdown]
# ## The two agree
#
# For the people that it was fitted to, statsmodels reports each one's departure from the average
# line. Our formula gives the same.

# %%
ours = learn.groupby("subject").apply(stage_and_pace)["pace"]
theirs = pd.DataFrame(model.random_effects).loc["years", ours.index] + beta[1]
np.testing.assert_allclose(ours, theirs, atol=1e-6)
print(f"{len(ours)} paces agree")

# %% [markdown]
# ## Take-aways
#
# - Differences between people hide change within them.
# - A slope from a few scans is mostly noise. A mixed model shrinks it by the right amount.
# - Stage and pace need only the fitted model and the person's own past.
# - We chose one measurement and a straight line. Real decline speeds up, so do not extend the line
#   far.
#
# The [map of stage and pace](progression_map) does this for all measurements at once. Next, we
# forecast the diagnosis itself, [when people leave or die](leaving_and_dying).
#
# ## References
#
# - Laird NM, Ware JH (1982). Random-effects models for longitudinal data. *Biometrics* 38.
#   [doi:10.2307/2529876](https://doi.org/10.2307/2529876)
