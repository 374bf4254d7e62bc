"""Recognise each ADNI table by its columns, and read it into standard names."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from morpho_utils.data.manifest import DateOrder
from morpho_utils.data.names import CLINICAL, STRUCTURES, plain, standard_name
from morpho_utils.data.readers import cells
from morpho_utils.data.readers.tables import LABELS
from morpho_utils.data.regions import CORTICAL
from morpho_utils.data.st_codes import ST_NAMES

MISSING_CODES = ["-1", "-4", "-1.0", "-4.0"]
# In these columns -1 and -4 are scores. Erasing them would make missingness a sign of dementia.
SIGNED = ("mPACC", "RAVLT_learning", "RAVLT_forgetting", "RAVLT_perc_forgetting")
# From the TEAM phase on, 10 means "not assessed".
DIAGNOSES = {"1": "CN", "2": "MCI", "3": "Dementia", "10": ""} | LABELS["diagnosis"]
CHANGES = dict(zip("179248356", ["CN"] * 3 + ["MCI"] * 3 + ["Dementia"] * 3, strict=True))
SEXES = {"1": "M", "2": "F"} | LABELS["sex"]
BACKGROUND = {  # ADNIMERGE's labels, in the order of PTDEMOG's codes
    "ethnicity": ("PTETHCAT", "Hisp/Latino;Not Hisp/Latino;Unknown"),
    "marital_status": ("PTMARRY", "Married;Widowed;Divorced;Never married;Unknown;Partnership"),
    "race": (
        "PTRACCAT",
        "Am Indian/Alaskan;Asian;Hawaiian/Other PI;Black;White;More than one;Unknown;"
        "Hawaiian/Other PI;Hawaiian/Other PI",
    ),
}
SCORES = {"MMSCORE": "MMSE", "TOTSCORE": "ADAS11", "TOTAL13": "ADAS13", "FAQTOTAL": "FAQ"}
SCORES |= {name: name for name in ("CDRSB", "MOCA", "LDELTOTAL", "TRABSCOR", "DIGITSCOR")}
MEASURED = {*CLINICAL, *STRUCTURES}
VERSIONS = {"X7": "7", "X6": "6.0", "X51": "5.1", "L51": "5.1", "X": "4.3", "L": "4.4"}
WITHDRAWN = r"381_S_10\d{3}"  # ADNI has asked that these people's data not be used
OTHER_ASSAYS = re.compile("FUJIREBIO|LUMIPULSE|PLASMA|EUROIMMUN|MESOSCALE|MSMS|C2N", re.I)
AS_DOWNLOADED = "If that is how it was downloaded, blank these cells, and tell Morpho's authors."

Columns = dict[str, pd.Series | str]


@dataclass
class Download:
    """One ADNI table, whose columns are found by name whatever their case or punctuation."""

    source: str
    sheet: pd.DataFrame
    order: DateOrder | None = None

    def __post_init__(self) -> None:
        self.headers = {plain(header): header for header in self.sheet}

    def has(self, *names: str) -> bool:
        """Whether any of these columns is present."""
        return any(plain(name) in self.headers for name in names)

    def text(self, *names: str) -> pd.Series:
        """The first of these columns that is filled in, row by row."""
        found = [cells.as_text(self.sheet[self.headers[plain(n)]]) for n in names if self.has(n)]
        if not standard_name(names[0]).startswith(SIGNED):
            found = [column.mask(column.isin(MISSING_CODES)) for column in found]
        text = found[0] if found else pd.Series(None, self.sheet.index, "str", names[0])
        for other in found[1:]:
            text = text.fillna(other)
        return text

    def numbers(self, *names: str) -> pd.Series:
        """The same, as floats."""
        column = self.sheet.get(self.headers.get(plain(names[0])))
        if len(names) > 1 or column is None or column.dtype != float:
            return cells.numbers(self.text(*names))
        if not standard_name(names[0]).startswith(SIGNED):
            column = column.mask(np.isin(column, np.array(MISSING_CODES, dtype=float)))
        return cells.numbers(column)

    @property
    def kind(self) -> str | None:
        """Which of `KINDS` this is. File names change too often to go by."""
        if not self.has("RID") or not self.has("VISCODE", "VISCODE2", "EXAMDATE", *PER_PERSON):
            return None
        if self.has("sex"):  # no ADNI table has this column, so it is a table of the user's own
            return None
        if OTHER_ASSAYS.search(self.source):  # the same column names, on other scales
            return None
        if "ELECSYS" in self.source.upper() and self.has("ABETA42"):
            return CSF
        for kind, (marks, _) in KINDS.items():
            if all(self.has(*names.split()) for names in marks):
                return kind
        return None

    def read(self) -> pd.DataFrame:
        """The table's rows, with the columns that all tables share and those of its kind."""
        assert self.kind is not None
        shared = {
            "_source": self.source,
            "_row": self.sheet.index.to_series(),
            "subject": self.text("RID").str.replace(r"^0+|\.0$", "", regex=True),
            "visit": self.text("VISCODE2", "VISCODE").str.lower(),
            "date": cells.dates(self.text("EXAMDATE", "VISDATE"), self.order),
            "_withdrawn": self.text("PTID").str.fullmatch(WITHDRAWN),
            "phase": self.text("COLPROT", "PHASE"),
            "site": self.text("PTID").str.extract(r"^(\d+)_S_")[0].fillna(self.text("SITE")),
        }
        return pd.DataFrame(shared | KINDS[self.kind][1](self))


def _current(text: pd.Series, meanings: Mapping[str, str]) -> pd.Series:
    """Old files give transitions, such as `NL to MCI`: the last word is the present state."""
    return cells.labels(text.str.replace(r".*( to |: )", "", regex=True), meanings, AS_DOWNLOADED)


def _background(table: Download) -> Columns:
    columns: Columns = {"sex": cells.labels(table.text("PTGENDER"), SEXES, AS_DOWNLOADED)}
    for name, (header, labels) in BACKGROUND.items():
        codes = {str(code): label for code, label in enumerate(labels.split(";"), start=1)}
        text = table.text(header).str.removesuffix(".0")
        columns[name] = text.replace(codes).str.replace(r".*\|.*", "More than one", regex=True)
    return columns


def _measurements(table: Download) -> Columns:
    """Every measurement with a known name or ST code. That leaves out the `_bl` copies."""
    headers = defaultdict(list)
    for header in table.sheet:
        name = ST_NAMES.get(header.upper()) or standard_name(header)
        if header.upper() in ST_NAMES or name in MEASURED or CORTICAL.fullmatch(name):
            headers[name].append(header)
    return {name: table.numbers(*found) for name, found in headers.items()}


def _adnimerge(table: Download) -> Columns:
    return {
        "years": table.numbers("Years_bl"),
        "_baseline_age": table.numbers("AGE"),
        "diagnosis": _current(table.text("DX"), DIAGNOSES),
        "baseline_group": table.text("DX_bl"),
        "field_strength": cells.tesla(table.text("FIELD_STRENGTH", "FLDSTRENG")),
        "version": "FreeSurfer " + table.text("FSVERSION").str.extract(r"(\d\.\d)")[0],
        **_background(table),
        **_measurements(table),
    }


def _diagnoses(table: Download) -> Columns:
    """Each phase filled in a different column."""
    stated = _current(table.text("DIAGNOSIS", "DXCURREN"), DIAGNOSES)
    return {"diagnosis": stated.fillna(_current(table.text("DXCHANGE"), DIAGNOSES | CHANGES))}


def _scans(table: Download) -> Columns:
    overall = cells.labels(table.text("OVERALLQC"), LABELS["qc"], AS_DOWNLOADED)
    regional = [header for header in table.sheet if header.upper().endswith("QC")]
    flawed = table.sheet[regional].isin(["Fail", "FAIL", "fail"]).any(axis="columns")
    named = re.search(f"UCSFFS({'|'.join(VERSIONS)})", table.source.upper())
    version = table.text("FSVER").fillna(VERSIONS[named[1]] if named else "of unknown version")
    longitudinal = table.has("BASETP1") or bool(named and named[1].startswith("L"))
    return {
        "qc": overall.mask(flawed & (overall != "Fail"), "Partial"),
        "field_strength": cells.tesla(table.text("FIELD_STRENGTH", "FLDSTRENG")),
        "version": "FreeSurfer " + version,
        "stream": "longitudinal" if longitudinal else "cross-sectional",
        "_unaccelerated": table.text("IMAGETYPE").str.lower().str.startswith("non"),
        "_run": cells.dates(table.text("RUNDATE"), table.order),
        "_image": table.numbers("IMAGEUID"),
        **_measurements(table),
    }


def _demographics(table: Download) -> Columns:
    """ADNI withholds the day of birth, so take mid-month, or mid-year if the month is missing."""
    born = table.text("PTDOB")
    year = born.str.extract(r"(\d{4})")[0].fillna(table.text("PTDOBYY").str.extract(r"(\d{4})")[0])
    month = born.str.extract(r"^(?:\d{4}-)?(\d\d?)(?:/\d{4}|-\d\d)$")[0]
    month = month.fillna(table.text("PTDOBMM").str.extract(r"^(\d\d?)")[0])
    birth = year + "-" + (month + "-15").fillna("7-1")
    return {
        "_birth": cells.dates(birth.rename("PTDOB")),
        "PTEDUCAT": table.numbers("PTEDUCAT"),
        **_background(table),
    }


def _genotypes(table: Download) -> Columns:
    alleles = table.text("GENOTYPE").fillna(table.text("APGEN1") + "/" + table.text("APGEN2"))
    cells.refuse(
        alleles,
        alleles.notna() & ~alleles.str.fullmatch(r"\D*[234](\.0)?/\D*[234](\.0)?"),
        "is not a genotype such as 3/4. Spreadsheets turn these into dates: download it again.",
    )
    return {"APOE4": alleles.str.count("4").astype(float)}


def _scores(table: Download) -> Columns:
    columns: Columns = {name: table.numbers(h) for h, name in SCORES.items() if table.has(h)}
    if table.has("AVTOT1"):
        trials = [table.numbers(f"AVTOT{trial}") for trial in range(1, 6)]
        forgotten = trials[4] - table.numbers("AVDEL30MIN")
        columns["RAVLT_immediate"] = sum(trials)
        columns["RAVLT_learning"] = trials[4] - trials[0]
        columns["RAVLT_forgetting"] = forgotten
        columns["RAVLT_perc_forgetting"] = 100 * forgotten / trials[4].where(trials[4] > 0)
    return columns


def _csf(table: Download) -> Columns:
    assays = {"ABETA": "ABETA42", "TAU": "TAU", "PTAU": "PTAU"}
    return {name: table.numbers(header) for name, header in assays.items()}


PER_PERSON = ("PTDOB", "PTDOBYY", "GENOTYPE", "APGEN1")
CSF = "CSF assays"
# Each kind of table: the columns that give it away (one from each group), and its reader.
# The first match counts.
KINDS: dict[str, tuple[tuple[str, ...], Callable[[Download], Columns]]] = {
    "ADNIMERGE": (("DX DX_bl", "AGE", "PTGENDER"), _adnimerge),
    "diagnoses": (("DIAGNOSIS DXCHANGE DXCURREN", "EXAMDATE VISDATE"), _diagnoses),
    "FreeSurfer measurements": (("ST10CV ST29SV ST24TA",), _scans),
    "demographics": (("PTDOB PTDOBYY", "PTGENDER"), _demographics),
    "APOE genotypes": (("GENOTYPE APGEN1",), _genotypes),
    CSF: (("ABETA42", "TAU", "PTAU"), _csf),
    "scores": ((" ".join([*SCORES, "AVTOT1"]),), _scores),
}
