"""COCO's 55 pairs of BBOB functions, on the box that holds both optima."""

from __future__ import annotations

import functools
import json
import re
import tempfile
from pathlib import Path
from typing import Any

import cocoex
import numpy as np

from ..tasks import OptimisationTask, Problem


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    # COCO has reference hypervolumes for ten instances. Later repeats cycle through them.
    instance = (json.loads(spec.source.options).get("first_instance", 1) - 1 + repeat) % 10 + 1
    suite = _load_coco_suite(int(spec.source.target.removeprefix("bbob-biobj-f")), spec.dim, instance)
    problem = suite.get_problem(0)
    parts = re.findall(r"bbob_f(\d+)_i(\d+)", problem.name)
    metadata = {
        "ideal": [
            cocoex.BareProblem("bbob", int(number), spec.dim, int(instance_id)).best_value()
            for number, instance_id in parts
        ],
        "nadir": problem.largest_fvalues_of_interest.tolist(),
        "reference_hv": _read_reference_hypervolume(suite.get_problem(0)),
    }
    return Problem(np.full(spec.dim, -5.0), np.full(spec.dim, 5.0), problem, metadata)


@functools.cache
def _load_coco_suite(number: int, dim: int, instance: int) -> Any:
    """Cached, because a problem points to its suite without owning it, and an observer reads that pointer."""
    cocoex.log_level("warning")  # otherwise COCO prints to standard output
    return cocoex.Suite("bbob-biobj", f"instances: {instance}", f"dimensions: {dim} function_indices: {number}")


def _read_reference_hypervolume(problem: Any) -> float:
    """Return the best known hypervolume of `problem`, which COCO exposes only in the header of an observer's log."""
    with tempfile.TemporaryDirectory() as directory:
        observer = cocoex.Observer("bbob-biobj", f'outer_folder: "{directory}" result_folder: log')
        problem.observe_with(observer)
        problem(np.zeros(problem.dimension))
        problem.free()
        log_text = next(Path(directory).rglob("*_hyp.dat")).read_text()
    return float(log_text.split("reference value =")[1].split()[0])
