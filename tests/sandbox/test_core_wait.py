"""Tests that a run is marked as overloaded only if unrelated processes occupy its CPU core."""

import contextlib
import os
import subprocess
import sys
import time

import pytest

import sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="pins processes to a core")

SPIN = """
def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: pass
"""
HASH_IN_THREADS = """
import hashlib
threads = [threading.Thread(target=hashlib.pbkdf2_hmac, args=["sha256", b"", b"", 300_000]) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""


@pytest.mark.parametrize("name", sandbox.BACKENDS)
def test_a_run_with_a_wall_clock_deadline_is_overloaded_on_a_shared_core(worker_module, require_backend, name):
    require_backend(name)
    core = max(os.sched_getaffinity(0))
    busy_loop = f"import os; os.sched_setaffinity(0, [{core}]); print(flush=True); sum(range(10**10))"
    with contextlib.ExitStack() as stack:
        backend = stack.enter_context(contextlib.closing(sandbox.open_backend(name, core)))
        worker_module.run_algorithm(backend)
        for _ in range(3):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", busy_loop], stdout=subprocess.PIPE))
            stack.callback(process.kill)
            process.stdout.readline()
        result = worker_module.run_algorithm(backend, "end = time.monotonic() + 1\nwhile time.monotonic() < end: pass")
    assert sandbox.Outcome("ok", result.wall_s, 0, 0, core_wait_s=result.core_wait_s).is_overloaded


@pytest.mark.parametrize(
    ("body", "sleep_s"),
    [
        ("time.sleep(0.4)", 0.4),
        ("for _ in range(50): spin(0.004), time.sleep(0.004), func([0, 0, 0])", 0.2),
        ("for _ in range(10_000): func([0, 0, 0])", 0),
        (HASH_IN_THREADS, 0),
    ],
    ids=["sleeping", "computing and sleeping", "cheap evaluations", "threads"],
)
def test_core_wait_excludes_the_time_of_the_run_and_its_host(run_algorithm, body, sleep_s):
    """Bound `core_wait_s` by `remaining_s`, which is near zero on an idle machine and grows on a busy one."""
    run_algorithm()
    start_s, start_cpu_s = time.monotonic(), time.thread_time()
    result = run_algorithm(body, top=SPIN, budget=10_000)
    remaining_s = time.monotonic() - start_s - (time.thread_time() - start_cpu_s) - result.cpu_s - sleep_s
    assert result.status == "ok"
    assert result.core_wait_s <= max(0, remaining_s) + 0.04


@pytest.mark.parametrize(
    ("wall_s", "core_wait_s", "expected"), [(0.01, 0.04, False), (0.01, 0.06, True), (10, 1.9, False), (10, 2.1, True)]
)
def test_overload_needs_both_an_absolute_and_a_relative_wait(wall_s, core_wait_s, expected):
    assert sandbox.Outcome("ok", wall_s, 0, 0, core_wait_s=core_wait_s).is_overloaded == expected
