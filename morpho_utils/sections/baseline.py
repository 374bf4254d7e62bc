"""All the features beside a baseline, as several analyses show them."""

from morpho_utils import charts
from morpho_utils.publish import Run
from morpho_utils.studies.all_features import Comparison


def all_features(run: Run, found: Comparison, task: str) -> None:
    """Show all the features beside a baseline and any map. `task` follows "AUC for"."""
    run.record(
        found.results,
        auc_all_features="Cross-validated AUC of a penalised model of all the features",
        auc_baseline="The same for the baseline columns alone",
        auc_all_features_minus_baseline="All the features' AUC minus the baseline's, paired",
    )
    run.table(found.table, "all_features", share=True)
    run.say(
        "A penalised model of all the features has an AUC of **{auc}**.",
        auc=found.results["auc_all_features"],
        share=True,
    )
    rivals = {f"the baseline ({found.baseline})": "auc_all_features_minus_baseline"}
    rivals |= {"the map": "auc_all_features_minus_map"}
    for rival, name in rivals.items():
        if gain := found.results.get(name):
            run.say(
                "It {verdict} {rival}: the difference is {gain:+z.2f}.",
                verdict=gain.verdict,
                rival=rival,
                gain=gain,
                share=True,
            )
    run.did(
        "A least-squares elastic net on the features' normal scores, tuned inside each fold, was "
        "compared by cross-validated AUC with the same model of a baseline ({baseline}).",
        baseline=found.baseline,
    )
    run.figure(
        charts.intervals(found.table),
        f"AUC for {task}, in held-out people, with 95% intervals. The dashed line is guessing.",
        alt="AUCs with intervals, among them those of all the features and of the baseline.",
        share=True,
    )
