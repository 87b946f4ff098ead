"""`evolve`: a search whose programs a model writes, then a rescoring of its finalists on fresh instances."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from ...candidates import Algorithm, load_from_source
from ...candidates.loading import AlgorithmName, assign_unique_labels
from ...checks.assessment import Assessment
from ...checks.calibration import create_calibrated_calculator
from ...config.progress import show_progress
from ...config.searches import EvolveOptions
from ...engine.session import Session
from ...errors import UsageError
from ...results.comparison import Comparison, prepare_output_directory
from ...results.provenance import format_algorithm_argument, format_baselines_argument
from ..benchmark import run_benchmark
from ..search.candidate import GeneratedProgram
from ..search.journal import Journal, has_legacy_searches, tabulate_candidates
from ..search.population import rank_candidates
from ..search.search import Search
from ..search.starts import create_start_program
from .generator import ProgramGenerator
from .prompts import Prompts
from .result import OUTPUT_FILES, Evolution, Finalist, export_source


def evolve(
    *,
    start: AlgorithmName | Iterable[AlgorithmName] = (),
    baselines: str | Sequence[AlgorithmName] = "none",
    out: str | os.PathLike[str] | None = None,
    progress: bool = False,
    **options: Any,
) -> Evolution:
    """Generate algorithms with `model`; race, tune and score them in the sandbox; and evolve the best.

    The arguments are the options of `harness evolve`. The same call resumes a search, or extends it.
    """
    settings = EvolveOptions.from_keywords(options)
    if not settings.model:
        raise UsageError("evolve requires a language model. Set --model.")
    if not start and settings.params:
        raise UsageError("--param sets hyperparameters of the --start algorithms, but --start is not set.")
    with show_progress(progress) as display, Session(settings, display) as session:
        starts = session.plan.load_candidates(start) if start else []
        baseline_algorithms = session.plan.load_baselines(baselines)
        session.plan.validate_algorithms([*starts, *baseline_algorithms])
        if out is not None:
            prepare_output_directory(out, OUTPUT_FILES)
        search = run_search(
            session,
            settings,
            [create_start_program(algorithm, session.suite.interface.function_names) for algorithm in starts],
        )
        command = ["evolve", "--baselines", format_baselines_argument(baseline_algorithms)]
        command += [token for algorithm in starts for token in ("--start", format_algorithm_argument(algorithm))]
        evolution = _rescore_finalists(session, search, settings.finalists, baseline_algorithms, command)
    if out is not None:
        evolution.save(out)
    return evolution


def run_search(session: Session, options: EvolveOptions, start_programs: Sequence[GeneratedProgram] = ()) -> Search:
    """Start or resume the search with `options` and `start_programs`, and run it to completion.

    `session.model` generates the programs.
    """
    assert session.model
    model, progress, prompts = session.model, session.progress, Prompts(session, options.prompts, options.trials > 0)
    journal = Journal(
        session, options, model.name, [model.identity, prompts.templates, prompts.variables], start_programs
    )
    with (
        closing(ProgramGenerator(model, prompts, options, journal.search_key, progress.log_message)) as generator,
        closing(Search(session, options, journal)) as search,
    ):
        state = f"resuming after {search.stored_count} stored" if search.stored_count else "new"
        progress.log_message(f"Search {journal.search_key} of {search.planned_count} candidates: {state}.")
        if not search.stored_count and has_legacy_searches(session.store):
            progress.log_message(
                "Searches of harness 0.1 cannot be resumed, as they were scored on other instances. "
                "`harness report STORE` shows them, and --start builds on their best.py."
            )
        start_time = time.monotonic()
        while not search.is_finished:
            while request := search.ask():
                search.tell(request.number, generator.submit_request(request.number, request.parents))
            for candidate in search.wait_for_progress():
                done_count, planned_count = candidate.number + 1, search.planned_count
                mean_s = (time.monotonic() - start_time) / (done_count - search.stored_count)
                progress.log_message(str(candidate))
                progress.report_progress(
                    f"generation {candidate.generation}",
                    done_count,
                    planned_count,
                    mean_s * (planned_count - done_count),
                )
    return search


def _rescore_finalists(
    session: Session, search: Search, finalist_count: int, baselines: Sequence[Algorithm], command: Sequence[str]
) -> Evolution:
    candidates, search_key, function_names = (
        search.candidates,
        search.journal.search_key,
        session.suite.interface.function_names,
    )
    eligible = (candidate for candidate in candidates if candidate.is_valid and candidate.duplicate_of is None)
    top_candidates = rank_candidates(eligible)[:finalist_count]
    exported = [
        load_from_source(
            export_source(candidate, search_key),
            f"{candidate.name:.60}_{candidate.number}",
            candidate.score.name,
            function_names=function_names,
        )
        for candidate in top_candidates
    ]
    algorithms = assign_unique_labels([*exported, *baselines]) if exported else []
    # A separate stream has other seeds and another disguise key, which exposes overfitting to the search's instances.
    rescoring = run_benchmark(session, algorithms, command, search.disguise_key, stream="finalists")
    calculator = create_calibrated_calculator(session)  # so that fitness is on the scale that it had in the search
    candidate_by_id = dict(zip(map(id, algorithms), top_candidates, strict=False))
    # In the report's order, so that best.py is the algorithm that it recommends.
    finalists = [
        Finalist(candidate_by_id[id(entry.algorithm)], entry.algorithm, Assessment(entry.runs, calculator))
        for entry in rescoring.rank_algorithms()
        if id(entry.algorithm) in candidate_by_id
    ]
    results = replace(rescoring.comparison.results, searches=tabulate_candidates(candidates, **search.journal.title))
    is_capped = len(candidates) < search.planned_count
    return Evolution(search_key, candidates, finalists, Comparison(results), search.disguise_key, is_capped)
