"""The supervisor: a persistent process that forks a problem's process for each run, and kills its descendants.

It runs in its own session, so it can clean up after the worker or the command has been killed.
"""

from __future__ import annotations

import atexit
import ctypes
import gc
import importlib
import io
import os
import pickle
import select
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

from . import child
from .channel import Channel, MessageKind
from .files import get_user_modules
from .workspace import Workspace

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_MAX_DESCRIPTORS = 8


def main() -> None:
    if sys.platform == "win32":  # Windows cannot fork, so this is the problem's process itself
        socket_data, request = pickle.load(sys.stdin.buffer)
        return child.serve_requests(socket.fromshare(socket_data), request)
    atexit.register(_exit_without_teardown)  # first, so that it runs after every other handler
    control = Channel(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _call_prctl(_PR_SET_CHILD_SUBREAPER, 1)  # so that even a daemon that the problem starts remains our descendant
    for signal_number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: None)
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
    with suppress(EOFError, ConnectionError):
        while descriptors := socket.recv_fds(control.connection, 1, _MAX_DESCRIPTORS)[1]:
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            request = control.receive_message()[1]
            _import_libraries(*request["libraries"])
            get_user_modules()  # fills the cache of `is_user_path`, which each child inherits
            gc.freeze()
            if not (pid := os.fork()):
                _initialise_child(control.connection, signals, wakeup)
                return child.serve_requests(socket.socket(fileno=descriptors[0]), request, descriptors[1:])
            for descriptor in descriptors:
                os.close(descriptor)
            exit_code = _supervise_child(pid, control, signals, request["directory"])
            control.send_message(MessageKind.REPORT, exit_code)
    os._exit(0)


def _exit_without_teardown() -> None:
    """Flush and finalise the problem's objects, then exit without library teardown, which is half a run's cost."""
    for tracked_object in gc.get_objects():  # only those created since the fork
        with suppress(Exception):
            if issubclass(type(tracked_object), io.IOBase):
                tracked_object.flush()
    gc.collect()
    ctypes.CDLL(None).exit(int(hasattr(sys, "last_value")))  # which flushes the files of compiled code


def _kill_descendants() -> None:
    """Kill all descendants, repeating until none is left, since one may fork before it is killed."""
    while live_processes := [
        process for process in psutil.Process().children(recursive=True) if _kill_process(process)
    ]:
        time.sleep(0.001 * len(live_processes))


def _kill_process(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        process.kill()
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _initialise_child(*supervisor_sockets: socket.socket) -> None:
    os.setpgid(0, 0)
    _call_prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.set_wakeup_fd(-1)
    for signal_number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(signal_number, signal.SIG_DFL)
    for connection in supervisor_sockets:
        connection.close()


def _supervise_child(pid: int, control: Channel, signals: socket.socket, directory: str) -> int:
    """Wait for a grace period from `control`, then kill the child `pid` and its descendants. Return its exit code."""
    exit_codes: dict[int, int] = {}

    def wait_for_sockets(sockets: list[socket.socket], timeout_s: float | None) -> list[socket.socket]:
        ready = select.select([signals, *sockets], [], [], timeout_s)[0]
        if signals in ready:
            signals.recv(4096)
            _reap_children(exit_codes)
        return ready

    try:
        control.send_message(MessageKind.READY, pid)
        while pid not in exit_codes and control.connection not in wait_for_sockets([control.connection], None):
            pass
        if pid in exit_codes:
            _kill_process_tree(pid, exit_codes)  # immediately, since its children may hold its connection open
        deadline = control.receive_message()[1] + time.monotonic()
        while pid not in exit_codes and (remaining_s := deadline - time.monotonic()) > 0:
            wait_for_sockets([], remaining_s)
    finally:
        _kill_process_tree(pid, exit_codes)
        Workspace(directory).close()
    return exit_codes[pid]


def _kill_process_tree(pid: int, exit_codes: dict[int, int]) -> None:
    if _reap_children(exit_codes):
        _kill_descendants()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)  # on macOS its orphans are not our descendants
    if pid not in exit_codes:
        exit_codes[pid] = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    _reap_children(exit_codes)


def _reap_children(exit_codes: dict[int, int]) -> bool:
    """Record the exit codes of terminated children in `exit_codes`. Return True if any child remains."""
    try:
        while (wait_result := os.waitpid(-1, os.WNOHANG))[0]:
            exit_codes[wait_result[0]] = os.waitstatus_to_exitcode(wait_result[1])
    except ChildProcessError:
        return False
    return True


def _import_libraries(names: list[str], environment: dict[str, str]) -> None:
    """Import `names` under the problem's `environment`. Only on Linux are imported libraries safe to fork."""
    if not names or sys.platform != "linux":
        return
    original_environment = dict(os.environ)
    os.environ.update(environment)
    for name in names:
        with suppress(Exception):  # the problem then imports it for itself
            importlib.import_module(name)
    os.environ.clear()
    os.environ.update(original_environment)


def _call_prctl(option: int, value: Any) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
