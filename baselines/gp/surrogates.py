"""Gaussian processes with incremental updates from a growing archive."""

from collections.abc import Sequence

import numpy as np

from ..models.training_set import training_rows
from .process import GaussianProcess


def unit_cube_gp(dim: int, nu: float = 2.5) -> GaussianProcess:
    """Return a Gaussian process with Matérn smoothness `nu` for inputs in the `dim`-dimensional unit cube.

    Its length-scale prior grows with √`dim` (Hvarfner et al., 2024).
    """
    median = np.sqrt(dim) / 2
    return GaussianProcess(
        dim,
        nu=nu,
        length_scale=median,
        length_scale_bounds=(0.005, 200.0),
        length_scale_prior=(median, 1.5),
        signal_bounds=(0.01, 1e3),
        noise=1e-3,
        noise_bounds=(1e-8, 1.0),
        fit_mean=True,
        warm_start=True,
        max_iterations=25,
        tolerance=1e-4,
    )


class Surrogates:
    """One model per column of the targets.

    Hyperparameters are tuned, on at most `tuning_window` points, whenever the archive has grown by the fraction
    `growth`. The `window` training points are selected at the same time; newer points are appended in O(n²).
    """

    def __init__(
        self,
        models: Sequence[GaussianProcess],
        rng: np.random.Generator,
        window: int,
        growth: float,
        tuning_window: int = 200,
    ) -> None:
        self.models, self._rng = models, rng
        self._window, self._tuning_window, self.growth = window, min(window, tuning_window), growth
        self._rows = np.empty(0, dtype=int)
        self._count_at_tuning = 0

    def update(self, X: np.ndarray, Y: np.ndarray, ranking_values: np.ndarray | None = None) -> None:
        """Update the models with all points, `X` (n, dim) and `Y` (n, m).

        The training window prefers rows with low `ranking_values`, which default to `Y`.
        """
        ranking_values = Y if ranking_values is None else ranking_values
        if len(X) >= self._count_at_tuning + self.growth * min(self._count_at_tuning, self._window):
            self._count_at_tuning = len(X)
            tuning_rows = training_rows(ranking_values, self._tuning_window, self._rng)
            self._rows = training_rows(ranking_values, self._window, self._rng)
            for model, y in zip(self.models, Y.T, strict=True):
                model.tune_hyperparameters(X[tuning_rows], y[tuning_rows])
                model.condition_on(X[self._rows], y[self._rows])
        elif len(X) > self._count:
            self._rows = np.append(self._rows, np.arange(self._count, len(X)))
            for model, y in zip(self.models, Y.T, strict=True):
                model.extend(X[self._rows], y[self._rows])
        self._count: int = len(X)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q, m) means and standard deviations at `X`."""
        mean, std = np.transpose([model.predict(X) for model in self.models], (1, 2, 0))
        return mean, std
