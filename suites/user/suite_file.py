"""Parsing and validation of user-written TOML suite files."""

from __future__ import annotations

import glob
import json
import logging
import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, JsonValue, field_validator

from .. import pymoo_problems
from ..builtin.catalogue import FACTORIES, PYMOO_FAMILIES, STANDARD_PROBLEMS, find_family_member
from ..builtin.fronts import sample_true_front
from ..errors import SuiteError
from ..settings_file import format_suggestion, read_toml, validate_settings
from ..spec import MAX_BUDGET, MAX_CONSTRAINTS, MAX_DIM, MAX_OBJECTIVES, MAX_REEVALUATIONS, MAX_REPEATS, Suite
from ..tasks import Task, create_problem
from . import launcher
from .check import check_target
from .noise_check import log_noise_cost
from .source import split_target

_Budget = Annotated[int, Field(ge=1, le=MAX_BUDGET)]
_USER_PROBLEM_KEYS = ("lower", "upper", "evaluation_timeout", "files", "parallel", "reevaluations")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    name: str
    label: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    dim: Annotated[int, Field(ge=1, le=MAX_DIM)] | None = None
    objectives: Annotated[int, Field(ge=1, le=MAX_OBJECTIVES)] | None = None
    reference: list[FiniteFloat] | None = None
    lower: list[FiniteFloat] | None = None
    upper: list[FiniteFloat] | None = None
    options: dict[str, JsonValue] = {}
    budget: _Budget | None = None
    evaluation_timeout: Annotated[FiniteFloat, Field(gt=0)] | None = None
    noise: Annotated[FiniteFloat, Field(ge=0, le=100)] | None = None
    reevaluations: Annotated[int, Field(ge=1, le=MAX_REEVALUATIONS)] | None = None
    files: list[str] = []
    parallel: bool | None = None

    @field_validator("label", mode="before")
    @classmethod
    def _normalise_spaces(cls, label: object) -> object:
        """Normalise whitespace in `label`: a no-break or trailing space could not be typed in `--problems`."""
        return " ".join(label.split()) if isinstance(label, str) else label

    def find_set_key(self, keys: tuple[str, ...]) -> str:
        return next((key for key in keys if key in self.model_fields_set), "")


class _SuiteFile(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    budget: _Budget | None = None
    repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] | None = None
    problems: Annotated[list[_Entry], Field(min_length=1, max_length=1_000)]


def read_suite(path: Path) -> Suite:
    content = validate_settings(_SuiteFile, read_toml(path), path)
    problems = []
    try:
        for entry in content.problems:
            problem = _resolve_entry(entry, path.resolve().parent)
            # A built-in's budget applies only if the file sets none.
            problems.append(problem.with_budget(entry.budget or (None if content.budget else problem.get_budget())))
    except SuiteError as error:
        raise SuiteError(f"{path}: problem {entry.name!r}: {error}") from None
    finally:
        launcher.close_idle_launchers()
    [(most_common_name, count)] = Counter(problem.name for problem in problems).most_common(1)
    if count > 1:
        raise SuiteError(f"{path}: two problems are named {most_common_name!r}. Give each a unique `label`.")
    budgets = [problem.get_budget(content.budget or 400) for problem in problems]
    if content.budget and not any(budgets):
        logging.getLogger("harness").warning(f"{path}: `budget` has no effect, since every problem is a task.")
    repeats = content.repeats or min(problem.default_repeats for problem in problems)
    return Suite(path.stem, tuple(problems), max(budget or 1 for budget in budgets), repeats)


def _resolve_entry(entry: _Entry, directory: Path) -> Task:
    name = entry.name.strip()
    if ".py:" in name:
        spec = _resolve_user_problem(entry, str(directory / name.replace("\\", "/")), directory)
    elif name.endswith(".py"):
        raise SuiteError(f"`name` must include a class or function, as in {name}:MyProblem.")
    elif key := entry.find_set_key(_USER_PROBLEM_KEYS):
        raise SuiteError(f"`{key}` applies only to user-defined problems, not to {name}.")
    else:
        spec = _resolve_named_problem(entry, name.lower())
    spec.validate_keys(entry.model_fields_set)
    dim, objectives, constraints = spec.column_counts
    for key, declared, actual in (("dim", entry.dim, dim), ("objectives", entry.objectives, objectives)):
        if declared not in (None, actual):
            raise SuiteError(f"{key} = {declared}, but the problem has {actual}.")
    if dim > MAX_DIM or not 1 <= objectives <= MAX_OBJECTIVES or constraints > MAX_CONSTRAINTS:
        limits = f"{MAX_DIM} variables, 1 to {MAX_OBJECTIVES} objectives and {MAX_CONSTRAINTS} constraints"
        raise SuiteError(
            f"the problem has {dim} variables, {objectives} objectives and {constraints} constraints; "
            f"the limits are {limits}."
        )
    spec = spec.with_fields(
        name=entry.label or spec.name, noise=spec.source.noise if entry.noise is None else entry.noise
    )
    if entry.reevaluations is not None:
        if not spec.source.noisy:
            raise SuiteError(
                f"`reevaluations` applies only to noisy problems. If {spec.name} is noisy, declare `noisy = True`."
            )
        spec = spec.with_fields(reevaluations=entry.reevaluations)
    if spec.source.noisy:
        log_noise_cost(spec)
    return spec if entry.reference is None else _with_reference(spec, entry.reference)


def _resolve_named_problem(entry: _Entry, name: str) -> Task:
    standard = STANDARD_PROBLEMS.get(name)
    if not standard or entry.dim not in (None, standard.column_counts[0]):
        standard = find_family_member(name, entry.dim) or standard
    if standard and entry.options and name in FACTORIES and FACTORIES[name].takes_options:
        try:
            fields = FACTORIES[name].get_spec_fields(json.loads(standard.source.options) | entry.options)
        except (TypeError, ValueError) as error:
            raise SuiteError(f"invalid options: {error}.") from None
        return standard.with_fields(**fields, published=())
    is_builtin = (
        standard and (standard.source.target != name or name in FACTORIES) and not name.startswith(PYMOO_FAMILIES)
    )
    if standard and is_builtin and entry.options:
        raise SuiteError(f"the built-in {name} takes no options.")
    dim = entry.dim or (standard.column_counts[0] if standard else None)
    objectives = entry.objectives or len(entry.reference or ()) or (standard.objectives if standard else None)
    if standard and (
        is_builtin or (dim, objectives, entry.options) == (standard.column_counts[0], standard.objectives, {})
    ):
        return standard
    return _resolve_pymoo_problem(entry, name, dim, objectives)


def _resolve_pymoo_problem(entry: _Entry, name: str, dim: int | None, objectives: int | None) -> Task:
    try:
        pymoo_problem = pymoo_problems.create_named_problem(name, dim, objectives, entry.options)
    except LookupError:
        raise SuiteError(
            f"{name} is neither a built-in nor a pymoo problem. {format_suggestion(name, STANDARD_PROBLEMS)}"
        ) from None
    options, variables = json.dumps(entry.options, sort_keys=True), pymoo_problems.extract_variables(pymoo_problem)
    spec = create_problem(
        name,
        pymoo_problem.n_var,
        pymoo_problem.n_obj,
        options=options,
        constraints=pymoo_problem.n_constr,
        variables=variables,
    )
    if name.startswith("wfg") and spec.dim <= pymoo_problem.k:
        raise SuiteError(f"with {spec.objectives} objectives, dim must be more than {pymoo_problem.k}.")
    if name.startswith("dtlz") and spec.dim < spec.objectives:
        raise SuiteError(
            f"dim must be at least the objective count; got dim = {spec.dim} and objectives = {spec.objectives}."
        )
    try:
        problem = pymoo_problems.build_problem(spec)
        problem((problem.lower + problem.upper) / 2)  # pymoo accepts sizes at which it cannot evaluate
    except Exception as error:
        raise SuiteError(
            f"{name} cannot be evaluated with dim = {spec.dim} and objectives = {spec.objectives}: {error}"
        ) from None
    return spec


def _resolve_user_problem(entry: _Entry, target: str, directory: Path) -> Task:
    path, name = split_target(target)
    if not path.is_file():
        raise SuiteError(f"the problem file {path} does not exist.")
    if (entry.lower is None) != (entry.upper is None):
        raise SuiteError("`lower` and `upper` must both be set, or both be omitted.")
    bounds = None if entry.lower is None or entry.upper is None else (tuple(entry.lower), tuple(entry.upper))
    options, timeout = json.dumps(entry.options, sort_keys=True), entry.evaluation_timeout
    # Only `name` and `source` are used: `check_target` replaces the rest by what the target declares.
    spec = create_problem(
        entry.label or name, 0, 0, target=target, options=options, bounds=bounds, evaluation_timeout=timeout
    )
    files = [file for pattern in entry.files for file in _find_matching_files(pattern.replace("\\", "/"), directory)]
    return check_target(spec, entry.parallel, [os.path.normpath(path), *files])


def _find_matching_files(pattern: str, directory: Path) -> list[str]:
    matches = [directory / name for name in glob.glob(pattern, root_dir=directory, recursive=True)]
    files = [os.path.normpath(file) for path in matches for file in (path, *path.rglob("*")) if file.is_file()]
    if not files:
        raise SuiteError(f"the pattern {pattern!r} in `files` matches no file.")
    return files


def _with_reference(spec: Task, user_reference: list[float]) -> Task:
    """Return `spec` with the reference point `user_reference`, which has the user's signs, after validating it."""
    if spec.objectives == 1:
        raise SuiteError(f"`reference` cannot be set: {spec.name} has one objective, so it has no reference point.")
    if spec.measure.metric:
        raise SuiteError("`reference` cannot be set: each instance's reference point is its nadir.")
    if len(user_reference) != spec.objectives:
        raise SuiteError(f"reference has {len(user_reference)} values for {spec.objectives} objectives.")
    reference = np.multiply(user_reference, spec.signs)
    front = sample_true_front(spec)
    limit = spec.measure.ideal if front is None else front.min(axis=0)
    if len(limit) and (reference <= limit).any():
        best = ", ".join(f"{value:.4g}" for value in np.multiply(limit, spec.signs))
        raise SuiteError(
            f"no point can be better than the reference point {user_reference}, "
            f"since the ideal point is ({best}). "
            "`reference` must be worse, in every objective, than the designs to be scored."
        )
    # With the origin as the ideal, the dominated fraction of the box is LLaMEA-MOBO's fitness.
    has_zero_ideal = spec.source.target.startswith(PYMOO_FAMILIES) and not spec.is_user_defined
    ideal = spec.measure.ideal or ((0.0,) * spec.objectives if has_zero_ideal else ())
    return spec.with_fields(
        reference=tuple(reference.tolist()), ideal=ideal if (reference > (ideal or 0)).all() else ()
    )
