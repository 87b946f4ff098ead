"""Runs on noisy problems, from the suite file to scores, designs and exports."""

import numpy as np
import pandas as pd
import pytest

import harness
from harness.candidates import load_from_source
from harness.evaluators import Evaluator

GRID = """
def search(func, budget, dim, bounds):
    for index in range(budget):
        func([index / budget])
"""
# `calls` counts the evaluations of one process. The first 12 are within the budget.
PROBLEM_TEMPLATE = """
    class Problem:
        lower, upper, noisy, calls = [0.0], [1.0], True, 0
        objectives, constraints = {objectives}, ["limit"]
        def __call__(self, x):
            with open({log_path!r}, "a") as file:
                file.write(".")
            self.calls += 1
            return ({observed}) if self.calls <= 12 else ({reevaluated})
"""


@pytest.fixture
def run_grid(write_file, tmp_path):
    def run_grid(observed, reevaluated, objectives=None, keys=""):
        fields = {"observed": observed, "reevaluated": reevaluated, "log_path": str(tmp_path / "calls.log")}
        write_file("problem.py", PROBLEM_TEMPLATE.format(objectives=objectives or {"gain": "max"}, **fields))
        suite = write_file("suite.toml", f'budget = 12\nrepeats = 1\n[[problems]]\nname = "problem.py:Problem"\n{keys}')
        return harness.run(load_from_source(GRID, "grid"), baselines="none", suite=suite, out=tmp_path / "out")

    return run_grid


def test_scores_and_designs_are_the_means_of_the_reevaluations(run_grid, tmp_path):
    result = run_grid("100 * x[0], [-1]", "self.calls, [-self.calls]", keys="reevaluations = 4")
    (run,) = result.runs.itertuples()
    assert (run.best, run.evaluations, run.noisy) == (14.5, 12, True) and result.results.curves.empty
    designs = pd.read_csv(tmp_path / "out" / "designs" / "Problem.csv")
    assert designs[["evaluation", "gain", "limit"]].to_numpy().tolist() == [[12, 14.5, -14.5]]
    # The problem's check, the budget and the re-evaluations. The three experiments add none.
    assert len((tmp_path / "calls.log").read_text()) == 1 + 12 + 4 and "blind" in run.flags


def test_a_front_has_ten_reevaluated_points(run_grid):
    result = run_grid("[x[0], -x[0]], [-1]", "[x[0] + 5, 5 - x[0]], [-1]", ["a", "b"], "reference = [9, 9]")
    front = result.results.fronts
    assert len(front) == len(result.designs["Problem"]) == 10
    assert (front["f1"] + front["f2"]).tolist() == pytest.approx([10] * 10)


def test_failed_reevaluations_are_listed_and_excluded_from_the_mean(run_grid):
    result = run_grid("x[0], [-1]", "None if self.calls < 21 else (self.calls, [-1])")
    failures = result.results.evaluation_failures
    assert result.runs["best"].tolist() == [21.5] and failures["evaluation"].tolist() == [12] * 8
    assert set(failures["reason"]) == {"In a re-evaluation: The problem returned None."}


@pytest.mark.parametrize("reevaluated", ["x[0], [1]", "None"], ids=["infeasible", "failed"])
def test_a_run_has_no_score_if_no_point_stays_feasible(run_grid, reevaluated):
    result = run_grid("x[0], [-1]", reevaluated)
    (run,) = result.runs.itertuples()
    assert (run.status, run.feasible) == ("ok", 0) and np.isnan(run.best) and not result.designs


def test_more_added_noise_gives_a_worse_true_score(write_file):
    entries = [f'{{name = "bbob-f1", dim = 2, label = "{noise}", noise = {noise}}}' for noise in (0.01, 3)]
    suite = write_file("suite.toml", f"budget = 50\nrepeats = 20\nproblems = [{', '.join(entries)}]")
    regrets = harness.run("random", baselines="none", suite=suite).runs.groupby("problem")["regret"]
    assert regrets.mean()["3"] > 3 * regrets.mean()["0.01"] and regrets.min().min() >= 0


def test_a_suite_with_and_without_noise_is_saved_reported_and_exported(write_file, tmp_path):
    suite = write_file(
        "suite.toml", 'budget = 30\nrepeats = 2\nproblems = [{name = "zdt1", noise = 0.1}, {name = "zdt2"}]'
    )
    runs = harness.run(["random", "nsga2"], baselines="none", suite=suite, out=tmp_path / "out").runs
    assert runs.groupby("problem")["noisy"].all().to_dict() == {"zdt1": True, "zdt2": False}
    result = harness.report(tmp_path / "out")
    assert set(result.results.curves["problem"]) == {"zdt2"}
    harness.export(result, tmp_path / "export.csv")
    final_rows = pd.read_csv(tmp_path / "export.csv").query("`Evaluation counter` == 30")
    assert sorted(final_rows["Function values"]) == pytest.approx(sorted(result.runs["hv"]))


def test_aocc_is_rejected(write_file):
    suite = write_file("suite.toml", 'problems = [{name = "bbob-f1", dim = 2, noise = 0.1}]')
    with pytest.raises(harness.UsageError, match=r"aocc.*noisy problem"):
        harness.run("random", suite=suite, fitness="aocc")


def test_the_prompt_mentions_detected_noise(write_file):
    write_file("problem.py", "import random\ndef compute_cost(x):\n    return x[0] + random.random()")
    suite = write_file("suite.toml", 'problems = [{name = "problem.py:compute_cost", lower = [0], upper = [1]}]')
    evaluator = Evaluator(suite=suite)
    try:
        assert "are noisy" in evaluator.task_prompt
    finally:
        evaluator.close()
