"""Conversion of runs into the DataFrames from which reports are built."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import suites
from reports.results import Results
from reports.statistics.measures import Measure
from suites.instances import has_instance_per_repeat
from suites.metrics import Trace
from suites.noisy_trace import FIRST_FEASIBLE

from ..candidates import Algorithm
from ..storage.format_1 import PLACEHOLDER
from ..storage.runs import Run
from ..storage.store import Store
from .designs import describe_front, list_failed_evaluations, tabulate_best_designs
from .failures import format_traceback
from .samples import get_measure
from .scoring import ScoreCalculator

_RUN_COLUMNS = ["algorithm", "problem", "repeat", "budget"]


def tabulate_runs(
    runs: Sequence[Run], calculator: ScoreCalculator, get_extra_columns: Callable[[Run], dict[str, Any]] | None = None
) -> pd.DataFrame:
    """Return a DataFrame with one row for each of `runs`.

    `get_extra_columns` returns a run's workflow-specific columns.
    """
    groups = defaultdict(list)
    for run in runs:
        groups[run.spec.problem].append(run)
    measures = {problem: get_measure(group, calculator) for problem, group in groups.items()}
    rows = [
        _build_row(run, calculator, *measures[run.spec.problem]) | (get_extra_columns(run) if get_extra_columns else {})
        for run in runs
    ]
    return pd.DataFrame(rows).astype({"line": "Int64", "first_feasible": "Int64"}) if rows else pd.DataFrame()


def build_results(
    runs: Sequence[Run],
    calculator: ScoreCalculator,
    store: Store,
    get_extra_columns: Callable[[Run], dict[str, Any]] | None = None,
) -> Results:
    table = tabulate_runs(runs, calculator, get_extra_columns)
    finished = [run for run in runs if run.is_ok and run.spec.problem.has_point_log]
    noiseless = [run for run in finished if not run.spec.problem.is_noisy]  # the others have no best-so-far curve
    problems = {run.spec.problem.name: run.spec.problem for run in runs}
    notes = [(*_get_run_columns(run), *note) for run in runs for note in run.record.notes]
    published = [(name, *value) for name, problem in problems.items() for value in problem.measure.published]
    return Results(
        runs=table,
        curves=_stack_blocks(noiseless, calculator.compute_curves(noiseless), ["evaluation", "value"]).astype(
            {"evaluation": int}
        ),
        fronts=tabulate_fronts([run for run in finished if run.spec.problem.objectives > 1], calculator, store),
        true_fronts=_tabulate_true_fronts(problems.values()),
        notes=pd.DataFrame(notes, columns=[*_RUN_COLUMNS, "evaluation", "name", "value"]),
        designs=tabulate_best_designs(runs, store),
        evaluation_failures=pd.DataFrame(list_failed_evaluations(runs, store)),
        published=pd.DataFrame(published, columns=["problem", "name", "value"]),
        sources=_collect_sources({run.spec.algorithm.label: run.spec.algorithm for run in runs}.values()),
    )


def _build_row(run: Run, calculator: ScoreCalculator, measure_key: str, measure: Measure) -> dict[str, Any]:
    spec, record, metric = run.spec, run.record, calculator.get_metric(run.spec)
    algorithm, problem, identity = spec.algorithm, spec.problem, spec.identity
    is_multi_objective, has_identity = problem.objectives > 1, identity.algorithm != PLACEHOLDER
    # A failed run is scored on an empty trace.
    scores = metric.compute_columns(
        record.trace if run.is_ok else replace(record.trace, **_get_empty_trace_fields(problem))
    )
    reference = np.multiply(metric.scale.reference, problem.signs).tolist() if is_multi_objective else []
    return {
        "algorithm": algorithm.label,
        "problem": problem.name,
        "repeat": spec.repeat,
        "seed": spec.seed if has_identity else None,
        "status": str(record.status),
        "flags": " ".join(record.flags),
        "evaluations": record.evaluations,
        "hv": math.nan,
        "wall_s": _convert_none_to_nan(record.wall_s),
        "cpu_s": _convert_none_to_nan(record.cpu_s),
        "peak_rss_mb": _convert_none_to_nan(record.peak_rss_mb),
        "error": record.error,
        "best": math.nan,
        "regret": math.nan,
        "measure": measure_key,
        "measure_name": measure.name,
        "unit": measure.unit,
        "direction": measure.direction,
        "fitness": calculator.compute_fitness(run),
        "clipped": record.clipped,
        "role": str(algorithm.role),
        "params": " ".join(f"{name}={_format_parameter(value)}" for name, value in sorted(spec.params.items())),
        "model": spec.model or "",
        "budget": spec.budget,
        "dim": problem.column_counts[0],
        "objectives": problem.objectives,
        "reference": " ".join(map(repr, reference)),
        "disguise": spec.disguise or "",
        "instance": str(spec.repeat + 1) if has_instance_per_repeat(problem) else "",
        "definition": "d" + identity.problem[:11],
        "line": record.line,
        "traceback": format_traceback(run),
        "output": record.output,
        "machine": record.machine,
        "sandbox": record.sandbox,
        "overloaded": record.overloaded,
        "batch": record.batch,
        "model_wait_s": record.model_wait_s,
        "compile_s": record.compile_s,
        "tokens": record.tokens,
        "key": spec.key,
        "source": "s" + identity.algorithm[:11] if has_identity else PLACEHOLDER,
        "constraints": problem.column_counts[2],
        "feasible": record.feasible,
        "first_feasible": _get_first_feasible_evaluation(record.trace),
        "failed_evaluations": record.failed_evaluations,
        "automatic_reference": is_multi_objective and not problem.measure.reference,
        "maximise": not is_multi_objective and problem.signs[0] < 0,
        "public": spec.is_on_public_instance and _is_user_algorithm(algorithm),
        "paired": problem.draws_instances,
        "noisy": problem.is_noisy,
        "objective_names": json.dumps(problem.measure.objective_names) if problem.measure.objective_names else "",
        "objective_signs": " ".join(f"{sign:g}" for sign in problem.signs) if any(problem.measure.maximise) else "",
        **scores,
    }


def _get_first_feasible_evaluation(trace: Trace) -> int | None:
    """Return the number of the first feasible evaluation in `trace`.

    A noisy run's trace has only its scored points, so the number is in its metadata.
    """
    return trace.metadata.get(FIRST_FEASIBLE, int(trace.numbers[0]) if len(trace.numbers) else None)


def _get_empty_trace_fields(problem: suites.Task) -> dict[str, Any]:
    return {"numbers": np.empty(0, int), "values": np.empty((0, problem.objectives))}


def tabulate_fronts(runs: Sequence[Run], calculator: ScoreCalculator, store: Store) -> pd.DataFrame:
    """Return the fronts of `runs`.

    Designs are included for the runs that figures show: each algorithm's median run on each problem.
    """
    fronts = [calculator.get_metric(run.spec).compute_front(run.record.trace) for run in runs]
    frame = _stack_blocks(runs, fronts, _get_objective_columns(max((front.shape[1] for front in fronts), default=0)))
    cells = defaultdict(list)
    for index, run in enumerate(runs):
        cells[run.spec.algorithm.label, run.spec.problem].append(index)
    designs = [[""] * len(front) for front in fronts]
    for indices in cells.values():
        median = sorted(indices, key=lambda index: calculator.compute_fitness(runs[index]))[(len(indices) - 1) // 2]
        designs[median] = describe_front(runs[median], store) or designs[median]
    return frame.assign(design=[text for texts in designs for text in texts])


def _tabulate_true_fronts(problems: Iterable[suites.Task]) -> pd.DataFrame:
    frames = [
        pd.DataFrame(front, columns=_get_objective_columns(front.shape[1])).assign(problem=problem.name)
        for problem in problems
        if (front := suites.sample_true_front(problem)) is not None
    ]
    if not frames:
        return pd.DataFrame()
    frame = pd.concat(frames, ignore_index=True)
    return frame[["problem", *frame.columns.drop("problem")]]


def _collect_sources(algorithms: Iterable[Algorithm]) -> dict[str, str]:
    """Return the source of the user-supplied `algorithms` by file name, so that a result directory is reproducible."""
    sources: dict[str, str] = {}
    for algorithm in algorithms:
        if _is_user_algorithm(algorithm):
            stem = re.sub(r"[^\w.-]+", "_", algorithm.label).strip("._")[:100] or "algorithm"
            while any(name.lower().startswith((f"{stem.lower()}.py", f"{stem.lower()}/")) for name in sources):
                stem += "_"
            for name, text in algorithm.sources.items():
                sources[f"{stem}/{name.partition('/')[2]}" if "/" in name else f"{stem}.py"] = text
    return sources


def _is_user_algorithm(algorithm: Algorithm) -> bool:
    """Return True if `algorithm` is user-supplied. Only its program is tested, since a stored run has nothing else."""
    return bool(algorithm.source) and not algorithm.program.entry.startswith("baselines.")


def _format_parameter(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _convert_none_to_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _get_run_columns(run: Run) -> tuple[str, str, int, int]:
    return run.spec.algorithm.label, run.spec.problem.name, run.spec.repeat, run.spec.budget


def _get_objective_columns(count: int) -> list[str]:
    return [f"f{number}" for number in range(1, count + 1)]


def _stack_blocks(runs: Sequence[Run], blocks: Sequence[np.ndarray], columns: list[str]) -> pd.DataFrame:
    """Concatenate `blocks`, prefixing each row with its run's identifying columns.

    Narrower blocks are padded with NaN.
    """
    lengths = [len(block) for block in blocks]
    values = np.full((sum(lengths), len(columns)), np.nan)
    for end, block in zip(np.cumsum(lengths, dtype=int), blocks, strict=True):
        values[end - len(block) : end, : block.shape[1]] = block
    run_columns = pd.DataFrame(map(_get_run_columns, runs), columns=_RUN_COLUMNS)
    run_columns = run_columns.take(np.repeat(np.arange(len(runs)), lengths)).reset_index(drop=True)
    return pd.concat([run_columns, pd.DataFrame(values, columns=columns)], axis=1)
