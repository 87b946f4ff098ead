import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from candidates import build_candidate_source

from harness import HarnessFault, UsageError
from harness.candidates import load_from_source
from harness.digests import derive_seed
from harness.storage.journals import Journals
from harness.storage.schema import decode_record, encode_record
from harness.storage.store import Store
from sandbox import Limits
from suites import create_problem


@pytest.fixture(scope="module")
def finished_run(warm_session):
    spec = warm_session.plan.build_specs(load_from_source(build_candidate_source(parameters="step=1"), "mine"))[0]
    return spec, warm_session.engine.submit_run(spec).result(), warm_session.store.read_log(spec.key)


@pytest.fixture
def store_path(tmp_path, finished_run):
    with closing(Store(tmp_path / "store.sqlite")) as store:
        store.add_run(*finished_run)
    return store.path


def test_a_run_round_trips_through_the_store(store_path, finished_run):
    spec, record, log = finished_run
    with closing(Store(store_path)) as store:
        stored_record = store.read_record(spec.key)
        assert stored_record == record and np.array_equal(stored_record.trace.values, record.trace.values)
        assert np.array_equal(store.read_log(spec.key).rows, log.rows)
        assert store.read_record("another") is None


def test_the_key_covers_all_that_affects_a_run_and_not_its_label(finished_run):
    spec = finished_run[0]
    algorithm, problem = spec.algorithm, spec.problem
    upgraded = replace(algorithm)
    vars(upgraded)["libraries"] = algorithm.libraries | {"numpy": "9"}
    changes = [
        {},
        {"algorithm": load_from_source(algorithm.source + "\nedit = 1", "mine")},
        {"algorithm": replace(algorithm, params={"step": 2})},
        {"algorithm": replace(algorithm, program=replace(algorithm.program, target="Other"))},
        {"algorithm": upgraded},
        {"problem": problem.with_fields(dim=11)},
        {"problem": problem.with_fields(target="zdt2")},
        {"problem": problem.with_fields(noise=0.1)},
        {"limits": replace(spec.limits, stall_s=1)},
        {"limits": Limits(1, spec.limits.memory_bytes)},
        {"limits": Limits(spec.limits.timeout_s, 2**30)},
        *({name: value} for name, value in [("budget", 13), ("seed", 1), ("repeat", 9), ("model", "m")]),
        *({"disguise": key} for key in "ab"),
    ]
    assert len({replace(spec, **change).key for change in changes}) == len(changes)
    commented = load_from_source(f"# a note\n{algorithm.source}", "renamed")
    assert replace(spec, algorithm=commented, problem=problem.with_fields(reference=(2.0, 8.0))).key == spec.key


def test_a_stored_run_includes_its_spec(store_path, finished_run):
    spec = finished_run[0]
    with closing(Store(store_path)) as store:
        (stored_spec,) = (run.spec for run in store.read_runs())
    assert (stored_spec.algorithm.source, stored_spec.algorithm.label) == (spec.algorithm.source, "mine")
    assert stored_spec.algorithm.libraries == spec.algorithm.libraries
    assert replace(stored_spec, algorithm=spec.algorithm, stored_as=None) == spec and stored_spec.key == spec.key


def test_the_store_needs_no_shared_memory_which_nfs_lacks(store_path):
    with closing(sqlite3.connect(store_path)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_journal_survives_a_truncated_line_and_a_diverging_resumed_run(tmp_path, finished_run):
    spec = finished_run[0]
    journals, problem = Journals(tmp_path / "store"), create_problem("p", 1, 1)
    journals.append_entries(spec, [(0, [0.1, 1], None), (1, [0.2, 2], None), (2, [0.3, 3], None)])
    with (journals.directory / spec.key).open("a") as file:
        file.write("\n[3, [0.4")
    journals.append_entries(spec, [(1, [0.5, float("nan")], "diverged")])
    log = journals.read_journal(spec.key, problem)
    assert log.points.ravel().tolist() == [0.1, 0.5] and log.failures == {1: "diverged"}


def test_a_stored_run_is_executed_again_only_if_fresh(warm_session, finished_run):
    spec, record, _ = finished_run
    assert warm_session.engine.submit_run(spec).result() == record
    fresh = warm_session.engine.submit_run(spec, fresh=True).result()
    assert fresh.wall_s != record.wall_s and fresh.points_digest == record.points_digest
    assert warm_session.store.read_record(spec.key) == record


@pytest.mark.parametrize("other", [{}, {"machine": "another"}, {"sandbox": "another"}, {"overloaded": True}])
def test_a_timeout_is_reused_only_under_the_same_conditions(warm_session, finished_run, other):
    spec, record, log = finished_run
    spec = replace(spec, seed=derive_seed(other))
    warm_session.store.add_run(spec, replace(record, **{"status": "timeout", "overloaded": False, **other}), log)
    assert warm_session.engine.submit_run(spec).result().status == ("ok" if other else "timeout")


@pytest.mark.parametrize(
    ("failure", "status"),
    [
        ({"error": "KeyError"}, "error"),
        ({"cause": "import"}, "ok"),
        ({"refused": True}, "ok"),
        ({"source_digest": "other"}, "ok"),
        ({"sandbox": "another"}, "ok"),
    ],
)
def test_a_failure_that_may_depend_on_the_environment_is_retried(warm_session, finished_run, failure, status):
    spec, record, log = finished_run
    spec = replace(spec, seed=derive_seed("failed", failure))
    warm_session.store.add_run(spec, replace(record, status="error", **failure), log)
    assert warm_session.engine.submit_run(spec).result().status == status


def test_a_changed_byte_is_never_served_as_a_result(store_path, finished_run):
    spec, record, _ = finished_run
    score = record.trace.values[-1].tobytes()[:8]
    store_path.write_bytes(store_path.read_bytes().replace(score, bytes(8)))
    with closing(Store(store_path)) as store, pytest.raises(HarnessFault, match="fails its checksum"):
        store.read_record(spec.key)


@pytest.mark.parametrize(
    "damage", [lambda data: b"not a database" * 99, lambda data: data[:100] + bytes(len(data) - 100)]
)
def test_a_damaged_store_is_reported_and_left_unchanged(store_path, damage):
    store_path.write_bytes(damaged := damage(store_path.read_bytes()))
    with pytest.raises(HarnessFault, match="damaged"):
        Store(store_path)
    assert store_path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("pragma", "error", "message"),
    [("user_version = 99", HarnessFault, "newer harness"), ("application_id = 0", UsageError, "not a harness store")],
)
def test_another_programs_or_versions_database_is_left_unchanged(store_path, pragma, error, message):
    with closing(sqlite3.connect(store_path)) as database:
        database.execute(f"PRAGMA {pragma}")
    before = store_path.read_bytes()
    with pytest.raises(error, match=message):
        Store(store_path)
    assert store_path.read_bytes() == before


def test_a_field_that_a_stored_record_lacks_takes_its_default(finished_run):
    record = replace(finished_run[1], compile_s=0.5)
    text, blob, _ = encode_record(record)
    assert decode_record(text, blob) == record
    fields = json.loads(text)
    del fields["compile_s"]
    assert decode_record(json.dumps(fields), blob) == replace(record, compile_s=0.0)
