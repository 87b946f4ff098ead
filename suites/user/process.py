"""The parent-process interface to the supervised process of a user's problem or scorer."""

from __future__ import annotations

import json
import os
import selectors
import signal
import socket
import tempfile
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import EvaluationFailed, SuiteError
from ..tasks import Task
from . import launcher
from .channel import Channel, MessageKind
from .files import CLOCK_TICK_S, compute_file_digest, has_changed_since
from .source import split_target
from .timeouts import Timer, describe_hang
from .workspace import PREFIX

GRACE_S = 5.0  # to close its files and run its exit handlers
_EXTERNAL_SIGNALS = (1, 2, 9, 15)  # SIGHUP, SIGINT, SIGKILL and SIGTERM


class SupervisedProcess:
    """A process that loads the target and inherits `descriptors`. An invalid target raises SuiteError."""

    _uses_all_cores = True

    def __init__(self, spec: Task, seed: int, checking: bool = False, descriptors: Sequence[int] = ()) -> None:
        self._spec, self._seed, self._checking, self._descriptors = spec, seed, checking, descriptors
        self._launcher = launcher.acquire_launcher(
            split_target(spec.source.target)[0].parent, uses_all_cores=self._uses_all_cores
        )
        self._channel: Channel | None = None
        self._closed = False
        self._created_ns = time.time_ns() - int(CLOCK_TICK_S * 1e9)
        self._read_paths: set[str] = set()
        try:
            self.fields, bounds, self.has_example = self._start_process()
        except BaseException:
            self._abort_process()
            raise
        self.lower, self.upper = map(np.array, bounds)

    def request_report(self) -> dict[str, Any] | None:
        """Return the report of the process's file accesses, or None if the process has terminated."""
        if self._channel:
            with suppress(EOFError, ConnectionError):
                self._channel.send_message(MessageKind.REPORT)
                return self._receive_response(None)[1]
        return None

    def get_input_digests(self) -> dict[str, str]:
        """Return the SHA-256 of each file outside `source.files` that was read and has not since been written."""
        digests = {}
        for path in self._read_paths - dict(self._spec.source.files).keys():
            with suppress(OSError):  # deleted or unreadable, so it is no input
                if not has_changed_since(path, self._created_ns):
                    digests[path] = compute_file_digest(path)
        return digests

    def close(self) -> None:
        if self._channel:
            self._stop_process(GRACE_S)
        if not self._closed:
            self._closed = True
            launcher.release_launcher(self._launcher)

    def _start_process(self) -> Any:
        spec = self._spec
        self._seed = (self._seed + 1) % 2**32  # a process that follows a crash does not draw the same noise again
        name = f"{PREFIX}{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:12]}"
        request = {
            "target": spec.source.target,
            "bounds": spec.source.bounds,
            "objectives": spec.objectives,
            "sharing": spec.source.sharing,
        }
        request |= {"options": json.loads(spec.source.options), "label": spec.name, "seed": self._seed}
        request |= {"checking": self._checking, "directory": os.path.join(tempfile.gettempdir(), name)}
        parent_socket, child_socket = socket.socketpair()
        self._channel, self._selector = Channel(parent_socket), selectors.DefaultSelector()
        self._selector.register(parent_socket, selectors.EVENT_READ)
        with child_socket:
            try:
                self._launcher.start_process(child_socket, request, self._descriptors)
            except EOFError:
                raise ChildProcessError(f"No process could be started for the problem {spec.name}.") from None
        try:
            return self._receive_response(None)[1]
        except (EOFError, ConnectionError):
            raise self._create_suite_error(
                f"the process {describe_exit(self._stop_process(GRACE_S))} while the target was being loaded."
            ) from None

    def _receive_response(self, timer: Timer | None) -> tuple[int, Any]:
        """Return the next message that is not a notification. If `timer` expires, kill the process: TimeoutError."""
        channel = self._channel
        assert channel
        while True:
            while not channel.has_message():
                if timer is None or self._wait_for_message(timer):
                    channel.fill_buffer()
                elif timer.has_expired():
                    self._stop_process(0)
                    raise TimeoutError
            kind, content = channel.receive_message()
            if kind == MessageKind.ERROR:
                raise self._create_suite_error(content)
            if kind == MessageKind.LIBRARIES:
                self._launcher.libraries = (self._launcher.libraries[0] + content[0], content[1])
            elif kind == MessageKind.READ_PATHS:
                self._read_paths.update(content)
            elif kind != MessageKind.WAITING:
                return kind, content
            elif timer:
                timer.set_paused(content)

    def _wait_for_message(self, timer: Timer) -> bool:
        return bool(self._selector.select(timer.poll_interval_s))

    def _create_suite_error(self, message: str) -> SuiteError:
        return SuiteError(message if self._checking else f"The problem {self._spec.name}: {message}")

    def _stop_process(self, grace_s: float) -> int:
        self._close_channel()
        return self._launcher.stop_process(grace_s)

    def _abort_process(self) -> None:
        """Disconnect in the middle of an exchange. The supervisor cleans up when it detects the closed connection."""
        self._close_channel()
        self._launcher.close()
        self._closed = True

    def _close_channel(self) -> None:
        if self._channel:
            self._selector.close()
            self._channel.connection.close()
        self._channel = None


class ProblemProcess(SupervisedProcess):
    """The process of an optimisation problem. It is restarted after a crash or a timeout, so the run continues."""

    timeout_count = 0

    def evaluate_point(self, point: np.ndarray, may_retry: bool = True) -> list[float]:
        if not self._channel:
            self._start_process()
        assert self._channel
        timeout_s = self._spec.source.evaluation_timeout
        try:
            self._channel.send_message(MessageKind.POINTS, np.asarray(point, dtype=float).tobytes())
            kind, content = self._receive_response(Timer(timeout_s, self._launcher.list_processes))
        except TimeoutError:
            self.timeout_count += 1
            if timeout_s is None:
                raise EvaluationFailed(describe_hang()) from None
            raise EvaluationFailed(
                f"The evaluation took longer than the evaluation_timeout of {timeout_s:g} s."
            ) from None
        except (EOFError, ConnectionError):
            exit_code = self._stop_process(GRACE_S)
            if may_retry and -exit_code in _EXTERNAL_SIGNALS:  # not attributable to this point, unless it recurs
                return self.evaluate_point(point, may_retry=False)
            raise EvaluationFailed(f"The problem's process {describe_exit(exit_code)}.") from None
        except (KeyboardInterrupt, SystemExit):
            self._abort_process()
            raise
        if kind == MessageKind.FAILED:
            raise EvaluationFailed(content)
        return content


def describe_exit(exit_code: int) -> str:
    return (
        f"exited with code {exit_code}"
        if exit_code >= 0
        else f"crashed: {signal.strsignal(-exit_code)} (signal {-exit_code})"
    )
