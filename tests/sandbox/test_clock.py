"""Tests that a run's self time excludes machine load and suspensions, and that the run cannot reduce it."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

import sandbox

WORK = """
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
"""


@pytest.fixture(scope="module")
def run_on_busy_core(worker_module, require_backend):
    """A function that runs the algorithm source `body` on a core shared with four busy processes."""
    require_backend("native")
    core = max(os.sched_getaffinity(0))
    busy_loop = f"import os; os.sched_setaffinity(0, [{core}]); sum(range(10**9))"
    with contextlib.closing(sandbox.open_backend("native", core)) as backend:
        worker_module.run_algorithm(backend)

        def run_under_load(body, **options):
            with contextlib.ExitStack() as stack:
                for _ in range(4):
                    stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-S", "-c", busy_loop])).kill)
                return worker_module.run_algorithm(backend, body, top=WORK, **options)

        yield run_under_load


@pytest.mark.parametrize(
    "body",
    [
        "work(0.1)",
        "for _ in range(20): work(0.005), func([0, 0, 0])",
        "thread = threading.Thread(target=work, args=[0.1]); thread.start(); thread.join()",
    ],
)
def test_waiting_for_a_core_is_not_charged(run_on_busy_core, body):
    result = run_on_busy_core(body, timeout_s=0.3, stall_s=0.3)
    assert result.status == "ok" and result.wall_s >= 0.1


def test_a_sleeping_run_times_out_on_a_busy_core(run_on_busy_core):
    assert run_on_busy_core("time.sleep(5)", timeout_s=0.2).status == "timeout"


def test_time_for_which_the_worker_is_stopped_is_not_charged(start_worker):
    with start_worker("native") as worker:
        worker.run_job()
        worker.submit_job("for _ in range(20): time.sleep(0.02), func([0, 0, 0])", timeout_s=1.2)
        time.sleep(0.2)
        worker.process.send_signal(signal.SIGSTOP)
        time.sleep(1.3)
        worker.process.send_signal(signal.SIGCONT)
        assert worker.read_result().status == "ok"


@pytest.mark.parametrize(
    "body",
    [
        "for _ in range(200): print(), time.sleep(0.01)",
        "for _ in range(4000): time.sleep(0.0005), func([0, 0, 0])",
        "ctypes.CDLL(None).prctl(15, b'x) R (R) R'); time.sleep(2)",
        "for _ in range(30): threading.Thread(target=lambda: [time.sleep(0.05) for _ in range(40)]).start()\n"
        "time.sleep(2)",
    ],
    ids=["printing", "calling", "renaming itself", "waking threads"],
)
def test_a_run_cannot_hide_its_sleep(run_native_algorithm, body):
    assert run_native_algorithm(body, timeout_s=0.15, budget=4000).status == "timeout"
