import os
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest
from candidates import SPEND_BUDGET, build_candidate_source
from scripted_model import ScriptedModel, ScriptedResponse

import harness
import suites
from harness import Options
from harness.candidates import load_algorithm, load_baselines, load_from_source
from harness.engine import machine
from harness.engine.passes import run_pass
from harness.engine.session import Session
from sandbox import Limits

QUICK = suites.SUITES["quick"].problems


def count_stored_runs(session, label):
    session.store.flush()
    with closing(sqlite3.connect(session.store.path)) as database:
        return database.execute("SELECT count(*) FROM runs WHERE algorithm = ?", (label,)).fetchone()[0]


def test_a_file_that_does_not_load_is_tried_once(warm_session):
    algorithm = load_from_source(build_candidate_source(top="import no_such_library"), "unloadable")
    runs = run_pass(warm_session.engine, warm_session.plan.build_specs(algorithm, problems=QUICK))
    assert [run.record.status for run in runs] == ["error"] + ["skipped"] * 17
    assert "no_such_library" in runs[0].record.error and count_stored_runs(warm_session, "unloadable") == 1


def test_repeats_are_skipped_only_on_the_problem_where_two_failed_identically(warm_session):
    algorithm = load_from_source(build_candidate_source(f"a, b = func(draw())\n{SPEND_BUDGET}"), "two-objectives")
    runs = run_pass(
        warm_session.engine, warm_session.plan.build_specs(algorithm, problems=QUICK[1:3], repeats=range(4))
    )
    assert [run.record.status for run in runs] == ["ok"] * 4 + ["error", "error", "skipped", "skipped"]
    assert count_stored_runs(warm_session, "two-objectives") == 6


def test_a_pass_can_end_at_its_first_timeout(warm_session):
    source = build_candidate_source(f"while len(draw()) == {QUICK[2].dim}: pass\n{SPEND_BUDGET}")
    specs = warm_session.plan.build_specs(load_from_source(source, "hangs"), problems=QUICK)
    specs = [replace(spec, limits=Limits(0.3, 2**30)) if spec.problem == QUICK[2] else spec for spec in specs]
    runs = run_pass(warm_session.engine, specs, until_timeout=True)
    assert [run.record.status for run in runs] == ["ok"] * 6 + ["timeout"] + ["skipped"] * 11


def test_after_a_timeout_only_the_run_already_queued_is_executed(tmp_path):
    hanging_candidate = load_from_source(build_candidate_source("func(draw())\nwhile True: pass"), "hangs")
    with Session(
        Options.from_keywords({"suite": "quick", "jobs": 1, "timeout": 0.3, "store": tmp_path / "s.sqlite"})
    ) as session:
        assert (
            run_pass(session.engine, session.plan.build_specs(hanging_candidate), until_timeout=True)[0].record.status
            == "timeout"
        )
        assert count_stored_runs(session, "hangs") <= 2


def test_a_file_that_hangs_costs_one_stall_timeout_and_not_one_for_each_problem(warm_session):
    hanging_candidate = load_from_source(build_candidate_source("func(draw())\nwhile True: pass"), "stalls")
    specs = warm_session.plan.build_specs(hanging_candidate, problems=QUICK)
    assert 2 * specs[0].limits.stall_s < 180
    runs = run_pass(warm_session.engine, [replace(spec, limits=replace(spec.limits, stall_s=0.3)) for spec in specs])
    assert [run.record.status for run in runs] == ["timeout"] + ["skipped"] * 17
    assert count_stored_runs(warm_session, "stalls") <= 1 + 2 * warm_session.engine.pool.size


def test_different_failures_skip_no_run(warm_session):
    first = warm_session.plan.build_specs(load_algorithm("random"))[0].seed
    source = build_candidate_source(f"raise KeyError() if self.seed == {first} else OSError()", parameters="seed=0")
    runs = run_pass(warm_session.engine, warm_session.plan.build_specs(load_from_source(source, "unlike")))
    assert [run.record.status for run in runs] == ["error"] * 3


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("while True: pass", "timeout"),
        ("while True: print('x' * 10**6)", "error"),
        ("import os; os._exit(0)", "error"),
        ("raise SystemExit(3)", "error"),
        ("import ctypes; ctypes.string_at(0)", "error"),
        ("hoard = [np.ones(10**7) for _ in range(20)]", "memory"),
    ],
)
def test_a_failing_run_does_not_affect_the_next_run(warm_session, body, status):
    limits = Limits(0.3 if status == "timeout" else 60, 2**29)
    failing_spec = replace(
        warm_session.plan.build_specs(load_from_source(build_candidate_source(f"func(draw())\n{body}"), "bad"))[0],
        limits=limits,
    )
    record = warm_session.engine.submit_run(failing_spec).result()
    assert record.status == status and len(record.output) < 10**5
    assert (
        warm_session.engine.submit_run(warm_session.plan.build_specs(load_algorithm("random"))[0], fresh=True)
        .result()
        .status
        == "ok"
    )


def test_a_seed_replays_bit_for_bit_at_any_number_of_workers(write_file, tmp_path):
    path = write_file("mine.py", build_candidate_source())

    def run_benchmark(jobs, seed=0):
        options = {"suite": "quick", "budget": 30, "repeats": 2, "store": tmp_path / f"{jobs}.sqlite"}
        return harness.run(path, baselines="random", jobs=jobs, seed=seed, **options).runs

    serial, oversubscribed = run_benchmark(1), run_benchmark(machine.count_usable_cores() + 1)
    assert serial[["seed", "hv", "key"]].equals(oversubscribed[["seed", "hv", "key"]])
    assert oversubscribed["overloaded"].all()
    assert not set(serial["hv"]) & set(run_benchmark(1, seed=1)["hv"])


def test_time_spent_in_a_slow_problem_is_not_the_algorithms(write_file, tmp_path):
    write_file("slow.py", "import time\ndef f(x):\n    print('noise')\n    time.sleep(0.2)\n    return x[0], 1 - x[0]")
    suite = write_file("s.toml", 'problems = [{name = "slow.py:f", lower = [0], upper = [1], reference = [2, 2]}]')
    runs = harness.run("random", baselines="none", suite=suite, budget=5, repeats=1, timeout=0.8).runs
    assert runs["status"].tolist() == ["ok"] and runs["wall_s"][0] < 0.8


def test_failed_evaluations_of_a_problem_are_not_attributed_to_the_candidate(write_file, tmp_path):
    write_file("p.py", "def f(x):\n    return x[0], float('nan') if x[0] < 0.3 else 1")
    suite = write_file("s.toml", 'problems = [{name = "p.py:f", lower = [0], upper = [1], reference = [2, 2]}]')
    results = harness.run("random", baselines="none", suite=suite, budget=30, repeats=1).results
    (run,), failures = results.runs.itertuples(), results.evaluation_failures
    assert (run.status, run.evaluations, run.feasible) == ("ok", 30, 30 - len(failures)) and len(failures)
    assert failures["reason"].str.contains("NaN").all() and (failures["point"].str[3:].astype(float) < 0.3).all()


def test_a_problems_state_and_noise_do_not_carry_over_between_runs(write_file, tmp_path):
    write_file(
        "p.py", "import numpy as np\nrng = np.random.default_rng(0)\nf = lambda x: (rng.random(), np.random.rand())"
    )
    suite = write_file("s.toml", 'problems = [{name = "p.py:f", lower = [0], upper = [1], reference = [2, 2]}]')
    with Session(Options.from_keywords({"suite": suite, "budget": 5, "jobs": 1})) as session:
        spec = session.plan.build_specs(load_algorithm("random"))[0]
        assert len({session.engine.submit_run(spec, fresh=True).result().trace.values.tobytes() for _ in range(2)}) == 1


def test_a_request_that_the_model_rejects_fails_only_that_candidate():
    llm_candidate = load_from_source(build_candidate_source("self.llm('Where next?')", parameters="llm"), "asking")
    with ScriptedModel(
        lambda call: ScriptedResponse("no such role", status=400) if "Where" in call.prompt else "Yes."
    ) as model:
        options = {"problems": "re21", "budget": 3, "repeats": 1, **model.options}
        runs = harness.run([llm_candidate, "random"], baselines="none", **options).runs
    assert runs["status"].tolist() == ["invalid", "ok"] and "no such role" in runs["error"][0]


def test_each_worker_claims_a_distinct_core_on_other_platforms_than_linux(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert machine.claim_core([0, 2]).core == 1


def test_only_candidates_have_a_timeout(warm_session, write_file):
    assert warm_session.plan.get_limits(load_from_source(build_candidate_source(), "mine")).timeout_s == 600
    assert warm_session.plan.get_limits(load_algorithm("qparego-fast")).timeout_s is None
    with Session(Options.from_keywords({"timeout": 5})) as session:
        builtin_baseline, user_baseline = load_baselines(
            ["random", write_file("old.py", build_candidate_source())], objectives=2, budget=100
        )
        assert [
            session.plan.get_limits(algorithm).timeout_s
            for algorithm in (builtin_baseline, user_baseline, load_algorithm("random"))
        ] == [None, 5, 5]


def test_a_core_is_shared_only_when_none_is_free():
    claims = [machine.claim_core() for _ in range(8 * len(os.sched_getaffinity(0)))]
    cores = [claim.core for claim in claims]
    for claim in claims:
        claim.release()
    # Other commands may hold claims too, which shifts the counts by a few.
    assert min(map(cores.count, os.sched_getaffinity(0))) >= 4
