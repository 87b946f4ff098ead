"""Bayesian optimisation of one objective by an optimistic confidence bound."""

from numpy.typing import ArrayLike

from .contract.base import require_within
from .gp.acquisition import Acquisition, ConfidenceBound
from .gp.single_objective import SingleObjectiveSearch

SPACE = {"kappa": (0.1, 4.0, "log"), "nu": [0.5, 1.5, 2.5], "initial": (2, 30), "window": (50, 400)}


class GpUcb(SingleObjectiveSearch):
    """Bayesian optimisation that minimises mean − `kappa`·std: the upper confidence bound of the negated objective."""

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        kappa: float = 1.5,
        nu: float = 2.5,
        initial: int = 10,
        window: int = 300,
    ) -> None:
        super().__init__(budget, dim, bounds, seed, nu, initial, window)
        require_within(0, 100, kappa=kappa)
        self.kappa = kappa

    def acquisition(self) -> Acquisition:
        return ConfidenceBound(self.kappa)
