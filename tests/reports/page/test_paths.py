"""Tests of the removal of absolute paths from the page."""

import base64
import gzip
import re
import shlex

import pandas as pd
import pytest

from reports import Results, read_results, save_results
from reports.io.privacy import redact_home_in_command
from reports.page.paths import PathShortener


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("harness run /srv/my study/a.py:A --suite /opt/suites/s.toml", "harness run a.py:A --suite …/s.toml"),
        ("--baselines=/opt/a/b.py,/opt/c/d.py", "--baselines=…/b.py,…/d.py"),
        ('File "/opt/other user/lib/a.py", line 3', 'File "…/a.py", line 3'),
        ("No such file: '/srv/my study/decks/a.in'", "No such file: 'decks/a.in'"),
        ("in /srv/my study.", "in .."),
        ("'/srv/my study2/a.py'", "'…/a.py'"),
        ("~/decks/a.in, ~/b.in, file:///opt/c/d.in", "…/a.in, …/b.in, …/d.in"),
    ],
)
def test_a_path_is_shortened(text, expected):
    assert PathShortener([{"folder": "/srv/my study"}]).shorten_text(text) == expected


@pytest.mark.parametrize("text", ["https://example.org/v1/chat", "f(x)/n/2 + a[0]/b/c", "../a/b.py ./c/d", "</b></i>"])
def test_other_slashes_are_unchanged(text):
    assert PathShortener([{"folder": "/"}, {}]).shorten_text(text) == text


def test_a_command_still_runs_in_its_working_directory(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    paths = ["/home/ada/my study/a.py", "--baselines", "/home/ada/my study/b.py,/home/ada/my study/c d.py"]
    command = PathShortener([{"folder": "~/my study"}]).shorten_text(redact_home_in_command(shlex.join(paths)))
    assert shlex.split(command) == ["a.py", "--baselines", "b.py,c d.py"]


def test_no_part_of_the_page_contains_a_directory(tmp_path, make_runs):
    failure = {
        "error": "No file /private/x_y/deck.in",
        "traceback": 'File "/private/lib/a.py", line 1',
        "output": "wrote /private/out/log.txt",
        "debug": "harness debug /private/study/a.py",
    }
    runs = [make_runs({"a": [[0]]}, status="error", **failure), make_runs({"b": [[1]]}, status="ok")]
    provenance = [
        {"command": "harness run /private/study/a.py", "folder": "/private/study", "store": "/private/s.sqlite"},
        {"file": "/private/logs/theirs.csv"},
        {"unread": "/private/logs/notes.csv has no repeat column"},
    ]
    page = save_results(Results(pd.concat(runs, ignore_index=True), provenance=provenance), tmp_path).page.read_text(
        "utf-8"
    )
    markup = page.partition("<script>")[0]
    downloads = gzip.decompress(base64.b64decode(re.search(r'id="extras">([^<]*)', markup)[1])).decode()
    assert "private" not in markup + downloads and "s.sqlite" not in markup
    assert "harness run a.py" in markup and "deck.in" in markup and "deck.in" in downloads
    assert read_results(tmp_path).provenance == provenance
