"""SciPy's COBYQA (Ragonneau and Zhang), restarted from uniform points."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import NonlinearConstraint, minimize

from .contract.base import require_within
from .libraries.restarts import Oracle, Restarted

SPACE = {"radius": (0.02, 0.5, "log"), "final_radius": (1e-9, 1e-3, "log")}


class Cobyqa(Restarted):
    """Trust-region search on quadratic models. `radius` and `final_radius` are fractions of each variable's range."""

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        radius: float = 0.1,
        final_radius: float = 1e-6,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_within(1e-12, 0.5, radius=radius)
        require_within(0, radius, final_radius=final_radius)
        self.radius, self.final_radius = radius, final_radius

    def attempt(self, oracle: Oracle, completed_count: int, rng: np.random.Generator) -> None:
        minimize(
            oracle.objective,
            rng.random(self.dim),
            method="COBYQA",
            bounds=[(0, 1)] * self.dim,
            constraints=NonlinearConstraint(oracle.constraints, -np.inf, 0) if oracle.archive.constraints else (),
            options={"initial_tr_radius": self.radius, "final_tr_radius": self.final_radius},
        )
