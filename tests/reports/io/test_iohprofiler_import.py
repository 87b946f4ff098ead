"""Tests of the import of logs that ioh's Analyzer writes under its various settings."""

import json
import re
import shutil
from types import SimpleNamespace

import ioh
import moocore
import numpy as np
import pytest

import harness
from harness.cli.report import report as report_command
from reports import Analysis, ReportError, read_results
from reports.tables.caveats import list_caveats

REFERENCE = (1.1, 3.0)


def create_logger(directory, name="search", **options):
    return ioh.logger.Analyzer(root=str(directory.parent), folder_name=directory.name, algorithm_name=name, **options)


def log_sphere_runs(logger, lengths, seed=0, problem=None):
    """Log one run for each of `lengths` with `logger`, close `logger`, and return each run's regrets."""
    rng, regrets = np.random.default_rng(seed), []
    if problem is None:
        problem = ioh.get_problem(1, 1, 2)
        problem.attach_logger(logger)
    for length in lengths:
        regrets.append(np.array([problem(x) for x in rng.uniform(-5, 5, (length, 2))]) - problem.optimum.y)
        problem.reset()
    logger.close()
    return regrets


def log_objectives(directory, name, runs, columns=("F2",)):
    """Log `runs` to `directory` by calling the logger directly, as IOHinspector's wrapper for pymoo does."""
    logger = create_logger(directory, name, triggers=[ioh.logger.trigger.ALWAYS])
    container = SimpleNamespace(**dict.fromkeys(columns, 0.0))
    logger.watch(container, list(columns))
    metadata = ioh.MetaData(0, 1, "Pair", 2, ioh.OptimizationType.MIN)
    for points in runs:
        logger.attach_problem(metadata)
        for number, (first, container.F2) in enumerate(points, 1):
            optimum = ioh.iohcpp.RealSolution([], 0)
            logger.call(ioh.LogInfo(number, first, 0, 0, 0, 0, 0, [0.0, 0.0], [], [], optimum, True))
        logger.reset()
    logger.close()


def test_a_directory_for_each_job_gives_the_same_runs_however_it_is_named(tmp_path, save_data):
    for job, zero_count in enumerate((1, 3, 2, 7)):  # Each job stops at the optimum, after its own number of steps.
        logger = create_logger(tmp_path / "logs" / f"job{job}")
        problem = ioh.get_problem("OneMax", 1, 4, ioh.ProblemClass.PBO)
        problem.attach_logger(logger)
        for x in [[0] * 4] * zero_count + [[1] * 4]:
            problem(x)
        problem.reset()
        logger.close()
    jobs = sorted((tmp_path / "logs").iterdir())
    expected = read_results(tmp_path / "logs")
    assert expected.runs[["best", "budget"]].to_numpy().tolist() == [[4, 8]] * 4
    assert read_results(jobs).runs.equals(expected.runs)
    assert read_results([tmp_path / "logs", jobs[0]]).runs.equals(expected.runs)
    assert len(read_results([save_data(tmp_path / "saved", expected), *jobs[::-1]]).runs) == 4


def test_a_copy_of_a_log_gets_a_warning(tmp_path):
    log_sphere_runs(create_logger(tmp_path / "first"), [5])
    shutil.copytree(tmp_path / "first", tmp_path / "second")
    assert any("identical to another log" in note for note in list_caveats(Analysis(read_results(tmp_path))))


def test_a_copy_of_a_log_that_states_its_seed_counts_once(tmp_path, save_data):
    for job in range(2):  # The attribute is constant, but the runs differ.
        logger = create_logger(tmp_path / "logs" / str(job))
        logger.set_experiment_attributes({"seed": "7"})
        log_sphere_runs(logger, [5, 5], seed=job)
    copy = shutil.copytree(tmp_path / "logs", tmp_path / "copy")
    for original in (tmp_path / "logs", save_data(tmp_path / "saved", read_results(tmp_path / "logs"))):
        results = read_results([original, copy])
        assert len(results.runs) == 4
        assert not any(record.action == "warning" for record in results.imports)


def test_experiment_attributes_distinguish_algorithms_but_seeds_do_not(tmp_path):
    regrets = []
    for job, attributes in enumerate(({"step": "1", "seed": "1"}, {"step": "1", "seed": "2"}, {"step": "2"}, {})):
        logger = create_logger(tmp_path / str(job))
        logger.set_experiment_attributes(attributes)
        regrets.append(log_sphere_runs(logger, [5], seed=job)[0].min())
    means = Analysis(read_results(tmp_path)).per_problem.set_index("algorithm")["mean"].to_dict()
    expected = {"search (step=1)": np.mean(regrets[:2]), "search (step=2)": regrets[2]}
    assert means == pytest.approx(expected | {"search (params none)": regrets[3]})


def test_sbox_is_not_bbob(tmp_path):
    regrets = []
    for suite in (ioh.suite.BBOB([1], [3], [2]), ioh.suite.SBOX([1], [3], [2])):
        logger = create_logger(tmp_path / suite.name)
        suite.attach_logger(logger)
        regrets.append(log_sphere_runs(logger, [5], problem=next(iter(suite)))[0].min())
    runs = read_results(tmp_path).runs
    assert runs[["problem", "instance"]].to_numpy().tolist() == [["bbob-f1-2d", "3"], ["sbox-f1-2d", "3"]]
    assert runs["regret"].tolist() == pytest.approx(regrets)


def test_quoted_numbers_are_numbers(tmp_path):
    log_sphere_runs(create_logger(tmp_path / "logs"), [9, 9])
    expected = read_results(tmp_path).runs
    [metadata_path], [data_path] = tmp_path.rglob("*.json"), tmp_path.rglob("*.dat")
    metadata = json.loads(metadata_path.read_text(), parse_int=str, parse_float=str) | {"maximization": "false"}
    metadata_path.write_text(json.dumps(metadata))
    data_path.write_text(re.sub(r"\S+", r'"\g<0>"', data_path.read_text()))
    assert read_results(tmp_path).runs.equals(expected) and "regret" in expected


def test_every_run_of_a_log_at_intervals_is_read_with_a_warning(tmp_path):
    trigger = ioh.logger.trigger.Each(10)
    regrets = log_sphere_runs(create_logger(tmp_path / "logs", triggers=[trigger]), [30] * 12)
    [metadata_path], [data_path] = tmp_path.rglob("*.json"), tmp_path.rglob("*.dat")
    assert 0 < len(json.loads(metadata_path.read_text())["scenarios"][0]["runs"]) < 11
    results = read_results(tmp_path)
    assert results.runs["status"].tolist() == ["ok"] * 12
    assert results.runs["regret"].tolist() == pytest.approx([values[9::10].min() for values in regrets])
    assert any("logged at fixed evaluations only" in note for note in list_caveats(Analysis(results)))

    with data_path.open("a") as file:
        file.write("evaluations raw_y\n10 1.5\n")
    assert read_results(tmp_path).runs["status"].tolist() == ["ok"] * 12 + ["error"]


@pytest.mark.parametrize("trigger", [ioh.logger.trigger.ALWAYS, ioh.logger.trigger.ON_IMPROVEMENT])
def test_a_complete_log_has_no_warning_and_names_its_unused_columns(tmp_path, trigger):
    options = {"triggers": [trigger], "additional_properties": [ioh.logger.property.RAWYBEST], "store_positions": True}
    log_sphere_runs(create_logger(tmp_path / "logs", **options), [30] * 3)
    records = [record[1:] for record in read_results(tmp_path).imports if record.action != "read"]
    assert records == [("skipped", 3, "column", "no table uses raw_y_best and the coordinates")]


@pytest.mark.parametrize(
    ("name", "message"), [("IOHprofiler_f2.info", "legacy .info format"), ("IOHprofiler_f2_DIM2.dat", "no JSON file")]
)
def test_an_unsupported_log_is_reported(tmp_path, name, message):
    log_sphere_runs(create_logger(tmp_path / "logs"), [5])
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / name).write_text("")
    assert any(name in note and message in note for note in list_caveats(Analysis(read_results(tmp_path))))
    for source in (tmp_path / "other", tmp_path / "other" / name):
        with pytest.raises(ReportError, match=message):
            read_results(source)


def test_several_objectives_are_scored_by_hypervolume_within_the_budget(tmp_path):
    first = np.random.default_rng(0).random((3, 20, 1)).round(6)
    on_front, far_from_front = np.dstack([first, 1 - first]), np.dstack([first / 2, 2.5 - first / 2])
    log_objectives(tmp_path / "a", "on_front", on_front)
    log_objectives(tmp_path / "b", "far_from_front", [np.vstack([run, [0, 0]]) for run in far_from_front])
    comparison = harness.report(tmp_path, reference=REFERENCE)
    expected = [moocore.hypervolume(points, ref=REFERENCE) for points in (*on_front, *far_from_front)]
    assert comparison.runs["hv"].tolist() == pytest.approx(expected)
    assert comparison.runs["evaluations"].tolist() == [20] * 3 + [21] * 3
    assert comparison.analysis.algorithms == ["on_front", "far_from_front"]
    fronts = comparison.results.fronts.groupby(["algorithm", "repeat"], sort=False)[["f1", "f2"]]
    assert [moocore.hypervolume(front.to_numpy(), ref=REFERENCE) for _, front in fronts] == pytest.approx(expected)


def test_hypervolume_curves_agree_with_iohinspector(tmp_path):
    iohinspector = pytest.importorskip("iohinspector")
    log_objectives(tmp_path / "logs", "search", np.random.default_rng(0).random((1, 30, 2)))
    curve = read_results(tmp_path, reference={"Pair*": REFERENCE}).curves
    manager = iohinspector.DataManager()
    manager.add_folder(str(tmp_path / "logs"))
    indicator = iohinspector.indicators.anytime.HyperVolume(reference_point=list(REFERENCE))
    data = manager.load(monotonic=False, include_meta_data=True)
    table = iohinspector.indicators.add_indicator(data, indicator, ["raw_y", "F2"], evals=curve["evaluation"].tolist())
    assert len(curve) > 2 and curve["value"].tolist() == pytest.approx(table["HyperVolume"].to_list())


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (["F2"], [], "2 objectives.*Pass --reference R1,R2, or --reference Pair-f0-2d=R1,R2"),
        (["F2"], ["--reference", "1,2,3"], r"reference point for Pair-f0-2d is \[1.0, 2.0, 3.0\]"),
        (["F2"], ["--reference", "1,nan"], "finite number for each objective"),
        (["F2"], ["--reference", "1,2", "--reference", "zdt1=1,2"], "'zdt1' applies to no IOHprofiler log"),
        (["F2", "G0"], ["--reference", "1,2"], "the constraints G0"),
    ],
)
def test_several_objectives_are_rejected_without_a_usable_reference_point(tmp_path, columns, arguments, message):
    log_objectives(tmp_path / "logs", "search", [[(0.5, 0.5)]], columns)
    with pytest.raises(harness.UsageError, match=message):
        report_command.main([str(tmp_path), *arguments], standalone_mode=False)


def test_an_unrelated_info_file_is_not_reported_as_a_legacy_log(tmp_path):
    (tmp_path / "coverage.info").write_text("")
    with pytest.raises(ReportError, match=r"holds no runs\.csv"):
        read_results(tmp_path)
