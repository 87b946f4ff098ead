"""Tests that the termination of a sandbox process gives the algorithm no failure status and leaks no resource."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import psutil
import pytest

import sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="inspects the sandbox's processes")


def start_run(worker, wait_until, setup_code="", final_code="time.sleep(60)"):
    """Submit `setup_code` and `final_code` to `worker` as one run. Return its process once it has written a file."""
    name = uuid.uuid4().hex[:15]
    worker.submit_job(f"{setup_code}\nnp.save('a', [1]); ctypes.CDLL(None).prctl(15, b'{name}')\n{final_code}")
    return wait_until(lambda: [p for p in psutil.process_iter(["name"]) if p.info["name"] == name])[0]


@pytest.fixture(params=sandbox.BACKENDS)
def busy_worker(request, start_worker, wait_until):
    """A worker in the middle of a run, and that run's process."""
    with start_worker(request.param) as worker:
        run = start_run(worker, wait_until)
        assert list_containers(worker.process.pid) or list(worker.temporary_directory.glob("*/a.npy"))
        yield worker, run


def list_containers(pid):
    if sandbox.probe_backend("docker"):
        return []
    from sandbox.docker import container, engine

    with engine.connect_engine() as api:
        entries = api.containers(all=True, filters={"label": container.OWNER_LABEL})
    return [entry["Id"] for entry in entries if entry["Labels"][container.OWNER_LABEL].split()[-2] == str(pid)]


def is_dead(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_nothing_outlives_a_killed_worker(busy_worker, wait_until):
    worker, run = busy_worker
    server = run.parent()
    worker.process.kill()
    wait_until(lambda: is_dead(run) and is_dead(server))
    wait_until(lambda: not list_containers(worker.process.pid) and not any(worker.temporary_directory.iterdir()))


@pytest.mark.parametrize("generation", [0, 1], ids=["run", "fork server"])
def test_a_kill_from_outside_is_a_fault_and_the_worker_recovers(busy_worker, wait_until, generation):
    worker, run = busy_worker
    [run, run.parent()][generation].kill()
    assert worker.read_result().status == "fault"
    wait_until(
        lambda: (
            is_dead(run)
            and not list_containers(worker.process.pid)
            and not list(worker.temporary_directory.glob("*/a.npy"))
        )
    )
    assert worker.run_job().status == "ok"


@pytest.mark.parametrize("name", sandbox.BACKENDS)
def test_any_signal_from_outside_is_a_fault(start_worker, wait_until, name):
    handler_code = "import signal\nfor number in (2, 11, 15): signal.signal(number, lambda *_: 1 / 0)"
    signal_names = ("TERM", "INT", "HUP", "STOP", "TSTP", "USR1", "SEGV", "ABRT", "ALRM", "RTMIN")
    with start_worker(name) as worker:
        for index, kind in enumerate(signal_names if name == "native" else ["SEGV"]):
            number, run = signal.Signals[f"SIG{kind}"], start_run(worker, wait_until, handler_code if index % 2 else "")
            run.send_signal(number)
            result = worker.read_result()
            assert (result.status, f"signal {number} " in result.error) == ("fault", True), result


def test_harmless_signals_from_outside_change_nothing(start_worker, wait_until):
    with start_worker("native") as worker:
        run = start_run(worker, wait_until, final_code="while not os.path.exists('go'): time.sleep(0.01)")
        for number in (signal.SIGWINCH, signal.SIGCONT, signal.SIGCHLD):
            run.send_signal(number)
        Path(run.cwd(), "go").touch()
        assert worker.read_result().status == "ok"


def test_where_tracing_is_forbidden_the_usual_signals_are_still_faults(start_worker, wait_until):
    with start_worker("native", env={"ALSO_REFUSE": "ptrace"}, landlock=False) as worker:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGSTOP):
            run = start_run(worker, wait_until)
            assert "TracerPid:\t0\n" in Path(f"/proc/{run.pid}/status").read_text()
            run.send_signal(number)
            assert worker.read_result().status == "fault"


def test_a_run_cannot_trigger_a_retry_with_any_signal_to_itself(run_algorithm):
    for number in (*range(1, 33), 34, 64, 2**32 + signal.SIGKILL):
        body = f"""
            import signal
            libc = ctypes.CDLL(None)
            libc.syscall(resolve("kill"), os.getpid(), ctypes.c_long({number}))
            libc.syscall(resolve("tgkill"), os.getpid(), os.getpid(), ctypes.c_long({number}))
            1 / 0
        """
        numbers = {"x86_64": {"kill": 62, "tgkill": 234}}.get(os.uname().machine, {"kill": 129, "tgkill": 131})
        assert run_algorithm(body, top=f"resolve = {numbers}.get").status == "error"


def test_a_runs_own_alarm_reaches_its_handler(run_algorithm):
    body = """
        import signal
        signal.signal(signal.SIGALRM, lambda *_: 1 / 0), signal.setitimer(signal.ITIMER_REAL, 0.01), time.sleep(30)
    """
    assert run_algorithm(body).error.startswith("ZeroDivisionError")


def test_cpu_time_that_jumps_while_the_server_sleeps_is_a_pause_of_the_machine(monkeypatch, tmp_path):
    from sandbox.jail.watchdog import Watchdog

    watchdog, clock = Watchdog(os.getpid(), sandbox.Limits(1, 2**40), str(tmp_path)), [0.0]
    monkeypatch.setattr("time.clock_gettime", lambda _: sum(clock))
    for seconds, expected_violation in ((0.5, ""), (600, ""), (0.5, ""), (0.5, "time")):
        with watchdog.exclude_pause():
            clock.append(seconds)
        assert watchdog.find_violation() == expected_violation


def test_workers_share_one_import_of_their_libraries_and_nothing_else(worker_module, require_backend):
    require_backend("native")
    body = "import decimal, tempfile; print(id(decimal), os.getcwd(), tempfile.gettempdir(), os.environ['HOME'])"
    with contextlib.ExitStack() as stack:
        preloader = stack.enter_context(contextlib.closing(sandbox.start_preloader("native")))
        backends = [sandbox.open_backend("native", preloader=preloader.descriptors) for _ in range(2)]
        for backend in backends:
            stack.callback(backend.close)
        first, second = (
            worker_module.run_algorithm(backend, body, imports=["decimal"]).output.split() for backend in backends
        )
        assert first[0] == second[0] and len({*first[1:]}) == 1 and first[1] != second[1]
        assert worker_module.run_algorithm(backends[0], f"open('{second[1]}/note', 'w')").status == "error"


@pytest.mark.parametrize("generation", [2, 3], ids=["family", "preloader"])
def test_a_killed_preloader_is_replaced(start_worker, wait_until, generation):
    with start_worker("native") as worker:
        run = start_run(worker, wait_until)
        killed_process = run.parents()[generation - 1]
        killed_process.kill(), run.kill()
        assert worker.read_result().status == "fault"
        wait_until(lambda: is_dead(killed_process))
        assert worker.run_job().status == "ok"


@pytest.mark.parametrize("busy_worker", ["docker"], indirect=True)
def test_dead_container_is_a_fault(busy_worker):
    from sandbox.docker import engine

    worker, _ = busy_worker
    with engine.connect_engine() as api:
        api.kill(*list_containers(worker.process.pid))
    assert worker.read_result().error == "The sandbox container died or stopped responding"


@pytest.mark.parametrize("busy_worker", ["native"], indirect=True)
def test_prepare_removes_only_directories_without_an_owner(busy_worker, wait_until, monkeypatch):
    worker, run = busy_worker
    monkeypatch.setattr("tempfile.tempdir", str(worker.temporary_directory))
    sandbox.prepare_backend("native", print)
    assert list(worker.temporary_directory.glob("*/a.npy"))

    server = run.parent()
    psutil.Process(worker.process.pid).suspend()
    server.kill(), worker.process.kill(), worker.process.wait()
    wait_until(lambda: is_dead(run) and is_dead(server))
    assert any(worker.temporary_directory.iterdir())
    sandbox.prepare_backend("native", print)
    assert not any(worker.temporary_directory.iterdir())


def test_prepare_removes_a_container_that_was_never_started(require_backend):
    require_backend("docker")
    script = (
        "import docker, os, runpy, sandbox\n"
        "docker.APIClient.start = lambda *arguments: os._exit(0)\n"
        f"runpy.run_path({str(Path(__file__).with_name('worker.py'))!r})['run_algorithm']"
        "(sandbox.open_backend('docker'))"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        os.waitid(os.P_PID, owner.pid, os.WEXITED | os.WNOWAIT)
        assert list_containers(owner.pid)
    sandbox.prepare_backend("docker", print)
    assert not list_containers(owner.pid)


def test_deeply_nested_directories_are_cleared(start_worker):
    with start_worker("native", unprivileged=True) as worker:
        assert worker.run_job("for _ in range(1100): os.mkdir('d'), os.chdir('d')").error.endswith("too deeply.")
        assert worker.run_job("print(os.listdir())").output == "[]\n"


@pytest.mark.parametrize("name", sandbox.BACKENDS)
def test_descriptors_do_not_leak(start_worker, name):
    """Count descriptors in a separate process: in pytest's, the garbage collector may close other tests' sockets."""
    with start_worker(name) as worker:
        process = psutil.Process(worker.process.pid)
        worker.run_job()
        descriptor_count = process.num_fds()
        for body in 5 * ["pass", "1 / 0", "os._exit(1)", "while True: func([0, 0, 0])"]:
            assert worker.run_job(body).status != "fault"
            assert process.num_fds() == descriptor_count
        assert worker.run_job("print(os.dup(0))").output == "5\n"


@pytest.mark.parametrize("landlock", [True, False])
def test_each_run_reads_its_own_process_and_no_other_after_many_runs(start_worker, landlock):
    body = """
        assert open('/proc/self/stat').read().split()[0] == str(os.getpid())
        print(*map(os.path.basename, filter(opens, [f'/proc/{os.getppid()}/status', '/proc/1/cmdline', '/proc/stat'])))
    """
    top = "def opens(path): return ctypes.CDLL(None).open(path.encode(), 0) >= 0"
    with start_worker("native", landlock=landlock) as worker:
        assert {worker.run_job(body, top=top).output for _ in range(110)} == {"stat\n"}


def test_without_landlock_libraries_are_read_only_and_the_root_cannot_be_escaped(start_worker):
    body = """
        for path in (np.__file__, f"{np.__path__[0]}/new", "/new", "/proc/new", "/proc/self/new", "../new"):
            assert ctypes.CDLL(None).open(path.encode(), os.O_WRONLY | os.O_CREAT, 0o600) < 0, path
        for _ in range(30):
            os.chdir("..")
        assert os.getcwd() == "/" and not os.path.exists("etc/passwd")
        import scipy.linalg, sqlite3, zoneinfo
        os.chroot("/usr")
    """
    with start_worker("native", landlock=False) as worker:
        assert worker.run_job(body).error == "PermissionError: [Errno 1] Operation not permitted: '/usr'"


def test_with_neither_landlock_nor_user_namespaces_nothing_runs(require_backend):
    require_backend("native")
    wrapper = [sys.executable, Path(__file__).parents[2] / "scripts" / "without-landlock", sys.executable]
    script, env = "import sandbox; print(sandbox.probe_backend('native'))", os.environ | {"ALSO_REFUSE": "unshare"}
    assert "no Landlock, and refuses user namespaces" in subprocess.check_output(
        [*wrapper, "-c", script], env=env, text=True
    )


def test_choose_backend_reports_every_reason(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "none"))
    with pytest.raises(sandbox.SandboxFault, match=r"native: Python cannot be .*\n.*docker: no Docker engine responds"):
        sandbox.choose_backend("auto")


def test_users_files_are_never_imported(start_worker, tmp_path):
    for name in ("sandbox.py", "numpy.py", "random.py", "sitecustomize.py", "baselines.py"):
        (tmp_path / name).write_text("raise SystemExit('shadowed')")
    with start_worker("native", cwd=tmp_path) as worker:
        assert worker.run_job("import baselines").error.startswith("ModuleNotFoundError: No module named 'baselines'")


@pytest.fixture(scope="module")
def installed_directory(tmp_path_factory):
    root, directory = Path(__file__).parents[2], tmp_path_factory.mktemp("wheel")
    for name in ("sandbox", "suites"):
        shutil.copytree(root / name, directory / "source" / name)
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, directory / "source")
    pytest.importorskip("setuptools", minversion="70.1")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", directory / "site-packages", directory / "source"], check=True)
    return directory / "site-packages"


@pytest.mark.parametrize("landlock", [True, False])
def test_wheel_install_runs_and_hides_the_problems(start_worker, installed_directory, landlock):
    with start_worker("native", path=installed_directory, landlock=landlock) as worker:
        result = worker.run_job(f"func([0, 0, 0]); open('{installed_directory}/suites/__init__.py')")
    assert (len(result.points), result.error.partition(":")[0]) == (1, "PermissionError")


def test_wheel_install_builds_the_same_image(installed_directory):
    from sandbox.docker import image

    script = (
        "import sys; from sandbox.docker import image; print(image.__file__); "
        "sys.stdout.buffer.write(image._create_build_context())"
    )
    output = subprocess.check_output([sys.executable, "-u", "-c", script], cwd=installed_directory)
    assert output == f"{installed_directory}/sandbox/docker/image.py\n".encode() + image._create_build_context()
