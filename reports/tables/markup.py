"""Markdown and LaTeX renderers for tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from math import ceil

from reports.tables.table import Cell, Table
from reports.text import escape_latex, escape_markdown, to_single_line

# In points: just under the text width and the two-column width of LaTeX's article class, and a cell's total padding.
PAGE_WIDTH, COLUMN_WIDTH, GAP = 340, 225, 8
# Wider text wraps. The text key columns of a row divide MAX_KEYS_WIDTH equally.
MAX_TEXT_WIDTH, MAX_KEYS_WIDTH, MAX_HEADER_WIDTH = 150, 176, 62
MAX_LINES, MAX_CHARACTERS = 40, 300


def render_markdown(table: Table) -> str:
    def format_row(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    rule = format_row("--:" if numeric else ":--" for numeric in table.numeric_mask)
    rows = [format_row(_render_cell(cell, escape_markdown, "**{}**", " {}") for cell in row) for row in table.rows]
    heading = f"**{escape_markdown(table.title)}.** {escape_markdown(table.full_caption)}"
    return "\n".join([heading, "", format_row(map(escape_markdown, table.headers)), rule, *rows, ""])


def render_latex(table: Table) -> str:
    """Render `table` as LaTeX floats in 8-point type. An oversized table is split, never scaled."""
    # A column with marks is followed by a double gap, into which the marks extend.
    gaps = [GAP * (1 + any(cell.mark for cell in column)) for column in zip(*table.rows, strict=True)]
    widths = _choose_widths(table, gaps)
    padded_widths = [width + gap for width, gap in zip(widths, gaps, strict=True)]
    lines = [r"% Needs \usepackage{booktabs}."]
    parts = [
        (columns, rows)
        for columns in _group_columns(table, padded_widths)
        for rows in _group_rows(table, columns, widths)
    ]
    for number, (columns, rows) in enumerate(parts):
        caption = f"{table.title}, continued." if number else f"{table.title}. {table.full_caption}"
        environment = "table" if sum(padded_widths[index] for index in columns) <= COLUMN_WIDTH else "table*"
        alignments = (
            "lr"[table.numeric_mask[n]] + (rf"@{{\hspace{{{gaps[n]}pt}}}}" if gaps[n] > GAP else "") for n in columns
        )
        headers = (_render_latex_cell(Cell(table.headers[n]), widths[n], "b", table.numeric_mask[n]) for n in columns)
        lines += [
            rf"\begin{{{environment}}}[htbp]",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\setlength{\belowcaptionskip}{4pt}",
            rf"\caption{{{escape_latex(to_single_line(caption, 900))}}}"
            + (rf"\label{{tab:{re.sub('[^A-Za-z0-9]', '-', table.name)}}}" if number == 0 else ""),
            rf"\begin{{tabular}}{{{''.join(alignments)}}}",
            r"\toprule",
            " & ".join(headers) + r" \\",
            r"\midrule",
            *(
                " & ".join(_render_latex_cell(row[n], widths[n], "t", table.numeric_mask[n]) for n in columns) + r" \\"
                for row in rows
            ),
            r"\bottomrule",
            r"\end{tabular}",
            rf"\end{{{environment}}}",
        ]
        if number % 10 == 9:  # LaTeX limits the number of pending floats.
            lines.append(r"\clearpage")
    return "\n".join([*lines, ""])


def _render_cell(cell: Cell, escape: Callable[[str], str], bold: str, mark: str) -> str:
    text = escape(cell.text)
    return (bold.format(text) if cell.bold and text else text) + (mark.format(escape(cell.mark)) if cell.mark else "")


@lru_cache(maxsize=4096)
def _measure_text(text: str, bold: bool = False) -> float:
    """Return a slight overestimate of the width of `text` in 8-point Computer Modern.

    A character that LaTeX lacks is measured as its replacement, U+XXXX.
    """
    return (1.16 if bold else 1) * sum(map(_measure_character, to_single_line(text, MAX_CHARACTERS)))


@lru_cache(maxsize=1024)
def _measure_character(character: str) -> float:
    if escape_latex(character).startswith("U+"):
        return 38
    if character in " .,:;!'()[]|-fijlrt":
        return 3.1
    if character in "MW…":
        return 9.2
    return 4.3 if character.isdigit() else 4.6 if re.match("[a-ln-vx-z]", character) else 6.9


def _choose_widths(table: Table, gaps: list[int]) -> list[float]:
    text_key_count = max(1, table.numeric_mask[: table.key_count].count(False))
    widths: list[float] = []
    for index, header in enumerate(table.headers):
        body_width = max(_measure_text(row[index].text, row[index].bold) for row in table.rows)
        remaining_width = PAGE_WIDTH - sum(widths[: table.key_count]) - sum(gaps[: table.key_count]) - gaps[index]
        limit = min(MAX_TEXT_WIDTH, MAX_KEYS_WIDTH / text_key_count if index < table.key_count else remaining_width)
        word_width = max(map(_measure_text, header.split()), default=0)
        widths.append(
            min(
                limit,
                max(body_width, min(_measure_text(header), MAX_HEADER_WIDTH), min(word_width, 1.5 * MAX_HEADER_WIDTH)),
            )
        )
    return widths


def _render_latex_cell(cell: Cell, width: float, anchor: str, numeric: bool) -> str:
    wraps = _measure_text(cell.text, cell.bold) > width

    def escape_text(text: str) -> str:
        text = to_single_line(text, MAX_CHARACTERS)
        return " ".join(_break_word(word, width) for word in text.split()) if wraps else escape_latex(text)

    text = _render_cell(cell, escape_text, r"\textbf{{{}}}", r"\rlap{{\,{}}}")
    alignment = r"\raggedleft" if numeric else r"\raggedright"
    return rf"\parbox[{anchor}]{{{width:.1f}pt}}{{{alignment} {text}\strut}}" if wraps else text


def _break_word(word: str, width: float) -> str:
    """Escape `word` for LaTeX, allowing a line break after any character if it exceeds `width`."""
    return r"\allowbreak{}".join(map(escape_latex, word if _measure_text(word, bold=True) > 1.15 * width else [word]))


def _group_columns(table: Table, padded_widths: list[float]) -> list[list[int]]:
    """Split the columns of `table` into the minimum number of groups that fit the page, of about equal width.

    Each group begins with the key columns. `padded_widths` has each column's width including its gap.
    """
    keys = list(range(table.key_count))

    def pack_columns(max_width: float) -> list[list[int]]:
        groups = [keys.copy()]
        for index in range(table.key_count, len(padded_widths)):
            if groups[-1] != keys and sum(padded_widths[column] for column in [*groups[-1], index]) > max_width:
                groups.append(keys.copy())
            groups[-1].append(index)
        return groups

    min_group_count = len(pack_columns(PAGE_WIDTH))
    return next(
        groups
        for max_width in range(PAGE_WIDTH % 10, PAGE_WIDTH + 1, 10)
        if len(groups := pack_columns(max_width)) == min_group_count
    )


def _group_rows(table: Table, columns: list[int], widths: list[float]) -> Iterator[list[list[Cell]]]:
    rows: list[list[Cell]] = []
    line_count = 0
    for row in table.rows:
        width_ratio = max(_measure_text(row[index].text, row[index].bold) / max(widths[index], 1) for index in columns)
        height = ceil(1.1 * width_ratio) if width_ratio > 1 else 1
        if rows and line_count + height > MAX_LINES:
            yield rows
            rows, line_count = [], 0
        rows.append(row)
        line_count += height
    yield rows
