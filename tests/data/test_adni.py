"""Each test is a fault that people have met with ADNI's tables. The rows are invented."""

import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.names import CLINICAL
from morpho_utils.data.st_codes import ST_NAMES, seo_features

MERGE = """RID,PTID,VISCODE,EXAMDATE,DX_bl,AGE,PTGENDER,DX,MMSE,MMSE_bl,ABETA,PTAU,mPACCdigit,ICV
2,011_S_0002,m108,2015-01-01,LMCI,70.0,Male,Dementia,-4,29,,,-4,1500000
2,011_S_0002,bl,2006-01-01,LMCI,70.0,Male,CN,29,29,>1700,<8,-1,1500000
2,011_S_0002,m12,2007-01-01,LMCI,70.0,Male,NL to MCI,27,29,900.5,20,-13.5,1500000
3,022_S_0003,m0,2006-06-01,,80.0,Female,MCI,-1,, ,,0.5,
"""
DEMOGRAPHICS = """RID,VISCODE,VISDATE,PTGENDER,PTDOB,PTEDUCAT,PTRACCAT
2,sc,2005-12-01,1,01/1936,16,5
2,v06,2012-01-01,-4,,-4,-4
10001,4_sc,2023-07-01,2,07/1953,12,4|5
"""
DIAGNOSES = """{phase},RID,VISCODE,VISCODE2,EXAMDATE,DXCURREN,DXCHANGE,DIAGNOSIS
ADNI1,2,bl,bl,2006-01-15,1,-4,
ADNI1,2,uns1,uns1,2008-01-15,1,-4,
ADNI2,2,v06,m72,2012-01-15,,4,
ADNI3,2,init,m132,2017-01-15,,,3
ADNI1,5,f,f,2006-01-01,2,,
ADNI3,6001,sc,sc,2018-01-01,,,2
ADNI4,10001,4_sc,,2023-07-01,,,1
ADNI4,10001,4_bl,,2023-07-15,,,2
"""
SCANS = "RID,VISCODE,EXAMDATE,OVERALLQC,TEMPQC,IMAGETYPE,RUNDATE,IMAGEUID,ST24TA,ST87sa,ST10CV\n"


def scan(code, date, mm, *, qc="Pass", temporal="Pass", kind="", run="2020-01-01", rid=2):
    return f"{rid},{code},{date},{qc},{temporal},{kind},{run},1,{mm},80000,1600000\n"


def test_adnimerge(write):
    cohort = load_cohort(write("ADNIMERGE_07Jan2026.csv", MERGE))
    person = cohort.visits.query("subject == '2'")
    assert person["age"].tolist() == pytest.approx([70, 71, 79], abs=0.01)
    assert person["diagnosis"].tolist() == ["CN", "MCI", "Dementia"]  # DX, never DX_bl
    assert person["mPACCdigit"].tolist() == [-1, -13.5, -4]
    assert person["MMSE"].isna().tolist() == [False, False, True]
    assert person.loc[0, ["ABETA", "PTAU", "site", "baseline_group"]].tolist() == [
        1700,
        8,
        "011",
        "LMCI",
    ]
    assert set(cohort.features) == {"MMSE", "ABETA", "PTAU", "mPACCdigit", "eTIV"}
    assert cohort.table.loc[3, ["subject", "years", "diagnosis"]].tolist() == ["3", 0, "MCI"]
    assert cohort.excluded.empty and "ADNI" in cohort.credit


@pytest.mark.parametrize(
    ("position", "spelling"),
    [
        ("position", "name"),
        ("position", "r_name"),
        ("position_113_layout", "name"),
        ("position_94_layout", "name"),
    ],
)
def test_every_published_layout(shared, tmp_path, position, spelling):
    layout = pd.read_csv(shared / "reference/adnimerge_columns.csv").dropna(subset=position)
    layout = layout.sort_values(position)
    text = {"VISCODE": "bl", "EXAMDATE": "2010-01-01", "DX": "NL", "PTGENDER": "Male", "AGE": 70}
    row = {c[spelling]: text.get(c["name"], c["position"]) for _, c in layout.iterrows()}
    pd.DataFrame([row | {"Years_bl" if spelling == "name" else "Years.bl": 0}]).to_csv(
        tmp_path / "ADNIMERGE.csv"
    )
    cohort = load_cohort(tmp_path)
    expected = layout.replace("ICV", "eTIV").set_index("name")["position"].filter(CLINICAL)
    assert len(expected) >= 34
    assert cohort.table.loc[0, cohort.features].to_dict() == expected.to_dict()


def test_the_newest_of_two_dated_copies_is_used(write, tmp_path):
    write("ADNIMERGE_20Nov2023.csv", MERGE.replace("80.0", "55.0"))
    write("ADNIMERGE_07Jan2026.csv", MERGE)
    write("ADNIMERGE_DICT_07Jan2026.csv", "")
    cohort = load_cohort(tmp_path)
    assert cohort.table.loc[3, "age"] == 80
    assert list(cohort.hashes) == ["ADNIMERGE_07Jan2026.csv"]
    assert "ADNIMERGE_20Nov2023.csv: not used" in cohort.notes[1]


@pytest.mark.parametrize(
    ("name", "phase"),
    [("DXSUM", "PHASE"), ("DXSUM_PDXCONV", "Phase"), ("DXSUM_PDXCONV_ADNIALL", "Phase")],
)
def test_separate_tables(write, tmp_path, name, phase):
    write(f"{name}_07Jan2026.csv", DIAGNOSES.format(phase=phase))
    write("PTDEMOG.csv", DEMOGRAPHICS)
    write("APOERES.csv", "RID,GENOTYPE\n2,3/4\n10001,4/4\n")
    write(
        "MMSE.csv",
        "RID,VISCODE,VISDATE,MMSCORE\n2,sc,2005-12-01,29\n2,init,2017-02-20,18\n9,sc,,30",
    )
    trials = "AVTOT1,AVTOT2,AVTOT3,AVTOT4,AVTOT5,AVDEL30MIN"
    write("NEUROBAT.csv", f"RID,VISCODE,{trials}\n2,bl,9,5,6,7,8,10")
    cohort = load_cohort(tmp_path)
    visits = cohort.visits
    assert visits["diagnosis"].tolist() == ["MCI", "CN", "CN", "MCI", "Dementia"]
    assert visits["age"].tolist() == pytest.approx([70, 70, 72, 76, 81], abs=0.01)
    assert visits["phase"].tolist() == ["ADNI4", "ADNI1", "ADNI1", "ADNI2", "ADNI3"]
    assert visits["APOE4"].tolist() == [2, 1, 1, 1, 1]
    assert visits["MMSE"].dropna().to_dict() == {1: 29, 4: 18}
    assert visits.filter(like="RAVLT").loc[1].tolist() == [35, -1, -2, -25]
    assert visits["race"].tolist()[:2] == ["More than one", "White"]
    assert sorted(cohort.excluded["id"]) == ["10001", "5", "6001", "9"]


def test_old_genotype_columns_and_labels_for_codes(write, tmp_path):
    write("DXSUM.csv", "RID,VISCODE,EXAMDATE,DIAGNOSIS\n2,bl,2006-01-15,DEM")
    write("PTDEMOG.csv", "RID,PTGENDER,PTDOBYY\n2,Female,1936")
    write("APOERES.csv", "RID,APGEN1,APGEN2\n2,2,4")
    row = load_cohort(tmp_path).table.iloc[0]
    assert (row["diagnosis"], row["sex"], row["APOE4"]) == ("Dementia", "F", 1)
    assert row["age"] == pytest.approx(69.54, abs=0.01)


def test_the_diagnosis_table_given_for_adnimerge(write):
    with pytest.raises(MorphoError, match="DXSUM.csv.*expected ADNIMERGE.*DXSUM together with"):
        load_cohort(write("DXSUM.csv", DIAGNOSES.format(phase="PHASE")))


def test_a_table_made_from_adni_is_an_ordinary_table(write):
    text = "RID,VISCODE,age,sex,diagnosis,grip\n2,bl,70,F,CN,30\n2,m12,71,F,MCI,28"
    assert load_cohort(write("mine.csv", text)).table["grip"].tolist() == [30, 28]


def test_conflicting_visits(write):
    twice = MERGE + MERGE.splitlines()[2].replace("CN", "MCI")
    with pytest.raises(MorphoError, match="row 3 and ADNIMERGE.csv, row 6.*'diagnosis'"):
        load_cohort(write("ADNIMERGE.csv", twice))


@pytest.mark.parametrize("code", ["sc", "scmri", "4_sc", "v02"])
def test_a_screening_scan_joins_baseline(write, tmp_path, code):
    write("ADNIMERGE.csv", MERGE)
    rows = [scan(code, "2005-11-01", 3.1), scan("nv", "2009-01-01", 2), scan("f", "", 2, rid=5)]
    write("UCSFFSX51_11_08_19_20Nov2023.csv", SCANS + "".join(rows))
    cohort = load_cohort(tmp_path)
    assert cohort.table["lh_entorhinal_thickness"].dropna().to_dict() == {0: 3.1}
    assert cohort.visits.loc[0, ["eTIV", "version"]].tolist() == [1.6e6, "FreeSurfer 5.1"]
    assert "rh_WhiteSurfArea_area" in cohort.features
    assert (len(cohort.table), len(cohort.excluded)) == (4, 2)


def test_one_scan_is_chosen_per_visit(write, tmp_path):
    write("ADNIMERGE.csv", MERGE)
    rows = [
        scan("sc", "2005-12-01", 3.0),
        scan("bl", "2006-01-02", 3.1, kind="Non-Accelerated T1", run="2019-01-01"),
        scan("bl", "2006-01-02", 3.2, kind="Accelerated T1"),
        scan("m12", "2007-01-02", 2.7, temporal="Fail"),
        scan("m12", "2007-01-02", 2.8, run="2018-01-01"),
        scan("m12", "2007-01-02", 2.9, run="2019-01-01"),
        scan("m24", "2015-01-05", 2.5),  # a wrong label: the date is that of month 108
    ]
    write("UCSFFSX51.csv", SCANS + "".join(rows))
    cohort = load_cohort(tmp_path)
    assert cohort.table["lh_entorhinal_thickness"].dropna().to_dict() == {0: 3.1, 1: 2.9, 2: 2.5}
    assert sorted(cohort.excluded["row"]) == [2, 4, 5, 6]


@pytest.mark.parametrize(("qc", "scans"), [("drop-failed", 2), ("pass-only", 1), ("keep-all", 3)])
def test_qc_drops_the_scan_but_not_the_visit(write, qc, scans):
    write("ADNIMERGE.csv", MERGE)
    rows = [scan("bl", "", 3), scan("m12", "", 3, qc=""), scan("m108", "", 3, qc="Fail")]
    write("UCSFFSX7.csv", SCANS + "".join(rows))
    cohort = load_cohort(write("my.yaml", f"path: .\nqc: {qc}"))
    assert cohort.table["lh_entorhinal_thickness"].count() == scans
    assert (len(cohort.table), len(cohort.excluded)) == (4, 3 - scans)


def test_st_codes_agree_with_the_dictionary(shared):
    codes = pd.read_csv(shared / "reference/st_codes.csv", index_col="code")
    ours = pd.Series(ST_NAMES)[codes.index]
    measure = codes["measure"].replace("thickness_sd", "thicknessstd")
    regional = codes["hemisphere"] + "_" + codes["freesurfer_name"] + "_" + measure
    on_surface = codes["kind"].str.startswith("cortical") | (codes["measure"] == "area")
    theirs = regional.where(on_surface, codes["freesurfer_name"])
    assert ours[theirs.notna()].tolist() == theirs.dropna().tolist()
    assert seo_features() == ours[codes["in_seo_table1"] == 1].tolist()
    assert len(seo_features()) == 59
