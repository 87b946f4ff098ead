"""Stepwise construction of a travelling salesman tour, called as in ReEvo (Ye et al., 2024)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InvalidReturnValueError
from ..options import make_choice_type, make_integer_type, validate_options
from ..scorer import parse_numeric_array

# The distance matrix of 10,000 nodes takes 800 MB.
_OPTION_TYPES = {"nodes": make_integer_type(2, 10_000), "unvisited": make_choice_type("set", "array")}


# The docstring is prompt text: like a template's, an edit to it starts new searches.
class Tour:
    """The travelling salesman problem, on uniform points in the unit square. A tour is built one node at a time.

    Write `select_next_node(current_node, destination_node, unvisited_nodes, distance_matrix)`. Nodes are whole
    numbers, and the tour starts and ends at `destination_node`. `unvisited_nodes` is a Python set, and
    `distance_matrix` is a square NumPy array. Return one of the unvisited nodes.

    The score is the length of the tour, and lower is better.
    """

    function = "select_next_node"

    def __init__(self, nodes: int, unvisited: str = "set") -> None:
        validate_options(_OPTION_TYPES, nodes=nodes, unvisited=unvisited)
        self._nodes, self._as_array = nodes, unvisited == "array"
        if self._as_array:
            self.__doc__ = str(self.__doc__).replace("a Python set", "a NumPy array")

    def score(self, select_next_node: Callable[..., Any], rng: np.random.Generator) -> float:
        points = rng.random((self._nodes, 2))
        distances = np.empty((self._nodes, self._nodes))
        for index, point in enumerate(points):  # by row, so that no temporary array is as large as the matrix
            distances[index] = np.linalg.norm(point - points, axis=1)
        distances.flags.writeable = False
        tour, unvisited = [0], set(range(1, self._nodes))
        while unvisited:
            unvisited_argument = np.array(sorted(unvisited)) if self._as_array else unvisited.copy()
            node = parse_numeric_array(
                select_next_node(tour[-1], 0, unvisited_argument, distances), (), "The next node"
            ).item()
            if node not in unvisited or isinstance(node, bool):
                raise InvalidReturnValueError(f"The next node must be one of unvisited_nodes, not {node}.")
            tour.append(int(node))
            unvisited.remove(node)
        return float(distances[tour, np.roll(tour, -1)].sum())
