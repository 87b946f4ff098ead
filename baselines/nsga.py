"""pymoo's NSGA-II and NSGA-III."""

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM

from .libraries.pymoo_loop import PymooSearch

SPACE = {"population": (4, 60), "crossover_eta": (2.0, 40.0), "mutation_eta": (2.0, 40.0)}


class _Nsga(PymooSearch):
    def pymoo_seed(self, rng: np.random.Generator) -> int:
        """Return a separate seed drawn from `rng`, which reproduces the runs that users have stored and published."""
        return int(rng.integers(2**32))


class Nsga2(_Nsga):
    """NSGA-II (Deb et al., 2002), with pymoo's default operators."""

    default_crossover_eta = 15.0

    def build(self, start: np.ndarray, objectives: int, mutation: PM) -> NSGA2:
        return NSGA2(
            self.population, sampling=start, crossover=SBX(eta=self.crossover_eta, prob=0.9), mutation=mutation
        )


class Nsga3(_Nsga):
    """NSGA-III (Deb and Jain, 2014)."""

    default_crossover_eta = 30.0

    def build(self, start: np.ndarray, objectives: int, mutation: PM) -> NSGA3:
        directions = self.directions(objectives)
        size, crossover = max(self.population, len(directions)), SBX(eta=self.crossover_eta, prob=1.0)
        return NSGA3(directions, size, sampling=start, crossover=crossover, mutation=mutation)
