"""SAMO-COBRA's radial basis interpolants, and the choice among them by leave-one-out error.

An interpolant is Kw + Pc with Pᵀw = 0, where P holds the tail's terms. Let Q be an orthonormal basis of P's columns
and Π = I − QQᵀ. Every kernel here is positive definite on the range of Π, so B = ΠKΠ + QQᵀ has a Cholesky factor,
and w = Gy with G = B⁻¹ − QQᵀ. Leaving point i out changes its prediction by exactly w_i / G_ii (Rippa, 1999).
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist

from ..gp.matern import distances

# Functions of r². The multiquadric is negated to make it positive definite; its interpolant stays the same.
KERNELS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cubic": lambda s: s * np.sqrt(s),
    "gaussian": lambda s: np.exp(-np.minimum(s, 60.0)),
    "multiquadric": lambda s: -np.sqrt(1 + s),
    "inverse quadratic": lambda s: 1 / (1 + s),
    "inverse multiquadric": lambda s: 1 / np.sqrt(1 + s),
    "thin plate": lambda s: 0.5 * s * np.log(s + 1e-300),
}
# Points d/10,000 apart make the smooth kernels singular in floating point. Relative to K's largest entry.
NUGGET = 1e-11


def apply_plog(y: np.ndarray) -> np.ndarray:
    return np.sign(y) * np.log1p(np.abs(y))


def invert_plog(z: np.ndarray) -> np.ndarray:
    # The cap keeps an extreme extrapolation finite, and products of several such values too.
    return np.sign(z) * np.expm1(np.minimum(np.abs(z), 100.0))


def build_tail_terms(X: np.ndarray) -> np.ndarray:
    return np.hstack([np.ones((len(X), 1)), X, X**2])


class Interpolant:
    """One kernel's fit to every column of (n, columns) targets. Q is the basis of the tail's terms."""

    def __init__(self, kernel: str, squared: np.ndarray, Q: np.ndarray, Y: np.ndarray) -> None:
        K = KERNELS[kernel](squared)
        K.flat[:: len(K) + 1] += NUGGET * max(K.max(), -K.min(), 1.0)
        self.kernel, self._Q, self._KQ = kernel, Q, K @ Q
        # ΠKΠ + QQᵀ = K − QHᵀ − HQᵀ: one symmetric update, in place.
        H = self._KQ - 0.5 * Q @ (Q.T @ self._KQ + np.eye(Q.shape[1]))
        B = blas.dsyr2k(-1.0, Q, H, beta=1.0, c=K.T, lower=True, overwrite_c=True)
        self._factor, error_code = lapack.dpotrf(B, lower=True, overwrite_a=True)
        if error_code:
            raise np.linalg.LinAlgError(f"the {kernel} kernel matrix is not positive definite")
        self.weights = lapack.dpotrs(self._factor, Y - Q @ (Q.T @ Y), lower=True)[0]
        self.coefficients = Q.T @ Y - self._KQ.T @ self.weights  # of the tail, in Q's coordinates

    @cached_property
    def _whitener(self) -> np.ndarray:
        """L⁻¹, where B = LLᵀ."""
        return lapack.dtrtri(self._factor, lower=True)[0]

    def compute_residuals(self) -> np.ndarray:
        """Return each target minus its leave-one-out prediction."""
        diagonal = np.einsum("ij,ij->j", self._whitener, self._whitener) - np.einsum("ij,ij->i", self._Q, self._Q)
        return self.weights / np.maximum(diagonal, 1e-300)[:, None]

    def compute_uncertainty(self, similarities: np.ndarray, tails: np.ndarray) -> np.ndarray:
        """Return the power function, from (q, n) kernel `similarities` and (q, rank) `tails` in Q's coordinates."""
        Q = self._Q
        # The error variance of the polynomial tail's fit, minus the part that the kernel explains.
        projection = tails @ self._KQ.T
        variance = KERNELS[self.kernel](np.zeros(1)) + np.einsum("ij,ij->i", (projection - 2 * similarities) @ Q, tails)
        remainder = similarities - projection
        whitened = blas.dtrmm(1.0, self._whitener, (remainder - remainder @ Q @ Q.T).T, lower=True)
        return np.sqrt(np.abs(variance - np.einsum("ij,ij->j", whitened, whitened)))


class KernelChoice(NamedTuple):
    """For each output, the name of its kernel and whether it is modelled as plog."""

    kernels: np.ndarray
    uses_plog: np.ndarray


class RbfSurrogate:
    """An interpolant for each column of Y, (n, outputs), at X, (n, d) in [−1, 1].

    Unless `choice` is given, each output uses the best of six kernels on untransformed or plog values. The error is
    measured on the rows in `validation_mask`, by default on all rows.
    """

    def __init__(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        choice: KernelChoice | None = None,
        validation_mask: np.ndarray | None = None,
    ) -> None:
        self._X = X
        targets = np.hstack([Y, apply_plog(Y)])
        mean, std = targets.mean(axis=0), targets.std(axis=0)
        std[std == 0] = 1.0
        # With fewer points than terms, the truncated SVD gives the tail of least norm.
        U, singular, Vt = np.linalg.svd(build_tail_terms(X), full_matrices=False)
        rank = np.count_nonzero(singular > 1e-7 * singular[0])
        Q, self._to_basis = U[:, :rank], Vt[:rank].T / singular[:rank]
        squared, standardised = cdist(X, X, "sqeuclidean"), (targets - mean) / std
        kernels = KERNELS if choice is None else dict.fromkeys(choice.kernels)
        fits = {kernel: Interpolant(kernel, squared, Q, standardised) for kernel in kernels}
        self.choice = choice or _select_kernels(list(fits.values()), Q, targets, std, validation_mask)
        self.fits = {kernel: fits[kernel] for kernel in self.choice.kernels}
        self._columns = np.arange(Y.shape[1]) + Y.shape[1] * self.choice.uses_plog
        self._mean, self._std = mean[self._columns], std[self._columns]

    def predict_outputs(self, X: np.ndarray, optimistic: bool = False) -> np.ndarray:
        """Return the (q, outputs) predictions at `X` in the original units, minus their uncertainty if `optimistic`."""
        squared, tails = distances(X, self._X) ** 2, build_tail_terms(X) @ self._to_basis
        standardised = np.empty((len(X), len(self._columns)))
        for kernel, fit in self.fits.items():
            outputs, k = np.flatnonzero(self.choice.kernels == kernel), KERNELS[kernel](squared)
            standardised[:, outputs] = (k @ fit.weights + tails @ fit.coefficients)[:, self._columns[outputs]]
            if optimistic:
                standardised[:, outputs] -= fit.compute_uncertainty(k, tails)[:, None]
        predictions = standardised * self._std + self._mean
        return np.where(self.choice.uses_plog, invert_plog(predictions), predictions)


def _select_kernels(
    fits: list[Interpolant], Q: np.ndarray, targets: np.ndarray, std: np.ndarray, validation_mask: np.ndarray | None
) -> KernelChoice:
    """Return the kernel and transform with the smallest leave-one-out error, in each output's original units.

    `targets` holds the untransformed values, then their plog.
    """
    outputs = targets.shape[1] // 2
    # A point with leverage 1 in the tail has no leave-one-out prediction.
    testable_mask = np.einsum("ij,ij->i", Q, Q) < 1 - 1e-6
    if validation_mask is not None:
        testable_mask &= validation_mask
    held_out = targets[testable_mask] - std * np.array([fit.compute_residuals()[testable_mask] for fit in fits])
    held_out[..., outputs:] = invert_plog(held_out[..., outputs:])
    errors = np.abs(held_out - np.tile(targets[testable_mask, :outputs], 2)).sum(axis=1)  # (kernels, 2 · outputs)
    best, uses_plog = np.divmod(errors.reshape(-1, outputs).argmin(axis=0), 2)
    return KernelChoice(np.array([fits[index].kernel for index in best]), uses_plog.astype(bool))
