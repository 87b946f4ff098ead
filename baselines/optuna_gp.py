"""Optuna's Gaussian-process sampler, at its defaults."""

import torch  # noqa: F401  (the sampler imports it only after its first trials, too late to report it missing)
from optuna.samplers import GPSampler

from .libraries.optuna_study import OptunaSearch

SPACE = {"initial": (2, 30)}


class OptunaGp(OptunaSearch):
    def sampler(self, seed: int) -> GPSampler:
        return GPSampler(seed=seed, n_startup_trials=self.initial)
