"""Sandboxed, fairly timed benchmarks for generated optimisation algorithms."""

import lazy_loader

from . import import_hook

import_hook.install_hook()

__version__ = "0.4.0"
# The names in __init__.pyi load on first use, so that `harness --help` imports neither NumPy nor pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
