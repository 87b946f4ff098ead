"""Tests that format-1 stores and result directories remain fully readable. The fixtures are never regenerated."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
import suites
from harness.llm import Reply
from harness.storage.store import Store
from harness.workflows.search.journal import decode_candidate
from suites.metrics.hypervolume import compute_hypervolume


@pytest.fixture
def released_directory(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy")


def test_every_run_and_entry_of_a_format_1_store(released_directory):
    with closing(sqlite3.connect(released_directory / "store.sqlite")) as database:
        keys = [key for (key,) in database.execute("SELECT key FROM runs")]
    with closing(Store(released_directory / "store.sqlite")) as store:
        records = [store.read_record(key) for key in keys]
        assert len(records) == 22 and {record.status for record in records} == {"ok", "error"}
        assert [len(store.read_log(key).points) for key in keys] == [record.evaluations for record in records]
        agent = store.read_record("f0b4723d9ba383a2c8fe857f1d1bcf58")
        assert (agent.trace.values[-1, 0], agent.tokens, agent.notes) == (
            26,
            200,
            ((1, "retries", 0), (2, "retries", 0)),
        )
        assert "kb94c5c6a46f4ec8d94805dd8" in store.read_entries("disguise").values()
        assert [Reply(**call["reply"]).text for call in store.read_entries("model-calls/1").values()].count("0.5") == 4
        search = map(decode_candidate, store.read_entries("search/1/01765428ad82").values())
        assert [candidate.score.status for candidate in search] == ["ok", "invalid"]


def test_a_format_1_result_directory_is_reported_and_exported(released_directory):
    comparison = harness.report(released_directory / "results")
    assert comparison.ranking["algorithm"].tolist() == ["random", "fragile"] and len(comparison.runs) == 12
    harness.export(comparison, released_directory / "all.parquet", "parquet", store=released_directory / "store.sqlite")
    values = pd.read_parquet(released_directory / "all.parquet").query(
        "algorithm == 'random' and problem == 're21' and repeat == 0"
    )
    expected_hypervolume = comparison.runs.query("algorithm == 'random' and problem == 're21' and repeat == 0")[
        "hv"
    ].item()
    assert compute_hypervolume(np.stack(values["f"]), [2851.9, 0.037]) == pytest.approx(expected_hypervolume)
    # That release logged points as they were proposed, under its own disguise.
    truss = suites.build_instance(suites.SUITES["real-world"].problems[0])
    assert np.array([truss(x) for x in values["x"]]) == pytest.approx(np.stack(values["f"]))


def test_a_format_1_store_is_reported_with_its_scores_and_its_search(released_directory):
    results = harness.report(released_directory / "searched.sqlite").results
    runs = results.runs.set_index(["algorithm", "problem", "repeat"]).sort_index()
    assert runs.loc[("nsga2", "zdt1"), "hv"].tolist() == pytest.approx([2.8162799750906196, 3.016280203830067])
    assert runs.loc[("random", "Own"), "hv"].tolist() == pytest.approx([0.914204, 0.969413], abs=1e-6)
    assert set(runs.loc[("random", "Own"), "reference"]) == {"1.0462 1.8716"}
    assert set(runs.loc["Candidate", "disguise"]) == {"format-1"} and set(runs.loc["nsga2", "disguise"]) == {""}
    assert results.searches["status"].tolist() == ["ok", "invalid", "ok", "ok"]
    assert results.searches["fitness"][0] == pytest.approx(0.19333399370929294)
    with closing(Store(released_directory / "searched.sqlite")) as store:
        assert len(store.read_runs()) == 22 and len(store.read_entries("model-calls/1")) == 4


def test_versions_of_one_file_in_a_format_1_store_are_separate_algorithms(released_directory):
    """Compare with edited.json: the hypervolumes from version 0.1.1 for each file, before and after an edit."""
    expected_scores = json.loads((released_directory / "edited.json").read_text())
    runs = harness.report(released_directory / "edited.sqlite").analysis.runs
    assert runs["algorithm"].nunique() == 6
    for name, versions in expected_scores.items():
        for number, scores in enumerate(versions, 1):
            actual_scores = runs.loc[runs["algorithm"] == f"{name} (source v{number})", "hv"]
            assert sorted(actual_scores) == pytest.approx(sorted(scores))


def test_one_corrupt_run_does_not_prevent_reading_the_others(released_directory, caplog):
    with closing(sqlite3.connect(released_directory / "searched.sqlite")) as database, database:
        database.execute("UPDATE logs SET checksum = 1 WHERE rowid = 3")
    with closing(Store(released_directory / "searched.sqlite")) as store:
        assert len(store.read_runs()) == 21 and store.database.execute_statement("SELECT count(*) FROM old_runs") == (
            1,
        )
    assert "fail their checksums" in caplog.text


def test_a_migration_that_is_killed_halfway_loses_nothing(released_directory):
    def dump_database():
        with closing(sqlite3.connect(released_directory / "searched.sqlite")) as database:
            return database.execute("PRAGMA user_version").fetchone(), list(database.iterdump())

    script = """
import os, pathlib, sys
from harness.storage import schema, store
insert, left = schema.insert_run, iter(range(11))
def insert_or_die(database, *arguments):
    database.execute_statement("PRAGMA cache_size = 1")  # so that the file itself is changed before the end
    insert(database, *arguments) if next(left, None) is not None else os.kill(os.getpid(), 9)
schema.insert_run = insert_or_die
store.Store(pathlib.Path(sys.argv[1]))
"""
    before = dump_database()
    assert subprocess.run([sys.executable, "-c", script, released_directory / "searched.sqlite"]).returncode == -9
    assert dump_database() == before and before[0] == (1,)
    with closing(Store(released_directory / "searched.sqlite")) as store:
        assert len(store.read_runs()) == 22
