"""SAMO-COBRA's infill criterion: the hypervolume that predictions add to the front, if they are predicted feasible."""

import numpy as np

from ..contract.archive import Archive
from ..operators.hypervolume_gain import BoxGain, Gain, RayGain, UpperBounds
from .cobra_model import compute_objective_range

# The offset from the front's nadir to the reference point, as fractions of the range of all values. A fraction of the
# front's range would shrink with the front, and confine the search to one cluster.
MIN_REFERENCE_OFFSET, MAX_REFERENCE_OFFSET = 0.1, 3.0


class Infill:
    """Infill criterion relative to the feasible front. For up to three objectives, `corners` bound that front."""

    def __init__(self, archive: Archive, corners: UpperBounds, rng: np.random.Generator) -> None:
        self._ideal, self._span = compute_objective_range(archive)
        front = self._normalise_values(archive.F[archive.front()] if archive.feasible.any() else archive.F[:0])
        # The user's reference point is unknown, so sample one per batch: near ones refine the front, far ones extend
        # it.
        nadir = front.max(axis=0) if len(front) else np.ones(archive.objectives)
        reference = nadir + MIN_REFERENCE_OFFSET * (MAX_REFERENCE_OFFSET / MIN_REFERENCE_OFFSET) ** rng.random()
        self._front = np.ascontiguousarray(front.T, np.float32)
        self._gain: Gain = (
            BoxGain((corners.defining - self._ideal) / self._span, reference, rng)
            if archive.objectives <= 3
            else RayGain(front, reference, rng)
        )

    def _normalise_values(self, values: np.ndarray) -> np.ndarray:
        return ((values - self._ideal) / self._span).clip(-1e3, 1e3)

    def penalties(self, predictions: np.ndarray) -> np.ndarray:
        """Return, for each y in `predictions`, the largest ∏(1 + y − f) − 1 over dominating front points f, or 0."""
        product = np.ones((len(predictions), self._front.shape[1]), np.float32)
        for column, members in zip(self._normalise_values(predictions).T.astype(np.float32), self._front, strict=True):
            excess = column[:, None] - members
            product *= (excess >= 0) * (1 + excess)
        return product.max(axis=1, initial=1.0) - 1.0

    def gains(self, predictions: np.ndarray) -> np.ndarray:
        return self._gain(self._normalise_values(predictions))

    def add(self, prediction: np.ndarray) -> None:
        """Add a selected point's `prediction` to the front."""
        self._gain.add(self._normalise_values(prediction))
