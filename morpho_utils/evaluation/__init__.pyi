from . import follow_up, refits
from .delong import delong_test
from .metrics import Estimate, auc, auc_difference, correlation, estimates_table, mean
from .movement import mean_moves
from .rank_tests import dunn_table, kruskal_table
from .slopes import slope_model
from .splits import person_folds

__all__ = [
    "Estimate",
    "auc",
    "auc_difference",
    "correlation",
    "delong_test",
    "dunn_table",
    "estimates_table",
    "follow_up",
    "kruskal_table",
    "mean",
    "mean_moves",
    "person_folds",
    "refits",
    "slope_model",
]
