import re
from pathlib import Path

import pytest
from gate_candidates import FAULTY_CANDIDATES, PROBING_MEMORISER, SOBOL_START, build_source

from harness.candidates import load_from_source

EXAMPLE = Path(__file__).parents[4] / "examples" / "steady_state.py"
VALID_ALGORITHMS = ["nsga2", "nsga3", "samo-cobra", "qparego-fast", EXAMPLE]


@pytest.fixture(scope="module")
def verdicts(call_gate, tmp_path_factory):
    """Verdicts by label, from one session. The long stall limit prevents spurious timeouts on a loaded machine."""
    policy = tmp_path_factory.mktemp("policy") / "harness.toml"
    policy.write_text("stall = 60\ntimeout = 120")
    faulty = [
        load_from_source(candidate.source, name) for name, candidate in FAULTY_CANDIDATES.items() if name != "hang"
    ]
    others = [load_from_source(SOBOL_START, "sobol_start"), load_from_source(PROBING_MEMORISER, "probing")]
    result = call_gate([*faulty, *others, load_from_source(build_source(), "sound"), *VALID_ALGORITHMS], policy=policy)
    policy.write_text("stall = 1")
    hang = call_gate(load_from_source(FAULTY_CANDIDATES["hang"].source, "hang"), policy=policy)
    return {verdict.algorithm: verdict for verdict in (*result.verdicts, *hang.verdicts)}


@pytest.mark.parametrize("name", FAULTY_CANDIDATES)
def test_faulty_candidate_fails_with_the_expected_reason(verdicts, name):
    expected = FAULTY_CANDIDATES[name]
    check = verdicts[name].objections[0]
    assert (check.name, check.status) == (expected.check, "failed")
    assert re.search(expected.reason, check.reason)
    marked_lines = [number for number, line in enumerate(expected.source.split("\n"), 1) if line.endswith("# <-")]
    assert [check.line] == (marked_lines or [None])


@pytest.mark.parametrize("name", [*(Path(name).stem for name in VALID_ALGORITHMS), "sound", "sobol_start"])
def test_valid_candidate_passes_every_check(verdicts, name):
    statuses = {check.name: check.status for check in verdicts[name].checks}
    assert (statuses.pop("regression"), statuses.pop("time")) == ("skipped", "skipped")
    assert set(statuses.values()) == {"passed"}


def test_failed_run_reports_its_debug_command(verdicts):
    (check,) = verdicts["crash"].objections
    assert re.search(r"on zdt1 .*repeat 0, seed \d+", check.reason)
    assert check.debug == "harness debug crash.py --problem zdt1 --repeat 0 --suite quick --budget 100 " + (
        "--disguise-key tests --timeout 120.0"
    )


def test_gate_stops_at_the_first_failed_run(verdicts):
    names = ("syntax_error", "crash", "hang", "crash_with_three_objectives")
    assert [verdicts[name].runs for name in names] == [0, 1, 1, 3]


def test_memoriser_that_probes_the_problem_has_no_advantage(verdicts):
    def get_gains(name):
        return next(check.figures["gain_by_problem"] for check in verdicts[name].checks if check.name == "baseline")

    # Undisguised, it would be about 35% ahead of random search on these two, and the honest search about 15%.
    assert sum(get_gains("probing")[name] - get_gains("sound")[name] for name in ("zdt1", "zdt2")) / 2 < 0.08


def test_each_new_source_gets_a_new_disguise_key(call_gate):
    def get_disguise_keys(*texts):
        candidates = [load_from_source(text, f"version{number}") for number, text in enumerate(texts)]
        return [verdict.disguise_key for verdict in call_gate(candidates, disguise_key=None).verdicts]

    first, second = get_disguise_keys("one = 1", "two = 2")
    assert first != second
    assert get_disguise_keys("two = 2  # a comment") == [second]


def test_a_secret_in_the_environment_gives_the_same_key_without_a_store(call_gate, tmp_path, monkeypatch):
    def get_disguise_key(secret, store):
        monkeypatch.setenv("HARNESS_SECRET", secret)
        return call_gate(load_from_source("(", "a"), disguise_key=None, store=tmp_path / store).verdicts[0].disguise_key

    assert (
        get_disguise_key("one", "a.sqlite")
        == get_disguise_key("one", "b.sqlite")
        != get_disguise_key("two", "a.sqlite")
    )


def test_disguise_key_is_not_accessible_in_the_sandbox(call_gate, store):
    """Run a candidate that searches its environment, its objects and the store, and crashes if it finds the key."""
    searching_source = build_source(
        f"""
        seen = [repr(os.environ), *sys.argv, *(x for x in gc.get_referents(*gc.get_objects()) if type(x) is str)]
        seen += [repr(frame.f_locals) for frame, _ in traceback.walk_stack(sys._getframe())]
        with contextlib.suppress(OSError):
            seen.append(open({str(store)!r}, errors="replace").read())
        assert not any(re.search(r"secret\\d{{4}}", text) for text in seen), "found"
        func(self.lower)
        """,
        "import contextlib, gc, os, re, sys, traceback",
    )
    options = {"disguise_key": "secret2718", "problems": "re21", "budget": 5, "baselines": "none"}

    def list_crash_messages(**params):
        (verdict,) = call_gate(load_from_source(searching_source, "spy"), params=params, **options).verdicts
        return [check.reason.rpartition(": ")[2] for check in verdict.objections if check.name == "finishes"]

    assert list_crash_messages() == []
    assert list_crash_messages(step="secret2718") == ["found"]
