"""Charts that compare all algorithms: time against accuracy, mean ranks, and the ranking along a sweep."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from reports.figures.axes import Axis, fit_axis
from reports.figures.chart import Chart, Label, Panel, Series, join_paths, stack_coordinates
from reports.figures.labels import MAX_LABELS, label_points
from reports.figures.styles import FOREGROUND_COLOUR, Style
from reports.statistics.analysis import Analysis
from reports.statistics.pairs import compute_speedup
from reports.statistics.significance import ALPHA
from reports.tables import formatting as fmt
from reports.tables.caveats import describe_timing_marks, format_timing_mark
from reports.tables.table import describe_friedman_test

_SWEEP_LABELS = {"budget": ("budget", "Budget (evaluations)"), "dim": ("dimension", "Variables")}


def chart_time_accuracy(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    table = analysis.ranking[(analysis.ranking["wall_s"] > 0) & analysis.ranking["score"].notna()]
    if table.empty:
        return
    without_failures = table[table["failed"] == 0]
    reference = next(
        without_failures.sort_values("role", key=lambda role: role != "baseline", kind="stable").itertuples(), None
    )
    prioritised_algorithms = [
        *analysis.select_top_algorithms(10),
        *table.loc[table["efficient"], "algorithm"],
        *table["algorithm"],
    ]
    labelled_algorithms = list(dict.fromkeys(prioritised_algorithms))[:MAX_LABELS]
    series, intervals, labels = [], [], []
    for row in list[Any](table.itertuples()):
        if row.failed or reference is None:
            speed = "failed runs"
        elif row.algorithm == reference.algorithm:
            speed = "reference"
        else:
            result = analysis.head_to_head.compare_time(row.algorithm, reference.algorithm)
            speed = fmt.format_speedup(compute_speedup(result)[0]) if result.is_decided else "speed unclear"
        style = styles[row.algorithm]
        style = style._replace(marker="x" if row.failed else style.marker, hollow=bool(row.timing))
        texts = [style.label, fmt.format_duration(row.wall_s) + format_timing_mark(row.timing), speed]
        series.append(
            Series("points", stack_coordinates(row.wall_s, row.score), style, row.algorithm, 7, texts=[speed])
        )
        if row.algorithm in labelled_algorithms:
            bars = join_paths(
                [
                    stack_coordinates([row.wall_s_low, row.wall_s_high], row.score),
                    stack_coordinates(row.wall_s, [row.score_low, row.score_high]),
                ]
            )
            intervals.append(Series("line", bars, style._replace(label="", dash="solid"), row.algorithm, opacity=0.5))
            labels.append((row.wall_s, Label(row.score, texts, style, row.algorithm, bool(row.efficient))))
    caption = "Up and to the left is better. The line is the efficient frontier, and the names on it are bold."
    caption += " Bars are 95% intervals: of the time across repeats, and of the score across problems."
    if reference is not None:
        caption += f" Speed-ups are those of the time test against {reference.algorithm}."
    if len(without_failures) < len(table):
        caption += " An × has failed runs, and stays out of both."
    if (table["timing"] != "").any():
        caption += f" Hollow points have marked times.{describe_timing_marks(analysis)}"
    if (table["model_wait_s"] > 0).any():
        caption += " Time spent waiting for a model is not included."
    if len(labels) < len(table):
        caption += f" All {len(table)} algorithms are drawn, and {len(labels)} are named."
    efficient = table.loc[table["efficient"], ["wall_s", "score"]].to_numpy(float)
    panel = plot_frontier([*series, *intervals], efficient, f"Mean {analysis.score_name}")
    yield Chart("time_accuracy", "Time against accuracy", caption, [label_points(panel, labels)])


def plot_frontier(series: list[Series], efficient: np.ndarray, y_label: str) -> Panel:
    """Return a panel of `series`, with a step line through the `efficient` points and the dominated region shaded."""
    times, scores = np.concatenate([point_series.points for point_series in series]).T
    x = fit_axis("Mean time per run (s)", [np.nanmin(times) / 1.4, np.nanmax(times) * 1.2], log=True, margin=0.03)
    y = fit_axis(y_label, scores, margin=0.07)
    if not len(efficient):
        return Panel(series, x, y)
    frontier_times, frontier_scores = efficient[efficient[:, 0].argsort()].T
    edge = stack_coordinates([*frontier_times.repeat(2), x.end], [y.start, *frontier_scores.repeat(2)])
    dominated_region = Series(
        "area", np.vstack([edge, [x.end, y.start]]), Style(colour=FOREGROUND_COLOUR), opacity=0.04
    )
    return Panel(
        [*series, Series("line", edge, Style(colour=FOREGROUND_COLOUR), size=0.8, opacity=0.7), dominated_region], x, y
    )


def chart_critical_difference(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    """Yield Demšar's critical difference diagram of `analysis`. y is in lines of text above the rank axis."""
    test = next(analysis.friedman.itertuples())
    if not test.cd > 0:
        return
    table = analysis.mean_ranks.dropna(subset="mean_rank")
    ranks = table["mean_rank"].to_numpy(float)
    labelled_algorithms = list(
        table.loc[table["algorithm"].isin(analysis.select_top_algorithms(MAX_LABELS)), "algorithm"]
    )
    failing = analysis.failing_algorithms & set(labelled_algorithms)
    bars = ranks[np.array(find_cliques(ranks, test.cd), int).reshape(-1, 2)]
    bar_heights = 0.6 + np.arange(len(bars)) * min(0.45, 8 / max(len(bars), 1))
    first_row, left_label_count = bar_heights.max(initial=0) + 1, ceil(len(labelled_algorithms) / 2)
    top = first_row + left_label_count
    x = fit_axis("Mean rank", [1, max(test.algorithms, 1 + test.cd)], margin=0.03)
    line_style = Style(colour=FOREGROUND_COLOUR)
    series = [
        Series("line", join_paths(np.stack([bars, np.tile(bar_heights, (2, 1)).T], axis=2)), line_style, size=2.4),
        Series(
            "line", stack_coordinates([1, 1, 1 + test.cd, 1 + test.cd], top + np.array([0, 0.3, 0.3, 0])), line_style
        ),
        Series(
            "text", stack_coordinates(1 + test.cd / 2, top + 0.9), line_style, size=7.5, texts=[f"CD = {test.cd:.2f}"]
        ),
    ]
    labels = []
    for name, rank in zip(table["algorithm"], ranks, strict=True):
        style, index = styles[name], labelled_algorithms.index(name) if name in labelled_algorithms else -1
        if index < 0:
            series.append(Series("points", stack_coordinates(rank, 0.25), style, name, size=4))
            continue
        is_in_top_half = index < left_label_count
        y = first_row + (index if is_in_top_half else len(labelled_algorithms) - 1 - index)
        elbow = stack_coordinates([rank, rank, x.start if is_in_top_half else x.end], [0, y, y])
        series.append(Series("line", elbow, style._replace(dash="solid"), name))
        texts = [style.label + (" !" if name in failing else ""), f"{rank:.2f}"]
        labels.append(Label(y, texts, style, name, side="left" if is_in_top_half else "right"))
    caption = (
        f"Mean rank on {fmt.format_count(test.problems, 'problem')}; lower is better. "
        f"A bar joins algorithms that Nemenyi's test (α = {ALPHA}) cannot tell apart. "
        f"{describe_friedman_test(analysis)}"
    )
    if test.p >= ALPHA:
        caption += " As that test is not significant, the order may be chance."
    if failing:
        caption += " ! has failed runs, which lower its rank; a gap to it is no verdict."
    if len(labelled_algorithms) < len(table):
        caption += (
            f" {len(labelled_algorithms)} of {len(table)} algorithms are named; the others are points on the axis."
        )
    y_axis = Axis("", 0, top + 1.5, ticks=())
    panel = Panel(series, replace(x, integer=True), y_axis, labels=labels, rows=ceil(y_axis.end))
    yield Chart("critical_difference", "Critical difference", caption, [panel])


def find_cliques(ranks: np.ndarray, cd: float) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal range of the sorted `ranks` that spans less than `cd`."""
    ends = ranks.searchsorted(ranks + cd) - 1
    return [
        (start, int(end)) for start, end in enumerate(ends) if end > start and (start == 0 or end > ends[start - 1])
    ]


def chart_sweeps(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    if analysis.sweeps.empty:
        return
    for by, table in analysis.sweeps.dropna(subset="rank").sort_values("value").groupby("by"):
        noun, label = _SWEEP_LABELS[str(by)]
        x = replace(fit_axis(label, table["value"], log=True), ticks=sorted(set(table["value"])))
        rank = Axis("Rank", table["rank"].max() + 0.4, 0.6, integer=True)
        score = fit_axis(f"Mean {analysis.score_name}", table["score"])
        rows = dict(iter(table.groupby("algorithm")))
        panels = []
        for column, y in (("rank", rank), ("score", score)):
            lines = [
                Series("line", rows[name][["value", column]].to_numpy(float), style, name, 1.3, markers=len(rows[name]))
                for name, style in styles.items()
                if name in rows
            ]
            panels.append(Panel(lines, x, y))
        caption = f"The ranking at each {noun}, and the score that it rests on. Each {noun} is ranked on its own."
        yield Chart(f"ranking_by_{noun}", f"How the ranking changes with the {noun}", caption, panels)
