"""Global and local Gaussian-process steps for one objective. docs/gp-algorithms.md gives the method and its figures."""

import numpy as np
from numpy.typing import ArrayLike

from .contract.archive import Archive
from .contract.base import Algorithm, require_counts, require_within
from .gp.acquisition import ConfidenceBound
from .gp.feasibility import Feasibility
from .gp.noise import detect_noise
from .gp.single_objective import GlobalSearch, require_one_objective
from .gp.trust_region import TrustRegion
from .operators.designs import latin_hypercube

SPACE = {
    "global_share": (0.0, 0.9),
    "exploration": (0.2, 1.0),
    "kappa": (0.3, 4.0, "log"),
    "spacing": (0.03, 0.5, "log"),
}


class GpHybrid(Algorithm):
    """A mix of global `gp-ucb` steps, which are robust to ruggedness, and trust-region steps, which converge.

    Args:
        global_share: The fraction of steps that search the entire box, while exploring.
        exploration: The fraction of the budget spent exploring. After that all steps are local.
        kappa: The standard deviations that a global step subtracts from each prediction.
        spacing: The minimum distance between local points, as a fraction of the trust region's radius.
        window: The maximum number of training points of a model.
    """

    def __init__(
        self,
        budget: int,
        dim: int,
        bounds: ArrayLike,
        seed: int | None = None,
        global_share: float = 0.4,
        exploration: float = 0.6,
        kappa: float = 1.5,
        spacing: float = 0.2,
        window: int = 200,
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_within(0, 1, global_share=global_share, exploration=exploration, spacing=spacing)
        require_within(0, 100, kappa=kappa)
        require_counts(10, window=window)
        self.global_share, self.exploration = global_share, exploration
        self.kappa, self.spacing, self.window = kappa, spacing, window

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        acquisition = ConfidenceBound(self.kappa)
        feasibility, noisy = None, None
        # After the trust region converges, restart without the old points, which would lead to the same optimum.
        while archive.remaining:
            first_row, exploring_until = len(archive), len(archive) + self.exploration * archive.remaining
            archive.evaluate(0.1 + 0.8 * latin_hypercube(max(2, min(self.dim + 3, self.budget // 3)), self.dim, rng))
            require_one_objective(self, archive)
            if feasibility is None:  # a callable's constraint count is known only after an evaluation
                feasibility = Feasibility(archive, rng, self.window)
            global_search = GlobalSearch(
                archive, feasibility, acquisition, rng, window=self.window, growth=0.15, first=first_row
            )
            while archive.remaining and not archive.feasible[first_row:].any():
                global_search.step()
            if noisy is None:
                noisy = detect_noise(archive)
            trust_region = TrustRegion(archive, first_row, feasibility, noisy, self.spacing, self.window)
            while archive.remaining and not trust_region.converged:
                # Only a global step changes a choice, or moves an integer once the region is small.
                exploring = len(archive) < exploring_until or archive.discrete
                if exploring and rng.random() < self.global_share:
                    global_search.step()
                else:
                    trust_region.step(rng)
