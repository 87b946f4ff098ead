import csv
import json
from dataclasses import replace

import pandas as pd
import pytest

from reports import Analysis, ReportError, Results, filter_results, merge_results, read_results


@pytest.fixture
def results(make_results):
    base_results = make_results(2, 3, 2, budget=10)
    return replace(base_results, runs=base_results.runs.assign(seed=lambda runs: 2**62 + runs["repeat"], source="s"))


@pytest.mark.parametrize("single", [False, True])
def test_every_frame_round_trips_exactly(save_data, tmp_path, make_results, make_search, single):
    results = replace(make_results(2, 3, 2, single=single, budget=10), searches=make_search("s", 2, 2, 6))
    loaded = read_results([save_data(tmp_path, results)])
    for name in ("runs", "curves", "fronts", "true_fronts", "notes", "searches"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(results, name), check_exact=True)
    assert loaded.provenance == results.provenance


def test_special_text_is_escaped_and_round_trips(save_data, tmp_path, make_runs):
    names = ["=1+1", "'=x", "@a", "-b", "NA", "007", "1e5", 'a,"b";c', "算法"]
    runs = make_runs({name: [[-1.5]] for name in names}, "best", error="+cmd\n\n  two lines", key="12e3")
    loaded = read_results(save_data(tmp_path, Results(runs))).runs
    pd.testing.assert_frame_equal(loaded, runs)
    with (tmp_path / "runs.csv").open(encoding="utf-8", newline="") as file:
        formula_cells = {cell for row in csv.reader(file) for cell in row if cell.startswith(tuple("=+-@"))}
    assert formula_cells == {"-1.5"}


def test_a_directory_in_format_1_opens(tmp_path):
    (tmp_path / "runs.csv").write_text("algorithm,problem,repeat,status,hv\n'=a,p,0,ok,2.5\n")
    (tmp_path / "curves.csv").write_text("algorithm,problem,repeat,evaluation,value\n'=a,p,0,1,2.5\n")
    manifest = {"format": 1, "files": {"results": ["runs.csv", "curves.csv"]}, "provenance": [{"seed": 3}]}
    (tmp_path / "results.json").write_text(json.dumps(manifest))
    for source in (tmp_path, tmp_path / "runs.csv"):
        assert Analysis(read_results(source)).anytime[["algorithm", "mean"]].to_numpy().tolist() == [["=a", 2.5]]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ('{"format": 99}', "upgrade"),
        ("[1]", "not written by harness"),
        ('{"format": 2, "files": {"results": ["/etc/passwd"]}, "provenance": []}', "damaged"),
        ('{"format": 1, "files": {"results": ["../mine.csv"]}, "provenance": []}', "damaged"),
    ],
)
def test_an_invalid_manifest_is_rejected(save_data, tmp_path, results, manifest, message):
    (tmp_path / "results.json").write_text(manifest)
    for action in (lambda: read_results(tmp_path), lambda: save_data(tmp_path, results)):
        with pytest.raises(ReportError, match=message):
            action()
    assert (tmp_path / "results.json").read_text() == manifest


def test_designs_sources_and_failed_evaluations_round_trip_exactly(save_data, tmp_path, beam_results, task_results):
    designs = beam_results.designs["problem1"].assign(
        material=lambda rows: rows["material"].map({"steel": "007", "alloy": "=1"})
    )
    designs = designs.rename(columns={"height": "@Height", "plies": "budget"})
    results = replace(beam_results, designs={"problem1": designs}, sources={"a b/__init__.py": "x = 'é'\r\n"})
    loaded = read_results(save_data(tmp_path / "beam", results))
    pd.testing.assert_frame_equal(loaded.designs["problem1"], designs, check_exact=True)
    assert loaded.designs["problem1"].attrs == {"objectives": ["cost", "stiffness"]}
    assert ",'=1," in (tmp_path / "beam/designs/problem1.csv").read_text()
    assert loaded.sources == results.sources
    for name in ("evaluation_failures", "secret"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(beam_results, name))
    assert loaded.runs["automatic_reference"].all() and set(loaded.runs["objective_signs"]) == {"1 -1"}
    pd.testing.assert_frame_equal(
        read_results(save_data(tmp_path / "task", task_results)).published, task_results.published
    )


def test_any_problem_gets_a_unique_designs_file_inside_the_directory(save_data, tmp_path, make_runs):
    names = ["../up", "a/b", "A_B", "a b", "CON", ".", "x" * 300, "梁"]
    runs = pd.concat([make_runs({"a": [[1]]}).assign(problem=name) for name in names])
    row = pd.DataFrame({"algorithm": ["a"], "repeat": 0, "evaluation": 1})
    designs = {name: row.assign(x=number) for number, name in enumerate(names)}
    loaded = read_results(save_data(tmp_path, Results(runs, designs=designs))).designs
    assert [loaded[name]["x"].item() for name in names] == list(range(len(names)))
    assert {file.stem for file in (tmp_path / "designs").iterdir()} == {
        "up",
        "a_b",
        "A_B_2",
        "a_b_3",
        "_CON",
        "unnamed",
        "x" * 80,
        "梁",
    }


def test_a_link_among_the_sources_is_not_followed(save_data, tmp_path, beam_results):
    (tmp_path / "key").write_text("secret")
    source = save_data(tmp_path / "out", beam_results) / "algorithms/mine.py"
    source.unlink()
    source.symlink_to(tmp_path / "key")
    assert read_results(tmp_path / "out").sources == {}


def test_merged_designs_are_nondominated_and_conflicting_sources_are_both_kept(make_runs):
    def make_part(name, cost, stiffness):
        designs = pd.DataFrame({"algorithm": name, "repeat": 0, "evaluation": 1, "cost": cost, "stiffness": stiffness})
        designs.attrs["objectives"] = ["cost", "stiffness"]
        return Results(
            make_runs({name: [[1]]}, objective_signs="1 -1"), designs={"p0": designs}, sources={"m.py": name}
        )

    merged = merge_results([make_part("a", [1, 3], [1, 5]), make_part("b", [2, 4], [6, 9])])
    assert merged.designs["p0"]["cost"].tolist() == [1, 2, 4]
    assert merged.sources == {"m.py": "a", "2/m.py": "b"}


def test_a_sweep_keeps_its_repeats_and_each_budgets_curves(save_data, tmp_path, make_results, make_tables):
    parts = [make_results(2, 2, 2, budget=budget) for budget in (10, 20)]
    merged = read_results([save_data(tmp_path / str(number), make_part) for number, make_part in enumerate(parts)])
    merged = read_results(save_data(tmp_path / "both", merged))
    assert set(merged.runs["repeat"]) == {1, 2}
    separate_means = [mean for make_part in parts for mean in make_tables(make_part)["anytime"]["mean"]]
    assert make_tables(merged)["anytime"]["mean"].tolist() == pytest.approx(separate_means)


def test_filtering_accepts_names_labels_and_patterns(make_sweep, beam_results):
    sweep = make_sweep(3, 2, 1, (10, 20))
    filtered = filter_results(sweep, ["RANDOM", "moead*"], ["problem1 (budget 20)", "problem2"])
    expected_keys = {
        (name, *rest)
        for name in ("random", "moead-ei")
        for rest in (("problem1", 20), ("problem2", 10), ("problem2", 20))
    }
    for frame in (filtered.runs, filtered.curves, filtered.fronts):
        assert set(frame[["algorithm", "problem", "budget"]].itertuples(index=False, name=None)) == expected_keys
    random_only = filter_results(replace(beam_results, sources={"random.py": "", "nsga3.py": ""}), ["random"])
    assert (
        list(random_only.sources),
        random_only.designs,
        len(random_only.secret),
        len(random_only.evaluation_failures),
    ) == (
        ["random.py"],
        {},
        0,
        2,
    )


@pytest.mark.parametrize(
    ("algorithms", "problems", "message"),
    [
        (["nsga-2"], [], "no algorithm 'nsga-2'. Did you mean nsga2?"),
        ([], ["zdt*"], "no problem 'zdt.'. They have p0 and p1"),
        (["mine"], ["p1"], "no run of mine on p1"),
    ],
)
def test_a_filter_without_matches_lists_the_available_names(make_runs, algorithms, problems, message):
    with pytest.raises(ReportError, match=message):
        filter_results(Results(make_runs({"nsga2": [[1], [1]], "mine": [[1]]})), algorithms, problems)


def test_a_run_in_two_directories_counts_once(save_data, tmp_path, results):
    merged = read_results([save_data(tmp_path / "a", results), save_data(tmp_path / "b", results)])
    assert [len(merged.runs), len(merged.curves), len(merged.true_fronts), len(merged.provenance)] == [
        *(len(results.runs), len(results.curves), len(results.true_fronts), 1)
    ]


def test_a_rerun_of_one_seed_replaces_its_timeout(save_data, tmp_path, make_runs):
    finished = make_runs({"a": [[2]]}, status="ok", seed=5, source="s", key="a" * 32)
    timed_out = finished.assign(status="timeout", hv=0.0, key="b" * 32)
    directories = [save_data(tmp_path / "a", Results(finished)), save_data(tmp_path / "b", Results(timed_out))]
    assert read_results(directories).runs["hv"].tolist() == [2]


def test_other_seeds_become_further_repeats_and_keep_their_curves(save_data, tmp_path, results):
    other = replace(
        results,
        runs=results.runs.assign(seed=results.runs["seed"] + 9, hv=results.runs["hv"] * 2),
        curves=results.curves.assign(value=results.curves["value"] * 2),
    )
    (tmp_path / "outside.csv").write_text("algorithm,problem,repeat,hv\nx,problem1,1,3\n")
    merged = read_results(
        [save_data(tmp_path / "a", results), save_data(tmp_path / "b", other), tmp_path / "outside.csv"]
    )
    merged = read_results(save_data(tmp_path / "merged", merged))
    harness_runs = merged.runs.query("algorithm != 'x'").set_index(["algorithm", "problem", "repeat"])
    assert set(harness_runs.index.get_level_values("repeat")) == {1, 2, 3, 4}
    assert merged.curves.groupby(harness_runs.index.names)["value"].last().to_dict() == harness_runs["hv"].to_dict()
    assert set(map(int, harness_runs["seed"])) == {2**62 + n for n in (1, 2, 10, 11)}


@pytest.mark.parametrize("identity_columns", [[], ["key"], ["seed", "source"]])
def test_a_renumbered_run_is_still_the_same_run(save_data, tmp_path, make_runs, identity_columns):
    directories = [
        save_data(
            tmp_path / str(n),
            Results(
                make_runs({"a": [[n]]}, key=f"{n:032x}", seed=n, source="s").filter(
                    ["algorithm", "problem", "repeat", "hv", *identity_columns]
                )
            ),
        )
        for n in (1, 2)
    ]
    merged = save_data(tmp_path / "merged", read_results(directories))
    assert sorted(read_results([merged, *directories]).runs["hv"]) == [1, 2]


def test_different_problem_definitions_keep_separate_curves_and_true_fronts(save_data, tmp_path, results):
    first = replace(results, runs=results.runs.assign(definition="one"))
    second = replace(
        results,
        runs=results.runs.assign(definition="two", budget=20),
        true_fronts=results.true_fronts.assign(f1=results.true_fronts["f1"] - 5),
    )
    merged = read_results([save_data(tmp_path / "a", first), save_data(tmp_path / "b", second)])
    distances = (
        Analysis(read_results(save_data(tmp_path / "merged", merged))).igd_plus.groupby("problem")["mean"].mean()
    )
    assert distances["problem1 (budget 10)"] < 1 < 4 < distances["problem1 (budget 20)"]


def test_searches_merge_without_runs(save_data, tmp_path, make_search):
    full_search, other = make_search("s", 1, 1, 8), make_search("s", 1, 1, 5, seed=1)
    searches = {"early": full_search[:3], "resumed": full_search, "other": other}
    directories = [
        save_data(tmp_path / name, Results(pd.DataFrame(), searches=rows)) for name, rows in searches.items()
    ]
    assert read_results(directories).searches["search"].value_counts().to_dict() == {"s": 8, "s (2)": 5}
