"""The `Algorithm` type, and its construction from source code or from a built-in."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from baselines.contract.registry import BUILTINS, Builtin, get_paper_params
from sandbox.environment import get_library_versions
from sandbox.protocol.job import Program
from sandbox.protocol.params import encode_params

from ..digests import compute_digest
from . import bundle, syntax
from .definitions import Constructor, Definitions
from .files import MAX_SOURCE_BYTES, find_sibling_imports
from .fingerprints import fingerprint_builtin, fingerprint_program
from .targets import OPTIMISER_INTERFACES, find_heuristics, find_optimisers

MAX_CLASSES = 200
# The same for every candidate, so that renaming a file does not change its run keys.
ENTRY_MODULE, ENTRY_FILENAME = "candidate", "candidate.py"
COMMENTED_DEFINITION = re.compile(r"^#+ *(?:class \w+ *[(:]|def \w+\()", re.MULTILINE)


class Role(StrEnum):
    CANDIDATE = "candidate"
    BASELINE = "baseline"


@dataclass(frozen=True)
class LoadError:
    """An error that prevents source code from being loaded."""

    message: str
    line: int | None = None
    is_ambiguous: bool = False  # the code may be valid, but the user must select the target class


@dataclass(frozen=True)
class Algorithm:
    label: str
    program: Program
    constructor: Constructor
    params: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None
    builtin: Builtin | None = None
    load_error: LoadError | None = None
    role: Role = Role.CANDIDATE
    uses_paper_sizes: bool = False  # a baseline with the paper's population size, which depends on the problem
    shared_imports: frozenset[str] = frozenset()  # the dotted names that a user's source imports from `baselines`

    @property
    def source(self) -> str:
        return self.program.modules[self.program.entry]

    @property
    def sources(self) -> dict[str, str]:
        """The user's source code by file name. Files saved under the same names load as the same algorithm."""
        if self.builtin:
            return {}
        if self.program.filename == ENTRY_FILENAME:
            return {f"{self.path.stem if self.path else ENTRY_MODULE}.py": self.source}
        modules = {name: text for name, text in self.program.modules.items() if not bundle.is_baselines_module(name)}
        packages = {name.rpartition(".")[0] or name for name in modules}
        return {
            name.replace(".", "/") + ("/__init__.py" if name in packages else ".py"): text
            for name, text in modules.items()
        }

    @property
    def needs_model(self) -> bool:
        agent_modules = {builtin.module for builtin in BUILTINS.values() if builtin.needs_model}
        inherits_llm_parameter = self.constructor.accepts_any_keyword and not agent_modules.isdisjoint(
            self.program.modules
        )
        return "llm" in self.constructor.names or inherits_llm_parameter

    def get_params(self, objective_count: int) -> dict[str, Any]:
        """Return the hyperparameters for runs on a problem with `objective_count` objectives."""
        sizes = get_paper_params(self.builtin.name, objective_count) if self.uses_paper_sizes and self.builtin else {}
        return {**sizes, **self.params}

    @cached_property
    def libraries(self) -> dict[str, str]:
        return get_library_versions(self.program.imports)

    @cached_property
    def identity(self) -> str:
        """A hash of `params` and of either a built-in's declared version or the user's code without comments."""
        if self.builtin:
            return compute_digest(fingerprint_builtin(self.builtin), encode_params(self.params))
        return compute_digest(fingerprint_program(self.program, self.shared_imports), encode_params(self.params))


def load_from_source(
    source: str,
    label: str,
    target: str | None = None,
    path: Path | None = None,
    *,
    function_names: tuple[str, ...] = (),
) -> Algorithm:
    """Parse the untrusted `source`. For invalid code, return an algorithm with a `load_error` instead of raising.

    `function_names` holds the names that a task accepts for its function, and is empty for an optimiser.
    """
    if len(source) > MAX_SOURCE_BYTES:
        return build_unloadable_algorithm(
            label, LoadError("The source code exceeds the size limit of 1 MiB."), path=path
        )
    try:
        tree = syntax.parse_source(source)
    except SyntaxError as error:
        return build_unloadable_algorithm(
            label, LoadError(f"{type(error).__name__}: {error.msg}", error.lineno), source, path
        )
    definitions = Definitions(tree)
    selected_target = choose_target(definitions, target, path, function_names)
    if isinstance(selected_target, LoadError):
        if not selected_target.is_ambiguous and (commented_definition := COMMENTED_DEFINITION.search(source)):
            message = "The code is commented out: its lines start with #. Remove the leading # characters."
            selected_target = LoadError(message, source.count("\n", 0, commented_definition.start()) + 1)
        return build_unloadable_algorithm(label, selected_target, source, path)
    if load_error := _check_imports(tree, path):
        return build_unloadable_algorithm(label, load_error, source, path)
    import_names = syntax.find_imports(tree) | syntax.find_used_submodules(tree)
    return replace(
        build_algorithm(
            label,
            {ENTRY_MODULE: source},
            ENTRY_MODULE,
            selected_target,
            definitions,
            import_names,
            bool(function_names),
        ),
        path=path,
    )


def build_algorithm(
    label: str,
    modules: dict[str, str],
    entry: str,
    target: str,
    definitions: Definitions,
    import_names: set[str],
    is_heuristic: bool,
) -> Algorithm:
    shared_modules, libraries = bundle.collect_modules(import_names)
    program = Program(shared_modules | modules, entry, target, ENTRY_FILENAME, (*sorted(libraries),))
    shared_imports = frozenset(filter(bundle.is_baselines_module, import_names))
    return Algorithm(label, program, _read_parameters(definitions, target, is_heuristic), shared_imports=shared_imports)


def choose_target(
    definitions: Definitions,
    requested_target: str | None,
    path: Path | None,
    function_names: tuple[str, ...],
    preferred_names: Collection[str] = (),
) -> str | LoadError:
    if len(definitions.classes) > MAX_CLASSES:
        return LoadError(f"The code defines {len(definitions.classes)} classes; the limit is {MAX_CLASSES}.")
    defined_names = f"{', '.join(definitions.by_name) or 'none':.300}"
    if requested_target is not None:
        missing_target_error = LoadError(
            f"There is no class or function {requested_target!r}. The code defines: {defined_names}.", is_ambiguous=True
        )
        return requested_target if requested_target in definitions.bound_names else missing_target_error
    names = (
        find_heuristics(definitions, function_names)
        if function_names
        else find_optimisers(definitions, path.stem if path else "")
    )
    names = [name for name in names if name in preferred_names] or names
    if len(names) > 1:
        hint = f"Choose one, as in {path.name}:{names[-1]}." if path else "Keep only one."
        message = f"Several definitions could be the algorithm: {', '.join(names)}. {hint}"
        return LoadError(message, definitions.by_name[names[-1]].lineno, is_ambiguous=True)
    if names:
        return names[0]
    if function_names:
        return LoadError(
            f"The task needs a function named {' or '.join(function_names)}. The code defines: {defined_names}."
        )
    return LoadError(f"No algorithm class was found. Expected {OPTIMISER_INTERFACES}.")


def _check_imports(tree: ast.Module, path: Path | None) -> LoadError | None:
    """Return an error if `tree` has a relative import, or imports a sibling module of `path`.

    Only top-level imports are checked: an import in a function or under a condition may never be executed.
    """
    for node in (node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)):
        relative_imports = isinstance(node, ast.ImportFrom) and node.level and [f".{node.module or node.names[0].name}"]
        if missing_modules := relative_imports or (
            path and find_sibling_imports(path, syntax.find_imports(ast.Module([node], [])))
        ):
            return LoadError(
                f"The file imports {missing_modules[0]}, but sibling modules are not copied into the sandbox. "
                "Copy the module's code into the file, or put both files in a directory with an __init__.py, "
                "import with `from .name import`, and run the directory.",
                node.lineno,
            )
    return None


def _read_parameters(definitions: Definitions, target: str, is_heuristic: bool) -> Constructor:
    constructor = definitions.read_constructor(target)
    if is_heuristic:  # the task's scorer passes the parameters that have no default
        return replace(constructor, names=tuple(name for name in constructor.names if name in constructor.optional))
    return constructor


def build_unloadable_algorithm(
    label: str, load_error: LoadError, source: str = "", path: Path | None = None
) -> Algorithm:
    program = Program({ENTRY_MODULE: source}, ENTRY_MODULE, "", ENTRY_FILENAME)
    return Algorithm(label, program, Constructor((), accepts_any_keyword=True), path=path, load_error=load_error)


def load_builtin(builtin: Builtin) -> Algorithm:
    modules, libraries = bundle.collect_modules([builtin.module])
    filename = builtin.module.replace(".", "/") + ".py"
    program = Program(modules, builtin.module, builtin.class_name, filename, (*sorted(libraries),))
    # The constructor may be inherited from a class in another `baselines` module.
    definitions = Definitions(*(bundle.read_module(name).tree for name in [*modules, builtin.module]))
    constructor = _read_parameters(definitions, builtin.class_name, builtin.class_name not in definitions.classes)
    return Algorithm(builtin.name, program, constructor, builtin=builtin)
