"""The result type of `run` and `report`."""

from __future__ import annotations

import errno
import logging
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import reports

from ..config.values import read_text
from ..errors import HarnessFault, UsageError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from reports.figures.chart import Chart
    from reports.results import Results

Location = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Comparison:
    results: Results

    @property
    def runs(self) -> pd.DataFrame:
        """A row per run, as in runs.csv."""
        return self.results.runs

    @property
    def designs(self) -> dict[str, pd.DataFrame]:
        """For each problem, the best feasible designs of all runs together, as in designs/PROBLEM.csv."""
        return self.results.designs

    @property
    def imports(self) -> pd.DataFrame:
        """The data that `report` read, merged and skipped: source, action, amount, unit and reason."""
        import pandas as pd

        from reports.results import ImportRecord

        return pd.DataFrame(self.results.imports, columns=list(ImportRecord._fields))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the report, by name."""
        return reports.compute_table_frames(self.analysis)

    @property
    def ranking(self) -> pd.DataFrame:
        """A row per algorithm, best first."""
        return self.tables["ranking"]

    def figure(self, name: str, width: float | None = None) -> Figure:
        """Return figures/NAME.pdf as a new Matplotlib figure, `width` inches wide, under the current rcParams."""
        if not isinstance(name, str) or name not in self._charts:
            raise UsageError(
                f"Unknown figure {name!r}. This result's figures are: {', '.join(self._charts) or 'none'}."
            )
        if width is not None and not (isinstance(width, Real) and 2 <= width <= 100):
            raise UsageError(f"width must be a number of inches from 2 to 100, not {width!r}.")
        return reports.draw_chart(self._charts[name], width)

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        if not isinstance(self.analysis, reports.Analysis):
            return {}
        return reports.paginate_charts(reports.build_charts(self.analysis))

    def print(self) -> None:
        """Print the tables as the command does."""
        from rich.console import Console

        console = Console()
        for line in reports.describe_imports(self.results.imports):
            console.out(line, highlight=False)
        reports.print_summary(self.analysis, console)

    def save(self, out: Location, **save_options: Any) -> Path:
        """Atomically write the runs, tables, figures and HTML page to the directory `out`, and return the page's path.

        `save_options` is passed to `reports.save_results`: a workflow's additional files, and exports.
        """
        directory = prepare_output_directory(out, save_options.get("files", ()))
        with convert_report_errors():
            saved = reports.save_results(self.analysis, directory, **save_options)
        if saved.notice:
            logging.getLogger("harness").warning(reports.escape_text(saved.notice))
        return saved.page or directory

    @cached_property
    def analysis(self) -> reports.Analysis | Results:
        """The analysis of `results`, cached for the tables, the summary and the page."""
        return self.results if self.runs.empty and self.results.searches.empty else reports.Analysis(self.results)

    def __repr__(self) -> str:
        return f"Comparison of {len(self.runs)} runs\n{self.ranking if len(self.runs) else ''}"


def prepare_output_directory(out: Location, extra_files: Iterable[str] = ()) -> Path:
    """Create and return the directory `out`, and verify that it is writable before any run starts."""
    directory = Path(read_text("out", out)).expanduser()
    with convert_report_errors():
        try:
            directory.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=directory).close()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            reason = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise UsageError(f"Cannot write to the directory {directory}: {reason}.") from None
        reports.check_output_directory(directory)
        reports.check_output_directory(directory, extra_files)
    return directory


@contextmanager
def convert_report_errors() -> Iterator[None]:
    try:
        yield
    except reports.ReportError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise HarnessFault(f"Cannot write the results: {error}. Finished runs remain in the store.") from None
