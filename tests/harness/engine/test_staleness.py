"""Tests that stored runs of a user's problem are reused while valid, and otherwise invalidated with a logged reason."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

import suites
from harness import Options
from harness.checks.seeds import check_seeds
from harness.config.searches import TuneOptions
from harness.digests import derive_seed
from harness.engine.controllers import derive_problem_seed
from harness.engine.divergence import Divergence, compare_traced_runs
from harness.engine.passes import run_pass
from harness.engine.plan import Plan
from harness.engine.session import Session
from harness.storage.runs import CALL_CHECKSUMS
from sandbox.protocol.job import Cause, Status

PROBLEM_TEMPLATE = """
import os, random, time
from pathlib import Path

HERE = Path(__file__).parent

class Mine:
    lower, upper = [0], [1]
    def __call__(self, x):
        return {expression}
"""
TASK_TEMPLATE = """
import os, time
from pathlib import Path

class Mine:
    function = "pick"
    def score(self, pick, rng):
        {body}
"""
ENDPOINTS = "def search(func, budget):\n    func([0.0])\n    func([1.0])"
AMBIENT = "float(os.environ.get('AMBIENT', 0))"


@pytest.fixture
def open_session(write_file, tmp_path, monkeypatch, caplog):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path)
    write_file("project/suite.toml", 'budget = 2\nrepeats = 1\n[[problems]]\nname = "mine.py:Mine"')

    def create_session(directory="project", options_class=Options):
        caplog.clear()
        options = {"suite": f"{directory}/suite.toml", "store": tmp_path / "store.sqlite", "jobs": 1}
        return Session(options_class.from_keywords(options))

    return create_session


@pytest.fixture
def get_revision(open_session):
    def resolve_revision(**options):
        with open_session(**options) as session:
            return session.suite.problems[0].source.revision

    return resolve_revision


@pytest.fixture
def run_source(open_session, write_file):
    """A function that runs the candidate `source`, and returns the run and whether it was already stored."""

    def run_candidate(source, **options):
        with open_session(**options) as session:
            [algorithm] = session.plan.load_candidates(write_file("candidate.py", source))
            [spec] = session.plan.build_specs(algorithm)
            was_stored = session.engine.get_stored_record(spec) is not None
            return run_pass(session.engine, [spec])[0], was_stored

    return run_candidate


def test_a_changed_check_value_invalidates_the_runs_and_its_return_restores_them(
    write_file, get_revision, monkeypatch, caplog
):
    expression = f"float(os.popen(f'cd {{HERE}} && sh solver.sh').read()) + {AMBIENT}"
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=expression))
    write_file("project/solver.sh", "cat model.lib"), write_file("project/model.lib", "0")
    original = get_revision()
    assert get_revision() == original and not caplog.text
    write_file("project/model.lib", "1")
    edited = get_revision()
    assert "not reused: a point that gave 0 now gives 1" in caplog.text
    monkeypatch.setenv("AMBIENT", "3")
    assert len({original, edited, get_revision()}) == 3 and "gave 1 now gives 4" in caplog.text
    monkeypatch.delenv("AMBIENT")
    assert get_revision() == edited and not caplog.text


def test_comments_and_location_keep_the_runs_but_swapped_data_does_not(write_file, get_revision, tmp_path, caplog):
    source = PROBLEM_TEMPLATE.format(expression="len((HERE / 'a.txt').read_text() + (HERE / 'b.txt').read_text())")
    write_file("project/mine.py", source), write_file("project/a.txt", "1"), write_file("project/b.txt", "2")
    original = get_revision()
    write_file("project/mine.py", f"# Größe\n{source}  # the total length\n")
    shutil.copytree(tmp_path / "project", tmp_path / "moved")
    assert get_revision(directory="moved") == original and not caplog.text
    write_file("project/a.txt", "2"), write_file("project/b.txt", "1")
    assert get_revision() != original and "2 files have changed (a.txt, b.txt)" in caplog.text


def test_a_renamed_file_is_not_reported_under_its_old_name(write_file, get_revision, tmp_path, caplog):
    source = PROBLEM_TEMPLATE.format(expression="len(next(HERE.glob('*.txt')).read_text())")
    write_file("project/mine.py", source), write_file("project/old.txt", "1")
    original = get_revision()
    (tmp_path / "project/old.txt").rename(tmp_path / "project/new.txt")
    assert get_revision() == original
    write_file("project/new.txt", "2")
    assert get_revision() != original and "not reused: new.txt has changed" in caplog.text


def test_a_file_read_in_only_part_of_the_domain_invalidates_the_runs(write_file, run_source, caplog):
    expression = "float((HERE / 'edge.txt').read_text()) if x[0] == 1 else 5"
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=expression)), write_file("project/edge.txt", "1")
    assert [run_source(ENDPOINTS)[1] for _ in range(2)] == [False, True]
    write_file("project/edge.txt", "2")
    run, was_stored = run_source(ENDPOINTS)
    assert not was_stored and run.record.trace.values[-1] == 2 and "edge.txt has changed" in caplog.text


@pytest.mark.parametrize(
    "expression", ["len(open(HERE / 'data', 'r+b').read())", "__import__('sqlite3').connect(HERE / 'data') and 1"]
)
def test_a_file_opened_for_update_is_an_input_while_it_is_unchanged(write_file, get_revision, caplog, expression):
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=expression)), write_file("project/data", "1")
    original = get_revision()
    assert get_revision() == original
    write_file("project/data", "2")
    assert get_revision() != original and "data has changed" in caplog.text


def test_a_file_that_a_run_writes_and_reads_is_no_input(write_file, run_source):
    expression = "(HERE / 'out').write_text(str(time.time())) and len((HERE / 'out').read_text()[:1]) if x[0] else 0"
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=expression))
    run_source(ENDPOINTS)
    write_file("project/out", "another run's output")
    assert run_source(ENDPOINTS)[1]


@pytest.mark.parametrize(("noise", "is_detected"), [("random.random()", True), ("time.time() % 1e-3", False)])
def test_noise_alone_invalidates_nothing(write_file, get_revision, monkeypatch, noise, is_detected):
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=f"{noise} + {AMBIENT}"))
    original = get_revision()
    assert get_revision() == original
    monkeypatch.setenv("AMBIENT", "3")
    assert (get_revision() != original) == is_detected


@pytest.mark.parametrize("ambient", ["0", "3"])
def test_runs_keyed_by_file_digests_are_reused_if_their_log_is_valid(write_file, open_session, monkeypatch, ambient):
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=f"x[0] + {AMBIENT}"))
    with open_session() as session:
        # As in formats up to 3: no revision, and no entry.
        plan = Plan(session.options, suites.load_suite("project/suite.toml"), session.store, None)
        [algorithm] = plan.load_candidates(write_file("candidate.py", ENDPOINTS))
        [old_run] = run_pass(session.engine, plan.build_specs(algorithm))
        session.store.database.execute_statement("DELETE FROM entries")
    monkeypatch.setenv("AMBIENT", ambient)
    for comment in ("", "# a comment"):
        write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=f"x[0] + {AMBIENT}") + comment)
        with open_session() as session:
            assert (session.plan.build_specs(algorithm)[0].key == old_run.spec.key) == (ambient == "0")


def test_a_run_keyed_by_several_file_digests_keeps_its_problems_seed(write_file, open_session):
    expression = "random.random() + float((HERE / 'offset.txt').read_text())"
    write_file("project/mine.py", PROBLEM_TEMPLATE.format(expression=expression)), write_file("project/offset.txt", "1")
    with open_session() as session:
        plan = Plan(session.options, suites.load_suite("project/suite.toml"), session.store, None)
        [algorithm] = plan.load_candidates(write_file("candidate.py", ENDPOINTS))
        [spec] = plan.build_specs(algorithm)
        # Formats up to 3 derived the seed from the whole definition of the problem.
        expected_seed = derive_seed(spec.seed, spec.identity.problem, spec.disguise)
        run_pass(session.engine, [spec])
        session.store.database.execute_statement("DELETE FROM entries")
    with open_session() as session:
        [recovered_spec] = session.plan.build_specs(algorithm)
        assert recovered_spec.key == spec.key and derive_problem_seed(recovered_spec) == expected_seed


def test_a_scorer_that_hashes_strings_repeats_its_score(write_file, run_source, monkeypatch, caplog):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    write_file("project/mine.py", TASK_TEMPLATE.format(body="return pick() + hash('text') % 10**6"))
    assert [run_source("def pick(): return 2")[1] for _ in range(2)] == [False, True]
    assert "not reused" not in caplog.text


def test_a_task_is_tested_by_replaying_a_stored_run(write_file, run_source, monkeypatch, caplog):
    write_file("project/mine.py", TASK_TEMPLATE.format(body=f"return pick() + {AMBIENT}"))
    assert [run_source("def pick(): return 2")[1] for _ in range(2)] == [False, True]
    monkeypatch.setenv("AMBIENT", "3")
    run, was_stored = run_source("def pick(): return 2")
    assert not was_stored and run.record.trace.values[-1] == 5 and "that scored 2 now scores 5" in caplog.text


def test_a_stored_run_that_now_always_raises_invalidates_the_runs(write_file, run_source, monkeypatch, caplog):
    write_file("project/mine.py", TASK_TEMPLATE.format(body=f"return pick({AMBIENT})"))
    source = "def pick(x): return 1 / (3 - x)"
    assert run_source(source)[0].is_ok
    monkeypatch.setenv("AMBIENT", "3")
    assert run_source(source)[0].record.status == "error" and "now ends as error" in caplog.text


def test_scores_that_a_scorer_cannot_repeat_are_reused_only_by_a_search(write_file, run_source, get_revision, caplog):
    write_file("project/mine.py", TASK_TEMPLATE.format(body="return time.time_ns() % 10**9 + pick()"))
    first_run, _ = run_source("def pick(): return 2")
    assert not run_source("def pick(): return 2")[1] and "does not repeat a run" in caplog.text
    assert get_revision(options_class=TuneOptions) == first_run.spec.problem.source.revision


@pytest.mark.parametrize(
    ("body", "returned", "replays"),
    [
        ("return sum(pick(0) for _ in range(1 + time.time_ns() // 1000 % 500)) + time.time() % 1", "1", True),
        ("return pick(time.time_ns() % 10**9)", "x", True),
        ("return pick(0)", "time.time_ns() % 10**9", False),
    ],
)
def test_only_the_side_that_diverges_first_is_unrepeatable(write_file, open_session, body, returned, replays):
    write_file("project/mine.py", TASK_TEMPLATE.format(body=body))
    with open_session() as session:
        source = f"import time\ndef pick(x): return {returned}"
        [algorithm] = session.plan.load_candidates(write_file("candidate.py", source))
        runs = run_pass(session.engine, session.plan.build_specs(algorithm))
        assert check_seeds(session.engine, runs).replays == replays
    with open_session() as session:
        is_reused = (
            session.engine.get_stored_record(replace(runs[0].spec, problem=session.suite.problems[0])) is not None
        )
        assert is_reused != replays


def create_traced_record(status, checksums, cause=Cause.NONE):
    trace = SimpleNamespace(metadata={CALL_CHECKSUMS: checksums})
    return SimpleNamespace(status=status, cause=cause, trace=trace, points_digest=str(status == Status.OK))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ((Status.OK, [1, 2]), (Status.INVALID, []), Divergence.CANDIDATE),
        ((Status.OK, [1, 2]), (Status.INVALID, [1, 2], Cause.SCORER), Divergence.SCORER),
        ((Status.ERROR, [1, 2]), (Status.ERROR, []), Divergence.CANDIDATE),
        ((Status.ERROR, [1, 2]), (Status.ERROR, [1, 2]), Divergence.NONE),
        ((Status.ERROR, [], Cause.IMPORT), (Status.ERROR, [], Cause.IMPORT), Divergence.CANDIDATE),
        ((Status.TIMEOUT, []), (Status.TIMEOUT, []), Divergence.CANDIDATE),
    ],
)
def test_a_candidates_failure_is_never_attributed_to_the_scorer(first, second, expected):
    assert compare_traced_runs(create_traced_record(*first), create_traced_record(*second)) == expected


def test_a_scorers_failure_is_never_reused(write_file, run_source):
    write_file("project/mine.py", TASK_TEMPLATE.format(body="return pick() + len(Path('late.txt').read_text())"))
    assert run_source("def pick(): return 2")[0].record.status == "invalid"
    write_file("late.txt", "1")
    assert run_source("def pick(): return 2")[0].is_ok
