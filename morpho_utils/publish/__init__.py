"""Execute a notebook, and make a report, the book or a workshop kit of it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
