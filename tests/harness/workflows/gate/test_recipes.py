"""Tests of each recipe in docs/ci.md, verbatim, on a real git repository.

Only the installation is replaced: pip records its arguments, and the installed harness is the one under test.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from gate_candidates import CRASH, build_package
from git_repository import commit_files, run_git, stage_files

ROOT = Path(__file__).parents[4]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "ci.md").read_text(), re.DOTALL)
README_COMMAND = re.search(r"^pip install (.*) \.$", (ROOT / "README.md").read_text(), re.MULTILINE)
USER_LIBRARY = "numba==0.61.2"
BASE_FILES = {
    **build_package("algorithms/swarm"),
    "algorithms/untouched.py": CRASH,
    "requirements.txt": "numba==0.60.0",
}
# Like setup-python's build outside /opt/hostedtoolcache, it starts only if LD_LIBRARY_PATH has its lib directory.
PYTHON_SCRIPT = """#!/bin/bash
[[ :$LD_LIBRARY_PATH: == *:{prefix}/lib:* ]] || exit 127
if [[ $0 == */harness ]]; then exec {harness} "$@"; fi
case "$1 $2 $3" in
"-I -m venv") mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$0" "$4/bin/harness" ;;
"-I -m pip") printf '%s\\n' "$@" >> "$PIP_ARGUMENTS" ;;
*) exit 1 ;;
esac
"""
PIP_MODULE = "import os, sys\nprint(*sys.argv[1:], sep='\\n', file=open(os.environ['PIP_ARGUMENTS'], 'a'))"


class JobResult(NamedTuple):
    exit_code: int
    log: str


def load_recipe(marker):
    (block,) = (block for block in BLOCKS if marker in block)
    return yaml.safe_load(block)


def run_process(arguments, environment, cwd=None):
    process = subprocess.run(
        arguments, env=os.environ | environment, cwd=cwd, capture_output=True, text=True, check=False
    )
    return JobResult(process.returncode, process.stdout + process.stderr)


def check_out_change(directory, files):
    """Clone a branch with `files` that forked before main's policy. Return the base and head commits."""
    run_git("checkout", "-b", "change", "main~")
    head = commit_files(files)
    run_git("clone", ".", str(directory / "checkout"))
    base = run_git("rev-parse", "main")
    os.chdir(directory / "checkout")
    run_git("checkout", "--detach", head)
    return base, head


def run_github_recipe(directory, files, libraries):
    base, head = check_out_change(directory, files)
    _, step = load_recipe("workflow_run:")["jobs"]["gate"]["steps"]
    assert step["with"].keys() <= ACTION["inputs"].keys()
    inputs = {name: definition.get("default") for name, definition in ACTION["inputs"].items()} | step["with"]
    inputs |= {"base": base, "secret": "a secret", "packages": " ".join([step["with"]["packages"], *libraries])}
    context = {f"inputs.{name}": value for name, value in inputs.items()} | {
        "runner.temp": directory,
        "steps.python.outputs.python-path": directory / "python/bin/python",
        "github.event.pull_request.head.sha || github.event.workflow_run.head_sha": head,
    }

    def expand_expressions(text):
        return re.sub(r"\$\{\{ (.*?) }}", lambda match: str(context[match[1]]), text)

    for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
        output_file = directory / f"{step['id']}.output"
        environment = {name: expand_expressions(value) for name, value in step["env"].items()}
        environment |= {"GITHUB_EVENT_NAME": "workflow_run", "GITHUB_ACTION_PATH": ROOT, "GITHUB_OUTPUT": output_file}
        cwd = expand_expressions(step.get("working-directory", "."))
        job = run_process(["bash", "-eo", "pipefail", "-c", step["run"]], environment | {"RUNNER_TEMP": directory}, cwd)
        if job.exit_code:
            break
        for name, _, value in (line.partition("=") for line in output_file.read_text().splitlines()):
            context[f"steps.{step['id']}.outputs.{name}"] = value
    return job


def run_gitlab_recipe(directory, files, libraries):
    check_out_change(directory, files)
    recipe = load_recipe("merge_request_event")["gate"]
    environment = recipe["variables"] | {
        "PACKAGES": " ".join([recipe["variables"]["PACKAGES"], *libraries]),
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
        "HARNESS_REPOSITORY": ROOT.as_uri(),
        "HARNESS_COMMIT": "HEAD",
        "PATH": f"{directory}/python/bin{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{directory}/python/lib:{os.environ.get('LD_LIBRARY_PATH', '')}",
    }
    job = run_process(["bash", "-eo", "pipefail", "-c", "\n".join(recipe["script"])], environment)
    assert "<testsuites" in Path(recipe["artifacts"]["reports"]["junit"]).read_text(), job.log
    return job


def run_pre_commit_recipe(directory, files, libraries, hook=None):
    """Commit `files` with the pre-commit hook installed. `hook` replaces the recipe's hook settings."""
    hook_repository = str(directory / "hook")
    run_git("init", hook_repository)
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hook_repository)
    run_git("-C", hook_repository, "add", "--all")
    run_git("-C", hook_repository, "commit", "--message", "Hook")
    (repository,) = load_recipe("repos:")["repos"]
    repository |= {"repo": hook_repository, "rev": run_git("-C", hook_repository, "rev-parse", "HEAD")}
    repository["hooks"][0]["additional_dependencies"] += libraries
    if hook:
        repository["hooks"] = [hook]
    commit_files({".pre-commit-config.yaml": yaml.dump({"repos": [repository]})})
    stage_files(files)
    Path("algorithms/untracked.py").write_text("(")
    search_path = os.pathsep.join([str(directory / "modules"), *filter(None, [os.environ.get("PYTHONPATH")])])
    environment = {"PRE_COMMIT_HOME": directory / "pre-commit", "VIRTUALENV_NO_SEED": "1", "PYTHONPATH": search_path}
    subprocess.run(["pre-commit", "install"], env=os.environ | environment, check=True)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"
    return run_process(["git", *identity, "commit", "--message", "Change"], environment)


RECIPES = [run_github_recipe, run_gitlab_recipe, run_pre_commit_recipe]


@pytest.fixture(autouse=True)
def repository(isolated_environment, tmp_path, write_file, monkeypatch):
    script = PYTHON_SCRIPT.format(prefix=tmp_path / "python", harness=shutil.which("harness"))
    Path(write_file("python/bin/python", script)).chmod(0o755)
    write_file("modules/pip.py", PIP_MODULE)
    monkeypatch.setenv("PIP_ARGUMENTS", str(tmp_path / "pip-arguments"))
    run_git("init", "--initial-branch=main", "origin")
    monkeypatch.chdir("origin")
    commit_files(BASE_FILES)
    commit_files({"harness.toml": "[gate]\nproblems = ['zdt1']\nbudget = 17\n"})


def read_pip_arguments():
    return set(Path(os.environ["PIP_ARGUMENTS"]).read_text().splitlines())


@pytest.mark.parametrize("run_recipe", RECIPES)
def test_a_recipe_fails_a_broken_package_under_the_target_branchs_policy(run_recipe, tmp_path):
    job = run_recipe(tmp_path, {"algorithms/swarm/operators/steps.py": None}, [])
    assert job.exit_code == 1, job.log
    assert "budget 17), policy harness.toml" in job.log
    assert re.findall(r"^(?:FAIL|PASS|NO VERDICT) \S+", job.log, re.MULTILINE) == ["FAIL swarm"]
    assert "operators.steps" in job.log
    assert read_pip_arguments() >= set(shlex.split(README_COMMAND[1]))


@pytest.mark.parametrize("run_recipe", RECIPES)
def test_recipe_installs_user_libraries_and_lists_unjudged_files(run_recipe, tmp_path):
    job = run_recipe(tmp_path, {"requirements.txt": USER_LIBRARY, "algorithms/__init__.py": ""}, [USER_LIBRARY])
    assert job.exit_code == 0, job.log
    assert "Changed but not judged: algorithms/__init__.py and requirements.txt." in job.log
    assert read_pip_arguments() >= {USER_LIBRARY, *shlex.split(README_COMMAND[1])}


def test_the_hooks_defaults_gate_the_package_of_a_changed_module(tmp_path):
    files = {"algorithms/swarm/operators/steps.py": "(", "algorithms/__init__.py": "", "setup.py": "("}
    job = run_pre_commit_recipe(tmp_path, files, [], hook={"id": "harness-gate"})
    assert job.exit_code == 1, job.log
    assert re.findall(r"^(?:FAIL|PASS|NO VERDICT) \S+", job.log, re.MULTILINE) == ["FAIL swarm"]
    assert read_pip_arguments() >= set(shlex.split(README_COMMAND[1]))


def test_the_action_uses_no_cache_action_that_needs_node_20():
    versions = [int(version) for version in re.findall(r"actions/cache/\w+@v(\d+)", yaml.dump(ACTION))]
    assert min(versions) >= 5
