"""The options of `tune`, `evolve` and the evaluators."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from .options import Options, define_option, override_default
from .strategy import Strategy
from .values import Reader, make_integer_reader, read_boolean, read_text

DEFAULT_TRIALS, MAX_TRIALS = 40, 10_000


def _make_float_reader(low: float, high: float) -> Reader:
    def read_float(name: str, value: Any) -> float:
        if not isinstance(value, int | float) or not low <= value <= high:
            raise UsageError(f"{name} must be a number from {low} to {high}, not {value!r}.")
        return float(value)

    return read_float


@dataclass(frozen=True, kw_only=True)
class TuneOptions(Options):
    stores_evaluation_logs = False
    resumes_search = True

    suite: str = override_default("suite", "training")
    trials: int = define_option(
        DEFAULT_TRIALS, make_integer_reader(1, MAX_TRIALS), "N", "Trials; the defaults are the first.", int
    )


@dataclass(frozen=True, kw_only=True)
class SearchOptions(Options):
    """Options for any search in which a language model generates the candidates."""

    disguises_by_default = True
    stores_evaluation_logs = False
    resumes_search = True

    suite: str = override_default("suite", "training")


@dataclass(frozen=True, kw_only=True)
class EvolveOptions(SearchOptions):
    strategy: Strategy = define_option(  # noqa: RUF009
        Strategy(4, 16, elitist=True),
        lambda name, value: Strategy.from_string(value),
        "M+L|M,L|independent",
        "Parents and offspring; + lets parents survive, and independent has no parents.",
    )
    candidates: int = define_option(100, make_integer_reader(1, 10_000), "N", "Rounded up to whole generations.", int)
    race: bool = define_option(True, read_boolean, "", "Drop losing candidates early, and tune only the leading ones.")
    trials: int = define_option(
        DEFAULT_TRIALS, make_integer_reader(0, MAX_TRIALS), "N", "SMAC trials in a tuning; 0 for none.", int
    )
    crossover: float = define_option(
        0.6, _make_float_reader(0, 1), "P", "The chance that an offspring has two parents.", float
    )
    temperature: float = define_option(0.7, _make_float_reader(0, 2), "T", "The model's sampling temperature.", float)
    reply_tokens: int | None = define_option(
        None, make_integer_reader(1, 10**7), "N", "The longest reply.", int, "the server's"
    )
    requests: int = define_option(
        16, make_integer_reader(1, 256), "N", "Requests to the model at one time.", int, is_local=True
    )
    prompts: str | None = define_option(
        None, read_text, "DIR", "Templates that replace the built-in ones of the same name."
    )
    reuse_above: float | None = define_option(
        None, _make_float_reader(0.9, 1), "RATIO", "Let near-duplicates share a score; the paper: 0.99.", float
    )
    finalists: int = define_option(
        3, make_integer_reader(1, 100), "N", "How many of the best are rescored and written as files.", int
    )
