"""Detection of duplicate and near-duplicate programs, without a pairwise comparison with every earlier program."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from ...candidates import syntax

NEAR_DUPLICATE_RATIO = 0.99  # the paper's threshold
_BIN_COUNT = 1_024
_NEIGHBOUR_COUNT = 3
_MAX_COMPARED_CHARACTERS = 50_000  # difflib takes quadratic time


@dataclass(frozen=True)
class Match:
    number: int
    ratio: float  # 1.0 only for an identical text


def canonicalise_source(source: str) -> str:
    """Return `source` without comments and in a standard layout, or unchanged if it does not parse."""
    try:
        return ast.unparse(syntax.parse_source(source))
    except (SyntaxError, RecursionError, ValueError):
        return source


class ProgramIndex:
    """Canonical texts with trigram histograms, from which one array operation finds the nearest neighbours."""

    def __init__(self, threshold: float = NEAR_DUPLICATE_RATIO) -> None:
        self._threshold = threshold
        self._entries: dict[str, tuple[int, np.ndarray]] = {}  # text: its first candidate's number, and its histogram

    def add_program(self, number: int, text: str) -> None:
        self._entries.setdefault(text, (number, _compute_histogram(text)))

    def find_match(self, text: str) -> Match | None:
        """Return the program identical to `text`, or else a nearest neighbour whose difflib ratio reaches the
        threshold.
        """
        if text in self._entries:
            return Match(self._entries[text][0], 1.0)
        if len(text) > _MAX_COMPARED_CHARACTERS or not self._entries:
            return None
        histograms = np.array([histogram for _, histogram in self._entries.values()])
        distances = np.abs(histograms - _compute_histogram(text)).sum(axis=1)
        for row in np.argsort(distances, kind="stable")[:_NEIGHBOUR_COUNT]:
            other_text = list(self._entries)[row]
            # A ratio r leaves (1 - r) of both texts' characters unmatched, and each of those changes at most
            # three trigrams of its own text and two of the other.
            if distances[row] <= 5 * (1 - self._threshold) * (len(text) + len(other_text)):
                ratio = SequenceMatcher(None, other_text, text).ratio()
                if ratio >= self._threshold:
                    return Match(self._entries[other_text][0], ratio)
        return None


def _compute_histogram(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)
    trigrams = codes[:-2] * 10_007 + codes[1:-1] * 101 + codes[2:]
    return np.bincount(trigrams % _BIN_COUNT, minlength=_BIN_COUNT).astype(np.int32)
