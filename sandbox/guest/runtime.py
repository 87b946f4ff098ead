"""The steps of a confined run: load the program, construct the algorithm, call it and report the exit reason."""

from __future__ import annotations

import errno
import faulthandler
import marshal
import os
import site
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Sequence
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from ..protocol.job import Cause, Optimise, Status
from ..protocol.wire import READY, Kind
from . import adapters, entropy, hints, old_numpy, processes
from .bounds_hint import explain_bounds
from .calls import Model, Objective
from .compile_timer import install_compile_timer
from .debugger import Debugger
from .link import Link
from .modules import Modules

# Messages with which torch, C++, threading and the dynamic loader report a failed allocation.
_OUT_OF_MEMORY = ("can't allocate memory", "bad_alloc", "can't start new thread", "failed to map segment")


def initialise_runtime() -> None:
    """Do the initialisation that every run would otherwise repeat. Call this once, in the fork server."""
    entropy.install_sources()
    old_numpy.install_aliases()
    tempfile.gettempdir()  # its first call draws entropy, and a preloaded library might or might not make it
    site.setquit()  # `exit` and `quit`, which a Python started with -S lacks
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    # numpy imports numpy.ma on the first call of these, and OpenBLAS maps its work space on the first product.
    np.median(np.unique(np.ones((256, 256)) @ np.ones((256, 256))))


def run_job(link: Link) -> NoReturn:
    _Run(link, marshal.loads(link.receive_payload())).execute_job()


class _Run:
    def __init__(self, link: Link, job: dict[str, Any]) -> None:
        self._link, self._job = link, job
        self._modules = Modules(job["modules"], job["entry"])
        self._call = Optimise(**job["optimise"]) if job["optimise"] else None
        self._debugger = Debugger(link, **job["debug"]) if job["debug"] else None
        self._target: Any = None

    def execute_job(self) -> NoReturn:
        link, job = self._link, self._job
        sys.dont_write_bytecode = True
        faulthandler.enable(all_threads=False)
        processes.install_stubs()
        entropy.seed_generators(job["seed"])
        old_numpy.register_first_use_callback(lambda: link.send_request(Kind.OLD_NUMPY))
        install_compile_timer(link)
        link.send_request(Kind.READY, READY.pack(time.process_time(), os.getpid()))
        try:
            if job["imports_numba"] or self._debugger:  # for `cache=True`, and for pdb's listings and break points
                self._modules.write_sources()
            target = self._target = getattr(self._modules.load_entry(), job["target"])
            link.send_request(Kind.LOADED)
            if self._debugger:
                self._debugger.start_profile()
            if self._call:
                self._run_optimiser(target, self._call)
            else:
                adapters.serve_function(target, link, job["params"], self._reject_run)
        except adapters.ContractError as error:
            link.end_run(Status.ERROR, error=str(error))
        except BaseException as error:
            self._report_error(error)
        self._end_run(Status.OK, None)

    def _run_optimiser(self, target: Any, call: Optimise) -> None:
        role_values = {
            "budget": call.budget,
            "dim": len(call.lower),
            "bounds": np.array([call.lower, call.upper], float),
            "objectives": call.objectives,
            "seed": self._job["seed"],
            "llm": Model(self._link, self._reject_run) if self._job["offers_model"] else None,
        }
        adapters.run_optimiser(target, Objective(self._link, call, self._reject_run), role_values, self._job["params"])

    def _reject_run(self, message: str) -> NoReturn:
        if self._debugger:
            self._debugger.stop_profile()
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        error_fields = self._modules.describe_current_stack(message, self._explain_bounds(message, frames))
        self._end_run(Status.INVALID, traceback.extract_stack(), **error_fields)

    def _report_error(self, error: BaseException) -> NoReturn:
        if self._debugger:
            self._debugger.stop_profile()
        if _is_out_of_memory(error):
            traceback.clear_frames(error.__traceback__)  # frees memory for the report
            self._end_run(Status.MEMORY, error, **self._modules.describe_error(error, ""))
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        hint = hints.explain_error(error, frames[-1], self._modules)
        if not hint and isinstance(error, ValueError | IndexError):
            hint = self._explain_bounds(str(error), frames)
        cause = Cause.IMPORT if isinstance(error, ImportError) else Cause.NONE
        self._end_run(Status.ERROR, error, cause=cause, **self._modules.describe_error(error, hint))

    def _explain_bounds(self, message: str, frames: Sequence[FrameType]) -> str:
        if not self._call:
            return ""
        bounds = np.array([self._call.lower, self._call.upper], float)
        return explain_bounds(message, frames, self._modules.user_sources, self._target, bounds)

    def _end_run(
        self, status: Status, failure: BaseException | traceback.StackSummary | None, **error_fields: Any
    ) -> NoReturn:
        if self._debugger:
            self._debugger.print_report(failure)
        self._link.end_run(status, **error_fields)


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    if isinstance(error, RuntimeError | ImportError):
        return any(pattern in str(error) for pattern in _OUT_OF_MEMORY)
    return isinstance(error, MemoryError)
