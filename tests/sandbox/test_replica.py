"""Tests that a container evaluates most points with a job's replica.

The results must be identical to the host's, and the run must be unable to read the replica.
"""

import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import sandbox
import suites
from harness.candidates import load_from_source
from harness.engine.controllers import create_controller
from harness.engine.messages import RunRequest
from harness.storage.runs import RunSpec

PRELUDE = runpy.run_path(str(Path(__file__).with_name("attacks.py")))["PRELUDE"]
# Unlike a real replica, this one disagrees with the scripted host, which shows which of them evaluated a point.
MARKED_REPLICA = sandbox.Replica(
    sandbox.Program(
        {"marked": "def make(key):\n    return lambda points, raw: [[-1.0, -1.0]] * len(points)"},
        "marked",
        "make",
        "marked.py",
    ),
    {"key": "replica's key"},
)
# Each step depends on every bit of the last values, and many overshoot the box.
ADAPTIVE = """
import zlib
import numpy as np
class Adaptive:
    def __init__(self, budget, dim, bounds):
        self.bounds = bounds
    def __call__(self, func):
        values, (lower, upper) = 0.0, self.bounds
        while True:
            unit = np.random.default_rng(zlib.crc32(np.array(values).tobytes())).uniform(-0.1, 1.1, len(lower))
            values = func(lower + (upper - lower) * (unit + np.random.normal(0, 0.01)))
"""


@pytest.fixture
def run_docker(worker_module, get_backend):
    return lambda body, **options: worker_module.run_algorithm(
        get_backend("docker"), body, replica=MARKED_REPLICA, **options
    )


def test_the_host_gets_every_point_in_order_and_responds_to_few(run_docker):
    result = run_docker("print(sum(func([i, 0, 0])[0] != -1 for i in range(5000)))", budget=5000)
    assert [point[0] for point in result.points] == list(range(5000))
    assert int(result.output) == 3  # the first, and one for each full backlog


@pytest.mark.parametrize(
    ("last_statement", "status", "points"),
    [("while True: func([9, 0, 0])", "ok", 21), ("os._exit(1)", "error", 5), ("time.sleep(60)", "timeout", 5)],
)
def test_no_point_is_lost_or_added_however_the_run_ends(run_docker, last_statement, status, points):
    result = run_docker(f"for i in range(5): func([i, 0, 0])\n{last_statement}", timeout_s=0.5)
    assert (result.status, len(result.points)) == (status, points)


def test_a_forged_point_is_refused(run_docker):
    result = run_docker("func([0, 0, 0]); send(5, b'\\xff' * 24)", top=PRELUDE)
    assert (result.status, len(result.points)) == ("invalid", 1)


def test_the_run_holds_its_parameters_but_nothing_of_the_replica(run_docker):
    body = """
        import re
        func([0, 0, 0]), func([0, 0, 0])
        for secret in (b"parameter's k[e]y", b"replica's k[e]y", b"def mak[e].key"):
            print(any(re.search(secret, block) for block in own_memory()))
    """
    result = run_docker(body, top=PRELUDE, signature=", key", params={"key": "parameter's key"})
    assert result.output.split() == ["True", "False", "False"]


@pytest.mark.parametrize("disguise", [None, "key"])
@pytest.mark.parametrize("name", ["zdt1", "dtlz2", "wfg9", "re37", "rosenbrock", "bbob-f21-5d"])
def test_both_back_ends_leave_the_same_record(get_backend, name, disguise):
    (problem,) = suites.load_suite("synthetic", [name]).problems
    spec = RunSpec(load_from_source(ADAPTIVE, "adaptive"), problem, 2, 60, 7, sandbox.Limits(60, 2**32), disguise)
    ignored_fields = {"wall_s": 0, "cpu_s": 0, "peak_rss_mb": 0, "sandbox": "", "overloaded": False}
    native, docker = (
        replace(create_controller(RunRequest(spec), None).supervise_run(get_backend(backend_name))[0], **ignored_fields)
        for backend_name in sandbox.BACKENDS
    )
    assert native == docker and native.flags == ("over_budget", "out_of_bounds")


@pytest.mark.parametrize(("name", "has_replica"), [("zdt1", True), ("digits", False)])
def test_only_a_closed_form_problem_has_a_replica(name, has_replica):
    (problem,), jobs = suites.load_suite("synthetic", [name]).problems, []
    spec = RunSpec(load_from_source(ADAPTIVE, "adaptive"), problem, 0, 9, 7, sandbox.Limits(60, 2**32))
    backend = SimpleNamespace(name="", run_job=lambda job, host: jobs.append(job) or sandbox.Outcome("ok", 0, 0, 0))
    create_controller(RunRequest(spec), None).supervise_run(backend)
    assert bool(jobs[0].replica) == has_replica
