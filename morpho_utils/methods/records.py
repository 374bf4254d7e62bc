"""Turn a table of visits, with its gaps and categories, into numbers that can be embedded.

This is van der Haar et al. 2023, "Dataset and data pre-processing". The readers have already
parsed censored values such as ">1700" and each column's missing codes.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

from morpho_utils.data.diagnoses import SAME_VISIT_YEARS, diagnosis_at, stages_of
from morpho_utils.errors import MorphoError, suggest

# The first pattern to match a column's whole name, in any letter case, gives its block.
BLOCKS = {
    "demographics": r"age|sex|PTEDUCAT|educ\w*|ethnicity|race|marital_status",
    "genetics": r"APOE\w*",
    "diagnostic tests": r"CDR\w*|MMSE|LDELTOTAL|FAQ|mPACC\w*",  # mPACC contains two of the others
    "other tests": r"ADAS\w*|RAVLT\w*|DIGITSCOR|TRABSCOR|MOCA|Ecog\w*|BVRT|IST",
    "csf": r"ABETA|P?TAU",
    "pet": r"FDG|PIB|AV45|FBB",
    "mri": r"Ventricles|Hippocampus|WholeBrain|Entorhinal|Fusiform|MidTemp|eTIV",
    "regions": r"[lr]h_.*|(Left|Right)-.*",
    "other": r".*",
}
CATEGORIES = ("sex", "ethnicity", "race", "marital_status")
STAGE_OF_GROUP = {"CN": "CN", "SMC": "CN", "EMCI": "MCI", "LMCI": "MCI", "AD": "Dementia"}


def feature_blocks(
    visits: pd.DataFrame, features: Iterable[str], *, keep: str = "auto"
) -> dict[str, list[str]]:
    """Sort age, the categories and the features into named blocks.

    Nothing else is ever a feature: not the date, phase, site or diagnosis. `keep` lists blocks,
    separated by commas. "auto" keeps all but "regions" where ADNIMERGE's summaries of them exist.
    """
    blocks: dict[str, list[str]] = {name: [] for name in BLOCKS}
    for column in ["age", *CATEGORIES, *features]:
        if column in visits and visits[column].nunique() > 1:
            block = next(b for b, names in BLOCKS.items() if re.fullmatch(names, column, re.I))
            blocks[block].append(column)
    blocks = {name: columns for name, columns in blocks.items() if columns}
    if keep == "auto":
        summarised = len(blocks.get("mri", [])) > 1
        return {name: blocks[name] for name in blocks if not (name == "regions" and summarised)}
    names = [name.strip() for name in keep.split(",")]
    for name in names:
        if name not in blocks:
            raise MorphoError(f"This cohort has no block called {name!r}. {suggest(name, blocks)}")
    return {name: blocks[name] for name in names}


def transitions(visits: pd.DataFrame, *, fill: bool = False) -> pd.DataFrame:
    """Label each visit with the move from the baseline diagnosis to its own.

    A row with no diagnosis takes one made within three months. Rows that soon after the first
    count as baseline.

    Parameters
    ----------
    visits : DataFrame
        `Cohort.visits`.
    fill : bool
        Copy diagnoses forward and then backward into blank visits, as the paper does.

    Returns
    -------
    DataFrame
        `transition` ("MCI → Dementia"), `fine_transition` ("EMCI → Dementia"), `unchanged` (the
        transition if nothing had changed), and `left_out`: why the visit cannot be used, if so.
    """
    person, diagnosis = visits["subject"], diagnosis_at(visits, carry_years=0).astype("str")
    is_baseline = (
        visits["years"] - visits["years"].groupby(person).transform("first") < SAME_VISIT_YEARS
    )
    group = diagnosis.where(is_baseline)
    if "baseline_group" in visits:
        group = visits["baseline_group"].astype("str").fillna(group)
    group = group.groupby(person).transform("first")
    start = group.where(group.isin(stages_of(visits)), group.replace(STAGE_OF_GROUP))
    if fill:
        diagnosis = diagnosis.groupby(person).ffill().groupby(person).bfill()
    reasons = {
        "no baseline diagnosis": start.isna(),
        "baseline visit": is_baseline,
        "no diagnosis at the visit": diagnosis.isna(),
    }
    left_out = pd.Series(np.select(list(reasons.values()), list(reasons), ""), visits.index)
    return pd.DataFrame(
        {
            "transition": start + " → " + diagnosis,
            "fine_transition": group + " → " + diagnosis,
            "unchanged": start + " → " + start,
            "left_out": left_out.mask(left_out == ""),
        }
    )


class RecordsTransformer(TransformerMixin, BaseEstimator):
    """Fill, encode and scale visits. A row's result depends on that person's visits alone.

    The output holds each measurement and its baseline value, standardised; one 0/1 column per
    category; and the principal components of the indicators of what is still missing. The paper
    describes no scaling, and keeps 41 components by a rule that it does not give.

    Parameters
    ----------
    columns : list of str
        The columns to use. Every other is ignored.
    as_published : bool, default False
        Treat every negative value as missing, and fill forward and then backward without limit.
        Otherwise a visit is filled only from the past.
    carry_years : float, default 2
        How long a value may be carried forward, unless `as_published`.
    missingness_variance : float, default 0.95
        The share of the indicators' variance that their components keep.

    Examples
    --------
    >>> visits = pd.DataFrame({"subject": "a", "years": [0, 1, 4], "MMSE": [29, None, None]})
    >>> RecordsTransformer(["MMSE"]).fill(visits)["MMSE"].tolist()
    [29.0, 29.0, nan]
    """

    def __init__(
        self,
        columns: Sequence[str] = (),
        *,
        as_published: bool = False,
        carry_years: float = 2.0,
        missingness_variance: float = 0.95,
    ) -> None:
        self.columns = columns
        self.as_published = as_published
        self.carry_years = carry_years
        self.missingness_variance = missingness_variance

    def fill(self, visits: pd.DataFrame) -> pd.DataFrame:
        """Fill each person's gaps from their other visits, and add the baseline columns."""
        numeric = [name for name in self.columns if name not in CATEGORIES]
        absent = [name for name in ("subject", "years", *numeric) if name not in visits]
        if absent:
            raise MorphoError(
                f"The visits lack {len(absent)} of the columns that this map uses (first: "
                f"{absent[0]!r}). Add them, blank where not measured, or fit a map without them."
            )
        ordered = visits.reset_index(drop=True).sort_values("years", kind="stable")
        person, years = pd.factorize(ordered["subject"])[0], ordered["years"].to_numpy()[:, None]
        values = ordered[numeric].astype(float)
        if self.as_published:
            filled = values.mask(values < 0).groupby(person).ffill().groupby(person).bfill()
        else:
            measured_at = (values * 0 + years).groupby(person).ffill()
            filled = values.groupby(person).ffill().mask(years - measured_at > self.carry_years)
        baseline = filled.groupby(person).transform("first", skipna=False).add_suffix("_bl")
        # ADNIMERGE gives age at baseline only.
        filled = filled.drop(columns="age", errors="ignore")
        return pd.concat([filled, baseline], axis="columns").sort_index().set_axis(visits.index)

    def fit(self, X: pd.DataFrame, y: None = None) -> Self:
        """Learn medians, scales, categories and patterns of missingness from visits."""
        filled = self.fill(X)
        copies = [c for c in filled if f"{c}_bl" in filled and filled[c].equals(filled[f"{c}_bl"])]
        filled = filled.drop(columns=copies)
        filled = filled.loc[:, filled.max() > filled.min()]
        if filled.shape[1] < 2:
            raise MorphoError(
                f"A map needs at least two measurements that vary; these visits have "
                f"{filled.shape[1]}. Add columns, or keep more blocks of features."
            )
        self.numeric_ = list(filled)
        self.medians_ = filled.median().to_numpy()
        # Scaled before the medians go in: afterwards a rare test would look extreme in everyone.
        self.means_, self.scales_ = filled.mean().to_numpy(), filled.std(ddof=0).to_numpy()
        self.categories_ = {
            name: sorted(X[name].dropna().unique()) for name in self.columns if name in CATEGORIES
        }
        gaps = filled.isna().to_numpy(float)
        self.gap_means_ = gaps.mean(axis=0)
        self.gap_axes_ = np.empty((0, gaps.shape[1]))
        if gaps.any():
            pca = PCA().fit(gaps)
            shares = pca.explained_variance_ratio_
            self.gap_axes_ = pca.components_[shares.cumsum() - shares < self.missingness_variance]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        """Encode visits as (n_visits, n_features). Pass each person's visits together."""
        filled = self.fill(X)[self.numeric_].to_numpy()
        gaps = np.isnan(filled)
        scaled = (np.where(gaps, self.medians_, filled) - self.means_) / self.scales_
        known = X.reindex(columns=list(self.categories_))
        one_hot = [
            known[name].isin([level])
            for name, levels in self.categories_.items()
            for level in levels
        ]
        return np.column_stack([scaled, *one_hot, (gaps - self.gap_means_) @ self.gap_axes_.T])

    def get_feature_names_out(self, input_features: None = None) -> np.ndarray:
        """Name the columns that `transform` gives."""
        levels = [f"{name}={one}" for name, levels in self.categories_.items() for one in levels]
        gaps = [f"missingness {number + 1}" for number in range(len(self.gap_axes_))]
        return np.array([*self.numeric_, *levels, *gaps], dtype=object)
