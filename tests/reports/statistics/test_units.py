"""Tests that rankings, tests and verdicts are invariant to an objective's origin, scale, sign and penalty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reports import Analysis, Results
from reports.tables.catalogue import build_tables
from reports.tables.verdict import render_verdict

UNIT_DEPENDENT_COLUMNS = ["mean", "opponent_mean", "difference", "low", "high", "t", "hedges_g"]


def compute_conclusions(results):
    analysis = Analysis(results)
    frames = [
        analysis.ranking,
        analysis.comparisons.drop(columns=["change", "change_low", "change_high"]),
        analysis.improvement,
        analysis.friedman,
        analysis.ecdf,
    ]
    frames += [analysis.welch.drop(columns=UNIT_DEPENDENT_COLUMNS), analysis.secondary_scores, analysis.ert]
    [cells] = (table.rows for table in build_tables(analysis)["Problems"] if table.name == "per_problem")
    return frames, [render_verdict(analysis)[0], [[(cell.bold, cell.mark) for cell in row] for row in cells]]


def assert_same_conclusions(first, second):
    for first_frame, second_frame in zip(first[0], second[0], strict=True):
        pd.testing.assert_frame_equal(first_frame, second_frame, rtol=1e-4)
    assert first[1] == second[1]


@pytest.mark.parametrize(("seed", "problems", "paired"), [(0, 2, False), (1, 7, False), (2, 2, True)])
def test_single_objective_conclusions_are_invariant(make_runs, seed, problems, paired):
    rng = np.random.default_rng(seed)
    runs = make_runs({name: rng.normal(2 * n, 1, (problems, 6)) for n, name in enumerate("abc")}, "best", paired=paired)
    penalised = (runs["best"] > 3.5) & (not paired)
    scale, shift = (rng.uniform(*ends, problems)[runs["problem"].factorize()[0]] for ends in ((-12, 12), (-1e6, 1e6)))
    expected = compute_conclusions(Results(runs.assign(best=runs["best"].mask(penalised, 10))))
    assert "better" in set(expected[0][1]["verdict"])
    for sign, penalty in ((1, 1e3), (-1, 1e12)):
        best = sign * 10**scale * (runs["best"].mask(penalised, penalty) + shift)
        assert_same_conclusions(compute_conclusions(Results(runs.assign(best=best, maximise=sign < 0))), expected)


def test_multi_objective_conclusions_are_invariant(make_results):
    """Scale every hypervolume. The reference point transforms with the objectives, so a shift would change none."""
    results = make_results(3, 7, 3, budget=10)
    factors = dict(
        zip(results.runs["problem"].unique(), 10 ** np.random.default_rng(0).uniform(-30, 30, 7), strict=True)
    )
    runs, curves = results.runs, results.curves
    scaled = replace(
        results,
        runs=runs.assign(hv=runs["hv"] * runs["problem"].map(factors)),
        curves=curves.assign(value=curves["value"] * curves["problem"].map(factors)),
    )
    assert_same_conclusions(compute_conclusions(scaled), compute_conclusions(results))


def test_reference_points_far_from_zero_are_distinguished(make_runs):
    runs = make_runs({"a": [[1, 2]]}).assign(reference=["1000000000001 1", "1000000000002 1"])
    assert len(Analysis(Results(runs)).per_problem) == 2
