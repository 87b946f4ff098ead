from difflib import SequenceMatcher
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from harness.workflows.search import duplicates
from harness.workflows.search.duplicates import Match, ProgramIndex, canonicalise_source

TEXT = canonicalise_source((Path(__file__).parents[4] / "examples" / "steady_state.py").read_text())


def test_canonical_source_ignores_comments_and_layout_but_not_literals():
    assert canonicalise_source("x = ( 1 +\n 2 )  # three") == canonicalise_source("x=1+2")
    assert canonicalise_source("SPACE = {'a': (1, 2)}") != canonicalise_source("SPACE = {'a': (1.0, 2.0)}")


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, len(TEXT)), st.integers(0, 5), st.text("abc(), \n", max_size=5)), max_size=12))
def test_histogram_filter_keeps_every_difflib_match(edits):
    edited = TEXT
    for offset, removed_count, inserted in edits:
        edited = edited[:offset] + inserted + edited[offset + removed_count :]
    index = ProgramIndex()
    index.add_program(7, TEXT)
    ratio = SequenceMatcher(None, TEXT, edited).ratio()
    assert index.find_match(edited) == (Match(7, ratio) if ratio >= 0.99 else None)


def test_at_most_three_of_a_thousand_similar_programs_are_compared(monkeypatch):
    comparisons = []
    monkeypatch.setattr(duplicates, "SequenceMatcher", lambda *texts: comparisons.append(1) or SequenceMatcher(*texts))
    index = ProgramIndex()
    for number in range(1_000):
        index.add_program(number, f"{TEXT}\nsalt = {(number + 2) ** 30}")
    assert index.find_match(f"{TEXT}\nsalt = {502**30 + 1}").number == 500
    assert len(comparisons) <= 3
