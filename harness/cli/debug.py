from __future__ import annotations

from typing import Any

import click

from ..config.debugging import DebugOptions
from .shared import add_shared_options, collect_options


@click.command()
@click.argument("algorithm", metavar="ALGORITHM")
@add_shared_options(DebugOptions)
def debug(algorithm: str, **options: Any) -> int:
    """Repeat one run, with live output and a debugger.

    The run is sandboxed as usual, and is not stored. It shows full tracebacks, and stops at any breakpoint().
    """
    from sandbox.protocol.job import Status

    from ..workflows.debug import debug_algorithm

    run = debug_algorithm(algorithm, DebugOptions.from_keywords(collect_options(options)))
    click.echo(run.summary)
    return int(run.status != Status.OK)
