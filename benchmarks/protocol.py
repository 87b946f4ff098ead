"""Wall time of a full benchmark of an example against the default baselines, from an empty and a populated store.

python benchmarks/protocol.py [SUITE...] [--keep DIR] [--jobs N]
"""

import argparse
import tempfile
from pathlib import Path

from measurement import EXAMPLES, HARNESS, measure_command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["quick", "synthetic"])
    parser.add_argument("--keep", type=Path, help="an empty directory in which to keep the stores and reports")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for suite in arguments.suites:
            directory = (arguments.keep or Path(temporary_directory)).absolute() / suite
            argv = [HARNESS, "run", EXAMPLES / "screened_mutation.py", "--suite", suite]
            argv += ["--jobs", arguments.jobs] if arguments.jobs else []
            cold_run = measure_command(argv, directory, monitor=True)
            warm_run, new_directory_run = (
                measure_command(argv, directory),
                measure_command([*argv, "--out", "elsewhere"], directory),
            )
            print(
                f"{suite}: {cold_run.seconds:.1f} s from an empty store, "
                f"at most {cold_run.peak_mb:.0f} MB in all processes; "
                f"{warm_run.seconds:.1f} s from a full one, and {new_directory_run.seconds:.1f} s into a new directory"
            )


if __name__ == "__main__":
    main()
