import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.ledger import Ledger
from morpho_utils.data.readers import cells, formats, sheets
from morpho_utils.data.regions import DESIKAN, cortical_names

CLEAN = """subject,date,age,sex,site,diagnosis,MMSE,lh_entorhinal_thickness
007,2019-03-04,71.5,F,Leeds,CN,29,3.412
007,2020-03-25,72.6,F,Leeds,MCI,27,3.301
7,2018-11-13,80.1,M,York,Dementia,,2.951
"""
HEADER, *ROWS = CLEAN.splitlines()
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"subject": str}, parse_dates=["date"])


def test_a_clean_table(write, tmp_path):
    cohort = load_cohort(write("visits.csv", CLEAN))
    assert cohort.table["subject"].tolist() == ["007", "007", "7"]
    assert cohort.table["years"].tolist() == pytest.approx([0, 387 / 365.25, 0])
    assert cohort.features == ["lh_entorhinal_thickness", "MMSE"]
    assert (cohort.name, cohort.kind) == ("your cohort", "restricted")
    assert list(cohort.hashes) == ["visits.csv"]
    assert str(tmp_path) not in " ".join(cohort.notes)


AS_SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Subject list, exported today\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace(HEADER, HEADER.upper()).replace("MCI", "mci"),
    "day first": FRAME.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": FRAME.to_csv(index=False, date_format="%m/%d/%y %H:%M"),
    "month names": FRAME.to_csv(index=False, date_format="%d-%b-%Y"),
    "from R": FRAME.to_csv(na_rep="NA"),
    "reversed": FRAME.iloc[::-1, ::-1].to_csv(index=False),
    "no-break spaces": CLEAN.replace(",Leeds", ",\xa0Leeds\xa0"),
    "a comma ends each row": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "two exports in one": "\n".join([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "a row twice": CLEAN + ROWS[0],
}


@pytest.mark.parametrize("variant", AS_SAVED)
def test_files_as_people_save_them(write, variant):
    clean = load_cohort(write("clean.csv", CLEAN))
    assert_frame_equal(load_cohort(write("saved.csv", AS_SAVED[variant])).visits, clean.visits)


def test_labels_saved_as_floats_lose_their_point(write):
    text = "subject,age,sex,site,group,MMSE\n7.0,70,F,140.0,1.0,29\n8.0,71,M,,1.5,28\n"
    visits = load_cohort(write("a.csv", text)).visits
    assert visits["subject"].tolist() == ["7", "8"]
    assert visits["site"].tolist() == ["140", "unknown"]
    assert visits["group"].tolist() == ["1.0", "1.5"]


@pytest.mark.parametrize("odd", [np.nan, 0], ids=["an empty column", "zeros"])
def test_a_wide_cohort_takes_new_columns_without_a_warning(write, odd):
    names = [name for m in ("volume", "area") for name in cortical_names(DESIKAN, m)]
    sizes = pd.DataFrame([[500.5], [odd]] * np.ones(len(names)), columns=names)
    sizes[names[70]] = [odd, odd + 9]
    people = pd.DataFrame({"subject": ["A", "B"], "age": 70, "sex": "F", "eTIV": 1500})
    cohort = load_cohort(write("a.csv", people.join(sizes).to_csv(index=False)))
    assert "new" in cohort.visits.assign(new=1)


def test_dotted_dates_are_no_sign_of_decimal_points(write):
    text = "subject;age;sex;consented;MMSE;score\nA;70,5;F;01.02.2020;29;1,5\nB;71;M;;28;2\n"
    table = load_cohort(write("a.csv", text)).table
    assert table[["age", "score"]].to_numpy().tolist() == [[70.5, 1.5], [71, 2]]


@pytest.mark.parametrize(("last", "value"), [("1700", 1700), (">1700", 1700), ("n/a", np.nan)])
def test_a_column_that_starts_blank_is_read_to_its_end(write, last, value):
    rows = [f"P{n:03},70,F,2.5," for n in range(100)] + ["", "P100,70,F,NA," + last]
    cohort = load_cohort(write("a.csv", "\n".join(["subject,age,sex,FDG,ABETA", *rows, "  "])))
    read = cohort.table.reindex(columns=["FDG", "ABETA"])
    np.testing.assert_array_equal(read, [[2.5, np.nan]] * 100 + [[np.nan, value]])


def test_excel_and_parquet(write, tmp_path):
    FRAME.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    FRAME.set_index("subject").to_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert_frame_equal(
            load_cohort(tmp_path / name).visits, load_cohort(write("a.csv", CLEAN)).visits
        )


@given(st.lists(st.floats(-1e30, 1e30).map(lambda x: round(x, 9)) | st.just(np.nan), min_size=1))
def test_parquet_numbers_arrive_unchanged(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("typed") / "a.parquet"
    pd.DataFrame({"subject": "a", "MMSE": values}).to_parquet(path)
    np.testing.assert_array_equal(cells.numbers(sheets.read_sheet(path, Ledger())["MMSE"]), values)


@pytest.mark.parametrize("text", ["inf", "-Infinity", "-nan", "1e999", "0x1A", "1_000", "７２"])
def test_what_only_a_programmer_calls_a_number_is_refused(text):
    with pytest.raises(MorphoError, match="not a plain number"):
        cells.numbers(pd.Series(["1.5", text, None], dtype="str"))


@pytest.mark.parametrize("empty", [pd.DataFrame(), FRAME.head(0)], ids=["no columns", "no rows"])
def test_an_empty_parquet_file_is_refused(tmp_path, empty):
    empty.to_parquet(tmp_path / "a.parquet")
    with pytest.raises(MorphoError, match=r"^a.parquet: .* no rows"):
        load_cohort(tmp_path / "a.parquet")


FAULTS = [
    (CLEAN + ROWS[0].replace(",29,", ",12,"), r"row 2 and bad.csv, row 5 .* same visit.*'MMSE'"),
    (CLEAN.replace("MCI", "Prodromal"), r"row 3, column 'diagnosis': 'Prodromal'.*`labels`"),
    (CLEAN.replace(",F,", ",1,"), r"row 2, column 'sex'.*`labels`"),
    (CLEAN.replace("72.6,F", "72.6,M"), r"'sex' changes between the visits of 007"),
    ("subject,date,age,sex,x1\nA,03/04/2020,70,F,1", r"row 2, column 'date'.*day-first or month"),
    (CLEAN.replace("2019-03-04", "43528"), "spreadsheet's day number"),
    ("\n\n" + CLEAN.replace(",27,", ",about 27,"), r"row 5, column 'MMSE': 'about 27'"),
    ('subject,age,sex,volume\nA,70,F,"1,234"', "thousands separators"),
    (CLEAN.replace("71.5", "858"), "not an age in years"),
    (CLEAN.replace("3.412", "3412").replace("3.301", "3301"), "areas or volumes"),
    (CLEAN[:-12], "row 4 has 6 cells, but the header has 8"),
    (CLEAN.replace("MMSE", "age"), "two different columns are called 'age'"),
    (CLEAN.replace("site", "gender"), "both 'sex' and 'gender'"),
    (CLEAN.replace("subject", "who"), "no column identifies the person"),
    (CLEAN.replace("age", "oldness"), "no 'age' column"),
    ("subject,age,sex,x1\np1,70,F,1\nP1,71,F,2", "differ only in letter case"),
    ("subject,years,age,sex,x1\nA,0,70,F,1\nA,400,71,F,2", "span 400 years"),
    ("id,age,sex,x1\nsub-1_ses-1,70,F,1\nsub-1_ses-2,71,F,2", "look like scans of one person"),
    ("subject,age,sex\nA,70,F", "no measurements"),
    ("subject,age,sex,x1\nA,,F,1", "every row was left out"),
    (HEADER, "a header but no rows"),
    ("", "the file is empty"),
]


@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_bad_input_names_the_file_and_the_cause(write, text, message):
    with pytest.raises(MorphoError, match=f"^bad.csv.*{message}"):
        load_cohort(write("bad.csv", text))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.rda", "a.yaml"])
def test_bytes_that_are_no_table(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xff\xfe\x00junk\x81")
    with pytest.raises(MorphoError, match=name):
        load_cohort(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(write, monkeypatch, limit):
    monkeypatch.setattr(formats, limit, 2)
    with pytest.raises(MorphoError, match="the limit is 2"):
        load_cohort(write("a.csv", CLEAN))


def test_one_scan_of_one_person_with_no_site_or_diagnosis(write):
    table = load_cohort(write("a.csv", "ID,Age,Sex,lh_insula_thickness\nme,70,female,2.9")).table
    assert table.drop(columns="diagnosis").iloc[0].tolist() == ["me", 0, 70, "F", "unknown", 2.9]
    assert table["diagnosis"].isna().all()


def test_every_row_is_kept_or_counted(write):
    extra = [ROWS[0], ",2020-01-01,70,F,,,1,3", "B,2020-01-01,,F,,,1,3", "007,,70,F,,,1,3"]
    cohort = load_cohort(write("a.csv", CLEAN + "\n".join(extra)))
    reasons = cohort.excluded.set_index("row")["reason"].sort_index().str.split(":").str[0]
    assert reasons.to_dict() == {
        5: "exact copy of another row",
        6: "no ID",
        7: "no age",
        8: "no date",
    }
    assert len(cohort.table) == 3


def test_outcomes_and_clocks_are_not_features(write):
    text = "subject,age,sex,Status,CDR,converter,time,Study ID,CDRSB,grip\nA,70,F,1,1,1,0,4,5,30"
    cohort = load_cohort(write("a.csv", text))
    assert cohort.features == ["CDRSB", "grip"]
    assert "Not used: Status, CDR, converter, time, Study ID" in cohort.notes[0]


def test_a_baseline_age_on_every_row_is_moved_on(write):
    text = "subject,years,age,sex,x1\nA,0,70,F,1\nA,2,70,F,1\nB,1,60,M,1\nB,1.5,60,M,1"
    assert load_cohort(write("a.csv", text)).table["age"].tolist() == [70, 72, 60, 60.5]


def test_a_folder_joins_people_and_visits(write, tmp_path):
    write("people.csv", "subject,age,sex,diagnosis,APOE4\nA,70,F,CN,1\nZ,50,M,CN,0")
    write("dates.csv", "subject,visit,years\nA,v2,2\nA,v1,0")
    write("scores.csv", "subject,visit,MMSE\nA,v1,30\nA,v2,25")
    cohort = load_cohort(tmp_path)
    assert cohort.table[["age", "MMSE", "APOE4"]].to_numpy().tolist() == [[70, 30, 1], [72, 25, 1]]
    assert cohort.table["diagnosis"].isna().tolist() == [False, True]
    assert cohort.excluded["id"].tolist() == ["Z"]


def test_qc_rules(write):
    path = write("a.csv", "id,age,sex,qc,x1\nA,70,F,pass,1\nB,70,F,fail,1\nC,70,F,,1")
    kept = {
        qc: "".join(load_cohort(path, qc=qc).table["subject"])
        for qc in (None, "pass-only", "keep-all")
    }
    assert kept == {None: "AC", "pass-only": "A", "keep-all": "ABC"}


DESCRIPTION = """
dates: day-first
leave_out: {008: withdrew consent}
tables:
  - file: clinic.csv
    missing: [-999]
    ignore: [Room]
    columns:
      subject: Patient no
      date: Seen on
      sex: {labels: {1: M, 2: F}}
      diagnosis: {from: Impaired, labels: {no: CN, yes: MCI, unsure: ""}}
      eTIV: {from: Head, unit: cm3}
"""


def test_a_yaml_description(write):
    write(
        "clinic.csv",
        "Patient no,Seen on,Age,Sex,Impaired,Head,Room,MMSE\n007,01/02/2020,70,2,no,1500,4,-999\n"
        "007,01/03/2020,70,2,unsure,1500,4,28\n008,01/02/2020,70,1,yes,1400,4,20",
    )
    cohort = load_cohort(write("my.yaml", DESCRIPTION))
    assert cohort.features == ["eTIV", "MMSE"]
    assert cohort.table["years"].tolist() == pytest.approx([0, 29 / 365.25])
    assert cohort.table.loc[0, ["sex", "diagnosis", "eTIV"]].tolist() == ["F", "CN", 1.5e6]
    assert cohort.table[["MMSE", "diagnosis"]].count().tolist() == [1, 1]
    assert cohort.excluded[["id", "reason"]].to_numpy().tolist() == [["008", "withdrew consent"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tabels: []", "Did you mean 'tables'"),
        ("tables: [{file: a.csv, columns: {age: {form: Age}}}]", "Did you mean 'from'"),
        ("tables: [{file: a.csv, columns: {MMSE: MMSF}}]", "a.csv: it has no column 'MMSF'"),
        ("tables: [{file: a.csv, columns: {site: {pattern: '('}}}]", "regular expression"),
        ("tables: [{file: b.csv}]", "b.csv: it cannot be read"),
        ("path: a.csv\natlas: Destrieux", "'Desikan' or 'DKT'"),
        ("path: a.csv\nleave_out: {nobody: moved}", "no row has that ID"),
        ("path: elsewhere", "does not exist"),
        ("qc: keep-all", "names no data"),
        ("", "Expected lines such as"),
    ],
)
def test_faults_in_a_description(write, text, message):
    write("a.csv", CLEAN)
    with pytest.raises(MorphoError, match=message):
        load_cohort(write("my.yaml", text))


@given(
    st.lists(st.dates(pd.Timestamp("1980").date(), pd.Timestamp("2040").date()), min_size=1),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%Y/%m/%d", "%B %d, %Y"]),
)
def test_dates_are_right_or_refused(days, spelling):
    text = pd.Series([day.strftime(spelling) for day in days], name="date")
    try:
        assert cells.dates(text).dt.date.tolist() == days
    except MorphoError:
        assert all(day.day <= 12 for day in days) and spelling[1] in "dm"


@given(st.lists(st.floats(-1e30, 1e30).filter(lambda x: abs(x) > 1e-30), min_size=1))
def test_numbers_are_read_exactly(values):
    assert cells.numbers(pd.Series(map(repr, values), name="x")).tolist() == values
