import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from reports import ReportError, Results, compute_table_frames
from reports.tables import catalogue


def draw_noisy_repeats(means, seed=0, repeats=5, sd=0.01):
    return np.random.default_rng(seed).normal(np.array(means, float)[:, None], sd, (len(means), repeats)).tolist()


def test_means_and_tests_are_those_of_pandas_and_scipy(make_results, make_tables):
    runs = make_results(4, 8, 4, budget=20).runs.drop(index=[0, 5, 6])
    tables = make_tables(runs)
    means = runs.pivot_table(index="problem", columns="algorithm", values="hv")
    times = runs.pivot_table(index="problem", columns="algorithm", values="wall_s")
    normalised = means.div(means.max(axis=1), axis=0)
    ranking = tables["ranking"].set_index("algorithm")
    assert list(ranking.index) == list(normalised.mean().sort_values(ascending=False).index)
    for column, expected in {
        "score": normalised.mean(),
        "score_sd": normalised.std(),
        "mean_rank": means.rank(axis=1, ascending=False).mean(),
        "wall_s": times.mean(),
    }.items():
        assert ranking[column].to_dict() == pytest.approx(expected.to_dict())
    samples = runs.groupby(["algorithm", "problem"])["hv"].apply(list)
    assert len(tables["welch"]) == 6 * 8
    for row in tables["welch"].itertuples():
        test = stats.ttest_ind(samples[row.algorithm, row.problem], samples[row.opponent, row.problem], equal_var=False)
        assert row.p == pytest.approx(test.pvalue)
    for row in tables["comparisons"].itertuples():
        a, b = row.algorithm, row.opponent
        assert row.p == pytest.approx(stats.wilcoxon((means[a] - means[b]) / means[[a, b]].max(axis=1)).pvalue)
        assert row.p_paper == pytest.approx(stats.wilcoxon(normalised[a], normalised[b]).pvalue)
        assert row.time_p == pytest.approx(stats.wilcoxon(np.log(times[a] / times[b])).pvalue)
        assert row.time_p_paper == pytest.approx(stats.wilcoxon(times[a], times[b]).pvalue)
        assert row.speedup_paper == pytest.approx(times[b].mean() / times[a].mean())
        assert (row.speedup > 1) == (row.speedup_paper > 1)
    assert tables["friedman"]["p"][0] == pytest.approx(stats.friedmanchisquare(*means.T.to_numpy()).pvalue)


def test_friedman_matches_known_values(make_runs, make_tables):
    # Nine algorithms on twelve problems have χ² = Σ (rank sum − 60)² / 90, so 49.91 needs squares that sum to 4,492.
    rng = np.random.default_rng(0)
    ranks = (np.arange(9) + rng.normal(0, 2.5, (5000, 12, 9))).argsort().argsort() + 1
    selected_ranks = ranks[((ranks.sum(axis=1) - 60) ** 2).sum(axis=1) == 4492][0]
    test = make_tables(make_runs({f"a{n}": selected_ranks[:, n, None] for n in range(9)}))["friedman"].iloc[0]
    assert (f"{test.chi2:.2f}", f"{test.p:.1e}", f"{test.cd:.2f}") == ("49.91", "4.3e-08", "3.47")


@pytest.mark.parametrize("column", ["hv", "best"])
@settings(derandomize=True, max_examples=4, deadline=None)
@given(seed=st.integers(0, 1000))
def test_a_third_algorithm_changes_nothing_about_a_pair(make_runs, make_tables, column, seed):
    rng = np.random.default_rng(seed)
    values = {"a": rng.uniform(1, 2, (8, 3)), "b": rng.uniform(1, 1.7, (8, 3)), "c": rng.lognormal(0, 2, (6, 2))}
    runs = make_runs(values, column).assign(wall_s=rng.lognormal(size=60))
    runs["role"] = runs["algorithm"].map({"a": "candidate"}).fillna("baseline")
    alone, joined = (
        make_tables(frame)["comparisons"].set_index(["algorithm", "opponent"]).loc["a", "b"]
        for frame in (runs[runs["algorithm"] != "c"], runs)
    )
    set_relative = ["p_paper", "p_holm", "time_p_holm"]
    pd.testing.assert_series_equal(alone.drop(set_relative), joined.drop(set_relative))


def test_deterministic_repeats_are_not_evidence(make_runs, make_tables):
    runs = make_runs({"fixed": [[2.0] * 5] * 3, "b": draw_noisy_repeats([1, 1, 1])})
    assert make_tables(runs)["comparisons"]["verdict"][0] == "better"
    tables = make_tables(runs.assign(flags=np.where(runs["algorithm"] == "fixed", "deterministic", "")))
    assert tables["welch"]["p"].isna().all()
    assert set(tables["welch"]["note"]) == {"deterministic"}
    assert tables["comparisons"].loc[0, ["better", "untested", "observations"]].tolist() == [0, 3, 3]
    assert tables["comparisons"]["verdict_p"][0] == pytest.approx(2 / 6**3)  # one of six values on each problem
    assert tables["per_problem"].query("algorithm == 'fixed'")["sd"].isna().all()


def test_a_pair_with_a_failed_run_has_no_verdict(make_runs, make_tables):
    runs = make_runs({"a": draw_noisy_repeats([2] * 8), "b": draw_noisy_repeats([1] * 8)}, status="ok", wall_s=1.0)
    runs.loc[runs["algorithm"] == "b", "wall_s"] = 0.1
    runs.loc[len(runs) - 1, ["status", "hv"]] = ["timeout", 0.0]
    tables = make_tables(runs)
    pair = tables["comparisons"].iloc[0]
    assert (pair.verdict, pair.time_verdict, pair.better, pair.untested) == ("no verdict", "no verdict", 7, 1)
    assert np.isnan([pair.p, pair.speedup, pair.speedup_paper]).all()
    assert tables["ranking"]["efficient"].tolist() == [True, False]
    assert tables["per_problem"]["mean"].iloc[-1] == pytest.approx(0.8, abs=0.02)


def test_outcomes_use_holm(make_runs, make_tables):
    same = [1.0, 2, 3]
    pair = make_tables(make_runs({"a": [[4, 5, 6], same, same], "b": [same] * 3}))["comparisons"].iloc[0]
    assert (pair.better_raw, pair.better, pair.tied) == (1, 0, 3)


def test_equal_values_have_no_variance_despite_rounding(make_runs, make_tables):
    welch = make_tables(make_runs({"a": [[0.1] * 3, [0.7] * 3], "b": [[0.1] * 7, [0.3] * 7]}))["welch"]
    assert welch[["outcome", "note"]].to_numpy().tolist() == [["tied", "no variance"], ["untested", "no variance"]]


def test_skipping_a_hard_problem_does_not_improve_the_rank(make_runs, make_tables):
    ranking = make_tables(make_runs({"all": [[10], [10], [1]], "some": [[9], [9]], "third": [[1], [1], [10]]}))[
        "ranking"
    ]
    assert ranking["algorithm"].tolist() == ["all", "some", "third"]
    assert ranking["score"].tolist() == pytest.approx([1, 0.9, 0.1])


def test_one_incomplete_algorithm_does_not_reduce_the_ranked_problems(make_runs, make_tables):
    ranking = make_tables(make_runs({"a": [[1], [4], [4], [4]], "b": [[2]] * 4, "stray": [[9]]}))["ranking"]
    assert ranking["algorithm"].tolist() == ["a", "b", "stray"]
    assert ranking["rank"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("column", "values"),
    [("budget", [200, 400]), ("dim", [5, 6]), ("reference", ["1 2", "1 3"]), ("definition", ["x", "y"])],
)
def test_problems_with_different_settings_are_never_pooled(make_runs, make_tables, column, values):
    cells = make_tables(make_runs({"a": [[1, 5]]}).assign(**{column: values}))["per_problem"]
    assert cells["problem"].tolist() == [f"p0 ({column} {value})" for value in values]
    assert cells["mean"].tolist() == [1, 5]


def test_disguise_keys_are_instances_of_one_problem(make_runs, make_tables):
    runs = make_runs({"a": [[1, 3, 9]]}, definition="d").assign(
        disguise=["k1", "k2", ""], reference=["1 2", "1.0 2", ""]
    )
    assert make_tables(runs)["per_problem"]["mean"].tolist() == [2, 9]


def test_one_label_with_two_sources_is_two_algorithms(make_runs, make_tables):
    ranking = make_tables(make_runs({"a": [[1, 2]]}).assign(source=["old", "new"]))["ranking"]
    assert ranking["algorithm"].tolist() == ["a (source new)", "a (source old)"]


def test_variants_are_named_by_their_parameters_and_model(make_runs, make_tables):
    runs = make_runs({"a": [[3, 2, 1]]}).assign(source=["x", "y", "z"], params=["", "k=2", ""], model=["", "", "m"])
    assert make_tables(runs)["ranking"]["algorithm"].tolist() == ["a", "a (k=2)", "a (model m)"]


def test_win_rate_matches_manual_calculation_with_negative_values_and_a_failure(make_runs, make_tables):
    runs = make_runs({"a": [[-5, -3]], "b": [[-4, -3]], "c": [[-9, np.nan]]}, "best")
    scores = make_tables(runs)["ranking"].set_index("algorithm")["score"]
    assert scores.to_dict() == {"a": 4.5 / 8, "c": 4 / 8, "b": 3.5 / 8}


def test_regret_is_tested_where_each_repeat_has_its_own_optimum(make_runs, make_tables):
    runs = make_runs({"far": draw_noisy_repeats([2] * 6), "near": draw_noisy_repeats([1] * 6)}, "regret")
    pair = make_tables(runs.assign(best=runs["regret"] - 300 * runs["repeat"]))["comparisons"].iloc[0]
    assert (pair.algorithm, pair.better, pair.verdict) == ("near", 6, "better")


def test_different_machines_get_no_time_verdict(make_runs, make_tables):
    runs = make_runs({"a": [[2]] * 7, "b": [[1]] * 7}).assign(wall_s=np.repeat([1.0, 9.0], 7))
    assert make_tables(runs)["comparisons"]["time_verdict"][0] == "faster"
    tables = make_tables(runs.assign(machine=runs["algorithm"], overloaded=runs.index == 0))
    assert tables["comparisons"]["time_verdict"][0] == "unlike machines"
    assert tables["ranking"]["timing"].tolist() == ["overloaded", "other_machine"]


def test_anytime_and_igd_plus_match_manual_calculation(make_runs, make_tables):
    run = {"algorithm": "a", "problem": "p0", "repeat": 0}
    tables = make_tables(
        make_runs({"a": [[4, 0]]}, budget=10),
        curves=pd.DataFrame({**run, "evaluation": [3, 6], "value": [2.0, 4.0]}),
        fronts=pd.DataFrame({**run, "f1": [0.5], "f2": [2.0], "f3": np.nan}),
        true_fronts=pd.DataFrame({"problem": "p0", "f1": [0.0, 1.0], "f2": [2.0, 0.0]}),
    )
    assert tables["anytime"]["mean"][0] == pytest.approx((3 * 2 + 5 * 4) / 10 / 2)
    assert tables["igd_plus"]["mean"][0] == pytest.approx((0.5 + 2) / 2)


def test_many_algorithms_are_compared_with_baselines_and_leader_only(make_runs, make_tables):
    runs = make_runs({f"a{n}": [[n + 1]] for n in range(100)})
    tables = make_tables(runs.assign(role=np.where(runs.index < 2, "baseline", "candidate")))
    assert len(tables["comparisons"]) == 99 + 98 + 97


def test_invalid_frames_are_rejected(make_runs, make_tables):
    runs = make_runs({"a": [[1.0]]}, status="ok")
    for invalid_runs, message in [
        (runs[:0], "no runs"),
        (runs.drop(columns="repeat"), "no repeat column"),
        (pd.concat([runs, runs]), "twice"),
        (runs.assign(hv=np.inf), "no finite hv"),
    ]:
        with pytest.raises(ReportError, match=message):
            make_tables(invalid_runs)


def test_several_budgets_are_not_more_problems(make_runs, make_tables):
    means = {50: [2, 2, 2, 2, 2, 0.99], 100: [2] * 6, 400: [2, 2, 2, 0.7, 0.8, 0.9]}
    parts = {
        budget: make_runs({"a": draw_noisy_repeats(problem_means), "b": draw_noisy_repeats([1] * 6, 1)}, budget=budget)
        for budget, problem_means in means.items()
    }
    sweep, separate_tables = (
        make_tables(pd.concat(parts.values())),
        {budget: make_tables(runs) for budget, runs in parts.items()},
    )
    for name, stacked in (("ranking", "sweeps"), ("comparisons", "sweep_comparisons")):
        for budget, rows in sweep[stacked].groupby("value"):
            pd.testing.assert_frame_equal(
                rows.drop(columns=["by", "value"]).reset_index(drop=True), separate_tables[budget][name]
            )
    assert (sweep["sweep_comparisons"]["p"] < 0.05).tolist() == [False, True, False]
    for name in ("comparisons", "improvement", "mean_ranks"):
        pd.testing.assert_frame_equal(sweep[name], separate_tables[400][name])
    assert sorted(sweep["welch"]["p_holm"]) == sorted(
        p for tables in separate_tables.values() for p in tables["welch"]["p_holm"]
    )


def test_a_disguise_is_not_another_problem(make_runs, make_tables):
    undisguised = make_runs({"a": [[2]] * 3, "b": [[1]] * 3}, definition="d", disguise="")
    pair = make_tables(pd.concat([undisguised, undisguised.assign(disguise="key", repeat=1)]))["comparisons"].iloc[0]
    assert (pair.problems, pair.p) == (3, 0.25)


def test_a_pair_is_compared_at_the_largest_budget_that_both_ran(make_runs, make_tables):
    runs = [make_runs({"a": [[2]], "b": [[1]]}, budget=50), make_runs({"a": [[4]], "c": [[8]]}, budget=90)]
    pairs = make_tables(pd.concat(runs))["comparisons"].set_index(["algorithm", "opponent"])
    assert pairs["gap"].dropna().to_dict() == {("a", "b"): 0.5, ("c", "a"): 0.5}


def test_each_dimension_gets_a_ranking(make_runs, make_tables):
    runs = make_runs({"a": [[2], [1]], "b": [[1], [2]]}).assign(dim=[5, 10] * 2)
    assert make_tables(runs)["sweeps"].empty
    sweeps = make_tables(runs.assign(problem=["f5-5d", "f5-10d"] * 2))["sweeps"]
    assert sweeps.query("rank == 1")[["by", "value", "algorithm"]].to_numpy().tolist() == [
        ["dim", 5, "a"],
        ["dim", 10, "b"],
    ]


def test_a_task_is_tested_instance_by_instance(task_results, make_tables):
    tables = make_tables(task_results)
    assert tables["welch"]["p"][0] == tables["comparisons"]["verdict_p"][0] == 2 / 2**6
    assert tables["ranking"]["score"].tolist() == [1, 0.5, 0]
    assert set(tables["comparisons"]["verdict"]) == {"better"}
    assert set(make_tables(task_results.runs.assign(paired=False))["comparisons"]["verdict"]) == {"unclear"}
    assert tables["published"]["name"].tolist() == ["A paper", "mine", "best-fit", "first-fit"]
    renumbered = task_results.runs.assign(original_repeat=task_results.runs["repeat"], repeat=np.roll(np.arange(18), 2))
    pd.testing.assert_frame_equal(make_tables(renumbered)["welch"], tables["welch"])


def test_a_deterministic_task_needs_no_test(make_runs, make_tables):
    runs = make_runs(
        {"grid": [[2.5] * 3], "solved": [[2.6] * 3]}, "best", paired=True, maximise=True, flags="deterministic"
    )
    assert make_tables(runs)["comparisons"].loc[0, ["algorithm", "verdict"]].tolist() == ["solved", "better"]


@pytest.mark.parametrize("column", ["best", "regret"])
def test_a_run_without_a_feasible_point_is_infeasible_and_not_failed(make_runs, make_tables, column):
    runs = make_runs({"finds": [[5, 6, 7, 8, 9]], "lost": [[np.nan] * 5], "crash": [[np.nan]]}, column, evaluations=10)
    runs = runs.assign(status=["ok"] * 10 + ["error"], feasible=[4] * 5 + [0] * 6, constraints=1)
    tables = make_tables(runs.assign(first_feasible=[1, 2, 3, 4, 9] + [np.nan] * 6))
    assert tables["ranking"][["algorithm", "failed"]].to_numpy().tolist() == [["finds", 0], ["lost", 0], ["crash", 1]]
    assert tables["comparisons"]["verdict"][0] == "better"
    actual = tables["feasibility"][["feasible_share", "first_feasible", "poor"]].to_numpy()
    np.testing.assert_allclose(actual, [[0.4, 3, 0], [0, np.inf, 5], [np.nan, np.nan, 0]])


def test_three_repeats_are_too_few_for_a_rank_test(make_runs, make_tables):
    runs = make_runs({"a": [[1, 2, 3], [1, 2, 3, 4]], "b": [[7, 8, 9], [6, 7, 8, 9]]}, "best")
    actual = make_tables(runs)["welch"][["outcome", "note"]].to_numpy().tolist()
    assert actual == [["untested", "too few repeats"], ["better", ""]]


def test_dropped_algorithms_change_nothing_for_the_rest(make_runs, make_tables):
    runs = make_runs(
        {"a": draw_noisy_repeats([2, 2]), "b": draw_noisy_repeats([1, 1]), "lucky": [[9, 9]], "early": [[1]]}
    )
    raced = runs.assign(dropped_after=runs["algorithm"].map({"lucky": 2, "early": 1}))
    tables, rest = make_tables(raced), make_tables(runs[raced["dropped_after"].isna()])
    for name in ("ranking", "comparisons", "per_problem"):
        pd.testing.assert_frame_equal(tables[name], rest[name])
    assert tables["dropped"][["algorithm", "dropped_after"]].to_numpy().tolist() == [["lucky", 2], ["early", 1]]
    assert make_tables(raced.dropna(subset="dropped_after"))["ranking"]["runs"].tolist() == [1, 1]


def test_a_failed_algorithm_is_marked_wherever_it_is_named(make_sweep, beam_results, make_tables):
    sweep = make_sweep(3, 2, 2, (10, 20))
    sweep.runs.loc[sweep.runs["algorithm"] == "random", "status"] = "timeout"
    seen = set()
    for results, name in ((sweep, "random"), (beam_results, "ImprovedScalarizedEI")):
        for table in (table for section in catalogue.build_tables(make_tables(results)).values() for table in section):
            if table.header_kind:
                cells = [row[table.headers.index(name)] for row in table.rows]
            else:
                cells = [cell for row in table.rows for cell in row if cell.text == name]
            assert all(cell.mark == "!" for cell in cells), table.name
            assert ("! has failed runs" in table.full_caption) == bool(cells), table.name
            seen |= {table.name} if cells else set()
    assert seen >= {"mean_ranks", "welch", "anytime", "igd_plus", "ert", "ranking_by_budget", "feasibility"}


def test_searches_are_compared_within_the_tokens_that_all_spent(capture_summary):
    rows = {"candidate": [0, 1, 2, 0, 1], "search": list("aaabb"), "fitness": [0.1, 0.2, 0.9, np.nan, 0.5]}
    searches = pd.DataFrame(rows).assign(tokens=[10, 10, 10, 5, 20], dropped_after=[None, None, None, 6, None])
    results = Results(pd.DataFrame(), searches=searches)
    summary = compute_table_frames(results)["searches"]
    assert summary[["fitness_at_equal_tokens", "failed", "dropped"]].to_numpy().tolist() == [[0.2, 0, 0], [0.5, 0, 1]]
    assert "Within 25 tokens each, b reached 0.500 and a reached 0.200." in capture_summary(results)
