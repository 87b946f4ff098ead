"""Replicas of formula problems, which another process builds from this package's source and a few JSON values."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from .instances import build_instance
from .oracle import Oracle
from .tasks import OptimisationTask, Problem


def build_arguments(spec: OptimisationTask, repeat: int, key: str | None, noise_seed: int) -> dict[str, Any]:
    """Return the keyword arguments of `create_function` for one run of `spec`."""
    return {"fields": _encode_task(spec), "repeat": repeat, "key": key, "noise_seed": noise_seed}


def create_function(
    fields: dict[str, Any], repeat: int, key: str | None, noise_seed: int
) -> Callable[[np.ndarray, bool], np.ndarray]:
    spec = OptimisationTask.from_fields(fields)
    problem = build_instance(spec, repeat, key)
    assert isinstance(problem, Problem)
    return Oracle(spec, problem, repeat, key, noise_seed).evaluate_points


@functools.cache
def read_sources() -> dict[str, str]:
    """Return the source text of this package's modules, by dotted name."""
    root = Path(__file__).parent
    return {
        ".".join(("suites", *path.relative_to(root).with_suffix("").parts)).removesuffix(".__init__"): text
        for path in root.rglob("[!.]*.py")
        if (text := path.read_text(encoding="utf-8"))
    }


@functools.lru_cache(maxsize=64)
def _encode_task(spec: OptimisationTask) -> dict[str, Any]:
    return spec.get_fields() | {"variables": tuple(map(asdict, spec.variables))}
