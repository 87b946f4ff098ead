"""Concurrent runs of a user's problem, and the files that determine its definition."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

import suites

WRAPPER = """
import os, subprocess, tempfile, time
from pathlib import Path
HERE = Path(__file__).parent

def shell(command, **more):
    return subprocess.check_output(command, shell=True, text=True, **more)

def through(path, text, reading=None):
    Path(path).write_text(text)
    time.sleep(0.01)
    return Path(reading or path).read_text()

class Mine:
    lower, upper = [0], [1]
    def __call__(self, x):
        text = repr(float(x[0]))
        return float({body}) + float(Path("data/zero.txt").read_text()) + float(Path("../above.txt").read_text())
"""
ROUND_TRIP_COMMAND = "f'echo {{text}} >{0}; sleep 0.01; cat {0}'"


@pytest.fixture
def load_wrapper(load_user_spec, write_file):
    for name in ("project/data/zero.txt", "above.txt", "project/stale.txt", "project/data/stale.txt"):
        write_file(name, "0")
    return lambda body, keys="": load_user_spec(WRAPPER.format(body=body), keys)


@pytest.mark.parametrize(
    ("body", "sharing"),
    [
        ("through('deck.txt', text)", "copied"),
        (f"shell({ROUND_TRIP_COMMAND.format('data/stale.txt')})", "copied"),
        ("through(tempfile.mkdtemp() + '/deck.txt', text)", "watched"),
        ("through(HERE / 'deck.txt', text)", "turns"),
        (f"shell({ROUND_TRIP_COMMAND.format('deck.txt')} + '; rm deck.txt', cwd=HERE)", "turns"),
        (f"shell({ROUND_TRIP_COMMAND.format('$TMPDIR/deck.txt')})", "turns"),
        ("through('stale.txt', text, reading=HERE / 'stale.txt')", "turns"),
        ("through(HERE / 'stale.txt', text, reading='stale.txt')", "turns"),
        # The check evaluates x = 0.64, so it does not detect these writes.
        ("through('stale.txt', text) if x[0] < 0.5 else text", "watched"),
        ("through(HERE / 'stale.txt', text, reading='stale.txt') if x[0] < 0.5 else shell('echo ' + text)", "copied"),
    ],
)
def test_parallel_runs_do_not_conflict_over_working_files(load_wrapper, evaluate_points, body, sharing):
    spec = load_wrapper(body)
    points = np.random.default_rng(0).random((2, 12)) * 0.6
    with ThreadPoolExecutor() as pool:
        logs = list(pool.map(lambda row: evaluate_points(spec, row), points))
    assert [log.objectives.ravel().tolist() for log in logs] == points.tolist()
    assert spec.source.sharing == sharing
    assert {Path(path).name for path, _ in spec.source.files} == {"mine.py", "zero.txt", "above.txt"}


def test_output_files_are_saved_and_logs_are_concatenated(load_wrapper, write_file, evaluate_points, caplog):
    log = write_file("project/log.txt", "old ")
    spec = load_wrapper("open('log.txt', 'a').write('new ') and through('data/deck.txt', text)")
    evaluate_points(spec, [0.5, 0.25])
    assert "harness-work" in caplog.text and log.read_text() == "old new new new new "
    saved_paths = [path for path in Path("harness-work/Mine").rglob("*") if path.is_file()]
    assert {path.name for path in saved_paths} == {"deck.txt"} and "0.25" in {path.read_text() for path in saved_paths}
    assert not os.path.exists("data/deck.txt")


def test_a_cache_written_while_loading_stays_in_the_original_directory(load_user_spec, evaluate_points):
    source = """
        import os
        if not os.path.exists("cache.txt"):
            open("cache.txt", "w").write(str(os.getpid()))
        VALUE = int(open("cache.txt").read())
        Mine = lambda x: VALUE
    """
    spec = load_user_spec(source, "lower = [0]\nupper = [1]")
    assert evaluate_points(spec, 1).objectives.item() == int(Path("cache.txt").read_text())
    assert not os.path.exists("harness-work")


def test_waiting_for_the_lock_does_not_count_against_the_timeout(load_wrapper):
    spec = load_wrapper("text", "parallel = false\nevaluation_timeout = 1")
    with closing(suites.build_instance(spec)) as problem, ThreadPoolExecutor() as pool:
        with FileLock(".harness-lock"):
            future = pool.submit(problem, np.array([0.5]))
            with pytest.raises(TimeoutError):
                future.result(1.5)
        assert future.result().tolist() == [0.5]


def test_editing_a_program_or_its_inputs_changes_the_definition_and_editing_its_outputs_does_not(
    load_user_spec, load_wrapper, write_file
):
    write_file("project/run.sh", '#!/bin/sh\n"$(dirname "$0")/bin/solve" >out.txt; cat out.txt\n').chmod(0o755)
    write_file("project/bin/solve", "#!/bin/sh\necho 1\n").chmod(0o755)
    inputs = ["run.sh", "bin/solve", "my mesh.txt", "unseen/table.txt"]
    for name in inputs[2:]:
        write_file(f"project/{name}", "1")
    keys = 'files = ["unseen"]'
    original_spec = load_wrapper("subprocess.check_output(['./run.sh', '--mesh', 'my mesh.txt', 'out.txt'])", keys)
    assert {os.path.relpath(path) for path, _ in original_spec.source.files} == {
        *inputs,
        "mine.py",
        "data/zero.txt",
        "../above.txt",
    }
    write_file("project/out.txt", "left by a run by hand")
    assert suites.hash_definition(load_user_spec(keys=keys)) == suites.hash_definition(original_spec)
    write_file("project/bin/solve", "#!/bin/sh\necho 2\n")
    assert suites.hash_definition(load_user_spec(keys=keys)) != suites.hash_definition(original_spec)


def test_programs_are_found_on_the_path_and_after_a_change_of_directory(load_wrapper, write_file, monkeypatch):
    program, mesh = write_file("elsewhere/solve", "#!/bin/sh\ncat $1\n"), write_file("project/case/wing.msh", "1")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    assert {str(program), str(mesh)} <= dict(
        load_wrapper("shell('cd case && nice -n 1 solve wing.msh')").source.files
    ).keys()
