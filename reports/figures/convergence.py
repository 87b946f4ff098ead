"""Mean convergence of each algorithm on each problem."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from reports.figures.axes import Axis, fit_axis
from reports.figures.chart import Chart, Panel, Series, sample_indices, stack_coordinates
from reports.figures.styles import Style, shorten_name
from reports.results import RUN_KEY
from reports.statistics.analysis import Analysis
from reports.statistics.measures import MEASURES, Measure
from reports.statistics.trajectories import compute_horizons

# Limits on the points per curve and per report, to bound the size of the HTML page.
MAX_SAMPLES, MIN_SAMPLES, MAX_TOTAL_SAMPLES = 100, 10, 50_000


def chart_convergence(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    if analysis.curves.empty:
        return
    sample_count = count_samples(len(analysis.per_problem))
    budgets = compute_horizons(analysis.results).dropna()
    grids = {str(problem): 1 + sample_indices(max(1, int(budget)), sample_count) for problem, budget in budgets.items()}
    samples = _sample_curves(analysis, grids)
    deterministic_rows = analysis.per_problem[analysis.per_problem["deterministic"]]
    deterministic_pairs = set(zip(deterministic_rows["algorithm"], deterministic_rows["problem"], strict=True))
    sampled_problems = {problem for _, problem in samples}
    problems_by_measure: dict[str, list[str]] = {}
    for problem, key in analysis.curve_measures.items():
        if problem in sampled_problems:
            problems_by_measure.setdefault(key, []).append(problem)
    for number, (key, problems) in enumerate(problems_by_measure.items()):
        measure, panels = MEASURES[key], []
        for problem in problems:
            lines = [
                _plot_mean_curve(
                    grids[problem], samples[name, problem], name, style, measure, (name, problem) in deterministic_pairs
                )
                for name, style in styles.items()
                if (name, problem) in samples
            ]
            if lines:
                x = Axis("Evaluations", 0, grids[problem][-1], integer=True)
                y = _fit_value_axis(
                    lines, measure if measure.logarithmic or measure.is_normalised else analysis.measures[problem]
                )
                panels.append(Panel(lines, x, y, title=shorten_name(problem), problem=problem))
        caption = f"{measure.title}. Mean over repeats, with a band of ± 1 sd."
        if measure.logarithmic:
            caption = "Geometric mean over repeats, with a band of ± 1 sd of the logarithm. Regret stops at 1e-8."
        else:
            caption += " The first few evaluations may lie outside the frame."
        caption += " Baselines are dashed." if analysis.baselines else ""
        caption += " Failed runs are left out." if analysis.runs["failed"].any() else ""
        if not measure.is_normalised and (analysis.runs["constraints"] > 0).any():
            caption += " A curve starts once all its runs have a feasible value; runs that found none are left out."
        caption += f" Curves are sampled at {sample_count} evaluations." if budgets.max() > sample_count else ""
        yield Chart(f"convergence_{key}" if number else "convergence", "Convergence", caption, panels)


def count_samples(curve_count: int) -> int:
    return min(MAX_SAMPLES, max(MIN_SAMPLES, MAX_TOTAL_SAMPLES // curve_count))


def _sample_curves(analysis: Analysis, grids: dict[str, np.ndarray]) -> dict[tuple[str, str], list[np.ndarray]]:
    """Return, by algorithm and problem, each finished run's values at the evaluations in `grids`."""
    curves = analysis.curves
    evaluations, values = curves["evaluation"].to_numpy(), curves["value"].to_numpy(float)
    rows_by_run, runs = curves.groupby(RUN_KEY).indices, analysis.curve_runs
    has_curves = runs["problem"].isin(curves["problem"].unique()) & runs["algorithm"].isin(curves["algorithm"].unique())
    samples: dict[tuple[str, str], list[np.ndarray]] = {}
    for run in runs.loc[has_curves & ~runs["failed"], [*RUN_KEY, "measure", "value"]].itertuples():
        rows = rows_by_run.get((run.algorithm, run.problem, run.repeat), [])
        initial_value = MEASURES[run.measure].worst_value
        # A run that never reached the reference point may have no curve at all.
        if len(rows) or run.value == initial_value:
            steps = np.append(initial_value, values[rows])
            sample = steps[evaluations[rows].searchsorted(grids[run.problem], side="right")]
            samples.setdefault((run.algorithm, run.problem), []).append(sample)
    return samples


@np.errstate(invalid="ignore", over="ignore")  # Non-finite values are not drawn.
def _plot_mean_curve(
    x: np.ndarray, runs: list[np.ndarray], name: str, style: Style, measure: Measure, is_deterministic: bool
) -> Series:
    scale, unscale = (np.log, np.exp) if measure.logarithmic else (np.asarray, np.asarray)
    values = scale(runs)
    mean, band = values.mean(axis=0), None
    if len(runs) > 1 and not is_deterministic:
        sd = values.std(axis=0, ddof=1)
        band = unscale(stack_coordinates(mean - sd, mean + sd))
    return Series("line", stack_coordinates(x, unscale(mean)), style, name, band=band, markers=3)


def _fit_value_axis(lines: list[Series], measure: Measure) -> Axis:
    """Return a y-axis that spans the means of `lines` and their final bands.

    A linear axis excludes the first 5% of the points, whose bad values would otherwise dominate the range.
    """
    start = 0 if measure.logarithmic else len(lines[0].points) // 20
    values = [*(line.points[start:, 1] for line in lines), *(line.band[-1] for line in lines if line.band is not None)]
    return fit_axis(measure.label, np.concatenate(values), log=measure.logarithmic, loose=True)
