"""One patient's FreeSurfer folder, set against open references of healthy adults."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.load import load_cohort
from morpho_utils.data.manifest import Atlas, Description
from morpho_utils.data.readers.assemble import assemble
from morpho_utils.data.readers.freesurfer import read_subjects, subject_folders
from morpho_utils.data.regions import DESIKAN, DKT, REDRAWN, cortical_names
from morpho_utils.data.selection import healthy_controls
from morpho_utils.errors import DataUnavailable, MorphoError
from morpho_utils.evaluation.growth import Growth, for_age
from morpho_utils.methods.normative import SiteOffsets
from morpho_utils.saved_map import SavedMap
from morpho_utils.saved_map.doubt import LEAST_SCANNER_SD
from morpho_utils.studies.sheet import FACTS, Readings, Sources

CORTEX, VOLUMES = "ixi-freesurfer", "oasis1"
MEAN, VENTRICLES = "Mean cortical thickness", "Lateral ventricles"
HIPPOCAMPI = ["Left-Hippocampus", "Right-Hippocampus"]
SIDES = ["Left-Lateral-Ventricle", "Right-Lateral-Ventricle"]
SCANNER_SD = np.hypot(LEAST_SCANNER_SD, LEAST_SCANNER_SD)
# How far a DKT thickness lies from the same scan's Desikan one, in healthy SDs: root mean squares,
# rounded up, over two scans (FreeSurfer 5.3 and 6) that were measured with both.
REDRAWN_SD, KEPT_SD = 0.7, 0.2


def read_scan(
    folder: Path,
    *,
    age: float,
    sex: str | None = None,
    subject: str = "",
    date: datetime | None = None,
    site: str = "",
    diagnosis: str = "",
    saved: SavedMap | None = None,
) -> Cohort:
    """Read one subject's folder as a cohort, in a map's atlas and stages if there is one."""
    folder = folder.expanduser().resolve()
    if not folder.is_dir():
        raise MorphoError(f"{folder} is not a folder. Give the one that holds `stats`.")
    folder = folder.parent if folder.name == "stats" else folder
    found = [folder] if (folder / "stats").is_dir() else subject_folders(folder)
    if not found:
        raise MorphoError(f"{folder.name} has no `stats`. Give one FreeSurfer subject's folder.")
    if len(found) > 1:
        raise MorphoError(
            f"{folder.name} holds {len(found)} scans ({some([one.name for one in found], 3)}). "
            "Give one of them, or use `morpho run person_report` for several."
        )
    atlas: Atlas = "DKT" if saved and saved.about["atlas"] == "DKT" else "Desikan"
    stages, ledger = list(saved.about["stages"]) if saved else [], Ledger()
    if diagnosis and diagnosis not in stages:
        raise MorphoError(
            f"--diagnosis is {diagnosis!r}, and the map's stages are {', '.join(stages)}."
            if saved
            else "--diagnosis is only read by a map. Add --map, or leave it out."
        )
    rows = read_subjects(found, atlas, ledger)
    given = {"date": date, "site": site.strip(), "diagnosis": diagnosis}
    rows = rows.assign(subject=subject.strip() or rows["scan"], age=age, sex=sex, years=0.0)
    rows = rows.assign(**{name: value for name, value in given.items() if value})
    described = Description(software="FreeSurfer").model_copy(update={"stages": stages})
    return assemble(rows, described, ledger)


def _with_sums(visits: pd.DataFrame) -> pd.DataFrame:
    """Add the mean of the regions that both atlases have, and the ventricles' logarithm."""
    names = dict.fromkeys([*visits, *cortical_names(DESIKAN), *HIPPOCAMPI, *SIDES])
    visits = visits.reindex(columns=list(names)).copy()
    visits[MEAN] = visits[cortical_names(DKT)].mean(axis="columns", skipna=False)
    visits[VENTRICLES] = np.log(visits[SIDES].sum(axis="columns", skipna=False))
    return visits


def _against(
    reference: Cohort, cohort: Cohort, features: list[str], shown: list[str]
) -> tuple[pd.DataFrame, list[Growth]]:
    """Score a cohort as one from a scanner that the reference has not met."""
    measured = [name for name in features if name in reference.features]
    healthy = _with_sums(healthy_controls(reference, measured))
    extra = np.full(len(features), SCANNER_SD)
    if cohort.atlas == "DKT" and MEAN in features:
        atlas = np.where(np.isin(features, cortical_names(REDRAWN)), REDRAWN_SD, KEPT_SD)
        extra = np.hypot(extra, atlas)
    sites, visits = SiteOffsets(features).fit(healthy), _with_sums(cohort.visits).assign(site="")
    span = healthy["age"].min(), healthy["age"].max()
    return for_age(sites, visits, shown, extra_sd=extra, span=span)


def against_open_references(cohort: Cohort) -> Readings:
    """Score thickness against IXI, and the hippocampi and ventricles against OASIS-1."""
    cortex, volumes = load_cohort(CORTEX), load_cohort(VOLUMES)
    z, thickness = _against(cortex, cohort, [*cortical_names(DESIKAN), MEAN], [MEAN])
    _, (*hippocampi, logged) = _against(volumes, cohort, *[[*HIPPOCAMPI, VENTRICLES]] * 2)
    growth = [
        *hippocampi,
        logged._replace(values=np.exp(logged.values), curves=np.exp(logged.curves), unit="mm³"),
        thickness[0]._replace(unit="mm"),
    ]
    cautions = [
        "The centiles allow for an unknown scanner, which pulls them towards the 50th. A scanner "
        "or FreeSurfer version can still shift every region together."
    ]
    if cohort.atlas == "DKT":
        cautions.append("The DKT atlas, which the reference does not use, widens them further.")
    sources = Sources(
        cohort.kind,
        "healthy adults of OASIS-1 (volumes) and IXI (thickness)",
        [cortex.credit, volumes.credit],
        cautions,
    )
    people = cohort.table.drop(columns=cohort.features).drop_duplicates("subject", keep="last")
    facts = cohort.visits.filter(FACTS)
    return Readings(people, z.drop(columns=MEAN), pd.DataFrame(), facts, growth, sources)


def read(cohort: Cohort, saved: SavedMap | None = None) -> tuple[pd.DataFrame, Readings]:
    """Give a scan's position and readings.

    Centiles come from the open references. A map's own healthy people replace them for what it
    measures if it knows the scanner, and for everything if the references cannot be downloaded.
    """
    if saved is None:
        return cohort.table.drop(columns=cohort.features), against_open_references(cohort)
    from morpho_utils.studies import person_report

    admitted = person_report.across_atlases(saved, cohort)
    try:
        positions = saved.place(admitted)
    except MorphoError as refusal:
        reason = str(refusal).replace("`-p controls", "`morpho run person_report -p controls")
        raise MorphoError(f"{reason} Without --map, the page has the centiles alone.") from None
    own = person_report.read(saved, admitted, positions)
    try:
        public = against_open_references(cohort)
    except DataUnavailable:
        cautions = [*own.sources.cautions, "The open references could not be downloaded."]
        return positions, own._replace(sources=own.sources._replace(cautions=cautions))
    z, growth, sources = public.z, public.growth, public.sources
    if own.growth and "simulated" not in saved.kinds and not positions["new_scanner"].any():
        rest = [one for one in public.growth[:3] if one.feature not in own.z]
        z, growth = own.z, [*own.growth[: 4 - len(rest)], *rest]
        norms = f"{own.sources.norms}, or those of OASIS-1 for volumes that it lacks"
        sources = Sources(cohort.kind, norms, sources.credits[1:], [])
    sources = sources._replace(
        credits=[*own.sources.credits, *sources.credits],
        cautions=[*sources.cautions, *own.sources.cautions],
        map_ages=own.sources.map_ages,
    )
    return positions, own._replace(z=z, growth=growth, sources=sources)


def centiles(readings: Readings) -> pd.DataFrame:
    """List the latest scan's `z` and `centile` by `measurement`."""
    z = pd.Series({one.feature: one.z[0] for one in readings.growth} | dict(readings.z.iloc[0]))
    table = pd.DataFrame({"z": z, "centile": 100 * ndtr(z)}).round(2)
    return table.rename_axis("measurement").reset_index()
