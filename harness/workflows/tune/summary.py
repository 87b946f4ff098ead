"""The text that `tune` prints about its trials."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...results.failures import describe_failure
from .search import TuningSearch


def describe_trials(search: TuningSearch) -> list[str]:
    """Return lines with the trial count, the failure count and the first failure of `search`."""
    trials = search.trials
    if not trials:
        return []
    if not trials[0].runs[0].spec.evaluation_limit:
        sizes, unit = {len(trial.runs) for trial in trials}, "instances"
    else:
        sizes, unit = {trial.budget for trial in trials}, "evaluations"
    failures = [(index, trial.params, trial.failure) for index, trial in enumerate(trials) if trial.failure]
    lines = [f"{len(trials)} trials at {' and '.join(map(str, sorted(sizes)))} {unit}; {len(failures)} failed."]
    if failures:
        index, params, run = failures[0]
        lines.append(
            f"First failure, in trial {index} ({format_params(params) or 'the defaults'}): {describe_failure(run)}"
        )
    return lines


def format_params(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in params.items())
