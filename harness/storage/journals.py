"""Journals of the evaluations of unfinished runs, so that a resumed run repeats no evaluation."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from suites import Evaluations, Task

from ..errors import HarnessFault
from .runs import RunSpec, get_revision_name
from .schema import encode_name

# (Row index, values in the layout of `Evaluations.rows`, failure reason or None).
# An entry without values deletes that row and all later rows.
Entry = tuple[int, list[float] | None, str | None]


class UnfinishedRun(NamedTuple):
    """The metadata of one journal.

    A journal from version 0.3.0 or earlier has no header, so its `labels` and `problem` are empty.
    """

    key: str
    labels: set[str]
    problem: str
    problem_identities: list[str]  # with and without added noise
    size_bytes: int
    modified: float  # in seconds since 1970


class Journals:
    """A file of JSON lines for each run, beside the store. Appending costs far less than a commit."""

    def __init__(self, store: Path) -> None:
        self.directory = store.with_name(f"{store.name}-unfinished")
        self._headers: set[tuple[str, str]] = set()  # the keys and labels for which this process wrote a header

    def append_entries(self, spec: RunSpec, entries: Sequence[Entry]) -> None:
        label = encode_name(spec.algorithm.label)
        try:
            self.directory.mkdir(mode=0o700, exist_ok=True)
            with (self.directory / spec.key).open("a", encoding="ascii") as file:
                if not file.tell() or (spec.key, label) not in self._headers:
                    file.write(_format_header(label, spec))
                    self._headers.add((spec.key, label))
                file.write("".join(f"\n{json.dumps(entry)}" for entry in entries))  # isolates a truncated line
        except OSError as error:
            raise HarnessFault(f"Cannot write to {self.directory}: {error.strerror}.") from None

    def read_journal(self, key: str, problem: Task) -> Evaluations | None:
        try:
            lines = (self.directory / key).read_bytes().split(b"\n")
        except FileNotFoundError:
            return None
        entries: list[Entry] = []
        for line in lines:
            with suppress(ValueError):  # a header, or the line that was being written when the command was killed
                entry = json.loads(line)
                if entry[0] <= len(entries):  # a resumed run that diverged overwrites the later rows
                    entries[entry[0] :] = [entry] if entry[1] else []
        failures = {row: reason for row, _, reason in entries if reason is not None}
        return Evaluations.from_rows(np.array([numbers for _, numbers, _ in entries]), problem, failures)

    def list_unfinished_runs(self) -> list[UnfinishedRun]:
        runs = []
        for path in sorted(self.directory.glob("*")):
            with suppress(FileNotFoundError), path.open("rb") as file:  # another command may finish the run
                labels, problem, identities = set(), "", []
                for line in file:
                    if line.startswith(b"#"):
                        with suppress(ValueError):  # truncated by a kill
                            label, problem, *identities = json.loads(line[1:])
                            labels.add(label)
                status = path.stat()
                runs.append(UnfinishedRun(path.name, labels, problem, identities, status.st_size, status.st_mtime))
        return runs

    def remove_journal(self, key: str) -> None:
        (self.directory / key).unlink(missing_ok=True)


def _format_header(label: str, spec: RunSpec) -> str:
    fields = [label, encode_name(spec.problem.name), spec.identity.problem, get_revision_name(spec.problem)]
    return f"\n#{json.dumps(fields)}"
