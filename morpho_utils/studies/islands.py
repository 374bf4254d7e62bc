"""van der Haar et al. 2023's clusters on each map, and the variables that differ between them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from morpho_utils.cache import cached
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import density
from morpho_utils.evaluation.rank_tests import dunn_table, kruskal_table
from morpho_utils.studies.records import Maps, Published

MIN_SAMPLES = (3, 10, 30, 60, 100, 200)
MOST_CLUSTERS = 20  # the paper counts its clusters by eye, in a figure
PAPER_SETTING = (1.15, 3)
DRAWN = ("t-SNE", "UMAP", "MDS", "Autoencoder")  # Fig. 6
TABLE_4 = {
    "Everyone": ["age", "DIGITSCOR", "TRABSCOR", "Fusiform"],
    "EMCI": ["age", "MMSE", "Entorhinal"],
}


class Islands(NamedTuple):
    """DBSCAN's `grid` and `best` setting for each map, and the `labels` on those of Fig. 6."""

    grid: pd.DataFrame
    best: pd.DataFrame
    labels: dict[str, np.ndarray]


@cached
def find(rows: Published, maps: Maps) -> Islands:
    """Cluster each map over a grid of settings, and choose by silhouette and Rand index.

    The paper gives those two scores and no rule. Its choice has a few more clusters than there are
    transitions, so ours must have at least as many, and at most `MOST_CLUSTERS`.
    """
    grids = [
        density.dbscan_grid(points, rows.y, min_samples=MIN_SAMPLES).assign(map=name)
        for name, points in maps.items()
    ]
    chosen = (density.best_setting(g, fewest=len(set(rows.y)), most=MOST_CLUSTERS) for g in grids)
    best = pd.concat(chosen).set_index("map")
    labels = {n: density.dbscan(maps[n], best["radius"][n], best["min_samples"][n]) for n in DRAWN}
    return Islands(pd.concat(grids), best, labels)


def on_maps(found: Islands, maps: Maps) -> pd.DataFrame:
    """Stack each visit's `x`, `y` and `cluster` on the maps of Fig. 6."""
    return pd.concat(
        pd.DataFrame(maps[name], columns=["x", "y"]).assign(
            cluster=labels, map=f"{name}: {labels.max() + 1} clusters"
        )
        for name, labels in found.labels.items()
    )


def other_choices(rows: Published, found: Islands, points: np.ndarray) -> pd.DataFrame:
    """Set the choice on the t-SNE map beside two other readings of the paper."""
    free = density.best_setting(found.grid[found.grid["map"] == "t-SNE"]).iloc[0]
    settings = {
        "A few clusters, as the paper has": found.best.loc["t-SNE", ["radius", "min_samples"]],
        "The best scores, with any number": free[["radius", "min_samples"]],
        "The paper's own radius and minimum": PAPER_SETTING,
    }
    truths = {"transition": rows.y}
    if rows.has_finer_groups:
        truths["finer transition"] = rows.visits["fine_transition"].to_numpy()
    table = []
    for name, setting in settings.items():
        labels = density.dbscan(points, *setting)
        kept = labels >= 0
        row = {"setting": name, "n_clusters": labels.max() + 1, "noise": 1 - kept.mean()}
        for what, truth in (truths | {"person": rows.people}).items():
            row[what] = adjusted_rand_score(truth[kept], labels[kept]) if kept.any() else np.nan
        table.append(row)
    return pd.DataFrame(table)


@cached
def compare(rows: Published, labels: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test every variable between the clusters of each category, then the strongest by pairs."""
    category = rows.visits["fine_transition"].to_numpy()
    tests = kruskal_table(rows.filled, labels, within=category)
    if tests.empty:
        raise MorphoError("No category has two clusters large enough to compare.")
    top = tests.loc[tests["H"].idxmax()]
    inside = (category == top["category"]) & (labels >= 0)
    inside &= np.isin(labels, pd.Series(labels[inside]).value_counts().index[:5])
    return tests, dunn_table(rows.filled[top["variable"]][inside], labels[inside])


def named_variables(rows: Published, labels: np.ndarray) -> pd.DataFrame:
    """Test the baseline variables of the paper's Table 4 between clusters, where a cohort has them.

    Each is tested on every visit, as published, and on each person's first clustered visit. `p`
    is Bonferroni's, for as many tests as the cohort has baseline variables.
    """
    baseline = rows.filled.filter(regex="_bl$").rename(columns=lambda name: name[:-3])
    group = rows.visits["fine_transition"].str.partition(" → ")[0].to_numpy()
    once = ~pd.Series(rows.people).where(labels >= 0).duplicated().to_numpy()
    found = []
    for among, names in TABLE_4.items():
        inside = (labels >= 0) & ((group == among) | (among == "Everyone"))
        for name in baseline.columns.intersection(names):
            for unit, kept in {"Visits": inside, "People": inside & once}.items():
                kept = kept & baseline[name].notna().to_numpy()
                for test in kruskal_table(baseline.loc[kept, [name]], labels[kept]).itertuples():
                    p, people = min(test.p * baseline.shape[1], 1), len(set(rows.people[kept]))
                    found.append((among, name, unit, test.H, p, test.epsilon_squared, people))
    if not found:
        raise MorphoError("None of the paper's variables was measured in two large clusters.")
    columns = ["among", "at baseline", "counting", "H", "p", "effect", "people"]
    return pd.DataFrame(found, columns=columns)
