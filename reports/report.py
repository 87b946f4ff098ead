"""Generation of a report's page, tables and figures."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from reports.figures.catalogue import build_charts, paginate_charts
from reports.figures.chart import Chart
from reports.figures.static.files import render_charts
from reports.io.spreadsheet import to_csv
from reports.page.html import render_page
from reports.statistics.analysis import Analysis
from reports.tables.catalogue import build_tables
from reports.tables.markup import render_latex, render_markdown
from reports.tables.table import Table

SECTIONS = (
    *("Ranking", "Sweeps", "Reliability", "Problems", "Designs"),
    *("Significance", "Convergence", "Fronts", "Agents", "Search"),
)
# In the other sections, the first table precedes the figures.
_FIGURES_FIRST = ("Convergence", "Fronts")


def build_report_files(
    analysis: Analysis, output_directory: Path, figure_digests: Mapping[str, str]
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return report.html, tables/ and figures/ by relative path, and the new `figure_digests` of `render_charts`."""
    charts_by_section = build_charts(analysis)
    charts = [chart for chart in paginate_charts(charts_by_section).values() if not chart.on_request]
    with render_charts(charts, output_directory / "figures", figure_digests) as (figure_files, new_digests):
        files = _render_page_and_tables(analysis, charts_by_section)
    return files | {f"figures/{name}": content for name, content in figure_files.items()}, new_digests


def _render_page_and_tables(analysis: Analysis, charts_by_section: dict[str, list[Chart]]) -> dict[str, bytes]:
    tables_by_section = build_tables(analysis)
    sections: dict[str, list[Table | Chart]] = {}
    table_files: dict[str, bytes] = {}
    for title in dict.fromkeys([*SECTIONS, *tables_by_section]):
        section_tables, section_charts = (
            [table for table in tables_by_section.get(title, []) if table.rows],
            charts_by_section.get(title, []),
        )
        leading_count = 0 if title in _FIGURES_FIRST else 1
        if section_tables or section_charts:
            sections[title] = [*section_tables[:leading_count], *section_charts, *section_tables[leading_count:]]
        for table in section_tables:
            contents = {
                "md": render_markdown(table).encode(),
                "tex": render_latex(table).encode(),
                "csv": to_csv(table.frame),
            }
            table_files |= {f"{table.name}.{suffix}": content for suffix, content in contents.items()}
    return {
        "report.html": render_page(analysis, sections, table_files),
        **{f"tables/{name}": content for name, content in table_files.items()},
    }
