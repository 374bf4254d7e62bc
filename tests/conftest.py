import os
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
