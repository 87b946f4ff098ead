"""Messages between a run and the process of its problem or scorer. Both processes are trusted."""

from __future__ import annotations

import pickle
import socket
import struct
from enum import IntEnum
from typing import Any

_HEADER = struct.Struct("<BI")


class MessageKind(IntEnum):
    POINTS = 0  # one point to evaluate, as bytes
    REPORT = 1  # requests, or returns, the problem's file accesses
    READY = 2  # the target is loaded
    VALUES = 3  # for one point
    FAILED = 4  # for one point: the reason
    ERROR = 5  # the problem is invalid: the error message
    WAITING = 6  # whether the process is waiting for the file lock
    LIBRARIES = 7  # the installed modules that the process has imported
    READ_PATHS = 8  # the user's files that it has read since the last such message
    SCORE = 9  # asks a scorer for its score; the reply is VALUES or FAILED
    CALL = 10  # a message from a scorer to the sandbox's link, and its reply; or None, for a call of its example


class Channel:
    """A message channel for built-in types only, since the peer imports this package under another name."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection, self._buffer = connection, bytearray()

    def send_message(self, kind: MessageKind, content: Any = None) -> None:
        data = pickle.dumps(content)
        self.connection.sendall(_HEADER.pack(kind, len(data)) + data)

    def receive_message(self) -> tuple[int, Any]:
        """Return the next message as (kind, content). Raise EOFError if the peer has closed the connection."""
        while not self.has_message():
            self.fill_buffer()
        kind, size = _HEADER.unpack_from(self._buffer)
        content = pickle.loads(self._buffer[_HEADER.size : _HEADER.size + size])
        del self._buffer[: _HEADER.size + size]
        return kind, content

    def has_message(self) -> bool:
        payload_size = len(self._buffer) - _HEADER.size
        return payload_size >= 0 and payload_size >= _HEADER.unpack_from(self._buffer)[1]

    def fill_buffer(self) -> None:
        if not (data := self.connection.recv(2**16)):
            raise EOFError
        self._buffer += data
