"""What our departures from Lamontagne-Caron 2023's second experiment do to its score."""

import numpy as np
import pandas as pd

from morpho_utils.cache import cached
from morpho_utils.compiled import compile_umap
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.selection import shared_regions
from morpho_utils.evaluation import metrics
from morpho_utils.methods.umap_map import PCAMap, UMAPMap, principal_axes
from morpho_utils.methods.visit_map import VisitMap
from morpho_utils.studies import paths, reference_map
from morpho_utils.studies.paths import Participants


def _as_the_library_does(
    space: np.ndarray, age: pd.Series, others: np.ndarray, settings: UMAPMap
) -> np.ndarray:
    """Fit with umap-learn 0.5's optimiser, and place the others in one batch by `transform`."""
    compile_umap()
    import umap

    model = umap.UMAP(
        n_neighbors=min(settings.n_neighbors, len(space) - 1),
        min_dist=settings.min_dist,
        compatibility_layout=True,
        n_jobs=1,
        random_state=settings.random_state,
    )
    layout = model.fit_transform(space).astype(float)
    centre = layout.mean(axis=0)
    return (model.transform(others) - centre) @ principal_axes(layout - centre, 2, age)


@cached
def undo(
    people: Participants, fitted: VisitMap, reference: Cohort | None
) -> dict[str, pd.DataFrame]:
    """Place the scored people as the paper did: by its UMAP, then with a reference's norms too."""
    scans, in_space = people.scans, people.scans["role"] == "space"
    norms = {"With the paper's optimiser and placement": fitted}
    if reference is not None:
        regions = [n for n in shared_regions(people.cohort, reference) if n in people.features]
        healthy, _ = reference_map.fit(
            reference, VisitMap(paths.norms_for(reference, regions), PCAMap())
        )
        norms["And with the reference's norms"] = healthy.adapt(
            reference, people.cohort, people.controls
        )
    space, others, placed = scans[in_space], scans[~in_space], {}
    for name, steps in norms.items():
        x, y = _as_the_library_does(
            steps.z_scores(space), space["age"], steps.z_scores(others), fitted.embedding
        ).T
        placed[name] = others[["subject", "converter", "role"]].assign(x=x, y=y)
    return placed


def compare(nested: dict[str, paths.Nested]) -> pd.DataFrame:
    """Give each version's AUC, and its paired change from the first version's."""
    ours, *_ = nested.values()
    changes = {
        name: metrics.auc_difference(ours.y, one.risk, ours.risk, folds=ours.folds)
        for name, one in nested.items()
    }
    table = metrics.estimates_table(changes, name="version").rename(columns={"value": "change"})
    table.insert(
        1, "AUC", [metrics.auc(ours.y, n.risk, folds=ours.folds).value for n in nested.values()]
    )
    table.loc[0, ["change", "low", "high"]] = np.nan
    return table
