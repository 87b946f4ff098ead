"""pymoo's MOEA/D (Zhang and Li, 2007): one member for each direction, improved by its neighbours' offspring."""

import numpy as np
from pymoo.algorithms.moo.moead import MOEAD
from pymoo.core.population import Population
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM

from .contract.archive import Archive
from .libraries.pymoo_loop import PymooSearch

SPACE = {"population": (4, 60), "crossover_eta": (2.0, 40.0), "mutation_eta": (2.0, 40.0)}


class Moead(PymooSearch):
    default_crossover_eta = 20.0

    def directions(self, objectives: int) -> np.ndarray:
        return super().directions(objectives) if objectives > 1 else np.ones((self.population, 1))

    def first_size(self, objectives: int) -> int:
        return len(self.directions(objectives))

    def build(self, start: np.ndarray, objectives: int, mutation: PM) -> MOEAD:
        crossover = SBX(eta=self.crossover_eta, prob=1.0)
        return MOEAD(self.directions(objectives), sampling=start, crossover=crossover, mutation=mutation)

    def describe(self, members: Population, rows: np.ndarray, algorithm: MOEAD, archive: Archive) -> None:
        """Set penalised values on `members`, since pymoo's MOEA/D does not support constraints.

        The penalties change as `archive` grows, so the population's values are also updated.
        """
        values = archive.penalised
        members.set("X", archive.X[rows].copy(), "F", values[rows], "row", rows)
        if (archive.constraints or archive.failures) and algorithm.is_initialized:
            algorithm.pop.set("F", values[algorithm.pop.get("row")])
            algorithm.ideal = values.min(axis=0)
