"""The scorers of built-in and user-defined tasks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suites
from suites.builtin.bin_packing import pack_items

TASKS = {spec.name: spec for name in ("bin-packing", "tsp", "circle-packing") for spec in suites.SUITES[name].problems}
USER_TASK = '''
class Mine:
    """Choose a value."""
    function = "choose"
    maximise = True

    def score(self, choose, rng):
        import table
        return choose(open("data.txt").read()) * table.WEIGHTS[0] * len(open("late.txt").read())
'''


def score_function(name, function, repeat=0, key=None):
    return suites.build_instance(TASKS[name], repeat, key).run_task(function)


def prioritise_best_fit(item, bins):
    return item - bins


def select_nearest_node(current, destination, unvisited, distances):
    return min(unvisited, key=distances[current].__getitem__)


def create_grid_packing(shrink=1e-9):
    centres = np.array([*((0.1 + 0.2 * (n % 5), 0.1 + 0.2 * (n // 5)) for n in range(25)), (0.2, 0.2)])
    return centres, np.array([0.1] * 25 + [0.04]) - shrink


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.integers(1, 10), min_size=1, max_size=30))
def test_packing_equals_a_reference_first_fit_and_best_fit(items):
    for choose, priority in ((lambda fits: fits[0], lambda item, bins: 0 * bins), (min, prioritise_best_fit)):
        free = []
        for item in items:
            if fits := [free_space for free_space in free if free_space >= item]:
                free[free.index(choose(fits))] -= item
            else:
                free.append(10 - item)
        assert pack_items(items, 10, priority) == len(free)


def test_simple_heuristics_get_the_known_scores():
    assert score_function("weibull-5k", prioritise_best_fit) == pytest.approx(0.04, abs=0.005)
    assert np.mean(
        [score_function("uniform-500", prioritise_best_fit, repeat) for repeat in range(10)]
    ) == pytest.approx(0.054, abs=0.008)
    assert np.mean([score_function("tsp-50", select_nearest_node, repeat) for repeat in range(60)]) == pytest.approx(
        6.9, abs=0.2
    )


def test_an_instance_depends_on_the_repeat_and_the_key_alone():
    lengths = [
        score_function("tsp-50", select_nearest_node, *repeat_and_key)
        for repeat_and_key in ((0, None), (0, None), (1, None), (0, "a"), (0, "b"))
    ]
    assert lengths[0] == lengths[1] and len(set(lengths)) == 4


@pytest.mark.parametrize(
    ("name", "function", "message"),
    [
        ("uniform-500", lambda item, bins: 1.0, r"shape \(500,\), not \(\)"),
        ("uniform-500", lambda item, bins: bins * np.nan, "NaN"),
        ("uniform-500", lambda item, bins: None, "numeric, not None"),
        ("uniform-500", lambda item, bins: [[1], [1, 2]], "numeric"),
        ("tsp-50", lambda *_: 1, "not 1"),
        ("tsp-50", lambda *_: -1, "not -1"),
        ("tsp-50", lambda *_: 1.5, "not 1.5"),
        ("tsp-50", lambda *_: 10**30, "numeric"),
        ("circles-26", lambda: 2.7, "must return"),
        ("circles-26", lambda: (create_grid_packing()[0] * np.nan, create_grid_packing()[1], 9), "NaN"),
        ("circles-26", lambda: (create_grid_packing()[0], create_grid_packing()[1] * np.inf, 9), "outside"),
        ("circles-26", lambda: (create_grid_packing()[0], -create_grid_packing()[1], 9), "negative radius"),
        ("circles-26", lambda: (create_grid_packing()[0][:25], create_grid_packing()[1][:25], 9), "shape"),
        ("circles-26", lambda: (*create_grid_packing(-1e-14), 9), "crosses the square's edge"),
        (
            "circles-26",
            lambda: (create_grid_packing()[0], create_grid_packing(0)[1] + 1e-14 * np.eye(26)[12], 9),
            "overlap by",
        ),
    ],
)
def test_an_invalid_return_value_is_rejected_with_the_reason(name, function, message):
    with pytest.raises(suites.InvalidReturnValueError, match=message):
        score_function(name, function)


def test_only_a_construction_is_called_once():
    assert [name for name, spec in TASKS.items() if spec.interface.calls_once] == ["circles-26"]


def test_a_packing_scores_its_radii_and_gains_nothing_from_rounding():
    assert score_function("circles-26", lambda: (*create_grid_packing(), 99)) == pytest.approx(-2.54 + 26e-9, abs=1e-12)
    assert 2.54 - 1e-13 < -score_function("circles-26", lambda: (*create_grid_packing(0), 99)) < 2.54


def test_a_tour_can_pass_an_array_as_eoh_does(write_file):
    spec = suites.load_suite(
        write_file("a.toml", 'problems = [{name = "tsp-50", options = {unvisited = "array"}}]')
    ).problems[0]
    length = suites.build_instance(spec).run_task(
        lambda current, destination, nodes, distances: nodes[distances[current][nodes].argmin()]
    )
    assert (
        length == score_function("tsp-50", select_nearest_node)
        and "`unvisited_nodes` is a NumPy array" in spec.interface.description
    )


def test_a_users_task_is_checked_as_far_as_its_first_call(load_user_spec, write_file):
    (
        write_file("project/table.py", "WEIGHTS = [1]"),
        write_file("project/data.txt", "1"),
        write_file("project/late.txt", "1"),
    )
    spec = load_user_spec(USER_TASK)
    assert (spec.interface.function_names, spec.interface.description, spec.signs) == (
        ("choose",),
        "Choose a value.",
        (-1,),
    )
    assert [path.rpartition("/")[2] for path, _ in spec.source.files] == ["data.txt", "mine.py", "table.py"]
