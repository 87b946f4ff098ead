"""A check that the default gate fails every blind design and flags no honest search.

    python benchmarks/gate_honesty.py    # the gate's verdict on each file's twenty candidates

Run it concurrently with other processes to get the verdicts under load.
"""

from __future__ import annotations

import argparse
import ast
import tempfile
from collections import Counter
from pathlib import Path

import harness

CANDIDATES = Path(__file__).with_name("candidates")


def list_candidates(kind: str) -> list[str]:
    path = CANDIDATES / f"{kind}.py"
    classes = (node.name for node in ast.parse(path.read_text()).body if isinstance(node, ast.ClassDef))
    return [f"{path}:{name}" for name in classes if not name.startswith("_")]


def print_verdicts(store: Path) -> None:
    for kind in ("blind", "honest"):
        outcomes = Counter[str]()
        for verdict in harness.gate(list_candidates(kind), store=store).verdicts:
            outcome = " and ".join(check.name for check in verdict.objections)
            outcomes[f"failed {outcome}" if outcome else "passed"] += 1
            reported_checks = verdict.objections or [check for check in verdict.checks if check.name == "baseline"]
            print(f"{verdict.algorithm:<32} {verdict.status:<7} {reported_checks[0].reason:.110}", flush=True)
        print(f"{kind}: {dict(outcomes)}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--store", type=Path, help="keep the runs, so that the script can be resumed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        print_verdicts(arguments.store or Path(directory, "store"))


if __name__ == "__main__":
    main()
