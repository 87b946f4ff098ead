import contextlib
import functools
import importlib.util
import json
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import sandbox

ROOT = Path(sandbox.__file__).parents[1]
WITHOUT_LANDLOCK = ROOT / "scripts" / "without-landlock"
WORKER = Path(__file__).with_name("worker.py")
NOBODY = 65534


@functools.cache
def get_unavailable_reason(name):
    reason = sandbox.probe_backend(name)
    if reason is None:
        sandbox.prepare_backend(name, print)
    return reason


def require_backend(name):
    if reason := get_unavailable_reason(name):
        required = os.environ.get("HARNESS_REQUIRE_DOCKER") == "1" if name == "docker" else os.environ.get("CI")
        (pytest.fail if required else pytest.skip)(f"{name}: {reason}")


@pytest.fixture(scope="session", name="require_backend")
def require_backend_fixture():
    return require_backend


@pytest.fixture(scope="session")
def worker_module():
    return SimpleNamespace(**runpy.run_path(str(WORKER)))


@pytest.fixture(scope="session")
def get_backend():
    with contextlib.ExitStack() as stack:

        @functools.cache
        def open_cached_backend(name):
            require_backend(name)
            return stack.enter_context(contextlib.closing(sandbox.open_backend(name)))

        yield open_cached_backend


@pytest.fixture(params=sandbox.BACKENDS)
def backend(request, get_backend):
    return get_backend(request.param)


@pytest.fixture
def run_algorithm(worker_module, backend):
    """A function that runs the source text `body` as an algorithm's `__call__`, parametrised by backend."""
    return functools.partial(worker_module.run_algorithm, backend)


@pytest.fixture
def run_native_algorithm(worker_module, get_backend):
    """`run_algorithm` on the `native` backend only, for tests of the runtime code that both backends share."""
    return functools.partial(worker_module.run_algorithm, get_backend("native"))


@pytest.fixture(scope="session")
def wait_until():
    def poll_condition(condition, timeout_s=20):
        deadline = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < deadline, f"the condition was still false after {timeout_s} s"
            time.sleep(0.02)
        return value

    return poll_condition


@pytest.fixture(scope="session")
def public_directory():
    """A directory that an unprivileged user can access, unlike `tmp_path`.

    It is outside /tmp, which is empty in a container.
    """
    parent = "/var/tmp" if sys.platform == "linux" else None
    with tempfile.TemporaryDirectory(prefix="sandbox-tests-", dir=parent) as directory:
        os.chmod(directory, 0o755)
        shutil.copy(WORKER, directory), shutil.copy(WITHOUT_LANDLOCK, directory)
        yield Path(directory).resolve()


@pytest.fixture(scope="session")
def unprivileged_python(public_directory):
    """An interpreter and libraries that an unprivileged user can read, since root's may be inaccessible."""
    site = public_directory / "site-packages"
    site.mkdir()
    for name in ("numpy", "pyseccomp"):
        origin = Path(importlib.util.find_spec(name).origin)
        paths = [origin.parent, origin.parent.with_suffix(".libs")] if origin.stem == "__init__" else [origin]
        for path in filter(Path.exists, paths):
            if path.is_dir():
                copy_function = os.link if path.stat().st_dev == site.stat().st_dev else shutil.copy2
                shutil.copytree(
                    path, site / path.name, ignore=shutil.ignore_patterns("tests"), copy_function=copy_function
                )
            else:
                shutil.copy(path, site)
    for python in (sys.executable, "/usr/bin/python{}.{}".format(*sys.version_info)):
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "-c", "import ctypes"], user=NOBODY, cwd="/", check=True, capture_output=True)
            return python, site
    pytest.skip("no Python of this version that an unprivileged user may run")


class Worker:
    def __init__(self, process, temporary_directory):
        self.process, self.temporary_directory = process, temporary_directory

    def submit_job(self, body="pass", **options):
        print(json.dumps({"body": body, **options}), file=self.process.stdin, flush=True)

    def read_result(self):
        return SimpleNamespace(**json.loads(self.process.stdout.readline()))

    def run_job(self, body="pass", **options):
        self.submit_job(body, **options)
        return self.read_result()

    def close(self):
        with self.process:
            self.process.stdin.close()
            try:
                self.process.wait(timeout=30)
            finally:
                self.process.kill()


@pytest.fixture(scope="session")
def start_worker(public_directory, request):
    """A function that starts `worker.py` as a context manager, importing `sandbox` from the directory `path`."""

    def start_process(name, *, unprivileged=False, landlock=True, path=ROOT, container=None, cwd="/", env=()):
        require_backend(name)
        python, paths, identity = sys.executable, [path], {}
        temporary_directory = Path(tempfile.mkdtemp(dir=public_directory))
        if unprivileged and os.geteuid() == 0:
            python, site = request.getfixturevalue("unprivileged_python")
            paths.append(site)
            identity = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            os.chown(temporary_directory, NOBODY, NOBODY)
        prefixes = ("DOCKER_", "HARNESS_SANDBOX_", "OPENBLAS_", "LD_LIBRARY_PATH", "PATH")
        inherited = {key: value for key, value in os.environ.items() if key.startswith(prefixes)}
        wrapper = [] if landlock else [python, public_directory / WITHOUT_LANDLOCK.name]
        process = subprocess.Popen(
            [*wrapper, python, "-P", public_directory / WORKER.name, json.dumps([name, container])],
            env=inherited
            | {"PYTHONPATH": os.pathsep.join(map(str, paths)), "TMPDIR": str(temporary_directory)}
            | dict(env),
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **identity,
        )
        return contextlib.closing(Worker(process, temporary_directory))

    return start_process
