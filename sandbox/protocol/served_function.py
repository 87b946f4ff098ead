"""A candidate's function as a Python callable outside the sandbox."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any

from . import values
from .job import EndRun, Reject


class RunEnded(BaseException):
    """Signal that unwinds a scorer whose function cannot return. Not an `Exception`, which the scorer might catch."""


class ServedFunction:
    """A proxy for the function. `call` takes one call's encoded arguments, and returns the encoded return value."""

    def __init__(self, call: Callable[[bytes], bytes], timeout_s: float | None) -> None:
        self._call, self._encoder = call, values.CallEncoder()
        self._remaining_decode_s = float("inf") if timeout_s is None else timeout_s
        self._lock = threading.Lock()
        self.exit_reason: BaseException | None = None
        self.argument_error = ""  # the error message for the last arguments that could not be encoded

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with self._lock:
            if self.exit_reason is not None:
                raise RunEnded
            try:
                arguments = self._encoder.encode_call(args, kwargs)
            except values.SerialisationError as error:
                self.argument_error = f"The scorer passed {error}."
                raise TypeError(self.argument_error) from None
            try:
                return self._decode_result(self._call(arguments))
            except BaseException as error:
                self._record_failure(error)
                raise RunEnded from None

    def close(self) -> BaseException:
        """Reject further calls, and return the exception with which the run ends."""
        self.exit_reason = self.exit_reason or EndRun()
        return self.exit_reason

    def _record_failure(self, error: BaseException) -> None:
        self.exit_reason = error

    def _decode_result(self, payload: bytes) -> Any:
        """Decode `payload` under a cumulative time limit, since bytes can be far cheaper to send than to decode."""
        try:
            if not values.is_container(payload):
                return values.decode_value(payload)
            start_s = time.thread_time()
            value = values.decode_value(payload)
        except values.SerialisationError as error:
            raise Reject(f"The function returned {error}.") from None
        self._remaining_decode_s -= time.thread_time() - start_s
        if self._remaining_decode_s < 0:
            raise Reject("Decoding the function's return values exceeded the run's time limit.")
        return value
