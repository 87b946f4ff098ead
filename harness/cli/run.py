from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from ..config.commands import RunOptions
from .shared import add_baselines_option, add_out_option, add_shared_options, collect_options

if TYPE_CHECKING:
    from ..workflows.benchmark import Benchmark


@click.command()
@click.argument("algorithms", metavar="ALGORITHM...", nargs=-1, required=True)
@add_baselines_option
@add_shared_options(RunOptions)
@add_out_option()
def run(algorithms: tuple[str, ...], baselines: str, out: str, **options: Any) -> int:
    """Run algorithms in the sandbox and compare them with baselines.

    An ALGORITHM is a file, file.py:Class, a directory or a built-in name.
    """
    from ..workflows.run import load_and_run_algorithms

    return report_benchmark(
        load_and_run_algorithms(
            algorithms, baselines, RunOptions.from_keywords(collect_options(options)), out, progress=True
        ),
        out,
    )


def report_benchmark(benchmark: Benchmark, output_directory: str | os.PathLike[str]) -> int:
    """Save `benchmark` in `output_directory`, print its comparison, and return the exit code."""
    from reports import escape_text
    from sandbox.protocol.job import Status

    from ..candidates import Role
    from ..results.failures import describe_failure

    failed_runs = [run for run in benchmark.runs if not run.is_ok]
    if all(run.record.status == Status.SKIPPED or not run.record.loaded for run in benchmark.runs):
        for run in {run.spec.algorithm.label: run for run in failed_runs if not run.record.loaded}.values():
            click.echo(escape_text(f"Error: {describe_failure(run)}"), err=True)
        click.echo(escape_text(f"Report: {benchmark.comparison.save(output_directory)}"))
        return 1
    report_path = benchmark.comparison.save(
        output_directory
    )  # save first, so that an error while printing loses no results
    benchmark.comparison.print()
    if key := benchmark.comparison.results.provenance[0]["disguise_key"]:
        click.echo(escape_text(f"Disguised; replay with --disguise-key {key}"))
    click.echo(escape_text(f"Report: {report_path}"))
    if any(run.spec.algorithm.role == Role.CANDIDATE for run in failed_runs):
        return 1
    if failed_runs:
        click.echo("Error: a baseline failed, so comparisons with it have no verdict.", err=True)
    return 3 if failed_runs else 0
