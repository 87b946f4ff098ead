"""The fraction of the gap from uniform sampling to the published SAMO-COBRA that `samo-cobra` closes, as Markdown.

python benchmarks/samo_cobra_published.py [--repeats N] [--store FILE] [--jobs N]
"""

import argparse

import pandas as pd
from quality import DATA, format_markdown

import harness


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--store")
    parser.add_argument("--jobs", type=int)
    reference_values = pd.read_csv(DATA / "samo_cobra.csv", comment="#", index_col="problem")
    options = {
        "suite": "constrained",
        "problems": list(reference_values.index),
        "baselines": "none",
        **vars(parser.parse_args()),
    }
    runs = harness.run(["samo-cobra"], **options).runs.groupby("problem")
    closed_fraction = (runs.hv.mean() - reference_values.random) / (
        reference_values.published - reference_values.random
    )
    table = pd.DataFrame(
        {"gap closed": closed_fraction, "CPU seconds for 80 evaluations": 80 * runs.cpu_s.sum() / runs.budget.sum()}
    )
    table.loc["mean"] = table.mean()
    print(format_markdown(table.T))


if __name__ == "__main__":
    main()
