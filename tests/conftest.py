import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test downloads anything or touches the user's caches."""
    os.environ["MORPHO_OFFLINE"] = "1"
    os.environ["MORPHO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real sample files in ../shared")
    return SHARED


@pytest.fixture
def open_data(shared, monkeypatch):
    """Point the download cache at a copy of the open cohorts."""
    monkeypatch.setenv("MORPHO_DATA", str(shared / "data"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Open a file, wait for its charts, and collect what went wrong in `page.problems`."""
    contexts = []

    def open_page(path, **options):
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.problems = problems = []
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda note: note.type == "error" and problems.append(note.text))
        page.on("request", lambda sent: sent.url.startswith("http") and problems.append(sent.url))
        page.goto(path.as_uri())
        if options.get("java_script_enabled", True):
            page.wait_for_function("!document.querySelector('.morpho-chart:not(.live)')")
        return page

    yield open_page
    for context in contexts:
        context.close()
