"""Staleness detection for the stored runs of a user's problem, which selects the problem's `revision` by experiment."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sandbox.protocol.job import Status
from suites import Suite, Task
from suites.user.files import compute_file_digest
from suites.user.instances import evaluate_in_new_process
from suites.user.noise_check import are_equal_within_rounding
from suites.user.source import split_target

from ..candidates.fingerprints import fingerprint_source
from ..digests import compute_digest
from ..storage import revisions
from ..storage.revisions import Revision
from ..storage.runs import get_revision_name
from .divergence import Divergence, find_divergence
from .engine import Engine

_CONFIRMATION_COUNT = 3  # evaluations that must agree on a new value, since noisy counts can agree twice by chance
_MAX_REPLAYED_PROGRAMS = 3
_log = logging.getLogger("harness")


class _UnrepeatableError(Exception):
    """Two evaluations of one point differ, or two runs of a scorer that was given the same return values."""


def resolve_revisions(suite: Suite, engine: Engine, resumes_search: bool) -> Suite:
    """Return `suite` with the revision of each user problem resolved.

    With `resumes_search`, scores that a scorer cannot repeat are reused, since the search's history depends on them.
    """
    problems = [
        _RevisionResolver(problem, engine, resumes_search).resolve_revision() if problem.is_user_defined else problem
        for problem in suite.problems
    ]
    return replace(suite, problems=tuple(problems))


class _RevisionResolver:
    def __init__(self, problem: Task, engine: Engine, resumes_search: bool) -> None:
        self._problem, self._engine, self._store, self._resumes_search = problem, engine, engine.store, resumes_search
        fingerprints = {path: _fingerprint_file(path, file_hash) for path, file_hash in problem.source.files}
        source_path = os.path.normpath(split_target(problem.source.target)[0])
        # In the order of their paths, so that renaming keeps the runs but swapping two files' contents does not.
        parts = [
            compute_digest(
                fingerprints[source_path], [value for path, value in fingerprints.items() if path != source_path]
            )
        ]
        self._current = Revision(
            parts=parts,
            fingerprint=get_revision_name(self._apply_revision(parts)),
            problem_name=problem.name,
            used_at=time.time(),
            file_fingerprints=revisions.make_paths_relative(problem, fingerprints),
            point=list(problem.source.working_point),
            values=list(problem.source.working_values),
        )

    def resolve_revision(self) -> Task:
        current, stored_revisions = self._current, revisions.read_revisions(self._store)
        matches = [revision for revision in stored_revisions if revision.fingerprint == current.fingerprint]
        reasons = []
        for revision in matches or self._recover_revisions():
            try:
                reason = self._find_changed_input(revision) or self._run_experiment(revision)
            except _UnrepeatableError:
                return self._select_unrepeatable_revision(revision)
            if not reason:
                return self._select_revision(revision.parts)
            reasons.append(reason)
        if reason := reasons[0] if reasons else self._find_changed_file(stored_revisions):
            _log.warning("The stored runs of %s are not reused: %s.", current.problem_name, reason)
        return self._select_revision(
            [*current.parts, revisions.create_random_revision_part()] if reasons else current.parts
        )

    def _apply_revision(self, parts: Sequence[str]) -> Task:
        return self._problem.with_fields(revision=tuple(parts))

    def _select_revision(self, parts: list[str], is_repeatable: bool = True) -> Task:
        problem = self._apply_revision(parts)
        revisions.write_revision(self._store, problem, replace(self._current, parts=parts, is_repeatable=is_repeatable))
        return problem

    def _select_unrepeatable_revision(self, revision: Revision) -> Task:
        """Return the problem with the revision to use when `revision` is not repeatable.

        A noisy problem's runs are valid samples, and are reused. A scorer's runs are reused only by a search, since its
        noise may reflect the machine's speed.
        """
        problem = self._select_revision(revision.parts, is_repeatable=False)
        if problem.has_point_log or self._resumes_search:
            return problem
        _log.warning(
            "The stored runs of %s are not reused: its scorer does not repeat a run when the function returns "
            "the same values, as if it used a clock or randomness other than `rng`.",
            problem.name,
        )
        return self._apply_revision([*self._current.parts, revisions.create_random_revision_part()])

    def _recover_revisions(self) -> list[Revision]:
        """Return revisions for stored runs that have no revision entry.

        Store formats up to 3 identified a problem by its files' sorted digests.
        """
        recovered = []
        for parts in (self._current.parts, sorted(file_hash for _, file_hash in self._problem.source.files)):
            for run in revisions.find_fastest_runs(self._store, self._apply_revision(parts), 1):
                revision, log = replace(self._current, parts=parts), self._store.read_log(run.spec.key)
                if log is not None and self._problem.has_point_log and not self._problem.source.noisy:
                    values = np.hstack([log.objectives, log.constraints])
                    for row in np.flatnonzero(np.isfinite(values).all(axis=1))[:1]:
                        revision = replace(revision, point=log.points[row].tolist(), values=values[row].tolist())
                recovered.append(revision)
        return recovered

    def _find_changed_file(self, stored: Sequence[Revision]) -> str:
        """Describe the file changes since the last revision in `stored` with this problem's name, if there is one."""
        current_files = self._current.file_fingerprints
        for revision in stored:
            files = revision.file_fingerprints
            if revision.problem_name == self._problem.name and files.keys() & current_files.keys():
                changed = sorted({path for path, _ in files.items() ^ current_files.items()})
                return _describe_files(changed) if changed else "its settings in the suite file have changed"
        return ""

    def _find_changed_input(self, revision: Revision) -> str:
        directory = revisions.get_directory(self._problem)
        changed = [
            path
            for path, file_hash in revision.input_digests.items()
            if not (directory / path).is_file() or compute_file_digest(str(directory / path)) != file_hash
        ]
        return _describe_files(sorted(changed)) if changed else ""

    def _run_experiment(self, revision: Revision) -> str:
        """Return how the problem's behaviour differs from that of `revision`, or "" if no difference is shown."""
        if not revision.is_repeatable:
            raise _UnrepeatableError
        return self._evaluate_check_point(revision) if self._problem.has_point_log else self._replay_run(revision)

    def _evaluate_check_point(self, revision: Revision) -> str:
        if revision.point == self._current.point and _are_values_equal(revision.values, self._current.values):
            return ""
        results: list[list[float] | None] = []
        for _ in range(_CONFIRMATION_COUNT):
            results.append(values := evaluate_in_new_process(self._problem, revision.point))
            if _are_values_equal(values, revision.values):
                return ""
            if values and any(earlier and not _are_values_equal(values, earlier) for earlier in results):
                raise _UnrepeatableError
        new_values = next(filter(None, results), None)
        outcome = f"gives {self._format_values(new_values)}" if new_values else "fails"
        return (
            f"a point that gave {self._format_values(revision.values)} now {outcome}, though no known file has changed"
        )

    def _replay_run(self, revision: Revision) -> str:
        problem = self._apply_revision(revision.parts)
        for run in revisions.find_fastest_runs(self._store, problem, _MAX_REPLAYED_PROGRAMS):
            spec = replace(run.spec, problem=problem, keeps_log=False, stored_as=None)
            record = self._engine.submit_run(spec, fresh=True).result()
            stored_score = run.record.trace.values[-1].tolist()
            score = record.trace.values[-1].tolist() if record.status == Status.OK else None
            if _are_values_equal(score, stored_score):
                return ""
            divergence = find_divergence(self._engine, spec)
            if divergence == Divergence.SCORER:
                raise _UnrepeatableError
            if divergence == Divergence.NONE:
                outcome = f"scores {self._format_values(score)}" if score else f"ends as {record.status}"
                return f"a run of {spec.algorithm.label} that scored {self._format_values(stored_score)} now {outcome}"
        return ""

    def _format_values(self, values: Sequence[float]) -> str:
        """Format `values` with the signs that the user's problem returns."""
        signs = [*self._problem.signs, *[1.0] * self._problem.column_counts[2]]
        text = ", ".join(f"{sign * value:.10g}" for sign, value in zip(signs, values, strict=False))
        return text if len(values) == 1 else f"({text})"


def _are_values_equal(first: Sequence[float] | None, second: Sequence[float] | None) -> bool:
    """Return True if `first` and `second` are equal within rounding.

    None denotes a failed evaluation, and never compares equal.
    """
    if not first or not second or len(first) != len(second):
        return False
    return are_equal_within_rounding(first, second)


def _fingerprint_file(path: str, file_hash: str) -> str:
    """Return `file_hash` or, if `path` is Python source, a hash that ignores comments and formatting."""
    if not path.endswith(".py"):
        return file_hash
    return fingerprint_source(Path(path).read_text(encoding="utf-8-sig", errors="backslashreplace"))


def _describe_files(paths: Sequence[str]) -> str:
    if len(paths) == 1:
        return f"{paths[0]} has changed"
    return f"{len(paths)} files have changed ({', '.join(paths[:3])}{', ...' if paths[3:] else ''})"
