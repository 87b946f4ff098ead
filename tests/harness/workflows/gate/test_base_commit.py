"""Tests that a change cannot weaken its own gate. They run the Action's script on real repositories."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from gate_candidates import CRASH, build_source
from git_repository import commit_files, run_git

import harness

ROOT = Path(__file__).parents[4]
PROBLEM = """
import numpy as np
from shape import bowls

class Bowls:
    lower, upper = [0] * 3, [1] * 3
    scale = float(open("scale.txt").read())

    def __call__(self, x):
        return self.scale * np.array(bowls(x))
"""
SUITE = 'budget = 20\nrepeats = 10\n[[problems]]\nname = "bowls.py:Bowls"\nreference = [0.6, 0.6]'
BASE_FILES = {
    "harness.toml": '[gate]\nsuite = "suites/ours.toml"\nbaselines = []\nskip = ["time"]\nmax_repeats = 20',
    "suites/ours.toml": SUITE,
    "suites/bowls.py": PROBLEM,
    "suites/shape.py": "def bowls(x): return ((x - 0.3) ** 2).sum(), ((x - 0.6) ** 2).sum()",
    "scale.txt": "1",
    "algorithms/search.py": build_source(),
    "algorithms/untouched.py": CRASH,
    "champion.py": build_source(),
}
WORSE_SOURCE = build_source("self.search(func, 1)")
# Each edit would make the worse algorithm pass if the gate read it from the checkout.
EDITS = {
    "policy": {"harness.toml": BASE_FILES["harness.toml"].replace('"time"', '"time", "regression"')},
    "suite": {"suites/ours.toml": SUITE.replace("budget = 20", "budget = 1")},
    "problem": {"suites/bowls.py": PROBLEM.replace("bowls(x)", "[0, 0]")},
    "problem's import": {"suites/shape.py": "def bowls(x): return 0, 0"},
    "problem's data": {"scale.txt": "0"},
}


@pytest.fixture
def base_commit(tmp_path, monkeypatch):
    run_git("init", "origin")
    monkeypatch.chdir("origin")
    return commit_files(BASE_FILES)


@pytest.fixture
def run_action(base_commit, tmp_path, monkeypatch):
    def run_action(**inputs):
        """Run the gate step in a shallow clone, as from actions/checkout. Return its exit code and verdicts."""
        head = run_git("rev-parse", "HEAD")
        run_git("clone", "--depth=1", Path.cwd().as_uri(), str(tmp_path / "checkout"))
        monkeypatch.chdir(tmp_path / "checkout")
        (step,) = (step for step in read_action_steps() if step.get("id") == "gate")
        environment = {"ALGORITHMS": "algorithms/*.py", "BASE": base_commit, "POLICY": "", "PULL_REQUEST_HEAD": head}
        environment |= {"HARNESS_SECRET": "", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
        environment |= {"HARNESS": shutil.which("harness"), **inputs}
        assert step["env"].keys() <= environment.keys()
        runner_environment = {"RUNNER_TEMP": tmp_path, "GITHUB_OUTPUT": tmp_path / "output", "GITHUB_ACTION_PATH": ROOT}
        code = subprocess.run(
            ["bash", "-c", step["run"]], env=os.environ | environment | runner_environment, check=False
        ).returncode
        outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
        assert outputs["exit-code"] == str(code)
        report = Path(outputs.get("json", "none"))
        return code, json.loads(report.read_text())["verdicts"] if report.exists() else None

    return run_action


def read_action_steps():
    return yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]


def list_failures(result):
    return [(verdict.algorithm, check.name) for verdict in result.verdicts for check in verdict.objections]


@pytest.mark.parametrize("edit", EDITS)
def test_edit_that_would_hide_a_regression_has_no_effect(call_gate, base_commit, edit, tmp_path):
    commit_files({"algorithms/search.py": WORSE_SOURCE, **EDITS[edit]})
    assert list_failures(call_gate("algorithms", base=base_commit, jobs=1)) == [("search", "regression")]
    # A separate store, so that the control reflects the edit even if the run keys are unchanged.
    assert call_gate("algorithms/search.py", against="champion.py", jobs=1, store=tmp_path / "control").passed


def test_opponent_is_loaded_from_the_base_commit_for_any_path_form(call_gate, base_commit):
    commit_files({"algorithms/new.py": WORSE_SOURCE, "champion.py": WORSE_SOURCE})
    for name in ("champion.py", Path("champion.py").absolute(), "../origin/champion.py"):
        assert list_failures(call_gate("algorithms", base=base_commit, against=name)) == [("new", "regression")]


def test_renamed_file_is_compared_with_its_old_version(call_gate, base_commit):
    run_git("mv", "algorithms/search.py", "algorithms/fresh.py")
    commit_files({"algorithms/fresh.py": WORSE_SOURCE.replace("Search", "Fresh")})
    (verdict,) = call_gate("algorithms", base=base_commit).verdicts
    assert f"regression against algorithms/search.py at {base_commit[:7]}" in verdict.objections[0].reason


def test_change_without_algorithms_passes_and_does_not_modify_the_repository(call_gate, base_commit):
    commit_files({"notes.txt": "nothing to gate"})
    assert call_gate("algorithms", base=base_commit).verdicts == ()
    assert run_git("status", "--porcelain") == ""


def test_store_in_the_checkout_external_symlink_and_missing_commit_are_rejected(call_gate, base_commit, write_file):
    with pytest.raises(harness.UsageError, match="is in the checkout"):
        call_gate("algorithms", base=base_commit, store="store.sqlite")
    with pytest.raises(harness.UsageError, match="no commit"):
        call_gate("algorithms", base="0" * 39 + "1")
    Path("algorithms/link.py").symlink_to(f"../../{write_file('private.txt', 'not for the log')}")
    with pytest.raises(harness.UsageError, match="outside the repository"):
        call_gate("algorithms", base=base_commit)


def test_action_ignores_configuration_files_that_a_change_adds(run_action):
    added_files = {
        "store.sqlite": "not a store, so using it would give exit code 3",
        ".gitattributes": "*.toml working-tree-encoding=UTF-16LE export-ignore",
        "harness.py": "raise SystemExit(0)",
    }
    edits = {name: text for edit in EDITS.values() for name, text in edit.items()}
    commit_files({"algorithms/search.py": WORSE_SOURCE, **edits})
    commit_files(added_files | {".gitattributes": ""})
    Path(".gitattributes").write_text(added_files[".gitattributes"].replace("*.toml", "scale.txt"))
    run_git("commit", "--message", "Attributes", ".gitattributes")
    code, (verdict,) = run_action(HARNESS_STORE="store.sqlite")
    assert code == 1
    assert [check["name"] for check in verdict["checks"] if check["status"] == "failed"] == ["regression"]


def test_action_passes_a_valid_change(run_action):
    commit_files({"algorithms/search.py": build_source(top="TIDIED = True")})
    code, (verdict,) = run_action(POLICY="harness.toml")
    assert (code, verdict["file"]) == (0, "algorithms/search.py")


@pytest.mark.parametrize(
    ("inputs", "code"), [({"BASE": "0" * 40}, 2), ({"PULL_REQUEST_HEAD": "1" * 40}, 2), ({"BASE": "1" * 40}, 3)]
)
def test_action_fails_for_an_invalid_base_or_head_commit(run_action, inputs, code):
    assert run_action(**inputs) == (code, None)
