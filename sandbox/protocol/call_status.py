"""Shared memory in which a scorer's process tells the supervisor how long it has waited for the run.

The run has no access to it. Each field is one aligned double, so a reader never sees half of an update.
"""

from __future__ import annotations

import mmap
from time import monotonic

# The total seconds waited. During a wait it holds that total minus the monotonic time at the wait's start, which is
# negative, so that the state and the total change in one store.
_WAIT = 0
_RESULT_COUNT = 1


class CallStatus:
    def __init__(self, descriptor: int) -> None:
        self._fields = memoryview(mmap.mmap(descriptor, 16)).cast("d")

    def begin_wait(self) -> None:
        self._fields[_WAIT] -= monotonic()

    def end_wait(self, has_result: bool) -> None:
        self._fields[_WAIT] += monotonic()
        self._fields[_RESULT_COUNT] += has_result

    @property
    def result_count(self) -> int:
        return int(self._fields[_RESULT_COUNT])

    @property
    def is_waiting(self) -> bool:
        return self._fields[_WAIT] < 0

    @property
    def waited_s(self) -> float:
        value = self._fields[_WAIT]
        return value + monotonic() if value < 0 else value
