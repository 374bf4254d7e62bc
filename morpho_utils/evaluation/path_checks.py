"""Two checks of Lamontagne-Caron 2023: what yearly bins do, and whether paths run one way."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from morpho_utils.methods.atlas import ABSENT, PathAtlas, last_scans, to_paths


def time_steps(versions: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """List the `step` in years between a `subject`'s visits, for each version of the `visits`."""
    steps = (
        rows[["subject"]].assign(visits=name, step=rows.groupby("subject")["years"].diff())
        for name, rows in versions.items()
    )
    return pd.concat(steps, ignore_index=True).dropna()


def summarise_steps(steps: pd.DataFrame) -> pd.DataFrame:
    """Describe each version's `time_steps`, as the paper's "ADNI pre-processing" does."""
    groups = steps.groupby("visits", sort=False)
    summary = {
        "people": groups["subject"].nunique(),
        "steps": groups.size(),
        "median (years)": groups["step"].median(),
        "mean": groups["step"].mean(),
        "SD": groups["step"].std(),
    }
    return pd.DataFrame(summary).reset_index()


def monotone_paths(atlas: pd.DataFrame) -> pd.Series:
    """Say, for each path of `PathAtlas.table` that anyone took, whether it never steps left.

    As in the paper, paths of every length count, those of a single cluster included.

    Examples
    --------
    >>> atlas = pd.DataFrame({"path": ["2", "0-0-1", "1-0", "0-1"], "people": [4, 1, 2, 0]})
    >>> monotone_paths(atlas).tolist()
    [True, True, False]
    """
    used = atlas.loc[atlas["people"] > 0, "path"]
    return used.map(lambda path: np.diff([int(c) for c in path.split("-")]).min(initial=0) >= 0)


def risk_by_direction(scans: pd.DataFrame, *, length: int = 3) -> pd.DataFrame:
    """Estimate the share of converters by the way that each person's last clusters run.

    `scans` is sorted by person and time, with `subject`, `cluster` and `converter`. The first four
    kinds of `path` share everyone out. The last, which the paper singles out, overlaps them.
    """
    rows = last_scans(scans["subject"], length)
    paths, top = to_paths(rows, scans["cluster"].to_numpy()), scans["cluster"].max()
    moves = np.where(paths[:, :-1] == ABSENT, 0, np.diff(paths, axis=1))
    right, left = (moves > 0).any(axis=1), (moves < 0).any(axis=1)
    kinds = {
        "Stays in one cluster": ~right & ~left,
        "Only moves right": right & ~left,
        "Only moves left": left & ~right,
        "Moves both ways": right & left,
        "Leaves the rightmost cluster": (paths == top).any(axis=1) & (paths[:, -1] != top),
    }
    converter = scans["converter"].to_numpy(bool)[rows[:, -1]]
    return pd.DataFrame(
        {"path": name, **_share(converter[who])} for name, who in kinds.items() if who.any()
    )


def _share(converter: np.ndarray) -> dict[str, float]:
    """Give a share its Jeffreys interval, as the atlas does: it stays open at 0 and at 1."""
    one_path = np.zeros((len(converter), 1), dtype=int)
    cell = PathAtlas(n_clusters=1, length=1).fit(one_path, converter).describe(one_path[:1])
    return cell.rename(columns={"risk": "value"})[["value", "low", "high", "people"]].to_dict(
        "records"
    )[0]


def paths_in_use(atlas: pd.DataFrame) -> pd.DataFrame:
    """Say how thinly people are spread over the paths of each length in `PathAtlas.table`."""
    usage = {
        "possible": lambda n: f"{len(n)}",
        "in use": lambda n: f"{(n > 0).mean():.0%}",
        "with ten people": lambda n: f"{(n >= 10).mean():.0%}",
        "people": "sum",
    }
    return atlas.groupby("length")["people"].agg(**usage).reset_index()
