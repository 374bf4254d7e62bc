"""Read every lesson's source, and run it as a student who is stuck, then wrong, then right."""

import ast
import re
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from morpho_utils import MorphoError
from morpho_utils.paths import BOOK
from morpho_utils.publish import lessons
from morpho_utils.publish.renderings import tags

each_lesson = pytest.mark.parametrize("name", lessons.names())

# Two ways to get the last exercise of lesson 3 nearly right.
LEAKS = [
    "cross_validate(with_map, X, y, cv=KFold(2, shuffle=True, random_state=0), **keep)",
    "cross_validate(LogisticRegression(), the_map.fit_transform(X), y, cv=folds, groups=groups,"
    " **keep)",
]


def attempted(name):
    """Put a blank and two wrong answers before each solution, and check each."""
    notebook = lessons.read(name)
    student = lessons.student_copy(notebook).cells
    blanks = {cell.id: cell.source for cell in student if "blank" in tags(cell)}
    cells = []
    for number, cell in enumerate(notebook.cells):
        check = next((c.source for c in notebook.cells[number:] if "check" in tags(c)), "")
        for answer in ("...", "'wrong'", "-7.5") if cell.id in blanks else ():
            source = f"{blanks[cell.id].removesuffix('...')}{answer}\n{check}"
            cells.append(new_code_cell(source, metadata={"tags": ["attempt"]}))
        cells.append(cell)
        if "check" in tags(cell) and "umap_report" in cell.source:
            for leak in LEAKS:
                source = f"from sklearn.model_selection import KFold\numap_report = {leak}\n{check}"
                cells.append(new_code_cell(source, metadata={"tags": ["attempt"]}))
    notebook.cells = cells
    return notebook


@pytest.fixture(scope="module")
def runs(request):
    """Start the lessons that were selected, two at a time."""
    items = [item for item in request.session.items if "runs" in getattr(item, "fixturenames", ())]
    names = [item.callspec.params["name"] for item in items if item.module is request.module]
    with ThreadPoolExecutor(2) as pool:
        yield {name: pool.submit(lessons.run, attempted(name)) for name in names}


@each_lesson
def test_a_lesson_runs_quietly_and_its_checks_tell_right_from_wrong(name, runs):
    for cell in runs[name].result().cells:
        outputs = cell.get("outputs", [])
        assert not [output.text for output in outputs if output.get("name") == "stderr"]
        printed = "".join(output.get("text", "") for output in outputs)
        if "check" in tags(cell):
            assert printed == "Correct.\n", cell.source
        elif "attempt" in tags(cell):
            assert re.fullmatch(r"[^\n]+ Hint: [^\n]+\n", printed), cell.source
        elif "solution" in tags(cell) and cell.cell_type == "code":
            assert outputs, "A solution must show its answer."


def names_in(cells):
    """Give the names that some cells set, and those that they read."""
    made, read = set(), set()
    for node in ast.walk(ast.parse("\n".join(c.source for c in cells if c.cell_type == "code"))):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else made).add(node.id)
        elif isinstance(node, ast.alias):
            made.add(node.asname or node.name)
        elif isinstance(node, ast.FunctionDef):
            made.add(node.name)
        elif isinstance(node, ast.arg):
            made.add(node.arg)
    return made, read


@each_lesson
def test_the_student_copy_needs_nothing_from_a_solution(name):
    notebook = lessons.read(name)
    student = lessons.student_copy(notebook)
    nbformat.validate(student)
    made, read = names_in(student.cells)
    assert not (read - made) & names_in(notebook.cells)[0]


@each_lesson
def test_a_lesson_has_its_questions_and_reasons(name):
    cells, sections, asked = lessons.read(name).cells, 0, 0
    assert cells[0].source.startswith(f"# {lessons.names().index(name) + 1}. ")
    for number, cell in enumerate(cells):
        if "quiz" in tags(cell):
            asked += 1
            quiz = lessons.quiz_html(cell)
            assert quiz.count('class="right"') == 1 and quiz.count('class="wrong"') >= 2
        elif "exercise" in tags(cell):
            following = [(c.cell_type, *tags(c)) for c in cells[number + 1 : number + 4]]
            assert following == [("code", "solution"), ("markdown", "solution"), ("code", "check")]
        elif cell.cell_type == "markdown":
            for heading in re.findall(r"^## (.*)", cell.source, re.MULTILINE):
                assert asked >= sections // 2, f"A question is due before {heading}."
                sections += heading not in ("Take-aways", "References")


def test_every_lesson_is_planned_and_in_the_contents_in_order():
    assert sorted(lessons.names()) == sorted(path.stem for path in lessons.FOLDER.glob("*.py"))
    listed = re.findall(r"file: (\w+)", (BOOK / "_toc.yml").read_text("utf-8"))
    assert [name for name in listed if name in lessons.names()] == lessons.names()


def test_a_lesson_is_run_again_only_when_it_changes(tmp_path, monkeypatch):
    calls, source = [], tmp_path / "tiny.py"
    monkeypatch.setattr(lessons, "FOLDER", tmp_path)
    monkeypatch.setattr(lessons, "run", lambda notebook: calls.append(notebook) or new_notebook())
    for text in ("1", "1", "2"):
        source.write_text(f"# %%\n{text}\n")
        lessons.solved("tiny", tmp_path)
    assert [notebook.cells[0].source for notebook in calls] == ["1", "2"]


def test_a_failing_lesson_is_named_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(lessons, "FOLDER", tmp_path)
    (tmp_path / "tiny.py").write_text("# %%\n1 / 0\n")
    with pytest.raises(MorphoError, match="The lesson tiny failed. ZeroDivisionError"):
        lessons.solved("tiny", tmp_path)
    assert not (tmp_path / "lessons").exists()
