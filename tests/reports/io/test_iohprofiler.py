"""Tests of IOHprofiler's directory format against the real logger and iohinspector."""

import json

import ioh
import numpy as np
import pytest

import harness
from reports import (
    Analysis,
    Evaluations,
    ReportError,
    Results,
    export_evaluations,
    label_runs,
    read_results,
)

BUDGET = 40


def log_runs(directory, name, problems, lengths=(BUDGET, BUDGET)):
    """Log runs of `problems` to `directory`, close the logger, and return each run's values."""
    logger = ioh.logger.Analyzer(root=str(directory.parent), folder_name=directory.name, algorithm_name=name)
    rng, runs = np.random.default_rng(0), []
    for problem in problems:
        problem.attach_logger(logger)
        for length in lengths:
            points = rng.integers(2, size=(length, problem.meta_data.n_variables))
            runs.append([problem(x if "Integer" in repr(problem) else rng.uniform(-5, 5, len(x))) for x in points])
            problem.reset()
    logger.close()
    return runs


@pytest.fixture(scope="module")
def harness_directory(tmp_path_factory, save_data):
    directory = tmp_path_factory.mktemp("ioh")
    options = {"budget": BUDGET, "repeats": 2, "baselines": "none", "store": directory / "store"}
    comparison = harness.run("random", suite="bbob", problems="bbob-f1-5d,bbob-f21-5d", **options)
    save_data(directory / "results", comparison.results)
    harness.export(comparison, directory / "export", "ioh")
    return directory


def test_the_real_loggers_values_are_read_back(tmp_path):
    problems = [ioh.get_problem(1, 3, 2), ioh.get_problem(8, 1, 3)]
    values = log_runs(tmp_path / "logs", "theirs", problems, (BUDGET, 9))
    results = read_results(tmp_path)
    assert results.runs["problem"].tolist() == ["bbob-f1-2d"] * 2 + ["bbob-f8-3d"] * 2
    assert results.runs[["evaluations", "budget", "status"]].to_numpy().tolist() == [[40, 40, "ok"], [9, 40, "ok"]] * 2
    for number, (_, curve) in enumerate(results.curves.groupby(["problem", "repeat"])):
        best = np.minimum.accumulate(values[number]) - problems[number // 2].optimum.y
        steps = np.flatnonzero(np.diff(best, prepend=np.inf))
        assert curve["evaluation"].tolist() == list(steps + 1)
        assert curve["value"].tolist() == pytest.approx(best[steps], abs=1e-9)
        assert results.runs["regret"][number] == curve["value"].iloc[-1]


def test_a_maximised_function_is_read_as_such(tmp_path):
    values = log_runs(tmp_path / "logs", "theirs", [ioh.get_problem("OneMax", 1, 30, ioh.ProblemClass.PBO)])
    analysis = Analysis(read_results(tmp_path / "logs"))
    assert analysis.curve_measures == {"OneMax-f1-30d": "maximum"}
    assert analysis.runs["value"].tolist() == list(map(max, values))


def test_external_logs_are_compared_with_harness_runs_only_at_the_same_budget(harness_directory, tmp_path):
    problems = [ioh.get_problem(number, 1, 5) for number in (1, 21)]
    log_runs(tmp_path / "over", "one too many", problems, (BUDGET + 1, BUDGET + 1))
    log_runs(tmp_path / "long", "longer", problems, (3 * BUDGET, 3 * BUDGET))
    pairs = Analysis(read_results([harness_directory / "results", tmp_path / "over", tmp_path / "long"])).comparisons
    compared_pairs = pairs[pairs["problems"] > 0].iloc[:, :3].to_numpy().tolist()
    assert [({a, b}, problems) for a, b, problems in compared_pairs] == [({"random", "one too many"}, 2)]


def test_the_export_reads_back_and_iohinspector_agrees_with_it(harness_directory):
    iohinspector = pytest.importorskip("iohinspector")
    analysis, imported = (Analysis(read_results(harness_directory / name)) for name in ("results", "export"))
    assert imported.runs["regret"].tolist() == analysis.runs["regret"].tolist()
    assert imported.aocc["mean"].tolist() == pytest.approx(analysis.aocc["mean"].tolist())

    manager = iohinspector.DataManager()
    manager.add_folder(str(harness_directory / "export"))
    data = manager.load(monotonic=True, include_meta_data=True)
    assert set(data["function_name"]) == {"Sphere", "Gallagher101"}
    scaled = iohinspector.metrics.transform_fval(data, lb=1e-8, ub=1e2)
    areas = iohinspector.metrics.get_aocc(scaled, BUDGET, free_vars=["function_id"]).sort_values("function_id")
    # iohinspector counts the first evaluation twice, and omits the last.
    endpoint_corrections = (
        scaled.to_pandas().groupby(["function_id", "data_id"])["eaf"].agg(np.ptp).groupby("function_id").mean()
    )
    assert analysis.aocc["mean"].tolist() == pytest.approx(
        list(areas["AOCC"].to_numpy() + endpoint_corrections / BUDGET)
    )

    # iohinspector's ECDF is the limit for infinitely many targets, so round it down to COCO's 51 targets.
    grid = analysis.ecdf["evaluations"].tolist()
    data = data.select("data_id", "evaluations", "raw_y")
    run_ecdfs = iohinspector.metrics.get_data_ecdf(data, f_min=1e-8, f_max=1e2, eval_values=grid, free_vars=["data_id"])
    reached = (np.floor(50 * run_ecdfs["eaf"]) + (run_ecdfs["raw_y"] <= 1e2)) / 51
    assert analysis.ecdf["share"].tolist() == pytest.approx(reached.groupby(run_ecdfs["evaluations"]).mean().tolist())
    assert analysis.ecdf["share"].tolist() == pytest.approx(
        run_ecdfs.groupby("evaluations")["eaf"].mean().tolist(), abs=0.02
    )


def test_failed_infeasible_and_hypervolume_runs_round_trip_through_the_export(make_runs, tmp_path):
    runs = make_runs({"a/b": [[4.0, np.nan, np.nan]]}, "best", budget=3, evaluations=3, maximise=True)
    runs = runs.assign(status=["ok", "ok", "error"], feasible=[2, 0, 2])
    front = make_runs({"a/b": [[], [7.0]]}, budget=3, evaluations=3, status="ok")
    x, f, g = np.array([["u"], ["v"], ["w"]], dtype=object), np.array([[9.0], [2], [4]]), np.array([[1], [0], [0]])
    rows = [*label_runs(Results(runs)), *label_runs(Results(front))]
    logs = [(f, g), (f, g + 1), (f, g), (np.hstack([f, f]), g)]
    exported = [Evaluations(row, x, *log, np.array([[2, 7.0]])) for row, log in zip(rows, logs, strict=True)]
    export_evaluations(exported, tmp_path / "out", "ioh")
    imported = Analysis(read_results(tmp_path / "out"))
    assert imported.curve_measures == {"p0": "maximum", "p1": "hv"}
    assert imported.runs[["failed", "poor"]].to_numpy().tolist() == [[0, 0], [0, 1], [1, 0], [0, 0]]
    assert imported.curves["value"].tolist() == [2, 4, 0, 7]
    with pytest.raises(ReportError, match="already exists"):
        export_evaluations(exported, tmp_path / "out", "ioh")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda metadata: metadata.pop("algorithm"), "not in IOHprofiler's format"),
        (lambda metadata: metadata["scenarios"][0].update(path="../other.dat"), "outside its directory"),
        (lambda metadata: metadata["scenarios"][0].update(path="gone.dat"), "Cannot read .*gone.dat"),
        (lambda metadata: metadata["scenarios"][0]["runs"].append({}), "lists 3 runs"),
        (lambda metadata: metadata["scenarios"][0]["runs"].pop(), None),
    ],
)
def test_corrupt_logs_are_rejected_and_a_truncated_run_fails(tmp_path, change, message):
    log_runs(tmp_path / "logs", "theirs", [ioh.get_problem(1, 1, 2)])
    [file] = (tmp_path / "logs").glob("*.json")
    metadata = json.loads(file.read_text())
    change(metadata)
    file.write_text(json.dumps(metadata))
    if message:
        with pytest.raises(ReportError, match=message):
            read_results(file)
    else:
        assert read_results(file).runs["status"].tolist() == ["ok", "error"]
