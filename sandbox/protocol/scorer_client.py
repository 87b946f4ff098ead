"""The client that calls a candidate's function from a scorer's process. `scorer_link.py` is the worker's end.

That process loads this package by its path and under a private name, so nothing here may import outside it.
"""

from __future__ import annotations

import contextlib
import select
from collections.abc import Callable, Sequence

from . import window, wire
from .call_status import CallStatus
from .connection import Connection, Disconnected
from .job import Reject
from .served_function import ServedFunction
from .wire import Kind

# The operations of a message `(operation, kind, payload)` to the worker. Only the first two get a reply.
CALL = "call"  # the payload is the encoded arguments of a call, for the worker to relay
REQUEST = "request"  # a frame from the run that is not a return value
REJECT = "reject"  # the payload is the reason for which the run is invalid
DISCONNECT = "disconnect"

Message = tuple[str, int, bytes]


class ScorerClient(ServedFunction):
    """Proxy for the candidate's function in a scorer's process.

    `send_message` returns the worker's reply, and `worker_descriptor` becomes readable when the worker disconnects.
    With `descriptors` (the request pipe, the reply pipe, the window and the call status), calls bypass the worker.
    """

    def __init__(
        self,
        send_message: Callable[[Message], bytes],
        worker_descriptor: int,
        descriptors: Sequence[int],
        timeout_s: float | None,
        frame_limits: dict[int, int],
    ) -> None:
        super().__init__(self._call_directly if descriptors else self._call_through_worker, timeout_s)
        self._send_message, self._worker_descriptor = send_message, worker_descriptor
        if descriptors:
            requests, replies, window_descriptor, status_descriptor = descriptors
            self._status = CallStatus(status_descriptor)
            self._connection = Connection(
                requests,
                replies,
                window.map_window(window_descriptor),
                wire.Decoder(frame_limits),
                self._create_waiter(requests, select.POLLIN),
                self._create_waiter(replies, select.POLLOUT),
            )

    def _call_through_worker(self, arguments: bytes) -> bytes:
        return self._send_message((CALL, 0, arguments))

    def _call_directly(self, arguments: bytes) -> bytes:
        reply, status = arguments, self._status
        while True:
            status.begin_wait()
            kind, payload = self._connection.exchange_frames(reply)
            status.end_wait(kind == Kind.RESULT)
            if kind == Kind.RESULT:
                return payload
            reply = self._send_message((REQUEST, kind, payload))

    def _record_failure(self, error: BaseException) -> None:
        """Report `error` to the worker immediately, since the scorer may catch `RunEnded` and continue."""
        super()._record_failure(error)
        with contextlib.suppress(EOFError, ConnectionError):  # the worker replies by closing the connection
            if isinstance(error, Disconnected):
                self._send_message((DISCONNECT, 0, b""))
            elif isinstance(error, Reject):
                self._send_message((REJECT, 0, str(error).encode(errors="replace")))
            elif isinstance(error, wire.WireError):
                self._send_message((REJECT, 0, error.error_message.encode()))

    def _create_waiter(self, pipe: int, event: int) -> Callable[[], None]:
        poll = select.poll()
        poll.register(pipe, event)
        poll.register(self._worker_descriptor, select.POLLIN)

        def wait_for_pipe() -> None:
            if poll.poll()[0][0] != pipe:
                raise EOFError

        return wait_for_pipe
