"""Tasks, variables and evaluations, the metrics that score them, and the suites that group them."""

from .builtin.catalogue import SUITES
from .builtin.fronts import sample_true_front
from .errors import EvaluationFailed, InvalidReturnValueError, SuiteError
from .evaluations import Evaluations
from .instances import build_instance, hash_definition
from .loading import load_suite
from .spec import MAX_BUDGET, MAX_REPEATS, Suite
from .tasks import (
    HeuristicInstance,
    HeuristicTask,
    Instance,
    OptimisationTask,
    Problem,
    Task,
    create_problem,
    create_task,
)

__all__ = [
    "MAX_BUDGET",
    "MAX_REPEATS",
    "SUITES",
    "EvaluationFailed",
    "Evaluations",
    "HeuristicInstance",
    "HeuristicTask",
    "Instance",
    "InvalidReturnValueError",
    "OptimisationTask",
    "Problem",
    "Suite",
    "SuiteError",
    "Task",
    "build_instance",
    "create_problem",
    "create_task",
    "hash_definition",
    "load_suite",
    "sample_true_front",
]
