import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from harness import Options
from harness.engine.session import Session

HARNESS = str(Path(sys.executable).with_name("harness"))


@pytest.fixture(autouse=True, scope="session")
def isolated_directories(tmp_path_factory):
    """Temporary directories for the store and the report cache, so that no test modifies the developer's."""
    directory = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_STORE", str(directory / "store.sqlite"))
        patch.setenv("XDG_CACHE_HOME", str(directory / "cache"))
        # As in the sandbox, BoTorch then uses its Python kernel; compiling the other would take a minute.
        patch.setenv("TORCH_EXTENSIONS_DIR", os.devnull)
        yield


@pytest.fixture
def write_file(tmp_path):
    """A function that writes `text`, dedented, to the file `name` under `tmp_path`."""

    def write_text(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write_text


@pytest.fixture
def start_command(tmp_path):
    """A function that starts the `harness` executable in `tmp_path`, with a separate store."""
    processes = []

    def start_process(*arguments, **popen_options):
        environment = os.environ | {"HARNESS_STORE": str(tmp_path / "store.sqlite"), "COLUMNS": "160"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A shell's background jobs ignore Ctrl-C, and their children would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        processes.append(
            subprocess.Popen([HARNESS, *map(str, arguments)], cwd=tmp_path, env=environment, **pipes, **popen_options)
        )
        return processes[-1]

    yield start_process
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def run_command(start_command):
    """A function that runs the `harness` executable and waits for it to exit."""

    def run_process(*arguments, **popen_options):
        process = start_command(*arguments, **popen_options)
        output, errors = process.communicate()
        assert "bug in harness" not in errors, errors
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    return run_process


@pytest.fixture(scope="module")
def warm_session(tmp_path_factory):
    """A session on one small problem, whose workers are shared by a module's tests."""
    store = tmp_path_factory.mktemp("warm") / "store.sqlite"
    with Session(
        Options.from_keywords({"suite": "quick", "problems": "zdt1", "budget": 12, "repeats": 3, "store": store})
    ) as session:
        yield session
