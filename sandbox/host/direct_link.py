"""A link on which a scorer's process calls a run over the run's pipes, while the supervisor enforces the limits."""

from __future__ import annotations

import os
import selectors
from collections.abc import Sequence
from time import monotonic
from typing import TYPE_CHECKING

from ..protocol import scorer_client, window
from ..protocol.call_status import CallStatus
from ..protocol.connection import Disconnected
from ..protocol.job import Job
from ..protocol.scorer_link import ScorerLink

if TYPE_CHECKING:
    from .rpc_server import RpcServer


class DirectLink(ScorerLink):
    """A scorer link that bypasses the worker. `run_descriptors` are the request pipe, reply pipe and window."""

    def __init__(self, job: Job, rpc_server: RpcServer, run_descriptors: Sequence[int]) -> None:
        super().__init__(job, lambda arguments: rpc_server.exchange_frames(arguments)[1])
        self._rpc_server = rpc_server
        self.descriptors = (*run_descriptors, window.create_window())
        self._status = CallStatus(self.descriptors[-1])
        self._accounted_wait_s, self._accounted_result_count = 0.0, 0

    @property
    def result_count(self) -> int:
        return self._status.result_count

    @property
    def is_waiting(self) -> bool:
        return self._status.is_waiting

    def attach_process(self, pid: int) -> None:
        self._rpc_server.clock.track_caller(pid)

    def wait_for_message(self, selector: selectors.BaseSelector, timeout_s: float) -> bool:
        [key], deadline = selector.get_map().values(), monotonic() + timeout_s
        while True:
            try:
                is_readable = self._rpc_server.poll_descriptor(key.fd)
            finally:
                self._account_for_calls()
            self._rpc_server.check_time_limits()
            if is_readable or monotonic() >= deadline:
                return is_readable

    def handle_message(self, message: scorer_client.Message) -> bytes:
        operation, kind, payload = message
        if operation == scorer_client.DISCONNECT:
            raise Disconnected
        if operation == scorer_client.REQUEST:
            return self._rpc_server.handle_request(kind, payload)
        return super().handle_message(message)

    def close(self) -> None:
        os.close(self.descriptors[-1])

    def _account_for_calls(self) -> None:
        """Add the wait time and the results since the last poll to the run's clock."""
        waited_s, result_count = max(self._status.waited_s, self._accounted_wait_s), self._status.result_count
        has_results = result_count > self._accounted_result_count
        self._rpc_server.clock.add_caller_wait(waited_s - self._accounted_wait_s, is_tick=not has_results)
        self._accounted_wait_s, self._accounted_result_count = waited_s, result_count
        if has_results:
            self._rpc_server.record_call()
