"""The host-side endpoint of a run's two pipes and its shared-memory buffer."""

from __future__ import annotations

import mmap
import os
from collections.abc import Callable

from . import window, wire
from .wire import HEADER, Kind

_READ_BYTES = 2**16


class Disconnected(Exception):
    """Closure of the run's end of a pipe, usually because its process is exiting."""


class Connection:
    """Framed I/O over non-blocking pipes. `wait_readable` and `wait_writable` block, or raise to end the run."""

    def __init__(
        self,
        requests: int,
        replies: int,
        shared_window: mmap.mmap | None,
        decoder: wire.Decoder,
        wait_readable: Callable[[], None],
        wait_writable: Callable[[], None],
    ) -> None:
        self._requests, self._replies, self._window, self._decoder = requests, replies, shared_window, decoder
        self._wait_readable, self._wait_writable = wait_readable, wait_writable

    def exchange_frames(self, reply: bytes) -> tuple[int, bytes]:
        """Send `reply`, and return the kind and payload of the run's next request."""
        shared_window = self._window
        if shared_window is not None and window.MIN_PAYLOAD_BYTES <= len(reply) <= window.SIZE:
            shared_window[: len(reply)] = reply
            self.send_bytes(wire.encode_frame(Kind.IN_WINDOW, window.LENGTH.pack(len(reply))))
        else:
            self.send_bytes(HEADER.pack(Kind.REPLY, len(reply)) + reply)
        request = self.receive_frame()
        if shared_window is not None and request[0] == Kind.IN_WINDOW:
            return Kind.RESULT, shared_window[: int.from_bytes(request[1], "little")]
        return request

    def send_bytes(self, data: bytes) -> None:
        unsent: bytes | memoryview = data
        while True:
            try:
                written = os.write(self._replies, unsent)
            except BlockingIOError:
                written = 0
            except BrokenPipeError:
                raise Disconnected from None
            if written == len(unsent):
                return
            unsent = memoryview(unsent)[written:]
            self._wait_writable()

    def receive_frame(self) -> tuple[int, bytes]:
        message = self._decoder.pop_frame()
        while message is None:
            self._wait_readable()
            if (data := read_available(self._requests)) == b"":
                raise Disconnected
            message = self._decoder.pop_frame(data or b"")
        return message


def read_available(pipe: int) -> bytes | None:
    """Return the bytes in the non-blocking `pipe`: b"" at end of file, and None if it is open but empty."""
    try:
        return os.read(pipe, _READ_BYTES)
    except BlockingIOError:
        return None
