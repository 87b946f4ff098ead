"""Tests that the tables of stored names cover every attribute, so that serialisation omits none."""

import dataclasses
import json

import pytest

from harness.storage import schema
from harness.storage.runs import Record
from sandbox.protocol.job import Limits, Program
from suites.builtin.catalogue import STANDARD_PROBLEMS
from suites.variables import Variable


@pytest.mark.parametrize(
    ("stored_class", "attributes"),
    [
        (Variable, schema.VARIABLE_FIELDS.values()),
        (Record, [*schema.RECORD_FIELDS.values(), "trace"]),
        (Limits, schema.LIMITS_FIELDS.values()),
        (Program, schema.PROGRAM_FIELDS.values()),
    ],
)
def test_every_attribute_has_a_stored_name(stored_class, attributes):
    assert {field.name for field in dataclasses.fields(stored_class)} == set(attributes)


def test_every_builtin_task_is_decoded_unchanged():
    for task in STANDARD_PROBLEMS.values():
        assert task.get_fields().keys() <= set(schema.TASK_FIELDS.values())
        assert schema.decode_task(json.loads(json.dumps(schema.encode_task(task)))) == task


def test_a_heuristic_task_is_stored_in_the_flat_layout():
    stored = schema.encode_task(STANDARD_PROBLEMS["tsp-50"])
    assert (stored["dim"], stored["budget"], stored["defines"]) == (0, 1, ("select_next_node",))
