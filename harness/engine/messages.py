"""The requests, messages and results that the main process exchanges with a worker."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from suites import Evaluations

from ..storage.runs import Record, RunSpec


@dataclass(frozen=True)
class RunRequest:
    spec: RunSpec
    known_evaluations: Evaluations | None = None  # the log of the run `spec.follows`, or an interrupted run's journal
    announce_start: bool = False


class Message(StrEnum):
    STARTED = "started"  # the first evaluation or call has started
    ASK = "ask"  # (call number, messages, schema); the response is (text, tokens), with tokens None if rejected
    EVALUATED = "evaluated"  # entries for the run's journal
    INPUT_DIGESTS = "input-digests"  # by path, of the files that a user's problem read and its check did not
    ACTIVITY = "activity"  # (evaluation count, seconds spent on the current evaluation); has no response


# Sends a message from a worker to the main process, and returns the response.
Relay = Callable[[Message, Any], Any]
RunResult = tuple[Record, Evaluations | None]


class WorkerLostError(Exception):
    """A failure of a worker or its sandbox. The run may succeed on a new worker."""
