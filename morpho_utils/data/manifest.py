"""The list of cohorts, and the YAML form in which any cohort's files are described."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from morpho_utils.errors import MorphoError, suggest
from morpho_utils.paths import MANIFEST

QC = Literal["drop-failed", "pass-only", "keep-all"]
Atlas = Literal["Desikan", "DKT"]
DateOrder = Literal["day-first", "month-first"]
UNDECIDED = "?"  # what a draft leaves for its user to fill in


class Form(BaseModel):
    """A piece of YAML in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Column(Form):
    """Where one column comes from. The steps apply in the order listed."""

    source: str | None = Field(None, alias="from")
    missing: list[str] = []
    pattern: str | None = None  # keep the first bracketed group; leave out rows that do not match
    labels: dict[str, str] = {}
    default: str | None = None  # for blank cells, or for every row if there is no source
    unit: Literal["days", "months", "cm3", "litres"] | None = None


def _spelt_out(column: Any) -> Any:
    return {"from": column} if isinstance(column, str) else column


class Table(Form):
    """How to read one file. Whatever is not described is recognised by name."""

    file: str
    sheet: str | None = None
    columns: dict[str, Annotated[Column, BeforeValidator(_spelt_out)]] = {}
    features: list[str] = ["*"]
    ignore: list[str] = []
    missing: list[str] = []
    required: bool = False  # people who are in no required table are left out


class Description(Form):
    """A cohort's files and the choices made in reading them."""

    path: str | None = None
    tables: list[Table] = []
    qc: QC = "drop-failed"
    atlas: Atlas | None = None
    dates: DateOrder | None = None
    software: str | None = None
    leave_out: dict[str, str] = {}  # people, each with a reason
    keep: dict[Literal["diagnosis", "site", "sex", "visit"], list[str]] = {}
    stages: list[str] = []
    covariates: list[str] = []
    features: list[str] = []  # measurements, whatever they look like

    @field_validator("stages")
    @classmethod
    def _distinct(cls, stages: list[str]) -> list[str]:
        names = {stage.strip().casefold() for stage in stages} - {"", "unknown", "all", "none"}
        if len(names) < max(2, len(stages)):
            raise ValueError("expected two or more different names, and not Unknown, All or None")
        return [" ".join(stage.split()) for stage in stages]


class File(Form):
    """One download, pinned by hash. `name` is its place in the cache."""

    name: str
    url: str
    sha256: str = Field(pattern="^[0-9a-f]{64}$")


class Entry(Description):
    """One cohort of the manifest."""

    title: str
    kind: Literal["simulated", "open", "restricted"]
    terms: str
    citation: str = ""
    credit: str = ""
    access: str = ""
    notes: list[str] = []
    files: list[File] = []
    defaults: dict[str, Any] = {}


@cache
def entries() -> dict[str, Entry]:
    """Read `data_manifest.yaml`: every cohort that can be asked for by name."""
    manifest = yaml.safe_load(MANIFEST.read_text(encoding="utf-8"))
    files = {name: File(name=name, **pin) for name, pin in manifest["files"].items()}
    return {
        name: Entry(**cohort, files=[files[table["file"]] for table in cohort.get("tables", [])])
        for name, cohort in manifest["cohorts"].items()
    }


def entry(name: str) -> Entry:
    """Look up one cohort, with a suggestion if the name is misspelt."""
    if name not in entries():
        raise MorphoError(f"There is no cohort called {name!r}. {suggest(name, entries())}")
    return entries()[name]


def read_description(path: Path) -> Description:
    """Read a user's YAML file. Every value stays text, so `007` and `no` mean what they say."""
    try:
        return describe(yaml.load(path.read_bytes(), yaml.BaseLoader))
    except (yaml.YAMLError, MorphoError) as error:
        raise MorphoError(f"{path.name} does not describe a cohort. {error}") from None


def describe(content: Any) -> Description:
    """Validate a description, putting the first fault into plain words."""
    try:
        return Description.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
    place = [str(step) for step in fault["loc"]]
    if fault["type"] == "extra_forbidden":
        form = Description if len(place) == 1 else Table if len(place) == 3 else Column
        keys = [field.alias or name for name, field in form.model_fields.items()]
        raise MorphoError(f"{place[-1]!r} is not a known key. {suggest(place[-1], keys)}")
    if not place:
        raise MorphoError("Expected lines such as `path: my_folder` or `tables:`.")
    came = f", not {fault['input']!r}" if isinstance(fault["input"], str) else ""
    raise MorphoError(f"{' > '.join(place)}: {fault['msg'].removeprefix('Value error, ')}{came}.")
