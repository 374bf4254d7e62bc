"""The longer passages of the analyses' reports. Each takes what a step found, and fits nothing."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
