"""Evaluated designs, decoded to the variable names, types and objective signs of the user's problem."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from suites import Evaluations, Task
from suites.evaluations import decode_designs
from suites.instances import has_instance_per_repeat
from suites.metrics.trace import Trace, is_non_dominated
from suites.noisy_trace import CONSTRAINT_VALUES, REEVALUATION_FAILURES

from ..storage.runs import Run
from ..storage.store import Store
from .logs import read_log

MAX_FAILURES_PER_RUN = 1_000  # limits the listing; all failures are counted


def tabulate_best_designs(runs: Sequence[Run], store: Store) -> dict[str, pd.DataFrame]:
    """Return, for each problem of `runs`, the feasible designs that are non-dominated on their instance.

    Designs from failed `runs` are included.
    """
    by_instance = defaultdict(list)
    for run in runs:
        problem = run.spec.problem
        if run.record.feasible and problem.has_point_log and run.spec.keeps_log:
            instance = run.spec.repeat if has_instance_per_repeat(problem) else 0
            by_instance[problem.name, run.spec.budget, instance].append(run)
    blocks, problems = defaultdict[str, list[Any]](list), {}
    for (name, *_), group in by_instance.items():
        blocks[name] += _collect_non_dominated_designs(group, store)
        problems[name] = group[0].spec.problem
    designs = {}
    for name, problem_blocks in blocks.items():
        if problem_blocks:
            columns, is_sweep = problems[name].columns, len({budget for budget, _, _ in problem_blocks}) > 1
            run_columns = pd.DataFrame([row for _, rows, _ in problem_blocks for row in rows])
            values = pd.DataFrame(
                np.vstack([table for *_, table in problem_blocks]), columns=[*itertools.chain(*columns)]
            )
            frame = pd.concat(
                [run_columns if is_sweep else run_columns.drop(columns="budget"), values.infer_objects()], axis=1
            )
            first_objective = (
                frame.iloc[:, -len(columns[1]) - len(columns[2])].to_numpy(float) * problems[name].signs[0]
            )
            designs[name] = frame.take(first_objective.argsort(kind="stable")).reset_index(drop=True)
            designs[name].attrs["objectives"] = columns[1]
    return designs


def list_failed_evaluations(runs: Sequence[Run], store: Store) -> Iterator[dict[str, Any]]:
    for run in runs:
        reevaluation_failures = run.record.trace.metadata.get(REEVALUATION_FAILURES, [])
        if (run.record.failed_evaluations or reevaluation_failures) and (log := read_log(store, run)):
            failures = sorted(log.failures.items())[:MAX_FAILURES_PER_RUN]
            for number, reason in reevaluation_failures[:MAX_FAILURES_PER_RUN]:
                failures.append((number - 1, f"In a re-evaluation: {reason}"))
            points = describe_points(run.spec.problem, log.points[[row for row, _ in failures]], 17)
            for (row, reason), point in zip(failures, points, strict=True):
                location = {"problem": run.spec.problem.name, "evaluation": row + 1}
                yield {**_get_run_columns(run), **location, "reason": reason, "point": point}


def describe_front(run: Run, store: Store) -> list[str] | None:
    """Return a text description of each design on the front of `run`, or None if `store` has no log."""
    trace, log = run.record.trace, read_log(store, run)
    if log is None:
        return None
    return describe_points(run.spec.problem, log.points[trace.numbers[is_non_dominated(trace.values)] - 1], 6)


def describe_points(problem: Task, points: np.ndarray, digits: int) -> list[str]:
    def format_value(value: Any) -> str:
        return f"{value:.{digits}g}" if isinstance(value, float) and digits < 17 else str(value)

    names = problem.columns[0]
    return [
        ", ".join(f"{name}={format_value(value)}" for name, value in zip(names, design, strict=True))
        for design in decode_designs(problem, points).tolist()
    ]


def _collect_non_dominated_designs(
    runs: Sequence[Run], store: Store
) -> Iterator[tuple[int, list[dict[str, Any]], np.ndarray]]:
    traces = [run.record.trace for run in runs]
    non_dominated_mask = is_non_dominated(np.vstack([trace.values for trace in traces]))
    ends = np.cumsum([len(trace.numbers) for trace in traces])[:-1]
    for run, trace, mask in zip(runs, traces, np.split(non_dominated_mask, ends), strict=True):
        if mask.any() and (log := read_log(store, run)):
            numbers = trace.numbers[mask]
            run_columns = [{**_get_run_columns(run), "evaluation": number} for number in numbers.tolist()]
            yield run.spec.budget, run_columns, _build_table(run.spec.problem, log, trace, mask)


def _build_table(problem: Task, log: Evaluations, trace: Trace, mask: np.ndarray) -> np.ndarray:
    """Return the variables, objectives and constraints of the points of `trace` that `mask` selects."""
    rows = trace.numbers[mask] - 1
    # The log of a noisy problem holds single samples, and its trace the means.
    constraints = np.array(trace.metadata[CONSTRAINT_VALUES])[mask] if problem.source.noisy else log.constraints[rows]
    return np.hstack([decode_designs(problem, log.points[rows]), trace.values[mask] * problem.signs, constraints])


def _get_run_columns(run: Run) -> dict[str, Any]:
    return {"algorithm": run.spec.algorithm.label, "repeat": run.spec.repeat, "budget": run.spec.budget}
