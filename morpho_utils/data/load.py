"""`load_cohort`: from a name in the manifest, or a path, to a `Cohort`."""

from dataclasses import replace
from pathlib import Path

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.manifest import QC, Atlas, describe, entries, read_description
from morpho_utils.data.readers import paquid
from morpho_utils.data.readers.sources import read_cohort
from morpho_utils.errors import MorphoError, suggest


def load_cohort(
    name_or_path: str | Path, *, qc: QC | None = None, atlas: Atlas | None = None
) -> Cohort:
    """Load a cohort by its name in the manifest, or from your own files.

    Parameters
    ----------
    name_or_path : str or Path
        A name from `morpho data list`; a table; a folder of ADNI downloads, FreeSurfer subjects,
        FreeSurfer tables or NOMIS output; or a YAML file that describes any of these.
    qc : {"drop-failed", "pass-only", "keep-all"}, default "drop-failed"
        Which scans to keep, where their quality was rated. The default keeps unrated scans.
    atlas : {"Desikan", "DKT"}, default "Desikan"
        Which parcellation to read where the files hold both. Like `qc`, it applies to your own
        files and overrides a YAML file's setting.

    Raises
    ------
    MorphoError
        If the input cannot be used. The message names the file, the place and the remedy.

    Examples
    --------
    >>> load_cohort("simulated").kind
    'simulated'
    """
    options = {name: value for name, value in (("qc", qc), ("atlas", atlas)) if value is not None}
    describe(options)
    if isinstance(name_or_path, str) and name_or_path in entries():
        return _load_named(name_or_path)
    path = Path(name_or_path).expanduser()
    if not str(name_or_path).strip() or not path.exists():
        raise MorphoError(
            f"{str(name_or_path)!r} is not a file, a folder or the name of a cohort. "
            + suggest(str(name_or_path), entries())
        )
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_cohort(read_description(path).model_copy(update=options), path.parent)
    return read_cohort(describe({"path": str(path.absolute()), **options}), path)


def _load_named(name: str) -> Cohort:
    entry = entries()[name]
    if entry.kind == "simulated":
        from morpho_utils.cache import cached
        from morpho_utils.data.simulate import simulate

        return cached(simulate)(name)
    from morpho_utils.data.download import cache_folder, fetch

    fetch(name)
    read = paquid.READERS.get(name, read_cohort)
    cohort = read(entry, cache_folder())
    return replace(
        cohort,
        name=name,
        kind="open",
        credit=entry.credit,
        defaults=dict(entry.defaults),
        notes=(*entry.notes, *cohort.notes),
    )
