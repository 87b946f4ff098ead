"""RF-ParEGO-Batch (Laskaris et al., algorithm 3): forests score a Latin hypercube under random weights."""

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .models.forest import forest_predictions
from .operators.designs import latin_hypercube
from .operators.scalarisations import normalise, random_weights, tchebycheff

SPACE = {
    "candidates": (50, 400),
    "window": (50, 250),
    "batch": (1, 8),
    "trees": (5, 100),
    "features": ["sqrt", 0.5, 0.75, 1.0],
    "min_leaf": (1, 5),
    "beta": (0.05, 5.0, "log"),
}
# The hyperparameters that the language model generated. The constructor's defaults are the paper's tuned values.
UNTUNED = {"candidates": 200, "window": 100, "batch": 1, "trees": 50, "features": "sqrt", "min_leaf": 1, "beta": 2.0}


class RfParego(Algorithm):
    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        candidates: int = 133,
        window: int = 130,
        batch: int = 4,
        trees: int = 10,
        features: float | str = 0.75,
        min_leaf: int = 2,
        beta: float = 0.1017,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(window=window, batch=batch, trees=trees, min_leaf=min_leaf)
        require_counts(batch, candidates=candidates)
        require_within(0, np.inf, beta=beta)
        if features != "sqrt" and (isinstance(features, str) or not 0 < features <= 1):
            raise ValueError(f'features must be "sqrt" or a fraction in (0, 1], not {features!r}')
        self.candidates, self.window, self.batch, self.beta = candidates, window, batch, beta
        self.trees, self.features, self.min_leaf = trees, features, min_leaf

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(latin_hypercube(max(2 * self.dim + 1, 10), self.dim, rng))
        while archive.remaining:
            X, values = archive.X[-self.window :], normalise(archive.penalised)[-self.window :]
            pool = archive.snap(latin_hypercube(self.candidates, self.dim, rng))
            mean, std = forest_predictions(X, values, pool, rng, self.trees, self.features, self.min_leaf)
            weights = random_weights(self.batch, archive.objectives, rng)
            selected_indices: list[int] = []
            for bound in tchebycheff(mean, weights) - self.beta * tchebycheff(std, weights):
                bound[selected_indices] = np.inf
                selected_indices.append(int(bound.argmin()))
            archive.evaluate(pool[selected_indices])
