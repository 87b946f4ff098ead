import io
import random
import shlex
import subprocess

import pytest

import harness

# This candidate fails at a point that depends on the seed, the instance and the parameter.
FAILING_SOURCE = """
    import numpy as np
    def search(func, budget, dim, steps=1):
        print("\\x1b[2Jstarting")
        for _ in range(steps):
            value = func(np.random.random(dim))
        np.linalg.inv(np.zeros((2, 2))) if steps == 1 else {}[f"{value}"]
"""


def test_the_reported_command_reproduces_a_failure(write_file, run_command, tmp_path):
    options = {"problems": "bbob-f3-5d", "suite": "bbob", "budget": 9, "repeats": 2, "seed": 5, "disguise": True}
    comparison = harness.run(write_file("fragile.py", FAILING_SOURCE), baselines="none", params={"steps": 3}, **options)
    failed_run = comparison.runs.iloc[1]
    debug_process = run_command(*shlex.split(failed_run["debug"])[1:])
    assert debug_process.returncode == 1
    assert (
        f"repeat 1, seed {failed_run['seed']}" in debug_process.stdout
        and "error: 3 of 9 evaluations" in debug_process.stdout
    )
    assert debug_process.stdout.endswith(f"Line 7: {failed_run['error']}\n")
    assert "\\x1b[2Jstarting" in debug_process.stdout and 'File "fragile.py", line 7' in debug_process.stdout


def test_a_breakpoint_reads_the_commands_input(write_file, start_command):
    write_file("mine.py", "def search(func, budget):\n    breakpoint()\n    func(func.bounds.lb)")
    arguments = ("debug", "mine.py", "--problem", "zdt1", "--budget", 7, "--profile")
    process = start_command(*arguments, stdin=subprocess.PIPE)
    output, _ = process.communicate("p budget * 6\ncontinue\n")
    assert process.returncode == 0
    assert "(Pdb) 42" in output and "search (mine.py:1)" in output and "flags: under_budget" in output


def test_debug_returns_the_runs_points_and_preserves_the_callers_rng_state(write_file, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    state = random.getstate()
    run = harness.debug(write_file("fragile.py", FAILING_SOURCE), problem="zdt1", run_seed=3)
    assert (run.status, run.line, run.seed, run.points.shape, run.objectives.shape) == ("error", 7, 3, (1, 30), (1, 2))
    assert "_linalg.py" in capsys.readouterr().out
    assert random.getstate() == state


def test_a_file_that_cannot_be_read_is_a_failed_run(write_file):
    run = harness.debug(write_file("broken.py", "\ndef search(func, budget:"), problem="zdt1")
    assert (run.status, run.line) == ("error", 2)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (".", {"problem": "zdt1"}, "takes one algorithm"),
        ("a.py", {"problem": "zdt9"}, "zdt9"),
        ("a.py", {"problem": None}, "--problem is required"),
        ("a.py", {"problem": "zdt1", "repeats": 2}, "repeat"),
    ],
)
def test_invalid_input_is_named_in_the_error(write_file, tmp_path, name, options, message):
    write_file("a.py", FAILING_SOURCE), write_file("b.py", FAILING_SOURCE + "\n    other = 1")
    with pytest.raises(harness.UsageError, match=message):
        harness.debug(tmp_path / name, **options)
