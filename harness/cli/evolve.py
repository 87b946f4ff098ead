from __future__ import annotations

import os
from typing import Any

import click

from ..config.searches import EvolveOptions
from .shared import add_out_option, add_shared_options, collect_options


@click.command()
@click.option("--start", multiple=True, metavar="ALGORITHM", help="Put this in the first generation.")
@click.option(
    "--baselines", default="none", show_default=True, help="Baselines for the finalists: default, paper or NAME,..."
)
@add_shared_options(EvolveOptions)
@add_out_option()
def evolve(out: str, **options: Any) -> int:
    """Generate algorithms with a language model, and evolve the best. The same command resumes a search.

    The model's key is read from its provider's variable, such as OPENAI_API_KEY, or else from HARNESS_API_KEY.
    """
    from reports import escape_text

    from ..workflows.evolve import workflow as evolution

    result = evolution.evolve(out=out, progress=True, **collect_options(options))
    result.comparison.print()
    lines = ["", repr(result)]
    if result.capped:
        lines.append("It stopped at --max-tokens. With a higher limit, the same command resumes.")
    if result.disguise_key:
        lines.append(f"Disguised with the key {result.disguise_key}; the finalists were rescored with another key.")
    if result.best:
        lines.append(f"Best: {os.path.join(out, 'best.py')} (candidate {result.best.candidate.number})")
    click.echo(escape_text("\n".join([*lines, f"Report: {os.path.join(out, 'report.html')}"])))
    if not result.best:
        failure = "every finalist failed when rescored" if result.finalists else "no candidate ran without failing"
        click.echo(escape_text(f"Error: {failure}. See {os.path.join(out, 'candidates.json')}."), err=True)
    return 0 if result.best else 1
