"""The gate's policy: the requirements on a candidate, read from harness.toml or pyproject.toml."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationInfo, create_model, field_validator

from baselines.contract.registry import BUILTINS
from suites import MAX_REPEATS, SUITES, SuiteError
from suites.settings_file import format_suggestion, validate_settings

from ...config.commands import GateOptions
from ...config.values import read_text
from ...errors import UsageError
from .policy_file import find_first_table, find_nearest_table, read_table
from .verdicts import CHECK_NAMES

_OPTIONAL_CHECKS = CHECK_NAMES[2:]


def _split_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


def _validate_optional_check(name: str) -> str:
    if name.lower() not in _OPTIONAL_CHECKS:
        raise ValueError(f"not a check that can be skipped. {format_suggestion(name, _OPTIONAL_CHECKS)}")
    return name.lower()


Names = Annotated[list[str], BeforeValidator(_split_names)]


# The policy keys that are also command-line options. `Options.parse` validates their values.
_SHARED_KEYS = [name for name, option in GateOptions.get_option_specs().items() if option.in_policy]
_SharedOptions: Any = create_model("_SharedOptions", **dict.fromkeys(_SHARED_KEYS, (Any, None)))  # type: ignore[call-overload]


class Policy(_SharedOptions):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    stall: Annotated[float, Field(gt=0)] | None = None
    baselines: Names | None = None  # random search, or the simplest heuristic for a task
    against: Names = Field(default_factory=list)
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.01
    time_margin: Annotated[float, Field(ge=0)] = 0.25
    alpha: Annotated[float, Field(ge=1e-9, le=0.25)] = 0.02
    max_repeats: Annotated[int, Field(ge=1, le=MAX_REPEATS)] | None = None
    skip: Annotated[list[Annotated[str, AfterValidator(_validate_optional_check)]], BeforeValidator(_split_names)] = (
        Field(default_factory=list)
    )

    @field_validator(*_SHARED_KEYS, "baselines", "against", mode="before")
    @classmethod
    def _check_value(cls, value: Any, info: ValidationInfo) -> Any:
        """Reject a `value` that the option parsers would misread as a number, a list of names or the default."""
        if isinstance(value, dict):
            raise ValueError("the value cannot be a table")
        if isinstance(value, bool) and info.field_name != "disguise":
            raise ValueError("the value cannot be true or false")
        elements = value if isinstance(value, list) else [value]
        has_blank_name = any(isinstance(element, str) and not element.replace(",", "").strip() for element in elements)
        if has_blank_name or (not elements and info.field_name in _SHARED_KEYS):
            raise ValueError("the value is empty. Set a value, or remove the key")
        return value

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(include=set(_SHARED_KEYS), exclude_none=True)


def load_policy(policy_path: str | os.PathLike[str] | None, root: Path | None = None) -> tuple[Policy, Path | None]:
    """Return the policy and its file: `policy_path`, or else the nearest from the working directory up to `root`."""
    try:
        if policy_path is None:
            table = find_nearest_table(root, Policy.model_fields)
        elif not (table := read_table(Path(read_text("policy", policy_path)), Policy.model_fields)):
            raise UsageError(f"{policy_path} has no [tool.harness.gate] table.")
        if table is None:
            return Policy(), None
        return _resolve_paths(validate_settings(Policy, table.settings, table.path), table.path), table.path
    except SuiteError as error:
        raise UsageError(str(error)) from None


def reject_nested_policy(candidate_paths: Iterable[Path]) -> None:
    """Reject a policy between the working directory and a candidate, where `load_policy` does not search.

    `candidate_paths` are relative to the working directory.
    """
    parents = {parent for path in candidate_paths if ".." not in path.parts for parent in path.parents[:-1]}
    try:
        table = find_first_table(sorted(filter(Path.is_dir, parents)), Policy.model_fields)
    except SuiteError as error:
        raise UsageError(str(error)) from None
    if table:
        raise UsageError(
            f"{table.path} contains a policy, but is below the working directory. Select the policy with --policy."
        )


def _resolve_paths(policy: Policy, path: Path) -> Policy:
    """Validate `policy`, and return a copy whose file names are resolved against the directory of `path`."""
    try:
        GateOptions.from_keywords(policy.options)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None

    def resolve_name(name: str) -> str:
        is_reserved_name = name.lower() in (*BUILTINS, *SUITES, "default", "paper", "none")
        return name if is_reserved_name else str(path.parent / name.replace("\\", "/"))

    files = {
        key: (getattr(policy, key)) and list(map(resolve_name, getattr(policy, key)))
        for key in ("baselines", "against")
    }
    return policy.model_copy(update={**files, "suite": policy.suite and resolve_name(policy.suite)})
