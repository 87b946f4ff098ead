"""Tests that the acquisition function of `qparego` does not depend on BoFire's default."""

import pytest

import baselines
from harness.candidates import load_algorithm
from harness.results.provenance import get_builtin_defaults

strategies = pytest.importorskip("bofire.strategies.api")


class StrategyCreated(Exception):
    """The exception that ends the run before the first model fit."""


@pytest.mark.parametrize(("params", "expected"), [({}, "qNEI"), ({"acquisition": "qLogNEI"}, "qLogNEI")])
@pytest.mark.parametrize(("strategy_name", "objective_count"), [("SoboStrategy", 1), ("QparegoStrategy", 2)])
def test_acquisition_is_passed_explicitly(monkeypatch, params, expected, strategy_name, objective_count):
    def record_acquisition(acquisition_function, **arguments):
        raise StrategyCreated(type(acquisition_function).__name__)

    monkeypatch.setattr(getattr(strategies, strategy_name), "make", record_acquisition)
    with pytest.raises(StrategyCreated, match=f"^{expected}$"):
        baselines.Qparego(4, 2, [[0, 0], [1, 1]], seed=0, **params)(lambda x: x[:objective_count])


def test_default_acquisition_is_in_the_provenance():
    assert get_builtin_defaults([load_algorithm("qparego"), load_algorithm("random")]) == {
        "qparego": "window=500 acquisition=qNEI"
    }


def test_unknown_acquisition_is_rejected_by_name():
    with pytest.raises(ValueError, match=r"acquisition must be one of .*qLogNEI.*not 'qUCB'"):
        baselines.Qparego(4, 2, [[0, 0], [1, 1]], acquisition="qUCB")
