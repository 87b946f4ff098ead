import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[4]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture
def lint_workflows(write_file):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")

    def lint_workflows(*workflows):
        subprocess.run(["git", "init", "--quiet"], check=True)
        write_file("gate/action.yml", (ROOT / "action.yml").read_text())
        for number, workflow in enumerate(workflows):
            write_file(f".github/workflows/{number}.yml", workflow)
        process = subprocess.run(["actionlint"], capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stdout + process.stderr

    return lint_workflows


def test_the_documented_workflow_and_the_actions_metadata_pass_actionlint(lint_workflows):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
    request, gate = (
        re.sub(r"uses: OWNER/harness@\S+", "uses: ./gate", block) for block in blocks if "runs-on" in block
    )
    lint_workflows(request, gate)
    assert yaml.safe_load(gate)[True]["workflow_run"]["workflows"] == [yaml.safe_load(request)["name"]]


def test_the_actions_steps_pass_actionlint(lint_workflows):
    """Wrap the Action's steps in a reusable workflow with the same inputs and outputs.

    actionlint checks steps only in workflows.
    """
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in ACTION["outputs"].items()}
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    lint_workflows(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"gate": job}}))


def test_no_input_is_interpolated_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_fork_change_uses_the_current_base_and_the_same_disguise_key_on_every_attempt(write_file, tmp_path):
    def run_git(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", "-C", "checkout", *identity, *arguments], text=True).strip()

    def commit_file(name, text):
        write_file(f"checkout/{name}", text)
        run_git("add", "."), run_git("commit", "--message", name)
        return run_git("rev-parse", "HEAD")

    def run_attempt(number, secret):
        (runner_directory := tmp_path / f"runner-{number}").mkdir()
        run_git("checkout", "--quiet", "--force", head)
        environment = {"ALGORITHMS": "algorithms/*.py", "BASE": base, "POLICY": "", "PULL_REQUEST_HEAD": head}
        environment |= {"HARNESS": "harness", "HARNESS_SECRET": secret, "GITHUB_EVENT_NAME": "workflow_run"}
        environment |= {"RUNNER_TEMP": runner_directory, "GITHUB_OUTPUT": runner_directory / "output"}
        exit_code = subprocess.call(
            ["bash", ROOT / "scripts" / "gate-action"], cwd="checkout", env=os.environ | environment
        )
        return exit_code, [json.loads(path.read_text()) for path in runner_directory.glob("*/gate.json")]

    format_crashing_source = (
        "class Crashes:\n def __init__(self, budget, dim): pass\n def __call__(self, func): {} / 0\n".format
    )
    subprocess.run(["git", "init", "--quiet", "checkout"], check=True)
    start = commit_file("algorithms/old.py", format_crashing_source(1))
    commit_file("algorithms/old.py", format_crashing_source(2))
    base = commit_file("harness.toml", "[gate]\nproblems = ['zdt1']\nbudget = 17\n")
    run_git("checkout", "--quiet", start)
    head = commit_file("algorithms/new.py", format_crashing_source(3))

    assert run_attempt(0, "") == (2, [])
    (exit_code, [first]), (_, [second]) = run_attempt(1, "a secret"), run_attempt(2, "a secret")
    (verdict,) = first["verdicts"]
    assert (exit_code, verdict["file"], first["settings"]["budget"]) == (1, "algorithms/new.py", 17)
    assert verdict["disguise_key"] == second["verdicts"][0]["disguise_key"]
