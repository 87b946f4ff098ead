"""The number of problems in `constrained`, `mixed` and `noisy` on which `gp-hvi` is significantly better than `nsga2`.

    python benchmarks/gp_hvi_vs_nsga2.py --store suites.sqlite

The test is Welch's, two-sided, on final hypervolume, with Holm's correction within each suite.
"""

import argparse

import harness
from reports.statistics.significance import adjust_holm, run_welch_test


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", default=["constrained", "mixed", "noisy"])
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--store")
    options = vars(parser.parse_args())
    for suite in options.pop("suites"):
        runs = harness.run(["gp-hvi"], baselines=["nsga2"], suite=suite, **options).runs
        if len(failed := runs[runs.status != "ok"]):
            raise SystemExit(failed[["algorithm", "problem", "repeat", "status", "error"]].to_string())
        cells = runs.groupby(["algorithm", "problem"]).hv.agg(["mean", "std", "size"])
        gp_hvi_statistics, nsga2_statistics = cells.loc["gp-hvi"], cells.loc["nsga2"]
        table = cells[["mean", "std"]].unstack("algorithm")
        table["Holm p", ""] = p = adjust_holm(
            run_welch_test(*(tuple(side.to_numpy(float).T) for side in (gp_hvi_statistics, nsga2_statistics)))["p"]
        )
        wins = ((p < 0.05) & (gp_hvi_statistics["mean"] > nsga2_statistics["mean"])).sum()
        cpu = runs.cpu_s[runs.algorithm == "gp-hvi"].mean()
        print(table.to_string(float_format="{:.4g}".format))
        print(f"{suite}: significantly better on {wins} of {len(table)}, at {cpu:.2f} CPU seconds a run\n", flush=True)


if __name__ == "__main__":
    main()
