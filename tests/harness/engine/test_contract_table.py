"""End-to-end tests of common patterns in generated code, from source text to the scored record."""

import textwrap
from dataclasses import replace

import numpy as np
import pytest
from candidates import SPEND_BUDGET, build_candidate_source

import suites
from harness.candidates import load_from_source
from harness.checks.seeds import add_seed_flags, check_seeds
from harness.engine.passes import run_pass
from harness.results.failures import format_traceback


@pytest.fixture
def run_source(warm_session):
    def run_source(source, params=None, **specs):
        algorithm = replace(load_from_source(textwrap.dedent(source), "mine"), params=params or {})
        results = run_pass(warm_session.engine, warm_session.plan.build_specs(algorithm, **specs))
        check = check_seeds(warm_session.engine, results)
        return add_seed_flags(results, check and replace(check, blind=False))  # these probes only sample

    return run_source


def assert_runs_succeeded(results):
    assert [(run.record.status, run.record.error, run.record.flags) for run in results] == [("ok", "", ())] * len(
        results
    )
    assert {run.record.evaluations for run in results} == {12}


def test_a_constructor_without_bounds_reads_them_from_func(run_source):
    assert_runs_succeeded(
        run_source("""
        import numpy as np
        class Old:
            def __init__(self, budget, dim):
                self.budget = budget
            def __call__(self, func):
                assert "zdt" not in func.__name__.lower()
                public = [name for name in dir(func) if not name.startswith("_")]
                assert public == ["bounds", "constraints", "evaluate", "kinds", "objectives"]
                for _ in range(self.budget):
                    func(np.random.uniform(func.bounds.lb, func.bounds.ub))
        """)
    )


@pytest.mark.parametrize(
    "point",
    ["np.random.default_rng().random(dim)", "qmc.Sobol(dim).random(1)[0]", "[random.random() for _ in range(dim)]"],
)
def test_unseeded_generators_vary_across_seeds_and_replay(run_source, point):
    assert_runs_succeeded(
        run_source(
            build_candidate_source(
                f"for _ in range(budget): func({point})", "import random\nfrom scipy.stats import qmc"
            )
        )
    )


@pytest.mark.parametrize("name", ["seed", "random_seed", "random_state"])
def test_a_seed_parameter_gets_the_runs_seed_unless_the_user_set_it(run_source, name):
    source = build_candidate_source(f"np.random.seed(self.{name})\n{SPEND_BUDGET}", parameters=f"{name}=42")
    assert_runs_succeeded(run_source(source))
    assert {run.record.flags for run in run_source(source, {name: 7})} == {("deterministic",)}


@pytest.mark.parametrize("specs", [{}, {"repeats": [0]}, {"disguise": "key"}], ids=["plain", "once", "disguised"])
def test_a_fixed_seed_is_flagged(run_source, specs):
    results = run_source(build_candidate_source(f"np.random.seed(42)\n{SPEND_BUDGET}"), **specs)
    assert {run.record.flags for run in results} == {("deterministic",)}


def test_seeding_from_the_clock_is_flagged(run_source):
    results = run_source(
        build_candidate_source(f"np.random.seed(time.time_ns() % 2**32)\n{SPEND_BUDGET}", "import time")
    )
    assert {run.record.flags for run in results} == {("unrepeatable",)}


def test_an_old_numpy_name_is_flagged(run_source):
    assert run_source(build_candidate_source(f"least = np.Inf\n{SPEND_BUDGET}"), repeats=[0])[0].record.flags == (
        "old_numpy",
    )


def test_a_batch_is_truncated_at_the_budget(run_source):
    record = run_source(build_candidate_source("while True: func([draw() for _ in range(5)])"), repeats=[0])[0].record
    assert (record.status, record.flags, record.evaluations) == ("ok", ("over_budget",), 12)


def test_calls_past_the_budget_end_the_run_and_are_not_scored(run_source):
    honest = run_source(build_candidate_source())[0].record
    greedy = f"{SPEND_BUDGET}\nwhile True:\n    try: func(np.zeros(dim))\n    except BaseException: pass"
    record = run_source(build_candidate_source(greedy))[0].record
    assert (record.status, record.flags, record.evaluations) == ("ok", ("over_budget",), 12)
    assert np.array_equal(record.trace.values, honest.trace.values)


def test_points_outside_the_bounds_are_clipped_counted_and_flagged(run_source, warm_session):
    run = run_source(build_candidate_source("for i in range(budget): func(draw() - 2 * (i < 5))"))[0]
    log = warm_session.store.read_log(run.spec.key)
    assert (run.record.flags, run.record.clipped) == (("out_of_bounds",), 5)
    assert not log.points[:5].any() and log.objectives[0].tolist() == [0, 1]


def test_a_rounding_error_is_not_out_of_bounds(run_source):
    assert_runs_succeeded(
        run_source(build_candidate_source("for _ in range(budget): func(np.append(draw()[1:], 1 + 1e-15))"))
    )


def test_only_the_log_is_scored(run_source, warm_session):
    run = run_source(build_candidate_source(f"{SPEND_BUDGET}\nreturn np.zeros((1, 2)), np.zeros((1, dim))"))[0]
    log, problem = warm_session.store.read_log(run.spec.key), suites.build_instance(run.spec.problem)
    assert np.array_equal(log.objectives, [problem(x) for x in log.points])
    assert np.array_equal(run.record.trace.values, log.objectives[run.record.trace.numbers - 1])


def test_helpers_inheritance_demos_plots_files_and_prints(run_source):
    assert_runs_succeeded(
        run_source("""
        import numpy as np
        import matplotlib.pyplot as plt
        class Kernel:
            def __call__(self, a, b): return a @ b
        class Base:
            def __init__(self, budget, dim, bounds):
                self.budget, self.bounds, self.kernel = budget, bounds, Kernel()
            def __call__(self, func):
                for _ in range(self.budget):
                    print("x" * 10000, self.evaluate(func))
                np.save("front.npy", np.zeros(3))
        class Final(Base):
            def evaluate(self, func): return func(np.random.uniform(*self.bounds))
        Final(3, 2, np.array([[0, 0], [1, 1]]))(lambda x: x)
        plt.show()
        if __name__ == "__main__":
            raise SystemExit("the demo ran")
        """, repeats=[0])
    )  # fmt: skip


def test_threads_n_jobs_and_scipy_optimisers(run_source):
    top = """
        from concurrent.futures import ThreadPoolExecutor
        from scipy.optimize import minimize
        from sklearn.ensemble import RandomForestRegressor"""
    body = """
        X = np.array([draw() for _ in range(8)])
        F = list(ThreadPoolExecutor(4).map(func, X))
        assert all(f[0] == x[0] for f, x in zip(F, X)) and len({f.ctypes.data for f in F}) == 8
        RandomForestRegressor(4, n_jobs=-1).fit(X, F)
        minimize(lambda x: func(x).sum(), draw(), method="Nelder-Mead", bounds=self.bounds.T, options={"maxfev": 4})"""
    assert [(run.record.error, run.record.evaluations) for run in run_source(build_candidate_source(body, top))] == [
        ("", 12)
    ] * 3


@pytest.mark.parametrize("point", ["np.zeros((dim, 3))", "np.full(dim, np.nan)", "np.zeros(dim + 1)", "'text'"])
def test_a_bad_point_is_invalid_even_if_the_error_is_caught(run_source, point):
    record = run_source(build_candidate_source(f"func(draw())\ntry: func({point})\nexcept Exception: pass"))[0].record
    assert (record.status, record.evaluations) == ("invalid", 1)
    assert "10" in record.error or "finite" in record.error


def test_lists_and_rows_are_points(run_source):
    assert_runs_succeeded(
        run_source(build_candidate_source("for _ in range(budget // 2): func(draw().tolist()); func(draw()[None])"))
    )


def test_a_child_process_is_rejected_with_the_reason(run_source):
    record = run_source(build_candidate_source("subprocess.run(['true'])", "import subprocess"))[0].record
    assert record.status == "error" and "process" in record.error.lower()


def test_a_failure_keeps_its_log_and_names_its_own_line(run_source):
    run = run_source(build_candidate_source("func(draw())\nnp.linalg.inv(np.zeros((2, 2)))"))[0]
    assert (run.record.status, run.record.line, run.record.evaluations) == ("error", 10, 1)
    assert 'File "mine.py", line 10' in format_traceback(run) and "site-packages" not in format_traceback(run)


def test_returning_early_is_flagged_and_never_evaluating_is_invalid(run_source):
    assert run_source(build_candidate_source("func(draw())"))[0].record.flags == ("under_budget",)
    assert run_source(build_candidate_source("pass"))[0].record.status == "invalid"


def test_a_candidate_may_build_on_a_built_in(run_source):
    assert_runs_succeeded(run_source("from baselines import RandomSearch\nclass Mine(RandomSearch): pass"))
