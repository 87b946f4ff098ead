from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from ..config.commands import GateOptions
from ..errors import HarnessFault, UsageError
from ..workflows.gate.output_paths import check_report_path, remove_reports
from .gate_paths import REPORT_OPTIONS, check_outputs, clear_outputs, get_input_paths, get_report_paths
from .shared import add_out_option, add_shared_options, collect_options

if TYPE_CHECKING:
    from ..workflows.gate.verdicts import GateResult


class _GateCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse `args`. On a usage error, also remove earlier results from the output paths in `args`."""
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError:
            clear_named_outputs(args)
            raise


def clear_named_outputs(args: list[str]) -> None:
    """Remove earlier results from the output paths of `args`, a rejected command line of `gate`."""
    context = click.Context(gate, resilient_parsing=True, ignore_unknown_options=True)
    click.Command.parse_args(gate, context, args)
    clear_outputs({name: value for name, value in context.params.items() if isinstance(value, str | tuple)})


@click.command(cls=_GateCommand)
@click.argument("algorithms", metavar="ALGORITHM...", nargs=-1, required=True)
@click.option("--against", metavar="OLD", help="Also fail a regression in quality or time against this algorithm.")
@click.option("--baselines", metavar="NAME,...", help="What a candidate must beat, or none.  [default: random]")
@click.option("--policy", metavar="FILE", help="[default: the nearest harness.toml or pyproject.toml]")
@click.option(
    "--base",
    metavar="COMMIT",
    help="Gate only files changed since this commit, and take from it their old versions, the policy and problems.",
)
@click.option("--skip-untracked", is_flag=True, help="Skip the algorithms that git does not track.")
@click.option("--json", "json_file", metavar="FILE", help="Write the verdicts as JSON; - is standard output.")
@click.option("--junit", "junit_file", metavar="FILE", help="Write the verdicts as JUnit XML.")
@add_shared_options(GateOptions)
@add_out_option(None)
def gate(**arguments: Any) -> int:
    """Pass or fail algorithms, for CI.

    Checks run cheapest first and stop early: contract, finishes, budget, bounds, honesty, variance, replay,
    baseline, and against an old version regression and time.
    """
    reports, inputs = get_report_paths(arguments), get_input_paths(arguments)
    remove_reports(reports.values(), inputs)  # before the slow imports, during which the command may be killed

    from ..workflows.gate.log_text import escape_log_text

    try:
        result = _run_gate(arguments)
        for option, path in reports.items():  # the command itself may have created a file at `path`
            check_report_path(option, path)
    except UsageError as error:
        raise UsageError(escape_log_text(error)) from None
    try:
        _write_outputs(result, arguments["json_file"], arguments["junit_file"])
    except BaseException:
        remove_reports(reports.values(), inputs)
        raise
    return result.exit_code


def _run_gate(arguments: Mapping[str, Any]) -> GateResult:
    from ..workflows.gate import workflow
    from ..workflows.gate.verdicts import Check, GateResult, Verdict

    try:
        check_outputs(arguments)
        options = collect_options(
            {name: value for name, value in arguments.items() if name not in REPORT_OPTIONS.values()}
        )
    except UsageError:
        clear_outputs(arguments)
        raise
    try:
        return workflow.gate(**options, progress=True)
    except (HarnessFault, OSError) as error:
        return GateResult((Verdict("harness", None, (Check("runner", "error", str(error)),)),))


def _write_outputs(result: GateResult, json_file: str | None, junit_file: str | None) -> None:
    from ..workflows.gate import outputs

    log_lines = [outputs.format_summary(result)]
    if os.environ.get("GITHUB_ACTIONS") == "true":
        log_lines += outputs.format_annotations(result, os.environ.get("GITHUB_WORKSPACE", "."))
    click.echo("\n".join(log_lines), err="-" in (json_file, junit_file))
    for name, mode, render in (
        (json_file, "w", outputs.format_json),
        (junit_file, "w", outputs.format_junit),
        (os.environ.get("GITHUB_STEP_SUMMARY"), "a", outputs.format_markdown),
    ):
        if name:
            with click.open_file(name, mode, encoding="utf-8") as file:
                print(render(result), file=file)
