"""Settings that shorten the start of Morpho's own processes: the command and its kernels.

Importing the package applies none of them, since that process is the user's.
"""

import gc
import sys

STATEMENT = "__import__('importlib').import_module('morpho_utils.startup').quicken()"


def quicken() -> None:
    """Spare this process two costs that have nothing to do with the analysis."""
    # JupyterLab installs this parser of web addresses, and jsonschema then loads it whenever
    # Altair or nbformat is imported. That takes most of a second, and neither needs it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Each full collection walks every imported library. This puts them off, and keeps the others.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(max(young, 10_000), middle, 100)
