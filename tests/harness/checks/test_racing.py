import numpy as np
from gate_candidates import CRASH, build_source
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.candidates import load_from_source
from harness.checks.racing import ProblemScores, eliminate_algorithms
from reports.statistics.measures import MEASURES


def make_score_source(scores, measure):
    """Return a score source in which each column of `scores` is one run on a separate problem."""
    return lambda remaining, count: (
        remaining,
        [ProblemScores(measure, scores[remaining, run : run + 1]) for run in range(count)],
    )


@settings(derandomize=True, max_examples=30, deadline=None)
@given(seed=st.integers(0, 999), top=st.integers(1, 5), key=st.sampled_from(["hv", "regret"]))
def test_a_race_keeps_at_least_top_and_one_that_is_best_in_every_run(seed, top, key):
    rng = np.random.default_rng(seed)
    scores = rng.lognormal(rng.normal(size=(20, 1)), 1, (20, 60))
    scores[7] = 1.1 * scores.max(axis=0) if key == "hv" else 0.9 * scores.min(axis=0)
    survivors = eliminate_algorithms(20, 60, top, make_score_source(scores, MEASURES[key]))
    assert 7 in survivors and top <= len(survivors) < 20


def test_algorithms_with_equal_scores_are_never_dropped():
    assert eliminate_algorithms(5, 60, 1, make_score_source(np.tile(np.arange(1.0, 61), (5, 1)), MEASURES["hv"])) == [
        *range(5)
    ]


def test_the_race_and_the_ranking_use_one_measure(tmp_path):
    """Use two algorithms on the sphere: `early` has the lower regret for most of the budget, `late` at the end."""
    template = """
import numpy as np
def search(func, budget, dim):
    for _ in range({delay}):
        func(np.random.uniform(4, 5, dim))
    values = np.array([func(x) for x in np.vstack([np.zeros(dim), np.eye(dim)])])
    optimum = (values[0] - values[1:] + 1) / 2
    func(optimum + {error} * np.random.uniform(1, 2, dim))
"""
    settings = {"early": (0, 1e-2), "late": (50, 1e-4), "later": (52, 1e-4)}
    algorithms = [
        load_from_source(template.format(delay=delay, error=error), name) for name, (delay, error) in settings.items()
    ]
    options = {"problems": "bbob-f1-2d", "budget": 60, "repeats": 12, "baselines": "none", "store": tmp_path / "store"}
    by_aocc, by_final_value = (harness.run(algorithms, top=1, fitness=name, **options) for name in ("aocc", "final"))
    assert set(by_aocc.runs["measure"]) == {"aocc"} and by_aocc.ranking["algorithm"][0] == "early"
    assert by_final_value.tables["dropped"]["algorithm"].tolist()[-1] == "early"
    assert harness.run(algorithms, fitness="aocc", **options).ranking["algorithm"].tolist() == [
        "early",
        "late",
        "later",
    ]


def test_losers_are_dropped_and_listed_separately_for_any_worker_count(tmp_path):
    sources = {f"spends_{count}": build_source(f"self.search(func, {count})") for count in (1, 3, 59, 60)} | {
        "crash": CRASH
    }
    algorithms = [load_from_source(text, name) for name, text in sources.items()]

    def run_race(jobs):
        options = {"suite": "quick", "problems": "re21,re37", "budget": 60, "repeats": 6, "disguise_key": "tests"}
        return harness.run(
            algorithms, baselines="random", top=2, jobs=jobs, store=tmp_path / f"{jobs}.sqlite", **options
        )

    serial, parallel = run_race(1), run_race(2)
    run_counts = serial.runs.groupby("algorithm").agg(runs=("key", "size"), dropped=("dropped_after", "max"))
    assert run_counts.query("dropped > 0")["runs"].to_dict().keys() == {"crash", "spends_1", "spends_3"}
    assert run_counts["runs"].max() == 12 > run_counts["dropped"].max()
    assert set(serial.ranking["algorithm"]) == {"spends_59", "spends_60", "random"}
    assert serial.runs[["key", "hv"]].equals(parallel.runs[["key", "hv"]])
