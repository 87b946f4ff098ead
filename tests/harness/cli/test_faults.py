"""Tests that signals, crashes and a full disk lose no finished run and leak no process."""

import contextlib
import csv
import os
import resource
import signal
import sqlite3
import time

import psutil
import pytest
from candidates import SPEND_BUDGET, build_candidate_source

import harness

SOURCE = build_candidate_source(f"time.sleep(0.15)\n{SPEND_BUDGET}", "import time")
OPTIONS = {"baselines": "none", "problems": "re21", "budget": 200, "repeats": 16, "jobs": 2}
ARGUMENTS = ["run", "mine.py", *(word for name, value in OPTIONS.items() for word in (f"--{name}", value))]


@pytest.fixture(scope="module")
def expected_scores(tmp_path_factory):
    path = tmp_path_factory.mktemp("undisturbed") / "mine.py"
    path.write_text(SOURCE)
    return harness.run(path, **OPTIONS).runs["hv"].tolist()


@pytest.fixture(autouse=True)
def candidate_file(write_file):
    write_file("mine.py", SOURCE)


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def read_stored_records(tmp_path):
    uri = f"file:{tmp_path}/store.sqlite?mode=ro"
    with contextlib.suppress(sqlite3.OperationalError), contextlib.closing(sqlite3.connect(uri, uri=True)) as database:
        return dict(database.execute("SELECT key, record FROM runs"))
    return {}


def filter_running_processes(processes):
    def is_running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return [process for process in processes if is_running(process)]


def read_hypervolumes(directory):
    with open(directory / "runs.csv", encoding="utf-8-sig") as file:
        return [float(row["hv"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_command_leaks_no_process_and_resumes(
    start_command, run_command, tmp_path, expected_scores, number, code
):
    process = start_command(*ARGUMENTS)
    wait_until(lambda: len(read_stored_records(tmp_path)) >= 3)
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(number)
    assert process.wait() == code and "Traceback" not in process.stderr.read()
    wait_until(lambda: not filter_running_processes(descendants), 10)
    stored_records = read_stored_records(tmp_path)
    assert len(descendants) >= 3 and 3 <= len(stored_records) < 16
    assert run_command(*ARGUMENTS).returncode == 0
    assert (
        read_hypervolumes(tmp_path / "harness-results") == expected_scores
        and stored_records.items() <= read_stored_records(tmp_path).items()
    )


def test_sigint_terminates_a_run_in_an_infinite_loop(start_command, write_file):
    write_file("mine.py", build_candidate_source("func(draw())\nwhile True: pass"))
    process = start_command(*ARGUMENTS)
    wait_until(
        lambda: len(psutil.Process(process.pid).children()) == 2
    )  # the second starts once the first has evaluated
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    wait_until(lambda: not filter_running_processes(descendants), 10)


@pytest.mark.parametrize("victim", ["worker", "fork server"])
def test_killing_a_child_process_loses_no_run(start_command, tmp_path, expected_scores, victim):
    process = start_command(*ARGUMENTS)
    wait_until(lambda: len(read_stored_records(tmp_path)) >= 3)
    descendants = psutil.Process(process.pid).children(recursive=True)
    worker = psutil.Process(process.pid).children()[0]
    (worker if victim == "worker" else worker.children()[-1]).kill()
    assert process.wait() == 0
    assert read_hypervolumes(tmp_path / "harness-results") == expected_scores
    wait_until(lambda: not filter_running_processes(descendants), 10)


def test_two_commands_share_a_store(start_command, tmp_path, expected_scores):
    processes = [start_command(*ARGUMENTS, "--out", name) for name in "ab"]
    assert [process.wait() for process in processes] == [0, 0]
    assert read_hypervolumes(tmp_path / "a") == read_hypervolumes(tmp_path / "b") == expected_scores


def test_a_store_that_cannot_grow_exits_with_code_3_and_loses_no_run(
    start_command, run_command, tmp_path, expected_scores
):
    process = start_command(*ARGUMENTS)
    wait_until(lambda: len(read_stored_records(tmp_path)) >= 3)
    size = os.path.getsize(tmp_path / "store.sqlite")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
    stderr_text = process.communicate()[1]
    assert process.returncode == 3 and "full" in stderr_text and "Traceback" not in stderr_text
    stored_records = read_stored_records(tmp_path)
    assert len(stored_records) >= 3 and run_command(*ARGUMENTS).returncode == 0
    assert (
        read_hypervolumes(tmp_path / "harness-results") == expected_scores
        and stored_records.items() <= read_stored_records(tmp_path).items()
    )
