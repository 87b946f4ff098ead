"""Candidate generation by damped Newton steps on a model, for valleys too narrow for random steps."""

import numpy as np


def compute_newton_steps(
    points: np.ndarray,
    gradients: np.ndarray,
    hessians: np.ndarray,
    regions: np.ndarray,
    dampings: np.ndarray,
    fixed: np.ndarray,
) -> np.ndarray:
    """Return (q, k, dim) unit-cube points: one descent step from (q, dim) `points` for each of k `dampings`.

    A step s with damping t has sᵀRs ≤ 1/t², where R is the point's matrix in `regions`. A variable is unchanged if it
    is `fixed`, or if it is at a bound and the descent direction points outside.
    """
    free = ~(fixed | ((points <= 0) & (gradients > 0)) | ((points >= 1) & (gradients < 0)))
    free_pair_mask = free[:, :, None] & free[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(regions * (free_pair_mask | np.eye(len(fixed), dtype=bool)))
    roots = eigenvectors / np.sqrt(np.maximum(eigenvalues, 1e-15 * eigenvalues[:, -1:]))[:, None]
    curvatures, directions = np.linalg.eigh(roots.mT @ (hessians * free_pair_mask) @ roots)
    basis = roots @ directions  # in which the region is a ball and the Hessian diagonal
    slopes = (gradients * free)[:, None] @ basis  # (q, 1, dim)
    convex = curvatures - np.minimum(curvatures[:, :1], 0)
    damping = np.linalg.norm(slopes, axis=2, keepdims=True) * dampings[:, None] + 1e-300
    steps = (slopes / (convex[:, None] + damping)) @ basis.mT
    return (points[:, None] - steps * free[:, None]).clip(0, 1)
