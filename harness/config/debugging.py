"""The options of `debug`."""

from __future__ import annotations

from dataclasses import dataclass

from ..errors import UsageError
from . import values
from .options import Options, OptionSpec, define_option

_MULTI_RUN_OPTIONS = ("problems", "repeats", "cluster")


@dataclass(frozen=True, kw_only=True)
class DebugOptions(Options):
    problem: str = define_option("", values.read_text, "NAME", "The problem to run on. Required.")
    repeat: int = define_option(
        0, values.make_integer_reader(0, 2**31 - 2), "N", "Which repeat to make, counting from 0.", int
    )
    run_seed: int | None = define_option(
        None, values.make_integer_reader(0, 2**31 - 1), "N", "The run's own seed.", int, "derived from --seed"
    )
    profile: bool = define_option(False, values.read_boolean, "", "Show the functions in which the run spent its time.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.problem:
            raise UsageError("--problem is required, as in --problem zdt1. `harness list` shows the problem names.")

    @classmethod
    def get_option_specs(cls) -> dict[str, OptionSpec]:
        shared_specs, specs = Options.get_option_specs(), super().get_option_specs()
        names = sorted(specs, key=lambda name: name in shared_specs)
        return {name: specs[name] for name in names if name not in _MULTI_RUN_OPTIONS}
