"""Tests of the standard performance measures against naive implementations of their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reports import Analysis, Results

BUDGET = 30


@pytest.fixture(scope="module")
def regrets():
    """The best regret after each evaluation of four runs. One stops early, and one fails."""
    rng = np.random.default_rng(0)
    return [
        np.minimum.accumulate(10 ** rng.uniform(low, 4, size)) for low, size in ((-10, 30), (-3, 30), (0, 12), (-9, 9))
    ]


@pytest.fixture(scope="module", params=[1, -1], ids=["minimised", "maximised"])
def analysis(request, regrets):
    sign, run = request.param, {"algorithm": "a", "problem": "p"}
    runs = pd.DataFrame(
        {**run, "repeat": range(4), "regret": [curve[-1] for curve in regrets], "budget": BUDGET, "dim": 2}
    )
    runs = runs.assign(evaluations=list(map(len, regrets)), status=["ok"] * 3 + ["error"], maximise=sign < 0)
    curves = [
        pd.DataFrame(
            {**run, "repeat": repeat, "evaluation": np.arange(len(curve)) + 1, "value": sign * (curve + repeat)}
        )
        for repeat, curve in enumerate(regrets)
    ]
    return Analysis(Results(runs, curves=pd.concat(curves).drop_duplicates("value").sample(frac=1, random_state=0)))


def test_aocc(analysis, regrets):
    padded = np.array([np.pad(curve, (0, BUDGET - len(curve)), "edge") for curve in regrets[:3]])
    areas = 1 - (np.log10(np.clip(padded, 1e-8, 1e2)) + 8).mean(axis=1) / 10
    assert analysis.aocc["mean"].item() == pytest.approx(areas.sum() / 4)
    assert analysis.secondary_scores["aocc"].item() == pytest.approx(areas.sum() / 4)


def test_ecdf(analysis, regrets):
    for frame in (analysis.ecdf, analysis.ecdf_by_problem):
        grid = frame["evaluations"].tolist()
        assert (grid[0], grid[-1]) == (1, BUDGET)
        hits = [sum(curve[:n].min() <= t for curve in regrets[:3] for t in np.logspace(2, -8, 51)) for n in grid]
        assert frame["share"].tolist() == pytest.approx(np.array(hits) / (4 * 51))


@pytest.mark.parametrize("target", [10, 0.1, 1e-8])
def test_ert(analysis, regrets, target):
    evaluation_count = BUDGET + sum(min((curve > target).sum() + 1, len(curve)) for curve in regrets[:3])
    successes = sum(curve[-1] <= target for curve in regrets[:3])
    assert analysis.ert.loc[0, [f"ert_{target:g}", f"successes_{target:g}"]].tolist() == [
        evaluation_count / successes,
        successes,
    ]


def test_regret_is_not_pooled_across_dimensions_and_an_algorithm_needs_all_its_curves(make_sweep):
    results = make_sweep(2, 4, 1, (10,), single=True)
    curves = results.curves.query("algorithm != 'random' or problem != 'problem1'")
    panels = Analysis(Results(results.runs, curves=curves)).ecdf.groupby("panel")["algorithm"].nunique()
    assert panels.to_dict() == {"Regret, 5 variables": 1, "Regret, 10 variables": 2}


def test_hypervolume_targets_are_fractions_of_the_best_run(make_runs):
    curves = pd.DataFrame({"algorithm": "a", "problem": "p0", "repeat": [0, 0, 1], "evaluation": [2, 5, 3]})
    analysis = Analysis(
        Results(make_runs({"a": [[100, 90, 0]]}, budget=10), curves=curves.assign(value=[50.0, 100, 90]))
    )
    assert analysis.ert.loc[0, ["ert_0.1", "ert_0.01"]].tolist() == [(5 + 3 + 10) / 2, 5 + 10 + 10]
    assert analysis.ecdf["share"].iloc[[0, 1, -1]].tolist() == pytest.approx([0, 4 / 153, (51 + 11) / 153])


def test_probability_of_improvement_and_its_interval(make_runs):
    rng = np.random.default_rng(0)
    a, b = rng.integers(3, 9, (3, 8)), rng.integers(1, 8, (3, 6))

    def compute_probability(*samples, axis=-1):
        pairs = zip(samples[:3], samples[3:], strict=True)
        return np.mean([stats.mannwhitneyu(x, y, axis=axis).statistic / 48 for x, y in pairs], axis=0)

    actual = Analysis(Results(make_runs({"a": a, "b": b}))).improvement.iloc[0]
    interval = stats.bootstrap(
        [*a, *b], compute_probability, method="percentile", n_resamples=4000, rng=0
    ).confidence_interval
    assert actual.probability == pytest.approx(compute_probability(*a, *b))
    assert [actual.low, actual.high] == pytest.approx(list(interval), abs=0.015)


def test_cocos_gap_is_a_geometric_mean_that_failures_cannot_improve(make_runs):
    runs = make_runs({"a": [[2, 2], [2, 2]], "b": [[1, 1], [1, 1]]}).assign(gap=[0.1, 0.001, -1, 0.1, 1, 1, 1, 1])
    analysis = Analysis(Results(runs.assign(status=["ok"] * 7 + ["error"])))
    np.testing.assert_allclose(analysis.secondary_scores["coco_gap"], [(0.1 * 0.001 * 1e-5 * 0.1) ** 0.25, np.nan])
