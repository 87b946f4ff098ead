"""Names and keys that users' stores hold. Every expected value here was computed by release 0.3.0.

A failure means that stored data would become unreadable or unreachable. Keep the stored name or key, or migrate.
"""

import json
import sys
from dataclasses import replace

import pytest

import suites
from baselines.contract.registry import BUILTINS
from harness.candidates import Role, load_algorithm, load_from_source
from harness.candidates.algorithm import load_builtin
from harness.candidates.space import parse_space
from harness.config.searches import EvolveOptions
from harness.digests import compute_digest
from harness.engine.session import Session
from harness.llm.calls import Reply, Request
from harness.storage import schema
from harness.storage.runs import Flag, Purpose, Record, RunSpec
from harness.workflows.evolve.prompts import Prompts
from harness.workflows.search.candidate import Candidate, GeneratedProgram, Score
from harness.workflows.search.journal import Journal
from sandbox.protocol.job import Cause, Limits, Program, Status
from suites.builtin.catalogue import FACTORIES, STANDARD_PROBLEMS
from suites.metrics import METRICS
from suites.variables import Variable

STORED_FIELDS = {
    suites.Task: (
        "name dim objectives target options constraints variables defines calls_once noise spread bounds "
        "files evaluation_timeout noisy reevaluations working_point sharing check_s budget metric reference "
        "ideal maximise objective_names unit constraint_names description published"
    ),
    Variable: "name kind low high log choices",
    Record: (
        "status cause flags evaluations feasible failed_evaluations clipped points_digest sequence_digest "
        "wall_s cpu_s peak_rss_mb compile_s model_wait_s tokens error line traceback output source_digest "
        "loaded refused machine sandbox overloaded batch notes trace"
    ),
    Limits: "timeout_s memory_bytes disk_bytes stall_s",
    Program: "modules entry target filename imports",
    GeneratedProgram: (
        "operator parents prompt reply tokens description justification source space class_name flags model"
    ),
    Score: "status feedback name source params fitness fitness_sd wall_s flags error rungs dropped_after",
    Candidate: "number generation draft score duplicate_of resembles",
    Request: "messages schema temperature reply_tokens",
    Reply: "text tokens cut_off model",
}
SCHEMA_FIELDS = {
    suites.Task: schema.TASK_FIELDS,
    Variable: schema.VARIABLE_FIELDS,
    Record: [*schema.RECORD_FIELDS, "trace"],
    Limits: schema.LIMITS_FIELDS,
    Program: schema.PROGRAM_FIELDS,
    GeneratedProgram: schema.GENERATED_PROGRAM_FIELDS,
    Score: schema.SCORE_FIELDS,
    Candidate: schema.CANDIDATE_FIELDS,
    Request: schema.REQUEST_FIELDS,
    Reply: schema.REPLY_FIELDS,
}
STORED_VALUES = {
    Status: "ok error timeout memory invalid skipped",
    Cause: "import stall",
    Flag: "over_budget under_budget out_of_bounds penalised old_numpy deterministic unrepeatable blind memorised",
    Purpose: "benchmark replay reseed mislead logged odd-budget secret",
    Role: "candidate baseline",
}
# With the libraries besides NumPy that each imports. Their versions are in its runs' keys.
RELEASED_ALGORITHMS = {
    "random": "moocore",
    "nsga2": "moocore pymoo",
    "nsga3": "moocore pymoo",
    "sms-emoa": "moocore pymoo",
    "moead": "moocore pymoo",
    "samo-cobra": "moocore scipy",
    "qparego": "bofire moocore pandas",
    "qparego-fast": "moocore scipy",
    "qlognehvi": "botorch gpytorch moocore scipy torch",
    "moead-ei": "moocore scipy",
    "scalarized-ei": "moocore scipy",
    "rf-lcb-pbi": "moocore scipy sklearn",
    "rf-parego": "moocore scipy sklearn",
    "gp-hvi": "moocore scipy",
    "gp-ei": "moocore scipy",
    "gp-ucb": "moocore scipy",
    "gp-hybrid": "moocore scipy",
    "cma-es": "cma moocore",
    "lq-cma-es": "cma moocore",
    "de": "moocore scipy",
    "cobyqa": "moocore scipy",
    "tpe": "moocore optuna",
    "optuna-gp": "moocore optuna torch",
    "llm-multi-agent": "moocore pydantic pydantic_core scipy",
    "llm-single-agent": "moocore pydantic pydantic_core scipy",
    "first-fit": "",
    "best-fit": "",
    "nearest-neighbour": "",
    "grid-packing": "",
    "slsqp-packing": "scipy",
}
SOURCE = "from baselines import GpHvi\nfrom baselines.gp import GaussianProcess\nclass Derived(GpHvi): pass\n"


@pytest.fixture(autouse=True)
def released_versions(monkeypatch):
    """Fix every version that a key holds, so that only a change in how keys are computed fails a test."""
    for name, builtin in BUILTINS.items():
        monkeypatch.setitem(BUILTINS, name, replace(builtin, version=1))
    for target, problem_factory in FACTORIES.items():
        monkeypatch.setitem(FACTORIES, target, problem_factory._replace(version=1))
    monkeypatch.setattr("suites.builtin.factory.get_library_version", lambda name: f"{name} 1.0")
    monkeypatch.setattr("suites.instances.get_library_version", lambda name: f"{name} 1.0")
    monkeypatch.setattr("harness.candidates.algorithm.get_library_versions", lambda imports: {"python": "3.11"})
    monkeypatch.setattr("harness.workflows.evolve.prompts.get_advertised_versions", lambda: {"python": "3.11"})
    suites.hash_definition.cache_clear()
    yield
    suites.hash_definition.cache_clear()


def open_session(tmp_path, **options):
    model_options = {"model": "scripted", "base_url": "http://127.0.0.1:1/v1"}  # no request is sent
    return Session(EvolveOptions.from_keywords({"store": tmp_path / "store.sqlite", **model_options, **options}))


@pytest.mark.parametrize("stored_class", STORED_FIELDS)
def test_stored_classes_keep_their_field_names(stored_class):
    assert set(SCHEMA_FIELDS[stored_class]) >= set(STORED_FIELDS[stored_class].split())


@pytest.mark.parametrize("stored_enum", STORED_VALUES)
def test_stored_enums_keep_their_values(stored_enum):
    assert set(stored_enum) >= set(STORED_VALUES[stored_enum].split())


def test_a_stored_run_keeps_its_json_keys():
    spec = RunSpec(load_algorithm("random"), STANDARD_PROBLEMS["zdt1"], 0, 10, 1, Limits(None, 2**30))
    settings = json.loads(schema.encode_settings(spec))
    assert settings.keys() >= {
        "purpose",
        "params",
        "role",
        "repeat",
        "identity",
        "follows",
        "limits",
        "model",
        "budget",
        "libraries",
        "disguise",
        "seed",
    }
    assert settings["identity"] == [spec.key, spec.identity.algorithm, spec.identity.problem]
    record_text, *_ = schema.encode_record(Record(Status.OK))
    assert json.loads(record_text)["trace"].keys() >= {"objectives", "budget", "facts"}


@pytest.mark.parametrize(
    ("algorithm_name", "problem_name", "disguise", "expected_key"),
    [
        ("random", "zdt1", None, "28cb8b1cbd5de5e694020020984e99e9"),
        ("nsga2", "noisy-zdt1", "key", "acde41771b1a7d9076161149b21349df"),
        ("samo-cobra", "bnh", None, "76dd22fe99a36fb1141bc5d3bffebbf5"),
        ("gp-hybrid", "bbob-f8-5d", None, "f9c8157d992625a9977d273d8b431ca0"),
        ("best-fit", "uniform-500", "key", "ce70eaa063c13b21ef5bc6eafdec4ba5"),
    ],
)
def test_run_keys(tmp_path, algorithm_name, problem_name, disguise, expected_key):
    with open_session(tmp_path, problems=problem_name) as session:
        [spec] = session.plan.build_specs(load_algorithm(algorithm_name), disguise=disguise, repeats=[1])
    assert spec.key == expected_key


def test_the_key_of_a_seed_check_of_a_program_that_imports_builtins(tmp_path):
    with open_session(tmp_path, problems="zdt1") as session:
        [spec] = session.plan.build_specs(load_from_source(SOURCE, "derived"), repeats=[0])
    assert replace(spec, purpose=Purpose.RESEED, follows=spec.key).key == "b4fed8cdd32d9c2542c5893b2b2e53c7"


def test_released_algorithms_import_the_same_libraries():
    for name, expected_libraries in RELEASED_ALGORITHMS.items():
        packages = {module.partition(".")[0] for module in load_builtin(BUILTINS[name]).program.imports}
        assert packages - sys.stdlib_module_names - {"numpy"} == set(expected_libraries.split()), name


def test_the_identities_of_all_released_algorithms():
    assert (
        compute_digest([load_builtin(BUILTINS[name]).identity for name in RELEASED_ALGORITHMS])[:16]
        == "d97c9bc5b8adcc46"
    )


@pytest.mark.parametrize(
    ("suite_name", "expected_digest"),
    [
        ("quick", "dec10bbd86f06a35"),
        ("synthetic", "1193d1bc006366ba"),
        ("real-world", "e87e4dd7f1f5cbd2"),
        ("training", "dc5de4ff1621f869"),
        ("training-rotated", "1c172b7dc2db69f3"),
        ("constrained", "fe936228771ba339"),
        ("mixed", "4be62512a5469c52"),
        ("noisy", "e2de659ef3299123"),
        ("bbob-biobj", "8d3fa387aa2a85e4"),
        ("bbob", "10cebaff0d25600b"),
        ("ma-bbob", "916b7c883c09563c"),
        ("agents", "f692ef1635f792c3"),
        ("bin-packing", "fecc157d209be07e"),
        ("tsp", "b087de29422957f0"),
        ("circle-packing", "c3fafd55cad8ad20"),
    ],
)
def test_the_definitions_of_all_released_problems(suite_name, expected_digest):
    assert (
        compute_digest([suites.hash_definition(spec) for spec in suites.SUITES[suite_name].problems])[:16]
        == expected_digest
    )


def test_the_names_in_a_tuning_key():
    assert {metric.stored_name for metric in METRICS.values()} >= {"Hypervolume", "BestValue", "Aocc", "CocoGap"}
    assert (
        schema.encode_space(parse_space('{"rate": (0.1, 0.9)}'))
        == "{'rate': Variable(name='rate', kind='real', low=0.1, high=0.9, log=False, choices=())}"
    )


def test_the_key_of_a_model_call(tmp_path):
    request = Request([{"role": "user", "content": "Hello"}], {"type": "object"}, 0.5, 100)
    with open_session(tmp_path) as session:
        reply_fields = {"text": "Stored", "tokens": 3, "cut_off": False, "model": "scripted"}
        session.store.put_entry(
            "model-calls/1", "21a7483ca99f7c1251600b3172d60f9e1728b9385241e0a4e4b07f9179438602", {"reply": reply_fields}
        )
        assert session.model.get_stored_reply(request, ["run", 1, 0]) == Reply("Stored", 3, False, "scripted")


@pytest.mark.parametrize(
    ("suite_name", "expected_key"),
    [
        ("training", "570a241cf9ee"),
        ("bin-packing", "6099c1cd95fb"),
        ("tsp", "b22c3a6af668"),
        ("circle-packing", "52b45bcf781d"),
    ],
)
def test_search_keys(tmp_path, suite_name, expected_key):
    with open_session(tmp_path, suite=suite_name) as session:
        prompts, start = Prompts(session, None, True), GeneratedProgram("start", source="pass", description="start")
        author_identity = [session.model.identity, prompts.templates, prompts.variables]
        journal = Journal(session, session.options, "scripted", author_identity, [start])
    assert journal.search_key == expected_key, "An edited template, example or task docstring also starts new searches."
