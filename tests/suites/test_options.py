"""Types and limits of the options of built-in problems and tasks."""

import tracemalloc

import numpy as np
import pytest

import suites
from suites.builtin.tsp import Tour


@pytest.fixture
def load_problem(write_file):
    def load_with_options(name, options):
        path = write_file("suite.toml", f'[[problems]]\nname = "{name}"\noptions = {{{options}}}')
        return suites.load_suite(path).problems[0]

    return load_with_options


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tsp-50", "nodes = 10_001", "nodes must be an integer from 2 to 10,000, not 10001"),
        ("tsp-50", "nodes = 1", "nodes must be an integer from 2"),
        ("tsp-50", "nodes = 20.5", "nodes must be an integer"),
        ("tsp-50", 'nodes = "20"', "nodes must be an integer"),
        ("tsp-50", "unvisited = []", 'unvisited must be "set" or "array"'),
        ("weibull-5k", "items = 1_000_001", "items must be an integer from 1 to 1,000,000"),
        ("weibull-5k", "items = true", "items must be an integer"),
        ("weibull-5k", "capacity = inf", "capacity must be an integer from 100 to 1,000,000"),
        ("weibull-5k", 'sizes = "normal"', 'sizes must be "weibull" or "uniform"'),
        ("circles-26", "count = 32", "takes no arguments"),
        ("re21", "size = 3", "takes no options"),
        ("zdt1", "n_var = 100_000_000_000", "n_var must be an integer from 1 to 1,000"),
        ("zdt5", "m = 100_000_000_000", "m must be an integer from 1 to 100"),
        ("ctp1", "n_ieq_constr = 100_000_000_000", "n_ieq_constr must be an integer from 0 to 1,000"),
        ("ctp2", 'option = "lineal"', 'option must be "linear" or "multimodal"'),
        ("dtlz4", "alpha = nan", "alpha must be a number"),
        ("dtlz4", "alfa = 2", "unknown option 'alfa'. Did you mean 'alpha'"),
        ("dtlz2", "alpha = 2", "unknown option 'alpha'"),
        ("mw1", "xu = 0.5", "mw1 ignores 'xu'"),
        ("zcat1", 'bias = "false"', "bias must be true or false"),
    ],
)
def test_invalid_option_is_rejected_by_name(load_problem, name, options, message):
    with pytest.raises(suites.SuiteError, match=message):
        load_problem(name, options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tsp-50", "nodes = 10_000"),
        ("weibull-5k", "items = 1_000_000, capacity = 1_000_000"),
        ("dtlz4", "alpha = 2.5"),
        ("convex_dtlz4", "alpha = 2"),
        ("wfg4", "k = 4"),
        ("dascmop1", "difficulty = [0.5, 0.5, 0.5]"),
        ("dascmop7", "difficulty_factors = 16"),
        ("df1", "nt = 5, taut = 10, tau = 30"),
        ("ctp1", "n_ieq_constr = 3"),
        ("zcat1", "level = 6, bias = true"),
    ],
)
def test_valid_option_is_accepted(load_problem, name, options):
    assert f'"{options.split()[0]}"' in load_problem(name, options).source.options


def test_tour_allocates_little_more_than_its_distance_matrix():
    node_count, matrices = 400, []

    def select_next_node(current, destination, unvisited, distances):
        matrices[:] = [distances]
        return min(unvisited)

    rng = np.random.default_rng(0)
    tracemalloc.start()
    try:
        Tour(node_count).score(select_next_node, rng)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    points = np.random.default_rng(0).random((node_count, 2))
    assert np.array_equal(matrices[0], np.linalg.norm(points[:, None] - points, axis=2))
    assert peak_bytes < 1.5 * matrices[0].nbytes
