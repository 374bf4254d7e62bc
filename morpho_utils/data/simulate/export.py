"""Write a simulated cohort as ADNI, FreeSurfer and NOMIS would, for trying out the readers."""

from pathlib import Path

import numpy as np
import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.names import CLINICAL, STRUCTURES, standard_name
from morpho_utils.data.readers.scan_tables import RAW_SCORES, Z_SCORES
from morpho_utils.data.regions import CORTICAL, DESIKAN, DKT, cortical_names
from morpho_utils.data.simulate import simulate
from morpho_utils.data.st_codes import ST_NAMES
from morpho_utils.errors import MorphoError

ASSAY_RANGES = {"ABETA": (200, 1700), "TAU": (80, 1300), "PTAU": (8, 120)}
STAMP = "07Jan2026"
SHEET = ["scan", "subject", "date", "age", "sex", "site", "diagnosis", "field_strength", "qc"]


def export(cohort: Cohort, out: Path) -> list[Path]:
    """Write the subfolders `adni`, `freesurfer` and `nomis`. Nothing is ever overwritten."""
    writers = {"adni": write_adni, "freesurfer": write_freesurfer, "nomis": write_nomis}
    for name in writers:
        if (out / name).exists():
            raise MorphoError(f"{out / name} already exists. Remove it, or choose another --out.")
    try:
        for name, write in writers.items():
            (out / name).mkdir(parents=True)
            (out / name / "SIMULATED.md").write_text(cohort.credit + "\n", encoding="utf-8")
            write(cohort, out / name)
    except OSError as error:
        raise MorphoError(
            f"Cannot write to {out} ({error.strerror}). Choose another --out."
        ) from None
    return [out / name for name in writers]


def _visits(cohort: Cohort) -> pd.DataFrame:
    """Every visit, with a scan name where there was a scan."""
    visits = cohort.visits.rename(columns=standard_name).copy()
    number = visits.groupby("subject").cumcount() + 1
    names = "sub-" + visits["subject"] + "_ses-" + number.astype(str).str.zfill(2)
    return visits.assign(scan=names.where(visits["lh_insula_thickness"].notna()))


def write_adni(cohort: Cohort, folder: Path) -> None:
    """ADNIMERGE and UCSFFSX7, and the separate tables that can replace ADNIMERGE."""
    assert cohort.truth is not None
    visits, month = _visits(cohort), cohort.truth["month"]
    first = visits.groupby("subject").transform("first")
    ids = pd.DataFrame(
        {
            "RID": visits["subject"],
            "COLPROT": visits["phase"],
            "PTID": visits["site"] + "_S_" + visits["subject"],
            "VISCODE": ("m" + month.astype(str).str.zfill(2)).replace("m00", "bl"),
            "EXAMDATE": visits["date"],
        }
    )
    scores = visits[[name for name in CLINICAL if name in visits]].rename(columns={"eTIV": "ICV"})
    for name, (low, high) in ASSAY_RANGES.items():
        value = scores[name]
        scores[name] = (
            value.astype(str).mask(value <= low, f"<{low}").mask(value >= high, f">{high}")
        )
    background = pd.DataFrame(
        {
            "PTGENDER": visits["sex"].map({"F": "Female", "M": "Male"}),
            "PTETHCAT": visits["ethnicity"],
            "PTRACCAT": visits["race"],
            "PTMARRY": visits["marital_status"],
        }
    )
    tesla = visits["field_strength"]
    adnimerge = ids.join(background).assign(
        DX_bl=visits["baseline_group"],
        AGE=first["age"],
        DX=visits["diagnosis"],
        FLDSTRENG=tesla.map({1.5: "1.5 Tesla MRI", 3.0: "3 Tesla MRI"}),
        Years_bl=visits["years"],
    )
    at_baseline = scores.where(month == 0).groupby(visits["subject"]).transform("first")
    codes = {name: code for code, name in ST_NAMES.items() if name in visits}
    scans = ids.assign(
        VISCODE=ids["VISCODE"].replace("bl", "sc"),
        IMAGEUID=visits.index + 1,
        FIELD_STRENGTH=tesla.map({1.5: "1.5T", 3.0: "3T"}),
        OVERALLQC=visits["qc"],
    )
    born = first["date"] - pd.to_timedelta(first["age"] * 365.25, unit="D")
    genotype = visits["APOE4"].map({0: "3/3", 1: "3/4", 2: "4/4"})

    planned, once = ~cohort.truth["rescan"], ~visits["subject"].duplicated()
    tables = {
        "ADNIMERGE": adnimerge.join([scores, at_baseline.add_suffix("_bl")])[planned],
        "UCSFFSX7": scans.join(visits[list(codes)].rename(columns=codes))[visits["scan"].notna()],
        "DXSUM": ids.assign(DIAGNOSIS=visits["diagnosis"].cat.codes + 1).query("DIAGNOSIS > 0"),
        "PTDEMOG": ids.join([background, scores[["PTEDUCAT"]]])[once].assign(
            PTDOB=born.dt.strftime("%m/%Y")
        ),
        "APOERES": ids.assign(GENOTYPE=genotype)[once],
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}_{STAMP}.csv", index=False)


def write_freesurfer(cohort: Cohort, folder: Path) -> None:
    """A subjects folder, with the stats files' columns that Morpho reads, and a visit sheet."""
    visits = _visits(cohort)
    visits[SHEET].to_csv(folder / "visits.csv", index=False)
    segments = [name for name in STRUCTURES if name in visits and name != "eTIV"]
    columns = ["scan", "eTIV", "surface_holes", *segments, *filter(CORTICAL.fullmatch, visits)]
    for scan in visits.dropna(subset="scan")[columns].to_dict("records"):
        stats = folder / scan["scan"] / "stats"
        stats.mkdir(parents=True)
        for side in ("lh", "rh"):
            lines = ["# ColHeaders StructName SurfArea GrayVol ThickAvg"]
            for region in DESIKAN:
                values = (scan[f"{side}_{region}_{m}"] for m in ("area", "volume", "thickness"))
                lines.append(f"{region:<30} {' '.join(map(str, values))}")
            (stats / f"{side}.aparc.stats").write_text("\n".join(lines) + "\n")
        lines = [
            f"# Measure SurfaceHoles, SurfaceHoles, Holes, {scan['surface_holes']:.0f}, unitless",
            f"# Measure EstimatedTotalIntraCranialVol, eTIV, Head size, {scan['eTIV']}, mm^3",
            f"# NRows {len(segments)}",
            "# ColHeaders Volume_mm3 StructName",
            *(f"{scan[name]} {name}" for name in segments),
        ]
        (stats / "aseg.stats").write_text("\n".join(lines) + "\n")


def write_nomis(cohort: Cohort, folder: Path) -> None:
    """NOMIS's layout. The z-scores allow for sex and head size in the simulated reference."""
    visits = _visits(cohort)
    visits[SHEET].to_csv(folder / "visits.csv", index=False)
    scans = visits.dropna(subset="scan").set_index("scan").rename_axis("id")
    healthy, regions = simulate("simulated-reference").table, cortical_names(DKT)

    def design(table: pd.DataFrame) -> np.ndarray:
        return np.column_stack([np.ones(len(table)), table["sex"] == "M", table["eTIV"] / 1e6])

    weights, squares, *_ = np.linalg.lstsq(design(healthy), healthy[regions])
    z_scores = (scans[regions] - design(scans) @ weights) / np.sqrt(squares / len(healthy))
    for name, scores in ((RAW_SCORES, scans), (Z_SCORES, z_scores.round(4))):
        (folder / name).mkdir()
        for side in ("lh", "rh"):
            headers = {f"{side}_{region}_thickness": f"{region}_thickavg" for region in sorted(DKT)}
            table = scores[list(headers)].rename(columns=headers)
            table.to_csv(folder / name / f"{side}.aparc.DKTatlas.csv")
    inputs = {"voxel": 1, "etiv": scans["eTIV"], "surfaceholes": np.log(scans["surface_holes"])}
    pd.DataFrame(inputs).join(scans["sex"]).to_csv(folder / RAW_SCORES / "csv.csv")
