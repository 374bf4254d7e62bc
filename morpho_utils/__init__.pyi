from .data.cohort import Cohort
from .data.load import load_cohort
from .errors import MorphoError
from .saved_map import load_map

__all__ = ["Cohort", "MorphoError", "load_cohort", "load_map"]
