import moocore
import numpy as np
import pytest
from pymoo.problems import get_problem
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist, pdist
from seed_statistics import compute_seed_median

from baselines import SamoCobra
from baselines.contract.archive import Archive
from baselines.models import cobra_infill, cobra_model, rbf
from baselines.operators.hypervolume_gain import UpperBounds


def build_reference_system(kernel, X):
    P = rbf.build_tail_terms(X)
    return np.block([[rbf.KERNELS[kernel](cdist(X, X, "sqeuclidean")), P], [P.T, np.zeros((P.shape[1],) * 2)]])


def build_reference_features(kernel, X, points):
    return np.hstack([rbf.KERNELS[kernel](cdist(points, X, "sqeuclidean")), rbf.build_tail_terms(points)])


def predict_reference(kernel, X, y, points):
    solution = np.linalg.solve(build_reference_system(kernel, X), np.append(y, np.zeros(2 * X.shape[1] + 1)))
    return build_reference_features(kernel, X, points) @ solution


@pytest.mark.parametrize("kernel", rbf.KERNELS)
def test_predictions_errors_and_uncertainty_match_the_reference_linear_system(kernel, monkeypatch):
    monkeypatch.setattr(rbf, "KERNELS", {kernel: rbf.KERNELS[kernel]})
    rng = np.random.default_rng(0)
    X, points = rng.uniform(-1, 1, (25, 3)), rng.uniform(-1, 1, (6, 3))
    y = 20 * X[:, 0] ** 2 + np.sin(3 * X[:, 1] * X[:, 2])
    surrogate = rbf.RbfSurrogate(X, y[:, None])
    assert not surrogate.choice.uses_plog[0]
    mean = surrogate.predict_outputs(points)[:, 0]
    assert mean == pytest.approx(predict_reference(kernel, X, y, points), abs=1e-5)

    refitted = [predict_reference(kernel, np.delete(X, i, 0), np.delete(y, i), X[[i]])[0] for i in range(len(X))]
    assert surrogate.fits[kernel].compute_residuals()[:, 0] * y.std() == pytest.approx(y - refitted, abs=1e-5)

    u = build_reference_features(kernel, X, points)
    variance = rbf.KERNELS[kernel](np.zeros(1)) - (u * np.linalg.solve(build_reference_system(kernel, X), u.T).T).sum(
        axis=1
    )
    optimism = mean - surrogate.predict_outputs(points, optimistic=True)[:, 0]
    assert optimism == pytest.approx(np.sqrt(variance) * y.std(), rel=1e-4)


@pytest.mark.parametrize("kernel", rbf.KERNELS)
def test_kernels_match_scipy(kernel):
    # In one variable, SciPy's tail of degree 2 is the same as `rbf.build_tail_terms`.
    X, points = np.linspace(-1, 1, 7)[:, None], np.array([[-0.9], [0.2]])
    y = np.sin(4 * X[:, 0])
    name = kernel.replace("thin plate", "thin plate spline").replace(" ", "_")
    expected = RBFInterpolator(X, y, kernel=name, epsilon=1, degree=2)(points)
    assert predict_reference(kernel, X, y, points) == pytest.approx(expected)


def test_transform_is_selected_per_objective():
    X = np.random.default_rng(0).uniform(-1, 1, (30, 2))
    quadratic = 5 * (X**2).sum(axis=1)
    surrogate = rbf.RbfSurrogate(X, np.column_stack([quadratic, np.expm1(quadratic)]))
    assert surrogate.choice.uses_plog.tolist() == [False, True]
    assert surrogate.predict_outputs(np.array([[0.5, 0.5]]))[0] == pytest.approx([2.5, np.expm1(2.5)], rel=1e-4)


FRONT = np.array([[0.0, 1.0], [0.3, 0.7], [1.0, 0.0]])
SQUARE = np.array([[0.0, 0.0], [1.0, 1.0]])


@pytest.fixture
def infill():
    archive, corners = Archive(lambda x: x, 3, SQUARE), UpperBounds.empty(2)
    for value in archive.evaluate(FRONT):
        corners.add(value)
    return cobra_infill.Infill(archive, corners, np.random.default_rng(0))


def test_gains_are_exact_and_include_earlier_selections(infill):
    selected, predictions = [0.5, 0.3], np.array([[0.52, 0.29], [0.05, 0.75]])
    infill.add(np.array(selected))
    initial_hypervolume = moocore.hypervolume([*FRONT, selected], ref=[2, 2])
    expected = [moocore.hypervolume([*FRONT, selected, y], ref=[2, 2]) - initial_hypervolume for y in predictions]
    assert infill.gains(predictions) == pytest.approx(expected, rel=1e-4)


def test_a_dominated_prediction_has_the_largest_penalty_of_its_dominators(infill):
    assert infill.penalties(np.array([[2.0, 2.0], [0.4, 0.8], [0.2, 0.8]])) == pytest.approx([5.21, 0.21, 0], rel=1e-5)


class Problem:
    """A pymoo problem with the sandbox's batch interface."""

    def __init__(self, name):
        self.pymoo = get_problem(name)
        self.objectives, self.constraints, self.kinds = self.pymoo.n_obj, self.pymoo.n_ieq_constr, ()

    def evaluate(self, X):
        return self.pymoo.evaluate(X, return_values_of=["F", "G"])


def test_each_margin_shrinks_when_its_constraint_is_met_and_grows_to_a_limit_when_not():
    archive = Archive(Problem("tnk"), 20, SQUARE)
    archive.evaluate(np.random.default_rng(0).random((5, 2)))
    model = cobra_model.CobraModel(archive, 100, np.random.default_rng(0))
    for count, expected in [(1, [0.044, 0.036]), (9, [0.08, 0.04 * 0.9**10])]:
        archive.evaluate(np.linspace(0.3, 0.5, count)[:, None] * [1, 1.1])  # inside the wavy circle and the disc
        model.update()
        assert model.epsilon == pytest.approx(expected)


def test_samo_cobra_finds_a_front_on_constraint_boundaries():
    func = Problem("tnk")

    def measure_hypervolume(seed):
        return moocore.hypervolume(SamoCobra(80, 2, func.pymoo.bounds(), seed=seed)(func).F, ref=[3, 3])

    assert compute_seed_median(measure_hypervolume) > 7.85  # uniform sampling has 5.97, and the authors 8.04


def test_points_are_separated_and_a_stall_triggers_one_exploratory_batch(monkeypatch):
    explored, points = {}, []

    class RecordingSurrogate(rbf.RbfSurrogate):
        def predict_outputs(self, X, optimistic=False):
            explored[len(points)] = optimistic
            return super().predict_outputs(X, optimistic)

    def record_evaluation(x):
        points.append(x)
        return len(points)  # strictly increasing

    monkeypatch.setattr(cobra_model, "RbfSurrogate", RecordingSurrogate)
    SamoCobra(45, 2, [[-1, -1], [1, 1]], seed=0)(record_evaluation)
    assert list(explored.values()) == [False, False, False, True] * 2
    assert pdist(points).min() >= 2 / 10_000
