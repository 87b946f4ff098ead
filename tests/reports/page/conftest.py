import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

import reports


@pytest.fixture(scope="session")
def read_pdf_pages():
    """Return a function that extracts the text within the bounds of each page of a PDF."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")

    def read_pages(pdf):
        process = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True)
        return process.stdout.decode().split("\f")[:-1]

    return read_pages


@pytest.fixture(scope="session")
def markup_name():
    """A name that is markup in HTML, Plotly, LaTeX and Markdown, and short enough that figures do not truncate it."""
    return "<img src=x><b>%{x}\\z $_&#^~|[]*é算"


@pytest.fixture(scope="session")
def full_results(make_results, make_search, markup_name):
    """Results that produce every kind of table and figure, with `markup_name` in every text field."""
    results, single = make_results(5, 3, 2, budget=20), make_results(5, 1, 2, single=True, budget=20)
    larger = make_results(5, 1, 2, single=True, budget=20)
    for part, problem in ((single, "sphere"), (larger, "sphere-10d")):
        for frame in (part.runs, part.curves, part.notes):
            frame["problem"] = problem
    frames = {
        name: pd.concat([getattr(results, name), getattr(single, name), getattr(larger, name)], ignore_index=True)
        for name in ("runs", "curves", "fronts", "true_fronts", "notes")
    }
    for frame in frames.values():
        frame.replace({"moead-ei": markup_name, "problem2": f"{markup_name}2"}, inplace=True)
    runs, fronts = frames["runs"], frames["fronts"]
    runs["dim"] = runs["problem"].map({"problem1": 10, "problem3": 10, "sphere-10d": 10}).fillna(5)
    runs["wall_s"] = runs["algorithm"].map({markup_name: 9, "random": 0.2, "qparego-fast": 1000}).fillna(30)
    runs["dropped_after"] = runs["algorithm"].map({"samo-cobra": 8})
    runs["objective_names"] = runs["problem"].map({"problem1": '["cost", "<i>mass"]'})
    runs.loc[0, "flags"] = "over_budget"
    text = f"=1+1 </td></script>{markup_name}\x1b"
    failure = {
        "status": "error",
        "hv": 0.0,
        "error": text,
        "traceback": markup_name,
        "debug": f"harness debug {markup_name}",
    }
    runs = runs.assign(error="", traceback="", debug="")
    runs.loc[len(results.runs) - 1, list(failure)] = list(failure.values())
    fronts["design"] = f"plies=16, material={markup_name}"
    designs = pd.DataFrame(
        {
            "algorithm": markup_name,
            "repeat": 1,
            "evaluation": [3, 4],
            markup_name: markup_name,
            "cost": [1, 2],
            "mass": [2, 1],
        }
    )
    designs.attrs["objectives"] = ["cost", "mass"]
    lead = {"public_lead": 0.2, "secret_lead": -0.01, "runs": 4, "memorised": True}
    return replace(
        results,
        **frames | {"runs": runs, "true_fronts": frames["true_fronts"].query("problem != 'problem1'")},
        provenance=[
            {"command": f"harness run {markup_name}", "folder": "/a b", "seed_checks": {markup_name: "replays"}}
        ],
        searches=make_search(markup_name, 2, 4, 30),
        designs={"problem1": designs},
        secret=pd.DataFrame([{"algorithm": "ImprovedScalarizedEI", "rival": markup_name, **lead}]),
    )


@pytest.fixture(scope="session")
def report_directory(tmp_path_factory, full_results):
    """The output directory of the report on `full_results`."""
    return reports.save_results(full_results, tmp_path_factory.mktemp("report") / "out").page.parent
