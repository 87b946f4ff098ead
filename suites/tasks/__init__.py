"""Task types and their components. Only this package, and the factory of run controllers, test a task's class."""

from .components import CandidateInterface, InstanceSource, Measure, Sharing
from .instance import HeuristicInstance, Instance, Problem
from .kinds import HeuristicTask, OptimisationTask, create_problem, create_task
from .task import Task

__all__ = [
    "CandidateInterface",
    "HeuristicInstance",
    "HeuristicTask",
    "Instance",
    "InstanceSource",
    "Measure",
    "OptimisationTask",
    "Problem",
    "Sharing",
    "Task",
    "create_problem",
    "create_task",
]
