"""Tables of significance tests."""

from __future__ import annotations

from reports.statistics.analysis import Analysis
from reports.statistics.head_to_head import DRIFT_FACTOR, INTERLEAVED_TIME_MARGIN
from reports.statistics.pairs import MAX_ALGORITHMS_FOR_ALL_PAIRS
from reports.statistics.significance import ALPHA
from reports.tables import formatting as fmt
from reports.tables.caveats import describe_timing_marks, format_timing_mark
from reports.tables.columns import Column, build_table, format_integer, make_positive_formatter
from reports.tables.table import OUTCOMES, Table, describe_friedman_test, format_test_names

PAIR_COLUMNS: list[Column] = [("Algorithm", "algorithm", None), ("Opponent", "opponent", None)]


def _format_counts(*counts: int) -> str:
    return " / ".join(map(str, counts))


def _format_two_decimals(value: float) -> str:
    return fmt.format_fixed(value, 2)


def _describe_pair_limit(analysis: Analysis) -> str:
    is_limited = len(analysis.algorithms) > MAX_ALGORITHMS_FOR_ALL_PAIRS
    return " Only pairs with a baseline, the leader or the best candidate are compared." if is_limited else ""


def _format_change_interval(low: float, high: float) -> str:
    return f"{fmt.format_percent(low, '+')} to {fmt.format_percent(high, '+')}" if low <= high else fmt.DASH


def format_time_verdict(verdict: str, speedup: float) -> str:
    """Format `speedup` as faster or slower only if `verdict` is significant."""
    if verdict in ("faster", "slower"):
        return fmt.format_speedup(speedup)
    return "unclear" if verdict == "unclear" else fmt.DASH


ACCURACY_COLUMNS: list[Column] = [
    *PAIR_COLUMNS,
    ("Verdict", "verdict", None),
    ("p", "verdict_p", fmt.format_p_value),
    ("Change", "change", lambda change: fmt.format_percent(change, "+")),
    ("Its interval", "change_low change_high", _format_change_interval),
    ("Secret check", "check", None),
    ("Better / unclear / worse", "better tied worse", _format_counts),
    ("Note", "note", None),
]


def tabulate_accuracy(analysis: Analysis) -> Table:
    caption = (
        f"The verdict is by a permutation test of the pair's runs on all its problems, at α = {ALPHA}, and is not "
        "adjusted for other pairs. The change is the algorithm's score against the opponent's, with a 95% interval. "
        f"The counts are of problems, by {format_test_names(analysis)}, with Holm's adjustment across problems."
    )
    frame = analysis.comparisons
    return build_table(
        analysis,
        "comparisons",
        "Accuracy, head to head",
        caption + _describe_pair_limit(analysis),
        frame,
        ACCURACY_COLUMNS,
        key_count=2,
    )


def tabulate_wilcoxon(analysis: Analysis) -> Table:
    columns: list[Column] = [
        *PAIR_COLUMNS,
        ("Better / unclear / worse", "better tied worse", _format_counts),
        ("By raw p", "better_raw tied_raw worse_raw", _format_counts),
        ("Untested", "untested", make_positive_formatter(format_integer)),
        ("Gap", "gap", fmt.format_fixed),
        ("95% interval", "gap_low gap_high", fmt.format_score_interval),
        ("Effect r", "effect", _format_two_decimals),
        ("Wilcoxon p", "p", fmt.format_p_value),
        ("Holm p", "p_holm", fmt.format_p_value),
        ("Set-wide p", "p_paper", fmt.format_p_value),
    ]
    caption = (
        "Wilcoxon's test takes one difference from each problem, normalised within the pair, and so asks whether a "
        "lead would carry over to other problems. It needs six. The gap is the Hodges–Lehmann shift, and r the "
        "rank-biserial correlation. Holm p adjusts across these rows, and set-wide p normalises across all algorithms."
    )
    frame = analysis.comparisons.filter([field for _, fields, _ in columns for field in fields.split()])
    title = "Wilcoxon's test across problems"
    return build_table(
        analysis,
        "wilcoxon",
        title,
        caption + _describe_pair_limit(analysis),
        frame,
        columns,
        key_count=2,
        is_collapsed=True,
    )


def tabulate_times(analysis: Analysis) -> Table:
    columns: list[Column] = [
        *PAIR_COLUMNS,
        ("Verdict", "time_verdict", None),
        ("p", "time_verdict_p", fmt.format_p_value),
        ("Speed-up", "speedup timing", lambda speedup, timing: fmt.format_ratio(speedup) + format_timing_mark(timing)),
        ("95% interval", "speedup_low speedup_high", fmt.format_interval),
        ("Interleaved", "time_interleaved", lambda is_interleaved: "yes" if is_interleaved else "no"),
        ("Wilcoxon p", "time_p", fmt.format_p_value),
        ("Holm p", "time_p_holm", fmt.format_p_value),
        ("By mean time", "speedup_paper", fmt.format_ratio),
        ("p on seconds", "time_p_paper", fmt.format_p_value),
    ]
    caption = (
        "The speed-up is the geometric mean of the opponent's time over the algorithm's. A verdict needs a difference "
        f"of more than {INTERLEAVED_TIME_MARGIN:.0%} between interleaved runs, and a factor of {DRIFT_FACTOR} between "
        "others, whose interval is widened by that factor. Wilcoxon's tests, on each problem's log ratio and on "
        "seconds, ignore any drift of the machine. Pairs with failed runs are left out."
        + describe_timing_marks(analysis)
    )
    frame = analysis.comparisons
    if len(frame):
        frame = frame.loc[frame["speedup"].notna()].filter(regex="^(algorithm$|opponent$|speedup|tim)")
    return build_table(
        analysis,
        "times",
        "Time, head to head",
        caption + _describe_pair_limit(analysis),
        frame,
        columns,
        key_count=2,
        is_collapsed=True,
    )


def tabulate_welch(analysis: Analysis) -> Table:
    columns: list[Column] = [
        *PAIR_COLUMNS,
        ("Problem", "problem", None),
        ("Outcome", "outcome", OUTCOMES.__getitem__),
        ("Difference", "difference", lambda value: fmt.format_number(value, 3)),
        ("95% interval", "low high", fmt.format_interval),
        ("Hedges' g", "hedges_g", _format_two_decimals),
        ("p", "p", fmt.format_p_value),
        ("Holm p", "p_holm", fmt.format_p_value),
        ("Note", "note", None),
    ]
    caption = (
        "The algorithm's mean less the opponent's. Outcomes use Holm's p, adjusted across the pair's problems; "
        "intervals are not adjusted. Where no clear difference was shown, there may still be one."
        f" By {format_test_names(analysis)}."
    )
    return build_table(
        analysis, "welch", "Tests on each problem", caption, analysis.welch, columns, key_count=3, is_collapsed=True
    )


def tabulate_improvement(analysis: Analysis) -> Table:
    columns: list[Column] = [
        *PAIR_COLUMNS,
        ("Probability", "probability", _format_two_decimals),
        (
            "95% interval",
            "low high",
            lambda low, high: (
                f"{_format_two_decimals(low)} to {_format_two_decimals(high)}" if low <= high else fmt.DASH
            ),
        ),
    ]
    caption = (
        "The chance that a run of the algorithm beats a run of the opponent, on one of these problems drawn at random. "
        "The interval is a bootstrap of the runs on each problem. A failed run loses to any that finished."
    )
    frame = analysis.improvement
    return build_table(
        analysis,
        "improvement",
        "Probability of improvement",
        caption + _describe_pair_limit(analysis),
        frame,
        columns,
        key_count=2,
        is_collapsed=True,
    )


def tabulate_mean_ranks(analysis: Analysis) -> Table:
    columns: list[Column] = [
        ("Algorithm", "algorithm", None),
        ("Mean rank", "mean_rank", _format_two_decimals),
        ("Behind the first", "behind", _format_two_decimals),
        ("p", "p", fmt.format_p_value),
        ("Holm p", "p_holm", fmt.format_p_value),
    ]
    caption = f"Each mean rank is tested against the first. {describe_friedman_test(analysis)}"
    return build_table(analysis, "mean_ranks", "Mean ranks", caption, analysis.mean_ranks, columns)


FRIEDMAN_COLUMNS: list[Column] = [
    ("Algorithms", "algorithms", format_integer),
    ("Problems", "problems", format_integer),
    ("χ²", "chi2", _format_two_decimals),
    ("p", "p", fmt.format_p_value),
    ("Kendall's W", "kendall_w", _format_two_decimals),
    ("Critical difference", "cd", _format_two_decimals),
    ("Note", "note", None),
]


def tabulate_friedman(analysis: Analysis) -> Table:
    caption = "Whether the algorithms' ranks differ at all, with Nemenyi's critical difference between mean ranks."
    return build_table(analysis, "friedman", "Friedman's test", caption, analysis.friedman, FRIEDMAN_COLUMNS)
