"""One table, saved by each program."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.readers.formats import SUFFIXES

CODED = pd.DataFrame(
    {
        "id": [7.0, 7.0],
        "date": pd.to_datetime(["2020-01-02", "2021-01-02"]),
        "age": [70.0, 71.0],
        "sex": [2, 2],
        "dx": [1, 2],
        "MMSE": [29.0, 99.0],
    }
)
LABELS = {"sex": {1: "Male", 2: "Female"}, "dx": {1: "Control", 2: "MCI"}}
PLAIN = CODED.assign(sex="F", dx=["CN", "MCI"], MMSE=[29, None])
WRITERS = {
    "a.sav": lambda path: pyreadstat.write_sav(
        CODED, path, variable_value_labels=LABELS, missing_ranges={"MMSE": [99]}
    ),
    "a.dta": lambda path: CODED.astype({"MMSE": int}).to_stata(
        path, write_index=False, value_labels=LABELS | {"MMSE": {99: "Refused"}}
    ),
    "a.xpt": lambda path: pyreadstat.write_xport(PLAIN, path),
    "a.rds": lambda path: rdata.write_rds(
        path, PLAIN.astype({"date": str}).astype({n: object for n in ("date", "sex", "dx")})
    ),
    "a.xlsx": lambda path: (
        PLAIN.fillna({"MMSE": 0}).astype({"MMSE": object}).replace({0: "#DIV/0!"}).to_excel(path)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_labels_codes_and_dates(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = load_cohort(tmp_path / name).table.round(2).fillna({"MMSE": -1})
    assert table.drop(columns="site").to_numpy().tolist() == [
        ["7", 0, 70, "F", "CN", 29],
        ["7", 1, 71, "F", "MCI", -1],
    ]


def test_r_dates_and_factors(tmp_path):
    table = PLAIN.astype({"date": str}).astype(dict.fromkeys(["date", "sex", "dx"], "category"))
    saved = rdata.conversion.convert_python_to_r_data(table)
    dates = saved.object.value[1]  # rdata writes no dates, so turn a factor into one
    dates.value = np.array([18263, 18629], dtype="int32")
    classes = dates.attributes.value[1]
    classes.value = (rdata.conversion.convert_python_to_r_object("Date"), classes.value[1])
    rdata.unparser.unparse_file(tmp_path / "a.rds", saved, file_type="rds")
    assert load_cohort(tmp_path / "a.rds").details["date"].tolist() == PLAIN["date"].tolist()


def test_sheets_are_joined_and_nothing_is_passed_over_in_silence(write, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        PLAIN[["id", "date", "age", "sex"]].to_excel(book, sheet_name="Visits", index=False)
        tests = PLAIN[["id", "date"]].assign(tau=[200, "#REF!"], comment="fine")
        tests.to_excel(book, sheet_name="Tests", index=False)
    write("protocol.pdf", "")
    cohort = load_cohort(tmp_path)
    assert cohort.table["TAU"].count() == 1
    for said in ("protocol.pdf", "TAU (from tau)", "row 3 of tau", "comment (not numbers)"):
        assert said in " ".join(cohort.notes)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_damaged_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(bytes(range(256)))
    with pytest.raises(MorphoError, match=f"^a{suffix}"):
        load_cohort(path)


@settings(max_examples=30, deadline=None)
@given(
    st.text("éèüößñçÅøa", min_size=1, max_size=8),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_text_stays_text(tmp_path_factory, letters, encoding):
    path = tmp_path_factory.mktemp("text") / "a.csv"
    path.write_text(f"id,age,sex,site,MMSE\nA,70,F,St {letters},29", encoding=encoding)
    assert load_cohort(path).table["site"][0] == f"St {letters}"
