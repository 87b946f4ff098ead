"""The supervisor's handle on one fork server."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
from collections.abc import Mapping, Sequence
from typing import Any

from .. import environment
from ..protocol.job import SandboxFault
from . import scratch

STARTUP_TIMEOUT_S = 600.0  # importing torch from a cold network file system takes minutes
_MAX_PRELOADS = 1000  # so that a request fits in one message
_EXIT_TIMEOUT_MS = 1000


class ForkServer:
    """A server that the preloader with the descriptors `preloader` forks after importing `modules`."""

    def __init__(self, preloader: Sequence[int], modules: frozenset[str], core: int, contained: bool) -> None:
        self.modules = modules
        requests, self._log = preloader
        with contextlib.ExitStack() as stack:
            directory, locks = stack.enter_context(scratch.hold_directory(contained))
            self.control, server_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
            stack.enter_context(self.control).settimeout(STARTUP_TIMEOUT_S)
            family, names = " ".join(sorted(environment.get_library_family(modules))), sorted(modules)[:_MAX_PRELOADS]
            request = {"family": family, "modules": names, "core": core, "directory": directory}
            with server_socket, socket.socket(fileno=os.dup(requests)) as preloader_socket:
                self._send_json(preloader_socket, request, [server_socket.fileno(), *locks])
            self._pid: int = self.receive_message()["pid"]
            self._resources = stack.pop_all()

    def send_message(self, message: Mapping[str, Any], descriptors: Sequence[int] = ()) -> None:
        self._send_json(self.control, message, descriptors)

    def receive_message(self) -> dict[str, Any]:
        try:
            message = json.loads(self.control.recv(4096))
        except (OSError, ValueError) as error:
            raise self._create_error() from error
        if "fault" in message:
            raise SandboxFault(message["fault"])
        return message

    def close(self) -> None:
        """Kill the server and release its resources.

        The server is not a child of this process, so its pid is known to be valid only while its socket is open.
        """
        if self.control.fileno() >= 0:
            hangup = select.poll()
            hangup.register(self.control, select.POLLHUP)
            if not hangup.poll(0):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._pid, signal.SIGKILL)  # a run cannot leave its server's group
                hangup.poll(_EXIT_TIMEOUT_MS)
        self._resources.close()

    def _send_json(self, receiver: socket.socket, message: Mapping[str, Any], descriptors: Sequence[int]) -> None:
        try:
            socket.send_fds(receiver, [json.dumps(message).encode()], descriptors)
        except OSError as error:
            raise self._create_error() from error

    def _create_error(self) -> SandboxFault:
        tail = os.pread(self._log, 1000, max(0, os.fstat(self._log).st_size - 1000))
        final_output = tail.decode(errors="replace").strip().splitlines()[-1:]
        return SandboxFault(": ".join(["The sandbox's fork server died or stopped responding", *final_output]))
