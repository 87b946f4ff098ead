import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reports.text import escape_csv, escape_latex, escape_markdown, escape_text, to_single_line, unescape_csv

special_text = st.text(
    st.sampled_from([*"ab1 '=+-@\t\n\r\\`*_[]()<>&|~$#!:/\x1b\x9b\u202e", "\ud800"]) | st.characters()
)
fast_settings = settings(derandomize=True, max_examples=150, deadline=None)


@fast_settings
@given(special_text)
def test_escape_text_leaves_no_control_characters(text):
    for character in escape_text(text):
        assert character in "\n\t" or unicodedata.category(character) not in ("Cc", "Cs")
        assert unicodedata.bidirectional(character) not in ("RLO", "LRO", "RLE", "LRE", "RLI", "LRI", "PDF")


def test_escape_text_writes_escape_sequences():
    assert escape_text("\x1b[2Jé\u202e\r\nμ") == "\\x1b[2Jé\\u202e\nμ"


@fast_settings
@given(special_text)
def test_markdown_renders_as_the_text_itself(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(f"| x{escape_markdown(text)}x |\n|--|")
    (cell,) = (token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [("text", f"x{to_single_line(text)}x")]


@fast_settings
@given(special_text)
def test_csv_cells_are_never_formulas_and_can_be_restored(text):
    assert not escape_csv(text).lstrip().startswith(tuple("=+-@"))
    assert unescape_csv(escape_csv(text)) == escape_text(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [(r"\input{x}", r"\textbackslash{}input\{x\}"), ("Bäck 5%", r"B\"{a}ck 5\%"), ("算", "U+7B97")],
)
def test_latex_special_characters_are_escaped(text, expected):
    assert escape_latex(text) == expected
