"""The ST codes of ADNI's UCSF FreeSurfer tables, in FreeSurfer's own names."""

# ADNI numbers the left side from 11, alphabetically by its own names, and the right side from 70.
SIDED = """Accumbens-area Amygdala bankssts caudalanteriorcingulate caudalmiddlefrontal Caudate
    Cerebellum-Cortex Cerebellum-White-Matter Cerebral-Cortex Cerebral-White-Matter choroid-plexus
    corpuscallosum cuneus entorhinal frontalpole fusiform WhiteSurfArea WhiteSurfArea Hippocampus
    Inf-Lat-Vent inferiorparietal inferiortemporal Interior isthmuscingulate lateraloccipital
    lateralorbitofrontal Lateral-Ventricle lingual medialorbitofrontal middletemporal
    non-WM-hypointensities Pallidum paracentral parahippocampal parsopercularis parsorbitalis
    parstriangularis pericalcarine postcentral posteriorcingulate precentral precuneus Putamen
    rostralanteriorcingulate rostralmiddlefrontal superiorfrontal superiorparietal superiortemporal
    supramarginal temporalpole Thalamus transversetemporal undetermined unknown VentralDC vessel
    WM-hypointensities"""
SUBFIELDS = "CA1 CA2_3 CA4_DG fimbria hippocampal-fissure presubiculum subiculum hippocampal-tail"
# Runs of structures with no side, by the number of the first.
UNSIDED = {
    1: """Brain-Stem CC_Anterior CC_Central CC_Mid_Anterior CC_Mid_Posterior CC_Posterior CSF
        5th-Ventricle 4th-Ventricle""",
    68: "non-WM-hypointensities Optic-Chiasm",
    127: "3rd-Ventricle WM-hypointensities",
    147: """lhCortexVol rhCortexVol CortexVol lhCerebralWhiteMatterVol rhCerebralWhiteMatterVol
        CerebralWhiteMatterVol SubCortGrayVol TotalGrayVol SupraTentorialVol""",
}
SURFACE_MEASURES = {"CV": "volume", "SA": "area", "TA": "thickness", "TS": "thicknessstd"}

SEO_TABLE_1 = """12SV 13CV 13TA 19SV 24CV 24TA 26CV 26TA 29SV 30SV 31CV 31TA 32CV 32TA 40CV 40TA
    44CV 44TA 50CV 52CV 52TA 58CV 58TA 59CV 60TA 64CV 64TA 64TS 71SV 72CV 72TA 78SV 83CV 83TA 85CV
    85TA 88SV 89SV 90CV 90TA 91CV 91TA 99CV 99TA 103CV 103TA 109CV 111CV 111TA 115CV 117CV 117TA
    118CV 119TA 123CV 123TA 123TS 129CV 130CV"""


def _st_names() -> dict[str, str]:
    names = {"ST10CV": "eTIV"}
    for first, run in UNSIDED.items():
        names |= {f"ST{number}SV": name for number, name in enumerate(run.split(), first)}
    sides = (("lh", "Left", 11, 129, 131), ("rh", "Right", 70, 130, 139))
    for short, side, first, insula, first_subfield in sides:
        for number, region in (*enumerate(SIDED.split(), first), (insula, "insula")):
            names[f"ST{number}SV"] = f"{side}-{region}"
            for suffix, measure in SURFACE_MEASURES.items():
                names[f"ST{number}{suffix}"] = f"{short}_{region}_{measure}"
        for number, subfield in enumerate(SUBFIELDS.split(), first_subfield):
            names[f"ST{number}HS"] = f"{side}-{subfield}"
    return names


# The suffix says whether a number is a surface or a segment, so both readings of each are listed.
# One measure, a hemisphere's area, changed its number after version 4.
ST_NAMES = _st_names()


def seo_features() -> list[str]:
    """The 59 features in Table 1 of Seo et al. (2019), under FreeSurfer's names.

    Eight exist only in FreeSurfer 4: each hemisphere's whole cortex, and the volume, thickness
    and thickness SD of its `unknown` label.
    """
    return [ST_NAMES[f"ST{code}"] for code in SEO_TABLE_1.split()]
