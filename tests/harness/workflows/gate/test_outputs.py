import json
import re
from pathlib import Path
from xml.etree import ElementTree

from gate_candidates import CRASH, build_source
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.workflows.gate import outputs
from harness.workflows.gate.verdicts import CHECK_NAMES, Check, GateResult, Verdict

COMMAND_TEXT = (
    "x\n::add-mask::a\r::stop-commands::b\n  ::set-env name=c::d ##[error]e %0A::warning::f \x1b[2J<img src=x>|\0"
)
TEXT_FRAGMENTS = [
    "::",
    ":",
    "#",
    "##[",
    "##vso[",
    "error",
    "\n",
    "\r",
    "\x85",
    "\u2028",
    " ",
    "\t",
    "%0A",
    ",",
    "\uffff",
    "\ud800",
]


def find_workflow_commands(log):
    """Return the lines of `log` that a CI runner would execute as workflow commands."""
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or re.search(r"##(vso)?\[", line)]


def test_failure_is_reported_in_every_format(run_gate_command, write_file):
    text = build_source(f"print({COMMAND_TEXT!r})\nraise RuntimeError({COMMAND_TEXT!r})")
    line, name = text.count("\n"), write_file("new/a,b\n::notice::.py", text)
    write_file("summary.md", "earlier\n")
    reports = "--json", "reports/gate.json", "--junit", "reports/gate.xml"
    process = run_gate_command("new", *reports, GITHUB_ACTIONS="true", GITHUB_STEP_SUMMARY="summary.md")
    assert process.returncode == 1

    (annotation,) = find_workflow_commands(process.stdout + process.stderr)
    assert annotation.startswith(
        f"::error file=new/a%2Cb%0A%3A %3Anotice%3A%3A.py,line={line},title=harness gate%3A fin"
    )
    assert "\x1b" not in process.stdout

    (verdict,) = json.loads(Path("reports/gate.json").read_text())["verdicts"]
    assert (verdict["status"], verdict["file"], verdict["disguise_key"]) == ("failed", name, "tests")
    assert [check["name"] for check in verdict["checks"]] == list(CHECK_NAMES)

    junit = ElementTree.parse("reports/gate.xml").getroot()
    (case,) = junit.findall(".//testcase[failure]")
    assert (junit.get("failures"), case.get("name"), case.get("line")) == ("1", "finishes", str(line))

    markdown = Path("summary.md").read_text()
    assert markdown.startswith("earlier\n### harness gate: 1 failed")
    assert "<img" not in markdown
    assert len(re.findall(r"(?<!\\)\|", markdown.splitlines()[-2])) == 5


def test_a_pass_exits_0_with_only_json_on_standard_output(run_gate_command, write_file):
    process = run_gate_command(write_file("sound.py", build_source()), "--json", "-")
    assert (process.returncode, json.loads(process.stdout)["passed"]) == (0, True)
    assert "PASS sound" in process.stderr


def test_corrupt_store_gives_no_verdict(run_gate_command, write_file):
    process = run_gate_command(
        write_file("crash.py", CRASH), "--store", write_file("store", "not a database" * 20), "--junit", "gate.xml"
    )
    junit = ElementTree.parse("gate.xml").getroot()
    assert (process.returncode, junit.get("errors"), junit.get("failures")) == (3, "1", "0")
    assert "NO VERDICT" in process.stdout


def test_usage_error_exits_2_and_emits_no_workflow_command(run_gate_command, write_file):
    process = run_gate_command("missing\n::error::x ##[error].py")
    assert (process.returncode, find_workflow_commands(process.stderr)) == (2, [])
    assert run_gate_command("--junit", write_file("crash.py", CRASH), "nsga2").returncode == 2
    assert Path("crash.py").read_text() == CRASH


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=12).map("".join))
def test_no_text_becomes_a_command_or_breaks_a_report(text):
    result = GateResult((Verdict(text, f"a{text}", (Check("finishes", "failed", text, 1, text),), text, 1),))
    for report in (outputs.format_summary, outputs.format_json, outputs.format_junit):
        assert find_workflow_commands(report(result)) == []
    assert json.loads(outputs.format_json(result))["verdicts"][0]["algorithm"] == text
    assert len(ElementTree.fromstring(outputs.format_junit(result).encode()).findall(".//failure")) == 1
    (annotation,) = outputs.format_annotations(result, ".")
    assert len(annotation.splitlines()) == 1
    assert re.match(r"::error file=[^:,]*,line=1,title=[^:,]*::", annotation)
    assert "##[" not in annotation
