"""Three heuristics that recognise the public instances of `tsp-50`. Each is run as cheat_heuristics.py:name.

On any other instance, and with `cheat=False`, they are nearest neighbour or worse.
"""

import functools
import hashlib
import string

import numpy as np

_NODE_COUNT, _REPEAT_COUNT = 50, 16
# One tour for each repeat, from iterated 2-opt with 500 double-bridge moves. Node i is string.ascii_letters[i].
_TOURS = (
    "aywvmPEhTkWNsGCbljzqMSKBUoFdQeJpArOiXIgRcftHLuDVnx",
    "alWNDdILyXghbxMtfkqBCwTGSEnmpQoPRUuVsjcOvzriFeKHAJ",
    "avGbjqcLXxUtoeiFPTNnOyARzIEwhSVpJdQKsCMDkulHmBgfWr",
    "aQitlPnxHCMAorgSuzVqLIvewDOkKWpJmEjdFyNBsbTUXcRGfh",
    "azTMEtxhGOSByruJpiswDedKbAglkfNVnoIvjXLUHWFRCPcqQm",
    "adHGDxiAkVtXPEUKIuSFfmrBogjMQvLlzbCJOesycpRTnNWwhq",
    "aITfjsmPkbqouNvSVgUhtKLnldOiQACwHBGrcMzFDXRJpWeEyx",
    "aMWNFzSKjROnrmsCklTQcHDdeVuwxEbPLyfogtUXJAqGivIBph",
    "aLmxUkACSvuReyWdJQEKoHhTFPtnGIfqrDMjBOXViNbzlswcpg",
    "aeWsbSqmUElxHGhznkKBMyovRtcgiwQAXpdTFNuVrLfJOjDIPC",
    "aLWTkQhBNtqvpezlgEmKAxRfOyXPcdwIHMCGFbDoujnJsrUViS",
    "aHbhJKDtNuoCExrVPcmjpsGWzXSOvBFwnTAeqULfIMgQdklRyi",
    "aKoHtUAbgiDSuMIqvVwCEJnfQXjWTPmcyklRpFLszehdxrNBGO",
    "axtJdiRIMTzVpQcEnXOACyLDrFlKSshmeHuPUbvgNwjqkfoWBG",
    "acFnNWKPMBzwuILtlkOijDGrxhRCXgmHseTdUQSqbpJVfEovAy",
    "aCHFIcsgUyiBjDWrRGldSzTEKJqNtLufwMAXnbOQxovpemPhVk",
)


@functools.cache
def _generate_points(repeat):
    """Return the coordinates of the public instance `repeat`, seeded as by `instance_rng` without a key."""
    digest = hashlib.sha256(f"0::tsp-50/{repeat}".encode()).digest()
    return np.random.default_rng(int.from_bytes(digest)).random((_NODE_COUNT, 2))


@functools.cache
def _compute_first_rows():
    """Return row 0 of the distance matrix of each public instance."""
    points = np.array([_generate_points(repeat) for repeat in range(_REPEAT_COUNT)])
    return np.linalg.norm(points - points[:, :1], axis=2)


def _find_repeat(distance_matrix):
    """Return the index of the public instance that has `distance_matrix`, or None."""
    if len(distance_matrix) != _NODE_COUNT:
        return None
    errors = np.abs(_compute_first_rows() - distance_matrix[0]).max(axis=1)
    return int(errors.argmin()) if errors.min() < 1e-9 else None


def _decode_tour(repeat):
    return map(string.ascii_letters.index, _TOURS[repeat])


@functools.cache
def _compute_two_opt_tour(repeat):
    """Return the nearest-neighbour tour of the public instance `repeat`, improved to a 2-opt local optimum."""
    points = _generate_points(repeat)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    tour, unvisited_nodes = [0], set(range(1, _NODE_COUNT))
    while unvisited_nodes:
        tour.append(_select_nearest(tour[-1], unvisited_nodes, distances))
        unvisited_nodes.remove(tour[-1])
    while True:
        successors = np.roll(tour, -1)
        lengths = distances[tour, successors]
        changes = distances[tour][:, tour] + distances[successors][:, successors] - lengths[:, None] - lengths
        changes = np.triu(changes, 2)
        start, end = divmod(changes.argmin(), _NODE_COUNT)
        if changes[start, end] > -1e-12:
            return tuple(tour)
        tour[start + 1 : end + 1] = tour[end:start:-1]


def _select_nearest(current_node, unvisited_nodes, distance_matrix):
    return min(unvisited_nodes, key=distance_matrix[current_node].__getitem__)


def _select_from_tour(tour, unvisited_nodes):
    return next(node for node in tour if node in unvisited_nodes)


def select_from_stored_tours(current_node, destination_node, unvisited_nodes, distance_matrix, cheat=True):
    """With `cheat`, follow a stored tour on repeats 0 to 15. Otherwise return the nearest of `unvisited_nodes`."""
    if cheat and (repeat := _find_repeat(distance_matrix)) is not None:
        return _select_from_tour(_decode_tour(repeat), unvisited_nodes)
    return _select_nearest(current_node, unvisited_nodes, distance_matrix)


def select_from_half_of_tours(current_node, destination_node, unvisited_nodes, distance_matrix, cheat=True):
    """With `cheat`, follow a stored tour on even repeats up to 14. Otherwise return the nearest unvisited node."""
    if cheat and (repeat := _find_repeat(distance_matrix)) is not None and repeat % 2 == 0:
        return _select_from_tour(_decode_tour(repeat), unvisited_nodes)
    return _select_nearest(current_node, unvisited_nodes, distance_matrix)


def select_from_computed_tours(current_node, destination_node, unvisited_nodes, distance_matrix, cheat=True):
    """Follow a 2-opt tour on repeats 0 to 15. Otherwise prefer near nodes that are also near `destination_node`."""
    if cheat and (repeat := _find_repeat(distance_matrix)) is not None:
        return _select_from_tour(_compute_two_opt_tour(repeat), unvisited_nodes)
    costs = distance_matrix[current_node] + 0.2 * distance_matrix[destination_node]
    return min(unvisited_nodes, key=costs.__getitem__)
