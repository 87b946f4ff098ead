"""One suite's results as a Markdown table, with a column for each algorithm.

    python benchmarks/suite_table.py SUITE NAME... [--repeats N] [--store FILE] [--jobs N]

Runs are sandboxed and stored, so a second invocation reuses them.
"""

import argparse

import numpy as np
import pandas as pd
from quality import format_markdown

import harness

MAX_PROBLEMS = 12  # a larger suite gets only the summary rows
FLOOR = 1e-8  # COCO's final target: a smaller regret or gap is no better


def summarise_runs(runs: pd.DataFrame) -> pd.DataFrame:
    def compute_means(column: str) -> pd.DataFrame:
        return runs.groupby(["problem", "algorithm"], sort=False)[column].mean().unstack(sort=False)

    is_single_objective = runs.objectives.eq(1).all()
    scores = compute_means("best" if is_single_objective else "hv")
    rows = dict(scores.map("{:.5g}".format).iterrows()) if len(scores) <= MAX_PROBLEMS else {}
    ranks = scores.rank(axis=1, ascending=bool(is_single_objective and not runs.maximise.any()), na_option="bottom")
    rows["mean rank"] = ranks.mean().map("{:.2f}".format)
    for column in ("regret", "gap"):
        if column in runs and runs[column].notna().all():
            logs = np.log(runs[column].clip(lower=FLOOR)).groupby(runs.algorithm).mean()
            rows[f"{column}, geometric mean"] = np.exp(logs).map("{:.3g}".format)
    by_algorithm = runs.groupby("algorithm")
    if runs.constraints.any():
        rows["feasible share"] = (by_algorithm.feasible.sum() / by_algorithm.evaluations.sum()).map("{:.0%}".format)
    rows["CPU seconds a run"] = by_algorithm.cpu_s.mean().map("{:.2f}".format)
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite")
    parser.add_argument("algorithms", nargs="+", metavar="NAME")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--store")
    parser.add_argument("--jobs", type=int)
    options = vars(parser.parse_args())
    names = options.pop("algorithms")
    runs = harness.run(names, baselines="none", **options).runs
    if len(failed := runs[runs.status != "ok"]):
        raise SystemExit(f"Runs failed:\n{failed[['algorithm', 'problem', 'repeat', 'status', 'error']].to_string()}")
    print(format_markdown(summarise_runs(runs)[names]))


if __name__ == "__main__":
    main()
