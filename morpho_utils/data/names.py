"""One spelling for every column that Morpho knows, whatever its case or punctuation."""

import re
from collections.abc import Iterable

from morpho_utils.data.regions import DESIKAN, cortical_names

# Columns that identify or describe a visit, with the other headers that they go by.
ROLES = {
    "subject": "subject_id participant participant_id patient patient_id fsid-base",
    "scan": "scan_id fsid folder",
    "visit": "session session_id timepoint",
    "date": "visit_date scan_date exam_date",
    "years": "",
    "age": "",
    "sex": "gender",
    "site": "",
    "diagnosis": "dx",
    "death_age": "age_at_death age_death",
    "death_date": "date_of_death dod",
}
BACKGROUND = ("baseline_group", "ethnicity", "race", "marital_status")
TEXT_DETAILS = ("phase", "qc", "version", "stream", *BACKGROUND)
DETAILS = ("date", "field_strength", "surface_holes", "death_age", *TEXT_DETAILS)
HOLES = ("lh_euler", "rh_euler", "lhSurfaceHoles", "rhSurfaceHoles")

PAIRED = """Lateral-Ventricle Inf-Lat-Vent Cerebellum-White-Matter Cerebellum-Cortex Thalamus
    Caudate Putamen Pallidum Hippocampus Amygdala Accumbens-area VentralDC Cerebral-Cortex
    Cerebral-White-Matter"""
MIDLINE = """3rd-Ventricle 4th-Ventricle Brain-Stem CSF CC_Posterior CC_Mid_Posterior CC_Central
    CC_Mid_Anterior CC_Anterior"""
# Every brain has these, so a volume of zero means "not measured".
STRUCTURES = (
    *(f"{side}-{name}" for side in ("Left", "Right") for name in PAIRED.split()),
    *MIDLINE.split(),
    "eTIV",
)
CLINICAL = tuple(
    """PTEDUCAT APOE4 FDG PIB AV45 FBB ABETA TAU PTAU CDRSB ADAS11 ADAS13 ADASQ4 MMSE
    RAVLT_immediate RAVLT_learning RAVLT_forgetting RAVLT_perc_forgetting LDELTOTAL DIGITSCOR
    TRABSCOR FAQ MOCA EcogPtMem EcogPtLang EcogPtVisspat EcogPtPlan EcogPtOrgan EcogPtDivatt
    EcogPtTotal EcogSPMem EcogSPLang EcogSPVisspat EcogSPPlan EcogSPOrgan EcogSPDivatt EcogSPTotal
    Ventricles Hippocampus WholeBrain Entorhinal Fusiform MidTemp eTIV mPACCdigit
    mPACCtrailsB""".split()  # noqa: SIM905
)
MEASURES = ("thickness", "thicknessstd", "volume", "area")


def plain(header: str) -> str:
    """Reduce a header to lower-case letters and digits."""
    return re.sub(r"[\W_]", "", header.casefold())


def _spellings() -> dict[str, str]:
    known = {name: name for name in (*ROLES, *DETAILS, *HOLES, *STRUCTURES, *CLINICAL)}
    known |= {alias: role for role, aliases in ROLES.items() for alias in aliases.split()}
    known |= dict.fromkeys(("ICV", "IntraCranialVol", "EstimatedTotalIntraCranialVol"), "eTIV")
    known["SurfaceHoles"] = "surface_holes"
    for short, side in (("lh", "Left"), ("rh", "Right"), ("", "")):
        for spelling in ("Cortical", "Cerebral"):  # renamed in FreeSurfer 6
            known[f"{short}{spelling}WhiteMatterVol"] = f"{short}CerebralWhiteMatterVol"
        if not side:
            continue
        known[f"{side}-Thalamus-Proper"] = f"{side}-Thalamus"  # renamed in FreeSurfer 7
        known[f"{short}_MeanThickness_thickness"] = f"{short}_MeanThickness_thickness"
        for region in DESIKAN:
            known[f"{side}.{region}"] = f"{short}_{region}_thickness"  # ANTs
            known |= {f"{short}_{region}_{m}": f"{short}_{region}_{m}" for m in MEASURES}
    return {plain(spelling): name for spelling, name in known.items()}


SPELLINGS = _spellings()


def in_standard_order(features: Iterable[str]) -> list[str]:
    """Regions, volumes, scores, then the rest by name: no result depends on a file's order."""
    cortical = (name for measure in MEASURES for name in cortical_names(DESIKAN, measure))
    rank = {name: n for n, name in enumerate(dict.fromkeys((*cortical, *STRUCTURES, *CLINICAL)))}
    return sorted(features, key=lambda name: (rank.get(name, len(rank)), name.casefold()))


def standard_name(header: str) -> str:
    """Give a column its standard name, or leave it as it is if Morpho does not know it.

    Examples
    --------
    >>> standard_name("left.pars.orbitalis"), standard_name("Participant ID")
    ('lh_parsorbitalis_thickness', 'subject')
    """
    header = header.removesuffix(" VOLUME")
    return SPELLINGS.get(plain(header), header)
