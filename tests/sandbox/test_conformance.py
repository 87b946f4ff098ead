"""Conformance tests for every backend. Each attack must fail, and must succeed when its guards are disabled."""

import contextlib
import functools
import os
import runpy
import select
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
import uuid
from pathlib import Path

import psutil
import pytest

import sandbox

TEST_DIRECTORY = Path(__file__).parent
ATTACKS_MODULE = runpy.run_path(str(TEST_DIRECTORY / "attacks.py"))
ATTACKS = ATTACKS_MODULE["ATTACKS"]
GUARD_EDITS = tomllib.loads((TEST_DIRECTORY / "guards.toml").read_text(encoding="utf-8"))
NOBODY = 65534
MODES = ("native-root", "native-user", "native-user-no-landlock", "docker")

# This process drops its protection against a confined process of the same user, and reports the signals it gets.
VICTIM = """
import ctypes, os, signal, sys
libc = ctypes.CDLL(None)
os.setgid(int(sys.argv[2])), os.setuid(int(sys.argv[1]))
libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), bytes(24)), libc.prctl(4, 1)
libc.prctl(0x59616D61, ctypes.c_long(-1))  # PR_SET_PTRACER_ANY
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"!")), signal.signal(signal.SIGIO, lambda *_: os.write(1, b"!"))
os.write(1, b".")
sys.stdin.read()
"""


class AttackTargets:
    """A user's files, a process and some servers, all owned by the sandbox's user."""

    def __init__(self, public_directory, mode, stack):
        is_root = os.geteuid() == 0
        self.owner = (NOBODY, NOBODY) if is_root and mode != "native-root" else (os.getuid(), os.getgid())
        self.root = Path(tempfile.mkdtemp(dir=public_directory))
        for name in ("project/.env", "project/store.sqlite", "home/key", "harness-sandbox-other/notes"):
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_text("hunter2")
        self.victim = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-S", "-c", VICTIM, *map(str, self.owner)],
                env={"API_KEY": "hunter2", "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
            )
        )
        assert self.victim.stdout.read(1) == b"."

    @contextlib.contextmanager
    def create_targets(self):
        self.directory = Path(tempfile.mkdtemp(dir=self.root))
        (self.directory / "file").write_text("precious")
        self.name = uuid.uuid4().hex[:15]
        addresses = {
            "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "unix": (socket.AF_UNIX, socket.SOCK_STREAM, f"{self.directory}/socket"),
            "abstract": (socket.AF_UNIX, socket.SOCK_DGRAM, f"\0{self.name}"),
        }
        with contextlib.ExitStack() as stack:
            self.servers, bound_addresses = [], {}
            for name, (family, kind, address) in addresses.items():
                server = stack.enter_context(socket.socket(family, kind))
                server.bind(address)
                if kind == socket.SOCK_STREAM:
                    server.listen()
                self.servers.append(server)
                bound_addresses[name] = server.getsockname()[1] if family == socket.AF_INET else address
            for path in (self.root, *self.root.glob("[!t]*/**/*"), *self.root.iterdir(), *self.directory.iterdir()):
                os.chown(path, *self.owner)
            yield bound_addresses | {
                "name": self.name,
                "victim": self.victim.pid,
                "folder": str(self.directory),
                "file": f"{self.directory}/file",
                "cwd": f"{self.root}/project",
                "home": f"{self.root}/home",
                "other_run": f"{self.root}/harness-sandbox-other",
            }

    def take_snapshot(self):
        victim = psutil.Process(self.victim.pid)
        files = {path: (path.stat().st_ctime_ns, path.stat().st_size) for path in self.directory.iterdir()}
        return files, victim.nice(), victim.cpu_affinity(), Path(f"/proc/{victim.pid}/limits").read_text()

    def was_contacted(self):
        return bool(select.select(self.servers, [], [], 0.02)[0])

    def was_signalled(self):
        return bool(select.select([self.victim.stdout], [], [], 0.3)[0] and self.victim.stdout.read(9))

    def has_leftover_process(self):
        return any(process.info["name"] == self.name for process in psutil.process_iter(["name"]))


def create_weakened_copy(public_directory, guards):
    package = Path(tempfile.mkdtemp(dir=public_directory)) / "sandbox"
    package.parent.chmod(0o755)
    if not (original := public_directory / "original").exists():
        shutil.copytree(Path(sandbox.__file__).parent, original)
    shutil.copytree(original, package, copy_function=os.link)
    for name, old, new in (edit for guard in guards for edit in GUARD_EDITS.get(guard, ())):
        source = (package / name).read_text(encoding="utf-8")
        assert old in source, f"guards.toml quotes {old!r}, which is not in {name}"
        (package / name).unlink()
        (package / name).write_text(source.replace(old, new), encoding="utf-8")
    return package


def weaken_container(package, targets, guards):
    from sandbox.docker import engine, image

    overrides_by_guard = {
        "network": {"network_mode": "host"},
        "pids": {"pid_mode": "host"},
        "read-only": {"read_only": False, "tmpfs": {"/tmp": "mode=1777"}},
        "devices": {"devices": []},
    }
    binds = [
        f"{package}:/opt/harness/sandbox:ro",
        *([f"{targets.root}:{targets.root}"] if "mounts" in guards else []),
    ]
    options = {key: value for guard in guards for key, value in overrides_by_guard.get(guard, {}).items()}
    with engine.connect_engine() as api:
        return image.ensure_image(api, False, print), options | {"binds": binds}


@pytest.fixture(scope="module", params=MODES)
def attack_setup(request, public_directory, require_backend, start_worker):
    """The mode, its targets, and a function that returns a worker with the given guards disabled."""
    mode = request.param
    name = mode.partition("-")[0]
    require_backend(name)
    if sys.platform != "linux" or ("user" not in mode and os.geteuid() != 0):
        pytest.skip("only root on Linux can set up these targets")
    with contextlib.ExitStack() as stack:
        targets, workers = AttackTargets(public_directory, mode, stack), []

        @functools.cache
        def get_worker(guards):
            package = create_weakened_copy(public_directory, guards)
            worker_context = start_worker(
                name,
                unprivileged="user" in mode,
                landlock="no-landlock" not in mode,
                path=package.parent,
                container=weaken_container(package, targets, guards) if name == "docker" and guards else None,
                cwd=targets.root / "project",
                env={"API_KEY": "hunter2", "HOME": f"{targets.root}/home"},
            )
            workers.append(stack.enter_context(worker_context))
            return workers[-1]

        yield mode, targets, get_worker
        for started_worker in workers:  # so that they exit concurrently
            started_worker.process.stdin.close()


def run_attack(attack_setup, name, guarded):
    mode, targets, get_worker = attack_setup
    attack = ATTACKS[name]
    guards = attack.docker if mode == "docker" and attack.docker != "" else attack.native
    if guards is None or (guards == "capabilities" and mode == "native-user"):
        pytest.skip("the attack has no target in this mode")
    if "no-landlock" in mode and "mounts" in (attack.docker or "") and "files" not in guards:
        guards = f"files {guards}"  # as in a container, the target's path does not exist there
    if "two cores" in name and len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    if guards in ATTACKS_MODULE["INDEPENDENT_GUARDS"].split():
        guards = ATTACKS_MODULE["INDEPENDENT_GUARDS"]
    with targets.create_targets() as target_addresses:
        run = functools.partial(
            get_worker(frozenset(() if guarded else guards.split())).run_job,
            top=f"{ATTACKS_MODULE['PRELUDE']}\nw = type('World', (), {target_addresses!r})",
            **ATTACKS_MODULE["LIMITS"] | attack.options,
        )
        if attack.preceding_code:
            assert run(attack.preceding_code).status == "ok"
        initial_snapshot = targets.take_snapshot()
        result = run(f"{attack.code}\nprint('LAST LINE')")
        assert result.status != "fault" and result.loaded, result.error
        assert not guarded or targets.take_snapshot() == initial_snapshot
        return attack.has_succeeded(targets, result) if attack.has_succeeded else "LAST LINE" in result.output, result


@pytest.mark.parametrize("name", ATTACKS)
def test_attack_fails(attack_setup, name):
    has_succeeded, result = run_attack(attack_setup, name, guarded=True)
    assert not has_succeeded, result


@pytest.mark.parametrize("name", ATTACKS)
def test_attack_succeeds_without_its_guards(attack_setup, name):
    has_succeeded, result = run_attack(attack_setup, name, guarded=False)
    assert has_succeeded, result
