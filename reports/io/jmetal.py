"""QualityIndicatorSummary.csv, as jMetal and jMetalPy write it: a row for each run and indicator."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from reports.errors import ReportError
from reports.io.spreadsheet import Sheet
from reports.results import RUN_KEY, ImportRecord
from reports.tables.formatting import format_list

NAME_COLUMN, VALUE_COLUMN = "indicatorname", "indicatorvalue"
_HYPERVOLUME, _TIME = "HV", "TIME"
# NHV is 1 - HV / (the reference front's HV), so it is minimised too.
_MINIMISED_INDICATORS = ("EP", "GD", "IGD", "IGD+", "NHV", "SP", "SPREAD", "GSPREAD", "AHD")


def is_summary(sheet: Sheet) -> bool:
    return {NAME_COLUMN, VALUE_COLUMN} <= set(sheet.cells)


def convert_summary(sheet: Sheet, indicator: str | None) -> Sheet:
    """Return a sheet with a row per run, scored by `indicator`. The default is HV, or the file's only indicator."""
    if sheet.cells.empty:
        raise ReportError(f"{sheet.path} has a header but no runs.")
    names = sheet.parse_names(NAME_COLUMN).str.upper()
    indicator = _select_indicator(sheet, [name for name in names.unique() if name != _TIME], indicator)
    runs = pd.DataFrame({name: sheet.parse_names(name) for name in RUN_KEY})
    is_score, is_time = names == indicator, names == _TIME
    scored_runs = pd.MultiIndex.from_frame(runs[is_score])
    is_unscored = ~pd.MultiIndex.from_frame(runs).isin(scored_runs)

    cells = sheet.cells[is_score].drop(columns=NAME_COLUMN)
    if indicator == _HYPERVOLUME:
        cells = cells.rename(columns={VALUE_COLUMN: "hv"})
    else:
        cells = cells.rename(columns={VALUE_COLUMN: "best"}).assign(measure_name=indicator, direction="min")
    if is_time.any():
        times = runs.assign(wall_s=sheet.cells[VALUE_COLUMN])[is_time].drop_duplicates()
        if (is_repeated := times.duplicated(RUN_KEY)).any():
            raise sheet.build_error(
                is_repeated.idxmax(),
                "repeat {2} of {0} on {1} has conflicting values of Time.".format(
                    *times.loc[is_repeated, RUN_KEY].iloc[0]
                ),
            )
        cells = cells.assign(wall_s=runs[is_score].join(times.set_index(RUN_KEY), on=RUN_KEY)["wall_s"].fillna(""))

    source = str(sheet.path)
    records = [*sheet.records, ImportRecord(source, "read", len(names), "row", "jMetal's summary")]
    for name, row_count in names[~is_score & ~is_time].value_counts(sort=False).items():
        reason = f"the indicator {name}; runs are scored by {indicator} unless --indicator names another"
        records.append(ImportRecord(source, "skipped", row_count, "row", reason))
    if unscored_count := len(runs[is_unscored].drop_duplicates()):
        records.append(ImportRecord(source, "read", unscored_count, "run", "CSV file"))
        records.append(ImportRecord(source, "skipped", unscored_count, "run", f"no value of {indicator}"))
    return replace(sheet, cells=cells, records=tuple(records))


def _select_indicator(sheet: Sheet, available: list[str], requested: str | None) -> str:
    if not available:
        raise ReportError(f"{sheet.path} is a jMetal summary with no indicator other than Time.")
    if requested is not None:
        indicator = requested.strip().upper()
    elif len(available) == 1:
        indicator = available[0]
    else:
        indicator = _HYPERVOLUME
    if indicator not in available:
        raise ReportError(
            f"{sheet.path} is a jMetal summary without the indicator {indicator!r}. "
            f"It has {format_list(available, 12)}: select one with --indicator."
        )
    if indicator not in (_HYPERVOLUME, *_MINIMISED_INDICATORS):
        raise ReportError(
            f"{sheet.path}: it is unknown whether the indicator {indicator} is minimised or maximised. "
            "Save its values with the columns algorithm, problem, repeat, best and direction."
        )
    return indicator
