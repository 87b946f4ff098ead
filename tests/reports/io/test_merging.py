"""Tests that two runs are merged only if they have the same identity."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from reports import Analysis, Results, describe_imports, merge_results, read_results
from reports.results import RUN_KEY, replace_runs


def write_csv_files(directory, frames):
    paths = [directory / f"{index}.csv" for index in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        frame.to_csv(path, index=False)
    return paths


def test_a_users_seed_source_and_key_columns_identify_no_run(tmp_path, make_runs):
    frames = [make_runs({"a": [values]}, seed=7, source="table 2", key="k") for values in ([1, 1, 2], [3, 4, 5])]
    assert sorted(read_results(write_csv_files(tmp_path, frames)).runs["hv"]) == [1, 1, 2, 3, 4, 5]


def test_a_users_sources_that_differ_at_their_end_are_distinct(tmp_path, make_runs):
    frames = [make_runs({"a": [[1]]}, source=source) for source in ("published 2020", "published 2021")]
    algorithms = Analysis(read_results(write_csv_files(tmp_path, frames))).algorithms
    assert sorted(algorithms) == ["a (source published 2020)", "a (source published 2021)"]


@pytest.mark.parametrize("column", ["instance", "params", "model", "seed"])
def test_equal_scores_under_other_settings_are_other_runs(tmp_path, make_runs, column):
    frames = [make_runs({"a": [[1]]}, **{column: value}) for value in (1, 2)]
    assert len(read_results(write_csv_files(tmp_path, frames)).runs) == 2
    assert len(read_results(write_csv_files(tmp_path, [pd.concat(frames)])).runs) == 2


def test_files_that_number_their_own_repeats_keep_equal_scores(tmp_path, make_runs, save_data):
    paths = write_csv_files(tmp_path, [make_runs({"a": [[score]]}) for score in (9, 9, 8, 9)])
    results = read_results(paths)
    assert sorted(results.runs["hv"]) == [8, 9, 9, 9]
    assert "Renumbered 3 runs" in describe_imports(results.imports)[-1]
    assert sorted(read_results([save_data(tmp_path / "merged", results), *paths]).runs["hv"]) == [8, 9, 9, 9]


def test_secret_checks_are_preserved_in_a_part_without_runs(beam_results):
    merged = merge_results(
        [replace(beam_results, secret=pd.DataFrame()), Results(pd.DataFrame(), secret=beam_results.secret)]
    )
    assert len(merged.secret) == len(beam_results.secret) > 0


def generate_runs(rng, job_index, is_keyed):
    """Return runs with few distinct scores, seeds and repeats, so that unrelated runs collide. `wall_s` is unique."""
    rows = []
    for algorithm in rng.choice(["a", "=b", "007", "NA"], 2, replace=False):
        for problem in rng.choice(["p", "q, r"], rng.integers(1, 3), replace=False):
            for repeat in range(rng.integers(1, 4)):
                is_failed = rng.random() < 0.2
                score = {"hv": 0.0 if is_failed else rng.integers(1, 3), "status": "error" if is_failed else "ok"}
                rows.append({"algorithm": algorithm, "problem": problem, "repeat": repeat, **score})
    runs = pd.DataFrame(rows).assign(wall_s=rng.random(len(rows)), budget=rng.choice([10, 20]))
    if is_keyed:
        keys = [rng.bytes(16).hex() for _ in rows]
        return runs.assign(seed=2**62 + 10 * job_index + runs["repeat"], source="s0123456789a", key=keys)
    # The score of the first repeat differs between jobs, which shows that each has numbered its own repeats.
    return runs.assign(hv=runs["hv"].mask(runs["repeat"] == 0, 3 + job_index), seed=42, source="paper")


def summarise_runs(results):
    """Return a Counter of the runs in `results`, each joined with its curve."""
    keys = [*RUN_KEY, "budget"]
    joined = results.runs.merge(results.curves[[*keys, "value"]], on=keys, how="outer")
    columns = ["algorithm", "problem", "budget", "seed", "status", "hv", "wall_s", "value"]
    return Counter(joined[columns].itertuples(index=False, name=None))


@pytest.mark.parametrize("seed", range(5))
def test_saving_splitting_and_merging_preserves_every_run(tmp_path, save_data, seed):
    rng = np.random.default_rng(seed)
    jobs = [generate_runs(rng, index, is_keyed=rng.random() < 0.4) for index in range(4)]
    imported = read_results(write_csv_files(tmp_path, jobs))
    assert sorted(imported.runs["wall_s"]) == sorted(pd.concat(jobs)["wall_s"])
    curves = imported.runs[[*RUN_KEY, "budget"]].assign(evaluation=1, value=imported.runs["wall_s"])
    original = read_results(save_data(tmp_path / "whole", replace(imported, curves=curves)))
    expected = summarise_runs(replace(imported, curves=curves))
    assert summarise_runs(original) == expected

    # Each run goes into one directory, and some into a second.
    run_count = len(original.runs)
    owners = rng.permutation(run_count) % 3
    selections = [(owners == index) | (rng.random(run_count) < 0.2) for index in range(3)]
    directories = [
        save_data(tmp_path / f"part{index}", replace_runs(original, original.runs[selection]))
        for index, selection in enumerate(selections)
    ]
    merged = read_results(rng.permutation(directories))
    assert summarise_runs(merged) == expected
    read_count = np.sum(selections)
    totals = f"Runs: {read_count} read, {read_count - run_count} merged, 0 skipped, {run_count} reported."
    assert describe_imports(merged.imports)[0] == totals
