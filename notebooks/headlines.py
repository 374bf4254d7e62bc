# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # How firm are the findings?
#
# A map depends on its seed, and a score on how people fell into folds. One fit is therefore too
# frail for a headline. This analysis refits each finding of the front page with one seed after
# another, and reports the mean. It needs the open cohorts.

# %% tags=["parameters"]
tolerance = 0.01  # Refit until means from other seeds would agree this closely (0.002 to 0.5).
random_state = 0  # The first seed (0 to 1000000).

# %%
import pandas as pd

from morpho_utils import methods
from morpho_utils.data import load_cohort, shared_regions
from morpho_utils.evaluation import auc, correlation, refits
from morpho_utils.publish import Run
from morpho_utils.studies import (
    courses,
    forecast,
    paths,
    progression,
    records,
    reference_map,
    rivals,
    template,
    template_scores,
)

run = Run("headlines", globals())
healthy, oasis, paquid = map(load_cohort, ["open-lifespan", "oasis1", "paquid"])
run.uses(healthy, oasis, paquid)

# %% [markdown]
# ## One fit of each finding
#
# Each function takes the steps of its own analysis, with that analysis's defaults. The seed sets
# the map, and the split or the folds.


# %%
def ageing(seed):
    norms = paths.norms_for(healthy, shared_regions(oasis, healthy))
    steps = methods.VisitMap(norms, methods.UMAPMap(random_state=seed))
    fitted, people = reference_map.fit(healthy, steps)
    return {
        "r_age_axis0": correlation(people["age"], people["x"]),
        "r_age_thinning": correlation(people["age"], -fitted.rows_.mean(axis=1)),
    }


def impairment(seed):
    data = template.choose_scans(oasis)
    scores = template_scores.held_out_scores(data, models=["lle"], random_state=seed)
    return {
        "auc_lle": auc(scores["case"], scores["lle"], folds=scores["fold"]),
        "auc_hippocampus": auc(scores["case"], scores["hippocampus"]),
    }


def transitions(seed):
    record = records.read(paquid)
    encoder = methods.RecordsTransformer(record.columns, as_published=True)
    rows = records.as_published(record, encoder, random_state=seed)
    tsne = records.fit_maps({"t-SNE": methods.TSNEMap(random_state=seed)}, rows.X)["t-SNE"]
    guess = records.guess_held_out_visits(rows, tsne.embedding_)
    return {
        "tsne_accuracy_as_published": records.accuracy(rows, guess),
        "majority_accuracy": records.accuracy(rows, rows.commonest(rows.y)),
    }


def test_scores(seed):
    question = forecast.ask(paquid, gappy=True, random_state=seed)
    later = courses.later_measurements(progression.model_for(question), question)
    return {"error_over_last_value": courses.accuracy(later).estimates["error_over_last_value"]}


def dementia(seed):
    question = forecast.ask(paquid, random_state=seed)
    norms = paths.norms_for(paquid, question.features)
    steps = methods.VisitMap(norms, methods.UMAPMap(random_state=seed))
    maps = forecast.fold_maps(steps, question.visits, question.fold, random_state=seed)
    models = rivals.rivals(maps[0], question.hazard_model(), rivals.AtlasForecast())
    both = {name: models[name] for name in ("Age and MMSE", "Map and MMSE")}
    risks = forecast.held_out_risks(both, maps, question.landmarks)
    return {
        "forecast_auc_age_mmse": forecast.aucs(question.outcomes, risks)["Age and MMSE"],
        "forecast_map_added_to_mmse": forecast.added_by_map(question.outcomes, risks)["MMSE"],
    }


meanings = {
    "r_age_axis0": "r of age with the map's first axis",
    "r_age_thinning": "r of age with mean thinning",
    "auc_lle": "AUC of the LLE map",
    "auc_hippocampus": "AUC of the hippocampus",
    "tsne_accuracy_as_published": "Accuracy on t-SNE, as published",
    "majority_accuracy": "Accuracy of guessing the majority",
    "error_over_last_value": "Forecast error over the last value's",
    "forecast_auc_age_mmse": "AUC of age and MMSE",
    "forecast_map_added_to_mmse": "AUC that a map adds to those",
}

# %% [markdown] report="How far one fit can stray"
# ## Refit until the mean is steady
#
# The spread between fits tells how many are needed: we stop when two means, from different seeds,
# would agree within the tolerance 19 times in 20. That spread is also added to each interval, which
# otherwise covers only the luck of who was in the cohort.

# %%
fits = {}
for finding in (ageing, impairment, transitions, test_scores, dementia):
    fits |= refits.until_steady(finding, tolerance=tolerance, first_seed=random_state)
run.record({name: refits.pooled(each) for name, each in fits.items()}, **meanings)
single = pd.DataFrame(
    {"finding": meanings[name], "seed": random_state + number, **one.row()}
    for name, each in fits.items()
    for number, one in enumerate(each)
)
spread = single.groupby("finding", sort=False)["value"].agg(
    lowest="min", highest="max", fits="size"
)
spread["means agree within"] = [refits.disagreement(each) for each in fits.values()]
run.table(single, "single_fits", share=True)
run.table(
    spread.reset_index(),
    "spread",
    "The range of single fits, and how closely two means of that many fits would agree, 19 times "
    "in 20. The case studies and full reports each show one fit, with a seed of 0.",
    share=True,
    decimals=3,
)

# %%
run.finish(
    "Each finding was refitted with 12 to 100 seeds, until two means from different seeds would "
    f"agree within {tolerance:g} with 95% probability. Intervals add the variance between fits to "
    "the mean variance within one, from 1,000 resamples of people."
)
