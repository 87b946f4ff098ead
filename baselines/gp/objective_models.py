"""One Gaussian process per objective, refitted on a sliding window of recent points."""

import numpy as np

from .process import GaussianProcess

COLD_ITERATIONS = 100
COLD_TOLERANCE = 1e-6


class ObjectiveModels:
    """Per-objective models with warm starts, since overlapping windows have nearly the same likelihood.

    Every `cold_every`-th fit is a cold start with restarts; the other fits take `warm_iterations` steps from the last
    optimum. With `cold_every=1`, every fit is a cold start, as in the paper.
    """

    def __init__(self, models: list[GaussianProcess], cold_every: int, warm_iterations: int, restarts: int = 0) -> None:
        self.models, self.cold_every, self.warm_iterations, self.restarts = (
            models,
            cold_every,
            warm_iterations,
            restarts,
        )
        self._fits = 0

    def fit(self, X: np.ndarray, F: np.ndarray) -> None:
        cold = self._fits % self.cold_every == 0
        self._fits += 1
        for model, y in zip(self.models, F.T, strict=True):
            model.warm_start, model.restarts = not cold, self.restarts if cold else 0
            model.max_iterations, model.tolerance = COLD_ITERATIONS if cold else self.warm_iterations, COLD_TOLERANCE
            model.fit(X, y)

    def predict(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the (q, m) means and standard deviations at `X`. As in scikit-learn, the latter include noise."""
        predictions = np.array([model.predict(X, with_noise=True) for model in self.models])  # (m, 2, q)
        return predictions[:, 0].T, predictions[:, 1].T
