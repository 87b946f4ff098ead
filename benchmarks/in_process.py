"""An in-process backend for trusted code, for benchmarks with many thousands of runs.

An algorithm evaluates the same points as in the sandbox.
"""

from __future__ import annotations

import functools
import importlib
import time
from types import SimpleNamespace

import numpy as np

from harness.engine.controllers import create_controller
from harness.engine.session import Session
from sandbox.guest import adapters
from sandbox.guest.calls import Objective
from sandbox.protocol import wire
from sandbox.protocol.job import EndRun, Outcome, Serve, Status


@functools.cache
def load_module(name: str, source: str) -> dict:
    if name.startswith("baselines."):
        return vars(importlib.import_module(name))
    namespace = {"__name__": name}
    exec(source, namespace)
    return namespace


def raise_error(message: str):
    raise ValueError(message)


class InProcessBackend:
    name = "in-process"

    def run_job(self, job, host) -> Outcome:
        program, status, error_message = job.program, Status.OK, ""
        target = load_module(program.entry, program.modules[program.entry])[program.target]
        np.random.seed(job.seed)
        started = time.thread_time()
        try:
            self._call_target(target, job, host)
        except EndRun:
            pass
        except Exception as error:
            status, error_message = Status.ERROR, repr(error)
        seconds = time.thread_time() - started
        return Outcome(status, seconds, seconds, 0.0, error_message)

    def _call_target(self, target, job, host) -> None:
        if isinstance(call := job.call, Serve):
            return host.run_task(functools.partial(target, **job.params))
        connection = SimpleNamespace(send_request=functools.partial(wire.serve_request, host, len(call.lower)))
        available_arguments = {
            "budget": call.budget,
            "dim": len(call.lower),
            "bounds": np.array([call.lower, call.upper]),
        }
        available_arguments |= {"objectives": call.objectives, "seed": job.seed, "llm": None}
        adapters.run_optimiser(target, Objective(connection, call, raise_error), available_arguments, job.params)


class InProcessPool:
    size, oversubscribed = 1, False

    def execute_run(self, request, relay):
        return create_controller(request, relay).supervise_run(InProcessBackend())

    def would_reproduce_failure(self, record) -> bool:
        return True

    def close(self) -> None:
        pass


class InProcessSession(Session):
    def _create_pool(self) -> InProcessPool:
        return InProcessPool()
