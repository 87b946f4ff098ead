"""End-to-end tests of the examples and of failing problems, from a suite file to the results."""

import json
import runpy
import shutil
from pathlib import Path

import pandas as pd

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_beam_example_gives_designs_that_evaluate_to_their_rows(run_command, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES / "beam", tmp_path / "beam")
    options = ("--budget", 10, "--repeats", 2, "--baselines", "none", "--disguise", "--out", "out")
    process = run_command("run", "random", "--suite", "beam/beam.toml", *options)
    assert process.returncode == 0, process.stderr
    assert list((tmp_path / "harness-work").rglob("beam.out"))
    designs = pd.read_csv(tmp_path / "out/designs/Beam.csv", dtype=str).to_dict("records")
    monkeypatch.chdir(tmp_path)
    beam = runpy.run_path("beam/beam.py")["Beam"]()
    assert designs
    for texts in designs:
        row = {name: text if text.isalpha() else json.loads(text) for name, text in texts.items()}
        assert beam({name: row[name] for name in beam.variables}).items() <= row.items() and row["stress"] <= 0


def test_the_knapsack_example_distinguishes_better_worse_and_invalid_heuristics(run_command, write_file, tmp_path):
    unusable = write_file("unusable.py", "import numpy\ndef accept(*_):\n    return numpy.ones(2)")
    rules = [EXAMPLES / "knapsack" / name for name in ("threshold.py", "first_come.py")]
    run_command("run", *rules, unusable, "--suite", EXAMPLES / "knapsack/knapsack.toml", "--repeats", 2, "--out", "out")
    runs = pd.read_csv(tmp_path / "out/runs.csv").set_index("algorithm")
    assert runs.loc["threshold", "best"].min() > 2 * runs.loc["first_come", "best"].max() > 0
    assert "invalid" in runs.loc[["unusable"], "status"].tolist()


def test_a_problem_that_prints_and_crashes_does_not_corrupt_the_gate_json(run_command, write_file):
    source = """
        import ctypes
        class Mine:
            lower, upper = [0, 0], [1, 1]
            def __call__(self, x):
                print("converged")
                return ctypes.string_at(0) if x[1] > 0.9 else (x[0], 1 - x[0] + x[1])
    """
    write_file("mine.py", source)
    write_file("mine.toml", 'budget = 12\nrepeats = 2\nproblems = [{name = "mine.py:Mine"}]')
    process = run_command("gate", EXAMPLES / "steady_state.py", "--suite", "mine.toml", "--json", "-")
    assert json.loads(process.stdout) and "converged" in process.stderr
