"""Tables of the ranking, failures, flags, agents and searches."""

from __future__ import annotations

from dataclasses import replace

from reports.statistics.analysis import Analysis
from reports.tables import formatting as fmt
from reports.tables.caveats import describe_score, describe_timing_marks, format_timing_mark
from reports.tables.columns import Column, build_table, format_integer, format_run_count, make_positive_formatter
from reports.tables.table import Table
from reports.text import escape_text, to_single_line


def tabulate_ranking(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Rank", "rank", format_integer),
        ("Algorithm", "algorithm", None),
        ("Role", "role", None),
        (analysis.score_name.capitalize().replace("hypervolume", "HV"), "score score_sd", fmt.format_score_sd),
        ("95% interval", "score_low score_high", fmt.format_score_interval),
        ("Anytime", "anytime", fmt.format_fixed),
        ("AOCC", "aocc", fmt.format_fixed),
        ("COCO gap", "coco_gap", lambda gap: fmt.format_number(gap, 3)),
        (
            "Time per run",
            "wall_s timing",
            lambda seconds, timing: fmt.format_duration(seconds) + format_timing_mark(timing),
        ),
        ("Of it compiling", "compile_s", make_positive_formatter(fmt.format_duration)),
        ("Model wait", "model_wait_s", make_positive_formatter(fmt.format_duration)),
        ("Tokens", "tokens", make_positive_formatter(format_integer)),
        ("Peak MB", "peak_rss_mb", format_integer),
        ("Efficient", "efficient", lambda efficient: "yes" if efficient else ""),
        ("Failed", "failed runs", format_run_count),
        ("Flags", "flags", None),
    ]
    frame, caption = analysis.ranking.join(analysis.secondary_scores), describe_score(analysis)
    caption += describe_timing_marks(analysis)
    descriptions = {
        "anytime": " Anytime is the area under the hypervolume curve, normalised alike.",
        "aocc": " AOCC is the mean area over the convergence curve; higher is better.",
        "coco_gap": " COCO's gap is a geometric mean; lower is better.",
    }
    caption += "".join(description for name, description in descriptions.items() if frame[name].notna().any())
    table = build_table(
        analysis, "ranking", f"Ranking by {analysis.score_name}", caption, frame.astype({"rank": float}), columns, 2
    )
    for row, name in zip(table.rows, frame["algorithm"], strict=False):
        is_leader = row[0].sort_value == 1 and len(frame) > 1 and name not in analysis.flagged_algorithms
        row[:] = [cell._replace(bold=is_leader) for cell in row]
    return replace(table, frame=frame)


def tabulate_failures(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Algorithm", "algorithm", None),
        ("Status", "status", None),
        ("Runs", "runs", format_integer),
        ("Problems", "problems", None),
        ("Error", "error", None),
        ("Line", "line", None),
        ("First", "problem repeat seed", describe_run),
        ("To see it again", "debug", escape_text),
    ]
    caption = (
        "A failed run counts as hypervolume 0, or last with one objective. Nobody wins against a crashed opponent."
    )
    return build_table(analysis, "failures", "Failures", caption, analysis.failures, columns, key_count=2)


def describe_run(problem: str, repeat: int, seed: str) -> str:
    return to_single_line(f"{problem}, repeat {repeat}" + (f", seed {seed}" if seed else ""))


def tabulate_secret_checks(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Algorithm", "algorithm", None),
        ("Rival", "rival", None),
        ("Test", "test", None),
        ("Budget", "budget", format_integer),
        ("Outcome", "outcome", None),
        ("Public lead", "public_lead", lambda lead: fmt.format_percent(lead, "+")),
        ("Secret lead", "secret_lead", lambda lead: fmt.format_percent(lead, "+")),
        ("p", "p", fmt.format_p_value),
        ("Runs", "runs", format_integer),
        ("Evidence", "evidence", None),
    ]
    caption = (
        "The inflation test asks whether an algorithm's public scores are higher than it earns on equivalent instances "
        "that it cannot know. The lead test asks whether it beats its rival on disguised or fresh instances."
    )
    return build_table(analysis, "secret", "Secret instances", caption, analysis.secret, columns, key_count=2)


def tabulate_dropped_algorithms(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Algorithm", "algorithm", None),
        ("Dropped after runs", "dropped_after", format_integer),
        ("Problems", "problems", format_integer),
        ("Failed", "failed", make_positive_formatter(format_integer)),
    ]
    caption = "These lost the race early. They made fewer runs than the rest, and are not ranked or tested with them."
    is_collapsed = len(analysis.dropped) > 20
    return build_table(
        analysis, "dropped", "Dropped from the race", caption, analysis.dropped, columns, is_collapsed=is_collapsed
    )


def tabulate_flags(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Algorithm", "algorithm", None),
        ("Flag", "flag", None),
        ("Runs", "runs", format_integer),
        ("Problems", "problems", None),
    ]
    return build_table(
        analysis,
        "flags",
        "Flags",
        "Runs that were scored, but need a second look.",
        analysis.flags,
        columns,
        key_count=2,
    )


def tabulate_model_use(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Algorithm", "algorithm", None),
        ("Problem", "problem", None),
        ("Own time", "wall_s", fmt.format_duration),
        ("Model wait", "model_wait_s", fmt.format_duration),
        ("Tokens", "tokens", format_integer),
        ("Retries", "retries", lambda value: fmt.format_fixed(value, 1)),
    ]
    caption = "Means per run, failed runs included. Waiting for the model is no part of the algorithm's own time."
    return build_table(analysis, "model_use", "Use of the model", caption, analysis.model_use, columns, key_count=2)


_CANDIDATE_COLUMNS: list[Column] = [
    ("Fitness", "fitness fitness_sd", fmt.format_score_sd),
    ("Time per run", "wall_s", fmt.format_duration),
    ("Generation", "generation", format_integer),
    ("Flags", "flags", None),
]


def tabulate_searches(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Search", "search", None),
        ("Strategy", "strategy", None),
        ("Candidates", "candidates", format_integer),
        ("Failed", "failed", format_integer),
        ("Dropped", "dropped", make_positive_formatter(format_integer)),
        ("Tokens", "tokens", make_positive_formatter(format_integer)),
        ("At equal tokens", "fitness_at_equal_tokens", fmt.format_fixed),
        ("Best", "name", None),
        ("Number", "candidate", format_integer),
        ("Found after tokens", "tokens_to_best", make_positive_formatter(format_integer)),
        *_CANDIDATE_COLUMNS,
    ]
    caption = "Each search and its best candidate."
    if (min_tokens := analysis.searches["equal_tokens"].max()) > 0:
        caption += (
            f" At equal tokens is the best fitness within {min_tokens:,.0f} tokens, the least that any search spent."
        )
    return build_table(analysis, "searches", "Searches", caption, analysis.searches, columns)


def tabulate_candidates(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Search", "search", None),
        ("Number", "candidate", format_integer),
        ("Name", "name", None),
        ("Status", "status", None),
        *_CANDIDATE_COLUMNS,
        ("Efficient", "efficient", lambda efficient: "yes" if efficient else ""),
        ("Operator", "operator", None),
        ("Parents", "parents", None),
        ("Description", "description", None),
    ]
    frame = analysis.candidates.sort_values(["failed", "fitness"], ascending=[True, False], kind="stable")
    return build_table(
        analysis, "candidates", "Candidates", "Best first.", frame, columns, key_count=2, is_collapsed=True
    )
