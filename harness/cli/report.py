from __future__ import annotations

from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("sources", metavar="STORE_OR_DIR_OR_CSV...", nargs=-1, required=True)
@click.option("--out", metavar="DIR", help="[default: the directory itself if there is just one, or harness-report]")
@click.option("--only", metavar="A,B", help="Only these algorithms.")
@click.option("--problems", metavar="P,Q", help="Only these problems.")
@click.option("--export", metavar="ioh|iohanalyzer|parquet", help="Also write every evaluation.")
@click.option("--store", metavar="FILE", help="Where to find the evaluations.  [default: where the runs were made]")
@click.option(
    "--reference",
    "references",
    multiple=True,
    metavar="[PROBLEM=]R1,R2",
    help="The reference point for IOHprofiler logs with several objectives. May be repeated.",
)
@click.option("--indicator", metavar="NAME", help="The score in a jMetal summary.  [default: HV]")
@click.option("--accept-changes", is_flag=True, help="Read result files that differ from their saved hashes.")
def report(sources: tuple[str, ...], out: str | None, references: tuple[str, ...], **options: Any) -> None:
    """Rebuild, filter or merge reports from stores, result directories and CSV files, without running anything."""
    import reports

    from ..workflows.report import report as make_report

    is_unfiltered_directory = (
        len(sources) == 1 and Path(sources[0]).is_dir() and not (options["only"] or options["problems"])
    )
    output_directory = Path(out or (sources[0] if is_unfiltered_directory else "harness-report"))
    options |= {name: options[name] or () for name in ("only", "problems")}
    make_report(sources, out=output_directory, reference=_split_references(references), **options).print()
    click.echo(reports.escape_text(f"Report: {output_directory / 'report.html'}"))
    if export := options["export"]:
        click.echo(reports.escape_text(f"Evaluations: {output_directory / reports.EXPORTS[export.lower()]}"))


def _split_references(arguments: tuple[str, ...]) -> dict[str, Any]:
    """Return the reference points in `arguments` by problem name pattern. The default pattern is `*`."""
    references = {}
    for argument in arguments:
        pattern, point = argument.rsplit("=", 1) if "=" in argument else ("*", argument)
        if pattern in references:
            raise click.BadParameter(f"{pattern!r} has two reference points.", param_hint="--reference")
        references[pattern] = point
    return references
