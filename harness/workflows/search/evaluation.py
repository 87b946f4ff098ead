"""Evaluation of a generated program: racing, tuning and the full suite.

Feedback text becomes part of prompts, and so of the keys of stored model calls.
"""

from __future__ import annotations

import threading
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sandbox.protocol.job import Status
from sandbox.protocol.params import encode_params
from sandbox.protocol.signature import SEED_NAMES

from ...candidates import Algorithm, load_from_source
from ...candidates.defaults import rewrite_defaults
from ...candidates.space import Space, parse_space, read_space, sample_configurations
from ...checks.assessment import Assessment, assess_algorithm, assess_subset
from ...checks.calibration import create_calibrated_calculator
from ...config.searches import EvolveOptions
from ...digests import derive_seed
from ...engine.priority import PriorityThreadPool
from ...engine.session import Session
from ...errors import UsageError
from ..tune.search import tune_algorithm
from .candidate import GeneratedProgram, Score
from .race import Race, plan_rungs

_PROBE_COUNT = 3  # configurations sampled besides the defaults, so that good code with bad defaults is not dropped


@dataclass(frozen=True)
class _LoadedProgram:
    session: Session
    algorithm: Algorithm
    space: Space
    space_warning: str


class CandidateEvaluator:
    """A concurrent evaluator of candidates. The steps that depend on earlier candidates run in order of number.

    Every program gets a score, even an invalid one. Only an internal error raises an exception.
    """

    def __init__(self, session: Session, options: EvolveOptions, disguise_key: str | None) -> None:
        self._session, self._options, self._disguise_key = session, options, disguise_key
        self._calculator = create_calibrated_calculator(session)
        self.race = Race(options.strategy)
        self._rungs = plan_rungs(len(session.suite.problems) * session.suite.repeats)
        self._last_race_finished: threading.Event | None = None
        # More threads than workers, which would otherwise idle while a candidate waits for SMAC or for its last run.
        self._executor = PriorityThreadPool(session.engine.pool.size + 2, "harness-score")

    def submit_initial_runs(self, number: int, program: GeneratedProgram) -> Future[Any]:
        """Submit the runs of `program`, candidate `number`, that depend on no other candidate.

        Without racing, this includes all its runs. Calls may be in any order.
        """
        job = self._prefetch_first_rung if self._options.race else self._compute_score
        return self._executor.submit_job(number, partial(job, number, program))

    def submit_scoring(
        self, number: int, generation: int, program: GeneratedProgram, initial_runs: Future[Any]
    ) -> Future[Score]:
        """Submit the runs of `program` that follow `initial_runs`. Calls must be in order of `number`."""
        if not self._options.race:
            return initial_runs
        previous_race_finished, race_finished = self._last_race_finished, threading.Event()
        self._last_race_finished = race_finished

        def score_program_after_previous_race() -> Score:
            try:
                # No deadlock: both jobs were submitted earlier, with a number that is no higher, so they have threads.
                initial_runs.result()
                if previous_race_finished:
                    previous_race_finished.wait()
                return self._compute_score(number, program, generation, race_finished)
            finally:
                race_finished.set()

        return self._executor.submit_job(number, score_program_after_previous_race)

    def close(self, wait: bool) -> None:
        self._executor.close(wait)

    def _prefetch_first_rung(self, number: int, program: GeneratedProgram) -> None:
        """Execute the first-rung runs of `program`, so that the race reads them from the store."""
        if isinstance(loaded := self._load_program(number, program), _LoadedProgram):
            self._run_first_rung(loaded)

    def _compute_score(
        self, number: int, program: GeneratedProgram, generation: int = 0, race_finished: threading.Event | None = None
    ) -> Score:
        if isinstance(loaded := self._load_program(number, program), Score):
            return loaded
        untuned, rungs, should_tune = None, list[float](), True
        if race_finished:
            untuned, rungs = self._run_race(loaded, generation)
            should_tune = len(rungs) == len(self._rungs) and self.race.should_tune_candidate(rungs)
            self.race.record_rungs(generation, rungs)
            race_finished.set()
        tuned = self._tune_and_assess_program(loaded) if should_tune and (loaded.space or not untuned) else None
        # Values that were tuned on a few problems can be worse on the full suite.
        best = max(filter(None, (untuned, tuned)), key=_get_sort_key)
        return _build_score(loaded, best, rungs, is_dropped=0 < len(rungs) < len(self._rungs))

    def _load_program(self, number: int, program: GeneratedProgram) -> _LoadedProgram | Score:
        """Return the runnable form of `program`, or an invalid score if it has none."""
        function_names = self._session.suite.interface.function_names
        if "refused" in program.flags:
            return Score(Status.INVALID, program.reply, error=program.reply)
        if not program.source.strip():
            error = "The reply held no Python class or function." if program.reply.strip() else "The reply was empty."
            feedback = f"{error} Put the complete code in one ```python block."
            return Score(Status.INVALID, feedback, flags=["no_code"], error=error)
        algorithm = load_from_source(program.source, "candidate", program.class_name, function_names=function_names)
        name = algorithm.program.target
        if algorithm.needs_model:  # it would receive the session's model, with no limit on tokens
            error = "A candidate may not ask a language model. Remove the parameter `llm`."
            return Score(Status.INVALID, error, name, program.source, error=error)
        space, warning = (
            _find_space(algorithm, program) if self._options.trials and not algorithm.load_error else ({}, "")
        )
        # Lower numbers have priority, so that scores complete in order rather than all at the end.
        session = self._session.with_priority(number)
        return _LoadedProgram(session, replace(algorithm, label=name or "candidate"), space, warning)

    def _run_first_rung(self, loaded: _LoadedProgram) -> list[Assessment]:
        """Assess `loaded` with its defaults, and with the best sampled configuration if that is better on the first
        run.
        """

        def assess_params(params: dict[str, Any], run_count: int) -> Assessment:
            algorithm = replace(loaded.algorithm, params=params)
            return assess_subset(loaded.session, algorithm, self._disguise_key, self._calculator, run_count)

        defaults = assess_params({}, self._rungs[0])
        if not loaded.space or defaults.status == Status.TIMEOUT or not defaults.runs[0].record.loaded:
            return [defaults]
        seed, probe_count = derive_seed(self._options.seed, "probes"), min(_PROBE_COUNT, self._options.trials - 1)
        probes = [assess_params(params, 1) for params in [{}, *sample_configurations(loaded.space, probe_count, seed)]]
        params = dict(max(probes, key=_get_sort_key).algorithm.params)
        return [defaults, assess_params(params, self._rungs[0])] if params else [defaults]

    def _run_race(self, loaded: _LoadedProgram, generation: int) -> tuple[Assessment, list[float]]:
        """Race `loaded` in `generation`, and return its last assessment and its fitness at each rung reached.

        After a failure the list is empty.
        """
        first_rung = self._run_first_rung(loaded)
        best = max(first_rung, key=_get_sort_key)
        assessment, rungs = self._run_rungs(loaded.session, best.algorithm, generation)
        if rungs or best is first_rung[0]:
            return assessment, rungs
        # The sampled configuration may have caused the failure, so retry with the defaults.
        return self._run_rungs(loaded.session, loaded.algorithm, generation)

    def _run_rungs(self, session: Session, algorithm: Algorithm, generation: int) -> tuple[Assessment, list[float]]:
        rungs: list[float] = []
        for rung, run_count in enumerate(self._rungs[:-1]):
            assessment = assess_subset(session, algorithm, self._disguise_key, self._calculator, run_count)
            if not assessment.is_valid:
                return assessment, []
            rungs.append(assessment.fitness)
            if not self.race.should_promote_candidate(generation, rung, assessment.fitness):
                return assessment, rungs
        assessment = assess_algorithm(session, algorithm, self._disguise_key, self._calculator)
        return assessment, [*rungs, assessment.fitness] if assessment.is_valid else []

    def _tune_and_assess_program(self, loaded: _LoadedProgram) -> Assessment:
        session, algorithm, params = loaded.session, loaded.algorithm, {}
        if loaded.space:
            tuning = tune_algorithm(
                session, algorithm, loaded.space, self._calculator, self._options.trials, self._disguise_key
            )
            if not tuning.smoke_run.is_ok:
                return Assessment([tuning.smoke_run], self._calculator)
            params = tuning.params
        return assess_algorithm(session, replace(algorithm, params=params), self._disguise_key, self._calculator)


def _get_sort_key(assessment: Assessment) -> tuple[bool, float]:
    return assessment.is_valid, assessment.fitness


def _build_score(loaded: _LoadedProgram, assessment: Assessment, rungs: list[float], is_dropped: bool) -> Score:
    params, run_count = dict(assessment.algorithm.params), len(assessment.runs)
    notes = [
        f"It fell behind other candidates, so it was stopped after these {run_count} runs." if is_dropped else "",
        loaded.space_warning,
        f"Tuning set {', '.join(f'{key}={value!r}' for key, value in params.items())}." if params else "",
    ]
    conditional_flags = {"bad_space": loaded.space_warning, "dropped": is_dropped}
    return Score(
        status=assessment.status,
        feedback="\n".join([assessment.feedback, *filter(None, notes)]),
        name=loaded.algorithm.program.target,
        source=rewrite_defaults(loaded.algorithm, params),
        params=encode_params(params),
        fitness=assessment.fitness,
        fitness_sd=assessment.fitness_sd,
        wall_s=assessment.wall_s,
        flags=[*assessment.flags, *(flag for flag, applies in conditional_flags.items() if applies)],
        error="" if assessment.is_valid else assessment.failures[0].record.error,
        rungs=rungs,
        dropped_after=run_count if is_dropped else None,
    )


def _find_space(algorithm: Algorithm, program: GeneratedProgram) -> tuple[Space, str]:
    """Return the tunable part of the space that `algorithm` or `program` declares, and a warning about the rest."""
    try:
        declared = read_space(program.source) or (parse_space(program.space) if program.space else None)
    except UsageError as error:
        return {}, f"It was not tuned. {error}"
    if declared is None:
        return {}, "It was not tuned, because it gave no space." if algorithm.constructor.hyperparameters else ""
    # Tuning a seed would make it constant.
    space = {
        name: values
        for name, values in declared.items()
        if algorithm.constructor.accepts_parameter(name) and name not in SEED_NAMES
    }
    excluded = ", ".join(name for name in declared if name not in space)
    return space, f"Not tuned, since the code takes no such hyperparameters: {excluded:.300}." if excluded else ""
