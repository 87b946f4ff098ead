"""Dispatch of a run's requests to its host, which is the same for a native run and a run in a container."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import NoReturn

from . import wire
from .job import Host, Job, Serve
from .scorer_link import ScorerLink
from .served_function import ServedFunction

# Sends the run a reply and returns the kind and payload of its next request. The first, empty reply starts the run.
# It raises when the run has ended.
Exchange = Callable[[bytes], tuple[int, bytes]]
DirectLinkFactory = Callable[[], ScorerLink]
Driver = Callable[[Exchange, DirectLinkFactory], NoReturn]


def drive_run(host: Host, job: Job, exchange: Exchange, open_direct_link: DirectLinkFactory | None = None) -> NoReturn:
    """Dispatch the requests of `job` to `host` until `exchange` or `host` raises.

    Raise `EndRun` when a scorer has finished.
    """
    if isinstance(job.call, Serve):
        exchange(b"")  # the program loads, and then requests its first call
        _run_scorer(host, HostedFunction(job, exchange, open_direct_link))
    dim, reply = len(job.call.lower), b""
    while True:
        kind, payload = exchange(reply)
        reply = wire.serve_request(host, dim, kind, payload)


def _run_scorer(host: Host, function: HostedFunction) -> NoReturn:
    try:
        host.run_task(function)
    except BaseException:
        if function.exit_reason is None:
            raise
    finally:
        exit_reason = function.close()
    # A failed call determines the outcome, regardless of what the scorer did afterwards.
    raise exit_reason


class HostedFunction(ServedFunction):
    """The candidate's function in the host's process, which can also link another process to it."""

    def __init__(self, job: Job, exchange: Exchange, open_direct_link: DirectLinkFactory | None) -> None:
        super().__init__(self._exchange_call, job.limits.timeout_s)
        self._job, self._exchange, self._open_direct_link = job, exchange, open_direct_link
        self._checksums: list[int] | None = None

    def record_checksums(self) -> list[int]:
        """Return a list that will receive the CRC-32 of each call's arguments, and then of its return value."""
        self._checksums = []
        return self._checksums

    def open_link(self) -> ScorerLink:
        if self._open_direct_link and self._checksums is None:
            return self._open_direct_link()
        return ScorerLink(self._job, self._exchange_call)

    def _exchange_call(self, arguments: bytes) -> bytes:
        result = self._exchange(arguments)[1]
        if self._checksums is not None:
            self._checksums += zlib.crc32(arguments), zlib.crc32(result)
        return result
