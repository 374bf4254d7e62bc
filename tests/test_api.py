"""Every name in the book's Python reference can be copied, and importing changes nothing."""

import re
import subprocess
import sys
from pkgutil import resolve_name

import pytest

from morpho_utils.paths import BOOK

ENTRIES = re.findall(
    r"\.\. auto\w+:: ([\w.]+).*(?:\n +:members: (.*))?",
    (BOOK / "api.md").read_text(encoding="utf-8"),
)


@pytest.mark.parametrize(("name", "members"), ENTRIES)
def test_a_documented_name_exists_with_its_members(name, members):
    found = resolve_name(name)
    assert all(callable(getattr(found, member)) for member in members.split(", ") if member)


def test_the_built_page_shows_attributes_with_their_underscore():
    page = BOOK.parent / "_build" / "html" / "api.html"
    if not page.exists():
        pytest.skip("needs the book: run `make book` first")
    assert all(
        f"<strong>{name}</strong>" in page.read_text("utf-8") for name in ("labels_", "coef_")
    )


def test_importing_changes_nothing_in_the_process():
    script = (
        "import gc, sys, altair\n"
        "state = lambda: (gc.get_threshold(), altair.utils.schemapi.DEBUG_MODE, "
        "altair.theme.active)\nbefore = state()\n"
        "import morpho_utils.charts, morpho_utils.cli, morpho_utils.publish.run\n"
        "assert state() == before and sys.modules.get('rfc3987_syntax', 1) is not None"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
