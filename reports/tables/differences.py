"""Text descriptions of comparison results, shared by every command."""

from __future__ import annotations

from math import isfinite, isnan

from reports.statistics.estimates import Estimate
from reports.statistics.measures import FRACTION, SOLVED, Measure
from reports.statistics.paired import EXACT, PairedResult
from reports.tables import formatting as fmt

MAX_LISTED_PROBLEMS = 2
_MIN_FACTOR = 10  # from which a change is written as a factor


def describe_difference(result: PairedResult) -> str:
    """Describe `result`, such as "makespan 59 against 61, 3.3% lower" or "hypervolume 12% higher on average"."""
    estimate, by_problem, measure = result.estimate, result.problem_estimates, result.estimate.measure
    if not by_problem:
        return ""
    if len(by_problem) == 1:
        text = describe_estimate(estimate)
    elif measure and isfinite(estimate.change):
        text = f"{measure.name} {_format_change(estimate)} on average"
    elif len(by_problem) <= MAX_LISTED_PROBLEMS:
        text = ", and ".join(f"{describe_estimate(value)} on {problem}" for problem, value in by_problem.items())
    else:
        gains = [value.gain for value in by_problem.values()]
        better_count, worse_count = sum(value > 0 for value in gains), sum(value < 0 for value in gains)
        name = measure.name if measure else "score"
        text = f"{name} better on {better_count} and worse on {worse_count} of {len(gains)} problems"
    if any(result.missing_counts):
        missing_count, opponent_missing_count = result.missing_counts
        run_count = sum(len(sample.scores) for sample in result.samples)
        missing = f"no feasible value in {missing_count} of {run_count} runs against {opponent_missing_count}"
        return f"{missing}, and in the rest {text}"
    return text if result.is_consistent_with_estimate else f"{text}, though its typical run is {result.outcome}"


def describe_estimate(estimate: Estimate) -> str:
    """Describe the `estimate` of a single problem."""
    measure = estimate.measure
    assert measure
    if isnan(estimate.score) and isfinite(estimate.change):
        return f"{measure.name} {_format_change(estimate)}"
    digits = fmt.count_digits([estimate.score, estimate.opponent_score])
    score, opponent_score = (
        format_score(value, measure, digits) for value in (estimate.score, estimate.opponent_score)
    )
    name = f"geometric mean {measure.name}" if measure.logarithmic else measure.name
    text = f"{name} {score} against {opponent_score}"
    return f"{text}, {_format_change(estimate)}" if isfinite(estimate.change) and estimate.change else text


def describe_evidence(result: PairedResult) -> str:
    """Describe the difference in `result` with its interval and p-value, or with the reason for their absence."""
    estimate, details = result.estimate, []
    ratios = 1 + estimate.change_low, 1 + estimate.change_high
    if estimate.measure and estimate.measure.logarithmic and (ratios[0] < 1 / _MIN_FACTOR or ratios[1] > _MIN_FACTOR):
        details.append(f"95% interval of the ratio {ratios[0]:.2g} to {ratios[1]:.2g}")
    elif isfinite(estimate.change_low):
        details.append(
            f"95% interval {_format_signed_percent(estimate.change_low)} "
            f"to {_format_signed_percent(estimate.change_high)}"
        )
    elif estimate.measure and isfinite(estimate.low):
        bounds = (format_score(value, estimate.measure, 3) for value in (estimate.low, estimate.high))
        details.append(f"95% interval of the difference {' to '.join(bounds)}")
    if result.note == EXACT:
        details.append(f"{EXACT}, as on one instance, so there is no test")
    elif result.note:
        details.append(result.note)
    else:
        details.append(f"p = {fmt.format_p_value(result.p)}")
    difference = describe_difference(result)
    return f"{difference} ({'; '.join(details)})" if difference else "; ".join(details)


def describe_problems(result: PairedResult) -> str:
    problems = result.problems
    return (
        fmt.format_list(problems)
        if len(problems) <= MAX_LISTED_PROBLEMS
        else fmt.format_count(len(problems), "problem")
    )


def format_score(value: float, measure: Measure, digits: int = 4) -> str:
    if isnan(value):
        return "none"
    if measure.logarithmic and value <= SOLVED * (1 + measure.tolerance):
        return f"at most {SOLVED:g}"
    if measure.unit == FRACTION:
        return f"{100 * value:.{digits}g}%"
    return f"{value:.{digits}g} {measure.unit}".rstrip()


def _format_change(estimate: Estimate) -> str:
    change = estimate.change
    if not change:
        return "unchanged"
    if estimate.measure and estimate.measure.logarithmic:
        if change + 1 >= _MIN_FACTOR:
            return f"{fmt.format_number(change + 1, 2)} times as high"
        if 0 < change + 1 <= 1 / _MIN_FACTOR:
            return f"{fmt.format_number(1 / (change + 1), 2)} times lower"
    digits = 4 if -1 < change < -0.99 else 2
    return f"{fmt.format_number(100 * abs(change), digits)}% {'higher' if change > 0 else 'lower'}"


def _format_signed_percent(change: float) -> str:
    if not change:
        return "0%"
    return f"{'+' if change > 0 else '−'}{fmt.format_number(100 * abs(change), 2)}%"
