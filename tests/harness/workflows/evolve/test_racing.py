"""Tests of which candidates a search drops or tunes, and of searches without parents or on a task."""

import pytest
from scripted_model import ScriptedModel, ScriptedResponse

import harness
from harness.workflows.search.race import plan_rungs


@pytest.mark.parametrize(
    ("runs", "rungs"), [(1, [1]), (4, [4]), (5, [3, 5]), (10, [3, 10]), (27, [3, 9, 27]), (216, [3, 9, 27, 81, 216])]
)
def test_last_rung_is_the_full_suite(runs, rungs):
    assert plan_rungs(runs) == rungs


def test_dropped_candidates_are_untuned_and_independent_of_jobs_and_resuming(run_evolve, reply_script, tmp_path):
    def build_response(call):
        number = reply_script.parse_number(call)
        if number == 5:  # the best code, with the worst default
            return reply_script.build_reply(number, 0.9, space='{"level": (0.0, 0.03)}')
        level = [0.1, 0.11, 0.12, 0.4, 0.05, None, 0.3][number]
        return reply_script.build_reply(number, level, space=f'{{"level": ({level - 0.001}, {level})}}')

    def summarise_scores(evolution):
        return [
            (candidate.score.fitness, candidate.score.params, candidate.score.dropped_after)
            for candidate in evolution.candidates
        ]

    shared_options = {"strategy": "independent", "repeats": 6, "trials": 2, "budget": 4}
    with ScriptedModel(build_response) as server:
        raced = run_evolve(server, **shared_options, candidates=7, out=tmp_path / "out")
        run_evolve(server, **shared_options, candidates=3, jobs=1, store=tmp_path / "resumed")
        resumed = run_evolve(server, **shared_options, candidates=7, jobs=1, store=tmp_path / "resumed")
        unraced = run_evolve(server, **shared_options, candidates=7, race=False)
    assert [candidate.score.dropped_after for candidate in raced.candidates] == [None, None, None, 3, None, None, 3]
    assert summarise_scores(raced) == summarise_scores(resumed)
    assert raced.best.candidate.number == 5 and raced.best.rescored.fitness >= unraced.best.rescored.fitness
    assert not any(candidate.score.dropped_after or candidate.program.parents for candidate in unraced.candidates)
    table = raced.comparison.results.searches
    assert table["fitness"].isna().tolist() == table["dropped_after"].notna().tolist()

    stored = harness.report(tmp_path / "resumed", out=tmp_path / "all")
    assert len(stored.results.searches) == 7 and set(stored.results.searches["strategy"]) == {"(independent)"}
    runs = harness.report(tmp_path / "resumed", only="Probe*").runs
    trials = runs[runs["budget"] == 2]  # only tuning runs at half the budget
    assert set(trials["algorithm"].str[:6]) == {"Probe0", "Probe4", "Probe5"}


def test_invalid_spaces_and_refused_prompts_do_not_stop_a_search(run_evolve, reply_script):
    spaces = [
        '{"level": (1e-14, 1e-13, "log")}',
        '{"level": (-1e299, 1e299), "lambda": [1]}',
        '{"level": [None, [1], {"a": 1}, "\\ud800", 0.1]}',
        '{"level": (5e-324, 1e-323)}',
        "{0x" + "f" * 5_000 + ": (1, 2)}",
        '{"level": [1j, b"x", ...]}',
    ]

    def build_response(call):
        if "## Candidate" in call.prompt:
            return ScriptedResponse("Flagged by the content filter", 400)
        number = reply_script.parse_number(call) if "candidate" in call.prompt else 0
        return reply_script.build_reply(number, space=spaces[number % 6]).replace(
            "seed=None", "odd={1j, b''}, seed=None"
        )

    with ScriptedModel(build_response) as server:
        evolution = run_evolve(server, strategy="6+1", candidates=7, trials=4, race=False)
    assert (
        all(candidate.is_valid for candidate in evolution.candidates)
        and "parent_dropped" in evolution.candidates[6].flags
    )


def test_a_search_on_a_users_task_tunes_on_secret_instances_and_rescores_on_fresh_ones(
    run_evolve, reply_script, write_file, tmp_path
):
    task = """
    class Guess:
        "Guess the hidden number from a hint."
        function = "guess"
        def score(self, guess, rng):
            hint = rng.uniform(1, 2)
            return abs(float(guess(hint)) - 3 * hint) + hint
    """
    write_file("task.py", task)
    suite = write_file("task.toml", 'repeats = 5\n[[problems]]\nname = "task.py:Guess"\n')
    replies = [
        "```python\ndef guess(hint):\n    return hint\n```",
        "```python\ndef other(hint):\n    return hint\n```",
        "Scale it.\n```python\ndef guess(hint, k=1):\n    return k * hint\nSPACE = {'k': (1, 4)}\n```",
    ]
    task_options = {"suite": suite, "problems": None, "budget": None, "repeats": None, "disguise": None}
    with ScriptedModel(replies) as server:
        evolution = run_evolve(server, strategy="1+1", candidates=3, trials=5, out=tmp_path / "out", **task_options)
    assert [candidate.is_valid for candidate in evolution.candidates] == [
        True,
        False,
        True,
    ] and not evolution.candidates[0].flags
    assert (
        "hidden number" in server.calls[0].prompt and "needs a function named guess" in evolution.candidates[1].feedback
    )
    assert evolution.disguise_key and evolution.best.rescored.fitness != evolution.best.candidate.score.fitness
    best = tmp_path / "out/best.py"
    assert "k=3" in best.read_text()

    best.write_text("# my edit")
    evolution.save(tmp_path / "out")
    assert "k=3" in best.read_text() and "# my edit" in map(type(best).read_text, tmp_path.glob("out/*/*/best.py"))
