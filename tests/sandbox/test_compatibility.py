"""The supported forms of an algorithm, and the runtime's compatibility with common patterns in generated code."""

import textwrap

import numpy as np
import pytest

from sandbox import Program

# One algorithm: each step draws four points around the best so far.
CORE = """
import numpy as np
class Search:
    def __init__(self, dim, seed):
        self.rng, self.best, self.least = np.random.default_rng(seed), np.zeros(dim), np.inf
    def propose(self):
        return self.best + self.rng.normal(size=(4, len(self.best)))
    def learn(self, points, values):
        if min(values) < self.least:
            self.best, self.least = points[np.argmin(values)], min(values)
"""
CLASS = """
class Algorithm:
    def __init__(self, budget, dim, seed):
        self.steps, self.search = budget // 4, Search(dim, seed)
    def __call__(self, func):
        for _ in range(self.steps):
            points = self.search.propose()
            self.search.learn(points, [func(x) for x in points])
"""
SOURCES_BY_FORM = {
    "batches": CLASS.replace("[func(x) for x in points]", "func(points)"),
    "function": """
        def Algorithm(func, budget, dim, seed=None):
            search = Search(dim, seed)
            for _ in range(budget // 4):
                search.learn(points := search.propose(), func(points))
    """,
    "ask and tell": """
        class Algorithm(Search):
            ask, tell = Search.propose, Search.learn
    """,
    "ask and tell, point by point": """
        class Algorithm(Search):
            values = []
            def ask(self):
                if not self.values:
                    self.points = self.propose()
                return self.points[len(self.values)]
            def tell(self, x, f):
                self.values = [*self.values, f]
                if len(self.values) == 4:
                    self.learn(self.points, self.values)
                    self.values = []
    """,
}


def test_one_algorithm_gives_the_same_points_in_every_form(run_algorithm):
    expected = run_algorithm(source=CORE + CLASS, objectives=1).points
    assert len(expected) == 20
    package = {"pack": "from .main import Algorithm", "pack.core": CORE, "pack.main": "from .core import *" + CLASS}
    results = {
        name: run_algorithm(source=CORE + textwrap.dedent(source), objectives=1)
        for name, source in SOURCES_BY_FORM.items()
    }
    results["package"] = run_algorithm(program=Program(package, "pack", "Algorithm", "mine.py"), objectives=1)
    for name, result in results.items():
        assert (result.status, result.error, result.points) == ("ok", "", expected), name


def test_the_last_generation_is_truncated_at_the_budget(run_native_algorithm):
    result = run_native_algorithm(
        source=CORE + textwrap.dedent(SOURCES_BY_FORM["ask and tell"]), objectives=1, budget=9
    )
    assert (result.status, len(result.points)) == ("ok", 9)


def test_a_function_takes_hyperparameters_and_arguments_in_any_order(run_native_algorithm):
    source = "def Algorithm(budget, func, /, n_obj, rate=1, **rest): print(budget, func.__name__, n_obj, rate, *rest)"
    assert run_native_algorithm(source=source, params={"rate": 2}).output == "20 objective 2 2 dim bounds\n"
    assert "'func' is set by the harness" in run_native_algorithm(source=source, params={"func": 2}).error


def test_old_numpy_names_work_and_are_reported_even_if_the_run_is_killed(run_algorithm):
    body = """
        from numpy import trapz
        print(np.Inf, np.math.factorial(3), np.float(2), trapz([1, 1]), np.product([2, 3]), np.arange(4).ptp())
        while True: func([0, 0, 0])
    """
    result = run_algorithm(body)
    assert (result.status, result.old_numpy, result.output) == ("ok", True, "inf 6 2.0 1.0 6 3\n")


@pytest.mark.parametrize(
    "body",
    [
        "assert np.inf and np.ptp([1]) == 0",
        "assert not hasattr(np, 'Inf') and getattr(np, 'NaN', 1) == 1 and not hasattr(np.ones(1), 'ptp')",
        "try: from numpy import alltrue\nexcept ImportError: pass",
        "try: np.NINF\nexcept (KeyError, AttributeError): pass",
    ],
)
def test_code_that_works_on_any_numpy_is_not_reported(run_native_algorithm, body):
    result = run_native_algorithm(body)
    assert (result.error, result.old_numpy) == ("", False)


def test_libraries_do_not_get_old_names(run_native_algorithm):
    result = run_native_algorithm(
        "open('library.py', 'w').write('import numpy; numpy.Inf'); sys.path += ['.']; import library"
    )
    assert ("was removed" in result.error, result.old_numpy) == (True, False)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="it only warns before NumPy 2.4")
@pytest.mark.parametrize("body", ["np.zeros(2)[0] = np.ones(1)", "float(np.ones(1))"])
def test_an_error_new_in_numpy_2_4_names_that_version(run_native_algorithm, body):
    error = run_native_algorithm(body).error
    assert "Since NumPy 2.4" in error and np.__version__ in error


@pytest.mark.parametrize("line", ["import helpers", "from helpers import step", "from . import helpers"])
def test_a_missing_sibling_module_is_explained(run_native_algorithm, line):
    result = run_native_algorithm(top=line)
    assert (result.cause, result.loaded) == ("import", False)
    assert "folder" in result.error and "__init__.py" in result.error


def test_a_library_that_seeds_itself_from_the_clock_is_reproducible(run_native_algorithm):
    pytest.importorskip("cma")
    body = "cma.fmin2(func, [0, 0, 0], 1, {'verbose': -9, 'maxiter': 1}, restarts=2)"
    first, repeated, other = (
        run_native_algorithm(body, top="import cma", imports=["cma"], objectives=1, seed=seed).points
        for seed in (1, 1, 2)
    )
    assert len(first) > 20 and first == repeated != other


def test_a_librarys_timer_and_the_programs_clock_return_the_real_time(run_native_algorithm):
    body = """
        open("library.py", "w").write("import time\\ndef begin(seed):\\n    start = time.time()\\n    return start")
        sys.path += ["."]
        import library
        seed = int(time.time())
        assert 0 <= library.begin(1) - seed < 60 and abs(seed - time.clock_gettime(time.CLOCK_REALTIME)) < 60
    """
    assert run_native_algorithm(body).error == ""


def test_numba_functions_may_use_caching(run_native_algorithm):
    pytest.importorskip("numba")
    top = "import numba\n@numba.njit(cache=True)\ndef draw(): return np.random.random()"
    first, repeated = (run_native_algorithm("func([draw(), 0, 0])", top=top, imports=["numba"]) for _ in range(2))
    assert (first.error, first.points) == ("", repeated.points)
