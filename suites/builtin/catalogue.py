"""The built-in problems, tasks and suites. A new problem or task is a module in this package and one entry here."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ..errors import SuiteError
from ..spec import MAX_DIM, Suite
from ..tasks import HeuristicTask, OptimisationTask, Task, create_problem
from .factory import Factory

_T = TypeVar("_T", bound=Task)


class Family(NamedTuple):
    """A set of problems with a variable dimension, named as in bbob-f8-20d."""

    factory: Factory
    function_count: int  # numbered from 1; 0 if there is only one
    dims: range | tuple[int, ...] = range(2, MAX_DIM + 1)
    objectives: int = 1
    metric: str = ""
    budget_per_variable: int = 0  # overrides a suite's budget

    def list_targets(self, name: str) -> list[str]:
        return [f"{name}-f{number + 1}" for number in range(self.function_count)] or [name]


FAMILIES = {
    "rosenbrock": Family(Factory("rosenbrock", "rosenbrock", "build_problem"), 0),
    "bbob": Family(Factory("bbob", "bbob", "build_problem", ("ioh",), varies_by_repeat=True), 24),
    "ma-bbob": Family(
        Factory("ma-bbob", "bbob", "build_many_affine_problem", ("ioh",), varies_by_repeat=True),
        1000,
        range(2, 101),
        budget_per_variable=2000,
    ),
    "bbob-biobj": Family(
        Factory("bbob-biobj", "biobj", "build_problem", ("coco-experiment",), varies_by_repeat=True, formula=False),
        55,
        dims=(2, 3, 5, 10, 20, 40),
        objectives=2,
        metric="coco",
        budget_per_variable=20,
    ),
}
PYMOO_FAMILIES = ("zdt", "dtlz", "wfg")  # for these families, only pymoo's implementations take options
# By target. Any other target is pymoo's.
FACTORIES = {
    **{f"zdt{number}": Factory("zdt", "zdt", "build_problem") for number in (1, 2, 3, 4, 6)},
    **{f"dtlz{number}": Factory("dtlz", "dtlz", "build_problem") for number in range(1, 8)},
    **{f"wfg{number}": Factory("wfg", "wfg", "build_problem") for number in (4, 7, 9)},
    "re21": Factory("re21", "engineering", "build_four_bar_truss"),
    "re34": Factory("re34", "engineering", "build_vehicle_crashworthiness"),
    "re37": Factory("re37", "engineering", "build_rocket_injector"),
    "digits": Factory("digits", "digits", "build_problem", ("scikit-learn",), formula=False),
    "robot-pushing": Factory(
        "robot-pushing", "pushing", "build_problem", ("pymunk",), varies_by_repeat=True, formula=False
    ),
    **{target: family.factory for name, family in FAMILIES.items() for target in family.list_targets(name)},
}


def find_family_member(name: str, dim: int | None = None) -> OptimisationTask | None:
    """Return the family member `name`, whose dimension is its suffix or else `dim`. Return None for other names."""
    match = re.fullmatch(rf"(({'|'.join(FAMILIES)})(?:-f\d+)?)(?:-(\d{{1,9}})d)?", name)
    if not match:
        return None
    target, family, dim = match[1], FAMILIES[match[2]], int(match[3] or dim or 0)
    if target not in FACTORIES:
        targets = family.list_targets(match[2])
        raise SuiteError(f"the name must be one of {targets[0]} to {targets[-1]}, not {target}.")
    if dim not in (dims := family.dims):
        sizes = f"at least 2 and at most {dims[-1]:,}" if isinstance(dims, range) else f"one of {str(dims)[1:-1]}"
        raise SuiteError(f"`dim` must be {sizes}, as in {target}-5d.")
    spec = _create_spec(f"{target}-{dim}d", dim, *[1] * family.objectives)
    return spec.with_fields(target=target, metric=family.metric, budget=family.budget_per_variable * dim or None)


def _create_family_members(
    family: str, numbers: range | tuple[int, ...], dims: tuple[int, ...]
) -> tuple[OptimisationTask, ...]:
    return tuple(spec for dim in dims for number in numbers if (spec := find_family_member(f"{family}-f{number}", dim)))


def _create_spec(name: str, dim: int, *reference: float) -> OptimisationTask:
    return create_problem(
        name, dim, len(reference), reference=tuple(map(float, reference)), ideal=(0.0,) * len(reference)
    )


def _register_class(name: str, factory: Factory, options: dict[str, Any]) -> dict[str, Any]:
    """Register the class-based `factory` under `name`, and return the fields that it declares with `options`."""
    FACTORIES[name] = factory
    return {"name": name} | factory.get_spec_fields(options)


def _with_scale(spec: _T, ideal: tuple[float, ...], reference: tuple[float, ...]) -> _T:
    return spec.with_fields(ideal=tuple(map(float, ideal)), reference=tuple(map(float, reference)))


def _create_constrained_spec(
    name: str, dim: int, constraints: int, ideal: tuple[float, ...], *reference: float
) -> OptimisationTask:
    return _with_scale(create_problem(name, dim, len(ideal), constraints=constraints), ideal, reference)


def _create_mixed_spec(name: str, class_name: str, ideal: tuple[float, ...], *reference: float) -> OptimisationTask:
    return _with_scale(
        OptimisationTask.from_fields(_register_class(name, Factory(name, "mixed", class_name), {})), ideal, reference
    )


def _with_noise(spec: OptimisationTask, *standard_deviations: float) -> OptimisationTask:
    return spec.with_fields(name=f"noisy-{spec.name}", noise=0.1, spread=standard_deviations)


def _create_task_spec(
    name: str,
    factory: Factory,
    measure: tuple[str, str],
    scale: tuple[float, float],
    published: dict[str, float],
    **options: Any,
) -> HeuristicTask:
    """Register the task `name`. `measure` is (name, unit); `scale` is (lower bound, a simple heuristic's score)."""
    spec = HeuristicTask.from_fields(
        _register_class(name, factory._replace(formula=False, takes_options=True), options)
    )
    spec = spec.with_fields(published=tuple(published.items()), objective_names=measure[:1], unit=measure[1])
    return _with_scale(spec, scale[:1], scale[1:])


def _with_budget_per_variable(evaluations: int, *problems: OptimisationTask) -> tuple[OptimisationTask, ...]:
    return tuple(replace(problem, budget=evaluations * problem.dim) for problem in problems)


# The sizes and reference points of these three are from Laskaris et al. (arXiv:2607.08791).
_SYNTHETIC = (
    _create_spec("zdt1", 30, 1.1, 7.2),
    _create_spec("zdt2", 30, 1.1, 8),
    _create_spec("zdt3", 30, 1.1, 7.2),
    _create_spec("zdt4", 10, 1.1, 300),
    _create_spec("zdt6", 10, 1.1, 11),
    _create_spec("dtlz1", 5, 10, 10, 10),
    _create_spec("dtlz2", 20, 3, 3, 3),
    _create_spec("dtlz4", 5, 1.1, 1.1, 1.1),
    _create_spec("dtlz7", 20, 1.1, 1.1, 28),
    _create_spec("wfg4", 6, 2.2, 4.4),
    _create_spec("wfg7", 10, 2.2, 4.4, 6.6),
    _create_spec("wfg9", 6, 2.2, 4.4),
)
_REAL_WORLD = (
    _create_spec("re21", 4, 2851.9, 0.037),
    _create_spec("re34", 5, 1862.3, 12.17, 0.196),
    _create_spec("re37", 4, 0.887, 0.913, 1.012),
)
_TRAINING = (
    _create_spec("zdt1", 30, 1.1, 6),
    _create_spec("zdt2", 30, 1.1, 7),
    _create_spec("zdt3", 30, 1.1, 6),
    _create_spec("zdt4", 10, 1.1, 160),
    _create_spec("zdt6", 10, 1.1, 10),
    _create_spec("dtlz1", 5, 10, 10, 30),
    _create_spec("dtlz2", 5, 1.5, 1.5, 1.5),
    _create_spec("dtlz3", 5, 20, 30, 100),
    _create_spec("dtlz4", 5, 2, 1.2, 1.2),
)
# Wilcoxon's test needs at least six problems to reach p < 0.05.
_QUICK = (
    _create_spec("zdt1", 10, 1.1, 7.2),
    _create_spec("zdt2", 10, 1.1, 8),
    _create_spec("dtlz2", 8, 2, 2, 2),
    _create_spec("wfg4", 6, 2.2, 4.4),
    _REAL_WORLD[0],
    _REAL_WORLD[2],
)
# Pairs of rotated functions, on instances that the bbob-biobj suite does not use.
_ROTATED = tuple(
    spec.with_fields(name=spec.name.replace("bbob-biobj", "rotated"), options='{"first_instance": 6}', budget=None)
    for spec in _create_family_members("bbob-biobj", (23, 36, 41, 43, 47, 50), (5,))
    + _create_family_members("bbob-biobj", (22, 37, 45), (10,))
)
_AGENTS = (_create_spec("rosenbrock", 5, 1), _create_spec("digits", 7, 1), _create_spec("robot-pushing", 4, 1))
# The reference points of the first six are from de Winter et al. (SAMO-COBRA). The MW problems are smaller than pymoo's
# default of 15 variables, at which not one of 100,000 uniform points is feasible.
_CONSTRAINED = _with_budget_per_variable(
    40,
    _create_constrained_spec("bnh", 2, 2, (0, 4), 140, 50),
    _create_constrained_spec("srn", 2, 2, (10, -218), 301, 72),
    _create_constrained_spec("tnk", 2, 2, (0, 0), 3, 3),
    _create_constrained_spec("osy", 6, 6, (-274, 4), 0, 386),
    _create_constrained_spec("ctp1", 2, 2, (0, 0.5), 1, 2),
    _create_constrained_spec("carside", 7, 10, (23.5, 3.58, 10.6), 42, 4.5, 13),
    _create_constrained_spec("truss2d", 3, 1, (0, 8400), 0.1, 100_000),
    _create_constrained_spec("welded_beam", 4, 4, (0, 0), 60, 0.02),
    _create_constrained_spec("mw1", 8, 1, (0, 0), 1, 7),
    _create_constrained_spec("mw2", 6, 1, (0, 0), 1, 7),
    _create_constrained_spec("mw3", 6, 2, (0, 0), 1, 7),
    _create_constrained_spec("mw11", 6, 4, (0, 0), 2.3, 2.3),
)
_MIXED = _with_budget_per_variable(
    25,
    _create_mixed_spec("pressure-vessel", "PressureVessel", (0, -6.4e7), 350_000, 0),
    _create_mixed_spec("coil-spring", "CoilSpring", (2.6, 56_000), 31, 200_000),
    _create_mixed_spec("speed-reducer", "SpeedReducer", (2700, 690), 6300, 1360),
    _create_mixed_spec("disc-brake", "DiscBrake", (1.25, 1.13), 5.8, 9.5),
    _create_mixed_spec("gear-train", "GearTrain", (0, 23), 3.8, 64),
    _create_mixed_spec("cantilever", "Cantilever", (1.3, 0), 35, 0.07),
    _create_mixed_spec("mixed-zdt", "MixedZdt", (0, 0), 1.1, 5),
    _create_mixed_spec("mixed-dtlz", "MixedDtlz", (0, 0, 0), 1.5, 1.5, 1.5),
)
# The numbers are the standard deviations of the objectives over the box.
_NOISY = (
    _with_noise(_QUICK[0], 0.29, 0.92),
    _with_noise(_QUICK[1], 0.29, 0.88),
    _with_noise(_create_spec("zdt3", 10, 1.1, 7.2), 0.29, 0.98),
    _with_noise(_QUICK[2], 0.45, 0.45, 0.48),
    _with_noise(_QUICK[3], 0.37, 0.49),
    _with_noise(_REAL_WORLD[0], 290.0, 0.0065),
    _with_noise(_REAL_WORLD[1], 6.1, 0.96, 0.03),
    _with_noise(_REAL_WORLD[2], 0.2, 0.2, 0.23),
)

_BINS = Factory("bin-packing", "bin_packing", "BinPacking", varies_by_repeat=True)
_EXCESS = ("excess bins", "fraction")
_BIN_PACKING = (
    _create_task_spec(
        "weibull-5k", _BINS, _EXCESS, (0, 0.04), {"FunSearch": 0.0068}, sizes="weibull", items=5000, capacity=100
    ),
    _create_task_spec(
        "uniform-500", _BINS, _EXCESS, (0, 0.054), {"FunSearch": 0.0311}, sizes="uniform", items=500, capacity=150
    ),
)
_TSP = tuple(
    _create_task_spec(
        f"tsp-{nodes}",
        Factory("tsp", "tsp", "Tour", varies_by_repeat=True),
        ("tour length", ""),
        (0, greedy_length),
        {"ReEvo": published_length},
        nodes=nodes,
    )
    for nodes, greedy_length, published_length in ((50, 6.9, 6.23), (100, 9.7, 8.57), (200, 13.4, 12.09))
)
# 26 circles that filled the whole square would have radii that sum to at most the root of 26 / π.
_CIRCLES = (
    _create_task_spec(
        "circles-26",
        Factory("circle-packing", "circle_packing", "CirclePacking"),
        ("sum of radii", ""),
        (-2.877, -2.54),
        {"Best known": 2.635983},
    ),
)

_BBOB = _create_family_members("bbob", range(1, 25), (5, 10))
_BIOBJ = _create_family_members("bbob-biobj", range(1, 56), (5, 10))
_MANY_AFFINE = _create_family_members("ma-bbob", range(1, 13), (2, 5))

SUITES = {
    suite.name: suite
    for suite in (
        Suite("quick", _QUICK, 100, 5, "Six small problems, for a first try and for CI"),
        Suite("synthetic", _SYNTHETIC, 400, 5, "ZDT, DTLZ and WFG, as in LLaMEA-MOBO"),
        Suite("real-world", _REAL_WORLD, 400, 5, "Three engineering problems of the RE suite"),
        Suite("training", _TRAINING, 200, 3, "What tuning and evolution see"),
        Suite("training-rotated", _ROTATED, 200, 3, "For tuning and evolution: problems whose variables interact"),
        Suite("constrained", _CONSTRAINED, 240, 5, "Twelve of pymoo's problems with constraints"),
        Suite("mixed", _MIXED, 100, 5, "Whole numbers and choices, mostly in engineering designs"),
        Suite("noisy", _NOISY, 100, 5, "Small problems with Gaussian noise"),
        Suite("bbob-biobj", _BIOBJ, 100, 5, "COCO's 55 pairs of BBOB functions in 5 and 10 dimensions"),
        Suite("bbob", _BBOB, 100, 5, "One objective: the 24 BBOB functions in 5 and 10 dimensions"),
        Suite("ma-bbob", _MANY_AFFINE, 10_000, 3, "One objective: blends of the BBOB functions, at long budgets"),
        Suite("agents", _AGENTS, 30, 5, "One objective: Rosenbrock, tuning a classifier, and robot pushing"),
        Suite("bin-packing", _BIN_PACKING, 1, 5, "A heuristic: which bin takes the next item"),
        Suite("tsp", _TSP, 1, 16, "A heuristic: which node a tour visits next"),
        Suite("circle-packing", _CIRCLES, 1, 6, "A construction: 26 circles in the unit square"),
    )
}

# Problems that `--problems` and suite files can name in any suite. The full-size definitions take precedence.
STANDARD_PROBLEMS = {
    problem.name: problem for suite in SUITES.values() if suite.name != "quick" for problem in suite.problems
} | {problem.name: problem for problem in _SYNTHETIC}
