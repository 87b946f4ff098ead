import math
import subprocess
import sys

import ioh
import numpy as np
import pytest
from scipy.optimize import differential_evolution

import harness
import suites
from suites.builtin.digits import build_classifier
from suites.builtin.pushing import simulate_push

AGENTS = {spec.name: spec for spec in suites.SUITES["agents"].problems}
LLAMEA_STYLE = """
import numpy as np

class Climber:
    def __init__(self, budget=10000, dim=10):
        self.budget, self.dim, self.f_opt, self.x_opt = budget, dim, np.inf, np.zeros(dim)

    def __call__(self, func):
        assert (func.bounds.lb == -5).all() and (func.bounds.ub == 5).all()
        for _ in range(self.budget):
            x = np.clip(self.x_opt + np.random.randn(self.dim), -5.0, 5.0)
            f = func(x)
            assert type(f) is float
            if f < self.f_opt:
                self.f_opt, self.x_opt = f, x
        return self.f_opt, self.x_opt
"""


def test_defining_the_suites_imports_no_problem_library():
    code = "import sys, suites; [suites.hash_definition(p) for s in suites.SUITES.values() for p in s.problems]; "
    code += "sys.exit(', '.join({'ioh', 'sklearn', 'pymunk', 'pymoo', 'cocoex'} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_bbob_has_48_problems_whose_optima_depend_on_the_repeat():
    specs = suites.SUITES["bbob"].problems
    assert [spec.name for spec in specs] == [f"bbob-f{n}-{dim}d" for dim in (5, 10) for n in range(1, 25)]
    assert len({suites.hash_definition(spec) for spec in specs}) == 48
    for index, spec in enumerate(specs):
        best = ioh.get_problem(index % 24 + 1, 3, spec.dim).optimum.x
        problem = suites.build_instance(spec, 2)
        assert problem(best)[0] == pytest.approx(problem.metadata["optimum"], abs=1e-8)
        assert suites.build_instance(spec, 1)(best) != problem(best)


def test_rosenbrock_matches_known_values():
    problem = suites.build_instance(AGENTS["rosenbrock"])
    assert [problem(np.full(5, x))[0] for x in (1.0, 0.0, 2.0)] == [
        problem.metadata["optimum"],
        4,
        4 * (100 * 2**2 + 1),
    ]


def test_digits_decodes_every_kind_of_setting_up_to_its_bounds():
    problem = suites.build_instance(AGENTS["digits"])
    for x, expected in [
        (problem.lower, ("MinMaxScaler", 2, "linear", 1e-3, 1e-4, 2, -1)),
        (np.array([1.99, 30.5, 2, 1, -2, 3.9, 0.5]), ("StandardScaler", 30, "rbf", 10, 0.01, 3, 0.5)),
        (problem.upper, ("Normalizer", 48, "sigmoid", 1e3, 10, 5, 1)),
    ]:
        scaler, pca, svc = build_classifier(x)
        settings = (type(scaler).__name__, pca.n_components, svc.kernel, svc.C, svc.gamma, svc.degree, svc.coef0)
        assert settings == pytest.approx(expected)


def test_digits_is_deterministic_and_tuned_settings_have_low_error():
    problem, good_settings = suites.build_instance(AGENTS["digits"]), np.array([0, 30, 2, 1, -0.7, 3, 0])
    assert 0 < problem(good_settings)[0] == problem(good_settings)[0] < 0.02
    assert problem(problem.lower)[0] > 0.5


def test_pushing_matches_analytic_mechanics():
    assert simulate_push(-5, -5, 0, 1) == (0, 0)  # the hand stops before contact
    x, y = simulate_push(-3, 0, 0, 10)
    assert y == pytest.approx(0, abs=1e-9)
    # The hand ends at 7 and the disc 1.3 ahead. Then both slide: v² m / 2F, for their joint mass and friction.
    assert x == pytest.approx(8.3 + 10**2 * (0.05 * math.pi + 0.12) / (2 * (5 + 2)), abs=0.2)
    # Half a second more at speed 10 carries the disc 5 further.
    assert simulate_push(-3, 0, 0, 15) == pytest.approx((x + 5, 0), abs=0.05)
    assert simulate_push(0, 3, math.pi / 2, 10) == pytest.approx((0, -x), abs=0.05)
    assert simulate_push(-3, 0, 0.3, 8)[1] == pytest.approx(-simulate_push(-3, 0, -0.3, 8)[1], abs=0.05)
    assert simulate_push(-3, 0, 0.3, 8)[1] > 0.3  # a tilted hand deflects it


def test_pushing_from_the_origin_is_finite_and_repeatable():
    assert np.isfinite(simulate_push(0, 0, 1, 5)).all()
    assert simulate_push(0, 0, 1, 5) == simulate_push(0, 0, 1, 5) != (0, 0)


def test_each_repeat_has_a_distinct_reachable_goal():
    problems = [suites.build_instance(AGENTS["robot-pushing"], repeat) for repeat in range(3)]
    assert len({problem(np.array([-5, 0, 0, 1.0]))[0] for problem in problems}) == 3
    box = list(zip(problems[0].lower, problems[0].upper, strict=True))
    result = differential_evolution(lambda x: problems[0](x)[0], box, popsize=5, maxiter=20, polish=False, rng=0)
    assert result.fun < 0.5


def load_suite_entries(tmp_path, *entries):
    (tmp_path / "suite.toml").write_text("".join(f"[[problems]]\n{entry}\n" for entry in entries))
    return suites.load_suite(tmp_path / "suite.toml")


def test_suite_file_selects_builtin_problems_at_any_dimension(tmp_path):
    entries = ['name = "BBOB-F8"\ndim = 20', 'name = "bbob-f8"\ndim = 5', 'name = "bbob-f1-10d"', 'name = "digits"']
    specs = load_suite_entries(tmp_path, *entries, 'name = "rosenbrock"\ndim = 2', 'name = "rosenbrock"').problems
    names = ["bbob-f8-20d", "bbob-f8-5d", "bbob-f1-10d", "digits", "rosenbrock-2d", "rosenbrock"]
    assert [spec.name for spec in specs] == names
    assert [len(suites.build_instance(spec).lower) for spec in specs] == [20, 5, 10, 7, 2, 5]
    assert specs[1] in suites.SUITES["bbob"].problems


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('name = "bbob-f8"', "`dim` must be"),
        ('name = "bbob-f8"\ndim = 1', "at least 2"),
        ('name = "bbob-f25"\ndim = 5', "bbob-f1 to bbob-f24"),
        ('name = "bbob-f8-5d"\ndim = 6', "the problem has 5"),
        ('name = "digits"\ndim = 3', "the problem has 7"),
        ('name = "bbob-f8"\ndim = 3\noptions = {instance = 2}', "no options"),
    ],
)
def test_invalid_suite_entry_raises_a_specific_error(entry, message, tmp_path):
    with pytest.raises(suites.SuiteError, match=message):
        load_suite_entries(tmp_path, entry)


def test_a_llamea_file_runs_unchanged_and_gets_its_regret(tmp_path):
    (tmp_path / "climber.py").write_text(LLAMEA_STYLE)
    options = {"suite": "bbob", "problems": "bbob-f1-5d,bbob-f1-10d", "repeats": 5, "store": tmp_path / "store.sqlite"}
    runs = harness.run(tmp_path / "climber.py", baselines="random", **options).results.runs
    assert set(zip(runs["status"], runs["flags"], runs["evaluations"], strict=True)) == {("ok", "", 100)}
    optima = [ioh.get_problem(1, row.repeat + 1, row.dim).optimum.y for row in runs.itertuples()]
    assert (runs["best"] - runs["regret"]).tolist() == pytest.approx(optima)
    regret = runs.groupby("algorithm")["regret"].median()
    assert 0 < regret["climber"] < regret["random"]
