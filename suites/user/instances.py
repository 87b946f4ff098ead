"""Construction of one run's instance of a user's problem or task."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing

import numpy as np

from ..errors import EvaluationFailed, SuiteError
from ..tasks import Instance, Problem, Task
from . import launcher
from .files import compute_file_digest
from .process import ProblemProcess


def build_user_instance(spec: Task, repeat: int, key: str | None) -> Instance:
    for path, digest in spec.source.files:
        if not os.path.isfile(path) or compute_file_digest(path) != digest:
            raise SuiteError(f"{path} is missing or has changed since the suite was read.")
    return spec.load_instance(repeat, key, seed=int(np.random.randint(2**31)))


def evaluate_in_new_process(spec: Task, point: Sequence[float]) -> list[float] | None:
    """Return the values of `spec` at `point`, with the seed that `check_target` uses, or None on failure."""
    with closing(open_problem(spec, seed=0, keep_warm=False)) as problem:
        try:
            return problem(np.array(point)).tolist()
        except EvaluationFailed:
            return None


def open_problem(spec: Task, seed: int, keep_warm: bool) -> Problem:
    """Start a process for `spec`, with `seed` for its global generators. `keep_warm` retains the supervisor."""
    process = ProblemProcess(spec, seed)

    def close() -> None:
        process.close()
        if not keep_warm:
            launcher.close_idle_launchers()

    return Problem(
        process.lower, process.upper, process.evaluate_point, close=close, get_input_digests=process.get_input_digests
    )
