"""Tests that an empty option value, as from an unset shell variable, selects neither a default nor all items."""

import shutil
from pathlib import Path

import click
import pytest

import harness
from harness import Options, UsageError
from harness.candidates import load_baselines
from harness.cli import cli
from harness.cli.shared import collect_options
from harness.results.comparison import prepare_output_directory
from harness.storage.location import locate_store


def list_value_options(command, prefix=()):
    for parameter in command.params:
        if isinstance(parameter, click.Option) and not parameter.is_flag:
            yield prefix, parameter.opts[0]
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from list_value_options(subcommand, (*prefix, name))


@pytest.fixture
def store(tmp_path):
    return Path(shutil.copy(Path(__file__).parents[2] / "released/format-3/store.sqlite", tmp_path))


def test_every_option_of_every_command_rejects_a_blank_value():
    options = list(list_value_options(cli))
    assert (("store", "remove"), "--algorithm") in options and (("report",), "--only") in options
    for prefix, option in options:
        for arguments in ([option, ""], [option, " \t"], [f"{option}="]):
            with pytest.raises(UsageError, match=f"{option}'? is empty"):
                cli.make_context("harness", [*prefix, *arguments])


@pytest.mark.parametrize("value", ["", ",", "random, "])
def test_an_empty_filter_removes_nothing(store, run_command, value):
    content = store.read_bytes()
    process = run_command("store", "remove", "--algorithm", value, "--problem", "re21", "--yes")
    assert process.returncode == 2 and "--algorithm" in process.stderr and "empty" in process.stderr
    assert store.read_bytes() == content


@pytest.mark.parametrize(
    "call",
    [
        lambda: Options.from_keywords({"problems": ""}),
        lambda: Options.from_keywords({"problems": ["zdt1", " "]}),
        lambda: Options.from_keywords({"budget": "20,"}),
        lambda: Options.from_keywords({"disguise_key": " "}),
        lambda: collect_options({"params": None, "param": ["step="]}),
        lambda: load_baselines("", objectives=2, budget=10),
        lambda: harness.report("results", only=""),
        lambda: harness.report(""),
        lambda: harness.report("results", reference={"": [1, 2]}),
        lambda: cli.main(["report", "results", "--reference", "=1,2"], standalone_mode=False),
        lambda: prepare_output_directory(""),
        lambda: locate_store(""),
    ],
)
def test_the_api_rejects_an_empty_value(call):
    with pytest.raises(UsageError, match="empty"):
        call()
