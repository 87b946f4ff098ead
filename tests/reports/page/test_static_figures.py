import io
import subprocess
import sys
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import reports
from harness import UsageError
from harness.results.comparison import Comparison
from reports.figures.static import encoding, files

NAME = r"_a$\bad^$"


@pytest.fixture(scope="module")
def result(make_results):
    results = make_results(2, 1, 2, single=True, budget=5)
    for frame in (results.runs, results.curves):
        frame["algorithm"] = frame["algorithm"].replace("moead-ei", NAME)
    return Comparison(reports.Results(results.runs, results.curves))


@pytest.fixture(scope="module")
def chart(result):
    return reports.paginate_charts(reports.build_charts(result.analysis))["convergence"]


def render_files(chart, directory, saved_digests):
    with files.render_charts([chart], directory, saved_digests) as rendered:
        return rendered


def test_rc_params_apply_and_are_not_modified(result):
    with mpl.rc_context({"font.family": "serif", "font.size": 12, "lines.linewidth": 3}):
        expected = dict(dict.items(mpl.rcParams))
        figure = result.figure("convergence", width=3.5)
        assert dict(dict.items(mpl.rcParams)) == expected
    assert isinstance(figure, Figure) and figure.get_figwidth() == 3.5
    assert figure._repr_png_().startswith(b"\x89PNG")
    (axes,) = figure.axes
    assert (axes.xaxis.label.get_size(), axes.lines[0].get_linewidth()) == (12, 3)
    assert {tuple(label.get_family()) for label in axes.get_xticklabels()} == {("serif",)}


def test_names_are_literal_text_in_a_truetype_font(result, read_pdf_pages):
    with mpl.rc_context({"text.usetex": True, "pdf.fonttype": 3}):
        result.figure("convergence").savefig(pdf := io.BytesIO(), format="pdf")
    assert NAME in read_pdf_pages(pdf.getvalue())[0]
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()


def test_invalid_arguments_are_rejected(result):
    with pytest.raises(UsageError, match=r"Unknown figure 'curves'.*time_accuracy.*convergence"):
        result.figure("curves")
    for width in (0, "3", float("nan")):
        with pytest.raises(UsageError, match="width must be"):
            result.figure("convergence", width)


def test_matplotlibrc_applies_and_pyplot_is_not_imported(tmp_path):
    (tmp_path / "matplotlibrc").write_text("font.size: 10\n")
    script = """
import sys, matplotlib
from reports.figures.axes import Axis
from reports.figures.chart import Chart, Panel
from reports.figures.static.layout import draw_chart
figure = draw_chart(Chart("a", "", "", [Panel([], Axis("x", 0, 1), Axis("y", 0, 1))]))
figure._repr_png_()
print(figure.axes[0].xaxis.label.get_size(), "matplotlib.pyplot" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == ["10.0", "False"]


def test_only_changed_figures_are_redrawn(chart, tmp_path, monkeypatch):
    contents, digests = render_files(chart, tmp_path, {})
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    assert render_files(chart, tmp_path, {}) == (contents, digests)
    monkeypatch.setattr(encoding, "render_chart", lambda *_: dict.fromkeys(contents, b"redrawn"))
    assert render_files(chart, tmp_path, digests) == (contents, digests)
    with mpl.rc_context({"font.size": 11}):
        assert render_files(chart, tmp_path, digests)[0]["convergence.pdf"] == b"redrawn"
    other_chart = files.Chart(chart.name, chart.title, chart.caption, [*chart.panels, *chart.panels])
    assert render_files(other_chart, tmp_path, digests)[0]["convergence.pdf"] == b"redrawn"
    (tmp_path / "convergence.png").write_bytes(b"edited")
    assert render_files(chart, tmp_path, digests)[0]["convergence.png"] == b"redrawn"


@pytest.mark.parametrize(
    ("title", "rc_params", "font_name"),
    [
        ("AVATAR, To f₁", {}, b"DejaVuSans"),
        ("Жук λ é", {}, b"DejaVuSans"),
        ("AVATAR", {"font.family": "serif"}, b"DejaVuSerif"),
        ("AVATAR", {"axes.titleweight": "bold"}, b"DejaVuSans-Bold"),
    ],
)
def test_font_subsets_change_no_pixel_or_text(chart, tmp_path, read_pdf_pages, title, rc_params, font_name):
    chart = replace(chart, panels=[replace(chart.panels[0], title=title)])
    subset_paths = encoding.write_font_subsets(tmp_path)
    with mpl.rc_context(rc_params | {"savefig.dpi": 100}):
        actual, expected = (encoding.render_chart(chart, paths) for paths in (subset_paths, {}))
    assert np.array_equal(*(imread(io.BytesIO(contents["convergence.png"])) for contents in (actual, expected)))
    assert title in read_pdf_pages(actual["convergence.pdf"])[0]
    assert font_name in actual["convergence.pdf"]


def test_default_fonts_are_replaced_by_their_subsets(chart, tmp_path):
    subset_paths = encoding.write_font_subsets(tmp_path)
    assert [path.stat().st_size < 50_000 for path in subset_paths.values()] == [True, True]
    with pytest.raises(FileNotFoundError, match=r"missing\.ttf"):
        encoding.render_chart(chart, dict.fromkeys(subset_paths, tmp_path / "missing.ttf"))


def test_margins_follow_the_font_of_a_generic_family(result):
    margins = []
    for font_name in ("DejaVu Sans", "STIXGeneral"):
        with mpl.rc_context({"font.sans-serif": [font_name]}):
            margins.append(result.figure("convergence").axes[0].get_position().x0)
    assert margins[0] > margins[1]
