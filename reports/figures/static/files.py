"""Parallel rendering of charts as PDF and PNG files, with reuse of the files of unchanged charts."""

from __future__ import annotations

import gc
import json
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib as mpl

from reports.figures.chart import Chart
from reports.figures.static.settings import resolve_rc_params

_MAX_WORKERS = 4
# These rcParams do not affect the files, and reading "backend" would make pyplot select one.
_IGNORED_RC_PARAMS = ("backend", "backend_fallback", "interactive")


@contextmanager
def render_charts(
    charts: Iterable[Chart], directory: Path, saved_digests: Mapping[str, str]
) -> Iterator[tuple[dict[str, bytes], dict[str, str]]]:
    """Render while the block runs. When it exits, the yielded dictionaries hold the files and their digests by name.

    A digest covers a file and the inputs that produced it.
    A file in `directory` is reused if its digest under the current inputs is the one in `saved_digests`.
    """
    environment, files, inputs, stale_charts = _describe_environment(), {}, {}, {}
    for chart in charts:
        chart_input = json.dumps(
            [environment, chart], default=lambda value: value.tolist() if hasattr(value, "tolist") else vars(value)
        ).encode()
        for name in (f"{chart.name}.pdf", f"{chart.name}.png"):
            inputs[name], files[name] = chart_input, b""
            with suppress(OSError):
                files[name] = (directory / name).read_bytes()
            if saved_digests.get(name) != sha256(chart_input + files[name]).hexdigest():
                stale_charts[chart.name] = chart
    digests: dict[str, str] = {}
    rendered: Iterable[dict[str, bytes]] = []
    with TemporaryDirectory() as font_directory, _open_worker_pool(len(stale_charts)) as map_charts:
        if stale_charts:
            from reports.figures.static import encoding  # Takes a second. The workers are forked afterwards.

            # The largest charts are first, so that the workers finish at about the same time.
            rendered = map_charts(
                encoding.render_chart,
                sorted(stale_charts.values(), key=lambda chart: -len(chart.panels)),
                [encoding.write_font_subsets(font_directory)] * len(stale_charts),
            )
        yield files, digests
        for chart_files in rendered:
            files |= chart_files
    digests |= {name: sha256(inputs[name] + content).hexdigest() for name, content in files.items()}


def _describe_environment() -> list[Any]:
    """Return what a file depends on besides its chart: Matplotlib's version, the rcParams and the drawing code."""
    rc_params = {key: mpl.rcParams[key] for key in mpl.rcParams if key not in _IGNORED_RC_PARAMS} | resolve_rc_params()
    source = b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))
    return [mpl.__version__, repr(rc_params), sha256(source).hexdigest()]


@contextmanager
def _open_worker_pool(task_count: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield a `map` that runs in forked workers, which inherit the imports, rcParams and fonts.

    Forking is safe only on Linux and with a single thread. Otherwise, this yields the built-in `map`.
    """
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    worker_count = min(task_count, len(os.sched_getaffinity(0)), _MAX_WORKERS) if can_fork else 1
    if worker_count < 2 or multiprocessing.current_process().daemon:
        yield map
    else:
        with ProcessPoolExecutor(worker_count, multiprocessing.get_context("fork"), _initialise_worker) as pool:
            yield pool.map


def _initialise_worker() -> None:
    """Make the worker exit without a traceback on a signal, and when its parent is killed."""
    gc.freeze()  # Otherwise each collection traverses, and so copies, the parent's objects.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, args=[multiprocessing.parent_process()], daemon=True).start()


def _exit_with_parent(parent: multiprocessing.Process) -> None:
    parent.join()
    os._exit(1)
