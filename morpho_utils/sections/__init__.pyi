from . import forecast, paths, records, template
from .baseline import all_features

__all__ = ["all_features", "forecast", "paths", "records", "template"]
