from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import click

from ..config.searches import TuneOptions
from .shared import add_out_option, add_shared_options, collect_options


@click.command()
@click.argument("algorithm")
@click.option("--space", metavar="DICT|FILE", help="The ranges to search.  [default: the file's SPACE]")
@add_shared_options(TuneOptions)
@add_out_option()
def tune(algorithm: str, space: str | None, out: str, **options: Any) -> int:
    """Tune an algorithm's hyperparameters with multi-fidelity SMAC, and test the gain on fresh seeds."""
    from reports import escape_text
    from suites.settings_file import read_small_file

    from ..errors import UsageError
    from ..results.failures import describe_failure
    from ..workflows.tune import workflow as tuner
    from ..workflows.tune.summary import describe_trials, format_params

    if space and "{" not in space:
        space = read_small_file(Path(space), UsageError)
    tuning = tuner.tune(algorithm, space=space, out=out, progress=True, **collect_options(options))
    if tuning.failure or not tuning.comparison:
        error_message = f"Error: {describe_failure(tuning.failure or tuning.search.smoke_run)}"
        click.echo("\n".join(map(escape_text, [*describe_trials(tuning.search), error_message])), err=True)
        return 1
    tuning.comparison.print()
    lines = ["", *describe_trials(tuning.search)]
    if tuning.search.is_exhausted:
        lines.append("The space has no more configurations to try, so the search ended by itself.")
    if tuning.search.has_only_failed_configurations:
        lines.append("Every trial except the defaults failed, so nothing was tuned. trials.csv has the errors.")
    elif not tuning.search.params:
        lines.append("No trial beat the defaults.")
    for effect in tuning.effect.itertuples():
        lines += [
            f"Tuned values: {format_params(tuning.search.params)}",
            f"On these problems and fresh seeds, {effect.verdict}. Tuned against default: {effect.evidence}.",
        ]
    if not tuning.passes_validation:
        lines.append("Runs with these values failed on the whole suite; see the failures above.")
    elif tuning.search.params:
        lines.append(f"To run with the tuned values: --params {os.path.join(out, 'params.json')}")
    click.echo("\n".join(map(escape_text, lines)))
    return 0 if tuning.passes_validation and not tuning.search.has_only_failed_configurations else 1
