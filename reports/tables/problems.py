"""Tables about the problems: their settings, published values, feasibility, run lengths and best designs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import inf

import numpy as np
import pandas as pd

from reports.statistics.analysis import Analysis
from reports.statistics.run_lengths import ERT_TARGETS
from reports.tables import formatting as fmt
from reports.tables.caveats import describe_reference
from reports.tables.columns import Column, build_table, format_integer, format_run_count, make_positive_formatter
from reports.tables.table import FAILED_MARK, Cell, Table
from reports.text import assign_file_stems, to_single_line

MAX_DESIGN_TABLES, MAX_DESIGN_ROWS, MAX_DESIGN_COLUMNS = 60, 20, 40
_KEY_COLUMNS: list[Column] = [("Problem", "problem", None), ("Algorithm", "algorithm", None)]


def tabulate_settings(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Problem", "problem", None),
        ("Variables", "dim", format_integer),
        ("Objectives", "objectives", format_integer),
        ("Constraints", "constraints", make_positive_formatter(format_integer)),
        ("Budget", "budget", format_integer),
        ("Judged by", "problem", lambda problem: analysis.measures[problem].title),
        (
            "Reference point",
            "reference objective_names",
            lambda *point: to_single_line(describe_reference(*point), 300),
        ),
        ("Chosen", "automatic_reference", lambda automatic: "automatically" if automatic else ""),
    ]
    caption = "Hypervolume is measured from the reference point, which is in the objectives' own units and signs."
    frame = analysis.problems
    is_collapsed = not frame["automatic_reference"].any()
    return build_table(
        analysis,
        "problems",
        "The problems",
        caption if any(frame["reference"]) else "",
        frame,
        columns,
        is_collapsed=is_collapsed,
    )


def tabulate_published_values(analysis: Analysis) -> Table:
    frame = analysis.published
    digits = (
        {} if frame.empty else {name: fmt.count_digits(values) for name, values in frame.groupby("problem")["value"]}
    )
    columns: list[Column] = [
        ("Problem", "problem", None),
        ("Name", "name", None),
        ("Source", "source", None),
        ("Value", "value sd problem", lambda value, sd, problem: fmt.format_mean_sd(value, sd, digits[problem])),
    ]
    caption = "The best first. Published values may come from other instances of the same kind, and are not tested."
    table = build_table(analysis, "published", "Beside published values", caption, frame, columns, key_count=2)
    for row, name in zip(table.rows, frame.get("algorithm", ()), strict=False):
        row[1] = row[1]._replace(mark=FAILED_MARK if name in analysis.failing_algorithms else "")
    return table


def tabulate_feasibility(analysis: Analysis) -> Table:
    columns: list[Column] = [
        *_KEY_COLUMNS,
        ("Feasible share", "feasible_share", fmt.format_percent),
        (
            "Median first feasible",
            "first_feasible",
            lambda median: "never" if median == inf else format_integer(median),
        ),
        ("Runs with none", "poor runs", format_run_count),
        ("Failed evaluations", "failed_evaluations", make_positive_formatter(format_integer)),
    ]
    caption = (
        "The mean share of evaluations that were feasible, the median number of evaluations to the first of them, "
        "and the failed evaluations of all runs together."
    )
    return build_table(analysis, "feasibility", "Feasibility", caption, analysis.feasibility, columns, key_count=2)


def tabulate_evaluation_failures(analysis: Analysis) -> Table:
    columns: list[Column] = [
        *_KEY_COLUMNS,
        ("Evaluations", "evaluations", format_integer),
        ("Reason", "reason", None),
        ("First", "repeat evaluation", "repeat {}, evaluation {}".format),
        ("Its point", "point", None),
    ]
    caption = "Points at which the problem itself failed. They never score, but the run goes on."
    frame = analysis.evaluation_failures
    return build_table(analysis, "evaluation_failures", "Failed evaluations", caption, frame, columns, key_count=2)


def tabulate_ert(analysis: Analysis) -> Table:
    def format_ert(evaluations: float, successes: float, runs: int) -> str:
        return (
            fmt.DASH
            if pd.isna(successes)
            else f"{format_integer(evaluations) if successes else 'never'} ({successes:.0f}/{runs})"
        )

    frame, columns = analysis.ert, list(_KEY_COLUMNS)
    for target in (f"{value:g}" for value in ERT_TARGETS):
        if f"ert_{target}" in frame:
            columns.append((target.replace("e-0", "e-"), f"ert_{target} successes_{target} runs", format_ert))
    targets = {"regret": "a regret", "hv": "the share by which hypervolume falls short of the best run here"}
    description = ", or ".join(text for measure, text in targets.items() if measure in analysis.curve_measures.values())
    caption = (
        "The evaluations of all runs until a target, over the number that reached it, which is in brackets. "
        f"A target is {description}. A failed run reaches none, and costs its whole budget."
    )
    return build_table(
        analysis, "ert", "Expected running time (ERT)", caption, frame, columns, key_count=2, is_collapsed=True
    )


def tabulate_designs(analysis: Analysis) -> Iterator[Table]:
    """Yield a table per problem of `analysis`, with designs sampled evenly along its front."""
    problem_designs = {problem: frame for problem, frame in analysis.results.designs.items() if len(frame)}
    for problem, stem in islice(assign_file_stems(problem_designs).items(), MAX_DESIGN_TABLES):
        frame = problem_designs[problem].infer_objects()
        objectives = [name for name in problem_designs[problem].attrs.get("objectives", ()) if name in frame]
        caption = "The best feasible designs of all runs together, in the problem's own units and signs."
        if objectives:
            frame = frame.sort_values(
                objectives[0], ascending=analysis.curve_measures[problem] != "maximum", kind="stable"
            )
        if len(frame) > MAX_DESIGN_ROWS:
            caption += f" {MAX_DESIGN_ROWS} of {len(frame):,} are shown."
            row_indices = np.linspace(0, len(frame) - 1, MAX_DESIGN_ROWS).round().astype(int)
            frame = frame.iloc[row_indices] if len(objectives) > 1 else frame.head(MAX_DESIGN_ROWS)
        names = list(dict.fromkeys(["algorithm", "repeat", "evaluation", *objectives, *frame]))
        if len(names) > MAX_DESIGN_COLUMNS:
            caption += f" {MAX_DESIGN_COLUMNS} of {len(names):,} columns are shown."
        caption += " The folder designs/ has them all, with exact values."
        if len(problem_designs) > MAX_DESIGN_TABLES:
            caption += f" Only the first {MAX_DESIGN_TABLES} of {len(problem_designs)} problems have such a table."
        names = names[:MAX_DESIGN_COLUMNS]
        rows = [list(row) for row in zip(*(_format_column(frame[name]) for name in names), strict=True)]
        for row, name in zip(rows, frame["algorithm"], strict=True):
            row[0] = row[0]._replace(mark=FAILED_MARK if name in analysis.failing_algorithms else "")
        headers = [to_single_line(name, 60) for name in names]
        table = Table(f"designs_{stem}", f"Best designs for {problem}", caption, headers, rows, frame, key_count=3)
        yield replace(table, problem=problem, is_collapsed=len(problem_designs) > 2)


def _format_column(column: pd.Series) -> list[Cell]:
    values = column.tolist()
    if column.dtype.kind == "f":
        digits = fmt.count_digits(values)
        return [
            Cell(f"{value:.0f}" if value.is_integer() and abs(value) < 1e6 else fmt.format_number(value, digits), value)
            for value in values
        ]
    return [Cell(to_single_line(value, 60), value if column.dtype.kind in "iu" else None) for value in values]
