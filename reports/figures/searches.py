"""Charts of evolutionary searches: progress, lineage, and the candidates' time against fitness."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reports.figures.axes import Axis, fit_axis
from reports.figures.chart import Chart, Label, Panel, Series, join_paths, sample_indices, stack_coordinates
from reports.figures.labels import label_points
from reports.figures.ranking import plot_frontier
from reports.figures.styles import BRIGHT_COLOURS, FOREGROUND_COLOUR, GREY, Style, shorten_name
from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt

MAX_LINEAGES, MAX_LABELS, MAX_COLOURED_SEARCHES = 9, 16, 12
_DASHES = ("solid", "dash", "dot", "dashdot")
_OPERATOR_MARKERS = {"start": "square", "initial": "triangle-up", "mutation": "circle", "crossover": "diamond"}
_KIND_MARKERS = _OPERATOR_MARKERS | {"dropped early": "triangle-down", "failed": "x"}


def chart_searches(analysis: Analysis) -> Iterator[Chart]:
    # A candidate that was dropped from a race has not failed, but has no fitness either.
    table = analysis.candidates
    table = table.assign(fitness=table["fitness"].mask(table["failed"] | table["dropped_after"].notna()))
    if table["fitness"].isna().all():
        return
    styles = _choose_styles(analysis.searches)
    caption = "The best fitness so far, against the number of candidates evaluated, failed ones included."
    panel = _plot_progress(table, table["candidate"] + 1, "Candidates evaluated", styles)
    yield Chart("search_progress", "Search progress", caption, [panel])
    if (table["tokens"] > 0).any():
        caption = "The best fitness so far, against the model's tokens spent, those on failed candidates included."
        panel = _plot_progress(table, table["tokens_spent"], "Tokens spent", styles)
        yield Chart("search_tokens", "Search progress by tokens", caption, [panel])
    yield from _chart_frontier(table, styles)
    scored_searches = analysis.searches.dropna(subset="fitness")["search"]
    for number, search in enumerate(scored_searches.head(MAX_LINEAGES), start=1):
        caption = (
            "Lines join parents to children. The ancestors of the best candidate are coloured, and the heavy line goes "
            "back from it through each fitter parent. Candidates that failed or were dropped lie along the bottom."
        ) + (
            f" The best {MAX_LINEAGES} of {len(scored_searches)} searches are drawn."
            if len(scored_searches) > MAX_LINEAGES
            else ""
        )
        panel = _plot_lineage(table[table["search"] == search], styles[search].colour)
        yield Chart(f"lineage_{number}", f"Lineage of {search}", caption, [panel])


def _choose_styles(searches: pd.DataFrame) -> dict[str, Style]:
    """Return a style for each of `searches`.

    Colour encodes the strategy, and the dash pattern the run. With a single strategy, colour also encodes the run.
    """
    ordered = pd.concat(
        [searches[:MAX_COLOURED_SEARCHES].sort_values(["strategy", "search"]), searches[MAX_COLOURED_SEARCHES:]]
    )
    colour_indices = pd.factorize(ordered["strategy" if ordered["strategy"].nunique() > 1 else "search"])[0]
    styles: dict[str, Style] = {}
    for row, colour_index, run in zip(
        ordered.itertuples(), colour_indices, ordered.groupby("strategy").cumcount(), strict=True
    ):
        name = shorten_name(row.search) + ("" if row.strategy in row.search else f" [{shorten_name(row.strategy)}]")
        dash = _DASHES[run % len(_DASHES)]
        styles[row.search] = Style(
            name,
            BRIGHT_COLOURS[colour_index % len(BRIGHT_COLOURS)],
            dash=dash,
            faint=len(styles) >= MAX_COLOURED_SEARCHES,
        )
    return styles


def _plot_progress(table: pd.DataFrame, cost: pd.Series, label: str, styles: dict[str, Style]) -> Panel:
    points, rows_by_search = stack_coordinates(cost, table["best_so_far"]), table.groupby("search").indices
    series = []
    for search, style in styles.items():
        steps = points[rows_by_search[search]]
        series.append(Series("steps", steps, style, size=1.3))
        series.append(Series("points", steps[-1:], style._replace(label=""), size=3.5))
    x = Axis(label, 0, 1.02 * max(cost.max(), 1), integer=True)
    return Panel(series, x, fit_axis("Best fitness so far", points[:, 1]), rows=16)


def _format_candidate_name(row: Any) -> str:
    return f"#{row.candidate} {shorten_name(row.name)}"


def _chart_frontier(table: pd.DataFrame, styles: dict[str, Style]) -> Iterator[Chart]:
    timed_candidates = table[table["fitness"].notna() & (table["wall_s"] > 0)]
    if timed_candidates.empty:
        return
    frontier = (
        timed_candidates[timed_candidates["efficient"]].sort_values("fitness").drop_duplicates(["fitness", "wall_s"])
    )
    series = [
        Series(
            "points",
            stack_coordinates(rows["wall_s"], rows["fitness"]),
            styles[search],
            size=size,
            opacity=opacity,
            texts=names,
        )
        for subset, size, opacity in ((frontier, 7, 1), (timed_candidates.drop(frontier.index), 3.5, 0.45))
        for search, rows in subset.groupby("search")
        for names in [list(map(_format_candidate_name, rows.itertuples()))]
    ]
    labels = [
        (
            row.wall_s,
            Label(row.fitness, [_format_candidate_name(row), fmt.format_duration(row.wall_s)], styles[row.search]),
        )
        for row in frontier.iloc[sample_indices(len(frontier), MAX_LABELS)].itertuples()
    ]
    caption = "Every candidate that has a fitness, in its search's colour. The line is the efficient frontier."
    caption += f" {MAX_LABELS} of the {len(frontier)} on it are named." if len(frontier) > MAX_LABELS else ""
    panel = plot_frontier(series, frontier[["wall_s", "fitness"]].to_numpy(float), "Fitness")
    yield Chart("candidates", "Candidates: time against fitness", caption, [label_points(panel, labels)])


def trace_lineage(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """Return the (parent, child) links, the best candidate's ancestor mask, and its chain of fittest parents.

    All indices are positions in `rows`.
    """
    index_by_id = {str(number): index for index, number in enumerate(rows["candidate"])}
    # Only parents that precede their child are kept, so the traversal terminates.
    parents = [
        [index_by_id[parent_id] for parent_id in text.split() if index_by_id.get(parent_id, child) < child]
        for child, text in enumerate(rows["parents"])
    ]
    fitness = rows["fitness"].mask(rows["failed"]).fillna(-np.inf).to_numpy()
    fittest_chain = [int(fitness.argmax())]
    while parents[fittest_chain[-1]]:
        fittest_chain.append(max(parents[fittest_chain[-1]], key=fitness.__getitem__))
    ancestors = np.arange(len(rows)) == fittest_chain[0]
    for child in reversed(range(len(rows))):
        ancestors[parents[child]] |= ancestors[child]
    links = [(parent, child) for child, parent_indices in enumerate(parents) for parent in parent_indices]
    return np.array(links, int).reshape(-1, 2), ancestors, fittest_chain


def _plot_lineage(rows: pd.DataFrame, colour: str) -> Panel:
    links, ancestors, fittest_chain = trace_lineage(rows)
    unscored_mask, names = (
        rows["fitness"].isna().to_numpy(),
        np.array(list(map(_format_candidate_name, rows.itertuples()))),
    )
    x = replace(fit_axis("Candidate", rows["candidate"], margin=0.03), integer=True)
    fitness_axis = fit_axis("Fitness", rows["fitness"])
    # Candidates without a fitness are drawn in a strip below the fitness range.
    y = replace(
        fitness_axis,
        start=float(fitness_axis.from_fractions(-0.1 * unscored_mask.any())),
        ticks=list(fitness_axis.choose_ticks(7)),
    )
    points = stack_coordinates(rows["candidate"], rows["fitness"].fillna(float(fitness_axis.from_fractions(-0.05))))
    operators = rows["operator"].where(rows["operator"].isin(list(_OPERATOR_MARKERS)), "mutation")
    kinds = operators.mask(unscored_mask, "dropped early").mask(rows["failed"], "failed").to_numpy()
    size_factor, ancestor_link_mask = min(1.0, (100 / len(rows)) ** 0.5), ancestors[links[:, 1]]
    series = [
        Series("points", points[mask], style, size=size * size_factor**0.5, texts=names[mask].tolist())
        for group, size, group_colour in ((ancestors, 5.5, colour), (~ancestors, 4, GREY))
        for kind, marker in _KIND_MARKERS.items()
        for mask, style in [
            (group & (kinds == kind), Style(kind if group_colour == GREY else "", group_colour, marker))
        ]
        if kind in kinds
    ]
    series += [
        Series("line", points[fittest_chain], Style(colour=colour), size=1.6),
        Series(
            "line",
            join_paths(points[links[ancestor_link_mask]]),
            Style(colour=colour),
            size=0.7 * size_factor,
            opacity=0.5,
        ),
        Series("line", join_paths(points[links[~ancestor_link_mask]]), Style(), size=0.4, opacity=0.45 * size_factor),
        Series(
            "boxes",
            stack_coordinates(x.start, y.start, x.end, fitness_axis.start),
            Style(colour=FOREGROUND_COLOUR),
            opacity=0.05,
        ),
    ]
    labels = []
    for index in (fittest_chain[step] for step in sample_indices(len(fittest_chain), MAX_LABELS)):
        texts = [str(names[index]), kinds[index] if unscored_mask[index] else fmt.format_fixed(points[index, 1])]
        style = Style(colour=colour, marker=_KIND_MARKERS[kinds[index]])
        labels.append((points[index, 0], Label(points[index, 1], texts, style, bold=index == fittest_chain[0])))
    return label_points(Panel(series, x, y), labels)
