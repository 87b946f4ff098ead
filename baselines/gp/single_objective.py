"""Global Bayesian optimisation of one objective: fit a model, maximise an acquisition function, evaluate."""

from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize

from ..contract.archive import Archive
from ..contract.base import Algorithm, require_counts
from ..operators.candidate_search import best_new, evolve
from ..operators.designs import sobol
from .acquisition import Acquisition
from .encoding import Encoding
from .feasibility import Feasibility
from .surrogates import Surrogates, unit_cube_gp

_REFINED_COUNT = 4


class GlobalSearch:
    """Bayesian optimisation steps on a model of the archive's rows from index `first`, with standardised targets."""

    def __init__(
        self,
        archive: Archive,
        feasibility: Feasibility,
        acquisition: Acquisition,
        rng: np.random.Generator,
        *,
        window: int,
        growth: float,
        nu: float = 2.5,
        first: int = 0,
    ) -> None:
        self._archive, self._feasibility, self._acquisition, self._rng = archive, feasibility, acquisition, rng
        self._first_row, self._encode = first, Encoding(archive)
        self._model = unit_cube_gp(self._encode.columns, nu)
        self._surrogates = Surrogates([self._model], rng, window, growth)

    def step(self) -> None:
        """Evaluate the acquisition maximiser or, until a point is feasible, the most probably feasible point."""
        archive, feasibility = self._archive, self._feasibility
        feasibility.update()
        ranking_values = archive.penalised
        best_rows = self._first_row + np.argsort(ranking_values[self._first_row :, 0])[:5]
        if archive.feasible[best_rows[0]]:
            rows = self._first_row + np.flatnonzero(~archive.failed[self._first_row :])
            self._surrogates.update(self._encode(archive.X[rows]), warp_targets(archive.F[rows]), ranking_values[rows])
            points, scores = self._maximise_acquisition(best_rows)
        else:
            points, scores = evolve(feasibility.log_probability, archive.X[best_rows], archive.X, 3, 200, self._rng)
        points = archive.snap(points)
        archive.evaluate(points[best_new(points, scores, archive.X)])

    def _maximise_acquisition(self, best_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        archive, feasibility, acquisition = self._archive, self._feasibility, self._acquisition
        # Noise biases the lowest observed value, so the incumbent value is the lowest posterior mean.
        best = self._model.predict_mean(self._encode(archive.X[best_rows[archive.feasible[best_rows]]])).min()

        def score_points(points: np.ndarray) -> np.ndarray:
            values = acquisition(*self._model.predict(self._encode(points)), best)[0]
            return (
                acquisition.weight_by_feasibility(values, feasibility.log_probability(points))
                if feasibility.active
                else values
            )

        # Gradient refinement ignores constraints, so a constrained search needs more generations.
        points, scores = evolve(
            score_points, archive.X[best_rows], archive.X, 8 if feasibility.active else 3, 200, self._rng
        )
        refined_points = self._refine_points(points[np.argsort(-scores)[:_REFINED_COUNT]], best)
        return np.vstack([points, refined_points]), np.append(scores, score_points(refined_points))

    def _refine_points(self, starts: np.ndarray, best: float) -> np.ndarray:
        """Return `starts` refined by L-BFGS-B on all variables except choices.

        The starts are independent, so one minimisation of their summed loss refines all of them.
        """
        inputs, free_axes = self._encode(starts), np.flatnonzero(np.array(self._archive.kinds) != "choice")

        def compute_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            inputs[:, free_axes] = flat.reshape(len(starts), -1)
            mean, std, mean_gradient, std_gradient = self._model.predict_with_gradients(inputs)
            value, mean_derivative, std_derivative = self._acquisition(mean, std, best)
            return -value.sum(), -(mean_gradient.T * mean_derivative + std_gradient.T * std_derivative)[
                free_axes
            ].T.ravel()

        if len(free_axes):
            flat, options = starts[:, free_axes].ravel(), {"maxiter": 30, "ftol": 1e-6}
            result = minimize(
                compute_loss, flat, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * len(flat), options=options
            )
            starts[:, free_axes] = result.x.reshape(len(starts), -1)
        return starts


class SingleObjectiveSearch(Algorithm):
    """Base class of `gp-ei` and `gp-ucb`. Subclasses supply the acquisition function."""

    def __init__(
        self, budget: int, dim: int, bounds: ArrayLike, seed: int | None, nu: float, initial: int, window: int
    ) -> None:
        super().__init__(budget, dim, bounds, seed)
        require_counts(2, initial=initial)
        require_counts(10, window=window)
        self.nu, self.initial, self.window = nu, initial, window

    @abstractmethod
    def acquisition(self) -> Acquisition: ...

    def search(self, archive: Archive, rng: np.random.Generator) -> None:
        archive.evaluate(sobol(max(2, min(self.initial, self.budget // 3)), self.dim, rng))
        require_one_objective(self, archive)
        feasibility = Feasibility(archive, rng, self.window)
        search = GlobalSearch(
            archive, feasibility, self.acquisition(), rng, window=self.window, growth=0.05, nu=self.nu
        )
        while archive.remaining:
            search.step()


def require_one_objective(algorithm: Algorithm, archive: Archive) -> None:
    if archive.objectives != 1:
        raise ValueError(f"{type(algorithm).__name__} minimises one objective, but func returns {archive.objectives}")


def warp_targets(values: np.ndarray) -> np.ndarray:
    """Return `values` log-warped, almost linearly below the median, and scaled to unit variance, to limit outliers."""
    excess = values - values.min()
    if not excess.any():
        return excess
    warped = np.log1p(excess / np.median(excess[excess > 0]))
    return warped / warped.std()
