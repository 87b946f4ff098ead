"""The guest-side endpoint of the connection between a run and its supervisor."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import select
import sys
import threading
from typing import Any, NoReturn

from ..protocol import window
from ..protocol.wire import HEADER, Kind

_HEADER_BYTES = HEADER.size
_FIRST_READ_BYTES = 448  # a larger read costs a call of malloc


class Link:
    def __init__(self, requests: int, replies: int, memory: mmap.mmap | None) -> None:
        self._requests, self._replies, self._window = requests, replies, memory
        self._lock = threading.RLock()
        self._outlives_hangup = False

    def receive_payload(self) -> bytes:
        """Return the next frame's payload. Each request gets one frame, so a read cannot consume part of another."""
        data = os.read(self._replies, _FIRST_READ_BYTES) or self._handle_hangup()
        while len(data) < _HEADER_BYTES:
            data += os.read(self._replies, _HEADER_BYTES) or self._handle_hangup()
        kind, length = HEADER.unpack_from(data)
        missing_bytes = _HEADER_BYTES + length - len(data)
        if not missing_bytes:
            if self._window is not None and kind == Kind.IN_WINDOW:
                return self._window[: window.LENGTH.unpack_from(data, _HEADER_BYTES)[0]]
            return data[_HEADER_BYTES:]
        parts = [data[_HEADER_BYTES:]]
        while missing_bytes > 0:
            parts.append(os.read(self._replies, min(missing_bytes, 2**16)) or self._handle_hangup())
            missing_bytes -= len(parts[-1])
        return b"".join(parts)

    def send_frame(self, kind: int, payload: bytes = b"") -> None:
        data = HEADER.pack(kind, len(payload)) + payload
        written = os.write(self._requests, data)
        while written < len(data):
            written += os.write(self._requests, data[written:])

    def send_request(self, kind: int, payload: bytes = b"") -> bytes:
        with self._lock:
            self.send_frame(kind, payload)
            return self.receive_payload()

    def send_result(self, result: bytes) -> bytes:
        """Send the encoded `result`, and return the encoded arguments of the function's next call."""
        if self._window is not None and window.MIN_PAYLOAD_BYTES <= len(result) <= window.SIZE:
            self._window[: len(result)] = result
            return self.send_request(Kind.IN_WINDOW, window.LENGTH.pack(len(result)))
        return self.send_request(Kind.RESULT, result)

    def end_run(self, status: str, **error_fields: Any) -> NoReturn:
        """Send `status` and `error_fields`. The supervisor then kills the process, so no `except` clause runs."""
        flush_output()
        fields = {"status": status, "error": "", "line": None, "traceback": "", "cause": ""} | error_fields
        self.send_request(Kind.END, json.dumps(fields).encode())
        os._exit(1)

    def wait_for_hangup(self) -> None:
        """Block until the supervisor closes the connection. After this call, a hangup no longer exits the process."""
        self._outlives_hangup = True
        hangup = select.poll()
        hangup.register(self._replies, select.POLLHUP)
        hangup.poll()

    def _handle_hangup(self) -> NoReturn:
        if self._outlives_hangup:
            threading.Event().wait()
        os._exit(1)


def flush_output() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]
