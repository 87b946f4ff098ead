"""Tests that search candidates and model calls are stored under the same field names as in version 0.3.0."""

import dataclasses
import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from harness.llm import Model, Reply, Request
from harness.storage import schema
from harness.storage.store import Store
from harness.workflows.search.candidate import Candidate, GeneratedProgram, Score
from harness.workflows.search.journal import decode_candidate, encode_candidate

RELEASED_DIRECTORY = Path(__file__).parents[2] / "released" / "format-3"


@pytest.mark.parametrize(
    ("stored_class", "fields"),
    [
        (Candidate, schema.CANDIDATE_FIELDS),
        (GeneratedProgram, schema.GENERATED_PROGRAM_FIELDS),
        (Score, schema.SCORE_FIELDS),
        (Request, schema.REQUEST_FIELDS),
        (Reply, schema.REPLY_FIELDS),
    ],
)
def test_every_attribute_has_one_stored_name(stored_class, fields):
    assert sorted(fields.values()) == sorted(field.name for field in dataclasses.fields(stored_class))


def test_released_candidates_encode_to_identical_json():
    entries = json.loads((RELEASED_DIRECTORY / "search" / "candidates.json").read_text())["candidates"]
    assert json.dumps([encode_candidate(decode_candidate(entry)) for entry in entries]) == json.dumps(entries)


def test_released_model_calls_are_found_by_their_keys(tmp_path):
    search = json.loads((RELEASED_DIRECTORY / "search" / "candidates.json").read_text())
    candidate = decode_candidate(search["candidates"][-1])
    with closing(Store(Path(shutil.copy(RELEASED_DIRECTORY / "store.sqlite", tmp_path)))) as store:
        calls = store.read_entries("model-calls/1").values()
        call = next(call for call in calls if call["request"]["messages"][0]["content"] == candidate.program.prompt)
        name, base_url = call["model"].split(" at ")
        request = Request(**schema.decode_fields(call["request"], schema.REQUEST_FIELDS))
        reply = Model(name, base_url, store).get_stored_reply(request, ["evolve", search["search"], candidate.number])
    assert schema.encode_fields(reply, schema.REPLY_FIELDS) == call["reply"]
