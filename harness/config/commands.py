"""The options of `run` and `gate`."""

from __future__ import annotations

from dataclasses import dataclass

from .options import Options, define_option, override_default
from .values import make_integer_reader


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    allows_budget_sweep = True

    top: int | None = define_option(
        None,
        make_integer_reader(1, 10_000),
        "N",
        "Race: drop clear losers early, and run the whole suite for the best N.",
        int,
    )


@dataclass(frozen=True, kw_only=True)
class GateOptions(Options):
    default_timeout_s = 300.0
    disguises_by_default = True

    suite: str = override_default("suite", "quick")
