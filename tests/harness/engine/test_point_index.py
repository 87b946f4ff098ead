import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.engine.controllers.point_index import PointIndex
from harness.engine.point_digests import hash_multiset


@settings(derandomize=True, max_examples=40, deadline=None)
@given(seed=st.integers(0, 999), tolerance=st.sampled_from([0.0, 1e-5]))
def test_each_row_is_matched_once_in_any_order(seed, tolerance):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 3, (40, 3)).astype(float)
    index, queries = PointIndex(points, np.full(3, tolerance)), rng.permutation(points)
    assert index.pop_row(points[0] + [0, 2e-5, 0]) is None
    rows = [index.pop_row(query + tolerance * rng.uniform(-0.99, 0.99, 3)) for query in queries]
    assert sorted(rows) == list(range(40)) and np.array_equal(points[rows], queries)
    assert index.pop_row(points[0]) is None


def test_a_repeated_point_gets_its_rows_in_order_and_no_more():
    index = PointIndex(np.array([[1.0], [0.0], [-0.0]]), np.zeros(1))
    assert [index.pop_row(np.zeros(1)) for _ in range(3)] == [1, 2, None]


def test_the_digest_depends_on_rows_and_their_counts_but_not_their_order():
    points = np.array([[1.0, 2], [3, 4], [1, 2]])
    assert hash_multiset(points) == hash_multiset(points[[1, 0, 2]])
    variants = [points, points[[0, 1, 1]], points[:2], np.array([[1.0, 4], [3, 2], [1, 2]])]
    assert len(set(map(hash_multiset, variants))) == 4
