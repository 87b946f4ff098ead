"""The implementations of `Task`. The modules that build instances import this one, so it imports them on demand."""

from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..errors import SuiteError
from ..variables import Variable
from .components import FunctionInterface, OptimiserInterface
from .instance import HeuristicInstance, Problem
from .task import Task


@dataclass(frozen=True)
class OptimisationTask(Task):
    """A task in which the candidate evaluates points of a problem, within a budget."""

    has_point_log, draws_instances = True, False
    default_repeats, value_label, interface_class = 5, "best", OptimiserInterface

    dim: int
    constraints: int = 0
    variables: tuple[Variable, ...] = ()  # empty for an unnamed box of real numbers
    constraint_names: tuple[str, ...] = ()
    budget: int | None = None  # overrides the suite's

    @property
    def column_counts(self) -> tuple[int, int, int]:
        return self.dim, self.objectives, self.constraints

    @property
    def columns(self) -> tuple[list[str], list[str], list[str]]:
        return (
            [variable.name for variable in self.variables] or _generate_names("x", self.dim),
            list(self.measure.objective_names) or _generate_names("f", self.objectives),
            list(self.constraint_names) or _generate_names("g", self.constraints),
        )

    def get_variables(self) -> tuple[Variable, ...]:
        return self.variables

    def get_sizes(self) -> dict[str, int]:
        return {"variable": self.dim, "objective": self.objectives, "constraint": self.constraints}

    def get_budget(self, override: int | None = None, default: int | None = None) -> int | None:
        return override or self.budget or default

    def with_budget(self, budget: int | None) -> Self:
        return replace(self, budget=budget)

    def validate_keys(self, keys: Collection[str]) -> None:
        return None

    def load_instance(self, repeat: int, key: str | None, seed: int) -> Problem:
        from .. import pymoo_problems

        if not self.is_user_defined:
            return pymoo_problems.build_problem(self)
        from ..user.instances import open_problem

        return open_problem(self, seed, keep_warm=True)

    def sample_objectives(self, point_count: int) -> np.ndarray:
        from ..instances import build_instance
        from ..oracle import Oracle

        if self.is_user_defined:
            from ..user.instances import open_problem
        problem = open_problem(self, seed=0, keep_warm=False) if self.is_user_defined else build_instance(self)
        assert isinstance(problem, Problem)
        with closing(problem):
            oracle = Oracle(self.with_fields(noise=0.0), problem, 0, None, 0)
            points = np.random.default_rng(0).uniform(problem.lower, problem.upper, (point_count, self.dim))
            oracle.evaluate_points(points, raw=True)
        log = oracle.get_log()
        return log.objectives[np.isfinite(log.objectives).all(axis=1)]


@dataclass(frozen=True)
class HeuristicTask(Task):
    """A task in which a scorer calls the candidate's function on one instance. A run's log holds only the score."""

    has_point_log, draws_instances = False, True
    # A verdict needs at least six paired instances.
    default_repeats, value_label, interface_class = 10, "score", FunctionInterface

    @property
    def column_counts(self) -> tuple[int, int, int]:
        return 0, 1, 0

    @property
    def columns(self) -> tuple[list[str], list[str], list[str]]:
        return [], list(self.measure.objective_names) or _generate_names("f", 1), []

    def get_variables(self) -> tuple[Variable, ...]:
        return ()

    def get_sizes(self) -> dict[str, int]:
        return {}

    def get_budget(self, override: int | None = None, default: int | None = None) -> None:
        return None

    def with_budget(self, budget: int | None) -> Self:
        return self

    def validate_keys(self, keys: Collection[str]) -> None:
        for key in ("lower", "upper", "noise", "budget", "reference", "reevaluations"):
            if key in keys:
                raise SuiteError(f"`{key}` applies only to optimisation problems, but {self.name} is a task.")

    def load_instance(self, repeat: int, key: str | None, seed: int) -> HeuristicInstance:
        from ..user.scorer_process import UserTaskInstance

        instance = UserTaskInstance(self, repeat, key, seed)
        return HeuristicInstance(instance.score_function, get_input_digests=lambda: instance.input_digests)

    def sample_objectives(self, point_count: int) -> np.ndarray:
        return np.empty((0, 1))


def create_task(fields: Mapping[str, Any]) -> Task:
    """Return the task that `fields` declares or that a store holds."""
    return (HeuristicTask if fields.get("function_names") else OptimisationTask).from_fields(fields)


def create_problem(name: str, dim: int, objectives: int, **fields: Any) -> OptimisationTask:
    return OptimisationTask.from_fields({"name": name, "dim": dim, "objectives": objectives}).with_fields(**fields)


def _generate_names(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]
