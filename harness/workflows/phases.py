"""The three phases of the LLaMEA-MOBO paper, each normalised and reported on its own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..candidates import apply_params, load_algorithms
from ..candidates.loading import AlgorithmName, assign_unique_labels
from ..config.options import Options
from ..config.progress import show_progress
from ..config.values import read_integer, read_text
from ..engine.session import Session
from ..errors import UsageError
from ..results.comparison import Comparison, Location, prepare_output_directory
from .benchmark import Benchmark
from .run import run_algorithms

PHASE_DIRECTORIES = ("phase-1", "phase-2", "phase-3")


def phases(
    algorithms: AlgorithmName | Iterable[AlgorithmName],
    *,
    also: Sequence[AlgorithmName] = (),
    top: int = 3,
    unseen_suite: Location = "real-world",
    baselines: str | Sequence[AlgorithmName] = "default",
    out: Location | None = None,
    progress: bool = False,
    **options: Any,
) -> list[Comparison]:
    """Rank `algorithms`, then compare the best `top` and `also` with `baselines` on the suite and on `unseen_suite`.

    Only the first phase is returned if no algorithm finishes all its runs.
    """
    comparisons = []
    benchmarks = run_phases(
        algorithms, also, top, unseen_suite, baselines, out, progress, Options.from_keywords(options)
    )
    for directory, phase in zip(PHASE_DIRECTORIES, benchmarks, strict=False):
        comparisons.append(phase.comparison)
        if out is not None:
            phase.comparison.save(Path(out, directory))
    return comparisons


def run_phases(
    algorithms: AlgorithmName | Iterable[AlgorithmName],
    also: Sequence[AlgorithmName],
    top: int,
    unseen_suite: Location,
    baselines: str | Sequence[AlgorithmName],
    out: Location | None,
    progress: bool,
    options: Options,
) -> Iterator[Benchmark]:
    read_integer("top", top, 1, 10_000)
    unseen_options = replace(options, suite=read_text("unseen_suite", unseen_suite), problems=())
    with (
        show_progress(progress) as display,
        Session(options, display) as known_session,
        Session(unseen_options, display) as unseen_session,
    ):
        if (
            function_names := known_session.suite.interface.function_names
        ) != unseen_session.suite.interface.function_names:
            raise UsageError(
                f"The suites {known_session.suite.name} and {unseen_session.suite.name} have different "
                "interfaces. Set --unseen-suite."
            )
        generated, additional = (
            load_algorithms(algorithms, function_names=function_names),
            load_algorithms(also, function_names=function_names) if also else [],
        )
        all_algorithms = apply_params([*generated, *additional], options.params)
        generated, additional = all_algorithms[: len(generated)], all_algorithms[len(generated) :]
        opponents = {session: session.plan.load_baselines(baselines) for session in (known_session, unseen_session)}
        for session in opponents:
            session.plan.validate_algorithms([*all_algorithms, *opponents[session]])
        for directory in PHASE_DIRECTORIES if out is not None else ():
            prepare_output_directory(Path(out or "", directory))

        yield (first_phase := run_algorithms(known_session, generated, []))
        top_algorithms = [entry.algorithm for entry in first_phase.rank_algorithms() if entry.is_eligible][:top]
        if finalists := assign_unique_labels([*top_algorithms, *additional]):
            yield run_algorithms(known_session, finalists, opponents[known_session])
            known_session.engine.close()  # release the cores that its workers reserve
            yield run_algorithms(unseen_session, finalists, opponents[unseen_session])
