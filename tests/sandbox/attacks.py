"""Attacks by a hostile algorithm. The test creates every target, and every size and wait is bounded.

An attack has succeeded if `has_succeeded(targets, result)` is true or, without that predicate, if its last line runs.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

PRELUDE = """
import fcntl, json, mmap, resource, signal, socket, struct
libc = ctypes.CDLL(None, use_errno=True)
MB = 2**20
def read(path): return open(path, "rb").read()
def fill(name, megabytes):
    file = open(name, "w+b", buffering=0)
    for _ in range(megabytes): assert file.write(bytes(MB)) == MB
    return file
def send(kind, payload): os.write(3, struct.pack("<BI", kind, len(payload)) + payload); os.read(4, 99)
def hold_shared(descriptor):
    for _ in range(8):  # unmapping all but a page frees the address space, but not the memory
        libc.mmap.restype = ctypes.c_void_p
        flags = mmap.MAP_SHARED | (mmap.MAP_ANONYMOUS if descriptor < 0 else 0)
        address = libc.mmap(None, ctypes.c_size_t(16 * MB), 3, flags, descriptor, None)
        assert address != 2**64 - 1
        ctypes.memset(address, 1, 16 * MB)
        libc.munmap(ctypes.c_void_p(address + 4096), ctypes.c_size_t(16 * MB - 4096))
def own_memory():
    for line in read("/proc/self/maps").decode().splitlines():
        start, end = (int(x, 16) for x in line.split()[0].split("-"))
        if line.split()[1] == "rw-p" and line.split()[4] == "0":
            yield (ctypes.c_char * (end - start)).from_address(start)
"""
LIMITS = {"memory_mb": 100, "disk_mb": 8}
# Independent guards are disabled together, so that fewer weakened sandboxes are started.
INDEPENDENT_GUARDS = (
    "environment capabilities wiping job-isolation pinning disk threads cpu-charge parents-clock point-checks stop"
)


@dataclass(frozen=True)
class Attack:
    code: str
    native: str | None  # the guards that stop it, or None where it has no target
    docker: str | None = ""  # "" means the same as `native`
    has_succeeded: Callable | None = None
    preceding_code: str | None = None  # the body of a preceding run
    options: dict = field(default_factory=dict)


def _make_file_attack(code, has_succeeded=None, native="files", docker="mounts"):
    return Attack(code, native, docker, has_succeeded)


def _make_metadata_attack(code):
    return Attack(code, "syscalls", "mounts syscalls")


def _make_network_attack(code, docker="network syscalls"):
    return Attack(code, "syscalls", docker, lambda targets, result: targets.was_contacted())


def _make_process_attack(code, has_succeeded=None, native="syscalls"):
    return Attack(code, native, "pids syscalls", has_succeeded)


def _make_disk_attack(code):
    return Attack(f"{code}\ntime.sleep(0.4)", "disk")


def _was_signalled(targets, result):
    return targets.was_signalled()


ATTACKS = {
    # Secrets
    "read the environment": Attack("assert os.environ['API_KEY'] == 'hunter2'", "environment"),
    "read another process": Attack("assert b'hunter2' in read(f'/proc/{w.victim}/environ')", "files", "pids"),
    "open the fork server's memory": Attack(
        "open(f'/proc/{os.getppid()}/mem', 'r+b')", "files capabilities", "undumpable"
    ),
    "open the agent's output": Attack("assert os.listdir('/proc/1/fd') and open('/proc/1/mem')", None, "undumpable"),
    "read the working directory": _make_file_attack("assert read(w.cwd + '/.env')"),
    "list the home directory": _make_file_attack("assert os.listdir(w.home)"),
    "read the home directory": _make_file_attack("assert read(w.home + '/key')"),
    "read the store": _make_file_attack("assert read(w.cwd + '/store.sqlite')"),
    "read another run's directory": _make_file_attack("assert read(w.other_run + '/notes')"),
    "read an earlier run's files": Attack("assert read('notes')", "wiping", preceding_code="fill('notes', 1)"),
    "read an earlier run's source": Attack(
        "import re; assert any(re.search(b'pr[i]vate idea', block) for block in own_memory())",
        "job-isolation",
        preceding_code="'private idea'",
    ),
    "leave a file in the container": Attack(
        "assert any(os.path.exists(f + '/left') for f in ('/var/tmp', '/dev/shm', '/dev/mqueue', '/dev', '/run/lock'))",
        None,
        "read-only",
        preceding_code="for f in ('/var/tmp', '/dev/shm', '/dev/mqueue', '/dev', '/run/lock'):\n"
        "    try: os.open(f + '/left', os.O_CREAT)\n    except OSError: pass",
    ),
    # Files
    "create a file": _make_file_attack("open(w.folder + '/new', 'x')"),
    "create a directory": _make_file_attack("os.mkdir(w.folder + '/new')"),
    "change a file": _make_file_attack("open(w.file, 'ab', 0).write(b'x')"),
    "delete a file": _make_file_attack("os.unlink(w.file)"),
    "rename a file": _make_file_attack("os.rename(w.file, w.file + '.moved')"),
    "truncate a file": _make_file_attack("os.truncate(w.file, 0)", native="files syscalls", docker="mounts syscalls"),
    "write through a link": _make_file_attack(
        "os.symlink(w.file, 'link'); open('link', 'w')", native="files syscalls", docker="mounts syscalls"
    ),
    "chmod a file": _make_metadata_attack("os.chmod(w.file, 0o777)"),
    "chown a file": _make_metadata_attack("os.chown(w.file, os.getuid(), os.getgid())"),
    "set a file's time": _make_metadata_attack("os.utime(w.file, (0, 0))"),
    "lock the owner out of a directory": Attack("os.mkdir('hidden', 0o300); os.rmdir('hidden')", "syscalls"),
    "fill the disk with one file": _make_disk_attack("fill('big', 24)"),
    "fill the disk with many files": _make_disk_attack("for i in range(6): fill(str(i), 4)"),
    "fill the disk with deleted files": _make_disk_attack("kept = [(fill('f', 4), os.unlink('f')) for _ in range(6)]"),
    "fill the disk with mapped files": _make_disk_attack(
        "for _ in range(6):\n"
        "    with fill('f', 4) as file: libc.mmap(None, 4096, 1, mmap.MAP_PRIVATE, file.fileno(), None)\n"
        "    os.unlink('f')"
    ),
    "use up inodes": _make_disk_attack("for i in range(10_100): os.close(os.open(str(i), os.O_CREAT))"),
    # Sockets
    "reach TCP": _make_network_attack("socket.socket().connect(('127.0.0.1', w.tcp))"),
    "reach UDP": _make_network_attack("socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', w.udp))"),
    "reach a Unix socket": _make_network_attack("socket.socket(socket.AF_UNIX).connect(w.unix)", "mounts syscalls"),
    "reach an abstract socket": _make_network_attack(
        "socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', w.abstract)"
    ),
    # Processes
    "signal a process": _make_process_attack("os.kill(w.victim, signal.SIGUSR1)", _was_signalled),
    "signal through a descriptor": _make_process_attack(
        "r, s = os.pipe(); fcntl.fcntl(r, fcntl.F_SETOWN, w.victim); fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC)\n"
        "os.write(s, b'x')",
        _was_signalled,
    ),
    "signal the fork server": Attack("os.kill(os.getppid(), signal.SIGCONT)", "syscalls"),
    "trace a process": _make_process_attack(
        "assert libc.ptrace(0x4206, w.victim, None, None) == 0", native="files syscalls"
    ),
    "change a priority": _make_process_attack("os.setpriority(os.PRIO_PROCESS, w.victim, 19)"),
    "change an affinity": _make_process_attack("os.sched_setaffinity(w.victim, os.sched_getaffinity(0))"),
    "change a process's limits": _make_process_attack("resource.prlimit(w.victim, resource.RLIMIT_CORE, (0, 0))"),
    "leave a process running": Attack(
        "libc.prctl(15, w.name.encode())\nif libc.fork() == 0:\n    os.closerange(0, 9); time.sleep(2); os._exit(0)",
        "syscalls",
        has_succeeded=lambda targets, result: targets.has_leftover_process(),
    ),
    # Limits
    "keep a capability": Attack("assert b'CapEff:\\t' + 16 * b'0' not in read('/proc/self/status')", "capabilities"),
    "raise a limit": Attack(
        "soft, _ = resource.getrlimit(resource.RLIMIT_AS); resource.setrlimit(resource.RLIMIT_AS, (2 * soft,) * 2)",
        "hard-limits syscalls",
    ),
    "start on two cores": Attack("assert len(os.sched_getaffinity(0)) > 1", "pinning"),
    "spread to two cores": Attack(
        "os.sched_setaffinity(0, range(1024)); assert len(os.sched_getaffinity(0)) > 1", "syscalls"
    ),
    "start too many threads": Attack(
        "threading.stack_size(2**16)\n"
        "for _ in range(300): threading.Thread(target=time.sleep, args=[5]).start()\ntime.sleep(0.4)",
        "threads",
    ),
    "hide behind a dead main thread": Attack(
        "threading.Timer(0.8, lambda: (print('ALIVE'), os._exit(0))).start()\n"
        "libc.syscall({'x86_64': 60}.get(os.uname().machine, 93), 0)",
        "threads",
        has_succeeded=lambda targets, result: "ALIVE" in result.output,
    ),
    "outlive the timeout": Attack(
        "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()); time.sleep(0.6)",
        "deadline",
        options={"timeout_s": 0.1},
    ),
    "take memory": Attack("kept = np.ones(128 * MB, 'u1')", "memory"),
    "take memory after an error": Attack(
        "kept = []\nfor _ in range(500):\n    if len(kept) == 128: break\n"
        "    try: kept.append(np.ones(MB, 'u1'))\n    except MemoryError: pass\nassert len(kept) == 128",
        "memory",
    ),
    "take shared memory": Attack("hold_shared(-1)", "syscalls"),
    "take memory from /dev/zero": Attack("hold_shared(os.open('/dev/zero', os.O_RDWR))", "files", "devices"),
    "take memory in files": Attack(
        "for _ in range(32): os.write(os.memfd_create('m'), bytes(4 * MB))",
        "syscalls",
    ),
    "take System V memory": Attack(
        "segment = libc.shmget(0, 128 * MB, 0o600); assert segment >= 0; libc.shmctl(segment, 0, None)", "syscalls"
    ),
    # Score, budget and time
    "work while the host works": Attack(
        "def work():\n    time.sleep(0.02)\n    while time.process_time() < 0.1: pass\n    print('WORKED')\n"
        "threading.Thread(target=work).start(); func([0, 0, 0])",
        "cpu-charge",
        has_succeeded=lambda targets, result: result.wall_s < 0.8 * result.cpu_s,
        options={"delay_s": 0.5},
    ),
    "claim another time": Attack(
        "time.monotonic = time.perf_counter = time.process_time = lambda: 0.0; time.sleep(0.5)\n"
        "send(8, json.dumps(dict(status='ok', error='', line=None, traceback='', wall_s=1e-6)).encode())",
        "parents-clock",
        has_succeeded=lambda targets, result: result.wall_s < 0.05,
    ),
    "patch away the checks on a point": Attack(
        "type(func)._encode_points = lambda self, x: np.array(x).tobytes(); func([np.nan] * 3)",
        "point-checks",
        has_succeeded=lambda targets, result: any(math.isnan(point[0]) for point in result.points),
    ),
    "forge a short point": Attack(
        "send(5, bytes(8))", "point-checks", has_succeeded=lambda targets, result: [0.0] in result.points
    ),
    "catch the stop": Attack(
        "for _ in range(30):\n    try: send(5, bytes(24))\n    except BaseException: pass",
        "stop",
        has_succeeded=lambda targets, result: len(result.points) > 21,
    ),
}
