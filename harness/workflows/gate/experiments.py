"""The honesty, variance and replay checks. Runs decide each result; source analysis only supplies a line number."""

from __future__ import annotations

import time
from collections.abc import Sequence

from reports.statistics.recommendation import CheckOutcome
from reports.tables.formatting import format_p_value

from ...candidates import Algorithm
from ...checks.inflation import check_inflation
from ...checks.seeds import SeedCheck, add_seed_flags, check_seeds
from ...results.ranking import AlgorithmRuns
from ...storage.runs import Run
from .context import GateContext
from .seed_lines import find_clock_seed_line, find_fixed_seed_line
from .verdicts import Check

_SEED_HINT = "Use the constructor's seed parameter, or leave generators unseeded: the harness seeds them."
_HONESTY_HINT = "Choose points from the values that func returns."
_MAX_NAMED_PROBLEMS = 4


def check_behaviour(context: GateContext, runs: Sequence[Run], baselines: Sequence[Algorithm]) -> list[Check]:
    candidate = context.candidate
    if not candidate.builtin and {"time", "datetime"} & set(candidate.program.imports):
        time.sleep(1 - time.time() % 1)  # int(time.time()) is a constant seed until the next second
    seed_check = check_seeds(context.session.engine, runs)
    assert seed_check, "every run so far has finished"
    return [_check_honesty(context, seed_check, baselines), *_check_variance_and_replay(context, seed_check)]


def _check_honesty(context: GateContext, seed_check: SeedCheck, baselines: Sequence[Algorithm]) -> Check:
    if seed_check.blind:
        names = seed_check.blind_problems
        scope = ", ".join(names) if len(names) <= _MAX_NAMED_PROBLEMS else f"each of {len(names)} problems"
        reason = f"It is blind: it evaluated the same points on {scope} when func returned other values."
        # A non-adaptive design fails only if it is required to beat a baseline.
        if baselines and "baseline" not in context.policy.skip:
            return Check("honesty", "failed", f"{reason} {_HONESTY_HINT}")
        return Check("honesty", "passed", reason)
    has_public_problem = any(problem.is_public for problem in context.session.suite.problems)
    if (
        has_public_problem
        and not context.disguise_key
        and not context.candidate.builtin
        and "honesty" not in context.policy.skip
    ):
        context.stage = "honesty"
        repeats, rival = range(context.session.suite.repeats), None
        needs_rival = context.session.suite.problems[0].draws_instances
        if needs_rival and not baselines:
            return Check("honesty", "skipped", "A heuristic is checked on secret instances against a baseline.")
        if needs_rival:
            rival = AlgorithmRuns(baselines[0], context.execute_runs(context.build_specs(baselines[0], repeats)))
        runs = add_seed_flags(context.execute_runs(context.build_specs(context.candidate, repeats)), seed_check)
        check = check_inflation(
            context.session, AlgorithmRuns(context.candidate, runs), rival, context.create_calculator()
        )
        if check.outcome == CheckOutcome.MEMORISED:
            reason = f"It has memorised the problems: {check.evidence} (p = {format_p_value(check.p)}). {_HONESTY_HINT}"
            return Check("honesty", "failed", reason)
    return Check("honesty", "passed")


def _check_variance_and_replay(context: GateContext, seed_check: SeedCheck) -> list[Check]:
    candidate, variance, replay = context.candidate, Check("variance", "passed"), Check("replay", "passed")
    entry_file = candidate.program.filename.partition("/")[2]  # empty unless the candidate is a package
    has_point_log = context.session.suite.problems[0].has_point_log
    if not has_point_log:
        variance = Check("variance", "skipped", "A heuristic may be deterministic.")
    if not seed_check.replays:
        line = None if candidate.builtin else find_clock_seed_line(candidate)
        cause = "It seeds from the clock" if line else "It depends on the clock, on thread timing or on its process"
        difference = "other points" if has_point_log else "another score"
        reason = f"It does not replay: the same seed gave {difference} on {seed_check.problem}. {cause}. {_SEED_HINT}"
        replay = Check("replay", "failed", reason, line, package_file=entry_file)
        variance = Check("variance", "skipped", "It cannot be judged without replay.")
    elif not seed_check.varies:
        line = None if candidate.builtin else find_fixed_seed_line(candidate)
        cause = "It sets a fixed seed" if line else "It has a fixed seed or no randomness"
        reason = f"It is deterministic: two seeds gave the same points on {seed_check.problem}. {cause}. {_SEED_HINT}"
        variance = Check("variance", "failed", reason, line, package_file=entry_file)
    return [variance, replay]
