"""The fork server, which forks and monitors a confined process for each run of one worker.

Every run starts as a copy of this process, so no job data may enter it. The server receives only the limits; the job
goes directly to the run, over a pipe whose descriptor the server only forwards.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import select
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Mapping
from typing import Any, NoReturn

from ..guest import runtime
from ..guest.link import Link
from ..host import scratch
from ..protocol import window
from ..protocol.job import Limits
from . import signals
from .confinement import Confinement
from .watchdog import Watchdog

TICK_S = 0.05
_STACK_DUMP_TIMEOUT_S = 0.2
_REQUESTS, _REPLIES = 3, 4


class Server:
    def __init__(self, settings: Mapping[str, Any], control: int) -> None:
        self._control, self._directory = socket.socket(fileno=control), settings["directory"]
        self._confinement = Confinement(settings["site"], self._directory, settings["contained"])
        self._wakeup_descriptor = signals.install_handlers()
        self._poll = select.poll()
        for source in (self._wakeup_descriptor, control):
            self._poll.register(source, select.POLLIN)

    def serve_requests(self) -> None:
        """Serve run requests until the owner closes the control socket."""
        self._send_reply({"pid": os.getpid()})
        while True:
            data, descriptors, _, _ = socket.recv_fds(self._control, 4096, 4)
            if not data:
                return
            request = json.loads(data)
            if "run" in request:  # otherwise it is a stop request for a run that has already ended
                try:
                    self._send_reply(self._execute_run(Limits(**request["run"]), *descriptors))
                except signals.ExternalSignalError as error:
                    self._send_reply({"fault": str(error)})

    def _send_reply(self, message: Mapping[str, Any]) -> None:
        self._control.send(json.dumps(message).encode())

    def _execute_run(self, limits: Limits, output: int, requests: int, replies: int, *shared: int) -> dict[str, Any]:
        scratch.empty_directory(self._directory)
        with contextlib.suppress(PermissionError):  # in a container the directory is root's, and is always audited
            os.utime(self._directory, ns=(0, 0))
        self._confinement.prepare_fork()
        gc.freeze()  # otherwise the run's collector would write to, and so copy, every page of the libraries
        server_pid, pid = os.getpid(), os.fork()
        if pid == 0:
            self._run_child(limits, server_pid, output, requests, replies, *shared)
        for descriptor in (output, requests, replies, *shared):
            os.close(descriptor)
        watchdog = Watchdog(pid, limits, self._directory)
        try:
            report = self._monitor_run(pid, watchdog)
        finally:
            os.kill(pid, signal.SIGKILL)
            while os.WIFSTOPPED((wait_result := os.wait4(pid, 0))[1]):
                pass
        _, status, usage = wait_result
        report["breach"] = report["breach"] or watchdog.disk.find_violation()
        scratch.empty_directory(self._directory)
        return report | {"exit_code": os.waitstatus_to_exitcode(status), "peak_bytes": 1024 * usage.ru_maxrss}

    def _monitor_run(self, pid: int, watchdog: Watchdog) -> dict[str, Any]:
        """Wait until the run `pid` exits, exceeds a limit of `watchdog` or gets a stop request; return the report."""
        event = violation = ""
        while not (event or violation):
            with watchdog.exclude_pause():
                event = self._wait_for_event(pid, TICK_S)
            violation = "" if event else watchdog.find_violation()
        request = json.loads((event == "stop" and self._control.recv(4096)) or "{}")
        if request.get("stop", "") is None and signals.is_being_killed(pid):  # its pipes have closed
            while not (event := self._wait_for_event(pid, TICK_S)):
                pass
        report = {"breach": violation, "stopped": event != "end", "cpu_s": watchdog.get_cpu_s()}
        if violation == "time" or request.get("stop") == "timeout":
            os.kill(pid, signal.SIGABRT)  # faulthandler prints where the run was stuck, unless the run prevents it
            self._poll.unregister(self._control)
            self._wait_for_event(pid, _STACK_DUMP_TIMEOUT_S)
            self._poll.register(self._control, select.POLLIN)
        return report

    def _wait_for_event(self, pid: int, timeout_s: float) -> str:
        """Return "end" if `pid` exits within `timeout_s`, "stop" if the owner sends a message, and otherwise ""."""
        deadline = time.monotonic() + timeout_s
        while True:
            ready = dict(self._poll.poll(1000 * max(0.0, deadline - time.monotonic())))
            if self._wakeup_descriptor in ready:
                os.read(self._wakeup_descriptor, 4096)
            if signals.has_ended(pid):
                return "end"
            if self._control.fileno() in ready:
                return "stop"
            if time.monotonic() >= deadline:
                return ""

    def _run_child(
        self, limits: Limits, server_pid: int, output: int, requests: int, replies: int, *shared: int
    ) -> NoReturn:
        try:
            os.dup2(output, 1)
            os.dup2(output, 2)
            signals.enable_tracing()
            memory = window.map_window(*shared) if shared else None
            inherited = list(map(int, os.listdir("/proc/self/fd")))
            self._confinement.confine_process(limits, server_pid)
            os.dup2(requests, _REQUESTS)  # received before `replies`, which is therefore not overwritten
            os.dup2(replies, _REPLIES)
            os.closerange(_REPLIES + 1, 1 + max(inherited))
            runtime.run_job(Link(_REQUESTS, _REPLIES, memory))
        except BaseException:
            traceback.print_exc(limit=0)
        finally:
            os._exit(1)


def main(settings: Mapping[str, Any], control: int) -> None:
    """Serve requests on the socket `control`. Call this in a fork of the process that imported the libraries."""
    directory, preloader_directory = settings["directory"], os.getcwd()
    try:
        os.setpgid(0, 0)
        os.sched_setaffinity(0, {settings["core"]})
        os.chdir(directory)
        os.environ.update({name: value.replace(preloader_directory, directory) for name, value in os.environ.items()})
        tempfile.tempdir = directory
        with contextlib.suppress(ConnectionError):
            Server(settings, control).serve_requests()
    finally:
        if not settings["contained"]:
            scratch.remove_directory(directory)
