"""Searches through `ask` and `tell`, with no model."""

from concurrent.futures import Future
from contextlib import closing

import pytest

from harness.config.searches import EvolveOptions
from harness.engine.session import Session
from harness.workflows.search.candidate import GeneratedProgram
from harness.workflows.search.journal import Journal
from harness.workflows.search.population import rank_candidates
from harness.workflows.search.search import Search

SOURCE = """
import numpy as np

class Probe:
    def __init__(self, budget, dim, bounds, seed=None):
        self.budget, self.dim, self.rng = budget, dim, np.random.default_rng(seed)

    def __call__(self, func):
        for _ in range(self.budget):
            func([1e-9 * self.rng.random()] + [{level}] * (self.dim - 1))
"""


def create_program(level, parents=()):
    """Return a program with `level` and `parents`. On undisguised ZDT1, a lower `level` has a higher fitness."""
    return GeneratedProgram("mutation", [parent.number for parent in parents], source=SOURCE.format(level=level))


def wait_for_candidate(search, number):
    while len(search.candidates) <= number:
        search.wait_for_progress()
    return search.candidates[number]


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    options = {"problems": "zdt1", "budget": 2, "repeats": 1, "disguise": False, "jobs": 1}
    with Session(
        EvolveOptions.from_keywords(options | {"store": tmp_path_factory.mktemp("search") / "store"})
    ) as session:
        assert session.model is None
        yield session


@pytest.fixture
def open_search(session, request):
    def open_search(start_programs=(), **overrides):
        options = EvolveOptions.from_keywords({"trials": 0} | overrides)
        return closing(Search(session, options, Journal(session, options, "test", [request.node.name], start_programs)))

    return open_search


def test_complete_search_with_programs_told_in_reverse_order(open_search):
    levels = [0.3, 0.2, "1 / 0", 0.1, 0.2, 0.05]
    recorded = []
    with open_search([create_program(levels[0])], strategy="2+2", candidates=6, crossover=1) as search:
        while not search.is_finished:
            for request in reversed(list(iter(search.ask, None))):
                search.tell(request.number, create_program(levels[request.number], request.parents))
            recorded += search.wait_for_progress()
        assert search.ask() is None
    assert recorded == search.candidates == search.journal.read_candidates()
    assert [candidate.generation for candidate in recorded] == [0, 0, 1, 1, 2, 2]
    assert [candidate.program.parents for candidate in recorded] == [[], [], [1, 0], [1, 0], [3, 1], [3, 1]]
    assert [candidate.number for candidate in rank_candidates(recorded)] == [5, 3, 1, 4, 0, 2]
    assert recorded[4].duplicate_of == 1 and "ZeroDivisionError" in recorded[2].feedback


def test_search_reopened_for_each_program_restores_parents_and_duplicates(open_search):
    for number, level in enumerate([0.2, 0.3, 0.1, 0.3]):
        with open_search(strategy="1+1") as search:
            request = search.ask()
            assert request.number == search.stored_count == number and search.ask() is None
            search.tell(number, create_program(level, request.parents))
            wait_for_candidate(search, number)
    assert [candidate.program.parents for candidate in search.candidates] == [[], [0], [0], [2]]
    assert [candidate.duplicate_of for candidate in search.candidates] == [None, None, None, 1]


def test_concurrent_searches_both_return_the_candidate_that_was_stored_first(open_search):
    with open_search(strategy="1+1") as first_search, open_search(strategy="1+1") as second_search:
        for search, level in ((first_search, 0.2), (second_search, 0.1)):
            search.tell(search.ask().number, create_program(level))
            assert wait_for_candidate(search, 0).program == create_program(0.2)


def test_calls_out_of_sequence_and_failed_futures_raise(open_search):
    with open_search(strategy="1+1") as search:
        with pytest.raises(ValueError, match="Candidate 0 was not requested"):
            search.tell(0, create_program(0.1))
        request, future = search.ask(), Future()
        with pytest.raises(ValueError, match="no program for candidate 0"):
            search.wait_for_progress()
        search.tell(request.number, future)
        with pytest.raises(ValueError, match="already has a program"):
            search.tell(request.number, create_program(0.1))
        future.set_exception(OSError("author failed"))
        with pytest.raises(OSError, match="author failed"):
            search.wait_for_progress()
    assert search.journal.read_candidates() == []
