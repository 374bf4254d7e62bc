# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 10. Forecasting when people leave or die
#
# "Will I have dementia in three years?" To learn the answer from a study, we need to know what
# happened to people three years on. But many left before then, and some died. Neither kind can
# simply be called stable.
#
# **You will learn to**
#
# - set up a forecast with a landmark and a horizon;
# - fit a hazard model as a GLM on a person-period table;
# - score it with censoring weights, and allow for death.
#
# **You need** [lesson 2](honest_scores) and regression. **It takes** about 30 minutes.

# %% [markdown]
# ## A forecast has a landmark and a horizon
#
# The {term}`landmark` is the day of the forecast. Inputs come from that day or before, and the
# outcome from after it. The *horizon* is how far ahead we look.
#
# ![Four timelines from a landmark to a horizon. One person is diagnosed before it, one is seen well
# beyond it, one leaves early, and one dies.](diagrams/landmark.svg)
#
# Our landmark is the first visit of each simulated person who joined with {term}`MCI`. Their `time`
# runs to the first diagnosis of dementia, if there is an `event`, and otherwise to their last
# diagnosis of any kind.

# %%
import altair as alt
import numpy as np
import pandas as pd

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

study = load_cohort("simulated")
visits = study.table.assign(death_age=study.details["death_age"]).dropna(
    subset="diagnosis"
)
onset = visits.query("diagnosis == 'Dementia'").groupby("subject")["years"].first()

people = visits.query("years == 0 and diagnosis == 'MCI'").set_index("subject")
hippocampus = people["Left-Hippocampus"] / 1000  # in millilitres
people = people[["age", "MMSE", "death_age"]].assign(
    hippocampus=hippocampus, time=onset
)
people["event"] = people["time"].notna()
people["time"] = people["time"].fillna(visits.groupby("subject")["years"].last())
people = people.dropna(subset=["MMSE", "hippocampus"]).query("time > 0")
people.drop(columns="death_age").head(5).round(2)

# %% [markdown]
# ## People who leave are not people who stay well
#
# Someone whose follow-up ends before the horizon, with no event, is {term}`censored <censoring>`.
# Here are five people. The second left after a year and a half.

# %%
toy = pd.DataFrame(
    {"time": [1, 1.5, 2, 4, 5], "event": [True, False, True, False, False]}
)

# %% [markdown]
# Calling them stable gives a three-year risk of 2/5, which assumes that they stayed well. Dropping
# them gives 2/4, which forgets that they got through the first year. The {term}`Kaplan-Meier`
# estimate goes from event to event. If $d$ of the $n$ people still followed have the event, a share
# $1 - d/n$ get through:
#
# $$
# \text{risk} = 1 - \prod ( 1 - d/n )
# $$
#
# For our five people, that is 1 − 4/5 × 2/3.

# %%
from statsmodels.duration.survfunc import SurvfuncRight


def still_free(time, event, at):
    """Estimate the chance of no event by each time in `at`."""
    curve = SurvfuncRight(time, event)
    return np.r_[1, curve.surv_prob][
        np.searchsorted(curve.surv_times, at, side="right")
    ]


print(f"{1 - still_free(toy['time'], toy['event'], 3):.2f}")

# %% tags=["plot"]
grid = np.arange(0, 8.01, 0.25)
cases = np.array([(people["event"] & (people["time"] <= t)).sum() for t in grid])
followed = np.array([(people["time"] > t).sum() for t in grid])
risks = {
    "Leavers dropped": cases / (cases + followed),
    "Kaplan-Meier": 1 - still_free(people["time"], people["event"], grid),
    "Leavers called stable": cases / len(people),
}
curves = (
    alt.Chart(pd.DataFrame(risks).assign(years=grid).melt("years"))
    .mark_line()
    .encode(
        x=alt.X("years", title="Horizon (years)").axis(tickCount=8),
        y=alt.Y("value", title="Risk of dementia").axis(format="%"),
        color=alt.Color("variable", title=None)
        .scale(domain=list(risks), range=["#D55E00", "#009E73", "#5B2A9D"])
        .legend(columns=2),
    )
)
show(
    curves.properties(height=260),
    "Three estimates of the same risk in our cohort.",
    alt_text="Three rising curves that spread apart, with Kaplan-Meier in the middle.",
)

# %% [markdown]
# The curves rise in steps because diagnoses are made at yearly visits. The two short cuts err in
# opposite directions, and more so as more people leave.

# %% [markdown] tags=["quiz"]
# People who feel their memory failing are likelier to stop coming. What does that do to the
# Kaplan-Meier risk?
#
# - [ ] Nothing, since it corrects for censoring. | It assumes that those who leave go on like those
#   who stay. Here they do worse.
# - [x] It is too low. | The leavers are represented by healthier people who stayed. No formula can
#   see that in the times alone.
# - [ ] It is too high. | That would happen if the healthiest people left.

# %% [markdown]
# ## A person-period table turns time into rows
#
# To give each person their own risk, we model the {term}`hazard`: the rate of diagnoses a year,
# among those still free of dementia. Give each person one row for each year that they entered. The
# row holds how long they were at risk in it, and whether it ended in the event.


# %%
def person_periods(table):
    rows = pd.concat(table[table["time"] > year].assign(year=year) for year in range(3))
    rows["at_risk"] = (rows["time"] - rows["year"]).clip(upper=1)
    rows["event"] = (rows["event"] & (rows["time"] <= rows["year"] + 1)).astype(int)
    return rows.sort_index(kind="stable")


person_periods(toy.head(3)).rename_axis("person")

# %% [markdown]
# The person who left gives a year and a half, and nothing is assumed about the rest. Now a Poisson
# {term}`GLM` fits the hazard $h$, with a level $a_k$ for each year and an effect $\beta$ of each
# input $x$. We fit it to half the people.
#
# $$
# \log(h_k) = a_k + \beta_1 x_1 + \beta_2 x_2 + \beta_3 x_3
# $$

# %%
import statsmodels.api as sm
import statsmodels.formula.api as smf

INPUTS = ["age", "MMSE", "hippocampus"]
learn, test = people.iloc[::2], people.iloc[1::2]
rows = person_periods(learn)
fit = smf.glm(
    "event ~ C(year) + age + MMSE + hippocampus",
    rows,
    family=sm.families.Poisson(),
    offset=np.log(rows["at_risk"]),
).fit()
ratios = np.exp(
    fit.conf_int().set_axis(["low", "high"], axis="columns").assign(ratio=fit.params)
)
ratios.loc[INPUTS, ["ratio", "low", "high"]].round(2)

# %% [markdown]
# Each {term}`hazard ratio` multiplies the rate, for one more year of age, point of MMSE or
# millilitre of hippocampus. It holds the other inputs fixed, which is how age can seem to protect:
# the same small hippocampus is a worse sign in a younger person.
#
# The three years' hazards then add up to a risk:
#
# $$
# \text{risk} = 1 - \exp( -h_0 - h_1 - h_2 )
# $$

# %%
risk = 1 - np.exp(-sum(fit.predict(test.assign(year=year)) for year in range(3)))
print(f"Three-year risks run from {risk.min():.0%} to {risk.max():.0%}")

# %% [markdown] tags=["exercise"]
# **Exercise 1.** Someone is 75, with an MMSE of 26 and a hippocampus of 3 ml. What is their risk
# within *two* years? Call it `two_year_risk`.

# %% tags=["solution"]
patient = pd.DataFrame({"year": [0, 1], "age": 75, "MMSE": 26, "hippocampus": 3})
two_year_risk = 1 - np.exp(-fit.predict(patient).sum())
print(f"{two_year_risk:.0%}")

# %% [markdown] tags=["solution"]
# Only the first two hazards are added. Age stays at 75 in both rows, since the inputs are those of
# the landmark. One model gives the risk at any horizon up to three years.

# %% tags=["check"]
first_year = np.exp(
    fit.params["Intercept"] + fit.params[INPUTS] @ np.array([75, 26, 3])
)
check(
    two_year_risk,
    -np.expm1(-first_year * (1 + np.exp(fit.params["C(year)[T.1]"]))),
    tolerance=0.006,
    hint="Predict a hazard for years 0 and 1, then turn their sum into a risk "
    "from 0 to 1.",
)

# %% [markdown]
# ## Those who stayed speak for those who left
#
# To score the risks we need outcomes, and the censored have none. So each hands their weight to the
# people still being followed. The result is a {term}`censoring weight`: one over the chance of
# having stayed long enough for your outcome to be known. That chance is a Kaplan-Meier curve with
# *leaving* as the event.


# %%
def weigh(table, horizon=3):
    case = table["event"] & (table["time"] <= horizon)
    known = case | (table["time"] > horizon)
    stayed = still_free(
        table["time"], ~table["event"], table["time"].clip(upper=horizon)
    )
    return table.assign(case=case, weight=np.where(known, 1 / stayed, 0))


weigh(toy).round(2)

# %% [markdown]
# The three who outlasted the leaver share that person's weight. The weighted share of cases is the
# Kaplan-Meier risk again. Any score that takes weights can now be used, such as the {term}`AUC` or
# the {term}`Brier score`, which is the mean squared error of the risks.

# %%
from sklearn.metrics import brier_score_loss, roc_auc_score

case, weight = weigh(test)["case"], weigh(test)["weight"]
print(f"AUC {roc_auc_score(case, risk, sample_weight=weight):.2f}")
print(f"Brier score {brier_score_loss(case, risk, sample_weight=weight):.3f}")
print(
    f"Mean forecast {risk.mean():.0%}, observed {np.average(case, weights=weight):.0%}"
)

# %% [markdown] tags=["exercise"]
# **Exercise 2.** A model gives the five people of `toy` risks of 0.8, 0.5, 0.4, 0.3 and 0.1.
# Compute its weighted Brier score by hand, as `toy_brier`.

# %% tags=["solution"]
squared = (weigh(toy)["case"] - np.array([0.8, 0.5, 0.4, 0.3, 0.1])) ** 2
toy_brier = np.average(squared, weights=weigh(toy)["weight"])
print(f"{toy_brier:.3f}")

# %% [markdown] tags=["solution"]
# The second person's risk does not count, since we cannot know whether it was right. The errors of
# the last three count 4/3 each.

# %% tags=["check"]
known = weigh(toy)
check(
    toy_brier,
    brier_score_loss(
        known["case"], [0.8, 0.5, 0.4, 0.3, 0.1], sample_weight=known["weight"]
    ),
    tolerance=0.002,
    hint="Square each gap between `case` and the risk, then take a weighted mean.",
)

# %% [markdown] tags=["quiz"]
# Why does the first person of `toy` keep a weight of one?
#
# - [x] Their outcome was known before anyone left. | The leaver was still well at 18 months, so
#   cannot have been like them.
# - [ ] Cases are never reweighted. | The third person is a case, and has a weight of 4/3.
# - [ ] They are the first row. | Shuffle the rows and the weights follow the people. Only the times
#   matter.

# %% [markdown]
# ## Death is not leaving
#
# Someone who moves away may still develop dementia. Someone who dies cannot. Kaplan-Meier treats
# both alike, so it gives the risk in a world where nobody dies. Death is a {term}`competing risk`.
# With steady hazards $h$ of dementia and $m$ of death, the real risk by time $t$ is
#
# $$
# \frac{h}{h + m} ( 1 - e^{-(h + m) t} ) .
# $$

# %% tags=["plot"]
death = alt.param(
    "m",
    value=0.1,
    bind=alt.binding_range(min=0, max=0.3, step=0.01, name="Deaths a year"),
)
worlds = pd.DataFrame({"years": np.arange(0, 10.1, 0.25)}).merge(
    pd.DataFrame({"death": ["Treated as leaving", "Competing"]}), how="cross"
)
compete = (
    alt.Chart(worlds)
    .transform_calculate(
        total="0.1 + (datum.death == 'Competing' ? m : 0)",
        risk="0.1 / datum.total * (1 - exp(-datum.total * datum.years))",
    )
    .mark_line()
    .encode(
        x=alt.X("years", title="Horizon (years)"),
        y=alt.Y("risk:Q", title="Risk of dementia").axis(format="%"),
        color=alt.Color("death", title="Death"),
    )
)
show(
    compete.add_params(death).properties(height=240),
    "The hazard of dementia is 0.1 a year throughout. Change only that of death.",
    alt_text="The risk with death competing falls ever further below the risk that "
    "ignores it.",
    data="Calculated, with no data",
)

# %% [markdown]
# The Aalen-Johansen estimate does this without assuming steady hazards. We count a death within a
# year of the last visit as a death without dementia.

# %%
from statsmodels.duration.survfunc import CumIncidenceRight

until_death = people["death_age"] - people["age"]
died = ~people["event"] & (until_death < people["time"] + 1)
ends, status = people["time"].mask(died, until_death), people["event"] + 2 * died
incidence = CumIncidenceRight(ends, status)
print(f"{died.sum()} of {len(people)} people died. Risk of dementia by year 8:")
print(f"  with death as leaving {1 - still_free(ends, people['event'], 8):.1%}")
print(f"  with death competing  {incidence.cinc[0][incidence.times <= 8][-1]:.1%}")

# %% [markdown]
# The gap is small here, because few people died while they were being followed. As the slider
# shows, it is large where death is common, as among the very old.
#
# ## The two agree
#
# Given only `time` and `event`, Morpho's `HazardModel` is our GLM, with a light penalty and some
# smoothing across years. It reports ratios for one standard deviation. It can also take deaths, and
# allow for onset falling unseen between two visits.

# %%
from morpho_utils.methods.survival import HazardModel

table = learn.reset_index().assign(years=0.0)
packaged = HazardModel(position=(), covariates=INPUTS).fit(
    table, table[["time", "event"]]
)
both = packaged.hazard_ratios().set_index("term")[["hazard ratio"]]
both["our GLM"] = np.exp(fit.params[INPUTS] * learn[INPUTS].std())
np.testing.assert_allclose(both["hazard ratio"], both["our GLM"], rtol=0.03)
both.round(2)

# %% [markdown] tags=["quiz"]
# A new heart drug halves deaths and has no effect on the brain. What happens to the share of people
# who get dementia within ten years?
#
# - [x] It rises. | More people live long enough. Lower the slider to see it.
# - [ ] It stays the same. | The hazard does, but people spend more years exposed to it.
# - [ ] It falls. | That would need a lower hazard of dementia, which the drug does not touch.

# %% [markdown]
# ## Take-aways
#
# - Fix the landmark and the horizon first. No input may come from after the landmark.
# - A censored person counts for as long as they were seen, in the person-period table.
# - Score with censoring weights, and treat death as an outcome of its own.
#
# [Does it predict?](does_it_predict) puts every map to this test. The next lesson builds [a chart
# to explore the results](linked_charts).
#
# ## References
#
# - Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. *Journal of
#   the American Statistical Association* 53.
#   [doi:10.1080/01621459.1958.10501452](https://doi.org/10.1080/01621459.1958.10501452)
# - van Houwelingen HC (2007). Dynamic prediction by landmarking in event history analysis.
#   *Scandinavian Journal of Statistics* 34.
#   [doi:10.1111/j.1467-9469.2006.00529.x](https://doi.org/10.1111/j.1467-9469.2006.00529.x)
# - Uno H, Cai T, Tian L, Wei LJ (2007). Evaluating prediction rules for t-year survivors with
#   censored regression models. *Journal of the American Statistical Association* 102.
#   [doi:10.1198/016214507000000149](https://doi.org/10.1198/016214507000000149)
