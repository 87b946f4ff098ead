"""CSV input and output: writing with formulas escaped, and reading of the dialects that spreadsheets produce."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reports.errors import ReportError, WrongColumnsError
from reports.results import ImportRecord
from reports.text import escape_csv, to_single_line, unescape_csv

MAX_BYTES = 512 * 2**20
MAX_COLUMNS, HEADER_LINES = 500, 50
_HEADER_CHARACTERS, _CHUNK_ROWS = 2**16, 50_000
BLANKS = ("", "na", "n/a", "#n/a", "nan", "none", "null", "-", "–", "—")
TRUE, _FALSE = ("true", "yes", "y", "t", "1", "1.0"), ("false", "no", "n", "f", "0", "0.0")
_INVISIBLE = {0x00: None, 0xA0: " ", 0x200B: None, 0xFEFF: None}
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+"


def to_csv(frame: pd.DataFrame) -> bytes:
    escaped_frame = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        escaped_frame[name] = map_distinct_values(
            frame[name], lambda cell: escape_csv(cell) if isinstance(cell, str) else cell
        )
    return escaped_frame.rename(columns=escape_csv).to_csv(index=False, lineterminator="\n").encode()


def map_distinct_values(column: pd.Series, function: Callable) -> pd.Series:
    """Apply `function` once to each distinct value in `column`, since long columns repeat a few names."""
    codes, distinct = pd.factorize(column)
    return pd.Series(np.array([*map(function, distinct), None], dtype=object)[codes], index=column.index)


def _normalise_name(cell: str) -> str:
    """Normalise `cell` to NFC and remove invisible characters, so that names that look identical are equal."""
    return unicodedata.normalize("NFC", unescape_csv(cell).translate(_INVISIBLE)).strip()


def _normalise_digits(cells: pd.Series) -> pd.Series:
    """Remove apostrophes and spaces between thousands, and replace the Unicode minus sign."""
    return cells.str.replace("(\\d)['’\u00a0\u202f ](\\d{3})", r"\1\2", regex=True).str.replace("−", "-")


def _is_grouped(cells: pd.Series, mark: str) -> pd.Series:
    """Return a mask of the `cells` in which `mark` could separate thousands."""
    return cells.str.fullmatch(_GROUPED.format(mark=re.escape(mark)))


def _has_decimal_mark(cells: pd.Series, mark: str) -> pd.Series:
    """Return a mask of the `cells` in which `mark` can only be the decimal mark."""
    return cells.str.contains(re.escape(mark) + "[^.,]*$") & ~_is_grouped(cells, mark)


class Header(NamedTuple):
    line_index: int
    separator: str
    names: list[str]


@dataclass(frozen=True)
class Sheet:
    """A file's cells as text, under lower-case headers, and indexed by row number as a spreadsheet shows it."""

    path: Path
    cells: pd.DataFrame
    separator: str
    records: tuple[ImportRecord, ...] = ()  # the rows and columns that are not in `cells`
    decimal_mark: str = ""  # the default for a column whose decimal mark is ambiguous

    def infer_decimal_mark(self, names: Collection[str]) -> Sheet:
        """Return the sheet with the decimal mark that the columns `names` show, if they agree on one."""
        columns = [self.cells[name] for name in names if name in self.cells]
        if self.separator == "," and not any(cells.str.contains(",", regex=False).any() for cells in columns):
            return self
        columns = [_normalise_digits(cells.str.strip()) for cells in columns]
        marks = [mark for mark in ".," if any(_has_decimal_mark(cells, mark).any() for cells in columns)]
        return replace(self, decimal_mark=marks[0] if len(marks) == 1 else "")

    def build_error(self, row: int, message: str) -> ReportError:
        return ReportError(f"{self.path}, row {row}: {message}")

    def parse_text(self, name: str) -> pd.Series:
        return map_distinct_values(self.cells[name], unescape_csv).astype(str)

    def parse_names(self, name: str) -> pd.Series:
        names = map_distinct_values(self.cells[name], _normalise_name).astype(str)
        self._reject_blanks(name, names == "")
        return names

    def parse_booleans(self, name: str) -> pd.Series:
        values = self.cells[name].str.strip().str.lower()
        if (is_invalid := ~values.isin([*TRUE, *_FALSE, *BLANKS])).any():
            value = to_single_line(self.cells[name][is_invalid.idxmax()], 40)
            raise self.build_error(is_invalid.idxmax(), f"{name} is {value!r}, but must be true or false.")
        return values.isin(TRUE)

    def parse_integers(self, name: str, *, required: bool = False) -> pd.Series:
        values = self.parse_numbers(name, is_integer=True)
        self._reject_blanks(name, values.isna() & required)
        return values if values.isna().any() else values.astype("int64")

    def _reject_blanks(self, name: str, blank: pd.Series) -> None:
        if blank.any():
            raise self.build_error(blank.idxmax(), f"{name} is empty.")

    def parse_numbers(self, name: str, *, is_integer: bool = False) -> pd.Series:
        """Parse the column `name`, with NaN for blank cells. The decimal mark, a point or a comma, is inferred."""
        cells = self.cells[name].str.strip()
        cells = cells.mask(cells.str.lower().isin(BLANKS), "nan")
        if cells.str.contains("[,'’−\u00a0\u202f ]").any() or is_integer or self.separator != "," or self.decimal_mark:
            cells = self._normalise_decimal_mark(name, cells, is_integer)
        try:
            values = cells.str.replace("_", "?", regex=False).astype(object).astype(float)  # Python reads 1_0 as 10.
        except ValueError:
            row = (pd.to_numeric(cells, errors="coerce").isna() & (cells != "nan")).idxmax()
            raise self.build_error(
                row, f"{name} is {to_single_line(self.cells[name][row], 40)!r}, which is not a number."
            ) from None
        is_invalid = np.isinf(values) | (is_integer & ((values % 1 > 0) | (values.abs() > 2**53)))
        if is_invalid.any():
            kind = "an integer" if is_integer else "a finite number"
            raise self.build_error(is_invalid.idxmax(), f"{name} is {cells[is_invalid.idxmax()]}, but must be {kind}.")
        return values

    def _normalise_decimal_mark(self, name: str, cells: pd.Series, is_integer: bool) -> pd.Series:
        cells = _normalise_digits(cells)
        decimal_mark = self._find_decimal_mark(name, cells, is_integer)
        thousands_mark = "." if decimal_mark == "," else ","
        is_grouped = cells.str.match(_GROUPED.format(mark=re.escape(thousands_mark)) + r"(?:\D|$)")
        cells = cells.mask(is_grouped, cells.str.replace(thousands_mark, "", regex=False))
        return cells.str.replace(decimal_mark, ".", regex=False)

    def _find_decimal_mark(self, name: str, cells: pd.Series, is_integer: bool) -> str:
        """Return the decimal mark in `cells`, or else the sheet's default. Raise ReportError if it is ambiguous."""
        is_decimal = {mark: _has_decimal_mark(cells, mark) for mark in ".,"}
        marks = [mark for mark, rows in is_decimal.items() if rows.any()]
        if len(marks) > 1:
            row = min(is_decimal.values(), key=lambda rows: rows.sum()).idxmax()
            raise self.build_error(row, f"{name} is {cells[row]}, but other rows use another decimal mark.")
        if marks:
            return marks[0]
        if self.decimal_mark:
            return self.decimal_mark
        # Locales that group thousands by points usually separate cells by something other than a comma.
        is_ambiguous = _is_grouped(cells, ",")
        if self.separator != ",":
            is_ambiguous |= _is_grouped(cells, ".")
        if not is_ambiguous.any():
            return "."
        row = is_ambiguous.idxmax()
        if is_integer:
            return "." if "," in cells[row] else ","
        raise self.build_error(
            row,
            f"{name} is {cells[row]}, in which the {'comma' if ',' in cells[row] else 'point'} could mark decimals or "
            "thousands. Save the file with commas between cells, decimal points and no thousands separators.",
        )


@contextmanager
def _translate_read_errors(path: Path) -> Iterator[None]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ReportError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
        yield
    except OSError as error:
        raise ReportError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise ReportError(f"{path} is not UTF-8 text. In a spreadsheet, save it as “CSV UTF-8”.") from error
    except pd.errors.ParserError as error:
        raise ReportError(f"{path} is not valid CSV; check for an unclosed quote. ({str(error).strip()})") from error


def read_text(path: Path, max_characters: int = -1) -> str:
    with _translate_read_errors(path), path.open(encoding="utf-8-sig") as file:
        return file.read(max_characters)


def read_chunks(path: Path, header: Header, columns: Collection[str]) -> Iterator[pd.DataFrame]:
    """Yield the cells of `columns` below `header`, without holding the file in memory."""
    names = {header.names.index(name): name for name in columns}
    with _translate_read_errors(path), path.open(encoding="utf-8-sig") as file:
        for _ in range(header.line_index):
            file.readline()
        with pd.read_csv(
            file,
            sep=header.separator,
            usecols=list(names),
            index_col=False,
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
            chunksize=_CHUNK_ROWS,
        ) as chunks:
            for chunk in chunks:
                yield chunk.set_axis([names[index] for index in sorted(names)], axis=1)


def read_sheet(
    path: Path,
    required_columns: Collection[str],
    rename: Callable[[str], str] = str.lower,
    max_columns: int = MAX_COLUMNS,
) -> Sheet:
    """Read the table in `path` whose header is the first line that contains all the `required_columns`."""
    skipped_count, separator, _ = find_header(path, required_columns, rename)
    cells = _parse_cells(
        path, read_text(path).split("\n", skipped_count)[-1].encode(), separator, max_columns, skipped_count + 1
    )
    header = cells.iloc[0].str.strip()
    blank = pd.DataFrame({position: cells[position].str.strip() == "" for position in cells})
    repeated_header = pd.DataFrame(
        {position: cells[position].str.strip("\ufeff ") == header[position] for position in cells}
    )
    is_empty, is_header = blank.all(axis=1), repeated_header.all(axis=1)
    unnamed_columns = [str(index + 1) for index in cells if header[index] == "" and not blank[index].all()]
    records = (
        ImportRecord(str(path), "skipped", skipped_count, "row", "above the header"),
        ImportRecord(str(path), "skipped", int(is_empty.sum()), "row", "empty"),
        ImportRecord(str(path), "skipped", int(is_header.sum()) - 1, "row", "a repeated header"),
        ImportRecord(
            str(path), "skipped", len(unnamed_columns), "column", f"no header in column {', '.join(unnamed_columns)}"
        ),
    )
    cells = cells.loc[~is_empty & ~is_header, header != ""]
    cells.columns = [rename(unescape_csv(name)) for name in header if name]
    if cells.columns.has_duplicates:
        raise ReportError(f"{path} has two columns for {cells.columns[cells.columns.duplicated()][0]}.")
    return Sheet(path, cells, separator, tuple(record for record in records if record.amount > 0))


def _parse_cells(path: Path, content: bytes, separator: str, max_columns: int, header_row: int) -> pd.DataFrame:
    """Parse `content` up to its last named column, with rows indexed from `header_row`. Later cells must be blank."""
    # With `usecols`, pandas silently discards extra cells; without `usecols`, it rejects trailing separators.
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    with _allow_long_cells():
        width = max(number for number, name in enumerate(next(rows), 1) if name.strip())
        if width > max_columns:
            raise ReportError(f"{path} has more than {max_columns:,} columns.")
        for row_number, row in enumerate(rows, header_row + 1):
            if len(row) > width and "".join(row[width:]).strip():
                raise ReportError(
                    f"{path}, row {row_number}: there are more cells than headers. "
                    f"Does a name or number hold a {separator!r}?"
                )
    with _translate_read_errors(path):
        cells = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            header=None,
            usecols=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        ).fillna("")
    return cells.set_axis(cells.index + header_row)


@contextmanager
def _allow_long_cells() -> Iterator[None]:
    original_limit = csv.field_size_limit(MAX_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(original_limit)


def find_header(path: Path, required_columns: Collection[str], rename: Callable[[str], str]) -> Header:
    text = read_text(path, _HEADER_CHARACTERS)
    closest: list[str] = []
    for number, line in enumerate(text.replace("\0", "").split("\n")[:HEADER_LINES]):
        for separator in ",;\t|":
            names = [
                rename(name.strip())
                for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            if set(required_columns) <= set(names):
                return Header(number, separator, names)
            closest = max(closest, names, key=lambda header_names: len(set(header_names) & set(required_columns)))
    if not text.strip():
        raise ReportError(f"{path} is empty.")
    missing = " or ".join(name for name in required_columns if name not in closest)
    raise WrongColumnsError(
        f"{path} has no {missing} column. It needs a header row that names {', '.join(required_columns)}."
    )
