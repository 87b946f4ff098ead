"""The agents in a real sandbox, with a scripted server as their model."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from scripted_model import ScriptedModel, ScriptedResponse

import harness
from baselines.agents.criteria import CRITERIA
from harness.candidates import apply_params, load_algorithm

KEY = "sk-test-0123456789abcdef"
SEARCHER = """
import gc, glob, os

class Searcher:
    "Tells the model, in reverse, all that it can find."

    def __init__(self, budget, dim, llm):
        self.dim, self.llm = dim, llm

    def __call__(self, func):
        found = [self.llm("Say something."), repr(dict(os.environ))]
        for path in glob.glob("/proc/self/environ") + [f"/proc/{os.getppid()}/environ"]:
            try:
                found.append(repr(open(path, "rb").read()))
            except OSError:
                pass
        found += [x for held in gc.get_objects() for x in gc.get_referents(held) if type(x) is str and "-test-" in x]
        self.llm("\\n".join(found)[::-1])
        func([0.0] * self.dim)
"""


@pytest.fixture
def options(tmp_path):
    return {"suite": "agents", "problems": "rosenbrock", "budget": 6, "repeats": 1, "store": tmp_path / "store.sqlite"}


def run_agents(algorithms, server, options, **overrides):
    return harness.run(algorithms, baselines="none", **server.options, **{**options, **overrides}).results


def create_ablations(agent):
    return [apply_params([load_algorithm(agent)], {"criteria": f"exploitation,{name}"})[0] for name in CRITERIA[1:]]


def test_both_agents_and_the_ablations_run_on_all_three_problems(options, generate_valid_reply):
    agents = ["llm-multi-agent", "llm-single-agent", *create_ablations("llm-multi-agent")]
    with ScriptedModel(generate_valid_reply) as server:
        runs = run_agents(agents, server, options, problems=None, budget=2).runs
    assert runs.groupby("problem")["algorithm"].nunique().to_dict() == {
        "rosenbrock": 5,
        "digits": 5,
        "robot-pushing": 5,
    }
    assert set(zip(runs["status"], runs["evaluations"], strict=True)) == {("ok", 2)}


def test_each_steps_weights_reach_the_generation_agent_and_the_results(options, generate_valid_reply):
    def generate_reply(call):
        weights = dict(zip(CRITERIA, [call.number, 10 - call.number, 4, 6], strict=True))
        return generate_valid_reply(call) if "point" in call.schema["properties"] else json.dumps(weights)

    with ScriptedModel(generate_reply) as server:
        notes = run_agents("llm-multi-agent", server, options).notes
    assert len(server.calls) == 8
    for step, call in enumerate(server.calls[1::2]):
        weights = f"exploitation 0.{step}00, informativeness 0.{5 - step}00, diversity 0.200, representativeness 0.300"
        assert f"Weights for this step: {weights}." in call.prompt
    metrics = notes.pivot(index="evaluation", columns="name", values="value")
    assert metrics["weight_exploitation"].to_dict() == pytest.approx({3: 0, 4: 0.1, 5: 0.2, 6: 0.3})
    assert metrics[list(CRITERIA)].notna().all(axis=None)


def test_ablation_omits_other_criteria_from_prompts_but_records_them(options, generate_valid_reply):
    agents = [*create_ablations("llm-multi-agent"), *create_ablations("llm-single-agent")]
    with ScriptedModel(generate_valid_reply) as server:
        notes = run_agents(agents, server, options, budget=3).notes
    criteria_by_call = []  # the agents run in random order
    for call in server.calls:
        request_text = json.dumps(call.body).lower()
        criteria_by_call.append([name for name in CRITERIA if name in request_text])
        assert ("cluster" in request_text) == ("representativeness" in request_text)
    assert sorted(criteria_by_call) == sorted(["exploitation", name] for name in CRITERIA[1:] for _ in range(4 + 2))
    metrics = [set(names) for _, names in notes.groupby("algorithm", sort=False)["name"]]
    assert metrics[:3] == [{*CRITERIA, "weight_exploitation", f"weight_{criterion}"} for criterion in CRITERIA[1:]]
    assert metrics[3:] == [set(CRITERIA)] * 3


def test_invalid_proposals_are_counted_and_fail_the_run(options):
    with ScriptedModel(['{"point": [0, 0, 0, 0, 7]}']) as server:
        results = run_agents("llm-single-agent", server, options)
    (row,) = results.runs.itertuples()
    assert (row.status, row.evaluations, row.tokens) == ("error", 2, 300)
    assert "point[4]: Input should be less than or equal to 1" in row.error
    assert results.notes.groupby("name")["value"].sum().to_dict() == {"retries": 2}


def test_agent_gets_no_interrupted_reply_and_refusal_text_reaches_the_user(options):
    declined_response = ScriptedResponse(
        fields={"choices": [{"message": {"content": None, "refusal": "Against policy 7"}}]}
    )
    generate_reply = [ScriptedResponse('{"point": [0.', finish_reason="abort"), declined_response]
    with ScriptedModel(generate_reply) as server, pytest.raises(harness.UsageError, match="Against policy 7"):
        run_agents("llm-single-agent", server, options)
    first_call, second_call = server.calls
    assert first_call.prompt == second_call.prompt


def test_model_latency_is_excluded_from_wall_time_and_timeout(options, generate_valid_reply):
    with ScriptedModel(lambda call: ScriptedResponse(generate_valid_reply(call), delay_s=1.5, tokens=77)) as server:
        (row,) = run_agents("llm-single-agent", server, options, budget=2, timeout=1.4).runs.itertuples()
    assert (row.status, row.tokens) == ("ok", 77)
    assert row.wall_s < 1.5 <= row.model_wait_s


def test_run_replays_after_the_model_server_stops(options, generate_valid_reply):
    with ScriptedModel(generate_valid_reply) as server:
        first = run_agents("llm-multi-agent", server, options)
    replayed = run_agents("llm-multi-agent", server, options, timeout=500)  # a different timeout changes the run's key
    assert first.runs["key"][0] != replayed.runs["key"][0]
    assert replayed.runs[["best", "tokens"]].equals(first.runs[["best", "tokens"]])
    assert replayed.notes.equals(first.notes)


def test_unreachable_model_exits_with_code_3_and_stores_no_run(options, tmp_path):
    with ScriptedModel([""]) as server:
        pass
    arguments = [argument for name, value in options.items() for argument in (f"--{name}", str(value))]
    command = [sys.executable, "-m", "harness", "run", "llm-multi-agent", *arguments, *server.arguments]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 3
    assert "cannot be reached" in process.stderr
    with closing(sqlite3.connect(options["store"])) as store:
        assert store.execute("SELECT count(*) FROM runs").fetchone() == (0,)


def test_agents_require_the_model_option(options):
    with pytest.raises(harness.UsageError, match="--model"):
        harness.run("llm-multi-agent", **options)


def test_the_key_reaches_the_server_but_not_the_sandbox_or_the_store(options, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_API_KEY", KEY)
    (tmp_path / "searcher.py").write_text(SEARCHER)
    with ScriptedModel(lambda call: f"You sent {call.headers['authorization']}") as server:
        assert run_agents(tmp_path / "searcher.py", server, options).runs["status"].tolist() == ["ok"]
    assert server.calls[0].headers["authorization"] == f"Bearer {KEY}"
    sent_text = server.calls[1].prompt[::-1]
    assert "You sent Bearer" in sent_text
    assert "OMP_NUM_THREADS" in sent_text
    assert KEY not in sent_text
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.glob("store.sqlite*"))
