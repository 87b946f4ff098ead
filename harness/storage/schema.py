"""The store's tables, and the serialisation of runs. Arrays are little-endian float64, in row-major order."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sandbox.protocol.job import Cause, Limits, Program, Status
from sandbox.protocol.params import decode_params, encode_params
from suites import Evaluations, Task, create_task
from suites.metrics import Trace
from suites.variables import Variable

from ..candidates import Algorithm, Role
from ..candidates.definitions import Constructor
from ..digests import compute_digest
from .database import Database, compute_checksum
from .runs import Flag, Identity, Purpose, Record, RunSpec

FORMAT_VERSION = 4
APPLICATION_ID = 0x48524E53  # "HRNS"
MAX_LOG_NUMBERS = 100_000_000  # SQLite holds at most a thousand million bytes in a row

# `created` is in seconds since 1970. `program` and `instance` name rows of `parts`, which many runs share.
RUNS = """CREATE TABLE runs (
    key TEXT PRIMARY KEY, algorithm TEXT, problem TEXT, created REAL, program TEXT, instance TEXT,
    settings TEXT, record TEXT, trace BLOB, checksum INTEGER)"""
PARTS = "CREATE TABLE parts (digest TEXT PRIMARY KEY, value TEXT)"
# Only a cache: a curve is computed from its run's trace.
CURVES = "CREATE TABLE curves (key TEXT, metric TEXT, curve BLOB, checksum INTEGER, PRIMARY KEY (key, metric))"
# Logs have a separate table because most commands never read them. In `f` the constraints follow the objectives.
LOGS = """CREATE TABLE logs (
    key TEXT PRIMARY KEY, dim INTEGER, objectives INTEGER, x BLOB, f BLOB, checksum INTEGER,
    constraints INTEGER DEFAULT 0, failures TEXT DEFAULT '')"""
ENTRIES = "CREATE TABLE entries (topic TEXT, name TEXT, value TEXT, PRIMARY KEY (topic, name))"
# Topics of `entries` that the store itself maintains.
LABELS_TOPIC = "run-labels"  # a run's key: its algorithm's labels other than `runs.algorithm`
ENTRY_PROBLEMS_TOPIC = "entry-problems"  # [topic, name] of an entry, as JSON: the identities of its problems

# Each stored name, which never changes, with the attribute that holds its value. The order is part of the format.
TASK_FIELDS = {
    "name": "name",
    "dim": "dim",
    "objectives": "objectives",
    "target": "target",
    "options": "options",
    "constraints": "constraints",
    "variables": "variables",
    "defines": "function_names",
    "calls_once": "calls_once",
    "noise": "noise",
    "spread": "spread",
    "bounds": "bounds",
    "files": "files",
    "revision": "revision",
    "evaluation_timeout": "evaluation_timeout",
    "noisy": "noisy",
    "reevaluations": "reevaluations",
    "working_point": "working_point",
    "working_values": "working_values",
    "sharing": "sharing",
    "check_s": "check_s",
    "budget": "budget",
    "metric": "metric",
    "reference": "reference",
    "ideal": "ideal",
    "maximise": "maximise",
    "objective_names": "objective_names",
    "unit": "unit",
    "constraint_names": "constraint_names",
    "description": "description",
    "published": "published",
}
VARIABLE_FIELDS = {
    "name": "name",
    "kind": "kind",
    "low": "low",
    "high": "high",
    "log": "log",
    "choices": "choices",
}
RECORD_FIELDS = {
    "status": "status",
    "cause": "cause",
    "flags": "flags",
    "evaluations": "evaluations",
    "feasible": "feasible",
    "failed_evaluations": "failed_evaluations",
    "clipped": "clipped",
    "points_digest": "points_digest",
    "sequence_digest": "sequence_digest",
    "wall_s": "wall_s",
    "cpu_s": "cpu_s",
    "peak_rss_mb": "peak_rss_mb",
    "compile_s": "compile_s",
    "model_wait_s": "model_wait_s",
    "tokens": "tokens",
    "error": "error",
    "line": "line",
    "traceback": "traceback",
    "output": "output",
    "source_digest": "source_digest",
    "loaded": "loaded",
    "refused": "refused",
    "machine": "machine",
    "sandbox": "sandbox",
    "overloaded": "overloaded",
    "batch": "batch",
    "notes": "notes",
}
LIMITS_FIELDS = {
    "timeout_s": "timeout_s",
    "memory_bytes": "memory_bytes",
    "disk_bytes": "disk_bytes",
    "stall_s": "stall_s",
}
PROGRAM_FIELDS = {
    "modules": "modules",
    "entry": "entry",
    "target": "target",
    "filename": "filename",
    "imports": "imports",
}
SETTINGS_FIELDS = {
    "repeat": "repeat",
    "budget": "budget",
    "seed": "seed",
    "disguise": "disguise",
    "model": "model",
    "purpose": "purpose",
    "follows": "follows",
}
# The fields of search candidates and model calls, as stored name: attribute name. To rename an attribute, change only
# its value here. The stored names are also those of `candidates.json`, and a request's are hashed into its key.
CANDIDATE_FIELDS = {
    "number": "number",
    "generation": "generation",
    "draft": "program",
    "score": "score",
    "duplicate_of": "duplicate_of",
    "resembles": "near_duplicate_of",
}
GENERATED_PROGRAM_FIELDS = {
    "operator": "operator",
    "parents": "parents",
    "prompt": "prompt",
    "reply": "reply",
    "tokens": "tokens",
    "description": "description",
    "justification": "justification",
    "source": "source",
    "space": "space",
    "class_name": "class_name",
    "flags": "flags",
    "model": "model",
}
SCORE_FIELDS = {
    "status": "status",
    "feedback": "feedback",
    "name": "name",
    "source": "source",
    "params": "params",
    "fitness": "fitness",
    "fitness_sd": "fitness_sd",
    "wall_s": "wall_s",
    "flags": "flags",
    "error": "error",
    "rungs": "rungs",
    "dropped_after": "dropped_after",
}
REQUEST_FIELDS = {
    "messages": "messages",
    "schema": "schema",
    "temperature": "temperature",
    "reply_tokens": "reply_tokens",
}
REPLY_FIELDS = {"text": "text", "tokens": "tokens", "cut_off": "cut_off", "model": "model"}
# All tasks are stored in one flat layout. A task without one of these fields stores this value for it.
_TASK_PLACEHOLDERS = {"dim": 0, "constraints": 0, "variables": (), "budget": 1, "constraint_names": ()}


def encode_fields(value: object, names: Mapping[str, str]) -> dict[str, Any]:
    return {stored_name: getattr(value, attribute) for stored_name, attribute in names.items()}


def decode_fields(stored: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Return the fields in `stored` as keyword arguments, using the name mapping `names`.

    A field that an earlier release did not store is omitted, so it takes its default.
    """
    return {attribute: stored[stored_name] for stored_name, attribute in names.items() if stored_name in stored}


def encode_task(task: Task) -> dict[str, Any]:
    fields = decode_fields(_TASK_PLACEHOLDERS, TASK_FIELDS) | task.get_fields()
    stored = {stored_name: fields[attribute] for stored_name, attribute in TASK_FIELDS.items()}
    return stored | {"variables": [encode_fields(variable, VARIABLE_FIELDS) for variable in stored["variables"]]}


def decode_task(stored: Mapping[str, Any]) -> Task:
    variables = [decode_fields(variable, VARIABLE_FIELDS) for variable in stored.get("variables", ())]
    return create_task(decode_fields({**stored, "variables": variables}, TASK_FIELDS))


def encode_space(space: Mapping[str, Variable]) -> str:
    """Return the text that represents the hyperparameter `space` in a tuning's key."""
    items = []
    for name, variable in space.items():
        arguments = ", ".join(f"{key}={value!r}" for key, value in encode_fields(variable, VARIABLE_FIELDS).items())
        items.append(f"{name!r}: Variable({arguments})")
    return "{" + ", ".join(items) + "}"


def encode_array(array: np.ndarray) -> bytes:
    return array.astype("<f8", copy=False).tobytes()


def decode_array(blob: bytes, columns: int) -> np.ndarray:
    return np.frombuffer(blob, "<f8").reshape(-1, columns)


def encode_name(name: str) -> str:
    """Replace the lone surrogates in `name`, which a file name can contain and SQLite rejects."""
    return name.encode(errors="replace").decode()


def encode_record(record: Record, **extra_fields: Any) -> tuple[str, bytes, int]:
    trace = record.trace
    trace_fields = {"objectives": trace.values.shape[1], "budget": trace.budget, "facts": dict(trace.metadata)}
    text = json.dumps({**encode_fields(record, RECORD_FIELDS), "trace": trace_fields, **extra_fields})
    blob = encode_array(np.column_stack([trace.numbers, trace.values]))
    return text, blob, compute_checksum(text, blob)


def decode_record(text: str, blob: bytes) -> Record:
    fields = json.loads(text)
    trace_fields = fields["trace"]
    rows = decode_array(blob, 1 + trace_fields["objectives"])
    fields |= {
        "status": Status(fields["status"]),
        "cause": Cause(fields["cause"]),
        "flags": tuple(map(Flag, fields["flags"])),
        "notes": tuple(map(tuple, fields["notes"])),
    }
    trace = Trace(rows[:, 0].astype(int), rows[:, 1:], trace_fields["budget"], trace_fields["facts"])
    return Record(**decode_fields(fields, RECORD_FIELDS), trace=trace)


def encode_log(log: Evaluations) -> tuple[Any, ...]:
    """Return the values for `log` of the columns of the `logs` table, excluding the key."""
    points, values = encode_array(log.points), encode_array(np.hstack([log.objectives, log.constraints]))
    failures = json.dumps(dict(log.failures)) if log.failures else ""
    sizes = log.points.shape[1], log.objectives.shape[1]
    return *sizes, points, values, compute_checksum(points, values, failures), log.constraints.shape[1], failures


def decode_log(dim: int, objectives: int, points: bytes, values: bytes, constraints: int, failures: str) -> Evaluations:
    table = decode_array(values, objectives + constraints)
    reasons = {int(row): reason for row, reason in json.loads(failures or "{}").items()}
    point_array = decode_array(points, dim) if dim else np.empty((len(table), 0))
    return Evaluations(point_array, table[:, :objectives], table[:, objectives:], reasons)


def encode_settings(spec: RunSpec) -> str:
    return json.dumps(
        {
            **encode_fields(spec, SETTINGS_FIELDS),
            "limits": encode_fields(spec.limits, LIMITS_FIELDS),
            "params": encode_params(spec.params),
            "role": spec.algorithm.role,
            "libraries": spec.algorithm.libraries,
            "identity": spec.identity,
        }
    )


def decode_spec(read_part: Callable[[str], Any], label: str, program: str, instance: str, settings: str) -> RunSpec:
    fields: dict[str, Any] = json.loads(settings)
    code: Mapping[str, Any] = read_part(program)
    algorithm = Algorithm(
        label,
        Program(code["modules"], code["entry"], code["target"], code["filename"]),
        Constructor((), accepts_any_keyword=True),
        decode_params(fields["params"]),
        role=Role(fields["role"]),
    )
    vars(algorithm)["libraries"] = fields["libraries"]  # the versions that it ran with, not today's
    settings_fields = decode_fields(fields | {"purpose": Purpose(fields["purpose"])}, SETTINGS_FIELDS)
    limits, identity = Limits(**decode_fields(fields["limits"], LIMITS_FIELDS)), Identity(*fields["identity"])
    return RunSpec(algorithm, decode_task(read_part(instance)), limits=limits, stored_as=identity, **settings_fields)


def insert_run(database: Database, spec: RunSpec, encoded: tuple[str, bytes, int], created: float | None) -> None:
    """Insert the run `spec`, with `encoded` from `encode_record`. The caller must hold a transaction."""
    parts = []
    for value in (encode_fields(spec.algorithm.program, PROGRAM_FIELDS), encode_task(spec.problem)):
        text = json.dumps(value, default=dict)
        parts.append(compute_digest(text)[:32])
        database.execute_statement("INSERT OR IGNORE INTO parts VALUES (?, ?)", parts[-1], text)
    names = map(encode_name, (spec.algorithm.label, spec.problem.name))
    row = (spec.key, *names, created, *parts, encode_settings(spec), *encoded)
    database.execute_statement("REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", *row)
