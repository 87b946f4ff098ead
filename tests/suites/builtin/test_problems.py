import cocoex
import ioh
import numpy as np
import pytest
from pymoo.problems import get_problem

import suites
from suites.builtin.catalogue import FACTORIES
from suites.metrics import Scale, build_trace, filter_non_dominated, get_metric_class
from suites.metrics.hypervolume import compute_hypervolume
from suites.oracle import Oracle

PAPER_PROBLEMS = {spec.name: spec for name in ("synthetic", "real-world") for spec in suites.SUITES[name].problems}

# Values from Tanabe and Ishibuchi's implementation (ryojitanabe/reproblems).
RE_VALUES = [
    ("re21", [3, 3, 3, 3], [2994.93829894, 0.0133333333333]),
    ("re21", [2.178, 2.143, 1.577, 1.768], [2082.08925405, 0.0157579081053]),
    ("re34", [1, 1, 1, 1, 1], [1661.7078225, 8.3046, 0.0708]),
    ("re34", [1.839, 1.626, 2.861, 2.324, 1.79], [1687.38516085, 9.5754518623, 0.1289102198]),
    ("re37", [1, 1, 1, 1], [0.20514, 0.8774, 0.2838]),
    ("re37", [0.466, 0.677, 0.143, 0.771], [0.37210818726, 0.4016851685, 0.865557430476]),
]
# Hypervolumes of far denser samples of the same fronts.
FRONT_VOLUMES = {"zdt1": 7.5867, "zdt2": 8.1333, "zdt3": 8.0418, "zdt4": 329.67, "zdt6": 8.6182, "dtlz1": 999.98}
FRONT_VOLUMES |= {"dtlz2": 26.475, "dtlz4": 0.80583, "dtlz7": 28.593, "wfg4": 3.3968, "wfg7": 38.68, "wfg9": 3.3968}


@pytest.mark.parametrize(("name", "x", "expected"), RE_VALUES)
def test_re_problems_match_their_authors_values(name, x, expected):
    assert suites.build_instance(PAPER_PROBLEMS[name])(np.array(x, dtype=float)) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    "name",
    [
        *(f"zdt{n}" for n in range(1, 7) if n != 5),
        *(f"dtlz{n}" for n in range(1, 8)),
        *(f"wfg{n}" for n in range(1, 10)),
    ],
)
def test_formulas_are_bit_identical_to_pymoo_with_and_without_batching(name):
    for dim, objectives in ((6, 2), (12, 3), (40, 8)):
        objectives = 2 if name.startswith("zdt") else objectives
        pymoo_problem = get_problem(name, n_var=dim, **({} if name.startswith("zdt") else {"n_obj": objectives}))
        builtin_problem = suites.build_instance(suites.create_problem(name, dim, objectives))
        assert (builtin_problem.lower == pymoo_problem.xl).all() and (builtin_problem.upper == pymoo_problem.xu).all()
        points = np.vstack(
            [np.random.default_rng(0).uniform(pymoo_problem.xl, pymoo_problem.xu, (12, dim)), *pymoo_problem.bounds()]
        )
        expected = np.array([pymoo_problem.evaluate(point) for point in points])
        np.testing.assert_array_equal([builtin_problem(point) for point in points], expected)
        if builtin_problem.batch:
            np.testing.assert_array_equal(builtin_problem.batch(points), expected)


@pytest.mark.parametrize("name", FRONT_VOLUMES)
def test_the_papers_fronts_have_the_expected_hypervolume(name):
    volume = compute_hypervolume(suites.sample_true_front(PAPER_PROBLEMS[name]), PAPER_PROBLEMS[name].measure.reference)
    assert 0.975 * FRONT_VOLUMES[name] < volume < 1.003 * FRONT_VOLUMES[name]


@pytest.mark.parametrize(("name", "objectives"), [("wfg1", 2), ("wfg1", 3), ("wfg2", 2), ("wfg2", 3), ("wfg3", 2)])
def test_wfg_fronts_reach_their_nadir_and_match_pymoos_optimal_points(name, objectives):
    front = suites.sample_true_front(suites.create_problem(name, 6, objectives))
    assert front.max(axis=0) == pytest.approx([2, 4, 6][:objectives], abs=0.01)
    if name != "wfg1":  # whose optimal points are too sharp for floats
        problem = get_problem(name, n_var=6, n_obj=objectives)
        pymoo_front = filter_non_dominated(problem.evaluate(problem.pareto_set(3000)))
        assert compute_hypervolume(pymoo_front, [7] * objectives) == pytest.approx(
            compute_hypervolume(front, [7] * objectives), rel=0.02
        )


@pytest.mark.parametrize("spec", suites.SUITES["constrained"].problems, ids=lambda spec: spec.name)
def test_constrained_problems_match_pymoo(spec, evaluate_points):
    pymoo_problem = get_problem(spec.name, **({"n_var": spec.dim} if spec.name.startswith("mw") else {}))
    log = evaluate_points(spec, 3)
    np.testing.assert_allclose(log.rows[:, spec.dim :], np.hstack(pymoo_problem.evaluate(log.points)))
    assert spec.budget == 40 * spec.dim


@pytest.mark.parametrize(
    ("name", "point", "expected"),
    [
        # The best designs that the literature gives for the forms with one objective.
        ("pressure-vessel", [13, 7, 42.0984455, 176.6365959], [6059.714, -1_296_000]),
        ("coil-spring", [9, 1.2230411, 4], [2.65856, 187_991]),
        ("gear-train", [16, 19, 43, 49], [7.895e-5, 49]),
    ],
)
def test_mixed_problems_have_their_known_optima(name, point, expected, evaluate_points):
    log = evaluate_points(suites.load_suite("mixed", [name]).problems[0], point)
    assert log.feasible.all() and log.objectives[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("suite", ["constrained", "mixed", "noisy"])
def test_declared_ideals_are_lower_bounds_and_standard_deviations_match_samples(suite, evaluate_points):
    for spec in suites.SUITES[suite].problems:
        log = evaluate_points(spec, 400)
        if spec.source.noise:
            assert log.objectives.std(axis=0) == pytest.approx(spec.source.spread, rel=0.15)
        else:
            assert (log.objectives[log.feasible] >= spec.measure.ideal).all() and np.less(
                spec.measure.ideal, spec.measure.reference
            ).all()


def test_noise_reaches_the_algorithm_and_not_the_log():
    spec, points = suites.SUITES["noisy"].problems[0], np.full((500, 10), 0.3)
    oracle = Oracle(spec, problem := suites.build_instance(spec), 0, None, 0)
    assert oracle.evaluate_points(points, raw=False).std(axis=0) == pytest.approx(
        0.1 * np.array(spec.source.spread), rel=0.15
    )
    assert (oracle.get_log().objectives == problem(points[0])).all()


@pytest.mark.parametrize(
    ("number", "dim", "repeat", "count"), [(1, 5, 0, 1), (2, 10, 1, 40), (36, 5, 4, 100), (55, 2, 9, 60)]
)
def test_the_gap_matches_the_coco_observer(number, dim, repeat, count, evaluate_points, tmp_path, capfd):
    [spec] = suites.load_suite("bbob-biobj", [f"bbob-biobj-f{number}-{dim}d"]).problems
    log = evaluate_points(spec, count, repeat)
    assert spec.budget == 20 * dim and not capfd.readouterr().out
    coco_suite = cocoex.Suite(  # which must outlive its problem
        "bbob-biobj", f"instances: {repeat + 1}", f"dimensions: {dim} function_indices: {number}"
    )
    coco_problem = coco_suite[0]
    coco_problem.observe_with(cocoex.Observer("bbob-biobj", f"outer_folder: {tmp_path} result_folder: log"))
    assert [coco_problem(point).tolist() for point in log.points] == log.objectives.tolist()
    coco_problem.free()
    logged = float(next(tmp_path.rglob("*.tdat")).read_text().split()[-1])
    metric = get_metric_class(spec)(spec, Scale(spec.measure.ideal, spec.measure.reference))
    trace = build_trace(log, count, suites.build_instance(spec, repeat).metadata)
    assert metric.compute_columns(trace)["gap"] == pytest.approx(logged, abs=1e-11)
    assert 0.5 < trace.metadata["reference_hv"] < 1  # COCO returns 1 for an instance without a reference value
    assert [0, *metric.compute_curve(trace, count)[:, 1]][-1] == metric.compute_columns(trace)["hv"]


def test_many_affine_instances_match_ioh_unless_they_are_drawn():
    [spec], x = suites.load_suite("ma-bbob", ["ma-bbob-f3-5d"]).problems, np.ones(5)
    problems = [
        suites.build_instance(spec, *repeat_and_key) for repeat_and_key in ((0, None), (1, None), (0, "a"), (0, "b"))
    ]
    assert problems[0](x) == ioh.problem.ManyAffine(3, 5)(x) and spec.budget == 10_000
    assert len({problem(x).item() for problem in problems}) == 4
    assert all(problem(problem.function.optimum.x) == problem.metadata["optimum"] for problem in problems)


def test_a_definition_depends_on_values_and_the_version_and_not_scoring_or_source_names(monkeypatch):
    spec, factory = PAPER_PROBLEMS["re21"], FACTORIES["re21"]
    hash_definition = suites.hash_definition.__wrapped__
    original_hash = hash_definition(spec)
    assert (
        hash_definition(spec.with_fields(name="other", reference=(1, 1), ideal=(), budget=5, metric="aocc"))
        == original_hash
    )
    assert (
        len({original_hash, *(hash_definition(spec.with_fields(noise=0.1, spread=(1, size))) for size in (1, 2))}) == 3
    )
    monkeypatch.setitem(FACTORIES, "re21", factory._replace(module="moved", name="renamed"))
    assert hash_definition(spec) == original_hash
    monkeypatch.setitem(FACTORIES, "re21", factory._replace(version=factory.version + 1))
    assert hash_definition(spec) != original_hash
