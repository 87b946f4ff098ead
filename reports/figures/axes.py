"""Axis limits and tick selection."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, log10

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Axis:
    """An axis from `start` to `end`. It is reversed if `end` is less than `start`.

    ticks: explicit tick values, instead of round numbers. If empty, the axis is not drawn.
    integer: whether ticks are restricted to integers.
    loose: whether the HTML page may rescale the axis to the selected algorithms.
    """

    label: str
    start: float
    end: float
    log: bool = False
    ticks: Sequence[float] | None = None
    integer: bool = False
    loose: bool = False

    def to_fractions(self, values: ArrayLike) -> np.ndarray:
        """Return `values` as fractions of the axis: 0 at `start` and 1 at `end`."""
        scale = np.log if self.log else np.asarray
        with np.errstate(divide="ignore", invalid="ignore"):
            return (scale(values) - scale(self.start)) / (scale(self.end) - scale(self.start))

    def from_fractions(self, fractions: ArrayLike) -> np.ndarray:
        if self.log:
            return self.start * (self.end / self.start) ** np.asarray(fractions)
        return self.start + (self.end - self.start) * np.asarray(fractions)

    def choose_ticks(self, max_count: int) -> dict[float, str]:
        """Return at most `max_count` tick values, mapped to their labels."""
        low, high = sorted((self.start, self.end))
        if self.ticks is not None:
            values = list(self.ticks)
        elif self.log and high > 6 * low:
            values = _choose_log_ticks(low, high, max_count)
        else:
            values = _choose_linear_ticks(low, high, max_count, self.integer)
        return dict(zip(values, format_ticks(values, aligned=not self.log), strict=True))


def fit_axis(label: str, values: ArrayLike, *, log: bool = False, margin: float = 0.05, loose: bool = False) -> Axis:
    """Return an axis that spans the finite `values`, padded at each end by the fraction `margin` of their range."""
    finite_values = np.ravel(values).astype(float)
    # A penalty may be the largest float, for which adding a margin would overflow.
    finite_values = finite_values[np.isfinite(finite_values) & ((finite_values > 0) | (not log))].clip(-1e300, 1e300)
    scaled = np.log10(finite_values) if log else finite_values
    low, high = (float(scaled.min()), float(scaled.max())) if len(finite_values) else (0.0, 1.0)
    magnitude = max(abs(low), abs(high))
    padding = margin * (high - low) if high - low > 1e-12 * magnitude else 0.3 if log else 0.05 * magnitude or 0.5
    limits = (low - padding, high + padding)
    start, end = (10 ** min(max(limit, -300), 300) for limit in limits) if log else limits
    return Axis(label, start, end, log, loose=loose)


def _choose_linear_ticks(low: float, high: float, max_count: int, integer: bool) -> list[float]:
    unit = 10.0 ** floor(log10((high - low) / max_count))
    for factor in (1, 2, 5, 10, 20):
        step = max(unit * factor, integer)
        multiples = range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)
        if len(multiples) <= max_count:
            break
    return [multiple * step for multiple in multiples]


def _choose_log_ticks(low: float, high: float, max_count: int) -> list[float]:
    exponents = range(floor(log10(low)), floor(log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        values = [value for power in exponents for factor in factors if low <= (value := factor * 10.0**power) <= high]
        if len(values) <= max_count:
            return values
    return values[:: ceil(len(values) / max_count)]


def format_ticks(values: list[float], aligned: bool) -> list[str]:
    """Format `values` in one notation with the fewest exact digits, and with equal decimal counts if `aligned`."""
    magnitudes = [abs(value) for value in values if value]
    if not magnitudes or (min(magnitudes) >= 1e-4 and max(magnitudes) < 1e6):
        texts = [np.format_float_positional(value, 14, fractional=False, trim="-") for value in values]
        decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
        texts = [f"{value:.{decimals}f}" for value in values] if aligned else texts
    else:
        texts = [np.format_float_scientific(value, 13, trim="-", exp_digits=1) if value else "0" for value in values]
    return [text.replace("+", "").replace(".e", "e").replace("-", "−") for text in texts]
