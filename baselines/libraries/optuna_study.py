"""An Optuna study over an archive, with Optuna's own integers, categories and constraints."""

from abc import abstractmethod

import numpy as np
import optuna
from numpy.typing import ArrayLike

from ..contract.archive import Archive
from ..contract.base import Algorithm, require_counts


class OptunaSearch(Algorithm):
    """Base class of the Optuna optimisers. The sampler starts after `initial` uniformly sampled trials."""

    def __init__(self, budget: int, dim: int, bounds: ArrayLike, seed: int | None = None, initial: int = 10) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(initial=initial)
        self.initial = initial

    @abstractmethod
    def sampler(self, seed: int) -> optuna.samplers.BaseSampler: ...

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        seed = self.library_seed(rng)
        if not archive.objectives:
            # A study needs the objective count, which requires an evaluation. The first trial is independent of it.
            archive.evaluate(self._suggest_point(self._create_study(1, seed).ask(), archive))
        study = self._create_study(archive.objectives, seed)
        for index in range(self.budget):
            trial = study.ask()
            point = self._suggest_point(trial, archive)
            row = index if index < len(archive) else archive.evaluate_to_rows(point)[0]
            if archive.failures == len(archive):
                study.tell(trial, state=optuna.trial.TrialState.FAIL)
                continue
            # Report later failures as the worst values: a sampler ignores a failed trial, and would resample it.
            for name, value in enumerate(archive.G[row]):
                trial.set_constraint(f"g{name}", value)
            study.tell(trial, archive.F[row].tolist())

    def _create_study(self, objective_count: int, seed: int) -> optuna.Study:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            return optuna.create_study(directions=["minimize"] * objective_count, sampler=self.sampler(seed))
        finally:
            optuna.logging.set_verbosity(verbosity)

    def _suggest_point(self, trial: optuna.Trial, archive: Archive) -> np.ndarray:
        """Return the unit-cube point that `trial` suggests for the variables of `archive`."""
        point = np.zeros(self.dim)
        for axis, (kind, low, high) in enumerate(zip(archive.kinds, *self.bounds, strict=True)):
            name, min_integer, max_integer = f"x{axis}", int(np.ceil(low)), int(np.floor(high))
            if kind == "real":
                point[axis] = trial.suggest_float(name, 0, 1)
            elif low < high:
                integer_value = (
                    trial.suggest_int(name, min_integer, max_integer)
                    if kind == "integer"
                    else trial.suggest_categorical(name, range(min_integer, max_integer + 1))
                )
                point[axis] = (integer_value - low) / (high - low)
        return point
