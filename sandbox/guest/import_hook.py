"""An import hook that configures a library in a run, whether it was preloaded or is imported later."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


def call_after_import(module_name: str, callback: Callable[[ModuleType], None]) -> None:
    """Call `callback` with the module `module_name` once it is imported, or now if it already is.

    This function does not import the module.
    """
    if module_name in sys.modules:
        callback(sys.modules[module_name])
    else:
        sys.meta_path.insert(0, _PostImportFinder(module_name, callback))


class _PostImportFinder:
    def __init__(self, module_name: str, callback: Callable[[ModuleType], None]) -> None:
        self._module_name, self._callback = module_name, callback
        self._searching = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != self._module_name or self._searching:
            return None
        self._searching = True
        spec = importlib.util.find_spec(name)
        self._searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                execute(module)
                self._callback(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
