"""Tests that the sandbox's measurements are copied to the record, for optimisers and for tasks."""

from types import SimpleNamespace

import pytest

import sandbox
from harness import Options
from harness.candidates import load_algorithm, load_from_source
from harness.engine.controllers import create_controller
from harness.engine.messages import RunRequest
from harness.engine.session import Session

NUMBA_HEURISTIC = """
import numba
negate = numba.njit(lambda x: -x)
def select_next_node(current_node, destination_node, unvisited_nodes, distance_matrix):
    return max(unvisited_nodes, key=lambda node: negate(distance_matrix[current_node, node]))
"""


@pytest.mark.parametrize(("core_wait_s", "expected"), [(0, False), (3, True)])
def test_the_record_takes_its_timing_fields_from_the_outcome(warm_session, core_wait_s, expected):
    outcome = sandbox.Outcome("ok", 1, 1, 0, compile_s=0.5, core_wait_s=core_wait_s)
    backend = SimpleNamespace(name="", run_job=lambda job, host: outcome)
    record, _ = create_controller(
        RunRequest(warm_session.plan.build_specs(load_algorithm("random"))[0]), None
    ).supervise_run(backend)
    assert (record.wall_s, record.compile_s, record.overloaded) == (1, 0.5, expected)


def test_a_heuristic_reports_its_compilation_time(tmp_path):
    pytest.importorskip("numba")
    options = {"suite": "tsp", "problems": "tsp-50", "repeats": 1, "store": tmp_path / "store.sqlite"}
    with Session(Options.from_keywords(options)) as session:
        algorithm = load_from_source(NUMBA_HEURISTIC, "mine", function_names=("select_next_node",))
        record = session.engine.submit_run(session.plan.build_specs(algorithm)[0]).result()
    assert record.status == "ok", record.error
    assert 0 < record.compile_s <= record.wall_s
