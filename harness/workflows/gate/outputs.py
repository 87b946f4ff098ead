"""Output formats of a `GateResult`: log summary, JSON, JUnit XML, and GitHub's step summary and annotations."""

from __future__ import annotations

import json
import os
import re
from xml.etree import ElementTree

from reports.tables.formatting import format_list
from reports.text import escape_markdown, to_single_line

from .log_text import escape_log_text
from .verdicts import Check, GateResult, Verdict

_STATUS_LABELS = {"passed": "PASS", "failed": "FAIL", "error": "NO VERDICT"}
_MAX_REASON_CHARS, _MAX_DETAIL_LINES, _MAX_DETAIL_CHARS = 700, 14, 200
_MAX_COMMAND_CHARS = 2_000
_MAX_LISTED_FILES = 10
_MAX_MARKDOWN_ROWS = 200  # GitHub drops a step summary of more than 1 MiB


def format_summary(result: GateResult) -> str:
    lines = [_format_heading(result)]
    for verdict in result.verdicts:
        lines.append(f"{_STATUS_LABELS[verdict.status]} {to_single_line(verdict.algorithm)} ({verdict.seconds:.1f} s)")
        for check in _select_reported_checks(verdict):
            location = f"{to_single_line(verdict.file)}, line {check.line}: " if check.line and verdict.file else ""
            lines.append(f"  {check.name}: {location}{_format_reason(check)}")
            lines += [f"    | {line}" for line in _truncate_details(check)]
            lines += [f"  debug with: {to_single_line(check.debug, _MAX_COMMAND_CHARS)}"] if check.debug else []
        if verdict.disguise_key and verdict.runs:
            lines.append(f"  replay with --disguise-key {to_single_line(verdict.disguise_key)}")
    return escape_log_text("\n".join([*lines, *_describe_unjudged_files(result), _format_status_counts(result)]))


def format_json(result: GateResult) -> str:
    # The JSON may be logged. Every line starts with a quote or a bracket, so only `##[` needs escaping.
    return json.dumps(result.to_dict(), indent=2).replace("##", "#\\u0023")


def format_junit(result: GateResult) -> str:
    """Return `result` as JUnit XML, with one test suite per candidate and one test case per check."""
    root = ElementTree.Element(
        "testsuites", _count_junit_statuses([check for verdict in result.verdicts for check in verdict.checks])
    )
    root.set("name", "harness gate")
    for verdict in result.verdicts:
        name = to_single_line(verdict.algorithm)
        attributes = {"name": name, "time": f"{verdict.seconds:.3f}", **_count_junit_statuses(list(verdict.checks))}
        suite = ElementTree.SubElement(root, "testsuite", attributes)
        for check in verdict.checks:
            opponent = f" ({to_single_line(check.figures['opponent'])})" if check.figures else ""
            case = ElementTree.SubElement(suite, "testcase", classname=name, name=check.name + opponent)
            if verdict.file:
                case.set("file", to_single_line(verdict.file))
            if check.line:
                case.set("line", str(check.line))
            if check.status != "passed":
                tag = "failure" if check.status == "failed" else check.status
                ElementTree.SubElement(case, tag, message=_format_reason(check)).text = escape_log_text(
                    f"{check.reason}\n{check.details}".strip()
                )
            elif check.reason:
                ElementTree.SubElement(case, "system-out").text = _format_reason(check)
    ElementTree.indent(root)
    # XML forbids these two characters; `escape_log_text` escapes the other forbidden ones.
    return re.sub("[\ufffe\uffff]", "\ufffd", escape_log_text(ElementTree.tostring(root, "unicode")))


def format_markdown(result: GateResult) -> str:
    rows = [
        f"| {escape_markdown(verdict.algorithm)} | {_STATUS_LABELS[verdict.status]} | {check.name} "
        f"| {f'Line {check.line}: ' if check.line else ''}{escape_markdown(_format_reason(check))} |"
        for verdict in sorted(result.verdicts, key=lambda verdict: verdict.status == "passed")
        for check in _select_reported_checks(verdict) or [Check("all", "passed")]
    ]
    table = (
        ["| Algorithm | Verdict | Check | Reason |", "|---|---|---|---|", *rows[:_MAX_MARKDOWN_ROWS]] if rows else []
    )
    footer = [f"\n{len(rows) - _MAX_MARKDOWN_ROWS} more rows are in the log."] if len(rows) > _MAX_MARKDOWN_ROWS else []
    footer += [f"\n{escape_markdown(line)}" for line in _describe_unjudged_files(result)]
    return "\n".join(
        [
            f"### harness gate: {_format_status_counts(result)}\n",
            escape_markdown(_format_heading(result)),
            "",
            *table,
            *footer,
            "",
        ]
    )


def format_annotations(result: GateResult, workspace: str) -> list[str]:
    """Return a GitHub `::error` command for each objection in `result`, with paths relative to `workspace`."""
    commands = []
    for verdict in result.verdicts:
        for check in verdict.objections:
            properties = {"title": f"harness gate: {check.name} ({to_single_line(verdict.algorithm, 80)})"}
            if verdict.file and check.status == "failed":
                file = os.path.relpath(os.path.join(verdict.file, check.package_file), workspace).replace(os.sep, "/")
                properties = {"file": file, "line": str(check.line or 1), **properties}
            property_text = ",".join(f"{name}={_escape_annotation(value, ':,')}" for name, value in properties.items())
            message = _escape_annotation("\n".join([_format_reason(check), *_truncate_details(check)]))
            commands.append(f"::error {property_text}::{message}")
    return commands


def _escape_annotation(text: str, separators: str = "") -> str:
    return escape_log_text(text).translate(
        {ord(character): f"%{ord(character):02X}" for character in "%\n" + separators}
    )


def _select_reported_checks(verdict: Verdict) -> list[Check]:
    return verdict.objections or [check for check in verdict.checks if check.status == "passed" and check.reason]


def _format_reason(check: Check) -> str:
    return escape_log_text(to_single_line(check.reason, _MAX_REASON_CHARS))


def _truncate_details(check: Check) -> list[str]:
    return [line[:_MAX_DETAIL_CHARS] for line in escape_log_text(check.details).splitlines()[:_MAX_DETAIL_LINES]]


def _format_heading(result: GateResult) -> str:
    settings = result.settings
    if not settings:
        return "The gate could not run."
    policy = f"policy {settings['policy']}" if settings["policy"] else "default policy"
    base = f", from commit {settings['base'][:7]}" if settings["base"] else ""
    count, kind = len(settings["problems"]), "disguised" if settings["disguise"] else "plain"
    problems = f"{count} {kind} problem{'s' if count > 1 else ''}"
    if not settings["budget"]:  # a task's scorer determines whether its instances vary
        problems = f"{count} task" if count == 1 else f"{count} tasks"
    budget = f", budget {settings['budget']}" if settings["budget"] else ""
    return to_single_line(f"Suite {settings['suite']} ({problems}{budget}), {policy}{base}")


def _describe_unjudged_files(result: GateResult) -> list[str]:
    if not result.unjudged_files:
        return []
    # Source files first, since one of them may be an algorithm that the command does not name.
    names = sorted(result.unjudged_files, key=lambda name: not name.endswith(".py"))
    return [
        f"Changed but not judged: {format_list((to_single_line(name, 120) for name in names), _MAX_LISTED_FILES)}.",
        "Unchanged algorithms were not run. After a change of libraries, policy or problems, gate them without --base.",
    ]


def _format_status_counts(result: GateResult) -> str:
    statuses = [verdict.status for verdict in result.verdicts]
    labels = {"passed": "passed", "failed": "failed", "error": "without a verdict"}
    counts = [f"{statuses.count(status)} {label}" for status, label in labels.items() if status in statuses]
    if counts:
        return ", ".join(counts)
    return "no algorithm was judged" if result.unjudged_files else "no algorithm has changed"


def _count_junit_statuses(checks: list[Check]) -> dict[str, str]:
    statuses: list[str] = [check.status for check in checks]
    status_by_attribute = {"failures": "failed", "errors": "error", "skipped": "skipped"}
    return {
        "tests": str(len(checks)),
        **{name: str(statuses.count(status)) for name, status in status_by_attribute.items()},
    }
