import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.statistics.reference_point import estimate_box, estimate_range
from suites import Evaluations, create_problem
from suites.metrics import Metric, Scale, build_trace, filter_non_dominated, get_metric_class

SEEDED = settings(derandomize=True, max_examples=25, deadline=None)


def create_trace(values, metadata=None):
    return build_trace(Evaluations(np.empty((len(values), 0)), values, values[:, :0]), len(values), metadata or {})


def create_metric(objectives, scale, name="") -> Metric:
    problem = create_problem("p", 1, objectives, metric=name)
    return get_metric_class(problem)(problem, scale)


def estimate_scale(values):
    return Scale(*map(tuple, estimate_range(values) if values.shape[1] == 1 else estimate_box(values)))


def sample_near_simplex(rng, count, objectives):
    return rng.dirichlet(np.ones(objectives), count) + rng.random((count, 1))


@SEEDED
@given(seed=st.integers(0, 999), objectives=st.integers(2, 5), count=st.sampled_from([1, 30, 450]))
def test_a_curve_has_the_hypervolume_of_all_points_so_far(seed, objectives, count):
    values = np.round(sample_near_simplex(np.random.default_rng(seed), count, objectives), 2)
    metric, trace = create_metric(objectives, Scale((0,) * objectives, (1.5,) * objectives)), create_trace(values)
    curve = metric.compute_curve(trace, count)
    for evaluation, volume in [*curve[::9], (count, metric.compute_volume(trace))]:
        assert volume == pytest.approx(moocore.hypervolume(values[: int(evaluation)], ref=[1.5] * objectives))
    assert metric.compute_volume(trace) == pytest.approx(curve[-1, 1] if len(curve) else 0)


def test_with_eight_objectives_the_estimate_is_close_and_a_long_run_has_a_short_curve():
    values = sample_near_simplex(np.random.default_rng(0), 2_000, 8)
    metric = create_metric(8, Scale((0,) * 8, (2,) * 8))
    assert metric.compute_volume(create_trace(values[:60])) == pytest.approx(
        moocore.hypervolume(values[:60], ref=[2] * 8), rel=0.005
    )
    curve = metric.compute_curve(create_trace(values), 2_000)
    assert len(curve) < 50 and (np.diff(curve[:, 1]) >= 0).all()


@SEEDED
@given(
    seed=st.integers(0, 999),
    objectives=st.integers(1, 3),
    shift=st.floats(-1e4, 1e4),
    factor=st.floats(1e-3, 1e6),
    penalty=st.sampled_from([50, 1e4, 1e12]),
    penalised=st.sampled_from([slice(None), slice(1)]),
)
def test_fitness_depends_on_no_shift_scale_or_penalty(seed, objectives, shift, factor, penalty, penalised):
    rng = np.random.default_rng(seed)
    runs, penalty_mask = sample_near_simplex(rng, 200, objectives).reshape(2, 100, -1), rng.random((2, 100)) < 0.3

    def compute_fitnesses(penalty, shift, factor):
        values = runs.copy()
        values[penalty_mask, penalised] = penalty
        values = values * factor * np.arange(1, objectives + 1) + shift
        scale = estimate_scale(values.reshape(-1, objectives))
        metric, (first_trace, second_trace) = create_metric(objectives, scale), map(create_trace, values)
        return metric.compute_fitness(first_trace), metric.compute_fitness(second_trace)

    assert compute_fitnesses(penalty, shift, factor) == pytest.approx(compute_fitnesses(1e3, 0, 1), abs=1e-5)


@pytest.mark.parametrize("penalty", [1e4, 1e6, 1e12])
def test_a_penalty_that_grows_with_the_violation_sets_no_scale(penalty):
    points = np.random.default_rng(0).random((600, 3))
    unpenalised = np.column_stack([points[:, 0], 1 - points[:, 0]]) + points[:, 1:2]
    penalised = unpenalised + np.outer(penalty * np.maximum(points[:, 2] - 0.7, 0), [0, 1])
    assert estimate_scale(penalised).reference == pytest.approx(estimate_scale(unpenalised).reference, rel=0.1)

    values = np.where(points[:, 2] > 0.2, penalty + points[:, 2], points[:, 0])[:, None]
    assert 0.1 < estimate_scale(values).reference[0] < 1


def test_the_long_tail_of_a_front_is_covered():
    size = np.random.default_rng(0).uniform(0.1, 2, (500, 2))
    values = np.column_stack([size.prod(axis=1), 1 / (size[:, 0] * size[:, 1] ** 3)])
    assert np.less(filter_non_dominated(values), estimate_scale(values).reference).all()


def test_an_automatic_reference_point_covers_a_partly_sampled_front():
    points = np.random.default_rng(0).random((500, 10))
    distance = 1 + 9 * points[:, 1:].mean(axis=1)
    reference = estimate_scale(np.column_stack([points[:, 0], distance - points[:, 0] ** 2 / distance])).reference
    assert reference[0] > 1 and reference[1] > 1  # the nadir of ZDT2


def test_a_disconnected_front_is_not_classified_as_a_penalty():
    segment = np.column_stack([np.linspace(0, 1, 50), np.linspace(1, 0, 50)])
    assert np.greater(
        estimate_scale(np.vstack([segment + np.array([0, 40]), segment + np.array([40, 0])])).reference, 41
    ).all()


def test_aocc_is_the_mean_height_of_the_clipped_log_regret():
    trace = create_trace(np.array([[1e3], [1.0], [2.0], [1e-9]]), {"optimum": 0})
    assert create_metric(1, Scale((0,), (1,)), "aocc").compute_fitness(trace) == pytest.approx((0 + 0.2 + 0.2 + 1) / 4)
