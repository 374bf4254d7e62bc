"""Tables and figures for the LLE template of Seo 2019."""

import pandas as pd

from morpho_utils import charts
from morpho_utils.charts.labels import region_name
from morpho_utils.evaluation import Estimate, mean
from morpho_utils.publish import Run
from morpho_utils.studies import template
from morpho_utils.studies.template import Screened, TemplateData


def screening(run: Run, data: TemplateData, screened: Screened, icv: str) -> None:
    """Show which features were kept, with the strongest and the weakest."""
    icc, kept = screened.features["icc"], screened.features["kept"]
    run.record(screened.shares_kept())
    run.table(screened.features.reset_index(names="feature"), "screening", share=True)
    run.say(
        f"Screening keeps {kept.sum()} of {len(kept)} features; the paper kept 59 of 346.",
        share=True,
    )
    divided = {"volumes": "volumes were", "all": "all were", "none": "none was"}[data.divide(icv)]
    run.did(
        f"Following Seo et al. (2019, doi:10.1016/j.heliyon.2019.e02216), {len(kept)} features "
        f"were standardised ({divided} divided by intracranial volume; no site offsets were "
        f"removed), and {kept.sum()} were kept by one-way intraclass correlation."
    )
    people = data.first[["subject", "group"]]
    n_bins = min(max(len(people) // 20, 6), 24)
    for word, name in (("strongest", icc.idxmax()), ("weakest", icc.idxmin())):
        values = people.assign(z=screened.z[name])
        run.figure(
            charts.histogram(values, "z", by="group", title="Z-score", n_bins=n_bins).properties(
                height=130
            ),
            f"The {word} feature, {{name}}, has an ICC of {icc[name]:z.2f}.",
            alt=f"Histograms of the {word} feature in the two groups.",
            share=True,
            name=region_name(name),
        )
    ranked = charts.regions(icc[kept], title="Intraclass correlation", limit=float(icc.max()))
    on_brain = (
        " Each region of the brain shows the mean of its kept features, grey regions have none, "
        "and the left hemisphere is on top."
    )
    run.figure(
        ranked,
        "The kept features with the highest ICC."
        + (on_brain if hasattr(ranked, "hconcat") else ""),
        alt="The kept features, ranked by intraclass correlation.",
        share=True,
    )


def shape(
    run: Run, panels: pd.DataFrame, shapes: dict[str, Estimate], dimensions: dict[str, Estimate]
) -> None:
    """Say how much each map bends and how many dimensions the data need, and show the maps."""
    run.record(shapes | dimensions)
    run.say(
        "A parabola explains **{bend_lle.value:.0%}** of the variance in height on the LLE map, "
        "{bend_pca.value:.0%} on the PCA map, and {bend_one_gradient.value:.0%} on the LLE map of "
        "a straight line. {verdict}",
        **shapes,
        verdict=template.judge_shape(shapes),
        share=True,
    )
    if "procrustes_visit2" in shapes:
        run.say(
            "The map of second visits agrees with the first at {procrustes_visit2}.",
            **shapes,
            share=True,
        )
    run.say(
        "90% of the variance takes {dimensions_pca.value:.0f} dimensions overall, and "
        "{dimensions_lle.value:.1f} within a neighbourhood; the paper reports 21 and 9. Pure noise "
        "of the same size takes {dimensions_pca_noise.value:.0f} and "
        "{dimensions_lle_noise.value:.1f}.",
        **dimensions,
        share=True,
    )
    run.figure(
        charts.panels(panels, "panel", "group"),
        "LLE fitted afresh to {visits}, and to artificial data with one plain gradient. Colour is "
        "the group at the first visit.",
        alt="LLE maps of {visits} and of a noisy straight line, for comparing their shapes.",
        visits="each visit" if "procrustes_visit2" in shapes else "the first visit",
        share=charts.density(panels, panel="panel"),
    )


def placing(run: Run, alike: Estimate, impossible: Estimate, remote: Estimate) -> None:
    """Say how `alike` the two probabilities are, and the shares of odd blends and odd scans."""
    run.record({"r_two_probabilities": alike, "share_blended_impossible": impossible})
    run.say("The two probabilities correlate at r = {r}.", r=alike, share=True)
    run.say(
        "Weights can be negative, so {part.value:.1%} of blends fall outside 0 to 1."
        if impossible.value
        else "Weights can be negative, yet no blend falls outside 0 to 1.",
        part=impossible,
        share=True,
    )
    run.say(
        "{part.value:.1%} of scans are unlike any in the template, and are flagged."
        if remote.value
        else "Every scan resembles some in the template, so none is flagged.",
        part=remote,
        share=True,
    )


def example_paths(
    run: Run, placed: pd.DataFrame, dots: pd.DataFrame, readings: pd.DataFrame
) -> None:
    """Draw some people's paths over the template's `dots`."""
    examples = template.examples(readings)
    for outcome, story in {"Converter": "reach", "Stable": "do not reach"}.items():
        if examples[outcome]:
            run.figure(
                charts.path_panels(placed, dots, examples[outcome]),
                f"People who start at {{start}} and {story} {{reached}}, from slow to fast. Visits "
                "are numbered and coloured by probability, over the dimmed template.",
                alt="Panels of numbered paths over the template, for people who "
                f"{story} {{reached}}.",
            )
    if examples["Anyone"]:
        run.figure(
            charts.path_picker(placed, dots, readings, start=examples["Anyone"][-1]),
            "Choose a person to see their four readings, their path, and its horizontal position "
            "over time. The menu samples slow to fast evenly; `tables/readings.csv` has everyone.",
            alt="One person's numbered path over the template, with a list to choose another.",
        )


def rates(run: Run, readings: pd.DataFrame, terms: pd.DataFrame, faster: Estimate) -> None:
    """Show converters' rates beside stable people's, and the mixed model's `terms`."""
    compared = readings.dropna(subset="outcome")
    run.result("rate_difference", faster, "How much faster converters move right, in SDs a year")
    for outcome, group in compared.dropna(subset="rate").groupby("outcome"):
        run.result(f"share_moving_right_{outcome.lower()}", mean(group["direction"] == "right"))
    run.figure(
        charts.histogram(compared, "rate", by="outcome", title="Rate (SDs of the template a year)"),
        "The rates of those who start at {start}. Positive is to the right. Bins with few people "
        "are merged into wider ones.",
        alt="Two overlapping histograms of rate, for converters and for stable people.",
        share=True,
    )
    run.table(terms, "mixed_model", "The mixed model, with 95% intervals.", share=True, decimals=3)
    run.say(
        "Converters' rate {verdict} stable people's: the difference is {faster:+.3f}. Paths "
        "include visits after conversion, so this describes change and does not forecast it.",
        verdict=faster.side("is higher than", "is lower than", "cannot be told apart from"),
        faster=faster,
        share=True,
    )
