import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from candidates import build_candidate_source

import harness
from harness.candidates import load_from_source
from harness.evaluators import Evaluator


@pytest.fixture(scope="module")
def populated_store(tmp_path_factory):
    """A store, and the results of the two commands that populated it. The second command is a budget sweep."""
    store = tmp_path_factory.mktemp("made") / "store.sqlite"
    options = {"suite": "quick", "problems": "re21,zdt1", "repeats": 3, "store": store}
    first = harness.run(load_from_source(build_candidate_source(), "mine"), baselines="random", budget=300, **options)
    return store, first, harness.run("nsga2", baselines="random", budget=[20, 300], **options)


@pytest.fixture
def store(populated_store, tmp_path):
    return shutil.copy(populated_store[0], tmp_path / "store.sqlite")


def list_algorithms_and_problems(store):
    with closing(sqlite3.connect(store)) as database:
        return sorted(database.execute("SELECT DISTINCT algorithm, problem FROM runs"))


def test_a_store_is_reported_as_the_commands_that_filled_it(populated_store, store):
    def get_scores(runs):
        return sorted(set(runs[["algorithm", "problem", "budget", "repeat", "hv", "flags"]].itertuples(False, None)))

    assert get_scores(harness.report(store).runs) == get_scores(
        pd.concat([populated_store[1].runs, populated_store[2].runs])
    )
    assert set(populated_store[2].runs["budget"]) == {20, 300} and len(populated_store[2].runs) == 24


def test_a_stores_report_omits_trials_that_are_not_named(store):
    Evaluator(suite="quick", problems="zdt1", repeats=1, store=store).evaluate(build_candidate_source() + "\nTRIAL = 1")
    (trial,) = {name for name, _ in list_algorithms_and_problems(store)} - {"mine", "nsga2", "random"}
    comparison = harness.report(store)
    assert set(comparison.runs["algorithm"]) == {"mine", "nsga2", "random"}
    run_counts = comparison.imports.groupby("action")["amount"].sum()
    assert run_counts["read"] - run_counts["skipped"] - run_counts.get("merged", 0) == len(comparison.runs)
    assert set(harness.report(store, only=trial).runs["algorithm"]) == {trial}


def test_flags_in_a_stores_report_depend_neither_on_filtering_nor_on_a_seed_stored_twice(store):
    options = {"suite": "quick", "problems": "zdt1", "repeats": 3, "budget": 300, "store": store}
    harness.run(load_from_source(build_candidate_source(), "mine"), baselines="none", timeout=100, **options)
    assert set(harness.report(store, only="mine", problems="zdt1").runs["flags"]) == {"blind"}


def test_a_report_is_filtered_and_its_directory_contains_the_sources(store, run_command, tmp_path):
    assert run_command("report", store, "--only", "mine,nsga2", "--problems", "re21", "--out", "out").returncode == 0
    runs = pd.read_csv(tmp_path / "out/runs.csv")
    assert (set(runs["algorithm"]), set(runs["problem"])) == ({"mine", "nsga2"}, {"re21"})
    assert [path.read_text() for path in (tmp_path / "out/algorithms").iterdir()] == [build_candidate_source()]


def test_the_store_is_listed_and_removal_prompts_and_frees_space(store, start_command, run_command):
    listing = run_command("store").stdout
    assert all(word in listing for word in ("mine", "nsga2", "zdt1", "kB"))
    before, size = list_algorithms_and_problems(store), store.stat().st_size
    for response, code in (("n\n", 0), ("", 2)):
        process = start_command("store", "remove", "--problem", "zdt1", stdin=-1)
        assert "Permanently remove" in process.communicate(response)[0] and process.returncode == code
    assert "No stored run" in run_command("store", "remove", "--older-than", "1d", "--yes").stdout
    assert "Did you mean 'nsga2'" in run_command("store", "remove", "--algorithm", "nsga").stderr
    assert list_algorithms_and_problems(store) == before
    start_command("store", "remove", "--algorithm", "mine,random", "--problem", "zdt1", stdin=-1).communicate("y\n")
    assert list_algorithms_and_problems(store) == [
        pair for pair in before if pair not in (("mine", "zdt1"), ("random", "zdt1"))
    ]
    assert store.stat().st_size < 0.75 * size
    assert run_command(
        "store", "remove", "--older-than", "0", "--yes"
    ).returncode == 0 and not list_algorithms_and_problems(store)
