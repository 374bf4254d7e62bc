"""Fetch the open cohorts once, check them against their hashes, and keep them in a cache."""

import os
from pathlib import Path

import pooch

from morpho_utils.data.manifest import File, entry
from morpho_utils.errors import DataUnavailable, MorphoError


def cache_folder() -> Path:
    """Where downloads are kept: `MORPHO_DATA`, or else the user's cache folder."""
    return Path(os.environ.get("MORPHO_DATA") or pooch.os_cache("morpho")).expanduser()


def is_cached(file: File) -> bool:
    """Whether the cache holds this file, intact."""
    path = cache_folder() / file.name
    return path.is_file() and pooch.file_hash(str(path)) == file.sha256


def fetch(name: str) -> list[Path]:
    """Return the files of a cohort in the manifest, downloading those that the cache lacks.

    A complete cache is only read. `MORPHO_OFFLINE=1` forbids downloads.

    Raises
    ------
    DataUnavailable
        If a file is missing or damaged and cannot be downloaded.
    """
    cohort = entry(name)
    if cohort.kind == "restricted":
        raise MorphoError(f"{name!r} cannot be downloaded by Morpho. {cohort.access}")
    for file in cohort.files:
        if not is_cached(file):
            _download(file, name)
    return [cache_folder() / file.name for file in cohort.files]


def _download(file: File, cohort: str) -> None:
    path = cache_folder() / file.name
    state = "is damaged" if path.exists() else "is not"
    cause = "MORPHO_OFFLINE forbids downloads"
    if os.environ.get("MORPHO_OFFLINE", "") in ("", "0"):
        try:
            pooch.retrieve(file.url, f"sha256:{file.sha256}", fname=path.name, path=path.parent)
            return
        except OSError as error:  # network faults as well as a cache that cannot be written
            cause = f"the download failed ({type(error).__name__})"
        except ValueError:
            cause = "the download did not have the SHA-256 in the manifest, so it was discarded"
    raise DataUnavailable(
        f"The cohort {cohort!r} needs {file.name}, which {state} in the download cache, and "
        f"{cause}. Run `morpho data fetch {cohort}` with a network, or set MORPHO_DATA to a "
        "folder that holds the files."
    )
