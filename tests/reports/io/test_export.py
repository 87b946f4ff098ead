import moocore
import numpy as np
import pandas as pd
import pytest

import harness
from reports.io.export import Evaluations, export_evaluations

rng, REFERENCE = np.random.default_rng(0), [0.5, 0.4]


def make_evaluations(algorithm, status, X, F, G=None, **run_fields):
    run = {"algorithm": algorithm, "problem": "p", "repeat": 1, "status": status, "budget": len(X), **run_fields}
    volumes = [moocore.hypervolume(F[:n], ref=REFERENCE) for n in range(1, len(F) + 1) if F.shape[1] == 2]
    curve = np.array(list(enumerate(volumes, 1))).reshape(-1, 2)
    return Evaluations(run, X, F, F[:, :0] if G is None else G, curve[np.diff(curve[:, 1], prepend=0) > 0])


MULTI_OBJECTIVE = make_evaluations("=a", "ok", rng.random((40, 3)), rng.random((40, 2)))
SINGLE_OBJECTIVE = make_evaluations("b", "error", rng.random((5, 2)), rng.normal(size=(5, 1)))


def test_iohanalyzer_gets_hypervolume_so_far_or_the_value(tmp_path):
    export_evaluations(iter([MULTI_OBJECTIVE, SINGLE_OBJECTIVE]), tmp_path / "all.csv", "iohanalyzer")
    table = pd.read_csv(tmp_path / "all.csv")
    volumes = [moocore.hypervolume(MULTI_OBJECTIVE.objectives[:n], ref=REFERENCE) for n in range(1, 41)]
    assert volumes[0] == 0 < volumes[-1]
    assert table["Function values"].tolist() == pytest.approx([*volumes, *SINGLE_OBJECTIVE.objectives[:, 0]])
    assert table["Evaluation counter"].tolist() == [*range(1, 41), *range(1, 6)]
    assert table.iloc[0, 2:6].tolist() == ["p", "'=a", 3, 1]
    assert table["x"][0] == str(MULTI_OBJECTIVE.designs[0].tolist())


def test_iohanalyzer_is_padded_with_the_best_value_and_omits_failed_and_infeasible_values(tmp_path):
    values, violations = np.array([[9, 2, np.nan, 7, 8, 3]]).T, np.array([[1, 0, np.nan, -1, 1, -1]]).T
    short_run = make_evaluations("a", "timeout", np.zeros((6, 1)), values, violations, budget=8.0, maximise=True)
    export_evaluations([short_run], tmp_path / "all.csv", "iohanalyzer")
    table = pd.read_csv(tmp_path / "all.csv")
    assert table["Function values"].tolist() == [-np.inf, 2, 2, 7, 7, 3, 7, 7]
    assert table["x"].isna().tolist() == [False] * 6 + [True] * 2


def test_parquet_keeps_choices_and_constraints(tmp_path):
    pytest.importorskip("pyarrow")
    mixed = make_evaluations(
        "a", "ok", np.array([[1.5, 3, "steel"]], dtype=object), np.array([[2.0]]), np.array([[-1.0, 0.5]])
    )
    export_evaluations([mixed], tmp_path / "all.parquet", "parquet")
    row = pd.read_parquet(tmp_path / "all.parquet").iloc[0]
    assert (row["design"], list(row["g"])) == ('[1.5, 3, "steel"]', [-1, 0.5])


def test_parquet_contains_every_value_and_is_written_incrementally(tmp_path, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr("reports.io.export.GROUP_BYTES", 100)
    export_evaluations(iter([MULTI_OBJECTIVE, SINGLE_OBJECTIVE]), tmp_path / "all.parquet", "parquet")
    table = parquet.read_table(tmp_path / "all.parquet").to_pydict()
    assert table["x"] == MULTI_OBJECTIVE.designs.tolist() + SINGLE_OBJECTIVE.designs.tolist()
    assert table["f"] == MULTI_OBJECTIVE.objectives.tolist() + SINGLE_OBJECTIVE.objectives.tolist()
    assert (table["algorithm"][0], table["status"][-1]) == ("=a", "error")
    assert parquet.ParquetFile(tmp_path / "all.parquet").num_row_groups >= 2


@pytest.fixture(scope="module")
def merged_comparison(tmp_path_factory, save_data):
    """A comparison that merges two configurations of one algorithm."""
    directory = tmp_path_factory.mktemp("export")
    options = {"problems": "zdt1", "budget": 12, "repeats": 1, "baselines": "none", "store": directory / "store"}
    for size in (4, 6):
        comparison = harness.run("nsga2", params={"population": size}, **options)
        save_data(directory / str(size), comparison.results)
    return harness.report([directory / "4", directory / "6"])


def test_algorithms_with_the_same_name_are_exported_under_the_reports_labels(merged_comparison, tmp_path):
    harness.export(merged_comparison, tmp_path / "all.csv")
    final = pd.read_csv(tmp_path / "all.csv").groupby("Algorithm ID")["Function values"].last()
    assert final.index.tolist() == ["nsga2 (population=4)", "nsga2 (population=6)"]
    assert final.tolist() == pytest.approx(merged_comparison.runs["hv"].tolist())


@pytest.mark.parametrize(("form", "column"), [("iohanalyzer", "Algorithm ID"), ("parquet", "algorithm")])
def test_a_run_without_evaluations_adds_no_rows(tmp_path, form, column):
    if form == "parquet":
        pytest.importorskip("pyarrow")
    idle = tmp_path / "idle.py"
    idle.write_text("raise RuntimeError\n\nclass Idle:\n    def __call__(self, func): pass\n")
    options = {"problems": "zdt1", "budget": 12, "repeats": 2, "baselines": "none", "store": tmp_path / "store"}
    comparison = harness.run([idle, "random"], **options)
    assert sorted(comparison.runs["status"]) == ["error", "ok", "ok", "skipped"]
    harness.export(comparison, tmp_path / "all", form)
    table = (pd.read_parquet if form == "parquet" else pd.read_csv)(tmp_path / "all")
    assert table[column].tolist() == ["random"] * 24


@pytest.mark.parametrize(("form", "message"), [("xml", "iohanalyzer"), ("iohanalyzer", "Set --store")])
def test_a_failed_export_leaves_the_old_file(merged_comparison, tmp_path, form, message):
    (tmp_path / "all.csv").write_text("old")
    with pytest.raises(harness.UsageError, match=message):
        harness.export(merged_comparison, tmp_path / "all.csv", form, store=tmp_path / "elsewhere")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
