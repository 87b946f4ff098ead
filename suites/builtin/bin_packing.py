"""Online bin packing, called as in FunSearch (Romera-Paredes et al., 2024)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..options import make_choice_type, make_integer_type, validate_options
from ..scorer import parse_numeric_array

_OPTION_TYPES = {
    "sizes": make_choice_type("weibull", "uniform"),
    "items": make_integer_type(1, 1_000_000),
    "capacity": make_integer_type(100, 1_000_000),  # the largest item has size 100
}


# The docstring is prompt text: like a template's, an edit to it starts new searches.
class BinPacking:
    """Online bin packing. Items arrive one at a time, and each must go into a bin before the next is seen.

    Write `priority(item, bins)`. `item` is the item's size, a whole number. `bins` is a one-dimensional NumPy array
    of whole numbers: the free space of each bin that the item fits, in a fixed order. Many of them are empty. Return a
    one-dimensional array as long as `bins`, with one priority for each bin, not an index. The item goes into the first
    bin with the highest priority.

    The aim is to use as few bins as possible. The score is the share by which their number exceeds a lower bound.
    """

    function = ("priority", "score")

    def __init__(self, sizes: str, items: int, capacity: int) -> None:
        validate_options(_OPTION_TYPES, sizes=sizes, items=items, capacity=capacity)
        self._sizes, self._items, self._capacity = sizes, items, capacity

    def score(self, priority: Callable[..., Any], rng: np.random.Generator) -> float:
        if self._sizes == "weibull":
            items = np.clip(np.round(45 * rng.weibull(3, self._items)), 1, 100).astype(int).tolist()
        else:
            items = rng.integers(20, 101, self._items).tolist()
        bound = -(-sum(items) // self._capacity)
        return (pack_items(items, self._capacity, priority) - bound) / bound


def pack_items(items: list[int], capacity: int, priority: Callable[..., Any]) -> int:
    """Pack `items` into bins of `capacity` by `priority`, and return the number of bins used."""
    free_space = np.full(len(items), capacity)
    for item in items:
        (fitting_indices,) = (free_space >= item).nonzero()
        priorities = parse_numeric_array(
            priority(item, free_space[fitting_indices]), fitting_indices.shape, "The priorities, one for each bin,"
        )
        free_space[fitting_indices[priorities.argmax()]] -= item
    return int((free_space < capacity).sum())
