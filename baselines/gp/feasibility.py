"""The probability that a point meets every constraint and that its evaluation does not fail."""

import numpy as np
from scipy.special import log_ndtr

from ..contract.archive import Archive
from .encoding import Encoding
from .surrogates import Surrogates, unit_cube_gp

_MIN_LOG_PROBABILITY = np.log(0.05)


class Feasibility:
    """One Gaussian process per constraint, and one for evaluation failure once an evaluation has failed.

    The models are assumed independent (Gardner et al., 2014). Without constraints or failures, no model is fitted.
    """

    def __init__(self, archive: Archive, rng: np.random.Generator, window: int = 300) -> None:
        self._archive, self._encode = archive, Encoding(archive)
        models = [unit_cube_gp(self._encode.columns) for _ in range(archive.constraints)]
        self._constraints = Surrogates(models, rng, window, growth=0.25, tuning_window=120)
        self._failure = Surrogates([unit_cube_gp(self._encode.columns, nu=1.5)], rng, window, growth=0.15)
        self._has_constraint_models = self._has_failure_model = False

    @property
    def active(self) -> bool:
        """True if a constraint or failure model was fitted by the last `update`."""
        return self._has_constraint_models or self._has_failure_model

    def update(self) -> None:
        """Update the models with the archive's new evaluations."""
        archive = self._archive
        if not (archive.constraints or archive.failures):
            return
        X, success_mask, ranking_values = self._encode(archive.X), ~archive.failed, archive.penalised
        if archive.constraints and success_mask.sum() > 1:
            self._constraints.update(
                X[success_mask], _compress_constraints(archive.G[success_mask]), ranking_values[success_mask]
            )
            self._has_constraint_models = True
        if archive.failures:
            self._failure.update(X, np.where(success_mask, -1.0, 1.0)[:, None], ranking_values)
            self._has_failure_model = True

    def log_probability(self, points: np.ndarray) -> np.ndarray:
        """Return the (q,) log probabilities of feasibility of (q, dim) unit-cube `points`, after rounding."""
        total = np.zeros(len(points))
        if not self.active:
            return total
        inputs = self._encode(points)
        if self._has_constraint_models:
            mean, std = self._constraints.predict(inputs)
            total += log_ndtr(-mean / std).sum(axis=1)
        if self._has_failure_model:
            # Random failures are fitted as noise, and so lower the probability of all points equally.
            mean, std = self._failure.models[0].predict(inputs, with_noise=True)
            total += log_ndtr(-mean / std)
        return total


def discount(gains: np.ndarray, log_probability: np.ndarray) -> np.ndarray:
    """Return `gains` weighted by exp(`log_probability`). Gains are of order one, and negative without improvement.

    A point with a probability below 5% gets a negative score, regardless of its gain.
    """
    likely_gain_mask = (gains > 0) & (log_probability > _MIN_LOG_PROBABILITY)
    return np.where(likely_gain_mask, gains * np.exp(log_probability), np.minimum(gains, 0) + 0.1 * log_probability)


def _compress_constraints(values: np.ndarray) -> np.ndarray:
    """Return `values` with large magnitudes compressed, preserving signs and each column's shape near 0."""
    median_magnitude = np.median(np.abs(values), axis=0)
    return np.arcsinh(
        values / np.where(median_magnitude > 0, 2 * median_magnitude, np.abs(values).max(axis=0) + 1e-300)
    )
