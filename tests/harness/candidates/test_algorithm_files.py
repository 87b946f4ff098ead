import pytest
from candidates import build_candidate_source
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import UsageError
from harness.candidates import apply_params, load_algorithm, load_algorithms, load_baselines, load_from_source
from harness.candidates.loading import assign_unique_labels


def build_optimiser_source(name, base="", body="pass"):
    return f"class {name}({base}):\n def __init__(self, budget, dim): {body}\n def __call__(self, func): pass\n"


@pytest.mark.parametrize(
    ("source", "expected_target"),
    [
        (build_optimiser_source("A") + "class Sphere:\n def __call__(self, x): pass", "A"),
        (build_optimiser_source("A") + "class B(A): pass\nclass C(B): pass", "C"),
        (
            build_optimiser_source("Outer", body="self.inner = Inner(budget, dim)") + build_optimiser_source("Inner"),
            "Outer",
        ),
        (build_optimiser_source("A") + "if __name__ == '__main__':\n class Demo(A): pass", "A"),
        ("try:\n class A:\n  budget: int\n  def __call__(self, f): pass\nexcept ImportError: pass", "A"),
        ("import baselines\nclass A(baselines.Nsga2): pass", "A"),
    ],
)
def test_the_algorithm_class_is_found_among_helpers(source, expected_target):
    assert load_from_source(source, "x").program.target == expected_target


def test_ambiguous_classes_require_an_explicit_target(write_file):
    path = write_file("two.py", build_optimiser_source("A") + build_optimiser_source("B"))
    with pytest.raises(UsageError, match=r"A, B\. Choose one, as in two\.py:B"):
        load_algorithm(path)
    with pytest.raises(UsageError, match="no class or function 'C'"):
        load_algorithm(f"{path}:C")
    assert [algorithm.label for algorithm in load_algorithms([f"{path}:A", f"{path}:B"])] == ["two:A", "two:B"]
    assert load_algorithms(path.parent)[0].load_error.is_ambiguous  # in a directory, only this file fails


def test_labels_are_qualified_only_on_collision(write_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a/x.py", "b/x.py", "a/y.py", "random.py"):
        write_file(name, build_candidate_source())
    algorithms = assign_unique_labels(
        [*load_algorithms(["a", "b/x.py", "./a/y.py", "random.py"]), *load_baselines("random", objectives=2, budget=9)]
    )
    assert [algorithm.label for algorithm in algorithms] == ["a/x", "y", "b/x", "./random", "random"]


@pytest.mark.parametrize("content", [b"\xef\xbb\xbf%s", b"# coding: latin-1\n%s# \xe9"])
def test_byte_order_marks_encodings_and_crlf_are_decoded(tmp_path, content):
    (tmp_path / "a.py").write_bytes(content % build_candidate_source().replace("\n", "\r\n").encode())
    assert build_candidate_source() in load_algorithm(tmp_path / "a.py").source


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"class A(:\n", "SyntaxError"),
        (b"x = 1\n", "No algorithm class"),
        (b"", "No algorithm class"),
        (build_candidate_source().encode("utf-16"), "UTF-8"),
        (b"x = " + b"-" * 100_000 + b"1", "nested too deeply"),
        (b"#" * 2**21, "limit of 1 MiB"),
        (b"".join(b"class A%d: pass\n" % n for n in range(300)), "classes; the limit is 200"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_source_has_a_load_error_that_names_the_cause(tmp_path, content, message):
    (tmp_path / "a.py").write_bytes(content)
    assert message in load_algorithm(tmp_path / "a.py").load_error.message


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_no_text_crashes_the_reader(text):
    assert load_from_source(text, "x").load_error


def test_reading_a_file_does_not_run_it_or_its_imports(write_file, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    create_file_statement = f"open({str(tmp_path / 'ran')!r}, 'w')"
    write_file("neighbour/__init__.py", create_file_statement)
    algorithm = load_algorithm(
        write_file(
            "a.py",
            build_candidate_source(top=f"import neighbour.inner, __main__, cython_runtime\n{create_file_statement}"),
        )
    )
    assert "numpy" in algorithm.libraries and not (tmp_path / "ran").exists()


def test_a_builtin_bundles_only_the_modules_that_it_imports():
    assert "baselines.gp.process" in load_algorithm("moead-ei").program.modules
    assert "baselines.gp.process" not in load_algorithm("random").program.modules
    assert "numpy" in load_algorithm("random").libraries and "scipy" not in load_algorithm("random").libraries


def test_parameters_apply_to_the_algorithms_that_accept_them():
    with_step, without_step = (
        load_from_source(build_candidate_source(parameters="step=1"), "a"),
        load_from_source(build_candidate_source(), "b"),
    )
    assert [algorithm.params for algorithm in apply_params([with_step, without_step], {"step": 2})] == [{"step": 2}, {}]
    with pytest.raises(UsageError, match="Did you mean 'step'"):
        apply_params([with_step], {"stepp": 2})
    with pytest.raises(UsageError, match="Did you mean 'population'"):
        apply_params([load_algorithm("nsga2")], {"populaton": 2})
