"""Rankings and tests for each budget and each dimension."""

from __future__ import annotations

from math import nan

from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt
from reports.tables.columns import Column, build_table, format_integer
from reports.tables.significance import ACCURACY_COLUMNS, FRIEDMAN_COLUMNS
from reports.tables.table import FAILED_MARK, MAX_ROWS, Cell, Table

_NOUNS = {"budget": "budget", "dim": "dimension"}
_SLICE_COLUMNS: list[Column] = [("By", "by", _NOUNS.__getitem__), ("At", "value", format_integer)]


def tabulate_ranks(analysis: Analysis, by: str, max_count: int | None = None) -> Table:
    """Return the ranking with a row per algorithm and a column for the `max_count` largest values of `by`."""
    slices = [sweep_slice for sweep_slice in analysis.slices if sweep_slice.by == by][-(max_count or 0) :]
    names = analysis.algorithms[:MAX_ROWS] if slices else []
    rows = [[Cell(name, mark=FAILED_MARK if name in analysis.failing_algorithms else "")] for name in names]
    frame = analysis.ranking[["algorithm", "failed"]]
    for sweep_slice in slices:
        slice_ranking = sweep_slice.analysis.ranking.set_index("algorithm").reindex(analysis.algorithms)
        ranks, scores = slice_ranking["rank"].to_numpy(float, na_value=nan), slice_ranking["score"].to_numpy()
        frame = frame.assign(**{f"rank_{sweep_slice.value}": ranks, f"score_{sweep_slice.value}": scores})
        for row, name, rank, score in zip(rows, names, ranks, scores, strict=False):
            text = f"{fmt.format_fixed(score)} ({fmt.format_ordinal(int(rank))})" if rank > 0 else fmt.DASH
            row.append(Cell(text, score, bool(rank == 1) and name not in analysis.flagged_algorithms))
    counts = fmt.format_list((f"{len(sweep_slice.analysis.complete_block[1])}" for sweep_slice in slices), len(slices))
    caption = f"The {analysis.score_name} and the rank. The numbers of problems are {counts}."
    headers = ["Algorithm", *(sweep_slice.label.capitalize() for sweep_slice in slices)]
    return Table(f"ranking_by_{_NOUNS[by]}", f"Ranking by {_NOUNS[by]}", caption, headers, rows, frame)


def tabulate_comparisons(analysis: Analysis) -> Table:
    caption = "Each budget and each dimension is tested alone, as in the table of accuracy."
    frame, columns = analysis.sweep_comparisons, [*_SLICE_COLUMNS, *ACCURACY_COLUMNS]
    is_collapsed = not any(sweep_slice.by == "budget" for sweep_slice in analysis.slices)
    return build_table(
        analysis,
        "sweep_comparisons",
        "Head to head in each",
        caption,
        frame,
        columns,
        key_count=4,
        is_collapsed=is_collapsed,
    )


def tabulate_friedman(analysis: Analysis) -> Table:
    caption = "Whether the algorithms' ranks differ at all, at each budget and in each dimension."
    frame, columns = analysis.sweep_friedman, [*_SLICE_COLUMNS, *FRIEDMAN_COLUMNS]
    return build_table(
        analysis, "sweep_friedman", "Friedman's test in each", caption, frame, columns, key_count=2, is_collapsed=True
    )
