"""The supported input forms of an algorithm: classes, functions, model replies, packages and directories."""

import pytest
from candidates import build_candidate_source

from harness import UsageError
from harness.candidates import load_algorithm, load_algorithms, load_from_source
from harness.candidates.defaults import rewrite_defaults
from harness.candidates.replies import parse_reply

CALLABLE_CLASS = "class {}:\n def __init__(self, budget, dim): pass\n def __call__(self, func): pass\n"
ASK_TELL_CLASS = "class Stepper:\n def __init__(self, dim): pass\n def ask(self): pass\n def tell(self, x, f): pass\n"
PACKING_FUNCTION_NAMES = ("priority", "score")


@pytest.mark.parametrize(
    ("source", "expected_target"),
    [
        ("def helper(x): pass\ndef search(func, budget, dim): helper(1)", "search"),
        ("def inner(func, budget): pass\ndef outer(func, budget): inner(func, budget)", "outer"),
        (ASK_TELL_CLASS, "Stepper"),
        (ASK_TELL_CLASS + "def search(func, budget): Stepper(1)", "search"),
        (CALLABLE_CLASS.format("A") + "def demo(func, budget): A(budget, 2)(func)", "A"),
        ("class Kernel:\n def __call__(self, x): pass\ndef search(func, budget): pass", "search"),
        ("class Count:\n def __init__(s, func, budget): ...\n def __call__(s): ...\ndef f(func, budget): Count", "f"),
    ],
)
def test_each_optimiser_interface_is_detected(source, expected_target):
    assert load_from_source(source, "x").program.target == expected_target


@pytest.mark.parametrize(
    ("name", "second_class", "expected_target"),
    [
        ("try-7-First.py", "class Second(First): pass", "First"),
        ("try-8-First.py", CALLABLE_CLASS.format("Second"), "First"),
        ("12_First.py", CALLABLE_CLASS.format("Second"), "First"),
        ("second_one.py", CALLABLE_CLASS.format("SecondOne"), "SecondOne"),
        ("BetterFirst.py", "class Second(First): pass", "Second"),
        ("first.py", "class Second(First): pass", "Second"),
    ],
)
def test_a_file_runs_the_class_that_it_is_named_after(write_file, name, second_class, expected_target):
    assert (
        load_algorithm(write_file(name, CALLABLE_CLASS.format("First") + second_class)).program.target
        == expected_target
    )


@pytest.mark.parametrize(
    ("source", "expected_target"),
    [
        ("def score(item, bins): pass", "score"),
        ("def priority(a): pass\ndef score(item, bins): priority(item)", "score"),
        ("def priority_v2(item, bins): pass\ndef priority_v10(item, bins): pass", "priority_v10"),
        ("priority = lambda item, bins: -bins", "priority"),
    ],
)
def test_a_tasks_function_is_found(source, expected_target):
    assert load_from_source(source, "x", function_names=PACKING_FUNCTION_NAMES).program.target == expected_target


def test_a_task_names_the_function_that_is_missing():
    assert (
        "priority or score"
        in load_from_source(build_candidate_source(), "x", function_names=PACKING_FUNCTION_NAMES).load_error.message
    )


def test_a_heuristic_is_tuned_through_its_defaults():
    heuristic = load_from_source(
        "def priority(item, bins, a=1, **more):\n return a, more\n", "x", function_names=PACKING_FUNCTION_NAMES
    )
    assert heuristic.constructor.names == ("a",)
    namespace = {}
    exec(rewrite_defaults(heuristic, {"a": 2, "lambda": 3}), namespace)
    assert namespace["priority"](0, 0) == (2, {"lambda": 3})


@pytest.mark.parametrize(
    ("program", "function_names"),
    [
        ("def priority(item, bins):\n    return gap(bins)", PACKING_FUNCTION_NAMES),
        ("def f(func, budget):\n    gap(budget)", ()),
    ],
)
def test_a_reply_gives_its_function_and_helpers_without_the_demonstration(program, function_names):
    blocks = ("def gap(x):\n    return x", program, "class Demo:\n    pass\n\ndef main():\n    print(1)\nmain()")
    code = parse_reply("".join(f"Next:\n```python\n{block}\n```\n" for block in blocks), function_names).code
    assert code == f"{blocks[0]}\n\n\n{program}\n"


def test_a_missing_numpy_import_is_added_to_a_reply(write_file):
    reply = '```python\ndef priority(item, bins: np.ndarray):\n    """Tightest first."""\n    return -bins\n```'
    parsed_reply = parse_reply(reply, PACKING_FUNCTION_NAMES)
    assert parsed_reply.source.startswith("import numpy as np\n") and parsed_reply.description == "Tightest first."
    assert load_algorithm(write_file("a.md", reply), function_names=PACKING_FUNCTION_NAMES).source.startswith(
        "import numpy as np\ndef priority"
    )


@pytest.mark.parametrize("name", ["reply.md", "reply.py"])
@pytest.mark.parametrize("fence", ["# ", ""])
def test_commented_out_code_is_reported(write_file, name, fence):
    code = "".join(f"# {line}\n" for line in CALLABLE_CLASS.format("A").splitlines())
    load_error = load_algorithm(write_file(name, f"# Code:\n{fence}```python\n{code}{fence}```\n")).load_error
    assert "commented out" in load_error.message and load_error.line == 3


@pytest.mark.parametrize("line", ["from .steps import step", "from mine.steps import step"])
def test_a_package_is_one_algorithm_and_its_saved_sources_load_as_it(write_file, tmp_path, line):
    write_file("mine/__init__.py", "from .main import Candidate")
    write_file("mine/main.py", build_candidate_source(top=line))
    write_file("mine/steps.py", f"step = 1\n{CALLABLE_CLASS.format('Spare')}")
    write_file("beside.py", "KEY = 'secret'")
    [package] = load_algorithms(tmp_path / "mine")
    assert (package.label, package.program.target, len(package.program.modules)) == ("mine", "Candidate", 3)
    assert load_algorithm(f"{tmp_path / 'mine'}:Spare").program.target == "Spare"
    [saved_directory] = {write_file(f"saved/{name}", text).parent for name, text in package.sources.items()}
    assert load_algorithm(saved_directory).identity == package.identity
    write_file("mine/steps.py", "step = 2")
    assert load_algorithm(tmp_path / "mine").identity != package.identity


def test_an_empty_init_file_does_not_make_independent_modules_one_algorithm(write_file, tmp_path):
    for name, text in {"__init__": "", "a": build_candidate_source(), "b": build_candidate_source()}.items():
        write_file(f"many/{name}.py", text)
    assert [algorithm.label for algorithm in load_algorithms(tmp_path / "many")] == ["a", "b"]
    write_file("many/b.py", "from . import a")
    assert [algorithm.label for algorithm in load_algorithms(tmp_path / "many")] == ["many"]


def test_a_package_rejects_external_symlinks_and_names_an_invalid_module(write_file, tmp_path):
    write_file("mine/__init__.py", build_candidate_source())
    write_file("mine/broken.py", "\ndef (")
    assert "broken.py, line 2" in load_algorithm(tmp_path / "mine").load_error.message
    (tmp_path / "mine/link.py").symlink_to(write_file("keys.py", "KEY = 1"))
    assert "link.py is not a file inside" in load_algorithm(tmp_path / "mine").load_error.message


def test_a_sibling_import_is_reported_but_a_library_import_is_not(write_file):
    write_file("helpers.py", "")
    write_file("random.py", "")
    assert not load_algorithm(
        write_file("a.py", build_candidate_source(top="import random\ntry: import helpers\nexcept ImportError: pass"))
    ).load_error
    for line in ("from helpers import step", "from . import helpers"):
        load_error = load_algorithm(write_file("a.py", build_candidate_source(top=line))).load_error
        assert "helpers" in load_error.message and "__init__.py" in load_error.message and load_error.line == 2


def test_skipped_directory_entries_are_logged(write_file, tmp_path, caplog):
    for name in ("a.py", "_b.py", "c.md", "d.ipynb", "deep/e.py", "package/__init__.py", "__pycache__/f.pyc"):
        write_file(f"many/{name}", build_candidate_source())
    assert [algorithm.label for algorithm in load_algorithms(tmp_path / "many")] == ["a", "package"]
    assert "_b.py, c.md, d.ipynb, deep/. To run" in caplog.text


def test_input_other_than_a_source_file_raises_an_error_with_a_hint(write_file):
    with pytest.raises(UsageError, match=r"notebook.*%%writefile"):
        load_algorithm(write_file("a.ipynb", "{}"))
    with pytest.raises(UsageError, match="contains a newline"):
        load_algorithms(build_candidate_source())
    with pytest.raises(UsageError, match=r"Pass '.*loading\.py:load_algorithm'"):
        load_algorithms([load_algorithm])
    notebook_class = type("Mine", (), {"__module__": "a_cell"})
    for python_object in (notebook_class, notebook_class()):
        with pytest.raises(UsageError, match=r"Mine is a Python object.*%%writefile"):
            load_algorithms(python_object)
