"""RF-LCB-PBI (Laskaris et al., algorithm 2): forests score Sobol candidates by a penalised lower confidence bound."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .models.forest import forest_predictions
from .operators.designs import sobol, sobol_weights
from .operators.scalarisations import normalise, penalty_boundary_intersection

SPACE = {
    "window": (50, 250),
    "candidates": (50, 400),
    "weights": (5, 50),
    "trees": (10, 100),
    "kappa": (0.01, 2.0, "log"),
    "theta": (1.0, 10.0),
    "crowding": (0.001, 1.0, "log"),
}
# The hyperparameters that the language model generated. The constructor's defaults are the paper's tuned values.
UNTUNED = {"window": 150, "candidates": 200, "weights": 15, "trees": 20, "kappa": 0.1, "theta": 5.0, "crowding": 0.1}

NEIGHBOURS = 3


class RfLcbPbi(Algorithm):
    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        window: int = 99,
        candidates: int = 195,
        weights: int = 41,
        trees: int = 53,
        kappa: float = 0.02506,
        theta: float = 5.587,
        crowding: float = 0.002024,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(window=window, candidates=candidates, weights=weights, trees=trees)
        require_within(0, np.inf, kappa=kappa, theta=theta, crowding=crowding)
        self.window, self.candidates, self.weights, self.trees = window, candidates, weights, trees
        self.kappa, self.theta, self.crowding = kappa, theta, crowding

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(sobol(max(min(max(5, 2 * self.dim + 1), self.budget // 4), 1), self.dim, rng))
        recent = slice(-self.window, None)
        while archive.remaining:
            values, pool = normalise(archive.penalised), archive.snap(sobol(self.candidates, self.dim, rng))
            mean, std = forest_predictions(archive.X[recent], values[recent], pool, rng, self.trees, "sqrt")
            bound = mean - self.kappa * std
            weights = sobol_weights(self.weights, archive.objectives, rng)
            score = penalty_boundary_intersection(bound, weights, self.theta).min(axis=0)
            isolation = np.sort(cdist(bound, values[archive.front()]), axis=1)[:, :NEIGHBOURS].mean(axis=1)
            archive.evaluate(pool[(score - self.crowding * isolation).argmin()])
