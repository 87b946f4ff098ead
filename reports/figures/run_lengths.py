"""The empirical distribution of the evaluations needed to reach a target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reports.figures.axes import Axis, fit_axis
from reports.figures.chart import Chart, Panel, Series, sample_indices
from reports.figures.convergence import count_samples
from reports.figures.styles import Style, shorten_name
from reports.statistics.analysis import Analysis


def chart_ecdf(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    description = (
        f"The share of runs and targets reached within each number of evaluations. {analysis.ecdf_description}"
    )
    if not analysis.ecdf.empty:
        panels, caption_suffix = _plot_groups(analysis.ecdf, "panel", styles)
        caption = f"{description} Problems are pooled; on the page, select some to see each alone.{caption_suffix}"
        yield Chart("ecdf", "Run lengths (ECDF)", caption, list(panels.values()))
    if not analysis.ecdf_by_problem.empty:
        panels, caption_suffix = _plot_groups(analysis.ecdf_by_problem, "problem", styles)
        problem_panels = [
            replace(panels[problem], problem=problem) for problem in analysis.measures if problem in panels
        ]
        yield Chart(
            "ecdf_by_problem",
            "Run lengths on each problem",
            description + caption_suffix,
            problem_panels,
            on_request=True,
        )


def _plot_groups(table: pd.DataFrame, by: str, styles: dict[str, Style]) -> tuple[dict[str, Panel], str]:
    """Return a panel for each value of the column `by` in `table`, and a caption suffix."""
    points, rows_by_curve = table[["evaluations", "share"]].to_numpy(float), table.groupby([by, "algorithm"]).indices
    max_samples, panels = count_samples(len(rows_by_curve)), {}
    for title in table[by].unique():
        curves = {name: points[rows_by_curve[title, name]] for name in styles if (title, name) in rows_by_curve}
        lines = [
            Series("steps", curve[sample_indices(len(curve), max_samples)], styles[name], name, size=1.2, markers=3)
            for name, curve in curves.items()
        ]
        max_evaluations, max_fraction = np.concatenate(list(curves.values())).max(axis=0)
        x = Axis("Evaluations", 1, max(max_evaluations, 2) ** 1.01, log=True, integer=True)
        y = fit_axis("Share of targets reached", [0, max_fraction or 1], margin=0.03, loose=True)
        panels[title] = Panel(lines, x, y, title=shorten_name(title))
    sample_count = min(max_samples, max(map(len, rows_by_curve.values())))
    return panels, f" Curves are sampled at up to {sample_count} evaluations." if points[
        :, 0
    ].max() > sample_count else ""
