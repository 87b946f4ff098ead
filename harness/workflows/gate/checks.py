"""The order of the checks: cheapest first, stopping after the first group that fails."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...candidates import Algorithm
from ...storage.runs import Purpose
from .comparisons import check_baseline, check_positive_fitness, check_regression, check_time
from .context import GateContext
from .experiments import check_behaviour
from .verdicts import CHECK_NAMES, Check, StopChecks, Verdict

_MIN_ODD_BUDGET = 23  # a smaller budget might not fit a valid algorithm's initial design


def check_candidate(context: GateContext, baselines: Sequence[Algorithm], old_versions: Sequence[Algorithm]) -> Verdict:
    start_time, results = time.monotonic(), []
    try:
        for group in _iter_check_groups(context, baselines, old_versions):
            for check in group:
                if check.name not in context.policy.skip:
                    results.append(check)
            if any(check.status == "failed" for check in results):
                break
    except StopChecks as stop:
        # A later run can fail a check that earlier runs passed.
        results = [check for check in results if check.name != stop.check.name or check.figures] + [stop.check]
    opponents = {"baseline": baselines, "regression": old_versions, "time": old_versions}
    for name in CHECK_NAMES:
        if all(check.name != name for check in results):
            skip_reason = "There is no opponent." if not opponents.get(name, True) else "The gate stopped before it."
            results.append(
                Check(name, "skipped", "The policy skips it." if name in context.policy.skip else skip_reason)
            )
    candidate, checks = context.candidate, tuple(sorted(results, key=lambda check: CHECK_NAMES.index(check.name)))
    file = str(candidate.path) if candidate.path else None
    return Verdict(
        candidate.label, file, checks, context.disguise_key, len(context.completed_runs), time.monotonic() - start_time
    )


def _iter_check_groups(
    context: GateContext, baselines: Sequence[Algorithm], old_versions: Sequence[Algorithm]
) -> Iterator[Sequence[Check] | Iterator[Check]]:
    candidate, skipped_checks = context.candidate, context.policy.skip
    if load_error := candidate.load_error:
        raise StopChecks(Check("contract", "failed", f"It does not load: {load_error.message}", load_error.line))

    context.stage = "finishes"
    initial_specs = context.build_specs(candidate, [0])
    # A round budget hides a mishandled last batch, and no batch size divides a prime.
    odd_budget = _find_smaller_prime(initial_specs[0].budget)
    odd_budget_specs = (
        [replace(context.build_specs(candidate, [0], odd_budget)[0], purpose=Purpose.ODD_BUDGET)] if odd_budget else []
    )
    runs = context.execute_runs(initial_specs + odd_budget_specs)[: len(initial_specs)]
    yield [Check(name, "passed") for name in ("contract", "finishes", "budget", "bounds")]

    if not {"honesty", "variance", "replay"} <= set(skipped_checks):
        yield check_behaviour(context, runs, baselines)

    context.stage = "baseline"
    check_positive_fitness(context, [*baselines, *old_versions])

    # One group, so that a candidate that fails the baseline check also gets a regression result.
    yield _run_comparison_checks(context, baseline=baselines, regression=old_versions)
    yield _run_comparison_checks(context, time=old_versions)


def _run_comparison_checks(context: GateContext, **opponents: Sequence[Algorithm]) -> Iterator[Check]:
    check_functions = {"baseline": check_baseline, "regression": check_regression, "time": check_time}
    for name, algorithms in opponents.items():
        if name not in context.policy.skip:
            context.stage = name
            yield from (check_functions[name](context, opponent) for opponent in algorithms)


def _find_smaller_prime(budget: int) -> int | None:
    numbers = range(budget - 1, _MIN_ODD_BUDGET - 1, -1)
    return next((n for n in numbers if all(n % factor for factor in range(2, math.isqrt(n) + 1))), None)
