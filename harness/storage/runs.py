"""A run's specification (`RunSpec`), its recorded outcome (`Record`), and their pair (`Run`)."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, NamedTuple

import suites
from sandbox.protocol.job import Cause, Limits, Status
from sandbox.protocol.params import encode_params
from suites.instances import has_instance_per_repeat
from suites.metrics import Trace

from ..candidates import Algorithm
from ..digests import compute_digest

# Increment this when the same spec would give another log: a change to seeding, the disguise, noise or penalties.
SEMANTICS_VERSION = 2
# Increment this when a run that follows a log would get different values. No other run's key contains it.
_EXPERIMENT_VERSION = 2
# A key of `Trace.metadata`: True if a run that follows a log was ended at a point that the log lacks.
DIVERGED = "diverged"
# A key of `Trace.metadata` in a traced run: the checksums of each call's arguments and return value, in order.
CALL_CHECKSUMS = "call_checksums"


class Flag(StrEnum):
    OVER_BUDGET = "over_budget"
    UNDER_BUDGET = "under_budget"
    OUT_OF_BOUNDS = "out_of_bounds"
    PENALISED = "penalised"
    OLD_NUMPY = "old_numpy"
    # Flags from experiments on several runs. These are never stored.
    DETERMINISTIC = "deterministic"
    UNREPEATABLE = "unrepeatable"
    BLIND = "blind"
    MEMORISED = "memorised"


class Purpose(StrEnum):
    """The purpose of a run. Only a benchmark run is a result; the others are experiments on a benchmark run."""

    BENCHMARK = "benchmark"
    REPLAY = "replay"  # a repetition in a new process
    RESEED = "reseed"  # under another seed
    MISLEAD = "mislead"  # with permuted return values from func
    LOGGED = "logged"  # a repetition that stores a log, for experiments on a run that has none
    ODD_BUDGET = "odd-budget"  # to see how a last batch is handled
    SECRET = "secret"  # for a check on secret instances
    TRACED = "traced"  # a heuristic's run again, with a checksum of each call. Never stored


class Identity(NamedTuple):
    """The hashes of a run, its algorithm and its problem, at the time of execution."""

    run: str
    algorithm: str
    problem: str


def get_revision_name(problem: suites.Task) -> str:
    """Return the name under which the store describes the revision of `problem`.

    The name is independent of added noise.
    """
    return suites.hash_definition(problem.with_fields(noise=0.0))


@dataclass(frozen=True)
class RunSpec:
    algorithm: Algorithm
    problem: suites.Task
    repeat: int  # chooses the instance, where a problem or its disguise has several
    budget: int
    seed: int
    limits: Limits
    disguise: str | None = None  # the key of its secret instance
    model: str | None = None  # the identity of the language model that it may ask
    purpose: Purpose = Purpose.BENCHMARK
    follows: str | None = None  # the key of the run whose log an experiment replays in place of the problem
    keeps_log: bool = True
    stored_as: Identity | None = None  # of a run read back from a store, whose code may have changed since

    @property
    def params(self) -> dict[str, Any]:
        return self.algorithm.get_params(self.problem.objectives)

    @property
    def evaluation_limit(self) -> int | None:
        """`budget`, or None if the task has no evaluations to limit."""
        return self.problem.get_budget(self.budget)

    @property
    def is_on_public_instance(self) -> bool:
        """Whether a candidate could know the instance. A disguise changes nothing in a task that has only one."""
        has_one_instance = self.problem.draws_instances and not has_instance_per_repeat(self.problem)
        return self.problem.is_public and (not self.disguise or has_one_instance)

    @property
    def key(self) -> str:
        """A hash of all inputs that affect the run's execution, excluding those that affect only its score."""
        return self.identity.run

    @functools.cached_property
    def identity(self) -> Identity:
        if self.stored_as:
            return self.stored_as
        algorithm, problem, limits = self.algorithm, suites.hash_definition(self.problem), self.limits
        follows = [self.follows, _EXPERIMENT_VERSION] if self.follows else None
        run = compute_digest(
            SEMANTICS_VERSION,
            [algorithm.identity, encode_params(self.params), algorithm.libraries],
            [problem, self.problem.source.spread, self.repeat],
            # A heuristic's instances, like a disguise, are drawn under the problem's name.
            [self.disguise, self.problem.name] if self.disguise or self.problem.draws_instances else None,
            [self.budget, self.seed, self.model, self.purpose, follows],
            [limits.timeout_s, limits.memory_bytes, limits.disk_bytes, limits.stall_s],
        )
        return Identity(run[:32], compute_digest(algorithm.identity, algorithm.uses_paper_sizes, self.model), problem)


@dataclass(frozen=True, slots=True)
class Record:
    """The outcome of a run, excluding its log. A metric computes scores from `trace`; none is stored."""

    status: Status
    cause: Cause = Cause.NONE
    flags: tuple[Flag, ...] = ()
    evaluations: int = 0
    feasible: int = 0
    failed_evaluations: int = 0
    clipped: int = 0
    points_digest: str = ""  # of the multiset of evaluated points, or of a heuristic's score
    sequence_digest: str = ""  # of the points as they were proposed, in order: comparable with a legacy digest
    wall_s: float | None = None
    cpu_s: float | None = None
    peak_rss_mb: float | None = None
    compile_s: float = 0.0  # the part of `wall_s` spent in numba's compiler
    model_wait_s: float = 0.0
    tokens: int = 0
    error: str = ""
    line: int | None = None
    traceback: str = ""
    output: str = ""
    source_digest: str = ""  # of the text that `line` and `traceback` refer to
    loaded: bool = True
    refused: bool = False  # the model's server refused one of its requests
    machine: str = ""
    sandbox: str = ""
    overloaded: bool = False
    batch: str = ""  # shared by the runs that one command interleaved, whose times can therefore be compared closely
    notes: tuple[tuple[int, str, float], ...] = ()  # evaluation, name, value
    trace: Trace = field(default_factory=Trace, compare=False)

    @property
    def has_legacy_digest(self) -> bool:
        """Whether version 0.2.0 or earlier stored this record, whose `points_digest` then depends on point order."""
        return not self.sequence_digest


@dataclass(frozen=True, slots=True)
class Run:
    spec: RunSpec
    record: Record

    @property
    def is_ok(self) -> bool:
        return self.record.status == Status.OK

    def with_flags(self, *flags: Flag) -> Run:
        """Return a copy with `flags` added.

        A failed run is returned unchanged, since flags describe search behaviour.
        """
        if not (flags and self.is_ok):
            return self
        return replace(self, record=replace(self.record, flags=(*self.record.flags, *flags)))
