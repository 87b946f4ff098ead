"""The host-side implementation of the `docker` back end."""

from __future__ import annotations

from ..environment import needs_torch
from ..protocol import wire
from ..protocol.driver import drive_run
from ..protocol.job import EndRun, Host, Job, Optimise, Outcome, Reject, SandboxFault
from ..protocol.wire import Kind
from . import engine, image, relay
from .container import Container

_TIMEOUT_MARGIN_S = 900.0
_MAX_SLOWDOWN = 20  # the largest ratio of a run's elapsed time to its self time on a loaded machine


class DockerBackend:
    name = "docker"

    def __init__(self, core: int | None) -> None:
        self._core = core
        self._api = engine.connect_engine()
        self._container: Container | None = None
        self._sizes, self._has_torch = (0, 0), False

    def run_job(self, job: Job, host: Host) -> Outcome:
        try:
            return _RemoteRun(self._get_container(job), job, host).execute_job()
        except BaseException:
            self._discard_container()
            raise

    def close(self) -> None:
        self._discard_container()
        self._api.close()

    def _get_container(self, job: Job) -> Container:
        """Return a container for `job`. The image and limits are fixed at creation, so creation waits for a job."""
        sizes, with_torch = (job.limits.memory_bytes, job.limits.disk_bytes), needs_torch(job.program.imports)
        if self._container is None or sizes != self._sizes or (with_torch and not self._has_torch):
            self._discard_container()
            tag = image.ensure_image(self._api, with_torch, lambda line: None)
            self._container = Container(self._api, tag, job.limits, self._core)
            self._sizes, self._has_torch = sizes, with_torch
        return self._container

    def _discard_container(self) -> None:
        container, self._container = self._container, None
        if container:
            container.close()


class _RunFinished(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class _RemoteRun:
    def __init__(self, container: Container, job: Job, host: Host) -> None:
        self._container, self._job, self._host = container, job, host
        self._decoder = wire.Decoder(relay.get_agent_limits(job))
        self._has_started = False

    def execute_job(self) -> Outcome:
        # The agent enforces the limit. This only catches an agent or an engine that has frozen.
        timeout_s = self._job.limits.timeout_s
        is_limited = timeout_s is not None and timeout_s < 1e5
        self._container.set_timeout(_MAX_SLOWDOWN * (timeout_s or 0) + _TIMEOUT_MARGIN_S if is_limited else None)
        try:
            self._container.send_bytes(self._drive_run())
            self._receive_request()
        except _RunFinished as finished:
            return finished.outcome
        raise SandboxFault("The sandbox container sent a request after the host had ended the run.")

    def _drive_run(self) -> bytes:
        """Drive the run, and return the frame that tells the agent how the host ended it."""
        try:
            drive_run(self._host, self._job, self._exchange_frames)
        except EndRun:
            return wire.encode_frame(relay.Kind.END_RUN)
        except wire.WireError as error:
            return wire.encode_frame(relay.Kind.REJECT, error.error_message.encode())
        except Reject as reason:
            return wire.encode_frame(relay.Kind.REJECT, str(reason).encode(errors="replace"))

    def _exchange_frames(self, reply: bytes) -> tuple[int, bytes]:
        if self._has_started:
            self._container.send_bytes(wire.encode_frame(Kind.REPLY, reply))
        else:
            self._container.send_bytes(wire.encode_frame(Kind.JOB, relay.encode_job(self._job)))
            self._has_started = True
        return self._receive_request()

    def _receive_request(self) -> tuple[int, bytes]:
        """Return the next request on which the run is blocked, after handling any other frames."""
        call, debug = self._job.call, self._job.debug
        try:
            while True:
                message = self._decoder.pop_frame()
                while message is None:
                    message = self._decoder.pop_frame(self._container.receive_bytes())
                kind, payload = message
                if kind == relay.Kind.OUTCOME:
                    raise _RunFinished(relay.decode_outcome(payload))
                if kind == relay.Kind.FAULT:
                    raise SandboxFault(payload.decode(errors="replace"))
                if kind in relay.EVALUATED_KINDS and isinstance(call, Optimise):
                    wire.serve_request(self._host, len(call.lower), kind - relay.ALREADY_EVALUATED, payload)
                elif kind == relay.Kind.OUTPUT and debug:
                    debug.write(payload.decode(errors="replace"))
                elif kind == relay.Kind.READ_LINE and debug:
                    self._container.send_bytes(wire.encode_frame(Kind.REPLY, debug.read().encode(errors="replace")))
                else:
                    return message
        except wire.WireError as error:
            raise SandboxFault(f"The sandbox container sent {error}.") from error
        except (EndRun, Reject) as error:
            raise SandboxFault(
                f"The host rejected a point that the container's replica had evaluated: {error!r}."
            ) from error
