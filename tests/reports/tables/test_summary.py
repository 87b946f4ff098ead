from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reports import Results


def test_six_algorithms_fit_eighty_columns(make_results, capture_summary):
    text = capture_summary(make_results(6, 7, 3, budget=10), width=80)
    assert max(map(len, text.splitlines())) <= 80
    for expected in ("normalised HV", "better/unclear/worse", "Wilcoxon p", "relative to this set", "Verdict"):
        assert expected in text
    assert text.count("±") >= 6 * 7 + 6


def test_a_hundred_algorithms_give_a_truncated_summary_that_includes_the_baselines(make_runs, capture_summary):
    runs = make_runs({f"a{n}": [[n + 1, n + 1.5]] * 3 for n in range(100)})
    text = capture_summary(runs.assign(role=np.where(runs["algorithm"] == "a0", "baseline", "candidate")), width=80)
    assert len(text.splitlines()) < 120
    assert "100  a0" in text
    assert "80 more algorithms" in text


def test_marks_show_each_test_outcome_against_the_candidate(make_runs, capture_summary):
    runs = make_runs(
        {
            "mine": [[5, 5.1, 5.2]] * 2,
            "high": [[9, 9.1, 9.2]] * 2,
            "low": [[1, 1.1, 1.2]] * 2,
            "same": [[5, 5.1, 5.3]] * 2,
        }
    )
    text = capture_summary(runs.assign(role=np.where(runs["algorithm"] == "mine", "candidate", "baseline")))
    assert "p0 5.100 ± 0.10 9.100 ± 0.10 + 5.133 ± 0.15 ≈ 1.100 ± 0.10 −" in text
    assert "Use high" in text
    assert "mine ranks 3rd of 4: it beats low, loses to high, and shows no clear difference from same." in text


def test_failures_are_grouped_and_show_the_line(make_runs, capture_summary):
    traceback = 'Traceback:\n  File "mine.py", line 7, in __call__\n    y = xs[n]\nIndexError'
    runs = make_runs({"mine": [[0, 0], [0, 0]]}, status="error", line=7, traceback=traceback)
    text = capture_summary(runs.assign(error=[f"IndexError: index {n}" for n in range(4)]))
    assert "mine: error in 4 runs on p0 and p1 IndexError: index 0 mine.py, line 7: y = xs[n]" in text
    assert "Every run failed" in text


def test_untrusted_text_is_escaped(make_runs, capture_summary):
    name = "[bold]\x1b[2J:smile:[/x]"
    text = capture_summary(make_runs({name: [[0]], "b": [[1]]}).assign(status=["error", "ok"], error="\x1b]0;x\x07[/]"))
    assert "\x1b" not in text
    assert "[bold]\\x1b[2J:smile:[/x]: error" in text


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"a": [[1]]}, "nothing to compare it with"),
        ({"a": [[0, 0]] * 7, "b": [[0, 0]] * 7, "c": [[0, 0]] * 7}, "Every hypervolume is 0: no run"),
        ({"a": [[1, 2]] * 7, "b": [[1, 2]] * 7, "c": [[1, 2]] * 7}, "a shares first place: it equals b and c"),
        ({"a": [[2]], "b": [[1]]}, "not shown to differ from b (too few runs for a test)"),
        ({"a": [[2]] * 6, "b": [[1]] * 6}, "Use a"),
        ({"a": [[2], []], "b": [[], [1]]}, "none can be compared"),
        ({"a": [[2, 3], [0, 0]], "b": [[1, 2, 1], [0]]}, "Every hypervolume is 0 on p1"),
        ({"a": [[2], [1]], "b": [[1], []]}, "leaves out p1"),
    ],
)
def test_sparse_data_gets_an_accurate_verdict(make_runs, capture_summary, values, expected):
    text = capture_summary(make_runs(values))
    assert expected in text
    assert "nan" not in text.lower().split()


@pytest.mark.parametrize("flag", ["memorised", "deterministic"])
def test_a_flagged_leader_is_not_recommended(make_runs, capture_summary, flag):
    runs = make_runs({"a": [[2]] * 8, "b": [[1]] * 8})
    text = capture_summary(runs.assign(flags=np.where(runs["algorithm"] == "a", flag, "")))
    assert f"is flagged {flag}" in text
    assert "Use a" not in text


def test_a_faster_choice_is_named_only_under_equal_timing_conditions(make_runs, capture_summary):
    runs = make_runs({"slow": [[10]] * 6, "quick": [[9]] * 6}).assign(wall_s=np.repeat([50.0, 2.0], 6))
    assert "If time matters, quick is 25× faster than slow, with hypervolume 10% lower" in capture_summary(runs)
    text = capture_summary(runs.assign(machine=np.repeat(["laptop", "server"], 6), overloaded=runs.index == 0))
    assert "If time matters" not in text
    assert "unlike conditions (laptop; server)" in text
    assert "overloaded while timing slow" in text


def test_model_wait_is_reported_separately_from_run_time(make_runs, capture_summary):
    text = capture_summary(make_runs({"agent": [[-1]]}, "best", wall_s=2.0, model_wait_s=40.0, tokens=1500))
    assert "2.0 s a run, plus 40 s waiting for its model, and uses 1,500 tokens" in text


def test_a_search_needs_no_runs(make_search, capture_summary):
    search = make_search("s", 1, 1, 10)
    best = search.loc[search["fitness"].idxmax()]
    assert f"the fittest of 10 candidates was {best['name']}" in capture_summary(
        Results(pd.DataFrame(), searches=search)
    )
    assert "no working algorithm" in capture_summary(Results(pd.DataFrame(), searches=search.assign(status="error")))


@pytest.mark.parametrize("flag", ["memorised", "blind"])
def test_the_recommendation_skips_a_flagged_algorithm(make_runs, capture_summary, flag):
    runs = make_runs({"cheat": [[9]] * 6, "good": [[8]] * 6, "quick": [[7]] * 6, "weak": [[1]] * 6}, role="candidate")
    runs["wall_s"] = runs["algorithm"].map({"good": 50.0, "weak": 20.0}).fillna(1.0)
    runs["flags"] = runs["algorithm"].map({"cheat": flag, "quick": flag})
    check = {"algorithm": "cheat", "rival": "good", "public_lead": 0.125, "secret_lead": -0.3, "memorised": True}
    verdict = capture_summary(Results(runs, secret=pd.DataFrame([check]))).partition("Verdict")[2]
    assert f"Flagged, and not recommended: cheat ({flag}) and quick ({flag})." in verdict
    assert "Use good" in verdict and "If time matters" not in verdict


def test_the_users_best_algorithm_is_described_after_a_leading_baseline(make_runs, capture_summary):
    runs = make_runs({f"a{n}": [[9 - n]] * 6 for n in range(8)})
    text = capture_summary(runs.assign(role=np.where(runs["algorithm"] == "a0", "baseline", "candidate")))
    assert "Verdict Use a0: it beats a1, a2, a3 and 4 others." in text
    assert "a1 ranks 2nd of 8: it beats a2, a3, a4 and 3 others, and loses to a0." in text


def test_a_users_problem_shows_its_reference_its_failures_and_how_to_debug(beam_results, capture_summary):
    command = "harness debug " + "long/" * 200 + "mine.py"
    text = capture_summary(replace(beam_results, runs=beam_results.runs.assign(debug=command)), width=80)
    assert f"  {command}\n" in text
    for expected in (
        "first on problem1, repeat 1, seed 71",
        "chosen automatically for problem1 (cost 2, stiffness -2)",
        "random on problem1, 2 times: No mesh at 0.13 first at height=0.13",
        "Some runs of random found no feasible point",
        "Dropped from the race early: nsga3.",
    ):
        assert expected in " ".join(text.split())
    assert "tied" not in text


def test_a_sweep_prints_the_tests_of_each_budget(make_sweep, capture_summary):
    text = capture_summary(make_sweep(2, 6, 1, (10, 20, 30)))
    assert all(f"moead-ei at budget {budget} against" in text for budget in (10, 20, 30))
    assert "on 6 problems at budget 30" in text and "18 problems" not in text


def test_values_far_from_zero_are_printed_with_enough_digits(make_runs, capture_summary):
    text = capture_summary(make_runs({"a": [[1e9 + 0.25]], "b": [[1e9 + 0.75]]}, "best"))
    assert "1000000000.25" in text and "1000000000.75" in text


def test_runs_without_feasible_points_are_not_ranked(make_runs, capture_summary):
    text = capture_summary(
        make_runs({"a": [[np.nan] * 2], "b": [[np.nan] * 2]}, "best", objectives=1, feasible=0, status="ok")
    )
    assert "No run found a feasible point" in text and "none feasible ‡" in text
