"""Measurement of the time that a run spends in numba's compiler."""

from __future__ import annotations

import threading
import time
from functools import partial
from types import ModuleType
from typing import Any

from ..protocol.wire import COMPILE_TIME, Kind
from .import_hook import call_after_import
from .link import Link

# Unlike "numba:compile", this event also covers `vectorize`, `cfunc` and the compiler's own initialisation.
_EVENT_KIND = "numba:compiler_lock"


def install_compile_timer(link: Link) -> None:
    call_after_import("numba.core.event", partial(_register_listener, link))


def _register_listener(link: Link, event_module: ModuleType) -> None:
    event_module.Listener.register(_CompileListener)  # a virtual subclass, so that this module need not import numba
    event_module.register(_EVENT_KIND, _CompileListener(link))


class _CompileListener(threading.local):
    """Listener that sends each outermost compilation's duration at once, since the host may kill the run at any call.

    The duration is the thread's CPU time, which excludes waits for a core, as `wall_s` does, and for the compiler lock.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._depth = 0
        self._start_cpu_s = 0.0

    def notify(self, event: Any) -> None:
        if event.is_start:
            if self._depth == 0:
                self._start_cpu_s = time.thread_time()
            self._depth += 1
        else:
            self._depth -= 1
            if self._depth == 0:
                self._link.send_request(Kind.COMPILE_TIME, COMPILE_TIME.pack(time.thread_time() - self._start_cpu_s))
