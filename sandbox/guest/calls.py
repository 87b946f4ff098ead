"""The two callables that are passed to an algorithm: `func` and `llm`."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from ..protocol import wire
from ..protocol.job import Optimise
from ..protocol.wire import FLOAT, Kind
from .link import Link

RejectCallback = Callable[[str], NoReturn]
_unpack_one = struct.Struct("<d").unpack


class Objective:
    def __init__(self, link: Link, call: Optimise, reject_run: RejectCallback) -> None:
        self.__name__ = "objective"
        self.bounds = SimpleNamespace(lb=np.array(call.lower, float), ub=np.array(call.upper, float))
        self.objectives, self.constraints = call.objectives, call.constraints
        self.kinds = tuple(call.kinds) or ("real",) * len(call.lower)
        self._link, self._reject_run = link, reject_run
        self._sends_batches = False
        self._dim, self._objectives, self._constraints = len(call.lower), call.objectives, call.constraints
        self._point_shape, self._frame_bytes = (self._dim,), 8 * self._dim * wire.get_max_point_count(self._dim)

    def __call__(self, x: Any) -> np.ndarray | float:
        if not (type(x) is np.ndarray and x.dtype is FLOAT and x.shape == self._point_shape):
            x = self._convert_points(x)
            if self._is_batch(x):
                return self._evaluate_batch(x)
        reply = self._link.send_request(Kind.POINTS, self._encode_points(x))
        return _unpack_one(reply)[0] if self._objectives == 1 else np.frombuffer(reply, FLOAT).copy()

    def evaluate(self, x: Any) -> tuple[np.ndarray | float, np.ndarray]:
        """Return the unpenalised objectives and constraints at `x`. Shape (1, dim) is always a batch."""
        points, objective_count = self._convert_points(x), self._objectives
        values = self._send_points(Kind.RAW_POINTS, points.reshape(-1, self._dim), objective_count + self._constraints)
        objectives, constraints = (
            values[:, 0] if objective_count == 1 else values[:, :objective_count],
            values[:, objective_count:],
        )
        if points.ndim == 2:
            return objectives, constraints
        return float(objectives[0]) if objective_count == 1 else objectives[0], constraints[0]

    def __deepcopy__(self, memo: object) -> Objective:
        """Return `self`: pymoo and scikit-learn copy objects that hold `func`, but there is only one connection."""
        return self

    def _is_batch(self, points: np.ndarray) -> bool:
        """Return True if `points` is a batch.

        Some algorithms pass a point as a single row, and others end a series of batches with a single row.
        """
        if points.ndim < 2:
            return False
        self._sends_batches |= len(points) != 1
        return self._sends_batches

    def _evaluate_batch(self, points: np.ndarray) -> np.ndarray:
        values = self._send_points(Kind.POINTS, points, self._objectives)
        return values[:, 0] if self._objectives == 1 else values

    def _send_points(self, kind: int, points: np.ndarray, column_count: int) -> np.ndarray:
        payload, frame_bytes = self._encode_points(points), self._frame_bytes
        replies = [
            self._link.send_request(kind, payload[start : start + frame_bytes])
            for start in range(0, len(payload), frame_bytes)
        ]
        return np.ndarray((len(points), column_count), FLOAT, bytearray().join(replies))

    def _encode_points(self, points: np.ndarray) -> bytes:
        payload = points.tobytes()
        if not wire.are_all_finite(payload):
            description = "NaN" if np.isnan(points).any() else "an infinity"
            self._reject_run(f"func expects {self._dim} finite numbers, but got {description}.")
        return payload

    def _convert_points(self, x: Any) -> np.ndarray:
        dim = self._dim
        try:
            points = np.asarray(x if type(x) is np.ndarray else _convert_tensors(x))
            if points.dtype.kind not in "fiubO" or x is None:
                raise TypeError
            points = points.astype(FLOAT, copy=False)
        except (TypeError, ValueError, OverflowError):
            description = (
                f"an array of {x.dtype}"
                if isinstance(x, np.ndarray)
                else f"a {type(x).__name__} with non-numeric or ragged elements"
            )
            self._reject_run(f"func expects points of {dim} real numbers, but got {description}.")
        if points.shape == (0,):
            return points.reshape(0, dim)
        if points.ndim > 2 or (points.shape[-1:] or (1,)) != (dim,):
            self._reject_run(
                f"func expects a point of shape ({dim},) or a batch of shape (n, {dim}), but got shape {points.shape}."
            )
        return points


class Model:
    def __init__(self, link: Link, reject_run: RejectCallback) -> None:
        self._link, self._reject_run = link, reject_run

    def __call__(self, messages: str | Sequence[Mapping[str, str]], schema: Mapping[str, Any] | None = None) -> str:
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        return self._send_request(
            "llm", Kind.ASK, lambda: {"messages": messages, "schema": schema}, wire.decode_model_request
        ).decode()

    def note(self, /, **numbers: float) -> None:
        self._send_request(
            "llm.note", Kind.NOTE, lambda: {name: float(x) for name, x in numbers.items()}, wire.decode_note
        )

    def __deepcopy__(self, memo: object) -> Model:
        return self

    def _send_request(
        self, name: str, kind: int, build_request: Callable[[], object], validate_payload: Callable[[bytes], object]
    ) -> bytes:
        try:
            payload = json.dumps(build_request(), ensure_ascii=False).encode()
            validate_payload(payload)  # the supervisor checks again, but cannot name the line
        except wire.WireError as error:
            self._reject_run(f"{name} was given {error}.")
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            self._reject_run(f"{name} was given an argument that cannot be serialised ({error}).")
        return self._link.send_request(kind, payload)


def _convert_tensors(x: Any) -> Any:
    """Return `x` with its tensors converted to lists. NumPy cannot convert a tensor that tracks gradients."""
    if isinstance(x, list | tuple):
        return [item.tolist() if hasattr(item, "detach") else item for item in x]
    return x.tolist() if hasattr(x, "detach") else x
