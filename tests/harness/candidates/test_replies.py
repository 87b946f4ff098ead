import ast
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness.candidates import load_algorithm
from harness.candidates.replies import extract_source, parse_reply
from harness.candidates.space import parse_space, read_space

IMPORTS = "import numpy as np\n"
INIT = '''class Walk:
    """Use it so:

    ```python
    Walk(10, 2)
    ```

Description: it walks.
    """

    def __init__(self, budget, dim, step=0.5):
        # Space: none to speak of ```
        self.budget, self.dim, self.step = budget, dim, step
'''
CALL = """    def __call__(self, func):
        for _ in range(self.budget):
            func(np.random.rand(self.dim) * self.step)
"""
CLASS = f"{INIT}\n{CALL}"
CODE = f"{IMPORTS}\n\n{CLASS}"
SPACE = '{\n    "step": (0.1, 1.0),  # it\'s a }\n}'
HEADER = "# Description: A walk.\n# Justification: It is cheap.\n"
WELL_FORMED = f"{HEADER}# Code:\n```python\n{CODE}```\n# Space:\n```python\n{SPACE}\n```\n"
DEMO = "import numpy as np\nfunc = lambda x: x\nresult = Walk(5, 2)(func)\n"
DRAFT = CODE.replace("Walk", "Draft")
REPLIES = {
    "well formed": WELL_FORMED,
    "commented opening fences": WELL_FORMED.replace("\n```python", "\n# ```python"),
    "all fences commented": WELL_FORMED.replace("\n```", "\n# ```"),
    "never closed": f"{HEADER}# Code:\n```python\n{CODE}\n# Space:\n```\n{SPACE}",
    "one fence round everything": f"```python\n{HEADER}# Code:\n{CODE}\n# Space:\n{SPACE}\n```",
    "prose inside the fence": f"```\n## Description\nA walk.\n## Justification\nIt is cheap.\n## Code\n{CODE}"
    f"**Space**\n{SPACE}\n```",
    "markdown wrapper": f"```markdown\n{WELL_FORMED}```",
    "bold headings": "Sure! Here's one.\n\n**Description:** A walk.\n\n2. **Justification**: It is cheap.\n\n"
    f"### Code\n```Python\n{CODE}```\n### Configuration Space\n```json\n{SPACE}\n```\nI hope that it's useful.",
    "assigned space": WELL_FORMED.replace(SPACE, f"configuration_space = {SPACE}"),
    "space on its heading": f'{HEADER}```py\n{CODE}```\nSpace: `{{"step": (0.1, 1.0)}}`',
    "commented space": f"{HEADER}```py\n{CODE}```\n# Space:\n{textwrap.indent(SPACE, '# ')}",
    "space without a heading": f"{HEADER}```python\n{CODE}```\n```python\nsearch_space = {SPACE}\n```",
    "joined fences": f"{HEADER}# Code: ```python\n{CODE.rstrip()}```\n# Space: ```python\n{SPACE}```",
    "tildes": WELL_FORMED.replace("\n```", "\n~~~"),
    "no fences": f"{HEADER}\n{CODE}\nThis walk doesn't learn.\n\nSpace:\n{SPACE}",
    "indented": f"{HEADER}# Code\n" + textwrap.indent(f"```python\n{CODE}```\n", "   ") + f"# Space\n{SPACE}",
    "several blocks": f"{HEADER}# Code\n```python\n{IMPORTS}```\nThen:\n```python\n{INIT}```\n"
    f"And:\n```python\n{CALL}```\n# Space\n{SPACE}",
    "shell and demonstration": f"```bash\npip install numpy\n```\n{WELL_FORMED}## Usage\n```python\n{DEMO}```",
    "draft first": f"The parent was:\n```python\n{DRAFT}```\n{WELL_FORMED.replace(IMPORTS, '')}",
    "reasoning": f"<think>\n# Code\n```python\n{DRAFT}```\n</think>\n{WELL_FORMED}",
    "reasoning without opening tag": f"# Description: A draft.\n```python\n{DRAFT}```\n</think>\n{WELL_FORMED}",
    "reasoning with unclosed fence": f"Let's try:\n```python\n{DRAFT}</think>\n{WELL_FORMED}",
    "closing tag within a line": f"Let's go.</think>{WELL_FORMED}",
    "windows": "\ufeff" + WELL_FORMED.replace("\n", "\r\n"),
}


def normalise_code(code):
    return [[line.strip() for line in ast.unparse(node).splitlines()] for node in ast.parse(code).body]


@pytest.mark.parametrize("text", REPLIES.values(), ids=REPLIES)
def test_format_variants_parse_like_the_well_formed_reply(text):
    parsed_reply = parse_reply(text)
    assert (parsed_reply.description, parsed_reply.justification) == ("A walk.", "It is cheap.")
    assert normalise_code(parsed_reply.code) == normalise_code(CODE)
    assert read_space(parsed_reply.source) == parse_space("{'step': (0.1, 1.0)}")
    assert normalise_code(parsed_reply.line_aligned_source) == normalise_code(parsed_reply.source)
    line = next(n for n, line in enumerate(parsed_reply.line_aligned_source.split("\n")) if "func(np" in line)
    assert "func(np" in text.split("\n")[line]


def test_helpers_and_base_classes_are_included():
    helper = "def scale():\n    return LIMIT\n"
    child = "class Stride(Walk):\n    def size(self):\n        return scale()\n"
    reply = "".join(f"```python\n{block}```\n" for block in ("LOW, MID, LIMIT = 0, 1, 2\n", CODE, child, helper + DEMO))
    assert normalise_code(parse_reply(reply).code) == normalise_code(
        "LOW, MID, LIMIT = 0, 1, 2\n" + CODE + child + helper
    )


@pytest.mark.parametrize(
    "text", ["", "I can't help with that.", "```\n```", "```bash\nls\n```", "<think>\n" + WELL_FORMED]
)
def test_no_code(text):
    assert parse_reply(text).code == ""


@pytest.mark.parametrize("separator", ["\n</think>\n\n", "</think>"])
def test_reasoning_without_opening_tag_is_neither_description_nor_code(separator):
    reasoning = f"First, a draft.\n\n```python\n{CODE}```\nThat will do."
    parsed_reply = parse_reply(f"{reasoning}{separator}No algorithm is possible.")
    assert (parsed_reply.description, parsed_reply.code) == ("No algorithm is possible.", "")


@pytest.mark.parametrize("statement", ['TAG = "</think>"', 'PATTERN = r".*</think>\\s*"', "LIMIT = 1  # </think>"])
def test_closing_tag_in_code_is_literal_text(statement):
    parsed_reply = parse_reply(
        f"# Description: A walk.\n# Code:\n```python\n{CODE}{statement}\n```\nIt strips `</think>` tags."
    )
    assert (parsed_reply.description, parsed_reply.code) == ("A walk.", f"{CODE}{statement}\n")


def test_a_non_literal_space_is_excluded_from_the_source():
    parsed_reply = parse_reply(WELL_FORMED.replace(SPACE, '{"step": (0, __import__("os").getpid())}'))
    assert "getpid" in parsed_reply.space and parsed_reply.source == parsed_reply.code


def test_a_json_space_is_translated():
    assert read_space(parse_reply(WELL_FORMED.replace(SPACE, '{"step": [true, null]}')).source)["step"].choices == (
        True,
        None,
    )


def test_the_space_section_overrides_one_copied_with_the_code():
    reply = WELL_FORMED.replace(IMPORTS, f'{IMPORTS}SPACE = {{"step": [1, 2]}}\n')
    assert read_space(parse_reply(reply).source) == parse_space("{'step': (0.1, 1.0)}")


@pytest.mark.parametrize(
    "text", [CODE, REPLIES["all fences commented"], CODE + "Oops this is broken\n", HEADER + "improt os\n" + CODE]
)
def test_python_source_is_unchanged_even_if_invalid(text):
    assert extract_source(text, ".py") == text


@pytest.mark.parametrize("name", ["reply.md", "reply.txt", "reply.py"])
def test_a_reply_is_an_algorithm_file(tmp_path, name):
    (tmp_path / name).write_bytes(REPLIES["windows"].encode())
    algorithm = load_algorithm(tmp_path / name)
    assert (algorithm.load_error, algorithm.program.target, list(read_space(algorithm.source))) == (
        None,
        "Walk",
        ["step"],
    )


@pytest.mark.parametrize("failing_statement", ["1 / 0", "func(("])
def test_a_failure_names_the_line_in_the_reply(tmp_path, failing_statement):
    text = REPLIES["bold headings"].replace("func(np.random.rand(self.dim) * self.step)", failing_statement)
    (tmp_path / "reply.md").write_text(text)
    options = {"problems": "zdt1", "budget": 2, "repeats": 1, "store": tmp_path / "store"}
    [line] = harness.run(tmp_path / "reply.md", baselines="none", **options).runs["line"]
    assert text.split("\n")[line - 1].strip() == failing_statement


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(sorted({*"\n".join(REPLIES.values()).split("\n")})) | st.text(max_size=8), max_size=30))
def test_any_text_is_read_and_code_keeps_its_lines(lines):
    text = "\n".join(lines).replace("\r", "")
    parsed_reply = parse_reply(text)
    for extracted_line, original_line in zip(
        parsed_reply.line_aligned_source.split("\n\nSPACE = ")[0].split("\n"), text.split("\n"), strict=False
    ):
        assert extracted_line.strip() in original_line
