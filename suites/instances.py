"""Construction of instances from a task's spec, and the hash that identifies the task."""

from __future__ import annotations

import functools
import hashlib
import json
from typing import Any

from . import pymoo_problems
from .builtin.catalogue import FACTORIES, PYMOO_FAMILIES
from .builtin.factory import Factory, get_library_version
from .disguise import MIRROR_PREFIX
from .tasks import Instance, Task

# Increment this when a noisy run would get other noise or other selected points. No other run's key contains it.
_NOISE_VERSION = 1


def build_instance(spec: Task, repeat: int = 0, key: str | None = None) -> Instance:
    """Return the instance of `spec` that all algorithms share in `repeat`. `key` makes drawn instances secret."""
    if spec.is_user_defined:
        from .user.instances import build_user_instance

        return build_user_instance(spec, repeat, key)  # not cached, since it may be stateful
    if key and key.startswith(MIRROR_PREFIX):  # a mirror applies to the public instance
        key = None
    return (
        _build_standard_instance(spec, repeat, key)
        if has_instance_per_repeat(spec)
        else _build_standard_instance(spec, 0, None)
    )


def has_instance_per_repeat(spec: Task) -> bool:
    factory = _find_factory(spec)
    return factory.varies_by_repeat if factory else spec.draws_instances


def is_formula(spec: Task) -> bool:
    """Return True if `spec` evaluates in microseconds, uses no state or files, and needs only sandbox libraries."""
    if spec.is_user_defined:
        return False
    factory = _find_factory(spec)
    return factory.formula if factory else spec.source.target != "modact"  # pymoo delegates modact to a simulator


@functools.lru_cache(maxsize=4096)
def hash_definition(spec: Task) -> str:
    """Return a hash of everything that determines the values of `spec`. File paths and scoring are excluded."""
    code: list[Any]
    source = spec.source
    if factory := _find_factory(spec):
        code = [source.target, *factory.get_key_parts()]
    elif spec.is_user_defined:
        code = [source.target.rpartition(":")[2], *(source.revision or sorted(digest for _, digest in source.files))]
    else:
        variables = [[v.name, v.kind, v.low, v.high, v.log, v.choices] for v in spec.get_variables()]
        code = [source.target, get_library_version("pymoo"), pymoo_problems.EQUALITY_TOLERANCE, *variables]
    noise = [source.noise, source.spread] if source.noise else None
    instance_seed_name = spec.name if spec.draws_instances else None  # the name seeds the instances
    sizes = spec.column_counts[:2]
    key_parts = [code, *sizes, source.options, source.bounds, noise, instance_seed_name, source.evaluation_timeout]
    if spec.is_noisy:
        key_parts.append([_NOISE_VERSION, source.reevaluations if source.noisy else None])
    return hashlib.sha256(json.dumps(key_parts).encode()).hexdigest()


def _find_factory(spec: Task) -> Factory | None:
    return (
        None
        if spec.source.options != "{}" and spec.source.target.startswith(PYMOO_FAMILIES)
        else FACTORIES.get(spec.source.target)
    )


@functools.lru_cache(maxsize=64)
def _build_standard_instance(spec: Task, repeat: int, key: str | None) -> Instance:
    factory = _find_factory(spec)
    return factory.build_instance(spec, repeat, key) if factory else spec.load_instance(repeat, key, seed=0)
