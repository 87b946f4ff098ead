"""Tests of the commands on a read-only store and on a full disk, with restrictions that also apply to root."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[2] / "released"
# In a user namespace that maps no user, root's capabilities do not override the permissions of files.
UNPRIVILEGED = ["unshare", "--user"]
WITH_PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
HARNESS = [sys.executable, "-m", "harness"]
REPORT_STORE = "import harness, sys; print(len(harness.report(sys.argv[1], problems='re21').runs))"

pytestmark = pytest.mark.skipif(
    not shutil.which("unshare") or subprocess.run([*WITH_PRIVATE_MOUNTS, "true"]).returncode != 0,
    reason="needs user namespaces",
)


def run_process(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)


@pytest.mark.parametrize(
    ("released_store", "file_mode", "directory_mode"),
    [
        ("format-1/edited.sqlite", 0o444, 0o555),
        ("format-2/store.sqlite", 0o444, 0o755),
        ("format-3/store.sqlite", 0o644, 0o555),
    ],
)
def test_a_read_only_store_is_listed_and_reported(tmp_path, released_store, file_mode, directory_mode):
    directory = tmp_path / "read only?"
    directory.mkdir()
    store = Path(shutil.copy(RELEASED / released_store, directory))
    with closing(sqlite3.connect(store)) as database, database:
        if "format-1" not in released_store:
            database.execute("DELETE FROM curves")  # so that the report would cache them
    content = store.read_bytes()
    store.chmod(file_mode)
    directory.chmod(directory_mode)
    listing = run_process(*UNPRIVILEGED, *HARNESS, "store", "--store", store)
    assert listing.returncode == 0 and "re21" in listing.stdout, listing.stderr
    report = run_process(*UNPRIVILEGED, sys.executable, "-c", REPORT_STORE, store)
    assert report.returncode == 0 and int(report.stdout) > 0, report.stderr
    removal = run_process(*UNPRIVILEGED, *HARNESS, "store", "remove", "--problem", "re21", "-y", "--store", store)
    assert removal.returncode == 2 and "must be a writable file" in removal.stderr
    assert list(directory.iterdir()) == [store] and store.read_bytes() == content


def remove_on_full_disk(tmp_path, shared_memory_size):
    """Remove a problem from a store on a tmpfs with no free byte, which also holds TMPDIR."""
    script = """
        mkdir disk && mount -t tmpfs -o size=1m tmpfs disk && mount -t tmpfs -o "size=$1" tmpfs /dev/shm || exit 99
        cp "$2" disk/store.sqlite
        cat /dev/zero > disk/filler 2> /dev/null
        shift 2
        "$@" store remove --problem re21 --yes --store disk/store.sqlite
        code=$?
        cp disk/store.sqlite after.sqlite
        ls -A disk /dev/shm > listing.txt
        exit $code
    """
    arguments = ["sh", "-c", script, "sh", shared_memory_size, RELEASED / "format-2/store.sqlite", *HARNESS]
    environment = os.environ | {"TMPDIR": str(tmp_path / "disk")}
    process = run_process(*WITH_PRIVATE_MOUNTS, *arguments, cwd=tmp_path, env=environment)
    assert set((tmp_path / "listing.txt").read_text().split()) == {"disk:", "/dev/shm:", "filler", "store.sqlite"}
    return process


def test_removal_frees_space_on_a_full_disk(tmp_path):
    process = remove_on_full_disk(tmp_path, "8m")
    assert process.returncode == 0 and "The disk is full" in process.stderr, process.stderr
    assert (tmp_path / "after.sqlite").stat().st_size < 0.9 * (RELEASED / "format-2/store.sqlite").stat().st_size
    with closing(sqlite3.connect(tmp_path / "after.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        problems = {name for (name,) in database.execute("SELECT problem FROM runs")}
    assert "re21" not in problems and "re37" in problems


def test_without_space_for_a_backup_the_store_is_unchanged(tmp_path):
    process = remove_on_full_disk(tmp_path, "4k")
    assert process.returncode == 3 and "Set TMPDIR" in process.stderr, process.stderr
    assert (tmp_path / "after.sqlite").read_bytes() == (RELEASED / "format-2/store.sqlite").read_bytes()
