"""CSV import: a row per run, jMetal's summary, or LLaMEA-MOBO's logs of hypervolumes, times and statuses."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pandas as pd

from reports.errors import ReportError, WrongColumnsError
from reports.io import jmetal
from reports.io.identity import CSV_PREFIX, IMPORT_ID, compute_import_id, has_harness_key
from reports.io.spreadsheet import BLANKS, TRUE, Sheet, find_header, read_chunks, read_sheet
from reports.limits import MAX_RUNS
from reports.results import CELL_KEY, RUN_KEY, SCORE_COLUMNS, ImportRecord, Results
from reports.statistics.labels import BOOLEAN_COLUMNS, NUMBER_COLUMNS, TEXT_COLUMNS
from reports.statistics.measures import MEASURES, SOLVED
from reports.tables.formatting import format_list

_ALIASES = {
    "hypervolume": "hv",
    "executiontime": "wall_s",
    "execution_time": "wall_s",
    "dimension": "dim",
    "timedout": "timed_out",
    "maximize": "maximise",
    "executionid": "repeat",
}
_INTEGER_COLUMNS: tuple[str, ...] = (
    "repeat",
    "original_repeat",
    "epoch",
    "evaluations",
    "budget",
    "dim",
    "objectives",
    "tokens",
)
_INTEGER_COLUMNS += ("constraints", "feasible", "first_feasible", "failed_evaluations", "dropped_after")
_SUCCESS_STATUSES = ("ok", "success", "succeeded", "done", "complete", "completed", "finished", "converged", "optimal")
_FAILURE_STATUSES = (
    "error",
    "timeout",
    "memory",
    "invalid",
    "skipped",
    "fail",
    "failed",
    "failure",
    "crash",
    "crashed",
    "killed",
)
_KNOWN_COLUMNS = {*TEXT_COLUMNS, *NUMBER_COLUMNS, *BOOLEAN_COLUMNS, *_INTEGER_COLUMNS, "seed", "timed_out", IMPORT_ID}
_IDENTITY_COLUMNS = (
    *(*RUN_KEY, "epoch", "seed", "instance", "source", "params", "model"),
    *("budget", "dim", "objectives", "reference", "definition", "disguise"),
)


def _normalise_column_name(header: str) -> str:
    name = re.sub(r"[\s-]+", "_", header.lower())
    return _ALIASES.get(name, name)


def import_csv(path: Path, indicator: str | None) -> tuple[Results, bool]:
    """Return the runs in the external file `path`, and whether it is a jMetal summary, which uses `indicator`."""
    sheet = read_run_sheet(path)
    if is_summary := jmetal.is_summary(sheet):
        sheet = jmetal.convert_summary(sheet, indicator)
    results = read_runs(sheet, "CSV file")
    runs, records = results.runs, list(results.imports)
    if unknown_columns := [name for name in sheet.cells if name not in _KNOWN_COLUMNS]:
        reason = f"no table uses {format_list(unknown_columns, len(unknown_columns))}"
        records.append(ImportRecord(str(path), "skipped", len(unknown_columns), "column", reason))
    if "hv" in runs and "measure" not in runs and runs.dropna(subset="hv").filter(["best", "regret"]).count().any():
        reason = "hv is ignored where a run also has best or regret; to rank by it, add the column measure, holding hv"
        records.append(ImportRecord(str(path), "warning", 1, "file", reason))
    if set(SCORE_COLUMNS) & set(runs) and IMPORT_ID not in runs:
        resolved_path = path.resolve()
        rows = runs.filter([*_IDENTITY_COLUMNS, *SCORE_COLUMNS]).itertuples(index=False, name=None)
        runs = runs.assign(**{IMPORT_ID: [compute_import_id(CSV_PREFIX, resolved_path, repr(row)) for row in rows]})
    return replace(results, runs=runs, imports=records), is_summary


def read_run_sheet(path: Path) -> Sheet:
    """Read the runs file at `path`. A file with more than MAX_RUNS runs is rejected before it is loaded."""
    header = find_header(path, RUN_KEY, _normalise_column_name)
    has_row_per_run = not {"epoch", jmetal.NAME_COLUMN} & set(header.names)
    row_count, distinct_runs = 0, set()
    for chunk in read_chunks(path, header, RUN_KEY):
        rows = chunk[chunk["algorithm"] != ""]
        row_count += len(rows)
        if not has_row_per_run:
            distinct_runs.update(rows.drop_duplicates().itertuples(index=False, name=None))
        if (row_count if has_row_per_run else len(distinct_runs)) > MAX_RUNS:
            raise ReportError(f"{path} holds more than {MAX_RUNS:,} runs, which is the limit for one report.")
    return read_sheet(path, RUN_KEY, _normalise_column_name)


def read_runs(sheet: Sheet, description: str) -> Results:
    """Return the runs in `sheet`. Runs from a log of times or statuses have no score."""
    path, sheet = sheet.path, sheet.infer_decimal_mark(NUMBER_COLUMNS)
    if not {*SCORE_COLUMNS, "wall_s", "timed_out", "status"} & set(sheet.cells):
        raise WrongColumnsError(f"{path} has no hv column (nor best, for one objective, nor ExecutionTime).")
    if sheet.cells.empty and {*SCORE_COLUMNS, "wall_s"} & set(sheet.cells):  # A log of failures may be empty.
        raise ReportError(f"{path} has a header but no runs.")
    runs = pd.DataFrame({name: _parse_column(sheet, name) for name in sheet.cells})
    if "status" in runs:
        runs["status"] = runs["status"].mask(runs["status"].isin(_SUCCESS_STATUSES), "ok")
    if "timed_out" in runs:
        has_error = ~runs.reindex(columns=["error"], fill_value="")["error"].str.strip().str.lower().isin(BLANKS)
        status = runs.get("status", has_error.map({True: "error", False: "ok"}))
        runs["status"] = status.mask(runs.pop("timed_out"), "timeout")
    if "direction" in runs:
        runs["maximise"] = _read_directions(sheet, runs)
    if "hv" in runs and (runs["hv"] < 0).any():
        row = (runs["hv"] < 0).idxmax()
        raise sheet.build_error(row, f"hv is {runs['hv'][row]:g}, but cannot be negative.")
    if "regret" in runs and (is_negative := (runs["regret"] < -SOLVED) & ~has_harness_key(runs)).any():
        raise sheet.build_error(
            is_negative.idxmax(),
            f"regret is {runs['regret'][is_negative].iloc[0]:g}, but cannot be negative. "
            "If the column holds objective values, rename it to best.",
        )
    if "wall_s" in runs and (runs["wall_s"] < 0).any():
        row = (runs["wall_s"] < 0).idxmax()
        raise sheet.build_error(row, f"the time is {runs['wall_s'][row]:g} s, but cannot be negative.")

    identity = [name for name in _IDENTITY_COLUMNS if name in runs]
    runs = runs.drop_duplicates()
    duplicate_count = len(sheet.cells) - len(runs)
    if (is_duplicate := runs.duplicated(identity)).any():
        algorithm, problem, repeat = runs.loc[is_duplicate.idxmax(), RUN_KEY]
        raise sheet.build_error(
            is_duplicate.idxmax(),
            f"repeat {repeat} of {algorithm} on {problem} appears twice, with different values. "
            "Give each run a unique repeat number.",
        )
    curves = pd.DataFrame()
    if "epoch" in runs and "hv" in runs:
        runs, curves = _convert_epoch_log(sheet, runs, [name for name in identity if name != "epoch"])
    elif "epoch" in runs and (is_repeated := runs.duplicated([name for name in identity if name != "epoch"])).any():
        raise sheet.build_error(
            is_repeated.idxmax(),
            "repeat {2} of {0} on {1} has several epochs, which requires an hv column.".format(
                *runs.loc[is_repeated.idxmax(), RUN_KEY]
            ),
        )
    if set(SCORE_COLUMNS) & set(runs):
        runs = _infer_statuses_and_flags(sheet, runs)
    records = _count_rows(sheet, runs, duplicate_count, description)
    return Results(runs.reset_index(drop=True), curves=curves, imports=[*records, *sheet.records])


def _count_rows(sheet: Sheet, runs: pd.DataFrame, duplicate_count: int, description: str) -> list[ImportRecord]:
    source, row_count = str(sheet.path), len(sheet.cells)
    unit: Literal["run", "row"] = "row"
    if not set(SCORE_COLUMNS) & set(runs):
        records = [ImportRecord(source, "read", row_count, "row", "log of times or statuses")]
    elif "epoch" in sheet.cells and "hv" in runs:
        records = [
            ImportRecord(source, "read", len(runs), "run", description),
            ImportRecord(source, "read", row_count, "row", "log of evaluations"),
        ]
    else:
        unit, records = "run", [ImportRecord(source, "read", row_count, "run", description)]
    if duplicate_count:
        records.append(ImportRecord(source, "merged", duplicate_count, unit, "identical to an earlier row"))
    return records


def _read_directions(sheet: Sheet, runs: pd.DataFrame) -> pd.Series:
    """Return the column `maximise` of `runs`. It applies only to `best`: other scores have fixed directions."""
    directions = runs["direction"].str.strip().str.lower()
    if (is_unknown := ~directions.str.fullmatch("((min|max)(imi[sz]e|imi[sz]ation|imum)?)?")).any():
        raise sheet.build_error(
            is_unknown.idxmax(), f"direction must be min or max, not {directions[is_unknown].iloc[0]!r}."
        )
    is_maximised = directions.str.startswith("max")
    for key, measure in MEASURES.items():
        contradicts = (runs.get("measure") == key) & (directions != "") & (is_maximised != (measure.sign > 0))
        if key != "best" and contradicts.any():
            raise sheet.build_error(contradicts.idxmax(), f"the direction of the measure {key} is {measure.direction}.")
    return is_maximised.where(directions != "", runs.get("maximise", False)) & ~runs.filter(["hv"]).notna().any(axis=1)


def _parse_column(sheet: Sheet, name: str) -> pd.Series:
    if name in CELL_KEY:
        return sheet.parse_names(name)
    if name in _INTEGER_COLUMNS:
        return sheet.parse_integers(name, required=name in ("repeat", "epoch"))
    if name in NUMBER_COLUMNS:
        return sheet.parse_numbers(name)
    if name == "overloaded":  # It only annotates times, so an invalid value does not reject the file.
        return sheet.cells[name].str.strip().str.lower().isin(TRUE)
    if name in (*BOOLEAN_COLUMNS, "timed_out"):
        return sheet.parse_booleans(name)
    text = sheet.parse_text(name)
    if name == "seed" and text.str.fullmatch(r"\d{1,20}").all():
        return text.map(int)
    if name in ("status", "role", "flags"):
        return text.str.strip().str.lower()
    return text


def _convert_epoch_log(sheet: Sheet, log: pd.DataFrame, identity: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the runs and curves in `log`, which has a row per evaluation."""
    if log["hv"].isna().any():
        raise sheet.build_error(log["hv"].isna().idxmax(), "hv is empty.")
    log = log.assign(epoch=log["epoch"] + (log.groupby(RUN_KEY)["epoch"].transform("min") == 0))
    order = log.groupby(identity, sort=False, dropna=False).ngroup()
    log = log.assign(order=order).sort_values(["order", "epoch"])
    runs = log.drop_duplicates("order", keep="last").drop(columns="order").rename(columns={"epoch": "evaluations"})
    key_columns = [name for name in (*RUN_KEY, "budget") if name in runs]
    if (is_duplicate := runs.duplicated(key_columns)).any():
        raise sheet.build_error(
            is_duplicate.idxmax(),
            "two runs are both repeat {2} of {0} on {1}. Put them in separate logs.".format(
                *runs.loc[is_duplicate, RUN_KEY].iloc[0]
            ),
        )
    changed = (log["hv"].diff() != 0) | (log["order"].diff() != 0)
    curves = log.loc[changed, [*key_columns, "epoch", "hv"]].rename(columns={"epoch": "evaluation", "hv": "value"})
    return runs, curves.reset_index(drop=True)


def _infer_statuses_and_flags(sheet: Sheet, runs: pd.DataFrame) -> pd.DataFrame:
    """Validate or infer the status of each of `runs`, and infer the flag `deterministic` if `sheet` has no flags."""
    is_unscored = runs.filter(SCORE_COLUMNS).isna().all(axis=1) & (runs.get("feasible", 1) != 0)
    if "status" in runs:
        if (is_invalid := is_unscored & (runs["status"] == "ok")).any():
            raise sheet.build_error(is_invalid.idxmax(), "the status is ok, but there is no hv or best.")
        if (is_unknown := ~is_unscored & ~runs["status"].isin(["ok", "", *_FAILURE_STATUSES])).any():
            raise sheet.build_error(
                is_unknown.idxmax(),
                f"the run has a score, but its status {runs['status'][is_unknown].iloc[0]!r} could mean success or "
                "failure. Write ok or error.",
            )
    elif is_unscored.any():
        runs = runs.assign(
            status=is_unscored.map({True: "error", False: "ok"}),
            error=is_unscored.map({True: f"{sheet.path.name} gives no value for this run.", False: ""}),
        )
    if "flags" not in sheet.cells and "hv" in runs:
        cells = runs[runs["hv"] > 0].groupby(CELL_KEY)["hv"].agg(["size", "nunique"])
        constant = (cells.loc[cells["size"] > 1, "nunique"] == 1).groupby("algorithm").all()
        flag = runs["algorithm"].isin(constant.index[constant]).map({True: "deterministic", False: ""})
        runs = runs.assign(flags=flag)
    return runs
