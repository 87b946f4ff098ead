"""COCO's gap on `bbob-biobj`, relative to the published TPB's on the same instances, as Markdown.

    python benchmarks/gp_hvi_bbob_biobj.py --store biobj.sqlite

Each ratio is a geometric mean. `gp-hvi` was developed on instances 4 and 5 of 37 functions; the other 18 are "unseen".
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import harness

TPB = pd.read_csv(Path(__file__).parent / "data" / "tpb.csv", comment="#", index_col=["function", "dim"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("algorithms", nargs="*", default=["gp-hvi"])
    parser.add_argument("--repeats", type=int, choices=range(1, 6), default=3, help="instances, from the first")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--store")
    options = vars(parser.parse_args())
    runs = harness.run(options.pop("algorithms"), baselines="none", suite="bbob-biobj", **options).runs
    if len(failed := runs[runs.status != "ok"]):
        raise SystemExit(failed[["algorithm", "problem", "repeat", "status", "error"]].to_string())
    runs["function"] = runs.problem.str.extract(r"-f(\d+)-").astype(int)
    published = [TPB.loc[(run.function, run.dim)].iloc[run.repeat] for run in runs.itertuples()]
    runs["ratio"] = runs.gap / published
    print("| Algorithm | Variables | Gap | Over TPB's | On unseen functions | Runs better | CPU s |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for (name, dim), group in runs.groupby(["algorithm", "dim"]):
        unseen = group[(group.function % 2 == 0) & (group.function % 3 != 1)]
        means = (f"{np.exp(np.log(values).mean()):.3f}" for values in (group.gap, group.ratio, unseen.ratio))
        better = f"{(group.ratio < 1).sum()} of {len(group)}"
        print(f"| {name} | {dim} | {' | '.join(means)} | {better} | {group.cpu_s.mean():.2f} |")


if __name__ == "__main__":
    main()
