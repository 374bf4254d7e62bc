"""Derive `factors.csv`: how regional thickness covaries between healthy people in IXI.

Run as `python derive_factors.py IXI_FOLDER > factors.csv`, on the downloaded IXI tables.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import FactorAnalysis

from morpho_utils.data.regions import DESIKAN, cortical_names

N_FACTORS = 4
HEADER = """\
# Factor loadings of FreeSurfer thickness in the IXI study (brain-development.org/ixi-dataset,
# CC BY-SA 3.0), after age, sex and site, averaged over hemispheres. Written by derive_factors.py.
# bilateral: the further correlation between a region's left and right sides.
"""


def ixi_residuals(folder: Path) -> pd.DataFrame:
    """Standardised thickness of 68 regions, with age, sex and site regressed out."""
    people = pd.read_csv(folder / "age_sex.csv").drop_duplicates()
    people = people.drop_duplicates("participant_id", keep=False).drop(columns="site")
    scans = pd.read_csv(folder / "ants_thickness.csv").iloc[:, 0]
    sites = scans.str.extract(r"(?P<participant_id>IXI\d+)-(?P<site>\w+)")
    sites["participant_id"] = "sub-" + sites["participant_id"]
    table = pd.read_csv(folder / "freesurfer_thickness.csv").merge(people).merge(sites).dropna()
    design = np.c_[pd.get_dummies(table["site"]), table["sex"], table["age"], table["age"] ** 2]
    thickness = table[cortical_names(DESIKAN)]
    residuals = thickness - design @ np.linalg.lstsq(design, thickness)[0]
    return residuals / residuals.std()


def derive(folder: Path) -> pd.DataFrame:
    """One row of rounded loadings per region."""
    residuals = ixi_residuals(folder).to_numpy()
    left, right = np.split(residuals, 2, axis=1)
    loadings = FactorAnalysis(N_FACTORS, svd_method="lapack").fit((left + right) / 2).components_.T
    loadings *= np.sign(loadings.sum(axis=0))
    table = pd.DataFrame(loadings, index=pd.Index(DESIKAN, name="region")).add_prefix("factor_")
    table["bilateral"] = ((left * right).mean(axis=0) - (loadings**2).sum(axis=1)).clip(0)
    return table.round(2)


if __name__ == "__main__":
    sys.stdout.write(HEADER + derive(Path(sys.argv[1])).to_csv())
