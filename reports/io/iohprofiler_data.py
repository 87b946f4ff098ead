"""IOHprofiler's .dat files: a block for each run, with a header and a row for each logged evaluation."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from math import inf, isclose
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reports.errors import ReportError
from reports.io.spreadsheet import read_text

# IOHinspector's convention: raw_y is the first objective, and F2, F3, ... are the others.
_FURTHER_OBJECTIVE = re.compile(r"F([2-9]|[1-9]\d+)")
_DAT_PRECISION = 1e-9  # The .dat file rounds to ten decimals, and the JSON file does not.


class DataFile(NamedTuple):
    blocks: list[np.ndarray]  # each run's rows: the evaluation number, then the objectives
    objective_count: int
    unused_columns: list[str]


def read_data_file(path: Path) -> DataFile:
    blocks: list[list[list[float]]] = []
    header: list[str] = []
    used_columns, indices = ["evaluations", "raw_y"], [0, 1]
    for line_number, line in enumerate(read_text(path).replace('"', "").splitlines(), 1):
        try:
            if not (fields := line.split()):
                continue
            if fields[0] == "evaluations":
                if not header:
                    objectives = sorted(filter(_FURTHER_OBJECTIVE.fullmatch, fields), key=lambda name: int(name[1:]))
                    header, used_columns = fields, [*used_columns, *objectives]
                indices = [fields.index(name) for name in used_columns]
                blocks.append([])
            else:
                blocks[-1].append([float(fields[index]) for index in indices])
        except (ValueError, IndexError):
            raise ReportError(f"{path}, line {line_number}: expected {' and '.join(used_columns)}.") from None
    return DataFile(
        [np.array(block).reshape(-1, len(used_columns)) for block in blocks],
        len(used_columns) - 1,
        [name for name in header if name not in used_columns],
    )


def match_entries(entries: Sequence[Mapping[str, Any]], blocks: Sequence[np.ndarray]) -> list[Mapping[str, Any] | None]:
    """Return, for each of `blocks`, its element of the JSON file's run `entries`, or None.

    ioh lists a run when it ends, and only if an evaluation that it logged was an improvement.
    """
    if len(entries) == len(blocks):
        return list(entries)
    matches: list[Mapping[str, Any] | None] = []
    index = 0
    for block in blocks:
        if index < len(entries) and _contains_best_point(block, entries[index]["best"]):
            matches.append(entries[index])
            index += 1
        else:
            matches.append(None)
    if index < len(entries):
        raise ValueError(f"the best point of run {index + 1} is in no block of the .dat file")
    return matches


def _contains_best_point(block: np.ndarray, best: Mapping[str, Any]) -> bool:
    values = block[block[:, 0] == int(best["evals"]), 1]
    return any(isclose(value, float(best["y"]), abs_tol=_DAT_PRECISION) for value in values)


def is_sampled(blocks: Sequence[np.ndarray], sign: int) -> bool:
    """Return True if `blocks` were logged at fixed evaluations, so that improvements may be missing.

    A log of improvements has each run's own evaluation numbers, and only its last row can be worse than an earlier one.
    """
    schedule = max(blocks, key=len)[:-1, 0]
    if np.array_equal(schedule, np.arange(1, len(schedule) + 1)):
        return False
    if not all(np.array_equal(block[:-1, 0], schedule[: len(block[:-1])]) for block in blocks):
        return False
    return bool(schedule[0] > 1) or any((np.diff(sign * block[:-1, 1]) < 0).any() for block in blocks)


def is_last_block_complete(blocks: Sequence[np.ndarray]) -> bool:
    """Return True if the last of the sampled `blocks` ends within one sampling interval of the other blocks."""
    *earlier_blocks, last_block = blocks
    if not earlier_blocks or not len(last_block):
        return False
    interval = np.diff(last_block[:, 0], prepend=0)[-1]
    return bool(last_block[-1, 0] + interval > max(block[:, 0].max(initial=0) for block in earlier_blocks))


def compute_best_curve(block: np.ndarray, sign: int, stated_best: float) -> np.ndarray:
    """Return the rows of `block` that improve on all earlier rows, in the direction that `sign` gives."""
    block = block[np.isfinite(block[:, 1])]
    best = np.maximum.accumulate(sign * block[:, 1])
    curve = block[np.diff(best, prepend=-inf) > 0]
    if len(curve) and isclose(curve[-1, 1], stated_best, abs_tol=_DAT_PRECISION):
        curve[-1, 1] = stated_best
    return curve


def compute_hypervolume_curve(block: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of (evaluation, hypervolume), and the rows of `block` that no earlier row dominates."""
    from reports.statistics.rescoring import compute_volumes

    block = block[np.isfinite(block).all(axis=1)]
    front = block[:0, 1:]
    indices, volumes = [], []
    for index, point in enumerate(block[:, 1:]):
        if not (front <= point).all(axis=1).any():
            front = np.vstack([front[~(point <= front).all(axis=1)], point])
            indices.append(index)
            volumes.append(compute_volumes([front], reference - 1, reference)[0])  # in a box of unit volume
    curve = np.column_stack([block[indices, 0], volumes])
    return curve[np.diff(curve[:, 1], prepend=-inf) != 0], block[indices]
