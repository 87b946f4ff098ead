"""Tests that results on a user's problem are independent of its units, and that no evaluation is repeated."""

import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from candidates import build_candidate_source

import harness

STEADY_STATE_PATH = Path(__file__).parents[3] / "examples" / "steady_state.py"
PROBLEM = """
import os, time
import numpy as np

class Bowl:
    lower, upper = [0.0] * 4, [1.0] * 4

    def __init__(self, shift=0, stretch=1, penalty=None, tally=None, seconds=0):
        vars(self).update(locals())

    def __call__(self, x):
        time.sleep(self.seconds)
        if self.tally:
            with open(self.tally, "a") as file:
                file.write(".")
        if self.tally and os.path.exists(f"{self.tally}.down") and os.path.getsize(self.tally) > 6:
            raise OSError("the licence server is down")
        if self.penalty and x[1] > 0.7:
            return self.penalty, self.penalty
        away = np.sum((x[1:] - 0.4) ** 2)
        return self.shift + self.stretch * (x[0] + away), 1 - x[0] + away - self.shift
"""


@pytest.fixture
def write_suite(write_file):
    write_file("bowl.py", PROBLEM)

    def write_suite(budget=40, repeats=4, **options):
        options_text = ", ".join(f"{name} = {value!r}" for name, value in options.items())
        problems = f'problems = [{{name = "bowl.py:Bowl", options = {{{options_text}}}}}]'
        return write_file("suite.toml", f"budget = {budget}\nrepeats = {repeats}\n{problems}")

    return write_suite


def test_no_score_depends_on_a_shift_a_scale_or_a_penalty(write_suite):
    endpoints = harness.candidates.load_from_source(build_candidate_source("func(lower), func(upper)"), "ends")

    def compute_scores(**options):
        comparison = harness.run(endpoints, baselines="random", suite=write_suite(**options))
        return [*comparison.ranking["score"], *comparison.runs["fitness"]]

    untransformed = compute_scores(penalty=100.0)
    assert untransformed[0] == 1 and untransformed[1] < 0.7
    assert compute_scores(penalty=1e12, shift=1000, stretch=0.01) == pytest.approx(untransformed)


def test_a_regression_fails_the_gate_whatever_is_added_to_the_objectives(write_suite, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    under_budget = harness.candidates.load_from_source(
        build_candidate_source("for _ in range(3): func(draw())"), "half"
    )
    gains = []
    for shift in (0, 1000):
        (check,) = (
            harness.gate(under_budget, against="random", baselines="none", suite=write_suite(shift=shift))
            .verdicts[0]
            .objections
        )
        assert check.name == "regression"
        gains.append(check.figures["gain"])
    assert gains[0] == pytest.approx(gains[1])


def test_the_reference_point_and_the_seed_checks_cost_no_evaluation(write_suite, tmp_path):
    path = write_suite(tally=str(call_log := tmp_path / "tally"))
    first = harness.run(STEADY_STATE_PATH, baselines="random", suite=path).runs
    assert len(call_log.read_text()) == 2 + 2 * 4 * 40 and set(first["flags"]) == {""}
    second = harness.run(STEADY_STATE_PATH, baselines="none", suite=path).runs
    assert len(call_log.read_text()) == 4 + 2 * 4 * 40
    assert first["reference"].nunique() == second["reference"].nunique() == 1 and first["automatic_reference"].all()


def test_a_reference_point_that_no_run_reaches_is_reported_and_a_new_one_reruns_nothing(write_suite, tmp_path):
    path = write_suite(10, 1, tally=str(call_log := tmp_path / "tally"))
    text = path.read_text()
    path.write_text(text.replace("options =", "reference = [-1, 2], options ="))
    with pytest.raises(harness.UsageError, match=r"reference point \(-1, 2\) of Bowl"):
        harness.run("random", baselines="none", suite=path)
    path.write_text(text.replace("options =", "reference = [2, 2], options ="))
    assert harness.run("random", baselines="none", suite=path).runs["hv"][0] > 1 and len(call_log.read_text()) == 14


def test_the_automatic_reference_point_of_wfg1_lies_beyond_its_nadir(write_file):
    path = write_file("s.toml", 'budget = 30\nrepeats = 1\nproblems = [{name = "wfg1", dim = 6, objectives = 2}]')
    reference = harness.run("random", baselines="none", suite=path).runs["reference"][0]
    assert (np.array(reference.split(), dtype=float) > [2, 4]).all()


def test_designs_and_exports_are_what_was_evaluated_under_a_disguise_too(write_suite, tmp_path):
    exec(PROBLEM, namespace := {})
    comparison = harness.run("nsga2", baselines="random", suite=write_suite(), disguise=True, out=tmp_path / "out")
    designs = pd.read_csv(tmp_path / "out/designs/Bowl.csv", converters=dict.fromkeys(range(3, 9), float))
    assert ",".join(designs) == "algorithm,repeat,evaluation,x1,x2,x3,x4,f1,f2" and len(designs) > 5
    assert designs.to_numpy().tolist() == comparison.designs["Bowl"].to_numpy().tolist()
    assert [list(namespace["Bowl"]()(row[:4])) for row in designs.to_numpy()[:, 3:].astype(float)] == (
        designs[["f1", "f2"]].to_numpy().tolist()
    )
    harness.export(comparison, tmp_path / "all.parquet", "parquet")
    exported = pd.read_parquet(tmp_path / "all.parquet")
    assert np.array_equal([namespace["Bowl"]()(x) for x in exported["x"]], np.stack(exported["f"]))


def test_a_killed_run_resumes_and_repeats_at_most_one_evaluation_for_each_worker(
    write_suite, start_command, run_command, tmp_path
):
    path = write_suite(200, 2, tally=str(call_log := tmp_path / "tally"), seconds=0.005)
    arguments = "run", "nsga2", "--baselines", "none", "--suite", path, "--jobs", 2
    process = start_command(*arguments)
    while not call_log.exists() or len(call_log.read_text()) < 150:
        assert process.poll() is None
        time.sleep(0.005)
    process.send_signal(signal.SIGKILL)
    assert process.wait() == -9 and len(call_log.read_text()) < 400
    assert run_command(*arguments).returncode == 0
    assert 400 + 4 <= len(call_log.read_text()) <= 400 + 4 + 2  # each command also evaluates twice in its check
    resumed = pd.read_csv(tmp_path / "harness-results/runs.csv")["hv"].tolist()
    uninterrupted = harness.run("nsga2", baselines="none", suite=write_suite(200, 2), store=tmp_path / "other.sqlite")
    assert resumed == pytest.approx(uninterrupted.runs["hv"].tolist())
    assert not list((tmp_path / "store.sqlite-unfinished").iterdir())


def test_an_outage_is_not_stored_as_failed_evaluations(write_suite, tmp_path):
    path = write_suite(40, 1, tally=str(call_log := tmp_path / "tally"), seconds=0.003)
    (outage_marker := tmp_path / "tally.down").touch()
    with pytest.raises(harness.UsageError, match=r"20 consecutive evaluations.*licence server is down"):
        harness.run("random", baselines="none", suite=path)
    outage_marker.unlink()
    before = len(call_log.read_text())
    (run,) = harness.run("random", baselines="none", suite=path).runs.itertuples()
    assert (run.evaluations, run.failed_evaluations, len(call_log.read_text()) - before) == (40, 0, 2 + 36)


def test_progress_reports_when_it_is_waiting_on_the_problem(write_suite, start_command):
    process = start_command("run", "random", "--baselines", "none", "--suite", write_suite(seconds=3))
    while "waiting on the problem" not in (line := process.stderr.readline()):
        assert line
    assert "random on Bowl" in line and "of 40 evaluations" in line
