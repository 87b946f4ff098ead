"""The Gaussian process that every model-based built-in shares."""

from typing import Self

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from . import matern

Interval = tuple[float, float]


class GaussianProcess:
    """Regression of one output under signal · Matérn(ARD) + noise, on standardised targets and inputs as given.

    The defaults are those of scikit-learn's `ConstantKernel() * Matern(np.ones(dim))` with `normalize_y=True`;
    `noise` adds its `WhiteKernel`, and `jitter` is its `alpha`.

    Args:
        length_scale, signal, noise: Starting values. Signal and noise are variances; `None` means no noise term.
        length_scale_prior: The median, and the standard deviation of the log, of a log-normal prior.
        fit_mean: Estimate the constant mean by likelihood, so that a cluster has the weight of one point.
        restarts: Further searches from log-uniform points within the bounds, drawn from `rng`.
        warm_start: Search from the last fit's hyperparameters instead of the starting values.
        max_iterations, tolerance: L-BFGS-B stops after this many steps, or at a smaller relative gain.
    """

    def __init__(
        self,
        dim: int,
        *,
        nu: float = 2.5,
        length_scale: float = 1.0,
        length_scale_bounds: Interval = (1e-5, 1e5),
        length_scale_prior: tuple[float, float] | None = None,
        signal: float = 1.0,
        signal_bounds: Interval = (1e-5, 1e5),
        noise: float | None = None,
        noise_bounds: Interval = (1e-5, 1e5),
        jitter: float = 1e-10,
        fit_mean: bool = False,
        restarts: int = 0,
        warm_start: bool = False,
        max_iterations: int = 15000,
        tolerance: float = 2.2e-9,
        rng: np.random.Generator | None = None,
    ) -> None:
        if nu not in matern.SMOOTHNESSES:
            raise ValueError(f"nu must be one of {matern.SMOOTHNESSES}, not {nu!r}")
        self.dim, self.nu, self.jitter, self.fit_mean = dim, nu, jitter, fit_mean
        self.length_scale_prior, self.restarts, self.warm_start = length_scale_prior, restarts, warm_start
        self.max_iterations, self.tolerance = max_iterations, tolerance
        self.rng = np.random.default_rng(rng)
        terms = [(length_scale, length_scale_bounds)] * dim + [(signal, signal_bounds)]
        if noise is not None:
            terms.append((noise, noise_bounds))
        self._bounds = np.log([bounds for _, bounds in terms])
        self._start = np.clip(np.log([start for start, _ in terms]), *self._bounds.T)
        self.theta = self._start.copy()

    @property
    def length_scales(self) -> np.ndarray:
        return np.exp(self.theta[: self.dim])

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Tune the hyperparameters on (n, dim) inputs `X` and (n,) targets `y`, then condition on the same data."""
        self.tune_hyperparameters(X, y)
        return self.condition_on(X, y)

    def tune_hyperparameters(self, X: np.ndarray, y: np.ndarray) -> float:
        """Optimise the hyperparameters on `X` and `y`, and return the log posterior of unscaled `y`.

        Without a prior, the result is the log likelihood.

        Predictions change at the next `condition_on`, which may take more points than this call did.
        """
        offset, scale = _compute_location_and_scale(y)
        starts = [self.theta if self.warm_start else self._start]
        starts += [self.rng.uniform(self._bounds[:, 0], self._bounds[:, 1]) for _ in range(self.restarts)]
        data = (X - X.mean(axis=0), (y - offset) / scale)
        options = {"maxiter": self.max_iterations, "ftol": self.tolerance}
        results = [
            minimize(self._compute_loss, start, data, "L-BFGS-B", jac=True, bounds=self._bounds, options=options)
            for start in starts
        ]
        best = min(results, key=lambda result: result.fun)
        self.theta = best.x
        return float(-best.fun - len(y) * np.log(scale))

    def _compute_loss(self, theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = matern.compute_negative_log_likelihood(theta, X, y, self.nu, self.jitter, self.fit_mean)
        if self.length_scale_prior is not None:
            median, log_std = self.length_scale_prior
            z = (theta[: self.dim] - np.log(median)) / log_std
            value += 0.5 * z @ z
            gradient[: self.dim] += z / log_std
        return value, gradient

    def condition_on(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Condition on `X` and `y` with fixed hyperparameters. O(n³), about half a likelihood evaluation."""
        values = np.exp(self.theta)
        self._signal, self._noise = values[self.dim], values[self.dim + 1 :].sum()
        self._centre, self._input_scale = X.mean(axis=0), np.sqrt(2 * self.nu) / values[: self.dim]
        self._Z = self._scale_inputs(X)
        k = matern.compute_correlation(matern.compute_self_distances(self._Z), self.nu)
        factor, self._diagonal = matern.factorise_with_jitter(k, (self._noise + self.jitter) / self._signal)
        # Storing L⁻¹ instead of L makes predictions products, which are faster than triangular solves.
        self._whitener = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        return self._solve_weights(y)

    def extend(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Condition on `X`, the previous points followed by new ones, in O(n²) per point. All of `y` may change."""
        n = len(self._Z)
        new_inputs = self._scale_inputs(X[n:])
        # With B = L⁻¹k(old, new) and SSᵀ = k(new, new) − BᵀB, L⁻¹ gains the rows S⁻¹[−BᵀL⁻¹, I].
        B = self._whitener @ matern.compute_correlation(matern.distances(self._Z, new_inputs), self.nu)
        remainder = matern.compute_correlation(matern.compute_self_distances(new_inputs), self.nu) - B.T @ B
        factor, error_code = lapack.dpotrf(remainder + self._diagonal * np.eye(len(new_inputs)), lower=True)
        if error_code:
            # With little noise and close points, the rounding errors of many extensions add up.
            return GaussianProcess.condition_on(self, X, y)
        corner = lapack.dtrtri(factor, lower=True)[0]
        whitener = np.zeros((len(X), len(X)), order="F")
        whitener[:n, :n], whitener[n:, n:] = self._whitener, corner
        whitener[n:, :n] = -corner @ (B.T @ self._whitener)
        self._Z, self._whitener = np.vstack([self._Z, new_inputs]), whitener
        return self._solve_weights(y)

    def _solve_weights(self, y: np.ndarray) -> Self:
        self._offset, scale = _compute_location_and_scale(y)
        whitened = self._whitener @ (y - self._offset)
        if self.fit_mean:
            ones = self._whitener.sum(axis=1)
            shift = ones @ whitened / (ones @ ones)
            self._offset, whitened = self._offset + shift, whitened - shift * ones
        self._alpha = whitened @ self._whitener
        self._amplitude = scale * np.sqrt(self._signal)
        return self

    def _scale_inputs(self, X: np.ndarray) -> np.ndarray:
        return (X - self._centre) * self._input_scale

    def predict_mean(self, X: np.ndarray) -> np.ndarray:
        """Return the (q,) posterior means at (q, dim) points `X`, in O(n) per point; `predict` takes O(n²)."""
        return (
            matern.compute_correlation(matern.distances(self._scale_inputs(X), self._Z), self.nu) @ self._alpha
            + self._offset
        )

    def predict(self, X: np.ndarray, *, with_noise: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q,) posterior means and standard deviations at `X`. `with_noise` matches scikit-learn."""
        k = matern.compute_correlation(matern.distances(self._scale_inputs(X), self._Z), self.nu)  # (q, n)
        mean = k @ self._alpha + self._offset
        whitened = blas.dtrmm(1.0, self._whitener, k.T, lower=True, overwrite_b=True)
        prior = 1 + self._noise / self._signal if with_noise else 1.0
        return mean, self._amplitude * np.sqrt(np.maximum(prior - np.einsum("ij,ij->j", whitened, whitened), 1e-16))

    def predict_with_gradients(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the (q,) means and standard deviations at `X`, then their (q, dim) gradients."""
        Z = self._scale_inputs(X)
        k, slope = matern.compute_correlation_and_slope(matern.distances(Z, self._Z), self.nu)
        whitened = k @ self._whitener.T
        relative_std = np.sqrt(np.maximum(1 - np.einsum("ij,ij->i", whitened, whitened), 1e-16))

        def compute_gradient(coefficients: np.ndarray) -> np.ndarray:
            # ∂/∂x of Σ_b c_b k(x, x_b), as ∂k/∂z = slope · (z_b − z).
            weights = coefficients * slope
            return (weights @ self._Z - weights.sum(axis=1, keepdims=True) * Z) * self._input_scale

        std_gradient = compute_gradient(whitened @ self._whitener) * (-self._amplitude / relative_std)[:, None]
        return (
            k @ self._alpha + self._offset,
            self._amplitude * relative_std,
            compute_gradient(self._alpha),
            std_gradient,
        )


def _compute_location_and_scale(y: np.ndarray) -> tuple[float, float]:
    mean, scale = float(y.mean()), float(y.std())
    if not np.isfinite(scale):
        raise ValueError(f"a Gaussian process needs finite targets, but y has standard deviation {scale}")
    # Rounding can give equal targets a nonzero standard deviation, which must not be scaled up to a signal.
    return mean, scale if scale > 1e-14 * abs(mean) else 1.0
