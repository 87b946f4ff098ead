"""Tests of crash recovery: a saving process is killed with SIGKILL before each of its renames."""

import json
import shutil
import subprocess
import sys

import pytest

from reports import ReportError, read_results
from reports.io.atomic_write import DATA, REPORT, read_manifest, write_file_groups
from reports.io.file_operations import hash_file

FIRST = {
    DATA: {"runs.csv": "1", "curves.csv": "1", "algorithms/a.py": "same"},
    REPORT: {"report.html": "1", "tables/old.csv": "1"},
    "tuning": {"tuned.py": "1"},
}
SECOND = {
    DATA: {"runs.csv": "2", "fronts.csv": "2", "algorithms/a.py": "same"},
    REPORT: {"report.html": "2", "tables/new.csv": "2"},
}
THIRD = {DATA: {"runs.csv": "3"}, REPORT: {"report.html": "3"}}

# For each rename in turn, a child saves into its own copy of the directory and is killed just before that rename.
KILL_AT_EACH_RENAME = """
import itertools, json, os, pathlib, shutil, signal, sys
from reports.io.atomic_write import REPORT, write_file_groups

template, copies = map(pathlib.Path, sys.argv[1:3])
groups = {group: {name: text.encode() for name, text in files.items()} for group, files in json.load(sys.stdin).items()}
for kill_index in itertools.count():
    out = shutil.copytree(template, copies / f"{kill_index:03}")
    if (pid := os.fork()) == 0:
        indices = itertools.count()
        def kill_at_rename(event, arguments):
            if event == "os.rename" and next(indices) == kill_index:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(kill_at_rename)
        write_file_groups(out, groups, [REPORT])
        os._exit(0)
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if exit_code != -signal.SIGKILL:
        shutil.rmtree(out)
        sys.exit(exit_code)
"""


def save_groups(output_directory, groups):
    encoded = {group: {name: text.encode() for name, text in files.items()} for group, files in groups.items()}
    return write_file_groups(output_directory, encoded, [REPORT])


def kill_at_each_rename(template, groups, copies):
    arguments = [sys.executable, "-c", KILL_AT_EACH_RENAME, template, copies]
    subprocess.run(arguments, input=json.dumps(groups), text=True, check=True)
    return sorted(copies.iterdir())


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != "results.json")
    files = {path.relative_to(directory).as_posix(): path.read_text() for path in paths}
    return {name: text for name, text in files.items() if not name.startswith("previous/")}


def flatten_groups(groups):
    return {name: text for files in groups.values() for name, text in files.items()}


def assert_groups_saved(directory, groups):
    manifest, expected_files = read_manifest(directory), flatten_groups(groups)
    assert expected_files.items() <= read_files(directory).items()
    assert all(manifest["sha256"][name] == hash_file(directory / name) for name in expected_files)
    assert {group: sorted(manifest["files"][group]) for group in groups} == {
        group: sorted(files) for group, files in groups.items()
    }


@pytest.fixture(scope="module")
def killed_replacements(tmp_path_factory):
    template = tmp_path_factory.mktemp("first")
    save_groups(template, FIRST)
    return kill_at_each_rename(template, SECOND, tmp_path_factory.mktemp("killed"))


def test_a_kill_at_any_rename_leaves_the_earlier_result_complete_in_one_location(killed_replacements):
    assert len(killed_replacements) == 10  # the archive, two manifests, two removed files and five new ones
    assert_groups_saved(killed_replacements[0], FIRST)
    assert not list(killed_replacements[0].glob("previous/*"))
    for output_directory in killed_replacements[1:]:
        [archive] = output_directory.glob("previous/*")
        assert_groups_saved(archive, FIRST)


def test_a_partly_replaced_result_is_rejected_as_interrupted(killed_replacements):
    assert_groups_saved(killed_replacements[1], FIRST)
    for output_directory in killed_replacements[2:]:
        with pytest.raises(ReportError, match=r"was interrupted.*previous"):
            read_manifest(output_directory)


@pytest.mark.parametrize("groups", [SECOND, THIRD])
def test_the_save_after_a_kill_recovers(killed_replacements, tmp_path, groups):
    for killed in killed_replacements:
        output_directory = shutil.copytree(killed, tmp_path / killed.name)
        save_groups(output_directory, groups)
        assert_groups_saved(output_directory, groups)
        assert read_files(output_directory) == flatten_groups(groups) | FIRST["tuning"]
        [archive] = output_directory.glob("previous/*")
        assert_groups_saved(archive, FIRST)


def test_a_file_edited_after_a_kill_is_archived(killed_replacements, tmp_path):
    output_directory = shutil.copytree(killed_replacements[-1], tmp_path / "out")
    (output_directory / "report.html").write_text("edited")
    save_groups(output_directory, THIRD)
    assert sorted(path.read_text() for path in output_directory.glob("previous/*/report.html")) == ["1", "edited"]


def test_a_kill_while_only_the_report_changes_leaves_the_data_in_place(tmp_path):
    save_groups(tmp_path / "first", FIRST)
    groups = FIRST | {REPORT: SECOND[REPORT]}
    for output_directory in kill_at_each_rename(tmp_path / "first", groups, tmp_path / "killed"):
        assert_groups_saved(output_directory, {DATA: FIRST[DATA], "tuning": FIRST["tuning"]})
        assert (output_directory / "report.html").exists()
        assert save_groups(output_directory, groups) == "" and not (output_directory / "previous").exists()
        assert read_files(output_directory) == flatten_groups(groups)


def test_csv_files_stay_readable_after_a_kill_while_their_report_is_saved_beside_them(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/runs.csv").write_text("algorithm,problem,repeat,hv\na,p,1,2\n")
    killed_directories = kill_at_each_rename(tmp_path / "logs", {REPORT: SECOND[REPORT]}, tmp_path / "killed")
    assert len(killed_directories) == 4
    for output_directory in killed_directories:
        assert read_results(output_directory).runs["hv"].tolist() == [2]
