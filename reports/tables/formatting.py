"""Formatting of numbers, counts and lists. An unknown value is formatted as a dash."""

from __future__ import annotations

from collections.abc import Iterable
from math import ceil, isfinite, log10

DASH = "–"


def format_number(value: float, digits: int = 4) -> str:
    if not isfinite(value):
        return DASH
    if value == 0:
        return "0"
    magnitude = int(f"{value:.{digits - 1}e}".split("e")[1])
    if -4 < magnitude < 6 or 0 < magnitude < digits:
        return f"{value:.{max(digits - 1 - magnitude, 0)}f}"
    mantissa, exponent = f"{value:.{digits - 1 if digits > 4 else min(digits - 1, 2)}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def format_fixed(value: float, decimals: int = 3) -> str:
    return f"{value:z.{decimals}f}" if isfinite(value) else DASH


def count_digits(values: Iterable[float]) -> int:
    """Return the number of significant digits that distinguishes `values`, regardless of their offset from 0."""
    finite = [value for value in values if isfinite(value)]
    if not finite or not (value_range := max(finite) - min(finite)):
        return 4
    digits = min(ceil(log10(max(map(abs, finite)) / value_range)) + 2, 15)
    return max(digits, 5 if digits > 3 and max(map(abs, finite)) >= 1e6 else 4)


def format_mean_sd(mean: float, sd: float, digits: int = 4) -> str:
    return f"{format_number(mean, digits)} ± {format_number(sd, 2)}" if isfinite(sd) else format_number(mean, digits)


def format_percent(fraction: float, sign: str = "") -> str:
    return f"{fraction:{sign}z.1%}".replace("-", "−") if isfinite(fraction) else DASH


def format_ordinal(rank: int) -> str:
    return f"{rank}{'th' if rank % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(rank % 10, 'th')}"


def format_score_sd(score: float, sd: float) -> str:
    return f"{format_fixed(score)} ± {format_fixed(sd)}" if isfinite(sd) else format_fixed(score)


def format_interval(low: float, high: float) -> str:
    return f"{format_number(low, 3)} to {format_number(high, 3)}" if isfinite(low) else DASH


def format_score_interval(low: float, high: float) -> str:
    return f"{format_fixed(low)} to {format_fixed(high)}" if isfinite(low) else DASH


def format_p_value(p: float) -> str:
    if 0.045 <= p < 0.055:  # An extra digit shows whether p is above or below α.
        return format_number(p, 3)
    return format_number(p, 2)


def format_duration(seconds: float) -> str:
    if not isfinite(seconds):
        return DASH
    size, unit = next(
        step for step in ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms")) if _is_suitable_unit(seconds, step[0])
    )
    return f"{format_number(seconds / size, 2)} {unit}"


def _is_suitable_unit(seconds: float, unit_seconds: float) -> bool:
    return unit_seconds < 1 or seconds >= (1 if unit_seconds == 1 else 3 * unit_seconds)


def format_ratio(ratio: float) -> str:
    if not isfinite(ratio):
        return DASH
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{format_number(ratio, 3 if 0.8 < ratio < 1.25 else 2)}×"


def format_speedup(speedup: float) -> str:
    if not isfinite(speedup):
        return DASH
    return f"{format_ratio(speedup)} faster" if speedup > 1 else f"{format_ratio(1 / speedup)} slower"


def format_count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 'es' if noun.endswith('ch') else 's'}"


def format_list(names: Iterable[str], limit: int = 5) -> str:
    items = list(names)
    if len(items) > limit:
        items[limit - 1 :] = [f"{len(items) - limit + 1} others"]
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)
