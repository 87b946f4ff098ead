"""Tests that every run has a documented exit reason, and reports its time and memory."""

import contextlib
import os
import subprocess
import sys
import time

import pytest

import sandbox


def test_traceback_holds_only_the_programs_lines(run_algorithm):
    result = run_algorithm(
        "try: np.linalg.inv(np.zeros((2, 2)))\nexcept Exception as e: raise ValueError('no\\nluck') from e"
    )
    assert (result.status, result.error, result.line) == ("error", "ValueError: no luck", 10)
    assert "np.linalg.inv(np.zeros((2, 2)))" in result.traceback
    assert result.traceback.count('File "') == result.traceback.count('File "mine.py"') == 2


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("\nimport no_such_library", "ModuleNotFoundError"),
        ("\ndef broken(:", "SyntaxError"),
        ("\nexit(2)", "SystemExit"),
    ],
)
def test_module_that_fails_is_not_loaded(run_algorithm, source, error):
    result = run_algorithm(source=source)
    assert (result.status, result.loaded, result.line) == ("error", False, 2)
    assert result.error.startswith(error)


@pytest.mark.parametrize(
    ("body", "status", "message", "line"),
    [
        ("sys.exit(0)", "error", "SystemExit: 0", 10),
        ("os._exit(0)", "error", "exit code 0", None),
        ("ctypes.string_at(0)", "error", "Segmentation fault", 10),
        ("os.abort()", "error", "Aborted", 10),
        ("os.kill(os.getpid(), 9)", "error", "PermissionError", 10),
        ("ctypes.CDLL(None).kill(os.getpid(), ctypes.c_long(2**32 + 9)); 1 / 0", "error", "ZeroDivisionError", 10),
        ("os.kill(os.getpid(), 15)", "error", "PermissionError", 10),
        ("input()", "error", "EOFError", 10),
        ("self(func=lambda x: 0)", "error", "RecursionError", 10),
        ("raise ValueError('\\udc80' * 10**6)", "error", "ValueError: ???", 10),
        ("while True: print('x' * 10**5)", "error", "printed more than 64 MB", None),
        ("np.ones(2**30)", "memory", "memory limit of 4,096 MB", 10),
        ("os.close(3); time.sleep(60)", "invalid", "closed its connection", None),
    ],
)
def test_failure_keeps_its_log_and_does_not_affect_the_next_run(run_algorithm, body, status, message, line):
    result = run_algorithm(f"func([1, 2, 3])\n{body}")
    assert (result.status, result.points, result.loaded) == (status, [[1, 2, 3]], True)
    assert message in result.error
    assert result.line == line or "Recursion" in message
    assert len(result.output) <= 4000
    assert run_algorithm().status == "ok"


@pytest.mark.parametrize(
    "body",
    ["kept = []\nwhile True: kept.append([1.0] * 9)", "globals()['k'] = k = {}\nwhile True: k[len(k)] = str(len(k))"],
)
def test_gradual_allocation_past_the_limit_is_a_memory_status(run_native_algorithm, body):
    assert run_native_algorithm(body, memory_mb=80).status == "memory"


def test_limit_below_the_interpreters_size_is_a_memory_status(run_native_algorithm):
    assert run_native_algorithm(memory_mb=1).status == "memory"


def test_peak_memory_is_accurate_to_10_percent(run_algorithm):
    idle_rss_mb = run_algorithm().peak_rss_mb
    assert run_algorithm("np.ones(200 * 2**17); time.sleep(0.01)").peak_rss_mb == pytest.approx(
        idle_rss_mb + 200, rel=0.1
    )
    assert run_algorithm().peak_rss_mb == pytest.approx(idle_rss_mb, rel=0.1)


@pytest.mark.parametrize(
    "body",
    [
        "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()); sum(range(10**13))",
        "time.sleep(60)",
        "while True: os.write(3, bytes([5, 24, 0, 0, 0]) + bytes(24))",  # never reads a reply
    ],
)
def test_timeout_is_enforced_within_half_a_second(run_algorithm, body):
    result = run_algorithm(body, timeout_s=0.2, budget=10**6)
    assert result.status == "timeout"
    assert 0.2 <= result.wall_s < 0.7


def test_stall_is_a_timeout_that_names_its_line(run_algorithm):
    result = run_algorithm("func([0, 0, 0])\nsum(range(10**13))", stall_s=0.3)
    assert (result.status, result.cause) == ("timeout", "stall")
    assert (result.error, result.line, result.output) == ("The algorithm went 0.3 s without calling func.", 10, "")


def test_the_stall_limit_grows_with_the_gaps_between_calls(run_native_algorithm):
    body = "for gap in (0, 0.1, 0.5): time.sleep(gap), func([0, 0, 0])"
    assert run_native_algorithm(body, stall_s=0.3).status == "ok"
    assert run_native_algorithm(body.replace("0.1", "0"), stall_s=0.3).cause == "stall"


def test_hosts_time_is_not_charged(run_algorithm):
    result = run_algorithm(
        "func([0, 0, 0]); llm('a')", signature=", llm", offers_model=True, delay_s=0.3, timeout_s=0.25
    )
    assert result.status == "ok"


def test_sleep_is_charged_but_is_not_cpu(run_algorithm):
    result = run_algorithm("time.sleep(0.2)", timeout_s=None)
    assert result.wall_s > 0.15 > result.cpu_s


def test_thread_cannot_outlast_the_timeout_while_the_host_works(run_algorithm):
    body = "threading.Timer(0.02, sum, [range(10**13)]).start(); func([0, 0, 0])"
    result = run_algorithm(body, delay_s=1, timeout_s=0.1)
    assert result.status == "timeout"
    assert result.cpu_s < 0.6


def test_parents_wait_for_a_core_is_not_charged(worker_module, require_backend):
    """Run the parent at the lowest priority on a core shared with a busy process, and the run on another core."""
    require_backend("native")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("needs two cores")
    script = f"""
import os, runpy, time, sandbox
run = runpy.run_path({worker_module.__file__!r})["run_algorithm"]
backend = sandbox.open_backend("native", {cores[1]})
run(backend)
os.sched_setaffinity(0, [{cores[0]}]), os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
start = time.monotonic()
print(run(backend, "for _ in range(20): func([0, 0, 0])").wall_s / (time.monotonic() - start), flush=True)
os._exit(0)
"""
    busy_loop = f"import os; os.sched_setaffinity(0, [{cores[0]}]); sum(range(3 * 10**9))"
    with subprocess.Popen([sys.executable, "-c", busy_loop]) as busy_process:
        try:
            charged_fraction = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
        finally:
            busy_process.kill()
    assert float(charged_fraction) < 0.5


def test_run_stays_on_its_core(worker_module, require_backend):
    require_backend("native")
    core = max(os.sched_getaffinity(0))
    with contextlib.closing(sandbox.open_backend("native", core)) as backend:
        assert worker_module.run_algorithm(backend, "print(*os.sched_getaffinity(0))").output == f"{core}\n"


class FailingHost:
    def __init__(self, error):
        self.error = error

    def evaluate(self, points, raw):
        raise self.error


def test_host_can_reject_a_run(worker_module, backend):
    outcome = backend.run_job(worker_module.make_job("func([0, 0, 0])"), FailingHost(sandbox.Reject("expected more")))
    assert (outcome.status, outcome.error) == ("invalid", "expected more")


def test_hosts_own_error_propagates_and_ends_the_run(worker_module, backend):
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        backend.run_job(worker_module.make_job("func([0, 0, 0]); time.sleep(60)"), FailingHost(KeyboardInterrupt()))
    assert time.monotonic() - start < 30
    assert worker_module.run_algorithm(backend).status == "ok"
