"""The libraries that an algorithm may use. To offer another, add it to `LIBRARIES`.

Preloading, the Docker image, the versions in a run's identity and the list in a prompt all derive from that table.
"""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.machinery import all_suffixes
from importlib.util import find_spec


@dataclass(frozen=True)
class Library:
    requirement: str = ""  # the pip requirement, if it differs from the import name
    dependencies: tuple[str, ...] = ()  # the libraries whose versions also affect its results
    advertised: bool = False  # listed in the prompt of a model that writes algorithms
    preloaded: bool = True
    small: bool = False  # so that runs which do not use it may still share a fork server with it
    torch: bool = False  # it may import torch, and so is only in the larger Docker image


_TORCH = ("torch", "linear_operator", "scipy")
LIBRARIES = {
    "numpy": Library(advertised=True, small=True),
    "scipy": Library(advertised=True),
    "sklearn": Library("scikit-learn", ("scipy",), advertised=True),
    "joblib": Library(small=True),
    "threadpoolctl": Library(small=True),
    "pandas": Library(),
    "matplotlib": Library(),
    "pydantic": Library(),
    "numba": Library(),
    "cma": Library(),
    "moocore": Library(small=True),
    "pymoo": Library(dependencies=("scipy", "moocore")),
    "ioh": Library(preloaded=False),  # for the problems that a container evaluates itself
    "torch": Library(advertised=True, torch=True),
    "linear_operator": Library(torch=True),
    "gpytorch": Library(dependencies=_TORCH, advertised=True, torch=True),
    "botorch": Library(dependencies=(*_TORCH, "gpytorch"), advertised=True, torch=True),
    "bofire": Library("bofire[optimization]", (*_TORCH, "gpytorch", "botorch"), torch=True),
    "optuna": Library(dependencies=("scipy", "torch"), torch=True),
}
BLAS_SETTINGS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # some processors need these for correct results

# Preloading happens outside the jail, so it skips the parts of libraries that are scripts or that change global
# state when imported. A run can still import those itself.
_NEVER_PRELOADED = frozenset(
    {
        *("test", "tests", "testing", "test_utils", "conftest", "setup", "distutils", "f2py", "examples", "benchmarks"),
        *("experimental", "externals", "vendor", "backends", "sphinxext", "datasets", "gradient", "runners", "kgb"),
        *("cuda", "misc", "pycc", "runtests", "scripts", "cli", "integration", "storages"),
    }
)
_TORCH_SUBMODULES = frozenset({"nn", "optim", "distributions", "quasirandom", "linalg", "special", "autograd", "func"})
# Modules that each key imports lazily on first use.
_LAZY_IMPORTS = {
    "botorch": ("botorch.optim.optimize", "torch.utils.cpp_extension"),
    "bofire": ("torch.fx.experimental.symbolic_shapes",),
    "pymoo": ("pymoo.functions.compiled.info", "pymoo.functions.compiled.non_dominated_sorting"),
    "scipy.stats": ("encodings.cp437", "importlib.readers"),
    "torch": ("torch.fx.experimental.symbolic_shapes",),
    "torch.optim": ("torch._dynamo",),
}
# Standard modules that generated code often imports and that are slow enough to show in its time.
_STANDARD_MODULES = frozenset(
    {"concurrent.futures.thread", "logging", "statistics", "decimal", "fractions", "copy", "heapq"}
)


def get_library_versions(imports: Iterable[str]) -> dict[str, str]:
    """Return the versions of Python and of the libraries that `imports` uses, by import name.

    A library that is not installed is omitted, so installing it changes the run's key.
    """
    imported_names = {name.partition(".")[0] for name in imports} - sys.stdlib_module_names
    used_names = {
        "numpy",
        *imported_names,
        *(dependency for library in _select_libraries(imported_names).values() for dependency in library.dependencies),
    }
    versions = {name: version for name in sorted(used_names) if (version := _find_version(name))}
    return {"python": "{}.{}".format(*sys.version_info), **versions}


def get_advertised_versions() -> dict[str, str]:
    """Return the versions of Python and of the installed libraries that prompts list."""
    names = [name for name, library in LIBRARIES.items() if library.advertised]
    versions = get_library_versions(names)
    return {name: versions[name] for name in ("python", *names) if name in versions}


def needs_torch(imports: Iterable[str]) -> bool:
    return any(library.torch for library in _select_libraries(imports).values())


def list_requirements(with_torch: bool) -> list[str]:
    return [library.requirement or name for name, library in LIBRARIES.items() if with_torch or not library.torch]


def find_site_directories() -> tuple[str, ...]:
    """Return the directories of installed packages. Other entries of `sys.path` may hold a user's files."""
    site_paths = (path for path in sys.path if os.path.basename(path) in ("site-packages", "dist-packages"))
    return tuple(dict.fromkeys(os.path.realpath(path) for path in site_paths if os.path.isdir(path)))


@functools.lru_cache(maxsize=64)
def select_preloads(imports: tuple[str, ...]) -> tuple[str, ...]:
    """Return the modules to preload for `imports`.

    Each name is truncated to an allowed module that exists, so that no text of a candidate reaches a fork server.
    """
    directories = find_site_directories()
    modules = {
        module for module in _STANDARD_MODULES if any(name.split(".")[0] == module.split(".")[0] for name in imports)
    }
    for name in imports:
        parts = name.split(".")
        if parts[0] not in LIBRARIES or not LIBRARIES[parts[0]].preloaded:
            continue
        for depth, part in enumerate(parts, start=1):
            is_allowed = part.isidentifier() and not part.startswith("_") and part not in _NEVER_PRELOADED
            if parts[0] == "torch" and depth == 2:
                is_allowed = part in _TORCH_SUBMODULES
            if not (
                is_allowed and any(_is_module(os.path.join(directory, *parts[:depth])) for directory in directories)
            ):
                break
            modules.add(".".join(parts[:depth]))
    return tuple(sorted(modules.union(*(_LAZY_IMPORTS.get(module, ()) for module in modules))))


def get_library_family(modules: Iterable[str]) -> frozenset[str]:
    """Return the large libraries among `modules`. Two runs share a fork server only if their results are equal."""
    names = {name for name, library in _select_libraries(modules).items() if not library.small}
    return frozenset(names | {"scipy"} if "sklearn" in names else names)


def _select_libraries(imports: Iterable[str]) -> dict[str, Library]:
    return {
        top_level_name: LIBRARIES[top_level_name]
        for name in imports
        if (top_level_name := name.partition(".")[0]) in LIBRARIES
    }


def _is_module(stem: str) -> bool:
    return os.path.isdir(stem) or any(os.path.isfile(stem + suffix) for suffix in all_suffixes())


@functools.cache
def _find_version(module: str) -> str | None:
    from importlib import metadata  # slow to import, and unused in a worker

    requirement = LIBRARIES.get(module, Library()).requirement or module
    try:
        return metadata.version(requirement.partition("[")[0])
    except (metadata.PackageNotFoundError, ValueError):
        # find_spec locates a top-level module without importing it, but raises for some loaded modules.
        if module not in sys.modules and find_spec(module) is None:
            return None
        return " ".join(sorted(map(metadata.version, _find_distributions().get(module, ())))) or None


@functools.cache
def _find_distributions() -> dict[str, list[str]]:
    from importlib import metadata

    return dict(metadata.packages_distributions())
