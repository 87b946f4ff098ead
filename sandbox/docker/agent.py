"""Process 1 of the container, which supervises runs as `native` does and forwards their requests to the host.

The clock is inside the container, so a round trip through the Docker engine is never charged to an algorithm.
"""

from __future__ import annotations

import json
import os
import select
import sys
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import numpy as np

from ..guest.modules import Modules
from ..host.supervisor import Supervisor
from ..jail import kernel
from ..protocol import bundle
from ..protocol.driver import DirectLinkFactory, Exchange
from ..protocol.job import EndRun, Job, Optimise, Reject, Replica, SandboxFault
from ..protocol.wire import EVALUATIONS, HEADER, encode_frame, serve_points
from . import relay

_BACKLOG_BYTES = 2**16


def main(settings: Mapping[str, Any]) -> None:
    kernel.prctl(kernel.PR_SET_DUMPABLE, 0)  # closes /proc/1/mem and /proc/1/fd to runs, which have the same user
    threading.Thread(target=_exit_with_owner, daemon=True).start()
    supervisor = Supervisor(settings["core"], contained=True)
    os.sched_setaffinity(0, {supervisor.core})
    host = _RemoteHost()
    while True:
        job = relay.decode_job(_receive_frame()[1], host.write_output, host.read_line)
        try:
            outcome = supervisor.supervise_run(job, partial(host.drive_run, job))
            host.send_frame(relay.Kind.OUTCOME, json.dumps(vars(outcome)).encode())
        except SandboxFault as error:
            host.send_frame(relay.Kind.FAULT, str(error).encode(errors="replace"))


class _RemoteHost:
    """Proxy for the host, which evaluates most points with the job's replica.

    A round trip through the engine costs ten times a cheap evaluation. Points that the replica evaluated are sent
    before the next request that needs the host's response. The run is blocked then, so it is not charged for the host's
    work, even on a shared core.
    """

    def __init__(self) -> None:
        self._backlog = bytearray()

    def drive_run(self, job: Job, exchange: Exchange, open_direct_link: DirectLinkFactory) -> NoReturn:
        dim, budget = (len(job.call.lower), job.call.budget) if isinstance(job.call, Optimise) else (0, 0)
        replica = job.replica and _load_replica(job.replica)
        point_count, reply = 0, b""
        while True:
            kind, payload = exchange(reply)
            if kind in EVALUATIONS:
                # The first point, and any point past the budget, goes to the host immediately.
                is_first, point_count = not point_count, point_count + len(payload) // (8 * dim)
                if replica and not is_first and point_count <= budget and len(self._backlog) < _BACKLOG_BYTES:
                    reply = serve_points(replica, dim, kind, payload)
                    self._backlog += encode_frame(kind + relay.ALREADY_EVALUATED, payload)
                    continue
            reply = self._send_request(kind, payload)  # the host checks the payload

    def write_output(self, text: str) -> None:
        self.send_frame(relay.Kind.OUTPUT, text.encode())

    def read_line(self) -> str:
        return self._send_request(relay.Kind.READ_LINE, b"").decode()

    def send_frame(self, kind: int, payload: bytes) -> None:
        sys.stdout.buffer.write(self._backlog + encode_frame(kind, payload))
        sys.stdout.buffer.flush()
        self._backlog.clear()

    def _send_request(self, kind: int, payload: bytes) -> bytes:
        self.send_frame(kind, payload)
        response_kind, reply = _receive_frame()
        if response_kind == relay.Kind.END_RUN:
            raise EndRun
        if response_kind == relay.Kind.REJECT:
            raise Reject(reply.decode())
        return reply


def _load_replica(replica: Replica) -> Callable[[np.ndarray, bool], np.ndarray]:
    """Return the evaluation function of `replica`.

    A container has one owner, whose modules do not change, so they are imported once.
    """
    program = replica.program
    module = sys.modules.get(program.entry) or Modules(bundle.compile_modules(program), program.entry).load_entry()
    return getattr(module, program.target)(**replica.arguments)


def _receive_frame() -> tuple[int, bytes]:
    header = sys.stdin.buffer.read(HEADER.size)
    if len(header) < HEADER.size:
        os._exit(0)
    kind, length = HEADER.unpack(header)
    return kind, sys.stdin.buffer.read(length)


def _exit_with_owner() -> None:
    """Exit when the owning worker closes stdin, even during a run.

    The kernel then kills the container's other processes.
    """
    hangup = select.poll()
    hangup.register(sys.stdin, select.POLLHUP)
    hangup.poll()
    os._exit(0)
