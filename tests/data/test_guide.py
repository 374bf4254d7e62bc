"""The examples in "Use your own data" work as printed."""

import re

from morpho_utils import load_cohort
from morpho_utils.data.manifest import Column, Description, Table
from morpho_utils.paths import BOOK

GUIDE = (BOOK / "your_data.md").read_text(encoding="utf-8")
PLAIN, CLINIC, SHEET = re.findall(r"```text\n(.*?)```", GUIDE, re.S)
CLINIC_YAML, _, FOLDER_YAML = re.findall(r"```yaml\n(.*?)```", GUIDE, re.S)


def test_the_tables(write):
    assert load_cohort(write("plain.csv", PLAIN)).n_people == 2
    write("clinic.csv", CLINIC)
    cohort = load_cohort(write("clinic.yaml", CLINIC_YAML))
    assert cohort.table["diagnosis"].tolist() == ["CN", "MCI"]
    assert cohort.features == ["eTIV", "MMSE"]


def test_the_subjects_folder(write, recon):
    for scan in ("P01_a", "P01_b"):
        recon(f"elsewhere/{scan}", stems=("aparc", "aparc.DKTatlas"))
    write("visits.csv", SHEET)
    text = FOLDER_YAML.replace("/data/study/freesurfer", "elsewhere")
    cohort = load_cohort(write("my.yaml", text))
    assert (cohort.atlas, len(cohort.table), cohort.table["eTIV"].count()) == ("DKT", 3, 2)


def test_every_yaml_key_is_explained():
    for form in (Description, Table, Column):
        for name, field in form.model_fields.items():
            assert f"`{field.alias or name}`" in GUIDE
