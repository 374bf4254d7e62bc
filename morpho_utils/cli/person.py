"""`morpho person`: one patient's folder becomes one page."""

import hashlib
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from morpho_utils.errors import MorphoError

SEXES = {"f": "F", "female": "F", "m": "M", "male": "M", "": None, "unknown": None}


def person(
    folder: Annotated[Path, typer.Argument(help="One subject of FreeSurfer or FastSurfer.")],
    age: Annotated[float, typer.Option(help="At the scan, in years.")],
    out: Annotated[Path, typer.Option(help="A new folder, or this scan's earlier one.")],
    sex: Annotated[str, typer.Option(help="F or M. Without it, the curves are wider.")] = "",
    subject: Annotated[str, typer.Option("--id", help="Default: the folder's name.")] = "",
    date: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Of the scan, as 2024-03-31.")
    ] = None,
    map_file: Annotated[
        Path | None, typer.Option("--map", help="A saved map.npz, for a place and a risk.")
    ] = None,
    site: Annotated[str, typer.Option(help="The scanner, as that map names it.")] = "",
    diagnosis: Annotated[str, typer.Option(help="The present one, as that map names it.")] = "",
) -> None:
    """Make one printable page of centiles for age from one patient's FreeSurfer folder."""
    if not 0 < age <= 120:
        raise MorphoError(f"--age is {age:g}. Give the age at the scan in years, up to 120.")
    if (sex := sex.strip().lower()) not in SEXES:
        raise MorphoError(f"--sex is {sex!r}. Give F or M, or leave it out.")
    from threadpoolctl import threadpool_limits

    from morpho_utils.publish.people import PersonPages
    from morpho_utils.publish.person_folder import write_person
    from morpho_utils.saved_map import load_map
    from morpho_utils.studies import patient

    saved = load_map(map_file) if map_file else None
    cohort = patient.read_scan(
        folder,
        age=age,
        sex=SEXES[sex],
        subject=subject,
        date=date,
        site=site,
        diagnosis=diagnosis,
        saved=saved,
    )
    with threadpool_limits(1):  # on matrices this small, threads only wait for each other
        positions, readings = patient.read(cohort, saved)
    tables = {"centiles": patient.centiles(readings)}
    provenance = {
        "parameters": {"id": positions["subject"][0], "age": age, "sex": SEXES[sex], "site": site},
        "inputs": [{"cohort": cohort.name, "sha256": dict(cohort.hashes)}],
        "maps": [],
    }
    if saved and map_file:
        tables["positions"] = positions
        digest = hashlib.sha256(map_file.expanduser().read_bytes()).hexdigest()
        provenance["maps"] = [{"cohorts": saved.about["cohorts"], "sha256": digest}]
    page = next(PersonPages(saved, positions, *readings).pages(linked=False))
    print(f"Done: {write_person(out.expanduser(), page, tables, provenance)}")
