"""The process that imports libraries once for all the workers of a command, which then share that memory.

    preloader (numpy)  --fork-->  one process for each family of libraries  --fork-->  a worker's fork server

Every run descends from these processes, so they receive only the names of libraries, a core and a directory.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ..guest import runtime
from ..host import scratch
from . import kernel, server, syscalls

MAX_FAMILIES = 6
_MAX_REQUEST_BYTES = 2**17


def main(settings: Mapping[str, Any]) -> None:
    os.umask(0o077)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if settings["contained"]:  # in a container, only this hides /proc/PID/mem and /proc/PID/fd from a run
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)
    sys.argv = ["algorithm"]
    try:
        runtime.initialise_runtime()
        syscalls.compile_filter()
        _route_requests(settings)
    finally:
        if not settings["contained"]:
            scratch.remove_directory(settings["directory"])
    _reap_children(0)
    os._exit(0)


def _route_requests(settings: Mapping[str, Any]) -> None:
    """Forward each request to the process of its library family, which is started with `settings`.

    A slow import therefore delays only the workers that need that family.
    """
    requests = socket.socket(fileno=settings["requests"])
    families: dict[str, socket.socket] = {}  # least recently used first
    for data, descriptors in _receive_requests(requests):
        name = json.loads(data)["family"]
        family = families.pop(name, None)
        if not (family and _forward_request(family, data, descriptors)):
            if len(families) == MAX_FAMILIES:
                families.pop(next(iter(families))).close()
            family, child_socket = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with child_socket:
                _fork_child(
                    partial(_serve_family, settings, child_socket), [requests, family, *families.values()], descriptors
                )
            _forward_request(family, data, descriptors)
        families[name] = family
    for family in families.values():
        family.close()


def _serve_family(settings: Mapping[str, Any], requests: socket.socket) -> None:
    for data, descriptors in _receive_requests(requests):
        request = json.loads(data)
        os.sched_setaffinity(0, {request["core"]})  # that worker is waiting, and the others are being timed
        for module in request["modules"]:
            with contextlib.suppress(Exception, SystemExit):  # the run raises the same error at its import
                importlib.import_module(module)
        _fork_child(partial(server.main, {**settings, **request}, descriptors[0]), [requests])
    _reap_children(0)


def _receive_requests(requests: socket.socket) -> Iterator[tuple[bytes, list[int]]]:
    while True:
        data, descriptors, _, _ = socket.recv_fds(requests, _MAX_REQUEST_BYTES, 2)
        if not data:
            return
        _reap_children(os.WNOHANG)
        yield data, descriptors
        for descriptor in descriptors:
            os.close(descriptor)


def _forward_request(family: socket.socket, data: bytes, descriptors: Sequence[int]) -> bool:
    try:
        socket.send_fds(family, [data], descriptors)
    except ConnectionError:  # it was killed
        family.close()
        return False
    return True


def _fork_child(target: Callable[[], None], sockets: Sequence[socket.socket], descriptors: Sequence[int] = ()) -> None:
    """Call `target` in a child, which first closes `sockets` and `descriptors` so that their peers can get EOF."""
    gc.freeze()
    if os.fork() == 0:
        try:
            for inherited_socket in sockets:
                inherited_socket.close()
            for descriptor in descriptors:
                os.close(descriptor)
            target()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)


def _reap_children(options: int) -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass
