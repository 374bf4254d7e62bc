import pytest

from morpho_utils.data.regions import DESIKAN, DKT

APARC_HEAD = """# cvs_version {version}
# Measure Cortex, CortexVol Total cortical gray matter volume, 450000.0, mm^3
# ColHeaders StructName NumVert SurfArea GrayVol ThickAvg ThickStd MeanCurv GausCurv FoldInd CurvInd
"""
ASEG = """# Measure Cortex, CortexVol Total cortical gray matter volume, 450000.0, mm^3
# Measure {white}WhiteMatter, {white}WhiteMatterVol, Total white matter volume, 480000.0, mm^3
{holes}# Measure EstimatedTotalIntraCranialVol, eTIV, Estimated Total Volume, 1500000.0, mm^3
# NRows 2
# ColHeaders Index SegId NVoxels Volume_mm3 StructName normMean
1 10 7000 7001.5 {thalamus} 80
2 17 4000 4002.5 Left-Hippocampus 70
"""


@pytest.fixture
def write(tmp_path):
    """Write a file in the test's folder and return its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
        return path

    return write


@pytest.fixture
def recon(write):
    """Write a subject's stats files. DKT regions are 0.1 mm thicker than Desikan's."""

    def recon(name, mm=2.5, *, stems=("aparc",), version="7.4.1", holes=20):
        for stem in stems:
            regions, value = (DKT, mm + 0.1) if "DKT" in stem else (DESIKAN, mm)
            rows = "".join(f"{r}  600 400 1900 {value:.3f} 0.7 0.1 0.02 5 0.6\n" for r in regions)
            for side in ("lh", "rh"):
                write(
                    f"{name}/stats/{side}.{stem}.stats", APARC_HEAD.format(version=version) + rows
                )
        old = version.startswith("$Id")
        line = f"# Measure SurfaceHoles, SurfaceHoles, Holes, {holes}, unitless\n" if holes else ""
        names = {"white": "Cortical", "thalamus": "Left-Thalamus-Proper"}
        names = names if old else {"white": "Cerebral", "thalamus": "Left-Thalamus"}
        return write(f"{name}/stats/aseg.stats", ASEG.format(holes=line, **names)).parent

    return recon
