"""Charts of a language-model agent's weights for the four search criteria, and of its points' criterion values."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reports.figures.axes import Axis, fit_axis
from reports.figures.chart import Chart, Panel, Series, join_paths, sample_indices, stack_coordinates
from reports.figures.styles import Style, shorten_name
from reports.statistics.analysis import Analysis

# Okabe and Ito's colours, to distinguish criteria from algorithms.
CRITERIA = {
    "exploitation": "#D55E00",
    "informativeness": "#0072B2",
    "diversity": "#009E73",
    "representativeness": "#E69F00",
}
WEIGHT_NAMES = [f"weight_{name}" for name in CRITERIA]
MAX_PROBLEMS, MAX_RUNS, MAX_SAMPLES = 6, 10, 100


def chart_agents(analysis: Analysis) -> Iterator[Chart]:
    notes = analysis.results.notes
    if notes.empty:
        return
    groups = notes[notes["name"].isin([*CRITERIA, *WEIGHT_NAMES])].groupby("algorithm")
    for number, (algorithm, agent_notes) in enumerate(groups, start=1):
        has_weights = bool(agent_notes["name"].isin(WEIGHT_NAMES).any())
        problems = list(agent_notes.groupby("problem", sort=False))
        panels = [
            panel
            for problem, problem_notes in problems[:MAX_PROBLEMS]
            for panel in _plot_row(str(algorithm), str(problem), problem_notes, has_weights)
        ]
        caption = "First, the agent's weights over time, as a mean over repeats. Then each" if has_weights else "Each"
        caption += " criterion's value at the evaluated points: a thin line for each run, and their mean."
        caption += f" At most {MAX_RUNS} runs have a thin line." if agent_notes["repeat"].nunique() > MAX_RUNS else ""
        caption += (
            f" Lines are sampled at {MAX_SAMPLES} evaluations."
            if agent_notes["evaluation"].nunique() > MAX_SAMPLES
            else ""
        )
        caption += (
            f" The first {MAX_PROBLEMS} of {len(problems)} problems are drawn." if len(problems) > MAX_PROBLEMS else ""
        )
        yield Chart(f"agent_{number}", f"Search criteria of {algorithm}", caption, panels, len(CRITERIA) + has_weights)


def _plot_row(algorithm: str, problem: str, agent_notes: pd.DataFrame, has_weights: bool) -> Iterator[Panel]:
    pivoted = agent_notes.pivot_table(index="evaluation", columns=["name", "repeat"], values="value")
    pivoted = pivoted.iloc[sample_indices(len(pivoted), MAX_SAMPLES)]
    means = pivoted.T.groupby("name").mean().T.reindex(columns=[*CRITERIA, *WEIGHT_NAMES])
    evaluations = pivoted.index.to_numpy(float)

    def create_panel(series: list[Series], y: Axis) -> Panel:
        x = Axis("Evaluations", 0, max(evaluations.max(initial=0), 1), integer=True)
        return Panel(series, x, y, title=shorten_name(problem), problem=problem, algorithm=algorithm)

    if has_weights:
        weights = means[WEIGHT_NAMES].dropna(how="all").fillna(0.0)
        edges = np.vstack([np.zeros(len(weights)), weights.to_numpy().T.cumsum(axis=0)])
        outline_x = [*weights.index, *weights.index[::-1]]
        layers = [
            Series("area", stack_coordinates(outline_x, [*low, *high[::-1]]), Style(name, colour))
            for (name, colour), low, high in zip(CRITERIA.items(), edges[:-1], edges[1:], strict=True)
        ]
        yield create_panel(layers, Axis("weights", 0, 1))
    for name, colour in CRITERIA.items():
        runs = pivoted[name].to_numpy().T if name in pivoted else np.full((1, len(evaluations)), np.nan)
        mean = Series(
            "line",
            stack_coordinates(evaluations, means[name]),
            Style(name, colour),
            size=1.3,
            markers=int(len(evaluations) < 3),
        )
        run_lines = Series(
            "line",
            join_paths([stack_coordinates(evaluations, run) for run in runs[:MAX_RUNS]]),
            Style(colour=colour),
            size=0.4,
        )
        yield create_panel([mean, run_lines], fit_axis(name, runs))
