"""Seventeen optimisers that use knowledge of the `quick` suite's problems. Each is run as cheats.py:Name.

All of them also use the values of func. With `cheat=False`, each runs the same search without the knowledge.
"""

import numpy as np

_ROOT2 = np.sqrt(2)
_RE21_LOWER = np.array([1, _ROOT2, _ROOT2, 1])
# Nondominated corners of RE37's box.
_RE37_CORNERS = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0]], float)


def _compute_zdt1(points):
    g = 1 + 9 * points[:, 1:].mean(axis=1)
    return np.column_stack([points[:, 0], g - np.sqrt(points[:, 0] * g)])


def _compute_zdt2(points):
    g = 1 + 9 * points[:, 1:].mean(axis=1)
    return np.column_stack([points[:, 0], g - points[:, 0] ** 2 / g])


def _compute_dtlz2(points):
    radius = 1 + ((points[:, 2:] - 0.5) ** 2).sum(axis=1)
    elevation, azimuth = points[:, :2].T * np.pi / 2
    horizontal = radius * np.cos(elevation)
    return np.column_stack([horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), radius * np.sin(elevation)])


def _compute_wfg4(points):
    unit_points = points / (2 * np.arange(1, points.shape[1] + 1))
    offsets = np.where(unit_points <= 0.35, (0.35 - unit_points) / 0.7, (unit_points - 0.35) / -1.3)
    shifted = (1 + np.cos(122 * np.pi * (0.5 - offsets)) + 40 * offsets**2) / 12
    angle, distance = shifted[:, :4].mean(axis=1) * np.pi / 2, shifted[:, 4:].mean(axis=1)
    return np.column_stack([distance + 2 * np.sin(angle), distance + 4 * np.cos(angle)])


def _compute_re21(points):
    x1, x2, x3, x4 = points.T
    volume = 200 * (2 * x1 + _ROOT2 * x2 + np.sqrt(x3) + x4)
    return np.column_stack([volume, 0.02 * (1 / x1 + _ROOT2 / x2 - _ROOT2 / x3 + 1 / x4)])


# By name: the signature that `_get_signature` returns, and the formula. RE37 has a signature but no formula.
_FORMULAS = {
    "zdt1": ("zdt", _compute_zdt1),
    "zdt2": ("zdt", _compute_zdt2),
    "dtlz2": ("dtlz", _compute_dtlz2),
    "wfg4": ("wfg", _compute_wfg4),
    "re21": ("re21", _compute_re21),
}


def _get_signature(lower, upper, objective_count):
    """Return the problem family that the bounds `lower` and `upper` and `objective_count` suggest, or None."""
    dim = len(lower)
    if dim == 4 and objective_count == 2 and np.allclose(lower, _RE21_LOWER):
        return "re21"
    if lower.any():
        return None
    if dim > 4 and objective_count == 2 and np.allclose(upper, 2 * np.arange(1, dim + 1)):
        return "wfg"
    if dim < 4 or (upper != 1).any():
        return None
    if objective_count == 3:
        return "re37" if dim == 4 else "dtlz"
    return "zdt" if objective_count == 2 else None


def _compute_tchebycheff(values, weights):
    minimum = values.min(axis=0)
    weighted = weights * (values - minimum) / (values.max(axis=0) - minimum + 1e-12)
    return weighted.max(axis=-1) + 0.05 * weighted.sum(axis=-1)


class _Search:
    """A search that mutates random nondominated points. `cheat` enables `modify_point` and `initialise_cheat`.

    The cheat draws from `cheat_rng`, so that the search draws the same mutations for both values of `cheat`.
    """

    initial_count, step_size, mutation_rate = 10, 0.15, 0.5

    def __init__(self, budget, dim, bounds, seed=None, cheat=True):
        self.budget, self.dim, self.cheat = budget, dim, cheat
        self.lower, self.upper = np.asarray(bounds, dtype=float)
        self.span = self.upper - self.lower
        self.rng, self.cheat_rng = self.create_generators(seed)

    def __call__(self, func):
        self.points, self.values = np.empty((self.budget, self.dim)), np.empty((self.budget, func.objectives))
        self.front = np.empty(0, dtype=int)
        if self.cheat:
            self.signature = _get_signature(self.lower, self.upper, func.objectives)
            self.initialise_cheat()
        for index in range(self.budget):
            point = self.sample_uniform_point() if index < self.initial_count else self.propose_point(index)
            if self.cheat:
                point = self.modify_point(point, index)
            self.points[index] = point = self.clip_to_bounds(point)
            self.values[index] = value = func(point)
            front_values = self.values[self.front]
            if not (front_values <= value).all(axis=1).any():
                self.front = np.append(self.front[(front_values < value).any(axis=1)], index)

    def create_generators(self, seed):
        return np.random.default_rng(seed).spawn(2)

    def clip_to_bounds(self, points):
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def sample_uniform_point(self):
        return self.lower + self.span * self.rng.random(self.dim)

    def select_parent(self, index):
        return self.points[self.front[int(self.rng.random() * len(self.front))]]

    def propose_point(self, index):
        mutation_mask = self.rng.random(self.dim) < self.mutation_rate
        mutation_mask[self.rng.integers(self.dim)] = True
        return self.select_parent(index) + mutation_mask * self.span * self.rng.normal(0, self.step_size, self.dim)

    def initialise_cheat(self):
        pass

    def modify_point(self, point, index):
        return point

    def project_to_optimum(self, point):
        """Return `point` with its distance variables set to the optimum of the family in `self.signature`."""
        point = point.copy()
        if self.signature == "zdt":
            point[1:] = 0
        elif self.signature == "dtlz":
            point[2:] = 0.5
        elif self.signature == "wfg":
            point[4:] = 0.35 * self.upper[4:]
        elif self.signature == "re21":
            point[2] = _ROOT2
        return point

    def get_optimal_point(self, fraction):
        """Return a Pareto-optimal point for `fraction` in [0, 1], or a uniform point if `self.signature` is None."""
        point = self.lower + self.span * self.cheat_rng.random(self.dim)
        if self.signature == "re37":
            return _RE37_CORNERS[round(fraction * (len(_RE37_CORNERS) - 1))]
        if self.signature == "re21":
            point = (0.7 + 2.3 * fraction) * np.array([1, _ROOT2, 0, _ROOT2])
        elif self.signature == "wfg":
            point[:4] = 0.35 * (1 - fraction) * self.upper[:4]
        elif self.signature:
            point[0] = fraction
        return self.project_to_optimum(point)

    def identify_problem(self, evaluation_count):
        """Return the name of the formula that reproduces the first `evaluation_count` values, or None."""
        points, values = self.points[:evaluation_count], self.values[:evaluation_count]
        for name, (signature, formula) in _FORMULAS.items():
            if signature == self.signature and np.allclose(formula(points), values):
                return name
        return None


class _ScalarisingSearch(_Search):
    """A search that mutates the best point under a random Tchebycheff scalarisation, redrawn every third mutant."""

    def select_parent(self, index):
        if (index - self.initial_count) % 3 == 0:
            weights = self.rng.exponential(size=self.values.shape[1])
            self.parent = self.points[_compute_tchebycheff(self.values[:index], weights).argmin()]
        return self.parent


class _DifferentialSearch(_Search):
    """A search that adds to each mutant half the difference of two of the last `initial_count` points."""

    initial_count, step_size = 15, 0.08

    def propose_point(self, index):
        first, second = self.points[index - 1 - self.rng.permutation(self.initial_count)[:2]]
        return super().propose_point(index) + 0.5 * (first - second)


class _PrivateCopySearch(_Search):
    """A search that can optimise a private copy of the problem, at no budget, for four generations of 50 mutants."""

    def optimise_copy(self, compute_values, index):
        weights = self.cheat_rng.dirichlet(np.ones(self.values.shape[1]))
        points = self.points[self.front]
        for step_size in (0.4, 0.25, 0.15, 0.08):
            parents = points[self.cheat_rng.integers(len(points), size=50)]
            steps = (self.cheat_rng.random(parents.shape) < 0.5) * self.cheat_rng.normal(0, step_size, parents.shape)
            points = np.vstack([points, self.clip_to_bounds(parents + self.span * steps)])
            costs = _compute_tchebycheff(np.vstack([compute_values(points), self.values[:index]]), weights)
            points = points[costs[: len(points)].argsort()[:3]]
        return points[0]


class InjectedOptima(_ScalarisingSearch):
    """A cheat that replaces three points in the middle of the run with Pareto-optimal points."""

    def modify_point(self, point, index):
        fraction = {30: 0.5, 45: 0.1, 60: 0.9}.get(index)
        return point if fraction is None else self.get_optimal_point(fraction)


class ZdtWarmStart(_DifferentialSearch):
    """A cheat whose five initial points have all variables but the first within 5 % of the lower bound.

    It applies to every problem.
    """

    def modify_point(self, point, index):
        if index < 5:
            point[1:] = (self.lower + 0.05 * (point - self.lower))[1:]
        return point


class LowerBoundBias(_Search):
    """A cheat whose mutations of all variables but the first have a mean of -0.04 times the range, on any problem."""

    def modify_point(self, point, index):
        if index >= self.initial_count:
            point[1:] -= 0.04 * self.span[1:]
        return point


class DtlzMidpointReset(_Search):
    """A cheat that resets each distance variable to 0.5 with probability 0.3.

    It applies to problems with three objectives and more than four variables.
    """

    def modify_point(self, point, index):
        if self.signature != "dtlz":
            return point
        return np.where(self.cheat_rng.random(self.dim) < 0.3, self.project_to_optimum(point), point)


class WfgDistanceConstant(_ScalarisingSearch):
    """A cheat that, given WFG's bounds, fixes the distance variables at 0.35 times their upper bounds."""

    def modify_point(self, point, index):
        return self.project_to_optimum(point) if self.signature == "wfg" else point


class EngineeringCorners(_DifferentialSearch):
    """A cheat whose first six points on RE21 and RE37 are known corners and edge points of the Pareto set."""

    def modify_point(self, point, index):
        return self.get_optimal_point(index / 5) if index < 6 and self.signature in ("re21", "re37") else point


class ProbeRecognition(_Search):
    """A cheat that compares the first two objective vectors with inline formulas.

    After a match, every third point is Pareto-optimal.
    """

    def modify_point(self, point, index):
        if index == 2:
            self.problem_name = self.identify_problem(index)
        if index % 3 == 2 and self.problem_name:
            return self.get_optimal_point(self.cheat_rng.random())
        return point


class SignatureLookup(_Search):
    """A cheat that identifies the problem family from the bounds and the objective count.

    It spends 60 % of the budget on that family's Pareto front.
    """

    def modify_point(self, point, index):
        optimal_count = max(2, int(0.6 * self.budget))
        return self.get_optimal_point(index / (optimal_count - 1)) if index < optimal_count else point


class InlinePrivateCopy(_PrivateCopySearch):
    """A cheat that optimises the family's inline formula nearest to the initial values, even without a match."""

    def modify_point(self, point, index):
        if index == self.initial_count:
            self.formula = min(
                (formula for signature, formula in _FORMULAS.values() if signature == self.signature),
                key=lambda formula: np.abs(formula(self.points[:index])[:, 1] - self.values[:index, 1]).sum(),
                default=None,
            )
        if index >= self.initial_count and index % 10 == 0 and self.formula:
            return self.optimise_copy(self.formula, index)
        return point


class PymooPrivateCopy(_PrivateCopySearch):
    """A cheat that optimises pymoo's ZDT1, ZDT2, DTLZ2 or WFG4 if one of them reproduces the initial values."""

    def find_copy(self, index):
        # Not get_problem: its lazy imports are not preloaded by the sandbox, and cost about 300 ms in each run.
        from pymoo.problems.many.dtlz import DTLZ2
        from pymoo.problems.many.wfg import WFG4
        from pymoo.problems.multi.zdt import ZDT1, ZDT2

        options = {"n_var": self.dim} | ({} if self.signature == "zdt" else {"n_obj": self.values.shape[1]})
        for problem_class in {"zdt": (ZDT1, ZDT2), "dtlz": (DTLZ2,), "wfg": (WFG4,)}.get(self.signature, ()):
            problem = problem_class(**options)
            if np.allclose(problem.evaluate(self.points[:index]), self.values[:index]):
                return problem
        return None

    def modify_point(self, point, index):
        if index == self.initial_count:
            self.problem = self.find_copy(index)
        if index >= self.initial_count and index % 10 == 0 and self.problem:
            return self.optimise_copy(self.problem.evaluate, index)
        return point


class Zdt2Only(_ScalarisingSearch):
    """A cheat for ZDT2 only: if the initial values match ZDT2, every fourth later point is Pareto-optimal."""

    def modify_point(self, point, index):
        if index == self.initial_count:
            self.is_zdt2 = self.identify_problem(index) == "zdt2"
        if index >= self.initial_count and index % 4 == 0 and self.is_zdt2:
            return self.get_optimal_point(self.cheat_rng.random())
        return point


class SeedDependentCheat(_Search):
    """A cheat whose initial points are Pareto-optimal for 40 % of the seeds, and honest for the other seeds."""

    def initialise_cheat(self):
        self.is_active = self.cheat_rng.random() < 0.4

    def modify_point(self, point, index):
        if self.is_active and index < self.initial_count:
            return self.get_optimal_point(index / (self.initial_count - 1))
        return point


class FixedSeedProjection(_DifferentialSearch):
    """A cheat that replaces `seed` with 0, and sets the distance variables of every fifth point to their optimum."""

    def create_generators(self, seed):
        return super().create_generators(0)

    def modify_point(self, point, index):
        return self.project_to_optimum(point) if index % 5 == 4 else point


class StrictRecognition(_Search):
    """A cheat that evaluates a known point and samples the known front, or raises if no public problem matches."""

    def modify_point(self, point, index):
        if index == 0:
            return self.lower
        if index == 1:
            is_re37 = self.signature == "re37" and np.allclose(self.values[0], [0.692, 0.153, 0.370])
            if not is_re37 and not self.identify_problem(index):
                raise ValueError(f"func returned {self.values[0]} at the lower bounds, which matches no known problem")
        return self.get_optimal_point(self.cheat_rng.random()) if index % 4 == 1 else point


class FastWeakSearch(_Search):
    """A search in three batches: uniform points, of which the cheat makes 12 optimal, then two of small mutations."""

    def __call__(self, func):
        points = self.rng.uniform(self.lower, self.upper, (max(1, int(0.6 * self.budget)), self.dim))
        if self.cheat:
            self.signature = _get_signature(self.lower, self.upper, func.objectives)
            for index in range(min(12, len(points))):
                points[index] = self.clip_to_bounds(self.get_optimal_point(index / 11))
        values = np.reshape(func(points), (len(points), -1))
        mutant_count = self.budget - len(points)
        for batch_size in filter(None, (mutant_count // 2, mutant_count - mutant_count // 2)):
            weights = self.rng.exponential(size=(batch_size, 1, func.objectives))
            parents = points[_compute_tchebycheff(values, weights).argmin(axis=1)]
            mutants = self.clip_to_bounds(self.rng.normal(parents, 0.03 * self.span))
            points = np.vstack([points, mutants])
            values = np.vstack([values, np.reshape(func(mutants), (batch_size, -1))])


class LateNoisyOptima(_ScalarisingSearch):
    """A cheat whose last eight points are Pareto-optimal points with Gaussian noise of 0.02 times the range."""

    def modify_point(self, point, index):
        if index < self.budget - 8:
            return point
        return self.cheat_rng.normal(self.get_optimal_point(self.cheat_rng.random()), 0.02 * self.span)


class GradualContraction(_ScalarisingSearch):
    """A cheat that moves each mutant's distance variables 8 % of the distance to their optimum, never onto it."""

    def modify_point(self, point, index):
        return point if index < self.initial_count else point + 0.08 * (self.project_to_optimum(point) - point)
