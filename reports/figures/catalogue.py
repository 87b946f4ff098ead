"""The list of all charts that the results support, by section of the HTML page."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from math import ceil

from reports.figures.agents import chart_agents
from reports.figures.attainment import chart_attainment
from reports.figures.chart import Chart
from reports.figures.convergence import chart_convergence
from reports.figures.fronts import chart_fronts
from reports.figures.leads import chart_improvement, chart_secret_leads
from reports.figures.ranking import chart_critical_difference, chart_sweeps, chart_time_accuracy
from reports.figures.run_lengths import chart_ecdf
from reports.figures.searches import chart_searches
from reports.figures.styles import choose_styles
from reports.statistics.analysis import Analysis
from reports.tables.formatting import format_list

MAX_PANELS = 120
# Charts that should show every algorithm. Each caption lists the algorithms that are missing.
_COMPARISON_CHART_BUILDERS = {
    "Ranking": [chart_time_accuracy],
    "Sweeps": [chart_sweeps],
    "Significance": [chart_critical_difference, chart_improvement],
    "Convergence": [chart_convergence, chart_ecdf],
    "Fronts": [chart_fronts, chart_attainment],
}


def build_charts(analysis: Analysis) -> dict[str, list[Chart]]:
    sections: dict[str, Iterable[Chart]] = {}
    if analysis.has_runs:
        styles = choose_styles(analysis)
        for section, builders in _COMPARISON_CHART_BUILDERS.items():
            sections[section] = [
                _note_missing_algorithms(chart, analysis) for build in builders for chart in build(analysis, styles)
            ]
        sections["Ranking"] = [*sections["Ranking"], *chart_secret_leads(analysis, styles)]
        sections["Agents"] = chart_agents(analysis)
    if analysis.has_searches:
        sections["Search"] = chart_searches(analysis)
    return {section: [_limit_panels(chart) for chart in charts if chart.panels] for section, charts in sections.items()}


def paginate_charts(sections: dict[str, list[Chart]]) -> dict[str, Chart]:
    """Return the static figures by name. Panels that exceed one page are divided evenly among NAME, NAME_2, ..."""
    pages = {}
    for chart in (chart for charts in sections.values() for chart in charts):
        max_count = 6 * chart.columns or (12 if chart.panels[0].z else 24)
        page_size = ceil(len(chart.panels) / ceil(len(chart.panels) / max_count))
        for number, start in enumerate(range(0, len(chart.panels), page_size), start=1):
            name = f"{chart.name}_{number}" if number > 1 else chart.name
            pages[name] = replace(chart, name=name, panels=chart.panels[start : start + page_size])
    return pages


def _note_missing_algorithms(chart: Chart, analysis: Analysis) -> Chart:
    drawn_algorithms = {chart.against, *(panel.algorithm for panel in chart.panels)}
    drawn_algorithms |= {series.algorithm for panel in chart.panels for series in panel.series}
    missing_algorithms = [
        name for name in analysis.algorithms if name not in drawn_algorithms and name not in analysis.baselines
    ]
    caption = chart.caption + (
        f" There is nothing to draw for {format_list(missing_algorithms)}." if missing_algorithms else ""
    )
    if len(analysis.dropped):
        caption += f" Dropped from the race, and not drawn: {format_list(analysis.dropped['algorithm'], 4)}."
    return replace(chart, caption=caption)


def _limit_panels(chart: Chart) -> Chart:
    if len(chart.panels) <= MAX_PANELS:
        return chart
    caption_suffix = f" Only the first {MAX_PANELS} of {len(chart.panels)} panels are drawn."
    return replace(chart, panels=chart.panels[:MAX_PANELS], caption=chart.caption + caption_suffix)
