"""Lookup of a suite and its problems by name."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .builtin.catalogue import STANDARD_PROBLEMS, SUITES, find_family_member
from .errors import SuiteError
from .settings_file import format_suggestion
from .spec import Suite
from .tasks import Task


def load_suite(name: str | os.PathLike[str], problems: Sequence[str] = ()) -> Suite:
    """Load `name`, a built-in suite or a TOML file, restricted to `problems` if that is not empty."""
    text = os.fspath(name)
    if text.lower() in SUITES:
        suite = SUITES[text.lower()]
    elif text.lower().endswith(".toml") or Path(text).is_file():
        from .user.suite_file import read_suite

        suite = read_suite(Path(text))
    else:
        raise SuiteError(
            f"Unknown suite {text!r}: expected a built-in name or a TOML file. {format_suggestion(text, SUITES)}"
        )
    if problems:
        problems_by_name = STANDARD_PROBLEMS | {problem.name.lower(): problem for problem in suite.problems}
        suite = replace(
            suite, problems=tuple(dict.fromkeys(_find_problem(problem, problems_by_name) for problem in problems))
        )
    if len({problem.interface.function_names for problem in suite.problems}) > 1:
        interface_names = " and ".join(dict.fromkeys(problem.interface.format_name() for problem in suite.problems))
        raise SuiteError(f"The problems require different interfaces: {interface_names}. Run them separately.")
    if len({problem.objectives == 1 for problem in suite.problems}) > 1:
        raise SuiteError(
            f"The suite {suite.name} has single- and multi-objective problems, which cannot be ranked together. "
            "Run them separately."
        )
    return suite


def _find_problem(name: str, problems_by_name: dict[str, Task]) -> Task:
    try:
        problem = problems_by_name.get(name.lower()) or find_family_member(name.lower())
    except SuiteError as error:
        raise SuiteError(f"Unknown problem {name!r}: {error}") from None
    if not problem:
        raise SuiteError(f"Unknown problem {name!r}. {format_suggestion(name, problems_by_name)}")
    return problem
