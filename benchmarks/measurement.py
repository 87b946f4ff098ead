"""Time, memory and file descriptor measurement of a command, shared by the benchmarks."""

import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

import psutil

HARNESS = str(Path(sys.executable).with_name("harness"))
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@dataclass
class Measurement:
    seconds: float = 0.0
    exit_code: int = 0
    samples: list[tuple[float, int]] = field(default_factory=list)  # MB (proportional set size) and descriptors

    @property
    def peak_mb(self) -> float:
        return max(megabytes for megabytes, _ in self.samples)


def build_environment(directory: Path) -> dict[str, str]:
    """Return environment variables that put the store and the cache in `directory`, so that both start empty."""
    return os.environ | {"HARNESS_STORE": str(directory / "store.sqlite"), "XDG_CACHE_HOME": str(directory / "cache")}


def measure_command(
    argv: list[object],
    directory: Path,
    monitor: bool = False,
    expected_codes: tuple[int, ...] = (0,),
    checkout: Path | None = None,
) -> Measurement:
    """Run `argv` in `directory`, and exit unless its exit code is in `expected_codes`.

    `monitor` enables sampling of memory and file descriptors. `checkout` replaces the installed harness.
    """
    variables = build_environment(directory) | ({"PYTHONPATH": str(checkout)} if checkout else {})
    directory.mkdir(parents=True, exist_ok=True)
    result, started = Measurement(), time.perf_counter()
    with (directory / "output.txt").open("w") as output:
        process = subprocess.Popen(list(map(str, argv)), cwd=directory, env=variables, stdout=output, stderr=output)
        while monitor and process.poll() is None:
            result.samples.append(_sample_resources(process.pid))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        result.exit_code = process.wait()
    result.seconds = time.perf_counter() - started
    if result.exit_code not in expected_codes:
        raise SystemExit(
            f"{argv} exited with code {result.exit_code}, expected one of {expected_codes}:\n"
            f"{(directory / 'output.txt').read_text()[-2000:]}"
        )
    return result


def _sample_resources(pid: int) -> tuple[float, int]:
    megabytes = descriptors = 0
    with contextlib.suppress(psutil.Error):
        for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                megabytes += process.memory_full_info().pss / 2**20
                descriptors += process.num_fds()
    return megabytes, descriptors
