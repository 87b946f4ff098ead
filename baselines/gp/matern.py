"""Matérn kernels with one length scale per variable, and their marginal likelihood."""

import numpy as np
from scipy.linalg import blas, lapack

SMOOTHNESSES = (0.5, 1.5, 2.5)


def distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Return the (a, b) Euclidean distances between the rows of `A` and `B`, from one matrix product.

    Centre the inputs first, to avoid cancellation in |a|² + |b|² − 2ab.
    """
    squared = (-2 * A) @ B.T
    squared += np.einsum("ij,ij->i", A, A)[:, None]
    squared += np.einsum("ij,ij->i", B, B)
    return np.sqrt(np.abs(squared, out=squared), out=squared)


def compute_self_distances(A: np.ndarray) -> np.ndarray:
    r = distances(A, A)
    np.fill_diagonal(r, 0.0)
    return r


def _compute_decay(r: np.ndarray) -> np.ndarray:
    # exp(−r), clamped above 1e-26: products of smaller numbers are subnormal, which slows BLAS a hundredfold.
    decay = np.minimum(r, 60.0)
    return np.exp(np.negative(decay, out=decay), out=decay)


def compute_correlation(r: np.ndarray, nu: float) -> np.ndarray:
    """Return k(`r`) for smoothness `nu`, where `r` is √(2ν) times the distance in length scales."""
    k = _compute_decay(r)
    if nu == 1.5:
        k *= 1 + r
    elif nu == 2.5:
        k *= (r / 3 + 1) * r + 1
    return k


def compute_correlation_and_slope(r: np.ndarray, nu: float) -> tuple[np.ndarray, np.ndarray]:
    """Return k(`r`) and −k′(`r`)/`r`, the common factor of all derivatives of k, for smoothness `nu`."""
    decay = _compute_decay(r)
    if nu == 0.5:
        # The slope is unbounded at r = 0, where the differences that it multiplies vanish faster.
        return decay, decay / np.maximum(r, 1e-6)
    if nu == 1.5:
        return (1 + r) * decay, decay
    third = r / 3
    return ((third + 1) * r + 1) * decay, (third + 1 / 3) * decay


def factorise_with_jitter(K: np.ndarray, diagonal: float) -> tuple[np.ndarray, float]:
    """Return the lower Cholesky factor of `K` + `diagonal`·I, and `diagonal`, increased if factorisation failed."""
    for _ in range(14):
        shifted = K.copy()
        shifted.flat[:: len(K) + 1] += diagonal
        factor, error_code = lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)
        if not error_code:
            return factor, diagonal
        diagonal = max(10 * diagonal, 1e-12)
    raise np.linalg.LinAlgError(f"the kernel matrix K of shape {K.shape} is not positive definite, even with jitter")


def compute_negative_log_likelihood(
    theta: np.ndarray, X: np.ndarray, y: np.ndarray, nu: float, jitter: float, fit_mean: bool, fit_signal: bool = False
) -> tuple[float, np.ndarray]:
    """Return −log p(`y` | `X`) and its gradient with respect to `theta`.

    `theta` holds the logs of d length scales, the signal variance and, optionally, the noise variance. With α = K⁻¹y
    and A = K⁻¹ − ααᵀ, each derivative is ½ tr(A ∂K). For scaled inputs z, ∂K_ab/∂log ℓ_j = signal · slope_ab · (z_aj −
    z_bj)². Expanding that square turns the sum over pairs into one product with an (n, n) matrix, so no (n, n, d) array
    is allocated. With `fit_signal`, only the ratio of signal to noise matters, and their common scale is the
    maximum-likelihood estimate.
    """
    n, dim = X.shape
    values = np.exp(theta)
    signal, noise = values[dim], values[dim + 1 :].sum()
    Z = X * (np.sqrt(2 * nu) / values[:dim])
    k, slope = compute_correlation_and_slope(compute_self_distances(Z), nu)
    # Factorising K/signal saves two passes over the matrix.
    factor, diagonal = factorise_with_jitter(k, (noise + jitter) / signal)
    if fit_mean:
        # The best constant has a closed form, and being optimal it adds nothing to the gradient.
        weights = lapack.dpotrs(factor, np.ones(n), lower=True)[0]
        y = y - weights @ y / weights.sum()
    alpha = lapack.dpotrs(factor, y, lower=True)[0]
    if fit_signal:
        fitted_signal = max(y @ alpha / n, 1e-100)
        signal, noise = fitted_signal, noise * fitted_signal / signal
    misfit = y @ alpha / signal
    value = 0.5 * (misfit + n * np.log(2 * np.pi * signal)) + np.log(factor.diagonal()).sum()

    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    A = blas.dsyr(-1 / signal, alpha, a=inverse, lower=True, overwrite_a=True).T  # signal·A, upper triangle only
    trace = A.trace()
    np.fill_diagonal(A, 0.0)
    A *= slope
    gradient = np.empty(len(theta))
    gradient[:dim] = (A.sum(0) + A.sum(1)) @ (Z * Z) - 2 * np.einsum("ij,ij->j", Z, A @ Z)
    gradient[dim] = 0.5 * (n - misfit - diagonal * trace)
    gradient[dim + 1 :] = 0.5 * noise / signal * trace
    return float(value), gradient
