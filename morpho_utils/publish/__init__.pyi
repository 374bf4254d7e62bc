from .execute import run_notebook
from .people import PersonPages
from .run import Run

__all__ = ["PersonPages", "Run", "run_notebook"]
