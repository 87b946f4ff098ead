"""Prompts, from Jinja templates that a user can override individually."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from sandbox.environment import get_advertised_versions
from suites.settings_file import read_small_file

from ...engine.session import Session
from ...errors import UsageError
from ..search.candidate import Candidate, GeneratedProgram, Score

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
OPERATORS = ("initial", "mutation", "crossover")  # by their number of parents
_EXAMPLES = Path(__file__).with_name("examples")  # for each built-in task, by the name of its function


class Prompts:
    def __init__(self, session: Session, directory: str | None, tuned: bool) -> None:
        self.templates = _read_templates(TEMPLATE_DIRECTORY)
        if directory is not None:
            overrides = _read_templates(Path(directory).expanduser())
            unknown_name = min(overrides.keys() - self.templates.keys(), default=None)
            if unknown_name or not overrides:
                names = ", ".join(self.templates)
                raise UsageError(
                    f"{directory} contains {unknown_name or 'no template'}. Valid template names are {names}."
                )
            self.templates |= overrides
        self.function_names = session.suite.interface.function_names
        self.variables = _collect_variables(session) | {"tuned": tuned}
        self._jinja = SandboxedEnvironment(
            loader=jinja2.DictLoader(self.templates),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        self._jinja.filters["fenced"] = _format_code_block
        # Render every template now, so that an error is reported before any tokens are spent.
        valid_score, failed_score = Score("ok", "", "A", "pass"), Score("invalid", "")
        for scores in ([], [valid_score], [failed_score], [valid_score, failed_score]):
            self.render_prompt(0, [Candidate(0, 0, GeneratedProgram("initial"), score) for score in scores])

    def render_prompt(self, number: int, parents: Sequence[Candidate]) -> str:
        return self.render_template(
            f"{OPERATORS[len(parents)]}.j2", number=number, parents=[*map(_describe_parent, parents)]
        )

    def render_template(self, name: str, **extra_variables: Any) -> str:
        try:
            return self._jinja.get_template(name).render(self.variables, **extra_variables)
        except jinja2.TemplateSyntaxError as error:
            raise UsageError(f"The template {error.name}, line {error.lineno}: {error.message}") from None
        except Exception as error:  # an expression in a template can raise anything
            raise UsageError(f"The template {name}, or one that it includes, failed: {error!r:.300}") from None


def _collect_variables(session: Session) -> dict[str, Any]:
    """Return the template variables for the suite of `session`.

    They omit problem names, since a model may have memorised the optima.
    """
    suite, options, problems = session.suite, session.options, session.suite.problems
    function_name, example = next(iter(suite.interface.function_names), ""), ""
    # A user's task may use the function name of a built-in task with a different contract.
    if function_name and not problems[0].is_user_defined:
        example = (_EXAMPLES / f"{function_name}.txt").read_text(encoding="utf-8")
    return {
        "budget": suite.budget,
        "budgets": suite.budgets,
        "dims": sorted({problem.column_counts[0] for problem in problems}),
        "objectives": sorted({problem.objectives for problem in problems}),
        "single_objective": suite.is_single_objective,
        "constraints": max(problem.column_counts[2] for problem in problems),
        "kinds": sorted({kind for problem in problems for kind in problem.kinds}),
        "may_fail": any(problem.is_user_defined for problem in problems),
        "noisy": any(problem.is_noisy for problem in problems),
        "aocc": options.fitness == "aocc",
        "function": function_name,
        "descriptions": list(
            dict.fromkeys(problem.interface.description for problem in problems if problem.interface.description)
        ),
        "example": example,
        "timeout_s": options.timeout or options.default_timeout_s,
        "libraries": get_advertised_versions(),
    }


def _describe_parent(parent: Candidate) -> dict[str, Any]:
    score = parent.score
    return {
        **{name: getattr(parent, name) for name in ("number", "name", "feedback")},
        "valid": parent.is_valid,
        **{name: getattr(score, name) for name in ("source", "fitness", "fitness_sd", "wall_s")},
        "description": parent.program.description[:1_000],
    }


def _format_code_block(code: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
    return f"{fence}python\n{code.strip()}\n{fence}"


def _read_templates(directory: Path) -> dict[str, str]:
    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory of templates.")
    return {path.name.lower(): read_small_file(path, UsageError) for path in sorted(directory.glob("[!.]*.[jJ]2"))}
