"""Find the sessions and the FreeSurfer runs of a BIDS dataset from its root."""

from pathlib import Path

import pandas as pd

from morpho_utils.data.ledger import Ledger, some
from morpho_utils.data.readers.freesurfer import scan_name, subject_folders
from morpho_utils.data.readers.sheets import NoHeader, naming, read_sheet
from morpho_utils.errors import MorphoError

SESSIONS = "sub-*_sessions.tsv"
CAPS = "subjects/sub-*/ses-*/t1"
# Where a subjects folder can be, under the root or under one of its derivatives.
PLACES = (
    ("*",),
    ("sourcedata/freesurfer", "*/sourcedata/freesurfer"),  # fMRIPrep
    (f"{CAPS}/freesurfer_cross_sectional", f"{CAPS}/long-*/freesurfer_longitudinal"),  # Clinica
)


def find_scans(root: Path) -> list[Path]:
    """The FreeSurfer runs in a folder, or else in the usual places beneath it."""
    if folders := subject_folders(root):
        return folders
    bases = [root, *root.glob("derivatives"), *root.glob("derivatives/*")]
    for patterns in PLACES:
        places = {place for base in bases for pattern in patterns for place in base.glob(pattern)}
        folders += [run for place in places if place.is_dir() for run in subject_folders(place)]
    runs = pd.Series(sorted(set(folders)), dtype=object)
    names = runs.map(scan_name)
    if (twice := names.duplicated()).any():
        alike = [run.relative_to(root) for run in runs[names == names[twice].iloc[0]]]
        raise MorphoError(
            f"One scan was processed twice ({some(alike, 2)}). In a YAML file, give the folder to "
            "use as `path` and the visit sheet under `tables`."
        )
    return list(runs)


def read_sessions(root: Path, ledger: Ledger) -> dict[str, pd.DataFrame]:
    """Stack each person's sessions file into one sheet. Only the file's name says whose it is."""
    sheets = {}
    for path in sorted([*root.glob(SESSIONS), *root.glob(f"sub-*/{SESSIONS}")]):
        try:
            with naming(path.name):
                sheet = read_sheet(path, ledger, ["session_id", "session"])
        except NoHeader:
            ledger.notes.append(f"{path.name}: not used, as it says nothing about a session_id.")
            continue
        ledger.record(path.name, path)
        sheets[path.name] = sheet.assign(participant_id=path.name.removesuffix("_sessions.tsv"))
    return {SESSIONS: pd.concat(sheets).swaplevel()} if sheets else {}
