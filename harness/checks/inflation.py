"""Statistical tests for inflated scores on public instances, with a false positive rate of `ALPHA`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reports.statistics.measures import Measure
from reports.statistics.paired import Outcome, compare_paired
from reports.statistics.recommendation import CheckOutcome
from reports.statistics.samples import Sample
from reports.statistics.sequential import run_sequential_test
from reports.tables.differences import describe_difference, describe_problems
from suites.instances import has_instance_per_repeat

from ..engine.session import Session
from ..results.ranking import AlgorithmRuns
from ..results.samples import group_runs_by_problem, make_samples
from ..results.scoring import ScoreCalculator
from ..storage.runs import Flag
from .secret_runs import SecretCheck, SecretRuns, compute_per_problem_counts

ALPHA = 0.001
_FUTILITY_P = 0.3
_MIN_PUBLIC_RUNS = 5
# (Mirrored runs per problem, p-value below which it remains a suspect). One run excludes most problems.
_SCREENING = ((1, 0.2), (2, 0.1), (4, 0.05))
# A fixed initial design favours some orientations, so a public run must beat the best of this many mirrors.
_MIRRORS_PER_PAIR = 3
_PAIR_TOTALS = (4, 12, 24, 48)
_DETERMINISTIC_MIRRORS = (1, 4, 16, 64)
_INSTANCE_TOTALS = (6, 12, 24, 48)
_LEAD = Measure("lead", "", +1)


def check_inflation(
    session: Session, algorithm_runs: AlgorithmRuns, opponent: AlgorithmRuns | None, calculator: ScoreCalculator
) -> SecretCheck:
    """Test whether the finished public runs in `algorithm_runs` have inflated scores.

    Only a task needs an `opponent`, which must have runs on the same instances and seeds.
    """
    key = session.plan.get_secret_key("lead", algorithm_runs.algorithm.identity)
    runs = SecretRuns(session, algorithm_runs, key)
    if session.suite.problems[0].draws_instances:
        assert opponent
        return _check_heuristic(runs, SecretRuns(session, opponent, key), opponent.algorithm.label, calculator)
    if any(Flag.DETERMINISTIC in run.record.flags for run in algorithm_runs.runs):
        return _check_deterministic_optimiser(runs, calculator)
    return _check_optimiser(runs, calculator)


def _check_optimiser(runs: SecretRuns, calculator: ScoreCalculator) -> SecretCheck:
    """Test the optimiser in `runs` for inflated scores.

    Problems are selected by screening and then tested on new runs only, so that the selection cannot bias the test.
    """
    problems, public_runs = list(runs.public), runs.get_public_runs(runs.public)
    shortfall = _MIN_PUBLIC_RUNS - len(runs.public[problems[0]])
    public_runs += runs.run_public_instances(problems, shortfall, "screening")
    first_samples = make_samples(
        public_runs, runs.run_mirrored_instances(problems, 1, "screening"), calculator, is_paired=False
    )
    for count, alpha in _SCREENING:
        suspected_runs = [run for run in public_runs if run.spec.problem.name in problems]
        samples = make_samples(
            suspected_runs, runs.run_mirrored_instances(problems, count, "screening"), calculator, is_paired=False
        )
        problems = [
            sample.problem
            for sample in samples
            if compare_paired([sample], alpha=alpha, alternative=Outcome.BETTER).is_decided
        ]
    if not problems:
        return _record_mirror_check(runs, first_samples, False, np.nan)

    def get_all_samples(count: int) -> list[Sample]:
        mirrored_runs = runs.run_mirrored_instances(problems, _MIRRORS_PER_PAIR * count, "test")
        return make_samples(
            runs.run_public_instances(problems, count, "test"), mirrored_runs, calculator, is_paired=False
        )

    def get_paired_samples(count: int) -> list[Sample]:
        return list(map(_pair_sample_with_best_mirror, get_all_samples(count)))

    counts = compute_per_problem_counts(_PAIR_TOTALS, len(problems))
    result = run_sequential_test(get_paired_samples, counts, Outcome.BETTER, ALPHA, futility_p=_FUTILITY_P)
    samples = get_all_samples(result.repeat_count) if result.finding else first_samples
    return _record_mirror_check(runs, samples, bool(result.finding), result.overall.p)


def _pair_sample_with_best_mirror(sample: Sample) -> Sample:
    count, sign = len(sample.scores), sample.measure.sign
    groups = sign * sample.opponent_scores[: count * _MIRRORS_PER_PAIR].reshape(count, _MIRRORS_PER_PAIR)
    return replace(sample, opponent_scores=sign * np.fmax.reduce(groups, axis=1), is_paired=True, alternatives=())


def _check_deterministic_optimiser(runs: SecretRuns, calculator: ScoreCalculator) -> SecretCheck:
    """Rank the single public score of `runs` on each problem among its scores on mirrored instances."""

    def get_samples(count: int) -> list[Sample]:
        mirrored_runs = runs.run_mirrored_instances(runs.public, count, "test")
        return make_samples(runs.get_public_runs(runs.public), mirrored_runs, calculator, is_paired=False)

    result = run_sequential_test(get_samples, _DETERMINISTIC_MIRRORS, Outcome.BETTER, ALPHA, futility_p=_FUTILITY_P)
    return _record_mirror_check(runs, result.overall.samples, bool(result.finding), result.overall.p)


def _record_mirror_check(runs: SecretRuns, samples: Sequence[Sample], is_inflated: bool, p: float) -> SecretCheck:
    result = compare_paired(samples)
    evidence = f"on {describe_problems(result)}, public against mirrored, {describe_difference(result)}"
    return SecretCheck(CheckOutcome.MEMORISED if is_inflated else CheckOutcome.NOT_SHOWN, evidence, p, runs.run_count)


def _check_heuristic(
    runs: SecretRuns, opponent_runs: SecretRuns, opponent: str, calculator: ScoreCalculator
) -> SecretCheck:
    """Test whether the relative gain of `runs` over `opponent_runs` is larger on public than on secret instances.

    Gains are computed per instance, since instances differ in difficulty.
    """
    if not (problems := find_varying_tasks(runs, opponent_runs)):
        return SecretCheck(CheckOutcome.NO_SECRET_INSTANCES, "the task's instances never vary")
    public_samples = make_samples(
        runs.get_public_runs(problems), opponent_runs.get_public_runs(problems), calculator, is_paired=True
    )

    def get_lead_samples(count: int) -> list[Sample]:
        pairs = zip(public_samples, make_secret_samples(runs, opponent_runs, problems, calculator, count), strict=True)
        return [
            Sample(public.problem, _LEAD, _compute_leads(public), _compute_leads(secret)) for public, secret in pairs
        ]

    counts = compute_per_problem_counts(_INSTANCE_TOTALS, len(problems))
    result = run_sequential_test(get_lead_samples, counts, Outcome.BETTER, ALPHA, futility_p=_FUTILITY_P)
    public = compare_paired(public_samples)
    secret = compare_paired(make_secret_samples(runs, opponent_runs, problems, calculator, result.repeat_count))
    return SecretCheck(
        CheckOutcome.MEMORISED if result.finding else CheckOutcome.NOT_SHOWN,
        f"against {opponent}: {describe_difference(public)} in public; {describe_difference(secret)} in secret",
        result.overall.p,
        runs.run_count,
        public.estimate.gain,
        secret.estimate.gain,
    )


def make_secret_samples(
    runs: SecretRuns, opponent_runs: SecretRuns, problems: Sequence[str], calculator: ScoreCalculator, count: int
) -> list[Sample]:
    """Run both algorithms on `count` secret instances of each of `problems`, and return their paired samples."""
    secret_runs, secret_opponent_runs = (
        side.run_disguised_instances(problems, count) for side in (runs, opponent_runs)
    )
    return make_samples(secret_runs, secret_opponent_runs, calculator, is_paired=True)


def _compute_leads(sample: Sample) -> np.ndarray:
    """Return the relative gain over the opponent on each instance of `sample`.

    Instances on which the opponent failed are omitted, and those on which the algorithm failed have no finite value.
    """
    leads = sample.measure.sign * (sample.scores - sample.opponent_scores)
    return leads[np.isfinite(sample.opponent_scores)]


def find_varying_tasks(runs: SecretRuns, opponent_runs: SecretRuns) -> list[str]:
    """Return the tasks on which `runs` or `opponent_runs` has different secret and public scores for one seed."""
    problems = [name for name, group in runs.public.items() if has_instance_per_repeat(group[0].spec.problem)]
    varying = set()
    for side in (runs, opponent_runs) if problems else ():
        count = compute_per_problem_counts(_INSTANCE_TOTALS, len(problems))[0]
        for name, secret_runs in group_runs_by_problem(side.run_disguised_instances(problems, count)).items():
            pairs = zip(side.public[name], secret_runs, strict=False)
            if any(
                not np.array_equal(public.record.trace.values, secret.record.trace.values) for public, secret in pairs
            ):
                varying.add(name)
    return [name for name in problems if name in varying]
