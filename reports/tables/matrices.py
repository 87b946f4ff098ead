"""Tables of algorithms by problems."""

from __future__ import annotations

from dataclasses import replace
from math import nan
from typing import Any

import pandas as pd

from reports.statistics.analysis import Analysis
from reports.statistics.measures import MEASURES
from reports.tables import formatting as fmt
from reports.tables.table import Cell, Table, build_problem_cells, describe_test_marks

MAX_ALGORITHM_COLUMNS = 10
MAX_CELLS = 10_000


def tabulate_problem_scores(analysis: Analysis) -> Table:
    by_title: dict[str, list[str]] = {}
    for problem, measure in analysis.measures.items():
        by_title.setdefault(measure.title, []).append(problem)
    measure_titles = " ".join(
        title + (f" on {fmt.format_list(problems, 4)}." if len(by_title) > 1 else ".")
        for title, problems in by_title.items()
    )
    caption = f"{measure_titles} Mean ± sd over repeats, the best mean in bold. " + (
        describe_test_marks(analysis) if analysis.pairs else ""
    )
    if analysis.runs["value"].isna().any():
        caption += " With one objective, the mean is of the runs that have a value."
    if any(measure.ordinal for measure in analysis.measures.values()):
        caption += " Among best values, bold is the highest win rate."
    return _build_matrix(
        analysis, "per_problem", "Results on each problem", caption, analysis.per_problem, with_test_marks=True
    )


def tabulate_best_values(analysis: Analysis) -> Table:
    """Return the table of best values for the problems of `analysis` whose main table shows regret."""
    cells = analysis.per_problem[analysis.per_problem["measure"] == "regret"]
    frame = cells.reindex(columns=["algorithm", "problem", "runs", "failed", "poor", "best_mean", "best_sd"])
    frame = frame.rename(columns={"best_mean": "mean", "best_sd": "sd"}).head(len(cells) if "best_mean" in cells else 0)
    caption = "Mean ± sd over repeats. Where each repeat has its own instance, the sd includes the optimum's shift."
    return replace(_build_matrix(analysis, "best_value", MEASURES["best"].title, caption, frame), is_collapsed=True)


def tabulate_anytime_scores(analysis: Analysis) -> Table:
    caption = (
        "The area under the hypervolume curve over the budget, which rewards getting there early. Higher is better; "
        "mean ± sd over repeats."
    )
    return _build_matrix(analysis, "anytime", "Anytime performance", caption, analysis.anytime)


def tabulate_aocc(analysis: Analysis) -> Table:
    caption = (
        "The mean over the budget of log regret, scaled from 0 at 1e2 to 1 at 1e-8. Higher is better; "
        "mean ± sd over repeats, in which a failed run counts as 0."
    )
    return _build_matrix(analysis, "aocc", "Area over the convergence curve (AOCC)", caption, analysis.aocc, sign=+1)


def tabulate_coco_gap(analysis: Analysis) -> Table:
    caption = "COCO's best known hypervolume less the run's, both normalised. Lower is better; mean ± sd over repeats."
    return _build_matrix(analysis, "coco_gap", "COCO's gap", caption, analysis.coco_gap, sign=-1)


def tabulate_igd_plus(analysis: Analysis) -> Table:
    caption = "Distance from the true front, in the objectives' units. Lower is better; mean ± sd over finished runs."
    return _build_matrix(analysis, "igd_plus", "IGD+", caption, analysis.igd_plus, sign=-1)


def _build_matrix(
    analysis: Analysis, name: str, title: str, caption: str, frame: pd.DataFrame, **options: Any
) -> Table:
    """Return `frame` as a matrix with algorithms as columns, or as rows if they exceed `MAX_ALGORITHM_COLUMNS`."""
    if frame.empty:
        return Table(name, title, caption, [], [], frame)
    cells = build_problem_cells(analysis, frame, **options)
    problems = list(frame["problem"].unique())
    present = set(frame["algorithm"].unique())
    algorithms = [
        algorithm
        for algorithm in analysis.select_top_algorithms(max(MAX_CELLS // len(problems), 10))
        if algorithm in present
    ]
    if len(algorithms) < len(present):
        caption += f" {len(algorithms)} of {len(present)} algorithms are shown; the CSV file has all."
    grid = [[cells.get((algorithm, problem), Cell(fmt.DASH, nan)) for problem in problems] for algorithm in algorithms]
    if len(algorithms) > MAX_ALGORITHM_COLUMNS:
        header_kind, headers, labels = "problem", ["Algorithm", *problems], algorithms
    else:
        header_kind, headers, labels = "algorithm", ["Problem", *algorithms], problems
        grid = [list(row) for row in zip(*grid, strict=True)]
    rows = [[Cell(label), *row] for label, row in zip(labels, grid, strict=True)]
    return Table(name, title, caption, headers, rows, frame, header_kind=header_kind)
