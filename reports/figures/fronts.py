"""Charts of the front of each algorithm's median run, with the true front or the best designs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reports.figures.chart import Chart, Panel, Series, sample_indices
from reports.figures.cube import plot_cube_grid
from reports.figures.objectives import Objectives, read_objectives
from reports.figures.styles import Style, shorten_name
from reports.results import CELL_KEY, RUN_KEY
from reports.statistics.analysis import Analysis
from reports.statistics.labels import convert_to_text

# Limits on the points per front and per report, and on the characters of design tooltips, to bound the page size.
MAX_POINTS, MIN_POINTS, MAX_TOTAL_POINTS, MAX_TOTAL_CHARACTERS = 100, 5, 10_000, 1_500_000
MAX_TRUE_FRONT_POINTS = 400
_TRUE_FRONT_STYLE, _BEST_DESIGNS_STYLE = Style("true front"), Style("best of all runs", "#B9A6D6")


def chart_fronts(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    if analysis.results.fronts.empty:
        return
    runs = analysis.runs[~analysis.runs["failed"] & (analysis.runs["measure"] == "hv")]
    runs = runs.sort_values("value", kind="stable")
    by_cell = runs.groupby(CELL_KEY)["value"]
    medians = runs[by_cell.cumcount() == (by_cell.transform("size") - 1) // 2]
    points = analysis.results.fronts.merge(medians[RUN_KEY], on=RUN_KEY)
    points = convert_to_text(points.assign(design=points.get("design")), ["design"])
    fronts = dict(iter(points.groupby("problem")))
    total_point_limit = min(
        MAX_TOTAL_POINTS, MAX_TOTAL_CHARACTERS * len(points) // max(sum(map(len, points["design"])), 1)
    )
    max_points = min(MAX_POINTS, max(MIN_POINTS, total_point_limit // max(len(medians), 1)))
    problems = [problem for problem in read_objectives(analysis) if problem.name in fronts]
    for objective_count in (2, 3):
        selected_problems = [problem for problem in problems if len(problem.columns) == objective_count]
        panels = [
            _plot_fronts(analysis, problem, fronts[problem.name], styles, max_points) for problem in selected_problems
        ]
        caption = "The non-dominated points of each algorithm's median run by hypervolume. "
        has_maximised = any((problem.signs < 0).any() for problem in selected_problems)
        caption += "Objectives are minimised unless marked (max)." if has_maximised else "All objectives are minimised."
        caption += (
            " Points beyond the reference point are left out, but your own algorithms are drawn even if they have "
            "no others."
        )
        if any(fronts[problem.name]["algorithm"].value_counts().max() > max_points for problem in selected_problems):
            caption += f" Larger fronts are thinned to {max_points} points."
        labels = {series.style.label for panel in panels for series in panel.series if not series.algorithm}
        caption += (
            f" A true front is thinned to {MAX_TRUE_FRONT_POINTS} points." if _TRUE_FRONT_STYLE.label in labels else ""
        )
        caption += (
            f" The best of all runs are thinned to {2 * max_points} points."
            if _BEST_DESIGNS_STYLE.label in labels
            else ""
        )
        yield Chart(f"fronts_{objective_count}d", f"Pareto fronts in {objective_count}-D", caption, panels)


def _plot_fronts(
    analysis: Analysis, problem: Objectives, fronts: pd.DataFrame, styles: dict[str, Style], max_points: int
) -> Panel:
    values = fronts[problem.columns].to_numpy(float)
    designs = fronts["design"].to_numpy()
    visible_rows = problem.choose_rows(values, fronts.groupby("algorithm").indices, analysis.baselines)
    size = 4 if sum(map(len, visible_rows.values())) < 120 else 3
    series = []
    for name in (name for name in styles if name in visible_rows):
        rows = visible_rows[name][_subsample_front(values[visible_rows[name]], max_points)]
        texts = designs[rows].tolist() if any(designs[rows]) else []
        series.append(Series("points", values[rows] * problem.signs, styles[name], name, size, 0.85, texts))
    series += _plot_background(analysis, problem, max_points)
    axes = problem.fit_axes(np.concatenate([front_series.points for front_series in series]))
    if len(axes) == 2:
        x, y = (replace(axis, loose=True) for axis in axes)
        return Panel(series, x, y, title=shorten_name(problem.name), problem=problem.name)
    # The grid planes are at the best end of each axis.
    x, y, z = (
        axis if sign > 0 else replace(axis, start=axis.end, end=axis.start)
        for axis, sign in zip(axes, problem.signs, strict=True)
    )
    return Panel([*series, *plot_cube_grid([x, y, z])], x, y, z, title=shorten_name(problem.name), problem=problem.name)


def _plot_background(analysis: Analysis, problem: Objectives, max_points: int) -> Iterator[Series]:
    """Yield the true front of `problem` if it is known, and otherwise the best designs of all runs."""
    best = analysis.results.designs.get(problem.name, pd.DataFrame())
    if problem.true_front is not None:
        points = problem.true_front[_subsample_front(problem.true_front, MAX_TRUE_FRONT_POINTS)]
        yield Series("points", points * problem.signs, _TRUE_FRONT_STYLE, size=1.5)
    elif len(best) and len(objectives := best.attrs.get("objectives", ())) == len(problem.columns):
        best = best.iloc[_subsample_front(best[objectives].to_numpy(float), 2 * max_points)]
        texts = [
            ", ".join(f"{name}={value:{'.6g' if isinstance(value, float) else ''}}" for name, value in design.items())
            for design in best.drop(columns=objectives).to_dict("records")
        ]
        yield Series("points", best[objectives].to_numpy(float), _BEST_DESIGNS_STYLE, size=2, texts=texts)


def _subsample_front(points: np.ndarray, max_points: int) -> np.ndarray:
    return np.lexsort(points.T[::-1])[sample_indices(len(points), max_points)]
