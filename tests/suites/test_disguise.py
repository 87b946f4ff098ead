import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare, kstest

from suites.disguise import Disguise, create_instance_rng

LOWER, UPPER = np.array([-5.0, 0.0, 10.0, 0.5, -0.5]), np.array([5.0, 1.0, 11.0, 7.5, 2.5])
KINDS = ["real", "real", "real", "integer", "choice"]
UNITS = st.lists(st.sampled_from([0, 0.16, 0.5, 1]) | st.floats(0, 1), min_size=5, max_size=5).map(np.array)
DISGUISES = [Disguise(LOWER, UPPER, KINDS, create_instance_rng(f"key{number}", "p", 0)) for number in range(600)]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(unit=UNITS)
def test_the_image_of_a_fixed_point_is_uniform_over_keys(unit):
    images = np.array([disguise(LOWER + unit * (UPPER - LOWER)) for disguise in DISGUISES])
    real = ((images - LOWER) / (UPPER - LOWER))[:, :3]
    assert min(kstest(axis, "uniform").pvalue for axis in real.T) > 1e-4
    assert np.abs(np.corrcoef(real.T) - np.eye(3)).max() < 0.17
    for axis, levels in ((3, range(1, 8)), (4, range(3))):
        counts = [(images[:, axis] == level).sum() for level in levels]
        assert sum(counts) == len(images) and chisquare(counts).pvalue > 1e-4


@settings(derandomize=True, max_examples=20, deadline=None)
@given(key=st.text())
def test_a_disguise_is_continuous_covers_the_box_and_treats_rows_as_single_points(key):
    disguise = Disguise(LOWER, UPPER, KINDS, create_instance_rng(key, "p", 0))
    points = np.linspace(LOWER, UPPER, 1001)
    images = disguise(points)
    real = ((images - LOWER) / (UPPER - LOWER))[:, :3]
    assert np.abs(np.diff(real, axis=0)).max() < 0.0021
    assert (real.min(axis=0) < 0.002).all() and (real.max(axis=0) > 0.998).all()
    assert np.array_equal(images[::50], [disguise(point) for point in points[::50]])
    # Points of one design stay one design, and no two designs merge.
    assert len(set(zip(np.floor(points[:-1, 3] + 0.5), images[:-1, 3], strict=True))) == len(set(images[:, 3])) == 7
