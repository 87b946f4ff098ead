"""Formatting of a measured rate, shared by the benchmarks."""

from collections.abc import Sequence

from scipy.stats import binomtest


def format_rate(outcomes: Sequence[bool]) -> str:
    """Return the count of true `outcomes`, with its fraction and that fraction's exact 95% interval."""
    count, total = int(sum(outcomes)), len(outcomes)
    if not total:
        return "no trials"
    interval = binomtest(count, total).proportion_ci()
    return f"{count} of {total}, {count / total:.1%} (95%: {interval.low:.1%} to {interval.high:.1%})"
