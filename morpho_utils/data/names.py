"""One spelling for every column that Morpho knows, whatever its case or punctuation."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import product

from morpho_utils.data.regions import DESIKAN, cortical_names

# Columns that identify or describe a visit, with the other headers that they go by.
ROLES = {
    "subject": "subject_id participant participant_id patient patient_id fsid-base",
    "scan": "scan_id fsid folder",
    "visit": "session session_id timepoint",
    "date": "visit_date scan_date exam_date",
    "days": "",
    "weeks": "",
    "months": "",
    "years": "",
    "birth_date": "",
    "group": "",
    "age": "",
    "sex": "gender",
    "site": "",
    "diagnosis": "dx",
    "death_age": "age_at_death age_death",
    "death_date": "date_of_death dod",
}
# Headers that play a role only if no column above does, the likeliest first.
FALLBACKS = {
    "subject": "id rid subjid recordid ptid studyid personid subj eid",
    "visit": "redcapeventname eventname viscode2 viscode visitid wave redcaprepeatinstance",
    "date": "acqtime dateofvisit assessmentdate visdate mridate",
    "days": "mrdelay day",
    "weeks": "week",
    "months": "month",
    "age": "ageatvisit ageatscan visitage scanage ageyears ageinyears",
    "birth_date": "dob dateofbirth birthday",
    "sex": "mf male female",
}
CLOCKS = ("date", "days", "years", "weeks", "months")  # finest first
ELAPSED = re.compile(
    r"(days|weeks|months|years)(?:since|from|after)?(?:baseline|bl|first\w*|entry|enrol\w*)"
    r"|(?:visit|study|time|elapsed)(?:in)?(day|week|month)s?"
)
BACKGROUND = ("baseline_group", "ethnicity", "race", "marital_status")
TEXT_DETAILS = ("phase", "qc", "version", "stream", *BACKGROUND)
DETAILS = ("date", "field_strength", "surface_holes", "death_age", "group", *TEXT_DETAILS)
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
# Other programs' names for FreeSurfer's measurements. {side} is Left or Right, {s} is L or R,
# {h} is lh or rh, and {region} is each region of the cortex.
ALIASES = {
    "eTIV": "ICV IntraCranialVol EstimatedTotalIntraCranialVol total_intracranial",
    "surface_holes": "SurfaceHoles",
    "nWBV": "",
    "{h}_{region}_thickness": "{side}.{region} {s}_{region}_thickavg",  # ANTs, ENIGMA
    "{h}_{region}_area": "{s}_{region}_surfavg",
    "{h}_{region}_volume": "ctx-{h}-{region}",  # SynthSeg
    "{h}_{region}_thicknessstd": "",
    "{h}_MeanThickness_thickness": "{s}Thickness",
    "{h}_WhiteSurfArea_area": "{s}SurfArea",
    "CerebralWhiteMatterVol": "CorticalWhiteMatterVol",  # before FreeSurfer 6
    "{h}CerebralWhiteMatterVol": "{h}CorticalWhiteMatterVol",
    "{side}-Thalamus": "{side}-Thalamus-Proper {s}thal",  # before FreeSurfer 7, ENIGMA
    "{side}-Lateral-Ventricle": "{s}LatVent",
    "{side}-Inf-Lat-Vent": "{side}_inferior_lateral_ventricle",
    "{side}-Caudate": "{s}caud",
    "{side}-Putamen": "{s}put",
    "{side}-Pallidum": "{s}pal",
    "{side}-Hippocampus": "{s}hippo",
    "{side}-Amygdala": "{s}amyg",
    "{side}-Accumbens-area": "{s}accumb",
}
BRAIN = re.compile(
    r"[lr]h_|Left-|Right-|.*(Vol$|VolNotVent|hypointensities)|5th-Vent|Optic-Chi|sTIV$"
)


@cache
def plain(header: str) -> str:
    """Reduce a header to lower-case letters and digits."""
    return re.sub(r"[\W_]", "", header.casefold())


def _spellings() -> dict[str, str]:
    known = {name: name for name in (*ROLES, *DETAILS, *HOLES, *STRUCTURES, *CLINICAL)}
    known |= {alias: role for role, aliases in ROLES.items() for alias in aliases.split()}
    for (h, side), region in product((("lh", "Left"), ("rh", "Right")), DESIKAN):
        words = {"h": h, "side": side, "s": side[0], "region": region}
        for name, aliases in ALIASES.items():
            spellings = f"{name} {aliases}".format(**words).split()
            known |= dict.fromkeys(spellings, spellings[0])
    return {plain(spelling): name for spelling, name in known.items()}


SPELLINGS = _spellings()


def in_standard_order(features: Iterable[str]) -> list[str]:
    """Regions, volumes, scores, then the rest by name: no result depends on a file's order."""
    cortical = (name for measure in MEASURES for name in cortical_names(DESIKAN, measure))
    rank = {name: n for n, name in enumerate(dict.fromkeys((*cortical, *STRUCTURES, *CLINICAL)))}
    return sorted(features, key=lambda name: (rank.get(name, len(rank)), name.casefold(), name))


@cache
def standard_name(header: str) -> str:
    """Give a column its standard name, or leave it as it is if Morpho does not know it.

    Examples
    --------
    >>> standard_name("left.pars.orbitalis"), standard_name("Participant ID")
    ('lh_parsorbitalis_thickness', 'subject')
    """
    header = header.removesuffix(" VOLUME")
    # R puts an X before a name that starts with a digit.
    return SPELLINGS.get(re.sub(r"^x(?=\d)", "", plain(header)), header)


@cache
def role_of(header: str) -> str:
    """The standard name, or else the role that a header would play if no other column did."""
    if found := ELAPSED.fullmatch(plain(header)):
        return found[1] or f"{found[2]}s"
    roles = (role for role, headers in FALLBACKS.items() if plain(header) in headers.split())
    return next(roles, standard_name(header))


def is_recognised(header: str) -> bool:
    """Whether Morpho knows what a column holds from its name alone."""
    return plain(standard_name(header)) in SPELLINGS or bool(BRAIN.match(header))
