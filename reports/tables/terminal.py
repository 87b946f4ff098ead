"""The terminal summary of a command's results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import islice
from math import ceil
from textwrap import fill
from typing import Any

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from reports.results import Results
from reports.statistics.analysis import Analysis, ensure_analysis
from reports.statistics.recommendation import LEAD_TEST
from reports.tables import formatting as fmt
from reports.tables import listings, problems, sweeps
from reports.tables.caveats import describe_score, format_timing_mark, list_caveats
from reports.tables.significance import format_time_verdict
from reports.tables.table import (
    FAILED_MARK,
    MARKS,
    Table,
    build_problem_cells,
    describe_friedman_test,
    describe_test_marks,
)
from reports.tables.verdict import render_verdict
from reports.text import escape_text, to_single_line

MAX_RANKING_ROWS, MAX_ALGORITHM_COLUMNS, MAX_COMPARED_ALGORITHMS, MAX_FAILURE_ROWS, MAX_BUDGETS = 20, 9, 5, 10, 6
_COLOURS = {"better": "green", "worse": "red", "no verdict": "yellow"}


def print_summary(results: Results | Analysis, console: Console) -> None:
    """Print the ranking, problems, comparisons, failures, caveats and finally the verdict of `results`."""
    analysis = ensure_analysis(results)
    if analysis.has_runs:
        for print_section in (_print_ranking, _print_problems, _print_sweeps, _print_details, _print_failures):
            print_section(analysis, console)
    if analysis.has_searches:
        _print_searches(analysis, console)
    if notes := list_caveats(analysis):
        _print_heading(console, "Notes")
        for note in notes:
            _print_line(console, note)
    headline, *sentences = render_verdict(analysis)
    _print_heading(console, "Verdict")
    _print_line(console, headline, "bold")
    for sentence in sentences:
        _print_line(console, sentence)


def _print_heading(console: Console, title: str) -> None:
    console.print(Text(f"\n{title}", style="bold cyan"))


def _print_line(console: Console, text: str, style: str = "", indent: int = 0) -> None:
    line = Text(to_single_line(text, 600), style=style)
    console.print(Padding.indent(line, indent) if indent else line)


def _print_grid(console: Console, headers: Sequence[str], alignments: str, rows: Iterable[Sequence[object]]) -> None:
    """Print `rows` under `headers`. In `alignments`, `l` is a text column that may wrap; `r` is numeric, unwrapped."""
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header, alignment in zip(headers, alignments, strict=True):
        table.add_column(
            Text(header), justify="left" if alignment == "l" else "right", no_wrap=alignment == "r", overflow="fold"
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(to_single_line(cell, 80)) for cell in row))
    console.print(table)


def _print_omitted_count(console: Console, omitted_count: int, noun: str) -> None:
    if omitted_count > 0:
        _print_line(console, f"The report has {fmt.format_count(omitted_count, 'more ' + noun)}.", "dim")


def _print_ranking(analysis: Analysis, console: Console) -> None:
    table = analysis.ranking[analysis.ranking["algorithm"].isin(analysis.select_top_algorithms(MAX_RANKING_ROWS))]
    uses_model = bool((table[["model_wait_s", "tokens"]] > 0).any(axis=None))
    rows = [
        [
            fmt.DASH if pd.isna(row.rank) else row.rank,
            Text(to_single_line(row.algorithm, 60), style="bold" if row.role == "candidate" else ""),
            fmt.format_score_sd(row.score, row.score_sd),
            fmt.format_duration(row.wall_s) + format_timing_mark(row.timing),
            *([fmt.format_duration(row.model_wait_s), fmt.format_fixed(row.tokens, 0)] if uses_model else []),
            " ".join([f"{row.failed}/{row.runs} failed", row.flags] if row.failed else [row.flags]),
        ]
        for row in table.itertuples()
    ]
    _print_heading(console, f"Ranking by {analysis.score_name}")
    score = analysis.score_name.replace("hypervolume", "HV")
    headers = ["#", "algorithm", score, "time/run", *(["model wait", "tokens"] if uses_model else []), "flags"]
    _print_grid(console, headers, "rlrrrrl" if uses_model else "rlrrl", rows)
    _print_omitted_count(console, len(analysis.ranking) - len(table), "algorithm")
    _print_line(console, describe_score(analysis), "dim")


def _print_problems(analysis: Analysis, console: Console) -> None:
    names = sorted(
        analysis.select_top_algorithms(MAX_ALGORITHM_COLUMNS), key=lambda name: name != analysis.focus_algorithm
    )
    cells = build_problem_cells(analysis, analysis.per_problem, with_test_marks=True)
    for measure in dict.fromkeys(analysis.measures.values()):
        measure_problems = [
            problem for problem, problem_measure in analysis.measures.items() if problem_measure == measure
        ]
        visible_cells = {
            (name, problem): cells[name, problem]
            for name in names
            for problem in measure_problems
            if (name, problem) in cells
        }
        width = max((len(cell.text) for cell in visible_cells.values()), default=1)
        width = max(width + 2, 12)
        first_column_width = max(7, *(cell_len(to_single_line(problem, 80)) for problem in measure_problems))
        available_width = console.width - min(first_column_width, 24)
        block_count = ceil(len(names) / max(1, available_width // (width + 2)))
        block_size = ceil(len(names) / block_count)
        width = max(width, available_width // block_size - 2)  # use the spare width to avoid wrapping long names
        _print_heading(console, to_single_line(f"{measure.title}, mean ± sd"))
        for start in range(0, len(names), block_size):
            block = names[start : start + block_size]
            rows = []
            for problem in measure_problems:
                row_cells = [visible_cells.get((name, problem)) for name in block]
                texts = [
                    Text(f"{cell.text} {cell.mark or ' '}", style="bold" if cell.bold else "") if cell else fmt.DASH
                    for cell in row_cells
                ]
                rows.append([problem, *texts])
            if start:
                console.print()
            _print_grid(
                console,
                ["problem", *(fill(to_single_line(name, 80), width) for name in block)],
                "l" + "r" * len(block),
                rows,
            )
    _print_omitted_count(console, len(analysis.algorithms) - len(names), "algorithm")
    legend = [describe_test_marks(analysis)] if analysis.pairs else []
    used_marks = {cell.mark for cell in cells.values()}
    legend += [f"{mark} {description}." for mark, description in MARKS.items() if mark in used_marks]
    if legend:
        _print_line(console, " ".join(legend), "dim")


def _format_name(analysis: Analysis, name: Any) -> str:
    return to_single_line(name, 60) + (f" {FAILED_MARK}" if name in analysis.failing_algorithms else "")


def _print_comparisons(analysis: Analysis, console: Console, title_suffix: str = "") -> None:
    table = analysis.comparisons
    if table.empty:
        return
    against_baselines = table["opponent"].isin(analysis.baselines) & ~table["algorithm"].isin(analysis.baselines)
    table = table[against_baselines if against_baselines.any() else table["algorithm"] == analysis.focus_algorithm]
    visible_rows = table[table["algorithm"].isin(table["algorithm"].unique()[:MAX_COMPARED_ALGORITHMS])]
    visible_rows = visible_rows.groupby("algorithm").head(MAX_RANKING_ROWS)
    for name, pairs in visible_rows.groupby("algorithm", sort=False):
        _print_heading(console, f"{_format_name(analysis, name)}{title_suffix} against")
        rows = [
            [
                _format_name(analysis, row.opponent),
                Text(row.verdict + ("°" if row.check not in ("", "confirmed") else ""), _COLOURS.get(row.verdict, "")),
                fmt.format_p_value(row.verdict_p),
                f"{row.better}/{row.tied}/{row.worse}" + (f" ({row.untested} untested)" if row.untested else ""),
                fmt.format_p_value(row.p),
                format_time_verdict(row.time_verdict, row.speedup) + format_timing_mark(row.timing),
            ]
            for row in pairs.itertuples()
        ]
        headers = ["opponent", "verdict", "p", "better/unclear/worse", "Wilcoxon p", "time"]
        _print_grid(console, headers, "lrrrrr", rows)
    _print_omitted_count(console, len(table) - len(visible_rows), "comparison")
    legend = "The verdict and p are from all runs together; the counts are of problems, by the tests marked above."
    if not visible_rows["check"].isin(["", "confirmed"]).all():
        legend += " ° The winner's lead is not confirmed on secret instances, or was not checked there."
    _print_line(console, legend, "dim")
    for note, pairs in islice(visible_rows[visible_rows["note"] != ""].groupby("note", sort=False), 5):
        _print_line(console, f"Against {fmt.format_list(pairs['opponent'].unique())}: {note}.", "dim")
    if len(analysis.algorithms) > 2:
        _print_line(console, describe_friedman_test(analysis), "dim")


def _print_sweeps(analysis: Analysis, console: Console) -> None:
    """Print the comparisons of `analysis`, per budget in a sweep. Only the report has comparisons per dimension."""
    budgets = [sweep_slice for sweep_slice in analysis.slices if sweep_slice.by == "budget"]
    if not budgets:
        _print_comparisons(analysis, console)
    for sweep_slice in budgets[-MAX_BUDGETS:]:
        _print_comparisons(sweep_slice.analysis, console, f" at {sweep_slice.label}")
    _print_omitted_count(console, len(budgets) - MAX_BUDGETS, "budget")
    for by in ("budget", "dim"):
        _print_table(console, sweeps.tabulate_ranks(analysis, by, MAX_BUDGETS))


def _print_details(analysis: Analysis, console: Console) -> None:
    for tabulate in (
        problems.tabulate_published_values,
        problems.tabulate_feasibility,
        listings.tabulate_dropped_algorithms,
    ):
        _print_table(console, tabulate(analysis))
    if len(checks := analysis.secret[analysis.secret["test"] != ""]):
        _print_heading(console, "Secret instances")
        for check in list[Any](checks.head(MAX_RANKING_ROWS).itertuples()):
            subject = f"Lead of {check.algorithm} over {check.rival}" if check.test == LEAD_TEST else check.algorithm
            budget = f" at budget {check.budget:,.0f}" if checks["budget"].nunique() > 1 else ""
            _print_line(console, f"{subject}{budget}: {check.outcome}; {check.evidence}.")
        _print_omitted_count(console, len(checks) - MAX_RANKING_ROWS, "check")
    if len(table := analysis.evaluation_failures):
        _print_heading(console, "Failed evaluations")
        for row in table.head(MAX_FAILURE_ROWS).to_dict("records"):
            occurrences = fmt.format_count(row["evaluations"], "time")
            _print_line(console, f"{row['algorithm']} on {row['problem']}, {occurrences}: {row['reason']}")
            _print_line(console, f"first at {row['point']}", "dim", indent=2)
        _print_omitted_count(console, len(table) - MAX_FAILURE_ROWS, "reason")


def _print_table(console: Console, table: Table) -> None:
    if not table.rows:
        return
    _print_heading(console, table.title)
    rows = [[f"{cell.text} {cell.mark}" for cell in row] for row in table.rows[:MAX_RANKING_ROWS]]
    headers = [fill(header, 12) for header in table.headers]
    _print_grid(console, headers, "".join("r" if numeric else "l" for numeric in table.numeric_mask), rows)
    _print_omitted_count(console, len(table.rows) - MAX_RANKING_ROWS, "row")


def _print_failures(analysis: Analysis, console: Console) -> None:
    table = analysis.failures
    if table.empty:
        return
    _print_heading(console, "Failures")
    for row in list[Any](table.head(MAX_FAILURE_ROWS).itertuples()):
        problem_list = fmt.format_list(row.problems.split(", "))
        _print_line(
            console, f"{row.algorithm}: {row.status} in {fmt.format_count(row.runs, 'run')} on {problem_list}", "red"
        )
        for detail in filter(None, (row.error, row.line)):
            _print_line(console, detail, indent=2)
        _print_line(console, f"first on {listings.describe_run(row.problem, row.repeat, row.seed)}", "dim", indent=2)
        if row.debug:  # Untruncated and unwrapped, so that the command can be pasted.
            console.print(Text(f"  {escape_text(row.debug)}"), soft_wrap=True)
    _print_omitted_count(console, len(table) - MAX_FAILURE_ROWS, "failure")


def _print_searches(analysis: Analysis, console: Console) -> None:
    _print_heading(console, "Searches")
    rows = [
        [
            row.search,
            row.candidates,
            row.failed,
            row.name if pd.notna(row.name) else fmt.DASH,
            fmt.format_score_sd(row.fitness, row.fitness_sd),
            fmt.format_duration(row.wall_s),
        ]
        for row in analysis.searches.head(MAX_RANKING_ROWS).itertuples()
    ]
    _print_grid(console, ["search", "candidates", "failed", "best", "fitness", "time/run"], "lrrlrr", rows)
    _print_omitted_count(console, len(analysis.searches) - MAX_RANKING_ROWS, "search")
