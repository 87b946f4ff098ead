"""Saving the gate's runs as a result directory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...engine.passes import run_pass
from ...engine.session import Session
from ...results.provenance import format_algorithm_argument
from ...results.ranking import AlgorithmRuns
from ...results.scoring import ScoreCalculator
from ...storage.runs import Run
from ..benchmark import build_comparison
from .context import GateContext


def save_runs(
    session: Session, contexts: Sequence[GateContext], output_directory: Path, working_directory: Path
) -> None:
    """Save the runs of `contexts` to `output_directory`, even if there are none, so that no stale result remains.

    `working_directory` is the directory in which the user ran the command.
    """
    algorithm_runs = [
        AlgorithmRuns(context.candidate, list(_iter_labelled_runs(context, is_only_candidate=len(contexts) == 1)))
        for context in contexts
    ]
    calculator = ScoreCalculator(session.store, (run for entry in algorithm_runs for run in entry.runs))
    command = ["gate", *(format_algorithm_argument(context.candidate) for context in contexts)]
    disguise_key = contexts[0].disguise_key if len(contexts) == 1 else session.options.disguise_key
    build_comparison(session, algorithm_runs, calculator, command, disguise_key, folder=str(working_directory)).save(
        output_directory
    )


def _iter_labelled_runs(context: GateContext, is_only_candidate: bool) -> Iterator[Run]:
    candidate, session = context.candidate, context.session
    if candidate.load_error:
        yield from run_pass(session.engine, context.build_specs(candidate, [0])[:1])
    # The honesty and baseline checks may each have run a baseline, with different seeds.
    latest_runs = {
        (run.spec.algorithm.label, run.spec.problem, run.spec.repeat, run.spec.budget): run
        for run in context.completed_runs.values()
    }
    for run in latest_runs.values():
        algorithm = run.spec.algorithm
        if not is_only_candidate and algorithm is not candidate:  # opponent runs differ by the candidate's disguise key
            algorithm = replace(algorithm, label=f"{algorithm.label} for {candidate.label}")
        if run.spec.budget != session.suite.get_problem_budget(run.spec.problem):
            if run.is_ok:
                continue
            algorithm = replace(algorithm, label=f"{algorithm.label} at budget {run.spec.budget}")
        yield replace(run, spec=replace(run.spec, algorithm=algorithm))
