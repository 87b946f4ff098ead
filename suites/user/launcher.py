"""The parent-process interface that starts and stops a problem's process through a supervisor."""

from __future__ import annotations

import atexit
import json
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from .channel import Channel, MessageKind
from .workspace import Workspace

# The package is loaded under a private name, so that a module beside the problem can be named `suites`.
_BOOTSTRAP = """
import importlib.util, json, os, sys
package, sys.path[:], cores = json.loads(sys.argv[1])
if cores:
    os.sched_setaffinity(0, cores)
spec = importlib.util.spec_from_file_location("_problem_host", package)
sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
importlib.import_module("_problem_host.user.supervisor").main()
"""
_MAX_IDLE_LAUNCHERS = 4
_idle_launchers: list[Launcher] = []


class Launcher:
    """A handle to a supervisor, which runs one problem process at a time."""

    def __init__(self, reuse_key: tuple[Any, ...], uses_all_cores: bool) -> None:
        self.reuse_key, self._uses_all_cores = reuse_key, uses_all_cores
        self.libraries: tuple[list[str], dict[str, str]] = ([], {})  # to be imported before the next start
        self._supervisor: subprocess.Popen[bytes] | None = None

    def start_process(self, connection: socket.socket, request: dict[str, Any], descriptors: Sequence[int]) -> None:
        self._directory = request["directory"]
        if sys.platform == "win32":
            self._supervisor = supervisor = _spawn_supervisor(subprocess.PIPE, self._uses_all_cores)
            self.pid = supervisor.pid
            with supervisor.stdin:
                pickle.dump((connection.share(supervisor.pid), request), supervisor.stdin)
            return
        if not self._supervisor or self._supervisor.poll() is not None:
            self.close()
            parent_socket, child_socket = socket.socketpair()
            with child_socket:
                self._supervisor, self._control = (
                    _spawn_supervisor(child_socket.fileno(), self._uses_all_cores),
                    Channel(parent_socket),
                )
        socket.send_fds(self._control.connection, [b"."], [connection.fileno(), *descriptors])
        self._control.send_message(MessageKind.READY, request | {"libraries": self.libraries})
        self.libraries = ([], {})
        self.pid = self._control.receive_message()[1]  # also the ID of its process group

    def list_processes(self) -> list[psutil.Process]:
        """Return the supervisor and its descendants: the problem's process and all that it has started."""
        assert self._supervisor
        with suppress(psutil.Error):
            supervisor = psutil.Process(self._supervisor.pid)
            return [supervisor, *supervisor.children(recursive=True)]
        return []

    def stop_process(self, grace_s: float) -> int:
        """Wait up to `grace_s` seconds for the process to exit, then kill its process tree. Return its exit code."""
        assert self._supervisor
        if sys.platform == "win32":
            processes = self.list_processes()
            with suppress(subprocess.TimeoutExpired):
                self._supervisor.wait(grace_s)
            for process in processes:
                with suppress(psutil.Error):
                    process.kill()
        else:
            with suppress(EOFError, ConnectionError):
                self._control.send_message(MessageKind.REPORT, grace_s)
                return self._control.receive_message()[1]
            with suppress(ProcessLookupError):  # the supervisor itself was killed
                os.killpg(self.pid, 9)
        exit_code = self._supervisor.wait()
        Workspace(self._directory).close()
        return exit_code

    def close(self) -> None:
        if self._supervisor and sys.platform != "win32":
            self._control.connection.close()
            self._supervisor.wait()
        self._supervisor = None


def acquire_launcher(problem_directory: Path, uses_all_cores: bool) -> Launcher:
    """Return a launcher for `problem_directory`, reusing an idle one if the inherited process state is unchanged."""
    reuse_key = (os.getpid(), problem_directory, uses_all_cores, os.getcwd(), dict(os.environ), sys.path[:])
    idle_launcher = next((launcher for launcher in _idle_launchers if launcher.reuse_key == reuse_key), None)
    return (
        _idle_launchers.pop(_idle_launchers.index(idle_launcher))
        if idle_launcher
        else Launcher(reuse_key, uses_all_cores)
    )


def release_launcher(launcher: Launcher) -> None:
    _idle_launchers.append(launcher)
    if len(_idle_launchers) > _MAX_IDLE_LAUNCHERS:
        _idle_launchers.pop(0).close()


@atexit.register
def close_idle_launchers() -> None:
    while _idle_launchers:
        _idle_launchers.pop().close()


def _spawn_supervisor(stdin: int, uses_all_cores: bool) -> subprocess.Popen[bytes]:
    # A worker has one core and one thread. A problem gets the command's original resources.
    resources = json.loads(os.environ.get("HARNESS_PROBLEM_RESOURCES", "{}")) if uses_all_cores else {}
    # Under a random hash seed, the order of a set of strings, and so a score, would differ between workers.
    environment = {"PYTHONHASHSEED": "0"} | os.environ | resources.get("environment", {})
    cores = resources.get("cores") if sys.platform == "linux" else None
    setup = [str(Path(__file__).parents[1] / "__init__.py"), list(map(os.path.abspath, sys.path)), cores]
    return subprocess.Popen(
        [sys.executable, "-P", "-u", "-c", _BOOTSTRAP, json.dumps(setup)],
        stdin=stdin,
        stdout=2,  # standard output is for results
        env={name: value for name, value in environment.items() if value is not None},
        start_new_session=True,
    )
