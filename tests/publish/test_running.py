"""The command, on a small notebook of its own."""

import errno
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from itertools import permutations
from pathlib import Path

import pandas as pd
import pytest

from morpho_utils import MorphoError
from morpho_utils.publish import folders, parameters, sweep
from morpho_utils.publish.execute import run_notebook

SOURCE = """# %% [markdown]
# # Tiny

# %% tags=["parameters"]
size = 3  # A number (0 to 9).
cohort = "simulated"  # Not read.

# %% [markdown] report="Dividing"
# Now divide.

# %%
import json, os, pathlib

value = 6 / size
summary = {
    "results": {"ratio": {"value": value, "low": None, "high": None, "people": 9}},
    "provenance": {"notebook": "tiny", "parameters": {"size": size}, "meanings": {"ratio": "It"}},
}
summary["provenance"] |= {"private": False, "shareable": False, "data": "", "headline": ["ratio"]}
pathlib.Path(os.environ["MORPHO_OUT"], "results.json").write_text(json.dumps(summary))
"""


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    (tmp_path / "tiny.py").write_text(SOURCE)
    monkeypatch.setattr(parameters, "NOTEBOOKS", tmp_path)
    return tmp_path / "out"


def morpho(*words):
    command = [sys.executable, "-c", "from morpho_utils.cli import main; main()", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_failure_names_the_cell_and_leaves_the_earlier_result(tiny):
    run_notebook("tiny", {}, tiny)
    (tiny / "notes.txt").write_text("mine")
    before = contents(tiny.parent)
    with pytest.raises(MorphoError, match=r"(?s)ZeroDivisionError.*cell 5, in “Dividing”"):
        run_notebook("tiny", {"size": 0}, tiny)
    assert contents(tiny.parent) == before
    assert run_notebook("tiny", {"size": "2"}, tiny)["results"]["ratio"]["value"] == 3
    assert (tiny / "notes.txt").read_text("utf-8") == "mine"


def test_someone_elses_folder_is_refused(tiny):
    tiny.mkdir()
    (tiny / "report.html").write_text("mine")
    with pytest.raises(MorphoError, match="not the folder of an earlier run"):
        run_notebook("tiny", {}, tiny)


def become(tiny, kind):
    (tiny.parent / "tiny.py").write_text(SOURCE.replace(f'"{kind}": False', f'"{kind}": True'))
    return {"shareable": kind == "shareable"}


@pytest.mark.parametrize(
    ("held", "coming"), list(permutations(["shareable", "private", "public"], 2))
)
def test_a_folder_is_of_one_kind(tiny, held, coming):
    given = {kind: {"cohort": "mine.csv"} if kind == "private" else {} for kind in (held, coming)}
    run_notebook("tiny", given[held], tiny / "run-1", **become(tiny, held))
    options, before = become(tiny, coming), contents(tiny)
    with pytest.raises(MorphoError, match=f"holds a {held} run"):
        run_notebook("tiny", given[coming], tiny / "run-1", **options)
    with pytest.raises(MorphoError, match=f"holds a {held} run"):
        sweep.sweep("tiny", given[coming], {"size": [1]}, tiny, **options)
    assert contents(tiny) == before


def test_a_folder_has_one_writer(tiny):
    with folders.writing_to(tiny):
        done = morpho("run", "new_site", "--out", tiny)
    assert done.returncode == 1 and "Another run is writing" in done.stderr


def test_what_a_killed_sweep_left_is_removed(tiny):
    for folder in (tiny / ".run-abc", tiny / "run-0123456789" / ".run-def"):
        folder.mkdir(parents=True)
        (folder / "positions.csv").write_text("SECRET")
    sweep.sweep("tiny", {}, {"size": [1]}, tiny, **become(tiny, "shareable"))
    assert not [path for path, text in contents(tiny).items() if b"SECRET" in text]


def test_a_sweep_resumes_and_gathers_one_table(tiny):
    with pytest.raises(MorphoError, match="1 of 2 runs failed"):
        sweep.sweep("tiny", {}, {"size": [1, 0]}, tiny, n_jobs=2)
    (first,) = tiny.glob("run-*/report.html")
    written = first.stat().st_mtime_ns
    table = pd.read_csv(sweep.sweep("tiny", {}, {"size": [1, 2]}, tiny))
    assert table[["size", "value"]].to_numpy().tolist() == [[1, 6], [2, 3]]
    assert first.stat().st_mtime_ns == written

    (tiny.parent / "tiny.py").write_text(SOURCE.replace("6 /", "8 /"))
    assert pd.read_csv(sweep.sweep("tiny", {}, {"size": [1]}, tiny))["value"].tolist() == [8]


def test_a_dask_cluster_gives_the_same_results_as_one_worker(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    (tmp_path / "grid.yaml").write_text("n_draws: 2\nrandom_state: [0, 1]\n")
    command = ["run", "new_site", "-f", tmp_path / "grid.yaml", "--out"]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address=None, **options) as cluster:
        done = morpho(*command, tmp_path / "dask", "--dask", cluster.scheduler_address)
        n_tasks = cluster.scheduler.n_tasks
    assert done.returncode == 0 and n_tasks >= 2, done.stderr
    morpho(*command, tmp_path / "local")
    tables = [pd.read_csv(tmp_path / side / "comparison.csv") for side in ("dask", "local")]
    pd.testing.assert_frame_equal(*tables)
    assert tables[0]["value"].nunique() == 8


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run lle_templat", "Did you mean 'lle_template'"),
        ("run lle_template -p cohorts x", "Did you mean 'cohort'"),
        ("run lle_template -p cohort", "Expected `-p NAME VALUE`"),
        ("run lle_template -p n_neighbors -3", "whole number from"),
        ("run lle_template", "--out DIR"),
    ],
)
def test_mistakes_get_a_message_and_no_traceback(words, message):
    done = morpho(*words.split())
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_help_lists_each_parameter():
    text = morpho("run", "nomis_reference_embedding", "--help").stdout
    assert "n_neighbors = 20\n      How many neighbours" in text


def test_plain_papermill_refuses_an_unknown_name(tmp_path):
    import jupytext

    path = tmp_path / "in.ipynb"
    jupytext.write(jupytext.read(parameters.notebook_path("new_site")), path)
    command = [sys.executable, "-m", "papermill", path, tmp_path / "out.ipynb", "-p", "n_draw", "2"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode and "Did you mean 'n_draws'" in done.stderr
    command[-2] = "n_draws"
    subprocess.run(command, capture_output=True, check=True, cwd=tmp_path)
    saved = json.loads(
        (tmp_path / "morpho-results" / "new_site" / "results.json").read_text("utf-8")
    )
    assert saved["provenance"]["parameters"]["n_draws"] == 2


def test_a_mount_point_and_a_long_temporary_path_work(tiny, monkeypatch):
    def replace(source, target, move=Path.replace):
        if not (source.is_relative_to(tiny) and target.is_relative_to(tiny)) or target == tiny:
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return move(source, target)

    (long := tiny.parent / ("t" * 100)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    monkeypatch.setattr(Path, "replace", replace)
    tiny.mkdir()
    run_notebook("tiny", {}, tiny)
    assert (tiny / "report.html").exists()


@pytest.mark.parametrize("locked", ["notebook.ipynb", "report.html", "results.json"])
def test_a_file_open_elsewhere_leaves_the_earlier_results_whole(tmp_path, monkeypatch, locked):
    def replace(source, target, move=Path.replace):
        if tmp_path / locked in (source, target):
            raise PermissionError(errno.EACCES, "In use")
        return move(source, target)

    names, staging = ["notebook.ipynb", "report.html", "results.json"], tmp_path / ".run-a" / "new"
    staging.mkdir(parents=True)
    for name in names:
        (tmp_path / name).write_text("old")
        (staging / name).write_text("new")
    before = contents(tmp_path)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(MorphoError, match=f"{locked} cannot be replaced"):
        folders.put_in_place(staging, tmp_path, names, private=False)
    with pytest.raises(MorphoError, match="notebook.ipynb is not from the earlier run"):
        folders.put_in_place(staging, tmp_path, names[1:], private=False)
    assert contents(tmp_path) == before


def test_a_full_disk_is_named(tiny):
    (tiny.parent / "tiny.py").write_text(f"{SOURCE}raise OSError({errno.ENOSPC}, 'No space')\n")
    with pytest.raises(MorphoError, match=f"disk is full.*{re.escape(str(tiny))}"):
        run_notebook("tiny", {}, tiny)


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize("more", [[], ["-g", "size", "1,2,3", "--jobs", "2"]])
def test_ctrl_c_stops_at_once_with_one_line_and_leaves_nothing(tiny, more):
    (tiny.parent / "tiny.py").write_text(f"{SOURCE}import time; time.sleep(100)\n")
    script = (
        "import pathlib; from morpho_utils.publish import parameters\n"
        f"parameters.NOTEBOOKS = pathlib.Path({str(tiny.parent)!r})\n"
        "from morpho_utils.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "run", "tiny", "--out", tiny, *more]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not list(tiny.rglob("results.json")):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=30)[1]
    assert (process.returncode, said) == (130, "Stopped. Finished results are kept.\n")
    assert not tiny.exists()


def test_a_sweep_checks_its_input_once_and_first(tiny):
    said = []
    with pytest.raises(MorphoError, match="'absent.csv' is not a file"):
        sweep.sweep("tiny", {"cohort": "absent.csv"}, {"size": [1, 2]}, tiny, progress=said.append)
    assert not said and not tiny.exists()


def test_a_shareable_sweep_tells_its_cohorts_apart(tiny):
    source = SOURCE.replace('{"size": size}', '{"cohort": "(private)"}')
    (tiny.parent / "tiny.py").write_text(source.replace('"shareable": False', '"shareable": True'))
    files = [tiny.parent / name for name in ("SECRET1.csv", "SECRET2.csv")]
    for file in files:
        file.write_text("subject,age,sex,MMSE\na,70,F,29\nb,71,M,25\n")
    table = sweep.sweep("tiny", {}, {"cohort": files}, tiny, shareable=True, n_jobs=2)
    assert pd.read_csv(table)["cohort"].tolist() == ["cohort 1", "cohort 2"]
