"""The statistical checks: better than a baseline, and no worse or slower than an older version."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reports.statistics.measures import TIME
from reports.statistics.paired import Outcome, PairedResult
from reports.statistics.samples import Sample
from reports.statistics.sequential import SequentialResult, plan_analyses, run_sequential_test
from reports.tables.differences import MAX_LISTED_PROBLEMS, describe_estimate, describe_evidence
from reports.tables.formatting import format_p_value
from suites.instances import is_formula

from ...candidates import Algorithm
from ...checks.seeds import check_seeds
from ...engine.session import Session
from ...errors import UsageError
from ...results.failures import describe_unreached_reference
from ...results.samples import make_samples
from ...storage.runs import RunSpec
from .context import GateContext
from .policy import Policy
from .verdicts import Check, StopChecks

_TIME_FLOOR_S = 0.05  # added to both sides, so that a few milliseconds are no regression
_INITIAL_TIMED_PAIR_COUNT, _TIMED_GROWTH_FACTOR = 12, 4


def plan_repeat_counts(session: Session, policy: Policy) -> list[int]:
    repeat_count, problem_count = session.suite.repeats, len(session.suite.problems)
    max_repeats = policy.max_repeats or max(20, 4 * repeat_count, math.ceil(60 / problem_count))
    if not (counts := plan_analyses(min(repeat_count, max_repeats), max_repeats, problem_count, policy.alpha)):
        raise UsageError(
            f"max_repeats = {max_repeats} on {problem_count} problems is too low for a significant result at "
            f"alpha = {policy.alpha}. Increase max_repeats."
        )
    return counts


def check_positive_fitness(context: GateContext, opponents: Sequence[Algorithm]) -> None:
    """Raise `StopChecks` if neither the candidate nor `opponents` has positive fitness, since all pairs would tie."""
    repeats = range(context.session.suite.repeats)

    def has_positive_fitness() -> bool:
        calculator = context.create_calculator()
        return any(calculator.compute_fitness(run) > 0 for run in context.completed_runs.values())

    for algorithm in [context.candidate, *(opponents or context.load_random_search())]:
        if has_positive_fitness():
            return
        context.execute_runs(context.build_specs(algorithm, repeats))
    if has_positive_fitness():
        return
    feasible_problem = next((run.spec.problem for run in context.completed_runs.values() if run.record.feasible), None)
    reason = "No run of any algorithm found a feasible point. Raise the budget, or check the constraints."
    if feasible_problem:
        reason = describe_unreached_reference(feasible_problem)
    raise StopChecks(Check("baseline", "error", f"There is no verdict. {reason}"))


def check_baseline(context: GateContext, baseline: Algorithm) -> Check:
    # Secret seeds: a candidate that reproduced the baseline's points could win every pair by a negligible margin.
    stream = "" if baseline.identity == context.candidate.identity else f"baseline {_get_secret_key(context)}"
    get_samples, counts = (
        partial(_make_quality_samples, context, baseline, stream),
        plan_repeat_counts(context.session, context.policy),
    )
    result = run_sequential_test(get_samples, counts, Outcome.BETTER, context.policy.alpha)
    figures, evidence = _tabulate_quality(baseline, result), _describe_test(result, result.overall)
    if result.finding:
        is_unchecked = not context.disguise_key and not context.candidate.builtin
        if is_unchecked and any(problem.is_public for problem in context.session.suite.problems):
            evidence += "; unchecked on secret instances"
        return Check("baseline", "passed", f"It beats {baseline.label}: {evidence}.", figures=figures)
    reason = f"It was not shown to beat {baseline.label}: {evidence}.{_describe_weakest_problem(result.overall)}"
    return Check("baseline", "failed", reason, figures=figures)


def check_regression(context: GateContext, old_version: Algorithm) -> Check:
    """Test for a quality regression against `old_version`. Seeds are shared, so identical points give no difference."""
    policy, get_samples = context.policy, partial(_make_quality_samples, context, old_version, "")
    counts = plan_repeat_counts(context.session, policy)
    result = run_sequential_test(
        get_samples, counts, Outcome.WORSE, policy.alpha, margin=policy.margin, test_each_problem=True
    )
    figures, scope = (
        _tabulate_quality(old_version, result),
        f"against {old_version.label} beyond the margin of {policy.margin * 100:g}%",
    )
    if any(sample.measure.ordinal for sample in result.overall.samples):
        scope += " of the distance from the best value found"
    if not result.finding:
        reason = f"No regression was shown {scope}: {_describe_test(result, result.overall)}."
        return Check("regression", "passed", reason, figures=figures)
    if result.finding is not result.overall:
        reason = (
            f"It is a regression {scope}, on {result.finding.problems[0]}: {_describe_test(result, result.finding)}."
        )
    else:
        reason = (
            f"It is a regression {scope}: {_describe_test(result, result.overall)}."
            f"{_describe_weakest_problem(result.overall)}"
        )
    return Check("regression", "failed", reason, figures=figures)


def check_time(context: GateContext, old_version: Algorithm) -> Check:
    """Test for a slowdown against `old_version`.

    The candidate and `old_version` are both rerun, since stored times depend on the machine and load.
    """
    problems, policy = context.session.suite.problems, context.policy
    if old_version.identity == context.candidate.identity:
        return Check("time", "passed")
    seconds = np.empty((2, len(problems), 0))  # (candidate and old, problems, repeats)

    def compute_limit(old_s: Any) -> Any:
        return (old_s + _TIME_FLOOR_S) * (1 + policy.time_margin) - _TIME_FLOOR_S

    def get_samples(count: int) -> list[Sample]:
        nonlocal seconds
        seconds = np.concatenate([seconds, _time_pairs(context, old_version, range(seconds.shape[2], count))], axis=2)
        rows = zip(problems, seconds[0], compute_limit(seconds[1]), strict=True)
        return [Sample(problem.name, TIME, times, limits, is_paired=True) for problem, times, limits in rows]

    initial_count = math.ceil(max(_INITIAL_TIMED_PAIR_COUNT, -math.log2(policy.alpha / 6)) / len(problems))
    counts = plan_analyses(initial_count, _TIMED_GROWTH_FACTOR * initial_count, len(problems), policy.alpha)
    result = run_sequential_test(get_samples, counts, Outcome.WORSE, policy.alpha)
    new_s, old_s = seconds.mean(axis=(1, 2)).tolist()
    figures = {
        "opponent": old_version.label,
        "wall_s": new_s,
        "opponent_wall_s": old_s,
        "limit_s": compute_limit(old_s),
    }
    figures |= _tabulate_test(result)
    slow_count = int((seconds[0] > compute_limit(seconds[1])).sum())
    limit = f"{policy.time_margin:.0%} plus {compute_limit(0) * 1000:.3g} ms"
    evidence = f"a mean of {new_s:.3g} s a run against {old_s:.3g} s, and {slow_count} of {seconds[0].size} runs "
    evidence += f"slower than the old version's by more than {limit}"
    evidence += f" (p = {format_p_value(result.overall.p)}; {result.repeat_count} repeats)"
    if result.finding:
        return Check(
            "time", "failed", f"It is a time regression, slower than {old_version.label}: {evidence}.", figures=figures
        )
    return Check(
        "time", "passed", f"No time regression was shown against {old_version.label}: {evidence}.", figures=figures
    )


def _time_pairs(context: GateContext, old_version: Algorithm, repeats: range) -> np.ndarray:
    """Return wall times in seconds, with shape (2, problems, repeats): the candidate, then `old_version`."""
    pairs = list(
        zip(
            *(_build_timed_specs(context, algorithm, repeats) for algorithm in (context.candidate, old_version)),
            strict=True,
        )
    )
    # The order within each pair is random, which makes the test exact under drift and on unequal cores.
    specs = [spec for pair in pairs for spec in random.SystemRandom().sample(pair, 2)]
    seconds = {id(run.spec): run.record.wall_s for run in context.execute_runs(specs, fresh=True)}
    return np.array([[seconds[id(spec)] for spec in pair] for pair in pairs]).T.reshape(2, -1, len(repeats))


def _get_secret_key(context: GateContext) -> str:
    return context.disguise_key or context.session.plan.get_secret_key("gate", context.candidate.identity)


def _build_timed_specs(context: GateContext, algorithm: Algorithm, repeats: range) -> list[RunSpec]:
    """Return specs for timing `algorithm`. Where possible they replay a log, which excludes the problem's time."""
    suite, specs = context.session.suite, context.build_specs(algorithm, repeats)
    if all(is_formula(problem) or not problem.has_point_log for problem in suite.problems):
        return specs
    logged_runs = context.execute_runs(context.build_specs(algorithm, range(suite.repeats)))
    seed_check = check_seeds(context.session.engine, logged_runs)
    if not (seed_check and seed_check.replays):  # the run would diverge from the log and be terminated
        return specs
    specs_by_repeat = {(run.spec.problem, run.spec.repeat): run.spec for run in logged_runs}
    originals = (specs_by_repeat[spec.problem, spec.repeat % suite.repeats] for spec in specs)
    return [replace(original, follows=original.key) for original in originals]


def _make_quality_samples(context: GateContext, opponent: Algorithm, stream: str, repeat_count: int) -> list[Sample]:
    specs = context.build_specs(context.candidate, range(repeat_count))
    runs = context.execute_runs(specs + context.build_specs(opponent, range(repeat_count), stream=stream))
    return make_samples(runs[: len(specs)], runs[len(specs) :], context.create_calculator(), is_paired=True)


def _describe_test(result: SequentialResult, test: PairedResult) -> str:
    evidence = describe_evidence(test)
    if math.isnan(test.p) or test.note:
        return evidence
    level = f", which needs {format_p_value(test.level)}" if result.is_open else ""
    return f"{evidence.removesuffix(')')}{level}; {result.repeat_count} repeats)"


def _describe_weakest_problem(result: PairedResult) -> str:
    if len(result.samples) <= MAX_LISTED_PROBLEMS and not math.isfinite(result.estimate.change):
        return ""  # its description lists every problem
    problem, estimate = min(result.problem_estimates.items(), key=lambda item: item[1].gain)
    return f" Weakest on {problem}: {describe_estimate(estimate)}." if len(result.samples) > 1 else ""


def _tabulate_test(result: SequentialResult) -> dict[str, Any]:
    test = result.finding or result.overall
    return {"p": None if math.isnan(test.p) else test.p, "level": test.level, "repeats": result.repeat_count}


def _tabulate_quality(opponent: Algorithm, result: SequentialResult) -> dict[str, Any]:
    overall = result.overall
    return {
        "opponent": opponent.label,
        "gain": overall.estimate.gain,
        "gain_by_problem": {problem: estimate.gain for problem, estimate in overall.problem_estimates.items()},
        "observations": overall.observation_count,
        **_tabulate_test(result),
    }
