"""Open JupyterLab on this kit, with its data and no network."""

import os
import sys
from pathlib import Path

from jupyterlab.labapp import main

kit = Path(__file__).resolve().parent
os.environ.update(MORPHO_DATA=str(kit / "open-data"), MORPHO_OFFLINE="1")
offline = [
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]
main([f"--ServerApp.root_dir={kit}", *offline, *sys.argv[1:]])
