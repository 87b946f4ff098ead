"""The 24 noiseless BBOB functions, and their many-affine combinations, as IOHexperimenter implements them."""

from typing import Any

import ioh
import numpy as np

from ..disguise import create_instance_rng
from ..tasks import OptimisationTask, Problem


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    number = int(spec.source.target.removeprefix("bbob-f"))
    instance = ioh.get_problem(number, repeat + 1, spec.dim, ioh.ProblemClass.BBOB)  # instances count from 1
    return _wrap_instance(instance, spec.dim)


def build_many_affine_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    """Build the MA-BBOB `spec`. Its function number fixes the 24 weights; the instances and optimum are random."""
    instance = ioh.problem.ManyAffine(int(spec.source.target.removeprefix("ma-bbob-f")), spec.dim)
    if repeat or key:
        rng = create_instance_rng(key, spec.source.target, repeat)
        optimum, instances = rng.uniform(-4, 4, spec.dim).tolist(), rng.integers(1, 100_000, 24).tolist()
        instance = ioh.problem.ManyAffine(optimum, list(instance.weights), instances, spec.dim)
    return _wrap_instance(instance, spec.dim)


def _wrap_instance(instance: Any, dim: int) -> Problem:
    return Problem(np.full(dim, -5.0), np.full(dim, 5.0), instance, {"optimum": float(instance.optimum.y)}, instance)
