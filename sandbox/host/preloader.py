"""The host's handle on the process that imports libraries and forks the fork servers of any number of workers."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile

from ..environment import BLAS_SETTINGS, find_site_directories
from ..protocol.job import SandboxFault
from . import scratch

_INHERITED = (*BLAS_SETTINGS, "LD_LIBRARY_PATH")
_THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR", "NUMBA")
_EXIT_TIMEOUT_S = 0.3  # exiting takes longer only during an import that no worker is waiting for


def build_command(module: str, **settings: object) -> list[str]:
    launcher = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "launch.py")
    return [sys.executable, "-P", "-S", launcher, module, json.dumps({"site": find_site_directories(), **settings})]


def build_environment(directory: str) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **{f"{library}_NUM_THREADS": "1" for library in _THREADED_LIBRARIES},
        **dict.fromkeys(("HOME", "TMPDIR", "MPLCONFIGDIR"), directory),
        "USER": "sandbox",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "JOBLIB_MULTIPROCESSING": "0",
        "MPLBACKEND": "agg",
        "MPL_IGNORE_SYSTEM_FONTS": "1",
        "MALLOC_ARENA_MAX": "1",  # each further arena would reserve 64 MB of the run's address space
    }


class Preloader:
    """A process that has none of its parent's memory or secrets (it is exec'd), and no candidate's code or data.

    Any process that holds `descriptors` may use the preloader. It exits when all copies of them are closed.
    """

    def __init__(self, contained: bool = False) -> None:
        try:
            with contextlib.ExitStack() as stack:
                directory, _ = stack.enter_context(scratch.hold_directory(contained))
                log = stack.enter_context(tempfile.TemporaryFile())
                self._requests, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
                stack.enter_context(self._requests)
                with child_socket:
                    self._process = subprocess.Popen(
                        build_command(
                            "jail.preloader", requests=child_socket.fileno(), directory=directory, contained=contained
                        ),
                        env=build_environment(directory),
                        cwd=directory,
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        pass_fds=(child_socket.fileno(),),
                        # It survives a kill of this process group, to clean up. A new session would also escape `nice`.
                        process_group=0,
                    )
                self.descriptors = (self._requests.fileno(), log.fileno())
                self._resources = stack.pop_all()
        except OSError as error:
            raise SandboxFault(f"The sandbox could not start: {error}") from error

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._requests.close()
        try:
            self._process.wait(_EXIT_TIMEOUT_S)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._resources.close()
