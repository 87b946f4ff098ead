"""Partitioning of problems by budget and by dimension, for results that contain a sweep."""

from __future__ import annotations

import re
from collections.abc import Iterator

import pandas as pd


def slice_problems(problems: pd.DataFrame) -> Iterator[tuple[str, int, list[str]]]:
    """Yield ("budget" or "dim", value, problem names) from the `problems` frame that `describe_problems` returns."""
    is_swept = problems.groupby("family")["budget"].transform("nunique") > 1
    for budget in sorted(problems.loc[is_swept, "budget"].dropna().unique()):
        yield "budget", int(budget), list(problems.loc[problems["budget"] == budget, "problem"])

    comparable = _select_comparable_problems(problems[(problems["priority"] == 0) & problems["dim"].notna()])
    for dim in sorted(comparable["dim"].unique()):
        yield "dim", int(dim), list(comparable.loc[comparable["dim"] == dim, "problem"])


def _select_comparable_problems(problems: pd.DataFrame) -> pd.DataFrame:
    """Return the `problems` whose function occurs in every swept dimension, so that slices differ only in dimension.

    A dimension is swept if one of its functions also occurs in another dimension.
    """
    names = [_remove_dimension(name, int(dim)) for name, dim in zip(problems["family"], problems["dim"], strict=True)]
    dims_by_function = problems.assign(function=names).groupby(["function", "objectives"], dropna=False)["dim"]
    dim_counts = dims_by_function.transform("nunique")
    is_swept = dim_counts > 1
    return problems[is_swept & (dim_counts == problems.loc[is_swept, "dim"].nunique())]


def _remove_dimension(name: str, dim: int) -> str:
    """Remove `dim` from a `name` such as bbob-f1-5d, sphere_d5, sphere-5 or `zdt1 (dim 5)`, but not from dtlz5."""
    name = re.sub(rf" \(dim {dim}(, objectives \d+)?\)$", "", name)
    size_pattern = rf"(?<!\d){dim}d|(?<=[-_ ])(?:d|dim)?{dim}"
    # The greedy prefix selects the last match, since an earlier one may be the function's number.
    return re.sub(rf"(.*)(?:{size_pattern})(?![a-z\d])", r"\1", name, flags=re.IGNORECASE).rstrip("-_ ")
