"""The `Task` protocol, and the rule that callers use it without testing a task's class."""

import ast
from pathlib import Path

import pytest

import suites
from suites.builtin.catalogue import STANDARD_PROBLEMS

ROOT = Path(suites.__file__).parent.parent
EXEMPT_PATHS = ("suites/tasks/", "harness/engine/controllers/__init__.py")
KIND_CLASSES = {"OptimisationTask", "HeuristicTask", "OptimiserInterface", "FunctionInterface", "HeuristicInstance"}
KIND_FLAGS = {"is_task", "is_heuristic", "is_optimisation", "interface_class"}


def get_identifier(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def is_kind_test(node):
    if isinstance(node, ast.Call) and get_identifier(node.func) in ("isinstance", "issubclass"):
        return any(get_identifier(child) in KIND_CLASSES for child in ast.walk(node.args[1]))
    if isinstance(node, ast.Compare | ast.MatchClass):
        return any(get_identifier(child) in KIND_CLASSES for child in ast.walk(node))
    if isinstance(node, ast.If | ast.IfExp) and get_identifier(node.test) == "function_names":
        return True
    return get_identifier(node).lstrip("_") in KIND_FLAGS


def find_kind_tests(source):
    return [node.lineno for node in ast.walk(ast.parse(source)) if is_kind_test(node)]


@pytest.mark.parametrize(
    "source",
    [
        "isinstance(task, suites.HeuristicTask)",
        "type(task) is OptimisationTask",
        "match task:\n case HeuristicTask(): pass",
        "1 if task.interface.function_names else 2",
        "self._is_task",
    ],
)
def test_kind_tests_are_detected(source):
    assert find_kind_tests(source)


def test_outside_the_tasks_package_and_the_controller_factory_only_the_loader_tests_a_kind():
    paths = {
        path.relative_to(ROOT).as_posix()
        for package in ("harness", "reports", "suites")
        for path in (ROOT / package).rglob("*.py")
        if not path.relative_to(ROOT).as_posix().startswith(EXEMPT_PATHS)
        and find_kind_tests(path.read_text(encoding="utf-8"))
    }
    # These find a heuristic by its name, and an optimiser by its signature.
    assert paths == {"harness/candidates/algorithm.py", "harness/candidates/replies.py"}


def test_a_budget_applies_only_to_evaluations():
    problem, heuristic_task = STANDARD_PROBLEMS["zdt1"].with_budget(7), STANDARD_PROBLEMS["tsp-50"].with_budget(7)
    assert (problem.get_budget(default=9), problem.get_budget(3)) == (7, 3)
    assert heuristic_task.get_budget(3) is None
    with pytest.raises(TypeError, match="HeuristicTask has no field 'budget'"):
        heuristic_task.with_fields(budget=7)
