"""The pool of worker processes on the local machine."""

from __future__ import annotations

import json
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import sandbox

from .. import import_hook
from ..errors import HarnessFault, UsageError
from ..storage.runs import Record
from . import machine
from .messages import Message, Relay, RunRequest, RunResult, WorkerLostError

if TYPE_CHECKING:
    from sandbox.host.preloader import Preloader

# By exec, not fork or spawn: the caller may have threads, secrets in memory, or no __main__ guard.
# -P keeps the working directory off the path, and the location is explicit so that this very copy is used.
_BOOTSTRAP_SOURCE = """
import importlib.machinery, importlib.util, sys
spec = importlib.machinery.PathFinder.find_spec("harness", [sys.argv[1]])
sys.modules["harness"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["harness"])
from harness.engine.worker import main
main(sys.argv[2], *map(int, sys.argv[3:]))
"""
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
MAX_DEFAULT_JOBS = 10


def _encode_problem_resources() -> str:
    """Return, as JSON, the cores and thread settings that a worker restricts and a user's problem restores."""
    settings = {name: os.environ.get(name) for name in _SINGLE_THREAD_ENVIRONMENT}
    return json.dumps({"cores": machine.get_allowed_cores(), "environment": settings})


class _Worker:
    def __init__(self, backend: str, claim: machine.CoreClaim, preloader: Preloader | None) -> None:
        self.claim, self.preloader = claim, preloader
        descriptors = preloader.descriptors if preloader else ()
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-c",
                _BOOTSTRAP_SOURCE,
                import_hook.ROOT,
                backend,
                *map(str, (claim.core, *descriptors)),
            ],
            pass_fds=descriptors,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_THREAD_ENVIRONMENT | {"HARNESS_PROBLEM_RESOURCES": _encode_problem_resources()},
            process_group=0,  # only the main process receives Ctrl-C, and then shuts the workers down
        )
        assert self._process.stdin and self._process.stdout
        self._input = self._process.stdin
        self._output = open(self._process.stdout.fileno(), "rb", closefd=False)  # noqa: SIM115

    def execute_run(self, request: RunRequest, relay: Relay) -> RunResult:
        self._send_message(request)
        while True:
            try:
                body = self._output.read(int.from_bytes(self._output.read(8)))
                kind, content = cast(tuple[Any, Any], import_hook.load_pickle(body))
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                raise WorkerLostError(f"a worker exited with code {self._process.wait()}") from None
            if kind == "done":
                return content
            if kind == "usage":
                raise UsageError(content)
            if kind == "fault":
                raise WorkerLostError(content)
            reply = relay(kind, content)
            if kind != Message.ACTIVITY:
                self._send_message(reply)

    def _send_message(self, message: Any) -> None:
        body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        unsent = memoryview(len(body).to_bytes(8) + body)
        with suppress(OSError, ValueError):  # the next read detects a dead worker, after its final output
            while unsent:
                unsent = unsent[self._input.write(unsent) :]

    def request_exit(self) -> None:
        self._input.close()

    def reap_process(self, deadline: float) -> None:
        try:
            self._process.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self.claim.release()

    def __del__(self) -> None:
        # Only at finalisation is it certain that no thread is still reading from stdout.
        if (process := getattr(self, "_process", None)) and process.stdout:
            process.stdout.close()


class LocalPool:
    """A pool of up to `size` lazily started workers. Up to `size` threads may block in `execute_run`."""

    def __init__(self, size: int | None, backend: str, log_message: Callable[[str], None]) -> None:
        core_count = machine.count_usable_cores()
        self._requested_backend, self._log_message = backend, log_message
        if sys.platform != "linux":  # containers run in a virtual machine, which may have fewer
            core_count = min(core_count, sandbox.get_engine_core_count() or core_count)
        self.size = size or min(MAX_DEFAULT_JOBS, core_count)
        self.oversubscribed = self.size > core_count
        if self.oversubscribed:
            log_message(f"{self.size} workers will share {core_count} cores: timings will suffer, and are marked.")
        self._backend: str | None = None
        self._prepared: set[tuple[str, ...]] = set()
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._workers: set[_Worker] = set()
        self._backend_lock, self._workers_lock = threading.Lock(), threading.Lock()
        self._preloader: Preloader | None = None
        self._closed = False

    def would_reproduce_failure(self, record: Record) -> bool:
        """Return True if the failed run in `record` would execute under the same conditions in this pool."""
        if record.sandbox != self._prepare_backend():
            return False
        same_load = self.oversubscribed or not record.overloaded
        return record.status != sandbox.Status.TIMEOUT or (record.machine == machine.get_description() and same_load)

    def execute_run(self, request: RunRequest, relay: Relay) -> RunResult:
        worker = self._acquire_worker(self._prepare_backend(request.spec.algorithm.program.imports))
        try:
            record, log = worker.execute_run(request, relay)
        except BaseException:
            self._stop_workers(worker)
            raise
        self._idle.put(worker)
        return replace(record, overloaded=True) if self.oversubscribed else record, log

    def close(self) -> None:
        with self._workers_lock:
            self._closed = True
            workers = list(self._workers)
        self._stop_workers(*workers)
        if self._preloader:
            self._preloader.close()

    def _prepare_backend(self, imports: tuple[str, ...] | None = None) -> str:
        with self._backend_lock:
            try:
                self._backend = self._backend or sandbox.choose_backend(self._requested_backend)
                if imports is not None and imports not in self._prepared:
                    sandbox.prepare_backend(self._backend, self._log_message, imports)
                    self._prepared.add(imports)
            except sandbox.SandboxFault as error:
                raise HarnessFault(str(error)) from None
            return self._backend

    def _acquire_worker(self, backend: str) -> _Worker:
        with suppress(queue.Empty):
            while not self._closed:
                worker = self._idle.get_nowait()
                if worker.preloader is None or worker.preloader.is_alive():
                    return worker
                self._stop_workers(worker)
        with self._workers_lock:
            if self._closed:
                raise HarnessFault("Cannot acquire a worker: the pool is closed.")
            if self._preloader and not self._preloader.is_alive():
                self._preloader.close()
                self._preloader = None
            try:
                self._preloader = self._preloader or sandbox.start_preloader(backend)
            except sandbox.SandboxFault as error:
                raise WorkerLostError(str(error)) from None
            claim = machine.claim_core([other_worker.claim.core for other_worker in self._workers])
            self._workers.add(worker := _Worker(backend, claim, self._preloader))
            return worker

    def _stop_workers(self, *workers: _Worker) -> None:
        deadline = time.monotonic() + 1.2
        for worker in workers:
            worker.request_exit()
        for worker in workers:
            worker.reap_process(deadline)
        with self._workers_lock:
            self._workers.difference_update(workers)
