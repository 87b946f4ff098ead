"""The input and output types of a sandbox. Importing this module loads no large library."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import numpy as np

    from .driver import HostedFunction

_OVERLOAD_MIN_WAIT_S = 0.05
_OVERLOAD_MIN_FRACTION = 0.2  # of `wall_s`


class Status(StrEnum):
    OK = "ok"
    ERROR = "error"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    INVALID = "invalid"
    SKIPPED = "skipped"  # the run was not executed, so a sandbox never returns this


class Cause(StrEnum):
    """The kind of a failure, where its status is not specific enough."""

    NONE = ""
    IMPORT = "import"  # a module or a name in one could not be imported
    STALL = "stall"  # the run exceeded `Limits.stall_s`
    SCORER = "scorer"  # a user's scorer failed after calling the function. Set by the host, never by a sandbox


class SandboxFault(Exception):
    """A failure of the sandbox or the machine. The algorithm did not cause it, so it is never a run's status."""


class EndRun(Exception):
    """Raised by a host to end the run at once with status `ok`, whatever the algorithm would do next."""


class Reject(Exception):
    """Raised by a host to end the run at once with status `invalid`; the message says what was expected."""


@dataclass(frozen=True)
class Program:
    """Source code as text. Nothing in it is imported or executed outside a sandbox."""

    modules: Mapping[str, str]  # dotted name -> source; a name with submodules among the others is a package
    entry: str  # the module that holds the algorithm
    target: str  # the class or function in it that is run
    filename: str  # the entry module's filename in tracebacks
    imports: tuple[str, ...] = ()  # dotted names that the source imports; known libraries among them are preloaded


@dataclass(frozen=True)
class Limits:
    timeout_s: float | None  # on the algorithm's self time; None for no limit
    memory_bytes: int
    disk_bytes: int = 256 * 2**20
    # On the self time between two calls of `func` or `llm`, or in one call of a served function. Exceeding it is a
    # `timeout`. It grows to ten times the run's longest gap so far.
    stall_s: float | None = None


@dataclass(frozen=True)
class Replica:
    """Trusted source from which `target(**arguments)` makes a function `(points, raw)` like `Host.evaluate`.

    A supervisor in a container may evaluate points with it, within the budget, and forward the points later.
    The host still evaluates each point, in order. No part of the replica reaches the run.
    """

    program: Program
    arguments: Mapping[str, Any]  # JSON values


@dataclass(frozen=True)
class Optimise:
    """A job type whose target is an optimiser, which calls the host through `func`."""

    budget: int
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    objectives: int
    constraints: int = 0
    kinds: tuple[str, ...] = ()  # "real", "integer" or "choice" for each variable; empty if all are real


@dataclass(frozen=True)
class Serve:
    """A job type whose target is a function, which the host calls from `Host.run_task`."""


@dataclass(frozen=True)
class Debug:
    """Console callbacks for an interactive run. Both are called in the process that called `Backend.run_job`."""

    write: Callable[[str], None]  # receives the run's output as it is printed
    read: Callable[[], str]  # returns a line for the debugger, or "" at the end of the input
    profile: bool = False


@dataclass(frozen=True)
class Job:
    program: Program
    call: Optimise | Serve
    seed: int  # below 2**31
    limits: Limits
    params: Mapping[str, Any] = field(default_factory=dict)  # values that `normalise_params` accepts
    offers_model: bool = False  # whether a constructor parameter named `llm` is given a callable
    replica: Replica | None = None
    debug: Debug | None = None


class Host(Protocol):
    """Trusted handler of one run's requests. Time spent in its methods is not charged to the algorithm.

    Any exception other than `EndRun` and `Reject` kills the run and propagates from `Backend.run_job`.
    """

    def evaluate(self, points: np.ndarray, raw: bool) -> np.ndarray:
        """Map finite, read-only (n, dim) points to their (n, objectives) values, with any penalty applied.

        With `raw` the values have no penalty, are followed by the constraints, and are NaN for a failed evaluation.
        If the points exceed the budget, evaluate those that fit and raise `EndRun`.
        """

    def run_task(self, function: HostedFunction) -> None:
        """Score a `Serve` job. Each call of `function` is made in the sandbox, on copies of its arguments."""

    def call_model(self, messages: Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None) -> str:
        """Return the response to `llm(messages, schema)`. `messages` and `schema` have already been validated."""

    def record_notes(self, values: Mapping[str, float]) -> None:
        """Record `values`, the finite numbers passed to `llm.note(name=value, ...)`."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    wall_s: float
    cpu_s: float
    peak_rss_mb: float
    error: str = ""  # one line, such as "ValueError: shapes differ"
    line: int | None = None  # in the entry module
    traceback: str = ""  # the program's own frames only
    output: str = ""  # the tail of the run's output
    loaded: bool = True  # False if it failed while its module ran, before the class was constructed
    cause: Cause = Cause.NONE
    old_numpy: bool = False  # whether the program used a name that NumPy 2 removed
    compile_s: float = 0.0  # the part of `wall_s` spent in numba's compiler, as reported by the untrusted run
    core_wait_s: float = 0.0  # time for which the run was runnable while unrelated processes had its core

    @property
    def is_overloaded(self) -> bool:
        """True if `core_wait_s` is large enough to affect `wall_s`, or a result that depends on a deadline."""
        return self.core_wait_s > max(_OVERLOAD_MIN_WAIT_S, _OVERLOAD_MIN_FRACTION * self.wall_s)


class Backend(Protocol):
    """One warm sandbox that serves one run at a time, for one worker."""

    name: str

    def run_job(self, job: Job, host: Host) -> Outcome: ...

    def close(self) -> None: ...
