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
# A doctor wants to show a family how a brain has changed over five years. Could one picture do it:
# a backdrop of other people, from unimpaired to ill, with this person's visits drawn across it?
# Seo and colleagues (2019) drew that backdrop, the *template*, with locally linear embedding (LLE).
#
# It needs brain measurements of ten unimpaired people and ten patients. If the controls are much
# younger, set `min_age`, or the template will show age. Columns without FreeSurfer's names can be
# listed in `features`. The paper had 562 people and 346 measurements from ADNI.
#
# ```bash
# morpho run lle_template -p cohort my_study/ --out results
# ```

# %% tags=["parameters"]
cohort = "simulated"  # The people who make the template and are placed on it: a name, or a path.
end_stage = "auto"  # This diagnosis or worse is compared with CN: auto, or a stage.
min_age = "auto"  # Scans at a younger age are left out (auto | 0 to 120).
features = "auto"  # Column names separated by commas, or auto for every brain measurement.
icv = "volumes"  # What to divide by head size; the paper divides all (volumes | all | none).
icc_threshold = 0.1  # Screening keeps features with at least this intraclass correlation (0 to 1).
n_neighbors = 16  # How many neighbours rebuild each scan (3 to 200).
baseline = "auto"  # The columns to beat, separated by commas; auto is age, sex and any covariates.
random_state = 0  # The seed for folds and simulated comparisons (0 to 1000000).

# %%
import pandas as pd

from morpho_utils import charts, sections
from morpho_utils.data import load_cohort
from morpho_utils.evaluation import Estimate, auc, auc_difference, correlation, delong_test, mean
from morpho_utils.methods import CalibratedSVM, ICCScreen, LLEMap, PCAMap
from morpho_utils.publish import Run
from morpho_utils.studies import all_features, template, template_scores, wording

headline = "auc_(full|lle|pca|hippocampus)(_as_published)?|auc_lle_minus_pca|rate_difference"
headline += "|auc_all_features|auc_baseline"
run = Run("lle_template", globals(), headline=headline)
study = load_cohort(cohort)
run.uses(study)
baseline_names = all_features.baseline_columns(study, baseline)

# %% [markdown] report="Who was analysed"
# ## Choose the scans
#
# Like the paper, we drop scans that did not pass quality control. The features are brain
# measurements only: a memory score would give the diagnosis away, and a sum of regions would count
# them twice. The template takes the first scan of everyone who was then unimpaired or a patient.

# %%
data = template.choose_scans(study, end_stage=end_stage, min_age=min_age, features=features)
first, case = data.first, data.first["case"]
run.words = {"start": data.start, "reached": data.reached, "well": (~case).sum(), "ill": case.sum()}
run.table(data.flow, "participant_flow", "People and visits left after each rule.", share=True)
run.say(
    "The template is made from {well} unimpaired people and {ill} with {reached}. The paper had "
    "177 and 108.",
    share=True,
)

# %% [markdown] report="Head size and screening"
# ## Scale the features, and keep those that differ by diagnosis
#
# Large heads hold large brains, so the paper divides every feature by intracranial volume (ICV).
# Thickness hardly depends on head size until it is divided by it, so by default we leave it alone.

# %%
with run.optional("The check of head size"):
    run.figure(
        charts.intervals(
            template.head_size_bias(data), title="Correlation with head size", reference=0
        ),
        "How the mean z-score of each kind of feature depends on head size, with 95% intervals. "
        "Zero is the goal.",
        alt="Correlations with head size, before and after dividing by it.",
        share=True,
    )

# %% [markdown]
# LLE finds neighbours by distance, and every irrelevant feature adds noise to a distance. The paper
# therefore *screens* features by their *intraclass correlation* (ICC): the share of a feature's
# variance that lies between the groups. Screening looks at the diagnosis, so it is a form of
# learning, and is repeated inside every fold below.

# %%
screened = template.screen(data, icv, ICCScreen(threshold=icc_threshold))
sections.template.screening(run, data, screened, icv)

# %% [markdown] report="The map"
# ## Draw the map
#
# LLE describes every scan as a blend of its neighbours, and looks for places in the plane where the
# same blends still work. Beside it is principal component analysis (PCA), which keeps the two
# straight directions of most variance. The authors chose 16 neighbours by eye, with the diagnoses
# showing. With more neighbours than features, LLE is nearly a straight projection.

# %%
lle = LLEMap(n_neighbors=n_neighbors, random_state=random_state)
fitted = template.fit(data, screened, lle)
layouts = {"LLE": fitted.embedding_, "PCA": PCAMap().fit_transform(screened.X, case)}
stops = template.by_neighbors(data, screened, lle)
run.did(
    "The first scans of {well} unimpaired people and {ill} with {reached} were embedded by LLE "
    "(doi:10.1126/science.290.5500.2323), and other scans were placed by reconstruction weights."
)

# %% tags=["plot"]
groups = first[["subject", "group"]]
run.figure(
    charts.panels(charts.stacked(layouts, groups, "method"), "method", "group"),
    "The same first scans under LLE and under PCA."
    + (" A sample of 2,000 people makes the LLE map." if len(first) > 2000 else ""),
    alt="Two maps side by side, each coloured by whether the person is a control or a patient.",
    share=charts.density(charts.points(fitted.embedding_, groups), "group"),
)
run.figure(
    charts.slider(
        charts.stacked(stops, groups, "n_neighbors"), "n_neighbors", "group", start=n_neighbors
    ),
    "Drag the slider to change the number of neighbours.",
    alt="The LLE map, for each number of neighbours.",
)

# %% [markdown] report="Is the shape real?"
# ## Is the shape the data's, or the algorithm's?
#
# The authors saw a V, saw it again at later visits, and concluded that it is the data's own shape.
# The *Procrustes agreement* says how much of one map another explains, after turning and scaling.
# But a shape can repeat because the algorithm always draws it: LLE must return two uncorrelated
# axes, and with one strong gradient the second can only fall and rise again. So we also map data
# that certainly hold no V, a straight line plus noise.
#
# The paper also credits LLE with needing fewer dimensions, without saying how it counted. We count
# within each neighbourhood, and let pure noise show what that is worth.

# %%
panels, shapes = template.question_shape(data, screened, fitted)
dimensions = template.count_dimensions(screened.X, lle)
sections.template.shape(run, panels, shapes, dimensions)

# %% [markdown] report="Classification"
# ## Sound: how much of the diagnosis survives in two coordinates?
#
# The paper asks a *support vector machine* (SVM), which draws a curved boundary between the groups,
# on five sets of inputs. "Full features" are all that passed screening. We hold out a tenth of the
# people at a time, and learn scaling, screening, map and SVM from the rest. *DeLong's test*
# compares two AUCs that were measured on the same people.

# %%
settings = {"threshold": icc_threshold, "n_neighbors": n_neighbors, "random_state": random_state}
held_out = template_scores.held_out_scores(
    data, icv=icv, roles=["first", "later", "between"], **settings
)
tests = {"Sound": held_out.loc[first.index]}
found = {"Sound": template_scores.estimate(tests["Sound"])}
p = delong_test(case, tests["Sound"]["lle"], tests["Sound"]["pca"], cross_validated=True)[2]
run.record(found["Sound"], **template_scores.meanings("people held out"))
run.result("delong_p", Estimate.point(p, len(first)))
run.say(
    "**With people held out,** accuracy is {accuracy_full.value:.0%} with the full features and "
    "{accuracy_lle.value:.0%} with LLE's two. LLE {verdict} PCA: the difference in AUC is "
    "{auc_lle_minus_pca:+z.3f}, and DeLong's test gives p = {p:.2g}. On ADNI, the paper reports "
    "92%, 83% and p = 0.27.",
    **found["Sound"],
    verdict=found["Sound"]["auc_lle_minus_pca"].verdict,
    p=p,
    share=True,
)
run.did(
    "RBF support vector machines were tuned by ten-fold cross-validation on up to 400 people and "
    "calibrated by Platt's method. They were scored by an outer ten-fold cross-validation over "
    "people, with every step repeated inside it. " + wording.INTERVALS
)

# %% [markdown]
# ## As published: the same people's later visits
#
# The paper trains on first visits and tests on later visits *of the same people*, after scaling and
# screening that we take to have seen them all. A brain resembles itself a year on, so the test
# partly rewards recognising people. Its DeLong test also counts each visit as a new person.
# Patients are sicker at later visits, so to be fair we score those very visits both ways.

# %%
with run.optional("The paper's test on later visits"):
    seen = tests["As published"] = template_scores.as_published(data, **settings)
    found["As published"] = template_scores.estimate(seen)
    y, who, unseen = seen["case"], seen["subject"], held_out.loc[seen.index]
    by_visit = delong_test(y, seen["lle"], seen["pca"])[2]
    by_person = delong_test(y, seen["lle"], seen["pca"], groups=who)[2]
    later = auc(y, unseen["full"], groups=who, folds=unseen["fold"])
    optimism = auc_difference(y, seen["full"], unseen["full"], groups=who, folds=unseen["fold"])
    for name, estimate in found["As published"].items():
        meaning = template_scores.meanings("as published").get(name, "")
        run.result(f"{name}_as_published", estimate, meaning)
    run.result("delong_p_as_published", Estimate.point(by_visit, who.nunique()))
    run.result("delong_p_later_visits_by_person", Estimate.point(by_person, who.nunique()))
    run.record({"auc_full_later_visits": later, "auc_full_optimism": optimism})
    run.say(
        "**As published,** the accuracies are {accuracy_full.value:.0%} and "
        "{accuracy_lle.value:.0%}. For LLE against PCA, DeLong's test gives p = {by_person:.2g} "
        "when it counts people, and {by_visit:.2g} when it counts visits as the paper does. On "
        "these visits, having trained on the same people {effect} the full features' AUC: the "
        "difference is {optimism:+z.3f}.",
        effect=optimism.side("raises", "lowers", "makes no clear change to"),
        **found["As published"],
        by_person=by_person,
        by_visit=by_visit,
        optimism=optimism,
        share=True,
    )
    run.did("Results marked as published score the same people's later visits.")
scores = template_scores.auc_table(found)
run.table(scores, "scores", share=True)

# %% tags=["plot"]
curves = pd.concat(template_scores.roc_curves(t).assign(protocol=k) for k, t in tests.items())
run.figure(
    charts.roc(curves, by="model", panel="protocol" if len(tests) > 1 else None),
    "ROC curves for telling people with {reached} from the unimpaired. The three curves that "
    "include the full features may hide one another.",
    alt=f"ROC curves for: {', '.join(curves['model'].unique())}.",
    share=True,
)
run.figure(
    charts.intervals(scores, by="protocol"),
    "AUCs with 95% intervals from resampling people."
    + (" The baseline needs no model." if "auc_hippocampus" in found["Sound"] else ""),
    alt="Each model's AUC, with its interval.",
    share=True,
)

# %% [markdown] report="Is there signal that the map misses?"
# ## Set the map beside all the features, and a baseline
#
# A map keeps what varies most, which need not be what matters. A low AUC may therefore mean no
# signal, or signal that the map lost. A penalised regression tells which, in the same folds. It
# reads *all* the features, where the "full" ones above are those that passed screening. The
# `baseline` is what you would know without them.

# %%
sound = tests["Sound"]
plain = all_features.compare(
    first,
    case,
    data.features,
    baseline_names,
    folds=sound["fold"],
    on_map=sound["lle"],
    random_state=random_state,
)
sections.all_features(run, plain, "telling people with {reached} from the unimpaired")

# %% [markdown] report="The template"
# ## Colour puts the lost information back
#
# The paper takes position from LLE, and colour from the SVM on the full features. A model is
# overconfident about the people it learnt from, so each of our dots gets its colour from the fold
# that held that person out.

# %%
probability = tests["Sound"]["full"]
dots = charts.points(fitted.embedding_, probability=probability.to_numpy())
run.table(
    template.calibration(probability, case),
    "calibration",
    "In five bands of probability, the first two columns should agree, within the 95% interval. "
    "The probability assumes a choice between these two groups, in their proportions here. For "
    "anyone else it measures **resemblance, not risk**.",
    share=True,
)

# %% tags=["plot"]
run.figure(
    charts.scatter(dots, "probability", title=f"Probability of {data.reached}"),
    "The template. Each dot is one person's first scan, coloured by a model that never saw them.",
    alt="The LLE map, coloured from blue for a low probability to red for a high one.",
    share=charts.density(dots, "probability"),
)

# %% [markdown] report="Placing new visits"
# ## Place every scan
#
# A scan goes to the blend of its neighbours' positions, and a person's own first scan is never a
# neighbour. The paper gives two ways to colour the new dot: ask the SVM, or blend the neighbours'
# probabilities. Like the paper, we go on with the SVM's.

# %%
svm = CalibratedSVM(random_state=random_state)
placed = template.place(data, screened, fitted, svm, held_out)
whose = placed["subject"]
alike = correlation(placed["probability"], placed["blended"], groups=whose)
impossible = mean(~placed["blended"].between(0, 1), groups=whose)
remote = mean(placed["out_of_range"], groups=whose)
run.table(placed, "positions")
sections.template.placing(run, alike, impossible, remote)

# %% [markdown] report="Progression paths"
# ## Read the paths
#
# The paper reads four things from a path: *location*, *probability*, *direction* and *rate*. We
# measure the rate along the horizontal axis, and name a direction only when it exceeds what noise
# between scans would give. Healthy ageing moves people too, and LLE stretches some parts of the map
# more than others. The people shown are chosen by rule, evenly from slow to fast.

# %%
readings = template.read_paths(data, placed, fitted)
run.table(readings, "readings")
sections.template.example_paths(run, placed, dots, readings)

# %% [markdown]
# Examples cannot show if converters move faster; that takes everyone. A *mixed model* gives each
# person their own start and slope, and asks whether the slopes differ between the groups.

# %%
with run.optional("The comparison of rates"):
    terms, faster = template.compare_slopes(data, placed, readings)
    sections.template.rates(run, readings, terms, faster)
    run.did("{model}", model=wording.slopes(study.covariates))

# %% [markdown]
# ## Save the template
#
# `person_report` places new people on it.

# %%
run.save_map(template.freeze(data, screened, fitted, svm, dots))
run.finish()

# %% [markdown]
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
