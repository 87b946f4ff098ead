"""Factories of built-in problems and tasks, and the versions on which their values depend."""

from __future__ import annotations

import functools
import importlib
import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ..disguise import create_instance_rng
from ..problem_adapters import adapt_problem
from ..scorer import is_scorer, read_scorer_fields
from ..tasks import HeuristicInstance, Instance, Problem, Task


class Factory(NamedTuple):
    """A reference into this package: a user-style class, or a `function(spec, repeat, key) -> Problem`."""

    stored_name: str  # identifies it in run keys, so it never changes; `module` and `name` may
    module: str
    name: str
    libraries: tuple[str, ...] = ()  # distributions whose versions affect its values
    varies_by_repeat: bool = False
    formula: bool = True  # it takes microseconds, and needs only libraries that the sandbox's image has
    takes_options: bool = False  # a suite file may pass keyword arguments to its class
    version: int = 1  # increment when any value changes, also through a shared helper, to invalidate stored runs

    def build_instance(self, spec: Task, repeat: int, key: str | None) -> Instance:
        if not isinstance(constructor := self._import_constructor(), type):
            return constructor(spec, repeat, key)
        target = constructor(**json.loads(spec.source.options))
        if is_scorer(target):
            return HeuristicInstance(
                lambda call: spec.signs[0] * target.score(call, create_instance_rng(key, spec.name, repeat))
            )
        adapter = adapt_problem(target, None)
        return Problem(adapter.lower, adapter.upper, lambda x: adapter.parse_return_value(adapter.call(x)))

    def get_spec_fields(self, options: dict[str, Any]) -> dict[str, Any]:
        """Return the spec fields that the factory's class declares when constructed with `options`."""
        target = self._import_constructor()(**options)
        fields = read_scorer_fields(target) if is_scorer(target) else adapt_problem(target, None).get_spec_fields()
        return fields | {"options": json.dumps(options, sort_keys=True)}

    def get_key_parts(self) -> list[str]:
        """Return this factory's part of a run key: its declared version, then its libraries' versions."""
        fingerprint = f"{self.stored_name} version {self.version}"
        if self.version == 1:
            fingerprint = _read_released_fingerprints().get(self.stored_name, fingerprint)
        return [fingerprint, *map(get_library_version, self.libraries)]

    def _import_constructor(self) -> Callable[..., Any]:
        return getattr(importlib.import_module(f".{self.module}", __package__), self.name)


get_library_version = functools.cache(version)


@functools.cache
def _read_released_fingerprints() -> dict[str, str]:
    """Return, by `stored_name`, the constant that stands for version 1 of each factory of release 0.3.0.

    That release hashed this text together with the problem's size, options and noise, and derived noise seeds from the
    result, so no digest can replace it. The text is never compared with the current source.
    """
    return json.loads(Path(__file__).with_name("released_fingerprints.json").read_bytes())["factories"]
