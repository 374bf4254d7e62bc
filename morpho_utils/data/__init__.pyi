from . import checks
from .cohort import Cohort
from .diagnoses import choose_stages, diagnosis_at
from .load import load_cohort
from .selection import first_visits, healthy_controls, map_features, one_person, shared_regions

__all__ = [
    "Cohort",
    "checks",
    "choose_stages",
    "diagnosis_at",
    "first_visits",
    "healthy_controls",
    "load_cohort",
    "map_features",
    "one_person",
    "shared_regions",
]
