"""Tests that saving loses no data, is atomic, and redacts the home directory."""

import errno
import itertools
import json
import os
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from reports import Evaluations, ReportError, Results, check_output_directory, read_results, save_results
from reports.io.privacy import redact_home_directory, redact_home_in_command


@pytest.fixture
def make_result(make_runs):
    return lambda value: Results(
        make_runs({"a": [[value]]}), sources={"a.py": f"# {value}"}, provenance=[{"seed": value}]
    )


@pytest.fixture
def stub_report(monkeypatch):
    """A stub for report generation, which is tested separately."""

    def build_stub_files(analysis, output_directory, figure_digests):
        return dict.fromkeys(["report.html", "tables/ranking.tex"], str(analysis.runs["hv"].item()).encode()), {}

    monkeypatch.setattr("reports.io.saving.build_report_files", build_stub_files)


def read_contents(directory):
    return {str(path.relative_to(directory)): path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def make_exports():
    run = {"algorithm": "a", "problem": "p0", "repeat": 0, "status": "ok"}
    return {"iohanalyzer": [Evaluations(run, *np.zeros((3, 1, 1)), np.empty((0, 2)))]}


def test_a_different_result_is_archived_completely_and_an_identical_one_is_not(tmp_path, make_result, stub_report):
    save_results(make_result(1), tmp_path, workflow="tuning", files={"tuned.py": b"one"}, exports=make_exports())
    (tmp_path / "tables/mine.tex").write_text("mine")
    first = read_contents(tmp_path)
    assert save_results(make_result(1), tmp_path, workflow="tuning", files={"tuned.py": b"one"}).notice == ""
    assert read_contents(tmp_path).keys() == first.keys()

    first = read_contents(tmp_path)
    outputs = save_results(make_result(2), tmp_path)
    [archive] = (tmp_path / "previous").iterdir()
    assert str(archive) in outputs.notice
    assert read_contents(archive) | {"tables/mine.tex": b"mine"} == first
    assert [read_results(directory).runs["hv"].item() for directory in (archive, tmp_path)] == [1, 2]
    assert (tmp_path / "tuned.py").read_text() == "one" and (tmp_path / "tables/mine.tex").exists()
    assert not (tmp_path / "evaluations.csv").exists()


@pytest.mark.parametrize("name", ["tables/ranking.tex", "best.py", "runs.csv", "algorithms/a.py", "evaluations.csv"])
def test_an_edited_file_is_archived(tmp_path, make_result, stub_report, name):
    def save_replacement():
        return save_results(
            make_result(1), tmp_path, workflow="evolution", files={"best.py": b"best"}, exports=make_exports()
        )

    save_replacement()
    original = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(original + b"\n")
    assert "previous" in save_replacement().notice
    assert [path.read_bytes() for path in tmp_path.glob(f"previous/*/{name}")] == [original + b"\n"]
    assert (tmp_path / name).read_bytes() == original and save_replacement().notice == ""


def test_a_report_rebuilt_in_place_keeps_the_data_and_files_without_a_hash(tmp_path, make_result, stub_report):
    save_results(make_result(1), tmp_path)
    runs = (tmp_path / "runs.csv").read_bytes()
    assert save_results(make_result(2), tmp_path, data=False).notice == ""
    manifest = json.loads((tmp_path / "results.json").read_text())
    (tmp_path / "results.json").write_text(
        json.dumps({"format": 1} | {key: manifest[key] for key in ("files", "provenance")})
    )
    assert "may have been edited: report.html" in save_results(make_result(3), tmp_path, data=False).notice
    assert [path.read_text() for path in tmp_path.glob("previous/*/report.html")] == ["2.0"]
    assert (tmp_path / "runs.csv").read_bytes() == runs


@pytest.mark.parametrize("name", ["runs.csv", "algorithms/a.py", "tables"])
def test_a_file_that_harness_did_not_write_is_never_replaced(tmp_path, make_result, stub_report, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = read_contents(tmp_path)
    for action in (
        lambda: check_output_directory(tmp_path, ["tables/x", name]),
        lambda: save_results(make_result(1), tmp_path),
    ):
        with pytest.raises(ReportError, match=f"{name} was not written by harness"):
            action()
    assert read_contents(tmp_path) == before


def test_a_users_identical_source_file_is_not_removed(tmp_path, make_result, stub_report):
    (tmp_path / "algorithms").mkdir()
    (tmp_path / "algorithms/a.py").write_text("# 1")
    save_results(make_result(1), tmp_path)
    save_results(replace(make_result(2), sources={}), tmp_path)
    assert (tmp_path / "algorithms/a.py").read_text() == "# 1"


def test_a_full_disk_at_any_step_leaves_the_directory_unchanged(tmp_path, make_result, stub_report, monkeypatch):
    save_results(make_result(1), tmp_path, workflow="tuning", files={"tuned.py": b"one"})
    before, steps = read_contents(tmp_path), None

    def inject_failure(function):
        def call_with_injected_failure(*arguments, **options):
            if next(steps) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return function(*arguments, **options)

        return call_with_injected_failure

    for owner, name in ((Path, "write_bytes"), (Path, "replace"), (shutil, "copy2")):
        monkeypatch.setattr(owner, name, inject_failure(getattr(owner, name)))
    for allowed_call_count in itertools.count():
        steps = itertools.count(-allowed_call_count)
        try:
            save_results(
                make_result(2), tmp_path, workflow="evolution", files={"best.py": b"two"}, exports=make_exports()
            )
        except OSError:
            assert read_contents(tmp_path) == before
        else:
            break
    assert allowed_call_count > 20 and read_results(tmp_path).runs["hv"].item() == 2


def test_previous_holds_each_result_once(tmp_path, make_result, stub_report):
    for _ in range(10):
        save_results(make_result(1), tmp_path)
        notice = save_results(make_result(2), tmp_path, workflow="tuning", files={"tuned.py": b"two"}).notice
    archives = {read_results(path).runs["hv"].item(): path for path in (tmp_path / "previous").iterdir()}
    assert len(list((tmp_path / "previous").iterdir())) == 2 and str(archives[1]) in notice


@pytest.mark.parametrize("edited_file", ["report.html", "previous/*/runs.csv"])
def test_an_archive_is_reused_only_if_it_has_the_same_content(tmp_path, make_result, stub_report, edited_file):
    for value in (1, 2, 1):
        save_results(make_result(value), tmp_path)
    for path in tmp_path.glob(edited_file):
        path.write_bytes(path.read_bytes() + b"\n")
    expected_files = {name: (tmp_path / name).read_bytes() for name in ("report.html", "runs.csv")}
    save_results(make_result(2), tmp_path)
    assert any(expected_files.items() <= read_contents(path).items() for path in (tmp_path / "previous").iterdir())


def test_commands_that_share_a_directory_lose_no_result(tmp_path, make_result, stub_report):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: save_results(make_result(value), tmp_path), range(4)))
    assert sorted(read_results(path.parent).runs["hv"].item() for path in tmp_path.rglob("runs.csv")) == [0, 1, 2, 3]


def test_no_file_contains_the_home_directory(tmp_path, make_runs, monkeypatch):
    home = tmp_path / "homes/ada"
    monkeypatch.setenv("HOME", str(home))
    texts = {"error": f"No file {home}/deck", "traceback": f'File "{home}/a.py"', "debug": f"harness debug {home}/a.py"}
    provenance_entry = {
        "command": f"harness run {home}/a.py",
        "store": home / "store",
        "checks": {f"{home}/a.py": [str(home)]},
    }
    save_results(
        Results(make_runs({"a": [[0]]}, status="error", **texts), provenance=[provenance_entry]), tmp_path / "out"
    )
    assert not [name for name, content in read_contents(tmp_path / "out").items() if b"homes/ada" in (content or b"")]
    assert os.path.expanduser(read_results(tmp_path / "out").provenance[0]["store"]) == str(home / "store")
    assert redact_home_directory(f"{home}m {home}.old /mnt{home} ({home}).") == f"{home}m {home}.old /mnt{home} (~)."


@pytest.mark.parametrize("home", ["/home/ada", "/home/a d'a"])
def test_a_command_without_the_home_directory_expands_to_the_same_arguments(monkeypatch, home):
    monkeypatch.setenv("HOME", home)
    argv = [
        home,
        f"{home}/",
        f"{home}/a.py",
        f"{home}/my $dir/it's.py:A",
        f"--suite={home}/s",
        f"{home}/a,{home}/b",
        "x y",
    ]
    command = redact_home_in_command(f"true && printf '%s\\n' {shlex.join(argv)}")
    assert "/home" not in command
    assert subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=True).stdout.splitlines() == argv
