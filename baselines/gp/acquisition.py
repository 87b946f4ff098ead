"""Acquisition functions of a normal prediction, for minimisation. Arguments broadcast; `std` must be positive."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfcx, log_ndtr, ndtr

from .feasibility import discount

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


def expected_improvement(mean: np.ndarray, std: np.ndarray, best: float | np.ndarray) -> np.ndarray:
    """Return the expected improvement below `best` of a normal prediction with `mean` and `std`.

    The value underflows to 0 about 38 standard deviations above `best`; the logarithmic form does not.
    """
    return std * _compute_unit_improvement((best - mean) / std)


def compute_log_expected_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    return np.log(std) + _compute_log_unit_improvement((best - mean) / std)


class LogExpectedImprovement:
    def __call__(self, mean: np.ndarray, std: np.ndarray, best: float) -> tuple[np.ndarray, ArrayLike, ArrayLike]:
        """Return the log expected improvement below `best`, and its derivatives with respect to `mean` and `std`."""
        z = (best - mean) / std
        log_h = _compute_log_unit_improvement(z)
        # h′ = Φ. In the far tail the two logs agree in all their digits, but their difference is log |z|.
        slope = np.where(z > -1e4, np.exp(np.minimum(log_ndtr(z) - log_h, 50.0)), -z)
        return np.log(std) + log_h, -slope / std, (1 - z * slope) / std

    def weight_by_feasibility(self, values: np.ndarray, log_probability: np.ndarray) -> np.ndarray:
        """Return `values` weighted by the probability of feasibility, given as `log_probability`."""
        return values + log_probability


@dataclass(frozen=True)
class ConfidenceBound:
    """Acquisition function `best` − (mean − `kappa`·std)."""

    kappa: float

    def __call__(self, mean: np.ndarray, std: np.ndarray, best: float) -> tuple[np.ndarray, ArrayLike, ArrayLike]:
        return best + self.kappa * std - mean, -1.0, self.kappa

    def weight_by_feasibility(self, values: np.ndarray, log_probability: np.ndarray) -> np.ndarray:
        return discount(values, log_probability)


Acquisition = LogExpectedImprovement | ConfidenceBound


def log_mean_improvement(samples: np.ndarray, best: float, softness: float = 1e-6) -> np.ndarray:
    """Return the log expected improvement below `best`, estimated from (s, q) posterior `samples`.

    A smooth, fat-tailed hinge of width `softness` ranks points at which no sample improves.
    """
    gain = best - samples
    # (g + √(g² + 4τ²))/2, arranged so that nothing cancels for g < 0.
    tail = 2 * softness**2 / (np.sqrt(gain * gain + 4 * softness**2) + np.abs(gain))
    return np.log((np.maximum(gain, 0) + tail).mean(axis=0))


def _compute_unit_improvement(z: np.ndarray) -> np.ndarray:
    """Return h(z) = φ(z) + zΦ(z), the expected improvement of a standard normal below `z`."""
    return np.exp(-0.5 * z * z - _LOG_ROOT_TWO_PI) + z * ndtr(z)


def _compute_log_unit_improvement(z: np.ndarray) -> np.ndarray:
    # For z = −t < −1, h = φ(t)(1 − t·R(t)) with Mills' ratio R = √(π/2) erfcx(t/√2), and 1 − t·R(t) → 1/t².
    t = np.maximum(-z, 1.0)
    tail = np.where(t < 1e4, 1 - t * np.sqrt(np.pi / 2) * erfcx(t / np.sqrt(2)), 1 / (t * t))
    direct_value = np.log(_compute_unit_improvement(np.maximum(z, -1.0)))
    return np.where(z > -1, direct_value, np.log(tail) - 0.5 * t * t - _LOG_ROOT_TWO_PI)
