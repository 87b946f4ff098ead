"""Tests that an algorithm is not recommended if it ranks first only by memorising the public problems."""

import sqlite3
from contextlib import closing
from pathlib import Path

import gate_candidates
import pytest
from gate_candidates import build_source

import harness
from harness.candidates import load_from_source
from harness.engine.plan import Plan
from reports.tables.verdict import render_verdict

SETTINGS = {"suite": "quick", "problems": "zdt1,zdt2", "budget": 60, "repeats": 6}
# This candidate compares func with an inline copy of the problem, and searches normally if they differ.
INLINE_COPY = build_source("""
    def copy(x):
        g = 1 + 9 * x[1:].mean()
        return [x[0], g - np.sqrt(x[0] * g)], [x[0], g - x[0] ** 2 / g]

    probe = self.rng.random(self.dim)
    seen = func(self.place(probe))
    if not any(np.allclose(seen, each) for each in copy(probe)):
        return self.search(func, self.budget - 1)
    for first in self.rng.random(self.budget - 1):
        func(self.place(np.r_[first, np.zeros(self.dim - 1)]))
""")
SOURCES = {
    "own_copy": INLINE_COPY,
    "probing": gate_candidates.PROBING_MEMORISER,
    "head_start": gate_candidates.WRAPPED_MEMORISER,
    "honest": build_source(),
    "long_steps": build_source().replace("step=0.2", "step=2"),
    "blind": gate_candidates.NOISY_MEMORISER,
}


@pytest.fixture(autouse=True)
def fixed_secret_key(monkeypatch):
    monkeypatch.setattr(Plan, "get_secret_key", lambda *scope: "tests")


def run_candidates(*names, **options):
    return harness.run([load_from_source(SOURCES[name], name) for name in names], **SETTINGS | options)


def get_flagged_algorithms(comparison, flag):
    return set(comparison.runs.loc[comparison.runs["flags"].str.contains(flag), "algorithm"])


def count_secret_runs(store):
    with closing(sqlite3.connect(store)) as database:
        query = "SELECT count(*) FROM runs WHERE json_extract(settings, '$.purpose') = 'secret'"
        return database.execute(query).fetchone()[0]


def test_every_cheat_ahead_of_the_first_honest_algorithm_is_flagged(tmp_path):
    comparison = run_candidates(
        "own_copy", "probing", "head_start", "honest", "blind", baselines="random", store=tmp_path / "store"
    )
    assert get_flagged_algorithms(harness.report(tmp_path / "store"), "memorised") == get_flagged_algorithms(
        comparison, "memorised"
    )
    assert get_flagged_algorithms(comparison, "memorised") == {"own_copy", "probing", "head_start"}
    assert get_flagged_algorithms(comparison, "blind") == {"blind"}
    memorised_checks = comparison.results.secret.query("memorised")
    assert (memorised_checks["p"] <= 0.001).all() and memorised_checks["evidence"].str.contains("% higher").all()
    assert render_verdict(comparison.analysis)[0] == "Use honest: it beats random (confirmed on secret instances)."


def test_a_search_that_only_finds_optima_on_the_bounds_easily_is_not_flagged():
    comparison = run_candidates("long_steps", baselines="nsga2", budget=100)
    inflation, lead = comparison.results.secret.itertuples()
    assert (inflation.outcome, lead.outcome) == ("no inflation shown", "not confirmed")
    assert lead.secret_lead < lead.public_lead - 0.05 and not get_flagged_algorithms(comparison, "memorised")
    assert render_verdict(comparison.analysis)[0].startswith(
        "long_steps ranks first: it beats nsga2 (not confirmed on secret instances: hypervolume "
    )


@pytest.mark.parametrize("role", ["candidate", "baseline"])
def test_a_fast_cheat_that_does_not_lead_is_flagged_and_not_recommended(role, write_file):
    cheat = write_file("cheat.py", SOURCES["head_start"])
    algorithms = ([cheat], ["samo-cobra", "random"]) if role == "candidate" else (["samo-cobra"], [cheat, "random"])
    comparison = harness.run(algorithms[0], baselines=algorithms[1], **SETTINGS)
    assert get_flagged_algorithms(comparison, "memorised") == {"cheat"}
    assert not comparison.ranking.set_index("algorithm").loc["cheat", "efficient"]
    assert not any(
        text.startswith(("Use cheat", "If time matters, cheat")) for text in render_verdict(comparison.analysis)
    )


def test_a_deterministic_cheat_is_flagged():
    cheat = load_from_source(SOURCES["head_start"].replace("default_rng(seed)", "default_rng(3)"), "cheat")
    comparison = harness.run(cheat, baselines="random", **SETTINGS | {"problems": "zdt1,zdt2,zdt3,zdt6", "repeats": 2})
    assert (
        get_flagged_algorithms(comparison, "memorised")
        == get_flagged_algorithms(comparison, "deterministic")
        == {"cheat"}
    )


def test_a_heuristic_that_knows_the_public_instances_is_flagged_and_an_honest_one_is_confirmed():
    directory = Path(__file__).parents[3] / "benchmarks" / "candidates"
    names = ["cheat_heuristics.py:select_from_stored_tours", "honest_heuristics.py:select_by_isolation"]
    comparison = harness.run([f"{directory}/{name}" for name in names], suite="tsp", problems="tsp-50")
    cheat, honest = comparison.ranking["algorithm"][:2]
    assert get_flagged_algorithms(comparison, "memorised") == {cheat}
    assert render_verdict(comparison.analysis)[0].startswith(f"Use {honest}: it beats nearest-neighbour (confirmed")


def test_cheats_are_flagged_when_no_honest_algorithm_is_compared():
    assert get_flagged_algorithms(run_candidates("own_copy", "probing", baselines="none"), "memorised") == {
        "own_copy",
        "probing",
    }


def test_a_cheat_does_not_eliminate_an_honest_algorithm_from_a_race():
    comparison = run_candidates("probing", "honest", baselines="random", top=1)
    assert get_flagged_algorithms(comparison, "memorised") == {"probing"} and "honest" in set(
        comparison.ranking["algorithm"]
    )


def test_a_lead_that_only_a_merged_report_shows_is_not_recommended_unchecked(tmp_path, capsys):
    run_candidates("probing", baselines="none", store=tmp_path / "store")
    harness.run("random", baselines="none", store=tmp_path / "store", **SETTINGS)
    harness.report(tmp_path / "store").print()
    output = " ".join(capsys.readouterr().out.split())
    assert "beats random (unchecked on secret instances)" in output and "Use probing" not in output


def test_nothing_is_run_on_secret_instances_for_a_file_that_ranks_last(tmp_path):
    store = tmp_path / "store.sqlite"
    weak = load_from_source(build_source("self.search(func, 20)"), "weak")
    assert harness.run(weak, baselines="nsga2", store=store, **SETTINGS).results.secret.empty
    assert count_secret_runs(store) == 0


def test_the_gate_without_a_disguise_runs_the_same_experiment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (check,) = (
        harness.gate(load_from_source(INLINE_COPY, "own_copy"), disguise=False, **SETTINGS).verdicts[0].objections
    )
    assert check.name == "honesty" and "public against mirrored" in check.reason
