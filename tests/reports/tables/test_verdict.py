"""Tests of the verdict's text and of its invariances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports import Analysis, ReportError, Results, merge_results, read_results
from reports.statistics.rescoring import compute_volumes
from reports.tables.verdict import render_verdict
from suites.metrics.hypervolume import compute_hypervolume

SEEDED = settings(derandomize=True, max_examples=8, deadline=None)
VERDICT_COLUMNS = ["verdict", "verdict_p", "note", "observations"]


def make_front_results(fronts, reference):
    """Return results for `fronts`, {algorithm: a front per repeat}, with the automatic reference point `reference`."""
    import moocore

    settings = {"problem": "own", "objectives": 2, "automatic_reference": True, "definition": "d1"}
    settings["reference"] = " ".join(map(repr, map(float, reference)))
    runs, points = [], []
    for algorithm, repeats in fronts.items():
        for repeat, front in enumerate(repeats):
            run = {"algorithm": algorithm, "repeat": repeat}
            runs.append(settings | run | {"hv": moocore.hypervolume(front, ref=reference)})
            points += [run | {"problem": "own", "f1": f1, "f2": f2} for f1, f2 in front]
    return Results(pd.DataFrame(runs), fronts=pd.DataFrame(points))


def draw_fronts(rng, offset, start=0.0, end=1.0):
    positions = np.linspace(start, end, 20) + rng.uniform(0, 0.002, (5, 20))
    return np.stack([positions, 1 - np.sqrt(positions) + offset], axis=2)


def get_pair(results, *names):
    pairs = Analysis(results).comparisons
    return pairs[pairs["algorithm"].isin(names) & pairs["opponent"].isin(names)].iloc[0]


@SEEDED
@given(seed=st.integers(0, 999), scale=st.floats(1e-3, 1e6), shift=st.floats(-1e3, 1e3))
def test_a_verdict_with_an_automatic_reference_point_is_invariant_to_third_algorithms_and_units(seed, scale, shift):
    rng = np.random.default_rng(seed)
    pair = {"a": draw_fronts(rng, 0), "b": draw_fronts(rng, rng.uniform(0, 0.001))}
    expected = Analysis(make_front_results(pair, [1.1, 1.1])).head_to_head.compare_quality("a", "b")
    all_fronts = {name: fronts * [1, scale] + shift for name, fronts in ({"weak": draw_fronts(rng, 3)} | pair).items()}
    actual = Analysis(make_front_results(all_fronts, np.array([1.1, 5 * scale]) + shift)).head_to_head.compare_quality(
        "a", "b"
    )
    assert (actual.outcome, actual.p) == (expected.outcome, pytest.approx(expected.p, abs=0.02))


def test_a_verdict_that_another_reference_point_reverses_requests_an_explicit_reference():
    rng = np.random.default_rng(0)
    fronts = {"narrow": draw_fronts(rng, 0, 0.05, 0.9), "wide": draw_fronts(rng, 0.03, 0, 0.9)}
    for reference in ([1, 1.1], [1, 9]):
        analysis = Analysis(make_front_results(fronts, reference))
        assert analysis.comparisons["verdict"].tolist() == ["unclear"]
        assert render_verdict(analysis)[0].startswith("Which of narrow and wide is best depends on the reference point")


def test_results_with_their_own_automatic_reference_points_merge_in_any_order():
    rng = np.random.default_rng(0)
    fronts = {"a": draw_fronts(rng, 0), "b": draw_fronts(rng, 0.2)}
    parts = [make_front_results({"a": fronts["a"]}, [1.2, 1.1]), make_front_results({"b": fronts["b"]}, [1.1, 1.3])]
    expected = make_front_results(fronts, [1.2, 1.3]).runs
    for order in (parts, parts[::-1]):
        runs = merge_results(order).runs.sort_values(["algorithm", "repeat"])
        assert runs["hv"].tolist() == pytest.approx(expected["hv"].tolist())
        assert get_pair(merge_results(order), "a", "b")["verdict"] == "better"


@SEEDED
@given(seed=st.integers(0, 999), column=st.sampled_from(["hv", "best", "regret"]))
def test_the_order_of_rows_changes_no_sentence(make_runs, seed, column):
    rng = np.random.default_rng(seed)
    runs = make_runs({name: rng.lognormal(0.3 * index, 1, (3, 5)) for index, name in enumerate("abcd")}, column)
    first, second = (Analysis(Results(frame)) for frame in (runs, runs.sample(frac=1, random_state=seed)))
    pd.testing.assert_frame_equal(first.comparisons[VERDICT_COLUMNS], second.comparisons[VERDICT_COLUMNS])
    assert render_verdict(first) == render_verdict(second) and len(render_verdict(first)) <= 4


def test_only_the_instances_that_both_ran_are_compared(make_runs):
    runs = make_runs({"a": [[1, 2, 3, 4, *range(100, 108)]], "b": [[1, 2, 3, 4]]}, "regret")
    analysis = Analysis(Results(runs.assign(instance=runs["repeat"].astype(str))))
    assert render_verdict(analysis)[0] == "a shares first place: it equals b."
    assert analysis.welch["outcome"].tolist() == ["tied"]


def test_different_means_are_not_called_equal(make_runs):
    sentences = render_verdict(Analysis(Results(make_runs({"a": [[1, 4]], "b": [[2, 3.5]]}, "best"))))
    assert "best value 2.5 against 2.75" in sentences[1] and "equal" not in " ".join(sentences)


def test_a_diverged_run_overflows_no_test(make_runs):
    analysis = Analysis(Results(make_runs({"a": [[0.1, 0.2, 0.15, 0.12, 1e200]], "b": [[3, 4, 5, 6, 7]]}, "regret")))
    assert analysis.welch["p"][0] == pytest.approx(0.374, abs=1e-3)
    assert (analysis.welch["outcome"][0], analysis.comparisons["verdict"][0]) == ("tied", "unclear")


def test_a_sentence_names_the_problems_that_were_tested(make_runs):
    repeats = np.array([0, 0.01, 0.02, 0.03])
    runs = make_runs(
        {"a": [10 + repeats] * 6 + [12 + repeats] * 6, "b": [9.999 + repeats] * 12, "c": [5 + repeats] * 6}
    )
    assert render_verdict(Analysis(Results(runs)))[1].startswith("Against b, on 12 problems: hypervolume 9.1% higher")


@pytest.mark.parametrize(
    ("batches", "ratio", "expected"),
    [
        (("b1", "b1"), 1.5, "faster"),
        (("b1", "b1"), 1.03, "unclear"),
        (("b1", "b2"), 1.5, "unclear"),
        (("", ""), 5, "faster"),
    ],
)
def test_times_that_were_not_interleaved_need_more_than_any_drift(make_runs, batches, ratio, expected):
    runs = make_runs({"a": [[2] * 5] * 6, "b": [[1] * 5] * 6})
    seconds = np.repeat([1, ratio], 30) * np.random.default_rng(0).uniform(1, 1.01, 60)
    pair = get_pair(Results(runs.assign(wall_s=seconds, batch=np.repeat(batches, 30))), "a", "b")
    assert pair["time_verdict"] == expected and pair["speedup"] == pytest.approx(ratio, rel=0.01)
    assert (pair["speedup_low"] > 1) == (expected == "faster")


def test_a_row_names_its_measure_unit_and_direction(tmp_path, make_runs, capture_summary):
    runs = make_runs({"a": [[50, 51, 52, 53]], "b": [[40, 41, 42, 43]]}, "best")
    runs.assign(measure_name="yield", unit="t/ha", direction="Maximise").to_csv(tmp_path / "runs.csv", index=False)
    text = capture_summary(read_results(tmp_path / "runs.csv"))
    assert "Yield, t/ha (higher is better)" in text and "Use a" in text
    assert "yield 51.5 t/ha against 41.5 t/ha, 24% higher" in text


def test_compilation_is_reported_separately(make_runs, capture_summary):
    text = capture_summary(make_runs({"jit": [[1, 2]]}, wall_s=2.0, compile_s=1.9))
    assert "jit takes 2.0 s a run, of which 1.9 s is compilation." in text


def test_a_time_verdict_covers_the_problems_that_were_not_interleaved_too(make_runs):
    runs = make_runs({"a": [[1] * 5] * 3, "b": [[1] * 5] * 3})
    runs = runs.assign(wall_s=np.repeat([300, 0.4, 0.4, 1, 1, 1], 5), batch=np.repeat(["old", *["new"] * 5], 5))
    pair = get_pair(Results(runs), "a", "b")
    assert pair["time_verdict"] != "faster" and pair["speedup"] < 1


def make_checks(runs, **lead_fields):
    """Return `secret` rows in which `mine` passes both checks on `runs`, with `lead_fields` as overrides."""
    analysis, rows = Analysis(Results(runs)), []
    while missing_checks := analysis.build_recommendation(pd.DataFrame(rows)).find_missing_checks():
        for check in missing_checks:
            fields = (
                {"outcome": "confirmed"} | lead_fields if check.test == "lead" else {"outcome": "no inflation shown"}
            )
            rows.append(check._asdict() | fields)
    return pd.DataFrame(rows)


def test_of_two_checks_of_a_lead_the_unfavourable_one_takes_precedence(make_runs):
    runs = make_runs({"mine": [[2]] * 6, "other": [[1]] * 6}).assign(public=np.repeat([True, False], 6))
    checks = [make_checks(runs), make_checks(runs, outcome="not confirmed")]
    assert render_verdict(Analysis(Results(runs, secret=checks[0])))[0].startswith("Use mine")
    for order in (checks, checks[::-1]):
        assert "not confirmed" in render_verdict(Analysis(Results(runs, secret=pd.concat(order))))[0]


@pytest.mark.parametrize(("slowdown", "is_offered"), [(1.2, True), (20, False)])
def test_a_file_that_is_fast_only_on_public_problems_is_not_offered(make_runs, slowdown, is_offered):
    runs = make_runs({"slow": [[10]] * 6, "mine": [[9]] * 6, "weak": [[1]] * 6})
    runs = runs.assign(public=runs["algorithm"] == "mine", wall_s=np.repeat([50.0, 1, 1], 6))
    sentences = render_verdict(Analysis(Results(runs, secret=make_checks(runs, slowdown=slowdown))))
    assert sentences[-1].startswith("If time matters, mine") == is_offered


def test_a_baseline_file_in_a_result_of_format_2_is_unchecked(make_runs, save_data, tmp_path):
    runs = make_runs({"mine": [[2]] * 6, "nsga2": [[1]] * 6}, public=False, disguise="")
    results = Results(runs.assign(role=np.repeat(["baseline", "candidate"], 6)), sources={"mine.py": "pass"})
    headline = render_verdict(Analysis(read_results(save_data(tmp_path, results))))[0]
    assert headline == "mine ranks first: it beats nsga2 (unchecked on secret instances)."


def test_a_stated_direction_is_applied_or_rejected(make_runs, tmp_path):
    path, values = tmp_path / "runs.csv", {"a": [[10, 11, 12, 13]], "b": [[0, 1, 2, 3]]}
    make_runs(values, "best", measure="best", direction="max").to_csv(path, index=False)
    assert Analysis(read_results(path)).algorithms == ["a", "b"]
    make_runs(values, "regret", measure="regret", direction="max").to_csv(path, index=False)
    with pytest.raises(ReportError, match="the direction of the measure regret is min"):
        read_results(path)


@pytest.mark.parametrize("objective_count", [2, 5, 6])
def test_a_front_is_rescored_as_it_was_scored(objective_count):
    front = np.random.default_rng(0).dirichlet(np.ones(objective_count), 30)
    ideal, reference = front.min(axis=0), np.full(objective_count, 1.5)
    actual = compute_volumes([front], ideal, reference)[0] * np.prod(reference - ideal)
    assert actual == pytest.approx(compute_hypervolume(front, reference))


@pytest.mark.parametrize(("column", "values"), [("unit", ["g", "kg"]), ("direction", ["max", "min"])])
def test_one_problem_in_two_units_or_directions_is_rejected(make_runs, column, values):
    runs = make_runs({"a": [[1000, 1100]], "b": [[2, 3]]}, "best").assign(**{column: np.repeat(values, 2)})
    with pytest.raises(ReportError, match=f"p0 differ in {column}: {' and '.join(values)}"):
        Analysis(Results(runs))


def test_the_leader_is_not_one_that_loses_its_pair(make_runs):
    steady = 10 + np.arange(20) / 20
    risky = np.where(np.arange(20) < 13, steady - 0.1, steady + 20)
    analysis = Analysis(Results(make_runs({"risky": [risky], "steady": [steady]}, "best", paired=True)))
    assert analysis.algorithms == ["risky", "steady"]
    assert render_verdict(analysis)[0] == "Use steady: it beats risky."


def test_named_instances_pair_the_runs(make_runs):
    sizes = np.arange(1, 9) * 10.0
    runs = make_runs({"a": [sizes - 1], "b": [sizes[::-1]]}, "best").assign(instance=[*"abcdefgh", *"hgfedcba"])
    assert get_pair(Results(runs), "a", "b")[["verdict", "verdict_p"]].tolist() == ["better", 2 / 2**8]
