"""The `run` workflow: a comparison of candidates with baselines on a suite."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..candidates import Algorithm
from ..candidates.loading import AlgorithmName, assign_unique_labels
from ..config.commands import RunOptions
from ..config.progress import show_progress
from ..engine.session import Session
from ..results.comparison import Comparison, Location, prepare_output_directory
from ..results.provenance import format_algorithm_argument, format_baselines_argument
from .benchmark import Benchmark, run_benchmark


def run(
    algorithms: AlgorithmName | Iterable[AlgorithmName],
    *,
    baselines: str | Sequence[AlgorithmName] = "default",
    out: Location | None = None,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Run `algorithms` (files, directories or built-ins) in the sandbox and compare them with `baselines`.

    `options` are those of `harness run`. A candidate's failure is a row of the result. Invalid input raises
    `UsageError`, and an internal or system error raises `HarnessFault`. Only the store is written, unless `out` names
    a directory.
    """
    comparison = load_and_run_algorithms(
        algorithms, baselines, RunOptions.from_keywords(options), out, progress
    ).comparison
    if out is not None:
        comparison.save(out)
    return comparison


def load_and_run_algorithms(
    names: AlgorithmName | Iterable[AlgorithmName],
    baselines: str | Sequence[AlgorithmName],
    options: RunOptions,
    out: Location | None,
    progress: bool,
) -> Benchmark:
    with show_progress(progress) as display, Session(options, display) as session:
        candidates, opponents = session.plan.load_candidates(names), session.plan.load_baselines(baselines)
        if out is not None:
            prepare_output_directory(out)
        return run_algorithms(session, candidates, opponents, survivor_count=options.top)


def run_algorithms(
    session: Session,
    candidates: Sequence[Algorithm],
    baselines: Sequence[Algorithm],
    survivor_count: int | None = None,
) -> Benchmark:
    algorithms = assign_unique_labels([*candidates, *baselines])
    session.plan.validate_algorithms(algorithms)
    disguise_key = session.plan.get_disguise_key(sorted(candidate.identity for candidate in candidates))
    command = ["run", *map(format_algorithm_argument, candidates), "--baselines", format_baselines_argument(baselines)]
    return run_benchmark(session, algorithms, command, disguise_key, survivor_count=survivor_count)
