"""Tests that a run under `Debug` is confined like any other run, and is connected to an interactive console."""

import re
from types import SimpleNamespace

import pytest

import sandbox


@pytest.fixture
def debug_algorithm(run_algorithm):
    def run_with_debugger(body, input_lines=(), profile=False, **options):
        console_output, input_lines = [], iter(input_lines)

        def read_line():
            console_output.append(next(input_lines, ""))
            return console_output[-1]

        result = run_algorithm(body, debug=sandbox.Debug(console_output.append, read_line, profile), **options)
        return SimpleNamespace(**vars(result), console_output="".join(console_output))

    return run_with_debugger


def test_output_is_streamed_and_complete(debug_algorithm):
    result = debug_algorithm("print('é' * 10**5, end='?'); print(input())", ["yes\n"])
    assert (result.status, result.console_output) == ("ok", "é" * 10**5 + "?yes\nyes\n")


def test_the_traceback_goes_into_libraries_but_not_into_the_runtime(debug_algorithm):
    result = debug_algorithm("np.linalg.inv(np.zeros((2, 2)))")
    assert 'File "mine.py", line 9' in result.console_output and "_linalg.py" in result.console_output
    assert "runtime.py" not in result.console_output and result.console_output.endswith(
        "LinAlgError: Singular matrix\n"
    )


def test_a_breakpoint_takes_commands(debug_algorithm):
    input_lines = ["p x * 2\n", "list\n", "break 12\n", "continue\n", "!x = 5\n", "continue\n"]
    result = debug_algorithm("x = 21\nbreakpoint()\nx += 1\nfunc([x, 0, 0])", input_lines)
    assert (result.status, result.points) == ("ok", [[5, 0, 0]])
    assert "(Pdb) p x * 2\n42\n" in result.console_output and "x += 1" in result.console_output


@pytest.mark.parametrize(
    ("last_statement", "status"), [("pass", "ok"), ("while True: func([0, 0, 0])", "ok"), ("nap(60)", "timeout")]
)
def test_a_profile_is_shown_however_the_run_ends(debug_algorithm, last_statement, status):
    top = "def nap(seconds): time.sleep(seconds)"
    result = debug_algorithm(f"nap(0.05), func([0, 0, 0])\n{last_statement}", top=top, profile=True, timeout_s=0.4)
    assert result.status == status
    assert float(re.search(r"([\d.]+) +[\d.]+ +\d+  nap \(mine.py:3\)", result.console_output)[1]) >= 0.05
    assert "waiting for func" in result.console_output and "Fatal" not in result.console_output
    assert ("stopped here" in result.console_output) == (status == "timeout")


def test_only_a_debugged_run_may_ask_for_a_line(run_native_algorithm):
    assert run_native_algorithm("os.write(3, bytes([12, 0, 0, 0, 0])); time.sleep(60)").status == "invalid"
