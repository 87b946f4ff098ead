"""Tests that a built-in's behaviour changes only with its declared version, which keys its stored runs."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import builtin_outputs
import numpy as np
import pytest
from builtin_outputs import PIN_NAMES, check_pin, read_pins

import harness
import suites
from baselines import RandomSearch
from baselines.contract.registry import BUILTINS
from suites import scorer
from suites.builtin.catalogue import FACTORIES

TASK_PIN_NAMES = ["problem/bin-packing", "problem/tsp", "problem/circle-packing"]
EXTRA_MODULES = {"torch": "bofire", "optuna": "optuna"}


@pytest.mark.parametrize("pin_name", PIN_NAMES)
def test_behaviour_matches_the_pin_of_the_declared_version(pin_name):
    builtin = BUILTINS.get(pin_name.removeprefix("algorithm/"))
    if builtin and builtin.extra:
        pytest.importorskip(EXTRA_MODULES[builtin.extra])
    check_pin(pin_name, read_pins().get(pin_name))


def test_no_two_factories_share_a_stored_name():
    assert len(set(FACTORIES.values())) == len(builtin_outputs.FACTORIES_BY_NAME)


@pytest.mark.parametrize("pin_name", TASK_PIN_NAMES)
def test_a_changed_shared_helper_fails_the_pin_of_each_task(pin_name, monkeypatch):
    def reshape_return_value(return_value, shape, description):
        return np.nan_to_num(np.asarray(return_value, dtype=float).reshape(shape))

    # The tasks import the function by name, so its code is replaced, as an edit would replace it.
    monkeypatch.setattr(scorer.parse_numeric_array, "__code__", reshape_return_value.__code__)
    pin = read_pins()[pin_name]
    with pytest.raises(AssertionError, match=f"set version={pin['version'] + 1} in suites/builtin/catalogue.py"):
        check_pin(pin_name, pin)


def test_a_changed_algorithm_fails_its_pin_until_a_new_version_is_recorded(monkeypatch, tmp_path):
    pins_path = tmp_path / "pins.json"
    pins_path.write_bytes(builtin_outputs.PINS_PATH.read_bytes())
    monkeypatch.setattr(builtin_outputs, "PINS_PATH", pins_path)
    monkeypatch.setattr(RandomSearch, "search", lambda self, archive, rng: archive.evaluate(rng.random((99, 2)) ** 2))
    pin_name, version = "algorithm/random", BUILTINS["random"].version + 1

    builtin_outputs.record_pins([])
    with pytest.raises(AssertionError, match=f"set version={version} in baselines/contract/registry.py"):
        check_pin(pin_name, read_pins()[pin_name])

    monkeypatch.setitem(BUILTINS, "random", replace(BUILTINS["random"], version=version))
    with pytest.raises(AssertionError, match=f"no pin for version {version}"):
        check_pin(pin_name, read_pins()[pin_name])

    builtin_outputs.record_pins([])
    check_pin(pin_name, read_pins()[pin_name])


def test_incremented_version_invalidates_only_the_runs_of_that_builtin(monkeypatch, tmp_path, request):
    store_path, stored_rows = tmp_path / "store.sqlite", set()
    request.addfinalizer(suites.hash_definition.cache_clear)

    def list_new_runs():
        suites.hash_definition.cache_clear()
        options = {"suite": "tsp", "problems": "tsp-50,tsp-100", "repeats": 1, "jobs": 1, "store": store_path}
        harness.run("nearest-neighbour", baselines="none", **options)
        with closing(sqlite3.connect(store_path)) as database:
            query = "SELECT problem, key, created FROM runs WHERE json_extract(settings, '$.purpose') = 'benchmark'"
            new_rows = set(database.execute(query)) - stored_rows
        stored_rows.update(new_rows)
        return sorted(problem for problem, *_ in new_rows)

    assert list_new_runs() == ["tsp-100", "tsp-50"]
    assert list_new_runs() == []
    factory, builtin = FACTORIES["tsp-50"], BUILTINS["nearest-neighbour"]
    monkeypatch.setitem(FACTORIES, "tsp-50", factory._replace(version=factory.version + 1))
    assert list_new_runs() == ["tsp-50"]
    monkeypatch.setitem(BUILTINS, builtin.name, replace(builtin, version=builtin.version + 1))
    assert list_new_runs() == ["tsp-100", "tsp-50"]
