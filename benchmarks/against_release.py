"""Wall time of each command against an earlier release, in alternating order and from empty stores.

    git archive COMMIT --prefix=earlier/ | tar -x
    python benchmarks/against_release.py earlier [CASE...]

The cases are those of commands.py, and `synthetic`, a full benchmark with the default baselines.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from commands import CASES, ScriptedModel, build_argv, generate_reply, write_input_files
from measurement import EXAMPLES, measure_command

ALL_CASES = CASES | {"synthetic": ("run", str(EXAMPLES / "screened_mutation.py"), {"suite": "synthetic"})}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("cases", nargs="*", default=["run", "report", "gate", "tune", "phases", "evolve", "synthetic"])
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    checkouts = {"earlier": arguments.earlier.resolve(), "now": EXAMPLES.parent}
    print("| Case | Earlier, s | Now, s | Ratio | Again: earlier, s | Again: now, s |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as temporary_directory, ScriptedModel(generate_reply) as model:
        for name in arguments.cases:
            argv, seconds = build_argv(*ALL_CASES[name], model), {side: [] for side in checkouts}
            for number in range(arguments.rounds):
                for side, checkout in checkouts.items():
                    write_input_files(directory := Path(temporary_directory, f"{side}-{number}", name, "cli"))
                    seconds[side].append(
                        [
                            measure_command(argv, directory, expected_codes=(0, 1), checkout=checkout).seconds
                            for _ in range(2)
                        ]
                    )
            (earlier_s, earlier_rerun_s), (current_s, current_rerun_s) = (
                map(statistics.median, zip(*samples, strict=True)) for samples in seconds.values()
            )
            print(
                f"| {name} | {earlier_s:.1f} | {current_s:.1f} | {current_s / earlier_s:.2f} | "
                f"{earlier_rerun_s:.1f} | {current_rerun_s:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
