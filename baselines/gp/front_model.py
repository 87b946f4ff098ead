"""The surrogate of `gp-hvi`: an estimate of the front, and selection between two model families."""

from collections.abc import Callable

import moocore
import numpy as np

from ..contract.archive import Archive
from ..operators.scalarisations import ideal_and_span
from .front_families import QuadraticFamily, SpectralFamily

_INITIAL_COMPARISONS = 3
_COMPARISON_INTERVAL = 4
# With few points, a near tie selects the quadratic family, which is cheaper and easier to search. With many points it
# needs a clear margin: the spectral family then benefits most from its radius model, which the comparison does not
# measure.
_DENSE_POINTS_PER_VARIABLE = 20  # points per variable
_SPARSE_THRESHOLD, _DENSE_THRESHOLD = -0.3, 0.7


class FrontModel:
    """Surrogate that normalises objectives by the front and selects the family with the smaller recent errors.

    The other family is updated only for a comparison, in which both predict a held-out batch.
    """

    def __init__(self, archive: Archive, rng: np.random.Generator, window: int, iterations: int, noisy: bool) -> None:
        self._archive, self._window, self.noisy = archive, window, noisy
        self.poor = np.quantile(archive.F[~archive.failed], 0.75, axis=0)  # upper quartile of the initial design
        self._spectral = SpectralFamily(archive, rng, window, iterations)
        self._quadratic = QuadraticFamily(archive, rng, window, noisy)
        self._log_error_ratio = 0.0  # the log of the spectral family's recent errors over the quadratic one's
        self._batch_count, self.quadratic_leads = 0, True
        self.front = archive.front()

    @property
    def _is_comparison_batch(self) -> bool:
        return self._batch_count <= _INITIAL_COMPARISONS or self._batch_count % _COMPARISON_INTERVAL == 0

    def update(self) -> None:
        """Update the models, `front` (archive row indices) and their normalised `front_values`."""
        archive = self._archive
        self._batch_count += 1
        is_sparse = len(archive) < _DENSE_POINTS_PER_VARIABLE * len(archive.kinds)
        self.quadratic_leads = self._log_error_ratio > (_SPARSE_THRESHOLD if is_sparse else _DENSE_THRESHOLD)
        self._update_normalisation()
        rows = np.flatnonzero(~archive.failed)
        X, values, front = archive.X[rows], self.normalised(archive.F[rows]), archive.front()
        data = (X, values, self.normalised(archive.F[front]), archive.penalised[rows])
        if self.quadratic_leads or self._is_comparison_batch:
            self._quadratic.update_models(*data)
        if not self.quadratic_leads or self._is_comparison_batch:
            self._spectral.update_models(*data, is_selected=not self.quadratic_leads)
        if self.noisy and archive.feasible.any():
            # Noise biases the observed front, so estimate the front from the posterior means.
            rows = np.union1d(front, self.front[-self._window :])
            rows = np.union1d(rows[archive.feasible[rows]], np.flatnonzero(archive.feasible)[-self._window :])
            values = (self._quadratic if self.quadratic_leads else self._spectral).predict_objectives(
                archive.X[rows], 0.0
            )
            best = moocore.is_nondominated(values) if archive.objectives > 1 else [values.argmin()]
            self.front, self.front_values = rows[best], values[best]
        else:
            self.front, self.front_values = front, data[2]

    def _update_normalisation(self) -> None:
        F = self._archive.F
        front = F[self._archive.front()]
        self._ideal = front.min(axis=0)
        extent = np.ptp(front, axis=0)
        typical_range = np.maximum(self.poor - self._ideal, extent)
        self._saturation_threshold = 2 * np.where(typical_range > 1e-100, typical_range, ideal_and_span(F)[1])
        self._span = np.maximum(extent, 0.01 * self._saturate_excess(ideal_and_span(F)[1]))

    def normalised(self, values: np.ndarray) -> np.ndarray:
        return self._saturate_excess(values - self._ideal) / self._span

    def _saturate_excess(self, excess: np.ndarray) -> np.ndarray:
        # Saturate at twice the threshold, because a very large penalty would dominate the scale.
        return np.minimum(excess, self._saturation_threshold) + self._saturation_threshold * (
            1 - 1 / np.maximum(excess / self._saturation_threshold, 1)
        )

    def draw_predictor(self, rng: np.random.Generator) -> Callable[[np.ndarray, float], np.ndarray]:
        """Return a function from (q, dim) points and `optimism` to (q, m) normalised objectives, drawn with `rng`."""
        return self._quadratic.predict_objectives if self.quadratic_leads else self._spectral.draw_predictor(rng)

    def guesses(self, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
        """Return Newton-step candidates from `parents` if the quadratic family is selected, and otherwise None."""
        return self._quadratic.propose_newton_steps(parents, rng) if self.quadratic_leads else None

    def judge(self, count: int) -> None:
        """Score the models on the last `count` evaluations, which must not yet be in the training set."""
        success_mask = ~self._archive.failed[-count:]
        if not success_mask.any():
            return
        X, values = self._archive.X[-count:][success_mask], self.normalised(self._archive.F[-count:][success_mask])
        if not self.quadratic_leads:
            self._spectral.update_win_rate(X, values)
        if self._is_comparison_batch:
            spectral_error, quadratic_error = (
                np.abs(family.predict_objectives(X, 0.0) - values).sum(axis=1) + 1e-9
                for family in (self._spectral, self._quadratic)
            )
            self._log_error_ratio += 0.3 * (
                np.log(spectral_error / quadratic_error).clip(-2, 2).mean() - self._log_error_ratio
            )
