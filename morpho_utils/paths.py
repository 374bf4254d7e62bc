"""Where the book's sources are: inside an installed wheel, or at the top of a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
SOURCE = PACKAGE / "_source" if (PACKAGE / "_source").is_dir() else PACKAGE.parent
NOTEBOOKS = SOURCE / "notebooks"
BOOK = SOURCE / "book"
MANIFEST = SOURCE / "data_manifest.yaml"
