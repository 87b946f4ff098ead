"""A comparison of `gp-hybrid` with other single-objective optimisers on the 24 BBOB functions, as Markdown.

    python benchmarks/gp_hybrid_bbob.py --store bbob.sqlite
    python benchmarks/gp_hybrid_bbob.py --store bbob.sqlite --against optuna-gp gp-ei gp-ucb --sizes 5x20 --repeats 1

Regret is the best value minus the optimum, and at least 1e-8. It spans many orders of magnitude, so the table gives
geometric means, and Wilcoxon's test on each function's mean log regret. Each repeat is another instance. Runs are
sandboxed and stored, so a second invocation reuses them.
"""

import argparse

import numpy as np
from scipy.stats import wilcoxon

import harness


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", nargs="+", default=["cobyqa", "cma-es", "lq-cma-es", "de"])
    parser.add_argument(
        "--sizes", nargs="+", default=["5x20", "5x40", "10x20", "10x40"], help="variables x budget per variable"
    )
    parser.add_argument("--functions", nargs="+", type=int, default=range(1, 25))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--store")
    arguments = parser.parse_args()
    options = {"repeats": arguments.repeats, "jobs": arguments.jobs, "store": arguments.store}
    print("| Variables | Budget | Algorithm | Regret | gp-hybrid's over it | Better / worse | p | CPU s | Most CPU s |")
    print("|--:|--:|---|--:|--:|--:|--:|--:|--:|")
    for size in arguments.sizes:
        dim, budget_per_variable = map(int, size.split("x"))
        problems = [f"bbob-f{number}-{dim}d" for number in arguments.functions]
        names = ["gp-hybrid", *arguments.against]
        runs = harness.run(names, baselines="none", problems=problems, budget=dim * budget_per_variable, **options).runs
        if len(failed := runs[runs.status != "ok"]):
            raise SystemExit(failed[["algorithm", "problem", "repeat", "status", "error"]].to_string())
        runs["log_regret"] = np.log10(runs.regret.clip(lower=1e-8))
        log_regrets = runs.pivot_table("log_regret", "problem", "algorithm")
        for name in names:
            lead, cpu = log_regrets["gp-hybrid"] - log_regrets[name], runs.cpu_s[runs.algorithm == name]
            test = f"{(lead < 0).sum()} / {(lead > 0).sum()} | {wilcoxon(lead).pvalue:.1g}" if lead.any() else " | "
            print(
                f"| {dim} | {dim * budget_per_variable} | {name} | "
                f"{10 ** log_regrets[name].mean():.3g} | {10 ** lead.mean():.2g} |",
                end=" ",
            )
            print(f"{test} | {cpu.mean():.2f} | {cpu.max():.2f} |", flush=True)


if __name__ == "__main__":
    main()
