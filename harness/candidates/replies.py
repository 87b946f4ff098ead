"""Tolerant parser that extracts the description, justification, code and space from a model's reply.

Nothing in the reply is executed.
"""

from __future__ import annotations

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from . import syntax
from .algorithm import COMMENTED_DEFINITION
from .files import MAX_SOURCE_BYTES
from .reply_layout import TOKEN, Block, Layout

_CLASS = re.compile(r"^class (\w+) *(?:\(([\w, .]*))?", re.MULTILINE)
_OPTIMISING_FUNCTION = re.compile(r"^def \w+\((?=[^)]{0,500}\bfunc\b)(?=[^)]{0,500}\bbudget\b)", re.MULTILINE)
_COMMON_IMPORTS = {"np": "import numpy as np", "math": "import math"}
_UNQUOTED_CLOSING_TAG = re.compile(r"""(?<![`"'])</think>|</think>(?![`"'])""")
_SPACE_ASSIGNMENT = re.compile(r"^SPACE\b", re.MULTILINE)
_SPACE_WITHOUT_HEADING = re.compile(r"\A\{|^\w{0,30}space *= *\{", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class ParsedReply:
    """The parts of a model's reply. A missing part is an empty string."""

    description: str = ""
    justification: str = ""
    code: str = ""
    space: str = ""  # as written, from brace to brace; empty too if the code has its own SPACE and no other is given
    source: str = ""  # the code with the space as its SPACE
    line_aligned_source: str = ""  # like `source`, but each line of code keeps its line number in the reply
    has_reply_markers: bool = False  # whether a fence or a Code heading shows the text to be a reply


def parse_reply(text: str, function_names: tuple[str, ...] = ()) -> ParsedReply:
    if len(text) > MAX_SOURCE_BYTES:
        return ParsedReply(code=text, source=text, line_aligned_source=text)  # `load_from_source` rejects it
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    reasoning_end = _find_reasoning_end(text)
    text = "\n" * text.count("\n", 0, reasoning_end) + text[reasoning_end:]
    layout = Layout(text)
    blocks = _select_program_blocks(layout.blocks, function_names)
    if not blocks and COMMENTED_DEFINITION.search(text):  # retained so that `load_from_source` reports the cause
        blocks = [Block(0, "code", 0, lines=[line if line.startswith("#") else "" for line in text.split("\n")])]
    if blocks and not layout.has_reply_markers and _try_parse_source(text):
        blocks = [Block(0, "code", 0, lines=text.split("\n"))]
    code = "\n\n\n".join(block.text.strip("\n") for block in blocks) + ("\n" if blocks else "")
    lines = [""] * (text.count("\n") + 1)
    for block in blocks:
        lines[block.start : block.start + len(block.lines)] = block.lines
    if imports := _build_missing_imports(code):
        code = f"{imports}\n\n\n{code}"
        lines[0] = lines[0] or imports
    space = _extract_space(layout, code)
    declaration = _build_space_assignment(space) if blocks and _try_parse_source(code) else ""
    if declaration.strip() in code and len(_SPACE_ASSIGNMENT.findall(code)) == 1:
        declaration = ""
    description = (
        _extract_prose(layout, "description")
        or _find_docstring(code)
        or _extract_prose(layout, "").partition("\n\n")[0]
    )
    line_aligned_source = "\n".join(lines).rstrip() + "\n" + declaration
    return ParsedReply(
        description,
        _extract_prose(layout, "justification"),
        code,
        space,
        code + declaration,
        line_aligned_source,
        layout.has_reply_markers,
    )


def extract_source(text: str, suffix: str, function_names: tuple[str, ...] = ()) -> str:
    """Return the source code in `text`, the content of a file with the extension `suffix`.

    For a model's reply, this is the extracted program with its line numbers preserved. Any other .py file is unchanged.
    """
    is_python_file = suffix.lower() == ".py"
    if is_python_file and _try_parse_source(text):
        return text
    parsed_reply = parse_reply(text, function_names)
    return (
        text
        if is_python_file and not (parsed_reply.code and parsed_reply.has_reply_markers)
        else parsed_reply.line_aligned_source
    )


def _find_reasoning_end(text: str) -> int:
    """Return the index after the reasoning that starts `text`, or 0 if there is none.

    Some chat templates put `<think>` in the prompt, so the reply has only the closing tag. A tag in valid Python
    code or in inline code is literal text.
    """
    if reasoning := re.match(r"\s*<think>.*?(</think>|\Z)", text, re.DOTALL):
        return reasoning.end()
    if "</think>" not in text:
        return 0
    code_line_indices: set[int] = set()
    for block in Layout(text).blocks:
        if "</think>" in block.text and _try_parse_source(block.text):
            code_line_indices.update(range(block.start, block.start + len(block.lines)))
    line_start = 0
    for line_index, line in enumerate(text.split("\n")):
        if line_index not in code_line_indices and (tag := _UNQUOTED_CLOSING_TAG.search(line)):
            return line_start + tag.end()
        line_start += len(line) + 1
    return 0


def _build_missing_imports(code: str) -> str:
    """Return the import statements that `code` lacks. A reply often omits the imports that its prompt showed."""
    missing = _analyse_names(code)[1] & _COMMON_IMPORTS.keys() if "__future__" not in code else ()
    return "; ".join(_COMMON_IMPORTS[name] for name in sorted(missing))


def _select_program_blocks(blocks: list[Block], function_names: tuple[str, ...]) -> list[Block]:
    """Return the `blocks` that define the algorithm, and their dependencies, without drafts, usage examples or shell
    commands.
    """
    indicators = _compute_indicators(blocks, function_names)
    if not any(max(indicators, default=())):
        return []
    main_index = last_index = max(range(len(blocks)), key=lambda index: (indicators[index], index))
    while last_index + 1 < len(blocks) and blocks[last_index + 1].continues_class:
        last_index += 1
    selected_blocks = blocks[main_index : last_index + 1]
    providers: dict[str, Block] = {}
    # The nearest preceding block takes precedence. Only a block of helpers is included in full.
    for index in [*range(len(blocks) - 1, last_index, -1), *range(main_index)]:
        is_helper_block = index < main_index and not indicators[index].matches_interface
        for part in [blocks[index]] if is_helper_block else _split_statements(blocks[index]):
            providers.update(dict.fromkeys(_analyse_names(part.text)[0], part))
    defined_names, free_names = _analyse_names("\n".join(block.text for block in selected_blocks))
    required_names = sorted(free_names)
    for name in required_names:
        if name not in defined_names and name in providers:
            selected_blocks.append(providers[name])
            provided_names, provider_free_names = _analyse_names(providers[name].text)
            defined_names |= {name, *provided_names}
            required_names += sorted(provider_free_names)
    return sorted({block.start: block for block in selected_blocks}.values(), key=lambda block: block.start)


class _BlockIndicators(NamedTuple):
    """Indicators that a block contains the algorithm, in descending order of priority."""

    matches_interface: bool  # a task's function, or an optimiser that takes a budget
    has_callable_class: bool
    has_class: bool
    is_under_code_heading: bool
    has_function: bool


def _compute_indicators(blocks: list[Block], function_names: tuple[str, ...]) -> list[_BlockIndicators]:
    if function_names:
        function_pattern = re.compile(rf"^def ({'|'.join(map(re.escape, function_names))})(_v\d+)? *\(", re.MULTILINE)
        return [
            _BlockIndicators(
                bool(function_pattern.search(block.text)), False, False, block.section == "code", "def " in block.text
            )
            for block in blocks
        ]
    callables: set[str] = set()
    indicators = []
    for block in blocks:
        text = block.text
        classes = _CLASS.findall(text)
        inherits = any(base.strip() in callables for _, bases in classes for base in bases.split(","))
        is_callable = inherits or (bool(classes) and ("def __call__" in text or "def tell(" in text))
        callables.update(name for name, _ in classes if is_callable)
        takes_budget = inherits or (bool(classes) and "budget" in text) or bool(_OPTIMISING_FUNCTION.search(text))
        indicators.append(
            _BlockIndicators(takes_budget, is_callable, bool(classes), block.section == "code", "def " in text)
        )
    return indicators


def _split_statements(block: Block) -> list[Block]:
    parts = []
    for node in (_try_parse_source(block.text) or ast.Module([], [])).body:
        first_line = min(element.lineno for element in (node, *getattr(node, "decorator_list", ()))) - 1
        parts.append(replace(block, start=block.start + first_line, lines=block.lines[first_line : node.end_lineno]))
    return parts


def _analyse_names(code: str) -> tuple[set[str], set[str]]:
    """Return the top-level names that `code` defines, and the names that it uses but never binds."""
    if not (tree := _try_parse_source(code)):
        return set(re.findall(r"^(?:class|def) (\w+)", code, re.MULTILINE)), set()

    def get_bound_names(node: ast.AST) -> set[str]:
        if isinstance(node, ast.Name):
            return set() if isinstance(node.ctx, ast.Load) else {node.id}
        name = getattr(node, "asname", None) or getattr(node, "name", None)
        return {node.arg} if isinstance(node, ast.arg) else {name.partition(".")[0]} if name else set()

    scopes = ast.FunctionDef | ast.ClassDef
    top_level_nodes = (
        node
        for statement in tree.body
        for node in ([statement] if isinstance(statement, scopes) else ast.walk(statement))
    )
    nodes = list(ast.walk(tree))
    used_names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return set().union(*map(get_bound_names, top_level_nodes)), used_names.difference(*map(get_bound_names, nodes))


def _extract_space(layout: Layout, code: str) -> str:
    text = "\n".join(layout.sections.get("space", ()))
    if re.search(r"^#[^\n{]*\{", text, re.MULTILINE) and not re.search(r"^[^#\n]*\{", text, re.MULTILINE):
        text = re.sub(r"^# ?", "", text, flags=re.MULTILINE)
    if opening := re.search(r"^[^#\n{]*\{", text, re.MULTILINE):
        return _extract_braced_text(text[opening.end() - 1 :])
    if not _SPACE_ASSIGNMENT.search(code):
        for block in reversed(layout.blocks):
            if opening := _SPACE_WITHOUT_HEADING.search(block.text):
                return _extract_braced_text(block.text[opening.end() - 1 :])
    return ""


def _extract_braced_text(text: str) -> str:
    depth = 0
    for token in TOKEN.finditer(text):
        depth += (token[0] == "{") - (token[0] == "}")
        if not depth:
            return text[: token.end()]
    return text


def _build_space_assignment(space: str) -> str:
    """Return a SPACE assignment only if `space` is a literal, so that an invalid space cannot break the code."""
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        ast.literal_eval(syntax.parse_source(f"_ = {space}").body[0].value)  # type: ignore[attr-defined]
        return f"\n\nSPACE = {space}\n"
    with suppress(ValueError, RecursionError):
        return f"\n\nSPACE = {json.loads(space, parse_constant=int)!r}\n"  # true, false and null
    return ""


def _find_docstring(code: str) -> str:
    """Return the first paragraph of the last definition's docstring in `code`, or else of the module's docstring."""
    tree = _try_parse_source(code) or ast.Module([], [])
    owners = (
        node for node in (*reversed(tree.body), tree) if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
    )
    text = next(filter(None, map(ast.get_docstring, owners)), "").partition("\n\n")[0]
    return text.encode(errors="replace").decode()  # an escape sequence can produce a lone surrogate


def _extract_prose(layout: Layout, section: str) -> str:
    return "\n".join(line.strip().lstrip("#").strip() for line in layout.sections.get(section, ())).strip()


def _try_parse_source(code: str) -> ast.Module | None:
    try:
        return syntax.parse_source(code)
    except SyntaxError:
        return None
