"""Tests of which algorithms a change selects for the gate, and of their old versions. No algorithm is run."""

from pathlib import Path

import pytest
from gate_candidates import CRASH, build_package, build_source
from git_repository import commit_files, run_git, stage_files

from harness import UsageError
from harness.candidates import load_algorithms
from harness.workflows.gate.base_commit import open_base_commit, select_tracked_candidates
from harness.workflows.gate.selection import load_candidates
from harness.workflows.gate.workflow import _select_changed_candidates

PACKAGE, NESTED, SINGLE = "algorithms/swarm", "algorithms/family/nested", "algorithms/single.py"
SINGLE_SOURCE = "def search(func, budget, bounds):\n    for _ in range(budget):\n        func(bounds[0])\n"
BASE_FILES = {
    **build_package(PACKAGE),
    **{name: f"{text}NESTED = True\n" for name, text in build_package(NESTED).items()},
    SINGLE: SINGLE_SOURCE,
    "algorithms/abandoned/__init__.py": "(",
    "requirements.txt": "numba==0.60.0\n",
}


@pytest.fixture(autouse=True)
def repository(isolated_environment):
    run_git("init")
    commit_files(BASE_FILES)


def select_changes(*names):
    """Return the old version's path for each changed algorithm's path, and the files that are not judged."""
    with open_base_commit("HEAD") as base:
        selected = load_candidates(names, (), base.get_base_path)
        candidates, old_versions = _select_changed_candidates(base, selected, ())
        old_paths = {label: old.label.partition(" at ")[0] for label, old in old_versions.items()}
        changes = {str(candidate.path): old_paths.get(candidate.label) for candidate in candidates}
        return changes, base.list_unjudged_files(selected)


@pytest.mark.parametrize("directory", [PACKAGE, NESTED])
@pytest.mark.parametrize(
    ("module", "text"),
    [
        ("core.py", "("),
        ("core.py", "STEP = 1"),
        ("core.py", CRASH),
        ("core.py", None),
        ("__init__.py", "from .core import Missing"),
        ("operators/steps.py", "STEP = 0"),
        ("operators/steps.py", None),
        ("operators/__init__.py", "1 / 0"),
        ("_private.py", "STEP = 0"),
    ],
)
def test_a_changed_module_maps_to_its_package(directory, module, text):
    stage_files({f"{directory}/{module}": text})
    for name in ("algorithms", f"{directory}/{module}"):
        assert select_changes(name) == ({directory: directory}, [])


def test_a_package_is_one_candidate_however_many_modules_are_named():
    candidates = load_candidates([*build_package(PACKAGE), Path(PACKAGE, "core.py").absolute(), PACKAGE], ())
    assert [candidate.label for candidate in candidates] == ["swarm"]


@pytest.mark.parametrize("name", ["algorithms", "algorithms/__init__.py"])
def test_empty_init_file_is_not_a_candidate(name):
    stage_files({"algorithms/__init__.py": ""})
    assert select_changes(name) == ({}, ["algorithms/__init__.py"])
    labels = [candidate.label for candidate in load_candidates([name], ())]
    assert labels == ["abandoned", "nested", "single", "swarm"]


@pytest.mark.parametrize("text", [None, ""])
def test_modules_are_gated_when_their_package_init_is_removed_or_emptied(text):
    commit_files(
        {
            "algorithms/small/__init__.py": build_source(top="from .steps import STEP"),
            "algorithms/small/steps.py": "STEP = 1",
        }
    )
    stage_files({"algorithms/small/__init__.py": text})
    assert select_changes("algorithms")[0] == {"algorithms/small/steps.py": "algorithms/small"}


@pytest.mark.parametrize("name", ["exported", "exported/second.py"])
def test_an_algorithm_that_its_package_never_imports_is_gated_alone(name):
    commit_files({"exported/__init__.py": "from .first import Search", "exported/first.py": build_source()})
    stage_files({"exported/second.py": SINGLE_SOURCE})
    assert "exported/second.py" in select_changes(name)[0]


def test_an_algorithm_that_its_package_never_imports_is_gated_when_it_stops_loading():
    commit_files({"exported/__init__.py": "from .first import Search", "exported/first.py": build_source()})
    commit_files({"exported/second.py": SINGLE_SOURCE, "exported/plot.py": "WIDTH = 1"})
    stage_files({"exported/second.py": "STEP = 1", "exported/plot.py": "WIDTH = 2"})
    assert select_changes("exported")[0] == {"exported": "exported", "exported/second.py": "exported/second.py"}
    (candidate,) = load_candidates(["exported/second.py"], ())
    assert candidate.label == "second" and candidate.load_error


@pytest.mark.parametrize("name", ["algorithms", f"{PACKAGE}/operators/steps.py"])
def test_subpackage_that_its_parent_never_imports_is_gated_separately(name):
    commit_files({"algorithms/__init__.py": "from .single import search", "algorithms/abandoned/__init__.py": None})
    stage_files({f"{PACKAGE}/operators/steps.py": "STEP = 0"})
    assert select_changes(name)[0].get(PACKAGE) == PACKAGE


@pytest.mark.parametrize("other_import", ["", "from . import second", "from .second import Search as Other"])
def test_a_package_runs_the_class_that_it_exports_and_not_another_of_that_name(other_import):
    stage_files({"exported/__init__.py": f"from .first import Search\n{other_import}", "exported/first.py": CRASH})
    stage_files({"exported/second.py": build_source()})
    (candidate,) = load_candidates(["exported"], ())
    assert candidate.source == CRASH


def test_only_a_valid_manifest_marks_a_result_directory():
    manifest = '{"format": 3, "files": {}, "provenance": []}'
    stage_files({"algorithms/results/results.json": manifest, "algorithms/results/algorithms/copy.py": "("})
    stage_files({"algorithms/family/results.json": "[0.5]", f"{NESTED}/core.py": "("})
    assert select_changes("algorithms")[0] == {NESTED: NESTED}


def test_renamed_package_is_compared_with_its_old_version():
    run_git("mv", PACKAGE, "algorithms/flock")
    stage_files({"algorithms/flock/operators/steps.py": "STEP = 0.2\nSTEP = 0\n"})
    assert select_changes("algorithms")[0] == {"algorithms/flock": PACKAGE}


@pytest.mark.parametrize(("directory", "text"), [("algorithms/single", CRASH), ("algorithms/grown", SINGLE_SOURCE)])
def test_file_that_becomes_a_package_is_compared_with_its_old_version(directory, text):
    stage_files({SINGLE: None, f"{directory}/__init__.py": text})
    assert select_changes("algorithms")[0] == {directory: SINGLE}


def test_changes_outside_the_source_of_a_candidate_are_listed_as_not_judged():
    unjudged_files = {"algorithms/_draft.py": "(", SINGLE: None, f"{PACKAGE}/weights.txt": "1", "requirements.txt": ""}
    stage_files(unjudged_files | {f"{PACKAGE}/operators/steps.py": "STEP = 0.2  # a comment"})
    assert select_changes("algorithms") == ({}, list(unjudged_files))


def test_a_package_that_a_glob_misses_is_listed_as_not_judged():
    stage_files({f"{PACKAGE}/core.py": "("})
    assert select_changes(SINGLE) == ({}, [f"{PACKAGE}/core.py"])


def test_untracked_algorithms_can_be_skipped(write_file):
    write_file("algorithms/draft.py", "(")
    candidates = load_candidates(["algorithms/draft.py", SINGLE, PACKAGE, "random"], ())
    assert [candidate.label for candidate in select_tracked_candidates(candidates)] == ["single", "swarm", "random"]


def test_package_that_imports_an_untracked_module_is_rejected(write_file):
    write_file(f"{PACKAGE}/scratch.py", "")
    assert select_tracked_candidates(load_candidates([PACKAGE], ()))
    write_file(f"{PACKAGE}/__init__.py", Path(PACKAGE, "__init__.py").read_text() + "from . import scratch\n")
    with pytest.raises(UsageError, match=r"imports scratch\.py, which git does not track"):
        select_tracked_candidates(load_candidates([PACKAGE], ()))


def test_an_empty_name_is_not_the_working_directory(write_file):
    write_file("search.py", SINGLE_SOURCE)
    with pytest.raises(UsageError, match="is empty"):
        load_algorithms("")


@pytest.mark.parametrize("name", ["", "missing", "algorithms/missing.py", "documents"])
def test_name_without_an_algorithm_is_rejected(write_file, name):
    write_file("documents/notes.txt", "")
    with pytest.raises(UsageError, match=r"is empty|neither a file|no file|no \.py files"):
        load_candidates([name], ())
