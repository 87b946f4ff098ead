"""Tests that every run, row, column and file of an import is either used or reported as skipped."""

import subprocess
import sys
from dataclasses import replace

import pytest

import harness
from reports import Analysis, ReportError, Results, describe_imports, read_results
from reports.tables.caveats import list_caveats

HEADER = "algorithm,problem,repeat,hv\n"
JMETAL_HEADER = "Algorithm,Problem,IndicatorName,ExecutionId,IndicatorValue\n"


def write_files(directory, contents):
    for name, text in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return [directory / name for name in contents]


def get_records(results, action):
    return [(record.amount, record.unit, record.reason) for record in results.imports if record.action == action]


def test_the_totals_add_up_and_python_has_the_records(tmp_path):
    first, second = HEADER + "a,p,1,1\na,p,1,1\nb,p,1,2\n", HEADER + "a,p,1,1\nc,p,1,3\n"
    paths = write_files(tmp_path, {"1.csv": first, "2.csv": second})
    comparison = harness.report(paths, only="a,b")
    assert describe_imports(comparison.results.imports)[0] == "Runs: 5 read, 2 merged, 1 skipped, 2 reported."
    assert len(comparison.runs) == 2
    assert comparison.imports.query("action != 'read'").to_numpy().tolist() == [
        [str(paths[0]), "merged", 1, "run", "identical to an earlier row"],
        [str(paths[0]), "merged", 1, "run", "the same algorithm, problem, settings, repeat and score as another run"],
        ["", "skipped", 1, "run", "not selected by --only or --problems"],
    ]


def test_ignored_rows_and_columns_are_reported(tmp_path):
    header = ",algorithm,problem,repeat,hv,Comment\n"
    [path] = write_files(tmp_path, {"runs.csv": f"Title\n{header}0,a,p,1,1,x\n,,,,,\n{header}1,a,p,2,2,y\n"})
    assert get_records(read_results(path), "skipped") == [
        (1, "row", "above the header"),
        (1, "row", "empty"),
        (1, "row", "a repeated header"),
        (1, "column", "no header in column 1"),
        (1, "column", "no table uses comment"),
    ]


@pytest.mark.parametrize(("measure_header", "measure_cell", "expected"), [("", "", "best"), (",measure", ",hv", "hv")])
def test_a_score_column_that_does_not_rank_is_reported(tmp_path, measure_header, measure_cell, expected):
    text = f"algorithm,problem,repeat,hv,best{measure_header}\na,p,1,1,2{measure_cell}\n"
    analysis = Analysis(read_results(write_files(tmp_path, {"runs.csv": text})))
    assert analysis.runs["measure"].tolist() == [expected]
    assert any("hv is ignored" in note for note in list_caveats(analysis)) == (expected == "best")


def test_ignored_files_and_directories_are_reported(tmp_path, save_data, make_runs):
    write_files(tmp_path, {"a.csv": HEADER + "a,p,1,1\n", "b.tsv": "", "deeper/c.csv": "", "prices.csv": "item\n"})
    result_directory = save_data(tmp_path / "result", Results(make_runs({"b": [[2]]})))
    write_files(result_directory, {"extra.csv": ""})
    expected = {"b.tsv": "file", "deeper": "directory", "prices.csv": "file"}
    for sources, extra_entries in (([], {"result": "directory"}), ([result_directory], {"result/extra.csv": "file"})):
        results = read_results([tmp_path, *sources])
        skipped = {record.source: record.unit for record in results.imports if record.action == "skipped"}
        assert skipped == {str(tmp_path / name): unit for name, unit in (expected | extra_entries).items()}
    assert all(name in " ".join(list_caveats(Analysis(results))) for name in expected)


def test_unused_rows_of_logs_are_counted(tmp_path):
    epochs = "".join(f"a,p,1,{epoch},{epoch},2\n" for epoch in (1, 2, 3))
    contents = {
        "hv.csv": "Algorithm,Problem,Repeat,Epoch,HV,Budget\n" + epochs,
        "times.csv": "Algorithm,Problem,Repeat,ExecutionTime\na,p,1,5\nz,p,1,6\n",
        "statuses.csv": "Algorithm,Problem,Repeat,Status\na,p,2,error\na,p,3,ok\n",
    }
    results = read_results(write_files(tmp_path, contents))
    assert describe_imports(results.imports)[0] == "Runs: 2 read, 0 merged, 0 skipped, 2 reported."
    assert len(results.runs) == 2
    assert get_records(results, "skipped") == [
        (1, "evaluation", "past the budget"),
        (1, "row", "status ok, but no matching run"),
        (1, "row", "no time, or no matching run that lacks one"),
    ]


@pytest.mark.parametrize("name", ["runs.csv", "curves.csv", "algorithms/a.py"])
def test_a_truncated_result_file_is_reported_as_changed(tmp_path, save_data, make_results, name):
    save_data(tmp_path, replace(make_results(2, 1, 2, budget=5), sources={"a.py": "x = 1\ny = 2\nz = 3\n"}))
    lines = (tmp_path / name).read_bytes().splitlines(keepends=True)
    (tmp_path / name).write_bytes(b"".join(lines[:-2]))
    with pytest.raises(harness.UsageError, match=f"{name}: changed since it was saved.*--accept-changes"):
        harness.report(tmp_path)
    comparison = harness.report(tmp_path, accept_changes=True)
    assert any(f"{name}): changed since it was saved" in note for note in list_caveats(comparison.analysis))
    assert ("no matching run in runs.csv" in set(comparison.imports["reason"])) == (name == "runs.csv")


def test_converted_line_endings_are_accepted_and_a_deleted_file_is_reported(tmp_path, save_data, make_results):
    save_data(tmp_path, make_results(2, 1, 2, budget=5))
    (tmp_path / "runs.csv").write_bytes((tmp_path / "runs.csv").read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "curves.csv").unlink()
    results = read_results(tmp_path)
    assert len(results.runs) == 4
    assert f"  Skipped 1 file ({tmp_path / 'curves.csv'}): missing." in describe_imports(results.imports)


def test_jmetals_summary_is_scored_by_hypervolume_or_a_named_indicator(tmp_path):
    rows = "A,ZDT1,EP,0,0.1\nA,ZDT1,EP,1,0.2\nB,ZDT1,EP,0,0.3\nA,ZDT1,HV,0,0.5\nB,ZDT1,HV,0,6.0E-1\n"
    paths = write_files(tmp_path, {"QualityIndicatorSummary.csv": JMETAL_HEADER + rows})
    results = read_results(paths)
    assert results.runs[["algorithm", "repeat", "hv"]].to_numpy().tolist() == [["A", 0, 0.5], ["B", 0, 0.6]]
    assert describe_imports(results.imports)[0] == "Runs: 3 read, 0 merged, 1 skipped, 2 reported."
    assert [record[:2] for record in get_records(results, "skipped")] == [(3, "row"), (1, "run")]
    analysis = Analysis(read_results(paths, indicator="ep"))
    assert analysis.algorithms == ["A", "B"] and analysis.runs["value"].tolist() == [0.1, 0.2, 0.3]


def test_jmetalpys_summary_gives_times_and_a_single_indicator_is_the_score(tmp_path):
    header = "Algorithm,Problem,ExecutionId,IndicatorName,IndicatorValue\n"
    text = header + "A,ZDT1,0,Time,2.5\nA,ZDT1,0,NHV,0.25\nB,ZDT1,0,NHV,0.125\nB,ZDT1,0,Time,4\n"
    analysis = Analysis(read_results(write_files(tmp_path, {"summary.csv": text})))
    assert analysis.runs[["value", "wall_s"]].to_numpy().tolist() == [[0.25, 2.5], [0.125, 4]]
    assert analysis.algorithms == ["B", "A"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (JMETAL_HEADER + "A,p,EP,0,1\nA,p,IGD,0,1\n", {}, "without the indicator 'HV'. It has EP and IGD"),
        (JMETAL_HEADER + "A,p,Fitness,0,1\n", {}, "unknown whether the indicator FITNESS is minimised"),
        (JMETAL_HEADER + "A,p,HV,0,1\nA,p,HV,0,2\n", {}, "row 3.*twice"),
        (HEADER + "a,p,1,1\n", {"indicator": "HV"}, "applies only to a jMetal summary"),
        (HEADER + "a,p,1,1\n", {"reference": {"*": [1, 1]}}, "applies to no IOHprofiler log"),
    ],
)
def test_an_unusable_indicator_or_option_is_rejected(tmp_path, text, options, message):
    with pytest.raises(ReportError, match=message):
        read_results(write_files(tmp_path, {"summary.csv": text}), **options)


def test_the_command_prints_the_counts(tmp_path):
    write_files(tmp_path, {"summary.csv": JMETAL_HEADER + "A,p,EP,0,1\nA,p,HV,0,2\n"})
    command = [sys.executable, "-m", "harness", "report", "summary.csv", "--indicator", "EP"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert output.startswith("Runs: 1 read, 0 merged, 0 skipped, 1 reported.\n")
    assert "Skipped 1 row (summary.csv): the indicator HV" in output
