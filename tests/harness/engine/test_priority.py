import threading
from functools import partial

import pytest

from harness.engine.priority import PriorityThreadPool


@pytest.fixture
def blocked_pool():
    """A pool whose only thread is blocked, and the event that unblocks the thread."""
    pool, started, release = PriorityThreadPool(1, "test"), threading.Event(), threading.Event()
    pool.submit_job(9, lambda: (started.set(), release.wait()))
    started.wait()
    yield pool, release
    release.set()
    pool.close(wait=True)


def test_jobs_start_by_priority_and_then_in_submission_order(blocked_pool):
    (pool, release), order = blocked_pool, []
    futures = [pool.submit_job(int(name[0]), partial(order.append, name)) for name in ("2z", "1b", "2a", "0c", "1a")]
    release.set()
    for future in futures:
        future.result()
    assert order == ["0c", "1b", "1a", "2z", "2a"]


def test_close_cancels_queued_jobs_and_rejects_new_ones(blocked_pool):
    pool, _ = blocked_pool
    queued_future = pool.submit_job(0, int)
    pool.close(wait=False)
    assert queued_future.cancelled()
    with pytest.raises(RuntimeError):
        pool.submit_job(0, int)
