"""Classification of the lines of a model's reply as code or prose.

A Markdown parser is insufficient: real replies comment out their fences, leave them unclosed, or put headings inside
them. Fences and headings are therefore only hints, and patterns on each line decide the remaining cases.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_FENCE = re.compile(r"(?P<indent>\s*)(?:(?:#+ *)?`{3,}|~{3,}) *(?P<language>[\w+-]*)[^`]*")
_JOINED_FENCE = re.compile(r"(.*[^`#\s]) *(```\w*) *")
_HEADING = re.compile(
    r" {0,3}(?:#+ *)?[*_]*(?:\d\. *[*_]*)?(?:(?:python|search|config\w*|hyperparameter) ){0,2}"
    r"(description|justification|code|space)[*_ ]*(?::[*_]*|$)(?! *[\w.\[\], ]+ = \{)",
    re.IGNORECASE,
)
_DEFINITION = re.compile(r"\s*(import [\w.]+( as \w+)?\s*([,;#]|$)|from [\w.]+ import |class \w+\s*[(:]|def \w+\(|@\w)")
_STATEMENT = re.compile(r"\w+(: [\w.\[\], ]+)? = |try:")
_METHOD = re.compile(r"\s+(def \w+\(\s*self|@(staticmethod|classmethod|property))")
_PROSE = re.compile(r"\*\*|---|[-*>] |\d+\. |(?![\w, ]+=)[A-Z][\w'’-]*(?:[,:]? [\w`*'’-]+,? [\w`*]|[\w ]*[:.!]\s*$)")
# A minimal Python lexer, which tracks whether a string or a bracket is open.
TOKEN = re.compile(r"""\\.|#.*|\"\"\"|'''|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?|[][(){}]""")
_MARKER_WIDTH = 200


@dataclass
class Block:
    """Consecutive lines of code."""

    start: int  # zero-based line index
    section: str
    margin: int  # the indentation that belongs to the Markdown
    continues_class: bool = False
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


class Layout:
    def __init__(self, text: str) -> None:
        self.blocks: list[Block] = []
        self.sections: dict[str, list[str]] = {"": []}  # the lines under the last heading of each name
        self.has_reply_markers = False  # whether a fence or a Code heading shows this to be a reply
        self._section = self._open_quote = ""
        self._block: Block | None = None
        self._is_in_fence = self._expects_code = False
        self._bracket_depth = self._fence_indent = 0
        for line_index, line in enumerate(text.split("\n")):
            joined_fence = len(line) < _MARKER_WIDTH and _JOINED_FENCE.fullmatch(line)
            for part in joined_fence.groups() if joined_fence and not self._is_comment_in_code(line) else [line]:
                self._classify_line(line_index, part)

    def _is_comment_in_code(self, line: str) -> bool:
        return bool(self._block and (self._open_quote or ("#" in line and not _HEADING.match(line[:_MARKER_WIDTH]))))

    def _classify_line(self, line_index: int, line: str) -> None:
        head, block = line[:_MARKER_WIDTH], self._block
        indent = len(line) - len(line.lstrip())
        is_nested = block is not None and indent > block.margin
        if block and (self._open_quote or (is_nested and head.lstrip()[:3] != "```")):
            self._append_line(block, line)
        elif fence := _FENCE.fullmatch(head):
            language = fence["language"].lower()
            self._is_in_fence = bool(language) or not self._is_in_fence
            self._expects_code = self._is_in_fence and (language.startswith("py") or not language)
            self._block, self._fence_indent, self.has_reply_markers = None, indent, True
        elif heading := _HEADING.match(head):
            self._section = heading[1].lower()
            self.sections[self._section] = [line[heading.end() :]]
            self._block, self._expects_code = None, self._is_in_fence and self._section == "code"
            self.has_reply_markers |= self._section == "code"
        elif block and (self._bracket_depth or not _PROSE.match(head, indent)):
            self._append_line(block, line)
        elif self._is_code_start(head, indent):
            is_method = bool(_METHOD.match(head, self._fence_indent))
            self._block = Block(line_index, self._section, self._fence_indent if is_method else indent, is_method)
            self._bracket_depth, self._expects_code = 0, False
            self.blocks.append(self._block)
            self._append_line(self._block, line)
        else:
            self._block = None
            if head.startswith("##") and not self._is_in_fence:
                self._section = "other"
            self.sections.setdefault(self._section, []).append(line)

    def _is_code_start(self, head: str, indent: int) -> bool:
        if self._expects_code:
            return bool(head.strip()) and not _PROSE.match(head, indent)
        return bool(_DEFINITION.match(head) or _STATEMENT.match(head))

    def _append_line(self, block: Block, line: str) -> None:
        line = line[: block.margin].lstrip() + line[block.margin :]
        block.lines.append(line)
        if not self._open_quote and _DEFINITION.match(line[:_MARKER_WIDTH]) and self._section != "other":
            self._section = "code"
        if self._section == "space":
            self.sections["space"].append(line)
        position = 0
        while True:
            if self._open_quote:
                if (end := line.find(self._open_quote, position)) < 0:
                    return
                position, self._open_quote = end + 3, ""
            if not (token := TOKEN.search(line, position)):
                return
            position = token.end()
            if token[0] in ('"""', "'''"):
                self._open_quote = token[0]
            self._bracket_depth = max(
                0, self._bracket_depth + (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
            )
