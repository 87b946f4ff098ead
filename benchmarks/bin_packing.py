"""Mean bin count of sandboxed packing heuristics on published instances.

    python benchmarks/bin_packing.py INSTANCES.csv [HEURISTIC ...]

The file has the columns dataset, capacity and items (separated by spaces), and a row for each instance. On FunSearch's
Weibull 5k instances and OR-Library's OR3, best fit uses 2,067.0 and 212.0 bins.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

from suites.builtin.bin_packing import BinPacking, pack_items


def read_instances(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Dataset:
    function = BinPacking.function

    def __init__(self, path, name):
        self.instances = [row for row in read_instances(path) if row["dataset"] == name]

    def score(self, priority, rng):
        bins = [pack_items([*map(int, row["items"].split())], int(row["capacity"]), priority) for row in self.instances]
        return sum(bins) / len(bins)


def main(path, *heuristics):
    import harness

    path = str(Path(path).resolve())
    entries = [
        f"[[problems]]\nname = {json.dumps(f'{Path(__file__).resolve()}:Dataset')}\nlabel = {json.dumps(name)}\n"
        f"options = {{path = {json.dumps(path)}, name = {json.dumps(name)}}}\n"
        for name in dict.fromkeys(row["dataset"] for row in read_instances(path))
    ]
    with tempfile.TemporaryDirectory() as directory:
        (suite := Path(directory, "published.toml")).write_text("repeats = 1\n" + "".join(entries))
        run = harness.run(
            list(heuristics or ["best-fit"]), suite=suite, baselines="first-fit", store=Path(directory, "store")
        )
    print(run.results.runs.pivot(index="algorithm", columns="problem", values="best").to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
