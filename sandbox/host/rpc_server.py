"""The supervisor's RPC server for one run: request dispatch, time measurement and termination."""

from __future__ import annotations

import codecs
import contextlib
import os
import select
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from ..protocol import window, wire
from ..protocol.connection import Connection, Disconnected, read_available
from ..protocol.driver import Driver
from ..protocol.job import Cause, EndRun, Job, Outcome, Reject, SandboxFault, Serve, Status
from ..protocol.wire import EVALUATIONS, Kind
from . import outcome as outcomes
from .clock import Clock
from .direct_link import DirectLink
from .forkserver import STARTUP_TIMEOUT_S, ForkServer

MAX_OUTPUT_BYTES = 64 * 2**20
MAX_NOTES_BYTES = 16 * 2**20
TAIL_BYTES = 2**15
STALL_GROWTH = 10  # a run may take this multiple of its longest gap between calls, since models grow with their data
_EXIT_GRACE_S = 0.25
_FINAL_OUTPUT_TIMEOUT_S = 2.0  # for a debugged run to print its stack and its profile


class _RunTerminated(Exception):
    """Exception that ends a run. `fields` holds the outcome's fields, or is empty if the exit status sets them."""

    def __init__(self, **fields: Any) -> None:
        self.fields = fields


class RpcServer:
    def __init__(self, server: ForkServer, job: Job, driver: Driver) -> None:
        self._server, self._job, self._driver = server, job, driver
        self._decoder = wire.Decoder({Kind.READY: wire.READY.size})
        self._poll = select.poll()
        self.clock = Clock()
        self._output_tail = b""
        self._output_bytes = self._note_bytes = 0
        self._setup_cpu_s: float | None = None
        self._loaded = self._old_numpy = self._has_sent_end = False
        self._last_call_s: float | None = None
        self._longest_gap_s = self._compile_s = 0.0
        self._grace_until_s: float | None = None
        self._write_output = job.debug.write if job.debug else None
        self._text_decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def serve_run(self, bundle: bytes) -> Outcome:
        with contextlib.ExitStack() as stack:
            self._fork_run(stack)
            try:
                self._serve_requests(bundle)
            except _RunTerminated as termination:
                exit_reason = termination.fields
            except Disconnected:
                self._wait_for_exit()
                exit_reason = {}
            except EndRun:
                exit_reason = {"status": Status.OK}
            except Reject as reason:
                exit_reason = {"status": Status.INVALID, "error": str(reason)}
            except wire.WireError as error:
                exit_reason = {"status": Status.INVALID, "error": error.error_message}
            self.clock.close_window()
            elapsed_s, core_wait_s = self.clock.elapsed_s, self.clock.core_wait_s
            if self._job.debug and exit_reason and not self._has_sent_end:
                self._read_final_output()
            self._server.send_message({"stop": exit_reason.get("status")})
            report = self._server.receive_message()
            self._drain_output()
        output = self._output_tail.decode(errors="replace")
        if self._setup_cpu_s is None and report["breach"] != "memory":  # a limit can be below the libraries' size
            raise SandboxFault(f"The sandbox could not start a run: {output.strip()[-500:] or report}")
        report["cpu_s"] = max(0.0, report["cpu_s"] - (self._setup_cpu_s or 0.0))
        outcome = outcomes.build_outcome(self._job, exit_reason, report, elapsed_s, output, self._loaded)
        compile_s = min(self._compile_s, outcome.wall_s)
        return replace(outcome, old_numpy=self._old_numpy, compile_s=compile_s, core_wait_s=core_wait_s)

    def _fork_run(self, stack: contextlib.ExitStack) -> None:
        """Fork the run, and register its descriptors with `stack`. Pipes take half the round-trip time of sockets."""
        limits = self._job.limits
        if self._job.debug and limits.timeout_s is not None:
            limits = replace(limits, timeout_s=limits.timeout_s + _FINAL_OUTPUT_TIMEOUT_S)
        with contextlib.ExitStack() as child_stack:

            def register_pipe(parent_end: int, child_end: int) -> None:
                stack.callback(os.close, parent_end)
                child_stack.callback(os.close, child_end)
                os.set_blocking(parent_end, False)  # a run could empty a pipe between the poll and the read

            self._output, child_output = os.pipe()
            register_pipe(self._output, child_output)
            self._requests, child_requests = os.pipe()
            register_pipe(self._requests, child_requests)
            child_replies, self._replies = os.pipe()
            register_pipe(self._replies, child_replies)
            descriptors = [child_output, child_requests, child_replies]
            shared_window = None
            if isinstance(self._job.call, Serve):
                self._window_descriptor = window.create_window()
                stack.callback(os.close, self._window_descriptor)
                descriptors.append(self._window_descriptor)
                shared_window = stack.enter_context(window.map_window(self._window_descriptor))
            self._server.send_message({"run": vars(limits)}, descriptors)
        wait_readable = partial(self._wait_for_pipe, self._requests)
        self._connection = Connection(
            self._requests, self._replies, shared_window, self._decoder, wait_readable, self._wait_for_reply_pipe
        )
        for source in (self._requests, self._output, self._server.control):
            self._poll.register(source, select.POLLIN)

    def _serve_requests(self, bundle: bytes) -> NoReturn:
        self._connection.send_bytes(wire.encode_frame(Kind.JOB, bundle))
        self._setup_cpu_s, pid = wire.READY.unpack(self._connection.receive_frame()[1])
        # Nothing that the run sends from here on is trusted.
        self._decoder.limits = wire.get_run_limits(self._job)
        self.clock.track_process(pid)
        self._driver(self.exchange_frames, self._open_direct_link)

    def _open_direct_link(self) -> DirectLink:
        return DirectLink(self._job, self, (self._requests, self._replies, self._window_descriptor))

    def exchange_frames(self, reply: bytes) -> tuple[int, bytes]:
        """Send `reply`, and return the run's next request for the host."""
        clock = self.clock
        while True:
            clock.start_wait()
            kind, payload = request = self._connection.exchange_frames(reply)
            if kind in EVALUATIONS or kind == Kind.ASK or kind == Kind.RESULT:
                if clock.elapsed_s != self._last_call_s:
                    self.record_call()
                return request
            if kind == Kind.NOTE:
                self._note_bytes += len(payload) + 64
                if self._note_bytes > MAX_NOTES_BYTES:
                    raise Reject(
                        f"The values passed to llm.note exceed the limit of {MAX_NOTES_BYTES >> 20} MB per run."
                    )
                return request
            reply = self.handle_request(kind, payload)

    def handle_request(self, kind: int, payload: bytes) -> bytes:
        """Return the reply to the request (`kind`, `payload`), which the supervisor handles without the host."""
        if kind == Kind.END:
            exit_reason = wire.decode_exit_reason(payload)
            if exit_reason["status"] == Status.OK and isinstance(self._job.call, Serve):
                raise wire.WireError("an END frame with status ok, but only the scorer may end a task's run")
            self._has_sent_end = True
            raise _RunTerminated(**exit_reason)
        if kind == Kind.READ_LINE and self._job.debug:
            self._drain_output()
            return self._job.debug.read().encode(errors="replace")
        if kind == Kind.LOADED and not self._loaded:
            self._loaded = True
        elif kind == Kind.OLD_NUMPY and not self._old_numpy:
            self._old_numpy = True
        elif kind == Kind.COMPILE_TIME:
            self._compile_s += wire.decode_compile_time(payload)
        else:
            raise wire.WireError(f"an unexpected frame of kind {kind}")
        return b""

    def record_call(self) -> None:
        if self._last_call_s is not None:
            self._longest_gap_s = max(self._longest_gap_s, self.clock.elapsed_s - self._last_call_s)
        self._last_call_s = self.clock.elapsed_s

    def poll_descriptor(self, descriptor: int) -> bool:
        """Poll `descriptor` for up to `clock.tick_ms` milliseconds, and return True if it is readable.

        The request pipe is not polled, because another process reads it.
        """
        with self._replace_requests(descriptor, select.POLLIN):
            ready = dict(self._poll.poll(self.clock.tick_ms))
        self._handle_events(ready)
        return descriptor in ready

    def _wait_for_reply_pipe(self) -> None:
        with self._replace_requests(self._replies, select.POLLOUT):
            self._wait_for_pipe(self._replies)

    @contextlib.contextmanager
    def _replace_requests(self, descriptor: int, event: int) -> Iterator[None]:
        """Poll for `event` on `descriptor` in place of the run's requests."""
        self._poll.unregister(self._requests)
        self._poll.register(descriptor, event)
        try:
            yield
        finally:
            self._poll.unregister(descriptor)
            self._poll.register(self._requests, select.POLLIN)

    def _wait_for_pipe(self, pipe: int | None) -> None:
        """Block until `pipe` is ready, meanwhile draining output and enforcing the limits."""
        clock = self.clock
        while True:
            events = self._poll.poll(clock.tick_ms)
            if clock.end_wait(not events):
                self.check_time_limits()
            if len(events) == 1 and events[0][0] == pipe:
                return
            ready = dict(events)
            self._handle_events(ready)
            if pipe in ready:
                return

    def _handle_events(self, ready: dict[int, int]) -> None:
        if self._output in ready and self._read_output() == b"":
            self._poll.unregister(self._output)
        if self._output_bytes > MAX_OUTPUT_BYTES:
            raise _RunTerminated(
                status=Status.ERROR, error=f"The algorithm printed more than {MAX_OUTPUT_BYTES >> 20} MB."
            )
        if self._server.control.fileno() in ready:
            raise _RunTerminated

    def check_time_limits(self) -> None:
        limits, elapsed_s = self._job.limits, self.clock.elapsed_s
        if self._setup_cpu_s is None or self._grace_until_s is not None:
            if elapsed_s > (self._grace_until_s or STARTUP_TIMEOUT_S):
                raise _RunTerminated
            return
        if limits.timeout_s is not None and elapsed_s > limits.timeout_s:
            raise _RunTerminated(status=Status.TIMEOUT)
        if limits.stall_s is not None:
            allowed_s = max(limits.stall_s, STALL_GROWTH * self._longest_gap_s)
            if elapsed_s - (self._last_call_s or 0.0) > allowed_s:
                expected_action = "returning" if isinstance(self._job.call, Serve) else "calling func"
                error = f"The algorithm went {round(allowed_s, 2):g} s without {expected_action}."
                raise _RunTerminated(status=Status.TIMEOUT, cause=Cause.STALL, error=error)

    def _read_output(self) -> bytes | None:
        if data := read_available(self._output):
            self._output_bytes += len(data)
            self._output_tail = (self._output_tail + data)[-TAIL_BYTES:]
            if self._write_output:
                self._write_output(self._text_decoder.decode(data))
                self.clock.start_wait()
        return data

    def _drain_output(self) -> None:
        while self._read_output() and self._output_bytes <= MAX_OUTPUT_BYTES:
            pass

    def _wait_for_exit(self) -> None:
        """Wait briefly for the exit status, which is available only after the process has closed its pipes."""
        self._grace_until_s = self.clock.elapsed_s + _EXIT_GRACE_S
        self._poll.unregister(self._requests)
        self.clock.start_wait()
        with contextlib.suppress(_RunTerminated):
            self._wait_for_pipe(None)

    def _read_final_output(self) -> None:
        """Close the reply pipe of a debugged run, which then prints its stack and its profile, and read that output."""
        self._grace_until_s = self.clock.elapsed_s + _FINAL_OUTPUT_TIMEOUT_S
        # Closes the pipe, and leaves a descriptor to close later.
        os.dup2(self._output, self._replies, inheritable=False)
        with contextlib.suppress(_RunTerminated, Disconnected, wire.WireError):
            self.clock.start_wait()
            while self._connection.receive_frame()[0] != Kind.END:
                pass
            self._drain_output()
            self._write_output = None  # the server's stack dump would be a duplicate
