# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A template from unimpaired to dementia
#
# A doctor wants to show a family how a brain has changed over five years. The scans look alike,
# and a table of two hundred measurements is no help. Could one picture do it: a backdrop of other
# people, from unimpaired to demented, with this person's visits drawn across it?
#
# This lesson follows Seo and colleagues (2019), who drew that backdrop with locally linear
# embedding (LLE). By its end you can build the template, colour it with probabilities that mean
# what they say, read a path across it, and tell which parts of the picture come from the disease
# and which from the algorithm.
#
# **You need** pandas, cross-validation and the AUC. **It takes** about 45 minutes.

# %% [markdown]
# ## One study, two uses
#
# People who are cognitively normal (CN) or demented at their first scan make the template.
# Everyone, those with mild impairment (MCI) included, is then placed on it. The paper had 562
# people and 346 measurements from ADNI, which cannot be redistributed, so the default is a
# simulated study. The fixed text describes that default; every number is computed.

# %% tags=["parameters"]
cohort = "simulated"  # The people who make the template and are placed on it: a name, or a path.
end_stage = "auto"  # This diagnosis or worse is compared with CN (auto | MCI | Dementia).
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
features = "auto"  # Column names separated by commas, or auto for every brain measurement.
icv = "volumes"  # What to divide by head size; the paper divides all (volumes | all | none).
icc_threshold = 0.1  # Screening keeps features with at least this intraclass correlation (0 to 1).
n_neighbors = 16  # How many neighbours rebuild each scan (3 to 200).
random_state = 0  # The seed for folds and simulated comparisons (0 to 1000000).

# %%
import numpy as np
import pandas as pd

from morpho_utils import cache, charts, load_cohort
from morpho_utils.data import selection
from morpho_utils.evaluation import metrics, template_validation
from morpho_utils.publish.pages import plain
from morpho_utils.publish.run import Run, check

run = Run("lle_template", globals())
study = load_cohort(cohort)
run.uses(study)

# %% [markdown] report="Who was analysed"
# Like the paper, we drop scans that did not pass quality control. The features are brain
# measurements only: a memory score would give the diagnosis away, and a sum of regions would count
# them twice. The template takes one scan per person, because someone's repeat scans would be each
# other's nearest neighbours.

# %%
end = run.setting("end_stage", study, "Dementia")
data = template_validation.template_data(
    study, end_stage=end, min_age=run.setting("min_age", study, 0), features=features
)
scans, names = data.scans, data.features
first = scans[scans["role"] == "first"]
case = first["case"].to_numpy()

# %% tags=["plot"]
reached = selection.or_worse(end)
revisited = scans.loc[scans["role"] == "later", ["subject", "case"]].drop_duplicates()
has_later = bool(min(revisited["case"].sum(), (~revisited["case"]).sum()) >= 10)
people = first[["subject"]].assign(group=np.where(case, end, "CN"))
if end != "Dementia":
    people["group"] = np.where(case, "Patient", "Control")


def record(name, value, meaning="", rows=first):
    """Record a number for which an interval makes no sense."""
    run.result(name, metrics.Estimate.point(float(value), rows["subject"].nunique()), meaning)


run.table(data.flow, "participant_flow", "People and visits left after each rule.", share=True)
run.say(
    f"The template is made from {run.count((~case).sum())} unimpaired people and "
    f"{run.count(case.sum())} with {reached}, described by {len(names)} features. The paper had "
    "177 and 108."
    + " Too few of them were scanned again, so **the paper's test on later visits is skipped**."
    * (not has_later)
    + " The cohort has no head sizes, or is adjusted already, so **nothing is divided by them**."
    * (not data.has_head_size),
    share=True,
)

# %% [markdown] report="Head size and screening"
# ## Divide volumes by head size, but not thickness
#
# Large heads hold large brains, so the paper divides every feature by intracranial volume (ICV),
# then scales it to a mean of zero and a standard deviation (SD) of one. For volumes the division
# helps, though it overshoots. Thickness hardly depends on head size until you divide by it, so we
# leave it alone.

# %%
from morpho_utils.methods.screening import ICCScreen, ScaledFeatures

divide = icv if data.has_head_size else "none"
z = ScaledFeatures(names, icv=divide).fit_transform(first)

# %% tags=["plot"]
from morpho_utils.data.brain_features import is_volume
from morpho_utils.data.regions import thickness_features

kinds = {"Volumes": list(filter(is_volume, names)), "Thicknesses": thickness_features(names)}
with_head = {
    f"{kind}, {label}": metrics.correlation(
        first["eTIV"], ScaledFeatures(columns, icv=choice).fit_transform(first).mean(axis=1)
    )
    for kind, columns in kinds.items()
    for label, choice in (("as measured", "none"), ("divided by ICV", "all"))
    if columns and data.has_head_size
}
if with_head:
    run.figure(
        charts.intervals(
            metrics.estimates_table(with_head), title="Correlation with head size", reference=0
        ),
        "How the mean z-score of each kind of feature depends on head size, with 95% intervals. "
        "Zero is the goal.",
        alt="Dividing by head size lowers each correlation, and takes thickness far below zero.",
        share=True,
    )

# %% [markdown]
# ## Keep the features that differ by diagnosis
#
# LLE finds neighbours by distance, and every irrelevant feature adds noise to a distance. The paper
# therefore *screens* features by their *intraclass correlation* (ICC): the share of a feature's
# variance that lies between the diagnostic groups. Those under 0.1 go. Screening looks at the
# diagnosis, so it is a form of learning, and we shall have to repeat it inside every fold.

# %%
screen = ICCScreen(threshold=icc_threshold).fit(z, case)
icc = pd.Series(screen.icc_, index=names)
kept = list(icc.index[screen.support_])
scaler = ScaledFeatures(kept, icv=divide).fit(first)
X = scaler.transform(first)

# %% tags=["plot"]
from morpho_utils.data.st_codes import seo_features

n_bins = int(np.clip(len(first) // 20, 6, 24))
for word, name in (("strongest", icc.idxmax()), ("weakest", icc.idxmin())):
    values = people.assign(z=z[:, names.index(name)])
    run.figure(
        charts.histogram(values, "z", by="group", title="Z-score", n_bins=n_bins).properties(
            height=130
        ),
        f"The {word} feature, {plain(name)}, has an ICC of {icc[name]:z.2f}.",
        alt=f"Histograms of the {word} feature in the two groups.",
        share=True,
    )
run.figure(
    charts.regions(icc[kept], title="Intraclass correlation", limit=float(icc.max())),
    "The kept features with the highest ICC. Where a brain is drawn, each region shows the mean of "
    "its kept features, grey regions have none, and the left hemisphere is on top.",
    alt="The kept features, ranked by intraclass correlation and drawn by cortical region.",
    share=True,
)
listing = pd.DataFrame(
    {"icc": icc, "kept": screen.support_, "in_paper": icc.index.isin(seo_features())}
)
run.table(listing.reset_index(names="feature"), "screening", share=True)
theirs, others = (listing.loc[listing["in_paper"] == side, "kept"] for side in (True, False))
record("share_features_kept", len(kept) / len(names))
if len(theirs):
    meaning = f"Share kept among the {len(theirs)} of the paper's 59 features that were measured"
    record("share_paper_features_kept", theirs.mean(), meaning)
if len(others):
    record("share_other_features_kept", others.mean())
run.say(
    f"Screening keeps {len(kept)} of {len(names)} features; the paper kept 59 of 346. This cohort "
    f"has {len(theirs)} of those 59, and **{theirs.sum()} of them are kept**, against "
    f"{others.sum()} of its {len(others)} other features. Eight of the paper's exist only in "
    "FreeSurfer 4.",
    share=True,
)

# %% [markdown]
# The medial temporal lobe leads, as in the paper. That is no replication, since the simulator was
# told where the disease strikes; the run on OASIS-1 is the real test.
#
# ## LLE keeps each person's recipe
#
# LLE describes every scan as a recipe: so much of this neighbour, so much of that one, with
# *weights* that sum to one. It then looks for places in the plane where the same recipes still
# work. Here is one point and three neighbours. Turn, shrink and shift them all, and the weights
# stay the same, which is why they can be carried from many dimensions to two.

# %% tags=["lesson"]
from morpho_utils.methods.lle import reconstruction_weights

toy = np.array([[1.0, 1.0], [0, 0], [4, 0], [0, 4]])  # a point, then its neighbours A, B and C
moved = toy @ [[0, -0.5], [0.5, 0]] + 10
recipes = [reconstruction_weights(p[:1], p, np.array([[1, 2, 3]]))[0] for p in (toy, moved)]

# %% tags=["lesson", "plot"]
run.table(
    pd.DataFrame(recipes, ["As given", "Turned, shrunk and shifted"], list("ABC")).reset_index(
        names="points"
    ),
    "toy_weights",
    "The weights that rebuild (1, 1) from A = (0, 0), B = (4, 0) and C = (0, 4).",
    data="Toy data",
)

# %% [markdown] report="The map"
# Now the same for every person, with 16 neighbours as in the paper. LLE's answer is equally good
# turned any way round, so `LLEMap` turns it until the main gradient of the data runs from left to
# right, with the patients on the right. Beside it is principal component analysis (PCA), which
# simply keeps the two straight directions of most variance.

# %%
from morpho_utils.methods.lle import LLEMap
from morpho_utils.methods.umap_map import PCAMap

lle = LLEMap(n_neighbors=n_neighbors, random_state=random_state)
the_map = cache.fit(lle, X, case, groups=first["subject"])
linear = PCAMap().fit(X, case)

# %% tags=["plot"]
both = charts.stacked({"LLE": the_map.embedding_, "PCA": linear.embedding_}, people, "method")
run.figure(
    charts.panels(both, "method", "group"),
    "The same first visits under LLE and under PCA."
    + f" A sample of {lle.max_rows:,} makes the LLE map, and the rest are placed on it."
    * (len(X) > lle.max_rows)
    + " With more neighbours than features, LLE is nearly a straight projection, so expect no V."
    * (n_neighbors > len(kept)),
    alt="Two maps side by side, each with unimpaired people left and patients right.",
    share=charts.density(charts.points(the_map.embedding_, people), "group"),
)
stops = {
    k: cache.fit(LLEMap(n_neighbors=k, random_state=random_state), X, case).embedding_
    for k in sorted({4, 6, 10, 16, 30, 60, 100, n_neighbors})
    if k < len(X)
}
run.figure(
    charts.slider(
        charts.stacked(stops, people, "n_neighbors"), "n_neighbors", "group", start=n_neighbors
    ),
    "Drag the slider to change the number of neighbours.",
    alt="The LLE map, whose shape changes with the number of neighbours.",
)

# %% [markdown]
# There is the paper's V, with unimpaired people down the left arm and patients up the right. The
# slider shows that its sharpness depends on the number of neighbours, which the authors chose by
# eye, with the diagnoses showing. We keep their 16 and do not tune it.

# %% [markdown] report="Is the shape real?"
# ## The V comes back, but so does a V from a straight line
#
# The authors saw the V again at second and third visits, and concluded that it is the data's own
# shape. We can put a number on that. Fit a new map to each visit, lay it over the first as well as
# turning and scaling allow, and see how much of the variance matches: the *Procrustes agreement*.

# %%
from morpho_utils.evaluation import shape

baseline = pd.DataFrame(the_map.embedding_, index=first["subject"])
repeats, agreement = {}, {}
for visit in (2, 3):
    again = scans[(scans["visit"] == visit) & (scans["role"] != "outside")]
    if len(again) >= 20:
        layout = cache.fit(lle, scaler.transform(again), again["case"]).embedding_
        before = baseline.loc[again["subject"]].to_numpy()
        agreement[visit] = shape.procrustes_agreement(before, layout)
        repeats[f"Visit {visit}"] = charts.points(layout, again[["subject"]])

# %% [markdown]
# A shape can repeat because the algorithm always draws it. So we also make data that certainly hold
# no V: each person keeps their place along one straight line, and the rest is replaced by noise.

# %%
straight = shape.one_gradient(X, random_state=random_state)
null_map = cache.fit(lle, straight, case)

# %% tags=["plot"]
group_of = people.set_index("subject")["group"]
maps = {"Visit 1": charts.points(the_map.embedding_, people), **repeats}
maps["A straight line plus noise"] = charts.points(null_map.embedding_, people)
maps = pd.concat(t.assign(panel=k, group=t["subject"].map(group_of)) for k, t in maps.items())
run.figure(
    charts.panels(maps, "panel", "group"),
    "LLE fitted afresh to each visit, and to artificial data with one plain gradient. Colour is "
    "the group at the first visit.",
    alt="LLE maps of each visit and of a noisy straight line, for comparing their shapes.",
    share=charts.density(maps, panel="panel"),
)
bends = {}
for name, fitted in (("lle", the_map), ("one_gradient", null_map), ("pca", linear)):
    bends[name] = shape.bend(fitted.embedding_)
    record(f"bend_{name}", bends[name])
for visit, value in agreement.items():
    run.result(f"procrustes_visit{visit}", value)
repeated = " ".join(f"Visit {v} agrees with the first at {a}." for v, a in agreement.items())
run.say(
    f"{repeated or 'There are too few later visits to repeat the map, so **that is skipped**.'} "
    f"A parabola explains {bends['lle']:.0%} of the variance in height on the LLE map and "
    f"{bends['pca']:.0%} on the PCA map. On the LLE map of a straight line, it explains "
    f"**{bends['one_gradient']:.0%}**.",
    share=True,
)

# %% [markdown]
# The straight line comes out bent too. LLE must return two uncorrelated axes, each varying smoothly
# between neighbours. If the data have one strong gradient, the first axis follows it, and the
# smoothest thing left for the second is to fall and rise again. The order of people *along* the V
# is information. The corner is not evidence of a turning point in the disease.
#
# The paper also credits LLE with needing fewer dimensions for 90% of the variance, without saying
# how it counted. LLE's axes all have the same variance, so we count within each neighbourhood. Pure
# noise, which has no structure to find, shows what the two counts are worth.

# %% tags=["plot"]
noise = np.random.default_rng(random_state).normal(size=X.shape)
local = cache.cached(shape.local_dimensions)
counts = {
    name: (float(shape.dimensions(rows)), local(rows, n_neighbors=n_neighbors))
    for name, rows in (("The kept features", X), ("Pure noise of the same size", noise))
}
(overall, nearby), (_, in_noise) = counts.values()
record("dimensions_pca", overall)
run.result("dimensions_lle", nearby)
run.result("dimensions_lle_noise", in_noise)
run.table(
    pd.DataFrame(
        [(name, whole, part.value) for name, (whole, part) in counts.items()],
        columns=["data", "all people (PCA)", "within a neighbourhood (LLE)"],
    ),
    "dimensions",
    f"Dimensions that hold 90% of the variance; the paper reports 21 and 9. A scan and its "
    f"{n_neighbors} neighbours can never span more than {n_neighbors}, whatever the data.",
    share=True,
    decimals=1,
)

# %% [markdown]
# Noise shrinks just as well. The small count comes from looking at few people at a time, so it says
# nothing in LLE's favour.

# %% [markdown] report="Classification"
# ## Two coordinates lose information, and LLE loses as much as PCA
#
# How much of the diagnosis survives in two coordinates? The paper asks a *support vector machine*
# (SVM), a classifier that draws a curved boundary between the groups. Ours chooses its flexibility
# by ten-fold cross-validation, then *calibrates*: it learns from held-out people how distance from
# the boundary translates into probability. There are five sets of inputs, in which "full features"
# means all that passed screening.
#
# As published, the SVM learns from first visits and is tested on later visits *of the same people*,
# after scaling and screening that we take to have seen them all. A brain resembles itself a year
# on, so the test partly rewards recognising people. The sound protocol holds out a tenth of the
# people at a time, and learns scaling, screening, map and SVM from the rest.

# %%
score = cache.cached(template_validation.held_out_scores)
settings = dict(threshold=icc_threshold, n_neighbors=n_neighbors, random_state=random_state)
held_out = score(scans, names, icv=divide, roles=["first", "later", "between"], **settings)
tests = {"Sound": held_out[held_out["role"] == "first"]}
if has_later:
    paper = dict(hold_out_people=False, screen_inside=False)
    paper["icv"] = "all" if data.has_head_size else "none"
    tests["As published"] = score(scans, names, **paper, **settings)

# %% tags=["plot"]
from morpho_utils.evaluation.delong import delong_test

labels, rows, verdicts = template_validation.LABELS, [], []
pairs = [("lle", "pca"), ("full", "lle"), ("lle_full", "full"), ("lle_full", "pca_full")]
for protocol, test in tests.items():
    suffix, how = (
        ("", "people held out") if protocol == "Sound" else ("_as_published", "as published")
    )
    y, who = test["case"], test["subject"]
    for model, auc in cache.cached(template_validation.aucs)(test).items():
        headline = model in (("full", "lle") if suffix else ("full", "lle", "pca", "hippocampus"))
        run.result(f"auc_{model}{suffix}", auc, f"AUC, {how}: {labels[model]}" * headline)
        kind = "Baseline" if model == "hippocampus" else protocol
        if kind != "Baseline" or protocol == "Sound":
            rows.append({"model": labels[model], **auc.row(), "protocol": kind})
    right, gaps = {}, {}
    for model in ("full", "lle"):
        right[model] = metrics.mean((test[model] > 0.5) == y, groups=who)
        right[model] = right[model] if suffix else metrics.widened(right[model])
        run.result(f"accuracy_{model}{suffix}", right[model])
    for a, b in pairs + [("full", "hippocampus")] * ("hippocampus" in test and not suffix):
        gaps[a, b] = cache.cached(metrics.auc_difference)(
            y, test[a], test[b], groups=who, folds=template_validation.folds_of(test)
        )
        meaning = f"LLE's AUC minus PCA's, {how}" if b == "pca" and not suffix else ""
        run.result(f"auc_{a}_minus_{b}{suffix}", gaps[a, b], meaning)
    p = delong_test(y, test["lle"], test["pca"])[2]
    record(f"delong_p{suffix}", p, rows=test)
    verdicts.append(
        f"**{how.capitalize()}:** accuracy is {right['full'].value:.0%} with the full features and "
        f"{right['lle'].value:.0%} with LLE's two. LLE's AUC minus PCA's is "
        f"{gaps['lle', 'pca']:+z.3f}, and DeLong's test gives p = {p:.2g}. Adding LLE to the full "
        f"features changes their AUC by {gaps['lle_full', 'full'].value:+z.3f}."
    )
curves = pd.concat(template_validation.roc_curves(t).assign(protocol=k) for k, t in tests.items())
roc = charts.roc(curves, by="model", panel="protocol" if has_later else None)
if has_later:
    roc.spec = roc.spec.properties(width=270, height=260)
run.figure(
    roc,
    f"ROC curves for telling {reached} from CN. The three curves that include the full features "
    "may hide one another.",
    alt="ROC curves for five sets of inputs, and for hippocampal volume where it was measured.",
    share=True,
)
table = pd.DataFrame(rows)
run.table(table, "scores", share=True)
run.figure(
    charts.intervals(table, by="protocol"),
    "AUCs with 95% intervals from resampling people. The baseline needs no model.",
    alt="Each model's AUC and interval, under each protocol.",
    share=True,
)
verdicts.append("On other data, from ADNI, the paper reports 92%, 83% and p = 0.27.")
run.say("\n\n".join(verdicts), share=True)

# %% [markdown]
# With people held out, the paper's own finding holds: LLE and PCA are about equally good, and both
# lose to the full features. Either map scores about what the hippocampus does alone. The simulator
# is tidier than real brains, so trust this order more than these values.
#
# *DeLong's test* compares two AUCs measured on the same rows. It takes rows to be independent,
# which repeat visits are not. As published, its p is therefore too small, and the interval from
# resampling people is the better guide.
#
# The two protocols also differ in *which* scans they score, and patients are sicker at later
# visits. To be fair to the paper, we score the very same later visits both ways.

# %% tags=["plot"]
if has_later:
    seen = tests["As published"]
    unseen = held_out.loc[seen.index]
    later = metrics.auc(seen["case"], unseen["full"], groups=seen["subject"], folds=unseen["fold"])
    flattery = metrics.auc_difference(
        seen["case"], seen["full"], unseen["full"], groups=seen["subject"], folds=unseen["fold"]
    )
    run.result("auc_full_later_visits", later)
    run.result("auc_full_optimism", flattery)
    run.say(
        f"On the later visits of people held out, the full features score {later:.3f}. On the same "
        f"scans, the published protocol changes that by {flattery:+z.3f}.",
        share=True,
    )

# %% [markdown] report="The template"
# ## Colour puts the lost information back
#
# The paper's neat idea is to take position from LLE and colour from the SVM on the full features.
# A model is overconfident about the people it learnt from, so each of our dots gets its colour from
# the fold that held that person out.

# %%
template = charts.points(the_map.embedding_, probability=held_out["full"][first.index].to_numpy())

# %% tags=["plot"]
from scipy.stats import binomtest

run.figure(
    charts.scatter(template, "probability", title=f"Probability of {reached}"),
    "The baseline template. Each dot is one person's first visit, coloured by a model that never "
    "saw them.",
    alt="The LLE map, shading from blue on the left to red on the right.",
    share=charts.density(template, "probability"),
)
bands = template.assign(case=case).groupby(np.minimum(template["probability"] // 0.2, 4))
calibration = [
    (band["probability"].mean(), test.statistic, *test.proportion_ci(), len(band))
    for _, band in bands
    for test in [binomtest(band["case"].sum(), len(band))]
]
run.table(
    pd.DataFrame(
        calibration, columns=["mean probability", "share of patients", "low", "high", "people"]
    ),
    "calibration",
    "Do the colours mean what they say? In five bands of probability, the first two columns "
    "should agree, within the 95% interval.",
    share=True,
)
run.say(
    f"The probability assumes a choice between these two groups, with {case.mean():.0%} patients. "
    "For anyone else it measures **resemblance, not risk**.",
    share=True,
)

# %% [markdown] report="Placing new visits"
# ## A new scan follows its recipe onto the map
#
# To place a scan, find its neighbours among the template's, work out the weights that rebuild it,
# and blend the neighbours' positions with those weights. We never let a person's own first scan be
# a neighbour, since it would hold their later visits back.
#
# The paper gives two ways to colour the new dot: ask the SVM, or blend the neighbours'
# probabilities with the same weights. For people in the template, we ask the SVM of their fold.

# %%
from morpho_utils.methods.calibrated_svm import CalibratedSVM

svm = cache.fit(CalibratedSVM(random_state=random_state), X, case)
rows = scaler.transform(scans)
x, y, blended = cache.cached(LLEMap.interpolate)(the_map, rows, template, groups=scans["subject"]).T
placed = scans[["subject", "visit", "years", "diagnosis"]].assign(x=x, y=y, blended=blended)
placed["probability"] = svm.predict_proba(rows)[:, 1]
placed.loc[held_out.index, "probability"] = held_out["full"]

# %% tags=["plot"]
from morpho_utils.methods.neighbors import RangeCheck

limits = cache.fit(RangeCheck(), X, groups=first["subject"])
placed["out_of_range"] = cache.cached(RangeCheck.predict)(limits, rows, groups=scans["subject"])
run.table(placed, "positions")
alike = metrics.correlation(placed["probability"], blended, groups=placed["subject"])
impossible = metrics.mean((blended < 0) | (blended > 1), groups=placed["subject"])
loss = metrics.auc_difference(
    case, template["probability"], tests["Sound"]["blended"], folds=tests["Sound"]["fold"]
)
run.result("r_two_probabilities", alike)
run.result("share_blended_impossible", impossible)
run.result("auc_full_minus_blended", loss)
run.say(
    f"The two probabilities correlate at r = {alike}, and on held-out people the SVM's AUC minus "
    f"the blend's is {loss:+z.3f}. Weights can be negative, so {impossible.value:.0%} of blended "
    "values fall below 0 or above 1. Like the paper, we use the SVM's.\n\n"
    f"{placed['out_of_range'].mean():.1%} of scans are unlike any in the template, and are flagged "
    "in `tables/positions.csv`: a recipe puts even a corrupt scan somewhere plausible.",
    share=True,
)

# %% [markdown] report="Progression paths"
# ## Stable people move too
#
# The paper reads four things from a path: its *location*, its *probability*, its *direction* and
# its *rate*. We measure the rate along the horizontal axis, in SDs of the template per year, and
# name a direction only when the rate exceeds what the noise between scans would give.
#
# The paper shows six people who went from MCI to dementia. We choose our six *converters* by rule,
# evenly spaced from slow to fast, and add people whose diagnosis did not worsen.

# %%
from morpho_utils.evaluation import progression

start, _ = selection.choose_stages(study, end=end)
outcome = progression.outcomes(placed, study, start, end)
readings = progression.readings(placed, template["x"])
readings["outcome"] = readings["subject"].map(outcome)

# %% tags=["plot"]
from morpho_utils.charts.progression import MAX_PEOPLE, path_panels, path_picker

run.table(readings, "readings")
stories = {"Converter": (6, f"reach {reached}"), "Stable": (4, f"do not reach {reached}")}
for label, (n_shown, story) in stories.items():
    if chosen := progression.examples(readings[readings["outcome"] == label], n_shown):
        run.figure(
            path_panels(placed, template, chosen),
            f"People who start at {start} and {story}, from slow to fast. Visits are numbered and "
            "coloured by probability, over the dimmed template; crowded ones are small dots.",
            alt=f"Panels of numbered paths over the template, for people who {story}.",
        )
if readings["rate"].notna().any():
    run.figure(
        path_picker(placed, template, readings, start=progression.examples(readings, 4)[-1]),
        "Choose a person to see their four readings, their path, and its horizontal position over "
        "time. Hover over a visit for its diagnosis."
        + f" The list holds {MAX_PEOPLE:,} people, and `tables/readings.csv` everyone."
        * (len(readings) > MAX_PEOPLE),
        alt="One person's numbered path over the template, with a list to choose another.",
    )
else:
    run.say("Nobody was followed for six months, so **paths and rates are skipped**.", share=True)

# %% [markdown]
# Healthy ageing also moves people to the right, and a slow converter looks much like a stable
# person. Six examples cannot show that converters move faster; that takes everyone.
#
# A *mixed model* gives each person their own starting point and slope, and asks whether the slopes
# differ between the groups on average.

# %%
from morpho_utils.evaluation.movement import slope_model

followed = placed[placed["subject"].isin(outcome.index)]
followed = followed.assign(converter=followed["subject"].map(outcome) == "Converter")
comparable = min((outcome == "Converter").sum(), (outcome == "Stable").sum()) >= 10
if comparable:
    terms, faster = cache.cached(slope_model)(followed, "converter")

# %% tags=["plot"]
if comparable:
    compared = readings.dropna(subset="outcome")
    run.figure(
        charts.histogram(compared, "rate", by="outcome", title="Rate (SDs of the template a year)"),
        f"Each person's rate, among those who start at {start}. Positive is to the right.",
        alt="Two overlapping histograms of rate, for converters and for stable people.",
        share=True,
    )
    run.table(
        terms,
        "mixed_model",
        "A mixed model of horizontal position, with a random start and slope for each person, and "
        "95% intervals.",
        share=True,
        decimals=3,
    )
    run.result("rate_difference", faster, "How much faster converters move right, in SDs a year")
    clear = {}
    for label, group in compared.groupby("outcome"):
        clear[label] = metrics.mean(group["direction"] == "right")
        run.result(f"share_moving_right_{label.lower()}", clear[label])
    run.say(
        f"Converters' yearly rate minus stable people's is {faster:+.3f}. Taken one at a time, "
        f"{clear['Converter'].value:.0%} of {run.count(clear['Converter'].people)} converters "
        f"clearly move right, and {clear['Stable'].value:.0%} of "
        f"{run.count(clear['Stable'].people)} stable people. The paths include visits after "
        "conversion, so this describes change and does not forecast it.",
        share=True,
    )
elif readings["rate"].notna().any():
    run.say(
        f"Comparing rates needs ten people who go from {start} to {reached} and ten who do not, so "
        "**the mixed model is skipped**.",
        share=True,
    )

# %% [markdown]
# Read a rate with care. LLE stretches some parts of the map and squeezes others, so the same loss
# of tissue moves a person further in one place than in another.
#
# ## On your own cohort
#
# ```bash
# morpho run lle_template -p cohort my_study/ --out results
# ```
#
# You need at least ten unimpaired people and ten patients. If few have dementia, add
# `-p end_stage MCI`, and if your controls are much younger, set `min_age`, or the template will
# show age. Columns without FreeSurfer's names can be listed in `features`. With one scan each, the
# paths are skipped. The run saves the frozen template, on which `person_report` places new people.

# %%
from morpho_utils.saved_map import SavedMap

frozen = cache.cached(SavedMap.freeze)(
    "lle_template",
    [study],
    features=kept,
    prepare=[scaler],
    embedding=the_map,
    template=template,
    classifier=svm,
    meaning=f"resemblance to people with {reached} rather than to unimpaired people",
)
run.save_map(frozen)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Predict.** Shuffle the diagnoses with `np.random.default_rng(0).permutation(case)`. What
# share of the features in `z` will still reach an ICC of 0.1? Decide, then compute it as
# `share_by_luck`, using `ICCScreen(at_least=1)` and its `icc_`. Would twenty people give the same?

# %% tags=["solution"]
shuffled = np.random.default_rng(0).permutation(case)
share_by_luck = (ICCScreen(at_least=1).fit(z, shuffled).icc_ >= 0.1).mean()

# %% tags=["check"]
from morpho_utils.methods.screening import intraclass_correlation

by_luck = intraclass_correlation(z, np.random.default_rng(0).permutation(case)) >= 0.1
check(share_by_luck, by_luck.mean(), tolerance=0.01, hint="Count icc_ >= 0.1, not those kept.")

# %% [markdown] tags=["exercise"]
# **2. Change a parameter.** Fit the map to `X` with six neighbours. How well does it agree with
# `the_map`? Call the value of `shape.procrustes_agreement` `agreement_six`.

# %% tags=["solution"]
six = LLEMap(n_neighbors=6, random_state=random_state).fit(X, case)
agreement_six = shape.procrustes_agreement(the_map.embedding_, six.embedding_).value

# %% tags=["check"]
from scipy.spatial import procrustes

expected = 1 - procrustes(the_map.embedding_, stops[6])[2]
check(agreement_six, expected, tolerance=0.01, hint="Compare the two maps' embedding_.")

# %% [markdown] tags=["exercise"]
# **3. Write a few lines.** Does the height on the V matter? Compute `auc_across` and `auc_up`, the
# AUCs of the template's `x` and of its `y` against `case`. Why is one of them so poor?

# %% tags=["solution"]
auc_across = metrics.auc(case, template["x"]).value
auc_up = metrics.auc(case, template["y"]).value

# %% tags=["check"]
expected = [metrics.auc(case, axis).value for axis in the_map.embedding_.T]
check(auc_across, expected[0], tolerance=0.005, hint="Use metrics.auc(case, ...).value.")
check(auc_up, expected[1], tolerance=0.005, hint="Both arms of the V are high.")

# %% [markdown]
# ## Take-aways
#
# - Divide volumes by head size, not thickness. Screening is learning, so do it inside the fold.
# - LLE bends a plain gradient into a V. Try a method on data of known shape before trusting one.
# - Two coordinates are for looking at. Take probabilities from the full features, out of fold.
# - Test on new people, not on new scans of the same people, and show stable paths as well.
#
# ## References
#
# - Seo K, Pan R, Lee D, Thiyyagura P, Chen K (2019). Visualizing Alzheimer's disease progression in
#   low dimensional manifolds. *Heliyon* 5.
#   [doi:10.1016/j.heliyon.2019.e02216](https://doi.org/10.1016/j.heliyon.2019.e02216)
# - Roweis ST, Saul LK (2000). Nonlinear dimensionality reduction by locally linear embedding.
#   *Science* 290. [doi:10.1126/science.290.5500.2323](https://doi.org/10.1126/science.290.5500.2323)
# - DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated
#   receiver operating characteristic curves. *Biometrics* 44.
#   [doi:10.2307/2531595](https://doi.org/10.2307/2531595)

# %% tags=["plot"]
divided = {"volumes": "volumes were", "all": "all were", "none": "none was"}[divide]
run.finish(
    f"Following Seo et al. (2019, doi:10.1016/j.heliyon.2019.e02216), {len(names)} features were "
    f"standardised ({divided} divided by intracranial volume), and {len(kept)} were kept by "
    f"one-way intraclass correlation. The first scans of {run.count(len(first))} people, "
    f"unimpaired or with {reached}, were embedded by LLE (doi:10.1126/science.290.5500.2323), and "
    "other scans were placed by reconstruction weights. RBF support vector machines were tuned by "
    "ten-fold cross-validation on up to 400 people, fitted on up to 6,000 and calibrated by "
    "Platt's method. They were "
    "scored by an outer ten-fold cross-validation over people, with every step repeated inside it. "
    "Intervals for scores come from 1,000 resamples of people.",
    headline="auc_(full|lle|pca|hippocampus)(_as_published)?|auc_lle_minus_pca|rate_difference",
)
