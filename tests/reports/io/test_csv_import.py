import pytest

from reports import ReportError, compute_table_frames, read_results
from reports.statistics.analysis import Analysis
from reports.tables.caveats import list_caveats

HEADER = "algorithm,problem,repeat,hv\n"
VALID_CSV = HEADER + "a,p,1,1234.5\na,p,2,0.25\nb,p,1,7\n"
STATUSES = "Algorithm,Problem,Repeat,Evaluations,TimedOut,Error\n"
TIMES = "Algorithm,Problem,Repeat,ExecutionTime\n"


@pytest.fixture
def read_contents(tmp_path):
    def read_files(*contents):
        paths = [tmp_path / f"{number}.csv" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_results(paths)

    return read_files


def format_epoch_log(curves, first_epoch=1):
    rows = [f"{run},{epoch},{hv}\n" for run, values in curves.items() for epoch, hv in enumerate(values, first_epoch)]
    return "Algorithm,Problem,Repeat,Epoch,HV\n" + "".join(rows)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + VALID_CSV.replace("\n", "\r\n"),
        VALID_CSV.replace("\n", "\r"),
        VALID_CSV.replace(",", "\t"),
        VALID_CSV.replace(",", " , "),
        VALID_CSV.replace(",", ";").replace(".", ","),
        "sep=;\n" + VALID_CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        VALID_CSV.replace("1234.5", '"1,234.50"'),
        VALID_CSV.replace("1234.5", "1 234.5"),
        VALID_CSV.replace("1234.5", "1.2345E+03").replace(",2,", ",2.0,"),
        "My results,,,\n\n" + VALID_CSV.replace("\nb", "\n,,,\n\nb") + "\n\n",
        VALID_CSV.replace(HEADER, "Algorithm, PROBLEM ,Repeat,Hypervolume\n"),
        VALID_CSV.replace("\n", ",,\n"),
        VALID_CSV.replace("7\n", "7,,\n"),
        VALID_CSV + VALID_CSV,
        VALID_CSV.replace("a,p,2", "a\0,p,2"),
        VALID_CSV.replace("a,p,2", "a\u00a0,\u200bp,2"),
        ",hv,repeat,problem,algorithm\n0,1234.5,1,p,a\n1,0.25,2,p,a\n2,7,1,p,b\n",
    ],
)
def test_csv_dialects_are_read_identically(read_contents, content):
    runs = read_contents(content).runs[["algorithm", "problem", "repeat", "hv"]]
    assert runs.to_numpy().tolist() == [["a", "p", 1, 1234.5], ["a", "p", 2, 0.25], ["b", "p", 1, 7]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no runs"),
        ("algorithm,problem,hv\na,p,1\n", "no repeat column"),
        ("algorithm,problem,repeat,score\na,p,1,1\n", "no hv column"),
        ("algorithm,problem,repeat,hv,HV\na,p,1,1,2\n", "two columns for hv"),
        (VALID_CSV.encode("utf-16"), "not UTF-8"),
        ("Title\n" + VALID_CSV + "b,p,2,lots\n", "row 6: hv is 'lots'"),
        (VALID_CSV + "b,p,2,1_0\n", "row 5: hv is '1_0'"),
        (VALID_CSV + "b,p,2,inf\n", "row 5.*finite"),
        (VALID_CSV + "b,p,2,-1\n", "row 5.*negative"),
        (VALID_CSV + "b,p,1.5,1\n", "row 5.*integer"),
        (VALID_CSV + "b,p,1e30,1\n", "row 5.*integer"),
        (VALID_CSV + ",p,2,1\n", "row 5: algorithm is empty"),
        (VALID_CSV + "b,p,1,8\n", "row 5.*twice"),
        (VALID_CSV + "b,p,2,7,5\n", "row 5.*more cells"),
        (HEADER + "a,p,1,7,5\n", "row 2.*more cells"),
        ("Title\n" + VALID_CSV + "\nb,p,2,7,,,5\n", "row 7.*more cells"),
        (HEADER + '"a\nb",p,1,7,,,\n,,,,,,note\n', "row 3.*more cells"),
        (VALID_CSV + 'b,"p,2,7\n', "quote"),
        (VALID_CSV + 'b,p,2,"7,5"\n', "another decimal mark"),
        (HEADER + 'a,p,1,"1,234"\n', "decimals or thousands"),
        ("algorithm;problem;repeat;best\na;p;1;950\nb;p;1;1.100\n", "row 3: best is 1.100.*decimals or thousands"),
        ("algorithm\tproblem\trepeat\tbest\na\tp\t1\t1.100\n", "row 2: best is 1.100.*decimals or thousands"),
        ("algorithm,problem,repeat,regret,key\na,p,1,-2,mine\n", "row 2: regret is -2, but cannot be negative"),
        ("algorithm,problem,repeat,best,direction\na,p,1,2,up\n", "row 2: direction must be min or max"),
        ("algorithm,problem,repeat,best,fold\na,p,1,2,x\na,p,1,2,y\n", "row 3.*twice"),
        ("algorithm,problem,repeat,epoch,best\na,p,1,1,5\na,p,1,2,4\n", "row 3: repeat 1 of a on p has several epochs"),
        (TIMES + "a,p,1,3\n", "times but no hv"),
        ("algorithm,problem,repeat,best,maximise\na,p,1,3,WAHR\n", "row 2: maximise is 'WAHR'"),
        (STATUSES + "a,p,1,3,True,\n", "statuses but no hv"),
    ],
)
def test_invalid_files_are_rejected_with_the_cause(read_contents, content, message):
    with pytest.raises(ReportError, match=message):
        read_contents(content)


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", ["1.100", "0,5", "2.000"], [1100, 0.5, 2000]),
        ("\t", ["1.100", "0,5", "2.000"], [1100, 0.5, 2000]),
        (",", ["1.100", '"0,5"', "2.000"], [1100, 0.5, 2000]),
        (",", ['"1,100"', "0.5", '"2,000"'], [1100, 0.5, 2000]),
        (";", ["1.100", "0.5", "2000"], [1.1, 0.5, 2000]),
        (";", ["1,100", "0,5", "2000"], [1.1, 0.5, 2000]),
        (",", ["1.100", "5", "2000"], [1.1, 5, 2000]),
        ("\t", ["1100", "5", "2.000"], [1100, 5, 2000]),
    ],
)
def test_another_column_decides_between_decimals_and_thousands(read_contents, separator, cells, expected):
    columns = ["best", "wall_s", "budget"]
    rows = [["algorithm", "problem", "repeat", *columns], ["a", "p", "1", *cells]]
    assert read_contents("\n".join(map(separator.join, rows))).runs[columns].iloc[0].tolist() == expected


def test_too_many_runs_are_rejected_before_the_file_is_loaded(read_contents, monkeypatch):
    monkeypatch.setattr("reports.io.csv_import.MAX_RUNS", 3)
    assert len(read_contents(VALID_CSV + ",,,\n" * 5).runs) == 3
    assert len(read_contents(format_epoch_log({"a,p,1": range(9), "b,p,1": range(9)})).runs) == 2
    monkeypatch.setattr("reports.io.csv_import.read_sheet", lambda *_: pytest.fail("The file was loaded."))
    for content in (VALID_CSV + "b,p,2,1\n", format_epoch_log({f"a,p,{repeat}": [1] for repeat in range(4)})):
        with pytest.raises(ReportError, match=r"0\.csv holds more than 3 runs"):
            read_contents(content)


def test_missing_paths_and_limits(tmp_path, read_contents, monkeypatch):
    with pytest.raises(ReportError, match="does not exist"):
        read_results([tmp_path / "nowhere"])
    with pytest.raises(ReportError, match="holds no runs"):
        read_results([tmp_path])
    with pytest.raises(ReportError, match="2,001 algorithms"):
        read_contents(HEADER + "".join(f"a{n},p,1,1\n" for n in range(2001)))
    monkeypatch.setattr("reports.io.spreadsheet.MAX_BYTES", 10)
    with pytest.raises(ReportError, match="larger than"):
        read_contents(VALID_CSV)


def test_a_blank_value_is_a_failed_run_and_is_not_dropped(read_contents):
    frames = compute_table_frames(read_contents(VALID_CSV + "b,p,2,N/A\n"))
    assert frames["per_problem"][["mean", "failed"]].to_numpy().tolist()[1] == [3.5, 1]
    assert "gives no value" in frames["failures"]["error"][0]


def test_identical_repeats_everywhere_are_flagged_as_deterministic(read_contents):
    rows = "fixed,p,1,2\nfixed,p,2,2\nlucky,p,1,2\nlucky,p,2,2\nlucky,q,1,2\nlucky,q,2,3\nzero,p,1,0\nzero,p,2,0\n"
    assert compute_table_frames(read_contents(HEADER + rows))["flags"][["algorithm", "flag"]].to_numpy().tolist() == [
        ["fixed", "deterministic"]
    ]


@pytest.mark.parametrize("first_epoch", [0, 1])
def test_llamea_logs_are_imported(read_contents, first_epoch):
    results = read_contents(
        TIMES + "b,p,1,0.5\na,p,1,30\n", format_epoch_log({"a,p,1": [0, 2, 2, 4], "b,p,1": [1, 1, 1, 1]}, first_epoch)
    )
    assert results.runs[["hv", "wall_s", "budget"]].to_numpy().tolist() == [[4, 30, 4], [1, 0.5, 4]]
    assert results.curves["evaluation"].tolist() == [1, 2, 4, 1]
    assert compute_table_frames(results)["anytime"]["mean"].tolist() == [2, 1]


def get_outcomes(results):
    return {(run.algorithm, run.repeat): (run.status, run.budget) for run in results.runs.itertuples()}


def test_a_truncated_run_is_a_failure_and_not_another_budget(read_contents):
    curves = {"a,p,1": range(20), "b,p,1": range(20), "over,p,1": range(26), "half,p,1": range(10), "b,p,2": range(3)}
    analysis = Analysis(read_contents(format_epoch_log(curves)))
    cells = analysis.per_problem.set_index("algorithm")
    assert set(cells["problem"]) == {"p"}
    assert cells[["mean", "failed"]].T.to_dict("list") == {"a": [19, 0], "b": [9.5, 1], "over": [19, 0], "half": [0, 1]}
    assert "ends after 10 of 20 evaluations" in analysis.failures["error"][0]


def test_a_log_of_statuses_sets_failure_statuses_and_adds_runs_without_evaluations(read_contents):
    curves = {"slow,p,1": range(8), "slow,p,2": range(19), "fast,p,1": range(20), "fast,p,2": range(5)}
    statuses = STATUSES + "slow,p,1,8,True,too slow\nslow,p,2,19,TRUE,\nslow,p,3,0,False,KeyError\nfast,p,2,5,False,\n"
    results = read_contents(statuses, format_epoch_log(curves))
    assert [status for status, _ in get_outcomes(results).values()] == ["timeout", "timeout", "ok", "ok", "error"]
    assert results.runs["flags"].tolist() == ["", "", "", "under_budget", ""]
    assert set(results.runs["budget"]) == {20}
    assert len(read_contents(STATUSES, format_epoch_log({"a,p,1": [1]})).runs) == 1


def test_short_runs_in_a_separate_file_are_truncated_unless_their_lengths_are_equal(read_contents):
    complete_log = format_epoch_log({"a,p,1": range(20), "a,p,2": range(1, 21)})
    assert get_outcomes(read_contents(complete_log, format_epoch_log({"b,p,1": range(7), "b,p,2": range(9)})))[
        "b", 2
    ] == ("error", 20)
    assert get_outcomes(read_contents(complete_log, format_epoch_log({"b,p,1": range(9), "b,p,2": range(9)})))[
        "b", 2
    ] == ("ok", 9)


def test_one_log_may_state_several_budgets(read_contents):
    rows = [f"a,p,1,{epoch},{epoch * budget},{budget}\n" for budget in (2, 4) for epoch in range(1, budget + 1)]
    cells = Analysis(read_contents("Algorithm,Problem,Repeat,Epoch,HV,Budget\n" + "".join(rows))).anytime
    assert cells[["problem", "mean"]].to_numpy().tolist() == [["p (budget 2)", 3], ["p (budget 4)", 10]]


def test_times_are_attached_to_the_log_in_the_same_directory(tmp_path):
    for name, seconds in (("one", 1), ("two", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "hv.csv").write_text(format_epoch_log({"a,p,1": [seconds]}))
        (tmp_path / name / "times.csv").write_text(TIMES + f"a,p,1,{seconds}\n")
    (tmp_path / "one" / "shopping.csv").write_text("item,price\n")
    results = read_results([tmp_path / "one", tmp_path / "two"])
    assert results.runs[["hv", "wall_s"]].to_numpy().tolist() == [[1, 1], [2, 2]]
    notes = " ".join(list_caveats(Analysis(results)))
    assert "shopping.csv has no algorithm" in notes
    assert "unlike conditions" in notes


def test_a_status_is_recognised_or_rejected(read_contents):
    header = "algorithm,problem,repeat,best,status\n"
    statuses = read_contents(header + "a,p,1,1,Converged\na,p,2,2,failed\na,p,3,,diverged\n").runs["status"]
    assert statuses.tolist() == ["ok", "failed", "diverged"]
    with pytest.raises(ReportError, match="its status 'max_iter' could mean success or failure"):
        read_contents(header + "a,p,1,1,max_iter\n")


def test_one_problem_with_two_kinds_of_score_is_rejected(read_contents):
    with pytest.raises(ReportError, match="Some runs on p have only hv, and others only best"):
        _ = Analysis(
            read_contents("algorithm,problem,repeat,best\na,p,1,1\n", "algorithm,problem,repeat,hv\nb,p,1,1\n")
        ).ranking


def test_a_cell_may_exceed_the_default_limit_of_the_csv_module(tmp_path):
    error = "x" * 200_000
    (tmp_path / "runs.csv").write_text(f"algorithm,problem,repeat,hv,status,error\na,p,1,,error,{error},,,\n")
    assert read_results(tmp_path / "runs.csv").runs["error"].str.len().tolist() == [200_000]
