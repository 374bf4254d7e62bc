import shutil

import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort
from morpho_utils.data.readers import freesurfer
from morpho_utils.data.regions import DESIKAN, DKT, thickness_features

PEOPLE = "subject,age,sex\nA,70,F\nB,71,M\n"
INSULA = "lh_insula_thickness"
VERSION_5 = "$Id: mris_anatomical_stats.c,v 1.72 2011/03/02 $"


def test_names_that_changed_between_versions(recon, write, tmp_path):
    recon("A", version=VERSION_5)
    recon("B")
    write("participants.csv", PEOPLE)
    cohort = load_cohort(tmp_path)
    names = ["Left-Thalamus", "CerebralWhiteMatterVol", "CortexVol", "eTIV", "rh_insula_area"]
    assert cohort.table[names].to_numpy().tolist() == [[7001.5, 480000, 450000, 1.5e6, 400]] * 2
    assert cohort.details["version"].tolist() == ["FreeSurfer 5", "FreeSurfer 7.4"]


def test_choice_of_atlas(recon, write, tmp_path):
    recon("subjects/A", stems=("aparc", "aparc.DKTatlas40", "aparc.pial", "aparc.a2009s"))
    recon("subjects/B", stems=("aparc", "aparc.DKTatlas"))
    write("participants.csv", PEOPLE)

    def read(path, **options):
        cohort = load_cohort(path, **options)
        return cohort.atlas, len(thickness_features(cohort.features)), set(cohort.table[INSULA])

    assert read(tmp_path) == ("Desikan", 68, {2.5})
    assert read(tmp_path, atlas="DKT") == ("DKT", 62, {2.6})
    assert read(write("my.yaml", "path: .\natlas: DKT")) == ("DKT", 62, {2.6})
    shutil.rmtree(tmp_path / "subjects/B")
    recon("subjects/B", stems=("aparc.DKTatlas.mapped",))  # FastSurfer has no other
    assert read(tmp_path) == ("DKT", 62, {2.6})


def test_segmentation_only(write, tmp_path):
    write("A/stats/aseg+DKT.stats", "# ColHeaders Index")
    write("participants.csv", PEOPLE)
    with pytest.raises(MorphoError, match="seg_only"):
        load_cohort(tmp_path)


@pytest.mark.parametrize("keep", [None, 0, 700, -8])
@pytest.mark.parametrize("name", ["rh.aparc.stats", "aseg.stats"])
def test_an_unfinished_subject_is_named_and_skipped(recon, write, tmp_path, name, keep):
    recon("A")
    recon("fsaverage")
    path = recon("B") / name
    path.unlink() if keep is None else path.write_text(path.read_text("utf-8")[:-4][:keep])
    write("participants.csv", PEOPLE)
    cohort = load_cohort(tmp_path)
    assert cohort.table["subject"].tolist() == ["A"]
    assert cohort.excluded.loc[0, "id"] == "B"
    assert cohort.excluded.loc[0, "reason"].startswith(f"unfinished: {name}")


def test_the_longitudinal_stream_counts_each_scan_once(recon, write, tmp_path):
    recon("A", 9)
    for scan, mm, holes in (("A_1", 2.6, 11), ("A_2", 2.4, 12)):
        recon(scan, 3, holes=holes)
        recon(f"{scan}.long.A", mm, holes=None)
    recon("stranger")
    write(
        "visits.csv", "subject,visit,years,age,sex,dx\nA,1,0,70,F,CN\nA,2,1,71,F,CN\nA,3,2,72,F,MCI"
    )
    cohort = load_cohort(tmp_path)
    assert cohort.visits[[INSULA, "surface_holes"]].dropna().to_numpy().tolist() == [
        [2.6, 11],
        [2.4, 12],
    ]
    assert cohort.table["diagnosis"].tolist() == ["CN", "CN", "MCI"]
    assert sorted(cohort.excluded["id"]) == ["A", "A_1", "A_2", "stranger"]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("note,other\n1,2", "no sheet that says whose.*Not used: visits.csv"),
        ("subject,age,sex\nsub-A,70,F", r"No scan \(A\) is named in visits.csv \(sub-A\)"),
        ("subject,years,age,sex\nA,0,70,F\nA,1,71,F", "row 3: the scan 'A' fits more than one"),
    ],
)
def test_a_sheet_that_does_not_fit(recon, write, tmp_path, sheet, message):
    recon("A")
    write("visits.csv", sheet)
    with pytest.raises(MorphoError, match=message):
        load_cohort(tmp_path)


def test_too_many_folders(recon, tmp_path, monkeypatch):
    recon("A"), recon("B")
    monkeypatch.setattr(freesurfer, "MAX_SCANS", 1)
    with pytest.raises(MorphoError, match="the limit is 1"):
        load_cohort(tmp_path)


def stats_table(side, measure="thickness", value=2.5, *, bare=False):
    names = [region if bare else f"{side}_{region}_{measure}" for region in DESIKAN]
    table = pd.DataFrame(value, index=["A", "B"], columns=names).assign(eTIV=1.5e6)
    table.iloc[1, 0] = 0.0
    return table.rename_axis(f"{side}.aparc.{measure}")


@pytest.mark.parametrize("form", ["tab", "space", "bare", "transposed"])
def test_stats_tables(write, tmp_path, form):
    for side in ("lh", "rh"):
        table = stats_table(side, bare=form == "bare")
        table = table.T.rename_axis(table.index.name) if form == "transposed" else table
        table.to_csv(tmp_path / f"{side}.txt", sep=" " if form == "space" else "\t")
    write("aseg.csv", "Measure.volume,Left.Hippocampus,5th-Ventricle\nA,4000,0.0\nB,0.0,0.0")
    write("participants.csv", PEOPLE)
    table = load_cohort(tmp_path).table
    assert table[[INSULA, "eTIV", "5th-Ventricle"]].to_numpy().tolist() == [[2.5, 1.5e6, 0]] * 2
    missing = {"diagnosis", "lh_bankssts_thickness", "rh_bankssts_thickness", "Left-Hippocampus"}
    assert set(table.columns[table.loc[1].isna()]) == missing


def test_tables_pasted_side_by_side(write, tmp_path):
    write("participants.csv", PEOPLE)
    left, right = (stats_table(side).reset_index() for side in ("lh", "rh"))
    write("both.csv", pd.concat([left, right], axis=1).iloc[:, ::-1].to_csv(index=False))
    assert load_cohort(tmp_path).table[INSULA].tolist() == [2.5, 2.5]
    right["rh.aparc.thickness"] = ["B", "A"]
    write("both.csv", pd.concat([left, right], axis=1).to_csv(index=False))
    with pytest.raises(MorphoError, match="both.csv: row 2.*Line the rows up"):
        load_cohort(tmp_path)


def test_an_area_table_and_a_missing_hemisphere(write, tmp_path):
    write("participants.csv", PEOPLE)
    stats_table("lh", "area", 900.0, bare=True).to_csv(tmp_path / "lh_thickness.csv")
    with pytest.raises(
        MorphoError, match=r"lh_thickness.csv.*right \(rh\) hemisphere's area is missing"
    ):
        load_cohort(tmp_path)
    stats_table("rh", "area", 900.0, bare=True).to_csv(tmp_path / "rh_thickness.csv")
    features = load_cohort(tmp_path).features
    assert "rh_insula_area" in features and not thickness_features(features)


@pytest.fixture
def nomis(write, tmp_path):
    for folder, values in (("normative_z_scores", (-0.5, 1.2)), ("raw_scores", (2.4, 2.7))):
        for side in ("lh", "rh"):
            table = pd.DataFrame({f"{r}_thickavg": values for r in DKT}, index=["A", "B"])
            write(f"{folder}/{side}.aparc.DKTatlas.csv", table.rename_axis("id").to_csv())
    inputs = "id,voxel,etiv,surfaceholes,age,sex\nA,1,1500000,2.9957,70,F\nB,1,1400000,3.4012,71,M"
    write("raw_scores/csv.csv", inputs)
    return tmp_path


def test_nomis(nomis):
    for path in (nomis, nomis / "normative_z_scores"):
        cohort = load_cohort(path)
        assert cohort.normalised and cohort.atlas == "DKT"
        assert cohort.visits[[INSULA, "surface_holes"]].to_numpy().tolist() == [
            [-0.5, 20],
            [1.2, 30],
        ]
        assert any("no ageing axis" in note for note in cohort.notes)
    raw = load_cohort(nomis / "raw_scores")
    assert not raw.normalised
    assert raw.table[[INSULA, "eTIV"]].to_numpy().tolist() == [[2.4, 1.5e6], [2.7, 1.4e6]]


def test_raw_scores_are_not_mistaken_for_z_scores(nomis):
    shutil.copytree(nomis / "raw_scores", nomis / "normative_z_scores", dirs_exist_ok=True)
    with pytest.raises(MorphoError, match="normative_z_scores holds millimetres"):
        load_cohort(nomis)


def test_real_stats_files_agree_with_freesurfers_own_tables(shared, write):
    write(
        "visits.csv",
        "scan,subject,age,sex\nfs6_aomic_sub-0001,a,25,M\nfs5.3_ds000114_sub-01,b,50,F",
    )
    description = f"path: '{shared / 'samples/subjects'}'\ntables: [{{file: visits.csv}}]"
    ours = load_cohort(write("my.yaml", description))
    theirs = load_cohort(shared / "samples/aomic_tables")
    both = [*set(ours.features) & set(theirs.features), "surface_holes"]
    assert len(both) > 120
    assert ours.visits.loc[0, both].tolist() == pytest.approx(theirs.visits.loc[0, both].tolist())
    assert ours.table.loc[1, "lh_entorhinal_thickness"] == 3.07
    assert theirs.n_people + len(theirs.excluded) == 226
