"""The options shared by every command that runs algorithms, as used by the CLI, API, policy and provenance.

A command with more options or other defaults has a subclass. No slow module is imported, so `--help` stays fast.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, Self

from sandbox.protocol.params import format_param

from ..errors import UsageError
from . import values
from .values import Reader, make_choice_reader, make_integer_reader, validate_params

DEFAULT_MEMORY = 4 * 2**30
MAX_JOBS = 1_024


class OptionSpec(NamedTuple):
    read: Reader
    metavar: str  # empty for a Boolean flag
    help: str
    kind: type = str  # the type of the command-line argument
    default_text: str = ""  # describes the default in `--help`, if the value is not self-explanatory
    is_local: bool = False  # does not affect results, so the command line in a report omits it
    in_policy: bool = False  # a gate's policy may set it


def define_option(default: Any, *arguments: Any, **keywords: Any) -> Any:
    return field(default=default, metadata={"option": OptionSpec(*arguments, **keywords)})


@dataclass(frozen=True, kw_only=True)
class Options:
    """Validated options of a command. Construct an instance with `from_keywords`."""

    default_timeout_s: ClassVar[float] = 600.0
    disguises_by_default: ClassVar[bool] = False  # public problems only: user problems need an explicit option
    resumes_search: ClassVar[bool] = False  # whether the command continues from scores that it stored earlier
    allows_budget_sweep: ClassVar[bool] = False  # whether `budget` may have several values
    stores_evaluation_logs: ClassVar[bool] = True  # if False, runs on built-in formulas store only what scoring needs

    suite: str = define_option(
        "synthetic", values.read_text, "NAME|FILE", "A built-in suite or a TOML file.", in_policy=True
    )
    problems: tuple[str, ...] = define_option((), values.read_names, "A,B", "Only these problems.", in_policy=True)
    budget: tuple[int, ...] = define_option(
        (), values.read_budgets, "N", "Evaluations in a run.", default_text="the suite's", in_policy=True
    )
    repeats: int | None = define_option(
        None, values.read_repeats, "N", "Runs on each problem.", int, "the suite's", in_policy=True
    )
    seed: int = define_option(
        0, make_integer_reader(0, 2**63 - 1), "N", "Every run's seed is derived from it.", int, in_policy=True
    )
    params: Mapping[str, Any] = field(
        default_factory=dict,
        metadata={
            "option": OptionSpec(
                lambda name, value: validate_params(value),
                "FILE",
                "Hyperparameters in a JSON file, as `tune` writes it.",
            )
        },
    )
    fitness: str = define_option(
        "final",
        make_choice_reader("final", "aocc"),
        "final|aocc",
        "Rank and search by the final score, or by the area on the way.",
    )
    jobs: int | None = define_option(
        None, make_integer_reader(1, MAX_JOBS), "N", "Workers.", int, "10, or the usable cores if fewer", is_local=True
    )
    cluster: str | None = define_option(
        None, values.read_text, "ADDRESS", "Run on the workers of this Dask scheduler.", is_local=True
    )
    disguise: bool | None = define_option(
        None, values.read_boolean, "", "Use secret instances, where memorised optima earn nothing.", in_policy=True
    )
    disguise_key: str | None = define_option(
        None, values.read_text, "KEY", "Replay the secret instances that an earlier command reported."
    )
    timeout: float | None = define_option(
        None, values.read_seconds, "SECONDS", "For each run of a candidate.", float, in_policy=True
    )
    memory: int = define_option(
        DEFAULT_MEMORY, values.read_memory, "SIZE", "For each run of a candidate.", default_text="4G", in_policy=True
    )
    sandbox: str = define_option(
        "auto",
        make_choice_reader("auto", "native", "docker"),
        "auto|native|docker",
        "What confines a run.",
        is_local=True,
    )
    store: str | None = define_option(
        None, values.read_text, "FILE", "Where runs are kept.", default_text="see `harness doctor`", is_local=True
    )
    model: str | None = define_option(None, values.read_text, "NAME", "The language model to ask.")
    base_url: str | None = define_option(None, values.read_text, "URL", "The model's OpenAI-compatible endpoint.")
    max_tokens: int | None = define_option(
        None, make_integer_reader(1, 2**63 - 1), "N", "Stop asking after this many tokens.", int
    )

    def __post_init__(self) -> None:
        if self.disguise_key and self.disguise is False:
            raise UsageError("--disguise-key cannot be combined with --no-disguise.")
        if len(self.budget) > 1 and not self.allows_budget_sweep:
            raise UsageError(f"Only `run` accepts multiple budgets; budget has {len(self.budget)} values.")
        if not self.model and (
            dependent_option := "base-url" if self.base_url else "max-tokens" if self.max_tokens else None
        ):
            raise UsageError(f"--{dependent_option} requires --model.")

    @classmethod
    def get_option_specs(cls) -> dict[str, OptionSpec]:
        return {option_field.name: option_field.metadata["option"] for option_field in fields(cls)}

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        """Validate the user's keyword arguments `keywords`, and build an instance. None is equivalent to omission."""
        specs = cls.get_option_specs()
        if unknown := next((name for name in keywords if name not in specs), None):
            from suites.settings_file import format_suggestion

            raise UsageError(f"Unknown option {unknown!r}. {format_suggestion(unknown, specs)}")
        return cls(**{name: specs[name].read(name, value) for name, value in keywords.items() if value is not None})

    @property
    def disguises_public_problems(self) -> bool:
        return bool(self.disguise_key) or (self.disguises_by_default if self.disguise is None else self.disguise)

    @property
    def disguises_user_problems(self) -> bool:
        """Whether user problems are disguised. `disguise_key` implies this unless `disguises_by_default` is set."""
        return bool(self.disguise or (self.disguise_key and not self.disguises_by_default))

    def to_argv(self) -> list[str]:
        """Return the command-line arguments that reproduce the results of these options."""
        argv, defaults = [], {option_field.name: option_field.default for option_field in fields(self)}
        for name, spec in self.get_option_specs().items():
            value, flag = getattr(self, name), name.replace("_", "-")
            if name == "params":
                argv += [argument for key in value for argument in ("--param", f"{key}={format_param(value[key])}")]
            elif spec.is_local or (value == defaults[name] and name != "suite"):
                continue
            elif isinstance(value, bool):
                argv.append(f"--{flag}" if value else f"--no-{flag}")
            else:
                argv += [f"--{flag}", ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
        return argv


def override_default(name: str, default: Any) -> Any:
    """Return a dataclass field that overrides the `default` of the shared option `name`, for use in a subclass."""
    return field(default=default, metadata={"option": Options.get_option_specs()[name]})
