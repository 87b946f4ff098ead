"""Deterministic replacements that derive every source of randomness from the run's seed."""

from __future__ import annotations

import linecache
import os
import pkgutil
import random
import re
import sys
import time
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import Any

import numpy as np
import numpy.random.bit_generator

from .import_hook import call_after_import
from .modules import is_program_frame

_stream = random.Random(0)
_SEED_PATTERN = re.compile(r"seed|rng|Random|\bint\(|%|//")


def install_sources() -> None:
    """Replace the entropy sources. Call this in the fork server, before a library can bind an original source."""
    original_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        original_seed(self, _draw_bits(128) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random._inst.seed
    os.urandom = random._urandom = lambda size: _select_generator().randbytes(size)  # type: ignore[attr-defined]
    numpy.random.bit_generator.randbits = _draw_bits  # type: ignore[attr-defined]
    time.time, time.time_ns = _Clock(time.time, lambda: _draw_time_ns() / 1e9), _Clock(time.time_ns, _draw_time_ns)


def seed_generators(seed: int) -> None:
    _stream.seed(f"entropy {seed}")
    random.seed(seed)
    np.random.seed(seed)
    call_after_import("torch", lambda torch: _seed_torch(torch, seed))


def _draw_bits(bit_count: int) -> int:
    return _select_generator().getrandbits(bit_count)


def _draw_time_ns() -> int:
    """Return a pseudo-random timestamp in nanoseconds, within one aligned interval of 10**6 seconds.

    pycma obtains the last digits by subtracting two readings.
    """
    return 1_700_000_000 * 10**9 + _select_generator().randrange(10**15)


def _select_generator() -> random.Random:
    """Return the generator for the calling code.

    A library that draws during its import gets a separate generator. It must not advance the run's stream, because it
    may be preloaded in another run.
    """
    frame: FrameType | None = sys._getframe()
    while frame:
        caller = frame.f_back
        # The program's modules are executed by `Modules`, and all others by importlib's loaders.
        if frame.f_code.co_name == "<module>" and caller and caller.f_code.co_filename.startswith("<frozen importlib"):
            return frame.f_globals.setdefault("__entropy__", random.Random(frame.f_globals["__name__"]))
        frame = caller
    return _stream


class _Clock:
    """A clock that returns the real time, except to a library line that derives a seed from it, as in pycma.

    A library's time limits therefore still work, and a program that seeds itself from the clock is still not
    reproducible.
    """

    def __init__(self, read: Callable[[], Any], draw: Callable[[], Any]) -> None:
        self._read, self._draw = read, draw
        self.__name__ = read.__name__

    def __call__(self) -> Any:
        frame = sys._getframe().f_back
        if frame and not is_program_frame(frame) and _is_seed_line(frame.f_code.co_filename, frame.f_lineno):
            return self._draw()
        return self._read()

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"time:{self.__name__}",)


@cache
def _is_seed_line(filename: str, line: int | None) -> bool:
    """Return True if `line` of `filename` appears to derive a seed.

    A timer value is stored or subtracted. A seed is converted to an integer, near a line that mentions seeding.
    """
    lines = linecache.getlines(filename)
    if not line or line > len(lines) or not _SEED_PATTERN.search(lines[line - 1].partition("#")[0]):
        return False
    return bool(re.search("seed|default_rng|Random", "".join(lines[max(0, line - 3) : line + 2])))


def _seed_torch(torch: Any, seed: int) -> None:
    def draw_torch_seed() -> int:
        return torch.manual_seed(_draw_bits(63)).initial_seed()

    torch.default_generator.manual_seed(seed)
    torch.seed = torch.random.seed = draw_torch_seed
