"""pycma's CMA-ES (Hansen), restarted with twice the population each time (IPOP; Auger and Hansen, 2005)."""

from collections.abc import Callable

import cma
import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import require_counts, require_within
from .libraries.restarts import Oracle, Restarted

SPACE = {"sigma": (0.05, 0.3), "population": (4, 40, "log")}

Fitness = Callable[[np.ndarray], float]


class CmaEs(Restarted):
    """CMA-ES with initial step size `sigma`, as a fraction of each variable's range.

    pycma's augmented Lagrangian handles constraints.
    """

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        sigma: float = 0.2,
        population: int | None = None,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        self.sigma = sigma
        self.population = 4 + int(3 * np.log(dim)) if population is None else population
        require_within(1e-12, 1, sigma=sigma)
        require_counts(3, population=self.population)

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        # The same random stream as pycma's `seed` option, without modifying NumPy's global state.
        self._sample_normal = np.random.RandomState(self.library_seed(rng)).randn
        super().search(archive, rng)

    def attempt(self, oracle: Oracle, completed_count: int, rng: np.random.Generator) -> None:
        options = {
            "bounds": [0, 1],
            "popsize": min(self.population * 2**completed_count, max(self.population, self.budget)),
            "randn": self._sample_normal,
            "seed": np.nan,
            "verbose": -10,
        }
        if self.dim == 1:
            options["maxstd"] = np.inf  # pycma cannot cap the step size in one dimension
        strategy = cma.CMAEvolutionStrategy(rng.uniform(0.1, 0.9, self.dim), self.sigma, options)
        lagrangian = None
        if oracle.archive.constraints:
            lagrangian = cma.ConstrainedFitnessAL(oracle.objective, oracle.constraints, logging=0, archives=())
        run_generation = self._generation(strategy, oracle, lagrangian)
        while not strategy.stop():
            run_generation()
            if lagrangian:
                lagrangian.update(strategy)

    def _generation(
        self, strategy: cma.CMAEvolutionStrategy, oracle: Oracle, lagrangian: Fitness | None
    ) -> Callable[[], None]:
        """Return a function that advances `strategy` by one generation, evaluated by `lagrangian` or else `oracle`."""

        def run_generation() -> None:
            points = strategy.ask()
            values = map(lagrangian, points) if lagrangian else oracle.objectives(np.array(points))
            strategy.tell(points, list(values))

        return run_generation
