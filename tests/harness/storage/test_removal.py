"""Tests of the removal of runs by name, and of the stored data that only the removed runs reference."""

from contextlib import closing
from dataclasses import replace

import pytest
from candidates import build_candidate_source

import harness
from harness.candidates import load_from_source
from harness.storage.maintenance import Selection, list_names, list_runs
from harness.storage.removal import Removal, remove_runs
from harness.storage.revisions import Revision, read_revisions, write_revision
from harness.storage.store import Store
from reports import describe_imports


@pytest.fixture(scope="module")
def draft_run(warm_session):
    spec = warm_session.plan.build_specs(load_from_source(build_candidate_source(), "draft"))[0]
    return spec, warm_session.engine.submit_run(spec).result(), warm_session.store.read_log(spec.key)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.sqlite")) as store:
        yield store


def rename_algorithm(spec, label):
    return replace(spec, algorithm=replace(spec.algorithm, label=label))


def change_problem(spec, name, **fields):
    return replace(spec, problem=spec.problem.with_fields(name=name, target=name, **fields))


def count_runs(store, by="algorithm"):
    store.flush()
    return {usage.name: usage.items for usage in list_runs(store, by)}


def test_the_engine_records_each_name_of_a_run_in_progress_or_stored(warm_session):
    spec = warm_session.plan.build_specs(load_from_source(build_candidate_source() + "\nSHARED = 1", "first"))[0]
    futures = [warm_session.engine.submit_run(rename_algorithm(spec, label)) for label in ("first", "second")]
    assert futures[0].result() == futures[1].result()
    warm_session.engine.submit_run(rename_algorithm(spec, "third")).result()
    assert count_runs(warm_session.store).items() >= {"first": 1, "second": 1, "third": 1}.items()
    assert warm_session.store.read_entry("run-labels", spec.key) == ["second", "third"]


@pytest.mark.parametrize(("removed", "remaining"), [("draft", "final"), ("final", "draft")])
def test_a_run_stays_until_its_last_name_is_removed(store, draft_run, removed, remaining):
    spec = draft_run[0]
    store.add_run(*draft_run)
    store.add_label(rename_algorithm(spec, "final"))
    assert count_runs(store) == {"draft": 1, "final": 1} and count_runs(store, "problem") == {"zdt1": 1}
    assert harness.report(store.path, only="final").runs["algorithm"].tolist() == ["final"]
    assert remove_runs(store, Selection([removed])) == Removal(removed_count=0, shared_count=1)
    assert count_runs(store) == {remaining: 1} and store.has_log(spec.key)
    assert harness.report(store.path).runs["algorithm"].tolist() == [remaining]
    assert remove_runs(store, Selection([remaining])) == Removal(removed_count=1, shared_count=0)
    assert not store.has_run(spec.key) and not store.has_log(spec.key)


def test_a_run_that_is_stored_again_keeps_its_earlier_name(store, draft_run):
    spec, record, log = draft_run
    store.add_run(spec, record, None)
    store.flush()
    store.add_run(rename_algorithm(spec, "final"), record, log)
    assert count_runs(store) == {"draft": 1, "final": 1}
    assert remove_runs(store, Selection(problems=["zdt1"])) == Removal(removed_count=1, shared_count=0)
    assert store.list_topics("") == []


def test_entries_are_removed_with_the_last_run_of_their_problems(store, draft_run):
    spec, record, log = draft_run
    noisy_spec = change_problem(spec, "zdt2", noise=0.1, spread=(0.5, 2.0))
    for run_spec in (spec, noisy_spec, replace(rename_algorithm(noisy_spec, "other"), seed=1)):
        store.add_run(run_spec, record, log)
    zdt1, zdt2 = spec.identity.problem, noisy_spec.identity.problem
    store.put_entry("any-topic", zdt1, 1)
    store.put_entry("any-topic", zdt2, 2)
    store.put_entry("any-topic", "a problem without runs yet", 3)
    store.put_entry("spread", "hash", [0.5, 2.0])
    store.put_entry("tuning", "only zdt2", [], problems=[zdt2])
    store.put_entry("tuning", "both", [], problems=[zdt1, zdt2])

    def list_entry_names():
        return {name for topic in ("any-topic", "spread", "tuning") for name in store.read_entries(topic)}

    names_before = list_entry_names()
    remove_runs(store, Selection(["other"], ["zdt2"]))
    assert list_entry_names() == names_before
    remove_runs(store, Selection(problems=["zdt2"]))
    assert list_entry_names() == {zdt1, "a problem without runs yet", "both"}
    remove_runs(store, Selection(problems=["zdt1"]))
    assert store.database.query_rows("SELECT name FROM entries") == [("a problem without runs yet",)]


def test_journals_are_selected_like_runs_even_if_no_run_finished(store, draft_run):
    spec = draft_run[0]
    other_spec = change_problem(spec, "zdt2")
    for run_spec in (spec, rename_algorithm(spec, "final"), other_spec):
        store.journals.append_entries(run_spec, [(0, [0.5, 1.0], None)])
    (store.journals.directory / "without-header").write_text("\n[0, [0.5, 1.0], null]")
    store.put_entry("any-topic", other_spec.identity.problem, 1)
    assert list_names(store, "problem") == ["zdt1", "zdt2"] and list_names(store, "algorithm") == ["draft", "final"]

    def remove_and_list_keys(selection):
        remove_runs(store, selection)
        return {path.name for path in store.journals.directory.iterdir()}

    assert len(remove_and_list_keys(Selection(before=0))) == 3
    assert remove_and_list_keys(Selection(problems=["zdt2"])) == {spec.key, "without-header"}
    assert store.read_entries("any-topic") == {}
    assert remove_and_list_keys(Selection(["draft"])) == {spec.key, "without-header"}
    assert remove_and_list_keys(Selection(["draft", "final"])) == {"without-header"}
    assert remove_and_list_keys(Selection(before=1e18)) == set()


def test_a_report_counts_a_run_once_for_each_name(store, draft_run):
    store.add_run(*draft_run)
    store.add_label(rename_algorithm(draft_run[0], "final"))
    store.flush()
    for only, expected in (((), "0 skipped, 2 reported."), ("final", "1 skipped, 1 reported.")):
        totals = describe_imports(harness.report(store.path, only=only).results.imports)[0]
        assert totals == f"Runs: 2 read, 0 merged, {expected}"


@pytest.mark.parametrize("noisy_run_is_finished", [True, False])
@pytest.mark.parametrize("labels", [("draft", "noisy"), ("noisy", "draft")])
def test_a_revision_is_removed_with_its_last_run_at_any_noise(store, draft_run, labels, noisy_run_is_finished):
    spec, record, log = draft_run
    problem = spec.problem.with_fields(name="Beam", target="beam.py:Beam", revision=("first",))
    noisy_spec = replace(rename_algorithm(spec, "noisy"), problem=problem.with_fields(noise=0.1, spread=(1.0, 1.0)))
    store.add_run(replace(spec, problem=problem), record, log)
    if noisy_run_is_finished:
        store.add_run(noisy_spec, record, log)
    else:
        store.journals.append_entries(noisy_spec, [(0, [0.5, 1.0], None)])
    for name in ("first", "without runs yet"):
        revision = Revision([name], "fingerprint", "Beam", 0.0, {}, [0.5], [1.0])
        write_revision(store, problem.with_fields(revision=(name,)), revision)
    remove_runs(store, Selection([labels[0]]))
    assert len(read_revisions(store)) == 2
    remove_runs(store, Selection([labels[1]]))
    assert [revision.parts for revision in read_revisions(store)] == [["without runs yet"]]
