"""The classes and functions that a module defines, and their parameters, read from its syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from inspect import Parameter
from typing import Any

from sandbox.protocol.signature import assign_roles


@dataclass(frozen=True)
class Constructor:
    """The parameters of an algorithm's `__init__`, or of the function that is the algorithm."""

    names: tuple[str, ...]
    accepts_any_keyword: bool  # takes **kwargs, or is inherited from a class outside the parsed modules
    defaults: dict[str, Any] = field(default_factory=dict)  # only the defaults that are literals
    optional: frozenset[str] = frozenset()  # the names of all parameters that have a default

    @property
    def hyperparameters(self) -> list[str]:
        """The names of the parameters that the harness does not supply."""
        names = [name for name in self.names if name != "func"]
        supplied_names = assign_roles(
            Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None if name in self.optional else Parameter.empty)
            for name in names
        )
        return [name for name in names if name not in supplied_names]

    def accepts_parameter(self, name: str) -> bool:
        return self.accepts_any_keyword or name in self.names


class Definitions:
    """The names that the modules in `trees` define on import. A later definition overrides an earlier one."""

    def __init__(self, *trees: ast.Module) -> None:
        statements = [statement for tree in trees for statement in iterate_import_time_statements(tree)]
        self.by_name = {node.name: node for node in statements if isinstance(node, ast.ClassDef | ast.FunctionDef)}
        self.classes = {name: node for name, node in self.by_name.items() if isinstance(node, ast.ClassDef)}
        imports = [
            (alias.asname or alias.name, getattr(node, "module", None) or alias.name)
            for node in statements
            if isinstance(node, ast.Import | ast.ImportFrom)
            for alias in node.names
        ]
        self._baseline_imports = {name for name, module in imports if module.partition(".")[0] == "baselines"}
        assignment_targets = (target for node in statements if isinstance(node, ast.Assign) for target in node.targets)
        self.bound_names = {
            *self.by_name,
            *dict(imports),
            *(node.id for node in assignment_targets if isinstance(node, ast.Name)),
        }

    def has_method(self, name: str, method: str) -> bool:
        return self._find_method(name, method) is not None

    def extends_builtin(self, name: str) -> bool:
        bases = (
            node
            for definition in self._list_class_hierarchy(name)
            for base in definition.bases
            for node in ast.walk(base)
        )
        return any(isinstance(node, ast.Name) and node.id in self._baseline_imports for node in bases)

    def exclude_helper_definitions(self, names: Iterable[str]) -> list[str]:
        """Return `names` without the definitions that another definition in `names` extends or references."""
        names = list(names)
        referenced_names = {
            node.id
            for name in names
            if name in self.by_name
            for definition in (self.by_name[name], *self._list_class_hierarchy(name)[1:])
            for node in ast.walk(definition)
            if isinstance(node, ast.Name) and node.id not in (name, definition.name)
        }
        return [name for name in names if name not in referenced_names] or names

    def read_constructor(self, name: str) -> Constructor:
        if not (arguments := self._find_arguments(name)):
            fields = [
                statement.target.id
                for definition in self._list_class_hierarchy(name)
                for statement in definition.body
                if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
            ]
            return Constructor(tuple(fields), accepts_any_keyword=True, optional=frozenset(fields))
        named_arguments = [*arguments.posonlyargs, *arguments.args][
            1 if name in self.classes else 0 :
        ] + arguments.kwonlyargs
        default_nodes, defaults = self.locate_defaults(name), {}
        for key, node in default_nodes.items():
            with suppress(ValueError, TypeError, RecursionError):
                defaults[key] = ast.literal_eval(node)
        return Constructor(
            tuple(argument.arg for argument in named_arguments),
            arguments.kwarg is not None,
            defaults,
            frozenset(default_nodes),
        )

    def locate_defaults(self, name: str) -> dict[str, ast.expr]:
        """Return the syntax node of each default value of the class or function `name`, by parameter name."""
        if not (arguments := self._find_arguments(name)):
            return {}
        positional = zip(
            reversed([*arguments.posonlyargs, *arguments.args]), reversed(arguments.defaults), strict=False
        )
        pairs = [*positional, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
        return {argument.arg: node for argument, node in pairs if node}

    def _find_arguments(self, name: str) -> ast.arguments | None:
        function = self._find_method(name, "__init__") or self.by_name.get(name)
        return function.args if isinstance(function, ast.FunctionDef) else None

    def _list_class_hierarchy(self, name: str) -> list[ast.ClassDef]:
        hierarchy = [self.classes[name]] if name in self.classes else []
        for definition in hierarchy:
            bases = [self.classes.get(base.id) for base in definition.bases if isinstance(base, ast.Name)]
            hierarchy.extend(base for base in bases if base and base not in hierarchy)
        return hierarchy

    def _find_method(self, name: str, method: str) -> ast.FunctionDef | None:
        members = (member for definition in self._list_class_hierarchy(name) for member in reversed(definition.body))
        return next((m for m in members if isinstance(m, ast.FunctionDef) and m.name == method), None)


def iterate_import_time_statements(tree: ast.Module) -> Iterator[ast.stmt]:
    pending = tree.body[::-1]
    while pending:
        statement = pending.pop()
        yield statement
        if isinstance(statement, ast.If | ast.Try | ast.With) and not _is_main_guard(statement):
            pending.extend((statement.body + getattr(statement, "orelse", []))[::-1])


def _is_main_guard(statement: ast.stmt) -> bool:
    test = getattr(statement, "test", None)
    return isinstance(test, ast.Compare) and isinstance(test.left, ast.Name) and test.left.id == "__name__"
