"""SAMO-COBRA's surrogate of the objectives and of the violation of each constraint's margin."""

import numpy as np

from ..contract.archive import Archive
from ..gp.encoding import Encoding
from ..operators.scalarisations import ideal_and_span
from .rbf import KernelChoice, RbfSurrogate
from .training_set import training_rows

INITIAL_EPSILON, MAX_EPSILON = 0.04, 0.08
RESELECTION_GROWTH = 1.25  # the interpolants are chosen again when the archive has grown by this factor
RECENT_COUNT = 20
OUTLIER_THRESHOLD = 10.0  # times a constraint's median size


class CobraModel:
    def __init__(self, archive: Archive, window: int, rng: np.random.Generator) -> None:
        self._archive, self._window, self._rng = archive, window, rng
        self._encode = Encoding(archive)
        self.epsilon = np.full(archive.constraints, INITIAL_EPSILON)
        self._choice: KernelChoice | None = None
        self._processed_count, self._count_at_selection = len(archive), 0

    def update(self) -> None:
        """Adapt the constraint margins to the new evaluations, and refit the surrogate."""
        archive = self._archive
        for satisfied_mask in archive.G[self._processed_count :][~archive.failed[self._processed_count :]] <= 0:
            self.epsilon = np.minimum(self.epsilon * np.where(satisfied_mask, 0.9, 1.1), MAX_EPSILON)
        self._processed_count = len(archive)
        if len(archive) >= RESELECTION_GROWTH * self._count_at_selection:
            self._choice, self._count_at_selection = None, len(archive)
        rows = archive.worked
        rows = rows[training_rows(archive.penalised[rows], self._window, self._rng)]
        # Very large values far outside the feasible region would make an interpolant oscillate inside it.
        ideal, span = compute_objective_range(archive)
        F = np.minimum(archive.F[rows], ideal + span * _compress_outliers((archive.F[rows] - ideal) / span, 1.0))
        median_magnitude = np.median(np.abs(archive.G[rows]), axis=0)
        G = _compress_outliers(
            archive.G[rows] / np.where(median_magnitude > 0, median_magnitude, 1.0), OUTLIER_THRESHOLD
        )
        self._ranges = ideal_and_span(G)[1]
        validation_mask = np.isin(rows, archive.front()) | (rows >= len(archive) - RECENT_COUNT)
        self._surrogate = RbfSurrogate(
            self._encode_inputs(archive.X[rows]), np.hstack([F, G]), self._choice, validation_mask
        )
        self._choice = self._surrogate.choice

    def predict(self, points: np.ndarray, optimistic: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q, m) objectives and (q,) margin violations at unit-cube `points`.

        If `optimistic`, the surrogate's uncertainty is subtracted from its predictions.
        """
        predictions = self._surrogate.predict_outputs(self._encode_inputs(points), optimistic)
        F, G = np.hsplit(predictions, [self._archive.objectives])
        return F, np.maximum(G / self._ranges + self.epsilon**2, 0).sum(axis=1)

    def _encode_inputs(self, points: np.ndarray) -> np.ndarray:
        return 2 * self._encode(points) - 1


def compute_objective_range(archive: Archive) -> tuple[np.ndarray, np.ndarray]:
    """Return each objective's minimum in `archive`, and a span that covers the feasible and most initial values."""
    ideal, span = ideal_and_span(archive.F)
    if not archive.constraints or archive.feasible.sum() < 5:
        return ideal, span
    initial_quartile = np.quantile(archive.F[: 4 * archive.X.shape[1]], 0.75, axis=0)
    return ideal, np.maximum(np.maximum(archive.F[archive.feasible].max(axis=0), initial_quartile) - ideal, 1e-9 * span)


def _compress_outliers(values: np.ndarray, limit: float) -> np.ndarray:
    """Return `values` unchanged up to `limit`, and compressed logarithmically above it."""
    return np.minimum(values, limit) + np.log1p(np.maximum(values - limit, 0))
