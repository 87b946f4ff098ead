"""A Gaussian process with a quadratic trend and a learned distance metric."""

from typing import Self

import numpy as np
from scipy.linalg import blas, lapack

from . import matern

# The log hyperparameters: their indices, the mean and standard deviation of their priors, and their bounds.
_ISOTROPIC, _MIXED, _SQUARES, _MATERN, _NOISE, _MISFIT, _INVERSE_LENGTH = range(7)
_PRIOR_MEAN = np.array([0, -1, -1, 0, -6, -5, -0.5])
_PRIOR_STD = np.array([5, 5, 5, 5, 10, 10, 1.0])
_LOWER_BOUNDS = np.array([-20, -20, -20, -20, -25, -25, -4.0])
_UPPER_BOUNDS = np.array([8, 8, 8, 8, 8, 8, 3.0])


class QuadraticGP:
    """Regression in the coordinates z = (x − centre) · `metric` / scale, where the metric has determinant 1.

    The kernel is a sum of terms with learned weights: an isotropic quadratic |z|², a general quadratic in z, squares of
    single variables, and Matérn 5/2 for the residual. The likelihood is highest where the isotropic term explains most,
    so the metric aligns with the function's curvature and preconditions an ill-conditioned valley.

    To allow for model misfit, each point has an error tolerance: a learned multiple of its `slack`, which measures its
    distance from the region of interest. Points with zero slack are interpolated, unless the function is `noisy`.
    `stiffness` scales the prior that regularises the metric towards the identity.
    """

    def __init__(self, dim: int, noisy: bool = False, stiffness: float = 1.0) -> None:
        self._stiffness = stiffness
        self.metric, self.inverse_metric = np.eye(dim), np.eye(dim)
        self._log_axes, self._shear = np.zeros(dim), np.eye(dim)  # the metric's two factors
        self._upper_bounds = _UPPER_BOUNDS.copy()
        if not noisy:
            # An unconstrained noise term would absorb the fine structure that the search has to resolve.
            self._upper_bounds[_NOISE] = _LOWER_BOUNDS[_NOISE]
        self.theta = np.minimum(_PRIOR_MEAN, self._upper_bounds)
        self._step_sizes, self._signs = np.full(len(_PRIOR_MEAN), 0.3), np.zeros(len(_PRIOR_MEAN))
        self._tuned = False

    def fit(self, X: np.ndarray, y: np.ndarray, centre: int, slack: np.ndarray, steps: int) -> Self:
        """Take `steps` ascent steps on the posterior from the last fit, and condition on `X` and `y`.

        Distances are measured from row `centre`. `slack` is (n,), in the units of `y`.
        """
        self._centre, self._offset = X[centre], y[centre]
        self.unit = _compute_typical_size(np.abs(y - self._offset))
        limit = 1e30 * self.unit  # the square of a penalty such as 1e300 would overflow
        y, slack = (values.clip(-limit, limit) / self.unit for values in (y - self._offset, slack))
        data = (X - self._centre, y, slack**2)
        for _ in range(steps if self._tuned else 10):
            self._condition_on(*data)
            self._update_hyperparameters(*self._compute_gradients(data[2]))
        self._tuned = True
        self._condition_on(*data)
        self._whitener = lapack.dtrtri(self._factor, lower=True)[0]
        return self

    def _condition_on(self, offsets: np.ndarray, y: np.ndarray, slack: np.ndarray) -> None:
        Z = offsets @ self.metric
        # The median is stable as the training set changes, so one fit's hyperparameters suit the next.
        scale = np.sqrt(_compute_typical_size(np.einsum("ij,ij->i", Z, Z)))
        self._input_transform, self._axes = self.metric / scale, np.exp(self._log_axes) / scale
        self._weights = w = np.exp(self.theta)
        self._linear_weight = (
            w[_ISOTROPIC] + w[_MIXED] + w[_SQUARES]
        )  # tied, so that the linear term's weight never vanishes
        self._Z, self._radii, self._squares = self._compute_features(offsets)
        self._products = self._Z @ self._Z.T
        r = self._compute_distances(self._radii, self._products)
        np.fill_diagonal(r, 0.0)
        self._matern_correlation, self._slope = matern.compute_correlation_and_slope(r, 2.5)
        K = self._compute_covariance(self._radii, self._squares, self._products, self._matern_correlation)
        K.flat[:: len(K) + 1] += 1e-13 * K.diagonal() + w[_NOISE] + w[_MISFIT] * slack
        self._factor = matern.factorise_with_jitter(K, 0.0)[0]
        self._alpha = lapack.dpotrs(self._factor, y, lower=True)[0]
        self._variance = max(y @ self._alpha / len(y), 1e-100)  # maximum-likelihood scale of the kernel

    def _compute_features(self, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        Z = offsets @ self._input_transform
        return Z, np.einsum("ij,ij->i", Z, Z), (offsets * self._axes) ** 2

    def _compute_distances(self, radii: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.sqrt(np.abs(radii[:, None] + self._radii - 2 * products)) * self._weights[_INVERSE_LENGTH]

    def _compute_covariance(
        self, radii: np.ndarray, squares: np.ndarray, products: np.ndarray, matern_correlation: np.ndarray
    ) -> np.ndarray:
        w = self._weights
        K = (w[_MIXED] * products + self._linear_weight) * products
        K += w[_MATERN] * matern_correlation
        K += (w[_SQUARES] * squares) @ self._squares.T
        K += (w[_ISOTROPIC] * radii)[:, None] * self._radii + self._linear_weight
        return K

    def _compute_gradients(self, slack: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the gradients of the negative log likelihood at a fixed scale, given each point's `slack`.

        They are with respect to `theta`, to E where z → z·exp(E), and to the log axes. Each is ½ tr(W ∂K), with W = K⁻¹
        − ααᵀ / variance.
        """
        w, Z, radii = self._weights, self._Z, self._radii
        W = lapack.dpotri(self._factor, lower=True)[0]
        W = W + W.T
        W.flat[:: len(W) + 1] /= 2
        W -= (self._alpha / self._variance)[:, None] * self._alpha
        mixed, weighted_slope, isotropic = W * self._products, W * self._slope, W @ radii
        squares = np.einsum("ij,ij->j", W @ self._squares, self._squares)
        matern_gradient = (
            w[_MATERN] * w[_INVERSE_LENGTH] ** 2 * (Z.T @ weighted_slope - Z.T * weighted_slope.sum(axis=1)) @ Z
        )
        linear = mixed.sum() + W.sum()
        traces = [radii @ isotropic + linear, np.vdot(mixed, self._products) + linear, squares.sum() + linear]
        traces += [np.vdot(W, self._matern_correlation), W.trace(), W.diagonal() @ slack]
        theta_gradient = np.append(0.5 * w[:-1] * traces, matern_gradient.trace())
        metric_gradient = (
            matern_gradient
            + (2 * w[_MIXED] * Z.T @ mixed + self._linear_weight * Z.T @ W + 2 * w[_ISOTROPIC] * Z.T * isotropic) @ Z
        )
        axes_gradient = ((self.metric @ metric_gradient) * self.inverse_metric.T).sum(axis=1) + 2 * w[
            _SQUARES
        ] * squares
        return theta_gradient, metric_gradient, axes_gradient

    def _update_hyperparameters(
        self, theta_gradient: np.ndarray, metric_gradient: np.ndarray, axes_gradient: np.ndarray
    ) -> None:
        """Take one step along `theta_gradient`, `metric_gradient` and `axes_gradient`.

        The weights are updated by Rprop, and the metric by a few percent in its own coordinates, regularised to I.
        """
        signs = np.sign(theta_gradient + (self.theta - _PRIOR_MEAN) / _PRIOR_STD**2)
        agreement = signs * self._signs
        self._step_sizes = (self._step_sizes * np.where(agreement < 0, 0.5, 1 + 0.3 * agreement)).clip(0.03, 1)
        self._signs = np.where(agreement < 0, 0.0, signs)
        self.theta = (self.theta - self._signs * self._step_sizes).clip(_LOWER_BOUNDS, self._upper_bounds)

        self._log_axes = self._log_axes - 0.1 * _normalise_gradient(axes_gradient + self._stiffness * self._log_axes)
        _, singular_values, directions = np.linalg.svd(self._shear)
        prior_gradient = 2 * self._stiffness * (directions.T * np.log(singular_values)) @ directions
        values, vectors = np.linalg.eigh(metric_gradient + prior_gradient)
        self._shear = self._shear @ (vectors * np.exp(-0.08 * _normalise_gradient(values))) @ vectors.T
        self.metric = np.exp(self._log_axes)[:, None] * self._shear
        self.inverse_metric = np.linalg.inv(self._shear) * np.exp(-self._log_axes)

    def _compute_cross_covariance(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        Z, radii, squares = self._compute_features(X - self._centre)
        products = Z @ self._Z.T
        matern_correlation = matern.compute_correlation(self._compute_distances(radii, products), 2.5)
        return self._compute_covariance(radii, squares, products, matern_correlation), radii, squares

    def predict_mean(self, X: np.ndarray) -> np.ndarray:
        return self._offset + self.unit * (self._compute_cross_covariance(X)[0] @ self._alpha)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q,) posterior means and standard deviations at `X`."""
        w, (k, radii, squares) = self._weights, self._compute_cross_covariance(X)
        mean = self._offset + self.unit * (k @ self._alpha)
        prior = (w[_ISOTROPIC] + w[_MIXED]) * radii**2 + self._linear_weight * (radii + 1) + w[_MATERN]
        prior += w[_SQUARES] * np.einsum("ij,ij->i", squares, squares)
        whitened = blas.dtrmm(1.0, self._whitener, k.T, lower=True, overwrite_b=True)
        posterior = np.maximum(prior - np.einsum("ij,ij->j", whitened, whitened), 1e-16 * prior)
        return mean, self.unit * np.sqrt(self._variance * posterior)

    def compute_derivatives(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q, dim) gradients and (q, dim, dim) Hessians of the posterior mean at `X`."""
        w, alpha, transform = self._weights, self._alpha, self._input_transform
        offsets, identity = X - self._centre, np.eye(X.shape[1])
        curvature = 2 * (w[_MIXED] * (self._Z.T * alpha) @ self._Z + w[_ISOTROPIC] * (alpha @ self._radii) * identity)
        squares = 2 * w[_SQUARES] * (alpha @ self._squares) * self._axes**2
        Z, inverse_length = offsets @ transform, w[_INVERSE_LENGTH]
        differences = (Z[:, None] - self._Z) * inverse_length  # (q, n, dim)
        r = np.sqrt(np.einsum("qnd,qnd->qn", differences, differences))
        slope = w[_MATERN] * alpha * matern.compute_correlation_and_slope(r, 2.5)[1]
        gradients = (
            Z @ curvature
            + self._linear_weight * alpha @ self._Z
            - inverse_length * (slope[:, None] @ differences)[:, 0]
        )
        matern_hessians = (differences.mT * (slope / (1 + r))[:, None]) @ differences - slope.sum(axis=1)[
            :, None, None
        ] * identity
        hessians = transform @ (curvature + inverse_length**2 * matern_hessians) @ transform.T + np.diag(squares)
        return self.unit * (gradients @ transform.T + offsets * squares), self.unit * hessians

    @property
    def region_matrix(self) -> np.ndarray:
        """The matrix R for which sᵀRs is 1 when s is a typical offset of the data from the centre."""
        return self._input_transform @ self._input_transform.T


def _compute_typical_size(sizes: np.ndarray) -> float:
    """Return the upper median of non-negative `sizes`; if that is 0, their maximum; if that is also 0, 1."""
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2] or sizes.max() or 1.0)


def _normalise_gradient(gradient: np.ndarray) -> np.ndarray:
    """Return `gradient` centred, which preserves the determinant, and divided by max(3, its largest magnitude)."""
    gradient = gradient - gradient.mean()
    return gradient / max(np.abs(gradient).max(), 3.0)
