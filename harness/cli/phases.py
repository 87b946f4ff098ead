from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from ..config.options import Options
from .run import report_benchmark
from .shared import add_baselines_option, add_out_option, add_shared_options, collect_options

_PHASE_TITLES = ("the algorithms among themselves", "the best against the baselines", "the same on unseen problems")


@click.command()
@click.argument("algorithms", metavar="ALGORITHM...", nargs=-1, required=True)
@click.option("--also", multiple=True, metavar="ALGORITHM", help="Joins phases 2 and 3 whatever the ranking.")
@click.option("--top", default=3, show_default=True, metavar="N", help="How many go on from phase 1.")
@click.option("--unseen-suite", default="real-world", show_default=True, metavar="NAME|FILE", help="For phase 3.")
@add_baselines_option
@add_shared_options(Options)
@add_out_option()
def phases(
    algorithms: tuple[str, ...],
    also: tuple[str, ...],
    top: int,
    unseen_suite: str,
    baselines: str,
    out: str,
    **options: Any,
) -> int:
    """Rank a directory of algorithms, then test the best against the baselines, on known and on unseen problems."""
    from ..workflows.phases import PHASE_DIRECTORIES, run_phases

    exit_codes = []
    for index, phase in enumerate(
        run_phases(
            algorithms, also, top, unseen_suite, baselines, out, True, Options.from_keywords(collect_options(options))
        )
    ):
        click.echo(f"\nPhase {index + 1}: {_PHASE_TITLES[index]}")
        exit_codes.append(report_benchmark(phase, Path(out, PHASE_DIRECTORIES[index])))
    if len(exit_codes) < len(PHASE_DIRECTORIES):
        click.echo("Error: every algorithm failed or was flagged as blind or memorised, so none advances.", err=True)
        return 1
    return max(exit_codes)
