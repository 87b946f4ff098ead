"""Loading of a package (a directory with an `__init__.py`) as one algorithm, which includes all its modules."""

from __future__ import annotations

import ast
import os
from dataclasses import replace
from pathlib import Path

from . import syntax
from .algorithm import ENTRY_MODULE, Algorithm, LoadError, build_algorithm, build_unloadable_algorithm, choose_target
from .definitions import Definitions
from .files import MAX_SOURCE_BYTES, UnreadableSourceError, is_library, read_source

MAX_MODULES = 500


def is_package(directory: Path) -> bool:
    return os.path.isfile(directory / "__init__.py")


def load_package(directory: Path, target: str | None, function_names: tuple[str, ...]) -> Algorithm:
    label = directory.resolve().name
    try:
        sources = _read_modules(directory)
        trees = {file: _parse_module(file, source) for file, source in sources.items()}
    except UnreadableSourceError as error:
        return build_unloadable_algorithm(label, LoadError(str(error)), path=directory)
    import_names = set().union(
        *(syntax.find_imports(tree) | syntax.find_used_submodules(tree) for tree in trees.values())
    )
    # The package keeps its name only if it imports itself by that name, so renaming the directory changes no run key.
    self_imports = {name for name in import_names if name.partition(".")[0] == label and not is_library(label)}
    package_name = label if self_imports else ENTRY_MODULE
    module_names = {
        file: ".".join((package_name, *Path(file).with_suffix("").parts)).removesuffix(".__init__") for file in sources
    }

    modules = {file: Definitions(tree) for file, tree in trees.items()}
    exported_names = modules["__init__.py"].bound_names
    # What __init__.py exports takes precedence over any definition, even of the same name, in a file it never imports.
    for files in (_list_imported_files(trees, module_names), list(trees)):
        merged_definitions = Definitions(
            *(trees[file] for file in sorted(files, key=lambda file: file == "__init__.py"))
        )
        selected_target = choose_target(
            merged_definitions, target, directory.resolve(), function_names, preferred_names=exported_names
        )
        if isinstance(selected_target, str) and selected_target in exported_names:
            break
    if isinstance(selected_target, LoadError):
        return build_unloadable_algorithm(label, replace(selected_target, line=None), path=directory)
    # A later definition overrides an earlier one, so the module from which __init__.py imports the target sorts last.
    exporters = _list_exporting_modules(trees["__init__.py"], selected_target, package_name)
    ordered_files = sorted(files, key=lambda file: (file == "__init__.py", module_names[file] in exporters))
    merged_definitions = Definitions(*(trees[file] for file in ordered_files))
    target_node = merged_definitions.by_name.get(selected_target)
    entry = next(
        file
        for file in files
        if selected_target in modules[file].bound_names and modules[file].by_name.get(selected_target) is target_node
    )

    # A subdirectory may lack an __init__.py.
    parents = {name.rsplit(".", depth)[0]: "" for name in module_names.values() for depth in range(name.count(".") + 1)}
    program = parents | {module_names[file]: source for file, source in sources.items()}
    algorithm = build_algorithm(
        label,
        program,
        module_names[entry],
        selected_target,
        merged_definitions,
        import_names - self_imports,
        bool(function_names),
    )
    return replace(algorithm, program=replace(algorithm.program, filename=f"{package_name}/{entry}"), path=directory)


def contains_independent_algorithms(directory: Path) -> bool:
    """Return True if the `__init__.py` of `directory` has no code, and its modules do not import one another."""
    try:
        if any(
            not isinstance(node, ast.Expr) for node in _parse_module("", read_source(directory / "__init__.py")).body
        ):
            return False
    except UnreadableSourceError:
        return False
    package = directory.resolve().name
    for path in directory.glob("*.py"):
        try:
            import_names = syntax.find_imports(_parse_module(path.name, read_source(path)), ENTRY_MODULE)
        except UnreadableSourceError:
            continue  # the error is reported for this file only
        top_level_names = {name.partition(".")[0] for name in import_names}
        if ENTRY_MODULE in top_level_names or (package in top_level_names and not is_library(package)):
            return False
    return True


def _list_exporting_modules(init_tree: ast.Module, name: str, package: str) -> list[str | None]:
    """Return the modules from which `init_tree`, the __init__.py of `package`, imports `name` under that name."""
    return [
        f"{package}.{node.module}" if node.level else node.module
        for node in syntax.walk_statements(init_tree)
        if isinstance(node, ast.ImportFrom)
        and any(alias.name == name == (alias.asname or name) for alias in node.names)
    ]


def _list_imported_files(trees: dict[str, ast.Module], module_names: dict[str, str]) -> list[str]:
    """Return __init__.py and the files that it imports, directly or not, in the order of `trees`.

    The keys of `trees` are file names.
    """
    imported_files = ["__init__.py"]
    for file in imported_files:
        package = ".".join((module_names["__init__.py"], *Path(file).parent.parts))
        imports = syntax.find_imports(trees[file], package)
        modules = {name.rsplit(".", depth)[0] for name in imports for depth in range(name.count(".") + 1)}
        imported_files += [other for other in trees if module_names[other] in modules and other not in imported_files]
    return [file for file in trees if file in imported_files]


def _read_modules(directory: Path) -> dict[str, str]:
    sources: dict[str, str] = {}
    size = 0
    for parent, subdirectories, files in os.walk(directory):
        subdirectories[:] = sorted(name for name in subdirectories if name.isidentifier())
        for path in sorted(Path(parent, name) for name in files if name.endswith(".py") and name[:-3].isidentifier()):
            file = path.relative_to(directory).as_posix()
            if not path.resolve().is_relative_to(directory.resolve()) or not path.is_file():
                raise UnreadableSourceError(
                    f"{file} is not a file inside the package. Replace the symbolic link with a regular file."
                )
            try:
                sources[file] = read_source(path)
            except UnreadableSourceError as error:
                raise UnreadableSourceError(f"{file}: {error}") from None
            size += len(sources[file])
            if size > MAX_SOURCE_BYTES or len(sources) > MAX_MODULES:
                raise UnreadableSourceError(f"The package exceeds the limit of 1 MiB or {MAX_MODULES} modules.")
    return sources


def _parse_module(file: str, source: str) -> ast.Module:
    try:
        return syntax.parse_source(source)
    except SyntaxError as error:
        raise UnreadableSourceError(f"{type(error).__name__}: {error.msg} ({file}, line {error.lineno})") from None
