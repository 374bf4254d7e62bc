# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. Normal for whom?
#
# A region of someone's cortex is 2.4 mm thick. Is that thin? It depends on their age, on their sex,
# and on the scanner. A {term}`normative score` compares a measurement with what is expected of
# healthy people who are like this one.
#
# **You will learn to**
#
# - turn a regression into z-scores and centiles;
# - separate a scanner's effect from that of the people it scanned;
# - say how often a healthy person has an "abnormal" region.
#
# **You need** [lesson 1](the_disease) and linear regression. **It takes** about 25 minutes.

# %% [markdown]
# ## A z-score is a residual in units of its spread
#
# Our reference is a simulated set of healthy adults, scanned once each in one of 24 studies. We
# regress one region on age and sex. Thinning need not be steady, so age also enters squared.

# %%
import altair as alt
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.stats import norm

from morpho_utils import load_cohort
from morpho_utils.lesson import check, show

healthy = load_cohort("simulated-reference").table
healthy = healthy.assign(mm=healthy["lh_superiorfrontal_thickness"])
fit = smf.ols("mm ~ age + I(age**2) + sex", healthy).fit()
fit.params.round(5).to_frame("coefficient")

# %% [markdown]
# The regression gives each person an expected value $\mu$. The healthy scatter around it with a
# standard deviation $\sigma$, and the z-score of a measurement $x$ is
#
# $$
# z = \frac{x - \mu(\text{age}, \text{sex})}{\sigma} .
# $$

# %%
sigma = np.sqrt(fit.scale)
healthy["z"] = (healthy["mm"] - fit.predict(healthy)) / sigma
print(f"sigma is {sigma:.3f} mm")

# %% [markdown] tags=["exercise"]
# **Exercise 1.** A woman of 30 and a woman of 80 both measure 2.4 mm. Set `two_scores` to their
# z-scores, the younger first.

# %% tags=["solution"]
women = pd.DataFrame({"age": [30, 80], "sex": "F"})
two_scores = (2.4 - fit.predict(women)) / sigma
print(f"{two_scores[0]:.1f} at 30, and {two_scores[1]:.1f} at 80")

# %% [markdown] tags=["solution"]
# The same millimetres are unusual at 30 and ordinary at 80. A z-score means nothing until you know
# what it was adjusted for.

# %% tags=["check"]
expected = np.polyval(
    fit.params[["I(age ** 2)", "age", "Intercept"]].to_numpy(), [30, 80]
)
check(
    two_scores,
    (2.4 - expected) / fit.resid.std(),
    tolerance=0.06,
    hint="`fit.predict` takes a table with the columns `age` and `sex`.",
)

# %% [markdown]
# ## A centile says how rare that is
#
# If the residuals follow a normal distribution, each z-score has a {term}`centile`: the percentage
# of comparable healthy people who measure less. Curves of equal centile make a growth chart, like
# those used for children.

# %%
grid = pd.DataFrame({"age": np.arange(20, 91), "sex": "F"})
curves = pd.concat(
    grid.assign(centile=centile, mm=fit.predict(grid) + sigma * norm.ppf(centile / 100))
    for centile in (2.5, 16, 50, 84, 97.5)
)

# %% tags=["plot"]
age = alt.param(
    "age", value=30, bind=alt.binding_range(min=20, max=90, step=1, name="Age")
)
mm = alt.param(
    "mm",
    value=2.4,
    bind=alt.binding_range(min=2, max=3.2, step=0.05, name="Thickness (mm)"),
)
axes = {
    "x": alt.X("age:Q", title="Age (years)").scale(domain=[18, 97], nice=False),
    "y": alt.Y("mm:Q", title="Left superior frontal thickness (mm)").scale(
        domain=[1.9, 3.4]
    ),
}
sample = healthy.query("sex == 'F' and 20 <= age <= 90 and 1.9 < mm < 3.4")[
    ["age", "mm"]
].iloc[::3]
fan = alt.Chart(curves).encode(**axes, detail="centile")
her = (
    alt.Chart(grid.assign(mu=fit.predict(grid)))
    .transform_filter("datum.age == age")
    .transform_calculate(
        mm="mm",
        z=f"(mm - datum.mu) / {sigma:.5f}",
        below="100 * cumulativeNormal(datum.z)",
        label="'z = ' + format(datum.z, '.1f') + ', centile ' + format(datum.below, '.1f')",
    )
)
chart = alt.layer(
    alt.Chart(sample).mark_circle(size=12, color="#b8c1ca").encode(**axes),
    fan.mark_line(strokeWidth=1.5),
    fan.transform_filter("datum.age == 90")
    .mark_text(align="left", dx=3)
    .encode(text="centile"),
    her.mark_circle(size=160, color="#D55E00", opacity=1).encode(**axes),
    her.mark_text(
        x="width", y=10, align="right", size=15, fontWeight="bold", color="#D55E00"
    ).encode(text="label:N"),
)
show(
    chart.add_params(age, mm),
    "Centiles for women. Move one woman (orange) through the ages, and "
    "watch her score.",
    alt_text="Five curves that fall with age through a cloud of points, and one "
    "movable point.",
)

# %% [markdown]
# The curves assume the same spread at every age. That can be checked: in each age band, 2.5% of the
# healthy should lie below the lowest curve.

# %%
bands = pd.cut(healthy["age"], [0, 40, 60, 75, 110])
healthy["below"] = 100 * (healthy["z"] < -1.96)
healthy.groupby(bands).agg(sd=("z", "std"), percent_below=("below", "mean")).round(2)

# %% [markdown]
# Here the assumption holds: the SD is close to 1 in every band. If real brains grew more varied
# with age, too many of the old would be flagged, and $\sigma$ would have to depend on age too.

# %% [markdown] tags=["quiz"]
# You want a map whose main axis shows how far a brain has *aged*. Should its z-scores be adjusted
# for age?
#
# - [ ] Yes, always adjust for all that you can. | Adjusting removes a variable's effect. The
#   average 80-year-old would then sit on top of the average 30-year-old.
# - [ ] It makes no difference. | Move the age slider: the same thickness goes from rare to
#   ordinary.
# - [x] No, adjust only for nuisances such as sex and scanner. | The ageing map in the next part
#   leaves age in for this reason. To ask "is this unusual at her age?", take it out.

# %% [markdown]
# ## A scanner shifts everyone it measures
#
# Two scanners can differ by as much as several years of ageing. It is tempting to subtract each
# site's mean. But the sites did not scan the same people: some recruited students, and others
# pensioners. A regression with a term for each site compares them at equal age and sex.

# %%
with_site = smf.ols("mm ~ 0 + site + age + I(age**2) + sex", healthy).fit()
sites = healthy.groupby("site").agg(age=("age", "mean"), raw=("mm", "mean"))
sites["adjusted"] = with_site.params.filter(like="site").to_numpy()
sites[["raw", "adjusted"]] -= sites[["raw", "adjusted"]].mean()

# %% tags=["plot"]
names = {"raw": "Plain mean", "adjusted": "At equal age and sex"}
offsets = (
    alt.Chart(sites.rename(columns=names).melt("age"))
    .mark_circle(size=60, opacity=1)
    .encode(
        x=alt.X("age", title="Site's mean age (years)").scale(zero=False),
        y=alt.Y("value", title="Site's offset (mm)"),
    )
)
show(
    offsets.properties(width=250, height=200).facet(
        alt.Facet("variable", title=None, sort=list(names.values())), columns=2
    ),
    "Two estimates of each site's effect.",
    alt_text="Plain site means fall steeply with the site's age. Adjusted offsets "
    "scatter around zero.",
)

# %% [markdown]
# The plain means mostly measure whom each site recruited. What is left in the second panel is the
# scanner.

# %% [markdown] tags=["exercise"]
# **Exercise 2.** Subtract each site's plain mean from `mm`. Set `r_centred` to the correlation of
# the result with age, and compare it with that of `mm` itself.

# %% tags=["solution"]
centred = healthy["mm"] - healthy.groupby("site")["mm"].transform("mean")
r_centred = centred.corr(healthy["age"])
print(f"{r_centred:.2f}, from {healthy['mm'].corr(healthy['age']):.2f}")

# %% [markdown] tags=["solution"]
# The correlation weakens. Centring removed real ageing along with the scanners. In a memory clinic
# it would remove the disease too, so offsets are learnt from healthy people only.

# %% tags=["check"]
check(
    r_centred,
    smf.ols("mm ~ site", healthy).fit().resid.corr(healthy["age"]),
    tolerance=0.006,
    hint="Group by `site`, and use `transform`.",
)

# %% [markdown]
# A new scanner's offset is the mean z-score of some healthy people scanned on it. With $n$ of them
# its error is about $1/\sqrt{n}$, so 25 people leave a fifth of an SD. [A new scanner](new_site)
# tries this on real hospitals.
#
# ## Most people are abnormal somewhere
#
# About one healthy person in twenty lies beyond ±2 in a given region. A report has dozens of
# regions. We score them all, with one least-squares fit.

# %%
regions = list(healthy.filter(regex="_thickness$"))
design = fit.model.exog  # the columns that the formula made
coefficients = np.linalg.lstsq(design, healthy[regions])[0]
residuals = healthy[regions] - design @ coefficients
z = residuals / residuals.std()
print(f"{np.mean(z.abs() > 2):.1%} of scores in {len(regions)} regions lie beyond ±2")

# %% [markdown] tags=["exercise"]
# **Exercise 3.** What share of these healthy people have at least one region beyond ±2? Guess, then
# compute `share_flagged`.

# %% tags=["solution"]
share_flagged = (z.abs() > 2).any(axis="columns").mean()
if_independent = 1 - (1 - 2 * norm.sf(2)) ** len(regions)
print(f"{share_flagged:.0%}. Independent regions would give {if_independent:.0%}")

# %% [markdown] tags=["solution"]
# More than half. It is less than independent regions would give, because regions tend to be thick
# or thin together. One flagged region is normal. What deserves attention is a pattern, such as both
# temporal lobes at once.

# %% tags=["check"]
check(
    share_flagged,
    np.mean(np.linalg.norm(z, np.inf, axis=1) > 2),
    tolerance=0.006,
    hint="Count both tails, and each person once. Give a share from 0 to 1.",
)

# %% [markdown] tags=["quiz"]
# A clinic with a new scanner finds that its patients score about −1 in every region. What should it
# do first?
#
# - [ ] Report widespread atrophy. | A scanner that reads thin would give just the same picture.
# - [x] Score some healthy people on that scanner. | Their mean is the scanner's offset. What
#   remains in the patients is theirs.
# - [ ] Add 1 to every score. | That assumes that patients are normal on average, and would erase
#   real disease.

# %% [markdown]
# ## The two agree
#
# Morpho's `NormativeScores` fits the same regression to every region. It also lets the spread vary
# with age, so its scores differ slightly from ours.

# %%
from morpho_utils.methods.normative import NormativeScores

packaged = NormativeScores(regions, covariates=("age", "sex")).fit(healthy)
difference = np.abs(packaged.transform(healthy) - z.to_numpy()).mean()
np.testing.assert_allclose(packaged.sd_, residuals.std(), rtol=0.001)
assert difference < 0.1
print(f"The z-scores differ by {difference:.2f} on average")

# %% [markdown]
# ## Take-aways
#
# - A z-score is relative to a reference and a list of covariates. Say which.
# - Estimate a scanner's offset in healthy people, at equal age and sex.
# - With many regions, most healthy people have an extreme one.
#
# [Z-scores and centiles](normative_scores) does all this for a whole cohort. Next, we follow people
# over time, [from paths to risks](paths_to_risks).
#
# ## References
#
# - Potvin O, Dieumegarde L, Duchesne S (2021). NOMIS.
#   [doi:10.1101/2021.01.25.428063](https://doi.org/10.1101/2021.01.25.428063)
