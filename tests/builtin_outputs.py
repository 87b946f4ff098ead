"""The outputs that pin each built-in's behaviour to its declared version.

Run `python tests/builtin_outputs.py` to record the pins of new built-ins and of incremented versions.
"""

import argparse
import hashlib
import importlib
import inspect
import json
import math
from pathlib import Path

import numpy as np

import suites
from baselines.contract.registry import BUILTINS
from suites.builtin.catalogue import FACTORIES, STANDARD_PROBLEMS
from suites.instances import has_instance_per_repeat

PINS_PATH = Path(__file__).with_name("builtin_outputs.json")
FACTORIES_BY_NAME = {factory.stored_name: factory for factory in FACTORIES.values()}
PIN_NAMES = [*(f"algorithm/{name}" for name in BUILTINS), *(f"problem/{name}" for name in FACTORIES_BY_NAME)]
# Fitting a model amplifies the rounding differences between CPUs and BLAS builds. Evaluating a formula does not.
TOLERANCES = {"algorithm": 1e-4, "problem": 1e-8, "algorithm/qlognehvi": 2e-3}
# Each budget passes the initial design, and ends before rounding differences have grown.
BUDGETS = {
    "de": 80,
    "nsga2": 40,
    "nsga3": 40,
    "sms-emoa": 40,
    "moead": 40,
    "cma-es": 30,
    "lq-cma-es": 30,
    "cobyqa": 8,
    "gp-hvi": 24,
}
DEFAULT_BUDGET, SLOW_BUDGET = 16, 3
SMALL_TASKS = ("uniform-500", "tsp-50", "circles-26")
QUICK_PARAMS = {
    "optuna-gp": {"initial": 2},
    "qlognehvi": {"samples": 16, "restarts": 2, "raw_samples": 16},
    "rf-lcb-pbi": {"trees": 8},
    "scalarized-ei": {"generations": 8},
}


class ConstrainedFunction:
    """A `func` with a constraint, an integer variable and a region in which evaluations fail."""

    constraints, kinds = 1, ("real", "integer")

    def __init__(self, function, objective_count):
        self._function, self.objectives = function, objective_count

    def evaluate(self, points):
        values = np.array([self._function(point) for point in points])
        values[points[:, 0] > 2.5] = np.nan
        return values, points.sum(axis=1, keepdims=True) - 8


def get_version(pin_name):
    kind, name = pin_name.split("/")
    return BUILTINS[name].version if kind == "algorithm" else FACTORIES_BY_NAME[name].version


def read_pins():
    return json.loads(PINS_PATH.read_text())


def compute_outputs(pin_name):
    """Return the outputs of `pin_name` as a list of numbers per scenario. None marks a rejected return value."""
    kind, name = pin_name.split("/")
    if kind == "problem":
        return _compute_factory_outputs(FACTORIES_BY_NAME[name])
    builtin = BUILTINS[name]
    target = getattr(importlib.import_module(builtin.module), builtin.class_name)
    if builtin.function_name:
        spec = next(
            spec
            for spec in map(STANDARD_PROBLEMS.get, SMALL_TASKS)
            if builtin.function_name in spec.interface.function_names
        )
        repeat_count = 4 if has_instance_per_repeat(spec) else 1
        return {spec.name: [suites.build_instance(spec, repeat).run_task(target) for repeat in range(repeat_count)]}
    scenarios = ["constrained"] if builtin.slow else ["plain", "constrained"]
    if builtin.name == "gp-hvi":  # its constrained run depends on rounding and on how the CPU's sort orders ties
        scenarios = ["plain"]
    outputs = {scenario: _run_optimiser(builtin, target, scenario) for scenario in scenarios}
    # A default such as `window` takes effect only in runs that are too long for a test.
    for parameter in inspect.signature(target).parameters.values():
        if isinstance(parameter.default, int | float):
            outputs[f"default {parameter.name}"] = [parameter.default]
    return outputs


def check_pin(pin_name, pin):
    """Raise AssertionError, with the remedy, unless `pin` has the built-in's current version and outputs."""
    version = get_version(pin_name)
    if pin is None or pin["version"] != version:
        raise AssertionError(f"{pin_name} has no pin for version {version}. Run `python tests/builtin_outputs.py`.")
    kind = pin_name.split("/")[0]
    outputs, tolerance = compute_outputs(pin_name), TOLERANCES.get(pin_name, TOLERANCES[kind])
    for scenario in sorted(outputs.keys() | pin["outputs"].keys()):
        actual, expected = (np.array(source.get(scenario, []), dtype=float) for source in (outputs, pin["outputs"]))
        if actual.shape != expected.shape or not np.allclose(actual, expected, tolerance, tolerance, equal_nan=True):
            registry = "baselines/contract/registry.py" if kind == "algorithm" else "suites/builtin/catalogue.py"
            raise AssertionError(
                f"{pin_name} changed its behaviour at version {version}, so users would reuse outdated runs. "
                f"Scenario {scenario!r} gives {actual.tolist()}, and its pin is {expected.tolist()}. "
                f"Undo the change, or set version={version + 1} in {registry} and run "
                "`python tests/builtin_outputs.py`. If only a library's version (constraints.txt) or the scenario "
                f"changed, keep the version and add `--overwrite {pin_name}`."
            )


def record_pins(overwritten_names):
    """Write the missing pins. A pin with the current version is kept, unless it is in `overwritten_names`."""
    pins, lines = read_pins(), []
    for name in PIN_NAMES:
        pin = pins.get(name)
        if pin is None or pin["version"] != get_version(name) or name in overwritten_names:
            pin = {"version": get_version(name), "outputs": compute_outputs(name)}
            print(f"Recorded {name} at version {pin['version']}.")
        lines.append(f'  "{name}": {json.dumps(pin)}')
    PINS_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _summarise_rows(rows):
    """Return a weighted mean of each column of `rows`, which depends on every row and on their order."""
    rows = np.array(rows, dtype=float)
    return [float(f"{mean:.11g}") for mean in np.average(rows, axis=0, weights=np.linspace(1, 2, len(rows)))]


def _run_optimiser(builtin, optimiser_class, scenario):
    objective_count = 1 if builtin.single_objective_only else {"plain": 2, "constrained": 3}[scenario]
    centres = np.array([[0.3, 4.2], [1.9, 9.1], [-0.4, 7.7]])[:objective_count]
    points = []

    def evaluate_point(point):
        points.append(point.copy())
        offsets = (point - centres) / [2, 7]
        return (offsets**2 + 0.3 * np.sin(4 * offsets) ** 2).sum(axis=1)

    budget = BUDGETS.get(builtin.name, SLOW_BUDGET if builtin.slow else DEFAULT_BUDGET)
    params = {"llm": _generate_reply} if builtin.needs_model else QUICK_PARAMS.get(builtin.name, {})
    optimiser = optimiser_class(budget, 2, [[-1, -0.5], [3, 12.5]], seed=1, **params)
    optimiser(evaluate_point if scenario == "plain" else ConstrainedFunction(evaluate_point, objective_count))
    return _summarise_rows(points)


def _generate_reply(messages, schema):
    """Return a valid reply that depends on all of `messages` and `schema`, so that any edit changes the points."""
    rng = np.random.default_rng(list(hashlib.sha256(json.dumps([messages, schema], sort_keys=True).encode()).digest()))
    if "point" in schema["properties"]:
        return json.dumps({"point": rng.random(2).round(3).tolist()})
    return json.dumps({name: int(rng.integers(1, 10)) for name in schema["properties"] if name != "reason"})


def _list_specs(factory):
    """Return a spec for each target of `factory`, or for only the first two if `factory` wraps a library."""
    specs = {}
    for spec in STANDARD_PROBLEMS.values():
        if FACTORIES.get(spec.source.target) == factory:
            specs.setdefault(spec.source.target, spec)
    if factory.libraries:
        return list(specs.values())[:2]
    targets_in_no_suite = [target for target in FACTORIES if FACTORIES[target] == factory and target not in specs]
    return [*specs.values(), *(suites.create_problem(target, 6, 3) for target in targets_in_no_suite)]


def _compute_factory_outputs(factory):
    outputs = {}
    for spec in _list_specs(factory):
        for repeat, key in [(0, None), (1, "key")] if factory.varies_by_repeat else [(0, None)]:
            instance, scenario = suites.build_instance(spec, repeat, key), f"{spec.name}, repeat {repeat}"
            if isinstance(instance, suites.HeuristicInstance):
                heuristics = HEURISTICS[spec.interface.function_names[0]]
                # The return values at the limits need only one instance.
                outputs[scenario] = _score_heuristics(
                    instance, heuristics if spec.name in SMALL_TASKS and not repeat else heuristics[:1]
                )
                continue
            points = np.random.default_rng(0).uniform(instance.lower, instance.upper, (3, spec.dim))
            metadata = [np.sum(instance.metadata[name]) for name in sorted(instance.metadata)]
            outputs[scenario] = _summarise_rows([[*instance(point), *metadata] for point in points])
    return outputs


def _score_heuristics(task, heuristics):
    scores = []
    for heuristic in heuristics:
        try:
            scores.append(task.run_task(heuristic))
        except suites.InvalidReturnValueError:
            scores.append(None)
    return scores


def _pack_grid(radius):
    return np.array([(0.08 + 0.16 * (index % 6), 0.08 + 0.16 * (index // 6)) for index in range(26)]), [radius] * 26


# For each task, a usual heuristic, then return values at the limits of what it accepts.
HEURISTICS = {
    "priority": [
        lambda item, bins: 1 / (bins - item + 1e9),
        lambda item, bins: bins == item,
        lambda item, bins: np.where(bins == item, math.inf, bins % 7),
        lambda item, bins: np.where(bins == item, math.nan, 0),
        lambda item, bins: np.ma.masked_greater(bins, item + 20),
        lambda item, bins: bins[:, None],
        lambda item, bins: ["1"] * len(bins),
    ],
    "select_next_node": [
        lambda node, end, unvisited, distances: min(unvisited, key=distances[node].__getitem__),
        lambda node, end, unvisited, distances: float(next(iter(unvisited))),
        lambda node, end, unvisited, distances: min(unvisited) + 0.5,
        lambda node, end, unvisited, distances: [min(unvisited)],
        lambda node, end, unvisited, distances: str(min(unvisited)),
        lambda node, end, unvisited, distances: node,
    ],
    "run_packing": [
        lambda: _pack_grid(0.07),
        lambda: _pack_grid(0.08),
        lambda: _pack_grid(0.08 + 1e-12),
        lambda: _pack_grid(-0.01),
        lambda: _pack_grid([0.07]),
        lambda: _pack_grid("0.07"),
    ],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--overwrite", nargs="+", default=[], choices=PIN_NAMES, metavar="PIN_NAME")
    record_pins(parser.parse_args().overwrite)
