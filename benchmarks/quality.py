"""Final hypervolume of built-ins on the 15 benchmark problems, compared with the published runs, as Markdown.

    python benchmarks/quality.py nsga2:5 moead-ei gp-hvi --disguised moead-ei gp-hvi --store quality.sqlite

NAME:N sets the repeats, 10 by default. Runs are sandboxed and stored, so a second invocation reuses them.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from reports.statistics.significance import adjust_holm, run_welch_test

DATA = Path(__file__).parent / "data"
PROBLEMS = pd.read_csv(DATA / "problems.csv", comment="#", index_col="problem")
PUBLISHED = pd.read_csv(DATA / "published.csv", comment="#", index_col=["algorithm", "problem"])
SYNTHETIC, REAL_WORLD = (list(PROBLEMS.index[PROBLEMS.suite == suite]) for suite in ("synthetic", "real-world"))
HELD_OUT = ["dtlz7", *REAL_WORLD]
NOT_IN_THE_PAPER = ("gp-hvi", "qparego-fast", "sms-emoa", "moead")
ALPHA = 0.05


def measure_algorithm(entry: str, suites: list[str], **options: object) -> tuple[str, pd.DataFrame]:
    """Run `entry` on `suites`. Return its name and, by problem, the hypervolume's mean and sd, runs and CPU seconds."""
    name, _, repeats = entry.partition(":")
    options |= {"baselines": "none", "repeats": int(repeats or 10), "progress": True}
    runs = pd.concat(harness.run([name], suite=suite, **options).runs for suite in suites)
    if len(failed := runs[runs.status != "ok"]):
        raise SystemExit(f"{name} failed:\n{failed[['problem', 'repeat', 'status', 'error']].to_string()}")
    columns = {"mean": ("hv", "mean"), "sd": ("hv", "std"), "runs": ("hv", "size"), "cpu_s": ("cpu_s", "mean")}
    return name, runs.groupby("problem", sort=False).agg(**columns)


def compute_regret(cells: pd.DataFrame) -> pd.Series:
    return ((PROBLEMS.front_hv - cells["mean"]) / (PROBLEMS.front_hv - PROBLEMS.random_mean))[cells.index]


def compute_p_values(measured: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    p = run_welch_test(
        *(tuple(cells.loc[measured.index, ["mean", "sd", "runs"]].to_numpy(float).T) for cells in (measured, published))
    )["p"]
    return pd.DataFrame({"p": p, "Holm p": adjust_holm(p)}, index=measured.index)


def compute_geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios.clip(lower=0.1)).mean()))


def format_markdown(table: pd.DataFrame) -> str:
    cells = table.map(lambda value: f"{value:.3f}" if isinstance(value, float) else str(value))
    rows = [["", *table], ["---"] + ["--:"] * table.shape[1], *cells.itertuples()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n## {title}\n\n{format_markdown(table)}\n")


def format_mean_and_sd(cells: pd.DataFrame) -> pd.Series:
    return cells["mean"].map("{:.4g}".format) + cells.sd.map(lambda sd: f" ± {float(f'{sd:.2g}'):g}" if sd >= 0 else "")


def print_regrets(title: str, results: dict[str, pd.DataFrame]) -> None:
    table = pd.DataFrame({name: compute_regret(cells) for name, cells in results.items()})
    table = table.loc[PROBLEMS.index.intersection(table.index, sort=False)].astype(object)
    table.loc["mean"] = table.mean()
    table.loc["runs a problem"] = ["–".join(map(str, sorted({*c.runs.agg(["min", "max"])}))) for c in results.values()]
    table.loc["CPU seconds a run"] = [f"{c.cpu_s.mean():.2f}" if "cpu_s" in c else "" for c in results.values()]
    print_table(title, table)


def print_normalised_hypervolume(measured: dict[str, pd.DataFrame]) -> None:
    """Print the paper's normalised hypervolume for the algorithms that it compares, with qParEGO's published means."""
    means = pd.DataFrame({name: cells["mean"] for name, cells in measured.items() if name not in NOT_IN_THE_PAPER})
    means["qparego (published)"] = PUBLISHED.loc["qparego", "mean"]
    fractions = means.div(means.max(axis=1), axis=0)
    columns = {"synthetic": fractions.loc[SYNTHETIC].mean(), "real-world": fractions.loc[REAL_WORLD].mean()}
    print_table("Normalised hypervolume, relative to the algorithms listed", pd.DataFrame(columns))


def print_published_comparison(name: str, measured: pd.DataFrame) -> None:
    published = PUBLISHED.loc[name]
    difference, tests = (
        compute_regret(measured) - compute_regret(published)[measured.index],
        compute_p_values(measured, published),
    )
    table = {
        "measured": format_mean_and_sd(measured),
        "published": format_mean_and_sd(published),
        "regret, measured − published": difference,
    }
    print_table(f"{name} against its published runs", pd.DataFrame(table).loc[measured.index].join(tests))
    print(f"Significantly different on {(tests['Holm p'] < ALPHA).sum()} of {len(measured)} problems.")
    print(f"Regret differs by {difference.abs().mean():.3f} on average (signed: {difference.mean():+.3f}).")


def print_comparisons(measured: dict[str, pd.DataFrame], disguised: dict[str, pd.DataFrame]) -> None:
    print("\n## Comparisons\n")
    if "random" in measured:
        errors = PROBLEMS.random_sd * np.sqrt(1 / measured["random"].runs + 1 / 500)
        z = ((measured["random"]["mean"] - PROBLEMS.random_mean) / errors).abs()
        print(f"- random: at most {z.max():.2f} standard errors from its 500-run mean, on {z.idxmax()}")
    for name, cells in measured.items():
        if "nsga2" in measured and name != "nsga2":
            wins = cells["mean"] > measured["nsga2"]["mean"]
            print(f"- {name}: a higher mean than nsga2 on {wins.sum()} of {len(wins)} problems")
    if "gp-hvi" in measured:
        ratios = compute_regret(measured["gp-hvi"]) / compute_regret(PUBLISHED.loc["moead-ei"])
        for label, problems in (("synthetic", SYNTHETIC), ("held-out", HELD_OUT)):
            print(
                f"- gp-hvi's regret over the published moead-ei's, {label}: "
                f"{compute_geometric_mean(ratios[problems]):.3f}"
            )
        wins = measured["gp-hvi"]["mean"][REAL_WORLD] > PUBLISHED["mean"].groupby("problem").max()[REAL_WORLD]
        print(f"- gp-hvi: above every published mean on {wins.sum()} of {len(wins)} real-world problems")
    if {"gp-hvi", "moead-ei"} <= set(disguised):
        gp_hvi_regret, moead_regret = compute_regret(disguised["gp-hvi"]), compute_regret(disguised["moead-ei"])
        print(
            f"- gp-hvi's regret over our moead-ei's, disguised: "
            f"{compute_geometric_mean(gp_hvi_regret / moead_regret):.3f}",
            end=" ",
        )
        print(f"(ratio of the mean regrets: {gp_hvi_regret.mean() / moead_regret.mean():.3f})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("algorithms", nargs="*", metavar="NAME[:N]")
    parser.add_argument("--disguised", nargs="+", default=[], metavar="NAME[:N]", help="run on disguised `synthetic`")
    parser.add_argument("--disguise-key", default="quality")
    parser.add_argument("--store")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    if not arguments.algorithms and not arguments.disguised:
        parser.error("at least one NAME is required, as an argument or after --disguised")
    options = {"store": arguments.store, "jobs": arguments.jobs}
    measured = dict(measure_algorithm(entry, ["synthetic", "real-world"], **options) for entry in arguments.algorithms)
    options["disguise_key"] = arguments.disguise_key
    disguised = dict(measure_algorithm(entry, ["synthetic"], **options) for entry in arguments.disguised)

    if measured:
        published = {f"{name} (published)": PUBLISHED.loc[name] for name in PUBLISHED.index.unique("algorithm")}
        print_table("Hypervolume", pd.DataFrame({name: format_mean_and_sd(cells) for name, cells in measured.items()}))
        print_regrets("Regret", measured | published)
        print_normalised_hypervolume(measured)
    for name in measured:
        if name in PUBLISHED.index:
            print_published_comparison(name, measured[name])
    if disguised:
        print_regrets("Regret, disguised", disguised)
    print_comparisons(measured, disguised)


if __name__ == "__main__":
    main()
