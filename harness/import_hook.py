"""Import hook that prevents name collisions with a caller's `reports`, `suites`, `sandbox` or `baselines` package.

The harness's modules get an `__import__` that resolves those names to the sibling packages of `harness`. If a name is
shadowed, the sibling package is loaded under a private name. The caller's imports are unaffected.
"""

import builtins
import functools
import io
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from types import ModuleType

ROOT = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SIBLING_PACKAGES = ("baselines", "reports", "sandbox", "suites")
_PRIVATE_PREFIX = "_harness_"


def install_hook() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)


def load_pickle(data: bytes) -> object:
    """Unpickle `data` from another harness process, in which the sibling packages may have other module names."""
    import pickle

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> object:
            return super().find_class(_translate_module_name(module.removeprefix(_PRIVATE_PREFIX)), name)

    return Unpickler(io.BytesIO(data)).load()


def _translate_module_name(module: str) -> str:
    package, dot, rest = module.partition(".")
    return _resolve_package_name(package) + dot + rest if package in SIBLING_PACKAGES else module


@functools.cache
def _resolve_package_name(package: str) -> str:
    """Return the module name under which the sibling `package` is loaded.

    It is resolved on first use, so that a caller may also import a package of the same name after `import harness`.
    """
    if package in sys.modules:
        origin = getattr(sys.modules[package], "__file__", None)
    else:
        spec = find_spec(package)
        origin = spec.origin if spec else None
    is_harness_package = origin and os.path.realpath(origin) == os.path.realpath(_get_init_path(package))
    return package if is_harness_package else _PRIVATE_PREFIX + package


def _get_init_path(package: str) -> str:
    return os.path.join(ROOT, package, "__init__.py")


def _import_translated_module(
    name: str, globals: dict | None = None, locals: dict | None = None, fromlist: tuple = (), level: int = 0
) -> ModuleType:
    return builtins.__import__(name if level else _translate_module_name(name), globals, locals, fromlist, level)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import_translated_module}
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if name == "baselines":
            return _merge_baselines_directory()
        if package != "harness" and not (
            package.startswith(_PRIVATE_PREFIX) and package.removeprefix(_PRIVATE_PREFIX) in SIBLING_PACKAGES
        ):
            return None
        if path is None:
            spec = spec_from_file_location(name, _get_init_path(package.removeprefix(_PRIVATE_PREFIX)))
        else:
            spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def _merge_baselines_directory() -> ModuleSpec | None:
    """Return a spec that merges the built-in `baselines` with a user's directory of that name, if there is one.

    That directory, as a namespace package, would shadow an editable install in `from baselines import ...`.
    """
    directory_spec = PathFinder.find_spec("baselines")
    if directory_spec is None or directory_spec.origin:
        return None
    locations = [os.path.dirname(_get_init_path("baselines")), *(directory_spec.submodule_search_locations or ())]
    return spec_from_file_location("baselines", _get_init_path("baselines"), submodule_search_locations=locations)
