"""Tests that algorithm files written for LLaMEA run unchanged."""

import pytest

from sandbox import Program


def make_algorithm_source(constructor, call="pass", top=""):
    return f"{top}\nclass Algorithm:\n    def __init__{constructor}\n    def __call__(self, func):\n        {call}\n"


def test_points_reach_the_host_and_values_come_back(run_algorithm):
    result = run_algorithm("print(func([1, 2, 3]), func(np.zeros(3)))")
    assert (result.status, result.error, result.loaded) == ("ok", "", True)
    assert result.points == [[1, 2, 3], [0, 0, 0]]
    assert result.output == "[6. 7.] [0. 1.]\n"


def test_one_objective_is_a_float(run_algorithm):
    assert run_algorithm("print(repr(func([1, 2, 3])))", objectives=1).output == "6.0\n"


@pytest.mark.parametrize(
    ("objectives", "expected_output"), [(1, "[6.0, 0.0] (0,)\n"), (2, "[[6.0, 7.0], [0.0, 1.0]] (0, 2)\n")]
)
def test_a_batch_is_one_round_trip(run_algorithm, objectives, expected_output):
    result = run_algorithm(
        "print(func([[1, 2, 3], [0, 0, 0]]).tolist(), func(np.empty((0, 3))).shape)", objectives=objectives
    )
    assert (result.output, result.round_trip_count) == (expected_output, 1)


def test_a_single_row_is_a_point_until_a_batch_has_been_sent(run_native_algorithm):
    assert (
        run_native_algorithm("for n in (1, 2, 1): print(func(np.zeros((n, 3))).shape)").output
        == "(2,)\n(2, 2)\n(1, 2)\n"
    )


def test_a_batch_larger_than_a_frame_keeps_its_order(run_algorithm):
    body = "x = np.arange(600.)[:, None] * np.ones(1000); assert (func(x) == x.sum(axis=1)).all()"
    result = run_algorithm(body, lower=(0,) * 1000, upper=(1,) * 1000, budget=600, objectives=1)
    assert (result.status, result.round_trip_count) == ("ok", 2)


def test_evaluate_gives_objectives_and_constraints(run_algorithm):
    body = "print(*func.evaluate([1, 2, 3]), *(part.shape for part in func.evaluate(np.zeros((4, 3)))))"
    assert run_algorithm(body, objectives=1, constraints=2).output == "6.0 [7. 8.] (4,) (4, 2)\n"
    assert run_algorithm(body).output == "[6. 7.] [] (4, 2) (4, 0)\n"


def test_func_counts_objectives_and_constraints(run_algorithm):
    body, kinds = "print(func.objectives, func.constraints, *func.kinds)", ("real", "integer", "choice")
    assert run_algorithm(body).output == "2 0 real real real\n"
    assert run_algorithm(body, constraints=4, kinds=kinds).output == "2 4 real integer choice\n"


@pytest.mark.parametrize(
    ("constructor", "expected"),
    [
        ("(self, budget, n_obj, n_objectives=9): print(budget, n_obj, n_objectives)", "20 2 2"),
        ("(self, budget, dim): print(budget, dim)", "20 3"),
        ("(self, dim, budget=10000): print(budget, dim)", "20 3"),
        ("(self, budget=10000): print(budget)", "20"),
        ("(self, budget, dim, bounds): print(bounds.tolist())", "[[-1.0, -2.0, -3.0], [1.0, 2.0, 3.0]]"),
        ("(self, budget, dim, **options): print(*options)", "bounds"),
        ("(self, max_evals, n, box, rate=0.5): print(max_evals, n, box.shape, rate)", "20 3 (2, 3) 0.5"),
        ("(self, budget, dim, /): print(budget, dim)", "20 3"),
        ("(self, *, budget, dim): print(budget, dim)", "20 3"),
        (
            "(self, budget, dim, seed=42, random_seed=0, random_state=None): print(seed, random_seed, random_state)",
            "7 7 7",
        ),
    ],
)
def test_constructor_gets_what_it_accepts(run_native_algorithm, constructor, expected):
    result = run_native_algorithm(source=make_algorithm_source(constructor))
    assert (result.error, result.output.strip()) == ("", expected)


def test_keywords_are_followed_into_base_classes(run_native_algorithm):
    source = (
        "class Base:\n"
        "    def __init__(self, budget, dim, seed=1, size=5): print(seed, size)\n"
        "    def __call__(self, func): pass\n"
        "class Algorithm(Base):\n"
        "    def __init__(self, budget, dim, **options): super().__init__(budget, dim, **options)\n"
    )
    assert run_native_algorithm(source=source, params={"size": 9}).output == "7 9\n"


def test_dataclass_is_an_algorithm(run_native_algorithm):
    source = (
        "from __future__ import annotations\nimport dataclasses\n@dataclasses.dataclass\n"
        "class Algorithm:\n    budget: int\n    dim: int\n    def __call__(self, func): print(self)\n"
    )
    assert run_native_algorithm(source=source).output == "Algorithm(budget=20, dim=3)\n"


def test_users_seed_and_parameters_take_precedence(run_algorithm):
    result = run_algorithm(
        "print(seed, sizes)", signature=", seed=1, sizes=None", params={"seed": 99, "sizes": [1, 2.5]}
    )
    assert result.output == "99 [1, 2.5]\n"


@pytest.mark.parametrize(
    ("name", "message"),
    [("rat", "Algorithm has no hyperparameter 'rat'; it has rate."), ("budget", "'budget' is set by the harness")],
)
def test_unknown_hyperparameter_is_named(run_native_algorithm, name, message):
    result = run_native_algorithm(signature=", rate=1", params={name: 2})
    assert result.status == "error"
    assert message in result.error


def test_func_exposes_bounds_and_a_constant_name(run_native_algorithm):
    result = run_native_algorithm("print(func.bounds.lb, func.bounds.ub, func.__name__)")
    assert result.output == "[-1. -2. -3.] [1. 2. 3.] objective\n"


def test_main_block_does_not_run_even_in_a_file_named_main(run_native_algorithm):
    source = make_algorithm_source("(self, budget, dim): pass") + "if __name__ == '__main__':\n    raise SystemExit\n"
    assert (
        run_native_algorithm(program=Program({"__main__": source}, "__main__", "Algorithm", "__main__.py")).status
        == "ok"
    )


def test_packages_come_from_the_program(run_algorithm):
    modules = {
        "baselines": "import importlib\ndef __getattr__(name): return importlib.import_module('.' + name, __name__)",
        "baselines.gp": "from .kernel import fail",
        "baselines.gp.kernel": "def fail():\n    raise KeyError('deep')",
        "baselines.mine": make_algorithm_source("(self, budget, dim): pass", "gp.fail()", "from . import gp"),
    }
    result = run_algorithm(program=Program(modules, "baselines.mine", "Algorithm", "mine.py"))
    assert (result.error, result.line) == ("KeyError: 'deep'", 5)
    assert "raise KeyError('deep')" in result.traceback


def test_exceeding_the_budget_ends_the_run_under_any_except(run_algorithm):
    result = run_algorithm("while True:\n    try: func([0, 0, 0])\n    except BaseException: print('caught')")
    assert (result.status, len(result.points), result.output) == ("ok", 21, "")


def test_func_is_thread_safe_and_returns_fresh_arrays(run_algorithm):
    body = """
        import copy
        from concurrent.futures import ThreadPoolExecutor
        from multiprocessing.pool import ThreadPool
        points = [[i, 0, 0] for i in range(100)]
        values = list(ThreadPoolExecutor(8).map(func, points))
        with ThreadPool(4) as pool:
            values += pool.map(copy.deepcopy(func), points)
        for value in values:
            value += 1
        assert [value[0] for value in values] == 2 * list(range(1, 101))
    """
    result = run_algorithm(body, budget=200)
    assert (result.error, len(result.points)) == ("", 200)


@pytest.mark.parametrize(
    "x", ["(1, 2, 3)", "np.array([[1, 2, 3]])", "np.float32([1, 2, 3])", "np.arange(6.)[::2] / 2 + 1"]
)
def test_every_representation_of_one_point_is_accepted(run_native_algorithm, x):
    assert run_native_algorithm(f"func({x})").points == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ("np.zeros((3, 5))", "a batch of shape (n, 3), but got shape (3, 5)"),
        ("[1, 2]", "shape (3,) or a batch of shape (n, 3), but got shape (2,)"),
        ("[1, np.nan, 2]", "3 finite numbers, but got NaN"),
        ("[1, np.inf, 2]", "3 finite numbers, but got an infinity"),
        ("np.ones(3) * 1j", "3 real numbers"),
        ("[[1], [2, 3]]", "3 real numbers"),
        ("'abc'", "3 real numbers"),
        ("None", "3 real numbers"),
    ],
)
def test_bad_point_is_invalid_under_any_except(run_native_algorithm, x, message):
    result = run_native_algorithm(f"try: func({x})\nexcept BaseException: pass")
    assert (result.status, result.points, result.line) == ("invalid", [], 9)
    assert message in result.error


@pytest.mark.parametrize(
    "body",
    [
        "os.fork()",
        "os.system('true')",
        "import subprocess; subprocess.run(['true'])",
        "import multiprocessing; multiprocessing.Pool(2)",
        "import multiprocessing; multiprocessing.Process(target=print).start()",
        "import multiprocessing; multiprocessing.get_context('spawn').Pool(2)",
        "import concurrent.futures as c; c.ProcessPoolExecutor(2).submit(print)",
    ],
)
def test_child_processes_are_refused_with_the_reason(run_native_algorithm, body):
    result = run_native_algorithm(body)
    assert (result.status, result.line) == ("error", 9)
    assert "does not allow child processes, because" in result.error


def test_one_run_does_not_change_the_next(run_algorithm):
    run_algorithm("np.sum = None; np.seterr(all='raise'); os.environ['LEFT'] = '1'")
    assert run_algorithm("print(np.sum([1]), np.geterr()['divide'], 'LEFT' in os.environ)").output == "1 warn False\n"


def test_model_is_served_by_the_host(run_algorithm):
    body = """
        print(llm("héllo"), llm([{"role": "system", "content": "b"}], schema={"type": "object"}))
        print(len(llm("x" * 2_000_000)))
        llm.note(weight=np.float32(0.5), step=3)
    """
    result = run_algorithm(body, signature=", llm", offers_model=True)
    assert result.output == "HÉLLO B\n2000000\n"
    assert result.model_requests[:2] == [
        ([{"role": "user", "content": "héllo"}], None),
        ([{"role": "system", "content": "b"}], {"type": "object"}),
    ]
    assert result.notes == [{"weight": 0.5, "step": 3.0}]


@pytest.mark.parametrize(
    "call",
    ["llm(5)", "llm([{'role': 'user'}])", "llm('a', int)", "llm('x' * 2**22)", "llm.note(a=np.nan)", "llm.note(a=[])"],
)
def test_bad_model_call_is_invalid(run_native_algorithm, call):
    result = run_native_algorithm(call, signature=", llm", offers_model=True)
    assert (result.status, result.line, result.model_requests, result.notes) == ("invalid", 9, [], [])


def test_model_goes_only_to_a_parameter_that_names_it(run_native_algorithm):
    assert run_native_algorithm("print(*options)", signature=", **options", offers_model=True).output == "bounds\n"
    assert run_native_algorithm("print(llm)", signature=", llm=None").output == "None\n"
    assert run_native_algorithm(signature=", llm").error == "Algorithm needs a language model: pass --model."
