"""A worker process: one core, one warm sandbox, and a controller for each run request.

Both ends of the pickled channel on its standard streams are trusted; nothing from a sandbox is ever unpickled.
Messages have an 8-byte length prefix. `multiprocessing.connection.Connection` cannot replace it: on Windows that class
uses socket calls, which fail on the standard streams.
"""

from __future__ import annotations

import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import sandbox

from .. import import_hook

if TYPE_CHECKING:
    from .controllers import RunController

_GRACE_PERIOD_S = _ACTIVITY_INTERVAL_S = 1.0


class Channel:
    def __init__(self) -> None:
        # Private copies, so that a user's problem can neither print into the channel nor read from it.
        self._reader, self._writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._send_lock = threading.Lock()
        self.current_run: tuple[RunController, float] | None = None  # the current run's controller and start time
        for target in (self._read_messages, self._report_activity):
            threading.Thread(target=target, daemon=True).start()

    def send_message(self, kind: str, content: Any) -> None:
        body = pickle.dumps((kind, content), pickle.HIGHEST_PROTOCOL)
        with self._send_lock:
            self._writer.write(len(body).to_bytes(8) + body)
            self._writer.flush()

    def receive_message(self) -> Any:
        return import_hook.load_pickle(self._inbox.get())

    def relay_message(self, kind: str, content: Any) -> Any:
        self.send_message(kind, content)
        return self.receive_message()

    def _report_activity(self) -> None:
        with suppress(BrokenPipeError):
            while True:
                time.sleep(_ACTIVITY_INTERVAL_S)
                if (current_run := self.current_run) and time.monotonic() - current_run[1] > _ACTIVITY_INTERVAL_S:
                    self.send_message("activity", current_run[0].activity)

    def _read_messages(self) -> None:
        """Queue incoming messages, and terminate the worker at EOF, even during a run.

        EOF means that the main process has finished or died.
        """
        while size := int.from_bytes(self._reader.read(8)):
            self._inbox.put(self._reader.read(size))
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_PERIOD_S)  # in case a user's problem is blocked in a C call
        os._exit(1)


def main(backend_name: str, core: int, *preloader: int) -> None:
    for descriptor in preloader:
        os.set_inheritable(descriptor, False)
    signal.signal(signal.SIGTERM, _handle_sigterm)
    if sys.platform == "linux":
        os.sched_setaffinity(0, {core})
    channel = Channel()
    try:
        with closing(sandbox.open_backend(backend_name, core, preloader)) as backend:
            while True:
                channel.send_message("done", _serve_request(channel, backend))
    except BrokenPipeError:
        os._exit(0)
    except Exception as error:
        from suites import SuiteError

        from ..errors import UsageError

        if isinstance(error, UsageError | SuiteError):
            channel.send_message("usage", str(error))
        else:
            is_expected = isinstance(error, sandbox.SandboxFault | OSError)
            channel.send_message("fault", str(error) if is_expected else traceback.format_exc())
        os._exit(1)
    except SystemExit:
        os._exit(0)  # the interpreter's own shutdown would wait on the listening thread's stream


def _serve_request(channel: Channel, backend: sandbox.Backend) -> Any:
    from . import machine
    from .controllers import create_controller

    with closing(create_controller(channel.receive_message(), channel.relay_message)) as controller:
        channel.current_run = (controller, time.monotonic())
        record, log = controller.supervise_run(backend)
        channel.current_run = None
    return replace(record, machine=machine.get_description()), log


def _handle_sigterm(signal_number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise SystemExit
