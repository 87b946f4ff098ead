"""The worker-side endpoint of the link to a scorer's process. `scorer_client.py` is the scorer-side endpoint."""

from __future__ import annotations

import selectors
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from . import scorer_client, wire
from .job import Job, Reject


class ScorerLink:
    """A link that relays each call. It works with any back end; `host/direct_link.py` has a faster subclass.

    When the run ends, `wait_for_message` and `handle_message` raise the exception that ends it.
    """

    descriptors: Sequence[int] = ()

    def __init__(self, job: Job, call: Callable[[bytes], bytes]) -> None:
        self._call, self._result_count = call, 0
        self.call_timeout_s = job.limits.stall_s or job.limits.timeout_s
        self.client: dict[str, Any] = {
            "package": str(Path(__file__).with_name("__init__.py")),
            "class": ("scorer_client", scorer_client.ScorerClient.__name__),
            "settings": {"timeout_s": job.limits.timeout_s, "frame_limits": wire.get_run_limits(job)},
        }

    @property
    def result_count(self) -> int:
        return self._result_count

    @property
    def is_waiting(self) -> bool:
        """True if the scorer is waiting for the run. A relayed call waits inside `handle_message` instead."""
        return False

    def attach_process(self, pid: int) -> None:
        """Register the scorer's process `pid`, after it has loaded and before its first call."""

    def wait_for_message(self, selector: selectors.BaseSelector, timeout_s: float) -> bool:
        """Return True if the one connection that `selector` watches became readable within `timeout_s`."""
        return bool(selector.select(timeout_s))

    def handle_message(self, message: scorer_client.Message) -> bytes:
        operation, _, payload = message
        if operation == scorer_client.REJECT:
            raise Reject(payload.decode())
        result = self._call(payload)
        self._result_count += 1
        return result

    def close(self) -> None:
        """Release the link's resources, after the scorer's process has exited."""
