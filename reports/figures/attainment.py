"""Attainment surfaces of all repeats on bi-objective problems, and attainment differences between algorithms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reports.figures.chart import Chart, Panel, Series, sample_indices
from reports.figures.objectives import Objectives, read_objectives
from reports.figures.styles import Style, shorten_name
from reports.results import RUN_KEY
from reports.statistics.analysis import Analysis

MAX_STEPS, MIN_STEPS, MAX_TOTAL_STEPS = 80, 8, 8_000
# Differences are computed on a grid with GRID_SIZE cells per axis, so the chart's size is independent of the repeats.
GRID_SIZE, SHADE_COUNT, MAX_DIFFERENCE_PANELS = 40, 4, 24
_BETTER_COLOUR, _WORSE_COLOUR = "#E8590C", "#0077BB"


class AttainmentData(NamedTuple):
    """The front points of all runs on one problem.

    points: by algorithm, a row of f1, f2 and the run index for each point. Every run has a sentinel point beyond
        `upper`, so that a run that attains nothing is still counted.
    lower, upper: the corners of the axis limits, with both objectives minimised.
    """

    problem: Objectives
    points: dict[str, np.ndarray]
    lower: np.ndarray
    upper: np.ndarray

    def create_panel(self, series: list[Series]) -> Panel:
        x, y = (
            replace(axis, start=min(limits), end=max(limits))
            for axis, limits in zip(self.problem.fit_axes(self._corners), self._corners.T.tolist(), strict=True)
        )
        return Panel(series, x, y, title=shorten_name(self.problem.name), problem=self.problem.name)

    @property
    def _corners(self) -> np.ndarray:
        return np.array([self.lower, self.upper]) * self.problem.signs


def chart_attainment(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    if analysis.results.fronts.empty:
        return
    runs = analysis.runs[~analysis.runs["failed"]]
    repeat_counts = {cell: len(rows) for cell, rows in runs.groupby(["problem", "algorithm"]).indices.items()}
    problems = []
    for problem in read_objectives(analysis):
        fronts = problem.fronts.merge(runs[RUN_KEY], on=RUN_KEY)
        if len(problem.columns) == 2 and fronts["repeat"].nunique() > 1:
            problems.append(_collect_points(replace(problem, fronts=fronts), repeat_counts, analysis.baselines))
    if problems:
        yield _chart_surfaces(problems, styles)
        yield from _chart_differences(analysis, problems, styles)


def _collect_points(
    problem: Objectives, repeat_counts: dict[tuple[str, str], int], baselines: list[str]
) -> AttainmentData:
    values, rows_by_algorithm = (
        problem.fronts[problem.columns].to_numpy(float),
        problem.fronts.groupby("algorithm").indices,
    )
    visible_values = values[np.concatenate(list(problem.choose_rows(values, rows_by_algorithm, baselines).values()))]
    lower, upper = np.transpose([(axis.start, axis.end) for axis in problem.fit_axes(visible_values)])
    sentinel, labels = 2 * upper - lower, problem.fronts["repeat"].to_numpy()
    points = {}
    for name, rows in rows_by_algorithm.items():
        run_indices = np.arange(repeat_counts[problem.name, name])
        front_points = np.column_stack(
            [np.minimum(values[rows], sentinel), np.unique(labels[rows], return_inverse=True)[1]]
        )
        all_points = np.vstack([front_points, np.column_stack([np.tile(sentinel, (len(run_indices), 1)), run_indices])])
        points[name] = all_points[all_points[:, 2].argsort(kind="stable")]
    return AttainmentData(problem, points, lower, upper)


def _chart_surfaces(problems: list[AttainmentData], styles: dict[str, Style]) -> Chart:
    import moocore

    max_steps = min(
        MAX_STEPS, max(MIN_STEPS, MAX_TOTAL_STEPS // sum(len(attainment.points) for attainment in problems))
    )
    panels, is_thinned = [], False
    for attainment in problems:
        lines, sentinel = [], 2 * attainment.upper - attainment.lower
        for name in (name for name in styles if name in attainment.points):
            surface = moocore.eaf(attainment.points[name][:, :2], attainment.points[name][:, 2], percentiles=[50])[
                :, :2
            ]
            is_thinned |= len(surface) > max_steps
            surface = surface[surface[:, 0].argsort()][sample_indices(len(surface), max_steps)]
            steps = np.vstack([[surface[0, 0], sentinel[1]], surface, [sentinel[0], surface[-1, 1]]])
            lines.append(Series("steps", steps * attainment.problem.signs, styles[name], name, markers=3))
        panels.append(attainment.create_panel(lines))
    caption = (
        "Median attainment surfaces: half of an algorithm's finished runs reached or beat each point of its line. "
        "A line beyond the reference point may lie outside the frame."
    ) + (f" Lines are thinned to {max_steps} steps." if is_thinned else "")
    return Chart("attainment", "Attainment surfaces", caption, panels)


def _chart_differences(analysis: Analysis, problems: list[AttainmentData], styles: dict[str, Style]) -> Iterator[Chart]:
    """Yield a chart of `problems` for each user algorithm against the best baseline, or else the best other one."""
    others = [name for name in analysis.algorithms if name != analysis.focus_algorithm]
    if not others:
        return
    rival = next((name for name in others if name in analysis.baselines), others[0])
    user_algorithms = [
        name
        for name in styles
        if name != rival and (name not in analysis.baselines or name == analysis.focus_algorithm)
    ]
    drawn_problems = problems[: max(1, MAX_DIFFERENCE_PANELS // len(user_algorithms))]
    panels = []
    for attainment in (attainment for attainment in drawn_problems if rival in attainment.points):
        for name in (name for name in user_algorithms if name in attainment.points):
            legend_label = "your algorithm ahead" if len(user_algorithms) > 1 else f"{styles[name].label} ahead"
            difference_styles = (
                Style(legend_label, _BETTER_COLOUR),
                Style(f"{styles[rival].label} ahead", _WORSE_COLOUR),
            )
            panel = attainment.create_panel(list(_shade_difference(attainment, name, rival, difference_styles)))
            title = f"{panel.title}: {styles[name].label}" if len(user_algorithms) > 1 else panel.title
            panels.append(replace(panel, title=title, algorithm=name))
    caption = (
        f"Where {user_algorithms[0] if len(user_algorithms) == 1 else 'each algorithm'} attains a point in more of its "
        f"finished runs than {rival} does (orange), or in fewer (blue). The {SHADE_COUNT} shades are differences of "
        f"up to 25, 50, 75 and 100% of the runs, on a grid of {GRID_SIZE} × {GRID_SIZE} cells."
    )
    caption += (
        f" The first {len(drawn_problems)} of {len(problems)} problems are drawn."
        if len(drawn_problems) < len(problems)
        else ""
    )
    yield Chart("attainment_difference", "Differences in attainment", caption, panels, against=rival)


def _shade_difference(
    attainment: AttainmentData, name: str, rival: str, difference_styles: tuple[Style, Style]
) -> Iterator[Series]:
    cell = (attainment.upper - attainment.lower) / GRID_SIZE
    centres = attainment.lower + cell * (np.arange(GRID_SIZE)[:, None] + 0.5)
    fractions, rival_fractions = (
        _compute_attainment(attainment.points[algorithm], centres) for algorithm in (name, rival)
    )
    shades = np.sign(fractions - rival_fractions) * np.ceil(SHADE_COUNT * abs(fractions - rival_fractions) - 1e-9)
    for sign, style in zip((1, -1), difference_styles, strict=True):
        for shade in range(SHADE_COUNT, 0, -1):
            # A box for each contiguous range of cells in a column.
            column, edge = np.nonzero(np.diff(shades == sign * shade, axis=1, prepend=False, append=False))
            boxes = np.column_stack([column[::2], edge[::2], column[::2] + 1, edge[1::2]])
            corners = (np.tile(attainment.lower, 2) + boxes * np.tile(cell, 2)) * np.tile(attainment.problem.signs, 2)
            yield Series("boxes", corners, style, opacity=shade / SHADE_COUNT)


def _compute_attainment(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the empirical attainment function of `points` on the grid `centres`, from moocore's surfaces."""
    import moocore

    surfaces = moocore.eaf(points[:, :2], points[:, 2])
    fractions = np.zeros((len(centres) + 1,) * 2)
    first_cells = tuple(centres[:, axis].searchsorted(surfaces[:, axis]) for axis in (0, 1))
    np.maximum.at(fractions, first_cells, surfaces[:, 2] / 100)
    return np.maximum.accumulate(np.maximum.accumulate(fractions, axis=0), axis=1)[:-1, :-1]
