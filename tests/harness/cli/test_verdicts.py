"""Tests of the text of verdicts from real runs, and of their independence from other runs and from units."""

import itertools
import sqlite3
from contextlib import closing

import pytest

import harness
from harness.evaluators import Evaluator
from reports.tables.verdict import render_verdict

CONVEX = """
class Convex:
    lower, upper, objectives = [0.0, 0.0], [1.0, 1.0], 2

    def __call__(self, x):
        return [x[0], {scale} * (1 - x[0] ** 0.5 + x[1]) + {shift}]
"""
SWEEP = """
import numpy as np

def sweep(func, budget):
    jitter, previous = 0, np.inf
    for position in np.linspace({start}, 0.9, budget):
        value = func([position + jitter, {distance}])[1]
        jitter, previous = np.random.uniform(0, 2e-3 if value < previous else 1e-3), value
"""
ONE_INSTANCE = """
import numpy as np

class Schedule:
    function, measure, unit = "pick", "makespan", "min"

    def score(self, pick, rng):
        np.random.seed(0)
        return 61 - pick(np.random.random())
"""


@pytest.fixture
def task_suite(write_file):
    write_file("task.py", ONE_INSTANCE)
    return write_file("task.toml", 'repeats = 4\nproblems = [{name = "task.py:Schedule"}]')


@pytest.fixture
def heuristics(write_file):
    return [write_file(f"pick_{value}.py", f"def pick(draw): return {value}") for value in (2, 0, 1)]


def test_a_pairs_verdict_depends_on_its_own_runs_alone(write_file, tmp_path):
    near, far, distant = (
        write_file(f"{name}.py", SWEEP.format(start=0, distance=distance))
        for name, distance in (("near", 0), ("far", 0.02), ("distant", 0.9))
    )
    store_numbers = itertools.count()

    def run_pair(files, store=None, scale=1, shift=0, **options):
        write_file("convex.py", CONVEX.format(scale=scale, shift=shift))
        suite = write_file("convex.toml", 'budget = 20\nproblems = [{name = "convex.py:Convex"}]')
        store = tmp_path / (store or f"{next(store_numbers)}.sqlite")
        comparison = harness.run(files, suite=suite, baselines="none", store=store, **options)
        result = comparison.analysis.head_to_head.compare_quality("near", "far")
        return (result.outcome, result.p, round(result.estimate.change, 6)), sorted(comparison.runs["hv"])

    expected, expected_scores = run_pair([near, far], jobs=2)
    assert expected[0] == "better"
    assert run_pair([distant, far, near], store="used.sqlite", jobs=1)[0] == expected
    assert run_pair([far, near], store="used.sqlite") == (expected, expected_scores)
    assert run_pair([near, far], scale=1024, shift=-5000)[0] == expected


def test_a_task_with_one_instance_has_no_secret_ones_and_no_p(task_suite, heuristics, tmp_path):
    comparison = harness.run(heuristics[:2], suite=task_suite, baselines="none", store=tmp_path / "store")
    headline, evidence, _ = render_verdict(comparison.analysis)
    assert headline == "pick_2 ranks first: it beats pick_0 (unchecked: the task has no secret instances)."
    assert (
        "makespan 59 min against 61 min, 3.3% lower (every repeat gives the same scores" in evidence
        and "p =" not in evidence
    )
    assert set(comparison.results.secret["outcome"]) == {"no secret instances"}
    assert comparison.runs[["measure_name", "unit", "direction"]].drop_duplicates().values.tolist() == [
        ["makespan", "min", "min"]
    ]


def test_the_gate_gives_a_task_with_one_instance_no_p(task_suite, heuristics, run_command):
    output = run_command("gate", heuristics[0], "--baselines", heuristics[1], "--suite", task_suite).stdout
    assert "It beats pick_0: makespan 59 min against 61 min, 3.3% lower (every repeat gives the same scores" in output
    assert "p =" not in output and "disguised" not in output


def test_an_evaluators_fitness_does_not_depend_on_what_it_scored_before(task_suite, heuristics, tmp_path):
    scores = []
    for number, files in enumerate((heuristics, heuristics[::-1])):
        evaluator = Evaluator(suite=task_suite, store=tmp_path / f"{number}.sqlite")
        scores.append({file.stem: evaluator.evaluate(file.read_text())[0] for file in files})
        evaluator.close()
    assert scores[0] == scores[1] and scores[0]["pick_2"] > scores[0]["pick_1"] > scores[0]["pick_0"]


def test_runs_are_interleaved_and_stored_ones_keep_their_batch(tmp_path):
    options = {"problems": "re21", "budget": 20, "repeats": 12, "store": tmp_path / "store", "jobs": 1}
    first = harness.run("random", baselines="nsga2", **options)
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        order = [name for (name,) in database.execute("SELECT algorithm FROM runs ORDER BY rowid")]
    assert all(len(set(order[index : index + 2])) == 2 for index in range(4, 24, 2))
    assert first.tables["comparisons"]["time_interleaved"].all()
    pairs = harness.run("random", baselines="nsga2,nsga3", **options).tables["comparisons"]
    assert pairs.query("time_interleaved")[["algorithm", "opponent"]].values.tolist() == [["random", "nsga2"]]
