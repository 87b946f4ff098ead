"""Frames between a run and its supervisor: a kind, a bounded length and a payload. Nothing is unpickled."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import values, window
from .job import Cause, Host, Job, Serve, Status

HEADER = struct.Struct("<BI")
_HEADER_BYTES = HEADER.size
READY = struct.Struct("<dI")  # the CPU time that setting up took, and the run's pid
COMPILE_TIME = struct.Struct("<d")  # the duration of one compilation, in seconds
FLOAT = np.dtype("<f8")
MAX_POINTS_BYTES = 2**22  # a larger batch is sent in parts
MAX_ASK_BYTES = 2**22
MAX_NOTE_BYTES = 2**13
MAX_END_BYTES = 2**18
MAX_JSON_DEPTH = 64
MAX_ERROR_CHARS = 1000
MAX_TRACEBACK_CHARS = 8000


class Kind:
    """Frame kinds. Not an enum, because Python 3.11 takes 0.1 microseconds to look up an enum member."""

    # To the run.
    JOB = 1
    REPLY = 2
    # From the run.
    READY = 3
    LOADED = 4
    POINTS = 5
    ASK = 6
    NOTE = 7
    END = 8
    RAW_POINTS = 9
    RESULT = 10  # of a served function; the reply is its next call
    OLD_NUMPY = 11
    READ_LINE = 12
    # A REPLY or a RESULT that is stored in the window. The frame's payload is its length.
    IN_WINDOW = 13
    COMPILE_TIME = 14  # from the run


EVALUATIONS = (Kind.POINTS, Kind.RAW_POINTS)


class WireError(Exception):
    """A protocol violation: bytes that the runtime would not send."""

    @property
    def error_message(self) -> str:
        return f"The algorithm wrote to the harness's connection: {self}."


def encode_frame(kind: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(kind, len(payload)) + payload


def get_max_point_count(dim: int) -> int:
    """Return the number of points of dimension `dim` that fit in one frame."""
    return max(1, MAX_POINTS_BYTES // (8 * dim))


def get_host_limits(job: Job) -> dict[int, int]:
    """Return the maximum payload size in bytes for each kind of request that goes to the host of `job`."""
    if isinstance(job.call, Serve):
        return {Kind.RESULT: values.MAX_BYTES}
    limits = dict.fromkeys(EVALUATIONS, 8 * len(job.call.lower) * get_max_point_count(len(job.call.lower)))
    return limits | ({Kind.ASK: MAX_ASK_BYTES, Kind.NOTE: MAX_NOTE_BYTES} if job.offers_model else {})


def get_run_limits(job: Job) -> dict[int, int]:
    """Return the maximum payload size in bytes for each frame kind that the untrusted code of `job` may send."""
    limits = get_host_limits(job) | ({Kind.IN_WINDOW: window.LENGTH.size} if isinstance(job.call, Serve) else {})
    limits[Kind.COMPILE_TIME] = COMPILE_TIME.size
    return limits | {Kind.LOADED: 0, Kind.OLD_NUMPY: 0, Kind.READ_LINE: 0, Kind.END: MAX_END_BYTES}


class Decoder:
    """Incremental frame decoder. An invalid header is rejected without waiting for its payload."""

    def __init__(self, limits: Mapping[int, int]) -> None:
        self.limits = limits
        self._buffer = bytearray()

    def pop_frame(self, data: bytes = b"") -> tuple[int, bytes] | None:
        """Append `data` to the buffer, and remove and return the next frame, or return None if it is incomplete."""
        buffer = self._buffer
        if not buffer:
            if len(data) >= _HEADER_BYTES:  # a read nearly always returns exactly one frame
                kind, length = HEADER.unpack_from(data)
                if len(data) - _HEADER_BYTES == length <= self.limits.get(kind, -1):
                    return kind, data[_HEADER_BYTES:]
            elif not data:
                return None
        buffer += data
        if len(buffer) < _HEADER_BYTES:
            return None
        kind, length = HEADER.unpack_from(buffer)
        if length > self.limits.get(kind, -1):
            raise WireError(f"a frame of kind {kind} with a disallowed payload length of {length} bytes")
        end = _HEADER_BYTES + length
        if len(buffer) < end:
            return None
        payload = bytes(buffer[_HEADER_BYTES:end])
        del buffer[:end]
        return kind, payload


def serve_request(host: Host, dim: int, kind: int, payload: bytes) -> bytes:
    """Validate an optimiser's request (`kind`, `payload`), dispatch it to `host`, and return the reply's payload."""
    if kind in EVALUATIONS:
        return serve_points(host.evaluate, dim, kind, payload)
    if kind == Kind.ASK:
        return host.call_model(*decode_model_request(payload)).encode(errors="replace")
    host.record_notes(decode_note(payload))
    return b""


def serve_points(evaluate: Callable[[np.ndarray, bool], np.ndarray], dim: int, kind: int, payload: bytes) -> bytes:
    count, remainder = divmod(len(payload), 8 * dim)
    if remainder or not count:
        raise WireError(f"a payload of {len(payload)} bytes, where each point takes {8 * dim} bytes")
    if not are_all_finite(payload):
        raise WireError("a point with a NaN or infinite coordinate")
    return np.asarray(evaluate(np.ndarray((count, dim), FLOAT, payload), kind == Kind.RAW_POINTS), FLOAT).tobytes()


def are_all_finite(numbers: bytes) -> bool:
    # Seven set bits in the leading byte mean NaN, an infinity or a magnitude above 1e303. Only then is NumPy needed.
    leading = numbers[7::8]
    return (0x7F not in leading and 0xFF not in leading) or bool(np.isfinite(np.frombuffer(numbers, FLOAT)).all())


def decode_model_request(payload: bytes) -> tuple[list[dict[str, str]], dict[str, Any] | None]:
    request = _decode_object(payload, MAX_ASK_BYTES)
    if request.keys() != {"messages", "schema"}:
        raise WireError("a request whose keys are not 'messages' and 'schema'")
    messages, schema = request["messages"], request["schema"]
    if not (isinstance(messages, list) and messages and all(map(_is_message, messages))):
        raise WireError("messages that are not a string or a list of {'role': ..., 'content': ...} strings")
    if not (schema is None or isinstance(schema, dict)):
        raise WireError(f"a schema of type {type(schema).__name__} instead of dict")
    return messages, schema


def decode_note(payload: bytes) -> dict[str, float]:
    note = _decode_object(payload, MAX_NOTE_BYTES)
    if not all(isinstance(value, float) for value in note.values()):
        raise WireError("note values that are not floats")
    return note


def decode_compile_time(payload: bytes) -> float:
    if len(payload) != COMPILE_TIME.size:
        raise WireError(f"a compilation time of {len(payload)} bytes instead of {COMPILE_TIME.size}")
    (duration_s,) = COMPILE_TIME.unpack(payload)
    if not (math.isfinite(duration_s) and duration_s >= 0):
        raise WireError(f"a compilation time of {duration_s} s")
    return duration_s


def decode_exit_reason(payload: bytes) -> dict[str, Any]:
    """Return the validated exit reason in `payload`. The run cannot report its time or memory."""
    end = _decode_object(payload, MAX_END_BYTES)
    status, error, line, traceback = (end.get(key) for key in ("status", "error", "line", "traceback"))
    if not (
        status in ("ok", "error", "memory", "invalid")
        and end.get("cause", "") in (Cause.NONE, Cause.IMPORT)
        and isinstance(error, str)
        and isinstance(traceback, str)
        and (line is None or (type(line) is int and 0 < line < 2**31))
    ):
        raise WireError("an END frame with an invalid status, cause, error, line or traceback")
    if status == "ok":
        return {"status": Status.OK}
    error = " ".join(error.split())[:MAX_ERROR_CHARS]
    return {
        "status": Status(status),
        "error": error,
        "line": line,
        "traceback": traceback[-MAX_TRACEBACK_CHARS:],
        "cause": Cause(end.get("cause", "")),
    }


def _is_message(message: object) -> bool:
    return (
        isinstance(message, dict)
        and message.keys() == {"role", "content"}
        and all(isinstance(text, str) for text in message.values())
    )


def _decode_object(payload: bytes, limit: int) -> dict[str, Any]:
    if len(payload) > limit:
        raise WireError(f"{len(payload):,} bytes, where the limit is {limit:,}")
    try:
        value = json.loads(payload.decode())
        # Reject what a store or an HTTP client would fail on later: NaN, infinities and lone surrogates.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        raise WireError("data that is not valid UTF-8 JSON with finite numbers") from None
    if not isinstance(value, dict):
        raise WireError(f"a JSON value of type {type(value).__name__} instead of an object")
    level: list[Any] = [value]
    for _ in range(MAX_JSON_DEPTH):
        children = (child for node in level for child in (node.values() if isinstance(node, dict) else node))
        level = [child for child in children if isinstance(child, dict | list)]
        if not level:
            return value
    raise WireError(f"data nested more than {MAX_JSON_DEPTH} levels deep")
