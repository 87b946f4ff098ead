"""A pool of warm fork servers, which assigns each job to the server that has its libraries."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from .. import environment
from ..protocol import bundle
from ..protocol.driver import Driver, drive_run
from ..protocol.job import Host, Job, Outcome, SandboxFault
from . import outcome as outcomes
from .forkserver import ForkServer
from .preloader import Preloader
from .rpc_server import RpcServer

MAX_SERVERS = 6  # algorithms are interleaved, so every family of libraries in a comparison needs one


class Supervisor:
    """The `native` back end. With `contained`, it supervises the runs inside a `docker` container.

    There is a server for each set of large libraries, so that a run's memory and start-up cost do not depend on
    what ran before it.
    """

    name = "native"

    def __init__(self, core: int | None, contained: bool = False, preloader: Sequence[int] = ()) -> None:
        """Pin runs to `core`, or to one usable core if `core` is None.

        `preloader` holds the descriptors of a preloader that is shared with other workers, if any.
        """
        # Docker's virtual machine may have fewer cores than the host that chose the number.
        cores = sorted(os.sched_getaffinity(0))
        if core is None or (contained and core not in cores):
            core = cores[(os.getpid() if core is None else core) % len(cores)]
        self.core, self._contained = core, contained
        self._servers: dict[frozenset[str], ForkServer] = {}  # least recently used first
        self._shared_descriptors, self._private_preloader = preloader, None if preloader else Preloader(contained)

    def run_job(self, job: Job, host: Host) -> Outcome:
        return self.supervise_run(job, partial(drive_run, host, job))

    def supervise_run(self, job: Job, driver: Driver) -> Outcome:
        try:
            packed_job = bundle.pack_job(job)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return outcomes.build_compile_error_outcome(job.program, error)
        modules = frozenset(environment.select_preloads(tuple(job.program.imports)))
        family = environment.get_library_family(modules)
        server = self._servers.pop(family, None)
        if server is None or not modules <= server.modules:
            server = self._replace_server(server, modules)
        try:
            outcome = RpcServer(server, job, driver).serve_run(packed_job)
        except BaseException:
            server.close()
            raise
        self._servers[family] = server
        return outcome

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()
        if self._private_preloader:
            self._private_preloader.close()

    def _replace_server(self, old_server: ForkServer | None, modules: frozenset[str]) -> ForkServer:
        """Return a new server that has `modules` and the modules of `old_server`, which is closed.

        A server imports nothing itself, since no other worker could share that memory.
        """
        if old_server:
            modules |= old_server.modules
            old_server.close()
        elif len(self._servers) == MAX_SERVERS:
            self._servers.pop(next(iter(self._servers))).close()
        if self._private_preloader and not self._private_preloader.is_alive():
            self._private_preloader.close()
            self._private_preloader = Preloader(self._contained)
        try:
            return ForkServer(
                self._private_preloader.descriptors if self._private_preloader else self._shared_descriptors,
                modules,
                self.core,
                self._contained,
            )
        except OSError as error:
            raise SandboxFault(f"The sandbox could not start: {error}") from error
