"""A benchmark: the runs of algorithms on a suite, their checks and their results. Shared by several workflows."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import reports

from ..candidates import Algorithm, Role
from ..checks.racing import race_algorithms
from ..checks.secret_instances import run_secret_checks
from ..checks.seeds import add_seed_flags, check_seeds
from ..engine.eta import EtaEstimator
from ..engine.passes import run_interleaved_passes
from ..engine.session import Session
from ..errors import UsageError
from ..results.comparison import Comparison
from ..results.failures import describe_unreached_reference
from ..results.provenance import build_provenance, format_debug_command
from ..results.ranking import AlgorithmRuns
from ..results.scoring import ScoreCalculator
from ..storage.runs import Flag, Run, RunSpec


@dataclass(frozen=True)
class Benchmark:
    algorithm_runs: list[AlgorithmRuns]  # in input order, repeated for each budget of a sweep
    calculator: ScoreCalculator
    comparison: Comparison

    @property
    def runs(self) -> list[Run]:
        return [run for entry in self.algorithm_runs for run in entry.runs]

    def rank_algorithms(self) -> list[AlgorithmRuns]:
        """Return the recommended leader, then the other algorithms in the report's order. Requires a single budget."""
        by_label = {entry.algorithm.label: entry for entry in self.algorithm_runs}
        analysis = self.comparison.analysis
        if not isinstance(analysis, reports.Analysis):
            return []
        labels = sorted(analysis.algorithms, key=lambda label: label != analysis.recommendation.leader)
        return [by_label[label] for label in labels]


def run_benchmark(
    session: Session,
    algorithms: Sequence[Algorithm],
    command: Sequence[str],
    disguise_key: str | None,
    *,
    stream: str = "",
    survivor_count: int | None = None,
) -> Benchmark:
    """Run `algorithms`, which must have distinct labels, with the seed checks and the checks on secret instances.

    A nonempty `stream` selects separate seeds and secret instances, for validating the result of a search.
    `survivor_count` enables racing, and is the number of candidates that must survive.
    """
    # With the disguise key used for tuning, a value overfitted to that instance would appear to be an improvement.
    stream_key = f"{disguise_key}-{stream}" if disguise_key and stream else disguise_key
    algorithm_runs, secret_checks, seed_checks = list[AlgorithmRuns](), list[dict[str, Any]](), dict[str, str]()
    for problems in session.plan.sweep:
        passes = [
            session.plan.build_specs(algorithm, problems=problems, disguise=stream_key, stream=stream, keeps_log=True)
            for algorithm in algorithms
        ]
        budget_entries, checks = _run_and_check_passes(session, passes, survivor_count, seed_checks)
        algorithm_runs += budget_entries
        secret_checks += checks
    runs = [run for entry in algorithm_runs for run in entry.runs]
    calculator = ScoreCalculator(session.store, runs)
    _check_references(runs, calculator, session)
    comparison = build_comparison(
        session, algorithm_runs, calculator, command, disguise_key, secret_checks, seed_checks=seed_checks
    )
    return Benchmark(algorithm_runs, calculator, comparison)


def build_comparison(
    session: Session,
    algorithm_runs: Sequence[AlgorithmRuns],
    calculator: ScoreCalculator,
    command: Sequence[str],
    disguise_key: str | None,
    secret_checks: Sequence[dict[str, Any]] = (),
    **metadata: Any,
) -> Comparison:
    """Return the comparison of the completed runs in `algorithm_runs`, with `metadata` added to its provenance."""
    import pandas as pd

    from ..results.frames import build_results

    runs = [run for entry in algorithm_runs for run in entry.runs]
    dropped_after = {id(run): len(entry.runs) for entry in algorithm_runs if entry.dropped for run in entry.runs}

    def get_extra_columns(run: Run) -> dict[str, Any]:
        has_failed = not run.is_ok and run.record.wall_s is not None
        racing_columns = {"dropped_after": dropped_after.get(id(run))} if dropped_after else {}
        return {"debug": format_debug_command(run, session.options) if has_failed else "", **racing_columns}

    results = build_results(runs, calculator, session.store, get_extra_columns)
    provenance_entry = build_provenance(session, command, runs, disguise_key) | metadata
    return Comparison(replace(results, provenance=[provenance_entry], secret=pd.DataFrame(secret_checks)))


def _run_and_check_passes(
    session: Session, passes: Sequence[list[RunSpec]], survivor_count: int | None, seed_checks: dict[str, str]
) -> tuple[list[AlgorithmRuns], list[dict[str, Any]]]:
    """Run and check `passes`. Repeat the race with more survivors while flagged candidates displace eligible ones."""
    flagged_count = 0
    while True:
        algorithm_runs = _run_passes(session, passes, survivor_count and survivor_count + flagged_count, seed_checks)
        checks = run_secret_checks(session, algorithm_runs)
        memorised_labels = {check["algorithm"] for check in checks if check["memorised"]}
        algorithm_runs = [
            entry.with_flags(Flag.MEMORISED) if entry.algorithm.label in memorised_labels else entry
            for entry in algorithm_runs
        ]
        survivors = [entry for entry in algorithm_runs if entry.algorithm.role == Role.CANDIDATE and not entry.dropped]
        eligible_count = sum(entry.is_eligible for entry in survivors)
        if not survivor_count or eligible_count >= survivor_count or len(survivors) - eligible_count <= flagged_count:
            return algorithm_runs, checks
        flagged_count = len(survivors) - eligible_count


def _run_passes(
    session: Session, passes: Sequence[list[RunSpec]], survivor_count: int | None, seed_checks: dict[str, str]
) -> list[AlgorithmRuns]:
    """Run `passes`, which lists the candidates first. Skip the baselines if every run of a race failed."""
    candidate_passes = [specs for specs in passes if specs[0].algorithm.role == Role.CANDIDATE]
    runs_by_index = (
        race_algorithms(session, candidate_passes, survivor_count) if survivor_count and candidate_passes else {}
    )
    remaining_passes = {index: specs for index, specs in enumerate(passes) if index not in runs_by_index}
    if (
        candidate_passes
        and len(runs_by_index) == len(candidate_passes)
        and not any(run.is_ok for entry in runs_by_index.values() for run in entry.runs)
    ):
        remaining_passes = {}
    forecast = EtaEstimator(session, list(remaining_passes.values()))
    for index, runs in zip(
        remaining_passes,
        run_interleaved_passes(session.engine, list(remaining_passes.values()), forecast.record_run),
        strict=True,
    ):
        algorithm = passes[index][0].algorithm
        # The contract test covers built-ins, and an extra run of a slow one would take hours.
        check = None if algorithm.builtin else check_seeds(session.engine, runs)
        if check:
            seed_checks[algorithm.label] = str(check)
        if runs:
            runs_by_index[index] = AlgorithmRuns(algorithm, add_seed_flags(runs, check))
    return [runs_by_index[index] for index in sorted(runs_by_index)]


def _check_references(runs: Sequence[Run], calculator: ScoreCalculator, session: Session) -> None:
    """Warn or raise UsageError if none of `runs` dominates a user's reference point.

    Every hypervolume is then 0, which usually indicates a wrong reference point.
    """
    referenced_runs = [
        run
        for run in runs
        if run.spec.problem.measure.reference and run.spec.problem.is_user_defined and run.record.feasible
    ]
    unreached_problems = {
        run.spec.problem.name: run.spec.problem for run in referenced_runs if run.spec.problem.objectives > 1
    }
    for run in referenced_runs:
        if (
            run.spec.problem.name in unreached_problems
            and calculator.get_metric(run.spec).compute_columns(run.record.trace)["hv"] > 0
        ):
            del unreached_problems[run.spec.problem.name]
    for problem in unreached_problems.values():
        hint = "The runs are stored, so changing the reference point needs no rerun."
        message = f"{describe_unreached_reference(problem)} {hint}"
        if len(unreached_problems) == len(session.plan.sweep[0]) and any(
            run.spec.algorithm.builtin for run in referenced_runs
        ):
            raise UsageError(message)
        logging.getLogger("harness").warning(message)
