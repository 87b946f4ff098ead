import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image

import reports
from reports import Results, read_results
from reports.page.selection import Selection
from reports.statistics.analysis import Analysis
from reports.tables.catalogue import build_tables
from reports.tables.markup import render_latex

TABLES = (
    "ranking per_problem comparisons times welch mean_ranks friedman anytime igd_plus failures flags model_use "
    "searches candidates"
)
FIGURES = (
    "time_accuracy critical_difference probability_of_improvement ranking_by_dimension secret_leads convergence "
    "convergence_regret ecdf fronts_2d fronts_3d attainment attainment_difference agent_1 search_progress "
    "search_tokens candidates lineage_1"
)


def test_every_table_and_figure_is_written_in_each_format(report_directory):
    files = {path.name for path in (report_directory / "tables").iterdir()}
    assert files >= {f"{name}.{kind}" for name in TABLES.split() for kind in ("md", "tex", "csv")}
    files = {path.name for path in (report_directory / "figures").iterdir()}
    assert files == {f"{name}.{kind}" for name in FIGURES.split() for kind in ("pdf", "png")}
    assert pd.read_csv(report_directory / "tables/failures.csv")["error"][0].startswith("'=1+1")
    for path in (report_directory / "tables").glob("*.md"):
        assert not re.search(r"<img|\bnan\b", path.read_text(encoding="utf-8"))


def test_rows_and_columns_belong_to_the_names_that_they_show(full_results):
    analysis = Analysis(full_results)
    selection = Selection(analysis)
    algorithms, problems = list(selection.algorithms), list(selection.problems)
    for table in (table for section in build_tables(analysis).values() for table in section):
        lines = [*([cell.text for cell in row] for row in table.rows), *([header] for header in table.headers)]
        owners = [*selection.find_row_owners(table), *selection.find_column_owners(table)]
        for texts, (indices, problem) in zip(lines, owners, strict=True):
            assert {algorithms[number] for number in indices} <= set(texts), table.name
            assert problem is None or problems[problem] in texts, table.name
            if texts[0] in algorithms and not table.problem and table.name not in ("searches", "candidates"):
                assert selection.algorithms[texts[0]] in indices, table.name


def test_figures_have_embedded_fonts_vector_graphics_and_print_resolution(report_directory):
    pdf = (report_directory / "figures/convergence.pdf").read_bytes()
    assert set(re.findall(rb"/Subtype /(\w*Type\w*)", pdf)) == {b"Type0", b"CIDFontType2"}
    assert b"/FontFile2" in pdf and b"/Subtype /Image" not in pdf
    with Image.open(report_directory / "figures/convergence.png") as image:
        assert image.width == 7 * round(image.info["dpi"][0]) == 1400


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_fit_the_page_without_shrinking(report_directory, make_results, read_pdf_pages, tmp_path):
    wide_tables = build_tables(Analysis(make_results(12, 12, 2, budget=5)))
    sources = [path.read_text(encoding="utf-8") for path in sorted(report_directory.glob("tables/*.tex"))]
    sources += [render_latex(wide_tables[section][0]) for section in ("Ranking", "Problems", "Significance")]
    body = "\\clearpage\n".join(sources)
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout[-1500:]
    assert re.findall("Float too large.*|Overfull.*", process.stdout) == []
    text = " ".join(read_pdf_pages((tmp_path / "paper.pdf").read_bytes()))
    assert {f"problem{number}" for number in range(1, 13)} <= set(text.split())


def test_a_regenerated_report_is_identical(report_directory, tmp_path):
    script = "import sys, reports; reports.save_results(reports.read_results(sys.argv[1]), sys.argv[2])"
    subprocess.run([sys.executable, "-c", script, report_directory, tmp_path], check=True)
    for path in [report_directory / "report.html", *report_directory.glob("figures/*")]:
        assert (tmp_path / path.relative_to(report_directory)).read_bytes() == path.read_bytes(), path.name


def test_a_report_with_less_data_lists_omissions_and_leaves_no_stale_figure(report_directory, tmp_path):
    output_directory = shutil.copytree(report_directory, tmp_path / "out")
    (output_directory / "figures/mine.png").write_text("mine")
    (tmp_path / "one.csv").write_text("algorithm,problem,repeat,hv\na,p,1,2\n")
    page = reports.save_results(read_results(tmp_path / "one.csv"), output_directory).page.read_text(encoding="utf-8")
    assert "The data has no times" in page
    assert [path.name for path in (output_directory / "figures").iterdir()] == ["mine.png"]


def test_a_directory_of_logs_can_be_rebuilt_in_place(tmp_path):
    (tmp_path / "log.csv").write_text("algorithm,problem,repeat,hv\na,p,1,2\n")
    pages = [reports.save_results(read_results(tmp_path), tmp_path, data=False).page.read_bytes() for _ in range(2)]
    assert pages[0] == pages[1]


def test_one_objective_shows_regret_and_best_value(tmp_path, make_runs):
    runs = make_runs({"a": [[1, 3]], "b": [[5, 7]]}, "regret")
    reports.save_results(Results(runs.assign(best=runs["regret"] - 100)), tmp_path)
    regret, best = ((tmp_path / f"tables/{name}.md").read_text("utf-8") for name in ("per_problem", "best_value"))
    assert "| p0 | **2.000 ± 1.4** | 6.000 ± 1.4 ≈ |" in regret
    assert "| p0 | **-98.00 ± 1.4** | -94.00 ± 1.4 |" in best
