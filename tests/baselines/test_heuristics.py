from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from baselines import best_fit, first_fit, grid_packing, nearest_neighbour, slsqp_packing
from baselines.contract.registry import get_default_baselines


def test_first_fit_and_best_fit_choose_their_bins():
    bins = np.array([70, 42, 100, 42])
    assert first_fit.priority(40, bins).argmax() == 0
    assert best_fit.priority(40, bins).argmax() == 1


@pytest.mark.parametrize("collection", [set, list, np.array])
def test_nearest_neighbour_skips_visited_cities(collection):
    cities = np.array([0.0, 1.0, 5.0, 3.0])
    assert nearest_neighbour.select_next_node(0, 0, collection([2, 3]), abs(cities[:, None] - cities)) == 3


@pytest.mark.parametrize(("module", "min_total"), [(grid_packing, 2.5414), (slsqp_packing, 2.57)])
def test_packings_are_valid_in_exact_arithmetic(module, min_total):
    centres, radii, total = module.run_packing()
    circles = [tuple(map(Fraction, row)) for row in np.column_stack([centres, radii])]
    assert len(circles) == 26 and min_total < total == radii.sum()
    assert all(0 < r <= min(x, y, 1 - x, 1 - y) for x, y, r in circles)
    assert all((x - u) ** 2 + (y - v) ** 2 >= (r + s) ** 2 for (x, y, r), (u, v, s) in combinations(circles, 2))


def test_a_task_gets_the_heuristics_that_define_its_function():
    assert get_default_baselines(1, 1, ("priority", "score")) == ("first-fit", "best-fit")
    assert get_default_baselines(1, 1, ("a_users_own",)) == ()
