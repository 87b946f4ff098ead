"""Execution on a Dask cluster. Each Dask worker has a `LocalPool`, so remote and local runs execute identically."""

from __future__ import annotations

import atexit
import logging
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, cast

import distributed

import suites
from sandbox.environment import get_library_versions
from sandbox.protocol.job import Status

from .. import import_hook
from ..errors import HarnessFault, UsageError
from ..storage.runs import Record
from . import machine
from .messages import Message, Relay, RunRequest, RunResult, WorkerLostError
from .pool import LocalPool

_CONNECT_TIMEOUT_S = 15
_POLL_INTERVAL_S = 3.0
_DEFAULT_IN_FLIGHT = 256  # enough to fill workers that join later
_DASK_LOGGERS = [logging.getLogger(name) for name in ("distributed", "distributed.client")]  # each has its own level


class ClusterPool:
    oversubscribed = False

    def __init__(self, address: str, size: int | None, backend: str, log_message: Callable[[str], None]) -> None:
        self._address, self._backend = address, backend
        # Dask logs a traceback for each call that a lost scheduler interrupts. `run` reports the error once.
        self._log_levels = {logger: logger.level for logger in _DASK_LOGGERS}
        for logger in _DASK_LOGGERS:
            logger.setLevel(logging.CRITICAL + 1)
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except ValueError as error:
            raise UsageError(f"{address!r} is not the address of a Dask scheduler: {error}") from None
        except (OSError, RuntimeError, TypeError) as error:
            raise HarnessFault(f"Cannot reach the Dask scheduler at {address}: {error}") from None
        self._topic = f"harness-{uuid.uuid4().hex}"
        self._inboxes: dict[str, queue.SimpleQueue[Any]] = {}
        self._client.subscribe_topic(self._topic, self._deliver_event)
        thread_count = sum(self._client.nthreads().values())
        self._log_message, self._has_workers, self._last_poll_time = log_message, bool(thread_count), time.monotonic()
        if not thread_count:
            log_message("The cluster has no workers yet; runs will wait for them.")
        self.size = size or max(thread_count, _DEFAULT_IN_FLIGHT)

    def would_reproduce_failure(self, record: Record) -> bool:
        # The machine that would execute the run is unknown.
        return record.status != Status.TIMEOUT and self._backend in ("auto", record.sandbox)

    def execute_run(self, request: RunRequest, relay: Relay) -> RunResult:
        spec = request.spec
        mailbox = f"run-{uuid.uuid4()}"
        self._inboxes[mailbox] = queue.SimpleQueue()
        expected = spec.algorithm.libraries, suites.hash_definition(spec.problem)
        try:
            future = self._client.submit(
                _execute_remote_request,
                pickle.dumps(request),
                expected,
                self._backend,
                self._topic,
                mailbox,
                key=mailbox,
            )
            return self._serve_messages(mailbox, future, relay)
        except (UsageError, HarnessFault, WorkerLostError):
            raise
        except Exception as error:
            self._log_levels.clear()  # Dask keeps reconnecting after the client is closed
            reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
            raise HarnessFault(
                f"The cluster at {self._address} failed or was restarted ({reason}). "
                "Finished runs are stored; the same command resumes."
            ) from None
        finally:
            del self._inboxes[mailbox]

    def close(self) -> None:
        for inbox in list(self._inboxes.values()):
            inbox.put(None)
        with suppress(TimeoutError):  # a slow shutdown must not discard the results
            self._client.close(timeout=1)
        for logger, level in self._log_levels.items():
            logger.setLevel(level)

    def _serve_messages(self, mailbox: str, future: distributed.Future, relay: Relay) -> RunResult:
        """Handle the messages for `mailbox` until `future` completes, so that the API key stays in this process."""
        inbox, result = self._inboxes[mailbox], Future[bytes]()
        # Wait until the result is transferred: if its worker dies before that, Dask executes the run again.
        threading.Thread(target=_fetch_result, args=(future, result, inbox), daemon=True).start()
        for reply_to, kind, content in iter(partial(self._receive_message, inbox), None):
            reply = relay(kind, content)
            if reply_to:
                distributed.Variable(reply_to, client=self._client).set([reply])
        return cast(RunResult, import_hook.load_pickle(result.result(timeout=0)))

    def _receive_message(self, inbox: queue.SimpleQueue[Any]) -> Any:
        while True:
            with suppress(queue.Empty):
                return inbox.get(timeout=_POLL_INTERVAL_S)
            if time.monotonic() - self._last_poll_time >= _POLL_INTERVAL_S:
                self._last_poll_time, had_workers = time.monotonic(), self._has_workers
                self._has_workers = bool(self._client.nthreads())
                if had_workers and not self._has_workers:
                    self._log_message(
                        "The cluster has no workers left; runs will wait for more. Finished runs are stored."
                    )

    def _deliver_event(self, event: tuple[float, Any]) -> None:
        mailbox, *message = event[1]
        if inbox := self._inboxes.get(mailbox):
            inbox.put(message)


def _fetch_result(remote: distributed.Future, result: Future[Any], inbox: queue.SimpleQueue[Any]) -> None:
    try:
        result.set_result(remote.result())
    except BaseException as error:
        result.set_exception(error)
    inbox.put(None)


_pools: dict[str, LocalPool] = {}
_pools_lock = threading.Lock()


def _execute_remote_request(
    pickled: bytes, expected: tuple[dict[str, str], str], backend: str, topic: str, mailbox: str
) -> bytes:
    """Execute the `pickled` run request on this Dask worker, and return the pickled result.

    Pickling is explicit because Dask would traverse a dataclass, and because the harness packages may have other module
    names on the worker.
    """
    request, worker = cast(RunRequest, import_hook.load_pickle(pickled)), distributed.get_worker()
    spec = request.spec
    libraries = get_library_versions(spec.algorithm.program.imports)
    if (libraries, suites.hash_definition(spec.problem)) != tuple(expected):
        raise HarnessFault(
            f"A cluster worker ({machine.get_description()}) has different versions of harness, pymoo or {libraries} "
            f"than this machine, with {expected[0]}. Install the same versions on every machine."
        )
    with _pools_lock:
        if backend not in _pools:
            _pools[backend] = LocalPool(worker.state.nthreads, backend, print)
            atexit.register(_pools[backend].close)

    def relay_message(kind: Message, content: Any) -> Any:
        reply_to = uuid.uuid4().hex if kind == Message.ASK else None
        worker.log_event(topic, [mailbox, reply_to, str(kind), content])
        if not reply_to:
            return None
        reply = distributed.Variable(reply_to, client=distributed.get_client())
        try:
            while (task := worker.state.tasks.get(mailbox)) and task.state != "cancelled":
                with suppress(TimeoutError):
                    return reply.get(timeout=2)[0]
            raise HarnessFault(f"The client cancelled the run of {spec.algorithm.label} on {spec.problem.name}.")
        finally:
            reply.delete()

    return pickle.dumps(_pools[backend].execute_run(request, relay_message))
