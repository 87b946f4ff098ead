"""Tests of the declaration formats of a user's problem, and of the subprocess that evaluates it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Binary, Choice, Integer, Real

import suites
from harness.storage.schema import decode_task, encode_task
from suites.evaluations import decode_designs
from suites.problem_adapters import adapt_problem
from suites.user import timeouts

BEAM = """
class Mine:
    variables = {"height": (0.5, 5.0), "plies": (1, 4), "rate": (1e-4, 1.0, "log"), "material": ["steel", "alloy"]}
    objectives = {"cost": "min", "stiffness": "max"}
    constraints = ["stress"]

    def __call__(self, design):
        assert type(design["plies"]) is int
        cost = design["height"] * design["plies"] * len(design["material"])
        return {"stress": 1 / design["height"] - 1, "stiffness": design["height"] + design["rate"], "cost": cost}
"""
FAILING_PROBLEM = """
import ctypes, os, subprocess, sys, time

class Mine:
    lower, upper = [0], [10]
    def __call__(self, x):
        match x[0]:
            case 1: return None
            case 2: sys.exit("no convergence")
            case 3: ctypes.string_at(0)
            case 4: os._exit(7)
            case 5: return float("nan")
            case 6: subprocess.run("echo bad mesh >&2; exit 3", shell=True, check=True, capture_output=True)
            case 7: time.sleep(1000)
            case 8:
                while time.process_time() < 0.5:
                    pass
        return x[0], -x[0]
"""


def create_adapter(return_value=None, **attributes):
    box = {} if "variables" in attributes else {"lower": [0], "upper": [1]}
    return adapt_problem(type("Mine", (), box | attributes | {"__call__": lambda self, x: return_value})(), None)


def test_every_logged_design_reproduces_its_row_under_a_disguise(load_user_spec, evaluate_points):
    spec = load_user_spec(BEAM, "reference = [120, 0.5]\nbudget = 7")
    assert (spec.kinds, spec.measure.reference, spec.budget) == (("real", "integer", "real", "choice"), (120, -0.5), 7)
    assert decode_task(json.loads(json.dumps(encode_task(spec)))) == spec
    exec(BEAM, namespace := {})
    log = evaluate_points(spec, 60, key="secret")
    designs = decode_designs(spec, log.points)
    for design, objectives, constraints in zip(designs, log.objectives * spec.signs, log.constraints, strict=True):
        expected = namespace["Mine"]()(dict(zip(spec.columns[0], design, strict=True)))
        assert [*objectives, *constraints] == [expected[name] for name in ("cost", "stiffness", "stress")]
    assert set(designs[:, 1]) == {1, 2, 3, 4} and 0.001 < np.median(designs[:, 2]) < 0.1


def test_pymoos_variables_and_constraints_are_preserved():
    class Mixed(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"], out["G"], out["H"] = x["shape"]([x["a"], x["n"]]), x["on"] - 0.5, x["a"] - 0.25

    class IntegerProblem(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = np.array([10, 20, 30])[x].sum()

    kinds = {"a": Real(bounds=(0, 1)), "n": Integer(bounds=(0, 3)), "on": Binary(), "shape": Choice(options=[min, sum])}
    adapter = adapt_problem(Mixed(vars=kinds, n_ieq_constr=1, n_eq_constr=1), None)
    assert adapter.parse_return_value(adapter.call(np.array([0.25, 2.4, 0.9, 1.2]))) == [2.25, 0.5, -1e-4]
    assert adapter.get_spec_fields()["variables"][3]["choices"] == ("min", "sum")
    adapter = adapt_problem(IntegerProblem(n_var=2, xl=0, xu=2, vtype=int), None)
    assert [adapter.parse_return_value(adapter.call(point)) for point in (adapter.lower, adapter.upper)] == [[20], [60]]
    adapter = adapt_problem(IntegerProblem(n_var=3, vtype=bool), None)
    assert adapter.parse_return_value(adapter.call(np.array([1.0, 0, 0.7]))) == [40]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"variables": {"a": (5.0, 1.0)}}, "'a' needs low <= high"),
        ({"variables": {"a": (1.0, 1.0)}}, "empty range"),
        ({"variables": {"a": (0.0, 1.0, "log")}}, "0 < low"),
        ({"variables": {"a": (0, float("inf"))}}, "two finite numbers"),
        ({"variables": {"a": []}}, "list of 1 to 1,000 choices"),
        ({"variables": {}}, "at least one"),
        ({"variables": {"a": (0, 1)}, "objectives": ["a"]}, "'a' would name two columns"),
        ({"lower": [0, 2], "upper": [1, 2]}, "x2 goes from 2 to 2"),
        ({"objectives": {"cost": "low"}}, '"min" or "max"'),
        ({"constraints": {"volume": "== 0"}}, r"abs\(h\) - tolerance"),
        ({"equalities": 1}, r"abs\(h\) - tolerance"),
    ],
)
def test_an_invalid_declaration_names_the_cause(attributes, message):
    with pytest.raises(suites.SuiteError, match=message):
        create_adapter(**attributes)


@pytest.mark.parametrize(
    ("attributes", "return_value", "message"),
    [
        ({"objectives": 2}, [1, 2, 3], "instead of 2 numbers"),
        ({}, "converged", "instead of a number for each"),
        ({}, [], "instead of a number for each"),
        ({}, 1j, "instead of a number for each"),
        ({}, ([1, 2], [3]), "declare `constraints`"),
        ({}, {"cost": 1}, "declare names"),
        ({"constraints": 2}, ([1, 2], [3]), r"a pair \(f, g\)"),
        ({"constraints": 2}, [1, 2, 3], r"a pair \(f, g\)"),
        ({"objectives": ["cost"]}, {"costs": 1}, "Did you mean 'cost'"),
        ({"objectives": ["cost"], "constraints": ["stress"]}, {"cost": 1}, "'stress' is missing"),
        ({"objectives": ["cost"], "constraints": ["fits"]}, {"cost": 1.0, "fits": True}, "a number for each of"),
    ],
)
def test_an_invalid_return_value_names_the_expected_form(attributes, return_value, message):
    with pytest.raises(suites.SuiteError, match=message):
        create_adapter(**attributes).parse_return_value(return_value)


@pytest.mark.parametrize("return_value", [None, np.nan, (None, None), ([1, np.inf], [0]), {"cost": None}])
def test_a_missing_value_is_a_failure_in_any_format(return_value):
    with pytest.raises(suites.EvaluationFailed):
        create_adapter(objectives=["cost", "mass"], constraints=["stress"]).parse_return_value(return_value)


def test_an_invalid_return_value_in_a_run_names_the_problem_and_the_point(load_user_spec, evaluate_points):
    spec = load_user_spec("Mine = lambda x: [1] * (2 + int(x[0] == 1))", "lower = [0]\nupper = [1]")
    with pytest.raises(
        suites.SuiteError, match=r"Mine: at x = \[1\.\] the problem returned \[1, 1, 1\] instead of 2 numbers"
    ):
        evaluate_points(spec, [1])


def test_every_failure_mode_is_a_failed_evaluation_with_its_reason(load_user_spec, evaluate_points):
    log = evaluate_points(load_user_spec(FAILING_PROBLEM, "evaluation_timeout = 3"), [1, 2, 3, 4, 5, 6, 7, 9])
    expected = ["None", "line 9: SystemExit: no convergence", "Segmentation fault", "exited with code 7", "NaN"]
    expected += ["exit code 3: bad mesh", "evaluation_timeout of 3 s"]
    assert all(part in reason for part, reason in zip(expected, log.failures.values(), strict=True))
    assert log.objectives[-1].tolist() == [9, -9]


def test_without_a_timeout_a_hang_fails_but_a_slow_solve_does_not(load_user_spec, evaluate_points, monkeypatch):
    monkeypatch.setattr(timeouts, "IDLE_TIMEOUT_S", 0.2)
    log = evaluate_points(load_user_spec(FAILING_PROBLEM), [0, 7, 8, 9])
    assert list(log.failures) == [1] and "evaluation_timeout" in log.failures[1]


def test_the_idle_timeout_does_not_depend_on_earlier_hangs(load_user_spec, evaluate_points, monkeypatch):
    monkeypatch.setattr(timeouts, "IDLE_TIMEOUT_S", 1.5)
    spec = load_user_spec(FAILING_PROBLEM.replace("case 1: return None", "case 1: time.sleep(0.4)"))
    assert list(evaluate_points(spec, [7, 7, 7, 7, 1]).failures) == [0, 1, 2, 3]


@pytest.mark.parametrize("failure", ["time.sleep(1000)", "os.abort()"])
def test_a_killed_evaluation_leaves_no_temporary_files_but_earlier_outputs_stay(
    load_user_spec, evaluate_points, tmp_path, failure
):
    source = f"""
        import os, tempfile, time
        cache = tempfile.TemporaryDirectory()
        def Mine(x):
            if x[0] == 0:
                tempfile.mkdtemp(prefix="output")
            if x[0] == 1:
                with tempfile.TemporaryDirectory() as directory, tempfile.NamedTemporaryFile():
                    open(os.path.join(directory, "mesh"), "w").close()
                    {failure}
            return 0
    """
    log = evaluate_points(load_user_spec(source, "lower = [0]\nupper = [1]\nevaluation_timeout = 3"), [0, 1])
    assert list(log.failures) == [1]
    assert [path.name[:6] for path in (tmp_path / "temporary").glob("[to]*")] == ["output"]


def test_the_check_retries_until_the_first_success_or_twenty_failures(load_user_spec, tmp_path):
    source = f"""
        def Mine(x, needed):
            with open({str(tmp_path / "calls")!r}, "a") as calls:
                calls.write(".")
                return 1 / (calls.tell() >= needed)
    """
    assert load_user_spec(source, "lower = [0]\nupper = [1]\noptions = {needed = 3}").objectives == 1
    assert (tmp_path / "calls").read_text() == "...."  # two failures, the success and its check for noise
    with pytest.raises(suites.SuiteError, match=r"(?s)first 20 evaluations all failed.*x = .*line 5: ZeroDivision"):
        load_user_spec(source, "lower = [0]\nupper = [1]\noptions = {needed = 99}")
    assert len((tmp_path / "calls").read_text()) == 24


def test_prints_go_to_standard_error_and_sibling_modules_can_be_imported_lazily(
    load_user_spec, write_file, evaluate_points, capfd
):
    write_file("project/reports.py", "SHIFT = 1")
    write_file("project/suites/__init__.py", "SCALE = 2")
    write_file("project/rare.py", "VALUE = 5")
    source = """
        import os
        print("loading")
        def Mine(x):
            import reports, suites
            os.system("echo solving")
            if x[0] == 1:
                from rare import VALUE
                return VALUE
            return suites.SCALE * x[0] + reports.SHIFT
    """
    spec = load_user_spec(source, "lower = [0]\nupper = [1]")
    assert evaluate_points(spec, [0.5, 1]).objectives.ravel().tolist() == [2, 5]
    assert {os.path.basename(path) for path, _ in spec.source.files} == {
        "mine.py",
        "reports.py",
        "__init__.py",
        "rare.py",
    }
    captured = capfd.readouterr()
    assert not captured.out and "loading" in captured.err and "solving" in captured.err


def test_each_run_is_fresh_and_seeded_and_has_the_commands_resources(load_user_spec, evaluate_points, monkeypatch):
    source = """
        import os, random
        from multiprocessing import get_context
        import numpy as np
        calls = []
        def count(items):
            return len(items)
        def Mine(x):
            calls.append(x)
            with get_context("fork").Pool(1) as pool:
                done = pool.apply(count, [calls])
            resources = int(os.environ.get("THREADS", 0)), len(os.sched_getaffinity(0))
            return done, random.random(), np.random.random(), *resources
    """
    spec = load_user_spec(source, "lower = [0]\nupper = [1]")
    monkeypatch.setenv("THREADS", "1")
    resources = {"cores": [min(os.sched_getaffinity(0))], "environment": {"THREADS": None}}
    monkeypatch.setenv("HARNESS_PROBLEM_RESOURCES", json.dumps(resources))
    runs = []
    for seed in (1, 1, 2):
        np.random.seed(seed)
        runs.append(evaluate_points(spec, 2).objectives)
    assert runs[0][:, [0, 3, 4]].tolist() == [[1, 0, 1], [2, 0, 1]] and (runs[0] == runs[1]).all()
    assert (runs[0][:, 1:3] != runs[2][:, 1:3]).all()


def test_files_that_a_problem_leaves_open_are_flushed_and_its_objects_finalised(load_user_spec, tmp_path):
    source = """
        import atexit, ctypes
        libc = ctypes.CDLL(None)
        libc.fopen.restype = ctypes.c_void_p
        log = open("python.log", "a")
        log.write("buffered")
        libc.fputs(b"buffered", ctypes.c_void_p(libc.fopen(b"c.log", b"a")))
        atexit.register(open, "handler.log", "a")
        class Mine:
            lower, upper = [0], [1]
            def __call__(self, x):
                return 0
            def __del__(self):
                open("finaliser.log", "a")
    """
    load_user_spec(source)
    logs = {path.stem: path.read_text() for path in tmp_path.rglob("*.log")}
    assert logs == {"python": "buffered", "c": "buffered", "handler": "", "finaliser": ""}


def test_an_external_signal_costs_no_evaluation(load_user_spec):
    spec = load_user_spec("import os\nMine = lambda x: os.getpid()", "lower = [0]\nupper = [1]")
    with closing(suites.build_instance(spec)) as problem:
        first_pid = int(problem(np.zeros(1))[0])
        os.kill(first_pid, signal.SIGTERM)
        assert problem(np.zeros(1))[0] != first_pid


@pytest.mark.parametrize(("then", "killed"), [("pass", False), ("os.abort()", False), ("time.sleep(1000)", True)])
def test_nothing_that_a_problem_started_outlives_its_run(load_user_spec, then, killed):
    source = f"""
        import os, subprocess, time
        def Mine(x):
            if x[0] == 1:
                daemon = subprocess.check_output("setsid sleep 1000 >/dev/null 2>&1 & echo $!", shell=True, text=True)
                os.write(2, f"{{os.getpid()}} {{daemon}}".encode())
                {then}
            return 0
    """
    spec = load_user_spec(source, "lower = [0]\nupper = [1]")
    worker = f"""if True:
        import contextlib, sys, suites
        with contextlib.closing(suites.build_instance(suites.create_task({spec.get_fields()}))) as problem:
            with contextlib.suppress(suites.EvaluationFailed):
                problem([1.0])
        sys.stdin.read()
    """
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", worker], start_new_session=True, **pipes) as process:
        pids = [int(pid) for pid in process.stderr.readline().split()]
        if killed:
            os.killpg(process.pid, signal.SIGKILL)
        deadline = time.monotonic() + 30
        while any(map(psutil.pid_exists, pids)) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert len(pids) == 2 and not any(map(psutil.pid_exists, pids))
