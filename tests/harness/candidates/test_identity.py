from dataclasses import replace

import pytest
from candidates import build_candidate_source

from baselines.contract.registry import BUILTINS
from harness.candidates import bundle, load_from_source
from harness.candidates.algorithm import load_builtin
from harness.candidates.fingerprints import fingerprint_source

SAMPLE = "class A(B):\n def f(self, a=1, *, b=None):\n  return f'{a:{b}}' 'é', a[::2], {**b, 1: u'x'}, -1e3\n"


def compute_identity(source):
    return load_from_source(source, "x").identity


def test_comments_and_layout_do_not_change_the_identity():
    uncommented_source = build_candidate_source("func([1, 2]); x = 'a'")
    assert compute_identity(uncommented_source) == compute_identity(
        "# why\n\n" + build_candidate_source('func([0x1,\n 2,])  # so\nx = "a"')
    )


@pytest.mark.parametrize(
    ("first_body", "second_body"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 1", "x = True"),
        ("x = y", "x = 'y'"),
        ("x[1:]", "x[:1]"),
        ("f([1], 2)", "f([1, 2])"),
        ("if x:\n y\n z", "if x:\n y\nz"),
        ("{**a, b: c}", "{b: a, **c}"),
        ("'one'", "'two'"),
    ],
)
def test_any_other_edit_changes_the_identity(first_body, second_body):
    assert compute_identity(build_candidate_source(first_body)) != compute_identity(build_candidate_source(second_body))


def test_the_hash_is_the_same_on_every_python():
    assert fingerprint_source(SAMPLE)[:16] == "83e9cbb6f0076a01"


def test_a_builtin_keeps_its_identity_when_its_module_and_class_are_renamed():
    builtin = BUILTINS["random"]
    renamed = replace(builtin, module=BUILTINS["gp-hvi"].module, class_name="GpHvi")
    assert load_builtin(renamed).identity == load_builtin(builtin).identity


def test_each_name_and_version_has_its_own_identity():
    names = ("random", "added-later", "also-added-later")
    builtins = [replace(BUILTINS["random"], name=name, version=version) for name in names for version in (1, 2, 3)]
    assert len({load_builtin(builtin).identity for builtin in builtins}) == 9


def test_a_program_keeps_its_identity_when_the_source_of_an_imported_builtin_is_edited(monkeypatch):
    source, read_module = build_candidate_source(top="from baselines import GpHvi"), bundle.read_module
    original = load_from_source(source, "x")
    monkeypatch.setattr(bundle, "read_module", lambda name: read_module(name)._replace(source="renamed = True"))
    edited = load_from_source(source, "x")
    assert edited.program != original.program
    assert edited.identity == original.identity


@pytest.mark.parametrize(
    ("statement", "changes_identity"),
    [
        ("from baselines import GpHvi", True),
        ("import baselines; baselines.GpHvi", True),
        ("from baselines.gp import GaussianProcess", True),
        ("from baselines import Nsga2", False),
        ("import scipy", False),
    ],
)
def test_an_incremented_version_changes_the_identity_of_importing_programs(monkeypatch, statement, changes_identity):
    source, builtin = build_candidate_source(top=statement), BUILTINS["gp-hvi"]
    original_identity = compute_identity(source)
    monkeypatch.setitem(BUILTINS, builtin.name, replace(builtin, version=builtin.version + 1))
    assert (compute_identity(source) != original_identity) == changes_identity
