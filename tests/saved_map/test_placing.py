import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from morpho_utils import MorphoError, load_cohort, load_map
from morpho_utils.data.regions import thickness_features
from morpho_utils.data.selection import one_person
from morpho_utils.data.simulate import simulate
from morpho_utils.methods import UMAPMap
from morpho_utils.saved_map import files, frozen, schema
from morpho_utils.studies import person_report

STORED = Path(__file__).parents[1] / "stored"


def default_map(cohort):
    return person_report.default_map(cohort, UMAPMap())


@pytest.fixture(scope="module")
def cohort():
    return simulate("simulated", n_people=500)


@pytest.fixture(scope="module")
def saved(cohort):
    return default_map(cohort)


def changed(cohort, change, **facts):
    regions = thickness_features(cohort.features)
    table = cohort.table.assign(site="elsewhere", **change(cohort.table[regions]))
    return replace(cohort, table=table, **facts)


def test_a_loaded_map_gives_identical_results(saved, cohort, tmp_path):
    saved.save(tmp_path / "map.npz")
    again = load_map(tmp_path / "map.npz").place(cohort)
    pd.testing.assert_frame_equal(again, saved.place(cohort), check_exact=True)
    assert again["risk"].notna().mean() > 0.5


@pytest.mark.parametrize(
    "path", sorted(STORED.rglob("*.npz")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_stored_files_keep_opening(path):
    """These files must never be regenerated: they stand for what users have saved."""
    found = load_map(path).place(load_cohort(STORED / "people.csv"))
    expected = pd.read_csv(path.with_suffix(".csv")).drop(columns="subject")
    np.testing.assert_allclose(found[expected.columns].astype(float), expected, atol=1e-4)


def test_a_stored_map_keeps_its_forecasts():
    saved = load_map(STORED / "version_2" / "progression_map.npz")
    found = saved.forecast(load_cohort(STORED / "people.csv"), [2])
    expected = pd.read_csv(STORED / "version_2" / "forecast.csv")
    pd.testing.assert_frame_equal(found, expected, atol=1e-4, check_dtype=False)


@pytest.mark.parametrize("path", sorted(STORED.glob("*.npz")), ids=lambda path: path.stem)
def test_a_version_1_file_saves_whole_as_version_2(path, tmp_path):
    old, people = load_map(path), load_cohort(STORED / "people.csv")
    old.save(tmp_path / "map.npz")
    document = np.load(tmp_path / "map.npz")["document"].tobytes().decode()
    assert '"version": 2' in document and "umap_map" not in document
    pd.testing.assert_frame_equal(load_map(tmp_path / "map.npz").place(people), old.place(people))
    assert repr(old.embedding) and "lives that long" not in old.about["meaning"]


def test_the_format_declares_all_that_a_part_learns(saved):
    declared = {kind: set(state) for kind, state in schema.PARTS.values()}
    for part in (saved.sites, *saved.prepare, saved.embedding, saved.range_check, saved.risk):
        assert set(vars(part)) == declared[type(part)]


def test_placing_imports_neither_umap_nor_numba():
    script = (
        "import sys, pathlib, morpho_utils\n"
        "assert not {'pandas', 'numpy', 'sklearn', 'altair'} & set(sys.modules)\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "cohort = morpho_utils.load_cohort(folder / 'people.csv')\n"
        "print(len([morpho_utils.load_map(p).place(cohort) for p in folder.glob('*.npz')]))\n"
        "assert not {'umap', 'numba', 'statsmodels', 'openTSNE'} & set(sys.modules)"
    )
    assert int(subprocess.check_output([sys.executable, "-c", script, STORED])) == 5


def test_a_person_depends_on_nobody_else_and_no_later_visit(saved, cohort):
    everyone = saved.place(cohort)
    subject = everyone["subject"].value_counts().index[0]
    alone = one_person(cohort, subject)
    early = saved.place(replace(alone, table=alone.table[:4], details=alone.details[:4]))
    expected = everyone[everyone["subject"] == subject].reset_index(drop=True)[: len(early)]
    pd.testing.assert_frame_equal(early, expected, rtol=1e-12)


def test_no_risk_for_a_ruined_scan_or_an_unseen_age(saved, cohort):
    ruined = saved.place(changed(cohort, lambda t: {c: t[c] / 3 for c in t.columns[:6]}))
    assert ruined["out_of_range"].all() and ruined["risk"].isna().all()
    young = saved.place(replace(cohort, table=cohort.table.assign(age=25.0)))
    assert young["risk"].isna().all() and "aged" in young["withheld"][0]


def test_a_ruined_scan_is_no_step_in_a_path(saved, cohort):
    placed = saved.place(cohort).dropna(subset="risk")
    person = one_person(cohort, placed["subject"].value_counts().index[0])
    ruined = person.table.copy()
    ruined.loc[0, saved.features[:20]] *= 1.6
    without = person.table.assign(**person.table[saved.features].drop(index=0))
    found, expected = (saved.place(replace(person, table=t)) for t in (ruined, without))
    assert found["out_of_range"][0]
    np.testing.assert_allclose(found["risk"][1:], expected["risk"])


def test_a_scan_without_head_size_is_not_divided_by_a_guess():
    cohort, saved = load_cohort(STORED / "people.csv"), load_map(STORED / "lle_template.npz")
    headless = replace(cohort, table=cohort.table.assign(eTIV=cohort.table["eTIV"][1:]))
    assert len(saved.place(headless)) == len(cohort.table) - 1
    assert saved.select(headless).table["visits left out"].sum() == 1


@pytest.mark.parametrize(
    ("change", "facts", "reason"),
    [
        (lambda t: t * 1000, {}, "other units"),
        (lambda t: t / 10, {}, "other units"),
        (lambda t: t * 1.4, {"software": None}, "another scale"),
        (lambda t: t, {"software": "ANTs"}, "software is ANTs"),
        (lambda t: t - 2.5, {"normalised": True}, "holds z-scores"),
        (lambda t: t, {"features": ["MMSE"]}, "missing 68"),
    ],
)
def test_strangers_are_refused_with_the_reason(saved, cohort, change, facts, reason):
    with pytest.raises(MorphoError, match=reason):
        saved.place(changed(cohort, change, **facts))


def test_controls_bring_another_scale_onto_the_map_for_good(saved, cohort, tmp_path):
    foreign = changed(cohort, lambda t: t * 1.4, software="ANTs")
    saved.adapt(foreign).save(tmp_path / "map.npz")
    placed = load_map(tmp_path / "map.npz").place(foreign)
    assert placed["out_of_range"].mean() < 0.05
    assert placed["x"].corr(saved.place(cohort)["x"]) > 0.9
    with pytest.raises(MorphoError, match="software is CAT12"):
        saved.adapt(foreign).place(replace(foreign, software="CAT12"))


def test_another_atlas_is_refused_on_real_data(open_data):
    saved = default_map(load_cohort("ixi-freesurfer"))
    with pytest.raises(MorphoError, match="atlas is DKT"):
        saved.place(replace(load_cohort("ixi-freesurfer"), atlas="DKT"))


def document(path, **content):
    np.savez(path, document=np.frombuffer(json.dumps(content).encode(), np.uint8))


def test_bad_files_get_a_clear_error(saved, tmp_path):
    path = tmp_path / "map.npz"
    saved.save(path)
    whole, ours = path.read_bytes(), {"format": files.FORMAT, "version": 1}
    intruder = {"dict": [["a", {"estimator": ["umap_map.BaseEstimator", {"dict": []}]}]]}
    for spoil, message in [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "truncated"),
        (lambda: path.write_bytes(b""), "truncated"),
        (lambda: np.savez(path, x=np.arange(3)), "not a Morpho map"),
        (lambda: np.savez(path, document=np.array([{}], dtype=object)), "not a Morpho map"),
        (lambda: document(path, **ours, parts=intruder), "not a Morpho map"),
        (lambda: document(path, **ours, parts={"dict": []}), "not a Morpho map"),
        (lambda: document(path, **ours | {"version": 3}), "newer Morpho"),
        (path.unlink, "no file"),
    ]:
        spoil()
        with pytest.raises(MorphoError, match=message):
            load_map(path)


def test_a_sample_of_a_large_cohort_gives_much_the_same_noise(saved, cohort, monkeypatch, tmp_path):
    monkeypatch.setenv("MORPHO_CACHE", str(tmp_path))
    monkeypatch.setattr(frozen, "SURVEYED_VISITS", len(saved.range_check.rows_) // 2)
    sampled = default_map(cohort)
    assert sampled.about["noise_source"] != saved.about["noise_source"]
    np.testing.assert_allclose(sampled.about["noise"], saved.about["noise"], rtol=0.3)
    assert sampled.range_check.limit_ == saved.range_check.limit_
