"""The three components of a task: the candidate interface, the instance source and the measure."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

# How concurrent runs of a user's problem are isolated from each other's files:
#   "watched"  in the real directory; an evaluation takes the lock once it writes a file or starts a program
#   "copied"   each run in a copy of the directory; an evaluation takes the lock once it writes outside the copy
#   "turns"    in the real directory; every evaluation takes the lock
#   "free"     each run in a copy of the directory, without a lock
Sharing = Literal["watched", "copied", "turns", "free"]


@dataclass(frozen=True)
class CandidateInterface(Protocol):
    """The interface that a candidate must implement."""

    function_names: tuple[str, ...] = ()  # its accepted names; without any, it is found by its signature
    calls_once: bool = False  # all work happens in one call, so a long call is not a stall
    description: str = ""  # for a model's prompt

    def accepts_function(self, function_name: str) -> bool:
        """Return True if a built-in that declares `function_name`, which is empty for an optimiser, implements it."""

    def format_name(self, prefix: str = "") -> str:
        """Return the interface's name for an error message. `prefix` precedes a function's name."""


@dataclass(frozen=True)
class OptimiserInterface(CandidateInterface):
    def accepts_function(self, function_name: str) -> bool:
        return not function_name

    def format_name(self, prefix: str = "") -> str:
        return "an optimiser"


@dataclass(frozen=True)
class FunctionInterface(CandidateInterface):
    def accepts_function(self, function_name: str) -> bool:
        return function_name in self.function_names

    def format_name(self, prefix: str = "") -> str:
        return prefix + self.function_names[0]


@dataclass(frozen=True)
class InstanceSource:
    """The code, data and settings from which a task's instances are built."""

    target: str  # a pymoo name, a built-in, or "/path/file.py:Name"
    options: str = "{}"  # JSON keyword arguments for its constructor
    noise: float = 0.0  # Gaussian, as a fraction of `spread`
    spread: tuple[float, ...] = ()  # of each objective over the box; only a problem with noise needs it

    # Fields for user-defined code.
    bounds: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    files: tuple[tuple[str, str], ...] = ()  # (path, SHA-256) of each file that it depends on
    revision: tuple[str, ...] = ()  # identifies its code, data and environment in a store, in place of `files`
    evaluation_timeout: float | None = None
    noisy: bool = False  # its own values differ between evaluations of one point, as declared or as detected
    reevaluations: int = 10  # if it is `noisy`, the evaluations outside the budget of each point that is scored
    working_point: tuple[float, ...] = field(default=(), compare=False)  # where its check succeeded
    working_values: tuple[float, ...] = field(default=(), compare=False)  # the objectives and constraints there
    sharing: Sharing = field(default="watched", compare=False)
    check_s: float = field(default=0.0, compare=False)  # the duration of that evaluation


@dataclass(frozen=True)
class Measure:
    """The scoring and display settings of a task. Objectives are minimised, and `hash_definition` covers only their
    count.
    """

    objectives: int = 1
    metric: str = ""  # a name in `metrics.METRICS`; by default the usual one for its number of objectives
    reference: tuple[float, ...] = ()  # the hypervolume's; with one objective, a bad value that sets the scale
    ideal: tuple[float, ...] = ()  # lower bounds of the objectives. Without both of these, runs set the scale
    maximise: tuple[bool, ...] = ()  # which objectives the user sees with the opposite sign
    objective_names: tuple[str, ...] = ()
    unit: str = ""  # of its one objective
    published: tuple[tuple[str, float], ...] = ()  # published scores on comparable instances
