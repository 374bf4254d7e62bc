import json
import subprocess
import sys
import zipfile

import pytest

from morpho_utils import MorphoError
from morpho_utils.publish import lessons, workshop


@pytest.fixture
def one_lesson(monkeypatch):
    """Stand in for the whole book, which takes minutes, with its shortest lesson."""

    def build_book(out, commands, progress):
        assert not list(out.glob("runs/your_*"))
        (out / "html").mkdir()
        return out / "html" / "index.html"

    monkeypatch.setattr(lessons, "names", lambda: ["the_disease"])
    monkeypatch.setattr(workshop, "build_book", build_book)


def test_a_kit_has_blanks_solutions_and_data_and_nothing_restricted(
    one_lesson, open_data, tmp_path
):
    (tmp_path / "build" / "runs" / "your_lle_template").mkdir(parents=True)
    kit = tmp_path / "kit"
    workshop.make_kit(kit, build=tmp_path / "build", open_data=True)
    student, solved = (
        json.loads((kit / folder / "01_the_disease.ipynb").read_text("utf-8"))["cells"]
        for folder in ("student", "solutions")
    )
    blanks = [
        "".join(cell["source"]) for cell in student if "blank" in cell["metadata"].get("tags", [])
    ]
    assert len(blanks) == 3 and blanks[2].endswith("years_of_noise = ...")
    assert not any("solution" in cell["metadata"].get("tags", []) for cell in student)
    assert json.dumps(solved).count("Correct.\\n") == 3
    assert "data:image/svg+xml" in json.dumps(student) and "{term}" not in json.dumps(student)
    assert list((kit / "simulated-data" / "adni").glob("ADNIMERGE*"))
    assert "P50 AG05681" in (kit / "open-data" / "TERMS.md").read_text("utf-8")
    with pytest.raises(MorphoError, match="not empty"):
        workshop.make_kit(kit)


def test_pins_follow_the_rooms_platform():
    def names(platform):
        return {pin.partition("==")[0] for pin in workshop.pinned_for(platform, "3.12")}

    assert {"pywinpty", "jupyterlab", "umap-learn"} <= names("windows")
    assert "pywinpty" not in names("linux") and "appnope" in names("macos")


def test_the_wheel_runs_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_BUILD_ISOLATION", "0")  # pip reads this as: use what is installed
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    workshop.build_wheel(tmp_path)
    with zipfile.ZipFile(next(tmp_path.glob("morpho-*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    script = (
        "from morpho_utils import cli, paths; assert paths.SOURCE.name == '_source'; "
        "assert (paths.BOOK / 'runs.yaml').exists(); cli.main()"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    command = [sys.executable, "-c", script, "run", "new_site", "-p", "n_draws", "2", "--out", "o"]
    subprocess.run(command, check=True, cwd=tmp_path)
    assert "Error against the number of controls" in (tmp_path / "o" / "report.html").read_text(
        "utf-8"
    )
