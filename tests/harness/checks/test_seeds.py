"""Tests of the seed check's replay, variance and blindness experiments."""

import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest

import harness
from harness import Options
from harness.candidates import load_from_source
from harness.checks.seeds import add_seed_flags, check_seeds
from harness.engine.passes import run_pass
from harness.engine.session import Session
from harness.evaluators import Evaluator
from harness.storage.runs import Purpose, Run
from harness.storage.store import Store

# The order of calls within a generation depends on the clock, so it differs in every run.
SEARCH_TEMPLATE = """
import time
from concurrent.futures import ThreadPoolExecutor
import numpy as np

def search(func, budget, dim, bounds):
    rng, (lower, upper) = np.random.default_rng({seed}), bounds
    population = rng.uniform(lower, upper, (min({size}, budget), dim))
    with ThreadPoolExecutor(4) as executor:
        while budget > 0:
            population = population[:budget]
            budget -= len(population)
            order = sorted(range(len(population)), key={order_key})
            values = dict(zip(order, {mapper}(func, population[order])))
            best = min(sorted(values), key=lambda index: np.sum(values[index]))
            population = np.clip(rng.normal(population[{parent}], 0.1 * (upper - lower), population.shape), *bounds)
"""
ZDT1 = '{name = "zdt1", dim = 4}'
# The first has more evaluations per variable, but its budget is one population of 20.
SMALL_AND_LARGE = ['{name = "zdt1", dim = 2, budget = 20}', '{name = "zdt2", dim = 10, budget = 40}']


def build_source(seed="", size=10, parent="best", threaded=True):
    order_key, mapper = ("lambda index: hash((time.time_ns(), index))", "executor.map") if threaded else ("int", "map")
    return SEARCH_TEMPLATE.format(seed=seed, size=size, parent=parent, order_key=order_key, mapper=mapper)


def run_source(session, source, **options):
    return run_pass(session.engine, session.plan.build_specs(load_from_source(source, "search"), **options))


def collect_flags(session, runs):
    assert all(run.is_ok for run in runs), runs[0].record.error
    return {flag for run in add_seed_flags(runs, check_seeds(session.engine, runs)) for flag in run.record.flags}


def convert_to_legacy_run(run):
    return Run(run.spec, replace(run.record, points_digest=run.record.sequence_digest, sequence_digest=""))


@pytest.fixture
def write_suite(write_file):
    return lambda *problems: write_file("suite.toml", f"budget = 30\nrepeats = 2\nproblems = [{', '.join(problems)}]")


@pytest.fixture
def open_session(write_suite, tmp_path):
    with ExitStack() as stack:

        def open_session(*problems):
            options = {"suite": write_suite(*problems), "store": tmp_path / "store.sqlite", "jobs": 1}
            return stack.enter_context(Session(Options.from_keywords(options)))

        yield open_session


@pytest.mark.parametrize("keeps_log", [True, False])
@pytest.mark.parametrize("is_legacy", [False, True])
def test_flags_are_independent_of_the_order_of_calls(open_session, keeps_log, is_legacy):
    session = open_session(ZDT1)
    cases = [({}, set()), ({"seed": 1}, {"deterministic"}), ({"parent": 0}, {"blind"})]
    for arguments, expected_flags in [*cases, ({"seed": "time.time_ns()"}, {"unrepeatable"})]:
        runs = run_source(session, build_source(**arguments), keeps_log=keeps_log)
        assert collect_flags(session, list(map(convert_to_legacy_run, runs)) if is_legacy else runs) == expected_flags


@pytest.mark.parametrize("noise", [0.1, 100])
def test_a_threaded_search_replays_and_is_not_blind_under_added_noise(open_session, noise):
    session = open_session(f'{{name = "zdt1", dim = 4, noise = {noise}}}')
    assert collect_flags(session, run_source(session, build_source())) == set()


def test_a_legacy_repeat_is_compared_with_a_new_one_without_an_experiment(open_session):
    first, second = run_source(open_session(ZDT1), build_source(seed=1, threaded=False))
    flagged_runs = add_seed_flags([convert_to_legacy_run(first), second], None)
    assert [run.record.flags for run in flagged_runs] == [("deterministic",)] * 2


def test_legacy_repeats_that_vary_on_another_problem_are_not_deterministic_there(open_session):
    session = open_session(*SMALL_AND_LARGE)
    runs = list(map(convert_to_legacy_run, run_source(session, build_source(seed="1 if dim == 2 else None"))))
    flagged_runs = add_seed_flags(runs, check_seeds(session.engine, runs))
    assert {run.spec.problem.name for run in flagged_runs if "deterministic" in run.record.flags} == {"zdt1"}


def test_an_experiment_that_continues_past_the_log_has_diverged(open_session):
    session = open_session('{name = "zdt1", dim = 2}')
    source = """
def search(func, budget, dim, bounds):
    values = [func([index / 20, 0])[0] for index in range(15)]
    if values[0] > values[-1]:
        func([1, 1])
"""
    assert "blind" not in collect_flags(session, run_source(session, source))


def test_one_problem_refutes_blindness_in_any_order_and_in_the_stores_report(open_session):
    session = open_session(*SMALL_AND_LARGE)
    runs = run_source(session, build_source(size=20))
    assert check_seeds(session.engine, runs[:2]).blind_problems == ("zdt1",)
    check = check_seeds(session.engine, runs)
    assert not check.blind and check == check_seeds(session.engine, runs[::-1])
    session.store.flush()
    assert set(harness.report(session.store.path).runs["flags"]) == {""}


def test_a_search_needs_one_logged_run_and_one_blindness_experiment(open_session):
    session = open_session(ZDT1, '{name = "zdt2", dim = 4}')
    check_seeds(session.engine, run_source(session, build_source(), keeps_log=False))
    purposes = [run.spec.purpose for run in session.store.read_runs() if run.spec.purpose != Purpose.BENCHMARK]
    assert sorted(purposes) == [Purpose.LOGGED, Purpose.MISLEAD, Purpose.RESEED]


def test_an_evaluator_reports_a_blind_design_in_its_feedback(write_suite):
    with closing(Evaluator(suite=write_suite(ZDT1))) as evaluator:
        assessment = evaluator.assess(build_source(parent=0))
    assert assessment.flags == ("blind",) and "Let the values steer the search" in assessment.feedback


def test_the_gate_names_every_problem_on_which_a_design_was_blind(write_file, write_suite):
    result = harness.gate(write_file("design.py", build_source(parent=0)), suite=write_suite(*SMALL_AND_LARGE))
    assert "the same points on zdt1, zdt2 when" in result.verdicts[0].objections[0].reason


def test_only_runs_that_follow_a_log_have_other_keys_than_in_version_0_2_0(tmp_path):
    path = shutil.copy(Path(__file__).parents[2] / "released" / "format-2" / "store.sqlite", tmp_path)
    with closing(Store(Path(path))) as store:
        specs = [run.spec for run in store.read_runs() if run.spec.problem.name == "Beam"]
    assert {bool(spec.follows) for spec in specs} == {True, False}
    comparable_specs = [spec for spec in specs if spec.algorithm.label == "steady_state"]
    outcomes = {(bool(spec.follows), replace(spec, stored_as=None).key == spec.key) for spec in comparable_specs}
    assert outcomes == {(True, False), (False, True)}
