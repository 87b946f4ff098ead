"""The stored description of each revision of a user's problem, against which a later command tests it."""

from __future__ import annotations

import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from suites import Task
from suites.user.source import split_target

from .runs import Run, get_revision_name
from .schema import decode_task
from .store import Store

_TOPIC = "check-points"
_RANDOM_PREFIX = "random-"


@dataclass(frozen=True)
class Revision:
    """One state of a problem's code, data and environment. Paths are relative to the directory of its file."""

    parts: list[str]  # the value of `InstanceSource.revision`
    fingerprint: str  # of its files and settings; revisions that only an experiment can tell apart share it
    problem_name: str
    used_at: float  # in seconds since 1970
    file_fingerprints: dict[str, str]  # of the files that the problem's check read
    point: list[float]  # empty for a task
    values: list[float]
    input_digests: dict[str, str] = field(default_factory=dict)  # of other files that its runs have read
    is_repeatable: bool = True  # False once two evaluations of `point`, or two runs of a scorer, have differed


def create_random_revision_part() -> str:
    """Return a random revision component, which distinguishes revisions that have the same files."""
    return _RANDOM_PREFIX + secrets.token_hex(8)


def remove_random_revision_parts(problem: Task) -> Task:
    """Return `problem` with the parts of its revision that come from its files, and so are equal in every store."""
    parts = problem.source.revision
    return problem.with_fields(revision=tuple(part for part in parts if not part.startswith(_RANDOM_PREFIX)))


def get_directory(problem: Task) -> Path:
    return split_target(problem.source.target)[0].parent


def make_paths_relative(problem: Task, digests: dict[str, str]) -> dict[str, str]:
    """Return `digests` with paths that stay valid when the directory of `problem` is moved."""
    directory = get_directory(problem)
    return {
        os.path.relpath(path, directory) if Path(path).drive == directory.drive else path: digest
        for path, digest in digests.items()
    }


def read_revisions(store: Store) -> list[Revision]:
    """Return the revisions in `store`, most recently used first."""
    revisions = [Revision(**fields) for fields in store.read_entries(_TOPIC).values()]
    return sorted(revisions, key=lambda revision: -revision.used_at)


def write_revision(store: Store, problem: Task, revision: Revision) -> None:
    """Store `revision` for `problem`. Stored input digests are preserved, including concurrently added ones."""
    fields = asdict(revision)
    store.put_entry_if_absent(_TOPIC, get_revision_name(problem), fields)
    del fields["input_digests"]
    _update_revision(store, problem, "json_patch(json_remove(value, '$.file_fingerprints'), ?)", fields)


def add_input_digests(store: Store, problem: Task, digests: dict[str, str]) -> None:
    """Add `digests` to the revision of `problem`.

    A file retains its first recorded digest, so that an edit between two runs is detected later.
    """
    _update_revision(store, problem, "json_patch(?, value)", {"input_digests": make_paths_relative(problem, digests)})


def mark_revision_unrepeatable(store: Store, problem: Task) -> None:
    _update_revision(store, problem, "json_patch(value, ?)", {"is_repeatable": False})


def find_fastest_runs(store: Store, problem: Task, max_count: int) -> list[Run]:
    """Return the fastest successful run on `problem` of each of at most `max_count` programs."""
    store.flush()
    database, entry_name = store.database, get_revision_name(problem)
    parts = database.query_rows(
        "SELECT digest, value FROM parts WHERE digest IN (SELECT instance FROM runs WHERE problem = ?)", problem.name
    )
    digests = [digest for digest, text in parts if get_revision_name(decode_task(json.loads(text))) == entry_name]
    rows = database.query_rows(
        """SELECT key, min(json_extract(record, '$.wall_s')) FROM runs
        WHERE instance IN (SELECT value FROM json_each(?)) AND json_extract(record, '$.status') = 'ok'
        AND json_extract(settings, '$.follows') IS NULL GROUP BY program ORDER BY 2 LIMIT ?""",
        json.dumps(digests),
        max_count,
    )
    return store.read_runs(key for key, _ in rows)


def _update_revision(store: Store, problem: Task, expression: str, patch: dict[str, object]) -> None:
    statement = f"UPDATE entries SET value = {expression} WHERE topic = ? AND name = ?"
    store.database.execute_statement(statement, json.dumps(patch), _TOPIC, get_revision_name(problem))
