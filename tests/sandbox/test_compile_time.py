"""Tests that numba's compile time is reported separately from `wall_s`, and validated because the run reports it."""

import math
import struct

import pytest

from sandbox.protocol.wire import Kind

# The outer function calls the inner one, so their compilations are nested.
JIT_FUNCTIONS = """
@numba.njit
def add_one(x): return x + 1
@numba.njit
def add_two(x): return add_one(add_one(x))
"""
MEASURE_COMPILATION = """
start_s = time.process_time()
{statement}
duration_s = time.process_time() - start_s
time.sleep(duration_s)  # so that the cap at wall_s cannot hide a double count
while True: func([duration_s, 0, 0])
"""
IN_THREADS = "list(ThreadPoolExecutor(2).map(add_two, [1, 1.0]))"


def make_compile_time_statement(payload):
    return f"func._link.send_request({Kind.COMPILE_TIME}, {payload!r})\n"


def assert_compilation_is_measured(run_algorithm, statement, imports):
    pytest.importorskip("numba")
    top = f"import numba\nfrom concurrent.futures import ThreadPoolExecutor\n{JIT_FUNCTIONS}"
    result = run_algorithm(MEASURE_COMPILATION.format(statement=statement), top=top, imports=imports)
    assert result.status == "ok", result.error
    assert result.compile_s == pytest.approx(result.points[0][0], rel=0.3)


def test_compilation_is_reported_by_a_run_that_is_killed_at_its_budget(run_algorithm):
    assert_compilation_is_measured(run_algorithm, "add_two(1)", ["numba"])


@pytest.mark.parametrize("statement", [IN_THREADS, "numba.vectorize(['f8(f8)'])(lambda x: x + 1)"])
def test_threads_and_ufuncs_are_measured(run_native_algorithm, statement):
    assert_compilation_is_measured(run_native_algorithm, statement, ["numba"])


def test_compilation_is_measured_when_numba_is_not_preloaded(run_native_algorithm):
    assert_compilation_is_measured(run_native_algorithm, "add_two(1)", [])


def test_a_run_without_numba_neither_imports_it_nor_reports_a_time(run_algorithm):
    result = run_algorithm("assert 'numba' not in sys.modules")
    assert (result.status, result.compile_s) == ("ok", 0)


def test_reported_times_are_summed(run_algorithm):
    assert (
        run_algorithm("time.sleep(0.1)\n" + 2 * make_compile_time_statement(struct.pack("<d", 1e-6))).compile_s == 2e-6
    )


def test_a_reported_time_is_capped_and_never_deducted(run_algorithm):
    body = "while time.process_time() < 0.2: pass\n" + 2 * make_compile_time_statement(struct.pack("<d", 1e308))
    result = run_algorithm(body)
    assert result.status == "ok"
    assert result.compile_s == result.wall_s >= result.cpu_s > 0.1


@pytest.mark.parametrize("payload", [b"", b"1234", *(struct.pack("<d", value) for value in (-1, math.nan, math.inf))])
def test_a_malformed_time_invalidates_the_run(run_algorithm, payload):
    result = run_algorithm(make_compile_time_statement(payload))
    assert (result.status, result.compile_s) == ("invalid", 0)
    assert "a compilation time of" in result.error
