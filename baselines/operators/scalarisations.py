"""Scalarisation of objective vectors. Values are (n, m), weights (k, m), and results (k, n)."""

import numpy as np


def ideal_and_span(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the minimum and range of each column of `values`. A constant column has range 1."""
    ideal = values.min(axis=0)
    span = values.max(axis=0) - ideal
    return ideal, np.where(span > 0, span, 1.0)


def normalise(values: np.ndarray) -> np.ndarray:
    """Return `values` with each objective scaled to [0, 1]."""
    ideal, span = ideal_and_span(values)
    return (values - ideal) / span


def random_weights(count: int, objectives: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` weight vectors of length `objectives`, sampled uniformly from the simplex with `rng`."""
    return rng.dirichlet(np.ones(objectives), size=count)


def spread_weights(count: int, objectives: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` weight vectors: evenly spaced if `objectives` is 2, and otherwise uniformly sampled."""
    if objectives != 2 or count == 1:
        return random_weights(count, objectives, rng)
    fraction = np.linspace(0, 1, count)
    return np.column_stack([fraction, 1 - fraction])


def weighted_terms(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the (m, k, n) products of `weights` and `values`.

    Objectives are the first axis, because NumPy reduces a short last axis slowly.
    """
    return np.ascontiguousarray(weights.T)[:, :, None] * np.ascontiguousarray(values.T)[:, None, :]


def tchebycheff(values: np.ndarray, weights: np.ndarray, rho: float = 0.0) -> np.ndarray:
    """Return max(w f) + `rho` sum(w f) for w in `weights` and f in `values`, with the ideal point at the origin."""
    terms = weighted_terms(values, weights)
    return terms.max(axis=0) + rho * terms.sum(axis=0)


def penalty_boundary_intersection(values: np.ndarray, weights: np.ndarray, theta: float) -> np.ndarray:
    """Return the distance of `values` along each ray of `weights`, plus `theta` times their distance from the ray.

    This is the PBI scalarisation of Zhang and Li (2007).
    """
    projection = weights / np.linalg.norm(weights, axis=1, keepdims=True) @ values.T
    return projection + theta * np.sqrt(np.maximum((values**2).sum(axis=1) - projection**2, 0))
