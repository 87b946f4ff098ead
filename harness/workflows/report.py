"""The `report` and `export` workflows, which process existing results and execute no runs."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import reports

from ..config.values import make_choice_reader, read_names, read_text
from ..errors import UsageError, require_extra
from ..results.commands import build_command_entry
from ..results.comparison import Comparison, Location, convert_report_errors
from ..storage.location import is_store, locate_store

if TYPE_CHECKING:
    from reports.io.export import Evaluations
    from reports.results import Results

    from ..storage.store import Store

Names = str | Sequence[str]
Reference = Sequence[float] | Mapping[str, Sequence[float]]


def report(
    sources: Location | Iterable[Location],
    *,
    out: Location | None = None,
    only: Names = (),
    problems: Names = (),
    export: str | None = None,
    store: Location | None = None,
    reference: Reference | None = None,
    indicator: str | None = None,
    accept_changes: bool = False,
) -> Comparison:
    """Read and merge `sources`: stores, result directories and CSV files. Write the report and `export` to `out`.

    `only` and `problems` filter the algorithms and the problems. `store` contains the evaluations for an export.
    `reference` is the reference point for IOHprofiler logs with several objectives, or a dictionary of them by problem
    name or pattern. `indicator` selects the score in a jMetal summary. `accept_changes` reads a result directory whose
    files differ from their hashes.
    """
    sources = [sources] if isinstance(sources, str | os.PathLike) else sources
    paths = [Path(read_text("A source", source)).expanduser() for source in sources]
    only, problems = read_names("only", only), read_names("problems", problems)
    export_format = None if export is None else _validate_format(export)
    if export_format and out is None:
        raise UsageError(f"export={export!r} requires `out`. Set `out` to a directory, or call harness.export.")
    with convert_report_errors():
        options = {"reference": _parse_references(reference), "indicator": indicator, "accept_changes": accept_changes}
        results = _read_sources(paths, only, problems, options)
    is_source_directory = out is not None and [path.resolve() for path in paths] == [Path(out).expanduser().resolve()]
    if only or problems or len(paths) > 1 or is_store(paths[0]) or not results.provenance:
        filter_arguments = [
            f"--{flag}={','.join(names)}" for flag, names in (("only", only), ("problems", problems)) if names
        ]
        arguments = [*map(str, paths), *filter_arguments, *_format_options(options)]
        entry = build_command_entry(["report", *arguments, *(["--out", str(out)] if out else [])])
        results = replace(results, provenance=[*results.provenance, entry])
    comparison = Comparison(results)
    if out is not None:
        exports = {export_format: _iter_evaluations(comparison, store)} if export_format else {}
        # If `out` is the source directory, its data files are not rewritten.
        comparison.save(out, data=not is_source_directory, exports=exports)
    return comparison


def export(comparison: Comparison, path: Location, form: str = "iohanalyzer", *, store: Location | None = None) -> None:
    """Write every evaluation in `comparison` to `path`, reading from `store` or the stores in its provenance."""
    form = _validate_format(form)
    with convert_report_errors():
        reports.export_evaluations(_iter_evaluations(comparison, store), Path(path), form)


def _parse_references(reference: Reference | None) -> dict[str, list[float]]:
    """Return `reference` as a mapping from problem name pattern to reference point."""
    if reference is None:
        return {}
    references = {}
    for pattern, point in (reference if isinstance(reference, Mapping) else {"*": reference}).items():
        try:
            coordinates = [float(value) for value in (point.split(",") if isinstance(point, str) else point)]
        except (TypeError, ValueError):
            coordinates = []
        if len(coordinates) < 2 or not all(map(math.isfinite, coordinates)):
            raise UsageError(f"reference must be a finite number for each objective, such as 1.1,5, not {point!r}.")
        references[read_text("The problem of a reference point", pattern)] = coordinates
    return references


def _format_options(options: Mapping[str, Any]) -> list[str]:
    """Return the command-line arguments for `options`, the keyword arguments of `reports.read_results`."""
    arguments = [f"--reference={name}={','.join(map(repr, point))}" for name, point in options["reference"].items()]
    if options["indicator"] is not None:
        arguments.append(f"--indicator={options['indicator']}")
    if options["accept_changes"]:
        arguments.append("--accept-changes")
    return arguments


def _read_sources(
    paths: Sequence[Path], only: Sequence[str], problems: Sequence[str], options: Mapping[str, Any]
) -> Results:
    store_paths, other_paths = (
        [path for path in paths if is_store(path)],
        [path for path in paths if not is_store(path)],
    )
    if store_paths and not other_paths and (arguments := _format_options(options)):
        raise UsageError(f"{arguments[0]} does not apply to a store.")
    parts = [reports.read_results(other_paths, **options)] if other_paths or not store_paths else []
    for path in store_paths:
        from ..storage.store import Store
        from .stored_results import read_store

        with closing(Store(path.absolute(), require_writable=False)) as store:
            parts += read_store(store, only, problems)
    results = reports.merge_results(parts) if store_paths else parts[0]
    if results.runs.empty and results.searches.empty and store_paths:
        raise UsageError(f"The store {store_paths[0]} contains no runs.")
    return reports.filter_results(results, only, problems) if only or problems else results


def _validate_format(export_format: str) -> str:
    export_format = make_choice_reader(*reports.EXPORTS)("The export format", export_format)
    if export_format == "parquet":
        require_extra("parquet", "Writing Parquet")
    return export_format


def _iter_evaluations(comparison: Comparison, store_path: Location | None) -> Iterator[Evaluations]:
    from ..storage.store import Store

    runs = comparison.runs
    if "key" not in runs or runs["key"].fillna("").eq("").any():
        raise UsageError("Cannot export runs without a `key`: only runs executed by harness have stored evaluations.")
    recorded_paths = [entry["store"] for entry in comparison.results.provenance if isinstance(entry.get("store"), str)]
    paths = list(dict.fromkeys(map(locate_store, [*recorded_paths, None] if store_path is None else [store_path])))
    with ExitStack() as stack:
        # The paths may come from another user's results, so a file that is not a store must not be initialised as one.
        stores = [stack.enter_context(closing(Store(path, require_writable=False))) for path in paths if is_store(path)]
        unlogged_count = 0
        for row in reports.label_runs(comparison.results):
            if not row["evaluations"] > 0:
                continue
            if evaluations := next(filter(None, (_find_evaluations(store, row) for store in stores)), None):
                yield evaluations
            elif any(store.has_run(row["key"]) for store in stores):
                unlogged_count += 1
            else:
                raise UsageError(
                    f"The evaluations of {row['algorithm']} on {row['problem']} are not in "
                    f"{' or '.join(map(str, paths))}. Set --store to the store that contains them."
                )
    if unlogged_count:
        logging.getLogger("harness").warning(
            "The export omits %s search runs that have no evaluation log.", unlogged_count
        )


def _find_evaluations(store: Store, row: Mapping[str, Any]) -> Evaluations | None:
    import numpy as np

    from reports.io.export import Evaluations
    from suites.evaluations import decode_designs

    from ..results.logs import read_log
    from ..results.scoring import ScoreCalculator

    for run in store.read_runs([row["key"]]):
        if (log := read_log(store, run, row["disguise"])) is not None:
            problem = run.spec.problem
            if problem.objectives > 1:  # the curve must end at the hypervolume in the report
                reference = np.array(row["reference"].split(), dtype=float) * problem.signs
                problem = problem.with_fields(reference=tuple(reference.tolist()))
            [curve] = ScoreCalculator(store).compute_curves([replace(run, spec=replace(run.spec, problem=problem))])
            return Evaluations(
                row, decode_designs(problem, log.points), log.objectives * problem.signs, log.constraints, curve
            )
    return None
