"""A Gaussian process on cosine features, which learns the roughness of each variable."""

from typing import Self

import numpy as np

from . import matern
from .process import GaussianProcess

_TARGET_FEATURE_COUNT = 480  # a few hundred evaluations cannot identify more features
_MAX_FREQUENCIES = 48


class SpectralGP(GaussianProcess):
    """Matérn 5/2 on weighted features x_j and cos(πk x_j), k = 1..K, of points in the unit cube.

    Squared distance is then a sum of one learned variogram per variable. Where it is small the kernel is nearly
    additive, so one variable's effect generalises across all points; where it is large, variables interact.

    The log weights are tied, so that 2d + K + 3 parameters set all d(K + 1) of them and the noise:

        x_j          slope + slope_j
        cos(πk x_j)  roughness + roughness_j + spectrum_k − log k

    With a flat spectrum, the cosines make up a Brownian path.
    """

    def __init__(self, variable_count: int, iterations: int = 20) -> None:
        frequency_count = int(np.clip(_TARGET_FEATURE_COUNT // variable_count, 4, _MAX_FREQUENCIES))
        super().__init__(variable_count * (frequency_count + 1), nu=2.5, noise=1e-3, jitter=1e-12, fit_mean=True)
        self._variable_count, self._iterations, self._tuned = variable_count, iterations, False
        k = np.arange(1, frequency_count + 1)
        self._frequencies, self._log_k = (np.pi * k[:, None]).astype(np.float32), np.log(k)
        # The spectrum is this matrix times standard normals: smooth over log k, but allowing single peaks.
        smooth = np.exp(-0.5 * ((self._log_k[:, None] - self._log_k) / 0.8) ** 2)
        values, vectors = np.linalg.eigh(smooth + 0.64 * np.eye(frequency_count))
        root = (vectors * np.sqrt(values)) @ vectors.T
        self._spectrum = root - root.mean(axis=0)  # its level is `roughness`
        # Parameters, in order: slope_j, roughness_j, the spectrum's normals, slope, roughness, log(noise / signal).
        self._prior_mean = np.log(np.array([0.3, 0.05]) / np.sqrt(variable_count))
        self.parameters = np.concatenate(
            [np.zeros(2 * variable_count + frequency_count), self._prior_mean, [np.log(1e-3)]]
        )
        self._limits = np.array(
            [(-7, 4)] * 2 * variable_count + [(-6, 6)] * frequency_count + [(-6, 3), (-10, 1), (-21, 0)]
        ).T
        self.theta = self._expand_parameters(self.parameters)

    def compute_features(self, X: np.ndarray) -> np.ndarray:
        """Return the (n, (K + 1)·d) features of `X`. Single precision suffices for the cosines, and is faster."""
        cosines = np.cos(X[:, None, :].astype(np.float32) * self._frequencies)
        return np.hstack([X, cosines.reshape(len(X), -1)])

    def _expand_parameters(self, parameters: np.ndarray) -> np.ndarray:
        d = self._variable_count
        slopes, roughness = parameters[:d] + parameters[-3], parameters[d : 2 * d] + parameters[-2]
        spectrum = self._spectrum @ parameters[2 * d : -3] - self._log_k
        return np.concatenate([-slopes, -(spectrum[:, None] + roughness).ravel(), [0.0, parameters[-1]]])

    def compute_tied_loss(
        self, parameters: np.ndarray, features: np.ndarray, y: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the negative log posterior of the tied `parameters`, given `features` and `y`, and its gradient."""
        d = self._variable_count
        value, theta_gradient = matern.compute_negative_log_likelihood(
            self._expand_parameters(parameters), features, y, self.nu, self.jitter, fit_mean=True, fit_signal=True
        )
        slope_gradient, cosine_gradient = -theta_gradient[:d], -theta_gradient[d:-2].reshape(-1, d)
        shared_gradient = [slope_gradient.sum(), cosine_gradient.sum(), theta_gradient[-1]]
        gradient = np.concatenate(
            [slope_gradient, cosine_gradient.sum(axis=0), cosine_gradient.sum(axis=1) @ self._spectrum, shared_gradient]
        )
        # The per-variable terms have a heavy-tailed prior: most variables are similar, and a few are outliers.
        per_variable, normals, prior_std = parameters[: 2 * d], parameters[2 * d : -3], np.array([2.0, 1.5])
        levels = (parameters[-3:-1] - self._prior_mean) / prior_std
        value += 1.5 * np.log1p(per_variable**2).sum() + 0.5 * (normals @ normals + levels @ levels)
        gradient[:-1] += np.concatenate([3 * per_variable / (1 + per_variable**2), normals, levels / prior_std])
        return value, gradient

    def tune_hyperparameters(self, X: np.ndarray, y: np.ndarray) -> float:
        """Optimise the parameters on `X` and `y` by Rprop, which uses only gradient signs, from their last values.

        After an outlying evaluation the gradient is very large, and L-BFGS-B's first step gives a pure-noise model.
        """
        features, scale = self.compute_features(X), y.std() or 1.0
        features, y = features - features.mean(axis=0), (y - y.mean()) / scale
        parameters, min_loss = self.parameters, np.inf
        steps, last_signs = np.append(np.full(len(parameters) - 1, 0.15), 0.45), np.zeros(len(parameters))
        for _ in range(self._iterations * (1 if self._tuned else 2)):
            value, gradient = self.compute_tied_loss(parameters, features, y)
            if value < min_loss:
                self.parameters, min_loss = parameters, value
            agreement = np.sign(gradient) * last_signs
            steps = np.minimum(steps * np.select([agreement > 0, agreement < 0], [1.3, 0.5], 1.0), 1.0)
            last_signs = np.where(agreement < 0, 0.0, np.sign(gradient))
            parameters = np.clip(parameters - last_signs * steps, *self._limits)
        self.theta, self._tuned = self._expand_parameters(self.parameters), True
        return float(-min_loss - len(y) * np.log(scale))

    def _solve_weights(self, y: np.ndarray) -> Self:
        super()._solve_weights(y)
        # The signal variance is not among the parameters: use its maximum-likelihood estimate.
        self._amplitude = np.sqrt(max((y - self._offset) @ self._alpha, 0.0) / len(y))
        return self

    def condition_on(self, X: np.ndarray, y: np.ndarray) -> Self:
        return super().condition_on(self.compute_features(X), y)

    def extend(self, X: np.ndarray, y: np.ndarray) -> Self:
        return super().extend(self.compute_features(X), y)

    def predict_mean(self, X: np.ndarray) -> np.ndarray:
        return super().predict_mean(self.compute_features(X))

    def predict(self, X: np.ndarray, *, with_noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        return super().predict(self.compute_features(X), with_noise=with_noise)
