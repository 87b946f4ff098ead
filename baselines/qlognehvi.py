"""BoTorch's log noisy expected hypervolume improvement (Daulton et al., 2021; Ament et al., 2023)."""

from collections.abc import Callable
from operator import itemgetter

import numpy as np
import torch
from botorch.acquisition import AcquisitionFunction, LinearMCObjective
from botorch.acquisition.logei import qLogNoisyExpectedImprovement
from botorch.acquisition.multi_objective.logei import qLogNoisyExpectedHypervolumeImprovement
from botorch.acquisition.multi_objective.objective import IdentityMCMultiOutputObjective
from botorch.acquisition.multi_objective.utils import get_default_partitioning_alpha
from botorch.fit import fit_gpytorch_mll
from botorch.models import ModelListGP, SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.mlls import ExactMarginalLogLikelihood
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts
from .models.training_set import training_rows
from .operators.designs import sobol
from .operators.scalarisations import ideal_and_span, normalise

SPACE = {"batch": (1, 8), "samples": (32, 256, "log"), "restarts": (2, 20), "raw_samples": (64, 1024, "log")}


class QLogNehvi(Algorithm):
    """One default `SingleTaskGP` per objective, and a batch chosen greedily by multi-start L-BFGS-B."""

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        batch: int = 1,
        samples: int = 128,
        restarts: int = 10,
        raw_samples: int = 512,
        window: int = 500,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(batch=batch, samples=samples, restarts=restarts)
        require_counts(restarts, raw_samples=raw_samples)
        require_counts(4, window=window)
        self.batch, self.samples, self.window = batch, samples, window
        self.restarts, self.raw_samples = restarts, raw_samples

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(sobol(max(2, min(2 * (self.dim + 1), self.budget // 2)), self.dim, rng))
        unit_bounds = torch.tensor([[0.0] * self.dim, [1.0] * self.dim], dtype=torch.float64)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(rng.integers(2**31)))
            while archive.remaining:
                points, _ = optimize_acqf(
                    self._build_acquisition(archive, rng),
                    unit_bounds,
                    q=min(self.batch, archive.remaining),
                    num_restarts=self.restarts,
                    raw_samples=self.raw_samples,
                    options={"batch_limit": 5, "init_batch_limit": 32, "maxiter": 200},
                    sequential=True,
                )
                archive.evaluate(points.numpy())

    def _build_acquisition(self, archive: Archive, rng: np.random.Generator) -> AcquisitionFunction:
        rows, values = training_rows(archive.penalised, self.window, rng), normalise(archive.F)
        outputs = np.hstack([-values, archive.G / ideal_and_span(archive.G)[1]])  # BoTorch maximises
        X, Y = torch.from_numpy(archive.X[rows]), torch.from_numpy(outputs[rows])
        columns = range(archive.objectives, Y.shape[1])
        constraints: list[Callable[[torch.Tensor], torch.Tensor]] | None = [
            itemgetter((..., column)) for column in columns
        ] or None
        models = [SingleTaskGP(X, column) for column in Y.split(1, dim=1)]
        for model in models:
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        sampler = SobolQMCNormalSampler(torch.Size([self.samples]))
        if archive.objectives == 1:
            # In one dimension, hypervolume improvement equals scalar improvement.
            model = ModelListGP(*models) if constraints else models[0]
            first_output = LinearMCObjective(torch.eye(len(models), dtype=torch.float64)[0])
            return qLogNoisyExpectedImprovement(
                model, X, sampler=sampler, objective=first_output, constraints=constraints
            )
        # A tenth of the front's extent beyond its nadir; where it has no extent, a tenth of the archive's.
        front = values[archive.front()]
        extent = np.ptp(front, axis=0)
        reference = front.max(axis=0) + 0.1 * np.where(extent > 0, extent, 1.0)
        return qLogNoisyExpectedHypervolumeImprovement(
            ModelListGP(*models),
            (-reference).tolist(),
            X,
            sampler=sampler,
            objective=IdentityMCMultiOutputObjective(list(range(archive.objectives))),
            constraints=constraints,
            prune_baseline=True,
            alpha=get_default_partitioning_alpha(archive.objectives),
        )
