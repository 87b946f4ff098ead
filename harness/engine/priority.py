"""A thread pool with a priority queue."""

from __future__ import annotations

import heapq
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")


class PriorityThreadPool:
    """A thread pool that starts the job with the lowest priority value first, and equal ones in submission order."""

    def __init__(self, size: int, name: str) -> None:
        self._threads = ThreadPoolExecutor(size, thread_name_prefix=name)
        self._waiting: list[tuple[int, int, Callable[[], Any], Future[Any]]] = []  # a heap
        self._sequence_numbers = itertools.count()
        self._lock = threading.Lock()

    def submit_job(self, priority: int, job: Callable[[], Result]) -> Future[Result]:
        """Queue `job` with `priority`, and return its future. Raise RuntimeError if the pool is closed."""
        future: Future[Result] = Future()
        with self._lock:
            self._threads.submit(self._run_next_job)
            heapq.heappush(self._waiting, (priority, next(self._sequence_numbers), job, future))
        return future

    def close(self, wait: bool) -> None:
        """Cancel the jobs that have not started."""
        with self._lock:
            self._threads.shutdown(wait=False, cancel_futures=True)
            waiting, self._waiting = self._waiting, []
        for *_, future in waiting:
            future.cancel()
        self._threads.shutdown(wait)

    def _run_next_job(self) -> None:
        with self._lock:
            if not self._waiting:
                return
            *_, job, future = heapq.heappop(self._waiting)
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(job())
            except BaseException as error:
                future.set_exception(error)
