import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from candidates import SPEND_BUDGET, build_candidate_source

import harness

EXAMPLES = Path(__file__).parents[3] / "examples"
SMALL_RUN_OPTIONS = (
    "--suite",
    "quick",
    "--problems",
    "zdt1,re37",
    "--budget",
    20,
    "--repeats",
    3,
    "--baselines",
    "random",
)
COLUMNS = "algorithm,problem,repeat,seed,status,flags,evaluations,hv,wall_s,cpu_s,peak_rss_mb,error"


def write_conflicting_modules(write_file):
    for name in ("reports/__init__.py", "baselines/notes.txt", "sandbox.py", "suites.py"):
        write_file(name, "MINE = True")


def test_a_run_from_start_to_report_and_again_from_the_store(run_command, write_file, tmp_path):
    write_conflicting_modules(write_file)
    write_file("numpy.py", "raise SystemExit('the working directory was on the path')")
    write_file("good.py", build_candidate_source())
    write_file("fragile.py", build_candidate_source(f"a, b = func(draw())  # \x1b[31m[/red]\n{SPEND_BUDGET}"))
    first = run_command("run", "good.py", "fragile.py", *SMALL_RUN_OPTIONS, "--out", "out")
    assert first.returncode == 1
    for expected_text in ("normalised", "Wilcoxon", "a, b = func(draw())", "too many values"):
        assert expected_text in first.stdout
    assert "left" in first.stderr and "\x1b" not in first.stdout + first.stderr
    runs = pd.read_csv(tmp_path / "out/runs.csv")
    assert ",".join(runs.columns).startswith(COLUMNS) and len(runs) == 18
    assert runs.query("status != 'ok'")[["status", "hv"]].values.tolist() == [
        ["error", 0],
        ["error", 0],
        ["skipped", 0],
    ]
    assert (tmp_path / "out/report.html").exists() and list((tmp_path / "out/tables").glob("*.tex"))

    command_line = harness.report(tmp_path / "out").results.provenance[0]["command"]
    second = run_command(*shlex.split(command_line)[1:], "--out", "again")
    assert (tmp_path / "again/runs.csv").read_bytes() == (tmp_path / "out/runs.csv").read_bytes()
    assert second.returncode == 1 and "left" not in second.stderr

    rebuilt = run_command("report", "out", "again", "--out", "merged", "--export", "parquet")
    assert rebuilt.returncode == 0 and len(pd.read_csv(tmp_path / "merged/runs.csv")) == 18
    assert len(pd.read_parquet(tmp_path / "merged/evaluations.parquet")) == runs["evaluations"].sum()


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("gone.py", 2, "There is no file gone.py"),
        ("nsag2", 2, "Did you mean 'nsga2'"),
        ("two.py", 2, "Several definitions"),
        ("syntax.py", 1, "syntax.py, line 1: SyntaxError"),
        ("empty.py", 1, "No algorithm class"),
        ("imports.py", 1, "imports.py, line 2: ModuleNotFoundError"),
        ("random --suite sinthetic", 2, "Did you mean 'synthetic'"),
        ("random --suite bad.toml", 2, "bad.toml is not valid TOML"),
        ("random --problems zdt9", 2, "Unknown problem 'zdt9'"),
        ("random --baselines nsga9", 2, "Did you mean"),
        ("best-fit", 2, "is a function priority, but the suite synthetic requires an optimiser"),
        ("gp-ei", 2, "supports only one objective"),
        ("random --budget 0", 2, "budget must be an integer"),
        ("random --budget 10,000", 2, "Write 10000"),
        ("random --budget 50,many", 2, "not 'many'"),
        ("random --suite wide.toml", 2, "the limit is 100,000,000"),
        ("random --fitness aocc", 2, "aocc requires one objective"),
        ("random --base-url http://127.0.0.1:9", 2, "requires --model"),
        ("random --timeout nan", 2, "timeout must be a positive"),
        ("random --memory 4", 2, "Include the unit"),
        ("random --sandbox none", 2, "sandbox must be one of"),
        ("random --param step", 2, "KEY=VALUE"),
        ("random --params bad.toml", 2, "not valid JSON"),
        ("random --no-disguise --disguise-key k", 2, "cannot be combined with --no-disguise"),
        ("random --out bad.toml/out", 2, "Cannot write to the directory"),
        ("random --out theirs", 2, "was not written by harness"),
        ("random --store theirs", 2, "must be a writable file"),
        ("random --store theirs/runs.csv", 3, "is not a store"),
    ],
)
def test_bad_input_gives_one_message_and_its_exit_code(run_command, write_file, arguments, code, message):
    write_file("two.py", build_candidate_source() + build_candidate_source().replace("Candidate", "Other"))
    write_file("syntax.py", "class (:")
    write_file("empty.py", "")
    write_file("imports.py", build_candidate_source(top="import no_such_library"))
    write_file("wide.toml", 'budget = 126000\nproblems = [{name = "zdt1", dim = 1000}]')
    write_file("bad.toml", "budget = ")
    write_file("theirs/runs.csv", "my,own\n" * 99)
    result = run_command("run", *arguments.split())
    assert (result.returncode, result.stderr.count("Error: ") - message.endswith("Error")) == (code, 1), result.stderr
    assert message in result.stderr and "Traceback" not in result.stderr


@pytest.mark.parametrize("imports", ["import sandbox, harness", "import harness"])
def test_the_api_works_in_a_script_without_a_main_guard_beside_conflicting_modules(write_file, tmp_path, imports):
    write_conflicting_modules(write_file)
    script = f"""
        {imports}
        print("started")
        result = harness.run("random", baselines="none", problems="re21", budget=5, repeats=2)
        print(len(result.runs), result.ranking["algorithm"].tolist(), "sandbox" not in dir() or sandbox.MINE)
        """
    process = subprocess.run(
        [sys.executable, write_file("job.py", script)], cwd=tmp_path, capture_output=True, text=True
    )
    assert (process.stdout, process.stderr) == ("started\n2 ['random'] True\n", "")


def test_every_example_runs_cleanly():
    runs = harness.run(EXAMPLES, baselines="none", suite="quick", problems="zdt1,re37", budget=30, repeats=2).runs
    assert runs["algorithm"].nunique() >= 3 and set(runs["status"]) == {"ok"} and set(runs["flags"]) <= {"", "blind"}
    assert set(runs.query("flags == 'blind'")["algorithm"]) == {"latin_hypercube"}


def test_a_disguise_is_kept_for_the_same_code_and_replays_by_its_key(write_file, tmp_path):
    def run_source(source, **options):
        options |= {"baselines": "none", "problems": "re21", "budget": 9, "repeats": 1, "disguise": True}
        return harness.run(write_file("a.py", source), **options).runs.iloc[0]

    first, edited = run_source(build_candidate_source()), run_source(build_candidate_source() + "edit = 1")
    assert run_source(build_candidate_source())["key"] == first["key"] and edited["disguise"] != first["disguise"]
    assert (
        edited["hv"]
        != first["hv"]
        == run_source(build_candidate_source() + "edit = 1", disguise_key=first["disguise"])["hv"]
    )


def test_the_user_is_warned_before_a_slow_baseline_starts(start_command):
    process = start_command("run", "random", "--baselines", "paper")
    assert "qparego may take hours for each of its 60 runs" in process.stderr.readline()


def test_a_terminal_shows_a_progress_bar(tmp_path):
    script = "import harness; harness.run('random', baselines='none', problems='re21', seed=77, progress=True)"
    reader, terminal = pty.openpty()
    with subprocess.Popen([sys.executable, "-c", script], stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        output = b""
        while b"left" not in output:
            output += os.read(reader, 4096)
    os.close(reader)
    assert "━".encode() in output


def test_a_closed_stdout_affects_neither_the_results_nor_the_exit_code(
    start_command, run_command, write_file, tmp_path
):
    process = start_command("run", "random", "--baselines", "none", "--problems", "re21", "--budget", 5, "--out", "out")
    process.stdout.close()
    assert process.wait() == 0 and (tmp_path / "out/runs.csv").exists()
    user_file = write_file("out/evaluations.csv", "mine")
    rejected = run_command("report", "out", "--export", "iohanalyzer")
    assert rejected.returncode == 2 and user_file.read_text() == "mine"


def test_a_full_standard_output_exits_with_code_3_without_a_traceback(tmp_path):
    with open("/dev/full", "w") as full:
        process = subprocess.run(
            [sys.executable, "-m", "harness", "list"], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert process.returncode == 3 and "No space left" in process.stderr and "Traceback" not in process.stderr


def test_list_and_doctor(run_command):
    listing, doctor = run_command("list"), run_command("doctor")
    assert all(name in listing.stdout for name in ("synthetic", "wfg9", "samo-cobra", "may take hours"))
    assert doctor.returncode == 0 and "chooses native" in doctor.stdout


def test_help_loads_no_heavy_library():
    script = "import sys, harness.cli; print({'numpy', 'pandas', 'rich', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_three_phases(write_file, tmp_path):
    write_file("generated/full.py", (EXAMPLES / "steady_state.py").read_text())
    write_file("generated/lazy.py", build_candidate_source("func(draw())"))
    write_file("generated/broken.py", "class (:")
    options = {"suite": "quick", "problems": "zdt1", "budget": 30, "repeats": 2, "baselines": "random"}
    phases = harness.phases(tmp_path / "generated", top=1, also=["nsga2"], **options)
    assert [sorted(set(phase.runs["algorithm"])) for phase in phases] == [
        ["broken", "full", "lazy"],
        *[["full", "nsga2", "random"]] * 2,
    ]
    assert set(phases[2].runs["problem"]) == {"re21", "re34", "re37"}
