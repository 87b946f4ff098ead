"""Migration of format-1 stores, whose runs have scores but no description of their algorithm or problem.

Logs, model replies and searches are not moved. A run's problem is identified from its log where possible.
"""

from __future__ import annotations

import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import suites
from sandbox.protocol.job import Limits, Program, Status
from suites.metrics import build_trace
from suites.metrics.hypervolume import MAX_EXACT_OBJECTIVES, compute_hypervolume

from ..candidates import Algorithm
from ..candidates.definitions import Constructor
from ..digests import compute_digest
from ..errors import HarnessFault
from . import schema
from .database import Database, is_intact
from .runs import Flag, Identity, Purpose, Record, RunSpec

PLACEHOLDER = "format-1"  # the placeholder for a key, a source or a definition that was not stored
_NO_PROGRAM = Program({PLACEHOLDER: ""}, PLACEHOLDER, "", PLACEHOLDER)


def migrate_store(database: Database) -> None:
    """Upgrade `database` from format 1 in one transaction, so that an interruption cannot leave a mixed format."""
    try:
        database.execute_statement("PRAGMA journal_mode = DELETE")
    except HarnessFault as error:
        raise HarnessFault(
            f"{error} To upgrade the store, first stop any older harness process that uses it."
        ) from None
    with database.begin_transaction():
        if database.execute_statement("PRAGMA user_version") != (1,):  # another command has already migrated it
            return
        database.execute_statement("ALTER TABLE runs RENAME TO old_runs")
        database.execute_statement("ALTER TABLE logs ADD COLUMN constraints INTEGER DEFAULT 0")
        database.execute_statement("ALTER TABLE logs ADD COLUMN failures TEXT DEFAULT ''")
        for table in (schema.RUNS, schema.PARTS, schema.CURVES):
            database.execute_statement(table)
        rows = [row for (row,) in database.query_rows("SELECT rowid FROM old_runs ORDER BY rowid")]
        problems, replay_keys = _ProblemRegistry(), set[tuple[Any, ...]]()
        for row in rows:
            if run := _read_old_run(database, row):
                problems.register_problem(run)
        for row in rows:
            if run := _read_old_run(database, row):
                _convert_run(database, run, problems, replay_keys)
                database.execute_statement("DELETE FROM old_runs WHERE rowid = ?", row)
        if corrupt_count := database.execute_statement("SELECT count(*) FROM old_runs")[0]:
            message = "%s runs in %s fail their checksums. They stay in its table old_runs, and are not used."
            logging.getLogger("harness").warning(message, corrupt_count, database.path)
        else:
            database.execute_statement("DROP TABLE old_runs")
        database.execute_statement(f"PRAGMA user_version = {schema.FORMAT_VERSION}")


def undo_disguise(points: np.ndarray, problem: suites.Task, repeat: int, key: str) -> np.ndarray:
    """Return the designs for a format-1 run's `points`, which were logged as proposed, or NaN if unrecoverable."""
    if key == PLACEHOLDER or problem.is_user_defined:
        return np.full_like(points, np.nan)
    box, dim = suites.build_instance(problem), problem.column_counts[0]
    assert isinstance(box, suites.Problem)
    seed = hashlib.sha256(f"{len(key)}:{key}:{problem.name}/{repeat}".encode()).digest()
    rng = np.random.default_rng(int.from_bytes(seed))
    unit = ((points - box.lower) / (box.upper - box.lower))[:, rng.permutation(dim)]
    unit = np.where(rng.random(dim) < 0.5, 1 - unit, unit)
    low, high = rng.uniform(0.1, 0.22, dim), rng.uniform(0.78, 0.9, dim)
    centre = low + (high - low) * (0.5 + rng.choice([-1, 1], dim) * rng.uniform(0.12, 0.25, dim))
    start, end = rng.uniform(0.2, 0.38, dim), rng.uniform(0.62, 0.8, dim)
    folded = [
        np.interp(unit[:, i], [0, low[i], centre[i], high[i], 1], [start[i], 0, 0.5, 1, end[i]]) for i in range(dim)
    ]
    return np.minimum(box.lower + (box.upper - box.lower) * np.column_stack(folded), box.upper)


class _OldRun(NamedTuple):
    key: str
    label: str
    problem: str
    repeat: int
    budget: int
    params: str
    record: dict[str, Any]
    curve: np.ndarray
    log: suites.Evaluations


def _read_old_run(database: Database, row: int) -> _OldRun | None:
    """Return the format-1 run with rowid `row`, or None if a checksum fails."""
    key, *run_fields, objectives, text, curve, front, run_checksum = database.execute_statement(
        "SELECT * FROM old_runs WHERE rowid = ?", row
    )
    stored = database.execute_statement("SELECT dim, x, f, checksum FROM logs WHERE key = ?", key)
    dim, points, values, log_checksum = stored or (0, b"", b"", -1)
    if not (is_intact(run_checksum, text, curve, front) and is_intact(log_checksum, points, values)):
        return None
    log = schema.decode_log(dim, objectives, points, values, 0, "")
    return _OldRun._make([key, *run_fields, json.loads(text), schema.decode_array(curve, 2), log])


def _convert_run(
    database: Database, run: _OldRun, problems: _ProblemRegistry, replay_keys: set[tuple[Any, ...]]
) -> None:
    old_record, log, problem = run.record, run.log, problems.identify_problem(run)
    metadata = {} if old_record["optimum"] is None else {"optimum": old_record["optimum"]}
    record_fields = schema.decode_fields(old_record, schema.RECORD_FIELDS)
    record = Record(**record_fields, feasible=len(log), trace=build_trace(log, run.budget, metadata))
    record = replace(record, status=Status(old_record["status"]), flags=tuple(map(Flag, old_record["flags"])))
    # A replay was stored like any run, and is identified by having the same points as its original.
    replay_key = (*run[1:6], record.points_digest, old_record["score"])
    purpose = Purpose.REPLAY if replay_key in replay_keys and len(log) else Purpose.BENCHMARK
    replay_keys.add(replay_key)
    algorithm = Algorithm(run.label, _NO_PROGRAM, Constructor((), accepts_any_keyword=True), json.loads(run.params))
    vars(algorithm)["libraries"] = {}
    identity = Identity(run.key, PLACEHOLDER, compute_digest(PLACEHOLDER, problem.name, *problem.column_counts[:2]))
    disguise = PLACEHOLDER if _was_disguised(problem, run.repeat, log) else None
    limits = Limits(None, 0)
    spec = RunSpec(algorithm, problem, run.repeat, run.budget, 0, limits, disguise, None, purpose, stored_as=identity)
    schema.insert_run(database, spec, schema.encode_record(record, format_1_score=old_record["score"]), None)


class _ProblemRegistry:
    """A registry of the problems in a format-1 store.

    That format stored a problem's name and each run's hypervolumes, from which the reference point is derived.
    """

    def __init__(self) -> None:
        self._problems_by_key: dict[tuple[str, int, int], list[suites.Task]] = defaultdict(list)
        for problem in (task for suite in suites.SUITES.values() for task in suite.problems):
            dim, objectives, constraints = problem.column_counts
            if problem.has_point_log and not (constraints or problem.source.noise):
                self._problems_by_key[problem.name, dim, objectives].append(problem.with_budget(None))

    def register_problem(self, run: _OldRun) -> None:
        if (
            run.log.objectives.shape[1] > 1
            and not self._find_matching_problem(run)
            and (reference := _solve_reference(run))
        ):
            self._problems_by_key[_get_problem_key(run)].append(
                self._get_unscaled_problem(run).with_fields(reference=reference)
            )

    def identify_problem(self, run: _OldRun) -> suites.Task:
        return self._find_matching_problem(run) or self._get_unscaled_problem(run)

    def _find_matching_problem(self, run: _OldRun) -> suites.Task | None:
        matches = (
            task
            for task in self._problems_by_key[_get_problem_key(run)]
            if task.objectives == 1 or _matches_reference(run, task.measure.reference)
        )
        return next(matches, None)

    def _get_unscaled_problem(self, run: _OldRun) -> suites.Task:
        user_problem = suites.create_problem(*_get_problem_key(run), target=f"{PLACEHOLDER}.py:{run.problem}")
        return next(iter(self._problems_by_key[_get_problem_key(run)]), user_problem).with_fields(
            reference=(), ideal=()
        )


def _get_problem_key(run: _OldRun) -> tuple[str, int, int]:
    return run.problem, run.log.points.shape[1], run.log.objectives.shape[1]


def _matches_reference(run: _OldRun, reference: Sequence[float]) -> bool:
    score = run.curve[-1, 1] if len(run.curve) else 0.0
    return bool(np.isclose(compute_hypervolume(run.log.objectives, reference), score, rtol=1e-9, atol=0))


def _solve_reference(run: _OldRun) -> tuple[float, ...] | None:
    from scipy.optimize import least_squares

    values, steps = run.log.objectives, run.curve[:: 1 + len(run.curve) // 20]
    if not values.shape[1] < len(steps) or values.shape[1] > MAX_EXACT_OBJECTIVES:
        return None
    improvements = values[run.curve[:, 0].astype(int) - 1]
    corner, size = improvements.max(axis=0), np.ptp(improvements, axis=0)

    def compute_residuals(offset: np.ndarray) -> list[float]:
        return [
            compute_hypervolume(values[: int(count)], corner + offset * size) / volume - 1 for count, volume in steps
        ]

    solution = (
        corner + size * least_squares(compute_residuals, np.ones(len(size)), xtol=1e-14, ftol=1e-14, gtol=1e-14).x
    )
    rounded = (tuple(float(f"{value:.{digits}g}") for value in solution) for digits in (6, 17))
    return next((reference for reference in rounded if _matches_reference(run, reference)), None)


def _was_disguised(problem: suites.Task, repeat: int, log: suites.Evaluations) -> bool:
    if problem.is_user_defined or not len(log):
        return False
    with suppress(suites.SuiteError, suites.EvaluationFailed):
        untransformed = suites.build_instance(problem, repeat)
        assert isinstance(untransformed, suites.Problem)
        return not np.allclose(untransformed(log.points[-1]), log.objectives[-1], rtol=1e-6, atol=0)
    return True
