"""Added noise, the selection of a noisy run's points, and the detection of noise in a user's problem."""

import moocore
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import suites
from suites import Evaluations, SuiteError, create_problem
from suites.added_noise import AddedNoise
from suites.noise import select_points, select_subset
from suites.variables import Variable

QUICK = settings(derandomize=True, max_examples=25, deadline=None)
PROBLEM_TEMPLATE = """
    import numpy as np
    class Mine:
        lower, upper, calls = [0.0], [1.0], 0
        {declaration}
        def __call__(self, x):
            self.calls += 1
            return {expression}
"""


def select_rows(rows, objectives=1, constraints=0, variables=()):
    spec = create_problem("p", 1, objectives, constraints=constraints, variables=variables)
    return select_points(spec, Evaluations.from_rows(np.array(rows, dtype=float), spec, {}))


def generate_front(rng, row_count, objective_count):
    values = np.abs(rng.standard_normal((row_count, objective_count)))
    return values / np.linalg.norm(values, axis=1, keepdims=True)


@QUICK
@given(seed=st.integers(0, 999))
def test_added_noise_is_independent_of_call_order_and_batching(seed):
    rng = np.random.default_rng(seed)
    points = rng.integers(0, 3, (30, 2)).astype(float)
    shuffled_points, noise = rng.permutation(points), AddedNoise(seed, [1, 2])
    expected = np.hstack([points, AddedNoise(seed, [1, 2]).draw_samples(points)])
    actual = np.hstack([shuffled_points, [noise.draw_samples(point[None])[0] for point in shuffled_points]])
    assert sorted(actual.tolist()) == sorted(expected.tolist())
    assert len(np.unique(expected[:, 2])) == 30


@pytest.mark.parametrize("points", [np.zeros((4000, 1)), np.arange(4000.0)[:, None]], ids=["repeated", "distinct"])
def test_added_noise_is_normal_and_independent_between_objectives_and_seeds(points):
    samples = np.hstack([AddedNoise(seed, [1, 5]).draw_samples(points) for seed in (1, 2)]) / [1, 5, 1, 5]
    assert min(stats.kstest(column, "norm").pvalue for column in samples.T) > 0.001
    assert np.corrcoef(samples.T) == pytest.approx(np.eye(4), abs=0.06)


def test_the_best_mean_is_selected_instead_of_the_best_sample():
    selection = select_rows([[0.1, -9], [0.2, np.nan], [0.2, 1], [0.1, 15], [0.2, 3], [0.3, 2.5]])
    assert (selection.rows.tolist(), selection.means.tolist()) == ([2], [[2.0]])


def test_feasibility_is_decided_by_the_mean_constraint():
    selection = select_rows([[0.1, 0, -1], [0.1, 0, 3], [0.2, 5, 1], [0.2, 5, -3]], constraints=1)
    assert selection.rows.tolist() == [2] and selection.feasible_mask.tolist() == [False, False, True, True]


@pytest.mark.parametrize("variable", [Variable("n", "integer", 0, 2), Variable("c", "choice", choices=("a", "b", "c"))])
def test_positions_of_one_discrete_value_are_averaged(variable):
    assert select_rows([[0.9, -9], [1.2, 15], [2.0, 1]], variables=(variable,)).rows.tolist() == [2]


@pytest.mark.parametrize("rows", [[], [[0.1, np.nan, np.nan]], [[0.1, 0, 1]]])
def test_no_point_is_selected_without_a_feasible_one(rows):
    assert select_rows(rows, constraints=1).means.shape == (0, 2)


@QUICK
@given(seed=st.integers(0, 999), objective_count=st.integers(2, 8))
def test_selection_is_invariant_to_scale_shift_and_order(seed, objective_count):
    rng = np.random.default_rng(seed)
    front, points = generate_front(rng, 40, objective_count), np.arange(80.0)[:, None]
    values = np.vstack([front, front + 1])
    transformed = values * 10 ** rng.uniform(-3, 3, objective_count) + rng.uniform(-9, 9, objective_count)
    order = rng.permutation(80)
    expected_rows = select_rows(np.hstack([points, values]), objective_count).rows
    actual_rows = select_rows(np.hstack([points, transformed])[order], objective_count).rows
    assert sorted(order[actual_rows]) == expected_rows.tolist()
    assert len(set(expected_rows)) == 10 and expected_rows.max() < 40


def test_the_subset_has_more_hypervolume_than_random_subsets():
    rng = np.random.default_rng(0)
    front = generate_front(rng, 3000, 3)
    volumes = [moocore.hypervolume(rng.permutation(front)[:10], ref=[1.1] * 3) for _ in range(200)]
    assert moocore.hypervolume(front[select_subset(front, 10)], ref=[1.1] * 3) > max(volumes)


@pytest.mark.parametrize(
    ("declaration", "expression", "expected"),
    [
        ("", "x[0] + 1e-6 * np.random.randn()", True),
        ("", "1e-20 * np.random.randn()", True),
        ("constraints = 1", "x[0], [np.random.randn()]", True),
        ("", "None if self.calls == 2 else np.random.randn()", True),
        ("", "x[0]", False),
        ("", "x[0] + 1e-15 * self.calls", False),
        ("noisy = True", "x[0]", True),
        ("noisy = False", "np.random.randn()", False),
    ],
)
def test_noise_is_declared_or_detected(load_user_spec, caplog, declaration, expression, expected):
    spec = load_user_spec(PROBLEM_TEMPLATE.format(declaration=declaration, expression=expression))
    assert spec.source.noisy == spec.is_noisy == expected
    assert ("costs 10 evaluations outside the budget" in caplog.text) == expected


def test_a_failed_second_evaluation_is_reported(load_user_spec, caplog):
    assert not load_user_spec(PROBLEM_TEMPLATE.format(declaration="", expression="1 / (self.calls == 1)")).source.noisy
    assert "was not checked for noise" in caplog.text and "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize(("declaration", "expected_count"), [("", 2), ("noisy = False", 1), ("noisy = True", 1)])
def test_a_declaration_saves_the_second_evaluation(load_user_spec, tmp_path, declaration, expected_count):
    path = tmp_path / "calls.log"
    load_user_spec(
        PROBLEM_TEMPLATE.format(declaration=declaration, expression=f"open({str(path)!r}, 'ab', 0).write(b'.')")
    )
    assert path.read_text() == "." * expected_count


@pytest.mark.parametrize(
    ("declaration", "keys", "message"),
    [
        ("noisy = 0.1", "", "`noisy` must be True or False, not 0.1"),
        ("", "reevaluations = 3", "`reevaluations` applies only to noisy problems"),
        ("noisy = True", "reevaluations = 0", "reevaluations"),
    ],
)
def test_invalid_noise_settings_are_rejected(load_user_spec, declaration, keys, message):
    with pytest.raises(SuiteError, match=message):
        load_user_spec(PROBLEM_TEMPLATE.format(declaration=declaration, expression="x[0]"), keys)


def test_only_noise_settings_that_apply_change_the_definition():
    spec = create_problem("p", 1, 1, target="/p.py:P")
    with_added_noise = spec.with_fields(noise=0.1, spread=(1.0,))
    assert suites.hash_definition(spec)[:16] == "3e09fe3110b4da2f"  # from version 0.2.0
    assert suites.hash_definition(with_added_noise)[:16] != "72272a0e8a6906b0"  # from version 0.2.0
    variants = [spec, spec.with_fields(noisy=True), spec.with_fields(noisy=True, reevaluations=3), with_added_noise]
    assert len(set(map(suites.hash_definition, variants))) == 4
