"""Packing of 26 circles in the unit square by SciPy's SLSQP, from several random starts."""

import numpy as np
from scipy.optimize import LinearConstraint, minimize
from scipy.spatial.distance import pdist

from .grid_packing import CLEARANCE

CIRCLE_COUNT = 26
START_COUNT = 5
_FIRST, _SECOND = np.triu_indices(CIRCLE_COUNT, 1)


def run_packing() -> tuple[np.ndarray, np.ndarray, float]:
    rng = np.random.default_rng(0)
    centres, radii = max(
        (_optimise_packing(rng.random((CIRCLE_COUNT, 2))) for _ in range(START_COUNT)),
        key=lambda packing: packing[1].sum(),
    )
    return centres, radii, float(radii.sum())


def _optimise_packing(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return locally optimal centres and radii, starting from `centres`. The variables are each circle's x, y and r."""
    gradient = np.tile([0.0, 0.0, -1.0], CIRCLE_COUNT)
    boundary_matrix = np.kron(np.eye(CIRCLE_COUNT), [[1, 0, -1], [0, 1, -1], [-1, 0, -1], [0, -1, -1]])
    result = minimize(
        lambda z: (gradient @ z, gradient),
        np.column_stack([centres, np.full(CIRCLE_COUNT, 0.01)]).ravel(),
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * (3 * CIRCLE_COUNT),
        constraints=[
            LinearConstraint(boundary_matrix, np.tile([0, 0, -1, -1], CIRCLE_COUNT)),
            {"type": "ineq", "fun": _compute_gaps, "jac": _compute_gap_jacobian},
        ],
        options={"maxiter": 300, "ftol": 1e-10},
    )
    circles = result.x.reshape(CIRCLE_COUNT, 3)
    centres, radii = circles[:, :2], circles[:, 2]
    # The solver tolerates slight overlaps, so shrink the circles until none is left.
    radii = np.minimum(radii, np.minimum(centres, 1 - centres).min(axis=1))
    shrink = min(1.0, (pdist(centres) / (radii[_FIRST] + radii[_SECOND] + CLEARANCE)).min())
    return centres, np.maximum(radii * shrink - CLEARANCE, 0)


def _compute_gaps(z: np.ndarray) -> np.ndarray:
    circles = z.reshape(CIRCLE_COUNT, 3)
    return pdist(circles[:, :2]) - circles[_FIRST, 2] - circles[_SECOND, 2]


def _compute_gap_jacobian(z: np.ndarray) -> np.ndarray:
    centres = z.reshape(CIRCLE_COUNT, 3)[:, :2]
    directions = (centres[_FIRST] - centres[_SECOND]) / np.maximum(pdist(centres), CLEARANCE)[:, None]
    pairs, jacobian = np.arange(len(directions)), np.zeros((len(directions), CIRCLE_COUNT, 3))
    jacobian[pairs, _FIRST, :2], jacobian[pairs, _SECOND, :2] = directions, -directions
    jacobian[pairs, _FIRST, 2] = jacobian[pairs, _SECOND, 2] = -1
    return jacobian.reshape(len(directions), -1)
