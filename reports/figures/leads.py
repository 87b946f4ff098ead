"""Charts of one algorithm's lead over another: the probability of improvement, and the lead on secret instances."""

from __future__ import annotations

from collections.abc import Iterator

from reports.figures.axes import Axis, fit_axis
from reports.figures.chart import Chart, Label, Panel, Series, stack_coordinates
from reports.figures.labels import MAX_LABELS, label_points
from reports.figures.styles import FOREGROUND_COLOUR, Style, shorten_name
from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt


def chart_improvement(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    focus, probabilities = analysis.focus_algorithm, {}
    for row in analysis.improvement.itertuples():
        if row.algorithm == focus:
            probabilities[row.opponent] = (row.probability, row.low, row.high)
        elif row.opponent == focus:
            probabilities[row.algorithm] = (1 - row.probability, 1 - row.high, 1 - row.low)
    opponents = [name for name in analysis.algorithms if name in probabilities and probabilities[name][0] >= 0]
    if not opponents:
        return
    labelled_algorithms = analysis.select_top_algorithms(MAX_LABELS)
    series, labels = [], []
    for y, name in enumerate(opponents):
        (probability, low, high), style = probabilities[name], styles[name]
        interval = fmt.format_score_interval(low, high)
        series.append(Series("points", stack_coordinates(probability, y), style, name, size=6, texts=[interval]))
        series.append(
            Series("line", stack_coordinates([low, high], y), style._replace(label="", dash="solid"), name, size=1.6)
        )
        if name in labelled_algorithms:
            labels.append((probability, Label(y, [style.label, fmt.format_fixed(probability), interval], style, name)))
    x = Axis(f"Probability that {styles[focus].label} does better", -0.02, 1.02, ticks=[0, 0.25, 0.5, 0.75, 1])
    caption = (
        f"The probability that a run of {focus} beats a run of each other algorithm, as a mean over problems, with "
        "a 95% bootstrap interval. At 0.5 neither is ahead."
    )
    if len(labels) < len(opponents):
        caption += f" All {len(opponents)} are drawn, and {len(labels)} are named."
    panel = _plot_rows(series, labels, x, len(opponents), neutral_value=0.5)
    yield Chart("probability_of_improvement", "Probability of improvement", caption, [panel], against=focus)


def chart_secret_leads(analysis: Analysis, styles: dict[str, Style]) -> Iterator[Chart]:
    table = analysis.secret.dropna(subset=["public_lead", "secret_lead"])
    if table.empty:
        return
    series, labels = [], []
    for y, row in enumerate(table.itertuples()):
        style = styles.get(row.algorithm, Style(shorten_name(row.algorithm)))
        name = row.algorithm if row.algorithm in styles else ""
        public, secret = 100 * row.public_lead, 100 * row.secret_lead
        series += [
            Series("points", stack_coordinates(secret, y), style, name, size=7, texts=["secret instances"]),
            Series(
                "points",
                stack_coordinates(public, y),
                style._replace(hollow=True),
                name,
                size=7,
                texts=["public problems"],
            ),
            Series("line", stack_coordinates([public, secret], y), Style(colour=style.colour), name, size=1.6),
        ]
        texts = [style.label, f"over {shorten_name(row.rival)}", row.outcome]
        labels.append((max(public, secret), Label(y, texts, style, name, bold=bool(row.memorised))))
    x = fit_axis("Lead over the rival (%)", [0, *100 * table["public_lead"], *100 * table["secret_lead"]])
    caption = (
        "A lead on the public problems (hollow) and on secret instances of them (filled), as a mean relative gain. "
        "An honest search can lose its lead there too, since optima no longer lie at the centre or on the bounds."
    )
    panel = _plot_rows(series, labels, x, len(table), neutral_value=0)
    yield Chart("secret_leads", "Leads on public and secret instances", caption, [panel])


def _plot_rows(
    series: list[Series], labels: list[tuple[float, Label]], x: Axis, row_count: int, neutral_value: float
) -> Panel:
    """Return a panel of `row_count` rows, ordered top to bottom, with a vertical line at `neutral_value`."""
    y = Axis("", row_count - 0.3, -0.7, ticks=())
    neutral_line = Series(
        "line",
        stack_coordinates(neutral_value, [y.start, y.end]),
        Style(colour=FOREGROUND_COLOUR),
        size=0.7,
        opacity=0.7,
    )
    return label_points(Panel([*series, neutral_line], x, y), labels, min_rows=len(labels) + 2)
