"""Nearest-neighbour tour construction: select the closest unvisited city."""

from collections.abc import Collection

import numpy as np


def select_next_node(
    current_node: int, destination_node: int, unvisited_nodes: Collection[int], distance_matrix: np.ndarray
) -> int:
    nodes = np.fromiter(unvisited_nodes, dtype=int)
    return int(nodes[distance_matrix[current_node, nodes].argmin()])
