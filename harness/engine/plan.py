"""The plan of a command's runs: problems, budgets, seeds, limits and secret instances."""

from __future__ import annotations

import hmac
import os
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import suites
from reports.limits import MAX_RUNS
from sandbox.protocol.job import Limits
from suites.instances import is_formula

from .. import candidates
from ..candidates import Algorithm, Role
from ..candidates.loading import AlgorithmName
from ..config.options import DEFAULT_MEMORY, Options
from ..digests import compute_digest, derive_seed
from ..errors import UsageError
from ..storage.runs import RunSpec
from ..storage.schema import MAX_LOG_NUMBERS
from ..storage.store import Store

# A hanging candidate costs at most two stall timeouts (its first run and a concurrent one): under three minutes.
DEFAULT_STALL_S = 80.0
_NOISE_SAMPLE_SIZE = 30


class Plan:
    def __init__(self, options: Options, suite: suites.Suite, store: Store, model: str | None) -> None:
        """Build the plan for `suite`. `model` is the identity of the available language model, if any."""
        self._options, self._store, self._model = options, store, model
        problems = [self._configure_problem(problem) for problem in suite.problems]
        # The problems at each budget of a sweep. Otherwise there is one group, in which each may have its own.
        groups = (
            tuple(problem.with_budget(suite.get_problem_budget(problem, budget)) for problem in problems)
            for budget in options.budget or [0]
        )
        self.sweep = list(dict.fromkeys(groups))  # tasks without an evaluation limit are equal at every budget
        self.suite = replace(
            suite,
            problems=tuple(problem for group in self.sweep for problem in group),
            budget=max(map(suite.get_problem_budget, self.sweep[-1])),
            repeats=options.repeats or suite.repeats,
        )
        for problem in self.suite.problems:
            log_size = self.suite.get_problem_budget(problem) * sum(problem.column_counts)
            if log_size > MAX_LOG_NUMBERS:
                raise UsageError(
                    f"A run on {problem.name} would log {log_size:,} numbers, and the limit is {MAX_LOG_NUMBERS:,}: "
                    "the budget times the variables, objectives and constraints. Lower the budget."
                )

    def load_candidates(self, names: AlgorithmName | Iterable[AlgorithmName]) -> list[Algorithm]:
        """Load `names` for the suite's interface, and apply the parameters from the options."""
        return candidates.apply_params(
            candidates.load_algorithms(names, function_names=self.suite.interface.function_names), self._options.params
        )

    def load_baselines(self, choice: str | Sequence[AlgorithmName]) -> list[Algorithm]:
        suite = self.suite
        objectives = max(problem.objectives for problem in suite.problems)
        return candidates.load_baselines(
            choice, objectives=objectives, budget=suite.budget, function_names=suite.interface.function_names
        )

    def validate_algorithms(self, algorithms: Sequence[Algorithm]) -> None:
        """Raise UsageError if any of `algorithms` is incompatible with the suite, or there are too many runs."""
        for algorithm in algorithms:
            builtin, interface = algorithm.builtin, self.suite.interface
            if builtin and not interface.accepts_function(builtin.function_name):
                actual = f"a function {builtin.function_name}" if builtin.function_name else "an optimiser"
                expected = interface.format_name("a function ")
                raise UsageError(f"{builtin.name} is {actual}, but the suite {self.suite.name} requires {expected}.")
            if builtin and builtin.single_objective_only and not self.suite.is_single_objective:
                raise UsageError(
                    f"{builtin.name} supports only one objective, but suite {self.suite.name} has several."
                )
            if builtin and builtin.needs_model and not self._model:
                raise UsageError(f"{builtin.name} requires a language model. Set --model.")
        if (run_count := len(algorithms) * len(self.suite.problems) * self.suite.repeats) > MAX_RUNS:
            raise UsageError(
                f"{len(self.suite.problems):,} problems × {self.suite.repeats:,} repeats × {len(algorithms):,} "
                f"algorithms is {run_count:,} runs; the limit is {MAX_RUNS:,} per command."
            )

    @property
    def uses_disguise(self) -> bool:
        return self._options.disguises_public_problems and any(map(self._can_disguise_problem, self.suite.problems))

    def get_disguise_key(self, *scope: Any) -> str | None:
        """Return the user's disguise key, or else a random key stored for `scope`. Return None if nothing is disguised.

        `scope` identifies what is evaluated, such as the candidates' identities: new code gets a new key, and a
        repeated command reuses its stored runs.
        """
        return (self._options.disguise_key or self.get_secret_key(*scope)) if self.uses_disguise else None

    def get_secret_key(self, *scope: Any) -> str:
        """Return the secret key for `scope`.

        If HARNESS_SECRET is set, the key is derived from it, so that it is stable where no store persists between jobs,
        as in CI.
        """
        # The letter keeps a spreadsheet from reading the key as a number.
        if secret := os.environ.get("HARNESS_SECRET"):
            return "k" + hmac.new(os.fsencode(secret), compute_digest(*scope).encode(), "sha256").hexdigest()[:24]
        return self._store.put_entry_if_absent("disguise", compute_digest(*scope), f"k{secrets.token_hex(12)}")

    @property
    def can_stall(self) -> bool:
        """Whether stall detection applies.

        If the candidate's function is called only once, inactivity does not indicate a hang.
        """
        return not any(problem.interface.calls_once for problem in self.suite.problems)

    def get_limits(self, algorithm: Algorithm) -> Limits:
        """Return the resource limits of `algorithm`.

        Built-ins are trusted to terminate, and some take hours, so they have a timeout only as candidates and only if
        it is explicit.
        """
        options = self._options
        if algorithm.builtin and algorithm.role == Role.BASELINE:
            return Limits(None, max(options.memory, DEFAULT_MEMORY))
        if algorithm.builtin or options.timeout:
            return Limits(options.timeout, options.memory)
        return Limits(options.default_timeout_s, options.memory, stall_s=DEFAULT_STALL_S if self.can_stall else None)

    def build_specs(
        self,
        algorithm: Algorithm,
        *,
        disguise: str | None = None,
        problems: Iterable[suites.Task] | None = None,
        repeats: Iterable[int] | None = None,
        budget: int | None = None,
        stream: str = "",
        keeps_log: bool | None = None,
    ) -> list[RunSpec]:
        """Return the run specs of `algorithm` on the suite, or on a subset of it. Each `stream` has distinct seeds."""
        repeat_indices = list(range(self.suite.repeats) if repeats is None else repeats)
        limits, model = self.get_limits(algorithm), self._model if algorithm.needs_model else None
        keeps_log = self._options.stores_evaluation_logs if keeps_log is None else keeps_log
        return [
            RunSpec(
                algorithm,
                problem,
                repeat,
                self.suite.get_problem_budget(problem, budget),
                derive_seed(self._options.seed, problem.name, repeat, stream),
                limits,
                disguise if self._can_disguise_problem(problem) else None,
                model,
                keeps_log=keeps_log or not is_formula(problem),
            )
            for problem in (self.suite.problems if problems is None else problems)
            for repeat in repeat_indices
        ]

    def _can_disguise_problem(self, problem: suites.Task) -> bool:
        return problem.is_public or self._options.disguises_user_problems

    def _configure_problem(self, problem: suites.Task) -> suites.Task:
        if self._options.fitness == "aocc":
            if problem.is_noisy:
                raise UsageError(
                    f"--fitness aocc needs a best-so-far curve, which is undefined on the noisy problem {problem.name}."
                )
            if problem.objectives > 1 or problem.is_user_defined or not _has_known_optimum(problem):
                raise UsageError(
                    f"--fitness aocc requires one objective with a known optimum, which {problem.name} lacks."
                )
            problem = problem.with_fields(metric="aocc")
        if problem.source.noise and not problem.source.spread:
            problem = problem.with_fields(spread=self._estimate_standard_deviations(problem))
        return problem

    def _estimate_standard_deviations(self, problem: suites.Task) -> tuple[float, ...]:
        from reports.statistics.reference_point import remove_penalties

        name = suites.hash_definition(problem.with_fields(noise=0.0))
        if (standard_deviations := self._store.read_entry("spread", name)) is None:
            values = problem.sample_objectives(_NOISE_SAMPLE_SIZE)
            if len(values) < 2:
                raise UsageError(
                    f"Cannot scale the noise of {problem.name}: {len(values)} of {_NOISE_SAMPLE_SIZE} sampled points "
                    "are usable, and at least 2 are required."
                )
            standard_deviations = self._store.put_entry_if_absent(
                "spread", name, np.std(remove_penalties(values), axis=0).tolist()
            )
        return tuple(standard_deviations)


def _has_known_optimum(problem: suites.Task) -> bool:
    return "optimum" in suites.build_instance(problem).metadata
