"""A report's write time, its HTML page size, and the page's load time in Chromium.

    python benchmarks/report_speed.py [--against CHECKOUT]

With `--against`, the report of a small run is also timed with the code in another checkout, in alternating order.
"""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait
from synthetic_results import generate_results

import reports

ROOT = Path(__file__).parents[1]
ROUND_COUNT = 3
# Algorithms, problems and repeats of synthetic results.
SIZES = [(9, 15, 5), (9, 15, 50), (100, 20, 5)]
VARIABLE_COUNT = 30


def time_harness(checkout: Path, *arguments: str | Path) -> tuple[float, float]:
    """Return the wall and CPU seconds of `checkout`'s harness with `arguments`, from an empty store and cache."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        settings = {
            "PYTHONPATH": str(checkout),
            "XDG_CACHE_HOME": temporary_directory,
            "HARNESS_STORE": f"{temporary_directory}/store.sqlite",
        }
        # Matplotlib's font cache is shared, to exclude its creation from the measurement.
        settings["MPLCONFIGDIR"] = str(Path(tempfile.gettempdir(), "harness-benchmark-fonts"))
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        command = [sys.executable, "-m", "harness", *arguments]
        subprocess.run(command, cwd=checkout, env=os.environ | settings, check=True, capture_output=True)
        wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_small_report(checkouts: list[Path], temporary_directory: Path) -> None:
    results = temporary_directory / "quick"
    time_harness(checkouts[-1], "run", "examples/steady_state.py", "--suite", "quick", "--out", results)
    rounds = [
        [
            time_harness(checkout, "report", results, "--out", tempfile.mkdtemp(dir=temporary_directory))
            for checkout in checkouts
        ]
        for _ in range(1 + ROUND_COUNT)
    ]
    # The first round warms the disk cache.
    medians = [[median(values) for values in zip(*times, strict=True)] for times in zip(*rounds[1:], strict=True)]
    print(f"`harness report` on the README's run, median of {ROUND_COUNT}\n{'wall s':>8}{'CPU s':>7}{'× last':>8}")
    for checkout, (wall, cpu) in zip(checkouts, medians, strict=True):
        print(f"{wall:8.2f}{cpu:7.2f}{wall / medians[-1][0]:8.2f}  {checkout}", flush=True)


def add_designs(results: reports.Results) -> reports.Results:
    """Return `results` with a design for each front point and each problem's best designs, as in a real run."""
    rng, names = np.random.default_rng(0), [f"x{number + 1}" for number in range(VARIABLE_COUNT)]
    texts = [", ".join(map("{}={:.6g}".format, names, design)) for design in rng.random((20_000, VARIABLE_COUNT))]
    designs = {}
    for problem, points in results.fronts.groupby("problem"):
        best = points.dropna(axis=1).drop(columns="problem").head(500).assign(evaluation=1)
        designs[problem] = best.assign(**{name: rng.random(len(best)) for name in names})
        designs[problem].attrs["objectives"] = list(best.filter(regex="^f"))
    return replace(
        results,
        fronts=results.fronts.assign(design=rng.choice(np.array(texts, object), len(results.fronts))),
        designs=designs,
    )


def time_page(page: Path) -> float:
    """Return the seconds until `page` is interactive and its visible figures are drawn, in a new browser."""
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-background-networking", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        browser.get(page.as_uri())
        ready = "performance.getEntriesByName('ready').length && document.body.ariaBusy === 'false'"
        script = f"return {ready} && performance.now()"
        return WebDriverWait(browser, 120, 0.02).until(lambda _: browser.execute_script(script)) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    against = parser.parse_args().against
    with tempfile.TemporaryDirectory() as temporary_directory:
        time_small_report([ROOT, *([against.resolve()] if against else [])], Path(temporary_directory))
        print(f"\n{'synthetic results':18}{'saved in s':>11}{'page MB':>9}{'ready in s':>12}")
        for size in SIZES:
            results, start = add_designs(generate_results(*size)), time.perf_counter()
            page = reports.save_results(results, tempfile.mkdtemp(dir=temporary_directory)).page
            seconds, name = time.perf_counter() - start, " × ".join(map(str, size))
            print(f"{name:18}{seconds:11.2f}{page.stat().st_size / 1e6:9.2f}{time_page(page):12.2f}", flush=True)


if __name__ == "__main__":
    main()
