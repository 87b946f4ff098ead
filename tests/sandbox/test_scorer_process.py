"""Tests of a user's scorer in its supervised process, calling a sandboxed function on each backend."""

import textwrap
from types import SimpleNamespace

import psutil
import pytest

import sandbox
import suites
from suites.user import launcher

TASK_TEMPLATE = """
import ctypes, itertools, os, re, sys, time
import numpy as np

class Task:
    function = "f"

    def score(self, f, rng):
{body}
{example}
"""
EXAMPLE = "    def example(self, *arguments):\n        return 1"
FAILURES_ON_ZERO = {
    "1 / value": "line 10: ZeroDivisionError",
    "value or sum(itertools.repeat(0))": "ran for 2 s without calling",
    "value or time.sleep(1000)": "ran for 2 s without calling",
    "value or ctypes.string_at(0)": "Segmentation fault",
    "value or os._exit(7)": "exited with code 7",
    "value or sys.exit('no route')": "SystemExit: no route",
    "value or float('nan')": "not a finite number",
    "value or f(object())": "The scorer passed a object",
}


@pytest.fixture
def load_task(write_file, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def load_task_spec(body, example="", keys=""):
        body = textwrap.indent(textwrap.dedent(body).strip("\n"), 8 * " ")
        write_file("task.py", TASK_TEMPLATE.format(body=body, example=example))
        return suites.load_suite(write_file("task.toml", f'[[problems]]\nname = "task.py:Task"\n{keys}')).problems[0]

    yield load_task_spec
    launcher.close_idle_launchers()


@pytest.fixture
def score_source_on_backend(worker_module):
    def score_function(backend, spec, source, repeat=0, **options):
        task, scores = suites.build_instance(spec, repeat), []

        def run_task(function):
            try:
                scores.append(task.run_task(function))
            except suites.InvalidReturnValueError as reason:
                raise sandbox.Reject(str(reason)) from None

        program = sandbox.Program({"mine": "import os, time\nimport numpy as np\n" + source}, "mine", "f", "mine.py")
        job = worker_module.make_job(program=program, call=sandbox.Serve(), **options)
        outcome = backend.run_job(job, SimpleNamespace(run_task=run_task))
        return SimpleNamespace(**vars(outcome), score=scores[0] if scores else None)

    return score_function


@pytest.fixture
def score_source(score_source_on_backend, backend):
    return lambda *arguments, **options: score_source_on_backend(backend, *arguments, **options)


@pytest.fixture
def score_native_source(score_source_on_backend, get_backend):
    return lambda *arguments, **options: score_source_on_backend(get_backend("native"), *arguments, **options)


def test_values_of_every_size_are_transferred_and_the_scorer_prints_to_standard_error(load_task, score_source, capfd):
    spec = load_task("print('scoring')\nreturn sum(f(np.ones(size), scale=2).sum() for size in (1, 5000, 400_000))")
    assert score_source(spec, "def f(x, scale): return scale * x").score == 2 * 405_001
    captured = capfd.readouterr()
    assert not captured.out and "scoring" in captured.err


def test_25000_calls_with_40_kb_return_values_are_scored(load_task, score_native_source):
    spec = load_task("return sum(f(np.full(5000, index % 2.0))[0] for _ in range(5) for index in range(5000))")
    assert score_native_source(spec, "def f(x): return x", timeout_s=200).score == 12_500


@pytest.mark.parametrize(("expression", "reason"), FAILURES_ON_ZERO.items())
def test_a_scorer_that_fails_on_one_value_invalidates_only_that_run(load_task, score_native_source, expression, reason):
    timeout = "evaluation_timeout = 2" if "ran for" in reason else ""
    spec = load_task(f"value = f()\nreturn {expression}", keys=timeout)
    result = score_native_source(spec, "def f(): return 0")
    assert result.status == "invalid" and reason in result.error and "or a bug in the scorer" in result.error
    assert score_native_source(spec, "def f(): return 1").score == 1


def test_the_scorers_default_timeout_is_the_runs_and_excludes_waits_for_the_function(load_task, score_source):
    spec = load_task("while f() == 0:\n    time.sleep(1000)\nreturn 1")
    result = score_source(spec, "def f(): return 0", timeout_s=1.5)
    assert result.status == "invalid" and "ran for 1.5 s" in result.error
    spec = load_task("return f()", keys="evaluation_timeout = 2")
    assert score_source(spec, "def f(): return time.sleep(3) or 1").score == 1


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("raise KeyError('k')", "error", "KeyError"),
        ("os._exit(3)", "error", "exit code 3"),
        ("time.sleep(1000)", "timeout", "time limit"),
        ("sum(iter(int, 1))", "timeout", "time limit"),
        ("return [0] * 10**6", "invalid", "The function returned a value of more than"),
        ("os.write(3, bytes([99]) * 9); time.sleep(1000)", "invalid", "wrote to the harness's connection"),
    ],
)
def test_a_functions_failure_is_reported_even_if_the_scorer_catches_it(load_task, score_source, body, status, message):
    spec = load_task("try:\n    f()\nexcept BaseException:\n    pass\nreturn 1")
    result = score_source(spec, f"def f(): {body}", timeout_s=1 if status == "timeout" else 30)
    assert (result.status, result.score) == (status, None) and message in result.error


def test_the_function_is_charged_its_sleep_but_not_the_scorers_time(load_task, score_native_source):
    spec = load_task("for _ in range(40):\n    f()\n    time.sleep(0.05)\nreturn 1")
    # The scorer's 2 s exceed the limit, and so do the second function's.
    assert score_native_source(spec, "def f(): pass", timeout_s=1).status == "ok"
    assert score_native_source(spec, "def f(): time.sleep(0.1)", timeout_s=1).status == "timeout"


def test_an_example_attributes_the_error_to_the_scorer_or_the_function(load_task, score_native_source):
    result = score_native_source(load_task("return 1 / f()", EXAMPLE), "def f(): return 0")
    assert result.status == "invalid" and result.error.startswith("The scorer could not use what f returned")
    for expression, reason in (("totl", "NameError"), ("os.abort()", "signal 6")):
        with pytest.raises(suites.SuiteError, match=f"fails with its own example.*{reason}"):
            score_native_source(load_task(f"f()\nreturn {expression}", EXAMPLE), "def f(): return 1")


def test_each_call_of_the_example_restarts_the_scorers_timeout(load_task, score_native_source):
    body = "for _ in range(30):\n    total = 1 / f()\n    time.sleep(0.1)\nreturn total"
    result = score_native_source(load_task(body, EXAMPLE, "evaluation_timeout = 2"), "def f(): return 0")
    assert result.status == "invalid" and "ZeroDivisionError" in result.error


def test_a_failure_before_any_call_is_attributed_to_the_scorer(load_task, score_native_source):
    with pytest.raises(suites.SuiteError, match=r"before its first call.*line 9: FileNotFoundError"):
        load_task("return f(open('data.txt').read())")
    with pytest.raises(suites.SuiteError, match=r"before its first call.*passed a module"):
        score_native_source(load_task("return f(os)"), "def f(x): return 1")


def test_a_scorer_that_abandons_its_first_call_invalidates_only_that_run(load_task, score_native_source):
    body = """
    import signal
    signal.signal(signal.SIGALRM, lambda *_: sys.exit("too slow"))
    signal.alarm(3)
    try:
        return f()
    finally:
        signal.alarm(0)
    """
    assert score_native_source(load_task(body), "def f(): time.sleep(1000)").status == "invalid"


def test_an_argument_that_cannot_be_encoded_is_reported_even_if_the_scorer_catches_it(load_task, score_native_source):
    spec = load_task("f(1)\ntry:\n    return f(os)\nexcept TypeError:\n    return 0")
    assert "passed a module" in score_native_source(spec, "def f(x): return 1").error


def test_instances_depend_on_the_repeat_alone(load_task, score_native_source):
    spec = load_task("return f(rng.random())")
    scores = [score_native_source(spec, "def f(x): return x", repeat).score for repeat in (0, 0, 1)]
    assert scores[0] == scores[1] != scores[2]


@pytest.mark.parametrize("signal_name", ["terminate", "kill"])
def test_a_scorer_in_a_c_loop_does_not_outlive_the_command(
    load_task, write_file, start_command, wait_until, signal_name
):
    load_task("f()\nopen('started', 'a').close()\nreturn sum(itertools.repeat(0))")
    marker = write_file("mine.py", "def f(): return 0").with_name("started")
    command = start_command("run", "mine.py", "--suite", "task.toml", "--baselines", "none", "--jobs", 1)
    wait_until(marker.exists, 120)
    descendants = psutil.Process(command.pid).children(recursive=True)
    getattr(command, signal_name)()
    command.wait()
    _, alive = psutil.wait_procs(descendants, timeout=60)
    assert len(descendants) >= 3 and all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
