"""The code behind the Morpho book. Importing it loads no scientific library."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
