"""Calibration of the scale on which a search compares candidates. The scale is independent of the candidates."""

from __future__ import annotations

from ..engine.passes import run_pass
from ..engine.session import Session
from ..results.scoring import ScoreCalculator, has_declared_scale

_CALIBRATION_BASELINE_COUNT = 2  # the first default baselines are the cheapest


def create_calibrated_calculator(session: Session) -> ScoreCalculator:
    """Return a `ScoreCalculator` for `session` that estimates each undeclared scale from two baselines' runs.

    Each baseline runs once per problem, or every repeat on a task. A task without baselines uses the unit scale, on
    which fitness still increases with the score.
    """
    problems, runs = [problem for problem in session.suite.problems if not has_declared_scale(problem)], []
    repeats = None if session.suite.problems[0].draws_instances else [0]
    for baseline in session.plan.load_baselines("default")[:_CALIBRATION_BASELINE_COUNT]:
        runs += run_pass(
            session.engine, session.plan.build_specs(baseline, problems=problems, repeats=repeats, keeps_log=True)
        )
    return ScoreCalculator(session.store, runs)
