"""The Rosenbrock function, on the box that is usual in Bayesian optimisation."""

import numpy as np
from scipy.optimize import rosen

from ..tasks import OptimisationTask, Problem


def build_problem(spec: OptimisationTask, repeat: int, key: str | None) -> Problem:
    return Problem(np.full(spec.dim, -5.0), np.full(spec.dim, 10.0), rosen, {"optimum": 0.0})
