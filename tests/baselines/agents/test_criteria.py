import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from baselines.agents.criteria import CRITERIA, compute_criteria, parse_criteria, sample_clustered_cube

# In four dimensions the diagonal is 2. The origin lies 0.5, 1 and 2 from these points, and 1 and 0.6 from the centres.
X = np.array([[0.3, 0.4, 0, 0], [0, 0, 0.6, 0.8], [1, 1, 1, 1]])
CENTRES = np.array([[0.5, 0.5, 0.5, 0.5], [0, 0.6, 0, 0]])


def compute_point_criteria(point, y=(3, 1, 2)):
    return {name: values[0] for name, values in compute_criteria(np.array([point]), X, np.array(y), CENTRES).items()}


@pytest.mark.parametrize(("y", "expected"), [((1, 2, 3), 0.75), ((3, 1, 2), 0.5), ((0, 0, -1), 0), ((2, 1, 1), 0.5)])
def test_exploitation_uses_the_nearest_best_point(y, expected):
    assert compute_point_criteria([0, 0, 0, 0], y)["exploitation"] == pytest.approx(expected)


def test_informativeness_is_the_distance_to_the_nearest_point():
    assert compute_point_criteria([0, 0, 0, 0])["informativeness"] == pytest.approx(0.25)
    assert compute_point_criteria([1, 1, 1, 0.8])["informativeness"] == pytest.approx(0.1)
    assert compute_point_criteria(X[1])["informativeness"] == 0


def test_diversity_is_the_mean_distance():
    assert compute_point_criteria([0, 0, 0, 0])["diversity"] == pytest.approx((0.5 + 1 + 2) / 3 / 2)
    assert compute_point_criteria([1, 1, 1, 1])["diversity"] == pytest.approx((2.85**0.5 + 2.2**0.5 + 0) / 3 / 2)


def test_representativeness_decreases_with_distance_to_the_nearest_centre():
    assert compute_point_criteria([0, 0, 0, 0])["representativeness"] == pytest.approx(0.7)
    assert compute_point_criteria([1, 1, 1, 1])["representativeness"] == pytest.approx(0.5)
    assert compute_point_criteria(CENTRES[0])["representativeness"] == 1


def test_one_dimensional_centres_are_approximately_evenly_spaced():
    assert np.sort(sample_clustered_cube(1)[1].ravel()) == pytest.approx((np.arange(6) + 0.5) / 6, abs=0.04)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(float, st.tuples(st.integers(2, 8), st.integers(1, 6)), elements=st.floats(0, 1)))
def test_criteria_stay_in_range_and_ignore_the_scale_of_values(points):
    history, y = points[1:], np.arange(len(points) - 1.0)
    criteria = compute_criteria(points, history, y, history[:1])
    assert all(((values >= 0) & (values <= 1)).all() for values in criteria.values())
    assert (criteria["informativeness"] <= criteria["diversity"] + 1e-12).all()
    np.testing.assert_equal(compute_criteria(points, history, 1e9 * y - 7, history[:1]), criteria)


@pytest.mark.parametrize("criteria_argument", [" Diversity, EXPLOITATION,", ["diversity", "exploitation", "diversity"]])
def test_criteria_parsing_ignores_case_whitespace_order_and_duplicates(criteria_argument):
    assert parse_criteria(criteria_argument) == ("exploitation", "diversity")


@pytest.mark.parametrize("criteria_argument", ["", "diversity", "exploitation,novelty", None, 3, [["diversity"]]])
def test_invalid_criteria_error_lists_the_valid_names(criteria_argument):
    with pytest.raises(ValueError, match=", ".join(CRITERIA)):
        parse_criteria(criteria_argument)
