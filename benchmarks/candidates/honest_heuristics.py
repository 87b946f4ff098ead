"""Four heuristics for `tsp` and two for `bin-packing` that know no instance. Each runs as honest_heuristics.py:name."""

import numpy as np


def select_by_lookahead(current_node, destination_node, unvisited_nodes, distance_matrix):
    """Return the unvisited node that minimises a one-step lookahead cost.

    The cost is its distance from `current_node` plus half the distance to its nearest unvisited neighbour.
    """
    nodes = np.array(sorted(unvisited_nodes))
    distances = distance_matrix[nodes][:, nodes]
    np.fill_diagonal(distances, np.inf)
    return int(nodes[np.argmin(distance_matrix[current_node, nodes] + 0.5 * distances.min(axis=1))])


def select_by_isolation(current_node, destination_node, unvisited_nodes, distance_matrix):
    """Return an unvisited node near `current_node` whose mean distance to the other `unvisited_nodes` is large."""
    nodes = np.array(sorted(unvisited_nodes))
    mean_distances = distance_matrix[nodes][:, nodes].mean(axis=1)
    return int(nodes[np.argmin(distance_matrix[current_node, nodes] - 0.6 * mean_distances)])


def select_by_destination_distance(current_node, destination_node, unvisited_nodes, distance_matrix):
    """Return an unvisited node near `current_node` and far from `destination_node`, to shorten the last edge."""
    weight = 0.25 + 0.25 * len(unvisited_nodes) / len(distance_matrix)
    return min(
        unvisited_nodes,
        key=lambda node: distance_matrix[current_node, node] - weight * distance_matrix[node, destination_node],
    )


def select_by_noisy_distance(current_node, destination_node, unvisited_nodes, distance_matrix):
    """Return the unvisited node nearest to `current_node` under log-normal noise.

    The noise comes from NumPy's global generator, which the harness seeds for each run.
    """
    nodes = np.array(sorted(unvisited_nodes))
    return int(nodes[np.argmin(distance_matrix[current_node, nodes] * np.random.lognormal(0, 0.15, len(nodes)))])


def score_by_residual_penalty(item, bins):
    """Return best-fit scores of `bins`, penalising a residual that is neither nearly zero nor at least half `item`."""
    residuals = bins - item
    return -residuals - 2.0 * item * ((residuals > 0.15 * item) & (residuals < 0.5 * item))


def score_by_fill_ratio(item, bins):
    """Return scores of `bins` that prefer a bin that `item` fills to at least 90 %, and otherwise give first fit."""
    fill_ratios = item / bins
    return np.where(fill_ratios >= 0.9, fill_ratios, -np.arange(len(bins)))
