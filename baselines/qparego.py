"""qParEGO as BoFire ships it: noisy expected improvement of a random Tchebycheff scalarisation, one point a step."""

import numpy as np
import pandas as pd
from bofire.data_models.acquisition_functions import api as acquisition_functions
from bofire.data_models.api import Domain
from bofire.data_models.features.api import ContinuousInput, ContinuousOutput
from bofire.data_models.objectives.api import MinimizeObjective, MinimizeSigmoidObjective
from bofire.strategies.api import QparegoStrategy, SoboStrategy
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts
from .models.training_set import training_rows
from .operators.scalarisations import ideal_and_span

SPACE = {"window": (100, 500)}

STEEPNESS = 1000  # of the sigmoid that models a constraint, scaled to its range: BoTorch's own default
ACQUISITIONS = ("qNEI", "qLogNEI")  # BoFire's default up to 0.5, and from 0.6


class Qparego(Algorithm):
    """BoFire's `QparegoStrategy` with an explicit `acquisition`, fitted to at most `window` evaluations."""

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        window: int = 500,
        acquisition: str = "qNEI",
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(4, window=window)
        if acquisition not in ACQUISITIONS:
            raise ValueError(f"acquisition must be one of {', '.join(ACQUISITIONS)}, not {acquisition!r}")
        self.window, self.acquisition = window, acquisition

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(rng.random((max(2, min(2 * self.dim, self.budget // 2)), self.dim)))
        inputs = [ContinuousInput(key=f"x{i}", bounds=(0, 1)) for i in range(self.dim)]
        outputs = [ContinuousOutput(key=f"f{i}", objective=MinimizeObjective()) for i in range(archive.objectives)]
        constraint_objective = MinimizeSigmoidObjective(tp=0, steepness=STEEPNESS)
        outputs += [ContinuousOutput(key=f"g{i}", objective=constraint_objective) for i in range(archive.constraints)]
        columns = [feature.key for feature in (*inputs, *outputs)]
        domain, seed = Domain.from_lists(inputs=inputs, outputs=outputs), int(rng.integers(2**31))
        # BoFire cannot scalarise one objective, so that case uses only the acquisition function.
        strategy_class = QparegoStrategy if archive.objectives > 1 else SoboStrategy
        acquisition_function = getattr(acquisition_functions, self.acquisition)()
        strategy = strategy_class.make(domain=domain, acquisition_function=acquisition_function, seed=seed)
        while archive.remaining:
            rows = training_rows(archive.penalised, self.window, rng)
            table = np.hstack([archive.X, archive.F, archive.G / ideal_and_span(archive.G)[1]])
            strategy.tell(pd.DataFrame(table[rows], columns=columns), replace=True)
            archive.evaluate(strategy.ask(1)[columns[: self.dim]].to_numpy(float))
