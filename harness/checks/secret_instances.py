"""The checks on secret instances that a verdict requires, and their storage for later reports."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from reports.statistics.paired import Outcome, compare_paired
from reports.statistics.recommendation import INFLATION_TEST, CheckOutcome, MissingCheck
from reports.statistics.sequential import run_sequential_test
from reports.statistics.significance import ALPHA
from reports.tables.differences import describe_difference

from ..digests import compute_digest
from ..engine.session import Session
from ..results.ranking import AlgorithmRuns, analyse_algorithms
from ..results.samples import make_samples
from ..results.scoring import ScoreCalculator
from ..storage.runs import Run
from .inflation import check_inflation, find_varying_tasks, make_secret_samples
from .secret_runs import SecretCheck, SecretRuns, compute_per_problem_counts

TOPIC = "secret-checks"
_MIN_PAIRS = 8
_FUTILITY_P = 0.5


def run_secret_checks(session: Session, algorithms: Sequence[AlgorithmRuns]) -> list[dict[str, Any]]:
    """Return the rows of `Results.secret` for `algorithms`, whose runs must have the same budget."""
    user_algorithms = [
        algorithm_runs
        for algorithm_runs in algorithms
        if algorithm_runs.is_eligible and not algorithm_runs.algorithm.builtin
    ]
    if len(algorithms) < 2 or not any(
        run.spec.is_on_public_instance for algorithm_runs in user_algorithms for run in algorithm_runs.runs
    ):
        return []
    import pandas as pd

    by_label = {algorithm_runs.algorithm.label: algorithm_runs for algorithm_runs in algorithms}
    calculator = ScoreCalculator(session.store, (run for algorithm_runs in algorithms for run in algorithm_runs.runs))
    analysis, rows = analyse_algorithms(algorithms, calculator, session.store), list[dict[str, Any]]()
    while missing_checks := analysis.build_recommendation(pd.DataFrame(rows)).find_missing_checks():
        for missing in missing_checks:
            algorithm_runs, opponent = by_label[missing.algorithm], by_label.get(missing.rival)
            if missing.test == INFLATION_TEST:
                check = check_inflation(session, algorithm_runs, opponent, calculator)
            else:
                check = check_lead(session, algorithm_runs, by_label[missing.rival], calculator)
            rows.append(_tabulate_check(missing, check, algorithm_runs))
            _store_check(session, rows[-1], algorithm_runs, opponent)
    return rows


def check_lead(
    session: Session, algorithm_runs: AlgorithmRuns, opponent: AlgorithmRuns, calculator: ScoreCalculator
) -> SecretCheck:
    """Test whether `algorithm_runs` beats `opponent` on secret instances.

    Secret instances have optima that are neither central nor on a bound or, for a task, are newly generated.
    """
    key = session.plan.get_secret_key("lead", algorithm_runs.algorithm.identity)
    runs, opponent_runs = SecretRuns(session, algorithm_runs, key), SecretRuns(session, opponent, key)
    problems = (
        find_varying_tasks(runs, opponent_runs) if session.suite.problems[0].draws_instances else list(runs.public)
    )
    if not problems:
        return SecretCheck(CheckOutcome.NO_SECRET_INSTANCES, "the task's instances never vary")

    get_samples = partial(make_secret_samples, runs, opponent_runs, problems, calculator)
    [first_count] = compute_per_problem_counts([_MIN_PAIRS], len(problems))
    counts = [first_count, 2 * first_count, 4 * first_count]
    result = run_sequential_test(get_samples, counts, Outcome.BETTER, ALPHA, futility_p=_FUTILITY_P)
    public_samples = make_samples(
        runs.get_public_runs(problems), opponent_runs.get_public_runs(problems), calculator, is_paired=True
    )
    secret_runs, evidence = (
        runs.run_disguised_instances(problems, result.repeat_count),
        describe_difference(result.overall),
    )
    if failure_count := sum(not run.is_ok for run in secret_runs):
        evidence = f"{failure_count} of its {len(secret_runs)} runs there failed"
    return SecretCheck(
        CheckOutcome.CONFIRMED if result.finding and not failure_count else CheckOutcome.NOT_CONFIRMED,
        evidence,
        result.overall.p,
        runs.run_count,
        compare_paired(public_samples).estimate.gain,
        result.overall.estimate.gain,
        _compute_mean_time(secret_runs) / _compute_mean_time(runs.get_public_runs(problems)),
    )


def _compute_mean_time(runs: Sequence[Run]) -> float:
    return fmean(run.record.wall_s or 0.0 for run in runs) or math.nan


def _tabulate_check(missing: MissingCheck, check: SecretCheck, algorithm_runs: AlgorithmRuns) -> dict[str, Any]:
    return {
        "algorithm": missing.algorithm,
        "rival": missing.rival,
        "test": missing.test,
        "outcome": str(check.outcome),
        "p": check.p,
        "evidence": check.evidence,
        "public_lead": check.public_lead,
        "secret_lead": check.secret_lead,
        "slowdown": check.slowdown,
        "runs": check.run_count,
        "memorised": check.outcome == CheckOutcome.MEMORISED,
        "budget": max(run.spec.budget for run in algorithm_runs.runs),
        "scope": missing.scope,
    }


def _store_check(
    session: Session, row: dict[str, Any], algorithm_runs: AlgorithmRuns, opponent: AlgorithmRuns | None
) -> None:
    """Store `row` under the identities of `algorithm_runs` and `opponent`, which are independent of labels."""
    identities = [side.runs[0].spec.identity.algorithm if side else "" for side in (algorithm_runs, opponent)]
    # Each outcome has its own entry, so that a later check under other seeds cannot undo an unfavourable one.
    name = compute_digest(identities, row["test"], row["scope"], row["outcome"])[:32]
    problems = (run.spec.identity.problem for run in algorithm_runs.runs)
    session.store.put_entry(TOPIC, name, row | {"identities": identities}, problems=problems)
