"""Preparation of results for analysis: default columns, and distinct labels for runs that must not be pooled."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from reports.errors import ReportError
from reports.results import CELL_KEY, RUN_KEY, Results, replace_runs
from reports.statistics.measures import CURVE_MEASURES, MEASURES, get_measure_attribute

TEXT_COLUMNS = (
    *("algorithm", "problem", "status", "flags", "error", "role", "reference", "disguise", "definition", "line"),
    *("traceback", "output", "machine", "sandbox", "key", "source", "params", "model", "debug"),
    *("objective_names", "objective_signs", "measure", "measure_name", "unit", "direction", "instance", "batch"),
)
NUMBER_COLUMNS = (
    *(
        "hv",
        "best",
        "regret",
        "gap",
        "aocc",
        "fitness",
        "wall_s",
        "compile_s",
        "cpu_s",
        "peak_rss_mb",
        "model_wait_s",
        "tokens",
    ),
    *("evaluations", "budget", "dim", "objectives", "dropped_after"),
    *("constraints", "feasible", "first_feasible", "failed_evaluations"),
)
BOOLEAN_COLUMNS = ("overloaded", "maximise", "paired", "automatic_reference", "public", "noisy")
_NONE = "(none)"


def prepare_results(results: Results) -> Results:
    """Return `results` with unambiguous labels, every known column, and these additional run columns:

    value: the run's score in its `measure`, which is a key of `MEASURES`, and in the user's sign.
    failed: the run's status is not "ok".
    poor: the run finished without finding a feasible point.
    family: the run's problem, regardless of budget and disguise.
    """
    raw = add_missing_run_columns(results.runs)
    runs = raw.assign(**compute_labels(raw), failed=raw["status"] != "ok")
    if runs.duplicated(RUN_KEY).any() or raw.duplicated([*RUN_KEY, "budget"]).any():
        is_duplicate = runs.duplicated(RUN_KEY) | raw.duplicated([*RUN_KEY, "budget"])
        raise ReportError("Repeat {2} of {0} on {1} appears twice.".format(*raw.loc[is_duplicate, RUN_KEY].iloc[0]))
    runs["family"] = _disambiguate_names(raw["problem"], get_problem_settings(raw)[["dim", "objectives"]])
    runs["poor"] = ~runs["failed"] & ~is_score_only(runs) & (runs["feasible"] == 0)
    runs[["maximise", "paired"]] = runs[["maximise", "paired"]].groupby(runs["problem"]).transform("any")
    _check_consistent_scale(runs)
    # In imported rows and in formats 1 and 2, the measure is inferred from the column that holds the score.
    has_one_measure = runs["measure"].groupby(runs["problem"]).transform("nunique") == 1
    runs["measure"] = runs["measure"].where(
        has_one_measure & runs["measure"].isin(MEASURES), _read_measure_from_columns(runs)
    )
    runs["measure"] = runs["measure"].mask((runs["measure"] == "best") & runs["maximise"], "maximum")
    runs["direction"] = get_measure_attribute(runs, "direction")
    runs["value"] = _select_values(runs)
    if (is_unscored := ~runs["failed"] & ~runs["poor"] & ~np.isfinite(runs["value"])).any():
        algorithm, problem, repeat = runs.loc[is_unscored, RUN_KEY].iloc[0]
        raise ReportError(f"Repeat {repeat} of {algorithm} on {problem} has status ok but no finite hv or best.")
    return replace_runs(replace(results, runs=raw), runs)


def apply_curve_measures(runs: pd.DataFrame) -> pd.DataFrame:
    """Return prepared `runs` with the measure and final value of their curves, from which some measures derive."""
    runs = runs.assign(measure=runs["measure"].replace(CURVE_MEASURES))
    return runs.assign(value=_select_values(runs))


def is_score_only(rows: pd.DataFrame) -> pd.Series:
    """Return a mask of the `rows` (runs or problems) with a score on a shared instance but no variables or points."""
    return rows["paired"] & ~(rows["dim"] > 0)


def identify_instances(runs: pd.DataFrame) -> pd.Series:
    """Return the `instance` of each of the prepared `runs`. A paired run defaults to its 1-based repeat number."""
    repeats = runs.reindex(columns=["original_repeat"])["original_repeat"].fillna(runs["repeat"]).astype(int) + 1
    instances = runs["instance"].mask(runs["paired"] & (runs["instance"] == ""), repeats.astype(str))
    return instances.mask(runs["paired"], runs["disguise"] + "/" + instances).astype(object)


def _check_consistent_scale(runs: pd.DataFrame) -> None:
    """Raise ReportError if the `runs` of one problem state their best values in different units or directions."""
    has_hv, has_best = runs["hv"].notna(), runs[["best", "regret"]].notna().any(axis=1)
    if problems := sorted({*runs["problem"][has_hv & ~has_best]} & {*runs["problem"][has_best & ~has_hv]}):
        raise ReportError(
            f"Some runs on {problems[0]} have only hv, and others only best or regret. "
            "Use the same score column for all."
        )
    rows = runs[runs["best"].notna() & ~runs["measure"].isin(["regret", "aocc"])]
    for name, values in (
        ("unit", rows["unit"].str.strip()),
        ("direction", rows["direction"].str.strip().str.lower().str[:3]),
    ):
        for problem, stated in values[values != ""].groupby(rows["problem"]).unique().items():
            if len(stated) > 1:
                raise ReportError(
                    f"The runs on {problem} differ in {name}: {' and '.join(sorted(stated))}. "
                    f"Convert them to one {name}."
                )


def _read_measure_from_columns(runs: pd.DataFrame) -> np.ndarray:
    is_single_objective = runs[["best", "regret"]].notna().any(axis=1) | (runs["objectives"] == 1) | is_score_only(runs)
    # Instances of one problem have different optima, so regret is comparable across repeats where best is not.
    lacks_regret = runs["regret"].isna() & ~runs["failed"] & ~runs["poor"]
    indicators = pd.DataFrame(
        {"single": is_single_objective, "regret": runs["regret"].notna(), "lacks_regret": lacks_regret}
    )
    any_by_problem = indicators.groupby(runs["problem"]).transform("any")
    cases = {
        "hv": ~any_by_problem["single"],
        "regret": any_by_problem["regret"] & ~any_by_problem["lacks_regret"],
        "maximum": runs["maximise"],
    }
    return np.select(list(cases.values()), list(cases), "best")


def _select_values(runs: pd.DataFrame) -> np.ndarray:
    is_unscored = runs["failed"] | runs["poor"]
    values = [runs[measure.column].mask(is_unscored, measure.worst_value) for measure in MEASURES.values()]
    return np.select([runs["measure"] == key for key in MEASURES], values, np.nan)


def add_missing_run_columns(runs: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of `runs` with every known column. Missing text is "", and missing numbers are NaN."""
    if len(runs) and (missing := [name for name in RUN_KEY if name not in runs]):
        raise ReportError(f"The runs have no {' or '.join(missing)} column.")
    completed = runs.reindex(
        columns=list(dict.fromkeys([*runs, *RUN_KEY, *TEXT_COLUMNS, *NUMBER_COLUMNS, *BOOLEAN_COLUMNS]))
    )
    completed = convert_to_text(completed.reset_index(drop=True), TEXT_COLUMNS)
    numbers, booleans = completed[list(NUMBER_COLUMNS)].astype(float), completed[list(BOOLEAN_COLUMNS)].isin([True])
    numbers.loc[is_score_only(numbers.assign(paired=booleans["paired"])), ["dim", "evaluations"]] = np.nan
    completed = pd.concat([completed.drop(columns=[*numbers, *booleans]), numbers, booleans], axis=1)
    is_scored = completed[["hv", "best", "regret"]].notna().any(axis=1) | (completed["feasible"] == 0)
    completed["status"] = completed["status"].mask(completed["status"] == "", np.where(is_scored, "ok", "error"))
    return completed


def compute_labels(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the report's algorithm and problem labels for `runs`, which must come from `add_missing_run_columns`."""
    settings = zip(CELL_KEY, (_get_algorithm_settings(runs), get_problem_settings(runs)), strict=True)
    return pd.DataFrame({name: _disambiguate_names(runs[name], column_settings) for name, column_settings in settings})


def parse_objective_names(text: str, objective_count: int) -> list[str]:
    """Return `objective_count` names from the JSON list `text`, or f1, f2, ... if `text` is invalid."""
    with suppress(ValueError, RecursionError):
        if isinstance(names := json.loads(text), list) and len(names) == objective_count:
            return list(map(str, names))
    return [f"f{number}" for number in range(1, objective_count + 1)]


def parse_objective_signs(run: pd.Series, objective_count: int) -> np.ndarray:
    """Return 1 for each minimised objective of `run` and -1 for each maximised objective."""
    signs = np.array([-1 if token.startswith("-") else 1 for token in run["objective_signs"].split()])
    return signs if len(signs) == objective_count else np.ones(objective_count, dtype=int)


def convert_to_text(frame: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Return `frame` with `columns` converted to strings, and "" for missing values."""
    return frame.assign(
        **{name: frame[name].astype(object).where(frame[name].notna(), "").astype(str) for name in columns}
    )


def get_problem_settings(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the settings of `runs` that distinguish problems with the same name, as text that is "" if unknown."""
    settings = {
        name: runs[name].map(lambda number: "" if np.isnan(number) else f"{number:.0f}")
        for name in ("budget", "dim", "objectives")
    }
    # Without a problem definition, it is unknown whether a run was undisguised.
    instance = np.select([runs["disguise"] != "", runs["definition"] != ""], ["disguised", "plain"], "")
    references = {text: _canonicalise_point(text) for text in runs["reference"].unique()}
    return pd.DataFrame(
        {
            **settings,
            "reference": runs["reference"].map(references),
            "instance": instance,
            "definition": _abbreviate_hashes(runs["definition"]),
        }
    )


def _get_algorithm_settings(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the params, model and source of `runs`. If a run has a source, an empty setting becomes `_NONE`."""
    stated = runs[["params", "model"]].mask(runs[["params", "model"]].eq("").mul(runs["source"] != "", axis=0), _NONE)
    return stated.assign(source=_abbreviate_hashes(runs["source"]))


def _abbreviate_hashes(values: pd.Series) -> pd.Series:
    """Truncate the hashes in `values`. User text is not truncated, since it may differ only in its suffix."""
    return values.str.replace(r"^([sd][0-9a-f]{7})[0-9a-f]{4,}$", r"\1", regex=True)


def _canonicalise_point(text: str) -> str:
    try:
        return " ".join(f"{float(part):.15g}" for part in text.strip("[]()").replace(", ", " ").split())
    except ValueError:
        return text


def _disambiguate_names(names: pd.Series, settings: pd.DataFrame) -> pd.Series:
    """Append to each of `names` the minimal `settings`, in column order, that distinguish its variants."""
    rows = list(zip(names, settings.itertuples(index=False, name=None), strict=True))
    variants: dict[str, set[tuple[str, ...]]] = {}
    for name, variant in rows:
        variants.setdefault(name, set()).add(variant)
    labels = {}
    for name, name_variants in variants.items():
        label_indices: list[int] = []
        for column_index in range(settings.shape[1]):
            distinct_pairs = {
                (tuple(values[i] for i in label_indices), values[column_index])
                for values in name_variants
                if values[column_index]
            }
            if len(distinct_pairs) > len({group for group, _ in distinct_pairs}):
                label_indices.append(column_index)
        for values in name_variants:
            phrases = (f"{settings.columns[i]} {values[i] or 'unknown'}" for i in label_indices if values[i] != _NONE)
            suffix = ", ".join(re.sub("^params (?=.*=)", "", phrase) for phrase in phrases)
            labels[name, values] = f"{name} ({suffix})" if suffix else name
    return pd.Series([labels[row] for row in rows], index=names.index, dtype=str)
