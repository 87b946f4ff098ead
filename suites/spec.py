"""Suites as plain data, and the limits on their sizes."""

from dataclasses import dataclass

from .tasks import CandidateInterface, Task

MAX_DIM = 1_000
MAX_OBJECTIVES = 8
MAX_CONSTRAINTS = 1_000
MAX_BUDGET = 1_000_000
MAX_REPEATS = 100_000
MAX_REEVALUATIONS = 10_000


@dataclass(frozen=True)
class Suite:
    name: str
    problems: tuple[Task, ...]
    budget: int
    repeats: int
    summary: str = ""

    @property
    def is_single_objective(self) -> bool:
        return self.problems[0].objectives == 1

    @property
    def interface(self) -> CandidateInterface:
        """The interface that a candidate must implement. `load_suite` ensures that all tasks share it."""
        return self.problems[0].interface

    @property
    def budgets(self) -> list[int]:
        return sorted({self.get_problem_budget(problem) for problem in self.problems})

    def get_problem_budget(self, problem: Task, override: int | None = None) -> int:
        """Return the maximum row count of a run's log on `problem`, which is 1 without an evaluation limit."""
        return problem.get_budget(override, self.budget) or 1
