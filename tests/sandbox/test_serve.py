"""Tests that a scorer outside the sandbox can call a sandboxed function, and is isolated from that function."""

import contextlib
import textwrap
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

import sandbox

PRELUDE = """\
import gc, json, os, pickle, re, struct, sys, time
import numpy as np
def send(kind, payload): os.write(3, struct.pack("<BI", kind, len(payload)) + payload); os.read(4, 99)
"""
END, RESULT, IN_WINDOW = 8, 10, 13


@pytest.fixture
def run_task(worker_module, backend):
    def run_scorer(source, score_function=lambda function: function(), **options):
        source, scores = PRELUDE + textwrap.dedent(source), []
        program = sandbox.Program({"mine": source}, "mine", "f", "mine.py")
        job = worker_module.make_job(program=program, call=sandbox.Serve(), **options)
        outcome = backend.run_job(
            job, SimpleNamespace(run_task=lambda function: scores.append(score_function(function)))
        )
        return SimpleNamespace(**vars(outcome), score=scores[0] if scores else "unscored")

    return run_scorer


def test_arguments_and_results_are_transferred_with_their_types(run_task):
    value = {"a": [1, 2.5, None, True], (1, 2): {3, "x"}, "b": (np.float32(0.5), np.int64(2), np.eye(2, dtype=int))}
    result = run_task("def f(*args, **kwargs): return args, kwargs", lambda f: f(value, "é", self=-(10**30)))
    assert result.status == "ok"
    ((returned_value, text), keywords) = result.score
    assert (text, keywords, returned_value.pop((1, 2))) == ("é", {"self": -(10**30)}, value.pop((1, 2)))
    assert repr(returned_value) == repr(value)


def test_a_function_keeps_its_state_and_gets_its_parameters(run_task):
    source = "calls = []\ndef f(x, weight=1):\n    calls.append(x)\n    return weight * sum(calls)"
    assert run_task(source, lambda f: [f(1), f(2)], params={"weight": 10}).score == [10, 30]
    assert run_task(source, params={"wait": 1}).error == "f has no hyperparameter 'wait'; it has weight."


def test_a_scorer_may_use_threads(run_task):
    assert run_task("def f(x): return -x", lambda f: list(ThreadPoolExecutor(4).map(f, range(40)))).score == list(
        range(0, -40, -1)
    )


def test_changing_an_argument_changes_neither_the_scorers_nor_the_next_calls(run_task):
    matrix, rows = np.ones((200, 200)), [[1.0]]

    def score_function(f):
        sums = [f(matrix, rows), f(matrix, rows)]
        matrix[199, 199] = 2
        return [*sums, f(matrix, rows)]

    source = "def f(m, rows):\n    total = m.sum() + rows[0][0]\n    m[:] = rows[0][0] = 0\n    return total"
    assert run_task(source, score_function).score == [40001, 40001, 40002]
    assert (matrix.min(), rows) == (1, [[1.0]])


def test_a_view_transfers_no_other_part_of_its_base_array(run_task):
    items = np.frombuffer(b"past ten" * 8 + b"next one" * 8, np.int64)
    source = """
        import ctypes
        def f(seen):
            found = set()
            for line in open("/proc/self/maps"):
                start, end = (int(x, 16) for x in line.split()[0].split("-"))
                if line.split()[1] == "rw-p" and line.split()[4] == "0":
                    block = (ctypes.c_char * (end - start)).from_address(start)
                    found |= {word for word in (b"past t[e]n", b"next o[n]e") if re.search(word, block)}
            return [word.decode() for word in found]
    """
    assert run_task(source, lambda f: f(items[:8])).score == ["past t[e]n"]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ("1 / 0", "error", "ZeroDivisionError"),
        ("os._exit(0)", "error", "exit code 0"),
        ("time.sleep(60)", "timeout", "went 0.3 s without returning"),
        ("return (x for x in [1])", "invalid", "returned a generator, where only numbers"),
        ("return type('Trap', (), {'__reduce__': lambda self: (os.system, ('true',))})()", "invalid", "a Trap"),
        ("return np.array([print])", "invalid", "an array of object"),
        ("return np.zeros(2**22 + 1)", "invalid", "more than 32 MB"),
        ("return np.zeros((2**30, 2**20, 0))", "invalid", "more than 524,288 items"),
        ("x = []; x.append(x); return x", "invalid", "nested more than 32 levels deep"),
        (f"send({RESULT}, pickle.dumps(os.getpid))", "invalid", "not a valid encoding"),
        (f"os.write(3, struct.pack('<BI', {RESULT}, 2**32 - 1)); time.sleep(60)", "invalid", "4294967295 bytes"),
        (f"send({IN_WINDOW}, b'\\xff' * 4)", "invalid", "not a valid encoding"),
        ("send(5, bytes(24))", "invalid", "a frame of kind 5"),
        (
            f"send({END}, json.dumps(dict(status='ok', error='', line=None, traceback='', score=0)).encode())",
            "invalid",
            "only the scorer",
        ),
    ],
)
def test_a_call_that_fails_ends_the_run_and_is_not_scored(run_task, body, status, message):
    def score_function(f):
        with contextlib.suppress(Exception):
            f()
        return 0

    result = run_task(f"def f():\n    {body}", score_function, stall_s=0.3 if status == "timeout" else None)
    assert (result.status, result.score) == (status, "unscored")
    assert message in result.error


def test_a_failure_is_reported_even_if_the_scorer_catches_every_exception(run_task):
    def score_function(f):
        for _ in range(2):
            with contextlib.suppress(BaseException):
                f()
        raise KeyError

    result = run_task("def f(): return [][0]", score_function)
    assert (result.status, result.line) == ("error", 4)


@pytest.mark.parametrize("size", [10, 5000, 2**17 - 2, 2**17, 2**19])
def test_arrays_of_every_size_are_transferred(run_task, size):
    assert run_task("def f(x): return -x", lambda f: np.array_equal(f(np.arange(size)), -np.arange(size))).score


def test_a_function_can_neither_shrink_nor_rewrite_what_it_has_returned(run_task):
    source = """
        import contextlib
        def f():
            for descriptor in range(128):
                with contextlib.suppress(OSError):
                    os.ftruncate(descriptor, 0)
            sys._getframe(1).f_locals["link"]._window[:] = bytes(2**20)
            return np.ones(5000)
    """
    assert run_task(source, lambda f: [result.sum() for result in (f(), f())]).score == [5000, 5000]


def test_a_subclass_of_a_number_is_decoded_as_its_base_class(run_task):
    result = run_task("class Least(float):\n    def __lt__(self, other): return True\ndef f(): return Least(5)")
    assert (type(result.score), result.score) == (float, 5)


def test_results_that_are_slow_to_decode_count_against_the_limit(run_task):
    forged = "b'lm' + struct.pack('<I', 2**18) + b'N' * 2**18"
    source = f"def f():\n    while True: send({RESULT}, {forged})"
    result = run_task(source, lambda f: [len(f()) for _ in range(10**4)], timeout_s=0.2)
    assert (result.status, "Decoding the function" in result.error) == ("invalid", True)


def test_a_file_that_does_not_load_is_never_scored(run_task):
    result = run_task("import nowhere", lambda f: pytest.fail("the scorer was called"))
    assert (result.status, result.loaded, result.cause) == ("error", False, "import")


def test_a_scorer_can_reject_a_result(run_task):
    def score_function(f):
        raise sandbox.Reject(f"{f()} is too few")

    result = run_task("def f(): return 3", score_function)
    assert (result.status, result.error) == ("invalid", "3 is too few")


def test_a_scorers_error_is_not_attributed_to_the_function(run_task):
    with pytest.raises(TypeError, match="The scorer passed a module"):
        run_task("def f(x): pass", lambda f: f(np))
