"""Tests that a failed command leaves no stale result, and that no output overwrites another file."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import click
import pytest

from harness import UsageError
from harness.cli import cli
from harness.workflows.gate import outputs
from harness.workflows.gate.output_paths import check_report_path, remove_reports
from harness.workflows.gate.verdicts import GateResult

REPORT_OPTIONS = ["--json", "gate.json", "--junit", "gate.xml"]


def run_gate(*arguments):
    return cli.main(["gate", *arguments], standalone_mode=False)


def read_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def old_reports(write_file):
    return [
        Path(write_file("gate.json", outputs.format_json(GateResult(())))),
        Path(write_file("gate.xml", outputs.format_junit(GateResult(())))),
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.py"],
        [],
        ["random", "--no-such-option"],
        ["random", "--repeats", "many"],
        ["random", "--param", "malformed"],
        ["random", "--policy", "missing.toml"],
        ["random", "--base", "missing"],
        ["random", "--store", "gate.xml"],
        [""],
        ["random", "--base", ""],
        ["random", "--against="],
    ],
)
def test_rejected_command_removes_old_reports(old_reports, arguments):
    with pytest.raises((UsageError, click.UsageError)):
        run_gate(*arguments, *REPORT_OPTIONS)
    assert not any(path.exists() for path in old_reports)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_killed_command_removes_old_reports(old_reports, signal_number):
    os.mkfifo("policy.toml")
    with (
        subprocess.Popen(
            [sys.executable, "-m", "harness", "gate", "random", "--policy", "policy.toml", *REPORT_OPTIONS]
        ) as process,
        open("policy.toml", "w"),
    ):  # returns when the command reads its policy, where it then blocks
        process.send_signal(signal_number)
        assert process.wait() in (130, -signal.SIGKILL)
    assert not any(path.exists() for path in old_reports)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_no_report_remains_if_another_cannot_be_written(write_file):
    with pytest.raises(OSError, match="No space"):
        run_gate(write_file("broken.py", "("), "--json", "gate.json", "--junit", "/dev/full")
    assert not Path("gate.json").exists()


def test_an_old_report_is_replaced(old_reports, write_file):
    assert run_gate(write_file("broken.py", "("), *REPORT_OPTIONS) == 1
    assert json.loads(old_reports[0].read_text())["passed"] is False
    assert "<failure" in old_reports[1].read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        "--json reply.md broken.py",
        "reply.md --json reply.md",
        "empty.md:Search --json empty.md",
        "random --against empty.md --junit ./empty.md",
        "random --baselines nsga2,empty.md --junit empty.md",
        "random --policy empty.md --json empty.md",
        "random --suite empty.md --json empty.md",
        "random --params params.json --json params.json",
        "empty.md --store empty.md",
        "random --json link.json",
        "random --store old.sqlite --json old.sqlite",
        "random --store new.sqlite --json new.sqlite",
        "random --store new.sqlite --junit new.sqlite-wal",
        "random --json report --junit ./report",
        "random --json - --junit -",
        "random --json summary.md",
        "random --json results --out results",
        "random --json results/results.json --out results",
        "random --store results/runs.csv --out results",
    ],
)
def test_an_output_overwrites_no_input_store_or_other_output(write_file, monkeypatch, arguments):
    (
        write_file("broken.py", "("),
        write_file("reply.md", "A reply."),
        write_file("empty.md", ""),
        write_file("params.json", '{"passed": 1}'),
    )
    Path("link.json").symlink_to("reply.md")
    with closing(sqlite3.connect("old.sqlite")) as connection:
        connection.execute("CREATE TABLE runs (key)")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    expected_files = read_files()
    with pytest.raises(UsageError, match=r"would overwrite|would both write"):
        run_gate(*arguments.split())
    assert read_files() == expected_files


def test_old_result_directory_is_archived_unless_it_contains_an_input(write_file):
    assert run_gate(write_file("broken.py", "("), "--out", "results") == 1
    expected_files = read_files()
    with pytest.raises(UsageError, match=r"--out would replace .*broken.py"):
        run_gate("results/algorithms/broken.py", "--out", "results")
    with pytest.raises(UsageError, match=r"--out would replace .*broken.py"):
        run_gate(
            "random",
            "--policy",
            write_file("rules.toml", "against = 'results/algorithms/broken.py'"),
            "--out",
            "results",
        )
    assert expected_files.items() <= read_files().items()

    for arguments in (["missing.py"], ["--no-such-option"], [""]):
        assert run_gate("broken.py", "--out", "results") == 1
        assert Path("results/runs.csv").exists() and Path("results/report.html").exists()
        with pytest.raises((UsageError, click.UsageError)):
            run_gate(*arguments, "--out", "results")
        assert not Path("results/runs.csv").exists() and not Path("results/report.html").exists()
        assert list(Path("results/previous").rglob("runs.csv"))


def test_another_programs_junit_file_is_neither_removed_nor_overwritten(write_file):
    path = write_file("pytest.xml", '<?xml version="1.0"?><testsuites name="pytest tests"><testsuite /></testsuites>')
    remove_reports([Path(path)], [])
    with pytest.raises(UsageError, match="not a gate report"):
        check_report_path("--junit", Path(path))
