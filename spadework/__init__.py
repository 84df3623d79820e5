"""Spadework: a research agent with checked citations and a budget it cannot exceed.

`__init__.pyi` lists the public names. Each loads on first use, so that importing the package costs nothing.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
