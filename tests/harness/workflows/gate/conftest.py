import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest

import harness

HARNESS_EXECUTABLE = str(Path(sys.executable).with_name("harness"))
# A fixed disguise key makes every verdict on quality reproducible.
DISGUISE_KEY = "tests"


@pytest.fixture(autouse=True)
def isolated_environment(tmp_path, monkeypatch):
    """Isolation from this project's policy, repository and CI environment variables."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "GIT_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{Path(HARNESS_EXECUTABLE).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("gate") / "store.sqlite"


@pytest.fixture(scope="session")
def call_gate(store):
    return functools.partial(harness.gate, store=store, disguise_key=DISGUISE_KEY)


@pytest.fixture
def run_gate_command(store):
    def run_gate_command(*arguments, **environment):
        argv = [HARNESS_EXECUTABLE, "gate", "--store", store, "--disguise-key", DISGUISE_KEY, *arguments]
        return subprocess.run(argv, capture_output=True, text=True, env=os.environ | environment, check=False)

    return run_gate_command


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return name

    return write_file
