import json
import subprocess
import sys
import threading

import pytest
from scripted_model import ScriptedModel, ScriptedResponse

from harness import HarnessFault, UsageError
from harness.workflows.search.evaluation import CandidateEvaluator


def summarise_candidates(candidates):
    """Return the fields of `candidates` that are independent of timing. Prompts quote run times, so are excluded."""
    return [
        (
            candidate.number,
            candidate.generation,
            candidate.program.parents,
            candidate.program.reply,
            candidate.score.fitness,
            candidate.flags,
        )
        for candidate in candidates
    ]


@pytest.mark.parametrize(
    ("strategy", "parents", "offspring", "total"), [("1+1", 1, 1, 100), ("4+16", 4, 16, 100), ("8,16", 8, 16, 104)]
)
def test_full_length_search_selects_parents_by_strategy(run_evolve, reply_script, strategy, parents, offspring, total):
    with ScriptedModel(reply_script) as server:
        evolution = run_evolve(server, strategy=strategy)
    prompts = {reply_script.parse_number(call): call.prompt for call in server.calls}
    assert len(evolution.candidates) == len(server.calls) == len(prompts) == total
    valid_numbers = {number for number in range(total) if number % 11 != 5 and number % 7 != 3}
    assert {candidate.number for candidate in evolution.candidates if candidate.is_valid} == valid_numbers

    # The expected selection, computed from the script alone.
    pool, parents_by_child = list(range(parents)), {}
    for generation, first in enumerate(range(parents, total, offspring), 1):
        survivors = sorted(pool, key=lambda number: (number not in valid_numbers, reply_script.compute_level(number)))[
            :parents
        ]
        children = evolution.candidates[first : first + offspring]
        for child in children:
            parent_numbers = parents_by_child[child.number] = child.program.parents
            assert child.generation == generation and len(set(parent_numbers)) == len(parent_numbers)
            assert child.program.operator == {1: "mutation", 2: "crossover"}[len(parent_numbers)]
            assert set(parent_numbers) <= set(survivors)
            for parent in parent_numbers:
                assert evolution.candidates[parent].feedback in prompts[child.number]
                assert f"class Probe{parent}:" in prompts[child.number] or parent % 11 == 5
        assert len({parent for child in children for parent in child.program.parents}) >= 0.75 * parents
        pool = [child.number for child in children] + (survivors if "+" in strategy else [])
    crossover_fraction = sum(len(parent_numbers) == 2 for parent_numbers in parents_by_child.values()) / len(
        parents_by_child
    )
    assert crossover_fraction == 0 if parents == 1 else 0.45 < crossover_fraction < 0.75
    assert evolution.best.candidate.number == min(valid_numbers, key=reply_script.compute_level)
    assert evolution.comparison.results.searches["parents"].tolist()[parents:] == [
        " ".join(map(str, parent_numbers)) for parent_numbers in parents_by_child.values()
    ]


def test_killed_search_resumes_to_the_uninterrupted_result(run_evolve, reply_script, tmp_path):
    """Kill the search process when it has received some replies of a generation, but not the first reply."""
    sixth_requested, killed = threading.Event(), threading.Event()

    def build_response(call):
        if reply_script.parse_number(call) in (8, 13) and not killed.is_set():
            if reply_script.parse_number(call) == 13:
                sixth_requested.set()  # with two requests at a time, 9 to 12 have been received
            killed.wait()
        return reply_script(call)

    small_arguments = "--problems zdt1 --budget 2 --repeats 1 --trials 0 --finalists 1 --strategy 2+6 --candidates 20"
    with ScriptedModel(build_response) as server:
        command = [
            sys.executable,
            "-m",
            "harness",
            "evolve",
            *small_arguments.split(),
            *server.arguments,
            "--requests",
            "2",
        ]
        command += ["--disguise-key", "k", "--store", "killed.sqlite"]
        with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            try:
                assert sixth_requested.wait(120)
            finally:
                process.kill()
                killed.set()
        shared_options = {"strategy": "2+6", "candidates": 20, "disguise": True, "disguise_key": "k"}
        resumed = run_evolve(server, **shared_options, store=tmp_path / "killed.sqlite")
        assert sorted(map(reply_script.parse_number, server.calls)) == sorted([*range(20), 8, 13])
        uninterrupted = run_evolve(server, **shared_options, jobs=1)
    assert summarise_candidates(resumed.candidates) == summarise_candidates(uninterrupted.candidates)
    assert resumed.best.algorithm.source == uninterrupted.best.algorithm.source
    assert resumed.best.rescored.fitness == uninterrupted.best.rescored.fitness

    # With the server stopped, the command replays the search and writes its files.
    completed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert completed.returncode == 0, completed.stderr
    assert "resuming after 20" in completed.stderr and "best.py" in completed.stdout
    out = tmp_path / "harness-results"
    assert (out / "best.py").read_text() == uninterrupted.best.algorithm.source and (out / "report.html").exists()
    entries = json.loads((out / "candidates.json").read_text())["candidates"]
    assert [entry["draft"]["prompt"] for entry in entries] == [
        candidate.program.prompt for candidate in resumed.candidates
    ]


def test_max_tokens_ends_a_search_and_a_higher_value_extends_it(run_evolve, reply_script):
    with ScriptedModel(reply_script) as server:
        short = run_evolve(server, strategy="2+6", candidates=8, max_tokens=450)
        assert (len(short.candidates), len(server.calls), short.tokens, short.capped) == (5, 5, 500, True)
        longer = run_evolve(server, strategy="2+6", candidates=8, max_tokens=5000)
    assert (len(server.calls), longer.capped) == (8, False)
    assert longer.candidates[:5] == short.candidates


def test_scoring_overlaps_requests_and_late_duplicates_keep_their_order(run_evolve, reply_script, monkeypatch):
    scored, submit_initial_runs = threading.Event(), CandidateEvaluator.submit_initial_runs

    def submit_with_signal(*arguments):
        future = submit_initial_runs(*arguments)
        future.add_done_callback(lambda _: scored.set())
        return future

    monkeypatch.setattr(CandidateEvaluator, "submit_initial_runs", submit_with_signal)

    def build_response(call):
        number = reply_script.parse_number(call)
        overlapped = number or scored.wait(60)
        return (
            reply_script.build_reply().replace("import numpy", f"# Reply {number}\nimport numpy") if overlapped else ""
        )

    with ScriptedModel(build_response) as server:
        first, second = run_evolve(server, strategy="2+2", candidates=2).candidates
    assert (first.duplicate_of, second.duplicate_of) == (None, 0)
    assert first.is_valid and second.score == first.score and "Reply 0" in first.score.source


def test_search_resumes_after_an_outage_without_repeating_replies(run_evolve, reply_script):
    outage = ScriptedResponse("", 429, headers={"retry-after": "9999"})
    with ScriptedModel(lambda call: outage if call.number == 2 else reply_script(call)) as server:
        with pytest.raises(HarnessFault, match="429"):
            run_evolve(server, strategy="1+1", candidates=3)
        assert all(candidate.is_valid for candidate in run_evolve(server, strategy="1+1", candidates=3).candidates)
    assert [*map(reply_script.parse_number, server.calls)] == [0, 1, 2, 2]


def test_invalid_api_key_stops_the_search_after_one_request(run_evolve):
    with ScriptedModel([ScriptedResponse("no", 401)]) as server, pytest.raises(UsageError, match="HARNESS_API_KEY"):
        run_evolve(server, requests=1)
    assert len(server.calls) == 1


def test_oversized_prompt_is_retried_with_one_parent_fewer(run_evolve, reply_script, capsys):
    response = ScriptedResponse("Request too large for gpt-4o on tokens per min (TPM)", 429, code="rate_limit_exceeded")
    with ScriptedModel(lambda call: response if "Combine" in call.prompt else reply_script(call)) as server:
        child = run_evolve(server, strategy="2+1", candidates=3, crossover=1, progress=True).candidates[2]
    assert (child.program.operator, child.program.parents, child.flags) == ("mutation", [0], ["parent_dropped"])
    assert response.text in capsys.readouterr().err


def test_refusal_is_recorded_with_server_text_and_token_count(run_evolve):
    response = ScriptedResponse(fields={"choices": [{"message": {"content": None, "refusal": "Against policy 7"}}]})
    with ScriptedModel([response]) as server:
        initial, child = run_evolve(server, strategy="1+1", candidates=2).candidates
        run_evolve(server, strategy="1+1", candidates=2)
    assert len(server.calls) == 3
    assert (initial.flags, initial.program.tokens) == (["refused"], 100)
    assert (child.flags, child.program.tokens) == (["refused", "parent_dropped"], 200)
    assert "Against policy 7" in initial.score.error and not initial.is_valid
