"""The search for one algorithm's best hyperparameters."""

from __future__ import annotations

import itertools
import math
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from sandbox.protocol.params import decode_params, encode_params

from ...candidates import Algorithm
from ...candidates.space import (
    Space,
    check_space_parameters,
    count_configurations,
    list_configurations,
    sample_configurations,
)
from ...config.searches import DEFAULT_TRIALS
from ...digests import compute_digest, derive_seed
from ...engine.passes import run_pass
from ...engine.session import Session
from ...results.scoring import ScoreCalculator
from ...storage.runs import Record, Run, RunSpec
from ...storage.schema import encode_space

SMOKE_BUDGET = 50
PROBLEMS_PER_TRIAL = 3
# Independent of --jobs, so that a search is reproducible on any machine. Twelve runs saturate ten workers.
_TRIALS_IN_FLIGHT = 4


@dataclass(frozen=True)
class TuningTrial:
    params: dict[str, Any]  # empty for the defaults
    fidelity: float  # the fraction of the full budget, or of a task's instances
    runs: list[Run]
    calculator: ScoreCalculator

    @property
    def budget(self) -> int:
        return max(run.spec.budget for run in self.runs)

    @property
    def failure(self) -> Run | None:
        return next((run for run in self.runs if not run.is_ok), None)

    @property
    def fitness(self) -> float:
        return 0.0 if self.failure else fmean(map(self.calculator.compute_fitness, self.runs))


@dataclass(frozen=True)
class TuningSearch:
    smoke_run: Run
    trials: list[TuningTrial]  # the defaults first; empty if the smoke run failed
    is_exhausted: bool = False  # every configuration was tried before the trial limit was reached

    @property
    def best_trial(self) -> TuningTrial:
        """The best trial at the full budget. Failed trials rank last, and the defaults win a tie."""
        full_budget_trials = [trial for trial in self.trials if trial.fidelity == 1]
        return max(full_budget_trials, key=lambda trial: (not trial.failure, trial.fitness))

    @property
    def params(self) -> dict[str, Any]:
        return self.best_trial.params if self.trials else {}

    @property
    def has_only_failed_configurations(self) -> bool:
        """Return True if configurations other than the defaults were tried, and all of them failed."""
        return len(self.trials) > 1 and all(trial.failure for trial in self.trials[1:])


def tune_algorithm(
    session: Session,
    algorithm: Algorithm,
    space: Space,
    calculator: ScoreCalculator,
    trial_count: int = DEFAULT_TRIALS,
    disguise: str | None = None,
    on_trial: Callable[[TuningTrial], None] = lambda trial: None,
) -> TuningSearch:
    """Search `space` for the best hyperparameters of `algorithm`, in at most `trial_count` trials.

    Thread-safe and deterministic. Raises UsageError if `space` does not match the constructor's parameters.
    """
    check_space_parameters(algorithm, space)
    runner = _TrialRunner(session, algorithm, calculator, disguise, on_trial)
    seed, configuration_count = derive_seed(session.options.seed, "tuning"), count_configurations(space)
    smoke_run = runner.run_smoke_test(sample_configurations(space, 1, seed)[0])
    if not smoke_run.is_ok:
        smoke_run = runner.run_smoke_test({})  # one failing configuration does not imply that the defaults fail
        if not smoke_run.is_ok:
            return TuningSearch(smoke_run, [])
    defaults = runner.submit_trial({}, 1.0)
    # SMAC's configurations are stored, so that a finished search replays without seconds of model fitting.
    scoring = [
        (metric.stored_name, metric.problem.measure.reference) for metric in map(calculator.get_metric, defaults.specs)
    ]
    plan_key = compute_digest(
        [spec.key for spec in defaults.specs], scoring, encode_space(space), trial_count, version("smac")
    )
    plan = session.store.read_entry("tuning", plan_key)
    if plan is not None:
        plan = [(decode_params(params), fidelity) for params, fidelity in plan]
    elif configuration_count < trial_count:
        plan = [(params, 1.0) for params in list_configurations(space)]
    if plan is None:
        completed_trials = [runner.wait_for_trial(defaults)]
        completed_trials += _run_smac_trials(runner, space, trial_count - 1, seed, completed_trials[0])
        stored_plan = [(encode_params(trial.params), trial.fidelity) for trial in completed_trials[1:]]
        session.store.put_entry(
            "tuning", plan_key, stored_plan, problems=(spec.identity.problem for spec in defaults.specs)
        )
    else:
        completed_trials = [
            runner.wait_for_trial(pending) for pending in [defaults, *itertools.starmap(runner.submit_trial, plan)]
        ]
    return TuningSearch(
        smoke_run,
        completed_trials,
        is_exhausted=len(completed_trials) < trial_count or configuration_count < trial_count,
    )


@dataclass(frozen=True)
class _PendingTrial:
    params: dict[str, Any]
    fidelity: float
    specs: list[RunSpec]
    futures: list[Future[Record]]


@dataclass(frozen=True)
class _TrialRunner:
    session: Session
    algorithm: Algorithm
    calculator: ScoreCalculator
    disguise: str | None
    on_trial: Callable[[TuningTrial], None]

    def run_smoke_test(self, params: Mapping[str, Any]) -> Run:
        spec = self._plan_runs(params, 1.0)[0]
        return run_pass(self.session.engine, [replace(spec, budget=min(SMOKE_BUDGET, spec.budget))])[0]

    def submit_trial(self, params: dict[str, Any], fidelity: float) -> _PendingTrial:
        specs = self._plan_runs(params, fidelity)
        return _PendingTrial(params, fidelity, specs, [self.session.engine.submit_run(spec) for spec in specs])

    def wait_for_trial(self, pending: _PendingTrial) -> TuningTrial:
        runs = [Run(spec, future.result()) for spec, future in zip(pending.specs, pending.futures, strict=True)]
        trial = TuningTrial(pending.params, pending.fidelity, runs, self.calculator)
        self.on_trial(trial)
        return trial

    def _plan_runs(self, params: Mapping[str, Any], fidelity: float) -> list[RunSpec]:
        suite = self.session.suite
        problem_indices = {
            step * (len(suite.problems) - 1) // (PROBLEMS_PER_TRIAL - 1) for step in range(PROBLEMS_PER_TRIAL)
        }
        repeats = range(1)
        if not suite.problems[0].get_budget(suite.budget):
            # A task has no budget to halve, so its fidelity is the number of instances. A repeat index selects an
            # instance. These indices follow the suite's, which are reserved for validating the tuned values.
            instance_count = round(2 * fidelity) * math.ceil(PROBLEMS_PER_TRIAL / len(problem_indices))
            repeats = range(suite.repeats, suite.repeats + instance_count)
        specs = self.session.plan.build_specs(
            replace(self.algorithm, params={**self.algorithm.params, **params}),
            disguise=self.disguise,
            problems=[suite.problems[index] for index in sorted(problem_indices)],
            repeats=repeats,
            stream="tuning",
        )
        return [replace(spec, budget=max(1, round(fidelity * spec.budget))) for spec in specs]


def _run_smac_trials(
    runner: _TrialRunner, space: Space, trial_count: int, seed: int, defaults: TuningTrial
) -> Iterator[TuningTrial]:
    if not trial_count:
        return
    from .smac_advisor import Advisor

    with tempfile.TemporaryDirectory(prefix="harness-smac-") as scratch_directory:
        advisor = Advisor(space, trial_count, seed, Path(scratch_directory))
        advisor.tell_defaults(runner.algorithm.constructor.defaults, 1 - defaults.fitness)
        suggestions = itertools.islice(iter(advisor.ask, None), trial_count)
        in_flight = deque(itertools.starmap(runner.submit_trial, itertools.islice(suggestions, _TRIALS_IN_FLIGHT)))
        while in_flight:
            trial = runner.wait_for_trial(in_flight.popleft())
            advisor.tell(1 - trial.fitness)
            in_flight.extend(itertools.starmap(runner.submit_trial, itertools.islice(suggestions, 1)))
            yield trial
