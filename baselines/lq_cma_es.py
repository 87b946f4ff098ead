"""pycma's lq-CMA-ES (Hansen, 2019): a linear or quadratic surrogate ranks the population while it is accurate."""

from collections.abc import Callable

import cma
from cma.fitness_models import SurrogatePopulation

from .cma_es import CmaEs, Fitness
from .libraries.restarts import Oracle

SPACE = {"sigma": (0.05, 0.3), "population": (4, 40, "log")}


class LqCmaEs(CmaEs):
    """The method of `cma.fmin_lq_surr2`: each generation includes the model's optimum; a restart resets the model."""

    def _generation(
        self, strategy: cma.CMAEvolutionStrategy, oracle: Oracle, lagrangian: Fitness | None
    ) -> Callable[[], None]:
        surrogate = SurrogatePopulation(lagrangian or oracle.objective)

        def run_generation() -> None:
            points = strategy.ask()
            strategy.tell(points, surrogate(points))
            strategy.countevals = surrogate.evaluations
            strategy.inject([surrogate.model.xopt])

        return run_generation
