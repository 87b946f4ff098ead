from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text

from baselines.contract.registry import BUILTINS
from reports import Results
from reports.figures.attainment import GRID_SIZE
from reports.figures.axes import Axis, fit_axis
from reports.figures.catalogue import build_charts, paginate_charts
from reports.figures.ranking import find_cliques
from reports.figures.searches import trace_lineage
from reports.figures.static.layout import draw_chart
from reports.figures.styles import BUILTIN_STYLES, choose_styles
from reports.statistics.analysis import Analysis

pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing from font")


def build_charts_by_name(results):
    return {chart.name: chart for section in build_charts(Analysis(results)).values() for chart in section}


def get_series(chart, algorithm, panel=0):
    return next(series for series in chart.panels[panel].series if series.algorithm == algorithm)


@pytest.fixture
def assert_legible(monkeypatch):
    """A function that asserts that each text on each page of a chart is inside the figure and overlaps no other."""
    drawn_texts = []
    monkeypatch.setattr(
        Text, "draw", lambda text, renderer: drawn_texts.append((text, text.get_window_extent(renderer)))
    )

    def check_chart(chart, width=None):
        pages = paginate_charts({"": [chart]})
        for page in pages.values():
            drawn_texts.clear()
            figure = draw_chart(page, width)
            figure.draw(RendererAgg(1, 1, figure.dpi))
            extents = {text: box for text, box in drawn_texts if text.get_visible() and text.get_text()}
            texts, boxes = list(extents), np.array([box.padded(-0.5).get_points() for box in extents.values()])
            assert len(texts) > 3
            is_clipped = ((boxes < 0) | (boxes > figure.bbox.size)).any(axis=(1, 2))
            assert [texts[index] for index in np.flatnonzero(is_clipped)] == [], page.name
            low, high = boxes[:, 0], boxes[:, 1]
            overlaps = np.triu(((low[:, None] < high) & (low < high[:, None])).all(axis=2), 1)
            assert [(texts[a], texts[b]) for a, b in np.argwhere(overlaps)] == [], page.name
        return pages

    return check_chart


@pytest.mark.parametrize(
    ("algorithms", "problems", "pattern"), [(2, 3, "{}"), (9, 9, "{}"), (30, 3, "{}"), (10, 3, "W" * 30 + " {}")]
)
def test_no_label_overlaps_and_no_user_algorithm_is_omitted(
    make_results, assert_legible, algorithms, problems, pattern
):
    results = make_results(algorithms, problems, 2, budget=40)
    for frame in (results.runs, results.curves, results.fronts, results.true_fronts):
        for column in {"algorithm", "problem"} & set(frame):
            frame[column] = frame[column].map(pattern.format)
    charts = build_charts_by_name(results)
    assert set(charts) >= {
        "time_accuracy",
        "critical_difference",
        "convergence",
        "fronts_2d",
        "fronts_3d",
        "attainment",
    }
    user_algorithms = set(results.runs.query("role == 'candidate'")["algorithm"])
    for chart in charts.values():
        assert_legible(chart)
        drawn_algorithms = {part.algorithm for panel in chart.panels for part in (panel, *panel.series)}
        assert user_algorithms <= drawn_algorithms | {chart.against}, chart.name


@pytest.mark.parametrize("width", [None, 3.3])
def test_every_kind_of_figure_is_legible(full_results, assert_legible, width):
    for chart in build_charts_by_name(full_results).values():
        assert_legible(chart, width)


def test_labels_of_coincident_points_do_not_overlap(make_runs, assert_legible):
    for chart in build_charts_by_name(
        Results(make_runs({f"a{n}": [[1], [1]] for n in range(50)}, wall_s=1.0))
    ).values():
        assert_legible(chart)
        assert "are named" in chart.caption


def test_many_problems_continue_in_a_second_file(make_results, assert_legible):
    charts = build_charts_by_name(make_results(2, 26, 1, single=True, budget=30))
    assert list(assert_legible(charts["convergence"])) == ["convergence", "convergence_2"]


def test_charts_of_long_and_short_searches_are_legible(make_search, assert_legible):
    searches = pd.concat([make_search("long", 4, 16, 400), make_search("short", 1, 1, 1)])
    dropped = searches["candidate"] % 3 == 1
    searches = searches.assign(fitness=searches["fitness"].mask(dropped), dropped_after=np.where(dropped, 3, np.nan))
    charts = build_charts_by_name(Results(pd.DataFrame(), searches=searches))
    for chart in charts.values():
        assert_legible(chart)
    assert "dropped early" in {series.style.label for series in charts["lineage_1"].panels[0].series}


def test_lineage_and_progress_match_expected_values():
    search = pd.DataFrame(
        {
            "search": "s",
            "candidate": range(5),
            "parents": ["", "", "0", "0 1", "4 2 99"],
            "status": ["ok", "ok", "error", "ok", "ok"],
            "fitness": [0.2, 0.3, 0.9, 0.5, 0.1],
            "tokens": [None, 10, 20, 5, 1],
        }
    )
    results = Results(pd.DataFrame(), searches=search)
    best = [0.2, 0.3, 0.3, 0.5, 0.5]
    assert get_series(build_charts_by_name(results)["search_progress"], "").points.T.tolist() == [[1, 2, 3, 4, 5], best]
    assert get_series(build_charts_by_name(results)["search_tokens"], "").points.T.tolist() == [
        [0, 10, 30, 35, 36],
        best,
    ]
    links, ancestors, fittest_chain = trace_lineage(Analysis(results).candidates)
    assert fittest_chain == [3, 1]
    assert ancestors.tolist() == [True, True, False, True, False]
    assert links.tolist() == [[0, 2], [0, 3], [1, 3], [2, 4]]


def test_convergence_matches_expected_values(make_runs):
    run = {"algorithm": "a", "problem": "p0", "repeat": [0, 0, 1], "evaluation": [1, 3, 2]}
    results = Results(make_runs({"a": [[4, 2]]}, budget=3), pd.DataFrame({**run, "value": [2.0, 4, 2]}))
    line = get_series(build_charts_by_name(results)["convergence"], "a")
    assert line.points.tolist() == [[1, 1], [2, 2], [3, 3]]
    np.testing.assert_allclose(line.band[:, 1] - line.points[:, 1], [2**0.5, 0, 2**0.5])

    runs = make_runs({"a": [[1, 100]]}, "regret", budget=3).assign(best=[-49.0, 600])
    curves = pd.DataFrame({**run, "evaluation": [1, 3, 1], "value": [-46.0, -49, 600]})
    np.testing.assert_allclose(
        get_series(build_charts_by_name(Results(runs, curves))["convergence"], "a").points[:, 1], [20, 20, 10]
    )


def build_fronts(points):
    rows = [(name, "p0", repeat, *f) for name, runs in points.items() for repeat, run in enumerate(runs) for f in run]
    return pd.DataFrame(rows, columns=["algorithm", "problem", "repeat", "f1", "f2"])


def test_fronts_use_original_signs_and_include_a_user_algorithm_beyond_the_reference_point(make_runs):
    runs = make_runs({"own": [[0]], "good": [[1]], "poor": [[0]]}, reference="5 1", objective_signs="1 -1")
    runs = runs.assign(role=["candidate", "baseline", "baseline"], objective_names='["cost", "stiffness"]')
    fronts = build_fronts({"own": [[(9, -2)]], "good": [[(1, -3), (0, 0)]], "poor": [[(8, -2)]]})
    (panel,) = build_charts_by_name(Results(runs, fronts=fronts))["fronts_2d"].panels
    assert {series.algorithm: series.points.tolist() for series in panel.series} == {"own": [[9, 2]], "good": [[1, 3]]}
    assert (panel.x.label, panel.y.label) == ("cost", "stiffness (max)")


def test_attainment_agrees_with_counting_runs(make_runs):
    rng = np.random.default_rng(0)
    # The last run of b has no feasible point, so its front is empty.
    points = {"a": list(rng.random((3, 5, 2))), "b": [*rng.random((4, 5, 2)), np.empty((0, 2))]}
    runs = make_runs({"a": [[2] * 3], "b": [[1] * 5]})
    charts = build_charts_by_name(Results(runs, fronts=build_fronts(points)))

    def compute_attainment(name, point):
        return np.mean([(run <= point).all(axis=1).any() for run in points[name]])

    for name in points:
        corners = [corner for corner in get_series(charts["attainment"], name).points if (corner < 1).all()]
        assert corners
        for corner in corners:
            assert (
                compute_attainment(name, corner)
                >= 0.5
                > max(compute_attainment(name, corner - step) for step in 1e-9 * np.eye(2))
            )
    (panel,) = charts["attainment_difference"].panels
    shaded, cell = panel.series, (panel.y.end - panel.y.start) / GRID_SIZE
    assert {series.style.label for series in shaded if len(series.points)} == {"a ahead", "b ahead"}
    for series in shaded:
        for left, bottom, right, _ in series.points:
            lowest = np.array([(left + right) / 2, bottom + cell / 2])
            lead = (compute_attainment("a", lowest) - compute_attainment("b", lowest)) * (
                1 if series.style.label == "a ahead" else -1
            )
            assert series.opacity - 0.25 < lead <= series.opacity + 1e-9


def test_failed_algorithms_have_no_speedup_and_the_caption_lists_omitted_algorithms(make_runs):
    runs = make_runs({"a": [[9] * 4], "b": [[8] * 4], "c": [[9, 9, 0, 0]], "d": [[0] * 4]})
    runs = runs.assign(wall_s=np.repeat([1, 20, 0.1, 1], 4), status=["ok"] * 10 + ["error"] * 6)
    chart = build_charts_by_name(Results(runs.assign(role=["candidate"] * 4 + ["baseline"] * 8 + ["candidate"] * 4)))[
        "time_accuracy"
    ]
    assert {label.algorithm: (label.texts[2], label.bold) for label in chart.panels[0].labels} == {
        "a": ("20× faster", True),
        "b": ("reference", False),
        "c": ("failed runs", False),
    }
    assert "nothing to draw for d." in chart.caption


def test_a_sweep_shows_the_rank_at_each_budget(make_runs):
    short, long = make_runs({"a": [[1]], "b": [[2]]}, budget=50), make_runs({"a": [[4]], "b": [[3]]}, budget=400)
    chart = build_charts_by_name(Results(pd.concat([short, long])))["ranking_by_budget"]
    assert get_series(chart, "a").points.tolist() == [[50, 2], [400, 1]]
    assert get_series(chart, "a", panel=1).points.tolist() == [[50, 0.5], [400, 1]]


def test_styles_are_distinct_and_builtin_styles_are_stable(make_results, make_runs):
    results = make_results(16, 1, 1, budget=5)
    styles = choose_styles(Analysis(results))
    assert not any(a[1:3] == b[1:3] for a, b in combinations(styles.values(), 2))
    assert choose_styles(Analysis(replace(results, runs=results.runs.assign(hv=1 / results.runs["hv"])))) == styles
    subset_styles = choose_styles(Analysis(Results(make_runs({"nsga2": [[1]], "mine": [[2]]}))))
    assert subset_styles["nsga2"].colour == styles["nsga2"].colour


def test_every_builtin_has_a_unique_style():
    assert len({BUILTIN_STYLES[name] for name in BUILTINS}) == len(BUILTINS)


def test_long_names_stay_distinct(make_runs):
    runs = make_runs({"x" * 30 + middle + "x" * 30: [[1]] for middle in "ab"})
    assert len({style.label for style in choose_styles(Analysis(Results(runs))).values()}) == 2


def test_find_cliques_returns_maximal_ranges():
    assert find_cliques(np.array([1, 1.5, 2.4, 2.6, 5]), 1.5) == [(0, 2), (1, 3)]


def test_ticks_are_within_the_limits_and_labels_match_their_values():
    rng = np.random.default_rng(0)
    for _ in range(500):
        log, start = rng.random() < 0.3, 10 ** rng.uniform(-12, 12)
        values = start * (1 + np.array([0, 10 ** rng.uniform(-11, 6) * (rng.random() < 0.9)]))
        axis = fit_axis("", values * (1 if log else rng.choice([-1, 1])), log=log)
        ticks = axis.choose_ticks(4)
        assert 1 <= len(set(ticks.values())) == len(ticks) <= 4, axis
        for value, text in ticks.items():
            assert -1e-3 <= axis.to_fractions(value) <= 1 + 1e-3, axis
            assert axis.to_fractions(float(text.replace("−", "-"))) == pytest.approx(
                axis.to_fractions(value), abs=0.01
            ), axis
    assert Axis("", 0, 2, integer=True).choose_ticks(9) == {0: "0", 1: "1", 2: "2"}
