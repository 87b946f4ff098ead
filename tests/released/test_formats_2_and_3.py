"""Version 0.2.0 wrote format-2/ and version 0.3.0 wrote format-3/, both from the files in format-2/inputs/.

Pages, figures and some tables were deleted to save space. The expected values are read from each release's own files,
with the standard library or pandas.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.llm import Reply
from harness.storage.maintenance import Selection, list_names
from harness.storage.removal import remove_runs
from harness.storage.store import Store
from reports.io.atomic_write import DATA, write_file_groups
from reports.io.result_directory import encode_results

RESULT_NAMES = ["problem", "task", "sweep", "noisy", "tuning", "search"]
SCORE_COLUMNS = ["hv", "best", "regret"]


@pytest.fixture(params=["format-2", "format-3"])
def released_directory(request, tmp_path):
    return shutil.copytree(Path(__file__).with_name(request.param), tmp_path / "copy")


def test_every_run_log_and_entry_of_the_store_opens(released_directory):
    with closing(sqlite3.connect(released_directory / "store.sqlite")) as database:
        records = {key: json.loads(text) for key, text in database.execute("SELECT key, record FROM runs")}
        logged_keys = [key for (key,) in database.execute("SELECT key FROM logs")]
        entries = database.execute("SELECT topic, name, value FROM entries").fetchall()
    with closing(Store(released_directory / "store.sqlite")) as store:
        runs = {run.spec.key: run for run in store.read_runs()}
        assert runs.keys() == records.keys() and len(runs) > 100
        for key, fields in records.items():
            record = runs[key].record
            assert (record.status, record.evaluations, record.wall_s) == (
                fields["status"],
                fields["evaluations"],
                fields["wall_s"],
            )
        assert all(len(store.read_log(key)) == records[key]["evaluations"] for key in logged_keys)
        assert all(store.read_entry(topic, name) == json.loads(value) for topic, name, value in entries)
        replies = [Reply(**call["reply"]).text for call in store.read_entries("model-calls/1").values()]
        assert len(replies) == 3 and "No code." in replies


@pytest.mark.parametrize("name", RESULT_NAMES)
def test_a_result_directory_keeps_its_scores_and_its_ranking(released_directory, name):
    result = harness.report(released_directory / name)
    expected_runs = pd.read_csv(released_directory / name / "runs.csv")
    pd.testing.assert_frame_equal(result.runs[SCORE_COLUMNS], expected_runs[SCORE_COLUMNS], rtol=1e-14)
    expected_ranking = pd.read_csv(released_directory / name / "tables" / "ranking.csv")
    assert result.ranking["score"].tolist() == pytest.approx(expected_ranking["score"].tolist())
    for path in (released_directory / name).glob("designs/*.csv"):
        assert len(result.designs[path.stem]) == len(pd.read_csv(path))


@pytest.mark.parametrize("name", RESULT_NAMES)
def test_a_result_directory_is_saved_again_without_loss(released_directory, name):
    harness.report(released_directory / name, out=released_directory / "again")
    for path in (released_directory / name).glob("*.csv"):
        if path.name not in ("trials.csv", "effect.csv"):  # these belong to `tune`
            expected, actual = pd.read_csv(path), pd.read_csv(released_directory / "again" / path.name)
            assert len(actual) == len(expected) and set(expected) <= set(actual), path.name


def test_the_store_is_reported_with_its_scores_and_its_search(released_directory):
    results = harness.report(released_directory / "store.sqlite").results
    actual_scores = results.runs.set_index("key")
    for name, column in (("task", "best"), ("sweep", "hv"), ("tuning", "hv"), ("search", "hv")):
        expected_scores = pd.read_csv(released_directory / name / "runs.csv").set_index("key")[column]
        assert actual_scores.loc[expected_scores.index, column].tolist() == pytest.approx(expected_scores.tolist())
    assert results.searches["status"].tolist() == ["ok", "invalid", "ok"]


def test_removing_every_problem_leaves_no_scale_or_check(released_directory):
    with closing(Store(released_directory / "store.sqlite")) as store:
        topics_before = set(store.list_topics(""))
        remove_runs(store, Selection(problems=list_names(store, "problem")))
        removed_topics = topics_before - set(store.list_topics(""))
    assert removed_topics in ({"leads", "scale", "spread"}, {"secret-checks", "spread"})


def test_a_search_with_a_dropped_candidate_is_saved_and_tabulated(released_directory):
    results = harness.report(released_directory / "search").results
    searches = results.searches.assign(dropped_after=pd.array([None, None, 3], dtype="Int64"))
    files, entries = encode_results(replace(results, searches=searches))
    write_file_groups(released_directory / "raced", {DATA: files}, (), **entries)
    tables = harness.report(released_directory / "raced").tables
    assert tables["candidates"]["dropped_after"].dropna().tolist() == [3]
